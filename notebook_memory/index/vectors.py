"""The contextual vectors of one notebook's passages.

They cost a hundred times as much as the rest of the index, so they are kept apart from its segments, under a hash of
each passage's text. A passage that is moved, merged or left alone by an edit keeps its vector, and so do all of them
when the index is rebuilt.
"""

import os
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from notebook_memory.index.arrays import Array, distinct
from notebook_memory.index.chunks import MAX_BYTES, MAX_ROWS, Chunk, chunk_bytes, is_chunk_of, name_for
from notebook_memory.index.damage import BAD_BYTES
from notebook_memory.index.snapshot import Part, Snapshot
from notebook_memory.models.jobs import DIM
from notebook_memory.store.array_files import removable_arrays
from notebook_memory.store.files import names_in, refuse_if_exhausted, remove, rename, storage_errors

NOWHERE = -1  # in a numpy table of places, which cannot hold None
_LIKE_SIZE = 2  # times
_FEW_CHUNKS = 4  # so many are left unmerged, so that not every write merges
_LEAST_IN_USE = 0.7  # the share of a chunk's vectors below which `tidy` rewrites it


class Located(NamedTuple):
    """Where the vector of each passage of a part is."""

    chunk: Array  # its place among the chunks, or NOWHERE
    row: Array
    missing: Array  # the passages that count and have no vector


class Vectors:
    """The chunks as they stood at one moment."""

    def __init__(self, chunks: Sequence[Chunk]) -> None:
        self.chunks = chunks
        self._names = tuple(chunk.name for chunk in chunks)

    def locate(self, part: Part) -> Located:
        """Find the vectors of a part's passages."""
        return part.latest("vectors", self._names, partial(self._locate, part))

    def of(self, part: Part, passages: Array) -> Array:
        """The stored vectors of these passages; zero for one that has none."""
        located = self.locate(part)
        chunk_of, rows = located.chunk[passages], located.row[passages]
        vectors = np.zeros((len(passages), DIM), np.int8)
        for number in distinct(chunk_of[chunk_of != NOWHERE]).tolist():
            here = np.flatnonzero(chunk_of == number)
            vectors[here] = self.chunks[number].vectors.take(rows[here], axis=0)
        return vectors

    def has(self, part: Part, passage: int) -> bool:
        """Whether that passage has its vector."""
        return bool(self.locate(part).chunk[passage] != NOWHERE)

    def missing(self, snapshot: Snapshot) -> int:
        """How many passages have no vector."""
        return sum(len(self.locate(part).missing) for part in snapshot.parts)

    def _locate(self, part: Part) -> Located:
        segment = part.segment
        chunk_of = np.full(segment.passage_count, NOWHERE, np.int16)
        row_of = np.zeros(segment.passage_count, np.int32)
        for number, chunk in enumerate(self.chunks):
            passages, rows = chunk.places(segment)
            chunk_of[passages] = number
            row_of[passages] = rows
        without = np.flatnonzero(chunk_of == NOWHERE)
        return Located(chunk_of, row_of, missing=without[part.alive[segment.layout.note_of[without]]])


class VectorStore:
    """A folder of chunks. Any number of threads and processes may use it at once, with no lock.

    At worst two of them compute the same vector, or a merge drops one that is then computed again.

    Attributes:
        model: The key of the encoder whose vectors these are.
    """

    def __init__(self, path: str, model: str) -> None:
        self.path = path
        self.model = model
        self._loaded = Vectors([])

    def load(self, notices: list[str]) -> Vectors:
        """The vectors as they are now. A damaged chunk is removed, and `notices` gets a word about it."""
        while True:
            try:
                return self._load(notices)
            except FileNotFoundError:
                continue  # a merge has replaced a chunk since the folder was listed

    def add(self, keys: Array, vectors: Array) -> None:
        """Store these vectors."""
        self.add_chunk(chunk_bytes(keys, vectors))

    def add_chunk(self, data: bytes) -> str:
        """Store a chunk, and return its name. After a forget nothing is stored, since its text may be what went."""
        name = name_for(self.model, data)
        temporary = os.path.join(self.path, f"{os.urandom(4).hex()}.tmp")
        with storage_errors(self.path), suppress(FileNotFoundError):
            with suppress(FileExistsError):
                os.mkdir(self.path, 0o700)
            with open(temporary, "wb") as file:
                file.write(data)
            rename(temporary, os.path.join(self.path, name))
        return name

    def read_checked(self, chunk: Chunk, notices: list[str]) -> bytes | None:
        """A chunk's content. None where it is gone, or is damaged and so is removed."""
        with storage_errors(self.path), suppress(FileNotFoundError), open(f"{self.path}/{chunk.name}", "rb") as file:
            data = file.read(MAX_BYTES)
            if name_for(self.model, data) == chunk.name:
                return data
            self._discard(chunk.name, notices)
        return None

    def copy_to(self, path: str, keys: Array, notices: list[str]) -> None:
        """Put the vectors that have these keys, and no others, into the store at `path`."""
        copy = VectorStore(path, self.model)
        copied: set[str] = set()
        # Another process may merge chunks meanwhile, and their vectors are then in a new one.
        while chunks := [chunk for chunk in self.load(notices).chunks if chunk.name not in copied]:
            for chunk in chunks:
                copied.add(chunk.name)
                rows = distinct(chunk.find(keys).rows)
                if len(rows) and self.read_checked(chunk, notices):
                    copy.add(chunk.keys[rows], chunk.vectors[rows])

    def merge(self, snapshot: Snapshot, notices: list[str], *, most: int = MAX_ROWS) -> None:
        """Join chunks of like size, up to `most` vectors at a time. Those of passages that are gone are left out."""
        while chunks := _worth_merging(self.load(notices).chunks, most):
            self._rewrite(chunks, snapshot, notices)

    def tidy(self, snapshot: Snapshot, notices: list[str]) -> None:
        """Read every chunk back against its checksum, rewrite those with many vectors that are of no use, and merge."""
        for chunk in self.load(notices).chunks:
            if self.read_checked(chunk, notices) and _in_use(chunk, snapshot).mean() < _LEAST_IN_USE:
                self._rewrite([chunk], snapshot, notices)
        self.merge(snapshot, notices)

    def _load(self, notices: list[str]) -> Vectors:
        loaded = self._loaded
        known = {chunk.name: chunk for chunk in loaded.chunks}
        names = [name for name in names_in(self.path) if name in known or is_chunk_of(self.model, name)]
        opened = (self._open(name, known.get(name), notices) for name in sorted(names))
        chunks = [chunk for chunk in opened if chunk]
        if chunks != loaded.chunks:
            loaded = Vectors(chunks)
            self._loaded = loaded
        return loaded

    def _open(self, name: str, known: Chunk | None, notices: list[str]) -> Chunk | None:
        path = f"{self.path}{os.sep}{name}"
        size = os.lstat(path).st_size
        if known and known.size == size:  # a mapped file that has shrunk would kill the process
            return known
        try:
            return Chunk(name, size, removable_arrays(path))
        except (OSError, *BAD_BYTES) as error:
            refuse_if_exhausted(path, error)
            if not os.path.lexists(path):
                raise FileNotFoundError(path) from None
            self._discard(name, notices)
            return None

    def _discard(self, name: str, notices: list[str]) -> None:
        with storage_errors(self.path):
            remove(os.path.join(self.path, name))
        notices.append("some contextual vectors in the cache were damaged, so they are computed again")

    def _rewrite(self, chunks: Sequence[Chunk], snapshot: Snapshot, notices: list[str]) -> None:
        """A chunk is checked first, or damage would pass into one with a good checksum."""
        whole = [chunk for chunk in chunks if self.read_checked(chunk, notices)]
        kept = [(chunk, _in_use(chunk, snapshot)) for chunk in whole]
        merged = None
        if any(rows.any() for _, rows in kept):
            keys = np.concatenate([chunk.keys[rows] for chunk, rows in kept])
            merged = self.add_chunk(chunk_bytes(keys, np.concatenate([chunk.vectors[rows] for chunk, rows in kept])))
        with storage_errors(self.path):
            for name in {chunk.name for chunk in whole} - {merged}:
                remove(os.path.join(self.path, name))


def _in_use(chunk: Chunk, snapshot: Snapshot) -> Array:
    """For each of its vectors, whether a passage that counts has it."""
    in_use = np.zeros(len(chunk), bool)
    for part in snapshot.parts:
        passages, rows = chunk.places(part.segment)
        in_use[rows[part.alive[part.segment.layout.note_of[passages]]]] = True
    return in_use


def _worth_merging(chunks: Sequence[Chunk], most: int) -> list[Chunk]:
    """Each vector is rewritten a logarithmic number of times, and few chunks remain."""
    if len(chunks) <= _FEW_CHUNKS:
        return []
    for smaller, larger in pairwise(sorted(chunks, key=len)):
        if len(larger) <= _LIKE_SIZE * len(smaller) and len(smaller) + len(larger) <= most:
            return [smaller, larger]
    return []
