"""What history knows of a successor: where it went, if it is no longer where it was named, and what it was called."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from notebook_memory.index.columns import successor_key
from notebook_memory.notes.alignment import pieces_of
from notebook_memory.notes.blocks import Block, fingerprint
from notebook_memory.notes.document import Document
from notebook_memory.notes.replaced import ReplacedBy, tag_of
from notebook_memory.reading.lineage import Form, Lineage, with_ancestors
from notebook_memory.reading.local_timeline import timeline_for
from notebook_memory.reading.timeline import Timeline
from notebook_memory.reading.view import Loaded, View
from notebook_memory.store.history import History, open_history

_MAX_DELETED = 20  # successors in a row


class Heir(NamedTuple):
    """Where a statement is now."""

    path: str | None  # None if it is gone
    line: int | None = None  # None for a note with no statements, such as a sealed one


GONE = Heir(None)


class _Sighting(NamedTuple):
    """The latest version that had a statement."""

    path: str
    document: Document
    piece: Block | None  # None in a note with no statements
    is_present: bool


class Ancestry:
    """A notebook's timeline, and the lineages that were asked for. A view keeps it for all the questions of a call."""

    def __init__(self, timeline: Timeline) -> None:
        self.timeline = timeline
        self._lineages: dict[str, Lineage] = {}

    def lineage(self, path: str) -> Lineage:
        """That of the path's family."""
        if path not in self._lineages:
            family = self.timeline.family(path)
            self._lineages |= dict.fromkeys(family, Lineage(self.timeline, family))
        return self._lineages[path]


@contextmanager
def _using(view: View, history: History) -> Iterator[Ancestry]:
    if not isinstance(view.ancestry, Ancestry):
        view.ancestry = Ancestry(timeline_for(view, history))
    ancestry = view.ancestry
    outer, ancestry.timeline.history = ancestry.timeline.history, history
    try:
        yield ancestry
    finally:
        ancestry.timeline.history = outer


@contextmanager
def ancestry_of(view: View) -> Iterator[Ancestry]:
    """Open the notebook's history, and yield the view's `Ancestry`, which is made on first use."""
    with open_history(view.notebook) as history, _using(view, history) as ancestry:
        yield ancestry


def heir_of(view: View, replaced_by: ReplacedBy) -> Heir | None:
    """Follow the successor through edits, moves and merges. None if history does not know it.

    If it was replaced in its turn and then deleted, its own successor is the heir.
    """
    with open_history(view.notebook) as history:
        if history.latest(replaced_by.path) is None:
            return None
        with _using(view, history) as ancestry:
            return _heir(ancestry, replaced_by)


def _heir(ancestry: Ancestry, replaced_by: ReplacedBy) -> Heir | None:
    for deleted in range(_MAX_DELETED):
        seen = _last_seen(ancestry.timeline, ancestry.lineage(replaced_by.path), replaced_by)
        if seen is None:
            return GONE if deleted else None
        if seen.is_present:
            return Heir(seen.path, seen.piece.line if seen.piece else None)
        following = seen.document.replaced_by(seen.piece)
        if following is None or not following.names_a_note:
            break
        replaced_by = following
    return GONE


def last_successor_of(timeline: Timeline, lineage: Lineage, replaced_by: ReplacedBy) -> ReplacedBy | None:
    """What had replaced the successor in its turn, when that was last seen."""
    seen = _last_seen(timeline, lineage, replaced_by)
    return seen.document.replaced_by(seen.piece) if seen else None


def _last_seen(timeline: Timeline, lineage: Lineage, replaced_by: ReplacedBy) -> _Sighting | None:
    forms = with_descendants(lineage, named_forms(timeline, lineage, replaced_by))
    if not forms:
        return _last_seen_whole(timeline, replaced_by.path) if replaced_by.tag is None else None
    entries = [entry for path in lineage.paths for entry in timeline.entries(path)]
    present = {timeline.entries(path)[-1] for path in lineage.paths if timeline.entries(path)}
    for entry in sorted(entries, key=lambda one: (one in present, one.seq, one.path), reverse=True):
        held = lineage.forms_at(entry.path, entry.after)
        document = None if forms.isdisjoint(held) else timeline.document(entry.path, entry.after)
        if document:
            piece = next(piece for piece, form in zip(pieces_of(document), held, strict=True) if form in forms)
            return _Sighting(entry.path, document, piece, is_present=entry in present)
    return None


def _last_seen_whole(timeline: Timeline, path: str) -> _Sighting | None:
    """A sealed note has no forms, and only a move can have taken it elsewhere."""
    passed = set()
    while path not in passed and not timeline.is_present(path):
        passed.add(path)
        moves = [one for one in timeline.handovers_from(path) if one.via == "move"]
        if moves:
            path = moves[-1].arrival.path
    last = next((entry for entry in reversed(timeline.entries(path)) if entry.after), None)
    document = timeline.document(path, last.after) if last else None
    return _Sighting(path, document, piece=None, is_present=timeline.is_present(path)) if document else None


def named_forms(timeline: Timeline, lineage: Lineage, replaced_by: ReplacedBy) -> set[Form]:
    """The forms that had the successor's tag at its path. With no tag, they are all that stood there."""
    path, tag = replaced_by.path, replaced_by.tag
    named = set()
    for entry in timeline.entries(path):
        forms = lineage.forms_at(path, entry.after)
        has_table = any(form.piece.kind == "table" for form in forms)
        document = timeline.document(path, entry.after) if has_table else None
        for form, text in _with_texts(forms, document):
            if tag is None or tag == tag_of(fingerprint(text)):
                named.add(form)
    return named


def _with_texts(forms: list[Form], document: Document | None) -> Iterator[tuple[Form, str]]:
    """The statements among one version's forms. A table's form is only its head, so its text comes from `document`."""
    tables = (block.text for block in document.statements if block.kind == "table") if document else iter(())
    for form in forms:
        if form.piece.kind == "table":
            yield form, next(tables, form.piece.text)
        elif form.piece.kind not in ("heading", "row"):
            yield form, form.piece.text


def with_descendants(lineage: Lineage, forms: set[Form]) -> set[Form]:
    """The forms, and all that follow from them."""
    found = set(forms)
    for form in lineage.forms:
        if any(parent.form in found for parent in form.parents):
            found.add(form)
    return found


def former_keys(view: View, loaded: Loaded) -> set[str]:
    """The values of the facet "successor" under which the note's statements may have been named before now."""
    path, document, _ = loaded
    with open_history(view.notebook) as history:
        entries = history.of(path)
        if [(entry.verb, entry.after) for entry in entries] == [("remember", document.version)]:
            return set()  # spares a scan
        with _using(view, history) as ancestry:
            lineage = ancestry.lineage(path)
    forms = with_ancestors(lineage.forms_at(path, document.version))
    return {*lineage.paths, *(successor_key(path, tag_of(fingerprint(form.piece.text))) for form in forms)}
