"""What every method of `Memory` starts from: whose it is, and their views of the notebooks."""

from __future__ import annotations

from collections.abc import Sequence

from notebook_memory.memory.argument_types import Project
from notebook_memory.notes.zones import Zone
from notebook_memory.reading.mount import Mount, Route
from notebook_memory.reading.owner_zone import zone_of
from notebook_memory.reading.projects import checked_project
from notebook_memory.reading.view import View


class MemoryBase:
    """A caller on a mount, perhaps bound to a project."""

    def __init__(self, mount: Mount, owner: str | None, *, operator: bool = False, project: str | None = None) -> None:
        """Not for direct use: `Drive.memory` and `Drive.all_owners` make one."""
        self._mount = mount
        self._operator = operator
        self.owner = owner
        self.project = checked_project(project)

    @property
    def mount(self) -> Mount:
        """The opened folder. It is for the package's own adapters, and not a part of the stable interface."""
        if self.owner is None and not self._operator:
            self._mount.refuse_if_drive()
        return self._mount

    @property
    def home(self) -> str:
        """What the paths in the caller's own notebook start with: "alice/" on a drive, "" in a plain folder."""
        return self._view().notebook.prefix

    def _project(self, given: Project) -> str | None:
        return self.project if given is ... else checked_project(given)

    def _view(self, notebook: str | None = None, project: Project = ...) -> View:
        return self.mount.view(self.owner, notebook).bound_to(self._project(project))

    def _views(self, project: Project = ...) -> list[View]:
        views = [view.bound_to(self._project(project)) for view in self.mount.views(self.owner)]
        zone = self._zone(views)
        for view in views:
            view.zone = zone
        return views

    def _zone(self, views: Sequence[View]) -> Zone:
        """The caller's zone. Their own notebook is mostly the first of the views, and then need not be read again."""
        if views and (not self.mount.is_drive or (self.owner is not None and _is_own(views[0]))):
            return views[0].zone
        return zone_of(self.mount, self.owner)

    def _route(self, path: str, *, to_write: bool = False) -> Route:
        route = self.mount.route(self.owner, path, to_write=to_write)
        route.view.bound_to(self.project)
        return route


def _is_own(view: View) -> bool:
    return view.role != "shared" and not view.notebook.is_added
