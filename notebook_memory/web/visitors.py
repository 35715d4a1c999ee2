"""Who is signed in, and the cookie that says so."""

import hashlib
import hmac
from collections.abc import Mapping
from typing import NamedTuple

from starlette.requests import Request
from starlette.responses import Response

from notebook_memory.agents.gate import Gate
from notebook_memory.agents.hosts import address_of, is_secure
from notebook_memory.agents.monitoring import bearer
from notebook_memory.memory import Memory

_TOKEN_START = "nbm_"  # as opposed to the secret of a link, which lasts for one run


class Visitor(NamedTuple):
    """Somebody who has shown a valid secret."""

    memory: Memory
    read_only: bool
    csrf: str  # every form that they send must hold this


class Visitors:
    """Checks secrets: those of `own`, which last for this run, and the drive's stored tokens."""

    def __init__(self, gate: Gate, own: Mapping[str, Memory]) -> None:
        self._gate = gate
        self._own = own

    def with_secret(self, secret: str) -> Visitor | None:
        """Whose secret this is, or None if it opens nothing."""
        given = secret.encode(errors="replace")
        # It depends on the secret alone, so that a form which was open during a restart can still be sent.
        csrf = hmac.new(given, b"forms of the page", hashlib.sha256).hexdigest()
        for known, memory in self._own.items():
            if hmac.compare_digest(known.encode(), given):
                return Visitor(memory, read_only=self._gate.read_only, csrf=csrf)
        token = self._gate.tokens.verify(secret)
        if token is None or token.all_owners:
            return None
        read_only = self._gate.read_only or token.read_only
        return Visitor(Memory(self._gate.mount, token.owner), read_only=read_only, csrf=csrf)

    def of(self, request: Request) -> Visitor | None:
        """Who sent a request."""
        return self.with_secret(_secret_in(request))


def why_signed_out(request: Request) -> str | None:
    """For a request whose secret opens nothing. None where it has none."""
    secret = _secret_in(request)
    if secret.startswith(_TOKEN_START):
        return "You were signed out because your token has expired or was revoked. Ask for a new one."
    return "You were signed out because the server was restarted. Open the new link that it gave." if secret else None


def sign_in(request: Request, response: Response, secret: str) -> None:
    """Keep the secret in a cookie."""
    response.set_cookie(_cookie_name(request), secret, httponly=True, samesite="strict", secure=is_secure(request))


def sign_out(request: Request, response: Response) -> None:
    """Drop the cookie. The token itself stays valid."""
    response.delete_cookie(_cookie_name(request), secure=is_secure(request))


def _secret_in(request: Request) -> str:
    return request.cookies.get(_cookie_name(request)) or bearer(request)


def _cookie_name(request: Request) -> str:
    """All ports of a host share their cookies, so each server has a name of its own."""
    port = address_of(request.headers.get("host", "")).port
    return f"notebook_{port}" if port.isascii() and port.isdecimal() else "notebook"
