"""A statement that is said again makes no second note."""

from collections.abc import Mapping

from notebook_memory.changes import saving
from notebook_memory.notes.blocks import Block, replace_blocks
from notebook_memory.notes.document import Document
from notebook_memory.notes.header import Value, set_fields
from notebook_memory.notes.restamp import with_stamps
from notebook_memory.notes.stamps import Stamp
from notebook_memory.reading.view import Loaded, View
from notebook_memory.results import Note

MAX_STAMPS = 12  # past this, a repeat takes the place of the one before it


def differing(old: Document, fields: Mapping[str, Value]) -> dict[str, Value]:
    """Return those of the fields whose value is not what the note's header has."""
    had = {field.name: field.value for field in old.header.fields} | old.fields._asdict()
    return {name: value for name, value in fields.items() if had.get(name) != value}


def restate(
    view: View, loaded: Loaded, block: Block, stamp: Stamp, fields: Mapping[str, Value], *, is_latest: bool
) -> Note:
    """Record that the statement in `block` was said again, under `saving.changing`, and return its note.

    A repeat adds a stamp where it brings a new source, a confirmation, or a later word on the matter.
    `fields` count only if the statement is the whole note. `is_latest` says that nothing like it was said since.
    """
    old = loaded.document
    stamps = block.stamps or (old.stamp(None, loaded.file_time),)
    was_confirmed = any(one.confirmed for one in stamps)
    is_whole = (block.line, block.end_line) == (old.blocks[0].line, old.blocks[-1].end_line)
    text, header = old.text, differing(old, fields) if is_whole else {}
    confirms = stamp.confirmed and not was_confirmed
    echo = was_confirmed and not stamp.confirmed  # an agent storing what it just recalled
    new_source = all(one.source != stamp.source for one in stamps)
    keyed = old.fields.key or "key" in header
    if is_whole and not block.stamps and (keyed or not new_source):
        if confirms or not (is_latest or echo or keyed):
            header |= {"confirmed": stamp.confirmed or was_confirmed, "updated": max(stamp.at, stamps[0].at)}
    elif (confirms or (not echo and (new_source or not is_latest))) and (
        block.stamps or is_whole or block.kind == "item"
    ):
        kept = [one for one in stamps if one.source != stamp.source or new_source][: MAX_STAMPS - 1]
        text = replace_blocks(text, {block: with_stamps(old, block, [*kept, stamp])})
        header |= {"confirmed": True} if confirms and is_whole else {}
    elif confirms:
        text = replace_blocks(text, {block: with_stamps(old, block, [*stamps, stamp])})
    text = set_fields(text, header)
    # Within one second the bytes are the same, and only the file's time shows which was said last.
    if text == old.text and (is_latest or echo or keyed or not is_whole):
        return saving.result(view, loaded, "unchanged")
    change = saving.screen(view, loaded.path, old.revised(text), old)
    saving.save(view, "remember", [change], stamp.source)
    return saving.written(view, change)
