"""What the watcher puts off after it has indexed an edit: the record in history, and a new pack."""

import time
from typing import NamedTuple

from notebook_memory.index.snapshot import Snapshot
from notebook_memory.reading.mount import Mount
from notebook_memory.upkeep.problems import Problems, notebook_subject
from notebook_memory.upkeep.sync import record_hand_edits, tidy

_RECORD_SECONDS = 0.5  # quiet before history is written, so that half a save is no version
_PACK_SECONDS = 30


class _Unrecorded(NamedTuple):
    due: float
    paths: set[str] | None  # None compares the whole index with history


class Backlog:
    """The notebooks whose history or pack is behind their index, each with the `time.monotonic` at which it is due."""

    def __init__(self, mount: Mount, problems: Problems) -> None:
        self._mount = mount
        self._problems = problems
        self._compared: dict[str, int] = {}  # notebook -> a hash of its index when all of it was last due for history
        self._to_record: dict[str, _Unrecorded] = {}
        self._to_pack: dict[str, float] = {}

    def add(self, name: str, snapshot: Snapshot, paths: set[str] | None) -> None:
        """Take note of a refresh that looked at `paths`, or for None at every file, and left this snapshot."""
        state = hash(snapshot.manifest)
        if self._compared.get(name) == state:
            return
        if paths is None:
            self._compared[name] = state
        else:
            # Another process may have indexed edits that events did not name, so the next scan compares all.
            self._compared.pop(name, None)
        self._record_later(name, paths)
        self.pack_later(name)

    def show_until_packed(self, name: str, notices: list[str]) -> None:
        """Show what indexing was told to every search until the next pack, since the watcher has no caller to tell."""
        if notices:
            self._problems.note(_indexing_subject(name), ". ".join(notices))
            self.pack_later(name)

    def pack_later(self, name: str) -> None:
        """Have a new pack written soon. Asking again does not put it off."""
        self._to_pack.setdefault(name, time.monotonic() + _PACK_SECONDS)

    def work_off_due(self) -> None:
        """Record all that is due, but write at most one pack, so that new edits need not wait for many."""
        now = time.monotonic()
        for name, unrecorded in list(self._to_record.items()):
            if unrecorded.due <= now:
                self._record(name)
        for name, due in list(self._to_pack.items()):
            if due <= now:
                self._pack(name)
                break

    def work_off_all(self) -> None:
        """Record and pack everything, due or not, as the watcher does when it stops."""
        for name in list(self._to_record):
            self._record(name)
        for name in list(self._to_pack):
            self._pack(name)

    def _record_later(self, name: str, paths: set[str] | None) -> None:
        """Further edits join those that wait, and do not put them off."""
        earlier = self._to_record.get(name)
        if earlier is None:
            earlier = _Unrecorded(due=time.monotonic() + _RECORD_SECONDS, paths=set())
        if paths is None or earlier.paths is None:
            self._to_record[name] = earlier._replace(paths=None)
        else:
            self._to_record[name] = earlier._replace(paths=earlier.paths | paths)

    def _record(self, name: str) -> None:
        unrecorded = self._to_record.pop(name)
        with self._problems.watching(notebook_subject("history", name)):
            record_hand_edits(self._mount.view(None, name), unrecorded.paths)

    def _pack(self, name: str) -> None:
        del self._to_pack[name]
        self._problems.clear(_indexing_subject(name))
        with self._problems.watching(notebook_subject("pack", name)):
            tidy(self._mount.view(None, name), pruning=False)


def _indexing_subject(name: str) -> str:
    return notebook_subject("indexing", name)
