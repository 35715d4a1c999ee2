"""The stretches of time that a text names: "in May 2023", "since last week", "from 3 to 10 March"."""

import math
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import islice
from typing import NamedTuple

from notebook_memory.index.words import STOP_WORDS
from notebook_memory.ranking.written_dates import (
    COUNTS,
    DAY,
    NUMBERS,
    UNIT_DAYS,
    WEEKDAYS,
    YEARS,
    Period,
    WrittenDate,
    count_of,
    find_dates,
    time_at,
)

__all__ = ["NUMBERS", "Mention", "Period", "find_periods", "mentions_in_note", "mentions_in_question", "periods_of"]

_MAX_DATES = 40
_MAX_PERIODS = 40
_REACH = 60  # characters beside a date in which the words that bear on it are looked for
_SOON = 61 * DAY  # a date with no year that comes within this time is the coming one
_WEEK = 7 * DAY
_ALSO_NAMES = frozenset({"jan", "april", "may", "june", "august"})


class _Side(NamedTuple):
    """Which side of a date some words mean."""

    is_later: bool
    includes_date: bool


_BEFORE = _Side(is_later=False, includes_date=False)
_UNTIL = _Side(is_later=False, includes_date=True)
_AFTER = _Side(is_later=True, includes_date=False)
_SINCE = _Side(is_later=True, includes_date=True)
_SIDES = {
    words: side
    for side, spellings in {
        _BEFORE: "before, prior to, earlier than",
        _UNTIL: "until, till, up to, up until, by, or before, no later than, not later than, not after",
        _AFTER: "after, later than",
        _SINCE: "since, or after, no earlier than, not earlier than, not before, starting, starting from",
    }.items()
    for words in spellings.split(", ")
}
_SHORT_STEPS = dict.fromkeys(("night", "evening", "morning"), 1) | dict.fromkeys(
    ("just", "right", "shortly", "soon"), 7
)
_STEP_DAYS = UNIT_DAYS | _SHORT_STEPS

# These patterns are compiled on first use, since most questions name no date.
_THE = r"(?:the )?"
_ORDINAL = r"(?:st|nd|rd|th)?"
_EDGE = r"(?:(?P<edge>start|beginning|end) )?"
_BOUND = (
    rf"\b(?:(?:the )?(?:last )?(?:(?P<count>[0-9]{{1,3}}|{'|'.join(COUNTS)}) )?"
    rf"(?P<step>{'|'.join([*_STEP_DAYS, *WEEKDAYS])})(?P<plural>s)? (?=before|after|prior))?"
    rf"(?P<side>{'|'.join(_SIDES)}) (?P<the>the )?{_EDGE}(?:(?:{'|'.join(WEEKDAYS)}),? )?$"
)
_OPENS_RANGE = rf"\b(?P<opener>from|between) {_THE}{_EDGE}$"
_TO = r"(?: (?:to|until|till|through|thru) | ?[-–—] ?)"
_FIRST_DAY = rf"\b(?:(?:between {_THE}(\d\d?){_ORDINAL} and )|(?:from {_THE})?(?<![-:.])(\d\d?){_ORDINAL}{_TO}){_THE}$"
_LAST_DAY = rf"(?:{_TO}| (?P<and>and) ){_THE}(?P<day>\d\d?){_ORDINAL}\b(?![:.]\d)(?:,? (?P<year>(?:19|20)\d\d)\b)?"
_ONWARDS = r",? (?:onwards?|on(?= *(?:$|[,.?!;]))|(?:or|and) later|to now|until now)\b"


class Mention(NamedTuple):
    """One or two dates, with the words that say how they are meant."""

    start: int  # where its words are in the text
    end: int
    periods: list[Period]  # what it may mean
    dates: list[Period]  # the same, but with the bound's own date in place of an open period
    is_bound: bool = False  # whether its dates only mark where the period starts or ends
    lacks_year: bool = False
    is_relative: bool = False  # to the day on which it is said


def find_periods(text: str, now: datetime) -> list[Period]:
    """The periods that a question may mean. `now` is in the owner's zone."""
    return periods_of(mentions_in_question(text, now))


def mentions_in_question(text: str, now: datetime) -> list[Mention]:
    """The times that a question names. A month with no year stands for that of any recent year.

    "Tomorrow" and "next week" are left to count as words, since a plan is seldom noted with its date.
    """
    today = _midnight(now)
    dates = [date for date in islice(find_dates(text, today), _MAX_DATES) if not date.is_ahead]
    return list(_mentions(text, dates, today))


def mentions_in_note(text: str, said: datetime) -> list[Mention]:
    """The times that a note names. `said` is in the owner's zone, and settles the year where the text gives none."""
    if said.year not in YEARS:
        return []  # it is a placeholder such as 0001-01-01, from which no days can be counted
    today = _midnight(said)
    mentions = _mentions(text, list(islice(find_dates(text, today), _MAX_DATES)), today)
    return [_around(mention, today) if mention.lacks_year else mention for mention in mentions]


def periods_of(mentions: list[Mention]) -> list[Period]:
    """All that the mentions may mean. Open periods narrow each other, as in "after March but before May"."""
    periods = [period for mention in mentions for period in mention.periods]
    if bounds := [period for period in periods if period.is_open]:
        shared = Period(max(one.start for one in bounds), min(one.end for one in bounds))
        if shared.start < shared.end:
            periods = [shared, *(period for period in periods if not period.is_open)]
    return periods[:_MAX_PERIODS]


def _midnight(moment: datetime) -> datetime:
    return datetime(moment.year, moment.month, moment.day, tzinfo=UTC)


def _latest(readings: list[Period], begun_by: float) -> Period:
    return next((one for one in readings if one.start <= begun_by), readings[-1])


def _around(mention: Mention, today: datetime) -> Mention:
    """Only the readings of this year, and the last one before or soon after today."""
    likeliest = _latest(mention.periods, today.timestamp() + _SOON)
    new_year = today.replace(month=1, day=1).timestamp()
    kept = [one for one in mention.periods if one == likeliest or 0 <= one.start - new_year < UNIT_DAYS["year"] * DAY]
    return mention._replace(periods=kept, dates=kept, lacks_year=False)


def _mentions(text: str, dates: list[WrittenDate], today: datetime) -> Iterator[Mention]:
    """It goes from the last date to the first, since a mention may take in the date before it."""
    taken_from = len(text)
    for place, date in reversed(list(enumerate(dates))):
        if date.end > taken_from or not date.readings:
            continue
        mention = _range(text, dates[place - 1], date) if place else None
        mention = mention or _days_of_month(text, date) or _bounded(text, date, today) or _plain(date)
        if mention:
            taken_from = mention.start
            yield mention


def _words_before(pattern: str, text: str, date: WrittenDate) -> re.Match[str] | None:
    return re.compile(pattern, re.I | re.A).search(text, max(date.start - _REACH, 0), date.start)


def _words_after(pattern: str, text: str, date: WrittenDate) -> re.Match[str] | None:
    return re.compile(pattern, re.I | re.A).match(text, date.end)


def _ends_phrase(text: str, end: int) -> bool:
    """Whether a month, a year or a number that ends here stands alone, unlike in "after 2000 requests"."""
    following = re.match(r"['’%-]|[.,]\d| (\w+)", text[end : end + _REACH])
    if following is None:
        return True
    word = following[1]
    return bool(word) and (word in STOP_WORDS or word[0].isupper())


def _plain(date: WrittenDate) -> Mention | None:
    if not date.is_sure:
        return None
    return Mention(
        date.start, date.end, date.readings, date.readings, lacks_year=date.lacks_year, is_relative=date.is_relative
    )


# Two dates


def _range(text: str, first: WrittenDate, last: WrittenDate) -> Mention | None:
    """Such as "from March to May 2023". Both ends are in it."""
    opening = _words_before(_OPENS_RANGE, text, first)
    link = " and " if opening and opening["opener"].lower() == "between" else _TO
    if not first.readings or not re.fullmatch(link + _THE + _EDGE, text[first.end : last.start], re.I):
        return None
    if not (last.is_sure or (opening and _ends_phrase(text, last.end))):
        return None
    opening = opening or _words_before(rf"\bsince {_THE}$", text, first)
    if not (opening or first.is_sure or first.lacks_year):
        return None
    periods = _joined(first, last)
    return Mention(
        start=opening.start() if opening else first.start,
        end=last.end,
        periods=periods,
        dates=periods,
        is_bound=True,
        lacks_year=first.lacks_year and last.lacks_year,
    )


def _joined(first: WrittenDate, last: WrittenDate) -> list[Period]:
    """An end with no year takes the one that makes the range shortest."""
    if first.lacks_year:
        pairs = [(_nearest_year(first.readings[0], end, step=-1), end) for end in last.readings]
    elif last.lacks_year:
        pairs = [(start, _nearest_year(last.readings[0], start, step=1)) for start in first.readings]
    else:
        pairs = [(first.readings[-1], last.readings[0])]
    return [Period(min(one.start, other.start), max(one.end, other.end)) for one, other in pairs]


def _nearest_year(date: Period, beside: Period, *, step: int) -> Period:
    """The date in the year of `beside`, or one `step` on if that would put it on the wrong side."""
    year = time_at(beside.start).year
    moved = _in_year(date, year)
    is_on_wrong_side = moved.start >= beside.end if step < 0 else moved.end <= beside.start
    return _in_year(date, year + step) if is_on_wrong_side else moved


def _in_year(date: Period, year: int) -> Period:
    """A day or a month, moved to another year."""
    start = time_at(date.start)
    moved = datetime(year, start.month, 1, tzinfo=UTC).timestamp() + (start.day - 1) * DAY
    return Period(moved, moved + date.length)


def _days_of_month(text: str, date: WrittenDate) -> Mention | None:
    """A range that names its month once: "between 3 and 10 March", or "March 3 to 10, 2026"."""
    if date.is_relative or date.readings[0].length != DAY:
        return None
    day = time_at(date.readings[0].start).day
    before = _words_before(_FIRST_DAY, text, date)
    if before and 0 < (more := day - int(before[1] or before[2])) < day:
        periods = [Period(one.start - more * DAY, one.end) for one in date.readings]
        return Mention(before.start(), date.end, periods, periods, is_bound=True, lacks_year=date.lacks_year)

    after = _words_after(_LAST_DAY, text, date)
    opening = _words_before(_OPENS_RANGE, text, date)
    if not after or not date.lacks_year or (after["and"] and not opening):
        return None
    if (more := int(after["day"]) - day) <= 0 or not _ends_phrase(text, after.end()):
        return None
    firsts = [_in_year(date.readings[0], int(after["year"]))] if after["year"] else date.readings
    periods = [Period(one.start, one.end + more * DAY) for one in firsts]
    start = opening.start() if opening else date.start
    return Mention(start, after.end(), periods, periods, is_bound=True, lacks_year=not after["year"])


# One date as a bound


def _bounded(text: str, date: WrittenDate, today: datetime) -> Mention | None:
    """Such as "before May 2023", "from 2023 on", or "the week after 9 May"."""
    if onwards := _words_after(_ONWARDS, text, date):
        opening = _words_before(_OPENS_RANGE, text, date)
        if opening or date.is_sure:
            return _open(date, _SINCE, today, start=opening.start() if opening else date.start, end=onwards.end())

    words = _words_before(_BOUND, text, date)
    if words is None or not _is_meant_as_bound(text, date, words):
        return None
    side = _side(text[date.start : date.end].lower(), words)
    if not words["step"]:
        return _open(date, side, today, start=words.start(), end=date.end)
    periods = [_near(one, side, words) for one in date.readings]
    return Mention(
        start=words.start(),
        end=date.end,
        periods=periods,
        dates=periods,
        is_bound=True,
        lacks_year=date.lacks_year,
        is_relative=date.is_relative,
    )


def _is_meant_as_bound(text: str, date: WrittenDate, words: re.Match[str]) -> bool:
    """Not in "after the May release", "after June left" or "a song by April"."""
    if date.is_sure:
        names_a_thing = bool(words["the"]) and not words["edge"] and not _ends_phrase(text, date.end)
        return not names_a_thing
    may_be_author = words["side"].lower() == "by" and text[date.start : date.end].lower() in _ALSO_NAMES
    return not words["the"] and not may_be_author and _ends_phrase(text, date.end)


def _side(date_words: str, words: re.Match[str]) -> _Side:
    """Some of May is "before the end of May", and some is "after mid May"."""
    side = _SIDES[words["side"].lower()]
    if words["edge"]:
        return side._replace(includes_date=(words["edge"].lower() == "end") != side.is_later)
    if date_words.startswith(("early", "mid") if side.is_later else ("mid", "late")):
        return side._replace(includes_date=True)
    return side


def _open(date: WrittenDate, side: _Side, today: datetime, *, start: int, end: int) -> Mention:
    """With no year, the date is the last such one. A deadline may also be one that comes soon."""
    bound = _latest(date.readings, today.timestamp() + (0 if side.is_later else _SOON))
    if side.is_later:
        period = Period(bound.start if side.includes_date else bound.end, math.inf)
    else:
        period = Period(-math.inf, bound.end if side.includes_date else bound.start)
    return Mention(start, end, [period], [bound], is_bound=True, is_relative=date.is_relative)


def _near(date: Period, side: _Side, words: re.Match[str]) -> Period:
    """The stretch beside a date that "the Friday before" or "two weeks after" reaches over."""
    step = words["step"].lower()
    if step in WEEKDAYS:
        first = date.end if side.is_later else date.start - _WEEK
        start = first + (WEEKDAYS.index(step) - time_at(first).weekday()) % len(WEEKDAYS) * DAY
        return Period(start, start + DAY)
    count = count_of((words["count"] or ("few" if words["plural"] else "a")).lower())
    length = max(count, 1) * _STEP_DAYS[step] * DAY
    return Period(date.end, date.end + length) if side.is_later else Period(date.start - length, date.start)
