"""Notes by path, by key and by folder, as they are or as they were."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from notebook_memory import reading  # its modules for history load SQLite, which reading the present does not need
from notebook_memory.errors import NotebookError, NotFound
from notebook_memory.notes.fields import Slot, folded, same_key, slot_of
from notebook_memory.reading.filters import Filters
from notebook_memory.reading.notices import withheld_notice
from notebook_memory.reading.view import Loaded, View
from notebook_memory.results import Note, Notes
from notebook_memory.store.scan import scan


class Standing(NamedTuple):
    """Of two values for one key, the one with the greater standing counts: the confirmed, then the newer."""

    confirmed: bool
    stated: datetime
    saved: datetime


def standing(loaded: Loaded) -> Standing:
    """The standing of a note's value."""
    stamp = loaded.document.stamp(None, loaded.file_time)
    return Standing(stamp.confirmed, stamp.at, loaded.file_time)


def read(view: View, path: str, as_of: datetime | None = None, version: str | None = None) -> Note:
    """A note as it is, at a version, or at a time. A path that was merged away leads to its topic."""
    if version:
        return _as_it_was(view, reading.past.note_at(view, path, version))
    if as_of:
        return replace(view.note(reading.past.note_as_of(view, path, as_of)), pending=())
    if loaded := view.find(path):
        return view.note(loaded)
    note = view.note(view.load(reading.provenance.merged_home(view, path) or path))
    return replace(note, notices=[f"{view.shown(path)} was merged into {note.path}", *note.notices, *view.told])


def _as_it_was(view: View, loaded: Loaded) -> Note:
    """What waits in review is about the present version alone."""
    note = view.note(loaded)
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
    """The key's value in the first notebook that has one for this scope, or one that holds everywhere."""
    told: list[str] = []
    for view in views:
        found = _for_scope(_values(view, key, as_of), applies_to)
        told += view.told
        if not found:
            continue
        note = view.note(found[0])
        others = [_about_other_value(view, key, found[0], other) for other in found[1:]]
        return replace(note, notices=[*note.notices, *others, *told], pending=() if as_of else note.pending)
    return None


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
            note = view.note(view.load(path))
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
