"""How a watcher tells other processes on this machine that it is live and has caught up."""

import os
import sys
import time
from functools import lru_cache
from typing import Any

from notebook_memory.store.cache import Place, private_folder, read_json, write_json
from notebook_memory.store.files import names_in, remove

BEAT_SECONDS = 0.4
CAUGHT_UP_SECONDS = 1.0  # a busy watcher misses its beat, and searches then scan for themselves
_ALIVE_SECONDS = 120.0


def _folder(place: Place) -> str:
    return f"{place.folder}{os.sep}watchers"


class Heartbeat:
    def __init__(self, place: Place) -> None:
        self._folder = _folder(place)
        self._file = os.path.join(self._folder, f"{os.urandom(4).hex()}.json")
        self._said: dict[str, Any] = {}
        for name in names_in(self._folder):
            if name.endswith(".json") and not _state(os.path.join(self._folder, name), 86_400):
                remove(os.path.join(self._folder, name))

    def beat(self, **state: object) -> None:
        if state == self._said and os.path.exists(self._file):
            os.utime(self._file)
        else:
            private_folder(self._folder)
            write_json(self._file, {"pid": os.getpid(), **state})
            self._said = state

    def stop(self) -> None:
        remove(self._file)


@lru_cache(maxsize=8)
def _read(path: str, _changed: int, _inode: int) -> dict[str, Any]:
    return read_json(path)


def _state(path: str, within: float) -> dict[str, Any]:
    try:
        info = os.stat(path)
        state = _read(path, info.st_mtime_ns, info.st_ino)
        if sys.platform != "win32":  # where signal 0 would interrupt the process
            os.kill(state["pid"], 0)
    except (OSError, LookupError, TypeError):
        return {}
    return state if abs(time.time() - info.st_mtime) < within else {}


def watchers(place: Place, within: float = _ALIVE_SECONDS) -> list[dict[str, Any]]:
    """What each living watcher of this folder last said."""
    folder = _folder(place)
    return [state for name in names_in(folder) if (state := _state(f"{folder}{os.sep}{name}", within))]
