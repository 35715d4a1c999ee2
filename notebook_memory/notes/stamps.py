"""Stamps: the code span that gives one statement its time, state and source."""

import re
from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from notebook_memory.notes.dates import format_time, parse_time
from notebook_memory.notes.fields import UNKNOWN_SOURCE

_STAMP = re.compile(r"`@(\d{4}-\d\d-\d\d(?:T[\d:.+Z-]{5,25})?) (confirmed|inferred)(?: ([^`\n]*))?`")
# A source is percent-encoded where it would end the code span or the line.
_ENCODED = {"%": "%25", "`": "%60", "\n": "%0A", "\r": "%0D"}
_DECODED = {code: char for char, code in _ENCODED.items()}
DIGEST_START = "<!-- notebook-memory:digest -->"
DIGEST_END = "<!-- /notebook-memory:digest -->"


class Stamp(NamedTuple):
    """When a statement was made, whether it is confirmed or only inferred, and where it came from."""

    at: datetime
    confirmed: bool
    source: str

    def render(self) -> str:
        """Return the code span that stands in a note, as in `@2026-11-03T09:30:00Z confirmed chat`."""
        state = "confirmed" if self.confirmed else "inferred"
        source = "".join(_ENCODED.get(char, char) for char in self.source)
        return f"`@{format_time(self.at)} {state} {source}`"


def split_stamps(text: str) -> tuple[str, tuple[Stamp, ...]]:
    """Take the stamps off the end of a list item's text. Return the rest, and the stamps in their written order."""
    stamps: list[Stamp] = []
    # An offset moves back through the text, since a copy for each stamp would be slow where there are many.
    end = len(text.rstrip())
    while end and text[end - 1] == "`":
        start = text.rfind("`", 0, end - 1)
        follows_space = start > 0 and text[start - 1].isspace()
        stamp = _parse_stamp(text[start:end]) if follows_space else None
        if stamp is None:
            break
        stamps.append(stamp)
        end = start
        while end and text[end - 1].isspace():
            end -= 1
    stamps.reverse()
    return text[:end], tuple(stamps)


def _parse_stamp(code_span: str) -> Stamp | None:
    """Return None for a code span that is no stamp, or whose date does not exist."""
    match = _STAMP.fullmatch(code_span)
    if match is None:
        return None
    time, state, source = match.groups()
    try:
        at = parse_time(time)
    except ValueError:
        return None
    return Stamp(at, state == "confirmed", _decode_source(source or UNKNOWN_SOURCE))


def _decode_source(source: str) -> str:
    if "%" not in source:
        return source
    return re.sub("%(25|60|0A|0D)", lambda code: _DECODED[code[0]], source)


def in_force(stamps: tuple[Stamp, ...]) -> Stamp:
    """Return the latest stamp, confirmed if any of them is. Of two with the same time, the last written counts."""
    if len(stamps) == 1:
        return stamps[0]
    latest = max(reversed(stamps), key=lambda stamp: stamp.at)
    return latest._replace(confirmed=any(stamp.confirmed for stamp in stamps))


def render_statement(text: str, stamps: Iterable[Stamp]) -> str:
    """Write `text` as a stamped list item. After text of several lines, the stamps get a line of their own."""
    first, *rest = text.strip().split("\n")
    rendered = " ".join(stamp.render() for stamp in stamps)
    if not rest:
        return f"- {first} {rendered}"
    indented = [f"  {line}" if line else "" for line in rest]
    return "\n".join([f"- {first}", *indented, f"  {rendered}"])


def defuse(text: str) -> str:
    """Put a space into whatever would read as a stamp or a digest marker, so that it stays text."""
    if "`@" in text:
        stamp_at_line_end = _STAMP.pattern + r"(?=[^\S\n]*$)"
        text = re.sub(stamp_at_line_end, lambda stamp: "` " + stamp[0].removeprefix("`"), text, flags=re.M)
    if "<!--" in text:
        text = re.sub(r"(?m)^<!-- (?=/?notebook-memory:digest)", "<!--  ", text)
    return text
