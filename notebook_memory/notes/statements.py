"""A note's body as the statements that it would become in a topic note."""

from itertools import groupby

from notebook_memory.notes.blocks import Block
from notebook_memory.notes.document import Document


def movable_blocks(document: Document) -> list[Block]:
    """Return the pieces of a body that would each become one statement of a topic.

    Stamped statements stand alone, and so do bullets with no other text beside them.
    Other text stays together, as a heading or a lead-in gives the rest its sense.
    """
    blocks = [block for block in document.blocks if block.kind != "digest"]
    units: list[Block] = []
    for is_stamped, group in groupby(blocks, key=lambda block: bool(block.stamps)):
        neighbours = list(group)
        if is_stamped or all(_is_bullet(document, block) for block in neighbours):
            units += neighbours
        else:
            units.append(_as_one_paragraph(document, neighbours))
    return units


def _is_bullet(document: Document, block: Block) -> bool:
    """Whether `block` is an item of a list that is not numbered."""
    return block.kind == "item" and document.lines[block.line - 1].lstrip().startswith(("-", "*", "+"))


def _as_one_paragraph(document: Document, blocks: list[Block]) -> Block:
    line = blocks[0].line
    end_line = blocks[-1].end_line
    text = "\n".join(document.lines[line - 1 : end_line]).strip()
    return Block("paragraph", line, end_line, text)
