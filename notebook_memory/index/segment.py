"""A segment: an immutable set of notes in columns, with its own BM25 index.

A note has passages; a passage has words; a word has a term. A unit is a run of passages that belong
together: one stamped statement, or the text between stamped statements. Ranking by units, not notes,
is why a merge does not move a statement in the results.
"""

import json
import os
import zlib
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from notebook_memory.index.arrays import Array, distinct, map_arrays, offsets, save_arrays, spans
from notebook_memory.index.keywords import Keywords, writing_keywords
from notebook_memory.index.model import sign_bits

CONFIRMED, QUESTION, OPENS_UNIT = 1, 2, 4
# Up to this many passages all are scored, which costs a write far less than a tantivy commit.
SMALL = 128
FACETS = ("owner", "kind", "key", "tag", "link", "problem", "flag")
NOTE_COLUMNS = ("note_size", "note_version", "note_print", "note_expires", "note_importance")
PASSAGE_COLUMNS = ("size", "own", "print", "time", "flags", "speaker", "vector")
WORD_COLUMNS = ("word_number", "word_term", "word_vector")

Facet = dict[str, list[int]]  # a value -> the notes that have it


@dataclass
class Draft:
    """A segment before it is written."""

    paths: list[str]
    facets: dict[str, Facet]
    columns: dict[str, Array]


def _packed(value: object) -> Array:
    # Compressed, so that grep over a drive does not find paths or keys in a pack.
    return np.frombuffer(zlib.compress(json.dumps(value).encode(), 1), np.uint8)


def count_holders(terms: Array, holders: Array, vocabulary: int) -> Array:
    """For each term, how many different holders have it."""
    pairs = distinct(holders.astype(np.int64) * vocabulary + terms)
    return np.bincount(pairs % max(vocabulary, 1), minlength=vocabulary).astype(np.int32)


def write_segment(folder: str, draft: Draft) -> None:
    arrays = dict(draft.columns)
    count = len(arrays["size"])
    arrays["terms"] = distinct(arrays["word_term"])
    arrays["word_term"] = np.searchsorted(arrays["terms"], arrays["word_term"]).astype(np.int32)
    arrays["note_start"], arrays["start"] = offsets(arrays["note_size"]), offsets(arrays["size"])
    arrays["note"] = np.repeat(np.arange(len(draft.paths), dtype=np.int32), arrays["note_size"])
    opens = arrays["flags"] & OPENS_UNIT > 0
    arrays["unit"] = np.cumsum(opens, dtype=np.int32) - 1
    arrays["unit_start"] = np.append(np.flatnonzero(opens), count).astype(np.int32)
    terms, vocabulary = arrays["word_term"][arrays["words"]], len(arrays["terms"])
    os.mkdir(folder, 0o700)
    # tantivy indexes in a thread of its own while the rest is worked out.
    with writing_keywords(os.path.join(folder, "bm25"), terms, arrays["start"]) if count > SMALL else nullcontext():
        arrays["passage_counts"] = count_holders(terms, np.repeat(np.arange(count), arrays["size"]), vocabulary)
        arrays["unit_counts"] = count_holders(terms, np.repeat(arrays["unit"], arrays["size"]), vocabulary)
        arrays["paths"] = _packed(draft.paths)
        arrays |= {f"facet_{name}": _packed(draft.facets[name]) for name in FACETS}
        if count > SMALL:
            arrays["bits"] = sign_bits(arrays["vector"])
        save_arrays(os.path.join(folder, "arrays"), arrays)


class Segment:
    def __init__(self, folder: str) -> None:
        self.arrays = arrays = map_arrays(os.path.join(folder, "arrays"))
        self.note_start, self.note = arrays["note_start"], arrays["note"]
        self.unit_start, self.unit = arrays["unit_start"], arrays["unit"]
        self.start, self.size, self.words = arrays["start"], arrays["size"], arrays["words"]
        self.terms, self.word_term = arrays["terms"], arrays["word_term"]
        self.count = len(self.size)
        self.keywords = Keywords(os.path.join(folder, "bm25")) if self.count > SMALL else None
        self._facets: dict[str, Facet] = {}

    def _unpacked(self, name: str) -> Any:
        return json.loads(zlib.decompressobj().decompress(self.arrays[name].data, 1 << 28))

    @cached_property
    def paths(self) -> list[str]:
        return list(self._unpacked("paths"))

    @cached_property
    def rows(self) -> dict[str, int]:
        return {path: row for row, path in enumerate(self.paths)}

    def facet(self, name: str) -> Facet:
        if name not in self._facets:
            self._facets[name] = self._unpacked(f"facet_{name}")
        return self._facets[name]

    def version(self, note: int) -> str:
        return f"{self.arrays['note_version'][note]:016x}"

    def find_terms(self, numbers: Array) -> tuple[Array, Array]:
        """Each term's place in this segment, and whether it is here at all."""
        if not len(self.terms):
            return np.zeros(len(numbers), np.int64), np.zeros(len(numbers), bool)
        places = np.minimum(self.terms.searchsorted(numbers), len(self.terms) - 1)
        return places, self.terms[places] == numbers

    def words_in(self, rows: Array) -> Array:
        return self.words.take(spans(self.start[rows], self.size[rows]))

    def check(self) -> None:
        """For a segment from elsewhere: raise ValueError unless its columns fit together."""
        arrays, notes = self.arrays, len(self.paths)
        lengths = dict.fromkeys(NOTE_COLUMNS, notes) | dict.fromkeys((*PASSAGE_COLUMNS, "note", "unit"), self.count)
        lengths |= dict.fromkeys(WORD_COLUMNS, len(self.word_term))
        lengths |= dict.fromkeys(("passage_counts", "unit_counts"), len(self.terms))
        bounds = ((self.note_start, self.count), (self.unit_start, self.count), (self.start, len(self.words)))
        if not (
            all(len(arrays[name]) == length for name, length in lengths.items())
            and all(ends[0] == 0 and ends[-1] == total and (np.diff(ends) >= 0).all() for ends, total in bounds)
            and np.array_equal(np.diff(self.start), self.size)
            and np.array_equal(np.diff(self.note_start), arrays["note_size"])
            and all(isinstance(path, str) for path in self.paths)
        ):
            raise ValueError("its columns do not fit together")

    def draft(self, alive: Array) -> Draft:
        """The living notes, with only the words that they use."""
        rows = np.flatnonzero(alive[self.note])
        words = self.words_in(rows)
        used = np.zeros(len(self.word_term), bool)
        used[words] = True
        columns = {name: self.arrays[name][alive] for name in NOTE_COLUMNS}
        columns |= {name: self.arrays[name][rows] for name in PASSAGE_COLUMNS}
        columns |= {name: self.arrays[name][used] for name in WORD_COLUMNS}
        columns["word_term"] = self.terms[columns["word_term"]]
        columns["words"] = (np.cumsum(used, dtype=np.int32) - 1)[words]
        living, places = alive.tolist(), (np.cumsum(alive) - 1).tolist()
        facets = {
            name: {
                value: kept
                for value, notes in self.facet(name).items()
                if (kept := [places[note] for note in notes if living[note]])
            }
            for name in FACETS
        }
        return Draft([path for path, lives in zip(self.paths, living, strict=True) if lives], facets, columns)


def join(drafts: list[Draft]) -> Draft:
    columns = {name: np.concatenate([draft.columns[name] for draft in drafts]) for name in drafts[0].columns}
    _, first, places = np.unique(columns["word_number"], return_index=True, return_inverse=True)
    columns |= {name: columns[name][first] for name in WORD_COLUMNS}
    shifts = offsets([len(draft.columns["word_number"]) for draft in drafts])
    shifts = np.repeat(shifts[:-1], [len(draft.columns["words"]) for draft in drafts])
    columns["words"] = places.astype(np.int32)[columns["words"] + shifts]
    joined = Draft([], {name: {} for name in FACETS}, columns)
    for draft in drafts:
        for name, facet in draft.facets.items():
            for value, notes in facet.items():
                joined.facets[name].setdefault(value, []).extend(note + len(joined.paths) for note in notes)
        joined.paths += draft.paths
    return joined
