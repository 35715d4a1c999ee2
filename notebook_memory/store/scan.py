"""Walk a notebook and note each file's size, times and inode."""

import os
import stat
import time
from collections.abc import Iterable
from typing import NamedTuple

from notebook_memory.errors import InvalidPath
from notebook_memory.store.notebook import Notebook
from notebook_memory.store.paths import MAX_PATH_BYTES, is_hidden, is_note_name, is_safe_name

FileState = tuple[int, int, int, int]  # size, mtime, ctime, inode
_INT64 = (1 << 63) - 1


class Scan(NamedTuple):
    files: dict[str, FileState]
    skipped: list[tuple[str, str]]  # path, and why


def state_of(info: os.stat_result) -> FileState:
    return info.st_size, info.st_mtime_ns & _INT64, info.st_ctime_ns & _INT64, info.st_ino & _INT64


def settled(state: FileState) -> FileState:
    """A file saved within the clock's last tick can change again unseen; such a state matches no scan."""
    tick = 20_000_000 if state[2] % 1_000_000_000 else 2_000_000_000
    return (state[0], state[1], -1, state[3]) if abs(time.time_ns() - state[2]) < tick else state


def scan(notebook: Notebook) -> Scan:
    files: dict[str, FileState] = {}
    skipped: list[tuple[str, str]] = []
    ignored = notebook.ignored()
    folders = [""]
    while folders:
        folder = folders.pop()
        try:
            with os.scandir(os.path.join(notebook.root, folder)) as listing:
                entries = list(listing)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError as error:
            skipped.append((folder or ".", f"the folder cannot be read ({error.strerror}); check its permissions"))
            continue
        for entry in entries:
            name = entry.name
            path = folder + name
            is_folder = entry.is_dir(follow_symlinks=False)
            if is_hidden(name) or (ignored and ignored(path + "/" * is_folder)):
                continue
            if not (is_folder or is_note_name(name) or (entry.is_symlink() and os.path.isdir(entry.path))):
                continue
            if not is_safe_name(name) or (len(path) > 250 and len(path.encode()) > MAX_PATH_BYTES):
                why = "its name is too long, not UTF-8, or holds a backslash or control character; rename it"
                skipped.append((ascii(path[:200]), why))
            elif is_folder:
                folders.append(path + "/")
            elif not entry.is_file(follow_symlinks=False):
                skipped += _not_a_file(notebook, path, entry.is_symlink())
            else:
                try:
                    files[path] = state_of(entry.stat(follow_symlinks=False))
                except FileNotFoundError:
                    continue
                except OSError as error:
                    skipped.append((path, f"it cannot be read ({error.strerror}); check its permissions"))
    return Scan(files, sorted(skipped))


def _not_a_file(notebook: Notebook, path: str, is_link: bool) -> list[tuple[str, str]]:
    if not is_link:
        return [(path, "it is a pipe, socket or device, not a file; rename or remove it")]
    target = os.path.realpath(os.path.join(notebook.root, path))
    if not (target + os.sep).startswith(notebook.root + os.sep):
        return [(path, "it is a link that leads out of the notebook; copy the file in, or remove the link")]
    # A link inside the notebook is indexed under its target's path.
    return [] if os.path.exists(target) else [(path, "it is a link that leads nowhere; remove it")]


def look_at(notebook: Notebook, paths: Iterable[str]) -> dict[str, FileState]:
    """What a scan would say of just these paths."""
    files = {}
    ignored = notebook.ignored()
    for path in paths:
        try:
            info = os.lstat(notebook.locate(path))
        except (OSError, InvalidPath):
            continue
        if stat.S_ISREG(info.st_mode) and not (ignored and ignored(path)):
            files[path] = state_of(info)
    return files
