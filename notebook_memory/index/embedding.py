"""Compute the contextual vectors that an index lacks, newest and shortest passages first."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from notebook_memory.errors import NotebookError
from notebook_memory.index.arrays import Array
from notebook_memory.index.labels import texts_to_embed
from notebook_memory.index.snapshot import Part, Snapshot
from notebook_memory.index.vectors import Vectors, VectorStore
from notebook_memory.models.jobs import Encoder
from notebook_memory.notes.document import Document, version_of
from notebook_memory.store.notebook import Notebook

_LEAST_WORDS = 4  # what even an empty passage costs
_LONG_NOTE = 8  # passages; a longer note is a chat or a document, and single facts go before it


class Waiting(NamedTuple):
    """A passage with no vector."""

    part: Part
    row: int
    words: int  # the cost of a vector is about in proportion to these


def words_waiting(snapshot: Snapshot, vectors: Vectors) -> int:
    """How much work the missing vectors are."""
    return sum(int(_costs(part, vectors.locate(part).missing).sum()) for part in snapshot.parts)


def waiting(snapshot: Snapshot, vectors: Vectors) -> Iterator[Waiting]:
    """The passages with no vector. Those of short notes come first, then the newer, and a note's own stay together."""
    missing = [vectors.locate(part).missing for part in snapshot.parts]
    if not any(map(len, missing)):
        return
    by_part = [_order_keys(part, rows) for part, rows in zip(snapshot.parts, missing, strict=True)]
    order = np.lexsort(np.concatenate(by_part, axis=1))
    part_of = np.repeat(np.arange(len(missing)), list(map(len, missing)))
    rows = np.concatenate(missing)
    for place in order:
        part, row = snapshot.parts[part_of[place]], int(rows[place])
        yield Waiting(part, row, max(int(part.segment.passages.size[row]), _LEAST_WORDS))


def batches(passages: Iterator[Waiting], *, words: int) -> Iterator[list[Waiting]]:
    """The passages in runs of about so many words."""
    batch: list[Waiting] = []
    room = words
    for passage in passages:
        batch.append(passage)
        room -= passage.words
        if room <= 0:
            yield batch
            batch = []
            room = words
    if batch:
        yield batch


class Embedder:
    """Reads passages from their files, and stores their vectors. With `all_cores` off it leaves the machine usable."""

    def __init__(self, notebook: Notebook, store: VectorStore, encoder: Encoder, *, all_cores: bool = True) -> None:
        self._notebook = notebook
        self._store = store
        self._encoder = encoder
        self._all_cores = all_cores
        self._last_read: tuple[Part, int, list[str]] | None = None
        self._done: set[int] = set()

    def embed(self, batch: list[Waiting]) -> None:
        """A passage whose file has changed is passed over. The next refresh indexes it again."""
        texts = {}
        for part, row, _ in batch:
            key = int(part.segment.passages.key[row])
            if key not in self._done and (text := self._text_of(part, row)) is not None:
                texts[key] = text
        if texts:
            vectors = self._encoder.encode_small(list(texts.values()), all_cores=self._all_cores)
            self._store.add(np.array(list(texts), np.uint64), vectors)
            self._done.update(texts)

    def _text_of(self, part: Part, row: int) -> str | None:
        layout = part.segment.layout
        note = int(layout.note_of[row])
        if self._last_read is None or self._last_read[:2] != (part, note):
            self._last_read = part, note, self._texts_of(part, note)
        *_, texts = self._last_read
        return texts[row - layout.note_start[note]] if len(texts) == part.segment.notes.size[note] else None

    def _texts_of(self, part: Part, note: int) -> list[str]:
        path = part.segment.paths[note]
        if path.startswith("."):
            return []  # only a forged pack names the product's own files
        try:
            data, _ = self._notebook.read(path)
            return texts_to_embed(path, Document(data)) if version_of(data) == part.segment.version(note) else []
        except NotebookError:
            return []  # the next scan reports it


def _costs(part: Part, rows: Array) -> Array:
    costs: Array = np.maximum(part.segment.passages.size[rows], _LEAST_WORDS)
    return costs


def _order_keys(part: Part, rows: Array) -> Array:
    """The keys for `np.lexsort`, of which the last counts most. In a long note the newest lines are the last."""
    notes = part.segment.layout.note_of[rows]
    is_in_long_note = part.segment.notes.size[notes] > _LONG_NOTE
    return np.stack([-rows, -part.note_times[notes], is_in_long_note])
