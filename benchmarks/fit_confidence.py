"""Fit the weights that decide whether a notebook knows: python -m benchmarks.fit_confidence --data DIR

Whole conversations are held out. Small notebooks are cut from the observations, and a large one is a
conversation among the notes of the other data sets, so that one setting has to serve every size.
"""

import random
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from benchmarks.datasets import Corpus, cranfield, locomo, longmemeval
from benchmarks.measures import print_table
from benchmarks.workspace import arguments, workspace
from notebook_memory import Drive
from notebook_memory.index.arrays import Array
from notebook_memory.ranking import confidence
from notebook_memory.ranking.scoring import score
from notebook_memory.recall.candidates import Searched, find_candidates
from notebook_memory.recall.query import Query

KEPT = 0.97  # of answerable questions; above the target of 0.95, for data that the fit has not seen


def _cut(corpus: Corpus, size: int, number: int) -> Corpus:
    draw = random.Random(f"{corpus.name}{size}{number}")
    paths = set(draw.sample(sorted(corpus.notes), size))
    notes = {path: corpus.notes[path] for path in paths}
    questions = [one for one in corpus.questions if one.notes <= paths]
    return Corpus(
        f"{size} notes", f"{corpus.name}-{number}", notes, questions, draw.sample(corpus.unanswerable, min(size, 20))
    )


def corpora(data: Path) -> Iterator[tuple[int, Corpus]]:
    others = [*longmemeval(data), *cranfield(data)]
    filler = {f"other-{path}": note for corpus in others for path, note in corpus.notes.items()}
    yield from enumerate(others)
    for fold, (chats, facts) in enumerate(zip(locomo(data), locomo(data, observations=True), strict=True)):
        yield from ((fold, chats), (fold, facts))
        yield fold, replace(chats, dataset="locomo among other notes", notes=filler | chats.notes)
        yield from ((fold, _cut(facts, size, number)) for size, count in ((5, 30), (50, 4)) for number in range(count))


def _clues(folder: Path, questions: list[str]) -> Iterator[confidence.Clues | None]:
    view = Drive(folder).memory().mount.view(None)
    searched = [Searched(view, view.snapshot())]
    for text in questions:
        candidates = find_candidates(searched, Query(text))
        yield confidence.clues(candidates.evidence, score(candidates.evidence)) if candidates else None


def fit(values: Array, answerable: Array, groups: Array) -> Array:
    """Logistic, then shifted by size so that every size keeps about as many answerable questions."""
    worth = np.zeros(len(values))
    for group in set(groups):
        for label in (True, False):
            rows = (groups == group) & (answerable == label)
            worth[rows] = (3 if group == "locomo" else 1) * (4 if label else 1) / max(rows.sum(), 300)

    def loss(weights: Array) -> tuple[float, Array]:
        odds = values @ weights
        total = worth @ np.logaddexp(0, np.where(answerable, -odds, odds)) + 0.002 * weights @ weights
        return total, (worth * (1 / (1 + np.exp(-odds)) - answerable)) @ values + 0.004 * weights

    weights = minimize(loss, np.zeros(values.shape[1]), jac=True, method="L-BFGS-B").x
    ends = [answerable & (groups == group) for group in ("5 notes", "locomo")]
    edges = [np.quantile(values[rows] @ weights, 1 - KEPT) for rows in ends]
    slope, level = np.polyfit([values[rows, 1].mean() for rows in ends], edges, 1)
    weights[:2] -= level - np.log(confidence.NONE_BELOW / (1 - confidence.NONE_BELOW)), slope
    return weights


def main() -> None:
    options, rows = arguments(__doc__).parse_args(), []
    with workspace() as scratch:
        for fold, corpus in corpora(options.data):
            texts = [*(one.text for one in corpus.questions), *corpus.unanswerable]
            for place, clues in enumerate(_clues(corpus.write(scratch), texts)):
                rows += [(fold, corpus.dataset, place < len(corpus.questions), clues)] if clues else []
    folds, groups, answerable = (np.array([row[column] for row in rows]) for column in range(3))
    values, odds = np.array([list(row[3]) for row in rows]), np.zeros(len(rows))
    for fold in set(folds):
        rest = folds != fold
        odds[~rest] = values[~rest] @ fit(values[rest], answerable[rest], groups[rest])
    chance = 1 / (1 + np.exp(-odds))

    def share(chosen: Array, among: Array) -> str:
        return f"{chosen[among].mean():.1%}" if among.any() else ""

    kept, strong = chance >= confidence.NONE_BELOW, chance >= confidence.STRONG_FROM
    print_table(
        ["notebooks, held out", "answerable kept", "unanswerable refused", "answerable strong", "unanswerable strong"],
        [
            [name, share(kept, yes), share(~kept, no), share(strong, yes), share(strong, no)]
            for name in sorted(set(groups))
            for yes, no in [((groups == name) & answerable, (groups == name) & ~answerable)]
        ],
    )
    print(confidence.Clues._make(fit(values, answerable, groups).round(2).tolist()))


if __name__ == "__main__":
    main()
