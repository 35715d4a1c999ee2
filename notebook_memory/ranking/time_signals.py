"""The signals that go by when a passage was said. They are of the same kind as those in `signals.py`."""

import re
from functools import cache

import numpy as np

from notebook_memory.index.arrays import Array, distinct
from notebook_memory.index.words import term_of
from notebook_memory.notes.dates import MONTH_NAMES
from notebook_memory.ranking.evidence import Evidence
from notebook_memory.ranking.signals import first_pass
from notebook_memory.ranking.timing import Naming
from notebook_memory.ranking.written_dates import DAY, WEEKDAYS

_ASKS_WHEN = re.compile(r"\b(when|how long|(what|which) (date|day|time|month|year))\b", re.I)
_TIME_WORDS = "yesterday today tomorrow tonight ago last next week weekend month year recently since".split()
# How many days it takes for the pull of a period to fall to a third or so.
_DAYS_AFTER = 10
_DAYS_BEFORE = 2
_JUST_OUTSIDE = 0.9  # so that yesterday's lunch is clearly ahead of today's
_OF_OTHER_TIME = 0.7  # what is left of the pull for a passage whose text names another time
_WRONG_SIDE = -1.0  # of an open period's bound
_LOSS_WITH_DISTANCE = 0.12  # from that bound, for each time that the distance grows by a factor of e


def same_day(evidence: Evidence) -> Array:
    """Another section of its day matches better: what is said together belongs together."""
    days = (evidence.clock_time // DAY).astype(np.int64)
    day_of = distinct(days).searchsorted(days)
    best_of_day = np.zeros(len(days), np.float32)
    np.maximum.at(best_of_day, day_of, evidence[first_pass].astype(np.float32))
    lift: Array = best_of_day[day_of] - evidence.best_in_section(evidence[first_pass])
    return lift


def period(evidence: Evidence) -> Array:
    """It is about a time that the question names, or from soon after, since things are told after they happen."""
    if not evidence.question.periods:
        return evidence.nothing
    if evidence.question.is_open:
        return _beside_bound(evidence)
    days = evidence.days_outside
    closeness: Array = np.exp(-np.abs(days) / np.where(days > 0, _DAYS_AFTER, _DAYS_BEFORE))
    closeness[days != 0] *= _JUST_OUTSIDE
    closeness[evidence.namings == Naming.OTHER_TIME] *= _OF_OTHER_TIME
    return closeness


def _beside_bound(evidence: Evidence) -> Array:
    """High on the right side of the bound, and the higher the nearer to it."""
    periods = evidence.question.periods
    distance = np.abs(evidence.clock_time[:, None] - [one.anchor for one in periods]).min(axis=1)
    for row in np.flatnonzero(evidence.namings >= Naming.AROUND_IT):
        distance[row] = min(
            abs(named.anchor - one.anchor) for named in evidence.named[row] for one in periods if one.overlaps(named)
        )
    is_inside = (evidence.days_outside == 0) & (evidence.namings != Naming.OTHER_TIME)
    return np.where(is_inside, 1 - _LOSS_WITH_DISTANCE * np.log1p(distance / DAY), _WRONG_SIDE)


@cache
def _time_terms() -> Array:
    return distinct(np.array([term_of(word) for word in (*_TIME_WORDS, *WEEKDAYS, *MONTH_NAMES)], np.uint64))


def tells_when(evidence: Evidence) -> Array:
    """The question asks for a time, and the passage matches and names one."""
    if not _ASKS_WHEN.search(evidence.question.text):
        return evidence.nothing
    dated: Array = (evidence[first_pass] > 0) & evidence.count(_time_terms()).any(axis=1)
    return dated.astype(np.float32)
