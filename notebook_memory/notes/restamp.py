"""Put stamps on a statement, or take them off, and change nothing else about its lines."""

import re
import textwrap
from collections.abc import Sequence
from datetime import datetime

from notebook_memory.notes.blocks import HIDDEN, Block, missing_fence, replace_blocks
from notebook_memory.notes.document import Document
from notebook_memory.notes.header import set_fields
from notebook_memory.notes.replaced import ReplacedBy
from notebook_memory.notes.stamps import (
    Stamp,
    is_block_id,
    is_scheduled_task,
    render_stamps,
    split_block_id,
    split_stamps,
)

_LIST_MARKER = re.compile(r" *\S+ ")
# Lines that more text at their end would break: a link's definition, HTML, maths, a comment, a container's fence.
_TAKES_NO_TEXT = re.compile(r" {0,3}\[[^\]]+\]:|.*(>|\$\$|%%|:::)\s*$")
_INDENTED_CODE = ("    ", "\t")


def without_stamps(document: Document, block: Block) -> str:
    """Return the block's lines as they would be with no ending."""
    written = document.written(block)
    if not block.has_ending or block.kind == "row":
        return written
    if written.endswith("`") and written.count("`") == 2 * len(block.stamps):  # all of its code spans are its stamps
        return written.partition("`")[0].rstrip()
    return split_stamps(written)[0]


def stamped(lines: str, kind: str, stamps: Sequence[Stamp], replaced_by: ReplacedBy | None = None) -> str:
    """Return the unstamped lines of a block of this kind, with this ending. A block id stays last."""
    ending = render_stamps(stamps, replaced_by)
    if not ending:
        return lines
    text, block_id = split_block_id(lines.rstrip())
    last_line = text.rpartition("\n")[-1]
    if kind == "item":
        marker = _LIST_MARKER.match(text)
        gap = "\n" + " " * len(marker[0]) if marker and ("\n" in text or is_scheduled_task(text)) else " "
    elif kind == "paragraph" and not text.startswith(_INDENTED_CODE) and not _TAKES_NO_TEXT.match(last_line):
        gap = " "
    else:
        return f"{lines.rstrip()}\n\n{ending}"
    return text + gap + ending + block_id


def with_stamps(document: Document, block: Block, stamps: Sequence[Stamp]) -> str:
    """Return the block's lines with these stamps in place of its own. If it was replaced, it stays so."""
    return with_ending(document, block, stamps, _still_replaced_by(document, block, stamps))


def _still_replaced_by(document: Document, block: Block, stamps: Sequence[Stamp]) -> ReplacedBy | None:
    """The header does not speak for a statement with stamps, so that must say it itself."""
    return document.replaced_by(block) if stamps else block.replaced_by


def with_ending(document: Document, block: Block, stamps: Sequence[Stamp], replaced_by: ReplacedBy | None) -> str:
    """Return the block's lines with this ending in place of its own. Open code is closed first."""
    written = document.written(block)
    own, new = render_stamps(block.stamps, block.replaced_by), render_stamps(stamps, replaced_by)
    if own and new and own in written:  # so that it stays where a person put it
        before, _, after = written.rpartition(own)
        return before + new + after
    lines = without_stamps(document, block)
    if new and (fence := missing_fence(block)):
        lines += f"\n{fence}"
    return stamped(lines, block.kind, stamps, replaced_by)


def restated(document: Document, block: Block, text: str, stamps: Sequence[Stamp]) -> str:
    """Return the block's lines with this text and these stamps. Its list marker or heading level stays."""
    if text == block.text:
        return with_stamps(document, block, stamps)
    written = document.written(block)
    if block.kind == "heading":
        return written.replace(block.text, text, 1)
    if block.kind == HIDDEN:
        return text
    text += block_id_below(document, block)
    marker = _LIST_MARKER.match(written) if block.kind == "item" else None
    if marker:
        text = marker[0] + textwrap.indent(text, " " * len(marker[0])).lstrip()
    return stamped(text, block.kind, stamps, _still_replaced_by(document, block, stamps))


def block_id_below(document: Document, block: Block) -> str:
    """Return the lines by which a table or code has its block id, from the line end before them on, or else ""."""
    last_line = without_stamps(document, block).rpartition("\n")[-1]
    has_one = block.kind in ("table", "code") and is_block_id(last_line) and not block.text.endswith(last_line.strip())
    return f"\n\n{last_line}" if has_one else ""


def text_without_stamps(document: Document) -> str:
    """Return the whole note as it would be with no stamps."""
    if not document.may_have_endings:
        return document.text
    return "\n".join(_lines_without_stamps(document, 0))


def body_without_stamps(document: Document) -> str:
    """Return the body as it would be with no stamps."""
    if not document.may_have_endings:
        return document.body
    return "\n".join(_lines_without_stamps(document, document.header.body))


def _lines_without_stamps(document: Document, start: int) -> list[str]:
    """From the index `start` on. The lines of a block that had an ending are one entry."""
    lines: list[str] = []
    for block in document.blocks:
        if block.has_ending:
            lines += document.lines[start : block.line - 1]
            lines.append(without_stamps(document, block))
            start = block.end_line
    return lines + document.lines[start:]


def body_with_successors(document: Document) -> str:
    """Return the body with no stamps, in which each replaced statement ends in what replaced it."""
    replaced = [block for block in document.statements if document.replaced_by(block)]
    if not replaced:
        return body_without_stamps(document)
    blocks = {*replaced, *(block for block in document.blocks if block.has_ending)}
    endings: dict[Block, str | None] = {
        one: with_ending(document, one, (), document.replaced_by(one)) for one in blocks
    }
    return "\n".join(replace_blocks(document.text, endings).split("\n")[document.header.body :])


def with_confirmation(document: Document, blocks: Sequence[Block], fallback_time: datetime) -> str:
    """Return the note with these statements confirmed, each with its own source and date, and no other statement.

    The header says it if they include all that the header speaks for.
    """
    chosen = set(blocks)
    unstamped = [block for block in document.statements if not block.stamps]
    by_header = chosen.issuperset(unstamped or document.statements)
    replacements: dict[Block, str | None] = {}
    for block in blocks:
        stamp = document.stamp(block, fallback_time)
        if not stamp.confirmed and (block.stamps or not by_header):
            *earlier, last = block.stamps or (stamp,)
            replacements[block] = with_stamps(document, block, [*earlier, last._replace(confirmed=True)])
    text = replace_blocks(document.text, replacements)
    return set_fields(text, {"confirmed": True}) if by_header and not document.fields.confirmed else text
