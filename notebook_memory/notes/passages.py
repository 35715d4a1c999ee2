"""Passages: the pieces of a note that are indexed and returned as hits."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from notebook_memory.notes.blocks import HIDDEN, Block

MAX_PASSAGE = 700
# No cut leaves less than this on either side, so that each piece makes sense by itself.
_MIN_PIECE = MAX_PASSAGE // 5
_SENTENCE_END = re.compile(r"""[.!?…]["'”’)\]]*\s+(?![a-z]{1,2}\.)|[。！？]\s*""")
_LINE_END = re.compile(r"\n")
_RULE_CHARACTERS = " \t>|:-"  # of the line below a table's header row, also in a quote
_SPACE = re.compile(r"\s")
# Where to cut, best first. Code and tables have no sentences.
_PROSE_CUTS = (_SENTENCE_END, _LINE_END, _SPACE)
_LINE_CUTS = (_LINE_END, _SPACE)


class Passage(NamedTuple):
    """A whole block, or a part of a long one, of at most `MAX_PASSAGE` characters.

    The text of a later part of a table opens with the table's header row, which is not among its lines.
    """

    line: int  # counts from 1, header included
    end_line: int  # inclusive
    text: str
    block: Block  # the block that it comes from
    header_row: str = ""  # with its line end, where the text opens with one that was put there
    shown: str | None = None  # the block's text without its comments, if it has any

    @property
    def whole_text(self) -> str:
        """The text of the whole block, as editors show it."""
        return self.block.text if self.shown is None else self.shown

    def as_written(self) -> "Passage":
        """The passage with only the text of its own lines."""
        return self._replace(text=self.text.removeprefix(self.header_row), header_row="")


def split_passages(blocks: Sequence[Block], shown_text: Callable[[Block], str] | None = None) -> Iterator[Passage]:
    """Yield the passages of a note's blocks, in order. Digests and hidden blocks give none.

    `shown_text` gives a block's text without its comments, for a note that has any.
    """
    blocks = [block for block in blocks if block.kind != HIDDEN]
    for index, block in enumerate(blocks):
        # A heading is indexed with what stands under it, and by itself only when nothing does.
        if block.kind == "heading" and index + 1 < len(blocks) and _stands_under(blocks[index + 1], block):
            continue
        if shown_text and (shown := shown_text(block)) != block.text:
            yield from (piece._replace(block=block, shown=shown.strip()) for piece in _cut(block._replace(text=shown)))
        elif len(block.text) > MAX_PASSAGE:
            yield from _cut(block)
        elif block.kind != "digest":
            yield Passage(block.line, block.end_line, block.text, block)


def _stands_under(block: Block, heading: Block) -> bool:
    """Whether `block` has that heading one level below those before the heading, or as its innermost."""
    depth = len(heading.headings)
    title = (heading.text,)
    return block.headings[depth : depth + 1] == title or block.headings[-1:] == title


def _cut(block: Block) -> Iterator[Passage]:
    """Cut a block into passages, each with its own line numbers."""
    header_rows = _header_rows(block)
    cuts = _LINE_CUTS if header_rows or block.kind in ("code", "table") else _PROSE_CUTS
    start = 0
    line = block.line
    while start < len(block.text):
        end = _piece_end(block.text, start, cuts)
        piece = block.text[start:end]
        if text := piece.strip():
            leading_space = len(piece) - len(piece.lstrip())
            first_line = line + piece.count("\n", 0, leading_space)
            header_row = header_rows.get(first_line, "")
            yield Passage(first_line, first_line + text.count("\n"), header_row + text, block, header_row)
        start = end
        line += piece.count("\n")


def _header_rows(block: Block) -> dict[int, str]:
    """For each line of a table but the first, its header row. A list item, a quote or a paragraph may hold tables."""
    if block.kind == "code" or "|" not in block.text:
        return {}
    header_rows = {}
    header_row = ""
    for line, (above, text) in enumerate(pairwise(block.text.split("\n")), start=block.line + 1):
        if "|" not in text and block.kind != "table":
            header_row = ""
        elif not header_row and "-" in text and not text.strip(_RULE_CHARACTERS):
            header_row = _shortened(above.strip()) + "\n"
        if header_row:
            header_rows[line] = header_row
    return header_rows


def _shortened(row: str) -> str:
    """Every piece repeats the header row, so a very long one loses its padding, and then its end."""
    return row if len(row) <= MAX_PASSAGE else " ".join(row.split())[:MAX_PASSAGE]


def _piece_end(text: str, start: int, cuts: Sequence[re.Pattern[str]]) -> int:
    """Where the piece from `start` ends: at the last cut of the best kind within reach, or else in mid-word."""
    if len(text) - start <= MAX_PASSAGE:
        return len(text)
    earliest = start + _MIN_PIECE
    latest = min(start + MAX_PASSAGE, len(text) - _MIN_PIECE)
    for cut in cuts:
        if matches := list(cut.finditer(text, earliest, latest)):
            return matches[-1].end()
    return latest
