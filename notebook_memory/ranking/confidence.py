"""Whether the notebook knows the answer: a logistic model on some clues, and rules for what it must never claim."""

import math
from typing import NamedTuple

from notebook_memory.ranking.clue_weights import Stage, weights_for
from notebook_memory.ranking.clues import Clues, Reading, clues, is_from_chat
from notebook_memory.ranking.contrasts import choice
from notebook_memory.ranking.evidence import Evidence
from notebook_memory.ranking.other_time import is_about_other_time
from notebook_memory.ranking.pool import NOT_NAMED
from notebook_memory.ranking.scoring import Scores
from notebook_memory.results import Match

NONE_BELOW = 0.2
STRONG_FROM = 0.7
_MOST_WEAK = STRONG_FROM - 0.01
_ASKED_ABOUT_NAME = 2  # words; with fewer, as in "who is Ana?", any fact about the person answers
_FEW_WORDS = 0.25  # of the question
_SOME_OF_THE_REST = 0.4  # the share of a question's other words that a passage needs beside its identifier


class Grounds(NamedTuple):
    """What an estimate is made from. Each stage has weights of its own, and so have chats."""

    clues: Clues
    stage: Stage
    from_chat: bool


class Judgement(NamedTuple):
    """How sure a search is, as a word and as a number from 0 to 1."""

    match: Match
    confidence: float
    grounds: Grounds | None = None


NO_MATCH = Judgement("none", 0.0)


def judge(evidence: Evidence, scores: Scores, first: int, reading: Reading | None = None) -> Judgement:
    """How likely it is that the best hits answer the question. `first` is the first hit's row."""
    found = clues(evidence, scores, first, reading)
    grounds = Grounds(found, _stage(evidence, first, reading), is_from_chat(evidence, first))
    weights = weights_for(grounds.stage, from_chat=grounds.from_chat)
    estimate = 1 / (1 + math.exp(-sum(weight * clue for weight, clue in zip(weights, found, strict=True))))
    confidence = min(max(estimate, _least(evidence, scores, first)), _most(evidence, first, grounds))
    return Judgement(_in_words(confidence), round(confidence, 3), grounds)


def _stage(evidence: Evidence, first: int, reading: Reading | None) -> Stage:
    was_read = reading is not None and reading.margin is not None
    if not evidence.pool.contextual[first]:
        return "first, read" if was_read else "first"
    if was_read:
        return "read"
    return "reranked" if reading else "contextual"


def _least(evidence: Evidence, scores: Scores, first: int) -> float:
    pool, question = evidence.pool, evidence.question
    if pool.named[first] != NOT_NAMED or pool.counts.all(axis=1).any():
        return STRONG_FROM  # the very note, or every word of the question in one passage, however many have them
    if scores.identifiers[first]:
        return NONE_BELOW
    # A question that gives nothing but a time has no words to match.
    return NONE_BELOW if question.asks_only_for_time and not _is_about_other_time(evidence, first) else 0.0


def _most(evidence: Evidence, first: int, grounds: Grounds) -> float:
    """Models find DEC-0055 like DEC-0054, staging like production, and 8 March like 18 March."""
    pool, question, found = evidence.pool, evidence.question, grounds.clues
    if pool.named[first] != NOT_NAMED:
        return 1.0
    if question.is_identifier.any() and not pool.counts[first, question.is_identifier].any():
        asks_only_for_it = len(question.text.split()) == 1
        return NONE_BELOW / 2 if asks_only_for_it else _MOST_WEAK
    has_only_words = not (pool.cosine[first] or pool.contextual[first] or question.periods)
    if has_only_words and max(found.own, found.nearby) < _FEW_WORDS:
        return NONE_BELOW / 2  # the estimate allows for paraphrases, and no model here could have found one
    # In a chat, people call one another by other names, or by none.
    is_about_another = found.other_name and not found.task and not grounds.from_chat
    if is_about_another or _has_only_names(evidence, first):
        return _MOST_WEAK
    is_doubtful = (
        evidence[choice][first] < 0 or _is_about_other_time(evidence, first) or _has_only_identifier(evidence, first)
    )
    return _MOST_WEAK if is_doubtful else 1.0


def _has_only_names(evidence: Evidence, row: int) -> bool:
    """Whether it is about the right person, and has no word like those that are asked about them."""
    question = evidence.question
    others = [slot for slot in question.plain_slots if slot not in question.name_slots]
    if not question.name_slots or len(others) < _ASKED_ABOUT_NAME:
        return False
    return bool(evidence.likeness_nearby[row, others].max() < _FEW_WORDS)


def _has_only_identifier(evidence: Evidence, row: int) -> bool:
    """Whether it lacks what is asked about an identifier. One word beside a serial, such as "status", asks for all."""
    question = evidence.question
    asks_for_all = len(question.plain_slots) <= (1 if question.serial_slots else 0)
    if asks_for_all or not question.is_identifier.any():
        return False
    return bool(evidence.likeness_nearby[row, list(question.plain_slots)].mean() < _SOME_OF_THE_REST)


def _is_about_other_time(evidence: Evidence, row: int) -> bool:
    question = evidence.question
    return bool(question.periods) and is_about_other_time(question, evidence.clock_time[row], evidence.mentions[row])


def _in_words(confidence: float) -> Match:
    if confidence >= STRONG_FROM:
        return "strong"
    return "weak" if confidence >= NONE_BELOW else "none"
