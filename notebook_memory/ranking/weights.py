"""How much each signal counts. `python -m benchmarks.fit` makes the fitted part."""

from notebook_memory.ranking import signals, time_signals
from notebook_memory.ranking.evidence import Signal

FITTED: dict[Signal, float] = {
    signals.note_words: 1.58,
    signals.phrases: 1.58,
    signals.feedback: 0.77,
    signals.meaning: 2.9,
    signals.similar_words: 1.95,
    signals.similar_nearby: 1.9,
    signals.answers_match: 1.9,
    signals.two_after_match: 0.8,
    time_signals.same_day: 3.4,
    time_signals.period: 5.2,
    time_signals.tells_when: 1.27,
    signals.speaker: 1.58,
    signals.subject: 0.68,
    signals.is_question: -0.51,
    signals.opens_note: 1.22,
}
# The public data has no titles, quoted phrases or confirmed states to fit these on; tests hold their effect.
CHOSEN: dict[Signal, float] = {
    signals.title: 3.0,
    signals.quoted: 3.0,
    signals.confirmed: 0.2,
    signals.importance: 0.2,
}
WEIGHTS = FITTED | CHOSEN
