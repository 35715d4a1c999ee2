"""Whether the notebook knows. `python -m benchmarks.fit_confidence` makes the weights."""

import math

import numpy as np

from notebook_memory.index.arrays import Array
from notebook_memory.recall.results import Match
from notebook_memory.recall.signals import Evidence, identifier

WEIGHTS = {
    "bias": -1.29,
    "size": -3.08,
    "own": 2.63,
    "anywhere": 0.39,
    "matched": 1.75,
    "length": -0.6,
    "meaning": 4.13,
    "pairs": 1.31,
    "other_time": -1.8,
    "crowd": -0.72,
}
NONE_BELOW = 0.2
STRONG_FROM = 0.7
_CLOSE = 2.0  # a passage this near the best score is one of the leaders


def clues(e: Evidence, scores: Array) -> dict[str, float]:
    """Each is a share or a count, and cosines enter only relative to the model's own level of chance."""
    pool, rarity = e.pool, e.rarity
    # The more passages, the more matches by chance; past this size the candidates look alike.
    size = math.log(min(rarity.passages, 2000) + 1) / math.log(2000)
    leaders = np.flatnonzero(scores >= scores.max() - _CLOSE)
    # What is in most passages, such as the owner's name, says little either way.
    telling = rarity.holders <= max(2, 0.3 * rarity.passages)
    weight = np.where(telling, np.sqrt(rarity.idf), 0.05)
    weight /= weight.sum()
    own, together = (float((likeness[leaders] @ weight).max()) for likeness in (pool.likeness, e.window))
    cosine = (float(pool.cosine[leaders].max()) - e.question.chance) / (1 - e.question.chance)
    return {
        "bias": 1.0,
        "size": size,
        "own": own,
        "anywhere": float(pool.likeness.max(axis=0) @ weight),
        "matched": math.log1p(together * telling.sum()),
        "length": math.log(max(int(telling.sum()), 1)),
        "meaning": max(0.0, cosine) if pool.cosine.any() else 0.6 * own,
        "pairs": min(1.0, float(pool.pairs.max()) / float(rarity.idf.max())),
        "other_time": float(bool(e.question.periods) and np.abs(e.days_outside[leaders]).min() > 14),
        "crowd": math.log(len(leaders)) * size,
    }


def judge(e: Evidence, scores: Array) -> tuple[Match, float]:
    found = clues(e, scores)
    confidence = 1 / (1 + math.exp(-sum(WEIGHTS[name] * value for name, value in found.items())))
    if e[identifier].any() or (e.pool.counts.all(axis=1).any() and not found["other_time"]):
        # The very identifier, or every word of the question in one passage, however many others have them too.
        confidence = max(confidence, STRONG_FROM)
    elif e.question.identifiers.any():
        # DEC-0055 is not DEC-0054, however alike they look.
        confidence = min(confidence, NONE_BELOW / 2 if len(e.question.text.split()) == 1 else STRONG_FROM - 0.01)
    return "strong" if confidence >= STRONG_FROM else "weak" if confidence >= NONE_BELOW else "none", round(
        confidence, 3
    )
