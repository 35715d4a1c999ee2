"""Browse notes with no question: count them by folder, tag, source or state, and take them a page at a time.

All counting is on the index's columns, and only the notes of the page are read.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime
from heapq import merge
from itertools import islice
from typing import Literal, NamedTuple

import numpy as np

from notebook_memory.index.arrays import Array
from notebook_memory.index.columns import CONFIRMED, OWN_WRITING, REPLACED
from notebook_memory.index.groups import Grouping, groups_of, in_order_of_paths
from notebook_memory.index.snapshot import Part
from notebook_memory.notes.fields import UNKNOWN_SOURCE, folded
from notebook_memory.reading.filters import Filters
from notebook_memory.reading.notices import notices_of
from notebook_memory.reading.projects import notes_holding
from notebook_memory.reading.view import Loaded, View
from notebook_memory.reading.visibility import passing_filters, searchable, visible_notes

State = Literal["confirmed", "unconfirmed", "own", "pinned", "replaced", "expired"]
Order = Literal["newest", "oldest", "name"]


class Selection(NamedTuple):
    """Which notes are wanted. A note is if any one of its statements fits all of this."""

    filters: Filters
    project: str = ""  # only its own notes, and not those that hold everywhere
    state: State | None = None


class _SelectedPart(NamedTuple):
    """What is selected of one part."""

    view: View
    part: Part
    passages: Array
    notes: Array


class Catalogue:
    """The selected notes of some notebooks. It reads their indexes, so make and use it inside `healing`.

    Attributes:
        total: How many notes it has.
        notices: Those about the notebooks.
    """

    def __init__(self, views: Sequence[View], selection: Selection) -> None:
        self._selection = selection
        self._parts: list[_SelectedPart] = []
        self.notices: list[str] = []
        for view in views:
            snapshot = view.snapshot()
            self.notices += notices_of(view, snapshot)
            for part in snapshot.parts:
                passages = _selected(view, part, selection)
                self._parts.append(_SelectedPart(view, part, passages, _notes_with(part, passages)))
        self.total = sum(int(selected.notes.sum()) for selected in self._parts)

    def page(self, order: Order, *, skipped: int, count: int) -> Iterator[tuple[View, Loaded]]:
        """Read some of the notes. By time, a note stands where its latest statement does."""
        heads = [self._head(number, order, skipped + count) for number in range(len(self._parts))]
        for _, number, note in islice(merge(*heads, key=lambda one: one[0]), skipped, skipped + count):
            view, part, _, _ = self._parts[number]
            for loaded in view.readable([part.segment.paths[note]]):
                yield view, loaded

    def _head(self, number: int, order: Order, count: int) -> list[tuple[tuple[float, str], int, int]]:
        """The first notes of one part, each after its place in the order."""
        view, part, _, chosen = self._parts[number]
        if order == "name":
            notes = in_order_of_paths(part.segment)
            first = notes[chosen[notes]][:count].tolist()
            return [((0, view.shown(part.segment.paths[note]).casefold()), number, note) for note in first]
        notes = part.derived(("in order", order), lambda: _by_time(part, order))
        sign = -1 if order == "newest" else 1
        return [((sign * part.note_times[note], ""), number, note) for note in notes[chosen[notes]][:count].tolist()]

    def commonest(self, grouping: Grouping, count: int | None) -> list[tuple[str, int]]:
        """The values that most notes have, or for None all values, each with how many notes have it."""
        tallies = []
        candidates: set[str] = set()
        for selected in self._parts:
            groups = groups_of(selected.part.segment, grouping)
            counts = groups.counts(selected.notes)
            tallies.append((groups, counts))
            used = np.flatnonzero(counts)
            leading = used[np.argsort(-counts[used], kind="stable")[: count + 1]] if count else used
            candidates.update(groups.values[number] for number in leading.tolist())
        if grouping == "source":
            candidates.discard(UNKNOWN_SOURCE)
        totals = {
            value: sum(int(counts[groups.number_of[value]]) for groups, counts in tallies if value in groups.number_of)
            for value in candidates
        }
        return sorted(totals.items(), key=lambda one: (-one[1], one[0]))[:count]

    def folders(self) -> list[tuple[str, int]]:
        """The folders just within the selected one, as callers write them. The first are the notebooks, if several."""
        under = self._selection.filters.under
        has_several = len({selected.view for selected in self._parts if selected.notes.any()}) > 1
        totals: Counter[str] = Counter()
        for view, part, _, chosen in self._parts:
            inner = _inside(view, under)
            if not under and view.notebook.prefix and has_several:
                totals[view.notebook.prefix.rstrip("/")] += int(chosen.sum())
            elif inner is not None:
                groups = groups_of(part.segment, "folder")
                counts = groups.counts(chosen)
                for number in groups.by_parent.get(inner, ()):
                    totals[view.shown(groups.values[number])] += int(counts[number])
        return sorted((+totals).items(), key=lambda one: one[0].casefold())

    def count_in(self, state: State) -> int:
        """How many of the notes have a selected statement in this state."""
        return sum(
            int(_notes_with(part, passages & _in_state(view, part, state)).sum())
            for view, part, passages, _ in self._parts
        )

    def count_within(self, period: Filters) -> int:
        """How many of the notes have a selected statement between its `since` and `until`."""
        return sum(
            int(_notes_with(part, passages & period.in_time(part.times)).sum()) for _, part, passages, _ in self._parts
        )

    def counts_from(self, starts: Sequence[datetime]) -> list[int]:
        """How many notes were last changed from each of these rising times on, and before the next."""
        edges = np.array([start.timestamp() for start in starts])
        totals = np.zeros(len(starts) + 1, np.int64)
        for _, part, _, chosen in self._parts:
            totals += np.bincount(edges.searchsorted(part.note_times[chosen], "right"), minlength=len(totals))
        return list(totals[1:].tolist())


def _selected(view: View, part: Part, selection: Selection) -> Array:
    filters = selection.filters
    notes = visible_notes(view, part) & notes_holding(view, part) & _in_folder(view, part, filters.under)
    if selection.project:
        notes &= part.marked("project", (folded(selection.project),))
    passages: Array = notes[part.segment.layout.note_of] & passing_filters(view, part, filters._replace(under=""))
    return passages & _in_state(view, part, selection.state) if selection.state else passages


def _inside(view: View, folder: str) -> str | None:
    """A folder's path inside this notebook, or None if it is in another."""
    prefix = view.notebook.prefix
    return f"{folder}/".removeprefix(prefix).rstrip("/") if f"{folder}/".startswith(prefix) or not folder else None


def _in_folder(view: View, part: Part, folder: str) -> Array:
    inner = _inside(view, folder)
    notes = np.full(part.segment.note_count, inner == "")
    if inner:
        notes[groups_of(part.segment, "folder").notes(inner)] = True
    return notes


def _in_state(view: View, part: Part, state: State) -> Array:
    """For each passage. What was replaced is no longer waiting to be confirmed."""
    flags = part.segment.passages.flags
    if state == "pinned":
        passages: Array = part.marked("flag", ("pinned",))[part.segment.layout.note_of]
    elif state == "expired":
        passages = ~searchable(view, part).passages
    elif state == "unconfirmed":
        passages = flags & (CONFIRMED | OWN_WRITING | REPLACED) == 0
    else:
        passages = flags & {"confirmed": CONFIRMED, "own": OWN_WRITING, "replaced": REPLACED}[state] > 0
    return passages


def _notes_with(part: Part, passages: Array) -> Array:
    notes = np.zeros(part.segment.note_count, bool)
    notes[part.segment.layout.note_of[passages]] = True
    return notes


def _by_time(part: Part, order: Order) -> Array:
    rising = np.argsort(part.note_times, kind="stable")
    return rising[::-1] if order == "newest" else rising
