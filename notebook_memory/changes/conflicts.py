"""Conflicts in review: how one is stored, where its sides are, and the changes that settle or dismiss it.

The nightly pass finds them. A conflict's file only points at its sides, each as "path#fingerprint",
so it never outlives their text.
"""

from collections.abc import Sequence
from typing import NamedTuple

from notebook_memory.changes import saving
from notebook_memory.notes.blocks import Block, fingerprint, replace_blocks
from notebook_memory.notes.conflicts import split_conflict
from notebook_memory.notes.document import Document, version_of
from notebook_memory.notes.header import Value, compose
from notebook_memory.notes.restamp import with_confirmation
from notebook_memory.notes.statements import movable_blocks
from notebook_memory.notes.values import value_replaced_by
from notebook_memory.reading import provenance, verdicts
from notebook_memory.reading.view import REVIEW, Loaded, View, review_id
from notebook_memory.store.swaps import Change

DISMISSED = f"{REVIEW}dismissed/"
CHANGE = "change"  # the pass takes the later side to replace the earlier one
REPLACEMENT = "replacement"  # a writer says that it does
SUCCESSIONS = (CHANGE, REPLACEMENT)  # `verdicts.sides_of` finds their sides, and `answers.py` settles them
DIFFERENCES = ("number", "name", "negation")  # the newer side may replace the other
RANK = "rank"  # the field that orders the changes of one pass, the likeliest first
_BETWEEN_WHOLE_NOTES = ("key", "markers", "copy")  # the other kinds are between statements


class Place(NamedTuple):
    """Where one side of a conflict stands."""

    loaded: Loaded
    block: Block | None  # None where the whole note is meant


class Settlement(NamedTuple):
    """The changes that leave one side of a conflict, and the path that this side is then at."""

    changes: list[Change]
    path: str


class Pointer(NamedTuple):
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


def rank_of(item: Document) -> int:
    """Return the item's place among those that were raised with it, or 0 if it has none."""
    rank = str(_own_value(item, RANK))
    return int(rank) if rank.isascii() and rank.isdigit() and len(rank) < 10 else 0


def _own_value(item: Document, name: str) -> object:
    return next((field.value for field in item.header.own_fields if field.name == name), None)


def pointers_in(item: Document) -> list[Pointer]:
    """Return the sides as a conflict's file names them."""
    sides = _own_value(item, "sides")
    if not isinstance(sides, list):
        return []
    pointers = []
    for side in sides:
        path, _, mark = str(side).rpartition("#")
        pointers.append(Pointer(path, mark))
    return pointers


def locate(view: View, item: Document) -> list[Place]:
    """Return where each side of a conflict stands. A side that was changed, replaced or removed is missing."""
    whole_notes = kind_of(item) in _BETWEEN_WHOLE_NOTES
    places = []
    for pointer in pointers_in(item):
        loaded = _note_or_topic(view, pointer.path)
        if loaded is None:
            continue
        place = _place_in(loaded, pointer.mark, whole_note=whole_notes)
        if place and not _is_replaced(place):
            places.append(place)
    return places


def _is_replaced(place: Place) -> bool:
    document = place.loaded.document
    if place.block is None and document.fields.key and not document.sides:
        return value_replaced_by(document) is not None
    return not document.sides and document.replaced_by(place.block) is not None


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
    """Work out how to leave only side number `keep`, which is 1 or 2, of a conflict that is still open.

    A person has chosen that side, so it becomes confirmed.
    """
    places = locate(view, item)
    first = places[0].loaded
    if len(places) == 1:
        # Both sides stand in this one note, between git's markers.
        texts = split_conflict(first.document.text)
        assert texts is not None
        sides = [first._replace(document=Document(first.document.revised(text))) for text in texts]
        data = _confirmed_against(sides[keep - 1], sides[2 - keep].document)
        return Settlement([saving.screen(view, first.path, data, first.document)], first.path)

    kept, dropped = places[keep - 1], places[2 - keep]
    if kept.block and dropped.block:
        return Settlement(_keeping_statement(kept.loaded, kept.block, dropped), kept.loaded.path)
    data = _confirmed_against(kept.loaded, dropped.loaded.document)
    # The text of a sync tool's copy stays under the name of the original.
    home, other = (places[0], places[1]) if kind_of(item) == "copy" else (kept, dropped)
    return Settlement([*_rewrite(home.loaded, data), _removal(other)], home.loaded.path)


def _keeping_statement(loaded: Loaded, kept: Block, dropped: Place) -> list[Change]:
    document = loaded.document
    place = movable_blocks(document).index(kept)
    changes = [_removal(dropped)]
    if dropped.loaded.path == loaded.path:  # both are statements of one topic
        assert dropped.block is not None
        document = Document(changes.pop().data or b"")
        kept = movable_blocks(document)[place if kept.line < dropped.block.line else place - 1]
    chosen = [block for block in document.statements if kept.line <= block.line <= kept.end_line]
    return [*_rewrite(loaded, document.revised(with_confirmation(document, chosen, loaded.fallback_time))), *changes]


def _confirmed_against(kept: Loaded, dropped: Document) -> bytes:
    """The bytes of a whole note that was kept, with what it says and the other side does not as confirmed."""
    document = kept.document
    in_both = {block.text for block in dropped.statements}
    chosen = [block for block in document.statements if block.text not in in_both]
    if document.fields.key:
        chosen += [block for block in document.statements if not block.stamps]
    if not document.header.body:  # a person's plain file gets no header for this
        chosen = [block for block in chosen if block.stamps]
    if not chosen and not document.fields.sealed:
        return document.data
    return document.revised(with_confirmation(document, chosen, kept.fallback_time))


def _rewrite(loaded: Loaded, data: bytes) -> list[Change]:
    return [] if data == loaded.document.data else [Change(loaded.path, loaded.document.version, data)]


def _removal(place: Place) -> Change:
    """The change that removes one side. Its note goes too, if it holds nothing else."""
    path = place.loaded.path
    document = place.loaded.document
    if place.block and len(movable_blocks(document)) > 1:
        rest = replace_blocks(document.text, {place.block: None})
        return Change(path, document.version, document.revised(rest))
    return Change(path, document.version, None)


def dismissing(view: View, item: Loaded, *, is_accepted: bool = False) -> list[Change]:
    """Return the change that keeps later passes from raising this conflict, or none if that is recorded already.

    The record lists the fingerprints of the sides, so that a forget of either one finds it. `is_accepted` says that
    the second side has replaced the first.
    """
    marks = [pointer.mark for pointer in pointers_in(item.document)]
    name = item.path.removeprefix(REVIEW)
    if kind_of(item.document) == REPLACEMENT:
        name = f"{verdicts.pair_of_claim(review_id(item.path))}.md"
    record = _record(marks) + (verdicts.ACCEPTED if is_accepted else b"")
    recorded = view.notebook.bytes_at(DISMISSED + name)
    if recorded == record:
        return []
    return [Change(DISMISSED + name, None if recorded is None else version_of(recorded), record)]


def was_turned_down(view: View, fingerprints: Sequence[int]) -> bool:
    """Tell whether a person has answered that the second of these two texts does not replace the first."""
    recorded = view.notebook.bytes_at(f"{DISMISSED}{verdicts.pair_id(fingerprints)}.md")
    return recorded == _record([mark_of(one) for one in fingerprints])


def _record(marks: Sequence[str]) -> bytes:
    return "".join(f"{mark}\n" for mark in marks).encode()
