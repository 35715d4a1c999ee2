"""A chunk: some contextual vectors in a file that never changes, each under the key of the text that it is for."""

import re
import weakref
import zlib
from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np

from notebook_memory.index.arrays import Array
from notebook_memory.index.segment import Segment
from notebook_memory.index.sign_bits import sign_bits, words_per_vector
from notebook_memory.models.jobs import DIM
from notebook_memory.store.array_files import arrays_to_bytes

MAX_ROWS = 65_536
MAX_BYTES = MAX_ROWS * (DIM + 64)
_NAME = re.compile(r"(?P<model>[\w.-]+)\.(?P<checksum>[0-9a-f]{8})\.vectors")
_LOW_BITS = np.uint64((1 << 18) - 1)


class Places(NamedTuple):
    """The passages of a segment that a chunk has vectors for, and the chunk's row for each."""

    passages: Array
    rows: Array


def chunk_bytes(keys: Array, vectors: Array) -> bytes:
    """The content of a chunk with these vectors. A key that comes twice is kept once."""
    in_order, first = np.unique(keys, return_index=True)
    return arrays_to_bytes({"keys": in_order, "vectors": vectors[first], "bits": sign_bits(vectors[first])})


def name_for(model: str, data: bytes) -> str:
    """The name of a chunk's file, which says whose vectors it holds and what its checksum is."""
    return f"{model}.{zlib.crc32(data):08x}.vectors"


def is_chunk_of(model: str, name: str) -> bool:
    """Whether this is the name of a chunk with that model's vectors."""
    named = _NAME.fullmatch(name)
    return named is not None and named["model"] == model


class Chunk:
    """A chunk that is open for reading. Making one raises ValueError or LookupError where its arrays do not fit.

    Attributes:
        keys: In rising order.
        vectors: One row for each key, as `Encoder.encode_small` gives them.
        bits: Their sign bits, with one column for each key.
    """

    def __init__(self, name: str, size: int, arrays: Mapping[str, Array]) -> None:
        self.name = name
        self.size = size
        self.keys = arrays["keys"]
        self.vectors = arrays["vectors"]
        self.bits = arrays["bits"]
        count = len(self.keys)
        found = [(array.shape, array.dtype.name) for array in (self.keys, self.vectors, self.bits)]
        wanted = [((count,), "uint64"), ((count, DIM), "int8"), ((words_per_vector(DIM), count), "uint64")]
        if found != wanted or not count or not (self.keys[:-1] < self.keys[1:]).all():
            raise ValueError("its arrays do not fit together")
        self._places: weakref.WeakKeyDictionary[Segment, Places] = weakref.WeakKeyDictionary()

    def __len__(self) -> int:
        return len(self.keys)

    def places(self, segment: Segment) -> Places:
        """Which of the segment's passages it has. That is worked out once for each segment."""
        found = self._places.get(segment)
        if found is None:
            found = self.find(segment.passages.key)
            self._places[segment] = found
        return found

    def find(self, keys: Array) -> Places:
        """Which of these keys it has, by their places among them."""
        # The low bits rule out most keys of other chunks, at far less than the cost of a search.
        maybe = np.flatnonzero(self._has_low_bits.take((keys & _LOW_BITS).view(np.int64)))
        rows = np.minimum(self.keys.searchsorted(keys[maybe]), len(self) - 1)
        is_there = self.keys[rows] == keys[maybe]
        return Places(maybe[is_there], rows[is_there])

    @cached_property
    def _has_low_bits(self) -> Array:
        table = np.zeros(int(_LOW_BITS) + 1, bool)
        table[self.keys & _LOW_BITS] = True
        return table
