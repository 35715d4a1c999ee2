"""Write a topic note: every distinct statement word for word, with its own stamps, in date order."""

import hashlib
import posixpath
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime

from notebook_memory.consolidate import sections, summaries
from notebook_memory.consolidate.stale import Mergeable, Stamped, open_items
from notebook_memory.consolidate.steps import SOURCE, Step
from notebook_memory.notes.blocks import Block, replace_blocks
from notebook_memory.notes.document import Document
from notebook_memory.notes.fields import RULES, Fields
from notebook_memory.notes.header import Value, compose, set_fields
from notebook_memory.notes.names import file_name
from notebook_memory.notes.parsing import parse
from notebook_memory.notes.replaced import ReplacedBy
from notebook_memory.notes.restamp import with_stamps
from notebook_memory.notes.stamps import Stamp, render_statement
from notebook_memory.notes.statements import EPISODES_FOLDER, NO_PLACE, TOPICS_FOLDER, folder_of, place_of, wording
from notebook_memory.store.swaps import Change

# Statements fold into one only if these are equal. So a fact that changed back stays apart from its earlier life.
_Life = tuple[str, ReplacedBy | None]


def new_topic(notes: Sequence[Mergeable], title: str, home: str = "", homes: Collection[str] = ()) -> Change:
    """Return the change that makes a topic of these notes, in the folder that they share or else in `topics/`.

    The product's own folders are those under `home`. `homes` are all that settings have named for that.
    """
    statements = distinct_statements(notes)
    origins = _origins(notes)

    header = _new_header(notes[0].likeness.fields, title, updated=_last_stated(statements[-1]))
    header["merged_from"] = origins
    body = "".join(render_statement(*statement) + "\n" for statement in statements)

    folder = posixpath.commonpath([folder_of(note.path, homes) for note in notes]) or TOPICS_FOLDER
    if notes[0].likeness.place in (NO_PLACE, EPISODES_FOLDER):
        folder = home + folder
    name = file_name(title, hashlib.sha256("\n".join(origins).encode()).digest())
    path = f"{folder}/{name}"
    return Change(path, before=None, data=sections.arranged(path, parse(compose(header, body).encode())).data)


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
    statements = distinct_statements(notes)
    version = topic.version
    topic = _tidied(path, topic)
    text = replace_blocks(topic.text, _replacements(path, topic, statements))
    newest = _last_stated(statements[-1])
    header: dict[str, Value] = {
        "updated": max(newest, topic.fields.updated or newest),
        "merged_from": [*topic.fields.merged_from, *_origins(notes)],
    }
    extended = Document(topic.revised(set_fields(text, header)))
    return Change(path, before=version, data=sections.arranged(path, extended).data)


def _replacements(path: str, topic: Document, statements: Iterable[Stamped]) -> dict[Block, str | None]:
    """The new text for each open item: the item itself, with the statements that belong next to it by date."""
    written = {block: topic.written(block) for block in open_items(path, topic)}
    by_life = {_life_of(block): block for block in written}
    items = []
    for statement in statements:
        if same := by_life.get(_life_of(statement)):
            written[same] = with_stamps(topic, same, _joined(same.stamps, statement.stamps))
        else:
            items.append(sections.Item(_last_stated(statement), render_statement(*statement)))
    return sections.among(written, items)


def tidying_step(path: str, topic: Document, *, may_arrange: bool) -> Step | None:
    """Return the step that brings a topic's summary and sections in line with its statements, if they are not."""
    if may_arrange and sections.arranged(path, topic).data != topic.data:
        return Step("arrange", [Change(path, before=topic.version, data=_tidied(path, topic).data)])
    if summaries.is_outdated(topic):
        return Step("summary", [Change(path, before=topic.version, data=summaries.without_summary(topic))])
    return None


def _tidied(path: str, topic: Document) -> Document:
    """A replaced statement that is still above the heading held when the summary was made."""
    if summaries.is_outdated(topic) or sections.misplaced(path, topic, to_below=True):
        topic = Document(summaries.without_summary(topic))
    return sections.arranged(path, topic)


def holds_all(topic: Change, notes: Sequence[Mergeable], homes: Collection[str] = ()) -> bool:
    """The last check before a merge: read back, the topic gives every statement in its place, with its ending."""
    document = parse(topic.data or b"")
    if any(note.likeness.place != place_of(topic.path, document, homes) for note in notes):
        return False
    held: dict[_Life, set[Stamp]] = {}
    for block in open_items(topic.path, document):
        held.setdefault(_life_of(block), set()).update(_as_written(block.stamps))
    return all(
        _as_written(statement.stamps) <= held.get(_life_of(statement), set()) for statement in _statements_of(notes)
    )


def _life_of(statement: Stamped | Block) -> _Life:
    return wording(statement.text), statement.replaced_by


def _statements_of(notes: Sequence[Mergeable]) -> list[Stamped]:
    return [statement for note in notes for statement in note.statements]


def distinct_statements(notes: Sequence[Mergeable]) -> list[Stamped]:
    """Return each statement once, in its earliest wording and with the stamps of all repeats, in date order."""
    by_life: dict[_Life, Stamped] = {}
    for statement in sorted(_statements_of(notes), key=lambda statement: min(statement.stamps).at):
        key = _life_of(statement)
        earliest = by_life.get(key, statement)
        by_life[key] = earliest._replace(stamps=_joined(earliest.stamps, statement.stamps))
    return sorted(by_life.values(), key=_last_stated)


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
