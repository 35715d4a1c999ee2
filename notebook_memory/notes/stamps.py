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
_BLOCK_ID = r"\^[A-Za-z0-9-]+"  # Obsidian's, which only works as the last thing in its block
_ENDS_IN_BLOCK_ID = re.compile(rf"(?<=\S)\s++{_BLOCK_ID}$")
_MAX_BLOCK_ID = 200  # characters, with the space before it
BY_HAND = "edited by hand"  # the source of text that a person typed under a header which names another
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


def split_block_id(text: str) -> tuple[str, str]:
    """Return the text before a closing Obsidian block id, and that id with the space before it, or ""."""
    match = _ENDS_IN_BLOCK_ID.search(text, max(len(text) - _MAX_BLOCK_ID, 0)) if "^" in text else None
    return (text[: match.start()], match[0]) if match else (text, "")


def split_stamps(text: str) -> tuple[str, tuple[Stamp, ...]]:
    """Take the stamps off the end of a statement. Return the rest, with any block id, and the stamps in order."""
    if "`@" not in text:
        return text.rstrip(), ()
    text, block_id = split_block_id(text.rstrip())
    stamps: list[Stamp] = []
    # An offset moves back through the text, since a copy for each stamp would be slow where there are many.
    end = len(text)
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
    return text[:end] + block_id, tuple(stamps)


def only_stamps(line: str) -> tuple[Stamp, ...]:
    """Return the stamps of a line that holds nothing else, and none for any other line."""
    if not line.startswith("`@"):
        return ()
    rest, stamps = split_stamps(f" {line}")
    return () if rest else stamps


def is_block_id(line: str) -> bool:
    """Whether the line holds nothing but an Obsidian block id."""
    return bool(re.fullmatch(_BLOCK_ID, line.strip()))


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
    text, block_id = split_block_id(text.strip())
    first, *rest = text.split("\n")
    ending = render_stamps(stamps) + block_id.replace("\n", "\n  ")
    if not rest:
        return f"- {first} {ending}"
    indented = [f"  {line}" if line else "" for line in rest]
    return "\n".join([f"- {first}", *indented, f"  {ending}"])


def render_stamps(stamps: Iterable[Stamp]) -> str:
    """Write stamps as they stand in a note, one after the other."""
    return " ".join(stamp.render() for stamp in stamps)


def defuse(text: str) -> str:
    """Put a space into whatever would read as a stamp or a digest marker, so that it stays text."""
    if "`@" in text:
        stamp_at_line_end = _STAMP.pattern + rf"(?=(?:[^\S\n]+{_BLOCK_ID})?[^\S\n]*$)"
        text = re.sub(stamp_at_line_end, lambda stamp: "` " + stamp[0].removeprefix("`"), text, flags=re.M)
    if "<!--" in text:
        text = re.sub(r"(?m)^<!-- (?=/?notebook-memory:digest)", "<!--  ", text)
    return text
