"""Walk a notebook and note each file's size, times and inode."""

import os
import stat
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from notebook_memory.errors import InvalidPath
from notebook_memory.store.notebook import Notebook
from notebook_memory.store.paths import MAX_PATH_BYTES, Ignore, is_hidden, is_note_name, is_safe_name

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
    found, ignored = Scan({}, []), notebook.ignored()
    folders = [""]
    while folders:
        folder = folders.pop()
        try:
            with _listing(os.path.join(notebook.root, folder)) as entries:
                # One look at all the names spares nearly every file the checks for odd ones.
                names = [entry.name for entry in entries]
                usual = (
                    not ignored and is_safe_name("".join(names)) and len(folder) + max(map(len, names), default=0) < 250
                )
                for entry, name in zip(entries, names, strict=True):
                    if usual and name.endswith(".md") and name[0] not in ".~" and entry.is_file(follow_symlinks=False):
                        _add_file(found, folder + name, entry)
                    elif _add_other(notebook, found, folder + name, entry, ignored):
                        folders.append(f"{folder}{name}/")
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError as error:
            found.skipped.append((folder or ".", f"it cannot be listed ({error.strerror}); check its permissions"))
    found.skipped.sort()
    return found


@contextmanager
def _listing(folder: str) -> Iterator[list[os.DirEntry[str]]]:
    """Through a descriptor where that works, so that each stat need not walk the whole path again."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY) if os.scandir in os.supports_fd else None
    try:
        with os.scandir(folder if descriptor is None else descriptor) as entries:
            yield list(entries)
    finally:
        if descriptor is not None:
            os.close(descriptor)


def _add_file(found: Scan, path: str, entry: os.DirEntry[str]) -> None:
    try:
        found.files[path] = state_of(entry.stat(follow_symlinks=False))
    except FileNotFoundError:
        return
    except OSError as error:
        found.skipped.append((path, f"it cannot be read ({error.strerror}); check its permissions"))


def _add_other(notebook: Notebook, found: Scan, path: str, entry: os.DirEntry[str], ignored: Ignore | None) -> bool:
    """Returns whether it is a folder to go into."""
    name, is_folder = entry.name, entry.is_dir(follow_symlinks=False)
    if is_hidden(name) or (ignored and ignored(path + "/" * is_folder)):
        return False
    if not (is_folder or is_note_name(name) or (entry.is_symlink() and os.path.isdir(f"{notebook.root}/{path}"))):
        return False
    if not is_safe_name(name) or len(path.encode()) > MAX_PATH_BYTES:
        why = "its name is too long, not UTF-8, or holds a backslash or control character; rename it"
        found.skipped.append((ascii(path[:200]), why))
        return False
    if entry.is_file(follow_symlinks=False):
        _add_file(found, path, entry)
    elif not is_folder:
        found.skipped.extend(_not_a_file(notebook, path, entry.is_symlink()))
    return is_folder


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
