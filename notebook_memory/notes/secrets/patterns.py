"""What the finders of secrets share."""

import re
from functools import cache
from typing import NamedTuple

_PIECE = 65_536  # characters
_OVERLAP = 64  # more than any hint has
_MAX_KEPT_PIECES = 1024
_hints_by_piece: dict[tuple[int, tuple[str, ...]], list[str]] = {}


class Span(NamedTuple):
    """Where a finder saw a credential."""

    kind: str  # ASCII letters, digits and spaces only, or `unmask` will not find its label
    start: int
    end: int


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    """Compile a pattern on first use, so that start-up does not pay for them all."""
    return re.compile(pattern, re.ASCII)


def hints_in(text: str, hints: tuple[str, ...]) -> list[str]:
    """Return those of the hints that the text has, in their order.

    A long text is searched in pieces, whose results are kept, since a log is screened again after each line it gains.
    """
    if len(text) <= _PIECE:
        return [hint for hint in hints if hint in text]
    pieces = (text[start : start + _PIECE + _OVERLAP] for start in range(0, len(text), _PIECE))
    found = {hint for piece in pieces for hint in _hints_in_piece(piece, hints)}
    return [hint for hint in hints if hint in found]


def _hints_in_piece(piece: str, hints: tuple[str, ...]) -> list[str]:
    """The result is kept under the piece's hash, so that no text stays in memory."""
    key = hash(piece), hints
    found = _hints_by_piece.get(key)
    if found is None:
        if len(_hints_by_piece) >= _MAX_KEPT_PIECES:
            _hints_by_piece.clear()
        found = _hints_by_piece[key] = [hint for hint in hints if hint in piece]
    return found


def lower_in_place(text: str) -> str:
    """Return the text in lower case, with every character at the offset that it had."""
    return text.replace("İ", "i").lower()  # the one letter whose lower case is two characters
