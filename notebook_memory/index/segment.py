"""A segment: a set of notes that never changes, as one file of columns with its own BM25 index."""

import json
import os
import zlib
from collections.abc import Callable, Hashable
from contextlib import nullcontext
from functools import cached_property
from itertools import chain, compress
from typing import Any, NamedTuple, TypeVar

import numpy as np

from notebook_memory.index.arrays import Array, distinct, spans
from notebook_memory.index.columns import (
    FACETS,
    Draft,
    Facet,
    Holders,
    Layout,
    NoteColumns,
    NotesByValue,
    PassageColumns,
    WordColumns,
    count_holders,
    from_stored,
    layout_of,
    rows_of,
    to_stored,
)
from notebook_memory.index.damage import damage_in, reading_index
from notebook_memory.index.keywords import Keywords, writing_keywords
from notebook_memory.index.labels import alias_key
from notebook_memory.index.sign_bits import sign_bits
from notebook_memory.store.array_files import removable_arrays, save_arrays

T = TypeVar("T")
# Up to this many passages, all are scored. That costs a write far less than a tantivy commit would.
SMALL = 128
COLUMNS_FILE = "arrays"
KEYWORDS_FOLDER = "bm25"
_MAX_UNPACKED = 1 << 28  # bytes of one facet, or of the paths


class TermPlaces(NamedTuple):
    """Where some terms are among a segment's terms."""

    places: Array  # meaningless for a term that is not present
    present: Array


def write_segment(folder: str, draft: Draft) -> None:
    """Write the draft into a new folder."""
    vocabulary, layout = _laid_out(draft)
    is_large = len(draft.passages.size) > SMALL

    os.mkdir(folder, 0o700)
    keywords = writing_keywords(os.path.join(folder, KEYWORDS_FOLDER), vocabulary.term[draft.words], layout.word_start)
    with keywords if is_large else nullcontext():
        arrays = _arrays_of(draft, vocabulary, layout)
        if is_large:
            arrays["bits"] = sign_bits(draft.passages.vector)
        save_arrays(os.path.join(folder, COLUMNS_FILE), arrays)


def _laid_out(draft: Draft) -> tuple[WordColumns, Layout]:
    terms = distinct(draft.vocabulary.term)
    vocabulary = draft.vocabulary._replace(term=np.searchsorted(terms, draft.vocabulary.term).astype(np.int32))
    return vocabulary, layout_of(draft.notes, draft.passages, terms)


def _arrays_of(draft: Draft, vocabulary: WordColumns, layout: Layout) -> dict[str, Array]:
    passage_of_word = np.repeat(np.arange(len(draft.passages.size)), draft.passages.size)
    return {
        **to_stored(draft.notes),
        **to_stored(draft.passages),
        **to_stored(vocabulary),
        **to_stored(layout),
        **to_stored(count_holders(vocabulary.term[draft.words], passage_of_word, layout)),
        **{f"facet_{facet}": _packed(draft.facets[facet]) for facet in FACETS},
        "words": draft.words,
        "paths": _packed(draft.paths),
    }


def _packed(value: object) -> Array:
    # Compressed, so that grep over a drive does not find paths or keys in a pack.
    return np.frombuffer(zlib.compress(json.dumps(value).encode(), 1), np.uint8)


class Segment:
    """A segment that is open for reading. `columns.py` says what its attributes hold.

    Notes and passages go by their row numbers. Whatever reads its files raises DamagedIndex where it cannot.
    """

    def __init__(self, folder: str, arrays: dict[str, Array] | None = None) -> None:
        self.folder = folder
        with reading_index(folder):
            self._arrays = arrays or removable_arrays(os.path.join(folder, COLUMNS_FILE))
            self.notes = from_stored(NoteColumns, self._arrays)
            self.passages = from_stored(PassageColumns, self._arrays)
            self.vocabulary = from_stored(WordColumns, self._arrays)
            self.layout = from_stored(Layout, self._arrays)
            self.holders = from_stored(Holders, self._arrays)
            self.words = self._arrays["words"]
            self.note_count = len(self.notes.size)
            self.passage_count = len(self.passages.size)
            self.is_small = self.passage_count <= SMALL or arrays is not None
            self.bits = None if self.is_small else self._arrays["bits"]
        self.keywords = None if self.is_small else Keywords(os.path.join(folder, KEYWORDS_FOLDER), self.passage_count)
        self._facets: dict[Facet, NotesByValue] = {}
        self._derived: dict[Hashable, Any] = {}

    @classmethod
    def in_memory(cls, draft: Draft) -> "Segment":
        """A segment that is in no file. It counts as small whatever its size, so all of its passages are scored."""
        return cls("", _arrays_of(draft, *_laid_out(draft)))

    def derived(self, key: Hashable, make: Callable[[], T]) -> T:
        """Return `make()`, and keep it while the segment is open. There must be only a few such keys."""
        if key not in self._derived:
            self._derived[key] = make()
        value: T = self._derived[key]
        return value

    def _unpacked(self, name: str) -> Any:
        return json.loads(zlib.decompressobj().decompress(self._arrays[name].data, _MAX_UNPACKED))

    @cached_property
    def paths(self) -> list[str]:
        """Each note's path inside the notebook."""
        with reading_index(self.folder):
            paths = list(self._unpacked("paths"))
            "".join(paths).encode()  # the quickest way to learn that each is text
        if len(paths) != self.note_count:
            raise damage_in(self.folder, "its paths do not fit its notes")
        return paths

    @cached_property
    def note_at(self) -> dict[str, int]:
        """The note that has each path."""
        return {path: note for note, path in enumerate(self.paths)}

    def facet(self, facet: Facet) -> NotesByValue:
        """For each value of the facet, the notes that have it."""
        if facet not in self._facets:
            with reading_index(self.folder):
                notes_by_value = self._unpacked(f"facet_{facet}")
                named = chain.from_iterable(notes_by_value.values())
                fits = all(type(note) is int and 0 <= note < self.note_count for note in named)
            if not fits:
                raise damage_in(self.folder, "a facet names a note that is not there")
            self._facets[facet] = notes_by_value
        return self._facets[facet]

    def notes_with_alias(self, name: str) -> list[int]:
        """The notes that have this alias, in any way to write it."""
        aliases = self.facet("alias")
        return aliases.get(alias_key(name), []) if aliases else []

    def version(self, note: int) -> str:
        """The version that the note had when it was indexed."""
        return f"{self.notes.version[note]:016x}"

    def find_terms(self, terms: Array) -> TermPlaces:
        """Look terms up among those of this segment."""
        known = self.layout.terms
        if not len(known):
            return TermPlaces(np.zeros(len(terms), np.int64), np.zeros(len(terms), bool))
        places = np.minimum(known.searchsorted(terms), len(known) - 1)
        return TermPlaces(places, known[places] == terms)

    def words_in(self, passages: Array) -> Array:
        """The words of these passages, one after the other, as rows of the vocabulary."""
        return self.words.take(spans(self.layout.word_start[passages], self.passages.size[passages]))

    def holders_in(self, passages: Array) -> Holders:
        """How many of these passages, and of their sections, have each term."""
        terms = self.vocabulary.term[self.words_in(passages)]
        return count_holders(terms, np.repeat(passages, self.passages.size[passages]), self.layout)

    def draft(self, keep: Array) -> Draft:
        """A draft of the notes that the mask keeps, with only the words that they use."""
        return self.draft_of_passages(np.flatnonzero(keep[self.layout.note_of]))._replace(
            paths=list(compress(self.paths, keep.tolist())),
            facets=self._facets_of(keep),
            notes=rows_of(self.notes, keep),
        )

    def draft_of_passages(self, passages: Array) -> Draft:
        """A draft of these passages and their words, which lacks the notes that they are of."""
        words = self.words_in(passages)
        is_used = np.zeros(len(self.vocabulary.term), bool)
        is_used[words] = True
        vocabulary = rows_of(self.vocabulary, is_used)
        return Draft(
            paths=[],
            facets={facet: {} for facet in FACETS},
            notes=rows_of(self.notes, passages[:0]),
            passages=rows_of(self.passages, passages),
            vocabulary=vocabulary._replace(term=self.layout.terms[vocabulary.term]),
            words=(np.cumsum(is_used, dtype=np.int32) - 1)[words],
        )

    def _facets_of(self, keep: Array) -> dict[Facet, NotesByValue]:
        is_kept = keep.tolist()
        new_number = (np.cumsum(keep) - 1).tolist()
        facets: dict[Facet, NotesByValue] = {facet: {} for facet in FACETS}
        for facet in FACETS:
            for value, notes in self.facet(facet).items():
                if kept := [new_number[note] for note in notes if is_kept[note]]:
                    facets[facet][value] = kept
        return facets
