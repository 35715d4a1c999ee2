"""What a hook sends to whoever does its work, and the pipes that it goes through."""

import json
from typing import IO, NamedTuple

from notebook_memory.coding.events import Event
from notebook_memory.store.hook_run import Hook


class Job(NamedTuple):
    """What a hook asks of its worker."""

    words: list[str]  # the command's options
    event: Event
    fired_at: float
    hook: Hook


class Pipes(NamedTuple):
    """One process's ends of the link."""

    incoming: IO[bytes]
    outgoing: IO[bytes]

    def send(self, message: object) -> None:
        """Write one line. Raises OSError if the other process is gone."""
        self.outgoing.write(json.dumps(message).encode() + b"\n")
        self.outgoing.flush()
