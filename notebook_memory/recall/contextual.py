"""The second stage of a search: the question's contextual vector, and how near each passage's is to it."""

import re
from collections.abc import Sequence

import numpy as np

from notebook_memory.errors import ModelUnavailable
from notebook_memory.index.arrays import Array
from notebook_memory.index.sign_bits import FARTHEST, distances, sign_bits
from notebook_memory.index.snapshot import Part
from notebook_memory.index.vectors import Vectors
from notebook_memory.models.jobs import STORED_SCALE
from notebook_memory.reading.view import View
from notebook_memory.results import Progress

_NEUTRAL = {"she": "they", "he": "they", "her": "their", "his": "their", "him": "them"}
_GENDERED = re.compile(rf"\b(?:{'|'.join(_NEUTRAL)})\b", re.IGNORECASE | re.ASCII)


def question_vector(view: View, text: str, stored: Sequence[Vectors | None], progress: Progress | None) -> Array | None:
    """None where it would have nothing to be compared with, or the model is missing or cannot read the question."""
    if not any(vectors and vectors.chunks for vectors in stored):
        return None
    try:
        vector = view.index.transformers.encoder(progress).encode(_without_gender(text))
    except ModelUnavailable as error:
        view.tell(str(error))
        return None
    return vector if vector.any() else None


def _without_gender(text: str) -> str:
    """The encoder finds "does she drive?" nearer to any note that starts with "Her" than to "Has a Volvo."."""
    return _GENDERED.sub(lambda pronoun: _NEUTRAL[pronoun[0].lower()], text)


class Nearness:
    """Compares one question with the vectors of one notebook."""

    def __init__(self, vectors: Vectors, asked: Array) -> None:
        self._vectors = vectors
        self._asked = asked
        self._bits = sign_bits(asked[None])
        self._in_chunks: dict[int, Array] = {}

    def cosines(self, part: Part, passages: Array) -> Array:
        """0 for a passage that has no vector."""
        cosines: Array = self._vectors.of(part, passages).astype(np.float32) @ (self._asked / STORED_SCALE)
        return cosines

    def distances(self, part: Part) -> Array:
        """For each passage of the part, in how many sign bits it differs; `FARTHEST` for one that has no vector."""
        found = np.full(part.segment.passage_count, FARTHEST, np.uint16)
        for number, chunk in enumerate(self._vectors.chunks):
            passages, rows = chunk.places(part.segment)
            if not len(rows):
                continue
            if number not in self._in_chunks:
                self._in_chunks[number] = distances(chunk.bits, self._bits)
            found[passages] = self._in_chunks[number].take(rows)
        return found
