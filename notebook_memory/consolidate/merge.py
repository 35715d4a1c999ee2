"""Write a topic note: every distinct statement word for word, with its own stamps, in date order."""

import hashlib
import posixpath
from collections.abc import Iterable, Sequence
from datetime import datetime

from notebook_memory.consolidate.stale import Mergeable, Stamped, open_items
from notebook_memory.consolidate.steps import SOURCE
from notebook_memory.consolidate.titles import WordCounts, title_for
from notebook_memory.notes.blocks import Block, replace_blocks
from notebook_memory.notes.document import Document
from notebook_memory.notes.fields import RULES, Fields
from notebook_memory.notes.header import Value, compose, set_fields
from notebook_memory.notes.names import file_name
from notebook_memory.notes.restamp import with_stamps
from notebook_memory.notes.stamps import Stamp, in_force, render_statement
from notebook_memory.notes.statements import TOPICS_FOLDER, place_of, wording
from notebook_memory.store.swaps import Change


def new_topic(notes: Sequence[Mergeable], counts: WordCounts) -> Change:
    """Return the change that makes a topic of these notes, in the folder that they share or else in `topics/`."""
    statements = _distinct_statements(notes)
    title = title_for([statement.text for statement in statements], counts)
    origins = _origins(notes)

    header = _new_header(notes[0].likeness.fields, title, updated=_last_stated(statements[-1]))
    header["merged_from"] = origins
    body = "".join(render_statement(statement.text, statement.stamps) + "\n" for statement in statements)

    folder = posixpath.commonpath([posixpath.dirname(note.path) for note in notes]) or TOPICS_FOLDER
    name = file_name(title, hashlib.sha256("\n".join(origins).encode()).digest())
    return Change(f"{folder}/{name}", before=None, data=compose(header, body).encode())


def _new_header(likeness: Fields, title: str, updated: datetime) -> dict[str, Value]:
    """The usual fields in their usual order, then whatever else the notes agree on."""
    header: dict[str, Value] = {
        "owner": likeness.owners[0],
        "source": SOURCE,
        "confirmed": likeness.confirmed,
        "updated": updated,
        "author": likeness.author,
        "title": title,
    }
    for name in RULES:
        if name not in header and likeness.is_set(name):
            header[name] = likeness.value_of(name)
    return header


def extended_topic(path: str, topic: Document, notes: Sequence[Mergeable]) -> Change:
    """Return the change that adds these notes to a topic.

    New statements go in among the stamped ones. Every line that a person wrote stays.
    """
    statements = _distinct_statements(notes)
    text = replace_blocks(topic.text, _replacements(path, topic, statements))
    newest = _last_stated(statements[-1])
    header: dict[str, Value] = {
        "updated": max(newest, topic.fields.updated or newest),
        "merged_from": [*topic.fields.merged_from, *_origins(notes)],
    }
    return Change(path, before=topic.version, data=topic.revised(set_fields(text, header)))


def _replacements(path: str, topic: Document, statements: Iterable[Stamped]) -> dict[Block, str | None]:
    """The new text for each open item: the item itself, with the statements that belong next to it by date."""
    stamped = open_items(path, topic)
    by_wording = {wording(block.text): block for block in stamped}
    own_text = {block: topic.written(block) for block in stamped}
    above: dict[Block, list[str]] = {}
    at_the_end: list[str] = []
    for statement in statements:
        same = by_wording.get(wording(statement.text))
        if same:
            own_text[same] = with_stamps(topic, same, _joined(same.stamps, statement.stamps))
            continue
        item = render_statement(statement.text, statement.stamps)
        later = _first_later(stamped, _last_stated(statement))
        if later:
            above.setdefault(later, []).append(item)
        else:
            at_the_end.append(item)

    replacements: dict[Block, str | None] = {}
    for block in stamped:
        below = at_the_end if block is stamped[-1] else []
        replacements[block] = "\n".join([*above.get(block, []), own_text[block], *below])
    return replacements


def _first_later(stamped: list[Block], moment: datetime) -> Block | None:
    return next((block for block in stamped if in_force(block.stamps).at > moment), None)


def holds_all(topic: Change, notes: Sequence[Mergeable]) -> bool:
    """The last check before a merge: read back, the topic gives every statement in its place, with all its stamps."""
    document = Document(topic.data or b"")
    if any(note.likeness.place != place_of(topic.path, document) for note in notes):
        return False
    held: dict[str, set[Stamp]] = {}
    for block in open_items(topic.path, document):
        held.setdefault(wording(block.text), set()).update(_as_written(block.stamps))
    return all(
        _as_written(statement.stamps) <= held.get(wording(statement.text), set()) for statement in _statements_of(notes)
    )


def _statements_of(notes: Sequence[Mergeable]) -> list[Stamped]:
    return [statement for note in notes for statement in note.statements]


def _distinct_statements(notes: Sequence[Mergeable]) -> list[Stamped]:
    """Each statement once, in its earliest wording and with the stamps of all repeats. The last stated comes last."""
    by_wording: dict[str, Stamped] = {}
    for statement in sorted(_statements_of(notes), key=lambda statement: min(statement.stamps).at):
        key = wording(statement.text)
        earliest = by_wording.get(key, statement)
        by_wording[key] = Stamped(earliest.text, _joined(earliest.stamps, statement.stamps))
    return sorted(by_wording.values(), key=_last_stated)


def _joined(one: tuple[Stamp, ...], other: tuple[Stamp, ...]) -> tuple[Stamp, ...]:
    """The distinct stamps, oldest first."""
    return tuple(sorted(_as_written((*one, *other))))


def _as_written(stamps: Iterable[Stamp]) -> set[Stamp]:
    """A note holds times in whole seconds."""
    return {stamp._replace(at=stamp.at.replace(microsecond=0)) for stamp in stamps}


def _last_stated(statement: Stamped) -> datetime:
    return max(stamp.at for stamp in statement.stamps)


def _origins(notes: Sequence[Mergeable]) -> list[str]:
    return [f"{note.path}@{note.version}" for note in notes]
