"""The log of what went wrong in coding agents' hooks. It is in the cache, since the drive may be what is wrong.

Each entry is a file of its own, so that a hook at its deadline waits for no lock. None holds a prompt or a note's text.
"""

import hashlib
import os
import time
from collections.abc import Iterable
from typing import NamedTuple

from notebook_memory.store.cache import cache_root, private_folder, read_json, write_json
from notebook_memory.store.files import names_in, remove
from notebook_memory.store.hook_run import Hook as Hook

KEEP_SECONDS = 14 * 24 * 60 * 60
_MAX_ENTRIES = 50
_MAX_CAUSE = 600  # characters


class Entry(NamedTuple):
    """One cause that has kept hooks from their work, or has lessened it."""

    hook: Hook
    cause: str  # with the next step
    is_failure: bool
    at: float  # when it last happened
    times: int
    shown_from: int  # it is worth telling once it has happened so many times
    mended_at: float  # when a hook first worked after it, or 0


class Notice(NamedTuple):
    """A way in which a hook that worked gave less than it might."""

    cause: str
    shown_from: int = 1


def log_failure(hook: Hook, cause: str) -> None:
    """Log that a hook did not do its work. Raises StorageError or OSError if the cache refuses."""
    _count(hook, Notice(cause), is_failure=True)


def log_success(hook: Hook, notices: Iterable[Notice]) -> None:
    """Mark the failures that this run shows to be over, and put its notices in place of those of earlier runs."""
    current = {_count(hook, notice, is_failure=False) for notice in notices}
    for file, entry in _entries_by_file().items():
        if time.time() - entry.at > KEEP_SECONDS:
            remove(file)
        elif file in current or not hook.covers(entry.hook):
            continue
        elif entry.is_failure and not entry.mended_at:
            _write(file, entry._replace(mended_at=time.time()))
        elif not entry.is_failure and entry.hook.agent == hook.agent:
            remove(file)


def entries() -> list[Entry]:
    """Every entry, whoever's it is, the latest first."""
    return list(_entries_by_file().values())


def remove_entries(drive: str, owner: str) -> None:
    """Remove the entries of an owner on a drive, and theirs from hooks that never got as far as a drive."""
    for file, entry in _entries_by_file().items():
        if entry.hook.owner == owner and entry.hook.drive in ("", drive):
            remove(file)


def _folder() -> str:
    return os.path.join(cache_root(), "hooks", "log")


def _count(hook: Hook, notice: Notice, *, is_failure: bool) -> str:
    """Add an entry, or count one more of an equal one. Returns its file."""
    cause = notice.cause[:_MAX_CAUSE]
    name = hashlib.sha256(ascii((hook, cause)).encode()).hexdigest()[:24]
    file = os.path.join(private_folder(_folder()), f"{name}.json")
    earlier = _read(file)
    times = earlier.times + 1 if earlier else 1
    _write(file, Entry(hook, cause, is_failure, time.time(), times, notice.shown_from, mended_at=0))
    if earlier is None:
        for oldest in list(_entries_by_file())[_MAX_ENTRIES:]:
            remove(oldest)
    return file


def _entries_by_file() -> dict[str, Entry]:
    folder = _folder()
    try:
        files = [os.path.join(folder, name) for name in names_in(folder) if name.endswith(".json")]
    except PermissionError:
        return {}
    found = [(file, entry) for file in files if (entry := _read(file))]
    return dict(sorted(found, key=lambda pair: pair[1].at, reverse=True))


def _write(file: str, entry: Entry) -> None:
    write_json(file, entry._asdict() | {"hook": entry.hook._asdict()}, private=True)


def _read(file: str) -> Entry | None:
    """Return None for a file that is missing or damaged."""
    fields = read_json(file)
    try:
        return Entry(
            hook=Hook(**fields["hook"]),
            cause=str(fields["cause"]),
            is_failure=bool(fields["is_failure"]),
            at=float(fields["at"]),
            times=int(fields["times"]),
            shown_from=int(fields["shown_from"]),
            mended_at=float(fields["mended_at"]),
        )
    except (LookupError, TypeError, ValueError):
        return None
