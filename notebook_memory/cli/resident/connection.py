"""A caller's end of a resident's socket. The two exchange lines of JSON.

The resident speaks first, and sends its `installation`. So no request waits for a process that is suspended, to be
carried out long after. The caller sends a request. For a command the resident sends "output", and for a hook what a
worker would (see `coding/worker.py`). To decline, it hangs up.
"""

from __future__ import annotations

import _socket  # `socket` takes ten times as long to import
import json
import time

TYPE_CHECKING = False  # type checkers read this as true, and `typing` need not be imported
if TYPE_CHECKING:
    from typing import Any

_CHUNK_BYTES = 1 << 16


class Connection:
    """Each method raises OSError if the resident is gone, has declined, or has not been heard from in time.

    Attributes:
        until: That time, by the monotonic clock.
    """

    def __init__(self, until: float) -> None:
        self.until = until
        self._socket = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
        self._received = bytearray()

    def open(self, address: str) -> None:
        """Connect to the socket at this path."""
        self._limit_the_wait()
        self._socket.connect(address)

    def send(self, message: object) -> None:
        """Write one line."""
        self._limit_the_wait()
        self._socket.sendall(json.dumps(message).encode() + b"\n")

    def receive(self) -> dict[str, Any]:
        """Read one line."""
        while b"\n" not in self._received:
            self._limit_the_wait()
            chunk = self._socket.recv(_CHUNK_BYTES)
            if not chunk:
                raise ConnectionResetError("the resident has hung up")
            self._received += chunk
        line, _, self._received = self._received.partition(b"\n")
        try:
            message = json.loads(line)
        except ValueError:
            message = None
        if not isinstance(message, dict):
            raise ConnectionError("the resident has sent no JSON object")
        return message

    def close(self) -> None:
        """Hang up."""
        self._socket.close()

    def _limit_the_wait(self) -> None:
        seconds = self.until - time.monotonic()
        if seconds <= 0:
            raise TimeoutError("the resident is too slow")
        self._socket.settimeout(seconds)
