"""A notebook's notes through time: each path's entries, and where a note passed from one path to another.

What is on disk and not yet in history counts as a last entry, so that nothing here depends on a `sync`.
"""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import pairwise, product
from typing import Literal, NamedTuple

from notebook_memory.errors import InvalidInput, NotebookError
from notebook_memory.notes.conflicts import original_of
from notebook_memory.notes.document import Document, version_of
from notebook_memory.notes.names import generated_words
from notebook_memory.notes.numbered_copies import unnumbered
from notebook_memory.reading.view import REVIEW, View, parse
from notebook_memory.store.commits import SEEN, was_found_by_a_write
from notebook_memory.store.files import names_in
from notebook_memory.store.history import History
from notebook_memory.store.paths import STATE
from notebook_memory.store.records import DamagedRecord, Entry
from notebook_memory.store.retention import Rename
from notebook_memory.store.scan import census

UNRECORDED = "unrecorded"  # the commit of an entry that history does not have


def visible_document(view: View, data: bytes | None) -> Document | None:
    """Return the document for bytes from history, if they are a note that the caller may see.

    History also has what was saved over a note and is no text. Nothing tells whose that is.
    """
    try:
        document = None if data is None else parse(data)
    except InvalidInput:
        return None
    return document if document and view.sees(document) else None


class Handover(NamedTuple):
    """A note that was removed from one path, and what it said arrived at another."""

    departure: Entry
    arrival: Entry
    via: Literal["move", "merge", "review"]  # in review, an accepted proposal or a conflict's kept side


class Timeline:
    """Knows paths and versions, and nothing of access: pass bytes through `visible` before using them.

    Attributes:
        present: The paths on disk, review items included.
        skipped: What a scan leaves out.
        excluded: Those of the present paths that are kept out of the index.
        recorded: Each path's entries in history.
    """

    def __init__(self, view: View, history: History) -> None:
        self.view = view
        self.history = history
        self._entries: dict[str, list[Entry]] = {}
        self._unrecorded_bytes: dict[str, bytes] = {}
        self._survey()

    def _survey(self) -> None:
        self.recorded = self.history.by_path()
        found = census(self.view.notebook)
        self.skipped = found.skipped
        self.excluded = found.excluded.keys()
        self.present = {*found.notes, *_review_paths(self.view)}
        self._last_seq = max((entries[-1].seq for entries in self.recorded.values()), default=0)

    def is_present(self, path: str) -> bool:
        """Whether the path is on disk."""
        return path in self.present

    def _recorded_at(self, path: str) -> list[Entry]:
        return self.recorded.get(path, [])

    def _handovers_of(self, path: str) -> list[Handover]:
        return self._handovers_at.get(path, [])

    @property
    def paths(self) -> list[str]:
        """Every path that holds a note or ever did."""
        return sorted(self.present | self.recorded.keys())

    def entries(self, path: str) -> list[Entry]:
        """A path's entries, oldest first."""
        if path not in self._entries:
            recorded = self._recorded_at(path)
            self._entries[path] = [*recorded, *self._unrecorded(path, recorded[-1].after if recorded else None)]
        return self._entries[path]

    def _unrecorded(self, path: str, last_recorded: str | None) -> list[Entry]:
        try:
            data = self.view.notebook.bytes_at(path) if self.is_present(path) else None
        except NotebookError:
            return []  # a file that cannot be read is not a deleted one
        on_disk = None if data is None else version_of(data)
        if on_disk == last_recorded:
            return []
        if data is not None:
            self._unrecorded_bytes[path] = data
        return [self._by_hand(path, self._last_seq + 1, before=last_recorded, after=on_disk)]

    def _by_hand(self, path: str, seq: int, *, before: str | None, after: str | None) -> Entry:
        at = self.view.now.isoformat()
        return Entry(UNRECORDED, seq, at, who=None, verb=SEEN, why="", run=None, path=path, before=before, after=after)

    def lifetimes(self, path: str) -> list[list[Entry]]:
        """A path's entries, cut wherever its note was removed: what comes after is another note."""
        lifetimes: list[list[Entry]] = []
        for entry in self.entries(path):
            if not lifetimes or lifetimes[-1][-1].after is None or entry.before is None:
                lifetimes.append([])
            lifetimes[-1].append(entry)
        return lifetimes

    def versions(self, path: str) -> Iterator[tuple[Entry, bytes | None]]:
        """Each of `entries` with its bytes, which are None for a removal and for a damaged version."""
        entries = self.entries(path)
        if recorded := self._recorded_at(path):
            for entry, (_, data) in zip(recorded, self.history.readable_versions(path), strict=False):
                is_damaged = data is None and entry.after is not None
                yield entry, self._on_disk(entry) if is_damaged else data
        if entries and entries[-1].commit == UNRECORDED:
            yield entries[-1], self._unrecorded_bytes.get(path)

    def _on_disk(self, entry: Entry) -> bytes | None:
        """The file itself may still have the version that history has lost."""
        try:
            data = self.view.notebook.bytes_at(entry.path) if self.is_present(entry.path) else None
        except NotebookError:
            return None
        return data if data is not None and version_of(data) == entry.after else None

    def document(self, path: str, version: str | None) -> Document | None:
        """One version at a path, if it can be read and the caller may see it."""
        entries = self.entries(path)
        if version is None or not entries:
            return None
        if entries[-1].commit == UNRECORDED and entries[-1].after == version:
            return self.visible(self._unrecorded_bytes[path])
        try:
            return self.visible(self.history.content(path, version))
        except DamagedRecord:
            return None

    def visible(self, data: bytes | None) -> Document | None:
        """The document for these bytes, if they are a note that the caller may see."""
        return visible_document(self.view, data)

    # From path to path

    def handovers_to(self, entry: Entry) -> list[Handover]:
        """The notes that this entry took in."""
        return [one for one in self._handovers_of(entry.path) if _same_step(one.arrival, entry)]

    def handovers_from(self, path: str) -> list[Handover]:
        """Where the notes that left this path went, oldest first."""
        leaving = (one for one in self._handovers_of(path) if one.departure.path == path)
        return sorted(leaving, key=lambda one: one.departure.seq)

    def lifetime_left(self, handover: Handover) -> list[Entry]:
        """The lifetime that a handover ended."""
        departure = handover.departure
        lifetimes = self.lifetimes(departure.path)
        ended = [
            one for one in lifetimes if one[0].seq < departure.seq and any(e.after == departure.before for e in one)
        ]
        return (ended or lifetimes)[-1]

    def was_undone(self, handover: Handover) -> bool:
        """Whether the next thing that happened at the path that it left was an undo."""
        departure = handover.departure
        later = (entry for entry in self.entries(departure.path) if entry.seq > departure.seq)
        return next((entry.verb == "undo" for entry in later), False)

    def family(self, path: str) -> frozenset[str]:
        """The path, and every other that a chain of handovers ties it to."""
        family = {path}
        waiting = [path]
        while waiting:
            for handover in self._handovers_of(waiting.pop()):
                new = {handover.departure.path, handover.arrival.path} - family
                family |= new
                waiting += new
        return frozenset(family)

    @cached_property
    def _handovers_at(self) -> dict[str, list[Handover]]:
        by_path: dict[str, list[Handover]] = defaultdict(list)
        for handover in (*handovers_in(self._by_commit.values()), *self._handovers_by_hand()):
            by_path[handover.departure.path].append(handover)
            by_path[handover.arrival.path].append(handover)
        return by_path

    @cached_property
    def _by_commit(self) -> dict[str, list[Entry]]:
        by_commit: dict[str, list[Entry]] = defaultdict(list)
        for entries in self.recorded.values():
            for entry in entries:
                by_commit[entry.commit].append(entry)
        return by_commit

    def _handovers_by_hand(self) -> Iterator[Handover]:
        """A rename shows as a removal and an arrival that are seen together."""
        removals = list(self._removals_by_hand())
        if not removals:
            return
        # A write records the file that it changes, and leaves the rest of a rename for a later scan to see.
        found_early = [
            entry
            for commit, entries in self._by_commit.items()
            if was_found_by_a_write(commit)
            for entry in entries
            if entry.before is None
        ]
        together: dict[str, list[Entry]] = defaultdict(list)
        for removal in removals:
            together[removal.commit].append(removal)
        for commit, gone in together.items():
            seen = self._unrecorded_arrivals() if commit == UNRECORDED else self._by_commit[commit]
            earlier = [entry for entry in found_early if entry.seq <= max(removal.seq for removal in gone)]
            yield from Renames(self, gone).find([entry for entry in (*seen, *earlier) if entry.after])

    def _removals_by_hand(self) -> Iterator[Entry]:
        for path, entries in self.recorded.items():
            if path.startswith(STATE):
                continue
            yield from (entry for entry in entries if entry.after is None and entry.verb == SEEN)
            for earlier, entry in pairwise(entries):
                if earlier.after and entry.before is None:  # a new note found the path free
                    yield self._by_hand(path, entry.seq, before=earlier.after, after=None)
            if entries[-1].after and path not in self.present:
                yield self.entries(path)[-1]

    def _unrecorded_arrivals(self) -> list[Entry]:
        new = (path for path in self.present if path not in self.recorded or self.recorded[path][-1].after is None)
        return [entry for path in sorted(new) for entry in self.entries(path) if entry.commit == UNRECORDED]


def handovers_in(commits: Iterable[list[Entry]]) -> Iterator[Handover]:
    """Those that the product's own commits made. A move that was undone is only known together with its undo."""
    pairs = [pair for entries in commits for pair in _removals_with_writes(entries)]
    moved = {_ends(*pair) for pair in pairs if pair[0].verb == "move" and _carried(*pair)}
    for departure, arrival in pairs:
        if via := _carried(departure, arrival):
            yield Handover(departure, arrival, via)
        elif arrival.verb == "undo" and _ends(departure, arrival) in moved:
            yield Handover(departure, arrival, "move")


def _removals_with_writes(commit: list[Entry]) -> Iterable[tuple[Entry, Entry]]:
    departures = [entry for entry in commit if entry.after is None and entry.verb != SEEN]
    return product(departures, [entry for entry in commit if entry.after]) if departures else ()


def renames_by_hand(view: View, history: History) -> list[Rename]:
    """Return the notes that history has as removed by hand, and that live on at another path."""
    removed = [path for path, version in history.latest_versions().items() if version is None]
    if not any((last := history.latest(path)) and last.verb == SEEN for path in removed):
        return []  # spares a scan
    timeline = Timeline(view, history)
    leaving = (handover for path in timeline.recorded for handover in timeline.handovers_from(path))
    return [Rename(departure, arrival) for departure, arrival, _ in leaving if departure.verb == SEEN]


class Renames:
    """Tells which removed note each arrival is. Notes that merely share lines are other notes."""

    def __init__(self, timeline: Timeline, removals: list[Entry]) -> None:
        self._timeline = timeline
        self._unmatched = dict.fromkeys(removals)

    def find(self, arrivals: list[Entry]) -> Iterator[Handover]:
        by_version: dict[str | None, list[Entry]] = defaultdict(list)
        by_name: dict[str, list[Entry]] = defaultdict(list)
        for removal in self._unmatched:
            by_version[removal.before].append(removal)
            by_name[posixpath.basename(removal.path)].append(removal)

        others = []
        for arrival in arrivals:
            namesakes = by_name.get(posixpath.basename(arrival.path), [])
            former = _former_note(arrival, by_version.get(arrival.after, []), namesakes)
            if former:
                self._unmatched.pop(former, None)
                yield Handover(former, arrival, "move")
            else:
                others.append(arrival)
        if self._unmatched:
            yield from self._topics(others)

    def _topics(self, arrivals: list[Entry]) -> Iterator[Handover]:
        """A topic names what it was made from, which tells it also when it was edited, or merged on another copy."""
        topics = {arrival: origins for arrival in arrivals if (origins := self._origins(arrival.path, arrival.after))}
        for removal in self._unmatched if topics else ():
            own_origins = self._origins(removal.path, removal.before)
            for arrival, origins in topics.items():
                if f"{removal.path}@{removal.before}" in origins:
                    yield Handover(removal, arrival, "merge")
                elif arrival.before is None and arrival.path != removal.path and origins & own_origins:
                    yield Handover(removal, arrival, "move")

    def _origins(self, path: str, version: str | None) -> set[str]:
        document = self._timeline.document(path, version)
        return set(document.fields.merged_from) if document else set()


def _former_note(arrival: Entry, with_its_bytes: list[Entry], namesakes: list[Entry]) -> Entry | None:
    """The removal that a new file is the note of: by its unchanged bytes, or by a name that only one note can have."""
    if arrival.before is not None:
        return None
    equal = [removal for removal in with_its_bytes if removal.path != arrival.path]
    namesakes = [removal for removal in namesakes if removal.path != arrival.path]
    if len(equal) > 1:
        equal = [removal for removal in equal if removal in namesakes]
    if len(equal) == 1:
        return equal[0]
    return namesakes[0] if len(namesakes) == 1 and generated_words(arrival.path) else None


def _carried(departure: Entry, arrival: Entry) -> Literal["move", "merge", "review"] | None:
    """How one commit carried a removed note to a path that it wrote, if it did."""
    if arrival.verb == "move":  # the note's own links may have changed, and its other writes are links to it
        return "move" if arrival.before is None else None
    if departure.before == arrival.after:
        return "review" if arrival.verb == "accept" else "move"
    if arrival.verb == "merge":
        return "merge"
    if arrival.verb == "accept" and arrival.path in (original_of(departure.path), unnumbered(departure.path)):
        return "review"
    is_settled_proposal = departure.path.startswith(REVIEW) and arrival.verb in ("accept", "remember")
    return "review" if is_settled_proposal and not arrival.path.startswith(STATE) else None


def _ends(departure: Entry, arrival: Entry) -> frozenset[tuple[str, str | None]]:
    """The paths and versions of a move, which are the same for its reversal."""
    return frozenset({(departure.path, departure.before), (arrival.path, arrival.after)})


def _same_step(one: Entry, other: Entry) -> bool:
    return (one.commit, one.path) == (other.commit, other.path)


def _review_paths(view: View) -> list[str]:
    waiting = [REVIEW + name for name in names_in(view.notebook.state("review")) if name.endswith(".md")]
    return waiting + [f"{REVIEW}dismissed/{name}" for name in names_in(view.notebook.state("review", "dismissed"))]
