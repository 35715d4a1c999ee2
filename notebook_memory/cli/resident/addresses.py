"""Where residents' sockets are: in one private folder of the cache, and named by their drive."""

import os
import stat
import sys

SUFFIX = ".sock"
_OPEN_FILES = "/proc/self/fd"
_FOR_OTHERS = stat.S_IRWXG | stat.S_IRWXO


def is_possible() -> bool:
    """Whether this system has such sockets, and the user has not turned them off."""
    return sys.platform != "win32" and os.environ.get("NOTEBOOK_RESIDENT", "").lower() != "off"


def sockets_folder() -> str:
    """The folder's path. This does without platformdirs, which takes as long to import as a resident to answer."""
    if given := os.environ.get("NOTEBOOK_CACHE"):
        return os.path.abspath(os.path.join(os.path.expanduser(given), "residents"))
    usual = "~/Library/Caches" if sys.platform == "darwin" else "~/.cache"
    caches = os.environ.get("XDG_CACHE_HOME", "").strip() or os.path.expanduser(usual)
    return os.path.abspath(os.path.join(caches, "notebook-memory", "residents"))


def prefix_for(drive: str) -> str:
    """How the names of a drive's sockets start, by whichever path it is reached. Raises OSError if it is not there."""
    info = os.stat(drive)
    return f"{info.st_dev:x}-{info.st_ino:x}-"


class SocketsFolder:
    """The folder, held open for a `with` block. Raises OSError if it is missing, or is not this user's alone."""

    def __init__(self) -> None:
        self.path = sockets_folder()
        self._descriptor = os.open(self.path, os.O_RDONLY | os.O_DIRECTORY)
        info = os.fstat(self._descriptor)
        if info.st_uid != os.geteuid() or info.st_mode & _FOR_OTHERS:
            os.close(self._descriptor)
            raise PermissionError("it is open to other users; delete it")

    def __enter__(self) -> "SocketsFolder":
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self._descriptor)

    def names(self, prefix: str = "") -> list[str]:
        """The names of the sockets that start so."""
        names = os.listdir(self._descriptor)
        return sorted(name for name in names if name.startswith(prefix) and name.endswith(SUFFIX))

    def address(self, name: str) -> str:
        """A path to one of them. A socket's may have only about 100 bytes, so it goes by the descriptor if it can."""
        short = f"{_OPEN_FILES}/{self._descriptor}"
        return os.path.join(short if os.path.isdir(short) else self.path, name)
