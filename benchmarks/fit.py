"""Fit the ranking weights on all data sets together: python -m benchmarks.fit --data DIR

Prints the weights for `ranking/weights.py`, the figures with whole notebooks held out, and what leaving out each signal
costs. The notebooks that are kept apart take no part.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from benchmarks.datasets import APART, Corpus, Question, every_corpus
from benchmarks.measures import FIT_ROWS, print_table
from benchmarks.softmax import Choice, fit_choices
from benchmarks.workspace import arguments, workspace
from notebook_memory import Drive
from notebook_memory.index.arrays import Array
from notebook_memory.ranking import signals, weights
from notebook_memory.ranking.scoring import score
from notebook_memory.recall.candidates import Candidates, find_candidates
from notebook_memory.recall.query import Query
from notebook_memory.recall.rerank import rate
from notebook_memory.recall.search import searched
from notebook_memory.recall.verify import Files, verify

FOLDS = 5
# How much each kind of data counts, whatever its number of questions.
SHARES = {"notebooks": 0.25, "locomo": 0.3, "observations": 0.1, "longmemeval": 0.1, "cranfield": 0.12, "beam": 0.13}
_POOLED = ("longmemeval", "cranfield")  # these have one notebook each, so their questions are dealt out to the folds
# In a script that no model knows, little else is left to rank by. The data has no such notes to say so.
_AT_LEAST = {"note_words": 0.7}
_LOGIT = "cross_encoder"


@dataclass(frozen=True)
class Example:
    """One question, with a row for each of its candidates."""

    kind: str
    fold: int
    question: Question
    hits: list[tuple[str, str]]
    values: dict[str, Array]  # of the signals that are fitted
    fixed: Array  # what the others add

    def table(self, names: Sequence[str]) -> Array:
        return np.stack([self.values[name] for name in names], axis=1).astype(np.float32)

    def only(self, rows: Array) -> "Example":
        values = {name: column[rows] for name, column in self.values.items()}
        return replace(self, hits=[self.hits[row] for row in rows], values=values, fixed=self.fixed[rows])


def _hits_of(candidates: Candidates) -> list[tuple[str, str]]:
    pool, files, hits = candidates.evidence.pool, Files(), []
    for part, row in zip(pool.part, pool.passage, strict=True):
        loaded, number = files.locate(candidates.parts[part], int(row))
        hits.append((loaded.path, loaded.document.passages_at(loaded.path)[number].text))
    return hits


def examples_of(corpus: Corpus, number: int, folder: Path, stage: str) -> Iterator[Example]:
    """For the deep stage, the candidates are the hits that today's weights have it rerank."""
    view = Drive(folder).memory().mount.view(None)
    for place, question in enumerate(corpus.questions):
        query = Query(question.text, limit=5 if stage == "DEEP" else 50, deep=stage == "DEEP", scan=False)
        query = query._replace(contextual=stage != "FIRST")
        candidates = find_candidates([searched(view, query)], query)
        if candidates is None:
            continue
        evidence = candidates.evidence
        example = Example(
            kind=corpus.kind,
            fold=(place if corpus.kind in _POOLED else number) % FOLDS,
            question=question,
            hits=_hits_of(candidates),
            values={signal.__name__: evidence[signal] for signal in getattr(weights, stage)},
            fixed=sum(weight * evidence[signal] for signal, weight in weights.CHOSEN.items())
            + 100 * evidence[signals.identifier],
        )
        if stage == "DEEP":
            rows, logits = rate(verify(candidates, score(evidence), query, Files()), evidence, query)
            example = example.only(np.sort(rows))
            example.values[_LOGIT] = logits[np.argsort(rows)]
        yield example


def _choices(example: Example, names: Sequence[str], share: float) -> list[Choice]:
    """The right passage among passages, the right note among notes, or both, as far as the labels go."""
    question, hits, table = example.question, example.hits, example.table(names)
    passages = np.arange(len(hits))
    notes = np.flatnonzero([row == 0 or hits[row][0] != hits[row - 1][0] for row in passages])

    def saying(texts: Sequence[str]) -> Array:
        return np.flatnonzero([text in texts for _, text in hits])

    if example.kind == "notebooks":
        # An outdated fact is on the subject too. Which of the two holds is not for these signals to say.
        on_subject = [saying(question.evidence + question.stale)] if question.stale else []
        return [Choice(table, passages, [saying([text]) for text in question.evidence] + on_subject, share)]
    by_note = [np.array([place]) for place, row in enumerate(notes) if hits[row][0] in question.notes]
    if example.kind != "locomo":
        return [Choice(table, notes, by_note, share)]
    by_passage = [
        np.flatnonzero([path in question.notes and text in wanted for path, text in hits])
        for wanted in question.evidence
    ]
    return [Choice(table, notes, by_note, share / 2), Choice(table, passages, by_passage, share / 2)]


def fit(examples: Sequence[Example], names: Sequence[str]) -> Array:
    sizes = Counter(example.kind for example in examples)
    choices = [one for ex in examples for one in _choices(ex, names, SHARES[ex.kind] / sizes[ex.kind])]
    least = [0 if _LOGIT in names else _AT_LEAST.get(name, 0) for name in names]
    return fit_choices(choices, least)


def held_out(examples: Sequence[Example], names: Sequence[str]) -> Array:
    """Each row's figure, every question scored with weights that never saw its fold."""
    fitted = [fit([example for example in examples if example.fold != fold], names) for fold in range(FOLDS)]
    scores: list[list[float]] = [[] for _ in FIT_ROWS]
    for example in examples:
        total = example.table(names) @ fitted[example.fold] + example.fixed
        hits = [example.hits[row] for row in np.argsort(-total)[:50]]
        for column, (_, kind, measure) in zip(scores, FIT_ROWS, strict=True):
            if kind == example.kind:
                column.append(measure(example.question, hits))
    return np.array([np.mean(column) for column in scores])


def report(stage: str, examples: Sequence[Example], *, leave_out: bool) -> None:
    names = list(examples[0].values)
    fitted = dict(zip(names, fit(examples, names).round(2).tolist(), strict=True))
    print(f"{stage} = {fitted}\n", flush=True)
    whole = held_out(examples, names)
    rows = [["all signals, held out", *(f"{figure:.3f}" for figure in whole)]]
    for name in names if leave_out else []:
        without = held_out(examples, [other for other in names if other != name])
        rows.append([f"without `{name}`", *(f"{change:+.3f}" for change in without - whole)])
    print_table([stage, *(row for row, *_ in FIT_ROWS)], rows)
    in_use = getattr(weights, stage)
    in_use.update({signal: fitted[signal.__name__] for signal in in_use})  # the next stage builds on these


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--leave-out", action="store_true", help="also leave out each signal of the second stage")
    options = parser.parse_args()
    with workspace() as scratch:
        corpora = [corpus for corpus in every_corpus(options.data) if corpus.dataset != APART]
        folders = [corpus.synced(scratch) for corpus in corpora]
        for stage in ("FIRST", "CONTEXTUAL", "DEEP"):
            examples = [
                example
                for number, (corpus, folder) in enumerate(zip(corpora, folders, strict=True))
                for example in examples_of(corpus, number, folder, stage)
            ]
            report(stage, examples, leave_out=options.leave_out and stage == "CONTEXTUAL")


if __name__ == "__main__":
    main()
