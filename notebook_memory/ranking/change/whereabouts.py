"""What the places of two statements say about whether they can be about the same thing.

The same sentence with another value is a change within one subject, and is another fact under another heading.
"""

from bisect import bisect_left
from collections.abc import Collection
from functools import cache
from typing import NamedTuple

from notebook_memory.index.labels import chosen_name
from notebook_memory.index.words import cached_term, words_of
from notebook_memory.notes.blocks import Block
from notebook_memory.notes.dates import MONTH_NAMES
from notebook_memory.notes.document import Document
from notebook_memory.notes.fields import folded
from notebook_memory.notes.statements import QUOTE_FIELD, folder_of, is_lead_in
from notebook_memory.ranking.change.claims import Claim, Terms
from notebook_memory.ranking.change.vocabulary import matters_in
from notebook_memory.ranking.written_dates import WEEKDAYS

# In a name, a title or a heading, these say when or how something was noted, and not what it is about.
_NO_SUBJECT = """note notes memory memories chat conversation journal diary daily log inbox misc profile about me user
    fact facts preferences update updates news new old later earlier first second today week meeting scratch general
    topics imported"""
_DOCUMENT = 20  # blocks; a longer note is mostly prose, whose words of change are about its own matter
# Each note in a folder of such a name is about another one of them.
_FOLDERS_OF_SUBJECTS = frozenset(
    "people persons contacts family friends team clients customers pets projects repos repositories services".split()
)


class Whereabouts(NamedTuple):
    """All that is known about a statement besides its text and its time."""

    path: str
    is_set_apart: bool  # by a stamp or as a turn, so that it may have been written after the line above it
    is_in_document: bool  # nothing sets it apart from the many other statements of its note
    heading: Terms  # of its note's title, of its headings, and of the line that leads into its list
    label: Terms  # those, with the terms of its note's folders, chosen name, key and tags
    is_one_of_a_kind: bool  # whether its note is one of a folder of people, projects or the like
    applies_to: str
    project: str
    bounds: dict[str, str]  # who wrote it, and those of its own fields that may name a subject


def whereabouts(
    path: str, document: Document, block: Block, *, is_turn: bool, owner: str, homes: Collection[str] = ()
) -> Whereabouts:
    """Those of one statement in the notebook of this owner."""
    fields = document.fields
    title = "" if fields.merged_from else fields.title or ""
    folders = set(folder_of(path, homes).lower().split("/"))
    heading = [title, *block.headings, _lead_in(document, block)]
    filed_under = [*(folders - _FOLDERS_OF_SUBJECTS), chosen_name(path) or "", fields.key or "", *fields.tags]
    bounds = {field.name: field.value for field in document.header.own_fields if _is_a_name(field.value)}
    bounds.pop(QUOTE_FIELD, None)
    if writer := fields.author or next(iter(fields.owners), None):
        bounds["author"] = writer
    is_set_apart = is_turn or bool(block.stamps)
    return Whereabouts(
        path=path,
        is_set_apart=is_set_apart,
        is_in_document=not is_set_apart and len(document.blocks) > _DOCUMENT,
        heading=_subject_terms([] if is_turn else heading, owner),
        label=_subject_terms([] if is_turn else heading + filed_under, owner),
        is_one_of_a_kind=not _FOLDERS_OF_SUBJECTS.isdisjoint(folders),
        applies_to=folded(fields.applies_to or ""),
        project=folded(fields.project or ""),
        bounds={name: folded(value) for name, value in bounds.items()},
    )


def _lead_in(document: Document, block: Block) -> str:
    """Such as "Bob's allergies:" above a list."""
    if block.kind != "item":
        return ""
    above = document.blocks[: bisect_left(document.blocks, block.line, key=lambda one: one.line)]
    opening = next((one for one in reversed(above) if one.kind != "item"), None)
    return opening.text if opening and is_lead_in(opening) else ""


def _is_a_name(value: object) -> bool:
    """An id, a date or a link in a field of one's own names no subject."""
    return isinstance(value, str) and value.replace("-", "").replace("_", "").replace(" ", "").isalpha()


def _subject_terms(labels: list[str], owner: str) -> Terms:
    """A label such as "employer" or "diet" names a matter, which any subject may have."""
    words = [word for word in words_of(" ".join(labels)) if word.isalpha() and word != owner.lower()]
    words = [word for word in words if not matters_in(word)]
    return frozenset(map(cached_term, words)) - _no_subject()


@cache
def _no_subject() -> Terms:
    return frozenset(map(cached_term, [*_NO_SUBJECT.split(), *MONTH_NAMES, *WEEKDAYS]))


def may_replace(
    later: Claim, later_at: Whereabouts, earlier: Claim, earlier_at: Whereabouts, *, is_for_writer: bool = False
) -> bool:
    """The further apart two statements stand, the more plainly the later one must say that it replaces the earlier.

    A writer who is only being asked can tell for themselves, so less is needed for that.
    """
    if later_at.applies_to and later_at.applies_to != earlier_at.applies_to:
        return False  # another scope, or an exception to what holds everywhere
    if later_at.project and earlier_at.project and later_at.project != earlier_at.project:
        return False
    only_earlier = earlier_at.label - later_at.label - set(later.terms)
    only_later = later_at.label - earlier_at.label - set(earlier.terms)
    sides = ((earlier_at, only_earlier), (later_at, only_later))
    if any(at.is_one_of_a_kind and only and only == at.label for at, only in sides):
        return False  # it is about someone whom the other has no word of

    # A label that is a word of its own statement, as "work" is in "Works at …", only repeats it.
    only_earlier, only_later = only_earlier - set(earlier.terms), only_later - set(later.terms)
    has_other_label = bool(only_earlier and only_later)
    has_own_heading = bool(only_earlier & earlier_at.heading or only_later & later_at.heading)
    has_other_bounds = any(later_at.bounds.get(name, value) != value for name, value in earlier_at.bounds.items())
    if has_other_bounds or (has_other_label and has_own_heading) or later_at.is_in_document:
        return later.tells_of_change and names_what_it_replaces(later, earlier)

    were_written_together = later_at.path == earlier_at.path and not later_at.is_set_apart
    has_other_scope = (later_at.applies_to, later_at.project) != (earlier_at.applies_to, earlier_at.project)
    if has_other_label or has_own_heading or were_written_together or has_other_scope:
        return later.tells_of_change or is_for_writer
    return True


def names_what_it_replaces(later: Claim, earlier: Claim) -> bool:
    """Whether it gives up a name or a value of the earlier one, as "Left Harbourline" does."""
    given_up = later.given_up - earlier.given_up
    return not given_up.isdisjoint(earlier.names | earlier.values | (later.names & set(earlier.terms)))
