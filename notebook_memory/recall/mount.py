"""The folder that was opened: which notebooks it has, and the one place where a caller's access is decided."""

import os
import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from typing import Any

from notebook_memory import access
from notebook_memory.errors import AccessDenied, DriveUnavailable, InvalidPath, NotebookError, NotFound, SettingsError
from notebook_memory.index.index import Index
from notebook_memory.index.models import Choice, choose_model
from notebook_memory.recall.results import Note
from notebook_memory.recall.view import View
from notebook_memory.settings import Settings, apply_settings
from notebook_memory.store.cache import Place, cache_root
from notebook_memory.store.config import DRIVE_FILE, NOTEBOOK_FILE, read_drive_settings, read_identity
from notebook_memory.store.files import names_in, storage_errors
from notebook_memory.store.notebook import Notebook, no_such_note, unavailable
from notebook_memory.store.paths import STATE, clean_path, is_hidden, is_safe_name

MAX_OPEN = 64  # notebooks whose indexes stay loaded
_RECHOOSE_SECONDS = 60

DriveSettings = tuple[Settings, list[str]]


class Mount:
    def __init__(
        self,
        path: str | os.PathLike[str],
        clock: Callable[[], datetime],
        identity_file: str | None = None,
        before_write: Callable[[Note], Any] | None = None,
    ) -> None:
        self.root = os.path.realpath(os.path.expanduser(path))
        if not os.path.isdir(self.root):
            raise DriveUnavailable(
                f"{self.root}: no such folder; check the path, or make a drive with `notebook-memory init`"
            )
        self.cache = cache_root()
        self.place = Place(self.root, self.cache)
        self.clock = clock
        self.is_drive = os.path.lexists(os.path.join(self.root, DRIVE_FILE))
        self.recent: OrderedDict[str, None] = OrderedDict()  # the notebooks that callers used last
        self._identity_file = identity_file
        self._before_write = before_write
        self._guard = threading.RLock()
        self._open: OrderedDict[str, tuple[Notebook, dict[str, Index]]] = OrderedDict()
        self._choice: tuple[str | None, float, Choice] | None = None
        self._checked = False

    def settings(self) -> DriveSettings:
        """Read on every call, so that a withdrawn grant stops at once. A drive never turns into a plain folder."""
        if found := read_drive_settings(self.root):
            if not (self.is_drive and self._checked):
                self.place.record(drive=True)
            self.is_drive = self._checked = True
            return found
        if self.is_drive or (not self._checked and self._was_a_drive()):
            raise unavailable(self.root, DRIVE_FILE)
        self._checked = True
        return Settings(), []

    def refuse_if_drive(self) -> None:
        """For a caller who named no owner."""
        if self.is_drive or os.path.lexists(f"{self.root}{os.sep}{DRIVE_FILE}"):
            raise AccessDenied(f'{self.root} is a drive, so name an owner: --owner alice, or drive.memory("alice")')

    def _was_a_drive(self) -> bool:
        if os.path.exists(os.path.join(self.root, STATE, NOTEBOOK_FILE)):
            return False
        for name in self._folders():
            file = os.path.join(self.root, name, STATE, NOTEBOOK_FILE)
            identity = read_identity(file, file) if os.path.exists(file) else None
            if identity and identity.owner and access.folder_for(identity.owner) == name:
                return True
        return bool(self.place.facts().get("drive"))

    def _folders(self) -> list[str]:
        with storage_errors(self.root):
            names = (name for name in names_in(self.root) if not is_hidden(name) and is_safe_name(name))
            return [name for name in names if os.path.isdir(os.path.join(self.root, name))]

    def _rights(self, caller: str | None, settings: Settings) -> dict[str, bool]:
        if not self.is_drive:
            return {"": True}
        return dict.fromkeys(self._folders(), True) if caller is None else access.rights(caller, settings.shared)

    def names(self, caller: str | None) -> list[str]:
        """The notebooks on disk that the caller may read. A plain folder's one notebook has the name ""."""
        return [
            name for name in self._rights(caller, self.settings()[0]) if os.path.isdir(os.path.join(self.root, name))
        ]

    def views(self, caller: str | None) -> list[View]:
        """The caller's own notebook first. A broken shared one costs only itself."""
        drive = self.settings()
        views, broken = [], []
        for number, (name, writable) in enumerate(self._rights(caller, drive[0]).items()):
            try:
                view = self._view(name, caller, writable, drive)
            except NotebookError as error:
                if not self.is_drive or (caller is not None and number == 0):
                    raise
                broken.append(f"{name}/ was left out: {error}")
                continue
            if os.path.isdir(view.notebook.root):
                views.append(view)
        if broken and not views:
            raise SettingsError(broken[0])
        for view in views[:1]:
            view.notices = [*view.notices, *broken]
        return views

    def view(self, caller: str | None, name: str | None = None) -> View:
        """One notebook, by default the caller's own. Another owner's looks like one that does not exist."""
        drive = self.settings()
        if not self.is_drive and name:
            raise AccessDenied(f'this folder is a single notebook, so there is no notebook "{name}"; leave it out')
        if self.is_drive and caller is None:
            named = name and "/" not in name and clean_path(name, folder=True) == name
            if not name or not named or not (name in drive[0].shared or os.path.isdir(os.path.join(self.root, name))):
                raise AccessDenied("name one of the drive's notebooks, or call as an owner")
            return self._view(name, None, True, drive)
        rights = self._rights(caller, drive[0])
        if name is None:
            name = next(iter(rights))
        elif name not in rights:
            yours = " or ".join(f"{folder}/" for folder, writable in rights.items() if writable)
            raise AccessDenied(f'there is no notebook "{name}" open to you; start the path with {yours}')
        return self._view(name, caller, rights[name], drive)

    def route(self, caller: str | None, path: object, *, to_write: bool = False) -> tuple[View, str]:
        """A caller's path as a notebook and a path inside it."""
        clean = clean_path(path)
        self.settings()
        name, _, inner = clean.partition("/") if self.is_drive else ("", "", clean)
        try:
            view = self.view(caller, name)
        except AccessDenied:
            if to_write:
                raise
            if caller is not None:
                self.view(caller)  # a caller who is no owner at all is told so
            hint = f"; on a drive a path starts with its notebook, as in {access.folder_for(caller or 'alice')}/{clean}"
            raise (no_such_note(clean) if inner else NotFound(f"{clean}: no such note{hint}")) from None
        if not inner:
            raise InvalidPath(f"{clean} is a notebook; name a note in it")
        return view, view.notebook.resolve(inner)

    def _notebook(self, name: str) -> tuple[Notebook, dict[str, Index]]:
        with self._guard:
            if name not in self._open:
                root = os.path.join(self.root, name) if name else self.root
                self._open[name] = Notebook(root, self.cache, on_drive=bool(name)), {}
                if len(self._open) > MAX_OPEN:
                    self._open.popitem(last=False)
            self._open.move_to_end(name)
            return self._open[name]

    def _view(self, name: str, caller: str | None, writable: bool, drive: DriveSettings) -> View:
        notebook, indexes = self._notebook(name)
        with storage_errors(notebook.label):
            identity = notebook.identity()
        settings, notices = drive
        if identity and identity.overrides:
            settings, more = apply_settings(settings, identity.overrides, f"{notebook.prefix}{STATE}/{NOTEBOOK_FILE}")
            notices = [*notices, *more]
        declared, role = (identity.owner, identity.role) if identity else (None, "owner" if name else "guest")
        if name in drive[0].shared:
            owner, role = name, "shared"
        elif caller is not None and name and role == "shared":
            raise access.not_an_owner(caller)
        elif caller is not None and role != "shared" and declared not in (None, caller):
            raise AccessDenied(
                f"{notebook.label} is another owner's notebook; call as its owner, or fix its {NOTEBOOK_FILE}"
            )
        else:
            owner = declared or (caller or name if name else access.DEFAULT_OWNER)
        if caller is not None and name:
            with self._guard:
                self.recent[name] = self.recent.pop(name, None)
                if len(self.recent) > MAX_OPEN:
                    self.recent.popitem(last=False)
        # One model serves a whole drive, since a search compares vectors across notebooks.
        open_index = partial(self._index, notebook, indexes, drive[0].model if name else settings.model)
        return View(
            notebook, caller, owner, role, writable, settings, self.clock().astimezone(UTC), notices, open_index,
            self.place, self._identity_file, self._before_write,
        )  # fmt: skip

    def choice(self, setting: str | None) -> Choice:
        known = self._choice
        if not known or known[0] != setting or (not known[2].model and time.monotonic() - known[1] > _RECHOOSE_SECONDS):
            self._choice = known = setting, time.monotonic(), choose_model(self.root, self.cache, setting)
        return known[2]

    def _index(self, notebook: Notebook, indexes: dict[str, Index], model: str | None) -> Index:
        choice = self.choice(model)
        with self._guard:
            if choice.fingerprint not in indexes:
                indexes.clear()
                indexes[choice.fingerprint] = Index(notebook, choice)
            return indexes[choice.fingerprint]
