"""Locks between threads and processes. The system frees them when their holder dies."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

from notebook_memory.errors import StorageError
from notebook_memory.store.files import UNSUPPORTED

WAIT_SECONDS = 300
_POLL_SECONDS = 0.003


class Busy(StorageError):
    """Someone else held a lock for longer than the caller would wait."""

    code = "busy"


class NoFlock(StorageError):
    """The file system that the lock is on cannot lock files."""


@contextmanager
def locked(path: str, wait: float = WAIT_SECONDS) -> Iterator[None]:
    """Hold the lock file at `path`. Raises Busy after `wait` seconds, and NoFlock where files cannot be locked.

    A forked child does not hold it: filelock closes the child's copy of the descriptor, and never unlocks it there.
    """
    import filelock

    # A soft lock would outlive a killed holder.
    lock = filelock.FileLock(path, timeout=wait, poll_interval=_POLL_SECONDS, fallback_to_soft=False)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise Busy(f"{path}: another process has held this lock for {wait:g} s; try again when it is done") from None
    except OSError as error:
        if error.errno in UNSUPPORTED | {errno.ENOLCK}:
            raise NoFlock(f"{path}: this file system has no flock; point NOTEBOOK_CACHE at a local disk") from error
        raise
    try:
        yield
    finally:
        lock.release()
