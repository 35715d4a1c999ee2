"""Which notes of an index a view may be given, as masks over a part. Each hit is checked again on its file."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from notebook_memory.index.arrays import Array
from notebook_memory.index.columns import CONFIRMED, NEVER, NO_VERSION
from notebook_memory.index.snapshot import Part, Snapshot
from notebook_memory.reading.filters import Filters
from notebook_memory.reading.narrowing import notes_meeting, passages_from
from notebook_memory.reading.projects import notes_holding
from notebook_memory.reading.view import View

_DAY = 86_400


class Searchable(NamedTuple):
    """The notes that count and are not withheld, expired or of another project, and their passages."""

    notes: Array
    passages: Array


class _Expiries(NamedTuple):
    of_notes: Array
    in_order: Array  # only those that are set


def withheld(view: View, part: Part) -> Array:
    """The notes that name an owner whose notes the caller may not see."""

    def find() -> Array:
        others = tuple(name for name in part.segment.facet("owner") if not view.admits([name]))
        marked: Array = part.marked("owner", others) & part.alive
        return marked

    return part.derived(("withheld", view.sight), find)


def visible_notes(view: View, part: Part) -> Array:
    """The notes that the caller can read, expired or not."""
    visible: Array = part.alive & ~withheld(view, part) & (part.segment.notes.version != NO_VERSION)
    return visible


def count_notes(view: View, snapshot: Snapshot) -> int:
    """How many notes the caller can read."""
    return sum(int(visible_notes(view, part).sum()) for part in snapshot.parts)


def count_by_project(view: View, snapshot: Snapshot) -> Counter[str]:
    """How many notes the caller can read of each project, by its name in lower case."""
    counts: Counter[str] = Counter()
    for part in snapshot.parts:
        visible = visible_notes(view, part)
        for project, notes in part.segment.facet("project").items():
            counts[project] += int(visible[notes].sum())
    return +counts


def searchable(view: View, part: Part) -> Searchable:
    """What any search by this caller may return at this moment."""
    retention = tuple(view.settings.retention_days.items())
    now = view.now.timestamp()
    expiries = part.derived(("expiries", retention), lambda: _expiries(view, part))

    def find() -> Searchable:
        notes = part.alive & ~withheld(view, part) & (expiries.of_notes > now) & notes_holding(view, part)
        return Searchable(notes, notes[part.segment.layout.note_of])

    # The masks hold until one more note expires.
    expired_so_far = int(expiries.in_order.searchsorted(now, "right"))
    return part.derived(("searchable", view.sight, view.project, retention, expired_so_far), find)


def _expiries(view: View, part: Part) -> _Expiries:
    """`View.expiry` for every note of a part."""
    expires = part.segment.notes.expires
    for kind, days in view.settings.retention_days.items():
        by_retention = part.marked("kind", (kind,)) & (expires == NEVER) & ~part.marked("flag", ("pinned",))
        expires = np.where(by_retention, part.retention_starts + days * _DAY, expires)
    return _Expiries(expires, np.sort(expires[np.isfinite(expires)]))


def allowed_passages(view: View, part: Part, filters: Filters) -> Array:
    """The searchable passages that pass the filters."""
    allowed = searchable(view, part).passages
    return allowed & passing_filters(view, part, filters) if filters.under or filters.looks_inside else allowed


def passing_filters(view: View, part: Part, filters: Filters) -> Array:
    """The passages that pass the filters, whether or not the caller may be given them."""
    passing: Array = _notes_passing(view, part, filters)[part.segment.layout.note_of]
    if filters.since or filters.until:
        passing &= filters.in_time(part.times)
    if filters.as_of:
        passing &= filters.were_stated(part.beginnings)
    if filters.confirmed is not None:
        is_confirmed = part.segment.passages.flags & CONFIRMED > 0
        passing &= is_confirmed == filters.confirmed
    if filters.sources:
        passing &= passages_from(part, filters.sources)
    return passing


def _notes_passing(view: View, part: Part, filters: Filters) -> Array:
    passing = notes_meeting(part, filters.where)
    if filters.kinds:
        passing &= part.marked("kind", filters.kinds)
    if filters.but_kind:
        passing &= ~part.marked("kind", (filters.but_kind,))
    for tag in filters.tags:
        passing &= part.marked("tag", (tag,))
    if filters.under:
        passing &= part.derived(("under", filters.under), lambda: _notes_under(view, part, filters))
    return passing


def _notes_under(view: View, part: Part, filters: Filters) -> Array:
    return np.fromiter((filters.covers(view.shown(path)) for path in part.segment.paths), bool)
