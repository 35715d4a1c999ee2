"""A note's body as the statements that it would become in a topic note."""

from itertools import groupby

from notebook_memory.notes.blocks import Block
from notebook_memory.notes.document import Document


def merge_units(document: Document) -> list[Block]:
    """Stamped statements stand alone. Other text stays together, as a heading or a lead-in gives the rest its sense."""
    units: list[Block] = []
    for stamped, group in groupby((b for b in document.blocks if b.kind != "digest"), key=lambda b: bool(b.stamps)):
        blocks = list(group)
        is_bullets = all(b.kind == "item" and document.lines[b.line - 1].lstrip()[0] in "-*+" for b in blocks)
        if stamped or is_bullets:
            units += blocks
        else:
            first, last = blocks[0].line, blocks[-1].end_line
            units.append(Block("paragraph", first, last, "\n".join(document.lines[first - 1 : last]).strip()))
    return units
