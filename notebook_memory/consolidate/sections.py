"""Where a statement stands in its topic: in date order, and below the heading if it was replaced."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from notebook_memory.consolidate.stale import is_numbered, open_items
from notebook_memory.notes.blocks import Block, replace_blocks
from notebook_memory.notes.document import Document
from notebook_memory.notes.stamps import REPLACED_HEADING, in_force
from notebook_memory.notes.statements import statements_of


class Item(NamedTuple):
    """A list item that is to go into a topic."""

    at: datetime
    lines: str


def among(written: dict[Block, str], items: Sequence[Item]) -> dict[Block, str | None]:
    """Return the new text for each of these blocks: its own, with the items that belong next to it by date.

    There must be at least one block.
    """
    above: dict[Block | None, list[str]] = {}
    for item in sorted(items, key=lambda item: item.at):
        later = next((block for block in written if in_force(block.stamps).at > item.at), None)
        above.setdefault(later, []).append(item.lines)
    *_, last = written
    texts: dict[Block, str | None] = {}
    for block, own in written.items():
        below = above.get(None, []) if block is last else []
        texts[block] = "\n".join([*above.get(block, []), own, *below])
    return texts


def arranged(path: str, topic: Document) -> Document:
    """Return the topic with each open item on its side of the heading, and with no heading if nothing is below it.

    Lines move as they are written. None moves if one would come under a person's heading or lead-in.
    """
    if not topic.replaced_heading_at and not any(block.replaced_by for block in topic.blocks):
        return topic
    result = topic
    for to_below in (False, True):
        if moving := misplaced(path, result, to_below=to_below):
            result = Document(result.revised(_moved(path, result, moving, to_below=to_below)))
    if result.replaced_heading_at:
        result = Document(result.revised(result.text))  # which drops an empty heading
    return result if _says(path, result) == _says(path, topic) else topic


def misplaced(path: str, topic: Document, *, to_below: bool) -> list[Block]:
    """Return the replaced items that are above the heading, or else the holding ones that are below it."""
    on_wrong_side = _side(path, topic, below=not to_below)
    return [block for block in on_wrong_side if bool(block.replaced_by) == to_below and not is_numbered(topic, block)]


def _side(path: str, topic: Document, *, below: bool) -> list[Block]:
    heading = topic.replaced_heading_at or len(topic.lines) + 1
    return [block for block in open_items(path, topic) if (block.line > heading) == below]


def _moved(path: str, topic: Document, moving: list[Block], *, to_below: bool) -> str:
    items = [Item(in_force(block.stamps).at, topic.written(block)) for block in moving]
    replacements: dict[Block, str | None] = dict.fromkeys(moving)
    if neighbours := _side(path, topic, below=to_below):
        replacements |= among({block: topic.written(block) for block in neighbours}, items)
        return replace_blocks(topic.text, replacements)

    lines = "\n".join(item.lines for item in sorted(items, key=lambda item: item.at))
    section = f"{REPLACED_HEADING}\n\n{lines}"
    if heading := topic.replaced_heading_at:
        at_heading = section if to_below else f"{lines}\n\n{REPLACED_HEADING}"
        return replace_blocks(topic.text, replacements | {Block("heading", heading, heading, ""): at_heading})
    rest = replace_blocks(topic.text, replacements).rstrip("\n")
    return f"{rest}\n\n{section}\n"


def _says(path: str, topic: Document) -> Counter[object]:
    """All that a move must keep of each statement."""
    statements = ((one, one.block) for one in statements_of(path, topic) if one.block)
    return Counter((one.text, one.subject, block.stamps, block.replaced_by) for one, block in statements)
