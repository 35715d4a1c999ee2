"""The ranking signals. Each is a pure function of the evidence, and gives every candidate a number near 0 to 1."""

import re
from collections.abc import Callable, Sequence
from functools import cache, cached_property

import numpy as np

from notebook_memory.index.arrays import Array, best, distinct, offsets, spans
from notebook_memory.index.segment import CONFIRMED, OPENS_UNIT, QUESTION
from notebook_memory.index.snapshot import Part
from notebook_memory.index.words import term_of
from notebook_memory.notes.dates import MONTH_NAMES
from notebook_memory.recall.periods import WEEKDAYS
from notebook_memory.recall.pool import Pool
from notebook_memory.recall.question import Question, rarity_of

_DAY = 86_400
_ASKS_WHEN = re.compile(r"\b(when|how long|(what|which) (date|day|time|month|year))\b", re.I)


def scaled(values: Array) -> Array:
    """The best candidate gets 1."""
    return values / max(float(values.max()), 1e-9)


def bm25(counts: Array, length: Array, usual_length: float, idf: Array, k1: float = 1.2, b: float = 0.75) -> Array:
    damping = (k1 * (1 - b) + k1 * b / usual_length * length).astype(np.float32)
    scores: Array = (counts / (counts + damping[:, None])) @ idf
    return scores


class Evidence:
    """The pool, with what several signals derive from it."""

    def __init__(self, question: Question, pool: Pool, parts: Sequence[Part]) -> None:
        self.question, self.pool, self.parts = question, pool, parts
        self.rarity = question.rarity
        self.weight = self.rarity.idf / max(float(self.rarity.idf.sum()), 1e-9)
        self.start = offsets(pool.size)
        self._values: dict[Callable[[Evidence], Array], Array] = {}
        self._neighbours: dict[int, Array] = {}

    def __getitem__(self, signal: Callable[["Evidence"], Array]) -> Array:
        if signal not in self._values:
            self._values[signal] = signal(self)
        return self._values[signal]

    def beside(self, values: Array, step: int) -> Array:
        """The value of the passage `step` further on in the same unit; 0 where that is no candidate."""
        if step not in self._neighbours:
            places = self.pool.unit * 2 + self.pool.row
            found = np.minimum(places.searchsorted(places + step), len(places) - 1)
            there = (places[found] == places + step) & (self.pool.unit[found] == self.pool.unit)
            self._neighbours[step] = np.where(there, found, len(places))
        return np.concatenate([values, np.zeros_like(values[:1])])[self._neighbours[step]]

    @cached_property
    def holder(self) -> Array:
        return np.repeat(np.arange(len(self.pool.size)), self.pool.size)

    @cached_property
    def first_pass(self) -> Array:
        return scaled(self[words] + self[similar_words] + self[meaning])

    @cached_property
    def window(self) -> Array:
        """Per term: the best likeness in the passage and its two neighbours."""
        own = self.pool.likeness
        widest: Array = np.maximum(own, np.maximum(self.beside(own, -1), self.beside(own, 1)))
        return widest

    @cached_property
    def asks(self) -> Array:
        return (self.pool.flags & QUESTION > 0).astype(np.float32)

    def per_unit(self, values: Array) -> Array:
        """Each candidate gets the highest value in its unit."""
        opens = np.diff(self.pool.unit, prepend=-1) != 0
        highest: Array = np.maximum.reduceat(values, np.flatnonzero(opens))[np.cumsum(opens) - 1]
        return highest

    def count(self, terms: Array) -> Array:
        """How often each candidate has each of these terms, which are in order."""
        # The low bits rule out most terms, at far less than the cost of a search.
        maybe = np.zeros(4096, bool)
        maybe[terms & np.uint64(4095)] = True
        found = np.flatnonzero(maybe.take((self.pool.terms & np.uint64(4095)).view(np.int64)))
        slots = np.minimum(terms.searchsorted(self.pool.terms[found]), len(terms) - 1)
        cells = (self.holder[found] * len(terms) + slots)[terms[slots] == self.pool.terms[found]]
        return np.bincount(cells, minlength=len(self.pool.size) * len(terms)).reshape(-1, len(terms))

    @cached_property
    def days_outside(self) -> Array:
        """Days after (above 0) or before the nearest period that the question names."""
        times = self.pool.time[:, None]
        starts, ends = np.array(self.question.periods).T
        gaps = np.where(times < starts, times - starts, np.maximum(times - ends + 1, 0)) / _DAY
        nearest: Array = gaps[np.arange(len(gaps)), np.abs(gaps).argmin(axis=1)]
        return nearest

    @cached_property
    def nothing(self) -> Array:
        return np.zeros(len(self.pool.size), np.float32)


def words(e: Evidence) -> Array:
    """BM25 of the passage. It has no weight of its own: it leads the first pass, which other signals build on."""
    return scaled(bm25(e.pool.counts, e.pool.size, e.rarity.passage_length, e.rarity.idf))


def note_words(e: Evidence) -> Array:
    """BM25 of the whole note, or of a stamped statement by itself. A word that notes repeat is what they are about."""
    counts = e.pool.unit_counts
    repeats = np.minimum((counts.sum(axis=0) + 1) / (np.count_nonzero(counts, axis=0) + 1), 3).astype(np.float32)
    return scaled(bm25(counts, e.pool.unit_size, e.rarity.unit_length, e.rarity.unit_idf * repeats, 1.6))


def phrases(e: Evidence) -> Array:
    """Words that stand together in the question stand together in this note."""
    return e.per_unit(np.minimum(e.pool.pairs / max(float(e.rarity.idf.sum()), 1e-9), 1))


def meaning(e: Evidence) -> Array:
    """Cosine of the mean vectors; where the model has nothing to say, BM25 of the passage."""
    return scaled(np.maximum(e.pool.cosine, 0)) if e.pool.cosine.any() else e[words]


def similar_words(e: Evidence) -> Array:
    """For each word of the question, the most similar word of the passage, weighted by rarity."""
    return scaled(e.pool.likeness @ e.weight)


def similar_nearby(e: Evidence) -> Array:
    """The same over the passage and its two neighbours."""
    return scaled(e.window @ e.weight)


def feedback(e: Evidence) -> Array:
    """BM25 of the strongest terms in the best passages."""
    lead = e.first_pass + e[note_words]
    top = best(lead, 5)
    found = e.pool.terms[spans(e.start[top], e.pool.size[top])]
    if not len(found):
        return e.nothing
    terms = distinct(found)
    idf = rarity_of(terms, e.parts).idf
    share = np.repeat(lead[top] / np.sqrt(e.pool.size[top] + 5), e.pool.size[top])
    strength = np.bincount(terms.searchsorted(found), share) * idf
    keep = np.sort(best(strength, 20))
    return scaled(bm25(e.count(terms[keep]), e.pool.size, e.rarity.passage_length, strength[keep]))


def answers_match(e: Evidence) -> Array:
    """The passage before it matches, and is a question."""
    return e.beside(e.first_pass * e.asks, -1)


def two_after_match(e: Evidence) -> Array:
    return e.beside(e.first_pass, -2)


def same_day(e: Evidence) -> Array:
    """Another note of its day matches better: what is said together belongs together."""
    days = (e.pool.time // _DAY).astype(np.int64)
    places = distinct(days).searchsorted(days)
    highest = np.zeros(len(days), np.float32)
    np.maximum.at(highest, places, e.first_pass.astype(np.float32))
    lift: Array = highest[places] - e.per_unit(e.first_pass)
    return lift


def period(e: Evidence) -> Array:
    """It is from a time that the question names, or soon after, since things are told after they happen."""
    if not e.question.periods:
        return e.nothing
    closeness: Array = np.exp(-np.abs(e.days_outside) / np.where(e.days_outside > 0, 10, 2))
    return closeness


def speaker(e: Evidence) -> Array:
    """It opens with a `Name:` label, and that is the first such name in the question."""
    named = e.pool.speaker[:, None] == e.question.terms
    first: Array = named[:, named.any(axis=0).argmax()].astype(np.float32)
    return first


def is_question(e: Evidence) -> Array:
    return e.asks


@cache
def _time_terms() -> Array:
    cues = "yesterday today tomorrow tonight ago last next week weekend month year recently since"
    return distinct(np.array([term_of(word) for word in (*cues.split(), *WEEKDAYS, *MONTH_NAMES)], np.uint64))


def tells_when(e: Evidence) -> Array:
    """The question asks for a time, and the passage matches and names one."""
    if not _ASKS_WHEN.search(e.question.text):
        return e.nothing
    dated: Array = (e.first_pass > 0) & e.count(_time_terms()).any(axis=1)
    return dated.astype(np.float32)


def opens_note(e: Evidence) -> Array:
    """It opens its note, or is a statement by itself: the news comes first."""
    opening: Array = (e.pool.flags & OPENS_UNIT > 0).astype(np.float32)
    return opening


def subject(e: Evidence) -> Array:
    """It starts with the word that the question starts with, which is mostly whom both are about."""
    first = e.pool.terms.take(e.start[:-1], mode="clip") if len(e.pool.terms) else np.zeros(len(e.nothing), np.uint64)
    same: Array = (first == e.question.terms[0]).astype(np.float32)
    return same


def title(e: Evidence) -> Array:
    """The share of the question that is in the title, headings, tags or key."""
    share: Array = (e.pool.in_label > 0) @ e.weight
    return share


def identifier(e: Evidence) -> Array:
    """How many of the question's identifiers it has."""
    found: Array = (e.pool.counts[:, e.question.identifiers] > 0).sum(axis=1)
    return found


def confirmed(e: Evidence) -> Array:
    return (e.pool.flags & CONFIRMED > 0).astype(np.float32)


def importance(e: Evidence) -> Array:
    return (e.pool.importance.astype(np.float32) - 3) / 2
