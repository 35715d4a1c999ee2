"""What a header's fields mean."""

import re
from collections.abc import Callable
from datetime import datetime
from typing import Any, NamedTuple

from notebook_memory.notes.dates import parse_time
from notebook_memory.notes.header import KNOWN, Header, Problem
from notebook_memory.settings import as_bool

UNKNOWN_SOURCE = "unknown"


class Fields(NamedTuple):
    owners: tuple[str, ...] = ()  # every `owner` line counts, so a second one cannot unlock a note
    source: str | None = None
    confirmed: bool = False
    updated: datetime | None = None
    author: str | None = None
    key: str | None = None
    kind: str | None = None
    title: str | None = None
    tags: tuple[str, ...] = ()
    applies_to: str | None = None
    importance: int = 3
    pinned: bool = False
    expires: datetime | None = None
    verify: str | None = None
    merge: bool = True
    merged_from: tuple[str, ...] = ()
    sealed: bool = False
    replaces: str | None = None


def _text(value: Any) -> str:
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return ", ".join(value)
    if not isinstance(value, str):
        raise ValueError("is not text; write one value on the line")
    return value


def _flag(value: Any) -> bool:
    try:
        return as_bool(value)
    except ValueError:
        raise ValueError("is not true or false; write one of those") from None


def _confirmed(value: Any) -> bool:
    try:
        return as_bool(value)
    except ValueError:
        try:
            return bool(parse_time(_text(value)))
        except ValueError:
            raise ValueError("is not true, false or a date, so it counts as false; write true or false") from None


def _importance(value: Any) -> int:
    if not re.fullmatch(r"[1-5](\.0)?", _text(value)):
        raise ValueError("is not a number from 1 to 5; write one of those")
    return int(_text(value)[0])


def _items(value: Any) -> tuple[str, ...]:
    return tuple(_text(item) for item in value) if isinstance(value, list) else (_text(value),)


def read_tags(value: Any) -> tuple[str, ...]:
    """Tags from a list, a comma string, "#a #b" or a JSON string."""
    if isinstance(value, str):
        value = [tag.strip().strip("\"'") for tag in re.split(r"[,;]|\s(?=#)", value.strip().strip("[]"))]
    return tuple(dict.fromkeys(tag for item in _items(value) if (tag := item.strip().lstrip("#"))))


_READERS: dict[str, Callable[[Any], Any]] = {
    "confirmed": _confirmed,
    "updated": lambda value: parse_time(_text(value)),
    "expires": lambda value: None if _text(value).lower() == "never" else parse_time(_text(value)),
    "kind": lambda value: _text(value).strip().lower(),
    "tags": read_tags,
    "importance": _importance,
    "pinned": _flag,
    "merge": _flag,
    "sealed": _flag,
    "merged_from": _items,
}


def read_fields(header: Header) -> tuple[Fields, list[Problem]]:
    values: dict[str, Any] = {}
    owners: list[str] = []
    problems = list(header.problems)
    for name, start, _, value in header.fields:
        if name not in KNOWN or not value:
            continue
        try:
            read = (_READERS.get(name) or _text)(value)
        except ValueError as error:
            shown = f"{name}: {value[:60]}" if isinstance(value, str) else name
            problems.append(Problem(start + 1, f'"{shown}" {error}'))
            owners += ["?"] * (name == "owner")
            continue
        if name == "owner":
            owners.append(read)
        elif values.setdefault(name, read) != read:
            problems.append(Problem(start + 1, f'"{name}" is given twice and the first counts; remove one'))
    return Fields(tuple(owners), **values), problems


def same_key(key: str) -> str:
    """The form in which keys are compared: case and outer spaces do not count."""
    return key.strip().casefold()
