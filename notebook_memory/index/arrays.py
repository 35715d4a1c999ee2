"""Small numpy routines for columns in which each row owns a run of values."""

import numpy as np

from notebook_memory.store.array_files import Array

__all__ = ["Array", "best", "distinct", "offsets", "spans"]


def spans(starts: Array, counts: Array) -> Array:
    """The ranges [start, start + count), joined: starts [5, 9] with counts [2, 1] give [5, 6, 9]."""
    ends = np.cumsum(counts)
    total = ends[-1] if len(ends) else 0
    joined: Array = np.repeat(starts - ends + counts, counts) + np.arange(total)
    return joined


def offsets(counts: Array | list[int]) -> Array:
    """Where each run starts, and where the last one ends: counts [2, 1] give [0, 2, 3]."""
    return np.concatenate([[0], np.cumsum(counts)]).astype(np.int32)


def distinct(values: Array) -> Array:
    """Each value once, sorted. Faster than `np.unique`, which hashes first and imports `numpy.ma`."""
    ordered = np.sort(values)
    if not len(ordered):
        return ordered
    first_of_each: Array = ordered[np.concatenate([[True], ordered[1:] != ordered[:-1]])]
    return first_of_each


def best(scores: Array, count: int) -> Array:
    """Where the `count` highest scores are, in no order."""
    if len(scores) <= count:
        return np.arange(len(scores))
    return np.argpartition(scores, -count)[-count:]
