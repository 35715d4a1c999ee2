"""What matters with no question asked: the pinned notes, and then the most important, confirmed and recent ones."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from notebook_memory.index.columns import CONFIRMED, METADATA, REPLACED
from notebook_memory.index.snapshot import Part
from notebook_memory.notes.passages import Passage
from notebook_memory.reading.filters import Filters
from notebook_memory.reading.overrides import labelled_by, override_of
from notebook_memory.reading.projects import holds_in, is_own, own_notes
from notebook_memory.reading.successors import Stated, has_ended, statements_in
from notebook_memory.reading.view import Loaded, View
from notebook_memory.reading.visibility import allowed_passages
from notebook_memory.recall.holding import ending_of
from notebook_memory.results import Hit

_WHOLE_STATEMENT = 2000  # characters; of longer prose, one passage stands for it
_OWN_PER_GENERAL = 2  # statements
_PER_NOTE = 3  # statements, in each turn, so that one long note does not crowd out the others


class Statements(NamedTuple):
    """Statements to offer, in two orders."""

    shown: list[Hit]  # note after note, each as its file has them
    preferred: list[Hit]  # those first that should be kept where not all fit


class Overview(NamedTuple):
    """The statements to offer, and how many others there are."""

    statements: Statements
    more: int


class _Rank(NamedTuple):
    """Notes are offered in the falling order of these fields."""

    importance: int
    confirmed: bool
    time: float
    size: int  # passages
    view_number: int
    path: str
    is_own: bool  # whether it is of the call's project


def whole_statement(passage: Passage) -> Passage:
    """The statement that a passage is a piece of, unless that is very long prose."""
    block = passage.block
    if block.kind == "item" or len(passage.whole_text) <= _WHOLE_STATEMENT:
        return Passage(line=block.line, end_line=block.end_line, text=passage.whole_text, block=block)
    return passage


def _counts(view: View, loaded: Loaded) -> bool:
    return not view.expired(loaded) and holds_in(view.project, loaded.document.fields)


def _statements(
    views: Sequence[View],
    view: View,
    loaded: Loaded,
    filters: Filters,
    most: int | None = None,
    *,
    outdated: bool = False,
) -> Overview:
    """Those of one note, or the `most` preferred of them. Those that do not hold are left out, but for `outdated`."""
    passages = loaded.document.passages_at(loaded.path) if _counts(view, loaded) else []
    hits = {}
    for passage in map(whole_statement, passages):
        if loaded.document.is_metadata(passage.block):
            continue
        stated = Stated(loaded, passage.block)
        override = override_of(views, view, stated, filters)
        holds = not has_ended(view, stated, filters) and not (override and override.hides_it)
        if filters.had_happened(stated.began) and (outdated or holds):
            hits[passage] = labelled_by(override, _hit(view, stated, passage))
    accepted = [passage for passage, hit in hits.items() if filters.accepts(hit)]
    places = _newest_first(accepted, [hits[passage].updated for passage in accepted])[:most]
    shown = [hits[accepted[place]] for place in sorted(places)]
    return Overview(Statements(shown, [hits[accepted[place]] for place in places]), more=len(accepted) - len(places))


def _hit(view: View, stated: Stated, passage: Passage) -> Hit:
    hit = view.hit(stated.loaded, passage, 0.0)
    ending = ending_of(view, stated)
    return ending.label(view, hit) if ending else hit


def _pinned(views: Sequence[View], view: View, loaded: Loaded, filters: Filters) -> Statements:
    """Someone wanted a pinned fact to be known always, so what replaces it takes its place."""
    own = _statements(views, view, loaded, filters).statements
    statements = statements_in(loaded) if _counts(view, loaded) else []
    endings = filter(None, (ending_of(view, one) for one in statements if has_ended(view, one, filters)))
    holders = filter(None, (ending.holder(view, filters) for ending in endings))
    hits = [_hit(view, one, one.passage) for one in holders]
    successors = list(filter(filters.accepts, hits))
    overrides = filter(None, (override_of(views, view, one, filters) for one in statements[:1]))
    of_project = list(filter(filters.accepts, (_hit(one.view, one.stated, one.stated.passage) for one in overrides)))
    return Statements(of_project + own.shown + successors, of_project + own.preferred + successors)


def _newest_first(passages: list[Passage], times: list[datetime]) -> list[int]:
    """The places of a note's statements: the text that opens it, which says what it is about, and then the newest."""
    stamped = [place for place, passage in enumerate(passages) if passage.block.stamps]
    undated = [place for place, passage in enumerate(passages) if not passage.block.stamps]
    opening = undated[:1] if undated[:1] == [0] and passages[0].block.kind != "item" else []
    undated = undated[len(opening) :]
    if undated and passages[undated[-1]].block.kind == "item":
        # A list with no dates may have its newest at the end or its weightiest at the top, so both ends are kept.
        first, last = undated[0], undated[-1]
        undated.sort(key=lambda place: (min(place - first, last - place), -place))
    return opening + sorted([*reversed(stamped), *undated], key=times.__getitem__, reverse=True)


def confirmed_before_guessed_successors(hits: list[Hit]) -> list[Hit]:
    """Where only one of the two fits, it must be the one that a person vouches for."""
    preferred: list[Hit] = []
    for hit in hits:
        at = len(preferred)
        if hit.confirmed and hit.outdated == "likely":
            while at and not preferred[at - 1].confirmed:
                at -= 1
                if not preferred[at].outdated:
                    break
        preferred.insert(at, hit)
    return preferred


def _in_turns(notes: Sequence[Statements]) -> Statements:
    """The notes take turns, each with a few statements."""
    turns = [(place // _PER_NOTE, hit) for note in notes for place, hit in enumerate(note.preferred)]
    return Statements(
        shown=[hit for note in notes for hit in note.shown],
        preferred=[hit for _, hit in sorted(turns, key=itemgetter(0))],
    )


def pinned_statements(views: Sequence[View], filters: Filters) -> Statements:
    """Those of every pinned note: the project's first, then by importance. It reads the indexes as they are."""
    notes = []
    for view in views:
        for loaded in view.readable(view.stored_snapshot().having("flag", "pinned")):
            if loaded.document.fields.pinned:
                notes.append((view, loaded))

    def order(note: tuple[View, Loaded]) -> tuple[bool, int, str]:
        view, loaded = note
        return not is_own(view, loaded.document.fields), -loaded.document.fields.importance, loaded.path

    return _in_turns([_pinned(views, view, loaded, filters) for view, loaded in sorted(notes, key=order)])


def overview(views: Sequence[View], filters: Filters, count: int, *, outdated: bool = False) -> Overview:
    """Enough of the notes that are not pinned to choose `count` statements from. It reads the indexes as they are."""
    with_replaced = outdated or filters.as_of is not None
    ranks: list[_Rank] = []
    passed_over = 0
    for number, view in enumerate(views):
        found = [
            one for part in view.stored_snapshot().parts for one in _ranks(view, number, part, filters, with_replaced)
        ]
        if _is_only_searched(view) and not filters.under:
            passed_over += sum(rank.size for rank in found)
        else:
            ranks += found

    own = _from_best(views, [rank for rank in ranks if rank.is_own], filters, count, outdated=outdated)
    general = _from_best(views, [rank for rank in ranks if not rank.is_own], filters, count, outdated=outdated)
    return Overview(_own_first(own.statements, general.statements), own.more + general.more + passed_over)


def _is_only_searched(view: View) -> bool:
    """A vault that was added to be read has diaries and shopping lists, which no project's overview should have."""
    is_for_reference = view.notebook.is_added and not view.writable and not view.is_projects_own
    return is_for_reference and view.project is not None


def _own_first(own: Statements, general: Statements) -> Statements:
    """What holds everywhere gets a share of the room, however many notes the project has."""
    turns = [(place // _OWN_PER_GENERAL, hit) for place, hit in enumerate(own.preferred)]
    turns += enumerate(general.preferred)
    return Statements(own.shown + general.shown, [hit for _, hit in sorted(turns, key=itemgetter(0))])


def _from_best(views: Sequence[View], ranks: list[_Rank], filters: Filters, count: int, *, outdated: bool) -> Overview:
    notes: list[Statements] = []
    in_first_turn = more = 0
    for rank in sorted(ranks, reverse=True):
        if in_first_turn >= count:
            more += rank.size
            continue
        view = views[rank.view_number]
        loaded = next(view.readable([rank.path]), None)
        if loaded and not loaded.document.fields.pinned:
            statements, others = _statements(views, view, loaded, filters, most=count, outdated=outdated)
            notes.append(statements)
            in_first_turn += min(len(statements.shown), _PER_NOTE)
            more += others
    return Overview(_in_turns(notes), more)


def _ranks(view: View, view_number: int, part: Part, filters: Filters, with_replaced: bool) -> Iterator[_Rank]:
    segment = part.segment
    own = own_notes(view, part)
    counted = allowed_passages(view, part, filters) & (segment.passages.flags & METADATA == 0)
    if not with_replaced:
        # What holds everywhere may have been replaced in another project only, which its file will tell.
        may_hold = ~own[segment.layout.note_of] if view.project else False
        counted = counted & ((segment.passages.flags & REPLACED == 0) | may_hold)
    sizes = np.bincount(segment.layout.note_of[counted], minlength=segment.note_count)
    notes = np.flatnonzero(sizes)
    columns = (
        notes,
        segment.notes.importance[notes],
        segment.passages.flags[segment.layout.note_start[notes]] & CONFIRMED > 0,
        part.note_times[notes],
        sizes[notes],
        own[notes],
    )
    for note, importance, confirmed, time, size, of_project in zip(
        *(column.tolist() for column in columns), strict=True
    ):
        path = segment.paths[note]
        yield _Rank(
            importance=importance,
            confirmed=confirmed,
            time=time,
            size=size,
            view_number=view_number,
            path=path,
            is_own=of_project,
        )
