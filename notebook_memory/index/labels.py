"""A passage's label is what it is also found by: its note's names, title, tags and key, and the headings above it."""

import re

from notebook_memory.index.words import name_number, taken_apart
from notebook_memory.notes import names
from notebook_memory.notes.document import Document
from notebook_memory.notes.fields import Fields
from notebook_memory.notes.passages import Passage

_DIGIT = re.compile(r"\d")
_MAX_LABEL = 300  # characters from the note, and as many again with its headings
_MAX_LEAD_IN = 16  # words; more would outweigh a short statement


def chosen_name(path: str) -> str | None:
    """The file's name, unless the product made it."""
    return names.stem(path) if names.generated_words(path) is None else None


def alias_key(name: str) -> str:
    """The value under which the facet lists the notes that have this alias."""
    return f"{name_number(name):x}"


def note_label(name: str | None, fields: Fields, aliases: tuple[str, ...] = ()) -> str:
    """What all passages of a note share. Names and titles that the product made only repeat the text."""
    title = None if fields.merged_from and name is None else fields.title
    if name and title and name_number(name) == name_number(title):
        name = None
    parts = [title, name, *aliases, *fields.tags]
    if not fields.sealed:
        parts += [fields.key, fields.applies_to]
    return " ".join(filter(None, parts))[:_MAX_LABEL]


def label_text(of_note: str, headings: tuple[str, ...]) -> str:
    """The whole label of a passage under these headings."""
    return " ".join([of_note, *headings])[: 2 * _MAX_LABEL]


def lead_in(label: str) -> str:
    """What a transformer reads before the passage. Words with digits, such as "chat-07", would only blur it."""
    words = [taken_apart(word) for word in dict.fromkeys(label.split()) if not _DIGIT.search(word)]
    return " ".join(words[:_MAX_LEAD_IN]) + ": " if words else ""


def text_to_embed(path: str, document: Document, passage: Passage) -> str:
    """One passage of a note as a transformer reads it."""
    of_note = note_label(chosen_name(path), document.fields, document.aliases)
    return lead_in(label_text(of_note, passage.block.headings)) + passage.text


def texts_to_embed(path: str, document: Document) -> list[str]:
    """The same for each passage of a note."""
    of_note = note_label(chosen_name(path), document.fields, document.aliases)
    passages = document.passages_at(path)
    lead_ins = {one: lead_in(label_text(of_note, one)) for one in {passage.block.headings for passage in passages}}
    return [lead_ins[passage.block.headings] + passage.text for passage in passages]
