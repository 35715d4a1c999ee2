"""The stretches of time that a question names: "in May 2023", "last week", "3 days ago"."""

import re
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import NamedTuple

from notebook_memory.notes.dates import MONTHS

WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()
NUMBERS = {
    word: n for n, word in enumerate("one two three four five six seven eight nine ten eleven twelve".split(), 1)
}
_COUNTS = NUMBERS | {"a": 1, "a couple of": 2, "couple of": 2, "a few": 3, "few": 3}
_SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}  # by their first month
_DAYS = {"day": 1, "week": 7, "weekend": 7, "month": 30, "year": 365}
_CUES = frozenset({*MONTHS, *_SEASONS, *WEEKDAYS, *_DAYS, "ago", "past", "last", "yesterday", "today", "tonight"})
_YEAR = r"(?:19|20)\d\d"
_YEARS_BACK = 10  # for a month that is named without its year
_MAX_PERIODS = 40
_DAY = timedelta(days=1)
_WEEK = timedelta(days=7)


class Period(NamedTuple):
    """A stretch of time in seconds. Its end is not in it."""

    start: float
    end: float


def find_periods(text: str, now: datetime) -> list[Period]:
    """The periods that a text may mean, in UTC. A month with no year gives one for each of the last ten years."""
    text = text.lower()
    if _CUES.isdisjoint(re.findall("[a-z]+", text)) and not re.search(_YEAR, text):
        return []  # most questions, which then need not wait for the pattern to compile
    today = now.astimezone(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    periods: list[Period] = []
    for match in _pattern().finditer(text):
        try:
            periods += _read(match, today)
        except (ValueError, OverflowError):
            continue  # such as "31 June": the words still count
    return periods[:_MAX_PERIODS]


@cache
def _pattern() -> re.Pattern[str]:
    month = "|".join(sorted(MONTHS, reverse=True))
    count = "|".join([r"\d{1,3}", *sorted(_COUNTS, reverse=True)])
    ordinal = r"(?:st|nd|rd|th)?\b"
    unit = "|".join(_DAYS)
    forms = [
        # 2023-05, 2023/5/9
        rf"(?P<iso>{_YEAR}[-/]\d\d?(?:[-/]\d\d?)?)",
        # in may, 9th of may, may 9, 2023
        rf"(?:(?P<cue>in|of|during|last|this|early|late|mid|since)[ -])?(?:(?P<day>\d\d?){ordinal}(?: of)? )?"
        rf"(?P<month>{month})\b\.?(?: (?P<day_after>\d\d?){ordinal})?(?:(?:,| of)? ?(?P<year>{_YEAR}))?",
        # summer of 2023
        rf"(?P<season>{'|'.join(_SEASONS)})(?: of)? (?P<season_year>{_YEAR})",
        # in 2023
        rf"(?:in|during|of) (?P<only_year>{_YEAR})(?![-/]\d)",
        # three days ago
        rf"(?P<count>{count}) (?P<unit>{unit})s? ago",
        # the last 2 weeks, past month
        rf"(?:past|the last|last(?= \d))(?: (?P<span>{count}))? (?P<span_unit>{unit})s?(?! of)",
        # last week, this friday
        rf"(?<!the )(?P<which>last|this) (?P<calendar>{unit}|{'|'.join(WEEKDAYS)})(?! of)",
        r"(?P<near>yesterday|last night|today|tonight)",
    ]
    return re.compile(rf"\b(?:{'|'.join(forms)})\b")


def _read(match: re.Match[str], today: datetime) -> list[Period]:
    """Raises ValueError for a date that does not exist."""
    if match["iso"]:
        return [_day_or_month(*map(int, re.split("[-/]", match["iso"])))]
    if match["month"]:
        return _named_month(match, today)
    if match["season"]:
        return _season(match["season"], int(match["season_year"]))
    if match["only_year"]:
        return [_months(int(match["only_year"]), 1, count=12)]
    return [_relative(match, today)]


def _between(start: datetime, end: datetime) -> Period:
    return Period(start.timestamp(), end.timestamp())


def _first_of(year: int, month: int) -> datetime:
    """Month 0 is the December before, and month 13 the January after."""
    return datetime(year + (month - 1) // 12, (month - 1) % 12 + 1, 1, tzinfo=UTC)


def _months(year: int, month: int, *, count: int) -> Period:
    return _between(_first_of(year, month), _first_of(year, month + count))


def _day_or_month(year: int, month: int, day: int | None = None) -> Period:
    start = datetime(year, month, day or 1, tzinfo=UTC)
    return _between(start, start + _DAY if day else _first_of(year, month + 1))


def _named_month(match: re.Match[str], today: datetime) -> list[Period]:
    month = MONTHS[match["month"]]
    written_day = match["day"] or match["day_after"]
    day = int(written_day) if written_day else None
    return [_day_or_month(year, month, day) for year in _years_meant(match, month, day, today)]


def _years_meant(match: re.Match[str], month: int, day: int | None, today: datetime) -> list[int]:
    if match["year"]:
        return [int(match["year"])]
    if match["cue"] == "last" and month >= today.month:
        return [today.year - 1]
    if match["cue"] in ("last", "this"):
        return [today.year]
    if not match["cue"] and not day:
        return []  # a bare "may" or "march" is no date
    years = range(today.year, today.year - _YEARS_BACK, -1)
    return [year for year in years if (month, day) != (2, 29) or year % 4 == 0]


def _season(name: str, year: int) -> list[Period]:
    """A year's winter may be the one that ends in it, or the one that begins in it."""
    years = [year - 1, year] if name == "winter" else [year]
    return [_months(one, _SEASONS[name], count=3) for one in years]


def _count(written: str) -> int:
    return _COUNTS.get(written) or int(written)


def _relative(match: re.Match[str], today: datetime) -> Period:
    if match["near"]:
        start = today - _DAY if match["near"] in ("yesterday", "last night") else today
        return _between(start, start + _DAY)
    if match["unit"]:
        length = _DAY * _DAYS[match["unit"]]
        middle = today + _DAY / 2 - length * _count(match["count"])
        return _between(middle - length / 2, middle + length / 2)
    if match["span_unit"]:
        length = _DAY * _DAYS[match["span_unit"]]
        return _between(today - length * _count(match["span"] or "1"), today + _DAY)
    return _on_calendar(match["calendar"], today, steps_back=1 if match["which"] == "last" else 0)


def _on_calendar(unit: str, today: datetime, *, steps_back: int) -> Period:
    if unit == "year":
        return _months(today.year - steps_back, 1, count=12)
    if unit == "month":
        return _months(today.year, today.month - steps_back, count=1)
    monday = today - _DAY * today.weekday()
    if unit in WEEKDAYS:
        start = monday + _DAY * WEEKDAYS.index(unit)
        if steps_back and start >= today:
            start -= _WEEK
        return _between(start, start + _DAY)
    week = monday - _WEEK * steps_back
    start = week + _DAY * WEEKDAYS.index("saturday") if unit == "weekend" else week
    # People say "last week" for the calendar week and for the last seven days alike.
    return _between(start, max(week + _WEEK, today - 3 * _DAY))
