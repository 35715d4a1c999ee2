"""Notes by path, by key and by folder, as they are or as they were."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from notebook_memory.errors import NotebookError, NotFound
from notebook_memory.notes.fields import same_key
from notebook_memory.recall.filters import Filters, withheld_notice
from notebook_memory.recall.results import Note, Notes
from notebook_memory.recall.view import Loaded, View
from notebook_memory.store.scan import scan


def read(view: View, path: str, as_of: datetime | None = None, version: str | None = None) -> Note:
    if not (as_of or version) and (loaded := view.find(path)):
        return view.note(loaded)
    from notebook_memory.recall import past

    if version:
        return view.note(past.note_at(view, path, version))
    if as_of:
        return view.note(past.note_as_of(view, path, as_of))
    home = past.merged_home(view, path)
    note = view.note(view.load(home or path))
    return replace(note, notices=[f"{view.shown(path)} was merged into {note.path}", *note.notices])


def standing(loaded: Loaded) -> tuple[bool, datetime, datetime]:
    """Of two values for one key, the confirmed one counts, then the newer."""
    stamp = loaded.document.stamp(None, loaded.file_time)
    return stamp.confirmed, stamp.at, loaded.file_time


def holders(view: View, key: str) -> list[Loaded]:
    """The notes with this key, the one that counts first."""
    paths = view.index.healing(lambda: view.current(patient=True).having("key", same_key(key)))
    found = (one for one in view.readable(paths) if same_key(one.document.fields.key or "") == same_key(key))
    return sorted(found, key=standing, reverse=True)


def get(views: Sequence[View], key: str, as_of: datetime | None = None) -> Note | None:
    for view in views:
        if as_of:
            from notebook_memory.recall import past

            view.now = as_of
        found = past.holders_as_of(view, key, as_of) if as_of else holders(view, key)
        if found := sorted((one for one in found if not view.expired(one)), key=standing, reverse=True):
            note = view.note(found[0])
            for other in found[1:]:
                note.notices.append(f'{view.shown(other.path)} has the key "{key}" too; delete the outdated one')
            return replace(note, pending=()) if as_of else note
    return None


def list_notes(views: Sequence[View], under: str) -> Notes:
    notes = Notes()
    notes.notices = []
    covers = Filters(under=under).covers
    for view in views:
        files, skipped = scan(view.notebook)
        notes.notices += view.notices
        notes.notices += [f"{view.shown(path)}: skipped: {why}" for path, why in skipped if covers(view.shown(path))]
        hidden = 0
        for path in sorted(path for path in files if covers(view.shown(path))):
            try:
                notes.append(view.note(view.load(path)))
            except NotFound:
                hidden += view.notebook.bytes_at(path) is not None
            except NotebookError as error:
                notes.notices.append(f"skipped {error}")
            else:
                notes.notices += [] if notes[-1].sealed else notes[-1].notices
        notes.notices += [withheld_notice(view, hidden)] * bool(hidden)
    notes.notices = list(dict.fromkeys(notes.notices))
    return notes
