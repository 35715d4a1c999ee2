"""The state that each note's file had when it was indexed, and whether the note still counts."""

from collections.abc import Sequence
from itertools import compress
from typing import Self

import numpy as np

from notebook_memory.index.arrays import Array
from notebook_memory.store.scan import FileState, was_just_saved

_SIZE, _MODIFIED, _CHANGED, _INODE = range(4)  # the columns of the stored table, in the order of `FileState`
_COLUMNS = len(FileState._fields)
# The stored table has no column for these three cases, so each is a value that no file can have.
# Only this module knows them.
_SIZE_OF_DROPPED = -1
_CHANGED_IF_FROM_PACK = 0
_CHANGED_IF_UNSURE = -1


def unsure(state: FileState) -> FileState:
    """A state that matches no scan, so that the file is read again by the next one."""
    return state._replace(changed=_CHANGED_IF_UNSURE)


def to_record(state: FileState) -> FileState:
    """What to keep of the state of a file that was just read. One that was also just saved may change unseen."""
    return unsure(state) if was_just_saved(state) else state


def is_same_save(one: FileState, other: FileState) -> bool:
    """Whether both are of the same save, whether or not the index is sure of either."""
    return (one.size, one.modified, one.inode) == (other.size, other.modified, other.inode)


def matches_pack(recorded: FileState, found: FileState) -> bool:
    """Whether the state came from a pack and fits the file. Only size and mtime can hold on another machine."""
    from_pack = recorded.changed == _CHANGED_IF_FROM_PACK
    return from_pack and (recorded.size, recorded.modified) == (found.size, found.modified)


class FileStates:
    """A table with a file state for each note of a segment. A note that was changed or deleted since is dropped."""

    def __init__(self, table: Array) -> None:
        self._table = table

    @classmethod
    def of(cls, states: Sequence[FileState]) -> Self:
        """A table of these states."""
        return cls(np.array(states, np.int64).reshape(len(states), _COLUMNS))

    @classmethod
    def from_bytes(cls, data: bytes, notes: int) -> Self:
        """Read what `to_bytes` gave. Raises ValueError where it is not a table of so many notes."""
        return cls(np.frombuffer(data, np.int64).reshape(notes, _COLUMNS))

    @classmethod
    def from_pack(cls, sizes_and_times: Array) -> Self:
        """States that are taken on trust from another machine."""
        table = np.zeros((len(sizes_and_times), _COLUMNS), np.int64)
        table[:, [_SIZE, _MODIFIED]] = sizes_and_times
        table[:, _CHANGED] = _CHANGED_IF_FROM_PACK
        return cls(table)

    @classmethod
    def all_dropped(cls, notes: int) -> Self:
        """A table of so many notes, none of which counts."""
        return cls(np.full((notes, _COLUMNS), _SIZE_OF_DROPPED, np.int64))

    @classmethod
    def joined(cls, tables: Sequence["FileStates"]) -> Self:
        """The rows of all the tables, in order."""
        return cls(np.concatenate([one._table for one in tables]))

    def to_bytes(self) -> bytes:
        """The table as it is stored."""
        return self._table.tobytes()

    def copy(self) -> "FileStates":
        """A table that can be changed without changing this one."""
        return FileStates(self._table.copy())

    def rows(self, notes: Array) -> "FileStates":
        """A copy with only these notes."""
        return FileStates(self._table[notes])

    @property
    def alive(self) -> Array:
        """For each note, whether it still counts."""
        alive: Array = self._table[:, _SIZE] != _SIZE_OF_DROPPED
        return alive

    @property
    def modified(self) -> Array:
        """Each file's mtime, in nanoseconds."""
        return self._table[:, _MODIFIED]

    @property
    def sizes_and_times(self) -> Array:
        """What a pack keeps of each file."""
        kept: Array = np.maximum(self._table[:, [_SIZE, _MODIFIED]], 0)
        return kept

    def at(self, note: int) -> FileState:
        """The state of one note."""
        return FileState._make(self._table[note].tolist())

    def by_path(self, paths: list[str]) -> dict[str, tuple[int, ...]]:
        """The states of the notes that count. They are bare tuples, which compare equal to a `FileState`."""
        states = zip(*self._table.T.tolist(), strict=True)
        return dict(compress(zip(paths, states, strict=True), self.alive.tolist()))

    def set(self, note: int, state: FileState) -> None:
        """Record another state for a note."""
        self._table[note] = state

    def drop(self, notes: int | list[int] | Array) -> None:
        """Make these notes count no longer."""
        self._table[notes] = _SIZE_OF_DROPPED
