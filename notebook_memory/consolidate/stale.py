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
    """A statement apart from its note. If it had no stamp of its own, it has the one that the header gave it."""

    text: str
    stamps: tuple[Stamp, ...]


class Mergeable(NamedTuple):
    """A stale note that may go into a topic, or a topic that may grow."""

    path: str
    version: str
    likeness: Fields  # only like merges with like, so that a topic's header can speak for all of its statements
    statements: list[Statement]
    is_topic: bool  # a topic takes statements in, and is never merged away
    origins: int  # how many notes it stands for: itself, or those that went into the topic


def stale_cutoff(view: View) -> datetime:
    """Return the time after which a statement or an edit still counts as recent."""
    return view.now - timedelta(days=view.settings.stale_after_days)


def was_undone(history: list[Entry], document: Document) -> bool:
    """Tell whether `undo` put this very version back, so that a pass must leave it alone until it is edited."""
    return bool(history) and history[-1].verb == "undo" and history[-1].after == document.version


def mergeable(view: View, loaded: Loaded, history: list[Entry], linked: Container[str]) -> Mergeable | None:
    """Return what a merge needs of a note, or None if the note must stay as it is.

    `history` holds the entries of its path, oldest first, and `linked` the keys of all links in the notebook.
    """
    path, document, _ = loaded
    fields = document.fields
    if not _is_plain(path, document) or view.expiry(loaded) or not document.statements:
        return None
    is_topic = bool(fields.merged_from)
    if not is_topic and not _may_be_merged_away(view, loaded, history, linked):
        return None
    statements = _statements(loaded)
    if not statements:
        return None
    return Mergeable(
        path=path,
        version=document.version,
        likeness=_likeness(view, fields),
        statements=statements,
        is_topic=is_topic,
        origins=len(fields.merged_from) if is_topic else 1,
    )


def _is_plain(path: str, document: Document) -> bool:
    """Nothing about it asks to be left alone, and nothing in it is in doubt."""
    fields = document.fields
    is_special = path == DIGEST_PATH or any(fields.is_set(name) for name in _BLOCKING)
    in_doubt = document.problems or len(fields.owners) > 1 or original_of(path) or split_conflict(document.text)
    can_be_stamped = bool(fields.source and fields.updated)
    return can_be_stamped and not is_special and not in_doubt


def _may_be_merged_away(view: View, loaded: Loaded, history: list[Entry], linked: Container[str]) -> bool:
    path, document, file_time = loaded
    cutoff = stale_cutoff(view)
    if document.last_stated(file_time) > cutoff or _edited_since(history, document, cutoff):
        return False
    if any(key in linked for key in (*keys_for(path), *keys_for(view.shown(path)))):
        return False
    # After an edit from another source, the header no longer speaks for all of the text.
    if len(document.statements) > 1 and any(entry.verb == "edit" for entry in history):
        return False
    return not was_undone(history, document) and _can_move(document)


def _edited_since(history: list[Entry], document: Document, cutoff: datetime) -> bool:
    """A note's first arrival is no edit: an old fact may have been imported only today."""
    if history and history[-1].after not in (None, document.version):
        return True  # by hand, and not yet recorded
    edits = (entry for entry in history if entry.before or entry.verb == "restore")
    return any(edit.time > cutoff for edit in edits)


def _can_move(document: Document) -> bool:
    """Its text would mean the same as list items in another file."""
    if len(document.body.strip()) >= MAX_LENGTH or _header_would_be_lost(document):
        return False
    has_relative_link = any(not link.wiki for link in document.links)
    looks_like_markup = any(defuse(block.text) != block.text for block in movable_blocks(document))
    has_digest = any(block.kind == "digest" for block in document.blocks)
    return not (has_relative_link or looks_like_markup or has_digest)


def _header_would_be_lost(document: Document) -> bool:
    has_other_field = any(field.name not in _KEPT_BY_A_MERGE for field in document.header.fields)
    has_comment = any(line.lstrip().startswith("#") for line in document.lines[: document.header.body])
    return has_other_field or has_comment


def _statements(loaded: Loaded) -> list[Statement]:
    """In a topic only the stamped statements count, since the others are a person's own."""
    document = loaded.document
    header_stamp = document.stamp(None, loaded.file_time)
    statements = []
    for block in movable_blocks(document):
        if block.stamps:
            statements.append(Statement(block.text, block.stamps))
        elif not document.fields.merged_from:
            statements.append(Statement(block.text, (header_stamp,)))
    return statements


def _likeness(view: View, fields: Fields) -> Fields:
    """The fields that merged notes must agree on, with all others absent."""
    shared = {name: fields.value_of(name) for name in _SHARED if name != "owner"}
    return Fields(**shared)._replace(owners=fields.owners[:1] or (view.owner,), tags=tuple(sorted(fields.tags)))
