"""One history for a note that was recorded under several spellings of its path.

That comes about where a note is deleted and written again as `Health.md` in place of `health.md`, where it is renamed
so by hand, and on drives of earlier releases, which recorded each path as its caller spelled it.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import chain

from notebook_memory.notes.document import Document
from notebook_memory.reading.timeline import UNRECORDED, Timeline
from notebook_memory.reading.view import View
from notebook_memory.store.commits import SEEN
from notebook_memory.store.history import History
from notebook_memory.store.records import DamagedRecord, Entry
from notebook_memory.store.spelling import Speller, composed, ignores_case


def _sameness(view: View) -> Callable[[str], str]:
    """A function that gives the same for all the spellings of one path."""
    if ignores_case(view.notebook.root):
        return lambda path: composed(path.lower())
    return composed


def entries_of(view: View, history: History, path: str) -> list[Entry]:
    """Return a path's entries under all of its spellings, oldest first. Each keeps the path that it was recorded at."""
    if path.isascii() and not ignores_case(view.notebook.root):
        return history.of(path)
    if view.only_shows and (own := history.of(path)):  # to look for other spellings takes all of history
        return own
    same = _sameness(view)
    wanted = same(path)
    others = [one for one in history.spellings_of(path) if same(one) == wanted and one != path]
    if not others:
        return history.of(path)
    if any(view.ignores(one) or _has_own_file(view, one, beside=path) for one in others):
        return history.of(path)
    return _joined(chain.from_iterable(map(history.of, [path, *others])))


def _has_own_file(view: View, path: str, *, beside: str) -> bool:
    speller = Speller(view.notebook.root)
    return speller.spell(path) != speller.spell(beside) and view.notebook.bytes_at(path) is not None


def _joined(entries: Iterable[Entry]) -> list[Entry]:
    """The entries as the steps of one file. Those go that only tell one spelling what another had recorded."""
    ordered = sorted(entries, key=lambda entry: (entry.seq, entry.after is None, entry.path))
    writing = {entry.commit for entry in ordered if entry.after}
    removing = {entry.commit for entry in ordered if not entry.after}
    joined: list[Entry] = []
    standing: set[str] = set()  # the spellings whose own history ends on a version
    for entry in ordered:
        last = joined[-1].after if joined else None
        if entry.after:
            standing.add(entry.path)
            is_new_note = entry.before is None and entry.verb != SEEN and entry.commit not in removing
            if entry.verb != SEEN or entry.after != last:
                continues = entry.before is None and not is_new_note
                joined.append(entry._replace(before=last) if continues or entry.verb == SEEN else entry)
            continue
        standing.discard(entry.path)
        lives_on = entry.commit in writing or (entry.verb == SEEN and bool(standing))
        if last and not lives_on:
            joined.append(entry._replace(before=last))
            standing.clear()
    return joined


class JoinedTimeline(Timeline):
    """A timeline that has each note under one spelling: its file's, or else the last that was recorded.

    Attributes:
        as_stored: For each path whose entries were joined, the entries of each of its spellings as history has them.
    """

    def __init__(self, view: View, history: History) -> None:
        super().__init__(view, history)
        self.as_stored: dict[str, dict[str, list[Entry]]] = {}
        self._same = _sameness(view)
        self._spellings: dict[str, list[str]] = defaultdict(list)
        for path in self.paths:
            self._spellings[self._same(path)].append(path)
        self._chosen: dict[str, str] = {}
        for same, spellings in self._spellings.items():
            self._choose(same, spellings)

    def spelling_of(self, path: str) -> str:
        """Return the spelling under which it has a caller's path."""
        return self._chosen.get(self._same(path), path)

    def _choose(self, same: str, spellings: list[str]) -> None:
        present = [path for path in spellings if path in self.present]
        if len(present) > 1:
            return  # the disk tells them apart
        chosen = present[0] if present else max(spellings, key=lambda path: self.recorded[path][-1].seq)
        self._chosen[same] = chosen
        if len(spellings) > 1 and not self._are_tied_by_moves(chosen, spellings):
            stored = {path: self.recorded.pop(path) for path in spellings if path in self.recorded}
            self.as_stored[chosen] = stored
            joined = _joined(chain.from_iterable(stored.values())) or list(chain.from_iterable(stored.values()))
            self.recorded[chosen] = [entry._replace(path=chosen) for entry in joined]

    def _are_tied_by_moves(self, chosen: str, spellings: list[str]) -> bool:
        """Whether each other spelling held the note once, and handed it on as any former path does."""
        histories = {path: self.recorded.get(path, []) for path in spellings}
        moves = {entry.commit for entry in chain(*histories.values()) if entry.after and entry.verb == "move"}
        former = [entries for path, entries in histories.items() if path != chosen]
        return all([entry.commit in moves for entry in entries if not entry.after] == [True] for entries in former)

    def versions(self, path: str) -> Iterator[tuple[Entry, bytes | None]]:
        """Each of `entries` with its bytes, which are None for a removal and for a damaged version."""
        if path not in self.as_stored:
            yield from super().versions(path)
            return
        for entry in self.entries(path):
            yield entry, self._bytes_of(path, entry.after)

    def document(self, path: str, version: str | None) -> Document | None:
        """One version at a path, if it can be read and the caller may see it."""
        if path not in self.as_stored:
            return super().document(path, version)
        return self.visible(self._bytes_of(path, version))

    def _bytes_of(self, path: str, version: str | None) -> bytes | None:
        if version is None:
            return None
        last = self.entries(path)[-1]
        if last.commit == UNRECORDED and last.after == version:
            return self._unrecorded_bytes[path]
        for spelling in self.as_stored[path]:
            try:
                return self.history.content(spelling, version)
            except DamagedRecord:
                continue
        return self._on_disk(last._replace(after=version))
