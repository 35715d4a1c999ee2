"""Stamps: the code span that gives one statement its time, state and source."""

import re
from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from notebook_memory.notes.dates import format_time, parse_time
from notebook_memory.notes.fields import UNKNOWN_SOURCE

_STAMP = re.compile(r"`@(\d{4}-\d\d-\d\d(?:T[\d:.+Z-]{5,25})?) (confirmed|inferred)(?: ([^`\n]*))?`")
_ENCODED = {"%": "%25", "`": "%60", "\n": "%0A", "\r": "%0D"}
_DECODED = {code: char for char, code in _ENCODED.items()}
DIGEST_START = "<!-- notebook-memory:digest -->"
DIGEST_END = "<!-- /notebook-memory:digest -->"


class Stamp(NamedTuple):
    at: datetime
    confirmed: bool
    source: str

    def render(self) -> str:
        source = "".join(_ENCODED.get(char, char) for char in self.source)
        return f"`@{format_time(self.at)} {'confirmed' if self.confirmed else 'inferred'} {source}`"


def split_stamps(text: str) -> tuple[str, tuple[Stamp, ...]]:
    """Take the stamps off the end of a list item's text."""
    stamps: list[Stamp] = []
    end = len(text.rstrip())
    while end and text[end - 1] == "`":
        start = text.rfind("`", 0, end - 1)
        match = _STAMP.fullmatch(text, start, end) if start > 0 and text[start - 1].isspace() else None
        if not match:
            break
        try:
            at = parse_time(match[1])
        except ValueError:
            break
        source = re.sub("%(25|60|0A|0D)", lambda code: _DECODED[code[0]], match[3] or UNKNOWN_SOURCE)
        stamps.append(Stamp(at, match[2] == "confirmed", source))
        end = start
        while end and text[end - 1].isspace():
            end -= 1
    return text[:end], tuple(reversed(stamps))


def in_force(stamps: tuple[Stamp, ...]) -> Stamp:
    """The latest stamp, confirmed if any of them is."""
    if len(stamps) == 1:
        return stamps[0]
    return max(reversed(stamps), key=lambda stamp: stamp.at)._replace(confirmed=any(s.confirmed for s in stamps))


def render_statement(text: str, stamps: Iterable[Stamp]) -> str:
    first, *rest = text.strip().split("\n")
    marks = " ".join(stamp.render() for stamp in stamps)
    if not rest:
        return f"- {first} {marks}"
    return "\n".join([f"- {first}", *(f"  {line}" if line else "" for line in rest), f"  {marks}"])


def defuse(text: str) -> str:
    """Put a space into whatever would read as a stamp or a digest marker, so that it stays text."""
    if "`@" in text:
        text = re.sub(_STAMP.pattern + r"(?=[^\S\n]*$)", lambda match: "` " + match[0][1:], text, flags=re.M)
    return re.sub(r"(?m)^<!-- (?=/?notebook-memory:digest)", "<!--  ", text) if "<!--" in text else text
