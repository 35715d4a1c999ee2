"""Which of a part's passages are worth scoring: the best by BM25, the nearest by vector, and their neighbours."""

from functools import cached_property

import numpy as np

from notebook_memory.index.arrays import Array, best, distinct
from notebook_memory.index.segment import SMALL, Segment
from notebook_memory.index.sign_bits import sign_bits
from notebook_memory.index.snapshot import Part
from notebook_memory.index.words import cached_term
from notebook_memory.ranking.question import Question
from notebook_memory.ranking.timing import TOLD_WITHIN
from notebook_memory.ranking.written_dates import words_for

_BY_BITS = 8  # times the number wanted: what sign bits pass on to the int8 vectors
_NEIGHBOURS = np.array([-1, 1, 2])  # the passages around a match that signals look at
_ZONES_APART = 14 * 3600  # seconds by which a clock can differ from UTC
_NEAR_BOUND = 4  # times the number wanted: how many passages count as near the bound of an open period
_FARTHEST = np.iinfo(np.uint16).max
_NONE = np.zeros(0, np.int64)


class Shortlister:
    """Picks passages for one question. `count` is how many BM25 gives in each part; the other ways give fewer."""

    def __init__(self, question: Question, count: int) -> None:
        self._question = question
        self._count = count

    def pick(self, part: Part, allowed: Array) -> Array:
        """The rows of the chosen passages, in order. Only those that the mask allows are chosen."""
        segment, count = part.segment, self._count
        if np.count_nonzero(allowed) <= max(SMALL, count):
            return np.flatnonzero(allowed)

        by_words = _by_words(segment, allowed, self._question.terms, count)
        by_meaning = self._by_meaning(segment, allowed, count // 2)
        leading = np.concatenate([by_words[: count // 2], by_meaning[: count // 4]])
        found = [
            by_words,
            by_meaning,
            self._from_periods(part, allowed),
            self._naming_periods(segment, allowed),
            self._with_identifiers(segment, allowed),
            _neighbours(segment, allowed, leading),
        ]
        return distinct(np.concatenate(found))

    def _from_periods(self, part: Part, allowed: Array) -> Array:
        periods = self._question.periods
        if not periods:
            return _NONE
        within = [(part.times >= start - _ZONES_APART) & (part.times < end + TOLD_WITHIN) for start, end in periods]
        dated = allowed & np.any(within, axis=0)
        if np.count_nonzero(dated) <= self._count:
            return np.flatnonzero(dated)
        found = self._best_of(part.segment, dated)
        if not self._question.is_open:
            return found
        rows = np.flatnonzero(dated)
        nearest = rows[best(-np.abs(part.times[rows] - periods[0].anchor), _NEAR_BOUND * self._count)]
        is_near = np.zeros_like(dated)
        is_near[nearest] = True
        return np.concatenate([found, self._best_of(part.segment, is_near)])

    def _best_of(self, segment: Segment, allowed: Array) -> Array:
        by_words = _by_words(segment, allowed, self._question.terms, self._count // 2)
        return np.concatenate([by_words, self._by_meaning(segment, allowed, self._count // 2)])

    def _naming_periods(self, segment: Segment, allowed: Array) -> Array:
        """Passages that match, and may spell the date in another way than the question does."""
        question = self._question
        if not question.periods:
            return _NONE
        words = words_for(question.periods[0], with_year=not question.lacks_year)
        spelling = np.array([cached_term(word) for word in words], np.uint64)
        return _by_words(segment, allowed, distinct(np.concatenate([question.terms, spelling])), self._count // 2)

    def _with_identifiers(self, segment: Segment, allowed: Array) -> Array:
        """An identifier outranks everything, so its passages must be there however little else they match."""
        question = self._question
        known = question.is_identifier & (question.rarity.holders > 0)
        return _by_words(segment, allowed, question.terms[known], self._count) if known.any() else _NONE

    @cached_property
    def _bits(self) -> Array:
        assert self._question.meaning
        return sign_bits(self._question.meaning.vector[None])

    def _by_meaning(self, segment: Segment, allowed: Array, count: int) -> Array:
        """The nearest passages, nearest first."""
        meaning = self._question.meaning
        if meaning is None or segment.bits is None or not meaning.vector.any():
            return _NONE
        distance = np.bitwise_count(segment.bits ^ self._bits).sum(axis=0, dtype=np.uint16)
        if not allowed.all():
            distance[~allowed] = _FARTHEST
        rows = _nearest(distance, min(count * _BY_BITS, segment.passage_count - 1))
        cosines = segment.passages.vector.take(rows, axis=0).astype(np.float32) @ meaning.vector
        top = best(cosines, count)
        nearest: Array = rows[top[np.argsort(-cosines[top])]]
        return nearest


def _nearest(distance: Array, wanted: int) -> Array:
    """About so many rows. Those that tie with the last are kept too, unless very many vectors are equal."""
    edge = min(np.partition(distance, wanted)[wanted], _FARTHEST - 1)
    rows = np.flatnonzero(distance <= edge)
    if len(rows) > 4 * wanted:
        rows = rows[np.argsort(distance[rows], kind="stable")[:wanted]]
    return rows


def _by_words(segment: Segment, allowed: Array, terms: Array, count: int) -> Array:
    """The best passages by BM25, best first. tantivy knows no mask, so it is asked for more until enough pass."""
    places, present = segment.find_terms(terms)
    if segment.keywords is None or not present.any():
        return _NONE
    one_allowed_in = segment.passage_count // int(np.count_nonzero(allowed))
    limit = count * one_allowed_in + 8
    while True:
        rows = segment.keywords.best(places[present].tolist(), min(limit, segment.passage_count))
        kept: Array = rows[allowed[rows]]
        if len(kept) >= count or len(rows) < limit:
            return kept[:count]
        limit *= 4


def _neighbours(segment: Segment, allowed: Array, rows: Array) -> Array:
    section_of = segment.layout.section_of
    near = np.clip(rows[:, None] + _NEIGHBOURS, 0, segment.passage_count - 1)
    in_same_section: Array = near[(section_of[near] == section_of[rows][:, None]) & allowed[near]]
    return in_same_section
