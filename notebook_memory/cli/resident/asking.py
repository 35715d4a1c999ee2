"""Ask the residents of a drive to do a command's work."""

from __future__ import annotations

import os
import sys
import time

from notebook_memory.cli.resident import addresses, conditions
from notebook_memory.cli.resident.connection import Connection
from notebook_memory.cli.words import drive_upward, option_in

TYPE_CHECKING = False  # type checkers read this as true, and `typing` need not be imported
if TYPE_CHECKING:
    from typing import Any

PATIENCE_SECONDS = 2.0  # for all residents together
_GREETING_SECONDS = 0.25  # one that takes longer is busy or suspended


def answered_elsewhere(words: list[str]) -> bool:
    """Have a resident run a reading command, and print its output. If none does, print nothing and return False."""
    streams = (sys.stdout, sys.stderr)
    # click has its own ways with a stream that is closed, or whose encoding is poor.
    if any(getattr(stream, "encoding", "").lower() != "utf-8" for stream in streams):
        return False
    request = {"command": words, "terminals": [stream.isatty() for stream in streams]}
    answer = ask(words, request, until=time.monotonic() + PATIENCE_SECONDS)
    if answer is None:
        return False
    connection, messages = answer
    connection.close()
    try:
        for is_error, text in messages[-1]["output"]:
            stream = sys.stderr if is_error else sys.stdout
            stream.write(text)
            stream.flush()
    except BrokenPipeError:
        os._exit(1)  # without a word, as click does
    return True


def ask(words: list[str], request: dict[str, Any], *, until: float) -> tuple[Connection, list[dict[str, Any]]] | None:
    """Put a request to one resident after another, until that moment of the monotonic clock at the latest.

    Returns the open connection to the first that has an answer, and its messages up to that answer; or else None.
    """
    if not addresses.is_possible():
        return None
    try:
        with addresses.SocketsFolder() as folder:
            for name in folder.names(_likely_prefix(words)):
                connection = Connection(min(until, time.monotonic() + _GREETING_SECONDS))
                try:
                    connection.open(folder.address(name))
                    return connection, _exchange(connection, request, until)
                except OSError:
                    connection.close()
    except (OSError, ValueError):
        pass  # no resident has ever run, or the command itself will say what is wrong with its drive
    return None


def _likely_prefix(words: list[str]) -> str:
    """This only narrows down whom to ask. For the personal drive all are asked, and each checks whether it is meant."""
    named = option_in(words, "--drive") or os.environ.get("NOTEBOOK_DRIVE")
    drive = os.path.expanduser(named) if named else drive_upward(os.getcwd())
    return addresses.prefix_for(drive) if drive else ""


def _exchange(connection: Connection, request: dict[str, Any], until: float) -> list[dict[str, Any]]:
    if connection.receive() != {"installation": conditions.installation()}:
        raise ConnectionRefusedError("the resident is of another installation")
    connection.until = until
    own = {name: os.environ[name] for name in conditions.CALLERS_OWN if name in os.environ}
    connection.send(request | {"folder": os.getcwd(), "own": own, "shared": conditions.shared_variables()})
    messages = [connection.receive()]
    while "hook" in messages[-1]:  # which only says how far it has got
        messages.append(connection.receive())
    return messages
