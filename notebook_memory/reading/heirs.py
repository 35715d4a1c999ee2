"""What has become of a successor that is no longer where it was named, by history."""

from typing import NamedTuple

from notebook_memory.notes.alignment import pieces_of
from notebook_memory.notes.blocks import fingerprint
from notebook_memory.notes.replaced import ReplacedBy, tag_of
from notebook_memory.reading.lineage import Form, Lineage
from notebook_memory.reading.timeline import Timeline
from notebook_memory.reading.view import View
from notebook_memory.store.history import open_history

_MAX_DELETED = 20  # successors in a row


class Heir(NamedTuple):
    """Where a statement is now."""

    path: str | None  # None if it is gone
    line: int | None = None  # None for a note with no statements, such as a sealed one


GONE = Heir(None)


def heir_of(view: View, replaced_by: ReplacedBy) -> Heir | None:
    """Follow the successor through edits, moves and merges. None if history does not know it.

    If it was replaced in its turn and then deleted, its own successor is the heir.
    """
    with open_history(view.notebook) as history:
        if history.latest(replaced_by.path) is None:
            return None
        timeline = Timeline(view, history)
        for _ in range(_MAX_DELETED):
            found = _follow(timeline, replaced_by)
            if not isinstance(found, ReplacedBy):
                return found
            replaced_by = found
    return GONE


def _follow(timeline: Timeline, replaced_by: ReplacedBy) -> Heir | ReplacedBy | None:
    lineage = Lineage(timeline, timeline.family(replaced_by.path))
    forms = _with_descendants(lineage, _named_forms(timeline, lineage, replaced_by))
    if not forms:
        return _sealed_heir(timeline, replaced_by)
    entries = sorted((entry for path in lineage.paths for entry in timeline.entries(path)), key=lambda one: -one.seq)
    last_seen: Heir | ReplacedBy | None = None
    for entry in entries:
        is_present = entry == timeline.entries(entry.path)[-1]
        held = lineage.forms_at(entry.path, entry.after)
        if forms.isdisjoint(held) or (last_seen and not is_present):
            continue
        document = timeline.document(entry.path, entry.after)
        if document is None:
            continue
        piece = next(piece for piece, form in zip(pieces_of(document), held, strict=True) if form in forms)
        if is_present:
            return Heir(entry.path, piece.line)
        following = document.replaced_by(piece)
        last_seen = following if following and following.names_a_note else GONE
    return last_seen


def _named_forms(timeline: Timeline, lineage: Lineage, replaced_by: ReplacedBy) -> set[Form]:
    there = (lineage.forms_at(entry.path, entry.after) for entry in timeline.entries(replaced_by.path))
    statements = (form for forms in there for form in forms if form.piece.kind not in ("heading", "row"))
    return {form for form in statements if replaced_by.tag in (None, tag_of(fingerprint(form.piece.text)))}


def _with_descendants(lineage: Lineage, forms: set[Form]) -> set[Form]:
    found = set(forms)
    for form in lineage.forms:
        if any(parent.form in found for parent in form.parents):
            found.add(form)
    return found


def _sealed_heir(timeline: Timeline, replaced_by: ReplacedBy) -> Heir | None:
    """A sealed note has no forms, and only a move can have taken it elsewhere."""
    if replaced_by.tag is not None:
        return None
    present = sorted(timeline.family(replaced_by.path) & timeline.present)
    return Heir(present[0]) if present else GONE
