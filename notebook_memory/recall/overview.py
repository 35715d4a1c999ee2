"""What matters with no question asked: the pinned notes, and then the most important, confirmed and recent ones."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from notebook_memory.index.columns import CONFIRMED
from notebook_memory.index.snapshot import Part
from notebook_memory.notes.passages import Passage
from notebook_memory.reading.filters import Filters
from notebook_memory.reading.view import Loaded, View
from notebook_memory.reading.visibility import searchable
from notebook_memory.results import Hit

_WHOLE_STATEMENT = 2000  # characters; of longer prose, one passage stands for it
_PER_NOTE = 3  # statements, so that one long note does not fill the overview


class Overview(NamedTuple):
    """The statements to offer, best first, and how many others there are."""

    hits: list[Hit]
    more: int


class _Rank(NamedTuple):
    """Notes are offered in the falling order of these fields."""

    importance: int
    confirmed: bool
    time: float
    size: int  # passages
    view_number: int
    path: str


def whole_statement(passage: Passage) -> Passage:
    """The statement that a passage is a piece of, unless that is very long prose."""
    block = passage.block
    if block.kind == "item" or len(block.text) <= _WHOLE_STATEMENT:
        return Passage(line=block.line, end_line=block.end_line, text=block.text, block=block)
    return passage


def _statements(view: View, loaded: Loaded, filters: Filters) -> list[Hit]:
    if view.expired(loaded):
        return []
    passages = dict.fromkeys(map(whole_statement, loaded.document.passages_at(loaded.path)))
    hits = (view.hit(loaded, passage, 0.0) for passage in passages)
    return list(filter(filters.accepts, hits))


def pinned_statements(views: Sequence[View], filters: Filters) -> list[Hit]:
    """Those of every pinned note, the most important note first. It reads the indexes as they are."""
    notes = []
    for view in views:
        for loaded in view.readable(view.stored_snapshot().having("flag", "pinned")):
            if loaded.document.fields.pinned:
                notes.append((view, loaded))

    def order(note: tuple[View, Loaded]) -> tuple[int, str]:
        _, loaded = note
        return -loaded.document.fields.importance, loaded.path

    return [hit for view, loaded in sorted(notes, key=order) for hit in _statements(view, loaded, filters)]


def overview(views: Sequence[View], filters: Filters, count: int) -> Overview:
    """About `count` statements of the notes that are not pinned. It reads the indexes as they are."""
    ranks: list[_Rank] = []
    for number, view in enumerate(views):
        for part in view.stored_snapshot().parts:
            ranks += (rank for rank in _ranks(view, number, part) if filters.covers(view.shown(rank.path)))

    hits: list[Hit] = []
    more = 0
    for rank in sorted(ranks, reverse=True):
        if len(hits) >= count:
            more += rank.size
            continue
        view = views[rank.view_number]
        loaded = next(view.readable([rank.path]), None)
        if loaded and not loaded.document.fields.pinned:
            statements = _statements(view, loaded, filters)
            hits += statements[:_PER_NOTE]
            more += len(statements[_PER_NOTE:])
    return Overview(hits, more)


def _ranks(view: View, view_number: int, part: Part) -> Iterator[_Rank]:
    segment = part.segment
    notes = np.flatnonzero(searchable(view, part).notes & (segment.notes.size > 0))
    columns = (
        notes,
        segment.notes.importance[notes],
        segment.passages.flags[segment.layout.note_start[notes]] & CONFIRMED > 0,
        part.note_times[notes],
        segment.notes.size[notes],
    )
    for note, importance, confirmed, time, size in zip(*(column.tolist() for column in columns), strict=True):
        path = segment.paths[note]
        yield _Rank(
            importance=importance, confirmed=confirmed, time=time, size=size, view_number=view_number, path=path
        )
