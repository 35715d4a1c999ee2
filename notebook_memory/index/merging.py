"""Which segments to join, and how notes pass from one segment to another."""

from itertools import pairwise

import numpy as np

from notebook_memory.index.arrays import Array
from notebook_memory.index.manifest import Listing
from notebook_memory.index.segment import SMALL
from notebook_memory.index.snapshot import DEAD, Part, Snapshot
from notebook_memory.store.scan import FileState

MAX_MERGE = 65_536  # passages
DEAD_STATE = (DEAD, 0, 0, 0)


def narrowed(part: Part, keep: Array) -> Part:
    return Part(part.segment, np.where(keep[:, None], part.states, DEAD), part.listing)


class Edits:
    """Changes to the file states of a snapshot's parts."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._states: dict[str, Array] = {}

    def _of(self, part: Part) -> Array:
        if part.name not in self._states:
            self._states[part.name] = part.states.copy()
        return self._states[part.name]

    def set(self, path: str, state: FileState) -> None:
        if found := self._snapshot.find(path):
            self._of(found[0])[found[1]] = state

    def take(self, old: Part) -> Array:
        """Hand the notes that lived in `old` to a new segment: their states now, dead for any that has moved on."""
        current = next((part for part in self._snapshot.parts if part.name == old.name), None)
        if not current:
            return np.full((int(old.alive.sum()), 4), DEAD, np.int64)
        states = self._of(current)
        taken: Array = states[old.alive]
        states[old.alive] = DEAD
        return taken

    def segments(self) -> list[tuple[Listing, Array | None]]:
        return [(part.listing, self._states.get(part.name)) for part in self._snapshot.parts]


def full_parts(snapshot: Snapshot) -> int:
    return sum(part.passages > MAX_MERGE // 2 for part in snapshot.parts)


def worth_merging(parts: list[Part], most: int) -> list[Part]:
    """Each passage is rewritten a logarithmic number of times, and few segments remain."""
    for part in parts:
        if part.segment.count > SMALL and part.passages < 0.7 * part.segment.count and part.passages <= most:
            return [part]
    small = [part for part in parts if part.segment.count <= SMALL]
    if len(small) > 1:
        return small
    ordered = sorted((part for part in parts if part.segment.count > SMALL), key=lambda part: part.passages)
    for smaller, larger in pairwise(ordered):
        if larger.passages <= 3 * smaller.passages and smaller.passages + larger.passages <= most:
            return [larger, smaller]
    return []
