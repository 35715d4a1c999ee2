"""A fact that is known to have held in August is about August, though it was stated in July and names no date.

That is known of a key's values, and of a statement that a writer has replaced. Any other may tell of one day only.
"""

from collections.abc import Sequence
from datetime import datetime

import numpy as np

from notebook_memory.index.arrays import Array
from notebook_memory.index.columns import REPLACED
from notebook_memory.index.snapshot import Part
from notebook_memory.notes.values import value_blocks
from notebook_memory.notes.zones import on_the_clock
from notebook_memory.ranking.periods import Mention
from notebook_memory.ranking.pool import Pool
from notebook_memory.ranking.question import Question
from notebook_memory.ranking.tense import is_in_past_tense
from notebook_memory.ranking.written_dates import Period
from notebook_memory.reading.successors import Stated
from notebook_memory.reading.view import View
from notebook_memory.recall.keys_past import KeysPast

_Life = tuple[datetime, datetime]  # from when, and until when


def times_held(view: View, part: Part, past: KeysPast | None, pool: Pool, question: Question) -> list[list[Mention]]:
    """For each candidate of one part, the times that are asked about and in which it held, as if it named them."""
    held: list[list[Mention]] = [[] for _ in pool.passage]
    if question.is_open or question.asks_only_for_time or not is_in_past_tense(question.text):
        return held
    besides_time = np.delete(pool.counts, question.date_slots, axis=1)
    notes = part.segment.layout.note_of[pool.passage]
    may_be_known = bool(past) | (pool.flags & REPLACED > 0) | _has_key(part)[notes]
    for row in np.flatnonzero(may_be_known & besides_time.any(axis=1)).tolist():
        life: _Life | None
        if past:
            life = past.values[notes[row]].since, past.values[notes[row]].until
        else:
            life = _life_of(view, part, int(pool.passage[row]))
        if life:
            start, end = (on_the_clock(moment, question.zone).timestamp() for moment in life)
            held[row] = _as_mentions(Period(start, end), question.periods)
    return held


def _has_key(part: Part) -> Array:
    def mark() -> Array:
        return part.marked("key", tuple(part.segment.facet("key")))

    return part.derived("has a key", mark)


def _life_of(view: View, part: Part, passage: int) -> _Life | None:
    """A note that is not as it was indexed is passed over here, and reported when hits are verified."""
    segment = part.segment
    note = int(segment.layout.note_of[passage])
    loaded = next(view.readable([segment.paths[note]]), None)
    if loaded is None or loaded.document.version != segment.version(note):
        return None
    document = loaded.document
    stated = Stated(loaded, document.passages_at(loaded.path)[passage - segment.layout.note_start[note]].block)
    if stated.replaced_by:
        return stated.began, stated.replaced_by.since
    return (stated.began, view.now) if stated.block in value_blocks(document) else None


def _as_mentions(life: Period, asked: Sequence[Period]) -> list[Mention]:
    shared = [Period(max(life.start, one.start), min(life.end, one.end)) for one in asked if one.overlaps(life)]
    return [Mention(start=0, end=0, periods=shared, dates=shared)] if shared else []
