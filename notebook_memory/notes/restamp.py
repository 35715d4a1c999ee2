"""Keep provenance true when a tool changes a note's text."""

from collections import Counter
from collections.abc import Iterable

from notebook_memory.notes.blocks import Block, canonical, replace_blocks
from notebook_memory.notes.document import Document
from notebook_memory.notes.stamps import Stamp, render_statement, split_stamps


def with_stamps(document: Document, block: Block, stamps: Iterable[Stamp]) -> str:
    """The block's lines with these stamps. A list item keeps its own marker and layout."""
    if not block.stamps and (block.kind != "item" or block.end_line > block.line):
        return render_statement(block.text, stamps)
    lines = "\n".join(document.lines[block.line - 1 : block.end_line])
    text = split_stamps(lines)[0]
    gap = lines[len(text) : lines.index("`", len(text))] if block.stamps else " "
    return text + gap + " ".join(stamp.render() for stamp in stamps)


def _identity(block: Block) -> tuple[str, tuple[Stamp, ...]]:
    return canonical(block.text), block.stamps


def restamped(old: Document | None, new: Document, stamp: Stamp, *, items_too: bool = False) -> tuple[str, bool]:
    """The new text with `stamp` on every stamped statement that `old` did not hold just so.

    Also returns whether unstamped text is new, in which case the header must speak for it.
    With `items_too`, new list items are stamped instead.
    """
    known = Counter(map(_identity, old.blocks if old else ()))
    changed = []
    for block in new.blocks:
        known[_identity(block)] -= 1
        if known[_identity(block)] < 0 and block.kind != "digest":
            changed.append(block)
    items_too = items_too and all(block.kind == "item" for block in changed)
    stamped = {block: with_stamps(new, block, [stamp]) for block in changed if block.stamps or items_too}
    return replace_blocks(new.text, {**stamped}), len(stamped) < len(changed)


def keeps_unstamped_text(old: Document, new: Document) -> bool:
    before = {_identity(block) for block in old.statements if not block.stamps}
    return any(_identity(block) in before for block in new.statements)
