"""Measure a part's chosen passages against the question, as rows of the pool.

It works on all their words at once, as flat arrays. A "slot" is the place of a term among the question's terms.
"""

from typing import NamedTuple

import numpy as np

from notebook_memory.index.arrays import Array, distinct, spans
from notebook_memory.index.segment import Segment
from notebook_memory.index.snapshot import Part
from notebook_memory.index.words import name_number
from notebook_memory.models.static import SCALE
from notebook_memory.ranking.pool import BY_FILE_NAME, BY_TITLE, NOT_NAMED, Pool
from notebook_memory.ranking.question import Meaning, Question
from notebook_memory.recall.contextual import Nearness

_ABSENT = -1  # in a numpy table of places, which cannot hold None
_MAX_PAIR_GAP = 2  # words apart, for two terms to stand together
_ON_ONE_THREAD = 1 << 18  # multiplications; OpenBLAS shares a larger product among threads
_ROWS_IN_STEP = 16  # which its routines take together
_SECTIONS_PER_PART = 1 << 32  # keeps the section and note numbers of different parts apart


class _Words(NamedTuple):
    """The words of the chosen passages, one passage after the other."""

    rows: Array  # in the segment's vocabulary
    terms: Array  # their places among the segment's terms
    candidate: Array  # whose word each is
    in_label: Array  # whether it is from the title, headings, tags or key


class _Matches(NamedTuple):
    """Those of the words that are terms of the question."""

    at: Array  # their places among the words
    candidate: Array
    slot: Array


def measure(
    part_number: int, part: Part, rows: Array, question: Question, *, nearness: Nearness | None, own: Array
) -> Pool:
    """The pool of these passages of one part. `own` says which of its notes are those of the search's project."""
    segment, passages = part.segment, part.segment.passages
    shape = len(rows), len(question.terms)
    slot_of_term = _slots(segment, question)
    words = _words_of(segment, rows)
    matches = _matches(words, slot_of_term)
    counts = _tally(matches.candidate, matches.slot, shape)
    in_label = words.in_label[matches.at]

    notes = segment.layout.note_of[rows]
    sections = segment.layout.section_of[rows]
    section_size, section_counts = _measure_sections(segment, sections, slot_of_term, len(question.terms))
    cosine: Array = np.zeros(len(rows), np.float32)
    likeness: Array = (counts > 0).astype(np.float32)
    if question.meaning:
        cosine = passages.vector.take(rows, axis=0).astype(np.float32) @ (question.meaning.vector / SCALE)
        likeness = np.maximum(likeness, _likeness(segment, words, question.meaning, shape))

    return Pool(
        part=np.full(len(rows), part_number),
        passage=rows,
        section=sections + np.int64(part_number * _SECTIONS_PER_PART),
        note=notes + np.int64(part_number * _SECTIONS_PER_PART),
        named=_named(segment, notes, question),
        wording=passages.wording[rows],
        size=passages.size[rows],
        own_size=passages.own_size[rows],
        section_size=section_size,
        time=part.times[rows],
        saved_at=part.states.modified[notes],
        flags=passages.flags[rows],
        speaker=passages.speaker[rows],
        importance=segment.notes.importance[notes],
        own_project=own[notes],
        cosine=cosine,
        contextual=nearness.cosines(part, rows) if nearness else np.zeros(len(rows), np.float32),
        counts=counts,
        section_counts=section_counts,
        label_counts=_tally(matches.candidate[in_label], matches.slot[in_label], shape),
        likeness=likeness,
        pairs=_pairs(matches, question.rarity.idf, len(rows)),
        terms=segment.layout.terms.take(words.terms),
    )


def _named(segment: Segment, notes: Array, question: Question) -> Array:
    name = np.uint64(name_number(question.text))
    has_title = segment.notes.title[notes] == name
    if aliased := segment.notes_with_alias(question.text):
        has_title |= np.isin(notes, aliased)
    by_title = np.where(has_title, BY_TITLE, NOT_NAMED)
    return np.where(segment.notes.name[notes] == name, BY_FILE_NAME, by_title)


def _slots(segment: Segment, question: Question) -> Array:
    """For each term of the segment, its slot."""
    places, present = segment.find_terms(question.terms)
    slots = np.full(len(segment.layout.terms), _ABSENT, np.int8)
    slots[places[present]] = np.flatnonzero(present)
    return slots


def _words_of(segment: Segment, rows: Array) -> _Words:
    start, size = segment.layout.word_start[rows], segment.passages.size[rows]
    positions = spans(start, size)
    words = segment.words.take(positions)
    return _Words(
        rows=words,
        terms=segment.vocabulary.term.take(words),
        candidate=np.repeat(np.arange(len(rows)), size),
        in_label=positions >= np.repeat(start + segment.passages.own_size[rows], size),
    )


def _matches(words: _Words, slot_of_term: Array) -> _Matches:
    slots = slot_of_term.take(words.terms)
    at = np.flatnonzero(slots != _ABSENT)
    return _Matches(at, words.candidate[at], slots[at])


def _tally(rows: Array, slots: Array, shape: tuple[int, int]) -> Array:
    """A table of how often each pair of a row and a slot occurs."""
    height, width = shape
    return np.bincount(rows * width + slots, minlength=height * width).reshape(shape).astype(np.float32)


def _pairs(matches: _Matches, idf: Array, candidates: int) -> Array:
    """Each two matches in a row count as much as the commoner of them, if they are neighbours in the question too."""
    stand_together = (np.diff(matches.at) <= _MAX_PAIR_GAP) & (np.diff(matches.candidate) == 0)
    asked_together = np.abs(np.diff(matches.slot)) == 1
    rarity = idf[matches.slot]
    worth = np.minimum(rarity[1:], rarity[:-1]) * (stand_together & asked_together)
    return np.bincount(matches.candidate[1:], worth, candidates)


def _measure_sections(segment: Segment, sections: Array, slot_of_term: Array, width: int) -> tuple[Array, Array]:
    """For each of these sections, its size and its counts of the question's terms. Each is measured once."""
    layout = segment.layout
    different = distinct(sections)
    start = layout.word_start[layout.section_start[different]]
    size = layout.word_start[layout.section_start[different + 1]] - start
    slots = slot_of_term.take(segment.vocabulary.term.take(segment.words.take(spans(start, size))))
    at = np.flatnonzero(slots != _ABSENT)
    counts = _tally(np.cumsum(size).searchsorted(at, "right"), slots[at], (len(different), width))
    places = different.searchsorted(sections)
    return size[places], counts[places]


def _products(vectors: Array, rows: Array, others: Array) -> Array:
    """Those of these rows with each of the others. Waking a thread can take longer than all of it, so it is cut up."""
    step = max(_ON_ONE_THREAD // others.size // _ROWS_IN_STEP, 1) * _ROWS_IN_STEP
    pieces = (rows[start : start + step] for start in range(0, max(len(rows), 1), step))
    return np.concatenate([vectors.take(piece, axis=0).astype(np.float32) @ others.T for piece in pieces])


def _likeness(segment: Segment, words: _Words, meaning: Meaning, shape: tuple[int, int]) -> Array:
    """For each candidate and term, its most similar word: 0 for what the model gives unrelated words, 1 for equal."""
    different = distinct(words.rows)
    cosines = _products(segment.vocabulary.vector, different, meaning.term_vectors)
    close = np.flatnonzero((cosines > meaning.chance * SCALE).any(axis=1))  # the few words that are like any term
    above_chance = np.clip((cosines[close] / SCALE - meaning.chance) / (1 - meaning.chance), 0, 1)

    place_in_close = np.full(len(segment.vocabulary.term), _ABSENT, np.int32)
    place_in_close[different[close]] = np.arange(len(close))
    places = place_in_close.take(words.rows)
    at = np.flatnonzero(places != _ABSENT)

    likeness = np.zeros(shape, np.float32)
    if len(at):
        first_of_candidate = np.flatnonzero(np.diff(words.candidate[at], prepend=-1))
        best_of_each = np.maximum.reduceat(above_chance[places[at]], first_of_candidate)
        likeness[words.candidate[at[first_of_candidate]]] = best_of_each
    return likeness
