"""The types that several methods of `Memory` take."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from types import EllipsisType
from typing import Any

When = date | str | None  # a date, a datetime, or text such as "2026-11-03"
Words = str | Iterable[str] | None  # a list, or one text with commas
Sources = str | Sequence[str] | None  # one, or any of several
Where = Mapping[str, Any] | None  # conditions on own fields
Places = str | Sequence[str]  # a path, "path:line", or a list of them
Project = str | EllipsisType | None  # a name; None for every project; left out for the memory's own
