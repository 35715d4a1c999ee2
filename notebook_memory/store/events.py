"""File-system events as hints about which notes to look at."""

import logging
import os
import sys
import threading
from contextlib import suppress
from typing import NamedTuple

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver, ObservedWatch
from watchdog.utils import UnsupportedLibcError

from notebook_memory.store.config import DRIVE_FILE, IGNORE_FILE
from notebook_memory.store.exclusions import MARKERS
from notebook_memory.store.notebook import Notebook
from notebook_memory.store.paths import is_hidden, is_note_name, note_behind
from notebook_memory.store.watched_folders import WatchedFolders

_WANTED: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileMovedEvent,
    events.FileDeletedEvent,
    events.DirCreatedEvent,
    events.DirMovedEvent,
    events.DirDeletedEvent,
    events.EventsLostEvent,
]
_INOTIFY_LOG = logging.getLogger("watchdog.observers.inotify")
_TRAVEL_SECONDS = 1.0  # from an event to its hint; watchdog holds a move back for half of that
_MAX_HINTED_PATHS = 2000  # past this many paths, a scan is cheaper than a look at each

Hints = dict[str, set[str] | None]  # a watched folder -> paths to look at, or None for "scan it all"


class _Exhaustion(logging.Handler):
    """When watches run out for a folder made later, watchdog only logs it."""

    seen = False

    def emit(self, record: logging.LogRecord) -> None:
        """Note the message that says so, and ignore all others."""
        if str(record.msg).startswith("Unable to watch"):
            self.seen = True


class _Watch(NamedTuple):
    handle: ObservedWatch
    device: int  # with the inode, tells the watched folder from a later one at its path
    inode: int


def _new_observer(folders_by_root: dict[str, WatchedFolders]) -> BaseObserver:
    """Other systems than Linux watch a whole tree for the price of one folder."""
    if sys.platform == "linux":
        with suppress(ImportError, UnsupportedLibcError):
            from notebook_memory.store.inotify import SparingObserver

            return SparingObserver(folders_by_root)
    return Observer()


class Events:
    """Watches folders on other threads, and gathers hints until they are taken. Call `close` at the end.

    `arrived` is set whenever a hint comes in, so a caller can wait on it.
    """

    def __init__(self) -> None:
        self.arrived = threading.Event()
        self._guard = threading.Lock()
        self._hints: Hints = {}
        self._watches: dict[str, _Watch] = {}
        self._folders: dict[str, WatchedFolders] = {}
        self._reshaped: set[str] = set()  # the roots under which other folders may need a watch by now
        self._exhaustion = _Exhaustion()
        _INOTIFY_LOG.addHandler(self._exhaustion)
        self._observer = _new_observer(self._folders)
        self._observer.start()

    @property
    def exhausted(self) -> bool:
        """Whether the system ran out of watches, so that some folder's events are missing."""
        return self._exhaustion.seen

    def is_quiet(self, scratch: str) -> bool:
        """Tell whether every change up to this moment has been taken as a hint. Only on Linux can that be known.

        Any thread may ask. `scratch` is a local folder that may be written to.
        """
        quiet_seconds = getattr(self._observer, "quiet_seconds", None)
        return quiet_seconds is not None and quiet_seconds(scratch) > _TRAVEL_SECONDS and not self.arrived.is_set()

    def follow(self, root: str, notebook: Notebook | None = None) -> bool:
        """Watch a folder, again if its watch is broken or outdated, and return whether the watch is new.

        With the `notebook` that it is, the subfolders that could hold notes are watched too.
        Raises OSError if no watch is to be had.
        """
        if self.is_intact(root) and not self.is_outdated(root):
            return False
        info = os.stat(root)
        self.drop(root)
        if notebook:
            self._folders[root] = WatchedFolders(notebook)
        handler = _Handler(self, root)
        handle = self._observer.schedule(handler, root, recursive=notebook is not None, event_filter=_WANTED)
        self._watches[root] = _Watch(handle=handle, device=info.st_dev, inode=info.st_ino)
        return True

    def is_intact(self, root: str) -> bool:
        """Tell whether a folder's watch works. Once the folder is replaced or mounted over, events stop silently."""
        watch = self._watches.get(root)
        try:
            info = os.stat(root)
        except OSError:
            return False
        if watch is None:
            return False
        is_same_folder = (watch.device, watch.inode) == (info.st_dev, info.st_ino)
        return is_same_folder and self._is_alive(watch.handle)

    def is_outdated(self, root: str) -> bool:
        """Tell whether what a watched notebook leaves out may have changed since its watch began."""
        folders = self._folders.get(root)
        return folders is not None and (root in self._reshaped or folders.is_outdated())

    def outdate(self, root: str) -> None:
        """Ask for a new watch and a scan, since other folders under `root` may be left out by now."""
        self._reshaped.add(root)
        self.hint(root, None)

    def _is_alive(self, handle: ObservedWatch) -> bool:
        return any(emitter.watch == handle and emitter.is_alive() for emitter in self._observer.emitters)

    def drop(self, root: str) -> None:
        """Stop watching a folder, if it is watched."""
        watch = self._watches.pop(root, None)
        if watch is not None:
            with suppress(KeyError, OSError):  # the watch went with its folder
                self._observer.unschedule(watch.handle)
        self._folders.pop(root, None)
        self._reshaped.discard(root)

    def hint(self, root: str, path: str | None) -> None:
        """Ask for a look at one path under `root` or, with None, for a scan of it all."""
        with self._guard:
            paths = self._hints.setdefault(root, set())
            if path is None or paths is None or len(paths) > _MAX_HINTED_PATHS:
                self._hints[root] = None
            else:
                paths.add(path)
        self.arrived.set()

    def take(self) -> Hints:
        """Return the hints that have come in since the last call, and clear `arrived`."""
        with self._guard:
            self.arrived.clear()
            hints = self._hints
            self._hints = {}
        return hints

    def close(self) -> None:
        """End every watch, and wait for the observer's thread to stop."""
        _INOTIFY_LOG.removeHandler(self._exhaustion)
        self._observer.stop()
        self._observer.join()


class _Handler(events.FileSystemEventHandler):
    """Turns the events of one watched folder into hints."""

    def __init__(self, sink: Events, root: str) -> None:
        self._sink = sink
        self._root = root

    def dispatch(self, event: events.FileSystemEvent) -> None:
        """Hint at the event's path and, for a move, at where it went."""
        for full_path in (event.src_path, event.dest_path):
            if full_path:
                self._hint_at(event, os.fsdecode(full_path))

    def _hint_at(self, event: events.FileSystemEvent, full_path: str) -> None:
        inside_root = full_path[len(self._root) + len(os.sep) :]
        changes_the_rules = inside_root in (IGNORE_FILE, DRIVE_FILE)
        if changes_the_rules or isinstance(event, events.EventsLostEvent):
            self._sink.hint(self._root, None)
            return
        *folders, name = inside_root.split(os.sep)
        if any(map(is_hidden, folders)):
            return
        if note_behind(name):
            self._sink.hint(self._root, None)
        elif is_hidden(name):
            return
        elif name in MARKERS or isinstance(event, events.DirMovedEvent):
            self._sink.outdate(self._root)
        elif event.is_directory:
            self._sink.hint(self._root, None)
        elif is_note_name(name):
            self._sink.hint(self._root, "/".join([*folders, name]))
