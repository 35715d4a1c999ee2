"""A fact that is said again makes no second note."""

import time
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from notebook_memory.changes import saving
from notebook_memory.changes.corrections import correct
from notebook_memory.changes.deciding import Decision, Known, decide_for_repeat
from notebook_memory.changes.intents import Intent, differing, echo_notices, without_guessed_expiry
from notebook_memory.index.snapshot import Snapshot
from notebook_memory.notes.blocks import Block, fingerprint, replace_blocks
from notebook_memory.notes.document import Document
from notebook_memory.notes.header import Value, set_fields
from notebook_memory.notes.restamp import with_stamps
from notebook_memory.notes.stamps import Stamp
from notebook_memory.notes.statements import Statement, exact_wording, same_fact, statements_of, whole_statement
from notebook_memory.notes.values import value_statement
from notebook_memory.reading.view import Loaded, View
from notebook_memory.recall.query import MAX_QUESTION, Query
from notebook_memory.recall.search import find
from notebook_memory.results import Note

MAX_STAMPS = 12  # past this, a repeat takes the place of the one before it
_QUICK_SCAN_SECONDS = 0.005
_SCAN_PAUSE_FACTOR = 100  # a slower scan is good for this many times as long as it took
_SIMILAR_HITS = 8
_SIMILAR_COVERAGE = 0.3  # the share of a fact's words that another statement needs to be about the same matter


class _Match(NamedTuple):
    """Where a note states the fact: in one block, or in all of them together."""

    loaded: Loaded
    blocks: list[Block]

    @property
    def is_whole_note(self) -> bool:
        """Whether the note says nothing else."""
        return self.blocks == self.loaded.document.statements

    def stamps_of(self, block: Block) -> tuple[Stamp, ...]:
        """Return a block's own stamps, or else the header's."""
        return block.stamps or (self.loaded.document.stamp(None, self.loaded.file_time),)


class _Moment(NamedTuple):
    """Orders statements by when they were made. Each later field breaks a tie in those before it."""

    stated: datetime
    saved: datetime
    line: int


def repeat(view: View, intent: Intent) -> Note | None:
    """Act on a fact that is known already, under `saving.changing`. Return None if it needs a note of its own."""
    wanted = intent.statement()
    for loaded in notes_stating(view, intent.text):
        document = loaded.document
        if view.expired(loaded) or document.sides:
            continue
        if document.fields.key:
            value = value_statement(loaded.path, document)
            if same_fact(value, wanted):  # so the claim has no key, and is no correction of a letter or a full stop
                return correct(view, [loaded], intent._replace(text=value.text))
        elif blocks := _blocks_stating(loaded, wanted):
            note = _repeat_in(view, _Match(loaded, blocks), intent)
            if note:
                return note
    return None


def notes_stating(view: View, text: str) -> Iterator[Loaded]:
    """Yield the notes that the index has with these words, about whatever subject."""
    return view.readable(view.healing(lambda: _recent_index(view).stating(fingerprint(text))))


def _recent_index(view: View) -> Snapshot:
    """In a large notebook the search for a repeat does not wait for a scan. At worst it misses a note just typed."""
    index = view.index
    is_slow = index.scan_seconds > _QUICK_SCAN_SECONDS
    is_recent = time.monotonic() - index.scanned_at < _SCAN_PAUSE_FACTOR * index.scan_seconds
    if is_slow and is_recent:
        snapshot = index.folder.load()
        if snapshot.exists:
            return snapshot
    return view.snapshot(patient=True)


def _blocks_stating(loaded: Loaded, wanted: Statement) -> list[Block]:
    path, document, _ = loaded
    for statement in (whole_statement(path, document), *statements_of(path, document)):
        is_exact = exact_wording(statement.text) == exact_wording(wanted.text)
        if same_fact(statement, wanted) and (is_exact or not wanted.slot):  # a key's value counts to the letter
            return [statement.block] if statement.block else document.statements
    return []


def _repeat_in(view: View, match: _Match, intent: Intent) -> Note | None:
    loaded = match.loaded
    old = loaded.document
    least_sure = min(match.blocks, key=lambda block: old.stamp(block, loaded.file_time).confirmed)
    known = Known(
        stamps=match.stamps_of(least_sure),
        is_whole_note=match.is_whole_note,
        expires=old.fields.expires is not None,
        is_latest=not _contradicted_since(view, match, intent.text),
    )
    decision = decide_for_repeat(known, intent.claim_on(old))
    if decision is Decision.CREATE:
        return None
    if decision is Decision.ECHO:
        view.tell(*echo_notices(view, loaded, intent))
        return saving.result(view, loaded, "unchanged")

    text = old.text
    header: dict[str, Value] = {}
    if decision is Decision.RESTATE:
        text = _restated(match, intent)
        if match.is_whole_note and intent.stamp.confirmed and not old.has_confirmed:
            header = without_guessed_expiry(view, loaded) | {"confirmed": True}
    header = differing(old, header | intent.fields)
    text = set_fields(text, header)
    # Within one second the bytes are the same, and only the file's time shows which was said last.
    must_be_touched = decision is Decision.RESTATE and match.is_whole_note
    if text == old.text and not must_be_touched:
        return saving.result(view, loaded, "unchanged")
    change = saving.screen(view, loaded.path, old.revised(text), old)
    saving.save(view, "remember", [change], intent.stamp.source)
    return saving.written(view, change)


def _restated(match: _Match, intent: Intent) -> str:
    """The note with the repeat on record: in the header where that has the same source, and else in stamps."""
    old = match.loaded.document
    stamp = intent.stamp
    header_stamp = old.stamp(None, match.loaded.file_time)
    if match.is_whole_note and not any(block.stamps for block in match.blocks):
        if header_stamp.source == stamp.source:
            return set_fields(old.text, {"updated": max(stamp.at, header_stamp.at)})
        if "key" in intent.fields:  # a value is read back whole, so it takes no stamps
            return set_fields(old.text, {"source": stamp.source, "updated": stamp.at})
    restamped = {block: with_one_more_stamp(old, block, match.stamps_of(block), stamp) for block in match.blocks}
    return replace_blocks(old.text, dict(restamped))


def with_one_more_stamp(document: Document, block: Block, stamps: tuple[Stamp, ...], new: Stamp) -> str:
    """Return the block's lines with `new` after its `stamps`. It takes the place of one from the same source."""
    superseded = [stamp for stamp in stamps if stamp.source == new.source]
    others = [stamp for stamp in stamps if stamp.source != new.source]
    for stamp in superseded:
        new = new._replace(at=max(new.at, stamp.at), confirmed=new.confirmed or stamp.confirmed)
    return with_stamps(document, block, [*others[: MAX_STAMPS - 1], new])


def _contradicted_since(view: View, match: _Match, text: str) -> bool:
    """Whether something like it was said later, so that saying it again is news."""
    loaded, block = match.loaded, match.blocks[0]
    stamp = loaded.document.stamp(block, loaded.file_time)
    said = _Moment(stamp.at, loaded.file_time, block.line)
    query = Query(text[:MAX_QUESTION], limit=_SIMILAR_HITS, scan=False, contextual=False)
    for other in find([view], query).found:
        is_rival = other.coverage >= _SIMILAR_COVERAGE and other.hit.text not in text
        if is_rival and _Moment(other.hit.updated, other.loaded.file_time, other.hit.line) > said:
            return True
    return False
