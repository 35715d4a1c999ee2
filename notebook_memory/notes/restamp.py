"""Keep provenance true when a tool changes a note's text."""

from collections import Counter
from collections.abc import Iterable

from notebook_memory.notes.blocks import Block, canonical, replace_blocks
from notebook_memory.notes.document import Document
from notebook_memory.notes.stamps import Stamp, render_statement, split_stamps


def with_stamps(document: Document, block: Block, stamps: Iterable[Stamp]) -> str:
    """Return the block's lines with these stamps in place of its own.

    A list item that is stamped, or has one line, keeps its own marker and layout. Any other block becomes a new item.
    """
    is_one_line_item = block.kind == "item" and block.end_line <= block.line
    if not block.stamps and not is_one_line_item:
        return render_statement(block.text, stamps)
    written = "\n".join(document.lines[block.line - 1 : block.end_line])
    text, _ = split_stamps(written)
    gap = " "
    if block.stamps:
        first_stamp = written.index("`", len(text))
        gap = written[len(text) : first_stamp]
    return text + gap + " ".join(stamp.render() for stamp in stamps)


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
