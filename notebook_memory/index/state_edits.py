"""Changes to which notes of a snapshot count, gathered for one new manifest."""

import numpy as np

from notebook_memory.index.arrays import Array
from notebook_memory.index.manifest import Wanted
from notebook_memory.index.snapshot import Part, Snapshot
from notebook_memory.index.states import FileStates
from notebook_memory.store.scan import FileState


class StateEdits:
    """Make it from the snapshot that is current under the index's lock. That snapshot stays as it is."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._edited: dict[str, FileStates] = {}

    def _states_of(self, part: Part) -> FileStates:
        if part.name not in self._edited:
            self._edited[part.name] = part.states.copy()
        return self._edited[part.name]

    def set(self, path: str, state: FileState) -> None:
        """Record a new state for the note at this path, if there is one."""
        if indexed := self._snapshot.find(path):
            self._states_of(indexed.part).set(indexed.note, state)

    def drop(self, path: str) -> None:
        """Make the note at this path count no longer, if there is one."""
        if indexed := self._snapshot.find(path):
            self._states_of(indexed.part).drop(indexed.note)

    def hand_over(self, copied_from: Part, notes: Array) -> FileStates:
        """Drop the notes that were copied from a part into a new segment, and return their states for that one.

        The copy was made outside the lock, so a note that was dropped since is dropped in the new segment too.
        """
        current = next((part for part in self._snapshot.parts if part.name == copied_from.name), None)
        if current is None:
            return FileStates.all_dropped(int(np.count_nonzero(notes)))
        states = self._states_of(current)
        handed = states.rows(notes)
        states.drop(notes)
        return handed

    def segments(self) -> list[Wanted]:
        """The snapshot's segments with these edits, ready to be published."""
        return [Wanted(part.listing, self._edited.get(part.name)) for part in self._snapshot.parts]
