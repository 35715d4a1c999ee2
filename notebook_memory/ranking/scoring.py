"""From signals to scores."""

from typing import NamedTuple

import numpy as np

from notebook_memory.index.arrays import Array
from notebook_memory.index.columns import CONFIRMED
from notebook_memory.notes.fields import DEFAULT_IMPORTANCE
from notebook_memory.ranking import signals, weights
from notebook_memory.ranking.evidence import Evidence
from notebook_memory.ranking.written_dates import DAY

# What an identifier adds to the one number that callers see. It is more than any relevance, so that number keeps the
# order. Nothing reads the two parts back out of it.
SHOWN_PER_IDENTIFIER = 100.0
_MOST_FADED = 0.5  # the share of its relevance that a passage can lose


class Score(NamedTuple):
    """One candidate's score. Scores compare as tuples do, so an exact identifier beats any relevance."""

    identifiers: int  # how many of the question's it has
    relevance: float  # the weighted sum of the signals

    @property
    def shown(self) -> float:
        """The score as one number, for `Hit.score`."""
        return round(self.identifiers * SHOWN_PER_IDENTIFIER + self.relevance, 4)


class Scores(NamedTuple):
    """The two parts of a `Score` for every candidate, and what the relevance is the sum of."""

    identifiers: Array
    relevance: Array
    shares: dict[str, Array]  # by the name of the signal

    def ahead_of(self, score: Score) -> Array:
        """A mask of the candidates with a higher score, as far as callers see it."""
        is_more_relevant = (self.identifiers == score.identifiers) & (self.relevance.round(4) > score.relevance)
        ahead: Array = (self.identifiers > score.identifiers) | is_more_relevant
        return ahead

    def only(self, keep: Array) -> "Scores":
        """The scores of the candidates that the mask keeps."""
        shares = {name: share[keep] for name, share in self.shares.items()}
        return Scores(self.identifiers[keep], self.relevance[keep], shares)

    def explain(self, row: int) -> dict[str, float]:
        """What each signal adds to one candidate's shown score. Those that add nothing are left out."""
        shares = self.shares | {"identifier": self.identifiers * SHOWN_PER_IDENTIFIER}
        return {name: round(float(share[row]), 4) for name, share in shares.items() if share[row]}


class Fading(NamedTuple):
    """How unconfirmed passages lose relevance with age."""

    now: float  # in seconds
    half_life_days: Array  # for each candidate; infinite for one that does not fade


def score(evidence: Evidence, fading: Fading | None = None) -> Scores:
    """Weigh every signal for every candidate."""
    stage = _stage_weights(evidence) | weights.CHOSEN
    shares = {signal.__name__: weight * evidence[signal] for signal, weight in stage.items()}
    relevance: Array = np.array(list(shares.values()), np.float64).sum(axis=0)
    if fading:
        shares["fading"] = -_share_faded(evidence, fading) * np.maximum(relevance, 0)
        relevance = relevance + shares["fading"]
    return Scores(evidence[signals.identifier], relevance, shares)


def reranked(evidence: Evidence, scores: Scores, rows: Array, logits: Array) -> Scores:
    """Score these rows anew, with the cross-encoder's logits. None of them loses, so the others stay behind them."""
    change = weights.CROSS_ENCODER * logits
    before = _stage_weights(evidence)
    for signal, weight in weights.DEEP.items():
        change += (weight - before.get(signal, 0)) * evidence[signal][rows]
    gain = np.zeros(len(scores.relevance))
    gain[rows] = change - change.min()
    return scores._replace(relevance=scores.relevance + gain, shares=scores.shares | {"transformer": gain})


def after_reading(scores: Scores, rows: Array, margins: Array) -> Scores:
    """Add the reader's margins for these rows. Again none of them loses."""
    gain = np.zeros(len(scores.relevance))
    gain[rows] = weights.READER * (margins - margins.min())
    shares = scores.shares | {"transformer": scores.shares["transformer"] + gain}
    return scores._replace(relevance=scores.relevance + gain, shares=shares)


def _stage_weights(evidence: Evidence) -> weights.Weights:
    return weights.CONTEXTUAL if evidence.pool.contextual.any() else weights.FIRST


def _share_faded(evidence: Evidence, fading: Fading) -> Array:
    """Each step of importance doubles the half-life."""
    pool = evidence.pool
    half_life = fading.half_life_days * DAY * 2.0 ** (pool.importance.astype(np.float32) - DEFAULT_IMPORTANCE)
    age = np.maximum(fading.now - pool.time, 0)
    is_unconfirmed = pool.flags & CONFIRMED == 0
    faded: Array = _MOST_FADED * (1 - 0.5 ** (age / half_life)) * is_unconfirmed
    return faded
