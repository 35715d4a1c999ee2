"""Which of a part's passages are worth scoring: the best by BM25, the nearest by vector, and their neighbours."""

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np

from notebook_memory.index.arrays import Array, best, distinct, spans
from notebook_memory.index.segment import SMALL
from notebook_memory.index.sign_bits import FARTHEST, distances, sign_bits
from notebook_memory.index.snapshot import Part
from notebook_memory.index.words import cached_term, name_number
from notebook_memory.ranking.question import Question
from notebook_memory.ranking.timing import TOLD_WITHIN
from notebook_memory.ranking.written_dates import words_for
from notebook_memory.recall.contextual import Nearness

_BY_BITS = 8  # times the number wanted: what sign bits pass on to the int8 vectors
_NEIGHBOURS = np.array([-1, 1, 2])  # the passages around a match that signals look at
_ZONES_APART = 14 * 3600  # seconds by which a clock can differ from UTC
_NEAR_BOUND = 4  # times the number wanted: how many passages count as near the bound of an open period
_MAX_NAMED = 20  # notes, for a name that very many have, such as "index"
_NONE = np.zeros(0, np.int64)


class Shortlister:
    """Picks passages of one part for one question. `count` is how many BM25 gives; the other ways give fewer.

    Each `allowed` is a mask over the part's passages, and only those that it allows are chosen.
    """

    def __init__(self, question: Question, part: Part, nearness: Nearness | None, *, count: int) -> None:
        self._question = question
        self._part = part
        self._segment = part.segment
        self._nearness = nearness
        self._count = count

    def pick(self, allowed: Array) -> Array:
        """The rows of the chosen passages, in order."""
        count = self._count
        if self._segment.is_small or np.count_nonzero(allowed) <= max(SMALL, count):
            return np.flatnonzero(allowed)

        by_words = self._by_words(allowed, self._question.terms, count)
        by_meaning = self._by_meaning(allowed, count // 4 if self._nearness else count // 2)
        by_context = self._by_context(allowed, count // 2)
        leading = np.concatenate([by_words[: count // 2], by_meaning[: count // 4], by_context[: count // 4]])
        found = [
            by_words,
            by_meaning,
            by_context,
            self._from_periods(allowed),
            self._naming_periods(allowed),
            self._with_identifiers(allowed),
            self._of_named_notes(allowed),
            self._neighbours(allowed, leading),
        ]
        return distinct(np.concatenate(found))

    # By what they say

    def _by_words(self, allowed: Array, terms: Array, count: int) -> Array:
        """The best passages by BM25, best first. tantivy knows no mask, so it is asked for more until enough pass."""
        segment = self._segment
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

    def _by_meaning(self, allowed: Array, count: int) -> Array:
        """The nearest passages by their static vectors, nearest first."""
        meaning, segment = self._question.meaning, self._segment
        if meaning is None or segment.bits is None or not meaning.vector.any():
            return _NONE

        def cosines(rows: Array) -> Array:
            products: Array = segment.passages.vector.take(rows, axis=0).astype(np.float32) @ meaning.vector
            return products

        return nearest_rows(distances(segment.bits, sign_bits(meaning.vector[None])), allowed, cosines, count)

    def _by_context(self, allowed: Array, count: int) -> Array:
        """The same by their contextual vectors."""
        if self._nearness is None:
            return _NONE
        return nearest_rows(self._contextual_distances, allowed, partial(self._nearness.cosines, self._part), count)

    @cached_property
    def _contextual_distances(self) -> Array:
        assert self._nearness
        return self._nearness.distances(self._part)

    def _best_of(self, allowed: Array) -> Array:
        few = self._count // 2
        by_words = self._by_words(allowed, self._question.terms, few)
        return np.concatenate([by_words, self._by_meaning(allowed, few), self._by_context(allowed, few)])

    # By time

    def _from_periods(self, allowed: Array) -> Array:
        periods, times = self._question.periods, self._part.times
        if not periods:
            return _NONE
        within = [(times >= start - _ZONES_APART) & (times < end + TOLD_WITHIN) for start, end in periods]
        dated = allowed & np.any(within, axis=0)
        if np.count_nonzero(dated) <= self._count:
            return np.flatnonzero(dated)
        found = self._best_of(dated)
        if not self._question.is_open:
            return found
        rows = np.flatnonzero(dated)
        nearest = rows[best(-np.abs(times[rows] - periods[0].anchor), _NEAR_BOUND * self._count)]
        is_near = np.zeros_like(dated)
        is_near[nearest] = True
        return np.concatenate([found, self._best_of(is_near)])

    def _naming_periods(self, allowed: Array) -> Array:
        """Passages that match, and may spell the date in another way than the question does."""
        question = self._question
        if not question.periods:
            return _NONE
        words = words_for(question.periods[0], with_year=not question.lacks_year)
        spelling = np.array([cached_term(word) for word in words], np.uint64)
        return self._by_words(allowed, distinct(np.concatenate([question.terms, spelling])), self._count // 2)

    # By name and by place

    def _with_identifiers(self, allowed: Array) -> Array:
        """An identifier may outrank everything, so its passages must be there however little else they match."""
        question = self._question
        known = question.is_identifier & (question.rarity.holders > 0)
        return self._by_words(allowed, question.terms[known], self._count) if known.any() else _NONE

    def _of_named_notes(self, allowed: Array) -> Array:
        """The first passage of each note whose name, title or alias is the whole question."""
        segment = self._segment
        name = np.uint64(name_number(self._question.text))
        by_name, by_title = (np.flatnonzero(names == name) for names in (segment.notes.name, segment.notes.title))
        notes = np.concatenate([by_name, by_title, np.array(segment.notes_with_alias(self._question.text), np.int64)])
        if not len(notes):
            return _NONE
        rows = spans(segment.layout.note_start[notes], segment.notes.size[notes])
        rows = rows[allowed[rows]]
        opens_note = np.diff(segment.layout.note_of[rows], prepend=-1) != 0
        first: Array = rows[opens_note][:_MAX_NAMED]
        return first

    def _neighbours(self, allowed: Array, rows: Array) -> Array:
        section_of = self._segment.layout.section_of
        near = np.clip(rows[:, None] + _NEIGHBOURS, 0, self._segment.passage_count - 1)
        in_same_section: Array = near[(section_of[near] == section_of[rows][:, None]) & allowed[near]]
        return in_same_section


def nearest_rows(distance: Array, allowed: Array, cosines_of: Callable[[Array], Array], count: int) -> Array:
    """The rows with the highest cosines, highest first, among those whose sign bits are near."""
    if not allowed.all():
        distance = np.where(allowed, distance, FARTHEST)
    rows = _least(distance, min(count * _BY_BITS, len(distance) - 1))
    cosines = cosines_of(rows)
    top = best(cosines, count)
    nearest: Array = rows[top[np.argsort(-cosines[top])]]
    return nearest


def _least(distance: Array, wanted: int) -> Array:
    """About so many rows. Those that tie with the last are kept too, unless very many vectors are equal."""
    edge = min(np.partition(distance, wanted)[wanted], FARTHEST - 1)
    rows = np.flatnonzero(distance <= edge)
    if len(rows) > 4 * wanted:
        rows = rows[np.argsort(distance[rows], kind="stable")[:wanted]]
    return rows
