"""The watcher: events are hints, scans are truth.

Its thread takes turns. A `Follower` gives it hints, `Rounds` says which notebook to scan, a `Backlog` holds the history
and packs that are still to write, and a `NightTimer` starts the nightly pass. Contextual vectors have a thread of their
own.
"""

import threading
import time
from typing import Self

from notebook_memory.consolidate.llm import Llm
from notebook_memory.reading.mount import Mount
from notebook_memory.reading.view import View
from notebook_memory.results import Progress
from notebook_memory.store.heartbeat import BEAT_SECONDS, Heartbeat
from notebook_memory.upkeep.backlog import Backlog
from notebook_memory.upkeep.embedding import BackgroundEmbedding
from notebook_memory.upkeep.following import Follower
from notebook_memory.upkeep.problems import CACHE, DRIVE, SETTINGS, Problems, Stopped, log, notebook_subject
from notebook_memory.upkeep.rounds import POLLING, WITH_EVENTS, Pace, Rounds
from notebook_memory.upkeep.timer import NightTimer

_IDLE_TURN_SECONDS = 0.05  # in a longer turn, it may hold hints that it has not got to
_SETTLE_SECONDS = 0.01  # lets one save's several events arrive together


class Watcher:
    """Keeps indexes, history and packs current in a background thread, and runs the nightly pass.

    Get one from `Memory.watch` or `Drive.watch`. It runs until `stop` is called or its `with` block ends:

        with drive.watch() as watcher:
            memory.search("no longer starts with a scan")
            print(watcher.notices)

    It follows file events, and also scans now and then for edits that cause none. Where the system gives no events, it
    scans more often. It raises no errors: a problem is in `notices` until it is over, and is logged once to the
    "notebook_memory.watch" logger.
    """

    def __init__(self, mount: Mount, caller: str | None, llm: Llm | None, progress: Progress | None) -> None:
        self._mount = mount
        self._caller = caller
        self._callers_progress = progress
        self._stopping = threading.Event()
        self._caught_up = threading.Event()
        self._heartbeat = Heartbeat(mount.place)
        self._problems = Problems(mount)
        self._rounds = Rounds()
        self._follower = Follower(mount, self._rounds, self._problems)
        self._backlog = Backlog(mount, self._problems)
        self._embedding = BackgroundEmbedding(mount, self._problems)
        self._night = NightTimer(mount, caller, llm=llm, problems=self._problems, progress=self._progress)
        self._behind_since: float | None = time.monotonic()
        self._thread = threading.Thread(target=self._run, name="notebook-watcher", daemon=True)
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def notices(self) -> list[str]:
        """The problems that it has at present, each as a sentence."""
        return self._problems.notices

    @property
    def running(self) -> bool:
        """Whether its thread is alive, as it is until `stop` has finished."""
        return self._thread.is_alive()

    @property
    def healthy(self) -> bool:
        """Whether it runs and the drive is there. A problem with one notebook shows only in `notices`."""
        return self.running and DRIVE not in self._problems

    @property
    def lag(self) -> float:
        """For how many seconds it has been working off changes without catching up. It is 0 while it is idle."""
        since = self._behind_since  # read once, as the watcher's thread may reset it
        return 0.0 if since is None else time.monotonic() - since

    def wait(self, timeout: float | None = None) -> bool:
        """Wait until every notebook has been scanned once, the drive is found missing, or the watcher has stopped.

        Args:
            timeout: The most seconds to wait. By default there is no limit.

        Returns:
            False if the time ran out first, and else True.
        """
        return self._caught_up.wait(timeout)

    def stop(self, *, wait: bool = True) -> None:
        """Stop the watcher, and wait until it has. Calling it again does nothing.

        It first writes the history and packs that it had put off. If it is in the middle of long indexing or of a
        nightly pass, it breaks that off, and the next watcher takes it up.

        Args:
            wait: With False, only tell it to stop. Searches no longer count on it in either case.
        """
        self._stopping.set()
        events = self._follower.events  # read once, as the watcher's thread may fall back to polling
        if events:
            events.arrived.set()
        with self._problems.watching(CACHE):
            self._heartbeat.stop()
        if wait:
            self._thread.join()

    def _is_up_to_date(self, index_folder: str) -> bool:
        events = self._follower.events  # read once, as the watcher's thread may fall back to polling
        if events is None or not events.is_quiet(self._mount.cache) or self._follower.has_new_rules(index_folder):
            return False
        return self.lag < _IDLE_TURN_SECONDS and index_folder in self._follower.current_folders()

    # All that follows runs in the background.

    def _progress(self, what: str, done: int, total: int) -> None:
        """Long work calls this now and then, which is the chance to break it off."""
        if self._stopping.is_set():
            raise Stopped
        if self._callers_progress:
            self._callers_progress(what, done, total)

    def _run(self) -> None:
        try:
            self._follower.start()
            while not self._stopping.is_set():
                self._turn()
            self._index_hinted()
            self._embedding.stop()
            self._pack_new_vectors()
            self._backlog.work_off_all()
        except Stopped:
            log.info("stopped in the middle of an update, which the next run takes up")
        finally:
            self._embedding.stop()
            self._heartbeat.stop()
            self._caught_up.set()
            self._follower.close()
            self._night.join()

    def _turn(self) -> None:
        """Do a little of each job. A turn scans at most one notebook, so that hints never wait for a whole round."""
        if self._behind_since is None:
            self._behind_since = time.monotonic()
        with self._problems.watching(DRIVE):
            self._index_hinted()
            self._follower.follow_those_in_use()
            if self._rounds.is_due():
                self._begin_round()
        if DRIVE in self._problems:
            self._rounds.abandon()
            self._follower.unfollow_all()
        if self._rounds.has_queue:
            self._scan_next()
        self._pack_new_vectors()
        self._backlog.work_off_due()
        if not self._follower.has_hints:  # a beat tells searches that no edit waits
            self._beat()
        if not self._rounds.has_queue:
            self._rest()

    def _pack_new_vectors(self) -> None:
        for name in self._embedding.take_changed():
            self._backlog.pack_later(name)

    def _beat(self) -> None:
        with self._problems.watching(CACHE):
            self._heartbeat.beat(
                mode="events" if self._follower.events else "polling",
                current=self._follower.current_folders(),
                added=[one.root for one in self._mount.added.by_name.values()],
                problems=self._problems.by_subject(),
            )

    def _rest(self) -> None:
        """Wait for an event, for `stop` or for the next beat, whichever comes first."""
        self._caught_up.set()
        if DRIVE not in self._problems:
            self._behind_since = None
        events = self._follower.events
        wake_up = events.arrived if events else self._stopping
        if wake_up.wait(BEAT_SECONDS):
            time.sleep(_SETTLE_SECONDS)

    def _begin_round(self) -> None:
        names = self._mount.names(self._caller)
        self._problems.clear_removed()
        if not self._mount.is_drive:
            self._mount.view(None)  # refuses while the folder looks unmounted
        followed = self._follower.choose(names)
        others = sorted(set(names) - set(followed))
        # The round begins first, since trouble in following must be able to hurry the one after it.
        self._rounds.begin([*followed, *others])
        self._follower.follow_only(followed)
        if not names:
            self._end_round()

    def _end_round(self) -> None:
        pace = WITH_EVENTS if self._follower.events else POLLING
        with self._problems.watching(SETTINGS):
            scan_seconds = self._mount.overall_settings().scan_seconds
            if scan_seconds:
                pace = Pace(rest_per_second=0, least_seconds=scan_seconds)
        self._rounds.end(pace)

    def _scan_next(self) -> None:
        name = self._rounds.take()
        view = self._update_index(name, paths=None)
        if view:
            self._rounds.count_scan(view.index.scan_seconds)
            with self._problems.watching(notebook_subject("schedule", name)):
                self._night.start_if_due(name, view)
        if not self._rounds.has_queue:
            self._end_round()

    def _index_hinted(self) -> None:
        for hint in self._follower.take_hints():
            self._update_index(hint.name, hint.paths)

    def _update_index(self, name: str, paths: set[str] | None) -> View | None:
        """Index these paths of a notebook, or for None scan it. Return its view, or None after a problem."""
        was_current = self._follower.withdraw(name)
        with self._problems.watching(notebook_subject("index", name)):
            view = self._mount.view(None, name)
            if view.index.folder.path != was_current:
                paths = None  # hints are enough only for an index that was up to date before them
            # The last hints are indexed after `stop`, and that work must not be broken off.
            progress = None if self._stopping.is_set() else self._progress
            snapshot = view.refresh(paths, reread="unpacked", progress=progress)
            self._backlog.show_until_packed(name, view.told)
            self._follower.vouch_for(name, view.index.folder.path)
            self._backlog.add(name, snapshot, paths)
            self._embedding.add(name)
            return view
        return None


def is_up_to_date(watcher: Watcher, index_folder: str) -> bool:
    """Say whether the index in this folder of the cache surely has every edit that was saved before this call.

    It is False where it may not, as in the second after any edit, and wherever that cannot be known.
    """
    return watcher._is_up_to_date(index_folder)
