"""How what a passage is about lies to the time that a question asks about. All times are on the owner's clock."""

import math
import time
from collections.abc import Sequence
from datetime import datetime
from enum import IntEnum

import numpy as np

from notebook_memory.index.arrays import Array
from notebook_memory.notes.zones import Zone
from notebook_memory.ranking.periods import Mention
from notebook_memory.ranking.question import Question
from notebook_memory.ranking.written_dates import DAY, Period

TOLD_WITHIN = 3 * DAY  # things are told up to this long after they happen
_VAGUE_FROM = 10  # times as long as the period that is asked about
_LEAP_CYCLE = 1461 * DAY  # after four years, the dates are the same again
_LAST_TIME = 3e10  # later ones overflow the clock of some systems


class Naming(IntEnum):
    """What the dates in a passage's text are to the time that is asked about."""

    NO_DATE = 0
    OTHER_TIME = 1
    VAGUE = 2  # such as "last year", which says little about a day
    AROUND_IT = 3  # such as "last week", for a day in it
    WITHIN_IT = 4


def clock_times(times: Array, zone: Zone) -> Array:
    """`notes.zones.on_the_clock` for an array of seconds."""
    if zone is None and not (time.timezone or time.daylight):
        return times  # most servers run on UTC
    has_time_of_day = times % DAY != 0
    instants = np.clip(times[has_time_of_day], DAY, _LAST_TIME).tolist()
    offsets = {instant: _offset(instant, zone) for instant in set(instants)}
    readings = times.astype(np.float64)
    readings[has_time_of_day] += [offsets[instant] for instant in instants]
    return readings


def _offset(instant: float, zone: Zone) -> float:
    if zone is None:
        return time.localtime(instant).tm_gmtoff
    offset = datetime.fromtimestamp(instant, zone).utcoffset()
    return offset.total_seconds() if offset else 0


def named_periods(mentions: Sequence[Mention], question: Question) -> list[Period]:
    """What a passage's mentions offer to this question.

    "Until May" answers "before May". But what is due "by 8 March" is about that day, and not about each day before.
    """
    if question.is_open:
        return [period for mention in mentions for period in mention.periods]
    dates = [date for mention in mentions for date in mention.dates]
    if not question.lacks_year:
        return dates
    earliest = min(period.start for period in question.periods)
    return [_not_before(date, earliest) for date in dates]


def _not_before(date: Period, earliest: float) -> Period:
    """The same date in a later year, so that "8 March" finds "8 March 1990"."""
    shift = max(math.ceil((earliest - date.start) / _LEAP_CYCLE), 0) * _LEAP_CYCLE
    return Period(date.start + shift, date.end + shift)


def is_definite(mentions: Sequence[Mention], question: Question) -> bool:
    """Whether the time that a passage names says clearly if it is the one asked about.

    A date does, and so does "yesterday" where a day is asked for. "Last year" is often said only in passing.
    """
    if any(not mention.is_relative for mention in mentions):
        return True
    return question.periods[0].length <= DAY and all(date.length <= DAY for one in mentions for date in one.dates)


def naming(mentions: Sequence[Mention], question: Question) -> Naming:
    """How the times that a passage names lie to those that are asked about."""
    if not mentions:
        return Naming.NO_DATE
    named = named_periods(mentions, question)
    meeting = [(one, period) for one in named for period in question.periods if period.overlaps(one)]
    if not meeting:
        return Naming.OTHER_TIME if question.is_open or is_definite(mentions, question) else Naming.VAGUE
    if any(period.holds(one) for one, period in meeting):
        return Naming.WITHIN_IT
    is_near = any(one.length <= _VAGUE_FROM * period.length for one, period in meeting)
    return Naming.AROUND_IT if is_near else Naming.VAGUE
