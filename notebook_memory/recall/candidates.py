"""Which of a segment's passages are worth scoring: the best by BM25, the nearest by vector, and their neighbours."""

import numpy as np

from notebook_memory.index.arrays import Array, best, distinct
from notebook_memory.index.segment import SMALL, Segment
from notebook_memory.index.snapshot import Part
from notebook_memory.recall.question import Question

_SHORTLIST = 8  # times the number wanted: what sign bits pass on to the int8 vectors
_AROUND = np.array([-1, 1, 2])


def candidates(part: Part, allowed: Array, question: Question, bits: Array | None, count: int) -> Array:
    """Rows in order."""
    segment, open_count = part.segment, int(np.count_nonzero(allowed))
    if open_count <= max(SMALL, count):
        return np.flatnonzero(allowed)
    allowed_or_all = None if open_count == segment.count else allowed
    by_words = _by_words(segment, allowed, question, count, segment.count // open_count)
    by_meaning = _by_meaning(segment, allowed_or_all, question, bits, count // 2)
    found = [by_words, by_meaning]
    if question.periods:
        dated = allowed & np.any([(part.times >= a) & (part.times < b + 3 * 86_400) for a, b in question.periods], 0)
        if (dated_count := int(np.count_nonzero(dated))) <= count:
            found.append(np.flatnonzero(dated))
        else:
            found.append(_by_words(segment, dated, question, count // 2, segment.count // dated_count))
            found.append(_by_meaning(segment, dated, question, bits, count // 2))
    if (exact := question.identifiers & (question.rarity.holders > 0)).any():
        found.append(_by_words(segment, allowed, question._replace(terms=question.terms[exact]), count, 1))
    leading = np.concatenate([by_words[: count // 2], by_meaning[: count // 4]])
    near = np.clip(leading[:, None] + _AROUND, 0, segment.count - 1)
    found.append(near[(segment.unit[near] == segment.unit[leading][:, None]) & allowed[near]])
    return distinct(np.concatenate(found))


def _by_words(segment: Segment, allowed: Array, question: Question, count: int, spread: int) -> Array:
    places, present = segment.find_terms(question.terms)
    if not segment.keywords or not present.any():
        return np.zeros(0, np.int64)
    limit = count * spread + 8
    while True:
        rows = segment.keywords.best(places[present].tolist(), min(limit, segment.count))
        kept: Array = rows[allowed[rows]]
        if len(kept) >= count or len(rows) < limit:
            return kept[:count]
        limit *= 4


def _by_meaning(segment: Segment, allowed: Array | None, question: Question, bits: Array | None, count: int) -> Array:
    if question.vector is None or bits is None or not question.vector.any():
        return np.zeros(0, np.int64)
    distance = np.bitwise_count(segment.arrays["bits"] ^ bits).sum(axis=0, dtype=np.uint16)
    if allowed is not None:
        distance[~allowed] = 0xFFFF
    shortlist = min(count * _SHORTLIST, segment.count - 1)
    rows = np.flatnonzero(distance <= min(np.partition(distance, shortlist)[shortlist], 0xFFFE))
    if len(rows) > 4 * shortlist:  # many equal vectors
        rows = rows[np.argsort(distance[rows], kind="stable")[:shortlist]]
    cosines = segment.arrays["vector"].take(rows, axis=0).astype(np.float32) @ question.vector
    top = best(cosines, count)
    nearest: Array = rows[top[np.argsort(-cosines[top])]]
    return nearest
