"""Fit the ranking weights, holding out whole conversations: python -m benchmarks.fit --data DIR

Prints the weights for `ranking/weights.py`, the held-out figures, and what leaving out each signal costs.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from benchmarks.datasets import Corpus, Question, all_corpora
from benchmarks.measures import ALL_ROWS, print_table
from benchmarks.workspace import arguments, workspace
from notebook_memory import Drive
from notebook_memory.index.arrays import Array
from notebook_memory.ranking.evidence import Evidence, Signal
from notebook_memory.ranking.signals import identifier
from notebook_memory.ranking.weights import CHOSEN, FITTED
from notebook_memory.recall.candidates import Searched, find_candidates
from notebook_memory.recall.query import Query

FOLDS = 5
# How much each data set counts, whatever its number of questions.
SHARES = {"locomo": 0.4, "observations": 0.2, "longmemeval": 0.15, "cranfield": 0.25}
_DECAY = 0.0002


@dataclass
class Example:
    dataset: str
    fold: int
    question: Question
    evidence: Evidence
    hits: list[tuple[str, str]]
    targets: list[Array]  # for each thing to find, the candidates that would count


def examples_of(corpus: Corpus, number: int, scratch: Path) -> list[Example]:
    view = Drive(corpus.write(scratch)).memory().mount.view(None)
    snapshot, examples = view.snapshot(), []
    passages = {path: [one.text for one in view.load(path).document.passages_at(path)] for path in corpus.notes}
    for place, question in enumerate(corpus.questions):
        if not (candidates := find_candidates([Searched(view, snapshot)], Query(question.text, limit=50))):
            continue
        evidence, hits = candidates.evidence, []
        for part, row in zip(evidence.pool.part, evidence.pool.passage, strict=True):
            segment = snapshot.parts[part].segment
            path = segment.paths[note := segment.layout.note_of[row]]
            hits.append((path, passages[path][row - segment.layout.note_start[note]]))
        targets = [np.flatnonzero([path == note for path, _ in hits]) for note in sorted(question.notes)]
        if corpus.dataset in ("locomo", "observations"):
            exact = ([path in question.notes and text in wanted for path, text in hits] for wanted in question.evidence)
            targets += map(np.flatnonzero, exact)
        # A pooled data set has no conversations to hold out, so its questions are dealt out instead.
        fold = (number if corpus.unanswerable else place) % FOLDS
        examples.append(Example(corpus.dataset, fold, question, evidence, hits, [one for one in targets if len(one)]))
    return examples


def table(example: Example, signals: Sequence[Signal]) -> Array:
    return np.stack([example.evidence[signal] for signal in signals], axis=1).astype(np.float32)


def fit(examples: Sequence[Example], signals: Sequence[Signal]) -> Array:
    """Softmax loss over each question's candidates."""
    examples = [example for example in examples if example.targets]
    values = np.concatenate([table(example, signals) for example in examples])
    starts = np.cumsum([0, *(len(example.hits) for example in examples)])
    sizes = {name: sum(example.dataset == name for example in examples) for name in SHARES}
    share = np.array([SHARES[example.dataset] / sizes[example.dataset] for example in examples])
    targets = [
        (rows + starts[i], share[i] / len(one.targets)) for i, one in enumerate(examples) for rows in one.targets
    ]
    rows, lengths = np.concatenate([rows for rows, _ in targets]), np.array([len(rows) for rows, _ in targets])
    worth = np.array([worth for _, worth in targets])

    def loss(weights: Array) -> tuple[float, Array]:
        odds = np.exp((values @ weights.astype(np.float32)).astype(np.float64))
        everything = np.add.reduceat(odds, starts[:-1])
        wanted = np.add.reduceat(odds[rows], np.cumsum(lengths) - lengths)
        pull = odds * np.repeat(share / everything, np.diff(starts))
        pull -= np.bincount(rows, odds[rows] * np.repeat(worth / wanted, lengths), len(odds))
        total = share @ np.log(everything) - worth @ np.log(wanted) + _DECAY * weights @ weights
        return total, pull.astype(np.float32) @ values + 2 * _DECAY * weights

    return minimize(loss, np.zeros(len(signals)), jac=True, method="L-BFGS-B", options={"ftol": 1e-6}).x


def held_out(examples: Sequence[Example], signals: Sequence[Signal]) -> Array:
    """Each row's figure, every question scored with weights that never saw its fold."""
    weights = [fit([example for example in examples if example.fold != fold], signals) for fold in range(FOLDS)]
    scores: list[list[float]] = [[] for _ in ALL_ROWS]
    for example in examples:
        total = table(example, signals) @ weights[example.fold] + table(example, list(CHOSEN)) @ list(CHOSEN.values())
        hits = [example.hits[row] for row in np.lexsort((-total, -example.evidence[identifier]))[:50]]
        for column, (_, dataset, measure) in zip(scores, ALL_ROWS, strict=True):
            column += [measure(example.question, hits)] if dataset == example.dataset else []
    return np.array([np.mean(column) for column in scores])


def main() -> None:
    options = arguments(__doc__).parse_args()
    with workspace() as scratch:
        examples = [
            one for n, corpus in enumerate(all_corpora(options.data)) for one in examples_of(corpus, n, scratch)
        ]
        signals = list(FITTED)
        whole = held_out(examples, signals)
        rows = [["all signals, held out", "", *(f"{score:.3f}" for score in whole)]]
        for signal, weight in zip(signals, fit(examples, signals), strict=True):
            without = held_out(examples, [other for other in signals if other is not signal])
            rows.append([f"without `{signal.__name__}`", f"{weight:.2f}", *(f"{d:+.3f}" for d in without - whole)])
    print_table(["ranking", "weight", *(row for row, *_ in ALL_ROWS)], rows)


if __name__ == "__main__":
    main()
