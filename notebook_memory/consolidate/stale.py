"""Which notes may be merged, and with which."""

from collections.abc import Container
from datetime import datetime, timedelta
from typing import NamedTuple

from notebook_memory.notes.conflicts import original_of, split_conflict
from notebook_memory.notes.digest import DIGEST_PATH
from notebook_memory.notes.document import Document
from notebook_memory.notes.links import keys_for
from notebook_memory.notes.stamps import Stamp, defuse
from notebook_memory.notes.statements import merge_units
from notebook_memory.recall.view import Loaded, View
from notebook_memory.store.records import Entry

MAX_LENGTH = 1200
_KEPT_BY_A_MERGE = frozenset("owner source confirmed updated author kind tags importance pinned merge".split())


class Likeness(NamedTuple):
    """Only like merges with like. A topic's header can then speak for all of its statements."""

    owner: str
    author: str | None
    kind: str | None
    confirmed: bool
    tags: tuple[str, ...]
    importance: int


class Statement(NamedTuple):
    text: str
    stamps: tuple[Stamp, ...]


class Mergeable(NamedTuple):
    path: str
    version: str
    likeness: Likeness
    statements: list[Statement]
    origins: int  # above 0 for a topic note, which takes statements in and is never merged away


def was_undone(history: list[Entry], document: Document) -> bool:
    return bool(history) and history[-1].verb == "undo" and history[-1].after == document.version


def _edited_since(history: list[Entry], document: Document, cutoff: datetime) -> bool:
    if history and history[-1].after not in (None, document.version):
        return True  # by hand, and not yet recorded
    return any(entry.time > cutoff and (entry.before or entry.verb == "restore") for entry in history)


def _is_plain(path: str, document: Document) -> bool:
    """Nothing about it asks to be left alone, and nothing in it is in doubt."""
    fields = document.fields
    is_special = fields.pinned or fields.key or fields.sealed or fields.expires or fields.applies_to or not fields.merge
    in_doubt = document.problems or len(fields.owners) > 1 or original_of(path) or split_conflict(document.text)
    return not (is_special or in_doubt) and path != DIGEST_PATH and bool(fields.source and fields.updated)


def _can_move(document: Document) -> bool:
    """Its text would mean the same as list items in another file."""
    body = document.body
    return (
        len(body.strip()) < MAX_LENGTH
        and all(field.name in _KEPT_BY_A_MERGE for field in document.header.fields)
        and not any(line.lstrip().startswith("#") for line in document.lines[: document.header.body])
        and all(link.wiki for link in document.links)
        and all(defuse(block.text) == block.text for block in merge_units(document))
        and all(block.kind != "digest" for block in document.blocks)
    )


def mergeable(view: View, loaded: Loaded, history: list[Entry], linked: Container[str]) -> Mergeable | None:
    path, document, file_time = loaded
    fields = document.fields
    if not _is_plain(path, document) or view.expiry(loaded) or not document.statements:
        return None
    if not fields.merged_from:
        cutoff = view.now - timedelta(days=view.settings.stale_after_days)
        recent = document.last_stated(file_time) > cutoff or _edited_since(history, document, cutoff)
        is_linked = any(key in linked for key in (*keys_for(path), *keys_for(view.shown(path))))
        # After an edit from another source, the header no longer speaks for all of the text.
        mixed = len(document.statements) > 1 and any(entry.verb == "edit" for entry in history)
        if recent or mixed or is_linked or was_undone(history, document) or not _can_move(document):
            return None
    owner = fields.owners[0] if fields.owners else view.owner
    likeness = Likeness(
        owner, fields.author, fields.kind, fields.confirmed, tuple(sorted(fields.tags)), fields.importance
    )
    header = (document.stamp(None, file_time),)
    units = (block for block in merge_units(document) if block.stamps or not fields.merged_from)
    statements = [Statement(block.text, block.stamps or header) for block in units]
    return Mergeable(path, document.version, likeness, statements, len(fields.merged_from)) if statements else None
