"""The one ranking setting. `python -m benchmarks.fit` makes the fitted part."""

from collections.abc import Callable

from notebook_memory.index.arrays import Array
from notebook_memory.recall import signals
from notebook_memory.recall.signals import Evidence

Signal = Callable[[Evidence], Array]
IDENTIFIER_WEIGHT = 100.0  # more than all the others together, so an exact identifier always wins

FITTED: dict[Signal, float] = {
    signals.words: 0.6,
    signals.note_words: 2.1,
    signals.feedback: 0.9,
    signals.meaning: 1.0,
    signals.similar_words: 1.0,
    signals.similar_nearby: 1.6,
    signals.answers_match: 1.6,
    signals.in_period: 4.0,
    signals.speaker: 2.4,
}
# The public data has no titles, identifiers or confirmed states to fit these on; tests hold their effect.
CHOSEN: dict[Signal, float] = {
    signals.title: 2.0,
    signals.identifier: IDENTIFIER_WEIGHT,
    signals.confirmed: 0.2,
    signals.importance: 0.2,
}
WEIGHTS = FITTED | CHOSEN
