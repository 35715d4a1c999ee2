"""Whether the notebook knows the answer: a logistic model on a few clues, and rules about identifiers and times."""

import math
from typing import NamedTuple

import numpy as np

from notebook_memory.index.arrays import Array
from notebook_memory.ranking.evidence import Evidence
from notebook_memory.ranking.other_time import is_about_other_time
from notebook_memory.ranking.scoring import Scores
from notebook_memory.results import Match

NONE_BELOW = 0.2
STRONG_FROM = 0.7
_MOST_WEAK = STRONG_FROM - 0.01
_CLOSE = 2.0  # a passage this near the best relevance is one of the leaders
_LARGE = 2000  # passages; past this size the candidates of all notebooks look alike
_COMMON = 0.3  # a term that this share of passages has, such as the owner's name, says little either way
_COMMON_WEIGHT = 0.05
_OTHER_TIME_DAYS = 14


class Clues(NamedTuple):
    """Each is a share or a count, and cosines enter only relative to the model's own level of chance."""

    bias: float  # always 1
    size: float  # of the notebook, from 0 to 1: the more passages, the more matches by chance
    own: float  # the share of the question that the best leader has by itself
    anywhere: float  # the share that all candidates have between them
    matched: float  # how many telling terms a leader has with its neighbours, as a logarithm
    length: float  # how many telling terms the question has, as a logarithm
    meaning: float  # the best leader's cosine
    pairs: float  # whether any candidate has a phrase of the question
    other_time: float  # 1 where the question names a time and no leader is from near it
    crowd: float  # how many leaders there are, as a logarithm, times the size


# `python -m benchmarks.fit_confidence` makes them.
WEIGHTS = Clues(
    bias=-1.29,
    size=-3.08,
    own=2.63,
    anywhere=0.39,
    matched=1.75,
    length=-0.6,
    meaning=4.13,
    pairs=1.31,
    other_time=-1.8,
    crowd=-0.72,
)


class Judgement(NamedTuple):
    """How sure a search is, as a word and as a number from 0 to 1."""

    match: Match
    confidence: float


NO_MATCH = Judgement("none", 0.0)


def judge(evidence: Evidence, scores: Scores) -> Judgement:
    """How likely it is that the best candidates answer the question."""
    found = clues(evidence, scores)
    confidence = 1 / (1 + math.exp(-sum(weight * clue for weight, clue in zip(WEIGHTS, found, strict=True))))

    has_every_term = evidence.pool.counts.all(axis=1).any()
    if scores.identifiers.any() or (has_every_term and not found.other_time):
        # The very identifier, or every word of the question in one passage, however many others have them too.
        confidence = max(confidence, STRONG_FROM)
    elif evidence.question.is_identifier.any():
        # DEC-0055 is not DEC-0054, however alike they look.
        asks_only_for_it = len(evidence.question.text.split()) == 1
        confidence = min(confidence, NONE_BELOW / 2 if asks_only_for_it else _MOST_WEAK)
    confidence = held_to_time(confidence, evidence, scores)
    return Judgement(_in_words(confidence), round(confidence, 3))


def held_to_time(confidence: float, evidence: Evidence, scores: Scores) -> float:
    """The confidence, kept below "strong" if the best candidate is about another time than the question.

    A question that gives nothing but a time has no words to match, so a note of that time is at least "weak".
    """
    if not evidence.question.periods:
        return confidence
    leaders = _leaders(scores)
    first = leaders[scores.relevance[leaders].argmax()]
    if is_about_other_time(evidence.question, evidence.clock_time[first], evidence.mentions[first]):
        return min(confidence, _MOST_WEAK)
    return max(confidence, NONE_BELOW) if evidence.question.asks_only_for_time else confidence


def _in_words(confidence: float) -> Match:
    if confidence >= STRONG_FROM:
        return "strong"
    return "weak" if confidence >= NONE_BELOW else "none"


def _leaders(scores: Scores) -> Array:
    has_most_identifiers = scores.identifiers == scores.identifiers.max()
    best = scores.relevance[has_most_identifiers].max()
    return np.flatnonzero(has_most_identifiers & (scores.relevance >= best - _CLOSE))


def clues(evidence: Evidence, scores: Scores) -> Clues:
    """Measure the clues."""
    pool, rarity, question = evidence.pool, evidence.rarity, evidence.question
    leaders = _leaders(scores)
    size = math.log(min(rarity.passages, _LARGE) + 1) / math.log(_LARGE)

    is_telling = rarity.holders <= max(2, _COMMON * rarity.passages)
    weights = np.where(is_telling, np.sqrt(rarity.idf), _COMMON_WEIGHT)
    weights /= weights.sum()
    own = float((pool.likeness[leaders] @ weights).max())
    with_neighbours = float((evidence.likeness_nearby[leaders] @ weights).max())

    if pool.cosine.any():
        meaning = max(0.0, (float(pool.cosine[leaders].max()) - question.chance) / (1 - question.chance))
    else:
        meaning = 0.6 * own  # stands in for it where there is no model
    is_other_time = bool(question.periods) and np.abs(evidence.days_outside[leaders]).min() > _OTHER_TIME_DAYS
    return Clues(
        bias=1.0,
        size=size,
        own=own,
        anywhere=float(pool.likeness.max(axis=0) @ weights),
        matched=math.log1p(with_neighbours * is_telling.sum()),
        length=math.log(max(int(is_telling.sum()), 1)),
        meaning=meaning,
        pairs=min(1.0, float(pool.pairs.max()) / float(rarity.idf.max())),
        other_time=float(is_other_time),
        crowd=math.log(len(leaders)) * size,
    )
