"""Whether a segment's columns fit together. A checksum cannot tell that of a segment from elsewhere."""

import numpy as np

from notebook_memory.index.arrays import Array
from notebook_memory.index.columns import OPENS_SECTION, layout_of
from notebook_memory.index.damage import damage_in
from notebook_memory.index.segment import Segment
from notebook_memory.index.sign_bits import words_per_vector

_MAX_SECONDS = 1e12  # far past the year 9999


def check_columns(segment: Segment, dim: int) -> None:
    """Raise DamagedIndex unless a search with vectors of `dim` numbers can use every column."""
    # Each check relies on those before it.
    fits = _shapes_fit(segment, dim) and _sizes_fit(segment) and _layout_fits(segment) and _values_fit(segment)
    if not fits:
        raise damage_in(segment.folder, "its columns do not fit together")


def check_holders(segment: Segment) -> None:
    """Raise DamagedIndex unless the counts of each term's holders are right. It takes a while in a large segment."""
    counted = segment.holders_in(np.arange(segment.passage_count))
    if not all(map(np.array_equal, counted, segment.holders)):
        raise damage_in(segment.folder, "its counts do not fit its words")


def _all_below(values: Array, limit: int) -> bool:
    return not len(values) or bool(values.min() >= 0 and values.max() < limit)


def _shapes_fit(segment: Segment, dim: int) -> bool:
    if segment.words.ndim != 1 or segment.layout.terms.ndim != 1 or segment.vocabulary.term.ndim != 1:
        return False
    rows_of_tables = (
        (segment.notes, len(segment.paths)),
        (segment.passages, segment.passage_count),
        (segment.vocabulary, len(segment.vocabulary.term)),
        (segment.holders, len(segment.layout.terms)),
    )
    for table, rows in rows_of_tables:
        for name, column in table._asdict().items():
            if column.shape != ((rows, dim) if name == "vector" else (rows,)):
                return False
    if segment.bits is None:
        return True
    return bool(segment.bits.dtype == "<u8" and segment.bits.shape == (words_per_vector(dim), segment.passage_count))


def _sizes_fit(segment: Segment) -> bool:
    notes, passages = segment.notes, segment.passages
    return bool(
        _all_below(notes.size, segment.passage_count + 1)
        and notes.size.sum(dtype=np.int64) == segment.passage_count
        and passages.size.sum(dtype=np.int64) == len(segment.words)
        and np.all((passages.own_size >= 0) & (passages.own_size <= passages.size))
    )


def _layout_fits(segment: Segment) -> bool:
    worked_out = layout_of(segment.notes, segment.passages, segment.layout.terms)
    first_passages = worked_out.note_start[:-1][segment.notes.size > 0]
    notes_open_sections = bool(np.all(segment.passages.flags[first_passages] & OPENS_SECTION))
    return notes_open_sections and all(map(np.array_equal, worked_out, segment.layout))


def _values_fit(segment: Segment) -> bool:
    return (
        segment.words.dtype == "<i4"
        and _all_below(segment.words, len(segment.vocabulary.term))
        and _all_below(segment.vocabulary.term, len(segment.layout.terms))
        and all(_all_below(counts, segment.passage_count + 1) for counts in segment.holders)
        and not np.any(np.abs(segment.passages.time) > _MAX_SECONDS)
        and not np.any(np.abs(segment.passages.began) > _MAX_SECONDS)
    )
