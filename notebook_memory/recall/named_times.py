"""The times that candidates name in their text. The index keeps no text, so those that may name one are read."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from notebook_memory.index.arrays import Array, distinct
from notebook_memory.index.snapshot import Part
from notebook_memory.index.words import term_of
from notebook_memory.notes.zones import Zone, as_stated
from notebook_memory.ranking.periods import Mention, mentions_in_note
from notebook_memory.ranking.pool import Pool
from notebook_memory.ranking.question import Question
from notebook_memory.ranking.timing import Naming, is_definite, naming
from notebook_memory.ranking.written_dates import CUES, YEARS
from notebook_memory.reading.view import Loaded, View

_DATE_HOLDS_FOR = 3  # passages after the one that names it


def mentions_of(view: View, part: Part, pool: Pool, zone: Zone) -> list[Sequence[Mention]]:
    """For each candidate of one part, the times that it names. With none, it goes by a date just above it."""
    known: dict[int, list[Mention]] = part.derived(("mentions", zone), dict)
    rows = pool.passage.tolist()
    unread = [row for row in _with_cues(pool) if row not in known]
    known.update(_read(view, part, unread, zone))

    found: list[Sequence[Mention]] = []
    above: list[Mention] = []
    holds_until = (0, 0)  # a section, and a row in it
    for section, row in zip(pool.section.tolist(), rows, strict=True):
        if own := known.get(row):
            above = [mention for mention in own if not mention.is_relative]
            holds_until = (section, row + _DATE_HOLDS_FOR)
        found.append(own or (above if (section, row) <= holds_until else ()))
    return found


@cache
def _cue_terms() -> Array:
    words = [*CUES, *map(str, YEARS)]
    return distinct(np.array([term_of(word) for word in words], np.uint64))


def _with_cues(pool: Pool) -> list[int]:
    """The passages that have a word with which dates are written."""
    cues = _cue_terms()
    is_cue = cues.take(cues.searchsorted(pool.terms), mode="clip") == pool.terms
    rows: list[int] = distinct(np.repeat(pool.passage, pool.size)[is_cue]).tolist()
    return rows


def _read(view: View, part: Part, rows: list[int], zone: Zone) -> dict[int, list[Mention]]:
    """A note that is not as it was indexed is passed over here, and reported when hits are verified."""
    segment = part.segment
    rows_by_note: dict[int, list[int]] = {}
    for row in rows:
        rows_by_note.setdefault(int(segment.layout.note_of[row]), []).append(row)
    found: dict[int, list[Mention]] = {}
    for note, its_rows in rows_by_note.items():
        for loaded in view.readable([segment.paths[note]]):
            is_as_indexed = loaded.document.version == segment.version(note)
            if is_as_indexed and len(loaded.document.passages_at(loaded.path)) == segment.notes.size[note]:
                first = int(segment.layout.note_start[note])
                found |= {row: _in_passage(loaded, row - first, zone) for row in its_rows}
    return found


def _in_passage(loaded: Loaded, number: int, zone: Zone) -> list[Mention]:
    """Those of its text, or else of the nearest heading or the title that has any."""
    document = loaded.document
    passage = document.passages_at(loaded.path)[number]
    said = as_stated(document.stamp(passage.block, loaded.fallback_time).at, zone)
    for text in (passage.text, *reversed(passage.block.headings), document.title(loaded.path)):
        if mentions := mentions_in_note(text, said):
            return mentions
    return []


def with_dates_matched(pool: Pool, question: Question, mentions: Sequence[Sequence[Mention]]) -> Pool:
    """Match the words of the question's date as a whole: "2026-03-08" has all of "8 March", and "9 March" none."""
    if not question.date_slots:
        return pool
    namings = np.array([naming(some, question) for some in mentions])
    is_same = (namings == Naming.WITHIN_IT) & np.array([is_definite(some, question) for some in mentions])
    is_other = namings == Naming.OTHER_TIME
    slots = np.array(question.date_slots)
    in_same = np.ix_(np.flatnonzero(is_same), slots)
    in_other = np.ix_(np.flatnonzero(is_other), slots)

    def matched(per_term: Array) -> Array:
        changed = per_term.copy()
        changed[in_same] = np.maximum(changed[in_same], 1)
        changed[in_other] = 0
        return changed

    label_counts = pool.label_counts.copy()
    label_counts[in_other] = 0
    had_date_words = pool.counts[:, slots].any(axis=1)
    return pool._replace(
        counts=matched(pool.counts),
        section_counts=matched(pool.section_counts),
        likeness=matched(pool.likeness),
        label_counts=label_counts,
        pairs=np.where(is_other & had_date_words, 0, pool.pairs),
    )
