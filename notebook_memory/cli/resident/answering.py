"""Run another process's reading command or hook in this one."""

import json
import os
import socket
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any

from notebook_memory.cli import caller
from notebook_memory.cli.group import load_command
from notebook_memory.cli.resident import conditions
from notebook_memory.cli.words import READING
from notebook_memory.coding.job import Pipes
from notebook_memory.coding.worker import Link
from notebook_memory.drive import Drive
from notebook_memory.errors import LeftToCaller
from notebook_memory.models.choice import copy_on_drive
from notebook_memory.models.shelf import ON_ITS_WAY
from notebook_memory.store.config import DRIVE_FILE
from notebook_memory.upkeep.watch import Watcher, is_up_to_date

_MAX_REQUEST_BYTES = 4 << 20
_KEPT_DRIVES = 4  # one for each set of added folders


class Answerer:
    """Answers for one drive. It opens that drive anew, so nothing that this process was given reaches a caller."""

    def __init__(self, root: str, watcher: Watcher) -> None:
        self._root = root
        self._watcher = watcher
        self._kept_drive = lru_cache(_KEPT_DRIVES)(self._new_drive)

    def answer(self, connection: socket.socket) -> None:
        """Read a request and answer it. Whatever this raises, the caller has yet to do the work."""
        with connection.makefile("rb") as incoming, connection.makefile("wb") as outgoing:
            try:
                self._answer(Pipes(incoming, outgoing))
            finally:
                with suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)  # which ends a link's wait for receipts

    def _answer(self, pipes: Pipes) -> None:
        request = json.loads(pipes.incoming.readline(_MAX_REQUEST_BYTES))
        if request["shared"] != conditions.shared_variables() or conditions.has_code_changed():
            raise LeftToCaller
        terminals = request.get("terminals", (False, False))
        remote = caller.Remote(request["folder"], request["own"], terminals, self._open_drive)
        with caller.acting_for(remote):
            if "job" in request:
                _run_hook(pipes, request["job"])
                return
            name, *words = request["command"]
            if name not in READING:
                raise LeftToCaller
            _run(name, words)
        if any(ON_ITS_WAY in text for _, text in remote.output):
            raise LeftToCaller  # who would wait for the model
        pipes.send({"output": remote.output})

    def _open_drive(
        self, path: str, *, also: dict[str, str], also_read: dict[str, str], project_notebook: str | None
    ) -> Drive:
        if os.path.realpath(path) != self._root:
            raise LeftToCaller
        # An opened drive keeps to what these were at first, and a new process would not.
        is_drive = os.path.lexists(os.path.join(self._root, DRIVE_FILE))
        model_copy = copy_on_drive(self._root)
        copied_at = os.stat(model_copy).st_ctime_ns if os.path.isdir(model_copy) else None
        return self._kept_drive(_resolved(also), _resolved(also_read), project_notebook, (is_drive, copied_at))

    def _new_drive(
        self,
        also: tuple[tuple[str, str], ...],
        also_read: tuple[tuple[str, str], ...],
        project_notebook: str | None,
        _state: object,
    ) -> Drive:
        drive = Drive(self._root, also=dict(also), also_read=dict(also_read), project_notebook=project_notebook)
        drive.all_owners().mount.stand_in(partial(is_up_to_date, self._watcher))
        return drive


def _resolved(folders: dict[str, str]) -> tuple[tuple[str, str], ...]:
    return tuple((name, os.path.realpath(folder)) for name, folder in folders.items())


def _run_hook(pipes: Pipes, job: Any) -> None:
    link = Link(pipes, job, is_own_process=False)
    if link.hook.work != "recall":
        raise LeftToCaller
    _run("hook", link.job.words, link)


def _run(name: str, words: list[str], link: Link | None = None) -> None:
    command = load_command(name)
    # With no option for help, nothing that click does by itself prints.
    with command.make_context(name, list(words), obj=link, help_option_names=[]) as context:
        command.invoke(context)
