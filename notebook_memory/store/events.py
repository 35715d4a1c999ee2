"""File-system events as hints about which notes to look at."""

import logging
import os
import threading
from contextlib import suppress

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import ObservedWatch

from notebook_memory.store.paths import is_hidden, is_note_name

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
_MANY = 2000  # past this many paths, a scan is cheaper than a look at each

Hints = dict[str, set[str] | None]  # a watched folder -> paths to look at, or None for "scan it all"


class _Exhaustion(logging.Handler):
    """When watches run out for a folder made later, watchdog only logs it."""

    seen = False

    def emit(self, record: logging.LogRecord) -> None:
        self.seen |= str(record.msg).startswith("Unable to watch")


class Events:
    def __init__(self) -> None:
        self.arrived = threading.Event()
        self._guard = threading.Lock()
        self._hints: Hints = {}
        self._watches: dict[str, tuple[ObservedWatch, tuple[int, int]]] = {}
        self._exhaustion = _Exhaustion()
        _INOTIFY_LOG.addHandler(self._exhaustion)
        self._observer = Observer()
        self._observer.start()

    @property
    def exhausted(self) -> bool:
        return self._exhaustion.seen

    def follow(self, root: str, *, recursive: bool = True) -> bool:
        """Watch a folder, again if it was replaced. Returns whether the watch is new. OSError: none to be had."""
        if self.is_intact(root):
            return False
        info = os.stat(root)
        self.drop(root)
        watch = self._observer.schedule(_Handler(self, root), root, recursive=recursive, event_filter=_WANTED)
        self._watches[root] = watch, (info.st_dev, info.st_ino)
        return True

    def is_intact(self, root: str) -> bool:
        """False once the folder was replaced or mounted over: its events then stop with no error."""
        known = self._watches.get(root)
        try:
            info = os.stat(root)
        except OSError:
            return False
        return bool(known and known[1] == (info.st_dev, info.st_ino) and self._is_alive(known[0]))

    def _is_alive(self, watch: ObservedWatch) -> bool:
        return any(emitter.watch == watch and emitter.is_alive() for emitter in self._observer.emitters)

    def drop(self, root: str) -> None:
        if known := self._watches.pop(root, None):
            with suppress(KeyError, OSError):  # the watch went with its folder
                self._observer.unschedule(known[0])

    def hint(self, root: str, path: str | None) -> None:
        with self._guard:
            paths = self._hints.setdefault(root, set())
            if path is None or paths is None or len(paths) > _MANY:
                self._hints[root] = None
            else:
                paths.add(path)
        self.arrived.set()

    def take(self) -> Hints:
        with self._guard:
            self.arrived.clear()
            hints, self._hints = self._hints, {}
        return hints

    def close(self) -> None:
        _INOTIFY_LOG.removeHandler(self._exhaustion)
        self._observer.stop()
        self._observer.join()


class _Handler(events.FileSystemEventHandler):
    def __init__(self, sink: Events, root: str) -> None:
        self._sink = sink
        self._root = root

    def dispatch(self, event: events.FileSystemEvent) -> None:
        for full in filter(None, (event.src_path, event.dest_path)):
            parts = os.fsdecode(full)[len(self._root) + 1 :].split(os.sep)
            if isinstance(event, events.EventsLostEvent) or parts in ([".notebookignore"], ["drive.yaml"]):
                self._sink.hint(self._root, None)
            elif any(map(is_hidden, parts)):
                continue
            elif event.is_directory:
                self._sink.hint(self._root, None)
            elif is_note_name(parts[-1]):
                self._sink.hint(self._root, "/".join(parts))
