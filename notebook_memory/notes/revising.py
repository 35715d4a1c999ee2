"""Keep each statement's source and state true when a tool gives a note new text."""

from datetime import datetime
from typing import NamedTuple

from notebook_memory.notes.alignment import pair_up
from notebook_memory.notes.blocks import Block, replace_blocks
from notebook_memory.notes.document import Document
from notebook_memory.notes.names import name_words
from notebook_memory.notes.restamp import with_stamps
from notebook_memory.notes.stamps import Stamp
from notebook_memory.notes.statements import exact_wording


class Comparison(NamedTuple):
    """The statements of a draft, by what they are to the version that it replaces. Headings do not count."""

    draft: Document
    kept: dict[Block, tuple[Stamp, ...]]  # each with the stamps that it must have
    changed: list[Block]
    displaced: dict[Block, tuple[Stamp, ...]]  # confirmed ones that stay, under another heading; with their stamps
    former: dict[Block, Block]  # what each was in the old version, unless it is new

    @property
    def header_has_dependants(self) -> bool:
        """Whether a statement stays that has its source and state from the header."""
        return not all(self.kept.values())

    @property
    def has_new_unstamped_text(self) -> bool:
        """Whether a statement is new or changed, and has no stamp in the draft."""
        return any(not block.stamps for block in self.changed)

    def stamped(self, stamp: Stamp, *, header_takes_over: bool) -> str:
        """Return the draft with `stamp` on what has changed, in place of any that the caller typed there.

        With `header_takes_over`, text that has no stamp gets none: the caller gives the header to it.
        """
        wanted = dict(self.kept)
        if not stamp.confirmed:  # nobody has vouched for them as facts about their new subject
            for block, stamps in self.displaced.items():
                wanted[block] = tuple(one._replace(confirmed=False) for one in stamps)
        for block in self.changed:
            if block.stamps or not header_takes_over:
                wanted[block] = (stamp,)
        wrong = {block: stamps for block, stamps in wanted.items() if stamps != block.stamps}
        replacements = {block: with_stamps(self.draft, block, stamps) for block, stamps in wrong.items()}
        return replace_blocks(self.draft.text, dict(replacements))


def compare(old: Document | None, draft: Document, fallback_time: datetime) -> Comparison:
    """Find what a draft keeps of `old`, dated as `Document.stamp` says. Leaving out a stamp does not remove it."""
    statements = draft.statements
    if old is None:
        return Comparison(draft, kept={}, changed=statements, displaced={}, former={})
    former = old.statements
    old_of = pair_up(former, statements, stamps_stay=False)
    comparison = Comparison(draft, kept={}, changed=[], displaced={}, former={})
    for place, block in enumerate(statements):
        was = former[old_of[place]] if place in old_of else None
        if was:
            comparison.former[block] = was
        if was and exact_wording(was.text) == exact_wording(block.text) and block.stamps in ((), was.stamps):
            comparison.kept[block] = was.stamps or _stamps_of_lost_side(old, was, draft, fallback_time)
            stamp = old.stamp(was, fallback_time)
            if stamp.confirmed and _has_lost_a_heading(was, block):
                comparison.displaced[block] = was.stamps or (stamp,)
        else:
            comparison.changed.append(block)
    return comparison


def _has_lost_a_heading(was: Block, block: Block) -> bool:
    """As from "Bob" to "Carol". A heading that keeps any of its words is taken to name the same subject."""
    if was.headings == block.headings:
        return False
    words = set(name_words(" ".join(block.headings)))
    return any(words.isdisjoint(name_words(heading)) for heading in was.headings)


def _stamps_of_lost_side(old: Document, block: Block, draft: Document, fallback_time: datetime) -> tuple[Stamp, ...]:
    """Where a draft settles conflict markers with one side's header, the other side's text must not pass under it."""
    if draft.sides or not old.sides or not old.sides.fields_at(block.line):
        return ()
    stamp = old.stamp(block, fallback_time)
    return () if stamp == draft.stamp(None, fallback_time) else (stamp,)
