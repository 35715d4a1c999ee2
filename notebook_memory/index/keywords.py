"""One segment's tantivy index: the best passages by BM25. Its tokens are the segment's term numbers."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache

import numpy as np
import tantivy

from notebook_memory.index.arrays import Array


@cache
def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_text_field("terms", tokenizer_name="whitespace", index_option="freq")
    builder.add_unsigned_field("row", fast=True)
    return builder.build()


@contextmanager
def writing_keywords(folder: str, terms: Array, starts: Array) -> Iterator[None]:
    os.mkdir(folder)
    index = tantivy.Index(_schema(), folder)
    index.config_reader("manual")
    writer = index.writer(heap_size=64_000_000, num_threads=1)
    names = np.array([f"{number:x}" for number in range(int(terms.max(initial=0)) + 1)], dtype=object)
    tokens, bounds = names[terms].tolist(), starts.tolist()
    for row in range(len(bounds) - 1):
        document = tantivy.Document()
        document.add_text("terms", " ".join(tokens[bounds[row] : bounds[row + 1]]))
        document.add_unsigned("row", row)
        writer.add_document(document)
    yield
    writer.commit()
    writer.wait_merging_threads()


class Keywords:
    def __init__(self, folder: str) -> None:
        index = tantivy.Index.open(folder)
        index.config_reader("manual")
        self._searcher = index.searcher()

    def best(self, terms: Iterable[int], limit: int) -> Array:
        """Rows, best first."""
        schema = _schema()
        query = tantivy.Query.boolean_query(
            [(tantivy.Occur.Should, tantivy.Query.term_query(schema, "terms", f"{term:x}", "freq")) for term in terms]
        )
        hits = self._searcher.search(query, limit, count=False).hits
        return np.array(self._searcher.fast_field_values("row", [address for _, address in hits]), np.int64)
