"""The recall measures, and the BM25 baseline."""

import math
import re
from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
import tantivy

from benchmarks.datasets import Corpus, Question

BUDGET = 4000  # characters, about 1,000 tokens
Hits = Sequence[tuple[str, str]]  # path and text, best first


@lru_cache(maxsize=4096)
def triples(text: str) -> set[tuple[str, ...]]:
    words = re.findall(r"\w+", text.lower())
    return set(zip(words, words[1:], words[2:], strict=False)) or {tuple(words)}


def evidence_recall(question: Question, hits: Hits) -> float:
    seen = triples("\n".join(text for _, text in hits)[:BUDGET])
    return float(np.mean([len(seen & (wanted := triples(text))) >= 0.8 * len(wanted) for text in question.evidence]))


def _notes(hits: Hits) -> list[str]:
    return list(dict.fromkeys(path for path, _ in hits))


def note_recall(question: Question, hits: Hits) -> float:
    return len(question.notes.intersection(_notes(hits)[:5])) / len(question.notes)


def ndcg(question: Question, hits: Hits) -> float:
    gain = sum(1 / math.log2(rank + 2) for rank, path in enumerate(_notes(hits)[:10]) if path in question.notes)
    return gain / sum(1 / math.log2(rank + 2) for rank in range(min(10, len(question.notes))))


ROWS: list[tuple[str, str, Callable[[Question, Hits], float]]] = [
    ("LoCoMo evidence recall", "locomo", evidence_recall),
    ("LoCoMo note recall@5", "locomo", note_recall),
    ("Observations evidence recall", "observations", evidence_recall),
    ("LongMemEval note recall@5", "longmemeval", note_recall),
    ("Cranfield nDCG@10", "cranfield", ndcg),
]


def first_hit(question: Question, hits: Hits) -> float:
    return float(any(path in question.notes and text in " ".join(question.evidence) for path, text in hits[:1]))


def first_note(question: Question, hits: Hits) -> float:
    return float(any(path in question.notes for path, _ in hits[:1]))


def in_top_five(question: Question, hits: Hits) -> float:
    return float(any(text in question.evidence for _, text in hits[:5]))


FIT_ROWS = [
    *ROWS,
    ("LoCoMo first hit right", "locomo", first_hit),
    ("BEAM first note right", "beam", first_note),
    ("BEAM note recall@5", "beam", note_recall),
    ("notebooks: in the top 5", "notebooks", in_top_five),
]


def with_interval(scores: Sequence[float]) -> str:
    """The mean, and its 95% bootstrap interval over questions."""
    means = np.random.default_rng(0).choice(scores, (2000, len(scores))).mean(axis=1)
    form = "{:.3f} ({:.2f} to {:.2f})" if np.mean(scores) <= 1 else "{:.0f} ({:.0f} to {:.0f})"
    return form.format(np.mean(scores), *np.quantile(means, [0.025, 0.975]))


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()


class Baseline:
    """tantivy's BM25 over paragraphs, with English stems, and stop words that include question words."""

    def __init__(self, corpus: Corpus) -> None:
        asking = "what when where which who whom whose why how did do does has have had would could should".split()
        analyzer = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.simple()).filter(tantivy.Filter.lowercase())
        analyzer = analyzer.filter(tantivy.Filter.stopword("english")).filter(tantivy.Filter.custom_stopword(asking))
        self._analyzer = analyzer.filter(tantivy.Filter.stemmer("english")).build()
        builder = tantivy.SchemaBuilder().add_text_field("text", tokenizer_name="stems")
        self._schema = builder.add_unsigned_field("row", fast=True).build()
        self._rows = [(path, text) for path, (body, *_) in corpus.notes.items() for text in body.split("\n\n")]
        index = tantivy.Index(self._schema)
        index.register_tokenizer("stems", self._analyzer)
        with index.writer(num_threads=1) as writer:
            for row, (_, text) in enumerate(self._rows):
                writer.add_document(tantivy.Document.from_dict({"text": text, "row": row}, self._schema))
        index.reload()
        self._searcher = index.searcher()

    def search(self, text: str) -> Hits:
        terms = (tantivy.Query.term_query(self._schema, "text", term) for term in self._analyzer.analyze(text))
        hits = self._searcher.search(tantivy.Query.boolean_query([(tantivy.Occur.Should, t) for t in terms]), 50).hits
        return [self._rows[int(row or 0)] for row in self._searcher.fast_field_values("row", [hit for _, hit in hits])]
