"""Vectors for grouping statements and naming topics: the encoder's, else the static model's, else made from words."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from notebook_memory.errors import ModelUnavailable, StorageError
from notebook_memory.index.arrays import Array
from notebook_memory.index.vectors import VectorStore
from notebook_memory.index.words import cached_term, number_of, words_of
from notebook_memory.models.jobs import DIM, Encoder
from notebook_memory.reading.view import View
from notebook_memory.results import Progress

SCALE = 1000  # a statement's vector is a unit vector times this, in whole numbers
_DIM_WITHOUT_MODEL = 512
_BATCH = 500  # statements that are encoded between two reports of progress


class Limits(NamedTuple):
    """The mean cosines from which statements are about one thing."""

    with_a_word: float  # if most of them also have a word in common
    without: float
    # For their cosine plus the one that they have with that word. So the less alike they are, the more they must be
    # about it, and not only have it by the way.
    tie: float


_CONTEXTUAL = Limits(with_a_word=0.28, without=0.52, tie=0.72)
_STATIC_ABOVE_CHANCE = Limits(with_a_word=0.12, without=0.35, tie=0.7)
_BY_WORDS = Limits(with_a_word=0.2, without=0.6, tie=0.0)


class Meanings:
    """The best vectors that one pass can have. Where those are not the encoder's, the view gets a notice.

    Attributes:
        limits: How close statements must be, by these vectors, to make a topic.
    """

    def __init__(self, view: View, progress: Progress | None = None) -> None:
        self._view = view
        self._progress = progress
        self._static = view.index.choice.model
        self._encoder = self._load_encoder()
        self._phrases: dict[str, Array] = {}
        self._statements: dict[tuple[str, str], Array] = {}  # by lead-in and text
        self._encoded: dict[int, Array] = {}  # as the index stores them, by its key for their text
        if self._encoder:
            self.limits = _CONTEXTUAL
            self._dim = DIM
        elif self._static:
            self.limits = Limits(*(self._static.chance + margin for margin in _STATIC_ABOVE_CHANCE))
            self._dim = self._static.dim
        else:
            self.limits = _BY_WORDS
            self._dim = _DIM_WITHOUT_MODEL

    def _load_encoder(self) -> Encoder | None:
        view = self._view
        lesser = f"notes in {view.notebook.label} were grouped by {'static vectors' if self._static else 'words'}"
        if not view.index.transformers.in_use:
            view.tell(f"{lesser}, since contextual vectors are turned off; with them, topics come out better")
            return None
        try:
            return view.index.transformers.encoder(self._progress)
        except ModelUnavailable as error:
            view.tell(f"{lesser}, which gives rougher topics: {error}")
            return None

    def of_phrase(self, phrase: str) -> Array:
        """Return the unit vector of a name or a title. It is zero where no model can read it."""
        if phrase not in self._phrases:
            if self._encoder:
                self._phrases[phrase] = self._encoder.encode(phrase)
            elif self._static:
                self._phrases[phrase] = self._static.encode([phrase])[0]
            else:
                self._phrases[phrase] = np.zeros(self._dim, np.float32)
        return self._phrases[phrase]

    def encode_ahead(self, texts: Iterable[str]) -> None:
        """Get the encoder's vectors of all these statements, each after its lead-in, in one go.

        To get them folder by folder would leave a chunk for each folder, and look through all of those for the next.
        """
        if self._encoder:
            self._contextual(self._encoder, list(texts))

    def of_statements(self, texts: Sequence[str], lead_in: str, names: Sequence[Sequence[str]]) -> Array:
        """Return a vector for each statement, less what it has from the `names` of the people in it.

        `lead_in` is what the index puts before each of them. It is taken out too, since all of them have it.
        A vector depends on nothing but these, so a statement has the same one in its note and in a topic.
        """
        keys = [(lead_in, text) for text in texts]
        if not all(key in self._statements for key in keys):
            self._statements.update(zip(keys, self._computed(texts, lead_in, names), strict=True))
        return np.array([self._statements[key] for key in keys])

    def _computed(self, texts: Sequence[str], lead_in: str, names: Sequence[Sequence[str]]) -> Array:
        if self._encoder:
            raw = self._contextual(self._encoder, [lead_in + text for text in texts])
        elif self._static:
            raw = self._static.encode_small(texts)
        else:
            raw = np.zeros((len(texts), self._dim), np.int8)
        vectors = np.zeros(raw.shape, np.int16)
        for row, text in enumerate(texts):
            if raw[row].any() and (not self._encoder or text.isascii() or self._encoder.readable(text)):
                shared = [lead_in] if lead_in and self._encoder else []
                vector = _without(raw[row], [self.of_phrase(part) for part in (*shared, *names[row])])
            else:
                vector = self._by_words(text, names[row])
            vectors[row] = np.rint(vector * SCALE)
        return vectors

    def _contextual(self, encoder: Encoder, texts: list[str]) -> Array:
        keys = [number_of(text) for text in texts]
        new = {key: text for key, text in zip(keys, texts, strict=True) if key not in self._encoded}
        if new:
            vectors = self._stored_or_encoded(encoder, np.array(list(new), np.uint64), list(new.values()))
            self._encoded.update(zip(new, vectors, strict=True))
        return np.array([self._encoded[key] for key in keys])

    def _stored_or_encoded(self, encoder: Encoder, keys: Array, texts: list[str]) -> Array:
        """Those that the index lacks are computed, and it keeps them."""
        view = self._view
        vectors = np.zeros((len(texts), DIM), np.int8)
        store = view.index.vectors
        missing = _take_stored(view, store, keys, vectors) if store else np.arange(len(texts))
        for start in range(0, len(missing), _BATCH):
            if self._progress:
                self._progress(f"embedding {view.notebook.label}", start, len(missing))
            rows = missing[start : start + _BATCH]
            vectors[rows] = encoder.encode_small([texts[row] for row in rows])
            if store:
                _keep(view, store, keys[rows], vectors[rows])
        if self._progress and len(missing):
            self._progress(f"embedding {view.notebook.label}", len(missing), len(missing))
        return vectors

    def _by_words(self, text: str, names: Sequence[str]) -> Array:
        """Each term gets a fixed direction of its own."""
        terms = {cached_term(word) for word in words_of(text)}
        terms -= {cached_term(word) for name in names for word in words_of(name)}
        vector: Array = np.zeros(self._dim)
        for term in terms:
            vector[1 + term % (self._dim - 1)] += 1 if term // self._dim % 2 else -1
        # The first place is common to all, which lifts the cosines of words to the limits of the model in use.
        lift = max(self.limits.with_a_word - _BY_WORDS.with_a_word, 0) / (1 - _BY_WORDS.with_a_word)
        lifted: Array = _unit(vector) * np.sqrt(1 - lift)
        lifted[0] = np.sqrt(lift)
        return lifted


def _take_stored(view: View, store: VectorStore, keys: Array, vectors: Array) -> Array:
    """Fill in the vectors that the index has, and return the rows of the others."""
    is_missing = np.ones(len(keys), bool)
    for chunk in store.load(view.told).chunks:
        places, rows = chunk.find(keys)
        vectors[places] = chunk.vectors[rows]
        is_missing[places] = False
    return np.flatnonzero(is_missing)


def _keep(view: View, store: VectorStore, keys: Array, vectors: Array) -> None:
    """Chunks are merged only after the pass, since until then no passage may have these texts."""
    try:
        store.add(keys, vectors)
    except StorageError as error:  # the pass has them all the same
        view.tell(f"contextual vectors could not be stored, so they are computed again: {error}")


def _without(vector: Array, directions: list[Array]) -> Array:
    """The unit vector of what is left once each of these unit vectors is taken out."""
    rest = vector.astype(np.float64)
    for direction in directions:
        rest -= (rest @ direction) * direction
    return _unit(rest)


def _unit(vector: Array) -> Array:
    unit: Array = vector / (np.linalg.norm(vector) or 1)
    return unit
