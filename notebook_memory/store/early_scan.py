"""Scan a notebook on another core while a one-shot command is still importing its libraries.

Such a scan is only good for showing that nothing has changed. If anything has, or the scan fails, the command scans
for itself.
"""

import marshal
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, NamedTuple

from notebook_memory.store.notebook import Notebook
from notebook_memory.store.scan import FileState, Skipped, scan

_STANDARD_STREAMS = 3


class Outline(NamedTuple):
    """Enough of a scan to tell whether it equals another."""

    names: bytes
    states: int

    @classmethod
    def of(cls, files: dict[str, FileState]) -> "Outline":
        """The outline of these files. The hash of whole numbers is the same in every process."""
        return cls("\0".join(files).encode(), hash(tuple(files.values())))


class EarlyScan(NamedTuple):
    """What one found."""

    outline: Outline
    skipped: list[Skipped]


_under_way: dict[object, IO[bytes]] = {}


def is_worthwhile() -> bool:
    """Whether this process can fork safely, has a core to spare, and has its slow imports still ahead of it."""
    if sys.platform != "linux":  # elsewhere, forking is missing or the system's libraries do not allow for it
        return False
    is_starting = "numpy" not in sys.modules and threading.active_count() == 1
    return is_starting and hasattr(os, "fork") and len(os.sched_getaffinity(0)) > 1


@contextmanager
def scanning_early(notebook: Notebook) -> Iterator[None]:
    """Have a child scan the notebook, for `take_early_scan` in the block. The child ends with the block."""
    from_child, to_parent = os.pipe()
    child = None
    with suppress(OSError):  # the system has no process to spare, and the pipe stays empty
        child = os.fork()
    if child == 0:
        try:
            os.close(from_child)
            _report(notebook, to_parent)
        finally:
            os._exit(0)
    os.close(to_parent)
    with open(from_child, "rb") as pipe:
        _under_way[_key(notebook)] = pipe
        try:
            yield
        finally:
            _under_way.clear()
            if child:
                with suppress(ProcessLookupError, ChildProcessError):  # where SIGCHLD is ignored, it leaves no trace
                    if os.waitpid(child, os.WNOHANG) == (0, 0):
                        os.kill(child, signal.SIGKILL)
                        os.waitpid(child, 0)


def take_early_scan(notebook: Notebook) -> EarlyScan | None:
    """Wait for the early scan of this notebook, which is given out once. None if there is none, or it failed."""
    pipe = _under_way.pop(_key(notebook), None)
    if pipe is None:
        return None
    try:
        outline, skipped = marshal.loads(pipe.read())
    except (EOFError, ValueError):
        return None
    return EarlyScan(Outline(*outline), [Skipped(*one) for one in skipped])


def _key(notebook: Notebook) -> object:
    """All that a scan depends on, apart from the files."""
    return notebook.root, notebook.drive, notebook.without


def _report(notebook: Notebook, descriptor: int) -> None:
    for stream in set(range(_STANDARD_STREAMS)) - {descriptor}:  # whoever reads them must not wait for this process
        with suppress(OSError):
            os.close(stream)
    files, skipped = scan(notebook)
    if files:  # an empty folder may be a drive that is not mounted
        with open(descriptor, "wb") as pipe:
            pipe.write(marshal.dumps((tuple(Outline.of(files)), list(map(tuple, skipped)))))
