"""The index as it stood at one moment: segments, and which of their notes still count."""

from collections.abc import Callable, Hashable, Iterator
from functools import cached_property
from itertools import compress
from typing import Any, TypeVar

import numpy as np

from notebook_memory.index.arrays import Array
from notebook_memory.index.segment import Segment, count_holders
from notebook_memory.store.scan import FileState

DEAD = -1  # in place of a size
T = TypeVar("T")


class Part:
    """A segment with the file state of each of its notes."""

    def __init__(self, segment: Segment, states: Array, listing: dict[str, Any]) -> None:
        self.segment = segment
        self.states = states
        self.listing = listing  # its entry in the manifest
        self.name: str = listing["name"]
        self.alive: Array = states[:, 0] != DEAD
        self._derived: dict[Hashable, Any] = {}

    def derived(self, key: Hashable, make: Callable[[], T]) -> T:
        """Keep a value that depends only on this part and `key`."""
        value: T | None = self._derived.get(key)
        if value is None:
            if len(self._derived) > 32:
                self._derived.clear()
            self._derived[key] = value = make()
        return value

    @cached_property
    def passages(self) -> int:
        return int(self.segment.arrays["note_size"].sum(where=self.alive))

    @cached_property
    def counts(self) -> tuple[Array, Array, Array]:
        """Without dead notes: passages with each term, units with each term, and [passages, units, words]."""
        segment = self.segment
        by_passage, by_unit = segment.arrays["passage_counts"], segment.arrays["unit_counts"]
        totals = np.array([segment.count, len(segment.unit_start) - 1, len(segment.words)])
        if self.passages == segment.count:
            return by_passage, by_unit, totals
        rows = np.flatnonzero(~self.alive[segment.note])
        terms, holders = segment.word_term[segment.words_in(rows)], np.repeat(rows, segment.size[rows])
        return (
            by_passage - count_holders(terms, holders, len(segment.terms)),
            by_unit - count_holders(terms, segment.unit[holders], len(segment.terms)),
            totals - [len(rows), len(set(segment.unit[rows].tolist())), len(terms)],
        )

    @cached_property
    def times(self) -> Array:
        """Each passage's time in seconds: its own, else its file's."""
        times = self.segment.arrays["time"]
        undated = np.isnan(times)
        return np.where(undated, self.states[self.segment.note, 1] / 1e9, times) if undated.any() else times

    @cached_property
    def note_times(self) -> Array:
        latest = np.full(len(self.alive), -np.inf)
        np.maximum.at(latest, self.segment.note, self.times)
        return latest

    @cached_property
    def files(self) -> dict[str, FileState]:
        states = zip(self.segment.paths, zip(*self.states.T.tolist(), strict=True), strict=True)
        return dict(compress(states, self.alive.tolist()))

    def having(self, facet: str, value: str) -> list[int]:
        return [note for note in self.segment.facet(facet).get(value, ()) if self.alive[note]]


class Snapshot:
    def __init__(self, parts: list[Part], manifest: bytes = b"") -> None:
        self.parts = parts
        self.manifest = manifest  # empty where there is no index yet

    def find(self, path: str) -> tuple[Part, int] | None:
        for part in reversed(self.parts):
            note = part.segment.rows.get(path)
            if note is not None and part.alive[note]:
                return part, note
        return None

    def version(self, path: str) -> str | None:
        found = self.find(path)
        return found[0].segment.version(found[1]) if found else None

    def files(self) -> dict[str, FileState]:
        files: dict[str, FileState] = {}
        for part in self.parts:
            files.update(part.files)
        return files

    def versions(self) -> dict[str, str]:
        """Of the notes that could be read."""
        return {
            path: f"{version:016x}"
            for part in self.parts
            for path, version, lives in zip(
                part.segment.paths, part.segment.arrays["note_version"].tolist(), part.alive.tolist(), strict=True
            )
            if lives and version
        }

    def having(self, facet: str, value: str) -> list[str]:
        return [part.segment.paths[note] for part in self.parts for note in part.having(facet, value)]

    def values(self, facet: str) -> Iterator[tuple[str, str]]:
        """Each value of a facet, with a path that has it."""
        for part in self.parts:
            for value in part.segment.facet(facet):
                yield from ((value, part.segment.paths[note]) for note in part.having(facet, value))

    def fingerprints(self) -> set[int]:
        """Of every body and every statement."""
        found: set[int] = set()
        for part in self.parts:
            arrays = part.segment.arrays
            found.update(
                arrays["note_print"][part.alive].tolist(), arrays["print"][part.alive[arrays["note"]]].tolist()
            )
        return found

    def stating(self, statement: int) -> list[str]:
        """The notes whose body, or one of whose statements, has this fingerprint."""
        paths: list[str] = []
        for part in self.parts:
            arrays, wanted = part.segment.arrays, np.uint64(statement)
            notes = [*np.flatnonzero(arrays["note_print"] == wanted), *arrays["note"][arrays["print"] == wanted]]
            paths += (part.segment.paths[note] for note in notes if part.alive[note])
        return list(dict.fromkeys(paths))
