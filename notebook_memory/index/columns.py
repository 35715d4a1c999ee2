"""What a segment stores about its notes, passages and words, as columns of numbers.

A note has passages, a passage has words, and a word has a term. A section is a run of passages that share a stamp:
one stamped statement, or the text between stamped statements. Ranking by sections, and not by notes, is why a merge
does not move a statement in the results.

Raise `INDEX_FORMAT` with any change to these columns, or to how text becomes passages and words.
"""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple, TypeVar, get_args

import numpy as np

from notebook_memory.index.arrays import Array, distinct, offsets

INDEX_FORMAT = 7

# The bits of `PassageColumns.flags`.
CONFIRMED = 1
QUESTION = 2  # it ends in a question mark
OPENS_SECTION = 4
REPLACED = 8
METADATA = 16  # see `Document.is_metadata`
IMPLIED_TIME = 32  # its time is from its note's name or properties
OWN_WRITING = 64  # see `Document.is_own_writing`

# A column cannot hold None, so these stand for it.
NO_VERSION = 0  # the file could not be read
NO_FINGERPRINT = 0  # the file could not be read, or is sealed
NO_SPEAKER = 0
NO_NAME = 0  # nobody chose one
NO_TIME = np.nan  # the file's own time counts
NEVER = np.inf

# A "problem" is a notice without its path. A "flag" is "pinned", "secret", "sealed", "topic" or "skipped".
# A "successor" is what replaced one of the note's statements: see `successor_key`.
# A "field" is an own field's name and its value as JSON. A "source" is a source and the place among its note's passages
# of one that it has stated, or no place if it has stated them all. `IN_VALUE` stands between the two halves.
# An "alias" is the `name_number` of one.
IN_VALUE = "\0"
Facet = Literal[
    "owner", "kind", "key", "tag", "link", "problem", "flag", "successor", "project", "field", "source", "alias"
]
FACETS: tuple[Facet, ...] = get_args(Facet)
NotesByValue = dict[str, list[int]]


class NoteColumns(NamedTuple):
    """One row for each note."""

    size: Array  # how many passages it has
    version: Array
    fingerprint: Array  # of its whole body
    expires: Array  # in seconds
    importance: Array
    name: Array  # the `name_number` of its file's name
    title: Array  # that of its title


class PassageColumns(NamedTuple):
    """One row for each passage, note after note."""

    size: Array  # how many words it has
    own_size: Array  # how many of those are its own text; those of its title, headings and tags follow
    fingerprint: Array  # of the statement that it is, or is a part of
    wording: Array  # a hash of its own text's wording, as `words.in_wording` describes it
    key: Array  # a hash of the text that its contextual vector is made from
    time: Array  # when it was last stated, in seconds
    began: Array  # when it was first stated
    flags: Array
    speaker: Array  # the term of the "Name:" that it opens with
    vector: Array


class WordColumns(NamedTuple):
    """One row for each different word. The words themselves are not stored."""

    number: Array
    term: Array  # in a draft the term itself, and in a segment its place in `Layout.terms`
    vector: Array


class Layout(NamedTuple):
    """What follows from the other columns, stored so that no search has to work it out."""

    terms: Array  # each different term, in order
    note_start: Array  # each note's first passage, then the number of passages
    section_start: Array  # the same for each section
    word_start: Array  # each passage's first word, then the number of words
    note_of: Array  # for each passage
    section_of: Array  # for each passage


class Holders(NamedTuple):
    """For each term, how many passages and how many sections have it."""

    passages: Array
    sections: Array


class Draft(NamedTuple):
    """A segment before it is written."""

    paths: list[str]
    facets: dict[Facet, NotesByValue]
    notes: NoteColumns
    passages: PassageColumns
    vocabulary: WordColumns
    words: Array  # every passage's words, one after the other, as rows of the vocabulary


class Stored(NamedTuple):
    """How one column is kept in a segment's file."""

    name: str
    dtype: str


Columns = TypeVar("Columns", NoteColumns, PassageColumns, WordColumns, Layout, Holders)
STORED: dict[type, dict[str, Stored]] = {
    NoteColumns: {
        "size": Stored("note_size", "<i4"),
        "version": Stored("note_version", "<u8"),
        "fingerprint": Stored("note_print", "<u8"),
        "expires": Stored("note_expires", "<f8"),
        "importance": Stored("note_importance", "u1"),
        "name": Stored("note_name", "<u8"),
        "title": Stored("note_title", "<u8"),
    },
    PassageColumns: {
        "size": Stored("size", "<i4"),
        "own_size": Stored("own", "<i4"),
        "fingerprint": Stored("print", "<u8"),
        "wording": Stored("wording", "<u8"),
        "key": Stored("key", "<u8"),
        "time": Stored("time", "<f8"),
        "began": Stored("began", "<f8"),
        "flags": Stored("flags", "u1"),
        "speaker": Stored("speaker", "<u8"),
        "vector": Stored("vector", "i1"),
    },
    WordColumns: {
        "number": Stored("word_number", "<u8"),
        "term": Stored("word_term", "<i4"),
        "vector": Stored("word_vector", "i1"),
    },
    Layout: {
        "terms": Stored("terms", "<u8"),
        "note_start": Stored("note_start", "<i4"),
        "section_start": Stored("unit_start", "<i4"),
        "word_start": Stored("start", "<i4"),
        "note_of": Stored("note", "<i4"),
        "section_of": Stored("unit", "<i4"),
    },
    Holders: {"passages": Stored("passage_counts", "<i4"), "sections": Stored("unit_counts", "<i4")},
}


def successor_key(path: str, tag: int | None) -> str:
    """A successor's value in the facet: its tag, which outlasts a merge or a move, or else its path."""
    return path if tag is None else f"{tag:08x}"


def to_stored(columns: Columns) -> dict[str, Array]:
    """The columns under the names that they have in a file."""
    return {stored.name: getattr(columns, field) for field, stored in STORED[type(columns)].items()}


def from_stored(kind: type[Columns], arrays: Mapping[str, Array]) -> Columns:
    """Pick one kind of columns from a file's arrays. Raises LookupError or ValueError where they are not all there."""
    for stored in STORED[kind].values():
        if arrays[stored.name].dtype != stored.dtype:
            raise ValueError(f"{stored.name} has another type")
    return kind(**{field: arrays[stored.name] for field, stored in STORED[kind].items()})


def rows_of(columns: Columns, rows: Array) -> Columns:
    """The same columns with only these rows, given as numbers or as a mask."""
    return type(columns)(*(column[rows] for column in columns))


def _stacked(tables: Sequence[Columns]) -> Columns:
    return type(tables[0])(*map(np.concatenate, zip(*tables, strict=True)))


def layout_of(notes: NoteColumns, passages: PassageColumns, terms: Array) -> Layout:
    """Work out where each note, section and passage starts."""
    opens_section = passages.flags & OPENS_SECTION > 0
    return Layout(
        terms=terms,
        note_start=offsets(notes.size),
        section_start=np.append(np.flatnonzero(opens_section), len(passages.size)).astype(np.int32),
        word_start=offsets(passages.size),
        note_of=np.repeat(np.arange(len(notes.size), dtype=np.int32), notes.size),
        section_of=np.cumsum(opens_section, dtype=np.int32) - 1,
    )


def count_holders(terms: Array, passage_of_word: Array, layout: Layout) -> Holders:
    """Count the holders of each term among some words, given as their terms' places and their passages."""
    width = len(layout.terms)

    def count(holders: Array) -> Array:
        pairs = distinct(holders.astype(np.int64) * width + terms)
        return np.bincount(pairs % max(width, 1), minlength=width).astype(np.int32)

    return Holders(passages=count(passage_of_word), sections=count(layout.section_of[passage_of_word]))


def join(drafts: Sequence[Draft]) -> Draft:
    """One draft with the notes of all of them, in order, and with each word once."""
    vocabulary = _stacked([draft.vocabulary for draft in drafts])
    _, first_rows, new_rows = np.unique(vocabulary.number, return_index=True, return_inverse=True)
    starts = offsets([len(draft.vocabulary.number) for draft in drafts])
    words = np.concatenate([draft.words + start for draft, start in zip(drafts, starts[:-1], strict=True)])

    paths: list[str] = []
    facets: dict[Facet, NotesByValue] = {facet: {} for facet in FACETS}
    for draft in drafts:
        for facet, notes_by_value in draft.facets.items():
            joined = facets[facet]
            if not paths:  # their numbers stay, and no list is changed below, so none is copied
                joined.update(notes_by_value)
                continue
            for value, notes in notes_by_value.items():
                joined[value] = joined.get(value, []) + [note + len(paths) for note in notes]
        paths += draft.paths
    return Draft(
        paths=paths,
        facets=facets,
        notes=_stacked([draft.notes for draft in drafts]),
        passages=_stacked([draft.passages for draft in drafts]),
        vocabulary=rows_of(vocabulary, first_rows),
        words=new_rows.astype(np.int32)[words],
    )
