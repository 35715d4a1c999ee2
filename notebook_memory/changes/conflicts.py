"""Conflicts in review: how one is stored, where its sides are, and the changes that settle or dismiss it.

The nightly pass finds them. A conflict's file only points at its sides, each as "path#fingerprint",
so it never outlives their text.
"""

from collections.abc import Sequence
from typing import NamedTuple

from notebook_memory.changes import saving
from notebook_memory.notes.blocks import Block, fingerprint, replace_blocks
from notebook_memory.notes.conflicts import split_conflict
from notebook_memory.notes.document import Document
from notebook_memory.notes.header import Value, compose
from notebook_memory.notes.statements import movable_blocks
from notebook_memory.reading import provenance
from notebook_memory.reading.view import REVIEW, Loaded, View
from notebook_memory.store.swaps import Change

DISMISSED = f"{REVIEW}dismissed/"
_BETWEEN_WHOLE_NOTES = ("key", "markers", "copy")  # the other kinds are between statements


class Place(NamedTuple):
    """Where one side of a conflict stands."""

    loaded: Loaded
    block: Block | None  # None where the whole note is meant


class Settlement(NamedTuple):
    """The changes that leave one side of a conflict, and the path that this side is then at."""

    changes: list[Change]
    path: str


class _Pointer(NamedTuple):
    """One side, as the conflict's file names it."""

    path: str
    mark: str


def mark_of(statement: int) -> str:
    """Return a fingerprint as the files in review write it."""
    return f"{statement:016x}"


def conflict_file(view: View, kind: str, sides: Sequence[tuple[str, int]]) -> bytes:
    """Return the bytes of a new conflict's file. Each of `sides` is a path and the fingerprint of a text there."""
    fields: dict[str, Value] = {
        "conflict": kind,
        "updated": view.now,
        "sides": [f"{path}#{mark_of(statement)}" for path, statement in sides],
    }
    return compose(fields, "`notebook-memory review` shows both sides.\n").encode()


def kind_of(item: Document) -> str | None:
    """Return the kind of conflict that a file in review states, or None if it states none."""
    kind = _own_value(item, "conflict")
    return str(kind) if kind else None


def _own_value(item: Document, name: str) -> object:
    return next((field.value for field in item.header.own_fields if field.name == name), None)


def _pointers(item: Document) -> list[_Pointer]:
    sides = _own_value(item, "sides")
    if not isinstance(sides, list):
        return []
    pointers = []
    for side in sides:
        path, _, mark = str(side).rpartition("#")
        pointers.append(_Pointer(path, mark))
    return pointers


def locate(view: View, item: Document) -> list[Place]:
    """Return where each side of a conflict stands. A side that was changed or removed is missing."""
    whole_notes = kind_of(item) in _BETWEEN_WHOLE_NOTES
    places = []
    for pointer in _pointers(item):
        loaded = _note_or_topic(view, pointer.path)
        if loaded is None:
            continue
        place = _place_in(loaded, pointer.mark, whole_note=whole_notes)
        if place:
            places.append(place)
    return places


def _note_or_topic(view: View, path: str) -> Loaded | None:
    """The note at this path, or else the topic that it was merged into."""
    # Anyone can edit a conflict's file, and it must not lead to a hidden one.
    if not path.startswith("."):
        loaded = next(view.readable([path]), None)
        if loaded:
            return loaded
    topic = provenance.merged_home(view, path)
    return next(view.readable([topic]), None) if topic else None


def _place_in(loaded: Loaded, mark: str, *, whole_note: bool) -> Place | None:
    if whole_note:
        is_unchanged = mark_of(fingerprint(loaded.document.body)) == mark
        return Place(loaded, block=None) if is_unchanged else None
    for block in movable_blocks(loaded.document):
        if mark_of(fingerprint(block.text)) == mark:
            return Place(loaded, block)
    return None


def settling(view: View, item: Document, keep: int) -> Settlement:
    """Work out how to leave only side number `keep`, which is 1 or 2, of a conflict that is still open."""
    places = locate(view, item)
    first = places[0].loaded
    if len(places) == 1:
        # Both sides stand in this one note, between git's markers.
        texts = split_conflict(first.document.text)
        assert texts is not None
        data = first.document.revised(texts[keep - 1])
        return Settlement([saving.screen(view, first.path, data, first.document)], first.path)

    kept = places[keep - 1]
    if keep == 1:
        return Settlement([_removal(places[1])], kept.loaded.path)
    if kind_of(item) == "copy":
        # The text of a sync tool's copy stays, but under the name of the original.
        overwrite = Change(first.path, first.document.version, kept.loaded.document.data)
        return Settlement([overwrite, _removal(kept)], first.path)
    return Settlement([_removal(places[0])], kept.loaded.path)


def _removal(place: Place) -> Change:
    """The change that removes one side. Its note goes too, if it holds nothing else."""
    path = place.loaded.path
    document = place.loaded.document
    if place.block and len(movable_blocks(document)) > 1:
        rest = replace_blocks(document.text, {place.block: None})
        return Change(path, document.version, document.revised(rest))
    return Change(path, document.version, None)


def dismissing(view: View, item: Loaded) -> list[Change]:
    """Return the change that keeps later passes from raising this conflict, or none if that is recorded already.

    The record lists the fingerprints of the sides, so that a forget of either one finds it.
    """
    path = DISMISSED + item.path.removeprefix(REVIEW)
    if view.notebook.bytes_at(path) is not None:
        return []
    marks = "".join(f"{pointer.mark}\n" for pointer in _pointers(item.document))
    return [Change(path, None, marks.encode())]
