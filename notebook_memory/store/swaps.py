"""Put changes on disk, each only if its file is still at the version that it was made for."""

import os
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from notebook_memory.errors import InvalidInput, InvalidPath
from notebook_memory.notes.document import MAX_NOTE_BYTES, version_of
from notebook_memory.store import files
from notebook_memory.store.notebook import Notebook


class Change(NamedTuple):
    path: str
    before: str | None  # the version that must be there; None for no file
    data: bytes | None  # None removes the file

    @property
    def after(self) -> str | None:
        return None if self.data is None else version_of(self.data)


def _version_at(full: str) -> str | None:
    try:
        data = files.read_if_there(full, MAX_NOTE_BYTES)
    except InvalidInput:
        return "not a note"
    return None if data is None else version_of(data)


def can_rename(notebook: Notebook) -> bool:
    probe = os.path.join(notebook.state_folder("tmp"), "probe")
    files.write_synced(probe, b"")
    works = files.move_into_place(probe, probe + "d")
    files.remove(probe + "d")
    notebook.place.record(no_rename=not works)
    return works


def clear_staging(notebook: Notebook) -> None:
    for name in files.names_in(folder := notebook.state("tmp")):
        files.remove(os.path.join(folder, name))


class Staged:
    """Changes whose bytes are all on disk already, so that a full disk stops them before the first swap."""

    def __init__(self, notebook: Notebook, changes: Sequence[Change]) -> None:
        self._notebook = notebook
        self._folder = notebook.state_folder("tmp")
        self._temporary: dict[Change, str] = {}
        self._touched: set[str] = set()
        for change in changes:
            full = notebook.locate(change.path)
            self._temporary[change] = temporary = os.path.join(self._folder, os.urandom(8).hex())
            if change.data is not None:
                self._make_parents(change.path)
                files.write_synced(temporary, change.data, os.lstat(full) if os.path.lexists(full) else None)

    def _make_parents(self, path: str) -> None:
        folder = self._notebook.root
        for part in path.split("/")[:-1]:
            if not os.path.isdir(folder := os.path.join(folder, part)):
                files.make_folder(folder)
                if not os.path.isdir(folder):
                    raise InvalidPath(f'{self._notebook.prefix}{path}: "{part}" is a file; choose another folder')

    def apply(self, changes: Sequence[Change], *, resuming: bool = False) -> list[Change]:
        """New files first. Nothing is removed unless every write went in. Returns what is now on disk."""
        done = []
        for change in (change for change in changes if change.data is not None):
            if self._swap(change, resuming):
                done.append(change)
        if removals := [change for change in changes if change.data is None]:
            if len(done) + len(removals) < len(changes):
                return done
            if done:
                self.flush()
            done += [change for change in removals if self._swap(change, resuming)]
        return done

    def flush(self) -> None:
        while self._touched:
            with suppress(FileNotFoundError):
                files.sync_folder(self._touched.pop())

    def _swap(self, change: Change, resuming: bool) -> bool:
        full, temporary = self._notebook.locate(change.path), self._temporary[change]
        self._touched.add(os.path.dirname(full))
        found = _version_at(full)
        if found != change.before:
            if resuming and found != change.after and self._is_torn(change):
                files.move_into_place(temporary, full)
                return True
            return resuming and found == change.after
        try:
            return self._replace(change, temporary, full) if change.data is not None else _take(change, full, temporary)
        except (FileExistsError, FileNotFoundError):
            return False  # an editor made or removed the file in this instant

    def _replace(self, change: Change, temporary: str, full: str) -> bool:
        if not files.rename_with(files.EXCHANGE if change.before else files.NO_REPLACE, temporary, full):
            if not files.move_into_place(temporary, full):
                self._notebook.place.record(no_rename=True)
        elif change.before and _version_at(temporary) != change.before:
            files.rename_with(files.EXCHANGE, temporary, full)
            return False
        return True

    def _is_torn(self, change: Change) -> bool:
        """Where there is no rename, a crash can leave the first part of the new bytes."""
        found = self._notebook.bytes_at(change.path)
        return found is not None and (change.data or b"").startswith(found) and not can_rename(self._notebook)


def _take(change: Change, full: str, aside: str) -> bool:
    if not files.rename_with(files.NO_REPLACE, full, aside):
        os.unlink(full)
    elif _version_at(aside) != change.before:
        files.rename_with(files.NO_REPLACE, aside, full)
        return False
    return True
