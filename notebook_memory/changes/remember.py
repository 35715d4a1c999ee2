"""Remember a statement: as a new note, as a key's new value, or as a repeat of what is known."""

import time
from collections.abc import Mapping
from datetime import datetime

from notebook_memory.changes import saving
from notebook_memory.changes.repeats import differing, restate
from notebook_memory.changes.review import clear_proposals, propose
from notebook_memory.changes.sealing import replace_with_sealed
from notebook_memory.index.snapshot import Snapshot
from notebook_memory.notes.blocks import Block, canonical, fingerprint
from notebook_memory.notes.document import Document
from notebook_memory.notes.header import Value, compose, set_fields, with_body
from notebook_memory.notes.names import generated_words
from notebook_memory.notes.sealing import seal
from notebook_memory.notes.stamps import Stamp
from notebook_memory.reading.lookup import holders
from notebook_memory.reading.view import Loaded, View
from notebook_memory.recall.query import MAX_QUESTION, Query
from notebook_memory.recall.search import find
from notebook_memory.results import Note
from notebook_memory.store.swaps import Change

_QUICK_SCAN_SECONDS = 0.005
_SCOPES = ("key", "title")  # under another of these, the same words are another statement


def remember(view: View, text: str, stamp: Stamp, fields: dict[str, Value]) -> Note:
    fields = dict(fields)
    if isinstance(updated := fields.pop("updated", None), datetime):
        stamp = stamp._replace(at=updated)
    if not fields.get("sealed"):
        saving.refuse_secrets(text, "the text")
    if "author" in saving.provenance(view, stamp):
        fields.pop("author", None)  # in a shared notebook nobody signs for another
    with saving.changing(view):
        key = fields.get("key")
        if isinstance(key, str) and (current := holders(view, key)):
            return _correct(view, current, text, stamp, fields)
        if not fields.get("sealed") and (known := _already_known(view, text, stamp, fields)):
            if not _is_ours(*known):
                return saving.result(view, known[0], "unchanged")
            return restate(view, *known, stamp, fields, is_latest=not _contradicted_since(view, *known, text))
        if fields.get("sealed"):
            plain = view.readable(view.healing(lambda: _recent_index(view).stating(fingerprint(text))))
            view.tell(*(f"{view.shown(one.path)} says this unsealed; seal or forget it" for one in plain))
        return _create(view, text, stamp, fields)


def _body(view: View, text: str, fields: Mapping[str, Value]) -> str:
    return seal(text + "\n", view.settings.recipients) if fields.get("sealed") else text + "\n"


def _create(view: View, text: str, stamp: Stamp, fields: dict[str, Value]) -> Note:
    if fields.get("sealed"):
        tags = fields.get("tags")
        words = fields.get("title") or (" ".join(tags) if isinstance(tags, tuple) else "sealed")
    else:
        words = fields.get("key") or fields.get("title") or text  # a key's value will change; its name stays
    data = compose(saving.provenance(view, stamp) | fields, _body(view, text, fields)).encode()
    change = saving.screen(view, saving.free_path(view, str(words)), data, plain=text)
    saving.save(view, "remember", [change], stamp.source)
    return saving.written(view, change)


def is_confirmed(document: Document) -> bool:
    return document.fields.confirmed or any(s.confirmed for block in document.blocks for s in block.stamps)


def _correct(view: View, current: list[Loaded], text: str, stamp: Stamp, fields: dict[str, Value]) -> Note:
    holder, others = current[0], current[1:]
    old = holder.document
    fields = {**fields, "key": old.fields.key}
    if old.fields.sealed:
        fields.setdefault("sealed", True)
    sealed = bool(fields.get("sealed"))
    same = not (sealed or old.fields.sealed or view.expired(holder)) and canonical(old.body) == canonical(text)
    protected = any(is_confirmed(one.document) and not view.expired(one) for one in current)
    if protected and not stamp.confirmed:
        if same:
            return saving.result(view, holder, "unchanged")
        return propose(view, holder, _body(view, text, fields), text, saving.provenance(view, stamp) | fields)
    if not same:
        fields.setdefault("expires", None)  # it belonged to the old value
        if kept := [name for name in ("applies_to", "verify") if getattr(old.fields, name) and name not in fields]:
            view.tell(f"{view.shown(holder.path)} keeps its {' and '.join(kept)}; check that it holds")
    if same and old.fields.confirmed == stamp.confirmed:
        new = set_fields(old.text, differing(old, fields))
    else:
        stated = {name: value for name, value in saving.provenance(view, stamp).items() if name != "owner"}
        new = set_fields(old.text, stated | differing(old, fields))
        new = new if same else with_body(new, _body(view, text, fields))
    if new == old.text and not others:
        return saving.result(view, holder, "unchanged")
    change = saving.screen(view, holder.path, old.revised(new), old, plain=text)
    removals = [Change(one.path, one.document.version, None) for one in others]
    if sealed and not old.fields.sealed:
        return replace_with_sealed(view, change)
    saving.save(view, "remember", [change, *removals, *clear_proposals(view, old, text)], stamp.source)
    return saving.written(view, change)


def _recent_index(view: View) -> Snapshot:
    """In a large notebook a write does not wait for a scan. At worst it repeats a note typed a moment ago."""
    index = view.index
    slow = index.scan_seconds > _QUICK_SCAN_SECONDS
    if slow and time.monotonic() - index.scanned_at < 100 * index.scan_seconds and index.folder.load().exists:
        return index.folder.load()
    return view.snapshot(patient=True)


def _already_known(view: View, text: str, stamp: Stamp, fields: Mapping[str, Value]) -> tuple[Loaded, Block] | None:
    paths = view.healing(lambda: _recent_index(view).stating(fingerprint(text)))
    for loaded in view.readable(paths):
        document = loaded.document
        clashes = any(getattr(document.fields, name) not in (None, fields[name]) for name in _SCOPES if name in fields)
        if view.expired(loaded) or clashes or document.fields.applies_to != fields.get("applies_to"):
            continue
        for block in _stating(document, text, fields):
            # In a person's own note, the name or a heading may give the same words another subject.
            # That note is enough for an echo, but a confirmed statement must not get lost in it.
            is_echo = not stamp.confirmed or (document.fields.source and document.fields.confirmed)
            if _is_ours(loaded, block) or (is_echo and len(block.headings) < 2 and not differing(document, fields)):
                return loaded, block
    return None


def _is_ours(loaded: Loaded, block: Block) -> bool:
    return (generated_words(loaded.path) is not None or bool(block.stamps)) and len(block.headings) < 2


def _stating(document: Document, text: str, fields: Mapping[str, Value]) -> list[Block]:
    blocks, wanted = document.blocks, canonical(text)
    if len(blocks) > 1 and canonical(document.body) == wanted:
        return [Block("paragraph", blocks[0].line, blocks[-1].end_line, document.body.strip())]
    if len(blocks) == 1 and canonical(document.body) == wanted:
        return blocks
    # A key, a pin or an expiry would bind the other statements of that note too.
    if len(blocks) > 1 and differing(document, fields).keys() & {"key", "pinned", "expires"}:
        return []
    return [block for block in document.statements if canonical(block.text) == wanted]


def _contradicted_since(view: View, loaded: Loaded, block: Block, text: str) -> bool:
    """Whether something like it was said later, so that saying it again is news."""
    stated = loaded.document.stamp(block, loaded.file_time).at, loaded.file_time, block.line
    found = find([view], Query(text[:MAX_QUESTION], limit=8, scan=False)).found
    return any(
        one.coverage >= 0.3
        and one.hit.text not in text
        and (one.hit.updated, one.loaded.file_time, one.hit.line) > stated
        for one in found
    )
