"""How a command that keeps running ends: on SIGTERM, SIGINT or SIGHUP, in good order and within a bounded time."""

import os
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import NoReturn, Self

from notebook_memory.cli.output import warn

_PATIENCE_SECONDS = 2  # for work that writes no note, such as a search, a download or the wait for a lock
_LONGEST_SECONDS = 30  # for writes; one that is cut short leaves every note whole, and the next writer finishes it
_POLL_SECONDS = 0.02
_LAST_WORDS_SECONDS = 0.2


class Shutdown:
    """Goes around the whole of such a command, and ends the process after it.

        with Shutdown() as shutdown:
            server = start_up()
            shutdown.hold()
            shutdown.begin_with(server.ask_to_stop)
            server.run()

    A signal raises nothing, since an exception can land anywhere. Until `hold` there is nothing to put in order, so it
    ends the process at once. From then on it has the command's parts stop. A repeat changes nothing, since launchers
    and terminals often send one.

    Attributes:
        asked: Is set once the command is to stop.
    """

    def __init__(self) -> None:
        self.asked = threading.Event()
        self._requests: SimpleQueue[None] = SimpleQueue()  # unlike an event, it is safe to use in a signal's handler
        self._first_steps: list[Callable[[], None]] = []
        self._is_starting = True
        self._status = 0

    def __enter__(self) -> Self:
        for number in _signals():
            signal.signal(number, self._on_signal)
        threading.Thread(target=self._enforce, name="notebook-shutdown", daemon=True).start()
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        if error is None:
            self._exit()
        self._status = 1
        self.ask()  # so that no thread keeps the process alive once the error has been shown

    def begin_with(self, step: Callable[[], None]) -> None:
        """Have `step` called when the command is to stop. It must not wait, and may be called twice."""
        self._first_steps.append(step)
        if self.asked.is_set():
            step()

    def hold(self) -> None:
        """End the start-up: from here on a signal leaves the command time to put things in order."""
        self._is_starting = False

    def ask(self) -> None:
        """Stop as a signal would."""
        self._requests.put(None)

    def _on_signal(self, *_: object) -> None:
        if self._is_starting:
            self._exit()
        self.ask()

    def _enforce(self) -> None:
        self._requests.get()
        self.asked.set()
        for step in self._first_steps:
            with suppress(OSError):
                step()
        self._wait_for_writes()
        # Writing to a pipe that nobody reads can block.
        last_words = threading.Thread(target=_tell_of_the_rest, daemon=True)
        last_words.start()
        last_words.join(_LAST_WORDS_SECONDS)
        self._exit()

    def _wait_for_writes(self) -> None:
        """Return when nothing has been written for a while, or when the time is up."""
        from notebook_memory.store.notebook import is_writing  # too slow to load for `--help`

        began = last_write = now = time.monotonic()
        while now - last_write < _PATIENCE_SECONDS and now - began < _LONGEST_SECONDS:
            time.sleep(_POLL_SECONDS)
            now = time.monotonic()
            if is_writing():
                last_write = now

    def _exit(self) -> NoReturn:
        """Python's own exit would wait for the threads that read standard input or download a model."""
        os._exit(self._status)


def _signals() -> list[signal.Signals]:
    numbers = [signal.SIGTERM, signal.SIGINT]
    # Windows has no SIGHUP, and `nohup` has it ignored.
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        numbers.append(signal.SIGHUP)
    return numbers


def _tell_of_the_rest() -> None:
    with suppress(OSError):
        warn(["stopped with work under way; every note is whole, and the next start takes up what is left"], "info")
