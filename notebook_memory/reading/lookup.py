"""Notes by path, by key and by folder, as they are or as they were."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from notebook_memory import reading  # its modules for history load SQLite, which reading the present does not need
from notebook_memory.errors import NotebookError, NotFound
from notebook_memory.notes.fields import Slot, folded, same_key, slot_of
from notebook_memory.notes.values import value_replaced_by
from notebook_memory.reading.filters import Filters
from notebook_memory.reading.notices import withheld_notice
from notebook_memory.reading.successors import Stated, chain, note_of, statements_in
from notebook_memory.reading.view import Loaded, View
from notebook_memory.results import Note, Notes
from notebook_memory.store.scan import scan


class Standing(NamedTuple):
    """Of two values for one key, the one with the greater standing counts: what holds, is confirmed, is newer."""

    holds: bool
    confirmed: bool
    stated: datetime
    saved: datetime


def standing(loaded: Loaded) -> Standing:
    """The standing of a note's value."""
    stamp = loaded.document.stamp(None, loaded.file_time)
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


def get(views: Sequence[View], key: str, as_of: datetime | None = None, applies_to: str | None = None) -> Note | None:
    """The key's value in the first notebook that has one for this scope, or one that holds everywhere.

    A value that was replaced is none. Its successor answers in its place, if that is a whole note.
    """
    told: list[str] = []
    for view in views:
        values = _values(view, key, as_of)
        answers = {value.path: answer for value in values if (answer := _answer_for(view, value, as_of))}
        found = _for_scope([value for value in values if value.path in answers], applies_to)
        told += view.told
        if not found:
            continue
        given, *rest = found
        note = note_of(view, answers[given.path])
        others = [_about_other_value(view, key, given, other) for other in rest if answers[other.path] is other]
        if answers[given.path] is not given:
            others.insert(0, f'the value of "{key}" in {view.shown(given.path)} was replaced by {note.path}')
        return replace(note, notices=[*note.notices, *others, *told], pending=() if as_of else note.pending)
    return None


def _answer_for(view: View, value: Loaded, as_of: datetime | None) -> Loaded | None:
    """The note that stands for a key's value: its own, or else that of the successor which holds."""

    def had_ended(stated: Stated) -> bool:
        return stated.replaced_by is not None and (as_of is None or stated.replaced_by.since <= as_of)

    if value_replaced_by(value.document) is None:
        return value
    last = statements_in(value)[0]
    if not had_ended(last):
        return value
    for later in chain(view, last):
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


def _for_scope(values: list[Loaded], applies_to: str | None) -> list[Loaded]:
    """The values that answer for a scope, the best first. With no scope asked for, all do."""
    everywhere = [value for value in values if not value.document.fields.applies_to]
    scoped = [value for value in values if value.document.fields.applies_to]
    if not applies_to:
        return everywhere + scoped
    wanted = folded(applies_to)
    return [value for value in scoped if folded(value.document.fields.applies_to or "") == wanted] or everywhere


def _about_other_value(view: View, key: str, given: Loaded, other: Loaded) -> str:
    fields = other.document.fields
    if slot_of(fields) == slot_of(given.document.fields):
        return f'{view.shown(other.path)} has the key "{key}" too; delete the outdated one'
    return f'{view.shown(other.path)} has another value for "{fields.applies_to}"; give that as applies_to to get it'


def _values(view: View, key: str, as_of: datetime | None) -> list[Loaded]:
    """The key's holders that have not expired, the one that counts first."""
    if as_of:
        view.now = as_of  # so that expiry is judged as it was then
        found = sorted(reading.past.holders_as_of(view, key, as_of), key=standing, reverse=True)
    else:
        found = holders(view, key)
    return [one for one in found if not view.expired(one)]


def list_notes(views: Sequence[View], under: str) -> Notes:
    """Every note within a folder, by notebook and then by path. It reads the files, and needs no index."""
    notes = Notes()
    notices: list[str] = []
    for view in views:
        notes += _notes_of(view, Filters(under=under), notices)
    notes.notices = list(dict.fromkeys(notices))
    return notes


def _notes_of(view: View, filters: Filters, notices: list[str]) -> list[Note]:
    def is_wanted(path: str) -> bool:
        return filters.covers(view.shown(path))

    files, skipped = scan(view.notebook)
    notices += view.notices
    notices += [f"{view.shown(path)}: skipped: {why}" for path, why in skipped if is_wanted(path)]
    notes = []
    hidden = 0
    for path in sorted(filter(is_wanted, files)):
        try:
            note = note_of(view, view.load(path))
        except NotFound:
            if view.notebook.bytes_at(path) is not None:
                hidden += 1
        except NotebookError as error:
            notices.append(f"skipped {error}")
        else:
            notes.append(note)
            if not note.sealed:
                notices += note.notices
    if hidden:
        notices.append(withheld_notice(view, hidden))
    return notes
