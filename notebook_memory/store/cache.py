"""The local cache: one folder for each place that a notebook or drive was opened at."""

import hashlib
import json
import os
import shutil
from contextlib import suppress
from typing import Any

from notebook_memory.errors import StorageError
from notebook_memory.store import system
from notebook_memory.store.files import names_in, remove, rename, storage_errors

_CREATE_ATTEMPTS = 5
_FACTS_FILE = "place.json"
_EPOCH = "epoch-"


def cache_root() -> str:
    """Return the cache's folder: `NOTEBOOK_CACHE` if it is set, or else the system's usual one for this user."""
    if given := os.environ.get("NOTEBOOK_CACHE"):
        return os.path.abspath(os.path.expanduser(given))
    import platformdirs

    return platformdirs.user_cache_dir("notebook-memory", appauthor=False)


def private_folder(folder: str) -> str:
    """Make a folder and its missing parents, open to this user alone, and return it. Raises StorageError on failure."""
    if os.path.isdir(folder):
        return folder
    try:
        # `makedirs` would give the mode to the last folder only.
        for attempts_left in reversed(range(_CREATE_ATTEMPTS)):
            private_folder(os.path.dirname(folder))
            try:
                os.makedirs(folder, mode=0o700, exist_ok=True)
                break
            except (FileNotFoundError, FileExistsError):  # another process is destroying a folder above it
                if not attempts_left:
                    raise
    except OSError as error:
        raise StorageError(
            f"{folder}: the cache cannot be made ({error.strerror}); set NOTEBOOK_CACHE to a writable local folder"
        ) from error
    return folder


def write_json(path: str, value: object, *, private: bool = False) -> None:
    """Write a JSON file atomically but without a flush: whatever is in the cache can be made again."""
    temporary = f"{path}.{os.urandom(4).hex()}.tmp"
    mode = 0o600 if private else 0o666
    with open(temporary, "w", encoding="utf-8", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        file.write(json.dumps(value))
    rename(temporary, path)


def read_json(path: str) -> dict[str, Any]:
    """Return the JSON object in a file, or an empty one where the file is missing or damaged."""
    try:
        with open(path, "rb") as file:
            value = json.loads(file.read())
    except (OSError, ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def destroy(folder: str) -> None:
    """Remove a folder of the cache with all that it holds. Raises StorageError if it will not go."""
    # Another process may still be adding a file to it, or removing it too. On Windows one may be reading it.
    for _ in system.attempts():
        shutil.rmtree(folder, ignore_errors=True)
        if not os.path.lexists(folder):
            return
    raise StorageError(f"{folder}: this part of the cache cannot be removed; stop what uses it and delete it")


class Place:
    """What this machine keeps about one folder: a few facts, and the derived state of each epoch.

    A folder that is opened `without` some of its subfolders has other notes, and so a place of its own.
    """

    def __init__(self, root: str, cache: str, without: tuple[str, ...] = ()) -> None:
        self.root = root
        self.cache = cache
        key = os.fsencode("\0".join((root, *without)))
        self.folder = os.path.join(cache, "places", hashlib.sha256(key).hexdigest()[:24])

    def facts(self) -> dict[str, Any]:
        """Return what `record` has kept, such as the notebook's id or that its mount has no rename."""
        return read_json(os.path.join(self.folder, _FACTS_FILE))

    def record(self, **facts: object) -> None:
        """Keep these facts and the folder's path beside the known ones. Nothing is written unless something is new."""
        known = self.facts()
        merged = {**known, "root": self.root, **facts}
        if merged != known:
            # The folder goes when its notebook is removed, and the facts are then no longer true.
            with storage_errors(self.folder), suppress(FileNotFoundError):
                write_json(os.path.join(private_folder(self.folder), _FACTS_FILE), merged)

    def discard(self) -> None:
        """Destroy all of it, the facts first, since they have the folder's path."""
        with storage_errors(self.folder):
            remove(os.path.join(self.folder, _FACTS_FILE))
        shutil.rmtree(self.folder, ignore_errors=True)

    def destroy_with_twins(self) -> None:
        """Destroy all of it, and that of the folders in it and of those with its name that are gone."""
        places = os.path.dirname(self.folder)
        for name in names_in(places):
            root = str(read_json(os.path.join(places, name, _FACTS_FILE)).get("root", ""))
            is_inside = (root + os.sep).startswith(self.root + os.sep)
            is_former = os.path.basename(root) == os.path.basename(self.root) and not os.path.isdir(root)
            if is_inside or is_former:
                destroy(os.path.join(places, name))
        destroy(self.folder)

    def epoch_folder(self, epoch: str) -> str:
        """Return where the derived state of an epoch is, which need not exist."""
        return f"{self.folder}{os.sep}{_EPOCH}{epoch}"

    def purge(self, keep: str | None = None) -> None:
        """Destroy the derived state of every epoch but `keep`, which first takes over what was left for it."""
        _purge(self.folder, keep)

    def purge_with_twins(self, notebook_id: str, keep: str | None = None) -> None:
        """Destroy the derived state here, and wherever the same notes may have been opened by another path.

        That is a bind mount, which has the same id; a folder above or below; or a former place, which is gone.
        That of the epoch `keep` stays, but only here.
        """
        self.purge(keep)
        places = os.path.dirname(self.folder)
        for name in names_in(places):
            facts = read_json(os.path.join(places, name, _FACTS_FILE))
            root = str(facts.get("root", ""))
            if not root or name == os.path.basename(self.folder):
                continue
            has_same_id = facts.get("id") == notebook_id
            is_nested = (root + os.sep).startswith(self.root + os.sep) or self.root.startswith(root + os.sep)
            if has_same_id or is_nested or not os.path.isdir(root):
                _purge(os.path.join(places, name))


def leave_for_epoch(folder: str, epoch: str) -> None:
    """Have a folder inside that of the present epoch become the folder of a coming one, once that has begun."""
    _move_if_possible(folder, os.path.join(os.path.dirname(folder), f"{_EPOCH}{epoch}"))


def _move_if_possible(source: str, target: str) -> None:
    # There may be nothing to move, or another process came first. What stays behind is destroyed, and derived again.
    with suppress(OSError):
        rename(source, target)


def _purge(place_folder: str, keep: str | None = None) -> None:
    kept = f"{_EPOCH}{keep}" if keep else None
    for name in names_in(place_folder):
        if name.startswith(_EPOCH) and name != kept:
            if kept:
                _move_if_possible(os.path.join(place_folder, name, kept), os.path.join(place_folder, kept))
            _destroy_epoch(os.path.join(place_folder, name))


def _destroy_epoch(folder: str) -> None:
    try:
        destroy(folder)
    except StorageError:
        raise StorageError(
            f"{folder}: this part of the cache cannot be removed, and may still hold forgotten text; "
            "close the programs that use it and try again, or delete it"
        ) from None
