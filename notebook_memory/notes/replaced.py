"""What says, in a note, that a statement no longer holds and which one has taken its place.

It is one header line or one code span, so that a person can read it and take it out again:

    replaced_by: moved-to-vitest-c4f09a.md#1a2b3c4d since 2026-11-03T09:30:00Z
    - Tests run on Jest. `@2026-11-03T09:30:00Z replaced by moved-to-vitest-c4f09a.md#1a2b3c4d`
"""

import re
from datetime import datetime
from typing import NamedTuple

from notebook_memory.notes.dates import format_time, parse_time
from notebook_memory.notes.spans import TIME, decoded, encoded

# It is not in the table of fields, since people have fields of this name. Only a value in the exact form counts.
FIELD = "replaced_by"
# These stand in place of a path.
NOTHING = "nothing"  # it has simply ended
FORGOTTEN = "forgotten"  # its successor was forgotten, and nobody has said yet what holds now
TAG_SHIFT = 32  # a tag is the upper half of a fingerprint

_SUCCESSOR = rf"(?P<path>[^`\n]+\.(?i:md|markdown)|{NOTHING}|{FORGOTTEN})(?:#(?P<tag>[0-9a-f]{{8}}))?"
SPAN = re.compile(rf"`@(?P<since>{TIME}) replaced by {_SUCCESSOR}`")
_VALUE = re.compile(rf"{_SUCCESSOR} since (?P<since>{TIME})")


class ReplacedBy(NamedTuple):
    """Since when a statement no longer holds, and where its successor was when that was recorded."""

    since: datetime
    path: str  # inside the notebook; or NOTHING or FORGOTTEN
    tag: int | None = None  # tells the successor from its note's other statements; None for a whole note

    @property
    def names_a_note(self) -> bool:
        """Whether its path is one."""
        return self.path not in (NOTHING, FORGOTTEN)

    def as_span(self) -> str:
        """The code span that ends a statement."""
        return f"`@{format_time(self.since)} replaced by {self._successor()}`"

    def as_value(self) -> str:
        """The value of the header's field."""
        return f"{self._successor()} since {format_time(self.since)}"

    def _successor(self) -> str:
        return encoded(self.path) + ("" if self.tag is None else f"#{self.tag:08x}")


def tag_of(fingerprint: int) -> int:
    """The tag of the statement with this fingerprint."""
    return fingerprint >> TAG_SHIFT


def read_span(code_span: str) -> ReplacedBy | None:
    """None for any other code span."""
    return _read(SPAN.fullmatch(code_span))


def read_value(value: object) -> ReplacedBy | None:
    """None for any other value of the field."""
    return _read(_VALUE.fullmatch(value)) if isinstance(value, str) else None


def defused_value(name: str, value: str) -> str:
    """Put a space into the value of a caller's own field where it would name a successor, so that it stays text."""
    if name.lower() != FIELD or not read_value(value):
        return value
    successor, _, since = value.rpartition(" since ")
    return f"{successor}  since {since}"


def _read(match: re.Match[str] | None) -> ReplacedBy | None:
    if match is None:
        return None
    try:
        since = parse_time(match["since"])
    except ValueError:
        return None
    return ReplacedBy(since, decoded(match["path"]), int(match["tag"], 16) if match["tag"] else None)
