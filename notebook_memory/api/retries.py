"""Carry a write out once, however often it is sent.

With an Idempotency-Key, a retry gets the first reply. Without one, most verbs are harmless to repeat. For the few that
are not, the same request within some minutes is taken for a retry.
"""

import hashlib
import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

from notebook_memory.agents.refusals import Refusal
from notebook_memory.api import kept_replies
from notebook_memory.api.receipts import Receipt, Receipts
from notebook_memory.api.verbs import Call
from notebook_memory.changes.forget import Forgotten
from notebook_memory.errors import InvalidInput, NotebookError, NotFound, StorageError
from notebook_memory.reading.mount import Mount
from notebook_memory.results import Note
from notebook_memory.store.locks import Busy

KEY_HEADER = "Idempotency-Key"
KEY_PATTERN = r"^[ -~]{1,255}$"
_KEY_SECONDS = 24 * 60 * 60
_TWIN_SECONDS = 10 * 60
_BUCKET_DIGITS = 4
_ADDED_TEXT = {"append": "text", "edit": "new"}  # the argument that has it
_TO_REPEAT = f"to do it again, send a new {KEY_HEADER}"


class Answer(NamedTuple):
    """The JSON for a write."""

    body: bytes
    is_replayed: bool = False


class Retries:
    """Runs the writes of one server. `as_json` makes a reply's bytes."""

    def __init__(self, mount: Mount, as_json: Callable[[object], bytes]) -> None:
        self._clock = mount.clock
        self._as_json = as_json
        self._receipts = Receipts(os.path.join(mount.place.folder, "receipts"))

    def once(self, call: Call, keys: list[str]) -> Answer:
        """Answer a write, which came with these values of the key's header."""
        if len(keys) > 1 or (keys and not re.fullmatch(KEY_PATTERN, keys[0])):
            raise InvalidInput(f"send {KEY_HEADER} once, with up to 255 characters of ASCII, such as a random UUID")
        if call.arguments.get("dry_run"):
            return Answer(self._as_json(call.run()))
        if keys:
            return self._with_key(call, keys[0])
        if _would_double(call):
            return self._without_key(call)
        return Answer(self._as_json(call.run()))

    def _with_key(self, call: Call, key: str) -> Answer:
        request = _canonical(key, call.verb.name, call.arguments)
        new = self._receipt(call, key.encode(), request, _KEY_SECONDS)
        with self._receipts.turn(new.id):
            earlier = self._receipts.begin(new, self._now())
            if earlier:
                return self._replay(call, earlier, new, request)
            with self._dropped_if_refused(new):
                secrets = kept_replies.secrets_of(call.memory)
                result = call.run()
            body = self._as_json(result)
            summary = self._as_json(_counts_only(result)) if isinstance(result, Forgotten) else None
            kept = kept_replies.encipher(call.memory, body, request, secrets)
            self._receipts.finish(new._replace(is_done=True, summary=summary, reply=kept))
        return Answer(body)

    def _replay(self, call: Call, earlier: Receipt, new: Receipt, request: bytes) -> Answer:
        if earlier.request != new.request:
            raise Refusal("key_reused", f"this {KEY_HEADER} was used for another request; give each a new one")
        _check_done(earlier)
        body = (earlier.reply and kept_replies.decipher(call.memory, earlier.reply, request)) or earlier.summary
        if not body:
            why = "its reply is no longer kept, as happens after a forget or a removal"
            raise Refusal("already_done", f"this request was carried out before, and {why}; read what holds now")
        return Answer(body, is_replayed=True)

    def _without_key(self, call: Call) -> Answer:
        request = _canonical(None, call.verb.name, call.arguments)
        new = self._receipt(call, b"\0" + request, request, _TWIN_SECONDS)  # no key has a zero byte
        with self._receipts.turn(new.id):
            earlier = self._receipts.begin(new, self._now())
            if earlier and call.verb.name not in _ADDED_TEXT:
                _check_done(earlier)
                instead = "name the run" if call.verb.name == "undo" else "pass the note's version as expect"
                message = f"this very request was carried out minutes ago; {_TO_REPEAT}, or {instead}"
                raise Refusal("already_done", message)
            if earlier and (note := _holding_its_text(call)):
                return Answer(self._as_json(note), is_replayed=True)
            with self._dropped_if_refused(new):
                body = self._as_json(call.run())
            self._receipts.finish(new._replace(is_done=True))
        return Answer(body)

    @contextmanager
    def _dropped_if_refused(self, receipt: Receipt) -> Iterator[None]:
        """A refusal has changed nothing, so a retry is carried out. After a fault of the disk, that is not sure."""
        try:
            yield
        except NotebookError as error:
            if isinstance(error, Busy) or not isinstance(error, StorageError):
                self._receipts.drop(receipt.id)
            raise

    def _receipt(self, call: Call, key: bytes, request: bytes, seconds: float) -> Receipt:
        owner = hashlib.sha256(str(call.memory.owner).encode())
        return Receipt(
            id=hashlib.sha256(owner.digest() + key).hexdigest(),
            bucket=owner.hexdigest()[:_BUCKET_DIGITS],
            until=self._now() + seconds,
            request=hashlib.sha256(b"request" + request).hexdigest(),
        )

    def _now(self) -> float:
        return self._clock().timestamp()


def _would_double(call: Call) -> bool:
    """Whether the same request again would add its text twice, or hit something else than the first time."""
    name, arguments = call.verb.name, call.arguments
    if arguments.get("expect") is not None:
        return False
    if name == "edit":
        return bool(arguments.get("old")) and arguments["old"] in (arguments.get("new") or "")
    if name in ("delete", "forget"):
        return arguments.get("line") is not None
    if name == "undo":
        return not arguments.get("run")
    return name == "append"


def _holding_its_text(call: Call) -> Note | None:
    """The note as a repeated append or edit leaves it, or None if the text has gone from it since."""
    try:
        note = call.memory.read(call.arguments["path"])
    except NotFound:
        return None
    # Stamps, list markers and defusing put things between the words, but keep those in order.
    words = iter(re.findall(r"\w+", note.text))
    if not all(word in words for word in re.findall(r"\w+", call.arguments[_ADDED_TEXT[call.verb.name]])):
        return None
    notice = f"this very request was carried out minutes ago, so it is taken for a retry; {_TO_REPEAT}, or pass expect"
    return replace(note, outcome="unchanged", notices=[*note.notices, notice])


def _check_done(earlier: Receipt) -> None:
    if not earlier.is_done:
        message = f"this request was cut short before, and may have been carried out; read the notes, and {_TO_REPEAT}"
        raise Refusal("outcome_unknown", message)


def _counts_only(report: Forgotten) -> Forgotten:
    """A forget's report names notes, whose names are often made from their text."""
    return Forgotten(
        dry_run=False,
        statements=report.statements,
        versions=report.versions,
        review_items=report.review_items,
        out_of_reach=["backups, git history, and what the first reply named; its paths are not kept for a retry"],
    )


def _canonical(*parts: object) -> bytes:
    """The same for bodies that differ only in their spacing and order."""
    return json.dumps(parts, sort_keys=True).encode()
