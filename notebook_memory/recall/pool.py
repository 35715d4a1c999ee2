"""The candidates of every segment as one table of plain measurements, which the signals read."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from notebook_memory.index.arrays import Array, distinct, spans
from notebook_memory.index.model import SCALE, sign_bits
from notebook_memory.index.segment import Segment
from notebook_memory.index.snapshot import Part
from notebook_memory.recall.candidates import candidates
from notebook_memory.recall.question import Question

CANDIDATES = 80


class Pool(NamedTuple):
    """One row a candidate. Columns named per term have one column for each of the question's terms."""

    source: Array  # which of the searched parts it is from
    row: Array
    unit: Array  # equal for passages of one unit
    size: Array
    own: Array  # how many of its terms are its own text; those of its title, headings and tags follow
    unit_size: Array
    time: Array
    flags: Array
    speaker: Array
    importance: Array
    cosine: Array
    counts: Array  # per term
    unit_counts: Array  # per term
    in_label: Array  # per term: in the title, headings, tags or key
    likeness: Array  # per term: its best cosine with a word of the passage
    pairs: Array  # the weight of neighbouring terms of the question that are neighbours here too
    terms: Array  # every candidate's terms, one after the other


def gather(sources: Sequence[tuple[Part, Array]], question: Question, limit: int) -> Pool | None:
    bits = None
    if question.vector is not None and any(part.segment.keywords for part, _ in sources):
        bits = sign_bits(question.vector[None])
    tables = []
    for source, (part, allowed) in enumerate(sources):
        rows = candidates(part, allowed, question, bits, max(CANDIDATES, limit + limit // 2))
        if len(rows):
            tables.append(_measure(source, part, rows, question))
    return Pool._make(map(np.concatenate, zip(*tables, strict=True))) if len(tables) > 1 else next(iter(tables), None)


def _tally(holders: Array, slots: Array, rows: int, width: int) -> Array:
    return np.bincount(holders * width + slots, minlength=rows * width).reshape(rows, width).astype(np.float32)


def _measure(source: int, part: Part, rows: Array, question: Question) -> Pool:
    segment, arrays, width = part.segment, part.segment.arrays, len(question.terms)
    places, present = segment.find_terms(question.terms)
    slot_of = np.full(len(segment.terms), -1, np.int8)
    slot_of[places[present]] = np.flatnonzero(present)

    size, start, own = segment.size[rows], segment.start[rows], arrays["own"][rows]
    positions = spans(start, size)
    words, holder = segment.words.take(positions), np.repeat(np.arange(len(rows)), size)
    terms = segment.word_term.take(words)
    slots = slot_of.take(terms)
    found = np.flatnonzero(slots >= 0)
    where, slots = holder[found], slots[found]
    labelled = positions[found] >= (start + own)[where]
    counts = _tally(where, slots, len(rows), width)
    adjacent = (np.diff(found) <= 2) & (np.diff(where) == 0) & (np.abs(np.diff(slots)) == 1)
    idf = question.rarity.idf[slots]
    pairs = np.bincount(where[1:], np.minimum(idf[1:], idf[:-1]) * adjacent, len(rows))

    unit = segment.unit[rows]
    unit_size, unit_counts = _measure_units(segment, unit, slot_of, width)
    cosine: Array = np.zeros(len(rows), np.float32)
    likeness = np.zeros((len(rows), width), np.float32)
    if question.vector is not None:
        cosine = arrays["vector"].take(rows, axis=0).astype(np.float32) @ (question.vector / SCALE)
        _fill_likeness(likeness, segment, words, holder, question)
    return Pool(
        np.full(len(rows), source), rows, unit + (np.int64(source) << 32), size, own, unit_size, part.times[rows],
        arrays["flags"][rows], arrays["speaker"][rows], arrays["note_importance"][segment.note[rows]], cosine, counts,
        unit_counts, _tally(where[labelled], slots[labelled], len(rows), width), np.maximum(likeness, counts > 0),
        pairs, segment.terms.take(terms),
    )  # fmt: skip


def _measure_units(segment: Segment, unit: Array, slot_of: Array, width: int) -> tuple[Array, Array]:
    units = distinct(unit)
    start = segment.start[segment.unit_start[units]]
    size = segment.start[segment.unit_start[units + 1]] - start
    slots = slot_of.take(segment.word_term.take(segment.words.take(spans(start, size))))
    found = np.flatnonzero(slots >= 0)
    counts = _tally(np.cumsum(size).searchsorted(found, "right"), slots[found], len(units), width)
    places = units.searchsorted(unit)
    return size[places], counts[places]


def _fill_likeness(likeness: Array, segment: Segment, words: Array, holder: Array, question: Question) -> None:
    """From 0 for what the model gives unrelated words to 1 for the same word."""
    assert question.word_vectors is not None
    used = distinct(words)
    cosines = segment.arrays["word_vector"].take(used, axis=0).astype(np.float32) @ question.word_vectors.T
    close = np.flatnonzero((cosines > question.chance * SCALE).any(axis=1))
    place_of = np.full(len(segment.word_term), -1, np.int32)
    place_of[used[close]] = np.arange(len(close))
    places = place_of.take(words)
    found = np.flatnonzero(places >= 0)
    if len(found):
        above = np.clip((cosines[close] / SCALE - question.chance) / (1 - question.chance), 0, 1)
        firsts = np.flatnonzero(np.diff(holder[found], prepend=-1))
        likeness[holder[found[firsts]]] = np.maximum.reduceat(above[places[found]], firsts)
