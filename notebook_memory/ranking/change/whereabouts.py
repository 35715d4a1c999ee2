"""What the places of two statements say about whether they can be about the same thing.

The same sentence with another value is a change within one subject, and is another fact under another heading.
"""

import posixpath
from functools import cache
from typing import NamedTuple

from notebook_memory.index.labels import chosen_name
from notebook_memory.index.words import cached_term, words_of
from notebook_memory.notes.blocks import Block
from notebook_memory.notes.dates import MONTH_NAMES
from notebook_memory.notes.document import Document
from notebook_memory.notes.fields import folded
from notebook_memory.notes.statements import QUOTE_FIELD
from notebook_memory.ranking.change.claims import Claim, Terms
from notebook_memory.ranking.written_dates import WEEKDAYS

# In a name, a title or a heading, these say when or how something was noted, and not what it is about.
_NO_SUBJECT = """note notes memory memories chat conversation journal diary daily log inbox misc profile about me user
    fact facts preferences update updates news new old later earlier first second today week meeting scratch general"""
# Each note in a folder of such a name is about another one of them.
_FOLDERS_OF_SUBJECTS = frozenset(
    "people persons contacts family friends team clients customers pets projects repos repositories services".split()
)


class Whereabouts(NamedTuple):
    """All that is known about a statement besides its text and its time."""

    path: str
    is_set_apart: bool  # by a stamp or as a turn, so that it may have been written after the line above it
    label: Terms  # of its note's chosen name, title, tags and own fields, and of its headings
    has_chosen_subject: bool  # whether more than a file's name gives that label
    is_one_of_a_kind: bool  # whether its note is one of a folder of people, projects or the like
    applies_to: str
    writer: str  # its author, or else the owner that it names


def whereabouts(path: str, document: Document, block: Block, *, is_turn: bool, owner: str) -> Whereabouts:
    """Those of one statement in the notebook of this owner."""
    fields = document.fields
    title = None if fields.merged_from else fields.title
    own = [field.value for field in document.header.own_fields if field.name != QUOTE_FIELD]
    chosen = [title or "", *block.headings, *fields.tags, *(value for value in own if _is_a_name(value))]
    chosen_terms = frozenset() if is_turn else _subject_terms(" ".join(chosen), owner)
    name_terms = frozenset() if is_turn else _subject_terms(chosen_name(path) or "", owner)
    folders = posixpath.dirname(path).lower().split("/")
    is_one_of_a_kind = not _FOLDERS_OF_SUBJECTS.isdisjoint(folders)
    if is_one_of_a_kind:
        name_terms |= _subject_terms(" ".join(set(folders) - _FOLDERS_OF_SUBJECTS), owner)
    return Whereabouts(
        path=path,
        is_set_apart=is_turn or bool(block.stamps),
        label=chosen_terms | name_terms,
        has_chosen_subject=bool(chosen_terms),
        is_one_of_a_kind=is_one_of_a_kind,
        applies_to=folded(fields.applies_to or ""),
        writer=folded(fields.author or (fields.owners[0] if fields.owners else "")),
    )


def _is_a_name(value: object) -> bool:
    """An id, a date or a link in a field of one's own names no subject."""
    return isinstance(value, str) and value.replace("-", "").replace("_", "").replace(" ", "").isalpha()


def _subject_terms(label: str, owner: str) -> Terms:
    words = (word for word in words_of(label) if word.isalpha() and word != owner.lower())
    return frozenset(map(cached_term, words)) - _no_subject()


@cache
def _no_subject() -> Terms:
    return frozenset(map(cached_term, [*_NO_SUBJECT.split(), *MONTH_NAMES, *WEEKDAYS]))


def may_replace(later: Claim, later_at: Whereabouts, earlier: Claim, earlier_at: Whereabouts) -> bool:
    """The further apart two statements stand, the more plainly the later one must say that it replaces the earlier."""
    if later_at.applies_to and later_at.applies_to != earlier_at.applies_to:
        return False  # another scope, or an exception to what holds everywhere
    only_earlier = earlier_at.label - later_at.label - set(later.terms)
    only_later = later_at.label - earlier_at.label - set(earlier.terms)
    if (earlier_at.is_one_of_a_kind and only_earlier == earlier_at.label != frozenset()) or (
        later_at.is_one_of_a_kind and only_later == later_at.label != frozenset()
    ):
        return False

    # A label that is a word of its own statement, as "work" is in "Works at …", only repeats it.
    has_other_label = bool(only_earlier - set(earlier.terms) and only_later - set(later.terms))
    has_other_writer = bool(earlier_at.writer and later_at.writer) and earlier_at.writer != later_at.writer
    if has_other_writer or (has_other_label and (earlier_at.has_chosen_subject or later_at.has_chosen_subject)):
        return later.tells_of_change and names_what_it_replaces(later, earlier)
    were_written_together = later_at.path == earlier_at.path and not later_at.is_set_apart
    if has_other_label or were_written_together or later_at.applies_to != earlier_at.applies_to:
        return later.tells_of_change
    return True


def names_what_it_replaces(later: Claim, earlier: Claim) -> bool:
    """Whether it gives up a name or a value of the earlier one, as "Left Harbourline" does."""
    given_up = later.given_up - earlier.given_up
    return not given_up.isdisjoint(earlier.names | earlier.values | (later.names & set(earlier.terms)))
