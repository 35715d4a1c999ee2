"""The watcher and the resident that run within `watch`, `mcp` and `serve`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from notebook_memory.cli.logs import log_to_stderr
from notebook_memory.cli.output import warn
from notebook_memory.cli.resident import addresses
from notebook_memory.cli.shutdown import Shutdown

if TYPE_CHECKING:
    from notebook_memory.memory import Memory
    from notebook_memory.results import Progress
    from notebook_memory.upkeep.watch import Watcher


@contextmanager
def watching(memory: Memory, shutdown: Shutdown, progress: Progress | None = None) -> Iterator[Watcher]:
    """Run the watcher, and be a resident, for the length of the block, which ends the command's start-up."""
    from notebook_memory import Llm

    log_to_stderr()
    llm = Llm.from_environment()
    with suppress(OSError):  # nobody may be reading
        warn(memory.mount.added_views(memory.owner).notices)
    shutdown.hold()
    with memory.watch(wait=False, llm=llm, progress=progress) as watcher:
        shutdown.begin_with(lambda: watcher.stop(wait=False))
        with _as_resident(memory.mount.root, watcher, shutdown):
            yield watcher


@contextmanager
def _as_resident(root: str, watcher: Watcher, shutdown: Shutdown) -> Iterator[None]:
    """Answer other processes' reading commands for the length of the block."""
    if not addresses.is_possible():
        yield
        return
    from notebook_memory.cli.resident.answering import Answerer
    from notebook_memory.cli.resident.listening import Listener

    listener = Listener(root, Answerer(root, watcher).answer)
    shutdown.begin_with(listener.stop)
    listener.start()
    try:
        yield
    finally:
        listener.stop()
