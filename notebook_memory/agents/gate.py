"""What every request to the API or to MCP passes: Host, token, owner, rate and size."""

import logging
import math
import os
import re
import time
import traceback
from collections.abc import Sequence
from http import HTTPStatus
from typing import NamedTuple
from urllib.parse import unquote

from starlette.requests import HTTPConnection, Request
from starlette.responses import Response

from notebook_memory.access import check_owner
from notebook_memory.agents.discretion import Discretion
from notebook_memory.agents.hosts import Hosts
from notebook_memory.agents.monitoring import Monitor, bearer
from notebook_memory.agents.refusals import Refusal, error_response, status_of
from notebook_memory.agents.tokens import Token, Tokens
from notebook_memory.agents.turns import Turns
from notebook_memory.drive import Drive
from notebook_memory.errors import AccessDenied, InvalidInput, NotebookError, TooLarge
from notebook_memory.memory import Memory
from notebook_memory.reading.projects import checked_project
from notebook_memory.store.token_files import tokens_home

OWNER_HEADER = "Notebook-Owner"
# Printable ASCII, with "%" only in an escape. A proxy may join two headers with a comma, so that must be escaped too.
OWNER_PATTERN = r"^(?:[ -$&-+\--~]|%[0-9A-Fa-f]{2})+$"
_BURST_SECONDS = 2
_MAX_BUCKETS = 10_000  # past this many owners, the buckets that are full again are dropped

log = logging.getLogger("notebook_memory.serve")


class Caller(NamedTuple):
    """Whom a request acts for."""

    memory: Memory
    read_only: bool


class Gate:
    """One for each server, so that the API, MCP and the page have the same tokens, limits and metrics.

    Attributes:
        mount: The drive as tokens reach it, which is without its added folders.
        read_only: Whether every caller is refused every write.
        turns: What each call waits for before it begins.
    """

    def __init__(
        self,
        drive: Drive,
        monitor: Monitor,
        *,
        hosts: Sequence[str] = (),
        rate: float = 50,
        read_only: bool = False,
        project: str | None = None,
    ) -> None:
        """`rate` is in requests a second for each owner, and `project` is the one that each memory is bound to.

        Raises InvalidInput if the folder for tokens is on the drive, or the rate or the project cannot be used.
        """
        if not rate > 0:
            raise InvalidInput("the rate is a number of requests a second, above 0")
        self.mount = drive.all_owners().mount.for_any_owner()
        self.monitor = monitor
        self.hosts = Hosts(hosts)
        self.tokens = Tokens(drive)
        self.read_only = read_only
        own_folders = (self.mount.root, self.mount.cache, os.path.realpath(tokens_home()), os.path.expanduser("~"))
        self.discretion = Discretion(own_folders)
        self._project = checked_project(project)
        self._buckets = _Buckets(rate)
        self.turns = Turns()

    def check_host(self, request: HTTPConnection) -> None:
        """Refuse a request for a name that is not this server's."""
        hosts = request.headers.getlist("host")
        if len(hosts) != 1 or not self.hosts.knows(hosts[0]):
            raise Refusal("unknown_host", "unknown host; start the server with --allow-host and this name")

    def has_token(self, request: HTTPConnection) -> bool:
        """Whether the request has a valid token of any kind."""
        return self.tokens.verify(bearer(request)) is not None

    def admit(self, request: HTTPConnection) -> Caller:
        """Say whom a request acts for, and count it against their rate. Raises a NotebookError to refuse it."""
        self.check_host(request)
        token = self.tokens.verify(bearer(request))
        if token is None:
            message = "send a valid token as `Authorization: Bearer`; `notebook-memory token create` makes one"
            raise Refusal("unauthorized", message, {"www-authenticate": "Bearer"})
        owner = _owner_for(token, _named_owner(request))
        self._buckets.take_one(owner)
        return Caller(Memory(self.mount, owner, project=self._project), self.read_only or token.read_only)

    def refuse(self, error: Exception) -> Response:
        """Give the response for any error, after `note_failure`."""
        refusal = self.note_failure(error)
        return error_response(refusal, self.discretion.message(str(refusal)))

    def note_failure(self, error: Exception) -> NotebookError:
        """Count any error, log one that is the server's fault, and return what the caller may be told."""
        if not isinstance(error, NotebookError):
            _log_unexpected(error)
            error = NotebookError("the server failed unexpectedly; its log says where")
        elif status_of(error) == HTTPStatus.SERVICE_UNAVAILABLE:
            log.warning("%s", error)  # with the paths that the caller is not shown
        self.monitor.refusals.labels(error.code).inc()
        return error


async def read_body(request: Request, limit: int) -> bytes:
    """A request's body. Raises TooLarge as soon as it is known to be over `limit` bytes, and ClientDisconnect."""
    declared = request.headers.get("content-length", "")
    if declared.isdecimal() and int(declared) > limit:
        raise _too_large(limit)
    chunks = []
    size = 0
    async for chunk in request.stream():
        size += len(chunk)
        if size > limit:
            raise _too_large(limit)
        chunks.append(chunk)
    return b"".join(chunks)


def _too_large(limit: int) -> TooLarge:
    size = f"{limit >> 20} MiB" if limit >> 20 else f"{limit >> 10} KiB"
    return TooLarge(f"the request is over the limit of {size}; send less at a time")


def _log_unexpected(error: Exception) -> None:
    """Its message could quote a note, so only its class and the places in the code are logged."""
    frames = traceback.extract_tb(error.__traceback__)
    places = " < ".join(f"{os.path.basename(frame.filename)}:{frame.lineno}" for frame in reversed(frames))
    log.error("a request failed with %s at %s; please report this", type(error).__name__, places)


def _named_owner(request: HTTPConnection) -> str | None:
    """The name in the owner's header, which is always read as percent-encoded UTF-8."""
    values = request.headers.getlist(OWNER_HEADER)
    if not values:
        return None
    advice = f"send {OWNER_HEADER} once, with the name as percent-encoded UTF-8, such as zo%C3%AB for zo\xeb"
    if len(values) > 1 or not re.fullmatch(OWNER_PATTERN, values[0]):
        raise InvalidInput(advice)
    try:
        return check_owner(unquote(values[0], errors="strict"))
    except UnicodeDecodeError:
        raise InvalidInput(advice) from None


def _owner_for(token: Token, named: str | None) -> str:
    if token.all_owners:
        if named is None:
            raise InvalidInput(f"a service token acts for one owner at a time; name them in the {OWNER_HEADER} header")
        return named
    if named not in (None, token.owner):
        raise AccessDenied(f"this token acts only for its own owner; leave {OWNER_HEADER} out, or use a service token")
    return token.owner


class _Buckets:
    """A token bucket for each owner, which holds two seconds' worth. It is kept as the time when it is full again."""

    def __init__(self, per_second: float) -> None:
        self._per_second = per_second
        self._full_at: dict[str, float] = {}

    def take_one(self, owner: str) -> None:
        """Take one request from the owner's bucket, or refuse it. Only the event loop calls this."""
        now = time.monotonic()
        full_at = max(now, self._full_at.get(owner, now))
        wait = full_at - now - _BURST_SECONDS
        if wait > 0:
            message = f"over {self._per_second:g} requests a second; wait a moment"
            raise Refusal("rate_limited", message, {"retry-after": str(math.ceil(wait))})
        if len(self._full_at) > _MAX_BUCKETS:
            self._full_at = {other: at for other, at in self._full_at.items() if at > now}
        self._full_at[owner] = full_at + 1 / self._per_second
