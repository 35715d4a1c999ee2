"""A question, read as text and never as syntax."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np

from notebook_memory.index.arrays import Array
from notebook_memory.index.model import Model
from notebook_memory.index.snapshot import Part
from notebook_memory.index.words import cached_term, is_identifier, meant_by, words_of
from notebook_memory.recall.periods import Period, find_periods

MAX_TERMS = 48  # of a longer question, the rarest are used


class Rarity(NamedTuple):
    """Over every part that is searched, so that a score does not depend on where a note is stored."""

    holders: Array  # how many passages have each term
    idf: Array
    unit_idf: Array
    passages: int
    passage_length: float
    unit_length: float


class Question(NamedTuple):
    text: str
    words: list[str]
    terms: Array
    rarity: Rarity
    identifiers: Array  # for each term
    periods: list[Period]
    vector: Array | None
    word_vectors: Array | None
    chance: float


def rarity_of(terms: Array, parts: Sequence[Part]) -> Rarity:
    by_passage, by_unit, totals = np.zeros(len(terms)), np.zeros(len(terms)), np.zeros(3)
    for part in parts:
        places, present = part.segment.find_terms(terms)
        if len(part.segment.terms):
            by_passage += part.counts[0][places] * present
            by_unit += part.counts[1][places] * present
        totals += part.counts[2]
    passages, units, words = np.maximum(totals, 1).tolist()
    idf = np.log((passages + 1) / (by_passage + 0.5)).astype(np.float32)
    unit_idf = np.log((units + 1) / (by_unit + 0.5)).astype(np.float32)
    return Rarity(by_passage, idf, unit_idf, int(passages), words / passages, words / units)


def read_question(text: str, parts: Sequence[Part], model: Model | None, now: datetime) -> Question:
    by_term: dict[int, str] = {}
    for word in words_of(text):
        by_term.setdefault(cached_term(word), word)
    terms, words = np.array(list(by_term), np.uint64), list(by_term.values())
    rarity = rarity_of(terms, parts)
    if len(terms) > MAX_TERMS:
        keep = np.sort(np.argsort(np.where(rarity.holders > 0, -rarity.idf, 0), kind="stable")[:MAX_TERMS])
        terms, words = terms[keep], [words[place] for place in keep]
        rarity = rarity_of(terms, parts)
    identifiers = np.array([is_identifier(word) for word in words], bool)
    periods = find_periods(text, now)
    if not model:
        return Question(text, words, terms, rarity, identifiers, periods, None, None, 0.0)
    vectors = model.encode([text, *map(meant_by, words)])
    return Question(text, words, terms, rarity, identifiers, periods, vectors[0], vectors[1:], model.chance)
