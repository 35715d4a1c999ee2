"""How the note of a running chat holds its turns. It reads no file.

The header speaks for the first turn. Each statement of a later one has a stamp with that turn's number and time.
The header's `chat_turns` lists the turns in the order of their arrival, with the tags that tell equal ones apart.
"""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from notebook_memory.changes.chat_marks import lines_of, split_source
from notebook_memory.exchange.chats.messages import ASSISTANT, USER
from notebook_memory.exchange.placing import Lines
from notebook_memory.notes.blocks import Block, replace_blocks, split_blocks
from notebook_memory.notes.document import Document
from notebook_memory.notes.restamp import stamped
from notebook_memory.notes.secrets import find_secrets
from notebook_memory.notes.stamps import Stamp

FIELD = "chat_turns"
_LABELS = (f"{USER}:", f"{ASSISTANT}:")
_ENTRY = re.compile(r"(\d{1,12})(\+?)(?:-(\w+))?")
_BLOCK_ID = re.compile(r"(?<!\S)\^(?=[A-Za-z0-9-]+\s*$)")
_ESCAPES = ("\\#", "\\=", "\\-")
_CACHED_NOTES = 256


class Arrival(NamedTuple):
    """One entry of `chat_turns`."""

    number: int
    tag: str = ""
    is_piece: bool = False  # it came in a call of at most one exchange, with nothing that the chat had

    def render(self) -> str:
        """Return it as the header has it, such as "3+-i5d41402abc"."""
        piece = "+" if self.is_piece else ""
        return f"{self.number}{piece}-{self.tag}" if self.tag else f"{self.number}{piece}"


class Held(NamedTuple):
    """What one note holds of a chat."""

    arrivals: list[Arrival]
    turns: list[tuple[int, Lines]]


def compared(lines: Iterable[str]) -> Lines:
    """Return lines of a turn in the form in which turns are compared."""
    return tuple(line[1:] if line.startswith(_ESCAPES) else line for line in lines_of(lines))


def lines_in(text: str) -> Lines:
    """Return what `held_in` will find of a turn with this text."""
    lines = text.split("\n")
    return compared(line for block in split_blocks(lines) for line in lines[block.line - 1 : block.end_line])


def as_statements(text: str) -> str:
    """Return a turn in which every block takes a stamp at its end, and only the first opens a turn.

    A heading, which would head the later turns too, and what reads as a block id are escaped. A label is indented.
    """
    lines = text.split("\n")
    # An escaped underline joins the lines around it, which can make another heading.
    while headings := [block for block in split_blocks(lines) if block.kind == "heading"]:
        for heading in headings:
            lines[heading.end_line - 1] = "\\" + lines[heading.end_line - 1].lstrip()
    for block in list(split_blocks(lines)):
        if block.line > 1 and lines[block.line - 1].startswith(_LABELS):
            lines[block.line - 1] = " " + lines[block.line - 1]
        if block.kind != "code":
            lines[block.end_line - 1] = _BLOCK_ID.sub(r"\\^", lines[block.end_line - 1])
    return "\n".join(lines)


def with_stamp(text: str, stamp: Stamp) -> str:
    """Return a turn with this stamp on each of its statements."""
    lines = text.split("\n")
    endings: dict[Block, str | None] = {}
    for block in split_blocks(lines):
        written = "\n".join(lines[block.line - 1 : block.end_line])
        with_it = stamped(written, block.kind, [stamp])
        if block.kind == "paragraph" and find_secrets(with_it):  # after "my password is", it would read as one
            with_it = stamped(written, "code", [stamp])
        is_followed = block.end_line < len(lines) and bool(lines[block.end_line].strip())
        stands_below = with_it.endswith(f"\n\n{stamp.render()}")
        endings[block] = with_it + "\n" if is_followed and stands_below else with_it
    return replace_blocks(text, endings)


@lru_cache(maxsize=_CACHED_NOTES)
def held_in(document: Document, chat: str) -> Held:
    """Return the chat's turns in a note. In one with no stamps, each speaker's label begins the next turn."""
    turns: list[tuple[int, list[str]]] = []
    opening = split_source(document.fields.source)
    unstamped = opening[1] - 1 if opening else 0
    for block in document.blocks:
        lines = document.raw_lines[block.line - 1 : block.end_line]
        opens_turn = lines[0].startswith(_LABELS) or not turns
        if block.stamps:
            origin = split_source(block.stamps[0].source)
        else:
            unstamped += opens_turn
            origin = (opening[0], unstamped) if opening else None
        if origin is None or origin[0] != chat:
            continue
        if opens_turn or turns[-1][0] != origin[1]:
            turns.append((origin[1], []))
        turns[-1][1].extend(lines)
    listed = map(_ENTRY.fullmatch, (document.fields.chat_turns or "").split())
    arrivals = [Arrival(int(entry[1]), entry[3] or "", bool(entry[2])) for entry in listed if entry]
    return Held(
        arrivals or [Arrival(number) for number, _ in turns], [(number, compared(lines)) for number, lines in turns]
    )
