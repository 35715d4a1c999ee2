"""What tells an answer from a passage that is merely the closest. `confidence.py` weighs these clues."""

import math
import re
from typing import NamedTuple

import numpy as np

from notebook_memory.index.arrays import Array
from notebook_memory.index.columns import NO_SPEAKER
from notebook_memory.ranking import signals
from notebook_memory.ranking.evidence import Evidence
from notebook_memory.ranking.scoring import Scores

_CLOSE = 2.0  # a passage this near the best relevance is one of the leaders
_LARGE = 2000  # passages; past this size the candidates of all notebooks look alike
_COMMON = 0.3  # a term that this share of passages has, such as the owner's name, says little either way
_COMMON_WEIGHT = 0.05
_OTHER_TIME_DAYS = 14
_FIELD = slice(4, 10)  # the places of the candidates that the best is measured against
_RELATED_COSINE = 0.35  # of contextual vectors
# These only bring the clues into like ranges, so that the fit holds their weights back alike.
_USUAL_COSINE, _USUAL_LEAD, _USUAL_LOGIT, _USUAL_MARGIN = 0.25, 4, 5, 8
_TURNS = 4  # among the candidates, by one speaker, for them to be from chats
_LEAST_TASK_WORDS = 4
_ASKS = re.compile(
    r"[?？؟]|^\W*(?:what|which|who|whom|whose|when|where|why|how|is|are|was|were|do|does|did|can|could|should|would|will"
    r"|has|have|had|may|am|any|tell|remind|recall|find|show|give|list|name|look)\b",
    re.IGNORECASE,
)


class Reading(NamedTuple):
    """What the models of a deep search made of the hits."""

    logit: float  # the cross-encoder's, for the first hit
    margin: float | None  # the reader's for the first hit; None with no reader


class Clues(NamedTuple):
    """Most are about the first hit. Those of a stage that did not run are 0."""

    bias: float  # always 1
    size: float  # of the notebook, from 0 to 1: the more passages, the more matches by chance
    task: float  # 1 for a request to do something, which has no one answer but things to heed
    length: float  # how many telling terms the question has, as a logarithm
    unknown: float  # the share of the question that no note has
    own: float  # the share that the best leader has by itself
    nearby: float  # the share that the first hit has with its neighbours
    pairs: float  # whether any candidate has a phrase of the question
    serial: float  # whether the first hit has a serial of the question
    meaning: float  # the best leader's static cosine, relative to the model's own level of chance
    other_time: float  # 1 where the question names a time and no leader is from near it
    other_name: float  # 1 where the question has a name that the first hit's section lacks
    crowd: float  # how many leaders there are, as a logarithm, times the size
    lead: float  # how far the best relevance is ahead of the field
    contextual: float  # the first hit's contextual cosine
    related: float  # the best contextual cosine, up to where a passage is surely on the subject
    logit: float  # the cross-encoder's
    answer: float  # the reader's margin, for a question
    answered: float  # as much of that as is above 0


def is_task(text: str) -> bool:
    """Whether it is a whole sentence that asks nothing. A few keywords stand for a question."""
    text = text.strip()
    is_sentence = len(text.split()) >= _LEAST_TASK_WORDS and (text[0].isupper() or text[-1] in ".!")
    return is_sentence and not _ASKS.search(text)


def is_from_chat(evidence: Evidence, first: int) -> bool:
    """Whether the first hit is a turn of a conversation. Chats repeat their words, so a match there means less."""
    pool = evidence.pool
    in_long_section = pool.section_size > 2 * pool.size
    speakers = np.sort(pool.speaker[in_long_section & (pool.speaker != NO_SPEAKER)])
    speaks_often = speakers[_TURNS - 1 :] == speakers[: max(len(speakers) - _TURNS + 1, 0)]
    return bool(in_long_section[first] and speaks_often.any())


def clues(evidence: Evidence, scores: Scores, first: int, reading: Reading | None = None) -> Clues:
    """Measure the clues. `first` is the first hit's row."""
    pool, rarity, question = evidence.pool, evidence.rarity, evidence.question
    leaders = _leaders(scores)
    size = math.log(min(rarity.passages, _LARGE) + 1) / math.log(_LARGE)
    task = is_task(question.text)

    is_telling = rarity.holders <= max(2, _COMMON * rarity.passages)
    weights = np.where(is_telling, np.sqrt(rarity.idf), _COMMON_WEIGHT)
    weights /= weights.sum()
    own = float((pool.likeness[leaders] @ weights).max())
    is_other_time = bool(question.periods) and np.abs(evidence.days_outside[leaders]).min() > _OTHER_TIME_DAYS
    lacks_name = any(is_telling[slot] and not pool.section_counts[first, slot] for slot in question.name_slots)
    margin = (reading.margin or 0) / _USUAL_MARGIN if reading else 0.0
    return Clues(
        bias=1.0,
        size=size,
        task=float(task),
        length=math.log(max(int(is_telling.sum()), 1)),
        unknown=float((rarity.holders == 0) @ weights),
        own=own,
        nearby=float(evidence.likeness_nearby[first] @ weights),
        pairs=min(1.0, float(pool.pairs.max()) / float(rarity.idf.max())),
        serial=float(evidence[signals.serial][first]),
        meaning=_meaning(evidence, leaders, own),
        other_time=float(is_other_time),
        other_name=float(lacks_name),
        crowd=math.log(len(leaders)) * size,
        lead=_lead(scores),
        contextual=float(pool.contextual[first]) / _USUAL_COSINE,
        related=min(float(pool.contextual.max()), _RELATED_COSINE) / _USUAL_COSINE * 2,
        logit=reading.logit / _USUAL_LOGIT if reading else 0.0,
        answer=margin,
        answered=max(margin, 0),
    )


def _leaders(scores: Scores) -> Array:
    has_most_identifiers = scores.identifiers == scores.identifiers.max()
    best = scores.relevance[has_most_identifiers].max()
    return np.flatnonzero(has_most_identifiers & (scores.relevance >= best - _CLOSE))


def _meaning(evidence: Evidence, leaders: Array, own: float) -> float:
    cosines, chance = evidence.pool.cosine[leaders], evidence.question.chance
    if not cosines.any():
        return 0.6 * own  # stands in for it where there is no model, or none for this script
    return max(0.0, (float(cosines.max()) - chance) / (1 - chance))


def _lead(scores: Scores) -> float:
    """Where there is no field, the last candidate stands for it."""
    falling = np.sort(scores.relevance)[::-1]
    field = falling[_FIELD] if len(falling) > _FIELD.start else falling[-1:]
    return min(float(falling[0] - field.mean()), 2 * _USUAL_LEAD) / _USUAL_LEAD
