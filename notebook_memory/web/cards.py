"""Notes and statements as lists show them: in a few plain words, with their state, source and date."""

import posixpath
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import partial
from itertools import islice
from typing import Any, Literal, NamedTuple

from notebook_memory.notes.blocks import Block
from notebook_memory.notes.fields import UNKNOWN_SOURCE
from notebook_memory.notes.names import generated_words, stem
from notebook_memory.reading.catalogue import Selection
from notebook_memory.reading.filters import is_from
from notebook_memory.reading.view import Loaded, View
from notebook_memory.web.markdown import preview
from notebook_memory.web.replies import note_link

_LABEL_LENGTH = 80
_MAX_PREVIEWED = 3  # statements
_WRITING_TIME = timedelta(minutes=1)


class ShownStamp(NamedTuple):
    """A statement's stamp, which says how far it can be trusted."""

    state: Literal["confirmed", "unconfirmed", "own"]  # "own" is what somebody wrote straight into the file
    source: str | None
    at: datetime


class Named(NamedTuple):
    """A note in a few words, for a link to it."""

    label: str
    url: str


class Card(NamedTuple):
    """One note in a list, by the statement that it is there for."""

    url: str
    title: str  # empty for a remembered fact, which is its own title
    text: str
    stamp: ShownStamp
    folder: str
    project: str | None
    marks: list[str]
    others: int = 0  # how many more statements the note has


def stamp_of(loaded: Loaded, block: Block | None) -> ShownStamp:
    """That of a statement, or for None that of the note's header."""
    stamp = loaded.document.stamp(block, loaded.fallback_time)
    source = None if stamp.source == UNKNOWN_SOURCE else stamp.source
    if loaded.document.is_own_writing(block):
        return ShownStamp("own", source, stamp.at)
    return ShownStamp("confirmed" if stamp.confirmed else "unconfirmed", source, stamp.at)


def title_of(loaded: Loaded) -> str:
    """It is empty where the note's only name was made from its text, and would say that twice."""
    path, document, _ = loaded
    if document.fields.title:
        return document.fields.title
    if document.fields.key:
        return document.fields.key
    first = document.blocks[0] if document.blocks else None
    opens_with_title = first and first.kind == "heading" and not document.lines[first.line - 1].startswith("##")
    if first and opens_with_title:
        return preview(first.text, _LABEL_LENGTH)
    return "" if generated_words(path) else stem(path)


def words_of_note(loaded: Loaded, blocks: list[Block] | None = None) -> str:
    """The start of these statements, or of all. A note that has none is shown by its properties."""
    path, document, _ = loaded
    if document.fields.sealed:
        return "This note is encrypted."
    if chosen := _previewed(blocks or document.statements):
        return preview("\n\n".join(document.shown_text(block, path) for block in chosen))
    return properties_in_words(document.own_values) or "This note is empty."


def _previewed(blocks: list[Block]) -> list[Block]:
    """Tables, code and pictures say little in one line, so they stand for a note only if it has nothing else."""
    prose = (block for block in blocks if block.kind in ("paragraph", "item") and not block.text.startswith("!["))
    return list(islice(prose, _MAX_PREVIEWED)) or blocks[:1]


def properties_in_words(values: dict[str, Any]) -> str:
    """Such as "rating: 4 · author: Ursula Le Guin"."""
    filled = ((name, ", ".join(texts_in(value))) for name, value in values.items())
    return preview(" · ".join(f"{name}: {text}" for name, text in filled if text))


def texts_in(value: Any) -> Iterator[str]:
    """Each single value within a property, as text."""
    if isinstance(value, dict):
        yield from (f"{name}: {', '.join(texts_in(inner))}" for name, inner in value.items())
    elif isinstance(value, list):
        yield from (text for inner in value for text in texts_in(inner))
    elif isinstance(value, bool):
        yield "yes" if value else "no"
    elif value not in (None, ""):
        yield str(value)


def named(view: View, loaded: Loaded) -> Named:
    """A link to the note."""
    return Named(title_of(loaded) or preview(words_of_note(loaded), _LABEL_LENGTH), note_link(view.shown(loaded.path)))


def marks_of(view: View, loaded: Loaded, block: Block | None) -> list[str]:
    """What a reader must know of it at a glance."""
    holds = {
        "replaced": loaded.document.replaced_by(block) is not None,
        "expired": view.expired(loaded),
        "pinned": loaded.document.fields.pinned,
    }
    return [mark for mark, is_so in holds.items() if is_so]


def card_of(view: View, loaded: Loaded, selection: Selection | None = None) -> Card:
    """A note by its latest statements, of those that are selected. So what was just added to it is what shows."""
    document = loaded.document
    statements = document.statements
    fitting = [block for block in statements if selection is None or _fits(loaded, block, selection)] or statements
    latest = max(reversed(fitting), key=partial(_recency, loaded), default=None)

    def standing(block: Block | None) -> tuple[ShownStamp, bool]:
        return stamp_of(loaded, block), document.replaced_by(block) is None

    alike = [block for block in fitting if standing(block) == standing(latest)]
    opens_note = not alike or alike[0] is statements[0]
    return Card(
        url=note_link(view.shown(loaded.path), None if opens_note else alike[0].line),
        title=title_of(loaded),
        text=words_of_note(loaded, alike),
        stamp=stamp_of(loaded, latest),
        folder=posixpath.dirname(view.shown(loaded.path)),
        project=document.fields.project,
        marks=marks_of(view, loaded, latest),
        others=len(statements) - len(_previewed(alike)),
    )


def _recency(loaded: Loaded, block: Block) -> datetime:
    """A write moves the file's time too, and what only that time dates must not seem newer than what was written."""
    at = stamp_of(loaded, block).at
    return at - _WRITING_TIME if not block.stamps and at == loaded.file_time else at


def _fits(loaded: Loaded, block: Block, selection: Selection) -> bool:
    document, filters = loaded.document, selection.filters
    stamp = stamp_of(loaded, block)
    has_source = any(is_from(one, wanted) for wanted in filters.sources for one in document.sources_of(block))
    if filters.sources and not has_source:
        return False
    if (filters.since or filters.until) and not filters.is_in_time(stamp.at):
        return False
    is_replaced = document.replaced_by(block) is not None
    if selection.state == "replaced":
        return is_replaced
    if selection.state in ("confirmed", "unconfirmed", "own"):
        return stamp.state == selection.state and not is_replaced
    return True
