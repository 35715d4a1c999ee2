"""The watcher's rounds of scans: which notebook is next, and how long to rest after the last."""

import time
from collections import deque
from enum import Enum, auto
from typing import NamedTuple

_OVERHEAD_SECONDS = 0.0005  # what a visit to a notebook costs beside the scan itself


class Pace(NamedTuple):
    """How long to rest between two rounds."""

    rest_per_second: float  # for each second of scanning; so scans take about one part in this many of a core
    least_seconds: float


WITH_EVENTS = Pace(rest_per_second=700, least_seconds=2.0)
POLLING = Pace(rest_per_second=20, least_seconds=0.4)


class _Start(Enum):
    """When the next round starts, where that is not a time."""

    AT_ONCE = auto()
    AFTER_A_REST = auto()  # whose length is known only when the present round ends


class Rounds:
    """The queue of notebooks to scan, and the time of the next round. It scans nothing itself."""

    def __init__(self) -> None:
        self._queue: deque[str] = deque()
        self._next_start: float | _Start = _Start.AT_ONCE  # a time is by `time.monotonic`
        self._cost_seconds = 0.0

    @property
    def has_queue(self) -> bool:
        """Whether a notebook waits for its scan."""
        return bool(self._queue)

    def is_due(self) -> bool:
        """Tell whether it is time to begin a round. None begins while notebooks wait."""
        if self._queue:
            return False
        if isinstance(self._next_start, _Start):
            return self._next_start is _Start.AT_ONCE
        return time.monotonic() >= self._next_start

    def hurry(self) -> None:
        """Have the next round begin with no rest, as soon as the queue is empty."""
        self._next_start = _Start.AT_ONCE

    def abandon(self) -> None:
        """Empty the queue, and have the next round begin at once."""
        self._queue.clear()
        self.hurry()

    def begin(self, names: list[str]) -> None:
        """Begin a round that scans these notebooks in this order."""
        self._queue.extend(names)
        self._next_start = _Start.AFTER_A_REST
        self._cost_seconds = 0.0

    def put_first(self, names: list[str]) -> None:
        """Have these notebooks scanned before all others, the last of them first, even between two rounds."""
        self._queue.extendleft(names)

    def take(self) -> str:
        """Take the next notebook's name off the queue, which must not be empty."""
        return self._queue.popleft()

    def count_scan(self, seconds: float) -> None:
        """Add a scan that took this long to the cost of the round."""
        self._cost_seconds += seconds + _OVERHEAD_SECONDS

    def end(self, pace: Pace) -> None:
        """Set the time of the next round, unless it has one or is hurried. Call it when the queue has run empty."""
        if self._next_start is _Start.AFTER_A_REST:
            rest = max(pace.least_seconds, pace.rest_per_second * self._cost_seconds)
            self._next_start = time.monotonic() + rest
