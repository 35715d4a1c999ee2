"""When a note with no `updated` field was written, by its name and its properties.

A file's own time is the last resort, since every copy, clone and sync sets it anew.
"""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import lru_cache
from typing import NamedTuple

from notebook_memory.notes.dates import MONTH_NAMES, AmbiguousDate, parse_time
from notebook_memory.notes.header import Header
from notebook_memory.notes.header_lines import Field, Problem, plain_name
from notebook_memory.notes.names import generated_words, stem

# As Obsidian's plugins, Hugo, Jekyll and Claude Code name them. The last keeps its own under `metadata`.
_MODIFIED = ("modified", "date_modified", "last_modified", "last_modified_at", "lastmod", "modified_at", "updated_at")
_DATE = ("date",)
_CREATED = ("created", "date_created", "creation_date", "created_at")
_NAMES = frozenset((*_MODIFIED, *_DATE, *_CREATED))
_METADATA = "metadata"

_YEAR = r"(?:19|20)\d\d"
_MONTH_NAME = rf"(?:{'|'.join(name[:3] for name in MONTH_NAMES)})[a-z]{{0,6}}\.?"
_ORDINAL = r"\d\d?(?:st|nd|rd|th)?"
# These are compiled on first use, since most names hold no year.
_WHOLE_DAYS = (
    rf"(?<![\d.]){_YEAR}(?P<gap>[-_. ])\d\d(?P=gap)\d\d(?!\d)",
    rf"(?<![\d.]){_YEAR}-\d\d?-\d\d?(?![\d.])",
    rf"(?<![\d.])\d\d?(?P<gap>[-_.])\d\d?(?P=gap){_YEAR}(?!\d)",
    rf"{_YEAR}[年년] ?\d\d?[月월] ?\d\d?[日일]",
    rf"(?<![a-z]){_MONTH_NAME}[-_ ]{_ORDINAL},?[-_ ]{_YEAR}(?!\d)",
    rf"(?<![\w.]){_ORDINAL}\.?[-_ ]{_MONTH_NAME},?[-_ ]{_YEAR}(?!\d)",
    rf"(?<!\d){_YEAR}-{_MONTH_NAME}-\d\d(?!\d)",
    # Only at the start, as Obsidian's unique notes have it: elsewhere it is more often a version.
    rf"^{_YEAR}\d{{4}}(?=(?:t?\d{{4}}(?:\d\d)?)?(?![\da-z]))",
)
_DAY_IN_FOLDERS = rf"(?:^|/)({_YEAR})[-/](\d\d)(?:[- ][a-z]+)?/(\d\d)$"
_WEEK_OR_MONTH = rf"({_YEAR})-(w?)(\d\d)"
_BESIDE_A_DAY = r"[\W_]*(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*)?[\W_]*"
_HAS_YEAR = re.compile(_YEAR)


class PropertyTimes(NamedTuple):
    """The times that a header's own fields give."""

    modified: datetime | None = None
    date: datetime | None = None
    created: datetime | None = None
    doubts: tuple[Problem, ...] = ()  # about those that could mean two dates


class _NamedDay(NamedTuple):
    day: datetime
    is_whole_name: bool


def read_property_times(header: Header) -> PropertyTimes:
    """Read the properties that date a note. One that holds no date, such as a template's, is passed over."""
    times: dict[str, datetime] = {}
    doubts = []
    for field in _dating_fields(header):
        try:
            times.setdefault(field.name, parse_time(field.value))
        except AmbiguousDate as error:
            doubts.append(Problem(field.start + 1, f'"{field.name}: {field.value}" {error}'))
        except ValueError:
            continue
    modified, date, created = (
        next((times[name] for name in names if name in times), None) for names in (_MODIFIED, _DATE, _CREATED)
    )
    return PropertyTimes(modified=modified, date=date, created=created, doubts=tuple(doubts))


def may_date(name: str | None) -> bool:
    """Whether a field of this name can give a note its date."""
    return name in _NAMES or name == _METADATA


def _dating_fields(header: Header) -> Iterator[Field]:
    for field in header.fields:
        is_metadata = field.name == _METADATA and isinstance(field.value, dict)
        for name, value in field.value.items() if is_metadata else [(field.name, field.value)]:
            while isinstance(value, list) and len(value) == 1:  # as a link without quotes is read
                value = value[0]
            if isinstance(value, str) and plain_name(name) in _NAMES:
                yield field._replace(name=plain_name(name), value=value)


def implied_time(path: str, properties: PropertyTimes) -> datetime | None:
    """Return when the note at `path` was written, or None if neither its name nor its properties say.

    A daily note is of its day, whenever it was touched. Any other is as new as its last change.
    """
    named = _named_day(path) if _HAS_YEAR.search(path) else None
    if named and named.is_whole_name:
        return named.day
    return properties.modified or properties.date or (named.day if named else properties.created)


@lru_cache(maxsize=256)
def _named_day(path: str) -> _NamedDay | None:
    """By the file's name, or else by the nearest folder that has a day in its own."""
    name = "" if generated_words(path) else stem(path).lower()
    folders = path.lower().split("/")[:-1]
    if named := _day_in(name):
        return named
    if day := _day_in_folders("/".join([*folders, name])) or _first_day_of(name):
        return _NamedDay(day, is_whole_name=True)
    of_folder = next(filter(None, map(_day_in, reversed(folders))), None)
    return of_folder._replace(is_whole_name=False) if of_folder else None


def _day_in(name: str) -> _NamedDay | None:
    for pattern in _WHOLE_DAYS:
        match = re.search(pattern, name)
        if match and (day := _as_day(match[0])):
            rest = name[: match.start()] + name[match.end() :]
            return _NamedDay(day, is_whole_name=bool(re.fullmatch(_BESIDE_A_DAY, rest)))
    return None


def _day_in_folders(path: str) -> datetime | None:
    """As in "2026/03/02"."""
    match = re.search(_DAY_IN_FOLDERS, path)
    return _as_day("-".join(match.groups())) if match else None


def _first_day_of(name: str) -> datetime | None:
    """Of the week or month that a name such as "2026-w10" or "2026-03" is."""
    match = re.fullmatch(_WEEK_OR_MONTH, name)
    if match is None:
        return None
    year, is_week, number = match.groups()
    try:
        first = datetime.fromisocalendar(int(year), int(number), 1) if is_week else datetime(int(year), int(number), 1)
    except ValueError:
        return None
    return first.replace(tzinfo=UTC)


def _as_day(text: str) -> datetime | None:
    """None for a day that does not exist, or that could be either of two."""
    try:
        return parse_time(text.replace("_", "-"))
    except ValueError:
        return None
