"""Notes by path and by key, as they are or as they were."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import NamedTuple

from notebook_memory import reading  # its modules for history load SQLite, which reading the present does not need
from notebook_memory.notes.fields import Fields, Slot, folded, same_key, slot_of
from notebook_memory.notes.values import value_replaced_by
from notebook_memory.reading.projects import holds_in, is_own, same_project
from notebook_memory.reading.successors import Stated, chain_in_project, is_replaced, note_of, statements_in
from notebook_memory.reading.view import Loaded, View
from notebook_memory.reading.visibility import count_by_project
from notebook_memory.results import Note


class Standing(NamedTuple):
    """Of two values for one key, the one with the greater standing counts: what holds, is confirmed, is newer."""

    holds: bool
    confirmed: bool
    stated: datetime
    saved: datetime


def standing(loaded: Loaded) -> Standing:
    """The standing of a note's value."""
    stamp = loaded.document.stamp(None, loaded.fallback_time)
    return Standing(value_replaced_by(loaded.document) is None, stamp.confirmed, stamp.at, loaded.file_time)


def read(view: View, path: str, as_of: datetime | None = None, version: str | None = None) -> Note:
    """A note as it is, at a version, or at a time. A path that was merged away leads to its topic."""
    if version:
        return _as_it_was(view, reading.past.note_at(view, path, version))
    if as_of:
        return replace(note_of(view, reading.past.note_as_of(view, path, as_of)), pending=())
    if loaded := view.find(path):
        return note_of(view, loaded)
    note = note_of(view, view.load(reading.provenance.merged_home(view, path) or path))
    return replace(note, notices=[f"{view.shown(path)} was merged into {note.path}", *note.notices, *view.told])


def _as_it_was(view: View, loaded: Loaded) -> Note:
    """What waits in review is about the present version alone."""
    note = note_of(view, loaded)
    return note if view.notebook.bytes_at(loaded.path) == loaded.document.data else replace(note, pending=())


def holders(view: View, key: str) -> list[Loaded]:
    """The notes with this key in any scope, expired or not, the one that counts first."""
    indexed = view.readable(view.paths_with("key", same_key(key), patient=True))
    found = [one for one in indexed if one.document.fields.has_key(key)]
    return sorted(found, key=standing, reverse=True)


def holders_of(view: View, slot: Slot) -> list[Loaded]:
    """The notes that hold a value for this slot, expired or not, the one that counts first."""
    return [holder for holder in holders(view, slot.key) if slot_of(holder.document.fields) == slot]


class _Value(NamedTuple):
    """One of a key's values."""

    view: View
    holder: Loaded
    answer: Loaded  # the holder, or the note that has replaced it

    @property
    def fields(self) -> Fields:
        return self.holder.document.fields

    @property
    def path(self) -> str:
        return self.view.shown(self.holder.path)


def get(views: Sequence[View], key: str, as_of: datetime | None = None, applies_to: str | None = None) -> Note | None:
    """The key's value for this scope, or one that holds everywhere. The project's own wins, then the first notebook's.

    A value that was replaced is none. Its successor answers in its place, if that is a whole note.
    """
    found: list[_Value] = []
    for view in views:
        holding = _values(view, key, as_of)
        values = [_Value(view, one, answer) for one in holding if (answer := _answer_for(view, one, as_of))]
        found += _for_scope(values, applies_to)
        if found and not view.project:
            break
    if not found:
        return None
    given = min(found, key=lambda value: _precedence(value, applies_to, views))
    note = note_of(given.view, given.answer)
    rest = (other for other in found if other is not given and other.answer is other.holder)
    others = list(filter(None, (_about_other_value(key, given, other) for other in rest)))
    if given.answer is not given.holder:
        others.insert(0, f'the value of "{key}" in {given.path} was replaced by {note.path}')
    told = [notice for view in views for notice in view.told]
    return replace(note, notices=[*note.notices, *others, *told], pending=() if as_of else note.pending)


def _precedence(value: _Value, applies_to: str | None, views: Sequence[View]) -> tuple[bool, bool, int]:
    """The least wins. A value for a scope that was not asked for is the last resort."""
    view, fields = value.view, value.fields
    is_for_other_scope = bool(fields.applies_to) and not applies_to
    is_second = not is_own(view, fields) if view.project else bool(fields.project)
    return is_for_other_scope, is_second, views.index(view)


def _answer_for(view: View, value: Loaded, as_of: datetime | None) -> Loaded | None:
    """The note that stands for a key's value: its own, or else that of the successor which holds."""

    def had_ended(stated: Stated) -> bool:
        named = stated.replaced_by
        return named is not None and (as_of is None or named.since <= as_of) and is_replaced(view, stated)

    if value_replaced_by(value.document) is None:
        return value
    last = statements_in(value)[0]
    if not had_ended(last):
        return value
    for later in chain_in_project(view, last):
        if not had_ended(later):
            return later.loaded if _is_named_whole(later, by=last) and not view.expired(later.loaded) else None
        last = later
    return None


def _is_named_whole(later: Stated, *, by: Stated) -> bool:
    statements = statements_in(later.loaded)
    fields = later.loaded.document.fields
    is_value = bool(fields.key) and later == statements[0]
    has_no_tag = by.replaced_by is not None and by.replaced_by.tag is None
    return len(statements) == 1 or is_value or (has_no_tag and not fields.merged_from)


def _for_scope(values: list[_Value], applies_to: str | None) -> list[_Value]:
    """The values that answer for a scope. With no scope asked for, all do."""
    if not applies_to:
        return values
    scoped = [value for value in values if folded(value.fields.applies_to or "") == folded(applies_to)]
    return scoped or [value for value in values if not value.fields.applies_to]


def _about_other_value(key: str, given: _Value, other: _Value) -> str | None:
    view, fields = other.view, other.fields
    if is_own(given.view, given.fields) and not is_own(view, fields):
        if standing(other.holder).confirmed and not standing(given.answer).confirmed:
            return f"this value is unconfirmed, and {other.path} has a confirmed one for every project"
        return None
    if view is not given.view:
        return None
    if slot_of(fields) == slot_of(given.fields):
        return f'{other.path} has the key "{key}" too; delete the outdated one'
    if fields.project and not view.project and not same_project(fields.project, given.fields.project):
        return f'{other.path} has another value in the project "{fields.project}"; give that as project to get it'
    return f'{other.path} has another value for "{fields.applies_to}"; give that as applies_to to get it'


def _values(view: View, key: str, as_of: datetime | None) -> list[Loaded]:
    """The key's holders in the call's project that have not expired, the one that counts first."""
    if as_of:
        view.now = as_of  # so that expiry is judged as it was then
        found = sorted(reading.past.holders_as_of(view, key, as_of), key=standing, reverse=True)
    else:
        found = holders(view, key)
    return [one for one in found if not view.expired(one) and holds_in(view.project, one.document.fields)]


def projects(views: Sequence[View]) -> dict[str, int]:
    """How many notes each project has."""
    counts: Counter[str] = Counter()
    for view in views:
        counts += view.healing(partial(_count_by_project, view))
    return dict(sorted(counts.items()))


def _count_by_project(view: View) -> Counter[str]:
    return count_by_project(view, view.snapshot())
