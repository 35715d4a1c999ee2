"""Walk a notebook and note each file's size, times and inode."""

import os
import stat
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from notebook_memory.errors import InvalidPath
from notebook_memory.store import system
from notebook_memory.store.exclusions import Exclusions
from notebook_memory.store.notebook import Notebook
from notebook_memory.store.paths import (
    MAX_PATH_BYTES,
    NOT_DOWNLOADED,
    is_hidden,
    is_note_name,
    is_safe_name,
    note_behind,
)
from notebook_memory.store.spelling import Speller

_INT64 = (1 << 63) - 1
_SECOND = 1_000_000_000  # nanoseconds
_FINE_TICK = _SECOND // 50
_COARSE_TICK = 2 * _SECOND  # on a disk that keeps only whole seconds
_SURELY_SHORT = MAX_PATH_BYTES // 4  # characters, of at most four bytes each
_new_tuple = tuple.__new__  # builds a named tuple in half the time, which counts once for every file of a scan


class FileState(NamedTuple):
    """What changes when a file does. Times are in nanoseconds."""

    size: int
    modified: int
    changed: int  # its ctime, which no editor can set back; on Windows its mtime again
    inode: int


class Skipped(NamedTuple):
    """A file or folder that a scan left out."""

    path: str
    why: str


class Scan(NamedTuple):
    """The notes of a notebook by their paths, and what was left out."""

    files: dict[str, FileState]
    skipped: list[Skipped]


class Census(NamedTuple):
    """Every note of a notebook, also those that are in no index."""

    notes: set[str]  # with the excluded ones, and those that iCloud has not downloaded
    skipped: list[Skipped]
    excluded: dict[str, str]  # a note -> what it is among
    generated: list[str]  # environments and caches, each with a "/" at its end


def state_of(info: os.stat_result) -> FileState:
    """The state of the file that `info` describes."""
    # On Windows, a path's ctime is when its file was made, while that of an open file may be when it last changed.
    changed = info.st_mtime_ns if system.IS_WINDOWS else info.st_ctime_ns
    state = (info.st_size, info.st_mtime_ns & _INT64, changed & _INT64, info.st_ino & _INT64)
    return _new_tuple(FileState, state)


def was_just_saved(state: FileState) -> bool:
    """Whether the file was saved within the clock's last tick, so that it could change again with the same state."""
    tick = _FINE_TICK if state.changed % _SECOND else _COARSE_TICK
    return abs(time.time_ns() - state.changed) < tick


def scan(notebook: Notebook) -> Scan:
    """List every note that belongs in the index. No note is opened, and no link is followed."""
    rules = Exclusions(notebook)
    walk = _Walk(notebook.root, rules, enters_excluded=False)
    walk.run()
    return Scan(walk.files, sorted([*walk.skipped, *map(Skipped._make, rules.problems)]))


def census(notebook: Notebook) -> Census:
    """Like `scan`, but also go into the folders that are excluded."""
    walk = _Walk(notebook.root, Exclusions(notebook), enters_excluded=True)
    walk.run()
    notes = {*walk.files, *walk.excluded, *walk.in_cloud}
    return Census(notes, sorted(walk.skipped), walk.excluded, sorted(walk.generated))


def look_at(notebook: Notebook, paths: Iterable[str]) -> dict[str, FileState]:
    """What a scan would say of just these paths."""
    files = {}
    rules = Exclusions(notebook)
    speller = Speller(notebook.root)
    for path in paths:
        try:
            info = os.lstat(notebook.locate(path))
        except (OSError, InvalidPath):
            continue
        is_left_out = rules.ignores(path) or rules.excluded_as(path)
        if stat.S_ISREG(info.st_mode) and not is_left_out and speller.spell(path) == path:
            files[path] = state_of(info)
    return files


class _Walk:
    def __init__(self, root: str, rules: Exclusions, *, enters_excluded: bool) -> None:
        self.files: dict[str, FileState] = {}
        self.skipped: list[Skipped] = []
        self.excluded: dict[str, str] = {}
        self.generated: list[str] = []
        self.in_cloud: list[str] = []
        self._root = root
        self._rules = rules
        self._ignored = rules.listed
        self._enters_excluded = enters_excluded
        self._folders = [""]  # still to be listed, each with a "/" at its end

    def run(self) -> None:
        while self._folders:
            folder = self._folders.pop()
            try:
                with _listing(os.path.join(self._root, folder)) as entries:
                    self._add_entries(folder, entries)
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError as error:
                self._skip(folder or ".", f"it cannot be listed ({error.strerror}); check its permissions")

    def _skip(self, path: str, why: str) -> None:
        self.skipped.append(Skipped(path, why))

    def _add_entries(self, folder: str, entries: list[os.DirEntry[str]]) -> None:
        names = [entry.name for entry in entries]
        if self._rules.is_generated(folder, names):
            self.generated.append(folder)
            return
        # One look at all the names spares nearly every file the checks for odd ones.
        longest = len(folder) + max(map(len, names), default=0)
        is_usual = not self._ignored and longest < _SURELY_SHORT and is_safe_name("".join(names))
        add_file = self._add_unless_excluded if self._rules.may_exclude else self._add_file
        for entry, name in zip(entries, names, strict=True):
            if is_usual and name.endswith(".md") and name[0] not in ".~" and entry.is_file(follow_symlinks=False):
                add_file(folder + name, entry)
            else:
                self._add_any(folder + name, entry)

    def _add_unless_excluded(self, path: str, entry: os.DirEntry[str]) -> None:
        if among := self._rules.excluded_as(path):
            self.excluded[path] = among
        else:
            self._add_file(path, entry)

    def _add_file(self, path: str, entry: os.DirEntry[str]) -> None:
        try:
            info = entry.stat(follow_symlinks=False)
            # A listing on Windows has no inodes, so its states would never equal those of the files that were read.
            self.files[path] = state_of(info if info.st_ino else os.lstat(os.path.join(self._root, path)))
        except FileNotFoundError:
            return
        except OSError as error:
            self._skip(path, f"it cannot be read ({error.strerror}); check its permissions")

    def _add_any(self, path: str, entry: os.DirEntry[str]) -> None:
        is_folder = entry.is_dir(follow_symlinks=False)
        if not self._could_hold_notes(path, entry, is_folder):
            if name := note_behind(entry.name):
                self._add_placeholder(path.removesuffix(entry.name) + name)
            return
        if not is_safe_name(entry.name) or len(path.encode()) > MAX_PATH_BYTES:
            why = "its name is too long, not UTF-8, or holds a backslash or control character; rename it"
            self._skip(ascii(path[:200]), why)
        elif is_folder:
            self._folders.append(f"{path}/")
        elif entry.is_file(follow_symlinks=False):
            self._add_unless_excluded(path, entry)
        elif entry.is_symlink():
            self._check_link(path)
        else:
            self._skip(path, "it is a pipe, socket or device, not a file; rename or remove it")

    def _add_placeholder(self, path: str) -> None:
        is_there = os.path.lexists(os.path.join(self._root, path))
        if is_there or not is_safe_name(path) or self._is_passed_over(path):
            return
        self.in_cloud.append(path)
        self._skip(path, NOT_DOWNLOADED)

    def _is_passed_over(self, path: str) -> bool:
        if self._ignored and self._ignored(path):
            return True
        return not self._enters_excluded and self._rules.excluded_as(path) is not None

    def _could_hold_notes(self, path: str, entry: os.DirEntry[str], is_folder: bool) -> bool:
        if is_hidden(entry.name):
            return False
        if is_folder or is_note_name(entry.name):
            return not self._is_passed_over(f"{path}/" if is_folder else path)
        if not entry.is_symlink() or not os.path.isdir(f"{self._root}/{path}"):
            return False
        return not self._is_passed_over(path) and not self._rules.excluded_as(f"{path}/")

    def _check_link(self, path: str) -> None:
        """A link inside the notebook needs nothing, since its target is indexed under its own path."""
        target = os.path.realpath(os.path.join(self._root, path))
        if not (target + os.sep).startswith(self._root + os.sep):
            self._skip(path, "it is a link that leads out of the notebook; copy the file in, or remove the link")
        elif not os.path.exists(target):
            self._skip(path, "it is a link that leads nowhere; remove it")


@contextmanager
def _listing(folder: str) -> Iterator[list[os.DirEntry[str]]]:
    """Through a descriptor where that works, so that each stat need not walk the whole path again."""
    if os.scandir not in os.supports_fd:
        with os.scandir(folder) as entries:
            yield list(entries)
        return
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        with os.scandir(descriptor) as entries:
            yield list(entries)
    finally:
        os.close(descriptor)
