"""Locks between threads that stay usable across `os.fork`.

A child has only the thread that forked, so whatever another thread held would stay held there for ever.
Lock files need nothing from here: see `locks.locked`.
"""

import os
import sys
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

_PACKAGE = "notebook_memory."


class _Hold:
    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.depth = 0


class Guard:
    """A lock between threads, which its holder may take again. In a forked child it is free, whoever held it."""

    def __init__(self) -> None:
        self._hold = _Hold()
        _guards.add(self)

    @contextmanager
    def held(self) -> Iterator[bool]:
        """Hold it. Yields True, or False when this thread holds it already."""
        hold = self._hold  # a child that leaves a block which its parent entered must not release its own new lock
        with hold.lock:
            hold.depth += 1
            try:
                yield hold.depth == 1
            finally:
                hold.depth -= 1

    def renew(self) -> None:
        """Forget who holds it. This is only for a child that has just been forked."""
        self._hold = _Hold()


class _Gate:
    """Keeps forks and the work in `no_fork` apart. Its lists hold the ids of threads."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._changed = threading.Condition()
        self._working: list[int] = []
        self._forking: list[int] = []

    def begin_work(self) -> None:
        thread = threading.get_ident()
        with self._changed:
            while self._forking and thread not in self._working:
                self._changed.wait()
            self._working.append(thread)

    def end_work(self) -> None:
        self._leave(self._working)

    def begin_fork(self) -> None:
        thread = threading.get_ident()
        with self._changed:
            self._forking.append(thread)
            self._changed.wait_for(lambda: set(self._working) <= {thread})

    def end_fork(self) -> None:
        self._leave(self._forking)

    def _leave(self, threads: list[int]) -> None:
        thread = threading.get_ident()
        with self._changed:
            if thread in threads:
                threads.remove(thread)
            self._changed.notify_all()


_guards: weakref.WeakSet[Guard] = weakref.WeakSet()
_gate = _Gate()


@contextmanager
def no_fork() -> Iterator[None]:
    """Make a fork wait until the block ends. It is for a library whose own locks a child cannot renew.

    Any number of threads may be in such a block. None may take a lock file there, since filelock waits for the fork.
    """
    _gate.begin_work()
    try:
        yield
    finally:
        _gate.end_work()


def _renew_in_child() -> None:
    _gate.reset()
    for guard in _guards:
        guard.renew()
    if sys.version_info < (3, 12):
        _renew_cached_properties()


def _renew_cached_properties() -> None:
    """In Python 3.11 each `cached_property` has one lock for all instances, which it holds while it computes."""
    for name, module in list(sys.modules.items()):
        if not name.startswith(_PACKAGE):
            continue
        classes = [value for value in vars(module).values() if isinstance(value, type)]
        for one in classes:
            for attribute in vars(one).values():
                if isinstance(attribute, cached_property):
                    vars(attribute)["lock"] = threading.RLock()


if sys.platform != "win32":
    os.register_at_fork(before=_gate.begin_fork, after_in_parent=_gate.end_fork, after_in_child=_renew_in_child)
