"""Run work that reads indexes, and rebuild an index that proves damaged."""

import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TypeVar

from notebook_memory.errors import NotebookError, StorageError
from notebook_memory.index.damage import DamagedIndex

if TYPE_CHECKING:
    from notebook_memory.reading.view import View

T = TypeVar("T")
_MAX_RESTARTS = 8  # for forgets that take an index away under the work
# What wrong numbers in a column can make numpy raise. They are no proof of damage, only a reason to look for it.
_SUSPICIOUS = (LookupError, ValueError, ArithmeticError, MemoryError)


def healing(views: Sequence["View"], work: Callable[[], T]) -> T:
    """Return `work()`, which must be safe to run again. An index is rebuilt once at most, and its view told so.

    Only DamagedIndex causes a rebuild. Any other error, such as one from a caller's callback, goes on to the caller.
    """
    rebuilt: list[View] = []
    restarts = 0
    while True:
        folders = [view.index.folder for view in views]
        try:
            for view in rebuilt:
                view.record(view.index.refresh())
            return _explaining_errors(views, work)
        except StorageError as error:
            was_taken_away = any(view.index.folder is not folder for view, folder in zip(views, folders, strict=True))
            if was_taken_away and restarts < _MAX_RESTARTS:
                restarts += 1
                continue
            damaged = _view_with(error, views)
            if damaged is None or damaged in rebuilt:
                raise
            _discard_index(damaged, error)
            rebuilt.append(damaged)


def _view_with(error: StorageError, views: Sequence["View"]) -> "View | None":
    """The view whose index the error shows to be damaged."""
    if not isinstance(error, DamagedIndex):
        return None
    place = error.place.replace(os.sep, "/") + "/"
    return next((view for view in views if place.startswith(view.index.folder.path.replace(os.sep, "/") + "/")), None)


def _discard_index(view: "View", error: StorageError) -> None:
    import logging

    # Some calls return no notices, so the log has it too.
    logging.getLogger("notebook_memory.index").info("rebuilding the index of %s: %s", view.notebook.label, error)
    view.index.discard()
    view.tell(f"the index of {view.notebook.label} was damaged or outdated, and was rebuilt")


def _explaining_errors(views: Sequence["View"], work: Callable[[], T]) -> T:
    """A search trusts files whose size and time are unchanged. After an error, read them back to see if it should."""
    try:
        return work()
    except NotebookError:
        raise
    except _SUSPICIOUS:
        for view in views:
            view.index.check()
        raise
