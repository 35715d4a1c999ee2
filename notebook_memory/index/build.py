"""Parsed notes to the columns of a segment."""

import math
import re
from array import array
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np

from notebook_memory.index.arrays import Array
from notebook_memory.index.model import Model
from notebook_memory.index.segment import CONFIRMED, FACETS, OPENS_UNIT, QUESTION, Draft, Facet
from notebook_memory.index.words import cached_term, chunk_words, meant_by, number_of, only_stop_words
from notebook_memory.index.words import stem as stem_of
from notebook_memory.notes.blocks import Block, fingerprint
from notebook_memory.notes.document import Document
from notebook_memory.notes.fields import same_key
from notebook_memory.notes.links import link_key
from notebook_memory.notes.names import generated_words, stem
from notebook_memory.notes.stamps import in_force

MAX_PASSAGES = 65_536  # to a segment: bounds the memory of a build and the cost of a merge
_ENCODED_AT_ONCE = 2048
_MAX_LABEL = 300
_MAX_PROBLEMS = 5
_SPEAKER = re.compile(r"\**([^\W\d_][\w'-]{0,30})(?: [^\W\d_][\w'-]{0,30})?\**:\**\s")
_ASKS = re.compile(r"[?？][^.!?]{0,3}(?:\s*[\[(][^\[\]()]*[\])])?$")
_TYPES = {
    "note_size": "i", "note_version": "Q", "note_print": "Q", "note_expires": "d", "note_importance": "B",
    "size": "i", "own": "i", "print": "Q", "time": "d", "flags": "B", "speaker": "Q", "words": "i",
}  # fmt: skip


class _Vocabulary(dict[str, tuple[int, ...]]):
    """A run of text without spaces -> the places of its words. Most runs repeat, so each is analysed once."""

    def __init__(self) -> None:
        self.words: dict[str, int] = {}

    def __missing__(self, chunk: str) -> tuple[int, ...]:
        self[chunk] = places = tuple(map(self.place, chunk_words(chunk)))
        return places

    def place(self, word: str) -> int:
        return self.words.setdefault(word, len(self.words))

    def places(self, text: str) -> list[int]:
        return [place for chunk in text.split() for place in self[chunk]]


def note_label(path: str, document: Document) -> str:
    """What every passage of a note is also found by. Names that the product made only repeat the text."""
    fields = document.fields
    made = generated_words(path) is not None
    title = "" if made and fields.merged_from else fields.title or ("" if made else stem(path))
    rest = () if fields.sealed else (fields.key, fields.applies_to)
    return " ".join(filter(None, (title, *fields.tags, *rest)))[:_MAX_LABEL]


class Builder:
    def __init__(self, model: Model | None) -> None:
        self._model = model
        self._vocabulary = _Vocabulary()
        self._columns: dict[str, array[Any]] = {name: array(code) for name, code in _TYPES.items()}
        self._facets: dict[str, Facet] = {name: {} for name in FACETS}
        self._texts: list[str] = []
        self._vectors: list[Future[Array]] = []
        self._encoder: ThreadPoolExecutor | None = None
        self.paths: list[str] = []

    @property
    def full(self) -> bool:
        return max(len(self._columns["size"]), len(self.paths), len(self._vocabulary.words) // 3) >= MAX_PASSAGES

    def _mark(self, facet: str, value: str) -> None:
        notes = self._facets[facet].setdefault(value, [])
        if not notes or notes[-1] != len(self.paths):
            notes.append(len(self.paths))

    def _close_note(self, path: str, *values: Any) -> None:
        for name, value in zip(_TYPES, values, strict=False):
            self._columns[name].append(value)
        self.paths.append(path)

    def add_skipped(self, path: str, why: str) -> None:
        """Keep the file's state, so that it is reported on every search and not read again until it changes."""
        self._mark("problem", f": skipped: {why}")
        self._mark("flag", "skipped")
        self._close_note(path, 0, 0, 0, math.inf, 3)

    def add(self, path: str, document: Document) -> None:
        fields = document.fields
        self._add_facets(path, document)
        label, passages = note_label(path, document), document.passages_at(path)
        header = fields.updated.timestamp() if fields.updated else math.nan, fields.confirmed
        columns, places = self._columns, self._vocabulary.places
        previous: Block | None = None
        for passage in passages:
            block, opens = passage.block, False
            if block is not previous:
                opens = previous is None or bool(block.stamps or previous.stamps)
                stamp = in_force(block.stamps) if block.stamps else None
                time, confirmed = (stamp.at.timestamp(), stamp.confirmed) if stamp else header
                speaker = _SPEAKER.match(block.text)
                spoken_by = cached_term(names[0]) if speaker and (names := chunk_words(speaker[1])) else 0
                if previous is None or block.headings != previous.headings:
                    context = " ".join([label, *block.headings])[: 2 * _MAX_LABEL]
                    context_words = list(dict.fromkeys(places(context)))
                block_print, previous = fingerprint(block.text), block
            own = places(passage.text) or list(map(self._vocabulary.place, only_stop_words(passage.text)))
            columns["words"].extend(own + context_words)
            columns["size"].append(len(own) + len(context_words))
            columns["own"].append(len(own))
            columns["print"].append(block_print)
            columns["time"].append(time)
            asks = ("?" in passage.text or "？" in passage.text) and bool(_ASKS.search(passage.text))
            columns["flags"].append(confirmed * CONFIRMED | asks * QUESTION | opens * OPENS_UNIT)
            columns["speaker"].append(spoken_by)
            self._texts.append(f"{passage.text} {context}")
        if len(self._texts) >= _ENCODED_AT_ONCE:
            # The model works without the interpreter's lock, so it can run while the next notes are parsed.
            self._encoder = self._encoder or ThreadPoolExecutor(1)
            self._vectors.append(self._encoder.submit(self._encode, self._texts))
            self._texts = []
        expires = fields.expires.timestamp() if fields.expires else math.inf
        is_one = len(blocks := document.blocks) == 1 and blocks[0].kind == "paragraph"
        whole = 0 if fields.sealed else block_print if is_one else fingerprint(document.body)
        self._close_note(path, len(passages), int(document.version, 16), whole, expires, fields.importance)

    def _add_facets(self, path: str, document: Document) -> None:
        fields = document.fields
        for owner in fields.owners:
            self._mark("owner", owner)
        if fields.kind:
            self._mark("kind", fields.kind)
        if fields.key:
            self._mark("key", same_key(fields.key))
        for tag in fields.tags:
            self._mark("tag", tag.casefold())
        for link in document.links:
            if key := link_key(link, path):
                self._mark("link", key)
        for line, message in document.problems[:_MAX_PROBLEMS]:
            self._mark("problem", f":{line}: {message}")
        for flag, raised in (("pinned", fields.pinned), ("secret", document.secrets), ("topic", fields.merged_from)):
            if raised:
                self._mark("flag", flag)

    def _encode(self, texts: list[str]) -> Array:
        return self._model.encode_small(texts) if self._model else np.zeros((len(texts), 0), np.int8)

    def draft(self) -> Draft:
        columns = {name: np.array(values, np.dtype(values.typecode).str) for name, values in self._columns.items()}
        words = list(self._vocabulary.words)
        numbers = dict(zip(words, map(number_of, words), strict=True))
        columns["word_number"] = np.array(list(numbers.values()), np.uint64)
        terms = [numbers.get(term) or number_of(term) for term in map(stem_of, words)]
        columns["word_term"] = np.array(terms, np.uint64)
        columns["word_vector"] = self._encode([meant_by(word) for word in words])
        columns["vector"] = np.concatenate([*(batch.result() for batch in self._vectors), self._encode(self._texts)])
        if self._encoder:
            self._encoder.shutdown()
        return Draft(self.paths, self._facets, columns)
