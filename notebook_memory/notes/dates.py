"""Dates in the usual unambiguous spellings. With no zone, UTC."""

import re
from datetime import UTC, date, datetime, timedelta

from notebook_memory.errors import InvalidInput

MONTH_NAMES = "january february march april may june july august september october november december".split()
MONTHS = {name[:size]: number for number, name in enumerate(MONTH_NAMES, 1) for size in (3, 9)} | {"sept": 9}
_WEEKDAY = r"\(?\b(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\b[.,)]*"
_CLOCK = (
    r"(?:,?\s+(?:at\s+)?|t)(\d\d?):(\d\d)(?::(\d\d)(?:[.,]\d+)?)?\s*(?:([ap])\.?m\.?)?"
    r"\s*(?:z|utc|gmt)?\s*(?:([+-])(\d\d?):?(\d\d)?)?$"
)
_NOT_A_DATE = "is not a date; write it as 2026-11-03"


def utc_now() -> datetime:
    return datetime.now(UTC)


def format_time(moment: datetime) -> str:
    return moment.astimezone(UTC).replace(tzinfo=None).isoformat(timespec="seconds") + "Z"


def parse_time(text: str) -> datetime:
    """Raises ValueError with words that can follow the quoted value."""
    try:
        try:
            moment = datetime.fromisoformat(text)
        except ValueError:
            moment = _spelled_out(text.strip().lower())
        moment = moment.replace(tzinfo=UTC) if moment.tzinfo is None else moment.astimezone(UTC)
    except _Ambiguous:
        raise
    except (ValueError, OverflowError, KeyError):
        raise ValueError(_NOT_A_DATE) from None
    return moment


def as_time(value: object, name: str, *, end_of_day: bool = False) -> datetime:
    """An argument as a time. With `end_of_day`, a bare date stands for its last moment."""
    if not isinstance(value, str | date):
        raise InvalidInput(f"{name} must be a date, such as 2026-11-03")
    text = value if isinstance(value, str) else value.isoformat()
    try:
        moment = parse_time(text)
    except ValueError as error:
        raise InvalidInput(f'{name}: "{text[:80]}" {error}') from None
    if end_of_day and ":" not in text and moment.time() == datetime.min.time():
        return moment.replace(hour=23, minute=59, second=59, microsecond=999_999)
    return moment


class _Ambiguous(ValueError):
    pass


def _spelled_out(text: str) -> datetime:
    if len(text) > 80:
        raise ValueError
    if re.fullmatch(r"\d{10}(\d{3}|\.\d+)?", text):
        return datetime.fromtimestamp(int(text[:10]), UTC)
    text = " ".join(re.sub(_WEEKDAY, " ", text.strip("[]")).split())
    clock = re.search(_CLOCK, text)
    day = _day(text[: clock.start()] if clock else text)
    if not clock:
        return day
    hour, minute, second, half, sign, zone_hours, zone_minutes = clock.groups()
    hours = int(hour) % 12 + 12 * (half == "p") if half else int(hour)
    offset = timedelta(hours=int(zone_hours or 0), minutes=int(zone_minutes or 0))
    return day.replace(hour=hours, minute=int(minute), second=int(second or 0)) - (-offset if sign == "-" else offset)


def _day(text: str) -> datetime:
    parts = re.findall(r"\d+|[a-z]+", re.sub(r"(?<=\d)(st|nd|rd|th)\b|\bof\b", "", text))
    first, second, third = parts
    if len(first) == 4 and first.isdigit():
        return datetime(int(first), int(MONTHS.get(second, second)), int(third), tzinfo=UTC)
    if len(third) != 4:
        raise ValueError
    if first in MONTHS or second in MONTHS:
        month, day = (MONTHS[first], int(second)) if first in MONTHS else (MONTHS[second], int(first))
    elif int(first) > 12 or int(first) == int(second) or ("." in text and int(second) <= 12):
        day, month = int(first), int(second)
    elif int(second) > 12:
        month, day = int(first), int(second)
    else:
        raise _Ambiguous("could be day first or month first; write it as 2026-11-03")
    return datetime(int(third), month, day, tzinfo=UTC)
