"""On Linux every folder takes a watch of its own, so this observer leaves out those that hold no notes.

watchdog has no option for that, and a `schedule` for each folder would start a thread for each. So this replaces the
one step at which watchdog walks a tree. `tests/test_left_out.py` counts the watches, in case that step moves.
"""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from watchdog.observers.inotify import InotifyEmitter, InotifyObserver, InotifyWatchGroup

from notebook_memory.store.watched_folders import WatchedFolders


@dataclass
class _Group(InotifyWatchGroup):
    folders: WatchedFolders | None = None

    def _add_all_callbacks(self, path: bytes) -> None:
        if self.folders is None:
            super()._add_all_callbacks(path)
            return
        for folder in self.folders.starting_at(os.fsdecode(path)):
            self._add_callback(os.fsencode(folder))


class _Emitter(InotifyEmitter):
    def __init__(self, *args: Any, folders_by_root: Mapping[str, WatchedFolders], **options: Any) -> None:
        super().__init__(*args, **options)
        self._folders = folders_by_root.get(self.watch.path)

    def on_thread_start(self) -> None:
        """Set the watches."""
        self._inotify = _Group(
            self._inotify_fd,
            os.fsencode(self.watch.path),
            is_recursive=self.watch.is_recursive,
            event_mask=self.get_event_mask_from_filter(),
            folders=self._folders,
        )


class SparingObserver(InotifyObserver):
    """Under each root that `folders_by_root` has when it is scheduled, this watches only those folders."""

    def __init__(self, folders_by_root: Mapping[str, WatchedFolders]) -> None:
        super().__init__()
        self._emitter_class = _Emitter
        self._emitter_kwargs["folders_by_root"] = folders_by_root
