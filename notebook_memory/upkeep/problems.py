"""What is going wrong in background work: logged once, and shown until it stops."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from notebook_memory.errors import DriveUnavailable, NotebookError
from notebook_memory.store.files import storage_errors

log = logging.getLogger("notebook_memory.watch")


class Stopped(Exception):
    """Raised from a progress callback to end long work early."""


class Problems:
    def __init__(self, root: str) -> None:
        self._root = root
        self._open: dict[str, str] = {}

    def __contains__(self, subject: str) -> bool:
        return subject in self._open

    def by_subject(self) -> dict[str, str]:
        return self._open.copy()

    @property
    def notices(self) -> list[str]:
        return list(dict.fromkeys(self.by_subject().values()))

    def note(self, subject: str, problem: str) -> None:
        if self._open.get(subject) != problem:
            if problem not in self.notices:
                log.warning("%s", problem)
            self._open[subject] = problem

    def clear(self, subject: str) -> None:
        self._open.pop(subject, None)

    @contextmanager
    def watching(self, subject: str) -> Iterator[None]:
        try:
            with storage_errors(self._root):
                yield
        except Stopped:
            raise
        except NotebookError as error:
            self.note(subject, f"{error}{'; the watcher waits for it' * isinstance(error, DriveUnavailable)}")
        except Exception as error:  # one notebook's fault must not end the watch of all
            self.note(subject, f"the watcher failed at {subject} ({type(error).__name__}); please report this")
            log.debug("%s", subject, exc_info=True)
        else:
            if self._open.pop(subject, None):
                log.info("working again: %s", subject)
