"""A note as a person edits it, which is without its stamps, and the way back to its own bytes."""

import re
from typing import NamedTuple

from notebook_memory.errors import InvalidInput
from notebook_memory.notes.blocks import missing_fence
from notebook_memory.notes.document import Document
from notebook_memory.notes.header import read_header
from notebook_memory.notes.merging import applied, line_hunks
from notebook_memory.notes.restamp import with_ending

_FENCE = re.compile(r"(?:-{3,} *[a-z]*|\+{3}|\.{3})\s*")


class Editable(NamedTuple):
    """The two parts of a note's text. The mark of a replaced statement stays, so that it can be removed."""

    header: str  # with its last line end, or empty
    body: str


class _Line(NamedTuple):
    shown: str
    stored: str  # with its stamps, which may be on further lines


def editable(document: Document) -> Editable:
    """Return the note without its stamps."""
    header = "".join(f"{line}\n" for line in document.lines[: document.header.body])
    return Editable(header=header, body="\n".join(line.shown for line in _body_lines(document)))


def between_fences(header: str) -> str:
    """Return a header's own lines, without those that open and close it."""
    lines = header.strip().split("\n")
    return "\n".join(lines[bool(_FENCE.fullmatch(lines[0])) : -1 if _FENCE.fullmatch(lines[-1]) else None])


def with_fences(lines: str, *, like: str) -> str:
    """Return a header of these lines, opened and closed as the header `like` is. Raises InvalidInput if it is none."""
    inner = between_fences(lines)
    if inner.strip() == between_fences(like).strip():
        return like
    if not inner.strip():
        return ""
    fences = [line for line in like.strip().split("\n") if _FENCE.fullmatch(line)] or ["---"]
    header = [fences[0], *inner.split("\n"), fences[-1]]
    if read_header(header).body != len(header):
        raise InvalidInput('the properties cannot be read; write each on a line of its own, as in "colour: red"')
    return "\n".join([*header, ""])


def stored_body(document: Document, edited: str) -> str:
    """Return an edited copy of the note's editable body, with each unchanged line as the note has it."""
    lines = _body_lines(document)
    changes = list(line_hunks([line.shown for line in lines], edited.split("\n")))
    return "\n".join(applied([line.stored for line in lines], changes))


def check_closed(old: Document, edited: Document) -> None:
    """Raise InvalidInput if the edit opens code that would take in the statements after it."""
    was_open, is_open = (bool(one.blocks and missing_fence(one.blocks[-1])) for one in (old, edited))
    if is_open and not was_open:
        raise InvalidInput("a block of code is opened and never closed; end it with a line of three backticks")


def _body_lines(document: Document) -> list[_Line]:
    lines: list[_Line] = []
    done = document.header.body
    for block in document.blocks if not document.sides else ():
        if not block.stamps:
            continue
        lines += [_Line(line, line) for line in document.lines[done : block.line - 1]]
        done = block.end_line
        *shown, last = with_ending(document, block, (), block.replaced_by).split("\n")
        stored = document.lines[block.line - 1 : block.end_line]
        lines += map(_Line, shown, stored)
        lines.append(_Line(last, "\n".join(stored[len(shown) :])))
    return lines + [_Line(line, line) for line in document.lines[done:]]
