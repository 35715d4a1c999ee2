"""A statement with all that makes it the fact that it is, and the one test of whether two are the same fact."""

import json
import posixpath
import unicodedata
from collections.abc import Collection
from itertools import groupby
from typing import NamedTuple

from notebook_memory.notes.blocks import HIDDEN, NO_STATEMENTS, Block
from notebook_memory.notes.document import Document
from notebook_memory.notes.fields import Slot, folded, names_where, slot_of
from notebook_memory.notes.names import generated_words
from notebook_memory.notes.restamp import body_without_stamps

NO_PLACE = ""  # the place of a note whose path says nothing about it
# Where the product files single facts under names of its own.
TOPICS_FOLDER, IMPORTS_FOLDER, FACTS_FOLDER = _OWN_FOLDERS = ("topics", "imported", "facts")
EPISODES_FOLDER = "episodes"
DEFAULT_HOME = "Memory/"  # holds those folders, and single facts, where the notebook is a person's own folder
QUOTE_FIELD = "quote"  # in the folder of facts: the words of a chat that a fact was drawn from
_SCOPE = names_where(lambda rule: rule.role in ("scope", "key scope"))


class Subject(NamedTuple):
    """Whom or what a statement is about, as far as its place says."""

    place: str = NO_PLACE  # a path or a folder that somebody chose
    title: str | None = None
    headings: tuple[str, ...] = ()
    lead_in: str | None = None  # such as "Bob's allergies:" above a list


# Where a statement holds: `applies_to`, the tags and the caller's own fields, as pairs of a name and a value.
Scope = frozenset[tuple[str, str]]


class Fact(NamedTuple):
    """Two statements are the same fact exactly when these are equal."""

    wording: str
    subject: Subject
    scope: Scope


class Statement(NamedTuple):
    """What a note says in one place. Its source, date and state are in `Document.stamp`."""

    text: str  # exactly as written
    subject: Subject
    scope: Scope
    slot: Slot | None
    block: Block | None  # None for all that its note says

    @property
    def fact(self) -> Fact:
        """What stays the same when it is repeated, merged or imported again."""
        return Fact(wording(self.text), self.subject, self.scope)


def same_fact(one: Statement, other: Statement) -> bool:
    """Whether two statements say the same thing about the same subject, in the same scope.

    Two values of one key must be equal to the letter, since a full stop, a capital or an indent can be the correction.
    """
    if one.slot and other.slot:
        return one.slot == other.slot and exact_wording(one.text) == exact_wording(other.text)
    return one.fact == other.fact


def exact_wording(text: str) -> str:
    """The text less what nobody can see: the Unicode form, spaces at the ends of lines, and blank lines around it."""
    lines = unicodedata.normalize("NFC", text).split("\n")
    return "\n".join(line.rstrip() for line in lines).strip("\n")


def wording(text: str) -> str:
    """The form in which texts are compared.

    In one line of prose, spacing, an opening capital and a full stop after the last word do not count. A single word,
    several lines, and anything with code in it count to the letter.
    """
    text = exact_wording(text)
    words = text.split()
    if len(words) < 2 or "\n" in text or "`" in text:
        return text
    if words[0].isalpha() and words[0].istitle():
        words[0] = words[0].lower()
    if words[-1].endswith((".", "。")) and words[-1][-2:-1].isalnum():
        words[-1] = words[-1][:-1]
    return " ".join(words)


def scope_of(document: Document) -> Scope:
    """The scope of each of a note's statements."""
    pairs: set[tuple[str, str]] = set()
    for name in _SCOPE:
        value = document.fields.value_of(name) or ()
        pairs.update((name, folded(one)) for one in ([value] if isinstance(value, str) else value))
    for field in document.header.own_fields:
        if field.value:
            pairs.add((field.name, json.dumps(field.value, sort_keys=True)))
    return frozenset(pairs)


def folder_of(path: str, homes: Collection[str] = ()) -> str:
    """A note's folder, less the one that the product files its notes under: the default, or one of `homes`."""
    folder = posixpath.dirname(path)
    filed_under = {home.casefold() for home in (DEFAULT_HOME, *homes)}
    if f"{folder.casefold()}/" in filed_under:
        return ""
    parent, name = posixpath.split(folder)
    return name if f"{parent.casefold()}/" in filed_under and name in (*_OWN_FOLDERS, EPISODES_FOLDER) else folder


def place_of(path: str, document: Document, homes: Collection[str] = ()) -> str:
    """What a note's path says about its statements: "people/bob.md" says whom they are about.

    A name that the product made says nothing, and neither does that of a note with `merge: true`. Their folder may.
    """
    if generated_words(path) is None and not document.asks_to_merge:
        return path
    folder = folder_of(path, homes)
    return NO_PLACE if folder in _OWN_FOLDERS else folder


def whole_statement(path: str, document: Document, homes: Collection[str] = ()) -> Statement:
    """All that a note says, as one statement. Its own headings are a part of that text."""
    fields = document.fields
    title = None if fields.merged_from or not fields.title else folded(fields.title)  # a topic's only sums it up
    scope = scope_of(document)
    if folder_of(path, homes) == FACTS_FOLDER:  # the evidence for a fact does not bound it
        scope = frozenset((name, value) for name, value in scope if name != QUOTE_FIELD)
    return Statement(
        text=body_without_stamps(document).strip("\n"),
        subject=Subject(place=place_of(path, document, homes), title=title),
        scope=scope,
        slot=slot_of(fields),
        block=None,
    )


def statements_of(path: str, document: Document, homes: Collection[str] = ()) -> list[Statement]:
    """Each statement of a note, in order."""
    whole = whole_statement(path, document, homes)
    statements = []
    lead_in = None
    for block in document.blocks:
        if block.kind in ("paragraph", "heading"):
            lead_in = None
        if block.kind in NO_STATEMENTS:
            continue
        subject = whole.subject._replace(headings=block.headings, lead_in=lead_in)
        statements.append(whole._replace(text=block.text, subject=subject, block=block))
        if is_lead_in(block):
            lead_in = block.text
    return statements


def is_lead_in(block: Block) -> bool:
    """Whether it says what a list below it is about, as "Bob's allergies:" does."""
    return block.kind == "paragraph" and block.text.rstrip("*_").endswith((":", "："))


def has_wording(blocks: Collection[Block], text: str) -> bool:
    """Whether one of the blocks has the same `wording` as the text. Most are told apart by their last word alone."""
    wanted = wording(text)
    last_word = wanted.split()[-1] if wanted.strip() else ""
    close = (block for block in blocks if last_word in block.text or not block.text.isascii())
    return any(wording(block.text) == wanted for block in close)


def movable_blocks(document: Document) -> list[Block]:
    """Return the pieces of a body that would each become one statement of a topic.

    Statements with an ending stand alone, and so do bullets with no other text beside them.
    Other text stays together, as a heading or a lead-in gives the rest its sense.
    """
    blocks = [block for block in document.blocks if block.kind not in ("digest", HIDDEN)]
    units: list[Block] = []
    for has_ending, group in groupby(blocks, key=lambda block: block.has_ending):
        neighbours = list(group)
        if has_ending or all(_is_bullet(document, block) for block in neighbours):
            units += neighbours
        else:
            units.append(_as_one_paragraph(document, neighbours))
    return units


def _is_bullet(document: Document, block: Block) -> bool:
    """Whether `block` is an item of a list that is not numbered."""
    return block.kind == "item" and document.lines[block.line - 1].lstrip().startswith(("-", "*", "+"))


def _as_one_paragraph(document: Document, blocks: list[Block]) -> Block:
    line = blocks[0].line
    end_line = blocks[-1].end_line
    text = "\n".join(document.lines[line - 1 : end_line]).strip()
    return Block("paragraph", line, end_line, text)
