"""The local cache: one folder for each place that a notebook or drive was opened at."""

import hashlib
import json
import os
import shutil
from typing import Any

from notebook_memory.errors import StorageError
from notebook_memory.store.files import names_in, storage_errors


def cache_root() -> str:
    if given := os.environ.get("NOTEBOOK_CACHE"):
        return os.path.abspath(os.path.expanduser(given))
    import platformdirs

    return platformdirs.user_cache_dir("notebook-memory", appauthor=False)


def private_folder(folder: str) -> str:
    if not os.path.isdir(folder):
        try:
            if not os.path.isdir(parent := os.path.dirname(folder)):
                private_folder(parent)
            os.makedirs(folder, mode=0o700, exist_ok=True)
        except OSError as error:
            raise StorageError(
                f"{folder}: the cache cannot be made ({error.strerror}); set NOTEBOOK_CACHE to a writable local folder"
            ) from error
    return folder


def write_json(path: str, value: object) -> None:
    """Atomic but not flushed: whatever is in the cache can be made again."""
    temporary = f"{path}.{os.urandom(4).hex()}.tmp"
    with open(temporary, "w", encoding="utf-8") as file:
        file.write(json.dumps(value))
    os.replace(temporary, path)


def read_json(path: str) -> dict[str, Any]:
    """Empty where the file is missing or damaged."""
    try:
        with open(path, "rb") as file:
            value = json.loads(file.read())
    except (OSError, ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def destroy(folder: str) -> None:
    # Another process may still be adding a file to it, or removing it too.
    for _ in range(5):
        shutil.rmtree(folder, ignore_errors=True)
        if not os.path.lexists(folder):
            return
    raise StorageError(f"{folder}: this part of the cache cannot be removed; stop what uses it and delete it")


class Place:
    """What this machine keeps about one folder."""

    def __init__(self, root: str, cache: str) -> None:
        self.root = root
        self.cache = cache
        self.folder = os.path.join(cache, "places", hashlib.sha256(os.fsencode(root)).hexdigest()[:24])

    def facts(self) -> dict[str, Any]:
        return read_json(os.path.join(self.folder, "place.json"))

    def record(self, **facts: object) -> None:
        known = self.facts()
        if (merged := {**known, "root": self.root, **facts}) != known:
            with storage_errors(self.folder):
                write_json(os.path.join(private_folder(self.folder), "place.json"), merged)

    def purge(self, keep: str | None = None) -> None:
        """Destroy the derived state of every epoch but `keep`."""
        for name in names_in(self.folder):
            if name.startswith("epoch-") and name != keep:
                destroy(os.path.join(self.folder, name))

    def purge_with_twins(self, notebook_id: str) -> None:
        """Also where the same notes were opened by another path: a bind mount, a former place, a folder above."""
        self.purge()
        for name in names_in(places := os.path.dirname(self.folder)):
            facts = read_json(os.path.join(places, name, "place.json"))
            root = str(facts.get("root", ""))
            nested = (root + os.sep).startswith(self.root + os.sep) or self.root.startswith(root + os.sep)
            if root and (facts.get("id") == notebook_id or nested or not os.path.isdir(root)):
                Place(root, self.cache).purge()
