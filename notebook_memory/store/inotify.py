"""On Linux every folder takes a watch of its own, so this observer leaves out those that hold no notes.

watchdog has no option for that, and a `schedule` for each folder would start a thread for each. So this replaces the
one step at which watchdog walks a tree. `tests/test_left_out.py` counts the watches, in case that step moves.
"""

import math
import os
import tempfile
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from watchdog.observers.inotify import InotifyEmitter, InotifyObserver, InotifyWatchGroup
from watchdog.observers.inotify_c import InotifyConstants, InotifyEvent, InotifyFD, Mask

from notebook_memory.store.watched_folders import WatchedFolders

_PROBE_SECONDS = 0.1


@dataclass
class _LastEvent:
    at: float = -math.inf  # by the monotonic clock


@dataclass
class _Probe(InotifyWatchGroup):
    heard: threading.Event = field(default_factory=threading.Event)

    def on_event(self, event: InotifyEvent) -> None:
        """Say that it has come."""
        self.heard.set()


@dataclass
class _Group(InotifyWatchGroup):
    folders: WatchedFolders | None = None
    last_event: _LastEvent = field(default_factory=_LastEvent)

    def on_event(self, event: InotifyEvent) -> None:
        """Note the time. This runs on the thread that reads the kernel's queue, before any other has the event."""
        self.last_event.at = time.monotonic()
        super().on_event(event)

    def _add_all_callbacks(self, path: bytes) -> None:
        if self.folders is None:
            super()._add_all_callbacks(path)
            return
        for folder in self.folders.starting_at(os.fsdecode(path)):
            self._add_callback(os.fsencode(folder))


class _Emitter(InotifyEmitter):
    def __init__(
        self, *args: Any, folders_by_root: Mapping[str, WatchedFolders], last_event: _LastEvent, **options: Any
    ) -> None:
        super().__init__(*args, **options)
        self._last_event = last_event
        self._folders = folders_by_root.get(self.watch.path)

    def on_thread_start(self) -> None:
        """Set the watches."""
        self._inotify = _Group(
            self._inotify_fd,
            os.fsencode(self.watch.path),
            is_recursive=self.watch.is_recursive,
            event_mask=self.get_event_mask_from_filter(),
            folders=self._folders,
            last_event=self._last_event,
        )


class SparingObserver(InotifyObserver):
    """Under each root that `folders_by_root` has when it is scheduled, this watches only those folders."""

    def __init__(self, folders_by_root: Mapping[str, WatchedFolders]) -> None:
        super().__init__()
        self._emitter_class = _Emitter
        self._emitter_kwargs["folders_by_root"] = folders_by_root
        self._last_event = _LastEvent()
        self._emitter_kwargs["last_event"] = self._last_event

    def quiet_seconds(self, scratch: str) -> float:
        """How long ago the last event was, counting those that the kernel still holds. It is 0 where that is unknown.

        All watches share one queue. So this causes an event of its own, in the folder `scratch`, and waits for it.
        """
        try:
            with tempfile.TemporaryDirectory(dir=scratch, prefix="probe-") as folder:
                probe = _Probe(InotifyFD.get_instance(), os.fsencode(folder), Mask(InotifyConstants.IN_ATTRIB))
                try:
                    os.utime(folder)
                    has_come = probe.heard.wait(_PROBE_SECONDS)
                finally:
                    probe.deactivate()
        except OSError:
            return 0.0
        return time.monotonic() - self._last_event.at if has_come else 0.0
