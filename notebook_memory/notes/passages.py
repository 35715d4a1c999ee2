"""Passages: the pieces of a note that are indexed and returned as hits."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from notebook_memory.notes.blocks import Block

MAX_PASSAGE = 700
# Where to cut, best first: a sentence's end, a line's end, a space.
_SENTENCE_END = re.compile(r"""[.!?…]["'”’)\]]*\s+(?![a-z]{1,2}\.)|[。！？]\s*""")
_LINE_END = re.compile(r"\n")
_SPACE = re.compile(r"\s")


class Passage(NamedTuple):
    line: int
    end_line: int
    text: str
    block: Block


def split_passages(blocks: Sequence[Block]) -> Iterator[Passage]:
    for index, block in enumerate(blocks):
        if block.kind == "heading":
            # A heading is indexed with what stands under it, and by itself only when nothing does.
            following = blocks[index + 1].headings if index + 1 < len(blocks) else ()
            if following[len(block.headings) :][:1] == (block.text,) or following[-1:] == (block.text,):
                continue
        if len(block.text) > MAX_PASSAGE:
            yield from _cut(block)
        elif block.kind != "digest":
            yield Passage(block.line, block.end_line, block.text, block)


def _cut(block: Block) -> Iterator[Passage]:
    text, start, line = block.text, 0, block.line
    cuts = (_LINE_END, _SPACE) if block.kind in ("code", "table") else (_SENTENCE_END, _LINE_END, _SPACE)
    while start < len(text):
        end = len(text)
        if end - start > MAX_PASSAGE:
            # Leave enough for the last piece to make sense by itself.
            limit = min(start + MAX_PASSAGE, end - MAX_PASSAGE // 5)
            found = ([match.end() for match in cut.finditer(text, start + MAX_PASSAGE // 5, limit)] for cut in cuts)
            end = next((ends[-1] for ends in found if ends), limit)
        piece = text[start:end]
        if bare := piece.strip():
            first = line + piece[: len(piece) - len(piece.lstrip())].count("\n")
            yield Passage(first, first + bare.count("\n"), bare, block)
        start, line = end, line + piece.count("\n")
