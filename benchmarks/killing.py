"""Run work in a forked child, which sends itself SIGKILL just before one of its calls to the file system."""

import itertools
import os
import pickle
import signal
import sqlite3
import sys
import traceback
from collections.abc import Callable
from typing import Any, TypeVar

from notebook_memory.store import files

T = TypeVar("T")
# Python's audit events for what changes or locks a file. Opening one is judged by its flags.
_EVENTS = frozenset("os.rename os.remove os.mkdir os.rmdir os.utime os.chmod os.truncate fcntl.flock".split())
_WRITING = os.O_WRONLY | os.O_RDWR


def in_child(work: Callable[[], T]) -> T | None:
    """Return what `work` returns in a child, or None if it was killed. Raises RuntimeError if it fails by itself."""
    reading, writing = os.pipe()
    child = os.fork()
    if not child:
        status = 1
        try:
            with open(writing, "wb") as pipe:
                pickle.dump(work(), pipe)
            status = 0
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(status)
    os.close(writing)
    with open(reading, "rb") as pipe:
        result = pipe.read()
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if status not in (0, -signal.SIGKILL):
        raise RuntimeError(f"a child ended with status {status}; its error is above")
    return None if status else pickle.loads(result)


def before_each_step(act: Callable[[], None]) -> None:
    """From now on, call `act` before each call that changes, flushes or locks a file, and before each SQL commit.

    It cannot be taken back, so it is only for a child.
    """

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event in _EVENTS or (event == "open" and arguments[2] & _WRITING):
            act()

    def acting_first(call: Callable[..., T]) -> Callable[..., T]:
        def step(*arguments: Any, **named: Any) -> T:
            act()
            return call(*arguments, **named)

        return step

    def connect(*arguments: Any, **named: Any) -> sqlite3.Connection:
        connection = usual_connect(*arguments, **named)
        connection.set_trace_callback(lambda statement: act() if statement.startswith("COMMIT") else None)
        return connection

    sys.addaudithook(audit)
    # These have no audit event of their own.
    os.fsync = acting_first(os.fsync)
    files.rename_with = acting_first(files.rename_with)
    usual_connect, sqlite3.connect = sqlite3.connect, connect


def kill_at(step: int, work: Callable[[], object]) -> bool:
    """Kill a child before this step of its work, counting from 0, or else once the work has returned.

    Return whether it had returned, so that its caller would count on it.
    """
    reading, writing = os.pipe()

    def doomed() -> None:
        steps = itertools.count()
        before_each_step(lambda: _die() if next(steps) == step else None)
        work()
        os.write(writing, b"returned")
        _die()

    with open(reading, "rb") as pipe:
        try:
            in_child(doomed)
        finally:
            os.close(writing)
        return bool(pipe.read())


def _die() -> None:
    os.kill(os.getpid(), signal.SIGKILL)
