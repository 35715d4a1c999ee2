"""Dates in the usual unambiguous spellings. With no zone, UTC."""

import re
from datetime import UTC, date, datetime, timedelta

from notebook_memory.errors import InvalidInput
from notebook_memory.notes.zones import Zone, instant_of

MONTH_NAMES = "january february march april may june july august september october november december".split()
# A month's number by its name, whole or short.
MONTHS = {spelling: number for number, name in enumerate(MONTH_NAMES, 1) for spelling in (name[:3], name)} | {"sept": 9}
# These patterns are compiled on first use, since nearly every date is in ISO form and needs none.
_WEEKDAY = r"\(?\b(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\b[.,)]*"
_CLOCK = (
    r"(?:,?\s+(?:at\s+)?|t)(\d\d?):(\d\d)(?::(\d\d)(?:[.,]\d+)?)?\s*(?:([ap])\.?m\.?)?"
    r"\s*(?:z|utc|gmt)?\s*(?:([+-])(\d\d?):?(\d\d)?)?$"
)
_UNIX_TIME = r"\d{10}(\d{3}|\.\d+)?"  # seconds, then perhaps milliseconds or a fraction
_UNIX_SECONDS_DIGITS = 10
_FILLER = r"(?<=\d)(st|nd|rd|th)\b|\bof\b"  # as in "3rd of May"
_YEAR_DIGITS = 4
_LAST_MONTH = 12
_NOON = 12
_MAX_DATE_LENGTH = 80
_NOT_A_DATE = "is not a date; write it as 2026-11-03"


class AmbiguousDate(ValueError):
    """The text could mean two dates, which deserves other advice than a text that means none."""


def utc_now() -> datetime:
    """Return the present moment as an aware time in UTC."""
    return datetime.now(UTC)


def format_time(moment: datetime) -> str:
    """Write a time as notes store it: in UTC and to the second, as in 2026-11-03T09:30:00Z."""
    return moment.astimezone(UTC).replace(tzinfo=None).isoformat(timespec="seconds") + "Z"


def parse_time(text: str) -> datetime:
    """Read a date, with or without a time of day, and return it in UTC.

    Raises ValueError with words that can follow the quoted value.
    """
    try:
        try:
            moment = datetime.fromisoformat(text)
        except ValueError:
            moment = _parse_spelled_out(text.strip().lower())
        return moment.replace(tzinfo=UTC) if moment.tzinfo is None else moment.astimezone(UTC)
    except AmbiguousDate:
        raise
    except (ValueError, OverflowError, KeyError):
        raise ValueError(_NOT_A_DATE) from None


def as_time(value: object, name: str, *, end_of_day: bool = False, zone: Zone = UTC) -> datetime:
    """Read a caller's argument as a time, or raise InvalidInput under the argument's `name`.

    A bare date stands for its first moment in `zone`, or with `end_of_day` for its last.
    """
    if not isinstance(value, str | date):
        raise InvalidInput(f"{name} must be a date, such as 2026-11-03")
    text = value if isinstance(value, str) else value.isoformat()
    try:
        moment = parse_time(text)
    except ValueError as error:
        raise InvalidInput(f'{name}: "{text[:_MAX_DATE_LENGTH]}" {error}') from None
    is_bare_date = ":" not in text and moment.time() == datetime.min.time()
    if not is_bare_date or re.fullmatch(_UNIX_TIME, text):
        return moment
    if end_of_day:
        moment = moment.replace(hour=23, minute=59, second=59, microsecond=999_999, fold=1)
    return instant_of(moment, zone)


def _parse_spelled_out(text: str) -> datetime:
    """Read lower-case text that is not in ISO form, such as "tue, 3 nov 2026 at 9:30 pm" or a Unix time."""
    if len(text) > _MAX_DATE_LENGTH:
        raise ValueError
    if re.fullmatch(_UNIX_TIME, text):
        return datetime.fromtimestamp(int(text[:_UNIX_SECONDS_DIGITS]), UTC)
    text = " ".join(re.sub(_WEEKDAY, " ", text.strip("[]")).split())
    clock = re.search(_CLOCK, text)
    if clock is None:
        return _parse_day(text)
    return _at_time_of_day(_parse_day(text[: clock.start()]), clock)


def _at_time_of_day(day: datetime, clock: re.Match[str]) -> datetime:
    """The moment on `day` that a match of `_CLOCK` names, moved from its zone to UTC."""
    hour, minute, second, half_of_day, sign, zone_hours, zone_minutes = clock.groups("0")
    hours = int(hour)
    if half_of_day == "a":
        hours = hours % _NOON
    elif half_of_day == "p":
        hours = hours % _NOON + _NOON
    local = day.replace(hour=hours, minute=int(minute), second=int(second))
    offset = timedelta(hours=int(zone_hours), minutes=int(zone_minutes))
    return local + offset if sign == "-" else local - offset


def _parse_day(text: str) -> datetime:
    """Read a year, a month and a day. The year comes first or last, and has all its digits."""
    first, second, third = re.findall(r"\d+|[a-z]+", re.sub(_FILLER, "", text))
    if len(first) == _YEAR_DIGITS and first.isdigit():
        return datetime(int(first), int(MONTHS.get(second, second)), int(third), tzinfo=UTC)
    if len(third) != _YEAR_DIGITS:
        raise ValueError
    if first in MONTHS:
        month = MONTHS[first]
        day = int(second)
    elif second in MONTHS:
        month = MONTHS[second]
        day = int(first)
    elif _is_day_first(int(first), int(second), dotted="." in text):
        month = int(second)
        day = int(first)
    else:
        month = int(first)
        day = int(second)
    return datetime(int(third), month, day, tzinfo=UTC)


def _is_day_first(first: int, second: int, *, dotted: bool) -> bool:
    """Tell which of two numbers is the day, or raise `AmbiguousDate`. By custom, a date with dots has the day first."""
    if first > _LAST_MONTH or first == second:
        return True
    if second > _LAST_MONTH:
        return False
    if dotted:
        return True
    raise AmbiguousDate("could be day first or month first; write it as 2026-11-03")
