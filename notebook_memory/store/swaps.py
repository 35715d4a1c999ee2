"""Put changes on disk, each only if its file is still at the version that it was made for.

The notebook's lock does not hold back a person's editor. So, where the system can, a file is swapped out in one step,
checked once more, and swapped back if it was saved in that instant.
"""

import os
from collections.abc import Sequence
from contextlib import suppress
from enum import Enum
from typing import NamedTuple

from notebook_memory.errors import InvalidInput, InvalidPath
from notebook_memory.notes.document import MAX_NOTE_BYTES, version_of
from notebook_memory.store import files
from notebook_memory.store.notebook import Notebook
from notebook_memory.store.respelling import Respelling, respell, respellings_in


class Change(NamedTuple):
    """New bytes for one path, or its removal, with the version that must be there before."""

    path: str
    before: str | None  # the version that must be there; None for no file
    data: bytes | None  # None removes the file
    time: float | None = None  # the new file's time, in seconds since 1970; None for now

    @property
    def after(self) -> str | None:
        """The version that the change leaves, or None for a removal."""
        return None if self.data is None else version_of(self.data)


class _NoVersion(Enum):
    NOT_A_NOTE = "a folder, pipe or device, or a file over the limit"


def _version_at(full_path: str) -> str | _NoVersion | None:
    """Return None where there is no file."""
    try:
        data = files.read_if_there(full_path, MAX_NOTE_BYTES)
    except InvalidInput:
        return _NoVersion.NOT_A_NOTE
    return None if data is None else version_of(data)


def _set_time(full_path: str, change: Change) -> None:
    if change.time is not None:
        # A mount that keeps no times must not stop the change, or its pending record would stop every later writer.
        with suppress(OSError):
            os.utime(full_path, (change.time, change.time))


def can_rename(notebook: Notebook) -> bool:
    """Try whether the notebook's mount can rename a file, and keep the answer for `status` to report."""
    probe = os.path.join(notebook.state_folder("tmp"), "probe")
    moved = probe + "d"
    files.write_synced(probe, b"")
    works = files.move_into_place(probe, moved)
    files.remove(moved)
    notebook.place.record(no_rename=not works)
    return works


def clear_staging(notebook: Notebook) -> None:
    """Empty `.notebook/tmp/`, which holds staged bytes and the old files that were swapped out."""
    folder = notebook.state("tmp")
    for name in files.names_in(folder):
        files.remove(os.path.join(folder, name))


class Staged:
    """Changes whose bytes are all on disk already, so that a full disk stops them before the first swap.

    Making one writes the bytes. Then call `apply` for each commit, and `flush` at the end.
    """

    def __init__(self, notebook: Notebook, changes: Sequence[Change]) -> None:
        self._notebook = notebook
        self._folder = notebook.state_folder("tmp")
        self._temporary: dict[Change, str] = {}
        self._unflushed_folders: set[str] = set()
        for change in changes:
            self._stage(change)

    def _stage(self, change: Change) -> None:
        target = self._notebook.locate(change.path)
        # A removal gets a name too: its file is set aside there.
        temporary = os.path.join(self._folder, os.urandom(8).hex())
        self._temporary[change] = temporary
        if change.data is not None:
            self._make_parents(change.path)
            replaced = os.lstat(target) if os.path.lexists(target) else None
            files.write_synced(temporary, change.data, like=replaced)
            _set_time(temporary, change)

    def _make_parents(self, path: str) -> None:
        folder = self._notebook.root
        for part in path.split("/")[:-1]:
            folder = os.path.join(folder, part)
            if os.path.isdir(folder):
                continue
            files.make_folder(folder)
            if not os.path.isdir(folder):
                raise InvalidPath(f'{self._notebook.prefix}{path}: "{part}" is a file; choose another folder')

    def apply(self, changes: Sequence[Change], *, resuming: bool = False) -> list[Change]:
        """Swap in changes that belong together, and return those that are now on disk.

        Writes come first, and nothing is removed unless every write went in, so that a move or a merge cannot lose
        text. With `resuming`, a change that went in before a crash counts as done.
        """
        done: list[Change] = []
        for move in list(respellings_in(self._notebook, changes)):
            changes = [change for change in changes if change not in move]
            done += self._respell(move, resuming=resuming)
        return done + self._write_then_remove(changes, resuming=resuming)

    def _respell(self, move: Respelling, *, resuming: bool) -> list[Change]:
        """Rename the file, and then give it the new bytes if the move has any. Return the changes that went in."""
        arrival, removal = move
        old = self._notebook.locate(removal.path)
        new = self._notebook.locate(arrival.path)
        if not resuming and _version_at(old) != removal.before:
            return []
        respell(old, new)
        self._unflushed_folders.add(os.path.dirname(new))
        if arrival.after == removal.before:
            return [arrival, removal]
        rewrite = arrival._replace(before=removal.before)
        self._temporary[rewrite] = self._temporary[arrival]
        return [arrival, removal] if self._swap(rewrite, resuming=resuming) else []

    def _write_then_remove(self, changes: Sequence[Change], *, resuming: bool) -> list[Change]:
        writes = [change for change in changes if change.data is not None]
        removals = [change for change in changes if change.data is None]
        written = self._swap_each(writes, resuming=resuming)
        if not removals or len(written) < len(writes):
            return written
        if written:
            self.flush()  # the new files must outlast a power cut before the old ones go
        return written + self._swap_each(removals, resuming=resuming)

    def flush(self) -> None:
        """Make the swaps so far durable, by flushing the folders that they were in."""
        while self._unflushed_folders:
            with suppress(FileNotFoundError):
                files.sync_folder(self._unflushed_folders.pop())

    def _swap_each(self, changes: list[Change], *, resuming: bool) -> list[Change]:
        done = []
        for change in changes:
            if self._swap(change, resuming=resuming):
                done.append(change)
        return done

    def _swap(self, change: Change, *, resuming: bool) -> bool:
        """Return whether the change is on disk afterwards."""
        target = self._notebook.locate(change.path)
        self._unflushed_folders.add(os.path.dirname(target))
        found = _version_at(target)
        if found == change.before:
            try:
                if change.data is None:
                    return self._remove(change, target)
                return self._write(change, target)
            except (FileExistsError, FileNotFoundError):
                return False  # an editor made or removed the file in this instant
        if not resuming:
            return False
        if found != change.after:
            if not self._is_torn(change):
                return False
            files.move_into_place(self._temporary[change], target)
        _set_time(target, change)  # where there is no rename, the crash may have come between the copy and its time
        return True

    def _write(self, change: Change, target: str) -> bool:
        temporary = self._temporary[change]
        flag = files.EXCHANGE if change.before else files.NO_REPLACE
        if not files.rename_with(flag, temporary, target):
            was_renamed = files.move_into_place(temporary, target)
            if not was_renamed:
                _set_time(target, change)
                self._notebook.place.record(no_rename=True)
            return True
        # After an exchange the old file is at `temporary`. If an editor has just saved it, it goes back.
        if change.before and _version_at(temporary) != change.before:
            files.rename_with(files.EXCHANGE, temporary, target)
            return False
        return True

    def _remove(self, change: Change, target: str) -> bool:
        aside = self._temporary[change]
        if not files.rename_with(files.NO_REPLACE, target, aside):
            os.unlink(target)
            return True
        if _version_at(aside) != change.before:  # an editor has just saved it
            files.rename_with(files.NO_REPLACE, aside, target)
            return False
        return True

    def _is_torn(self, change: Change) -> bool:
        """Where there is no rename, a crash can leave the first part of the new bytes."""
        found = self._notebook.bytes_at(change.path)
        if found is None:
            return False
        new_bytes = change.data or b""
        return new_bytes.startswith(found) and not can_rename(self._notebook)
