"""From scores to an order: repeats step back, and of statements that rival each other the newer and confirmed lead."""

import heapq
from collections.abc import Callable, Iterator
from functools import cache

import numpy as np

from notebook_memory.index.arrays import Array
from notebook_memory.index.segment import CONFIRMED
from notebook_memory.recall.signals import Evidence
from notebook_memory.recall.weights import IDENTIFIER_WEIGHT

_REPEAT = 0.75  # the share of its score that a repeat loses
_RIVAL_GAP = 0.25  # the share of the leader's score that a rival may be behind by


def fading(e: Evidence, now: float, half_life_days: Array) -> Array:
    """The share of its score that a passage has lost: up to a half, and half as fast for each step of importance."""
    half_life = half_life_days * 86_400 * 2.0 ** (e.pool.importance.astype(np.float32) - 3)
    lost: Array = 0.5 * (1 - 0.5 ** (np.maximum(now - e.pool.time, 0) / half_life)) * (e.pool.flags & CONFIRMED == 0)
    return lost


def is_relevant(e: Evidence) -> Array:
    """Something other than chance ties the candidate to the question."""
    tied: Array = e.pool.unit_counts.any(axis=1) | e.window.any(axis=1) | (e.pool.cosine > e.question.chance)
    return tied | (e.days_outside == 0) if e.question.periods else tied


def _part_that_can_go(score: float) -> float:
    return max(score, 0) % IDENTIFIER_WEIGHT


def _repeats(one: frozenset[int], other: frozenset[int]) -> bool:
    return len(one & other) >= 0.75 * len(one | other)


def _rivals(one: frozenset[int], other: frozenset[int]) -> bool:
    """They say the same but for a value or two."""
    return max(len(one - other), len(other - one)) <= min(3, 2 * len(one & other)) and (
        2 * len(one & other) >= min(len(one), len(other))
    )


def in_order(e: Evidence, scores: Array, saved_at: Callable[[int], int]) -> Iterator[tuple[int, float]]:
    """Candidates and their final scores, which never rise. Work is done only for those that are asked for."""
    pool = e.pool
    # Passages that the question's words tell apart are neither repeats nor rivals.
    matched = (pool.counts > 0) @ (1 << np.arange(len(e.question.terms), dtype=np.int64))
    relevant = np.flatnonzero(is_relevant(e))
    heap = list(
        zip((-scores[relevant].round(4)).tolist(), (-pool.time[relevant]).tolist(), relevant.tolist(), strict=True)
    )
    heapq.heapify(heap)
    waiting = np.zeros(len(scores), bool)
    waiting[relevant] = True
    shown: dict[int, list[int]] = {}
    stepped_back: set[int] = set()

    @cache
    def terms(row: int, *, labels: bool = False) -> frozenset[int]:
        return frozenset(pool.terms[e.start[row] : e.start[row] + (pool.size if labels else pool.own)[row]].tolist())

    def standing(row: int) -> tuple[bool, float, int]:
        return bool(pool.flags[row] & CONFIRMED), pool.time[row], saved_at(row)

    while heap:
        score, age, row = heapq.heappop(heap)
        if not waiting[row]:
            continue
        alike = shown.setdefault(int(matched[row]), [])
        repeated = [other for other in alike if _repeats(terms(row), terms(other))]
        # Under another title the same words may be about someone else, so one such repeat keeps its place.
        is_copy = any(terms(row, labels=True) == terms(other, labels=True) for other in repeated)
        if row not in stepped_back and (len(repeated) > 1 or is_copy):
            stepped_back.add(row)
            heapq.heappush(heap, (score + _part_that_can_go(-score) * _REPEAT, age, row))
            continue
        leader = row
        if matched[row] and not e.question.periods and row not in stepped_back:
            floor = -score - _part_that_can_go(-score) * _RIVAL_GAP
            close = np.flatnonzero(waiting & (matched == matched[row]) & (scores >= floor)).tolist()
            rivals = (other for other in close if other != row and pool.unit[other] != pool.unit[row])
            leader = max(
                [row, *(o for o in rivals if o not in stepped_back and _rivals(terms(row), terms(o)))], key=standing
            )
        if leader != row:
            heapq.heappush(heap, (score, age, row))
        waiting[leader] = False
        alike.append(leader)
        yield leader, -score
