"""Fit the weights that tell a replacement from two facts that both hold: python -m benchmarks.fit_changes --data DIR

It prints the figures with whole notebooks held out, and writes `ranking/change/weights.txt`. The labelled pairs are
used twice, alone and among a few unrelated notes, so that one setting has to serve every size of notebook.
"""

import random
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from benchmarks.datasets import Corpus, changing_notebooks, labelled_pairs, locomo, notebooks
from benchmarks.measures import print_table
from benchmarks.workspace import arguments, workspace
from notebook_memory import Drive
from notebook_memory.index.arrays import Array
from notebook_memory.index.index import Index
from notebook_memory.index.words import cached_term, meant_by, words_of
from notebook_memory.ranking.change.claims import read_claim
from notebook_memory.ranking.change.clues import Clues, Lexicon, Pair, clues
from notebook_memory.ranking.change.judging import LIKELY, STAGES, WEIGHTS_FILE, Stage, after_rules, factors
from notebook_memory.ranking.change.nearness import Neighbourhood, unit_vectors, vector_of_terms

FOLDS = 5
FITTED_CONVERSATIONS = 2  # of LoCoMo's, whose turns and observations are taken to replace nothing
# What one pair counts in each group: where it is a replacement, and where it is none.
_WORTH = {"pairs": (1, 1.6), "padded": (1, 1.6), "observations": (0, 0.7), "locomo": (0, 0.7)}
_EARLIER_TRIED = {"padded": 1, "observations": 3, "locomo": 2}
_USUALLY_TRIED = 14
_PADDING = (3, 8, 20)  # notes
_DECAY = 10.0
_FACTOR_SCALES = np.array([1, 1, 0.5])  # a smaller one holds that factor's weights back more


class Story(NamedTuple):
    """Statements in the order of time."""

    group: str
    texts: list[str]
    outdates: dict[int, set[int]]  # by a statement's number, all those that it makes outdated
    first_judged: int = 0


class Example(NamedTuple):
    group: str
    fold: int
    replaces: bool
    clues: Clues


def _story(corpus: Corpus) -> Story:
    names = list(corpus.notes)
    outdates: dict[int, set[int]] = {}
    for name, replaced in corpus.replaces.items():
        direct = {names.index(one) for one in replaced}
        outdates[names.index(name)] = direct.union(*(outdates.get(number, ()) for number in direct))
    label = "User: " if corpus.dataset == "turns" else ""
    return Story(corpus.dataset, [label + text for text, *_ in corpus.notes.values()], outdates)


def _padded(pair: Story, others: list[Story], draw: random.Random) -> Story:
    padding = draw.sample(draw.choice(others).texts, draw.choice(_PADDING))
    earlier = len(padding)
    return Story("padded", padding + pair.texts, {earlier + 1: {earlier}} if pair.outdates else {}, earlier + 1)


def stories(data: Path) -> Iterator[list[Story]]:
    """Those that must be held out together."""
    labelled = [
        one for one in (*notebooks(data), *changing_notebooks(), *labelled_pairs()) if "apart" not in one.dataset
    ]
    whole = [_story(corpus) for corpus in labelled if corpus.kind == "notebooks"]
    for number, story in enumerate(map(_story, labelled)):
        yield [story, _padded(story, whole, random.Random(number))] if story.group == "pairs" else [story]
    for chats, facts in list(zip(locomo(data), locomo(data, observations=True), strict=True))[:FITTED_CONVERSATIONS]:
        turns = [turn for body, *_ in chats.notes.values() for turn in body.split("\n\n")]
        speakers = sorted({turn.partition(":")[0] for turn in turns})
        yield [_story(facts), *(Story("locomo", [t for t in turns if t.startswith(name)], {}) for name in speakers)]


def _vectors(texts: list[str], index: Index, stage: Stage) -> Array:
    if stage == "contextual":
        return index.transformers.encoder().encode_small(texts)
    if stage == "static":
        return index.choice.model.encode_small(texts)
    terms = (np.array([cached_term(word) for word in words_of(text)], np.uint64) for text in texts)
    return np.array([vector_of_terms(some) for some in terms])


def _word_vectors(texts: list[str], index: Index) -> dict[int, Array]:
    words = sorted({word for text in texts for word in words_of(text)})
    vectors = index.choice.model.encode([meant_by(word) for word in words])
    return dict(zip(map(cached_term, words), vectors, strict=True))


def examples(story: Story, fold: int, index: Index, stage: Stage) -> Iterator[Example]:
    """Each statement is judged twice: when it has just been written, and when the notebook is complete."""
    are_turns = story.group in ("turns", "locomo")
    claims = [read_claim(text, are_turns) for text in story.texts]
    terms = [set(map(cached_term, words_of(text))) for text in story.texts]
    whole = Neighbourhood(unit_vectors(_vectors(story.texts, index, stage)))
    at_the_end = Lexicon(len(terms), Counter(term for some in terms for term in some), {}, 0.0)
    if stage != "words":
        at_the_end = at_the_end._replace(vectors=_word_vectors(story.texts, index), chance=index.choice.model.chance)

    so_far = Counter(term for some in terms[: story.first_judged] for term in some)
    for later in range(story.first_judged, len(claims)):
        so_far.update(terms[later])
        moments = [(Neighbourhood(whole.vectors[: later + 1]), at_the_end._replace(passages=later + 1, holders=so_far))]
        if later + 1 < len(claims):
            moments.append((whole, at_the_end))
        for near, lexicon in moments:
            for earlier in near.nearest_before(later, _EARLIER_TRIED.get(story.group, _USUALLY_TRIED)):
                if claims[earlier].terms and claims[later].terms:
                    pair = Pair(claims[earlier], claims[later], near.nearness(earlier, later), lexicon, are_turns)
                    yield Example(story.group, fold, earlier in story.outdates.get(later, ()), clues(pair))


class Table:
    """The examples as arrays, with a column for each clue times each factor. The first clue is the bias."""

    def __init__(self, every: list[Example]) -> None:
        self.names = list(every[0].clues)
        self.groups = np.array([one.group for one in every])
        self.folds = np.array([one.fold for one in every])
        self.replaces = np.array([one.replaces for one in every])
        self.clues = [one.clues for one in every]
        self.worth = np.array([_WORTH.get(one.group, (1, 1))[not one.replaces] for one in every])
        values = np.array([list(one.clues.values()) for one in every])
        self._means, self._spreads = values.mean(axis=0), np.maximum(values.std(axis=0), 0.1)
        self._means[0], self._spreads[0] = 0, 0.1
        scales = np.array([factors(one.clues) for one in every]) * _FACTOR_SCALES
        standard = (values - self._means) / self._spreads
        self.columns = (standard[:, :, None] * scales[:, None, :]).reshape(len(every), -1).astype(np.float32)

    def fit(self, rows: Array) -> Array:
        columns, replaces, worth = self.columns[rows], self.replaces[rows], self.worth[rows]

        def loss(weights: Array) -> tuple[float, Array]:
            odds = (columns @ weights.astype(np.float32)).astype(np.float64)
            errors = (worth * (1 / (1 + np.exp(-odds)) - replaces)).astype(np.float32)
            total = worth @ np.logaddexp(0, np.where(replaces, -odds, odds)) + _DECAY * weights @ weights
            return total, errors @ columns + 2 * _DECAY * weights

        return minimize(loss, np.zeros(columns.shape[1]), jac=True, method="L-BFGS-B").x

    def for_plain_clues(self, weights: Array) -> Array:
        """A row for each clue, as they are before they are standardised."""
        rows = weights.reshape(len(self.names), -1) * _FACTOR_SCALES / self._spreads[:, None]
        rows[0] -= self._means @ rows
        return rows

    def held_out(self) -> Iterator[list[object]]:
        odds = np.zeros(len(self.folds))
        for fold in range(FOLDS):
            odds[self.folds == fold] = self.columns[self.folds == fold] @ self.fit(self.folds != fold)
        is_likely = np.array(list(map(after_rules, 1 / (1 + np.exp(-odds)), self.clues))) >= LIKELY
        for group in dict.fromkeys(self.groups.tolist()):
            likely, replaces = is_likely[self.groups == group], self.replaces[self.groups == group]
            shares = [f"{(likely & replaces).sum() / some.sum():.2f}" for some in (likely, replaces) if replaces.any()]
            yield [group, replaces.sum(), likely.sum(), *(shares or ["", ""])]


def main() -> None:
    options = arguments(__doc__).parse_args()
    together = list(stories(options.data))
    fitted = []
    with workspace() as scratch:
        index = Drive(scratch).memory().mount.view(None).index
        for stage in STAGES:
            folded = ((story, number % FOLDS) for number, some in enumerate(together) for story in some)
            table = Table([example for story, fold in folded for example in examples(story, fold, index, stage)])
            print_table([stage, "replacements", "called likely", "precision", "recall"], list(table.held_out()))
            fitted.append(table.for_plain_clues(table.fit(table.folds >= 0)))
    lines = [f"# {'clue':18}|" + "|".join(f"{stage:^24}" for stage in STAGES).rstrip()]
    for row, name in enumerate(table.names):
        lines.append(f"{name:20}|" + "|".join("".join(f"{one:7.3f} " for one in rows[row]) for rows in fitted).rstrip())
    Path(WEIGHTS_FILE).write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
