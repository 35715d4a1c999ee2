"""Fit the weights that decide whether a notebook knows: python -m benchmarks.fit_confidence --data DIR

It prints the figures with whole notebooks held out, and the table for `ranking/clue_weights.py`. Small notebooks are
cut from the agents' notebooks, so that one setting has to serve every size. Each of those is also given the requests of
a notebook on another subject, to which it has nothing to say.
"""

import random
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from benchmarks.datasets import APART, Corpus, every_corpus
from benchmarks.measures import print_table
from benchmarks.workspace import arguments, workspace
from notebook_memory import Drive
from notebook_memory.index.arrays import Array
from notebook_memory.ranking.clue_weights import STAGES
from notebook_memory.ranking.clues import Clues
from notebook_memory.ranking.confidence import NONE_BELOW, STRONG_FROM, Grounds
from notebook_memory.recall.query import Query
from notebook_memory.recall.search import find

FOLDS = 5
# How much each group counts among statements or among chats, whatever its number of questions.
SHARES = {"notebooks": 1, "small": 0.4, "other subject": 0.5, "observations": 0.3, "cranfield": 0.05}
SHARES |= {"locomo": 1, "beam": 0.1, "longmemeval": 0.08}
_UNANSWERABLE_SHARE = 0.3
# The scale is then set so that these shares hold in the main group, which is "notebooks" or "locomo".
_ANSWERABLE_NONE = 0.045
_UNANSWERABLE_STRONG = 0.08
_DECAY = 0.0002
_TECHNICAL = {"coding-a", "frontend", "homelab"}  # the notebooks on which the others' requests have no bearing
_SMALL_SIZES = (1, 1, 3, 3, 3, 12)
# A clue may count only in the direction that it stands for.
_AGAINST = {"size", "unknown", "other_time", "other_name", "crowd"}
_EITHER_WAY = {"bias", "length"}
_OF_CONTEXTUAL, _OF_RERANKING, _OF_READER = {"contextual", "related"}, {"logit"}, {"answer", "answered"}
_UNUSED = {
    "first": _OF_CONTEXTUAL | _OF_RERANKING | _OF_READER,
    "contextual": _OF_RERANKING | _OF_READER,
    "reranked": _OF_READER,
    "read": set(),
    "first, read": _OF_CONTEXTUAL,
}


class Example(NamedTuple):
    group: str
    fold: int
    answerable: bool
    grounds: dict[str, Grounds | None]  # by stage; None where there was no hit


def _small(corpus: Corpus) -> Iterator[Corpus]:
    for number, size in enumerate(_SMALL_SIZES):
        draw = random.Random(f"{corpus.name}{number}")
        kept = set(draw.sample(sorted(corpus.notes), size))
        notes = {name: note for name, note in corpus.notes.items() if name in kept}
        texts = {text for text, *_ in notes.values()}
        questions = [one for one in corpus.questions if texts.intersection(one.evidence)]
        unanswerable = draw.sample(corpus.unanswerable, 5)
        name = f"{corpus.name}-{number}"
        yield replace(corpus, dataset="small", name=name, notes=notes, questions=questions, unanswerable=unanswerable)


def _other_requests(corpus: Corpus, notebooks: list[Corpus]) -> list[str]:
    others = [one for one in notebooks if (one.name in _TECHNICAL) != (corpus.name in _TECHNICAL)]
    asked = [one.text for other in others for one in other.questions if one.category in ("task", "paraphrase")]
    return random.Random(corpus.name).sample(asked, min(len(asked), 20))


def _grounds(folder: Path, texts: list[str]) -> Iterator[dict[str, Grounds | None]]:
    views = [Drive(folder).memory().mount.view(None)]
    for text in texts:
        query = Query(text, scan=False, from_caller=True)
        first, contextual, deep = (
            find(views, one).judgement.grounds
            for one in (query._replace(contextual=False), query, query._replace(deep=True))
        )
        yield dict.fromkeys(STAGES, deep) | {"first": first, "contextual": contextual}


def examples(data: Path, scratch: Path) -> Iterator[Example]:
    corpora = [corpus for corpus in every_corpus(data) if corpus.dataset != APART]
    notebooks = [corpus for corpus in corpora if corpus.kind == "notebooks"]
    for number, whole in enumerate(corpora):
        for corpus in (whole, *(_small(whole) if whole in notebooks else ())):
            asked = [(corpus.kind, True, one.text) for one in corpus.questions]
            asked += [(corpus.kind, False, text) for text in corpus.unanswerable]
            if corpus in notebooks:
                asked += [("other subject", False, text) for text in _other_requests(corpus, notebooks)]
            if corpus.kind == "observations":
                asked = asked[::3]  # there are many, and much like LoCoMo's
            found = _grounds(corpus.synced(scratch), [text for *_, text in asked])
            for (group, answerable, text), grounds in zip(asked, found, strict=True):
                fold = number if whole.unanswerable else zlib.crc32(text.encode())
                yield Example(group, fold % FOLDS, answerable, grounds)


def _logit(chance: float) -> float:
    return float(np.log(chance / (1 - chance)))


def _bounds(name: str, stage: str) -> tuple[float | None, float | None]:
    if name in _UNUSED[stage]:
        return 0, 0
    if name in _EITHER_WAY:
        return None, None
    return (None, 0) if name in _AGAINST else (0, None)


def fit(some: list[Example], stage: str) -> Array:
    """Logistic, then stretched and shifted so that the two thresholds mean the same at every stage."""
    values = np.array([one.grounds[stage].clues for one in some])
    groups, answerable = np.array([one.group for one in some]), np.array([one.answerable for one in some])
    worth = np.zeros(len(some))
    for group, share in SHARES.items():
        for label, label_share in ((True, 1), (False, _UNANSWERABLE_SHARE)):
            rows = (groups == group) & (answerable == label)
            worth[rows] = share * label_share / max(rows.sum(), 10)
    worth /= worth.sum()
    decay = np.array([0 if name == "bias" else _DECAY for name in Clues._fields])

    def loss(weights: Array) -> tuple[float, Array]:
        odds = values @ weights
        total = worth @ np.logaddexp(0, np.where(answerable, -odds, odds)) + decay @ weights**2
        return total, (worth * (1 / (1 + np.exp(-odds)) - answerable)) @ values + 2 * decay * weights

    bounds = [_bounds(name, stage) for name in Clues._fields]
    weights = minimize(loss, np.zeros(len(decay)), jac=True, method="L-BFGS-B", bounds=bounds).x
    in_main = np.isin(groups, ("notebooks", "locomo"))
    low = np.quantile(values[in_main & answerable] @ weights, _ANSWERABLE_NONE)
    high = np.quantile(values[in_main & ~answerable] @ weights, 1 - _UNANSWERABLE_STRONG)
    weights[0] -= low
    weights *= (_logit(STRONG_FROM) - _logit(NONE_BELOW)) / (high - low)
    weights[0] += _logit(NONE_BELOW)
    return weights


def _of_kind(every: list[Example], stage: str, *, from_chat: bool) -> list[Example]:
    return [one for one in every if one.grounds[stage] and one.grounds[stage].from_chat == from_chat]


def held_out(every: list[Example], stage: str) -> Iterator[list[str]]:
    """A row for each group, by the estimate alone: the rules of `confidence.py` are left out."""
    weights = {
        (fold, from_chat): fit([one for one in _of_kind(every, stage, from_chat=from_chat) if one.fold != fold], stage)
        for fold in range(FOLDS)
        for from_chat in (False, True)
    }

    def odds(one: Example) -> float:
        grounds = one.grounds[stage]
        return weights[one.fold, grounds.from_chat] @ grounds.clues if grounds else -np.inf

    for group in SHARES:
        cells = []
        for label in (True, False):
            found = np.array([odds(one) for one in every if one.group == group and one.answerable == label])
            shares = (found < _logit(NONE_BELOW), found >= _logit(STRONG_FROM))
            cells += [f"{share.mean():.2f}" if len(found) else "" for share in shares]
        yield [stage, group, *cells]


def main() -> None:
    options = arguments(__doc__).parse_args()
    with workspace() as scratch:
        every = list(examples(options.data, scratch))
    header = [f"{kind} `{match}`" for kind in ("answerable", "unanswerable") for match in ("none", "strong")]
    print_table(["stage", "held out", *header], [row for stage in STAGES for row in held_out(every, stage)])
    halves = [[fit(_of_kind(every, stage, from_chat=chat), stage) for stage in STAGES] for chat in (False, True)]
    for row, name in enumerate(Clues._fields):
        numbers = (" ".join(f"{round(column[row], 2) + 0:6.2f}" for column in half) for half in halves)
        print(f"    {name:11}" + "  |".join(numbers))


if __name__ == "__main__":
    main()
