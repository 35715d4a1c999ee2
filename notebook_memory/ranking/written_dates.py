"""The dates in a text, each by itself: "May 2023", "last week", "3 days ago". `periods.py` reads the words around them.

Times here are readings of the owner's clock, counted as if it were UTC. So every day has 24 hours.
"""

import math
import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import NamedTuple

from notebook_memory.notes.dates import MONTH_NAMES, MONTHS

DAY = 86_400  # seconds
WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()
NUMBERS = {
    word: n for n, word in enumerate("one two three four five six seven eight nine ten eleven twelve".split(), 1)
}
COUNTS = NUMBERS | {"a": 1, "a couple of": 2, "couple of": 2, "a few": 3, "few": 3}
UNIT_DAYS = {"day": 1, "week": 7, "weekend": 7, "month": 30, "year": 365}
YEARS = range(1900, 2100)
_YEAR = r"(?:19|20)\d\d"
_SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}  # by their first month
_DAYS_FROM_TODAY = {"yesterday": -1, "last night": -1, "today": 0, "tonight": 0, "tomorrow": 1}
_DAYS_FROM_TODAY |= {f"this {part}": 0 for part in ("morning", "afternoon", "evening")}
_STEPS = {"last": -1, "this": 0, "next": 1}
# Every date has one of these words, or a year.
CUES = frozenset(
    {*MONTHS, *WEEKDAYS, *UNIT_DAYS, "ago", "past", *(words.split()[-1] for words in _DAYS_FROM_TODAY), "last"}
)
_YEARS_BACK = 10  # for a month that is named without its year
_LONGEST_MONTH = 31
_DAY = timedelta(days=1)
_WEEK = timedelta(days=7)


class Period(NamedTuple):
    """A stretch of time in seconds of the owner's clock. Its end is not in it, and either side may be infinite."""

    start: float
    end: float

    @property
    def length(self) -> float:
        """In seconds."""
        return self.end - self.start

    @property
    def is_open(self) -> bool:
        """Whether it has only one bound."""
        return math.isinf(self.length)

    @property
    def anchor(self) -> float:
        """Its one bound, or else its middle."""
        if self.is_open:
            return self.end if math.isinf(self.start) else self.start
        return (self.start + self.end) / 2

    def overlaps(self, other: "Period") -> bool:
        """Whether the two have a moment in common."""
        return self.start < other.end and other.start < self.end

    def holds(self, other: "Period") -> bool:
        """Whether all of the other is in it."""
        return self.start <= other.start and other.end <= self.end


class WrittenDate(NamedTuple):
    """One date of a text."""

    start: int  # where its words are in the text
    end: int
    readings: list[Period]  # what it may mean, the latest first
    is_sure: bool  # False for a month or a year alone, which may be a name or a number
    lacks_year: bool
    is_relative: bool  # to the day on which it is said
    is_ahead: bool  # such as "tomorrow"


def find_dates(text: str, today: datetime) -> Iterator[WrittenDate]:
    """The dates in a text, in order. `today` is the midnight that began the day on which it is said."""
    if CUES.isdisjoint(re.findall("[a-z]+", text.lower())) and not re.search(_YEAR, text):
        return  # most questions, which then need not wait for the pattern to compile
    for match in _pattern().finditer(text):
        parts = {name: words.lower() for name, words in match.groupdict("").items()}
        try:
            readings = _read(parts, today)
        except (ValueError, OverflowError):
            continue  # such as "31 June": the words still count
        is_month_alone = bool(parts["month"]) and not any(parts[name] for name in ("cue", "day", "day_after", "year"))
        is_year_alone = bool(parts["only_year"]) and not parts["year_cue"]
        yield WrittenDate(
            start=match.start(),
            end=match.end(),
            readings=readings,
            is_sure=not (is_month_alone or is_year_alone),
            lacks_year=bool(parts["month"]) and not parts["year"] and parts["cue"] not in _STEPS,
            is_relative=any(parts[name] for name in ("near", "unit", "span_unit", "calendar")),
            is_ahead=parts["near"] == "tomorrow" or parts["which"] == "next",
        )


def time_at(seconds: float) -> datetime:
    """A start or an end of a period as a time. Unlike `fromtimestamp`, it takes those before 1970 on every system."""
    return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=seconds)


def words_for(period: Period, *, with_year: bool) -> list[str]:
    """The words with which a text would write the date of a period, in full or in digits."""
    date = time_at(period.anchor)
    days = period.length / DAY
    words = [str(date.year)] if with_year else []
    if days <= _LONGEST_MONTH:
        name = MONTH_NAMES[date.month - 1]
        words += [name, name[:3], f"{date.month:02}"]
    if days == 1:
        words += [f"{date.day:02}", *(f"{date.day}{ending}" for ending in ("", "st", "nd", "rd", "th"))]
    return words


@cache
def _pattern() -> re.Pattern[str]:
    month = "|".join(sorted(MONTHS, reverse=True))
    count = "|".join([r"\d{1,3}", *sorted(COUNTS, reverse=True)])
    ordinal = r"(?:st|nd|rd|th)?\b"
    unit = "|".join(UNIT_DAYS)
    forms = [
        # 2023-05, 2023/5/9, 2023-05-09T10:00
        rf"(?P<iso>{_YEAR}[-/]\d\d?(?:[-/]\d\d?)?)(?:t\d\d)?",
        # in may, 9th of may, may 9, 2023
        rf"(?:(?P<cue>in|of|during|last|this|early|late|mid)[ -])?(?:(?P<day>\d\d?){ordinal}(?: of)? )?"
        rf"(?P<month>{month})\b(?:\.? (?P<day_after>\d\d?){ordinal}(?!:\d))?(?:\.?(?:,| of)? ?(?P<year>{_YEAR}))?",
        # summer of 2023
        rf"(?P<season>{'|'.join(_SEASONS)})(?: of)? (?P<season_year>{_YEAR})",
        # in 2023
        rf"(?:(?P<year_cue>in|during|of) )?(?P<only_year>{_YEAR})(?![-/]\d)",
        # three days ago
        rf"(?P<count>{count}) (?P<unit>{unit})s? ago",
        # the last 2 weeks, past month
        rf"(?:past|the last|last(?= \d))(?: (?P<span>{count}))? (?P<span_unit>{unit})s?(?! of)",
        # last week, this friday; but her "last day" is no date
        rf"(?<!the )(?P<which>{'|'.join(_STEPS)}) (?!day\b)(?P<calendar>{unit}|{'|'.join(WEEKDAYS)})(?! of)",
        rf"(?P<near>{'|'.join(_DAYS_FROM_TODAY)})",
    ]
    return re.compile(rf"\b(?a:{'|'.join(forms)})\b", re.I)


def _read(parts: dict[str, str], today: datetime) -> list[Period]:
    """Raises ValueError for a date that does not exist."""
    if parts["iso"]:
        return [_day_or_month(*map(int, re.split("[-/]", parts["iso"])))]
    if parts["month"]:
        return _named_month(parts, today)
    if parts["season"]:
        return _season(parts["season"], int(parts["season_year"]))
    if parts["only_year"]:
        return [_months(int(parts["only_year"]), 1, count=12)]
    return [_relative(parts, today)]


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


def _named_month(parts: dict[str, str], today: datetime) -> list[Period]:
    month = MONTHS[parts["month"]]
    written_day = parts["day"] or parts["day_after"]
    day = int(written_day) if written_day else None
    return [_day_or_month(year, month, day) for year in _years_meant(parts, month, day, today)]


def _years_meant(parts: dict[str, str], month: int, day: int | None, today: datetime) -> list[int]:
    if parts["year"]:
        return [int(parts["year"])]
    if parts["cue"] == "last" and month >= today.month:
        return [today.year - 1]
    if parts["cue"] in _STEPS:
        return [today.year]
    years = range(today.year + 1, today.year - _YEARS_BACK, -1)
    return [year for year in years if (month, day) != (2, 29) or year % 4 == 0]


def _season(name: str, year: int) -> list[Period]:
    """A year's winter may be the one that begins in it, or the one that ends in it."""
    years = [year, year - 1] if name == "winter" else [year]
    return [_months(one, _SEASONS[name], count=3) for one in years]


def count_of(written: str) -> int:
    """The number for digits, or for one of `COUNTS`."""
    return COUNTS.get(written) or int(written)


def _relative(parts: dict[str, str], today: datetime) -> Period:
    if parts["near"]:
        start = today + _DAY * _DAYS_FROM_TODAY[parts["near"]]
        return _between(start, start + _DAY)
    if parts["unit"]:
        length = _DAY * UNIT_DAYS[parts["unit"]]
        middle = today + _DAY / 2 - length * count_of(parts["count"])
        return _between(middle - length / 2, middle + length / 2)
    if parts["span_unit"]:
        length = _DAY * UNIT_DAYS[parts["span_unit"]]
        return _between(today - length * count_of(parts["span"] or "1"), today + _DAY)
    return _on_calendar(parts["calendar"], today, steps=_STEPS[parts["which"]])


def _on_calendar(unit: str, today: datetime, *, steps: int) -> Period:
    if unit == "year":
        return _months(today.year + steps, 1, count=12)
    if unit == "month":
        return _months(today.year, today.month + steps, count=1)
    monday = today - _DAY * today.weekday()
    if unit in WEEKDAYS:
        start = monday + _DAY * WEEKDAYS.index(unit)
        if (start - today).days * steps <= 0:
            start += _WEEK * steps
        return _between(start, start + _DAY)
    week = monday + _WEEK * steps
    start = week + _DAY * WEEKDAYS.index("saturday") if unit == "weekend" else week
    # People say "last week" for the calendar week and for the last seven days alike.
    return _between(start, max(week + _WEEK, today - 3 * _DAY))
