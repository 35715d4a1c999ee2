"""Which stamps a note's statements take into a topic. The header speaks only for the text that it was written for."""

from notebook_memory.notes.alignment import pieces_of
from notebook_memory.notes.blocks import Block
from notebook_memory.notes.document import Document
from notebook_memory.notes.stamps import Stamp, in_force
from notebook_memory.notes.statements import movable_blocks
from notebook_memory.reading.lineage import Lineage
from notebook_memory.reading.timeline import Timeline
from notebook_memory.reading.view import Loaded
from notebook_memory.store.commits import SEEN
from notebook_memory.store.records import Entry


def true_stamps(timeline: Timeline, loaded: Loaded) -> dict[Block, tuple[Stamp, ...]] | None:
    """Return each movable block of a note with its own stamps, or else with the one that tells where it came from.

    Return None if the text of one block has several origins, or if history no longer tells which it has.
    """
    blocks = movable_blocks(loaded.document)
    if all(block.stamps for block in blocks):
        return {block: block.stamps for block in blocks}
    entries = _entries_of_note(timeline, loaded.path)
    if any(map(_changes_bytes, entries)):
        by_line = _traced_stamps(timeline, loaded, entries)
        return _one_stamp_each(blocks, by_line) if by_line else None
    header = loaded.document.stamp(None, loaded.fallback_time)
    return {block: block.stamps or (header,) for block in blocks}


def _traced_stamps(timeline: Timeline, loaded: Loaded, entries: list[Entry]) -> dict[int, Stamp] | None:
    """Where each piece of a note came from, by its first line. None if history does not tell."""
    path, document, _ = loaded
    lineage = Lineage(timeline, {entry.path for entry in entries})
    version = lineage.version(path, document.version)
    if version is None or any(_hides_an_origin(lineage, entry, document) for entry in entries):
        return None
    pieces = zip(pieces_of(document), version.forms, strict=True)
    # The state is the one that readers of the note see, which is the header's.
    return {piece.line: in_force(form.stamps)._replace(confirmed=document.fields.confirmed) for piece, form in pieces}


def _one_stamp_each(blocks: list[Block], by_line: dict[int, Stamp]) -> dict[Block, tuple[Stamp, ...]] | None:
    stamps = {}
    for block in blocks:
        origins = {by_line[line] for line in range(block.line, block.end_line + 1) if line in by_line}
        if len(origins) > 1:
            return None
        stamps[block] = block.stamps or tuple(origins)
    return stamps


def _entries_of_note(timeline: Timeline, path: str) -> list[Entry]:
    """What history has of the note at this path, and of the paths that it was moved or renamed from."""
    entries: list[Entry] = []
    waiting = [path]
    passed = {path}
    while waiting:
        for entry in timeline.recorded.get(waiting.pop(), []):
            entries.append(entry)
            moves = [handover for handover in timeline.handovers_to(entry) if handover.via == "move"]
            former = {move.departure.path for move in moves} - passed
            passed |= former
            waiting += former
            # A file can be renamed and rewritten before a scan sees either.
            entries += [entry._replace(before=move.departure.before) for move in moves]
    return entries


def _changes_bytes(entry: Entry) -> bool:
    return bool(entry.before and entry.after and entry.before != entry.after)


def _hides_an_origin(lineage: Lineage, entry: Entry, document: Document) -> bool:
    """Whether the entry may have parted the header from some text, and the version before it is pruned or damaged."""
    if not _changes_bytes(entry) or any(lineage.version(path, entry.before) for path in lineage.paths):
        return False
    # In drives of format 1, an edit may have put its own source into the header, over text that it did not touch.
    return entry.verb == SEEN or (entry.verb == "edit" and len(document.statements) > 1)
