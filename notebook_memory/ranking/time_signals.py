"""The signals that go by when a passage was said. They are of the same kind as those in `signals.py`."""

import re
from functools import cache

import numpy as np

from notebook_memory.index.arrays import Array, distinct
from notebook_memory.index.words import term_of
from notebook_memory.notes.dates import MONTH_NAMES
from notebook_memory.ranking.evidence import DAY, Evidence
from notebook_memory.ranking.periods import WEEKDAYS
from notebook_memory.ranking.signals import first_pass

_ASKS_WHEN = re.compile(r"\b(when|how long|(what|which) (date|day|time|month|year))\b", re.I)
_TIME_WORDS = "yesterday today tomorrow tonight ago last next week weekend month year recently since".split()
# How many days it takes for the pull of a period to fall to a third or so.
_DAYS_AFTER = 10
_DAYS_BEFORE = 2


def same_day(evidence: Evidence) -> Array:
    """Another section of its day matches better: what is said together belongs together."""
    days = (evidence.pool.time // DAY).astype(np.int64)
    day_of = distinct(days).searchsorted(days)
    best_of_day = np.zeros(len(days), np.float32)
    np.maximum.at(best_of_day, day_of, evidence[first_pass].astype(np.float32))
    lift: Array = best_of_day[day_of] - evidence.best_in_section(evidence[first_pass])
    return lift


def period(evidence: Evidence) -> Array:
    """It is from a time that the question names, or soon after, since things are told after they happen."""
    if not evidence.question.periods:
        return evidence.nothing
    days = evidence.days_outside
    closeness: Array = np.exp(-np.abs(days) / np.where(days > 0, _DAYS_AFTER, _DAYS_BEFORE))
    return closeness


@cache
def _time_terms() -> Array:
    return distinct(np.array([term_of(word) for word in (*_TIME_WORDS, *WEEKDAYS, *MONTH_NAMES)], np.uint64))


def tells_when(evidence: Evidence) -> Array:
    """The question asks for a time, and the passage matches and names one."""
    if not _ASKS_WHEN.search(evidence.question.text):
        return evidence.nothing
    dated: Array = (evidence[first_pass] > 0) & evidence.count(_time_terms()).any(axis=1)
    return dated.astype(np.float32)
