"""Vectors as one bit a dimension, which finds the nearest ones at a fraction of the cost of their cosines."""

from functools import cache

import numpy as np

from notebook_memory.index.arrays import Array

FARTHEST = np.uint16(65_535)  # a distance that no two vectors have
_ROWS_AT_ONCE = 8192


def words_per_vector(dim: int) -> int:
    """How many 64-bit words hold the bits of one vector."""
    return (dim + 63) // 64


def sign_bits(vectors: Array) -> Array:
    """The bits as 64-bit words, with one column for each vector.

    A rotation (DCT-IV) first spreads what the leading dimensions carry over all the bits.
    """
    count, dim = vectors.shape
    if not dim:
        return np.zeros((0, count), np.uint64)
    packed = np.zeros((count, words_per_vector(dim) * 8), np.uint8)
    for start in range(0, count, _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        signs = np.packbits(vectors[rows].astype(np.float32) @ _rotation(dim) > 0, axis=1)
        packed[rows, : signs.shape[1]] = signs
    return packed.view(np.uint64).T


def distances(bits: Array, asked: Array) -> Array:
    """In how many bits each vector differs from the one that `asked` holds."""
    counts: Array = np.bitwise_count(bits ^ asked).sum(axis=0, dtype=np.uint16)
    return counts


@cache
def _rotation(dim: int) -> Array:
    steps = np.arange(dim, dtype=np.float32) + 0.5
    rotation: Array = np.cos(np.outer(steps, steps) * np.float32(np.pi / dim))
    return rotation
