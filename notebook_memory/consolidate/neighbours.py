"""Find the pairs of close vectors among many, without comparing all with all."""

from collections.abc import Iterator

import numpy as np

from notebook_memory.index.arrays import Array

_BATCH = 2000  # vectors compared all with all; more are first split along their main direction
_NEIGHBOURS = 8


def close_pairs(vectors: Array, threshold: float, *, kept_apart: Array) -> Iterator[tuple[int, int]]:
    """Yield the rows of near neighbours whose dot product reaches the threshold.

    Pairs come batch by batch, the closest of each batch first, and may come in both orders. `kept_apart` has a flag
    for each row, and no pair is of two flagged rows.
    """
    for rows in _batches(vectors, np.arange(len(vectors))):
        if len(rows) > 1:
            yield from _pairs_among(vectors, rows, threshold, kept_apart[rows])


def _batches(vectors: Array, rows: Array) -> Iterator[Array]:
    """Halve the rows along the direction in which their vectors differ most, until each part is small enough."""
    if len(rows) <= _BATCH:
        yield rows
        return
    sample = vectors[rows[:: len(rows) // _BATCH]]
    sample = sample - sample.mean(axis=0)
    _, directions = np.linalg.eigh(sample.T @ sample)  # as columns, by rising variance
    ordered = rows[np.argsort(vectors[rows] @ directions[:, -1], kind="stable")]
    for half in np.array_split(ordered, 2):
        yield from _batches(vectors, half)


def _pairs_among(vectors: Array, rows: Array, threshold: float, kept_apart: Array) -> Iterator[tuple[int, int]]:
    closeness = vectors[rows] @ vectors[rows].T
    np.fill_diagonal(closeness, -np.inf)
    closeness[np.ix_(kept_apart, kept_apart)] = -np.inf

    count = min(_NEIGHBOURS, len(rows) - 1)
    each = np.repeat(np.arange(len(rows)), count)
    neighbours = np.argpartition(closeness, -count, axis=1)[:, -count:].ravel()
    values = closeness[each, neighbours]
    closest_first = np.argsort(-values, kind="stable")[: np.count_nonzero(values >= threshold)]
    return zip(rows[each[closest_first]].tolist(), rows[neighbours[closest_first]].tolist(), strict=True)
