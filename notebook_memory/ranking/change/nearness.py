"""How near two statements are by their vectors, measured against the other statements around them.

A successor is mostly the nearest of all that came after its predecessor, and that the nearest of all that came before.
"""

from typing import NamedTuple

import numpy as np

from notebook_memory.index.arrays import Array

_UNRELATED = 0.2  # a cosine, which stands in for the neighbours that a small notebook lacks
_DIRECTIONS = 2048
_ABOUT_AS_NEAR = 0.12
_AROUND = 5  # neighbours


class Nearness(NamedTuple):
    """The measures of one pair."""

    cosine: float
    nearer_before: int  # how many earlier statements are nearer to the later one
    nearer_after: int  # how many later statements are nearer to the earlier one
    lead_before: float  # over the nearest of those others
    lead_after: float
    lead_of_later: float  # over the later one's nearest other neighbour, of any time
    lead_of_earlier: float
    crowd_of_later: float  # the mean cosine of its nearest other neighbours
    crowd_of_earlier: float
    as_near: int  # how many others are about as near to both as they are to each other
    is_newest: bool  # nothing came after the later one, so it has had fewer rivals for the place of successor


class Neighbourhood:
    """Some statements, numbered from the earliest to the latest. Each row of `vectors` is a unit vector, or zero."""

    def __init__(self, vectors: Array) -> None:
        self.vectors = vectors
        self._cosines: dict[int, Array] = {}

    def cosines(self, number: int) -> Array:
        """Those of one statement with each. Its own is -1."""
        if number not in self._cosines:
            self._cosines[number] = self.vectors @ self.vectors[number]
            self._cosines[number][number] = -1
        return self._cosines[number]

    def nearest_before(self, later: int, count: int) -> list[int]:
        """The nearest earlier statements, nearest first."""
        nearest: list[int] = np.argsort(-self.cosines(later)[:later], kind="stable")[:count].tolist()
        return nearest

    def nearest_after(self, earlier: int, count: int) -> list[int]:
        """The nearest later statements, nearest first."""
        after = np.argsort(-self.cosines(earlier)[earlier + 1 :], kind="stable")[:count] + earlier + 1
        nearest: list[int] = after.tolist()
        return nearest

    def nearness(self, earlier: int, later: int) -> Nearness:
        """Measure one pair."""
        to_later, to_earlier = self.cosines(later).copy(), self.cosines(earlier).copy()
        cosine = float(to_later[earlier])
        to_later[earlier] = to_earlier[later] = -1
        before, after = to_later[:later], to_earlier[earlier + 1 :]
        around_later, around_earlier = _highest(to_later), _highest(to_earlier)
        return Nearness(
            cosine=cosine,
            nearer_before=int(np.count_nonzero(before > cosine)),
            nearer_after=int(np.count_nonzero(after > cosine)),
            lead_before=cosine - float(before.max(initial=_UNRELATED)),
            lead_after=cosine - float(after.max(initial=_UNRELATED)),
            lead_of_later=cosine - around_later[0],
            lead_of_earlier=cosine - around_earlier[0],
            crowd_of_later=sum(around_later) / _AROUND,
            crowd_of_earlier=sum(around_earlier) / _AROUND,
            as_near=int(np.count_nonzero(np.minimum(to_later, to_earlier) > cosine - _ABOUT_AS_NEAR)),
            is_newest=later == len(to_later) - 1,
        )


def _highest(cosines: Array) -> list[float]:
    highest = np.maximum(np.sort(cosines)[::-1][:_AROUND], _UNRELATED).tolist()
    return [*highest, *[_UNRELATED] * (_AROUND - len(highest))]


def unit_vectors(vectors: Array) -> Array:
    """Each row at a length of 1. A row of zeros stays so."""
    rows = vectors.astype(np.float32)
    rows /= np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-9)
    return rows


def vector_of_terms(terms: Array) -> Array:
    """Where there is no model to ask: each term gets a direction of its own."""
    vector = np.zeros(_DIRECTIONS, np.float32)
    vector[terms.astype(np.uint64) % np.uint64(_DIRECTIONS)] = 1
    return vector
