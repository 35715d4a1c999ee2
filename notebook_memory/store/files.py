"""Reading and replacing single files, durably and without following links."""

import errno
import os
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache

from notebook_memory.errors import InvalidPath, StorageError, TooLarge

_BINARY = getattr(os, "O_BINARY", 0)
_NOFOLLOW = getattr(os, "O_NOFOLLOW", 0)
_READ = os.O_RDONLY | _BINARY | _NOFOLLOW | getattr(os, "O_NONBLOCK", 0)
UNSUPPORTED = frozenset({errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP, errno.EINVAL, errno.EXDEV})
NO_REPLACE, EXCHANGE = 1, 2
_ADVICE = {
    errno.ENOSPC: "the disk is full; free some space and try again",
    errno.EDQUOT: "the disk quota is used up; free some space and try again",
    errno.EROFS: "the drive is read-only here; write from where it is mounted read-write",
    errno.EACCES: "permission was denied, so it is read-only or closed to this user; check its owner and mode",
}


@contextmanager
def storage_errors(place: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        advice = _ADVICE.get(error.errno or 0, f"{error.strerror or error}; check the mount and try again")
        raise StorageError(f"{place}: {advice}") from error


def read_file(path: str, limit: int) -> tuple[bytes, os.stat_result]:
    """A regular file's bytes, and its state from before they were read."""
    descriptor = os.open(path, _READ)
    try:
        info = os.fstat(descriptor)
        if not stat.S_ISREG(info.st_mode):
            raise InvalidPath("it is a folder, pipe or device, not a regular file; rename or remove it")
        data = os.read(descriptor, info.st_size + 1) if info.st_size <= limit else b""
        if len(data) != info.st_size <= limit:
            with open(descriptor, "rb", closefd=False) as file:
                data += file.read(limit + 1 - len(data))
        if max(info.st_size, len(data)) > limit:
            size = f"{limit >> 20} MiB" if limit >> 20 else f"{limit >> 10} KiB"
            raise TooLarge(f"it is over the limit of {size}; split it into smaller files")
        return data, info
    finally:
        os.close(descriptor)


def read_if_there(path: str, limit: int) -> bytes | None:
    try:
        return read_file(path, limit)[0]
    except (FileNotFoundError, NotADirectoryError):
        return None


def names_in(folder: str) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except (FileNotFoundError, NotADirectoryError):
        return []


def write_synced(path: str, data: bytes, like: os.stat_result | None = None) -> None:
    """Write in place and flush to disk. `like` gives the mode and owner to keep."""
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | _BINARY | _NOFOLLOW, 0o666), "wb") as file:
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
    with suppress(FileNotFoundError):
        os.unlink(path)


def move_into_place(source: str, target: str) -> bool:
    """Rename or, on a mount that cannot, copy and remove. Returns whether it was a rename."""
    try:
        os.replace(source, target)
    except OSError as error:
        if error.errno not in UNSUPPORTED | {errno.EPERM}:
            raise
        with open(source, "rb") as file:
            write_synced(target, file.read())
        os.unlink(source)
        return False
    return True


def replace_file(path: str, data: bytes) -> None:
    """Atomic and durable, for files that are not notes."""
    folder, name = os.path.split(path)
    temporary = os.path.join(folder, f".{name}.{os.urandom(4).hex()}.tmp")
    try:
        write_synced(temporary, data)
        move_into_place(temporary, path)
    finally:
        remove(temporary)
    sync_folder(folder)


@cache
def _renameat2() -> Callable[..., int] | None:
    if sys.platform != "linux":
        return None
    import ctypes

    return getattr(ctypes.CDLL(None, use_errno=True), "renameat2", None)


def rename_with(flag: int, source: str, target: str) -> bool:
    """Linux's rename that exchanges two files or refuses to replace one. False where it is not on offer."""
    import ctypes

    if not (call := _renameat2()):
        return False
    current_folder = -100
    if call(current_folder, os.fsencode(source), current_folder, os.fsencode(target), flag) == 0:
        return True
    if (code := ctypes.get_errno()) in UNSUPPORTED | {errno.EPERM}:
        return False
    raise OSError(code, os.strerror(code), target)
