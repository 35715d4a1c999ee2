"""From scores to an order. Two rules change what the scores alone would give.

A repeat says what an earlier hit said, and steps back. Rivals say the same but for a value or two, as "Her manager
is Dana" and "Her manager is Priya" do; the confirmed and then the newer of them leads.
"""

import heapq
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from notebook_memory.index.arrays import Array
from notebook_memory.index.columns import CONFIRMED
from notebook_memory.ranking.evidence import Evidence
from notebook_memory.ranking.scoring import Score, Scores

_REPEAT_OVERLAP = 0.75  # the share of their terms that two repeats have in common
_REPEAT_LOSS = 0.75  # the share of its relevance that a repeat loses
_RIVAL_GAP = 0.25  # the share of the leader's relevance that a rival may be behind by
_RIVAL_DIFFERENCE = 3  # the most terms that one rival has and the other lacks

Terms = frozenset[int]


class Ranked(NamedTuple):
    """A candidate in its place."""

    row: int  # in the pool
    score: Score  # that of its place, which is not its own if one of the two rules moved it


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
    tied: Array = pool.cosine > question.chance
    tied |= pool.section_counts.any(axis=1) | evidence.likeness_nearby.any(axis=1)
    if question.periods:
        tied |= evidence.days_outside == 0
    return tied


def are_repeats(one: Terms, other: Terms) -> bool:
    """Whether two passages have nearly all of their terms in common."""
    return len(one & other) >= _REPEAT_OVERLAP * len(one | other)


def are_rivals(one: Terms, other: Terms) -> bool:
    """Whether two passages say the same but for a value or two."""
    common = len(one & other)
    differing = max(len(one - other), len(other - one))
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
        self._placed: dict[int, list[int]] = {}  # rows, by their matched bits
        self._stepped_back: set[int] = set()
        self._own_terms_of: dict[int, Terms] = {}

    def run(self) -> Iterator[Ranked]:
        heap = self._heap()
        while heap:
            top = heapq.heappop(heap)
            if not self._is_waiting[top.row]:
                continue  # it was placed earlier, as the leader of its rivals
            if top.row not in self._stepped_back and self._repeats_a_hit(top.row):
                self._stepped_back.add(top.row)
                loss = _REPEAT_LOSS * max(top.score.relevance, 0)
                heapq.heappush(heap, top._replace(minus_relevance=top.minus_relevance + loss))
                continue
            leader = max([top.row, *self._rivals_of(top)], key=self._standing)
            if leader != top.row:
                heapq.heappush(heap, top)
            self._is_waiting[leader] = False
            self._placed.setdefault(int(self._matched[leader]), []).append(leader)
            yield Ranked(leader, top.score)  # the score of the place that it takes, so that scores only fall

    def _heap(self) -> list[_Waiting]:
        rows = np.flatnonzero(self._is_waiting)
        columns = (
            -self._scores.identifiers[rows],
            -self._scores.relevance[rows].round(4),
            -self._pool.time[rows],
            rows,
        )
        heap = list(map(_Waiting._make, zip(*(column.tolist() for column in columns), strict=True)))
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

    def _repeats_a_hit(self, row: int) -> bool:
        alike = self._placed.get(int(self._matched[row]), ())
        repeated = [other for other in alike if are_repeats(self._own_terms(row), self._own_terms(other))]
        if len(repeated) != 1:
            return bool(repeated)
        # Under another title the same words may be about someone else, so one such repeat keeps its place.
        return self._terms_with_label(row) == self._terms_with_label(repeated[0])

    def _rivals_of(self, top: _Waiting) -> list[int]:
        """A question that names a time is not asking for the newest value, so it has no rivals."""
        row, relevance = top.row, top.score.relevance
        if not self._matched[row] or self._evidence.question.periods or row in self._stepped_back:
            return []
        is_close = self._scores.relevance >= relevance - _RIVAL_GAP * max(relevance, 0)
        in_other_section = self._pool.section != self._pool.section[row]
        close = np.flatnonzero(self._is_waiting & (self._matched == self._matched[row]) & is_close & in_other_section)
        return [
            other
            for other in close.tolist()
            if other not in self._stepped_back and are_rivals(self._own_terms(row), self._own_terms(other))
        ]

    def _standing(self, row: int) -> tuple[bool, float, int]:
        return bool(self._pool.flags[row] & CONFIRMED), self._pool.time[row], self._pool.saved_at[row]
