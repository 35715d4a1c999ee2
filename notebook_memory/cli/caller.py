"""Whom a command works for: this process, or another one that has asked it (see `resident/`).

A command that a resident may run takes its working folder, its variables and its streams from here.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

import click

import notebook_memory
from notebook_memory.errors import LeftToCaller

_OF_ONE_PROCESS = ("/proc/", "/dev/fd/", "/dev/std")


class Remote:
    """Another process.

    Attributes:
        folder: Its working folder.
        variables: Those of its environment that stand for options.
        terminals: Whether its stdout is one, and whether its stderr is.
        open_drive: Gives a drive for it, and takes the arguments of `Drive`.
        output: What it is to print, in order: whether a text goes to stderr, and the text.
    """

    def __init__(
        self,
        folder: str,
        variables: Mapping[str, str],
        terminals: Sequence[bool],
        open_drive: Callable[..., notebook_memory.Drive],
    ) -> None:
        self.folder = folder
        self.variables = variables
        self.terminals = terminals
        self.open_drive = open_drive
        self.output: list[tuple[bool, str]] = []


_remote: ContextVar[Remote | None] = ContextVar("remote", default=None)


@contextmanager
def acting_for(remote: Remote) -> Iterator[None]:
    """Have the commands on this thread work for that process, for the length of the block."""
    earlier = _remote.set(remote)
    try:
        yield
    finally:
        _remote.reset(earlier)


def is_remote() -> bool:
    """Whether the caller is another process."""
    return _remote.get() is not None


def working_folder() -> str:
    """The caller's working folder."""
    remote = _remote.get()
    return remote.folder if remote else os.getcwd()


def path_from(typed: str) -> str:
    """A path that the caller gave, in a form that leads to the same place from this process."""
    remote = _remote.get()
    if remote is None:
        return typed
    path = os.path.join(remote.folder, os.path.expanduser(typed))
    if os.path.normpath(path).startswith(_OF_ONE_PROCESS):
        raise LeftToCaller
    return path


def variable(name: str) -> str | None:
    """The value of one of the caller's variables that stand for options. An empty one counts as missing."""
    remote = _remote.get()
    return (remote.variables if remote else os.environ).get(name) or None


def drive_opener() -> Callable[..., notebook_memory.Drive]:
    """What opens a drive for the caller. It takes the arguments of `Drive`."""
    remote = _remote.get()
    return remote.open_drive if remote else notebook_memory.Drive


def echo(line: str, *, err: bool = False) -> None:
    """Print a line to the caller's stdout or stderr. It loses its colour where that is no terminal."""
    remote = _remote.get()
    if remote is None:
        click.echo(line, err=err)
    else:
        remote.output.append((err, f"{line if remote.terminals[err] else click.unstyle(line)}\n"))
