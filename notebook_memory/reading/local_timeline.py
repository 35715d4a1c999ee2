"""A timeline that reads only what concerns the paths that it is asked about, so its cost does not grow with the rest.

A rename by hand counts once history has it. So this is for showing notes while a watcher records such edits.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from notebook_memory.errors import NotebookError
from notebook_memory.reading.timeline import Handover, Renames, Timeline, handovers_in
from notebook_memory.reading.view import View
from notebook_memory.store.commits import SEEN, was_found_by_a_write
from notebook_memory.store.history import History, record_names
from notebook_memory.store.records import Entry, seq_in_name


def timeline_for(view: View, history: History) -> Timeline:
    """The timeline by which this call follows single notes."""
    return LocalTimeline(view, history) if view.only_shows and view.is_watched() else Timeline(view, history)


class LocalTimeline(Timeline):
    """It answers for one path at a time, and has no `present`, `skipped`, `excluded`, `recorded` or `paths`."""

    def _survey(self) -> None:
        self._last_seq = max(map(seq_in_name, record_names(self.view.notebook)), default=0)
        self._recorded: dict[str, list[Entry]] = {}
        self._handovers_by_commit: dict[str, dict[str, list[Handover]]] = {}

    def is_present(self, path: str) -> bool:
        """Whether the path is on disk."""
        try:
            return not self.view.ignores(path) and self.view.notebook.bytes_at(path) is not None
        except NotebookError:
            return True  # a file that cannot be read is not a deleted one

    def _recorded_at(self, path: str) -> list[Entry]:
        if path not in self._recorded:
            self._recorded[path] = self.history.of(path)
        return self._recorded[path]

    def _handovers_of(self, path: str) -> list[Handover]:
        commits = dict.fromkeys(self._commits_that_may_hand_over(path))
        return [handover for commit in commits for handover in self._handovers_in(commit).get(path, ())]

    def _commits_that_may_hand_over(self, path: str) -> Iterator[str]:
        for entry in self._recorded_at(path):
            if entry.verb != SEEN or entry.commit in self._removals_seen:
                yield entry.commit
            elif entry.before is None and was_found_by_a_write(entry.commit):  # a later scan sees the rest of a rename
                yield from (commit for commit, gone in self._removals_seen.items() if gone[0].seq >= entry.seq)

    @cached_property
    def _removals_seen(self) -> dict[str, list[Entry]]:
        by_commit = defaultdict(list)
        for removal in self.history.removals(SEEN):
            by_commit[removal.commit].append(removal)
        return dict(by_commit)

    def _handovers_in(self, commit: str) -> dict[str, list[Handover]]:
        """Those of one commit, by each of their two paths."""
        if commit not in self._handovers_by_commit:
            by_path = defaultdict(list)
            for handover in self._find_handovers(commit):
                by_path[handover.departure.path].append(handover)
                by_path[handover.arrival.path].append(handover)
            self._handovers_by_commit[commit] = by_path
        return self._handovers_by_commit[commit]

    def _find_handovers(self, commit: str) -> Iterator[Handover]:
        entries = self.history.in_commit(commit)
        if not entries or entries[0].verb != SEEN:
            undone = self.history.in_commit(entries[0].why) if entries and entries[0].verb == "undo" else []
            return (one for one in handovers_in([entries, undone]) if one.arrival.commit == commit)
        gone = self._removals_seen[commit]
        earlier = [entry for entry in self.history.found_by_writes() if entry.seq <= gone[0].seq]
        return Renames(self, gone).find([entry for entry in (*entries, *earlier) if entry.after])
