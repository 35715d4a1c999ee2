"""Reading and replacing single files, durably and without following links."""

import errno
import os
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache

from notebook_memory.errors import InvalidPath, StorageError, TooLarge
from notebook_memory.store import system

_BINARY = getattr(os, "O_BINARY", 0)
_NOFOLLOW = getattr(os, "O_NOFOLLOW", 0)
_READ = os.O_RDONLY | _BINARY | _NOFOLLOW | getattr(os, "O_NONBLOCK", 0)
_WRITE = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | _BINARY | _NOFOLLOW
_KIB = 1024
_MIB = 1024 * 1024

# The ways in which a file system says that it lacks an operation.
UNSUPPORTED = frozenset({errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP, errno.EINVAL, errno.EXDEV})
_NO_RENAME = UNSUPPORTED | {errno.EPERM}

# Linux's values for renameat2.
NO_REPLACE = 1
EXCHANGE = 2
_AT_FDCWD = -100

_ADVICE = {
    errno.ENOSPC: "the disk is full; free some space and try again",
    errno.EDQUOT: "the disk quota is used up; free some space and try again",
    errno.EROFS: "the drive is read-only here; write from where it is mounted read-write",
    errno.EACCES: "permission was denied, so it is read-only or closed to this user; check its owner and mode",
}


@contextmanager
def storage_errors(place: str) -> Iterator[None]:
    """Turn an OSError into a StorageError that names `place` and says what to do."""
    try:
        yield
    except OSError as error:
        advice = _ADVICE.get(error.errno or 0, f"{error.strerror or error}; check the mount and try again")
        raise StorageError(f"{place}: {advice}") from error


def refuse_if_exhausted(place: str, error: BaseException) -> None:
    """Raise StorageError if the process has run out of descriptors or memory, which says nothing about the file."""
    if isinstance(error, OSError) and error.errno in (errno.EMFILE, errno.ENFILE, errno.ENOMEM):
        raise StorageError(f"{place}: {error.strerror}; raise this process's limits and try again") from error


def read_file(path: str, limit: int) -> tuple[bytes, os.stat_result]:
    """Return a regular file's bytes, and its state from before they were read.

    Raises InvalidPath for a folder, pipe or device, TooLarge past `limit` bytes, and OSError for a link or no file.
    """
    descriptor = os.open(path, _READ)
    try:
        info = os.fstat(descriptor)
        if not stat.S_ISREG(info.st_mode):
            raise InvalidPath("it is a folder, pipe or device, not a regular file; rename or remove it")
        if info.st_size > limit:
            raise _too_large(limit)
        # One call nearly always does. Asking for a byte more shows whether the file has grown meanwhile.
        data = os.read(descriptor, info.st_size + 1)
        if len(data) != info.st_size:
            with open(descriptor, "rb", closefd=False) as file:
                data += file.read(limit + 1 - len(data))
        if len(data) > limit:
            raise _too_large(limit)
        return data, info
    finally:
        os.close(descriptor)


def _too_large(limit: int) -> TooLarge:
    size = f"{limit // _MIB} MiB" if limit >= _MIB else f"{limit // _KIB} KiB"
    return TooLarge(f"it is over the limit of {size}; split it into smaller files")


def read_if_there(path: str, limit: int) -> bytes | None:
    """Return the bytes that `read_file` gives, or None where there is no such file."""
    try:
        data, _ = read_file(path, limit)
    except (FileNotFoundError, NotADirectoryError):
        return None
    return data


def names_in(folder: str) -> list[str]:
    """List a folder's names in sorted order. A missing folder has none."""
    try:
        return sorted(os.listdir(folder))
    except (FileNotFoundError, NotADirectoryError):
        return []


def write_synced(path: str, data: bytes, like: os.stat_result | None = None) -> None:
    """Write in place and flush to disk. `like` gives the mode and owner to keep."""
    descriptor = os.open(path, _WRITE, mode=0o666)
    with open(descriptor, "wb") as file:
        if like:
            # Object stores have no modes, and only root may give a file away.
            with suppress(OSError):
                os.chmod(path, stat.S_IMODE(like.st_mode))
                if sys.platform != "win32":
                    os.fchown(file.fileno(), like.st_uid, like.st_gid)
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


def sync_folder(folder: str) -> None:
    """Flush a folder to disk, where the system can, so that its new and removed names outlast a power cut."""
    if sys.platform == "win32":
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in UNSUPPORTED:
            raise
    finally:
        os.close(descriptor)


def make_folder(folder: str) -> None:
    """Create one folder, never its parents: a missing parent may be a drive that is not mounted."""
    try:
        os.mkdir(folder)
    except FileExistsError:
        return
    sync_folder(os.path.dirname(folder))


def remove(path: str) -> None:
    """Remove a file if it is there."""
    with suppress(FileNotFoundError):
        os.unlink(path)


def rename(source: str, target: str) -> None:
    """Rename a file, in place of any at `target`. On Windows it waits a moment for those who are reading either."""
    for is_last in system.attempts():
        try:
            os.replace(source, target)
            return
        except PermissionError:
            if is_last or not system.IS_WINDOWS:
                raise


def move_into_place(source: str, target: str) -> bool:
    """Rename or, on a mount that cannot, copy and remove. Returns whether it was a rename."""
    try:
        rename(source, target)
    except OSError as error:
        if error.errno not in _NO_RENAME:
            raise
        with open(source, "rb") as file:
            write_synced(target, file.read())
        os.unlink(source)
        return False
    return True


def replace_file(path: str, data: bytes, like: os.stat_result | None = None) -> None:
    """Write a file atomically and durably, with the mode and owner of `like`. Notes go through a commit instead."""
    folder, name = os.path.split(path)
    temporary = os.path.join(folder, f".{name}.{os.urandom(4).hex()}.tmp")
    try:
        write_synced(temporary, data, like)
        move_into_place(temporary, path)
    finally:
        remove(temporary)
    sync_folder(folder)


@cache
def _renameat2() -> Callable[..., int] | None:
    if sys.platform != "linux":
        return None
    import ctypes  # here and below, so that a command that only reads starts without it

    return getattr(ctypes.CDLL(None, use_errno=True), "renameat2", None)


def rename_with(flag: int, source: str, target: str) -> bool:
    """Use Linux's rename that exchanges two files (`EXCHANGE`) or refuses to replace one (`NO_REPLACE`).

    Returns False, with nothing changed, where that is not on offer. Any other failure raises OSError.
    """
    import ctypes

    renameat2 = _renameat2()
    if not renameat2:
        return False
    if renameat2(_AT_FDCWD, os.fsencode(source), _AT_FDCWD, os.fsencode(target), flag) == 0:
        return True
    code = ctypes.get_errno()
    if code in _NO_RENAME:
        return False
    raise OSError(code, os.strerror(code), target)
