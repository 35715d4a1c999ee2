"""From scores to an order. Three rules change what the scores alone would give.

A repeat says what an earlier hit said in the same words, and steps back. Rivals say the same but for a value or a
small word, as "Her manager is Dana" and "Her manager is Priya" do; the project's own leads, then the confirmed,
then the newer. A crowd is several hits in a row from one section, or of look-alikes; it makes way for a close hit from
elsewhere.
"""

import heapq
from collections.abc import Iterator
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from notebook_memory.index.arrays import Array
from notebook_memory.index.columns import CONFIRMED
from notebook_memory.ranking.evidence import Evidence
from notebook_memory.ranking.pool import NOT_NAMED
from notebook_memory.ranking.scoring import Score, Scores

CONTEXTUAL_CHANCE = 0.2  # the cosine of contextual vectors that unrelated texts often reach
_ALIKE_OVERLAP = 0.75  # the share of their terms that two look-alikes have in common
_REPEAT_LOSS = 0.75  # the share of its relevance that a repeat loses, at the most
_RELATED = 0.5  # the share of a repeat's match with the question that a candidate needs to pass it
_RIVAL_GAP = 0.25  # the share of the leader's relevance that a rival may be behind by
_RIVAL_DIFFERENCE = 3  # the most terms that one rival has and the other lacks
_CROWD = 4  # hits
_CROWD_GAP = 0.25  # the share of relevance and of the question's words that a hit from outside may be behind by
_STEP = 2e-4  # the least that keeps two rounded scores apart

Terms = frozenset[int]
StepBack = Literal["repeat", "crowd"]


class Ranked(NamedTuple):
    """A candidate in its place."""

    row: int  # in the pool
    score: Score  # that of its place, which is not its own if one of the rules moved it
    stepped_back: StepBack | None = None


class _Waiting(NamedTuple):
    """An entry of the heap, which gives the least first. So the numbers are negated, and of equals the newer leads."""

    minus_identifiers: int
    minus_relevance: float
    minus_time: float
    row: int

    @property
    def score(self) -> Score:
        return Score(-self.minus_identifiers, -self.minus_relevance)


def is_relevant(evidence: Evidence) -> Array:
    """For each candidate, whether something other than chance ties it to the question."""
    pool, question = evidence.pool, evidence.question
    tied: Array = (pool.cosine > question.chance) | (pool.contextual > CONTEXTUAL_CHANCE)
    tied |= pool.section_counts.any(axis=1) | evidence.likeness_nearby.any(axis=1) | (pool.named != NOT_NAMED)
    if question.periods:
        tied |= evidence.days_outside == 0
    return tied


def look_alike(one: Terms, other: Terms) -> bool:
    """Whether two passages have nearly all of their terms in common."""
    common = len(one & other)
    return common >= _ALIKE_OVERLAP * (len(one) + len(other) - common)


def are_rivals(one: Terms, other: Terms) -> bool:
    """Whether two passages say the same but for a value or two."""
    if look_alike(one, other):
        return True
    common = len(one & other)
    differing = max(len(one), len(other)) - common
    return differing <= min(_RIVAL_DIFFERENCE, 2 * common) and 2 * common >= min(len(one), len(other))


def in_order(evidence: Evidence, scores: Scores) -> Iterator[Ranked]:
    """The relevant candidates with scores that never rise. Work is done only for those that are asked for."""
    return _Ordering(evidence, scores).run()


class _Ordering:
    def __init__(self, evidence: Evidence, scores: Scores) -> None:
        self._evidence = evidence
        self._pool = evidence.pool
        self._scores = scores
        # One bit for each term of the question that a candidate has. Passages that those terms tell apart are neither
        # repeats nor rivals, so only candidates with equal bits are compared.
        self._matched = (self._pool.counts > 0) @ (1 << np.arange(len(evidence.question.terms), dtype=np.int64))
        self._is_waiting = is_relevant(evidence)
        self._placed: list[int] = []
        self._placed_saying: dict[tuple[int, int], list[int]] = {}  # the same rows, by `_saying`
        self._stepped_back: dict[int, StepBack] = {}
        self._own_terms_of: dict[int, Terms] = {}

    def run(self) -> Iterator[Ranked]:
        heap = self._heap()
        while heap:
            top = _Waiting._make(heapq.heappop(heap))
            if not self._is_waiting[top.row]:
                continue  # it was placed earlier, as the leader of its rivals
            if (lower := self._step_back(top)) is not None:
                heapq.heappush(heap, top._replace(minus_relevance=-lower))
                continue
            leader = max([top.row, *self._rivals_of(top)], key=self._standing)
            if leader != top.row:
                heapq.heappush(heap, top)
            self._is_waiting[leader] = False
            self._placed.append(leader)
            self._placed_saying.setdefault(self._saying(leader), []).append(leader)
            # It gets the score of the place that it takes, so that scores only fall.
            yield Ranked(leader, top.score, self._stepped_back.get(leader))

    def _step_back(self, top: _Waiting) -> float | None:
        """The relevance that a rule lowers it to, if any does."""
        if self._stepped_back.get(top.row) == "repeat":
            return None
        if self._repeats_a_hit(top.row):
            self._stepped_back[top.row] = "repeat"
            return self._relevance_as_repeat(top)
        if top.row not in self._stepped_back and (lower := self._relevance_in_crowd(top)) is not None:
            self._stepped_back[top.row] = "crowd"
            return lower
        return None

    def _heap(self) -> list[tuple[int, float, float, int]]:
        """Plain tuples with the fields of `_Waiting`, since few of them are ever taken."""
        rows = np.flatnonzero(self._is_waiting)
        columns = (
            -self._scores.identifiers[rows],
            -self._scores.relevance[rows].round(4),
            -self._pool.time[rows],
            rows,
        )
        heap = list(zip(*(column.tolist() for column in columns), strict=True))
        heapq.heapify(heap)
        return heap

    def _terms(self, row: int, count: int) -> Terms:
        start = self._evidence.term_start[row]
        return frozenset(self._pool.terms[start : start + count].tolist())

    def _own_terms(self, row: int) -> Terms:
        if row not in self._own_terms_of:
            self._own_terms_of[row] = self._terms(row, self._pool.own_size[row])
        return self._own_terms_of[row]

    def _terms_with_label(self, row: int) -> Terms:
        return self._terms(row, self._pool.size[row])

    def _saying(self, row: int) -> tuple[int, int]:
        return int(self._matched[row]), int(self._pool.wording[row])

    def _repeats_a_hit(self, row: int) -> bool:
        repeated = self._placed_saying.get(self._saying(row), ())
        if len(repeated) != 1:
            return bool(repeated)
        # Under another title the same words may be about someone else, so one such repeat keeps its place.
        return self._terms_with_label(row) == self._terms_with_label(repeated[0])

    def _peers_of(self, row: int) -> Array:
        """The waiting candidates that only their relevance puts before or behind it."""
        peers: Array = self._is_waiting & (self._scores.identifiers == self._scores.identifiers[row])
        return peers

    @cached_property
    def _closeness(self) -> Array:
        """Two columns: the share of the question's words that each candidate has, and its cosine above chance."""
        above_chance = np.maximum(self._pool.cosine - self._evidence.question.chance, 0)
        return np.stack([self._pool.likeness @ self._evidence.term_weights, above_chance], axis=1)

    def _relevance_as_repeat(self, top: _Waiting) -> float:
        """It makes way for other answers, but stays ahead of whatever has little to do with the question."""
        relevance = top.score.relevance
        is_related = (self._closeness > _RELATED * self._closeness[top.row]).any(axis=1)
        unrelated = self._peers_of(top.row) & ~is_related & (self._pool.wording != self._pool.wording[top.row])
        best_unrelated = float(self._scores.relevance.max(where=unrelated, initial=-np.inf))
        return min(relevance, max(relevance - _REPEAT_LOSS * max(relevance, 0), best_unrelated + _STEP))

    def _relevance_in_crowd(self, top: _Waiting) -> float | None:
        """Just below the best candidate from outside, where all hits so far are a crowd and that candidate is close."""
        if len(self._placed) != _CROWD or not all(self._crowd_together(top.row, row) for row in self._placed):
            return None
        relevance, share_of_words = self._scores.relevance, self._closeness[:, 0]
        is_close = relevance >= (1 - _CROWD_GAP) * top.score.relevance
        is_close &= share_of_words >= (1 - _CROWD_GAP) * share_of_words[top.row]
        close = np.flatnonzero(self._peers_of(top.row) & is_close)
        for row in close[np.argsort(-relevance[close])].tolist():
            if row not in self._stepped_back and not self._crowd_together(top.row, row):
                return min(top.score.relevance, float(relevance[row]) - _STEP)
        return None

    def _crowd_together(self, row: int, other: int) -> bool:
        in_one_section = self._pool.section[row] == self._pool.section[other]
        return in_one_section or look_alike(self._own_terms(row), self._own_terms(other))

    def _rivals_of(self, top: _Waiting) -> list[int]:
        """A question that names a time is not asking for the newest value, so it has no rivals."""
        row, relevance, pool = top.row, top.score.relevance, self._pool
        if not self._matched[row] or self._evidence.question.periods or row in self._stepped_back:
            return []
        may_lead = self._is_waiting & (self._matched == self._matched[row]) & (pool.section != pool.section[row])
        may_lead &= self._scores.relevance >= relevance - _RIVAL_GAP * max(relevance, 0)
        if pool.named[row] != NOT_NAMED:
            may_lead &= pool.note == pool.note[row]  # the note that was asked for stays first
        return [
            other
            for other in np.flatnonzero(may_lead).tolist()
            if other not in self._stepped_back
            and are_rivals(self._own_terms(row), self._own_terms(other))
            and self._saying(other) not in self._placed_saying
        ]

    def _standing(self, row: int) -> tuple[bool, bool, float, int]:
        pool = self._pool
        return bool(pool.own_project[row]), bool(pool.flags[row] & CONFIRMED), pool.time[row], pool.saved_at[row]
