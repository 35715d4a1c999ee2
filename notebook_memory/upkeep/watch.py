"""The watcher: events are hints, scans are truth."""

import os
import threading
import time
from collections import deque
from typing import Self

from notebook_memory.consolidate.llm import Llm
from notebook_memory.reading.mount import Mount
from notebook_memory.reading.opened import MAX_OPEN
from notebook_memory.reading.view import View
from notebook_memory.results import Progress
from notebook_memory.store.events import Events
from notebook_memory.store.heartbeat import BEAT_SECONDS, Heartbeat
from notebook_memory.upkeep.problems import Problems, Stopped, log
from notebook_memory.upkeep.sync import record_hand_edits, tidy
from notebook_memory.upkeep.timer import NightTimer

_SETTLE_SECONDS = 0.01  # lets one save's several events arrive together
_RECORD_SECONDS = 0.5  # quiet before history is written, so that half a save is no version
_PACK_SECONDS = 30
# Scans take one part in this many of a core, and are at least so many seconds apart.
_WITH_EVENTS, _POLLING = (700, 2.0), (20, 0.4)
_POLLING_NOTICE = (
    "the watcher gets no file events and polls instead; "
    "on Linux raise fs.inotify.max_user_watches and max_user_instances"
)


class Watcher:
    """Keeps indexes, history and packs current in a background thread, and runs the nightly pass."""

    def __init__(self, mount: Mount, caller: str | None, llm: Llm | None, progress: Progress | None) -> None:
        self._mount, self._caller, self._report = mount, caller, progress
        self._stopping, self._caught_up = threading.Event(), threading.Event()
        self._events: Events | None = None
        self._heartbeat = Heartbeat(mount.place)
        self._problems = Problems(mount.root)
        self._followed: set[str] = set()
        self._current: dict[str, str] = {}  # notebook -> the index folder that is up to date
        self._to_scan: deque[str] = deque()
        self._seen: dict[str, int] = {}  # notebook -> a hash of its index when history last caught up
        self._to_record: dict[str, tuple[float, set[str] | None]] = {}
        self._to_pack: dict[str, float] = {}
        self._night = NightTimer(mount, caller, llm, self._problems, self._progress)
        self._next_round = self._round_cost = 0.0
        self._behind_since: float | None = time.monotonic()
        self._thread = threading.Thread(target=self._run, name="notebook-watcher", daemon=True)
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def notices(self) -> list[str]:
        return self._problems.notices

    @property
    def running(self) -> bool:
        return self._thread.is_alive()

    @property
    def healthy(self) -> bool:
        """It runs, and the drive is there."""
        return self.running and "the drive" not in self._problems

    @property
    def lag(self) -> float:
        """For how many seconds it has been working off changes without catching up."""
        since = self._behind_since
        return 0.0 if since is None else time.monotonic() - since

    def wait(self, timeout: float | None = None) -> bool:
        """Until every notebook has been scanned once."""
        return self._caught_up.wait(timeout)

    def stop(self) -> None:
        self._stopping.set()
        if events := self._events:
            events.arrived.set()
        self._thread.join()

    def _progress(self, what: str, done: int, total: int) -> None:
        if self._stopping.is_set():
            raise Stopped
        if self._report:
            self._report(what, done, total)

    def _run(self) -> None:
        try:
            try:
                self._events = Events()
            except OSError:
                self._poll()
            while not self._stopping.is_set():
                self._turn()
            self._take_hints()
            self._catch_up_history(float("inf"))
        except Stopped:
            log.info("stopped in the middle of an update, which the next run takes up")
        finally:
            self._heartbeat.stop()
            self._caught_up.set()
            if self._events:
                self._events.close()
            self._night.join()

    def _turn(self) -> None:
        self._behind_since = self._behind_since or time.monotonic()
        with self._problems.watching("the drive"):
            self._take_hints()
            self._follow_those_in_use()
            if not self._to_scan and time.monotonic() >= self._next_round:
                self._begin_round()
        if "the drive" in self._problems:
            self._current.clear()
            self._to_scan.clear()
            self._unfollow({*self._followed, ""})
            self._next_round = 0
        if self._to_scan:
            self._scan(self._to_scan.popleft())
        self._catch_up_history(time.monotonic())
        if not (self._events and self._events.arrived.is_set()):
            with self._problems.watching("the cache"):
                mode = "events" if self._events else "polling"
                self._heartbeat.beat(
                    mode=mode, current=list(self._current.values()), problems=self._problems.by_subject()
                )
        if not self._to_scan:
            self._caught_up.set()
            self._behind_since = self._behind_since if "the drive" in self._problems else None
            if (self._events.arrived if self._events else self._stopping).wait(BEAT_SECONDS):
                time.sleep(_SETTLE_SECONDS)

    def _root(self, name: str) -> str:
        return os.path.join(self._mount.root, name) if name else self._mount.root

    def _poll(self) -> None:
        if self._events:
            self._events.close()
        self._events, self._followed, self._current, self._next_round = None, set(), {}, 0
        self._problems.note("events", _POLLING_NOTICE)

    def _follow_those_in_use(self) -> None:
        """On a large drive only the notebooks in use are followed; a search of any other scans for itself."""
        recent = self._mount.used_lately() if len(self._followed) >= MAX_OPEN else []
        if new := [name for name in recent if name not in self._followed and os.path.isdir(self._root(name))]:
            self._unfollow(set(sorted(self._followed - set(recent))[: len(new)]))
            self._follow(new)
            self._to_scan.extendleft(new)

    def _unfollow(self, names: set[str]) -> None:
        self._followed -= names
        for name in names:
            self._current.pop(name, None)
            if self._events:
                self._events.drop(self._root(name))

    def _follow(self, names: list[str]) -> None:
        if not (events := self._events):
            return
        try:
            if self._mount.is_drive:
                events.follow(self._mount.root, recursive=False)
            for name in names:
                if events.follow(self._root(name)):
                    self._current.pop(name, None)
                self._followed.add(name)
        except FileNotFoundError:
            self._next_round = 0
        except OSError:
            self._poll()

    def _begin_round(self) -> None:
        names = self._mount.names(self._caller)
        if not self._mount.is_drive:
            self._mount.view(None)  # refuses while the folder looks unmounted
        recent = set(self._mount.used_lately())
        wanted = sorted(names, key=lambda name: (name not in recent, name not in self._followed))[:MAX_OPEN]
        self._unfollow(self._followed - set(wanted))
        self._next_round = float("inf")
        self._follow(wanted)
        self._to_scan += wanted + sorted(set(names) - set(wanted))
        self._round_cost = 0.0
        if not names:
            self._end_round()

    def _end_round(self) -> None:
        share, least = _WITH_EVENTS if self._events else _POLLING
        with self._problems.watching("the settings"):
            settings = self._mount.overall_settings()
            if settings.scan_seconds:
                share, least = 0, settings.scan_seconds
        if self._next_round == float("inf"):
            self._next_round = time.monotonic() + max(least, share * self._round_cost)

    def _take_hints(self) -> None:
        if self._events and self._events.exhausted:
            self._poll()
        if not self._events:
            return
        if self._followed and not self._events.is_intact(self._mount.root):
            self._current.clear()
            self._next_round = 0
        for folder, paths in self._events.take().items():
            if self._mount.is_drive and folder == self._mount.root:
                self._current.clear()
                self._next_round = 0
            else:
                self._update(os.path.basename(folder) if self._mount.is_drive else "", paths)

    def _update(self, name: str, paths: set[str] | None) -> View | None:
        was_current = self._current.pop(name, None)
        with self._problems.watching(f"index: {name}/"):
            view = self._mount.view(None, name)
            index = view.index
            paths = paths if was_current == index.folder.path else None
            progress = None if self._stopping.is_set() else self._progress
            state = hash(view.refresh(paths, reread="unpacked", progress=progress).manifest)
            self._pass_on(name, view)
            if name in self._followed:
                self._current[name] = index.folder.path
            if self._seen.get(name) != state:
                # Another process may have indexed edits that events did not name, so the next scan compares all.
                self._seen[name] = state if paths is None else 0
                earlier = self._to_record.get(name, (0, set()))
                waiting = None if paths is None or earlier[1] is None else earlier[1] | paths
                self._to_record[name] = earlier[0] or time.monotonic() + _RECORD_SECONDS, waiting
                self._to_pack.setdefault(name, time.monotonic() + _PACK_SECONDS)
            return view
        return None

    def _pass_on(self, name: str, view: View) -> None:
        """The watcher has no caller, so what its work was told is shown to every search until the next pack."""
        if view.told:
            self._problems.note(f"indexing: {name}/", ". ".join(view.told))
            self._to_pack.setdefault(name, time.monotonic() + _PACK_SECONDS)

    def _scan(self, name: str) -> None:
        if view := self._update(name, None):
            self._round_cost += view.index.scan_seconds + 0.0005
            with self._problems.watching(f"schedule: {name}/"):
                self._night.start_if_due(name, view)
        if not self._to_scan:
            self._end_round()

    def _catch_up_history(self, now: float) -> None:
        for name, (due, paths) in list(self._to_record.items()):
            if due <= now:
                del self._to_record[name]
                with self._problems.watching(f"history: {name}/"):
                    record_hand_edits(self._mount.view(None, name), paths)
        for name, due in list(self._to_pack.items()):
            if due <= now:
                del self._to_pack[name]
                self._problems.clear(f"indexing: {name}/")
                with self._problems.watching(f"pack: {name}/"):
                    tidy(self._mount.view(None, name), pruning=False)
                if now != float("inf"):
                    break
