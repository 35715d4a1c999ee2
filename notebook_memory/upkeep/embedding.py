"""The watcher's second thread, which computes contextual vectors. Edits never wait for it to be indexed."""

import threading
from collections import deque
from contextlib import suppress

from notebook_memory.models.shelf import OnItsWay
from notebook_memory.reading.contextual import embed_all
from notebook_memory.reading.mount import Mount
from notebook_memory.upkeep.problems import Problems, Stopped, notebook_subject

_BATCH_WORDS = 300  # a tenth of a second, which is how long `stop` may have to wait
_TURN_BATCHES = 300  # then other notebooks and newer notes have their turn
_DOWNLOAD_POLL_SECONDS = 1


class _TurnOver(Exception):
    """Raised from a progress callback to put long work back in the queue."""


class BackgroundEmbedding:
    """Works through the notebooks whose indexes have changed, on one core."""

    def __init__(self, mount: Mount, problems: Problems) -> None:
        self._mount = mount
        self._problems = problems
        self._changed = threading.Condition()
        self._queue: dict[str, None] = {}
        self._stopping = False
        self._batches = 0  # in this turn
        self._with_new_vectors: deque[str] = deque()
        self._thread = threading.Thread(target=self._run, name="notebook-embedding", daemon=True)
        self._thread.start()

    def add(self, name: str) -> None:
        """Give a notebook a turn."""
        with self._changed:
            self._queue[name] = None
            self._changed.notify()

    def take_changed(self) -> list[str]:
        """The notebooks that have got vectors since the last call, and so need a new pack."""
        return [self._with_new_vectors.popleft() for _ in range(len(self._with_new_vectors))]

    def stop(self) -> None:
        """Break the work off, and wait until the thread has ended. What it has computed is kept."""
        with self._changed:
            self._stopping = True
            self._changed.notify()
        self._thread.join()

    def _run(self) -> None:
        with suppress(Stopped):
            while True:
                name = self._next()
                with self._problems.watching(notebook_subject("vectors", name)):
                    self._turn(name)

    def _next(self) -> str:
        with self._changed:
            self._changed.wait_for(lambda: self._queue or self._stopping)
            if self._stopping:
                raise Stopped
            name = next(iter(self._queue))
            del self._queue[name]
            return name

    def _turn(self, name: str) -> None:
        self._batches = 0
        view = self._mount.view(None, name)
        try:
            view.healing(lambda: embed_all(view, self._progress, in_background=True, batch_words=_BATCH_WORDS))
        except _TurnOver:
            self.add(name)
        except OnItsWay:
            with self._changed:
                self._changed.wait_for(lambda: self._stopping, _DOWNLOAD_POLL_SECONDS)
            self.add(name)
        finally:
            if self._batches:
                self._with_new_vectors.append(name)

    def _progress(self, _doing: str, done: int, total: int) -> None:
        if self._stopping:
            raise Stopped
        self._batches += 1
        if self._batches > _TURN_BATCHES and done < total:
            raise _TurnOver
