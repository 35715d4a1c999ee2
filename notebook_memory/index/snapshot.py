"""The index as it stood at one moment: its segments, and which of their notes still count."""

from collections.abc import Callable, Hashable, Iterator
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

from notebook_memory.index.arrays import Array
from notebook_memory.index.columns import IMPLIED_TIME, NO_VERSION, Facet, Holders
from notebook_memory.index.listing import Listing
from notebook_memory.index.segment import Segment
from notebook_memory.index.states import FileStates
from notebook_memory.notes.replaced import TAG_SHIFT
from notebook_memory.store.scan import FileState

T = TypeVar("T")
_MAX_DERIVED = 32
_NANOSECONDS = 1e9


class Totals(NamedTuple):
    """How much text the notes that count have, and how common each term is in it."""

    passages: int
    sections: int
    words: int
    holders: Holders


class Part:
    """A segment, with the file state of each of its notes.

    Attributes:
        alive: For each note, whether it still counts.
    """

    def __init__(self, segment: Segment, states: FileStates, listing: Listing) -> None:
        self.segment = segment
        self.states = states
        self.listing = listing
        self.name = listing.name
        self.alive = states.alive
        self._derived: dict[Hashable, Any] = {}
        self._latest: dict[str, tuple[Hashable, Any]] = {}

    def derived(self, key: Hashable, make: Callable[[], T]) -> T:
        """Return `make()`, and keep it for the next call. It must depend only on this part and on `key`."""
        value: T | None = self._derived.get(key)
        if value is None:
            if len(self._derived) > _MAX_DERIVED:
                self._derived.clear()
            value = make()
            self._derived[key] = value
        return value

    def latest(self, name: str, state: Hashable, make: Callable[[], T]) -> T:
        """Like `derived`, for what depends on a `state` that never comes back. Only the last value is kept."""
        kept: tuple[Hashable, T] | None = self._latest.get(name)
        if kept is None or kept[0] != state:
            kept = state, make()
            self._latest[name] = kept
        return kept[1]

    @cached_property
    def passage_count(self) -> int:
        """How many passages the notes that count have."""
        return int(self.segment.notes.size.sum(where=self.alive))

    @cached_property
    def totals(self) -> Totals:
        """The segment's totals, less those of its dropped notes."""
        segment = self.segment
        sections = len(segment.layout.section_start) - 1
        if self.passage_count == segment.passage_count:
            return Totals(self.passage_count, sections, len(segment.words), segment.holders)
        dropped = np.flatnonzero(~self.alive[segment.layout.note_of])
        in_dropped = segment.holders_in(dropped)
        return Totals(
            passages=self.passage_count,
            sections=sections - len(set(segment.layout.section_of[dropped].tolist())),
            words=len(segment.words) - int(segment.passages.size[dropped].sum()),
            holders=Holders(
                passages=segment.holders.passages - in_dropped.passages,
                sections=segment.holders.sections - in_dropped.sections,
            ),
        )

    @cached_property
    def times(self) -> Array:
        """Each passage's time in seconds: its own, else its file's."""
        return self._or_file_times(self.segment.passages.time)

    @cached_property
    def beginnings(self) -> Array:
        """The same for when each passage was first stated."""
        return self._or_file_times(self.segment.passages.began)

    def _or_file_times(self, times: Array) -> Array:
        undated = np.isnan(times)
        if not undated.any():
            return times
        return np.where(undated, self.states.modified[self.segment.layout.note_of] / _NANOSECONDS, times)

    @cached_property
    def note_times(self) -> Array:
        """The time of each note's latest passage."""
        return self._latest_in_notes(self.times)

    @cached_property
    def retention_starts(self) -> Array:
        """The same with the file's time in the place of an implied one, which must not make a note expire."""
        passages = self.segment.passages
        return self._latest_in_notes(
            self._or_file_times(np.where(passages.flags & IMPLIED_TIME, np.nan, passages.time))
        )

    def _latest_in_notes(self, times: Array) -> Array:
        latest = np.full(self.segment.note_count, -np.inf)
        np.maximum.at(latest, self.segment.layout.note_of, times)
        return latest

    @cached_property
    def files(self) -> dict[str, tuple[int, ...]]:
        """The file state of each note that counts, by its path."""
        return self.states.by_path(self.segment.paths)

    def having(self, facet: Facet, value: str) -> list[int]:
        """The notes that count and have this value."""
        return [note for note in self.segment.facet(facet).get(value, ()) if self.alive[note]]

    def marked(self, facet: Facet, values: tuple[str, ...]) -> Array:
        """For each note, whether it has any of these values."""
        marked = np.zeros(self.segment.note_count, bool)
        for value in values:
            marked[self.segment.facet(facet).get(value, [])] = True
        return marked


class IndexedNote(NamedTuple):
    """Where a note is in a snapshot."""

    part: Part
    note: int

    @property
    def version(self) -> str:
        """The version that was indexed."""
        return self.part.segment.version(self.note)

    @property
    def state(self) -> FileState:
        """The state that its file had then."""
        return self.part.states.at(self.note)


class Snapshot:
    """The parts that one manifest lists. It knows nothing of access, so read a note through a view before showing it.

    Attributes:
        manifest: That manifest's bytes, which differ after every change. They are empty where there is no index yet.
    """

    def __init__(self, parts: list[Part], manifest: bytes = b"") -> None:
        self.parts = parts
        self.manifest = manifest

    @property
    def exists(self) -> bool:
        """Whether the notebook has been indexed on this machine, even if it has no notes."""
        return bool(self.manifest)

    def find(self, path: str) -> IndexedNote | None:
        """The note at this path, if it is indexed."""
        for part in reversed(self.parts):
            note = part.segment.note_at.get(path)
            if note is not None and part.alive[note]:
                return IndexedNote(part, note)
        return None

    def version(self, path: str) -> str | None:
        """The indexed version of the note at this path."""
        found = self.find(path)
        return found.version if found else None

    def files(self) -> dict[str, tuple[int, ...]]:
        """The state of every indexed file, by its path. That includes the files that could not be read."""
        files: dict[str, tuple[int, ...]] = {}
        for part in self.parts:
            files.update(part.files)
        return files

    def versions(self) -> dict[str, str]:
        """The version of every note that could be read, by its path."""
        versions = {}
        for part in self.parts:
            paths, numbers = part.segment.paths, part.segment.notes.version
            readable = np.flatnonzero(part.alive & (numbers != NO_VERSION))
            for note, number in zip(readable.tolist(), numbers[readable].tolist(), strict=True):
                versions[paths[note]] = f"{number:016x}"
        return versions

    def having(self, facet: Facet, value: str) -> list[str]:
        """The paths of the notes that have this value."""
        return [part.segment.paths[note] for part in self.parts for note in part.having(facet, value)]

    def values(self, facet: Facet) -> Iterator[tuple[str, str]]:
        """Each value of a facet with each path that has it."""
        for part in self.parts:
            for value in part.segment.facet(facet):
                for note in part.having(facet, value):
                    yield value, part.segment.paths[note]

    def fingerprints(self) -> set[int]:
        """Those of every body and every statement."""
        found: set[int] = set()
        for part in self.parts:
            segment = part.segment
            found.update(segment.notes.fingerprint[part.alive].tolist())
            found.update(segment.passages.fingerprint[part.alive[segment.layout.note_of]].tolist())
        return found

    def stating(self, fingerprint: int) -> list[str]:
        """The paths of the notes whose body, or one of whose statements, has this fingerprint."""
        wanted = np.uint64(fingerprint)
        paths: list[str] = []
        for part in self.parts:
            segment = part.segment
            as_body = np.flatnonzero(segment.notes.fingerprint == wanted)
            as_statement = segment.layout.note_of[segment.passages.fingerprint == wanted]
            paths += (segment.paths[note] for note in (*as_body, *as_statement) if part.alive[note])
        return list(dict.fromkeys(paths))

    def tagged(self, tag: int) -> list[str]:
        """The paths of the notes that have a statement with this tag."""
        paths: list[str] = []
        for part in self.parts:
            segment = part.segment
            notes = segment.layout.note_of[segment.passages.fingerprint >> np.uint64(TAG_SHIFT) == tag]
            paths += (segment.paths[note] for note in notes if part.alive[note])
        return list(dict.fromkeys(paths))
