"""The folder that was opened: which notebooks it has, and the one place where a caller's access is decided.

A caller of None is an operator. On a drive a notebook's name is its folder's; in a plain folder the one notebook has
the name "". An added folder's name starts with "@".
"""

import copy
import os
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from typing import Any, NamedTuple

from notebook_memory import access
from notebook_memory.errors import (
    AccessDenied,
    DriveUnavailable,
    InvalidInput,
    InvalidPath,
    NotebookError,
    NotFound,
    SettingsError,
)
from notebook_memory.models.choice import Wish
from notebook_memory.reading.added import MARK, AddedFolders
from notebook_memory.reading.notebook_names import as_listed, known_as
from notebook_memory.reading.opened import Models, OpenNotebook, OpenNotebooks
from notebook_memory.reading.view import View
from notebook_memory.results import Note
from notebook_memory.settings import Settings, apply_settings
from notebook_memory.store.cache import Place, cache_root
from notebook_memory.store.config import DRIVE_FILE, NOTEBOOK_FILE, Identity, read_drive_settings, read_identity
from notebook_memory.store.files import names_in, storage_errors
from notebook_memory.store.notebook import Notebook, no_such_note, unavailable
from notebook_memory.store.paths import STATE, clean_path, is_hidden, is_safe_name


class DriveSettings(NamedTuple):
    """What `drive.yaml` says, with any overrides of one notebook, and what is wrong in it."""

    settings: Settings
    notices: list[str]


class Route(NamedTuple):
    """Where a caller's path leads."""

    view: View
    path: str  # inside the view's notebook


class AddedViews(NamedTuple):
    """The added folders as one call finds them."""

    views: list[View]
    notices: list[str]  # about those that were left out


class Mount:
    """One opened folder. It is safe to share between threads, and gives each call views of its own.

    Attributes:
        place: What this machine keeps about the folder.
        is_drive: False for a plain folder, or a notebook by itself.
        added: The folders that are searched together with it.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        clock: Callable[[], datetime],
        identity_file: str | None = None,
        before_write: Callable[[Note], Any] | None = None,
        added: AddedFolders | None = None,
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
        self.added = added or AddedFolders(self.root)
        self._open = OpenNotebooks(self.root, self.cache, self.added)
        self._added_mounts: dict[str, Mount] = {}
        self._has_read_settings = False
        self._is_up_to_date: Callable[[str], bool] | None = None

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

    def stand_in(self, is_up_to_date: Callable[[str], bool]) -> None:
        """From now on its calls are another process's. Opening a sealed note, or long indexing, raises LeftToCaller.

        Such a call can come before a watcher has heard of the last edit. So it skips the scan only where
        `is_up_to_date` says so of the index's folder.
        """
        self._identity_file = None
        self._is_up_to_date = is_up_to_date
        self.never_wait_for_downloads()

    def for_any_owner(self) -> "Mount":
        """The same folder, for whoever signs in with a token. What was added to it is only for whoever added it."""
        if not self.added.by_name and not self.added.set_aside and self.added.projects_own is None:
            return self
        mount = copy.copy(self)
        mount.added = AddedFolders(self.root)
        return mount

    def used_lately(self) -> list[str]:
        """The names of the notebooks that owners used last, the latest at the end."""
        return self._open.used_lately()

    def was_removed(self, name: str) -> bool:
        """Whether the drive is there, and has no notebook of this name any more."""
        is_own = self.is_drive and bool(name) and name not in self.added.by_name
        return is_own and not os.path.lexists(os.path.join(self.root, name)) and self._has_drive_file()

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
        """The notebooks on disk that the caller may read, and then the added folders that can be used."""
        return [*self.own_names(caller), *(view.notebook.prefix.rstrip("/") for view in self.added_views(caller).views)]

    def own_names(self, caller: str | None) -> list[str]:
        """Those of `names` that are in the opened folder."""
        return list(filter(self._exists, self._rights(caller, self.settings().settings)))

    def views(self, caller: str | None) -> list[View]:
        """A view of each notebook on disk that the caller may read, their own first and the added folders last.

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
        added = self.added_views(caller)
        views += added.views
        if broken and not views:
            raise SettingsError(broken[0])
        if added.notices and not views and own is not None:
            views.append(self.view(caller))  # it has no notes yet, and is there to carry the notices
        if views:
            views[0].settings_notices = [*views[0].settings_notices, *broken, *added.notices]
        return views

    def view(self, caller: str | None, name: str | None = None) -> View:
        """A view of one notebook, by default the caller's own. Another owner's looks like one that does not exist."""
        drive = self.settings()
        if isinstance(name, str) and self._means_added(name.rstrip("/"), drive.settings):
            return self._added_view(name.rstrip("/"), caller)
        if not self.is_drive and name and not self.added.by_name:
            raise AccessDenied(f'this folder is a single notebook, so there is no notebook "{name}"; leave it out')
        if self.is_drive and caller is None:
            name = known_as(self.root, name, drive.settings.shared) or as_listed(self.root, name)
            if not name or not self._is_a_notebook(name, drive.settings):
                raise AccessDenied("name one of the drive's notebooks, or call as an owner")
            return self._view(name, None, drive, writable=True)

        rights = self._rights(caller, drive.settings)
        if name is None:
            name = next(iter(rights))
        name = known_as(self.root, name, rights) or name
        if name not in rights:
            raise self._not_open(name, rights)
        return self._view(name, caller, drive, writable=rights[name])

    def _not_open(self, name: str, rights: dict[str, bool]) -> AccessDenied:
        rights = rights | {one.name: one.writable for one in self.added.by_name.values()}
        yours = " or ".join(f"{folder}/" for folder, writable in rights.items() if folder and writable)
        if not self.is_drive:
            instead = f"leave it out, or name {yours}" if yours else "leave it out"
            return AccessDenied(f'there is no notebook "{name}"; {instead}')
        return AccessDenied(f'there is no notebook "{name}" open to you; start the path with {yours}')

    def _is_a_notebook(self, name: str, settings: Settings) -> bool:
        is_one_folder = "/" not in name and clean_path(name, folder=True) == name
        return is_one_folder and (name in settings.shared or self._exists(name))

    # Paths

    def route(self, caller: str | None, path: object, *, to_write: bool = False) -> Route:
        """A caller's path as a notebook and a path inside it.

        A notebook that is closed to the caller raises NotFound or, for a path that is `to_write`, AccessDenied.
        """
        clean = clean_path(path)
        settings = self.settings().settings  # which settles whether this is a drive
        name, _, inner = clean.partition("/")
        if inner and self._means_added(name, settings):
            return self._route_to_added(caller, name, inner, to_write=to_write)
        if not self.is_drive:
            name, inner = "", clean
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
        return self._route_in(view, inner)

    def spell_folder(self, caller: str | None, folder: str) -> str:
        """A caller's folder as results spell it. One in no notebook that is open to them stays as it is."""
        if not folder:
            return folder
        clean = clean_path(folder, folder=True)
        name, _, inner = clean.partition("/")
        if not self.is_drive and not self._means_added(name, Settings()):
            name, inner = "", clean
        try:
            notebook = self.view(caller, name).notebook
        except NotebookError:
            return clean  # the call itself tells of a notebook that is broken
        return (notebook.prefix + notebook.spell(inner)).rstrip("/")

    def _route_to_added(self, caller: str | None, name: str, inner: str, *, to_write: bool) -> Route:
        try:
            view = self._added_view(name, caller)
        except AccessDenied as error:
            if to_write:
                raise
            raise NotFound(f"{name}/{inner}: {error}") from None
        return self._route_in(view, inner)

    def _route_in(self, view: View, inner: str) -> Route:
        notebook = view.notebook
        path = notebook.resolve(inner)
        for folder in reversed(notebook.without):  # the innermost first
            if path.startswith(folder):
                name = self.added.name_of(os.path.normpath(os.path.join(notebook.root, folder)))
                instead = f"{name}/{path.removeprefix(folder)}" if name else path.removeprefix(folder)
                raise InvalidPath(f"{view.shown(inner)} is in a folder that is opened by itself; write {instead}")
        return Route(view, path)

    # Views

    def _view(self, name: str, caller: str | None, drive: DriveSettings, *, writable: bool) -> View:
        opened = self._open.get(name)
        notebook = opened.notebook
        with storage_errors(notebook.label):
            identity = notebook.identity()
        own = _with_overrides(drive, notebook, identity)
        is_projects_own = not name and self.added.projects_own == self.root
        if name in drive.settings.shared:
            owner, role = name, "shared"
        else:
            owner, role = _owner_and_role(notebook, name, identity, None if is_projects_own else caller)
        if caller is not None and name:
            self._open.mark_used(name)
        # The same models serve a whole drive, since a search compares vectors across notebooks.
        wish = Wish.of(drive.settings if name else own.settings)
        return self._new_view(opened, caller, own, wish, owner=owner, role=role, writable=writable)

    def _new_view(
        self,
        opened: OpenNotebook,
        caller: str | None,
        own: DriveSettings,
        wish: Wish,
        *,
        owner: str,
        role: str,
        writable: bool,
    ) -> View:
        notebook = opened.notebook
        view = View(
            notebook=notebook,
            caller=caller,
            owner=owner,
            role=role,
            writable=writable and not notebook.read_only,
            settings=own.settings,
            settings_notices=own.notices,
            now=self.clock().astimezone(UTC),
            open_index=partial(self._open.index, opened, wish),
            mount_place=self.place,
            identity_file=self._identity_file,
            before_write=self._before_write,
        )
        view.is_up_to_date = self._is_up_to_date
        view.is_projects_own = not notebook.drive and notebook.root == self.added.projects_own
        return view

    # Added folders

    def added_views(self, caller: str | None) -> AddedViews:
        """A view of each added folder. One that cannot be used costs only itself."""
        views = []
        left_out = dict(self.added.set_aside)
        for name in self.added.by_name:
            try:
                views.append(self._added_view(name, caller))
            except NotebookError as error:
                left_out[name] = str(error)
        return AddedViews(views, [f"{name}/ was left out: {why}" for name, why in left_out.items()])

    def folder_of(self, name: str) -> str:
        """Where the notebook with one of `names` is."""
        if name in self.added.by_name and not self._has_its_own(name):
            return self.added.by_name[name].root
        return os.path.join(self.root, name) if name else self.root

    def _has_its_own(self, name: str) -> bool:
        """Whether the opened folder has something of this name, whose paths then keep their meaning."""
        own = os.path.join(self.root, name)
        is_the_added_one = name in self.added.by_name and os.path.realpath(own) == self.added.by_name[name].root
        return os.path.lexists(own) and not is_the_added_one

    def _means_added(self, name: str, settings: Settings) -> bool:
        """A mistyped name counts too, or a write would make a folder of that name in the opened one."""
        if not name.startswith(MARK) or not (self.added.by_name or self.added.set_aside):
            return False
        return name not in settings.shared and not self._has_its_own(name)

    def _added_view(self, name: str, caller: str | None) -> View:
        overall = self.overall_settings()
        if self.is_drive and caller is not None:
            access.rights(caller, overall.shared)  # refuses a caller who is no owner
        self._check_usable(name, overall)
        opened = self._open.get_added(name)
        notebook = opened.notebook
        notebook.check_state()
        notebook.ignored()  # so that a bad line is met here, and not in the middle of a search
        with storage_errors(notebook.label):
            identity = notebook.identity()
        own = _with_overrides(DriveSettings(Settings(), []), notebook, identity)
        is_projects_own = notebook.root == self.added.projects_own
        owner, role = _owner_and_role(notebook, "", identity, None if is_projects_own else caller)
        own = own._replace(settings=_within(overall, own.settings))
        return self._new_view(opened, caller, own, Wish.of(overall), owner=owner, role=role, writable=True)

    def _check_usable(self, name: str, overall: Settings) -> None:
        if name not in self.added.by_name:
            known = ", ".join(self.added.by_name) or "none"
            raise AccessDenied(
                self.added.set_aside.get(name) or f"no folder is added as {name}; those added are: {known}"
            )
        root = self.added.by_name[name].root
        if not self._means_added(name, overall):
            raise InvalidInput(f"{self.root} has a {name} of its own; rename that, or add {root} under another name")
        if not os.path.isdir(root):
            raise DriveUnavailable(f"{root}: no such folder; check the path that is given for {name}, or mount it")
        if self.is_drive and os.path.dirname(root) == self.root and not is_hidden(os.path.basename(root)):
            raise InvalidInput(f"{root} is a notebook of the opened drive; to share it, list it in {DRIVE_FILE}")
        if root not in self._added_mounts:
            self._added_mounts[root] = Mount(root, self.clock)
        by_itself = self._added_mounts[root]
        if by_itself._has_drive_file():
            example = os.path.join(root, "alice")
            raise InvalidInput(f"{root} is a drive; add one of its notebooks instead, such as {example}")
        by_itself.settings()  # refuses a drive that has lost its settings, where everybody would see everything


def _within(overall: Settings, own: Settings) -> Settings:
    """An added folder's settings say how its notes age. Models and dates go by the opened folder's."""
    return replace(
        own,
        model=overall.model,
        contextual=overall.contextual,
        multilingual=overall.multilingual,
        owner_timezone=overall.owner_timezone or overall.timezone,
        timezone=overall.timezone,
        agents_may_confirm=own.agents_may_confirm and overall.agents_may_confirm,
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
