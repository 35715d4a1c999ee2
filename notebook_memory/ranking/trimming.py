"""Which hits are worth a reader's attention. A model takes whatever it is shown for something that matters."""

from collections.abc import Sequence
from typing import Literal

from notebook_memory.ranking.clues import is_task
from notebook_memory.ranking.evidence import Evidence
from notebook_memory.ranking.ordering import CONTEXTUAL_CHANCE
from notebook_memory.ranking.pool import NOT_NAMED
from notebook_memory.ranking.scoring import Score
from notebook_memory.results import Match

# "close" is for an answer, and "related" for filling a budget.
Trim = Literal["close", "related"]

# Relevance is fitted as the logarithm of odds, so a hit that is 3 behind is a twentieth as likely to be the answer.
_BEHIND: dict[Trim, float] = {"close": 3.0, "related": 7.0}
_BEHIND_FOR_TASK = 1.0  # more, as a task has several things to heed
_BEHIND_BY_WORDS = 2.0  # more, as the first stage alone puts a paraphrase far behind
_NEAR_MISSES = 2
_ON_SUBJECT = 0.3  # a cosine of contextual vectors
_COVERAGE = 0.25  # of the question's words; a near miss with no such vector needs more


def worth_showing(evidence: Evidence, hits: Sequence[tuple[int, Score]], match: Match, trim: Trim) -> list[bool]:
    """For each hit, given in order as its row and its score, whether to keep it."""
    if match == "none":
        return [place < _NEAR_MISSES and _is_near_miss(evidence, row) for place, (row, _) in enumerate(hits)]
    first, best = hits[0]
    behind = _BEHIND[trim]
    if is_task(evidence.question.text):
        behind += _BEHIND_FOR_TASK
    if not evidence.pool.contextual[first]:
        behind += _BEHIND_BY_WORDS
    # A note that is asked for by name has the lead in one passage only, and its others are wanted too.
    is_named = evidence.pool.named != NOT_NAMED
    needs_identifier = trim == "close" and not is_named[first]
    floor = Score(best.identifiers if needs_identifier else 0, best.relevance - behind)

    def is_close(row: int, score: Score) -> bool:
        return score >= floor and not _is_unrelated(evidence, row)

    return [bool(row == first or is_named[row] or is_close(row, score)) for row, score in hits]


def _is_near_miss(evidence: Evidence, row: int) -> bool:
    pool = evidence.pool
    if pool.contextual[row]:
        return bool(pool.contextual[row] >= _ON_SUBJECT)
    return bool(pool.likeness[row].mean() >= _COVERAGE)


def _is_unrelated(evidence: Evidence, row: int) -> bool:
    """Whether neither its words, nor those beside it, nor its meaning nor its time tie it to the question."""
    pool, question = evidence.pool, evidence.question
    if not pool.contextual[row] or pool.contextual[row] >= CONTEXTUAL_CHANCE or pool.counts[row].any():
        return False
    is_in_period = bool(question.periods) and evidence.days_outside[row] == 0
    return not is_in_period and evidence.likeness_nearby[row].max() < 1
