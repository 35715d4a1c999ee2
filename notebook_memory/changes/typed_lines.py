"""Tell a key's value from what was typed below it, so that the next value does not take that away."""

from notebook_memory.notes.blocks import Block, replace_blocks
from notebook_memory.notes.document import Document
from notebook_memory.notes.fields import UNKNOWN_SOURCE
from notebook_memory.notes.restamp import with_stamps
from notebook_memory.notes.stamps import BY_HAND, Stamp
from notebook_memory.notes.values import value_blocks
from notebook_memory.reading.past import load_version, trail
from notebook_memory.reading.view import Loaded, View
from notebook_memory.store.history import open_history
from notebook_memory.store.records import SEEN, Entry

_SETS_A_VALUE = ("remember", "accept")


def before_new_value(view: View, holder: Loaded, new_value: str) -> Document:
    """Return the key's note with stamps on the statements that were added below its value, which sets them apart.

    Where history does not tell which those are, all is the value, and the caller gets a notice.
    """
    document = holder.document
    statements = document.statements
    if all(block.stamps for block in statements[1:]) or document.sides:
        return document
    versions = _since_value_was_set(view, holder)
    value = [block.text for block in value_blocks(versions[0][1])] if versions else []
    below = [block for block in statements[len(value) :] if not block.stamps]
    is_as_set = not below and value == [block.text for block in statements[: len(value)]]
    if is_as_set or (below and all(block.text in new_value for block in below)):
        return document
    if not value or not below or any(block.text in value for block in below):
        _tell_of_whole(view, holder)
        return document
    stamped = {block: with_stamps(document, block, [_stamp_for(block, holder, versions)]) for block in below}
    view.tell(f"what was added below the old value stays in {view.shown(holder.path)}; check that it still holds")
    return Document(replace_blocks(document.text, dict(stamped)).encode())


def _since_value_was_set(view: View, holder: Loaded) -> list[tuple[Entry, Document]]:
    """The versions from the last that gave the key a value, oldest first. Empty where history lacks that one."""
    with open_history(view.notebook) as history:
        entries = [entry for entry in trail(view, history, holder.path) if entry.after]
        places = [place for place, entry in enumerate(entries) if entry.verb in _SETS_A_VALUE]
        since = entries[places[-1] :] if places else []
        versions = [(entry, load_version(view, history, entry, entry.after)) for entry in since]
    if not versions or versions[0][1] is None:
        return []
    return [(entry, loaded.document) for entry, loaded in versions if loaded]


def _stamp_for(block: Block, holder: Loaded, versions: list[tuple[Entry, Document]]) -> Stamp:
    """It keeps the state that readers have seen, which is the header's."""
    confirmed = holder.document.fields.confirmed
    for entry, document in versions:
        if any(other.text == block.text for other in document.statements):
            return Stamp(entry.time, confirmed, BY_HAND if entry.verb == SEEN else entry.why or UNKNOWN_SOURCE)
    return Stamp(holder.file_time, confirmed, BY_HAND)


def _tell_of_whole(view: View, holder: Loaded) -> None:
    if (count := len(value_blocks(holder.document))) > 1:
        shown = view.shown(holder.path)
        view.tell(
            f"the new value replaces all {count} statements of the old one in {shown}; its version "
            f"{holder.document.version} has them, so append any that still hold"
        )
