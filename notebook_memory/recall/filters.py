"""Which notes and passages a search may return: decided on the index, then again on each hit's file."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import partial

import numpy as np

from notebook_memory.access import may_see
from notebook_memory.errors import InvalidInput
from notebook_memory.index.arrays import Array
from notebook_memory.index.segment import CONFIRMED
from notebook_memory.index.snapshot import Part, Snapshot
from notebook_memory.notes.dates import as_time
from notebook_memory.recall.results import Hit
from notebook_memory.recall.view import View
from notebook_memory.store.paths import STATE, UNFINISHED, clean_path

_MAX_NOTICES = 10


@dataclass(frozen=True)
class Filters:
    kinds: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()  # all must be there
    since: datetime | None = None
    until: datetime | None = None
    confirmed: bool | None = None
    under: str = ""

    def covers(self, path: str) -> bool:
        return not self.under or path == self.under or path.startswith(self.under + "/")

    def accepts(self, hit: Hit) -> bool:
        return (
            (not self.kinds or hit.kind in self.kinds)
            and {tag.casefold() for tag in hit.tags} >= set(self.tags)
            and (not self.since or hit.updated >= self.since)
            and (not self.until or hit.updated <= self.until)
            and self.confirmed in (None, hit.confirmed)
            and self.covers(hit.path)
        )


def _words(given: object, name: str) -> tuple[str, ...]:
    items = given.split(",") if isinstance(given, str) else list(given) if isinstance(given, Iterable) else [given]
    if not all(isinstance(item, str) for item in items):
        raise InvalidInput(f"{name} must be a word or a list of words")
    return tuple(word for item in items if (word := str(item).strip().lstrip("#").casefold()))


def read_filters(
    kind: object = None,
    tags: object = None,
    since: object = None,
    until: object = None,
    confirmed: object = None,
    under: object = "",
) -> Filters:
    if confirmed is not None and not isinstance(confirmed, bool):
        raise InvalidInput("confirmed must be True, False or None")
    return Filters(
        _words(kind, "kind") if kind else (),
        _words(tags, "tags") if tags else (),
        None if since is None else as_time(since, "since"),
        None if until is None else as_time(until, "until", end_of_day=True),
        confirmed,
        clean_path(under, folder=True) if under else "",
    )


def _marked(part: Part, facet: str, values: tuple[str, ...]) -> Array:
    marked = np.zeros(len(part.alive), bool)
    for value in values:
        marked[part.segment.facet(facet).get(value, [])] = True
    return marked


def withheld(view: View, part: Part) -> Array:
    def find() -> Array:
        owners = tuple(name for name in part.segment.facet("owner") if not may_see([name], view.caller, view.owner))
        marked: Array = _marked(part, "owner", owners) & part.alive
        return marked

    return part.derived(("withheld", view.caller, view.owner), find)


def _expiries(view: View, part: Part) -> tuple[Array, Array]:
    """When each note expires, and those times in order."""
    expires = part.segment.arrays["note_expires"]
    for kind, days in view.settings.retention_days.items():
        by_default = _marked(part, "kind", (kind,)) & np.isinf(expires) & ~_marked(part, "flag", ("pinned",))
        expires = np.where(by_default, part.note_times + days * 86_400, expires)
    return expires, np.sort(expires[np.isfinite(expires)])


def open_notes(view: View, part: Part) -> tuple[Array, Array]:
    """The notes, and the passages, that are alive, not withheld and not expired."""
    retention, now = tuple(view.settings.retention_days.items()), view.now.timestamp()
    expires, in_order = part.derived(("expiries", retention), lambda: _expiries(view, part))

    def find() -> tuple[Array, Array]:
        notes = part.alive & ~withheld(view, part) & (expires > now)
        return notes, notes[part.segment.note]

    return part.derived(("open", view.caller, view.owner, retention, int(in_order.searchsorted(now, "right"))), find)


def allowed_passages(view: View, part: Part, filters: Filters) -> Array:
    notes, allowed = open_notes(view, part)
    if filters.kinds or filters.tags or filters.under:
        if filters.kinds:
            notes = notes & _marked(part, "kind", filters.kinds)
        for tag in filters.tags:
            notes = notes & _marked(part, "tag", (tag,))
        if filters.under:
            covered = (filters.covers(view.shown(path)) for path in part.segment.paths)
            notes = notes & part.derived(("under", filters.under), lambda: np.fromiter(covered, bool))
        allowed = notes[part.segment.note]
    if filters.since:
        allowed = allowed & (part.times >= filters.since.timestamp())
    if filters.until:
        allowed = allowed & (part.times <= filters.until.timestamp())
    if filters.confirmed is not None:
        allowed = allowed & ((part.segment.arrays["flags"] & CONFIRMED > 0) == filters.confirmed)
    return allowed


def visible_notes(view: View, part: Part) -> Array:
    visible: Array = part.alive & ~withheld(view, part) & (part.segment.arrays["note_version"] != 0)
    return visible


def count_notes(view: View, snapshot: Snapshot) -> int:
    return sum(int(visible_notes(view, part).sum()) for part in snapshot.parts)


def _problems(view: View, part: Part) -> tuple[int, list[str]]:
    hidden = withheld(view, part)
    problems = [
        view.shown(part.segment.paths[note]) + problem
        for problem in part.segment.facet("problem")
        for note in part.having("problem", problem)
        if not hidden[note]
    ]
    return int(hidden.sum()), problems


def withheld_notice(view: View, count: int) -> str:
    notes = "1 note" if count == 1 else f"{count} notes"
    return f"{notes} in {view.notebook.label} withheld for naming another owner; see `doctor --all-owners`"


def notices_of(view: View, snapshot: Snapshot) -> list[str]:
    """All that the caller should know about this notebook's files and index."""
    index = view.index
    key = ("problems", view.caller, view.owner)
    found = [part.derived(key, partial(_problems, view, part)) for part in snapshot.parts]
    problems = [f"{view.shown(path)}: skipped: {why}" for path, why in index.skipped]
    problems += (problem for _, some in found for problem in some)
    notices = [*view.notices, *view.watcher_notices(), *index.choice.notices, *index.notices, *problems[:_MAX_NOTICES]]
    index.notices = []
    if os.path.exists(f"{view.notebook.root}/{STATE}/{UNFINISHED}"):
        notices.append(f"a forget in {view.notebook.label} was cut short, and its note edited since; forget it again")
    if len(problems) > _MAX_NOTICES:
        notices.append(f"{len(problems) - _MAX_NOTICES} more problems in {view.notebook.label}; `doctor` lists them")
    if hidden := sum(count for count, _ in found):
        notices.append(withheld_notice(view, hidden))
    return notices
