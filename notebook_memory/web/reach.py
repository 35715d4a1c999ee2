"""How the page gets at notebooks, where it needs more of them than `Memory` gives."""

from collections.abc import Iterator
from contextlib import contextmanager

from notebook_memory.changes import saving
from notebook_memory.memory import Memory
from notebook_memory.reading.mount import Route
from notebook_memory.reading.owner_zone import zone_of
from notebook_memory.reading.view import View
from notebook_memory.store.history import open_history
from notebook_memory.web.replies import Undo

SOURCE = "web page"  # of what a person types there


def views_of(memory: Memory) -> list[View]:
    """The notebooks to show."""
    zone = zone_of(memory.mount, memory.owner)
    views = memory.mount.views(memory.owner)
    for view in views:
        view.bound_to(memory.project)
        view.zone = zone
        view.only_shows = True
    return views


def route_of(memory: Memory, path: str) -> Route:
    """Where a note to show is. Raises NotFound for a notebook that is closed to the visitor."""
    route = memory.mount.route(memory.owner, path)
    route.view.bound_to(memory.project).only_shows = True
    return route


def name_of(view: View) -> str:
    """What the argument `notebook` takes for this one."""
    return view.notebook.prefix.rstrip("/")


def notebook_names(memory: Memory, *, to_write: bool) -> list[str]:
    """The notebooks to choose from, the visitor's own first, even if nothing was written to it yet."""
    views = views_of(memory)
    if memory.owner is not None:
        views.insert(0, memory.mount.view(memory.owner))
    return list(dict.fromkeys(name_of(view) for view in views if view.writable or not to_write))


@contextmanager
def holding(memory: Memory, path: str, *, to_write: bool = False) -> Iterator[Route]:
    """Hold the lock of a note's notebook, so that no other writer comes between looking, acting and `undo_of`."""
    route = memory.mount.route(memory.owner, path, to_write=to_write)
    with saving.changing(route.view):
        yield route


def undo_of(view: View, path: str, *, back: str) -> Undo | None:
    """What reverses the last change to a path inside this notebook."""
    with open_history(view.notebook) as history:
        last = history.latest(path)
    return Undo(run=last.commit, notebook=name_of(view), back=back) if last else None
