"""One notebook on disk: where its files are, whether it is really there, and its lock."""

import hashlib
import os
import stat
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from notebook_memory.errors import AccessDenied, DriveUnavailable, InvalidInput, InvalidPath, NotFound, StorageError
from notebook_memory.notes.document import MAX_NOTE_BYTES
from notebook_memory.store.cache import Place, private_folder
from notebook_memory.store.config import (
    DRIVE_FILE,
    NOTEBOOK_FILE,
    Identity,
    locks_locally,
    new_identity,
    read_identity,
    read_ignore,
)
from notebook_memory.store.files import make_folder, names_in, read_file, remove, replace_file, storage_errors
from notebook_memory.store.forks import Guard
from notebook_memory.store.locks import NoFlock, locked
from notebook_memory.store.paths import NOT_DOWNLOADED, STATE, Ignore, clean_path, placeholder_of
from notebook_memory.store.spelling import Speller

_FORMER_GITIGNORE = f"*\n!{NOTEBOOK_FILE}\n".encode()
# A clone needs the marks, or it would import what was forgotten.
_GITIGNORE = _FORMER_GITIGNORE + b"!forgotten/\n!forgotten/*.json\n"
_STATE_FOLDERS = ("forgotten", "history", "pack", "review", "runs")
_LOCK_ATTEMPTS = 8
_SETTLE_SECONDS = 0.1

_locked: list["Notebook"] = []  # those whose lock this process holds


class NotebookGone(NotFound):
    """Upkeep has met a notebook that was removed, and must not bring its folder back."""


def is_writing() -> bool:
    """Tell whether any thread of this process holds a notebook's lock."""
    return bool(_locked)


def unavailable(root: str, missing: str) -> DriveUnavailable:
    """Make the error for a folder that looks unmounted because `missing` is gone from it."""
    return DriveUnavailable(
        f"{root}: {missing} is gone, so the drive looks unmounted; mount it again, "
        "or run `notebook-memory init` there to start anew"
    )


def no_such_note(path: str) -> NotFound:
    """Make the error for a path, as the caller writes it, that holds no note."""
    return NotFound(f"{path}: no such note; `list` or `search` shows the paths that exist")


class Notebook:
    """One folder of notes with its own lock, history and index. Making the object touches no file.

    Its methods take paths relative to `root`, with "/" between their parts.

    Attributes:
        is_added: Whether it is searched together with the opened folder, under the name `added_as`.
        read_only: Whether it was given as a folder that nothing may be written to, by any caller.
        without: Its subfolders that are opened as notebooks of their own, each with a "/" at its end.
    """

    def __init__(
        self,
        root: str,
        cache: str,
        *,
        on_drive: bool = False,
        added_as: str | None = None,
        read_only: bool = False,
        without: tuple[str, ...] = (),
    ) -> None:
        self.root = root
        self.drive = os.path.dirname(root) if on_drive else None  # None for a notebook that was opened by itself
        name = os.path.basename(root) if on_drive else added_as
        self.prefix = f"{name}/" if name else ""  # makes a path one that callers write
        self.label = self.prefix or root  # what messages call the notebook
        self.is_added = added_as is not None
        self.read_only = read_only
        self.without = without
        self.place = Place(root, cache, without)
        self._state = os.path.join(root, STATE)
        self._epoch_folder: str | None = None
        self._recorded_id: str | None = None
        self._threads = Guard()

    def state(self, *parts: str) -> str:
        """Return the full path of something under `.notebook/`, which need not exist.

        Raises StorageError for a link on the way, since it could lead into another owner's notebook.
        """
        path = self.root
        for part in (STATE, *parts):
            path = f"{path}{os.sep}{part}"
            if os.path.islink(path):
                raise StorageError(f"{path} is a link; replace it with the real file or folder")
        return path

    def state_folder(self, *parts: str) -> str:
        """Return the full path of a folder under `.notebook/`, after making it and its parents where missing."""
        for depth in range(len(parts) + 1):
            folder = self.state(*parts[:depth])
            if not os.path.isdir(folder):
                make_folder(folder)
        return folder

    def check_state(self) -> None:
        """Raise now what a later read would meet: a link under `.notebook/`, or a folder that cannot be listed."""
        with storage_errors(self.label):
            os.scandir(self.root).close()
            for parts in ((), *((name,) for name in _STATE_FOLDERS)):
                with suppress(FileNotFoundError), os.scandir(self.state(*parts)) as entries:
                    for link in filter(os.DirEntry.is_symlink, entries):
                        self.state(*parts, link.name)

    def check_not_read_only(self) -> None:
        """Raise AccessDenied for a folder that was given as one to read only."""
        if self.read_only:
            raise AccessDenied(
                f"{self.label} is read-only, as it was given with --also-read (also_read); "
                "write to another notebook, or give it with --also instead"
            )

    def identity(self) -> Identity | None:
        """Return what `notebook.yaml` says, or None before the first write.

        Raises DriveUnavailable for a notebook that looks unmounted, and InvalidPath for one that is a link on a drive.
        """
        if self.drive and os.path.islink(self.root):
            raise InvalidPath(f"{self.label} is a link; a notebook must be a real folder, or a mount, on the drive")
        found = read_identity(self.state(NOTEBOOK_FILE), f"{self.prefix}{STATE}/{NOTEBOOK_FILE}")
        if found is None:
            self._recorded_id = None
            self._check_mounted()
        elif found.id != self._recorded_id:
            if self.drive and self.place.facts().get("id") not in (None, found.id):
                self.place.purge()  # it is of a notebook that was removed on another machine
            self.place.record(id=found.id)
            self._recorded_id = found.id
        return found

    def _check_mounted(self) -> None:
        """With no `notebook.yaml`, tell a new notebook from an unmounted one by whether this machine knew its id."""
        if self.drive and not os.path.exists(os.path.join(self.drive, DRIVE_FILE)):
            raise unavailable(self.drive, DRIVE_FILE)
        if os.path.isdir(self.root):
            if self._was_seen_before() and self._is_empty():
                raise unavailable(self.root, f"{STATE}/{NOTEBOOK_FILE}, with every note,")
        elif not self.drive:
            raise unavailable(self.root, "the folder")
        elif self._was_seen_before():
            # The drive is there and this folder is not: someone removed the notebook.
            self.place.discard()

    def _is_empty(self) -> bool:
        """It looks twice, since a folder is empty for a moment while it is made or removed."""
        try:
            if os.listdir(self.root):
                return False
            time.sleep(_SETTLE_SECONDS)
            return not os.listdir(self.root)
        except FileNotFoundError:
            return False

    def _was_seen_before(self) -> bool:
        return bool(self.place.facts().get("id"))

    def epoch(self, *, with_mark: str | None = None) -> str:
        """Return a name for the time since the last forget. It changes with each mark that is added to `forgotten/`.

        `with_mark` asks what it will be once a mark of that name is there too.
        """
        names = [name for name in names_in(self.state("forgotten")) if not name.startswith(".")]
        if with_mark:
            names = sorted({*names, with_mark})
        return hashlib.sha256(os.fsencode("/".join(names))).hexdigest()[:16]

    def cache_folder(self) -> str:
        """Return the folder for derived state. What was derived before the last forget is destroyed on the way."""
        epoch = self.epoch()
        folder = self.place.epoch_folder(epoch)
        if folder != self._epoch_folder or not os.path.isdir(folder):
            if os.path.isdir(self.root):  # or the cache would keep the name of an owner who has no notebook
                self.place.record()
            self.place.purge(keep=epoch)
            self._epoch_folder = private_folder(folder)
        return folder

    def ignored(self) -> Ignore | None:
        """Return the test for the paths that hold none of this notebook's notes, or None if there are none."""
        listed = self._listed_as_ignored()
        if not self.without:
            return listed
        return lambda path: path.startswith(self.without) or (listed is not None and listed(path))

    def _listed_as_ignored(self) -> Ignore | None:
        """The test that joins the notebook's `.notebookignore` to the drive's, or None if neither has one."""
        by_notebook = read_ignore(self.root)
        by_drive = read_ignore(self.drive) if self.drive else None
        if not by_drive:
            return by_notebook

        def by_either(path: str) -> bool:
            if by_drive(self.prefix + path):
                return True
            return by_notebook is not None and by_notebook(path)

        return by_either

    def _meets_link(self, path: str) -> bool:
        full = self.root
        for part in path.split("/"):
            full = f"{full}{os.sep}{part}"
            try:
                if stat.S_ISLNK(os.lstat(full).st_mode):
                    return True
            except OSError:
                return False  # whoever opens the file reports why
        return False

    def spell(self, path: str) -> str:
        """Return a path of a note or folder in the case and Unicode form that it has on disk."""
        return Speller(self.root).spell(path)

    def resolve(self, path: str) -> str:
        """Return a caller's path as the disk spells it, with links inside the notebook followed.

        Raises InvalidPath for one that leads out of the notebook.
        """
        path = self.spell(path)
        if not self._meets_link(path):
            return path
        try:
            inside = os.path.relpath(os.path.realpath(os.path.join(self.root, path)), self.root)
            return self.spell(clean_path(inside.replace(os.sep, "/")))
        except ValueError:
            raise InvalidPath(
                f"{self.prefix}{path}: a link leads out of the notebook; copy the file in, or remove the link"
            ) from None

    def locate(self, path: str) -> str:
        """Return where a note, or one of the product's own Markdown files, is on disk.

        Raises InvalidPath for a path that is not in its plain form or that goes through a link.
        """
        # Paths also come from packs and history records, which anyone with the drive can write.
        inner = path.removeprefix(f"{STATE}/")
        if clean_path(inner) != inner or self._meets_link(path):
            raise InvalidPath(f"{self.prefix}{path}: the path goes through a link; use the file's real path")
        return f"{self.root}{os.sep}{path}"

    def read(self, path: str, *, scanned: bool = False) -> tuple[bytes, os.stat_result]:
        """Return a note's bytes, and its file's state from before they were read.

        Pass `scanned` for a path that a scan has just given, which needs no second check. Raises NotFound if there is
        no such note, InvalidInput if the file cannot be one, and StorageError if the disk refuses.
        """
        full = f"{self.root}{os.sep}{path}" if scanned else self.locate(path)
        try:
            return read_file(full, MAX_NOTE_BYTES)
        except (FileNotFoundError, NotADirectoryError):
            folder, name = os.path.split(full)
            if os.path.lexists(os.path.join(folder, placeholder_of(name))):
                raise InvalidPath(f"{self.prefix}{path}: {NOT_DOWNLOADED}") from None
            raise no_such_note(self.prefix + path) from None
        except InvalidInput as error:
            raise type(error)(f"{self.prefix}{path}: {error}") from None
        except OSError:
            with storage_errors(self.prefix + path):
                raise

    def bytes_at(self, path: str) -> bytes | None:
        """Return the bytes that `read` gives, or None where there is no such note."""
        try:
            data, _ = self.read(path)
        except NotFound:
            return None
        return data

    @contextmanager
    def lock(self, owner: str | None, role: str, *, may_create: bool = True) -> Iterator[bool]:
        """Hold the notebook against other threads and processes, creating it as `owner`'s if need be.

        Yields True, or False when this thread holds it already. Writers use `commits.writing`, which also recovers.
        Without `may_create`, it raises NotebookGone where there is no folder.
        """
        self.check_not_read_only()
        with self._threads.held() as outermost, ExitStack() as stack:
            if outermost:
                with storage_errors(self.label):
                    self._acquire(stack, owner, role, may_create=may_create)
                _locked.append(self)
                stack.callback(_locked.remove, self)
            yield outermost

    def _lacks_gitignore(self) -> bool:
        """One that a person has changed is theirs."""
        try:
            with open(self.state(".gitignore"), "rb") as file:
                return file.read(len(_GITIGNORE)).replace(b"\r\n", b"\n") == _FORMER_GITIGNORE
        except FileNotFoundError:
            return True

    def drop_if_bare(self) -> None:
        """Remove a folder on a drive that holds nothing but a lock file. Waiting for a removed lock leaves one."""
        if self._is_bare():
            with suppress(OSError):  # a writer is filling it
                remove(self.state("lock"))
                os.rmdir(self._state)
                os.rmdir(self.root)

    def _is_bare(self) -> bool:
        return bool(self.drive) and names_in(self.root) == [STATE] and names_in(self._state) in ([], ["lock"])

    def _acquire(self, stack: ExitStack, owner: str | None, role: str, *, may_create: bool) -> None:
        """Take the lock file, for `stack` to release. If the notebook is removed meanwhile, begin again."""
        for _ in range(_LOCK_ATTEMPTS):
            with ExitStack() as attempt, suppress(FileNotFoundError):
                if self._take_lock(attempt, owner, role, may_create=may_create):
                    stack.enter_context(attempt.pop_all())
                    return
        raise StorageError(f"{self.label}: its folder went away again and again; check the mount and try again")

    def _take_lock(self, stack: ExitStack, owner: str | None, role: str, *, may_create: bool) -> bool:
        """Create what a new notebook lacks. Returns False if the lock is that of a notebook which is gone."""
        known = self.identity()
        if not known:
            if not may_create and (not os.path.isdir(self.root) or self._is_bare()):
                raise NotebookGone(f"{self.label} was removed meanwhile; there is nothing left to do")
            if may_create:
                make_folder(self.root)
            make_folder(self._state)
        if self._lacks_gitignore():
            replace_file(self.state(".gitignore"), _GITIGNORE)
        self._enter_lock(stack, known)
        # Another writer may have created the notebook while this one waited for the lock.
        found = self.identity()
        if found:
            return not known or found.id == known.id
        if known or self._is_bare():
            if not may_create:
                self.drop_if_bare()
            return False
        replace_file(self.state(NOTEBOOK_FILE), new_identity(self.root, owner, role).render())
        self.identity()  # records the new id in the cache
        return True

    def _enter_lock(self, stack: ExitStack, identity: Identity | None) -> None:
        if not locks_locally(self.drive, identity, f"{self.prefix}{STATE}/{NOTEBOOK_FILE}"):
            try:
                stack.enter_context(locked(self.state("lock")))
                return
            except NoFlock:
                self.place.record(no_flock=True)
        # A lock in the cache still holds back the other writers on this machine, whatever subfolders they leave out.
        place = Place(self.root, self.place.cache)
        place.record()
        stack.enter_context(locked(os.path.join(place.folder, "lock")))
