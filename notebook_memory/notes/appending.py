"""The lines that `append` adds to a note, written as a person would write them there."""

import re
from typing import NamedTuple

from notebook_memory.notes.blocks import Block, split_blocks
from notebook_memory.notes.comments import with_comments_as_text
from notebook_memory.notes.document import Document
from notebook_memory.notes.stamps import Stamp, render_statement

_MARKER = re.compile(r" *([-*+]|\d{1,9}[.)]|#{1,6})(?:[ \t]|$)")
_BULLETS = ("-", "*", "+")


class Addition(NamedTuple):
    """One list item or heading to add."""

    text: str
    marker: str  # a bullet, a number with its dot, or a heading's hashes

    @property
    def is_heading(self) -> bool:
        """Whether it is one, and so takes no stamp."""
        return self.marker.startswith("#")


def additions_for(text: str, path: str, document: Document) -> list[Addition]:
    """Return what a caller's text will be in this note. A list is its items and headings, and all else is one item.

    Bullets take the character of the list that they join. What would open a comment is escaped, to stay in sight.
    """
    last = _last_marker(document)
    bullet = last if last in _BULLETS else "-"
    listed = _as_list(text, joins_numbers=last[:1].isdigit()) or [Addition(text, bullet)]
    return [
        Addition(
            text=one.text if document.is_verbatim(path) else with_comments_as_text(one.text),
            marker=bullet if one.marker in _BULLETS else one.marker,
        )
        for one in listed
    ]


def _last_marker(document: Document) -> str:
    """That of the list item which ends the note, or "" if none does."""
    last = document.blocks[-1] if document.blocks else None
    return _marker_of(last, document.lines) if last and last.kind == "item" else ""


def _marker_of(block: Block, lines: list[str]) -> str:
    match = _MARKER.match(lines[block.line - 1]) if block.kind in ("item", "heading") else None
    return match[1] if match else ""


def _as_list(text: str, *, joins_numbers: bool) -> list[Addition] | None:
    """None for a text that is not wholly a list. One number is none by itself, as in "3. Oktober ist Feiertag"."""
    lines = text.split("\n")
    blocks = list(split_blocks(lines))
    listed = [Addition(block.text, _marker_of(block, lines)) for block in blocks]
    in_blocks = {index for block in blocks for index in range(block.line - 1, block.end_line)}
    has_more = any(line.strip() for index, line in enumerate(lines) if index not in in_blocks)
    if not listed or has_more or listed[-1].is_heading or not all(one.marker for one in listed):
        return None
    is_one_number = len(listed) == 1 and listed[0].marker[0].isdigit()
    return None if is_one_number and not joins_numbers else listed


def render_additions(additions: list[Addition], stamp: Stamp) -> str:
    """Return their lines, with the stamp on each item."""
    lines = []
    for one in additions:
        if one.is_heading:
            lines += ["", f"{one.marker} {one.text}", ""]
        else:
            lines.append(render_statement(one.text, [stamp], marker=one.marker))
    return "\n".join(lines).removeprefix("\n")
