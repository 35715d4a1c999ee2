"""Run `hook` so that it cannot block a prompt: whatever happens, it exits with 0 by its deadline.

This process only reads the event, waits for a worker and writes the reply. Even the options are parsed in the worker,
since that looks at the drive. Each step that could wait for ever runs in a thread, which the exit leaves behind.
A resident can take the place of the worker, so what only a worker or a failure needs is imported where it is used.
"""

import json
import os
import queue
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, NoReturn, TypeVar

from notebook_memory.cli.controls import harmless
from notebook_memory.cli.resident import asking
from notebook_memory.cli.words import DEADLINE_SECONDS, MAX_DEADLINE_SECONDS, option_in
from notebook_memory.coding import events
from notebook_memory.coding.job import Job, Pipes
from notebook_memory.errors import InvalidInput, NotebookError, TooLarge
from notebook_memory.store.hook_run import Hook

T = TypeVar("T")

_STDIN, _STDOUT, _STDERR = 0, 1, 2
_CHUNK_BYTES = 1 << 20
_MAX_EVENT_BYTES = 16 << 20
_LEAVING_SECONDS = 0.25  # of the deadline, kept for logging a failure and exiting
_REAPING_SECONDS = 0.1
_RESIDENTS_SHARE = 0.25  # of the time that is left, so that a worker can still make it
_MAX_START_SECONDS = 30  # a process that seems older has been given a wrong start by its sandbox
_START_TIME_FIELD = 19  # in /proc/self/stat, counted from the field after the program's name
_CAPTURING_KINDS = ("stop", "compacting", "end")


class _Failure(NotebookError):
    """The hook could not do its work."""


def run_hook(words: list[str]) -> NoReturn:
    """Answer the event on standard input and exit. `words` are all that follow the program's name."""
    try:
        options = list(words)
        options.remove("hook")
        guard = _Guard(options)
        try:
            guard.answer()
        except Exception as error:
            from notebook_memory.coding.causes import cause_of

            guard.fail(cause_of(error, has_read_notes=False))
    finally:
        os._exit(0)


class _Guard:
    """One run of the hook, against its deadline."""

    def __init__(self, words: list[str]) -> None:
        age = _process_age()
        self._words = words
        self._fired_at = time.time() - age
        self._seconds = _deadline_in(words)
        self._exit_at = time.monotonic() - age + self._seconds
        self._give_up_at = self._exit_at - min(_LEAVING_SECONDS, self._seconds / 4)
        self._hook = Hook(owner=option_in(words, "--owner") or os.environ.get("NOTEBOOK_OWNER", ""))

    def answer(self) -> None:
        """Read the event, have a worker deal with it, and write its reply. Raises for whatever goes wrong here."""
        if os.isatty(_STDIN):
            _say("this reads a coding agent's event from standard input; `notebook-memory setup` connects one")
            return
        event = events.read_event(self._read_input(), option_in(self._words, "--agent"))
        if event is None:
            return
        kind_of_work = "capture" if event.kind in _CAPTURING_KINDS else "recall"
        self._hook = self._hook._replace(agent=event.agent, event=event.name, work=kind_of_work)

        job = Job(self._words, event, self._fired_at, self._hook)
        try:
            if not self._ask_resident(job):
                self._ask_worker(job)
        except queue.Empty:
            raise _Failure(
                f"it missed its deadline of {self._seconds:g} s; if that keeps happening, "
                "check that the drive answers, run `notebook-memory sync`, or raise --deadline"
            ) from None

    def _ask_resident(self, job: Job) -> bool:
        """Have a resident do the job. Returns False, with no reply written, if none does."""
        seconds = min((self._give_up_at - time.monotonic()) * _RESIDENTS_SHARE, asking.PATIENCE_SECONDS)
        # A relative folder would lead elsewhere from another process.
        if job.hook.work != "recall" or not os.path.isabs(job.event.folder or os.sep) or seconds <= 0:
            return False
        ask = partial(asking.ask, self._words, {"job": job}, until=time.monotonic() + seconds)
        answer = _by(_no_sooner_than_shortly(self._give_up_at), ask)
        if answer is None:
            return False
        connection, messages = answer
        connection.until = self._give_up_at

        def follow() -> None:
            while not self._act_on(messages.pop(0) if messages else connection.receive(), job.event, connection.send):
                pass

        try:
            _by(self._give_up_at, follow)
        except OSError:
            raise _Failure(
                "the watcher or server that answered it stopped, so the next prompt may get the same facts again"
            ) from None
        return True

    def _ask_worker(self, job: Job) -> None:
        from notebook_memory.cli.hook import work
        from notebook_memory.coding import worker

        # At a conversation's end, agents wait only a second or so, and then kill the hook with its descendants.
        pipes = worker.start(work, orphaned=job.event.kind == "end")
        _by(_no_sooner_than_shortly(self._give_up_at), partial(pipes.send, job))
        _by(self._give_up_at, partial(self._follow, pipes, job.event))
        if sys.platform != "win32":
            # In a container there may be nobody else to clear a worker away. One that still downloads is left to it.
            with suppress(queue.Empty, ChildProcessError):
                _by(time.monotonic() + _REAPING_SECONDS, os.wait)

    def fail(self, cause: str) -> None:
        """Log a failure and say it on stderr, as far as there is time."""

        from notebook_memory.store.hook_log import log_failure

        def report() -> None:
            with suppress(NotebookError, OSError):  # with no cache, stderr is all that is left
                log_failure(self._hook, cause)
            _say(cause)

        _by(_no_sooner_than_shortly(self._exit_at), report)

    def _read_input(self) -> bytes:
        try:
            return _by(_no_sooner_than_shortly(self._give_up_at), _read_object)
        except queue.Empty:
            raise _Failure(
                f"no whole event came on standard input by the deadline of {self._seconds:g} s; "
                "check the hook's command, or run `notebook-memory setup` again"
            ) from None

    def _follow(self, pipes: Pipes, event: events.Event) -> None:
        """Act on what the worker says until it is done."""
        for line in pipes.incoming:
            if self._act_on(json.loads(line), event, pipes.send):
                return
        raise _Failure(
            "its worker crashed or was killed; `notebook-memory search` and `notebook-memory doctor` may show why"
        )

    def _act_on(self, message: dict[str, Any], event: events.Event, send: Callable[[object], None]) -> bool:
        """Returns whether the message is the last."""
        if "hook" in message:
            self._hook = Hook(*message["hook"])
        elif "reply" in message:
            if time.monotonic() > self._give_up_at:  # the exit could come between the reply and its receipt
                raise queue.Empty
            _write_reply(events.reply_to(event, message["reply"]))
            send("written")
        elif message["done"]:
            _say(message["done"])
        return "done" in message


def _by(moment: float, step: Callable[[], T]) -> T:
    """Return or raise as `step` does. Raises queue.Empty if it is not done at that moment of the monotonic clock."""
    outcomes: queue.SimpleQueue[T | Exception] = queue.SimpleQueue()

    def run() -> None:
        try:
            outcomes.put(step())
        except Exception as error:
            outcomes.put(error)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    outcome = outcomes.get(timeout=max(moment - time.monotonic(), 0))
    thread.join()
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def _no_sooner_than_shortly(moment: float) -> float:
    """Where starting took all the time, the event must still reach a worker, and the failure the log."""
    return max(moment, time.monotonic() + _LEAVING_SECONDS / 2)


def _read_object() -> bytes:
    """Read standard input to its end, or until it holds a whole JSON object, since it may never be closed."""
    data = bytearray()
    while chunk := os.read(_STDIN, _CHUNK_BYTES):
        data += chunk
        if len(data) > _MAX_EVENT_BYTES:
            while os.read(_STDIN, _CHUNK_BYTES):  # an agent would report a broken pipe
                pass
            raise TooLarge("the event is over the limit of 16 MiB; give the agent such a text as a file")
        if chunk.rstrip().endswith(b"}"):
            with suppress(InvalidInput):
                events.parse(bytes(data))
                break
    return bytes(data)


def _write_reply(reply: str) -> None:
    try:
        with open(_STDOUT, "wb", closefd=False) as stdout:
            stdout.write(reply.encode())
    except OSError:
        raise _Failure("the agent no longer listened for the reply; keep --deadline below its timeout") from None


def _say(text: str) -> None:
    with suppress(OSError):
        os.write(_STDERR, f"notebook-memory hook: {harmless(text)}\n".encode())


def _deadline_in(words: list[str]) -> float:
    """For a value that is no use this is the default. The worker reports it."""
    with suppress(ValueError):
        seconds = float(option_in(words, "--deadline") or "")
        if 0 < seconds <= MAX_DEADLINE_SECONDS:
            return seconds
    return DEADLINE_SECONDS


def _process_age() -> float:
    """The seconds since this process started or, where the system does not say, the time that it has computed for."""
    if sys.platform == "linux":
        with suppress(OSError, ValueError, IndexError), open("/proc/self/stat", "rb") as file:
            ticks = int(file.read().rpartition(b")")[2].split()[_START_TIME_FIELD])
            age = time.clock_gettime(time.CLOCK_BOOTTIME) - ticks / os.sysconf("SC_CLK_TCK")
            if 0 <= age < _MAX_START_SECONDS:
                return age
    return time.process_time()
