"""A segment's notes grouped by folder, source or a facet, in a form that counts any choice of them at once."""

from collections import defaultdict
from functools import cached_property
from itertools import chain
from typing import Literal

import numpy as np

from notebook_memory.index.arrays import Array
from notebook_memory.index.columns import IN_VALUE, NotesByValue
from notebook_memory.index.segment import Segment

Grouping = Literal["folder", "source", "project", "tag", "kind"]


class Groups:
    """The values of one grouping, each with its notes.

    Attributes:
        values: In the order of the alphabet. A value's number is its place here.
    """

    def __init__(self, notes_by_value: NotesByValue) -> None:
        self.values = sorted(notes_by_value)
        self.number_of = {value: number for number, value in enumerate(self.values)}
        self._notes_by_value = notes_by_value
        members = [dict.fromkeys(notes_by_value[value]) for value in self.values]
        self._notes = np.fromiter(chain.from_iterable(members), np.int32)
        self._numbers = np.repeat(np.arange(len(members)), np.fromiter(map(len, members), np.int64))

    def notes(self, value: str) -> list[int]:
        """The notes that have a value."""
        return self._notes_by_value.get(value, [])

    def counts(self, chosen: Array) -> Array:
        """For each value, how many notes of this mask have it."""
        return np.bincount(self._numbers[chosen[self._notes]], minlength=len(self.values))

    @cached_property
    def by_parent(self) -> dict[str, list[int]]:
        """The numbers of the values that are paths, by what comes before their last part."""
        numbers = defaultdict(list)
        for number, value in enumerate(self.values):
            numbers[value.rpartition("/")[0]].append(number)
        return dict(numbers)


def groups_of(segment: Segment, grouping: Grouping) -> Groups:
    """A note is in its folder and in all above that. A source counts up to any "#"."""
    return segment.derived(("groups", grouping), lambda: Groups(_notes_by_value(segment, grouping)))


def _notes_by_value(segment: Segment, grouping: Grouping) -> NotesByValue:
    notes_by_value = defaultdict(list)
    if grouping == "folder":
        for note, path in enumerate(segment.paths):
            while path := path.rpartition("/")[0]:
                notes_by_value[path].append(note)
    elif grouping == "source":
        for entry, notes in segment.facet("source").items():
            notes_by_value[entry.rpartition(IN_VALUE)[0].partition("#")[0]] += notes
    else:
        return segment.facet(grouping)
    return dict(notes_by_value)


def in_order_of_paths(segment: Segment) -> Array:
    """Its notes by their paths, in which case does not count."""

    def order() -> Array:
        folded = [path.casefold() for path in segment.paths]
        return np.array(sorted(range(len(folded)), key=folded.__getitem__), np.int64)

    return segment.derived("order of paths", order)
