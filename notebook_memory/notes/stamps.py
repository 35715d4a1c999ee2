"""Stamps: the code span that gives one statement its time, state and source."""

import re
from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from notebook_memory.notes.dates import format_time, parse_time
from notebook_memory.notes.fields import UNKNOWN_SOURCE
from notebook_memory.notes.replaced import SPAN, ReplacedBy, read_span
from notebook_memory.notes.spans import TIME, decoded, encoded

_STAMP = re.compile(rf"`@({TIME}) (confirmed|inferred)(?: ([^`\n]*))?`")
_BLOCK_ID = r"\^[A-Za-z0-9-]+"  # Obsidian's, which only works as the last thing in its block
_ENDS_IN_BLOCK_ID = re.compile(rf"(?<=\S)\s++{_BLOCK_ID}$")
_MAX_BLOCK_ID = 200  # characters, with the space before it
_SCHEDULED_TASK = r"(?: *\S+ )?\[.\] .*[📅⏳🛫➕✅❌🔁⏫🔼🔽🔺⏬]"
BY_HAND = "edited by hand"  # the source of text that a person typed under a header which names another
DIGEST_START = "<!-- notebook-memory:digest -->"
DIGEST_END = "<!-- /notebook-memory:digest -->"
# Sets a topic's replaced statements apart. Editors show a heading, but it names no subject, so it is read as a rule.
REPLACED_HEADING = "## No longer current <!-- notebook-memory:replaced -->"


class Stamp(NamedTuple):
    """When a statement was made, whether it is confirmed or only inferred, and where it came from."""

    at: datetime
    confirmed: bool
    source: str

    def render(self) -> str:
        """Return the code span that stands in a note, as in `@2026-11-03T09:30:00Z confirmed chat`."""
        state = "confirmed" if self.confirmed else "inferred"
        return f"`@{format_time(self.at)} {state} {encoded(self.source)}`"


def split_block_id(text: str) -> tuple[str, str]:
    """Return the text before a closing Obsidian block id, and that id with the space before it, or ""."""
    match = _ENDS_IN_BLOCK_ID.search(text, max(len(text) - _MAX_BLOCK_ID, 0)) if "^" in text else None
    return (text[: match.start()], match[0]) if match else (text, "")


def split_ending(text: str) -> tuple[str, tuple[Stamp, ...], ReplacedBy | None]:
    """Take a statement's ending off. Return the rest with any block id, its stamps in order, and what replaced it."""
    if "`@" not in text:
        return text.rstrip(), (), None
    text, block_id = split_block_id(text.rstrip())
    stamps: list[Stamp] = []
    replaced_by = None
    # An offset moves back through the text, since a copy for each stamp would be slow where there are many.
    end = len(text)
    while end and text[end - 1] == "`":
        start = text.rfind("`", 0, end - 1)
        if start <= 0 or not text[start - 1].isspace():
            break
        if stamp := _parse_stamp(text[start:end]):
            stamps.append(stamp)
        elif replacement := read_span(text[start:end]):
            replaced_by = replaced_by or replacement
        else:
            break
        end = start
        while end and text[end - 1].isspace():
            end -= 1
    stamps.reverse()
    return text[:end] + block_id, tuple(stamps), replaced_by


def split_stamps(text: str) -> tuple[str, tuple[Stamp, ...]]:
    """The same, for a caller who needs only the text and the stamps."""
    rest, stamps, _ = split_ending(text)
    return rest, stamps


def only_ending(line: str) -> tuple[tuple[Stamp, ...], ReplacedBy | None] | None:
    """Return the ending that a line is, if it holds nothing else."""
    if not line.startswith("`@"):
        return None
    rest, stamps, replaced_by = split_ending(f" {line}")
    return None if rest else (stamps, replaced_by)


def sources_named_in(text: str) -> list[str]:
    """Return the source of each stamp, wherever in the text it stands."""
    return [stamp.source for span in _STAMP.finditer(text) if (stamp := _parse_stamp(span[0]))]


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
    return Stamp(at, state == "confirmed", decoded(source or UNKNOWN_SOURCE))


def in_force(stamps: tuple[Stamp, ...]) -> Stamp:
    """Return the latest stamp, confirmed if any of them is. Of two with the same time, the last written counts."""
    if len(stamps) == 1:
        return stamps[0]
    latest = max(reversed(stamps), key=lambda stamp: stamp.at)
    return latest._replace(confirmed=any(stamp.confirmed for stamp in stamps))


def render_statement(
    text: str, stamps: Iterable[Stamp], replaced_by: ReplacedBy | None = None, *, marker: str = "-"
) -> str:
    """Write `text` as a stamped list item. After text of several lines, the stamps get a line of their own."""
    text, block_id = split_block_id(text.strip())
    first, *rest = text.split("\n")
    indent = " " * len(f"{marker} ")
    ending = render_stamps(stamps, replaced_by) + block_id.replace("\n", f"\n{indent}")
    if not rest and not is_scheduled_task(text):
        return f"{marker} {first} {ending}"
    indented = [indent + line if line else "" for line in rest]
    return "\n".join([f"{marker} {first}", *indented, indent + ending])


def is_scheduled_task(line: str) -> bool:
    """Whether it has the dates of Obsidian's Tasks plugin, which that reads only from the very end of the line."""
    return not line.isascii() and bool(re.match(_SCHEDULED_TASK, line))


def render_stamps(stamps: Iterable[Stamp], replaced_by: ReplacedBy | None = None) -> str:
    """Write stamps as they stand in a note, one after the other, and then what replaced their statement."""
    spans = [stamp.render() for stamp in stamps]
    if replaced_by:
        spans.append(replaced_by.as_span())
    return " ".join(spans)


def defuse(text: str) -> str:
    """Put a space into whatever would read as a stamp or a marker, so that it stays text."""
    if "`@" in text:
        stamp_at_line_end = rf"(?:{_STAMP.pattern}|{SPAN.pattern})(?=(?:[^\S\n]+{_BLOCK_ID})?[^\S\n]*$)"
        text = re.sub(stamp_at_line_end, lambda stamp: "` " + stamp[0].removeprefix("`"), text, flags=re.M)
    if "<!--" in text:
        text = re.sub(r"(?m)^<!-- (?=/?notebook-memory:digest)", "<!--  ", text)
        text = text.replace(REPLACED_HEADING, REPLACED_HEADING.replace("<!-- ", "<!--  "))
    return text
