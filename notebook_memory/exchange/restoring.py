"""Put what an export holds into a notebook, with its history, and without touching what is there already."""

import os
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from notebook_memory.changes import saving
from notebook_memory.changes.marking import is_forgotten_version
from notebook_memory.errors import InvalidInput, NotebookError, TooLarge
from notebook_memory.exchange.inputs import MIB, FilePath
from notebook_memory.exchange.intake import Imported, changing_unless_dry_run, pass_on_notices
from notebook_memory.exchange.unpacking import PastVersion, Unpacked, past_versions, unpack
from notebook_memory.notes.document import Document, version_of
from notebook_memory.notes.header import set_fields
from notebook_memory.reading.view import REVIEW, View
from notebook_memory.store.epochs import Marks, intact_marks
from notebook_memory.store.files import storage_errors
from notebook_memory.store.history import chained, open_history
from notebook_memory.store.paths import STATE
from notebook_memory.store.records import Entry
from notebook_memory.store.rewrites import adopt
from notebook_memory.store.swaps import Change

_MAX_SHOWN_PATH = 200
_LATEST_FILE_TIME = 2**33  # in seconds since 1970, which is in the year 2242
# A history is stored afresh, which for a real export takes about the room that it took there.
_MAX_GROWTH = 4
_SPARE_ROOM = 32 * MIB
_TIME_PRECISION = 2  # in seconds, on the coarsest file systems


class _Arrival(NamedTuple):
    """One path of an export, checked and ready to go into the notebook."""

    change: Change | None  # None where only history is left of the note
    entries: list[Entry]
    is_forgotten: bool  # in any of its versions


class _Additions(NamedTuple):
    """The files and the history that are new to the notebook."""

    changes: list[Change]
    entries: list[Entry]


def restore(view: View, data: bytes, file: FilePath, report: Imported) -> None:
    """Import the export whose bytes are `data`, and fill in `report`.

    A path that is taken, or has a history here, is left as it is.
    """
    unpacked = unpack(data, file, report.problems)
    with changing_unless_dry_run(view, report):
        additions = _choose_additions(view, unpacked, file, report)
        added = additions.changes
        if not report.dry_run and (additions.changes or additions.entries):
            added = _write(view, additions)
    report.added += [view.shown(change.path) for change in added if not change.path.startswith(STATE)]
    pass_on_notices(view, report)


def _choose_additions(view: View, unpacked: Unpacked, file: FilePath, report: Imported) -> _Additions:
    """Decide for each path whether it goes in, and say in `report` why the others do not."""
    marks = intact_marks(view.notebook)
    with open_history(view.notebook) as history:
        recorded = history.latest_versions()

    additions = _Additions(changes=[], entries=[])
    room = _SPARE_ROOM + _MAX_GROWTH * sum(map(_stored_size, unpacked.history.values()))
    for path in sorted(unpacked.notes.keys() | unpacked.history.keys()):
        try:
            change, entries, is_forgotten = _prepare(view, unpacked, path, room, marks)
            on_disk = view.notebook.bytes_at(path)
        except NotebookError as error:
            report.problems.append(f"{file}, {path[:_MAX_SHOWN_PATH]}: {error}")
            continue
        if is_forgotten:
            report.forgotten += 1
        elif on_disk is None and path not in recorded:
            additions.entries.extend(entries)
            room -= _stored_size(entries)
            if change is not None:
                additions.changes.append(change)
        elif change is not None:
            _report_used_path(change, on_disk, file, report)
    return additions


def _report_used_path(change: Change, on_disk: bytes | None, file: FilePath, report: Imported) -> None:
    """The note is known if it is there already, or if its path's note was since removed."""
    if on_disk is None or on_disk == change.data:
        report.known += 1
    else:
        report.problems.append(f"{file}, {change.path}: another note is at that path; move it away, and import again")


def _stored_size(entries: list[Entry]) -> int:
    return sum(len(entry.content) for entry in entries)


def _prepare(view: View, unpacked: Unpacked, path: str, room: int, marks: Marks) -> _Arrival:
    """Raises a NotebookError if the path or its note may not be written, or if one of its versions is not a note.

    It also does if the path's history would take more than `room` bytes.
    """
    data = unpacked.notes[path].data if path in unpacked.notes else None
    exported = unpacked.history.get(path, [])
    is_forgotten = False
    for one in chain([data], (version.data for version in past_versions(exported))):
        if one is not None and is_forgotten_version(marks, path, Document(one)):
            is_forgotten = True

    _check_path(view, path)
    entries = _stored_afresh(_history_as_ours(view, exported, unpacked.owner), room)
    change = None
    if data is not None:
        data = _as_ours(view, data, unpacked.owner)
        # Screened as a change to itself, a note may keep a secret that a person typed into it.
        screened = saving.screen(view, path, data, Document(data), named=True)
        # A note with no date of its own is dated by its file.
        time = min(max(unpacked.notes[path].time, 0), _LATEST_FILE_TIME)
        change = screened._replace(before=None, time=time)
    return _Arrival(change=change, entries=entries, is_forgotten=is_forgotten)


def _check_path(view: View, path: str) -> None:
    if path.startswith(STATE) and not path.startswith(REVIEW):
        raise InvalidInput("an export holds no such file")
    view.notebook.locate(path)  # raises for a path that cannot name a note in this notebook


def _history_as_ours(view: View, exported: list[Entry], former_owner: str) -> Iterator[PastVersion]:
    """Give a path's history to this notebook's owner. That changes the bytes, and so the hashes that entries name."""
    new_hash: dict[str | None, str | None] = {}
    for entry, data in past_versions(exported):
        new_hash[entry.after] = None if data is None else version_of(_as_ours(view, data, former_owner))
    # Decoding twice spares holding every version. An entry's `before` may be a version that only a later one holds.
    for entry, data in past_versions(exported):
        if data is not None and new_hash[entry.after] != entry.after:
            data = _as_ours(view, data, former_owner)
        yield PastVersion(entry._replace(before=new_hash.get(entry.before), after=new_hash[entry.after]), data)


def _stored_afresh(versions: Iterator[PastVersion], room: int) -> list[Entry]:
    entries = []
    for entry in chained(versions):
        room -= len(entry.content)
        if room < 0:
            raise TooLarge("its history grows far beyond its size in the export; export it again")
        entries.append(entry)
    return entries


def _as_ours(view: View, data: bytes, former_owner: str) -> bytes:
    """Name this notebook's owner in a header that names the export's owner alone."""
    document = Document(data)
    if former_owner == view.owner or document.fields.owners != (former_owner,):
        return data
    return document.revised(set_fields(document.text, {"owner": view.owner}))


def _write(view: View, additions: _Additions) -> list[Change]:
    """Write and index the additions, and return the changes that went in."""
    missed = adopt(view.notebook, additions.changes, additions.entries)
    written = [change for change in additions.changes if change not in missed]
    with storage_errors(view.notebook.label):
        if not all(_has_its_time(view, change) for change in written):
            view.tell(f"{view.notebook.label} keeps no file times, so notes with no date of their own are dated today")
    saving.reindex(view, [change.path for change in written])
    return written


def _has_its_time(view: View, change: Change) -> bool:
    on_disk = os.stat(view.notebook.locate(change.path)).st_mtime
    return change.time is None or abs(on_disk - change.time) <= _TIME_PRECISION
