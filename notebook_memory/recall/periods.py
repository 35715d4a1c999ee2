"""The stretches of time that a question names: "in May 2023", "last week", "3 days ago"."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from functools import cache

from notebook_memory.notes.dates import MONTHS

Period = tuple[float, float]  # seconds; the end is not in it
WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()
NUMBERS = {
    word: n for n, word in enumerate("one two three four five six seven eight nine ten eleven twelve".split(), 1)
}
_COUNTS = NUMBERS | {"a": 1, "a couple of": 2, "couple of": 2, "a few": 3, "few": 3}
_SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}
_DAYS = {"day": 1, "week": 7, "weekend": 7, "month": 30, "year": 365}
_CUES = frozenset({*MONTHS, *_SEASONS, *WEEKDAYS, *_DAYS, "ago", "past", "last", "yesterday", "today", "tonight"})
_YEARS_BACK = 10  # for a month that is named without its year


@cache
def _pattern() -> re.Pattern[str]:
    month, count = "|".join(sorted(MONTHS, reverse=True)), "|".join([r"\d{1,3}", *sorted(_COUNTS, reverse=True)])
    year, day, unit = r"(?:19|20)\d\d", r"(?:st|nd|rd|th)?\b", "|".join(_DAYS)
    return re.compile(
        rf"\b(?:(?P<iso>{year}[-/]\d\d?(?:[-/]\d\d?)?)"
        rf"|(?:(?P<cue>in|of|during|last|this|early|late|mid|since)[ -])?(?:(?P<day>\d\d?){day}(?: of)? )?"
        rf"(?P<month>{month})\b\.?(?: (?P<day2>\d\d?){day})?(?:(?:,| of)? ?(?P<year>{year}))?"
        rf"|(?P<season>{'|'.join(_SEASONS)})(?: of)? (?P<season_year>{year})"
        rf"|(?:in|during|of) (?P<only_year>{year})(?![-/]\d)"
        rf"|(?P<count>{count}) (?P<unit>{unit})s? ago"
        rf"|(?:past|the last|last(?= \d))(?: (?P<span>{count}))? (?P<span_unit>{unit})s?(?! of)"
        rf"|(?<!the )(?P<which>last|this) (?P<calendar>{unit}|{'|'.join(WEEKDAYS)})(?! of)"
        rf"|(?P<near>yesterday|last night|today|tonight))\b"
    )


def find_periods(text: str, now: datetime) -> list[Period]:
    text = text.lower()
    if _CUES.isdisjoint(re.findall("[a-z]+", text)) and not re.search(r"(19|20)\d\d", text):
        return []
    today = now.astimezone(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    periods: list[Period] = []
    for match in _pattern().finditer(text):
        try:
            periods += [(start.timestamp(), end.timestamp()) for start, end in _read(match, today)]
        except (ValueError, OverflowError):
            continue  # such as "31 June": the words still count
    return periods[:40]


def _month(year: int, month: int) -> datetime:
    return datetime(year + (month - 1) // 12, (month - 1) % 12 + 1, 1, tzinfo=UTC)


def _dated(year: int, month: int, day: int | None) -> tuple[datetime, datetime]:
    start = datetime(year, month, day or 1, tzinfo=UTC)
    return start, start + timedelta(1) if day else _month(year, month + 1)


def _read(match: re.Match[str], today: datetime) -> Iterator[tuple[datetime, datetime]]:
    if match["iso"]:
        year, month, *days = map(int, re.split("[-/]", match["iso"]))
        yield _dated(year, month, days[0] if days else None)
    elif match["month"]:
        month, day = MONTHS[match["month"]], int(match["day"] or match["day2"] or 0)
        if match["year"]:
            yield _dated(int(match["year"]), month, day)
        elif match["cue"] in ("last", "this"):
            yield _dated(today.year - (match["cue"] == "last" and month >= today.month), month, day)
        elif match["cue"] or day:  # a bare "may" or "march" is no date
            years = range(today.year, today.year - _YEARS_BACK, -1)
            yield from (_dated(year, month, day) for year in years if (month, day) != (2, 29) or year % 4 == 0)
    elif match["season"]:
        year, month = int(match["season_year"]), _SEASONS[match["season"]]
        yield from ((_month(y, month), _month(y, month + 3)) for y in {year, year - (month == 12)})
    elif match["only_year"]:
        yield _month(int(match["only_year"]), 1), _month(int(match["only_year"]), 13)
    else:
        yield _relative(match, today)


def _relative(match: re.Match[str], today: datetime) -> tuple[datetime, datetime]:
    day = timedelta(1)
    if match["near"]:
        start = today - day * (match["near"] in ("yesterday", "last night"))
        return start, start + day
    if match["unit"]:
        length = day * _DAYS[match["unit"]]
        middle = today + day / 2 - length * (_COUNTS.get(match["count"]) or int(match["count"]))
        return middle - length / 2, middle + length / 2
    if match["span_unit"]:
        count = _COUNTS.get(match["span"]) or int(match["span"] or 1)
        return today - day * count * _DAYS[match["span_unit"]], today + day
    back, unit = match["which"] == "last", match["calendar"]
    if unit == "year":
        return _month(today.year - back, 1), _month(today.year - back, 13)
    if unit == "month":
        return _month(today.year, today.month - back), _month(today.year, today.month - back + 1)
    monday = today - day * today.weekday()
    if unit in WEEKDAYS:
        start = monday + day * WEEKDAYS.index(unit)
        start -= 7 * day * (back and start >= today)
        return start, start + day
    # People say "last week" for the calendar week and for the last seven days alike.
    start = monday - 7 * day * back
    return start + 5 * day * (unit == "weekend"), max(start + 7 * day, today - 3 * day)
