"""The folder that was opened: which notebooks it has, and the one place where a caller's access is decided.

A caller of None is an operator. On a drive a notebook's name is its folder's; in a plain folder the one notebook has
the name "".
"""

import os
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from typing import Any, NamedTuple

from notebook_memory import access
from notebook_memory.errors import AccessDenied, DriveUnavailable, InvalidPath, NotebookError, NotFound, SettingsError
from notebook_memory.models.choice import Wish
from notebook_memory.reading.opened import Models, OpenNotebooks
from notebook_memory.reading.view import View
from notebook_memory.results import Note
from notebook_memory.settings import Settings, apply_settings
from notebook_memory.store.cache import Place, cache_root
from notebook_memory.store.config import DRIVE_FILE, NOTEBOOK_FILE, Identity, read_drive_settings, read_identity
from notebook_memory.store.files import names_in, storage_errors
from notebook_memory.store.notebook import Notebook, no_such_note, unavailable
from notebook_memory.store.paths import STATE, clean_path, is_hidden, is_safe_name


class DriveSettings(NamedTuple):
    """What `drive.yaml` says, and what is wrong in it."""

    settings: Settings
    notices: list[str]


class Route(NamedTuple):
    """Where a caller's path leads."""

    view: View
    path: str  # inside the view's notebook


class Mount:
    """One opened folder. It is safe to share between threads, and gives each call views of its own.

    Attributes:
        place: What this machine keeps about the folder.
        is_drive: False for a plain folder, or a notebook by itself.
    """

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
        self.is_drive = self._has_drive_file()
        self._identity_file = identity_file
        self._before_write = before_write
        self._open = OpenNotebooks(self.root, self.cache)
        self._has_read_settings = False

    # The folder as a whole

    def settings(self) -> DriveSettings:
        """Read on every call, so that a withdrawn grant stops at once.

        A drive never turns into a plain folder, where everybody would see everything: that raises DriveUnavailable.
        """
        if found := read_drive_settings(self.root):
            if not (self.is_drive and self._has_read_settings):
                self.place.record(drive=True)
            self.is_drive = True
            self._has_read_settings = True
            return DriveSettings(*found)
        if self.is_drive or (not self._has_read_settings and self._was_a_drive()):
            raise unavailable(self.root, DRIVE_FILE)
        self._has_read_settings = True
        return DriveSettings(Settings(), [])

    def overall_settings(self) -> Settings:
        """Those that hold for the whole folder: the drive's, or else those of its one notebook."""
        return self.settings().settings if self.is_drive else self.view(None).settings

    def refuse_if_drive(self) -> None:
        """Raise AccessDenied on a drive. It is for a caller who named no owner and is no operator."""
        if self.is_drive or self._has_drive_file():
            raise AccessDenied(f'{self.root} is a drive, so name an owner: --owner alice, or drive.memory("alice")')

    def models(self) -> Models:
        """The models that the folder's settings ask for."""
        return self._open.models(Wish.of(self.overall_settings()))

    def never_wait_for_downloads(self) -> None:
        """For a server: fetch missing models in the background, and answer without them until they are there."""
        self._open.never_wait_for_downloads()

    def used_lately(self) -> list[str]:
        """The names of the notebooks that owners used last, the latest at the end."""
        return self._open.used_lately()

    def _has_drive_file(self) -> bool:
        return os.path.lexists(f"{self.root}{os.sep}{DRIVE_FILE}")

    def _was_a_drive(self) -> bool:
        if os.path.exists(os.path.join(self.root, STATE, NOTEBOOK_FILE)):
            return False
        return any(map(self._is_an_owners_folder, self._folders())) or bool(self.place.facts().get("drive"))

    def _is_an_owners_folder(self, name: str) -> bool:
        file = os.path.join(self.root, name, STATE, NOTEBOOK_FILE)
        identity = read_identity(file, file) if os.path.exists(file) else None
        return bool(identity and identity.owner and access.folder_for(identity.owner) == name)

    def _folders(self) -> list[str]:
        with storage_errors(self.root):
            names = (name for name in names_in(self.root) if not is_hidden(name) and is_safe_name(name))
            return list(filter(self._exists, names))

    def _exists(self, name: str) -> bool:
        return os.path.isdir(os.path.join(self.root, name))

    # Access

    def _rights(self, caller: str | None, settings: Settings) -> dict[str, bool]:
        """The notebooks that the caller may read, their own first, and whether each may be written."""
        if not self.is_drive:
            return {"": True}
        if caller is None:
            return dict.fromkeys(self._folders(), True)
        return access.rights(caller, settings.shared)

    def names(self, caller: str | None) -> list[str]:
        """The notebooks on disk that the caller may read."""
        return list(filter(self._exists, self._rights(caller, self.settings().settings)))

    def views(self, caller: str | None) -> list[View]:
        """A view of each notebook on disk that the caller may read, their own first.

        A broken notebook that is not their own costs only itself, and the first view has a notice about it.
        """
        drive = self.settings()
        rights = self._rights(caller, drive.settings)
        own = None if self.is_drive and caller is None else next(iter(rights))
        views, broken = [], []
        for name, writable in rights.items():
            try:
                view = self._view(name, caller, drive, writable=writable)
            except NotebookError as error:
                if name == own:
                    raise
                broken.append(f"{name}/ was left out: {error}")
                continue
            if os.path.isdir(view.notebook.root):
                views.append(view)
        if broken:
            if not views:
                raise SettingsError(broken[0])
            views[0].settings_notices = [*views[0].settings_notices, *broken]
        return views

    def view(self, caller: str | None, name: str | None = None) -> View:
        """A view of one notebook, by default the caller's own. Another owner's looks like one that does not exist."""
        drive = self.settings()
        if not self.is_drive and name:
            raise AccessDenied(f'this folder is a single notebook, so there is no notebook "{name}"; leave it out')
        if self.is_drive and caller is None:
            if not name or not self._is_a_notebook(name, drive.settings):
                raise AccessDenied("name one of the drive's notebooks, or call as an owner")
            return self._view(name, None, drive, writable=True)

        rights = self._rights(caller, drive.settings)
        if name is None:
            name = next(iter(rights))
        if name not in rights:
            yours = " or ".join(f"{folder}/" for folder, writable in rights.items() if writable)
            raise AccessDenied(f'there is no notebook "{name}" open to you; start the path with {yours}')
        return self._view(name, caller, drive, writable=rights[name])

    def _is_a_notebook(self, name: str, settings: Settings) -> bool:
        is_one_folder = "/" not in name and clean_path(name, folder=True) == name
        return is_one_folder and (name in settings.shared or self._exists(name))

    def route(self, caller: str | None, path: object, *, to_write: bool = False) -> Route:
        """A caller's path as a notebook and a path inside it.

        A notebook that is closed to the caller raises NotFound or, for a path that is `to_write`, AccessDenied.
        """
        clean = clean_path(path)
        self.settings()  # which settles whether this is a drive
        name, inner = "", clean
        if self.is_drive:
            name, _, inner = clean.partition("/")
        try:
            view = self.view(caller, name)
        except AccessDenied:
            if to_write:
                raise
            if caller is not None:
                self.view(caller)  # a caller who is no owner at all is told so
            raise (no_such_note(clean) if inner else _lacks_notebook(clean, caller)) from None
        if not inner:
            raise InvalidPath(f"{clean} is a notebook; name a note in it")
        return Route(view, view.notebook.resolve(inner))

    def _view(self, name: str, caller: str | None, drive: DriveSettings, *, writable: bool) -> View:
        opened = self._open.get(name)
        notebook = opened.notebook
        with storage_errors(notebook.label):
            identity = notebook.identity()
        settings, notices = _with_overrides(drive, notebook, identity)
        if name in drive.settings.shared:
            owner, role = name, "shared"
        else:
            owner, role = _owner_and_role(notebook, name, identity, caller)
        if caller is not None and name:
            self._open.mark_used(name)
        # The same models serve a whole drive, since a search compares vectors across notebooks.
        wish = Wish.of(drive.settings if name else settings)
        return View(
            notebook=notebook,
            caller=caller,
            owner=owner,
            role=role,
            writable=writable,
            settings=settings,
            settings_notices=notices,
            now=self.clock().astimezone(UTC),
            open_index=partial(self._open.index, opened, wish),
            mount_place=self.place,
            identity_file=self._identity_file,
            before_write=self._before_write,
        )


def _lacks_notebook(path: str, caller: str | None) -> NotFound:
    example = f"{access.folder_for(caller or 'alice')}/{path}"
    return NotFound(f"{path}: no such note; on a drive a path starts with its notebook, as in {example}")


def _with_overrides(drive: DriveSettings, notebook: Notebook, identity: Identity | None) -> DriveSettings:
    if identity is None or not identity.overrides:
        return drive
    settings, notices = apply_settings(drive.settings, identity.overrides, f"{notebook.prefix}{STATE}/{NOTEBOOK_FILE}")
    return DriveSettings(settings, [*drive.notices, *notices])


def _owner_and_role(notebook: Notebook, name: str, identity: Identity | None, caller: str | None) -> tuple[str, str]:
    """For a notebook that the drive does not share. Raises AccessDenied where it says that it is not the caller's."""
    is_on_drive = bool(name)
    implied_owner = (caller or name) if is_on_drive else access.DEFAULT_OWNER
    if identity is None:
        return implied_owner, "owner" if is_on_drive else "guest"

    if caller is not None and identity.role == "shared" and is_on_drive:
        raise access.not_an_owner(caller)
    if caller is not None and identity.role != "shared" and identity.owner not in (None, caller):
        raise AccessDenied(
            f"{notebook.label} is another owner's notebook; call as its owner, or fix its {NOTEBOOK_FILE}"
        )
    return identity.owner or implied_owner, identity.role
