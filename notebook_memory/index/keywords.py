"""One segment's tantivy index: the best passages by BM25. Its tokens are the places of the segment's terms."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import pairwise

import numpy as np
import tantivy

from notebook_memory.errors import StorageError
from notebook_memory.index.arrays import Array
from notebook_memory.index.damage import damage_in, reading_index
from notebook_memory.store import system

_WRITER_BYTES = 64_000_000


@cache
def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_text_field("terms", tokenizer_name="whitespace", index_option="freq")
    builder.add_unsigned_field("row", fast=True)
    return builder.build()


def _token(place: int) -> str:
    return f"{place:x}"


@contextmanager
def _write_errors(folder: str) -> Iterator[None]:
    """tantivy reports every failure of the disk as a ValueError."""
    try:
        yield
    except ValueError as error:
        if not os.path.isdir(folder):
            raise damage_in(folder, "a part of it is gone") from error
        raise StorageError(f"{folder}: {str(error)[:200]}; check the disk that the cache is on") from error


@contextmanager
def writing_keywords(folder: str, terms: Array, word_start: Array) -> Iterator[None]:
    """Index each passage's terms into a new folder. tantivy works in its own thread until the `with` block ends."""
    os.mkdir(folder)
    token_of_place = np.array([_token(place) for place in range(int(terms.max(initial=0)) + 1)], dtype=object)
    tokens = token_of_place[terms].tolist()
    with _write_errors(folder):
        index = tantivy.Index(_schema(), folder)
        index.config_reader("manual")
        writer = index.writer(heap_size=_WRITER_BYTES, num_threads=1)
        for row, (start, end) in enumerate(pairwise(word_start.tolist())):
            document = tantivy.Document()
            document.add_text("terms", " ".join(tokens[start:end]))
            document.add_unsigned("row", row)
            writer.add_document(document)
    yield
    with _write_errors(folder):
        writer.commit()
        writer.wait_merging_threads()


class Keywords:
    """The open tantivy index of a segment with so many passages. Raises DamagedIndex where it cannot be read."""

    def __init__(self, folder: str, passages: int) -> None:
        self._folder = folder
        self._passages = passages
        searcher = self._open()
        # tantivy maps its files, and on Windows no forget could remove them while any process kept them so.
        self._kept_open = None if system.IS_WINDOWS else searcher

    def _open(self) -> tantivy.Searcher:
        with reading_index(self._folder):
            index = tantivy.Index.open(self._folder)
            index.config_reader("manual")
            return index.searcher()

    def best(self, places: Iterable[int], limit: int) -> Array:
        """The passages that have most of these terms, best first."""
        terms = (tantivy.Query.term_query(_schema(), "terms", _token(place), "freq") for place in places)
        query = tantivy.Query.boolean_query([(tantivy.Occur.Should, term) for term in terms])
        searcher = self._open() if self._kept_open is None else self._kept_open
        with reading_index(self._folder):
            addresses = [address for _, address in searcher.search(query, limit, count=False).hits]
            rows = np.array(searcher.fast_field_values("row", addresses), np.int64)
        if rows.max(initial=0) >= self._passages:
            raise damage_in(self._folder, "it names a passage that is not there")
        return rows
