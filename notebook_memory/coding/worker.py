"""The process that does a hook's work, and its link to the hook that waits for it.

A worker holds none of the agent's pipes, so it can hang, crash or outlive the hook, and the agent notices nothing.
The two exchange lines of JSON. The hook sends a `Job`, and a receipt once it has written a reply. The worker sends
objects with one key: "hook" (what is known of the run), "reply", or "done" (with the cause of any failure).
"""

import faulthandler
import json
import os
import queue
import signal
import sys
import threading
import warnings
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any, NoReturn

from notebook_memory.coding.events import Event
from notebook_memory.coding.job import Job, Pipes
from notebook_memory.errors import NotebookError
from notebook_memory.store.cache import cache_root, private_folder
from notebook_memory.store.hook_log import Hook, Notice, log_failure, log_success
from notebook_memory.store.locks import Busy, locked

_LIFE_SECONDS = 15 * 60
# How many workers may go on after their hooks have left. Those that recall all wait for the same index or model,
# while each that captures has a conversation of its own.
_PLACES = {"recall": 2, "capture": 6}
_STANDARD_STREAMS = (0, 1, 2)
_MAX_INHERITED_DESCRIPTOR = 4096


class Link:
    """A worker's side of the link.

    Attributes:
        job: What it is to do.
        hook: What is known of the run so far.
    """

    def __init__(self, pipes: Pipes, job: Any, *, is_own_process: bool) -> None:
        """`job` is as JSON gave it. A worker that `is_own_process` may be ended once its hook has left."""
        words, event, fired_at, hook = job
        self._is_own_process = is_own_process
        self.job = Job(words, Event(*event), fired_at, Hook(*hook))
        self.hook = self.job.hook
        self._pipes = pipes
        self._receipts: queue.SimpleQueue[bool] = queue.SimpleQueue()
        self._place = ExitStack()
        self._is_awaited = True
        threading.Thread(target=self._listen, daemon=True).start()

    def opened(self, drive: str, owner: str | None) -> None:
        """Say whose memory was opened, so that a failure from here on is shown to them."""
        self.hook = self.hook._replace(drive=drive, owner=owner or "")
        self._tell(hook=self.hook)

    def deliver(self, text: str) -> bool:
        """Have the hook reply with this text. Returns whether it did, which it does not after its deadline."""
        return self._tell(reply=text) and self._receipts.get()

    def succeed(self, notices: list[Notice] | None) -> None:
        """Log that the work was done, and let the hook go. None means that there was no work, and logs nothing."""
        is_too_late = self.hook.work == "recall" and not self._is_awaited
        if notices is not None and not is_too_late:
            log_success(self.hook, notices)
        self._tell(done=None)

    def fail(self, cause: str) -> None:
        """Log a failure, and let the hook go."""
        with suppress(NotebookError, OSError):  # the hook still says it on stderr
            log_failure(self.hook, cause)
        self._tell(done=cause)

    def _tell(self, **message: object) -> bool:
        try:
            self._pipes.send(message)
        except OSError:
            return False
        return True

    def _listen(self) -> None:
        """Pass receipts on until the hook has left. To go on after that, a worker needs one of a few places."""
        with suppress(OSError, ValueError):  # a socket can be reset, time out or be closed
            for _ in self._pipes.incoming:
                self._receipts.put(True)
        self._is_awaited = False
        self._receipts.put(False)
        if not self._is_own_process:
            return
        with suppress(NotebookError, OSError):
            if self._take_place():
                return
        _end()

    def _take_place(self) -> bool:
        folder = private_folder(os.path.join(cache_root(), "hooks", "workers"))
        for number in range(_PLACES[self.hook.work]):
            with suppress(Busy):
                self._place.enter_context(locked(os.path.join(folder, f"{self.hook.work}-{number}.lock"), wait=0))
                return True
        return False


def start(work: Callable[[Link], None], *, orphaned: bool) -> Pipes:
    """Start a worker, in a session of its own, that calls `work`. One that is `orphaned` is not the caller's child.

    `work` must be a module's own function, and the caller must have no other thread.
    """
    if not hasattr(os, "fork"):
        return _spawn(work)
    from_hook, to_worker = os.pipe()
    from_worker, to_hook = os.pipe()
    with warnings.catch_warnings(action="ignore"):  # a thread that has been joined may still be counted
        child = os.fork()
    if child == 0:
        try:
            os.setsid()
            if not orphaned or os.fork() == 0:
                os.dup2(from_hook, 0)
                os.dup2(to_hook, 1)
                os.closerange(len(_STANDARD_STREAMS), _MAX_INHERITED_DESCRIPTOR)
                serve(work)
        finally:
            os._exit(0)
    os.close(from_hook)
    os.close(to_hook)
    return Pipes(os.fdopen(from_worker, "rb"), os.fdopen(to_worker, "wb"))


def _spawn(work: Callable[[Link], None]) -> Pipes:
    import subprocess

    package_home = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
    program = (
        f"import sys; sys.path.append({package_home!r}); from {__name__} import serve; "
        f"from {work.__module__} import {work.__name__} as work; serve(work)"
    )
    process = subprocess.Popen(
        [sys.executable, "-P", "-c", program],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )
    assert process.stdout and process.stdin
    return Pipes(process.stdout, process.stdin)


def serve(work: Callable[[Link], None]) -> NoReturn:
    """Be a worker whose standard input and output lead to its hook."""
    try:
        pipes = Pipes(os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb"))
        nowhere = os.open(os.devnull, os.O_RDWR)
        for descriptor in _STANDARD_STREAMS:
            os.dup2(nowhere, descriptor)
        # Unlike a timer in Python, this also ends a process that is stuck in native code.
        faulthandler.dump_traceback_later(_LIFE_SECONDS, exit=True, file=nowhere)
        work(Link(pipes, json.loads(pipes.incoming.readline()), is_own_process=True))
    finally:
        os._exit(0)


def _end() -> NoReturn:
    """End this worker, with the process that may be helping it to index. Its group holds nothing else."""
    if sys.platform != "win32":
        os.killpg(0, signal.SIGKILL)
    os._exit(0)
