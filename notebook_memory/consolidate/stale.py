"""Which notes may be merged, and with which."""

from collections.abc import Container
from datetime import datetime, timedelta
from typing import NamedTuple

from notebook_memory.notes.conflicts import original_of, split_conflict
from notebook_memory.notes.digest import DIGEST_PATH
from notebook_memory.notes.document import Document
from notebook_memory.notes.fields import Fields, names_where
from notebook_memory.notes.links import keys_for
from notebook_memory.notes.stamps import Stamp, defuse
from notebook_memory.notes.statements import movable_blocks
from notebook_memory.reading.view import Loaded, View
from notebook_memory.store.records import Entry

MAX_LENGTH = 1200
_KEPT_BY_A_MERGE = names_where(lambda rule: rule.on_merge in ("stamped", "shared", "blocks if set"))
_BLOCKING = names_where(lambda rule: rule.on_merge in ("blocks", "blocks if set"))
_SHARED = names_where(lambda rule: rule.on_merge == "shared")


class Statement(NamedTuple):
    text: str
    stamps: tuple[Stamp, ...]


class Mergeable(NamedTuple):
    path: str
    version: str
    likeness: Fields  # only like merges with like, so that a topic's header can speak for all of its statements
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
    is_special = any(map(fields.is_set, _BLOCKING))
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
        and all(defuse(block.text) == block.text for block in movable_blocks(document))
        and all(block.kind != "digest" for block in document.blocks)
    )


def _likeness(view: View, fields: Fields) -> Fields:
    """The fields that merged notes must agree on, with all others absent."""
    shared = {name: fields.value_of(name) for name in _SHARED if name != "owner"}
    return Fields(**shared)._replace(owners=fields.owners[:1] or (view.owner,), tags=tuple(sorted(fields.tags)))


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
    likeness = _likeness(view, fields)
    header = (document.stamp(None, file_time),)
    units = (block for block in movable_blocks(document) if block.stamps or not fields.merged_from)
    statements = [Statement(block.text, block.stamps or header) for block in units]
    return Mergeable(path, document.version, likeness, statements, len(fields.merged_from)) if statements else None
