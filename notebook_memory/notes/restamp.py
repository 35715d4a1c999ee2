"""Put stamps on a statement, or take them off, and change nothing else about its lines."""

import re
from collections import Counter
from collections.abc import Sequence

from notebook_memory.notes.blocks import Block, canonical, missing_fence, replace_blocks
from notebook_memory.notes.document import Document
from notebook_memory.notes.stamps import Stamp, render_stamps, split_block_id, split_stamps

_LIST_MARKER = re.compile(r" *\S+ ")
# Lines that more text at their end would break: a link's definition, HTML, maths, a comment, a container's fence.
_TAKES_NO_TEXT = re.compile(r" {0,3}\[[^\]]+\]:|.*(>|\$\$|%%|:::)\s*$")
_INDENTED_CODE = ("    ", "\t")


def without_stamps(document: Document, block: Block) -> str:
    """Return the block's lines as they would be with no stamps."""
    written = document.written(block)
    return split_stamps(written)[0] if block.stamps and block.kind != "row" else written


def stamped(lines: str, kind: str, stamps: Sequence[Stamp]) -> str:
    """Return the unstamped lines of a block of this kind, with these stamps. A block id stays last."""
    if not stamps:
        return lines
    text, block_id = split_block_id(lines.rstrip())
    last_line = text.rpartition("\n")[-1]
    if kind == "item":
        marker = _LIST_MARKER.match(text)
        gap = "\n" + " " * len(marker[0]) if marker and "\n" in text else " "
    elif kind == "paragraph" and not text.startswith(_INDENTED_CODE) and not _TAKES_NO_TEXT.match(last_line):
        gap = " "
    else:
        return f"{lines.rstrip()}\n\n{render_stamps(stamps)}"
    return text + gap + render_stamps(stamps) + block_id


def with_stamps(document: Document, block: Block, stamps: Sequence[Stamp]) -> str:
    """Return the block's lines with these stamps in place of its own. Open code is closed first."""
    written = document.written(block)
    own = render_stamps(block.stamps)
    if own and stamps and own in written:  # so that they stay where a person put them
        before, _, after = written.rpartition(own)
        return before + render_stamps(stamps) + after
    lines = without_stamps(document, block)
    if stamps and (fence := missing_fence(block)):
        lines += f"\n{fence}"
    return stamped(lines, block.kind, stamps)


def text_without_stamps(document: Document) -> str:
    """Return the whole note as it would be with no stamps."""
    if "`@" not in document.text:
        return document.text
    return replace_blocks(
        document.text, {block: without_stamps(document, block) for block in document.blocks if block.stamps}
    )


def body_without_stamps(document: Document) -> str:
    """Return the body as it would be with no stamps."""
    if "`@" not in document.text:
        return document.body
    return "\n".join(text_without_stamps(document).split("\n")[document.header.body :])


def restamped(old: Document | None, new: Document, stamp: Stamp, *, items_too: bool = False) -> tuple[str, bool]:
    """Return the new text with `stamp` on every stamped statement that `old` did not hold just so.

    Also returns whether unstamped text is new, in which case the header must speak for it.
    With `items_too`, new list items are stamped instead, provided that nothing but list items is new.
    """
    changed = _changed_blocks(old, new)
    if items_too and all(block.kind == "item" for block in changed):
        to_stamp = changed
    else:
        to_stamp = [block for block in changed if block.stamps]
    text = replace_blocks(new.text, {block: with_stamps(new, block, [stamp]) for block in to_stamp})
    has_new_unstamped_text = len(to_stamp) < len(changed)
    return text, has_new_unstamped_text


def keeps_unstamped_text(old: Document, new: Document) -> bool:
    """Tell whether `new` still holds a statement of `old` that has no stamp, and so relies on the header's."""
    before = {_identity(block) for block in old.statements if not block.stamps}
    return any(_identity(block) in before for block in new.statements)


def _changed_blocks(old: Document | None, new: Document) -> list[Block]:
    """The blocks of `new`, digests aside, that `old` did not hold. One more copy of an old block counts as changed."""
    old_blocks = old.blocks if old else []
    unmatched = Counter(_identity(block) for block in old_blocks)
    changed = []
    for block in new.blocks:
        identity = _identity(block)
        if unmatched[identity] > 0:
            unmatched[identity] -= 1
        elif block.kind != "digest":
            changed.append(block)
    return changed


def _identity(block: Block) -> tuple[str, tuple[Stamp, ...]]:
    """What must be equal for a block to count as unchanged."""
    return canonical(block.text), block.stamps
