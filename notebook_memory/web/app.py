"""The gate that every request passes: Host, token, Origin, CSRF and size."""

import hashlib
import hmac
import os
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from notebook_memory.agents.monitoring import Monitor, bearer
from notebook_memory.agents.tokens import Tokens
from notebook_memory.drive import Drive
from notebook_memory.errors import AccessDenied, NotebookError, TooLarge
from notebook_memory.memory import Memory
from notebook_memory.web import views
from notebook_memory.web.rendering import PAGES

_MAX_FORM_BYTES = 13 << 20  # a note at its limit, percent-encoded
_STATUS = {"not_found": 404, "access_denied": 403, "conflict": 409, "too_large": 413, "drive_unavailable": 503}
_HEADERS = {
    "content-security-policy": "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
    "x-dns-prefetch-control": "off",
    "referrer-policy": "same-origin",
    "cache-control": "no-store",
}


class Visitor(NamedTuple):
    memory: Memory
    read_only: bool
    csrf: str


def _page(name: str, values: Mapping[str, Any], code: int = 200) -> Response:
    return HTMLResponse(PAGES.get_template(f"{name}.html").render(values), values.get("code", code))


async def _form(request: Request, limit: int) -> dict[str, str]:
    # Another port of this host is the same site to a browser, so the cookie alone proves nothing.
    host = request.headers["host"]
    if request.headers.get("origin") not in (None, f"http://{host}", f"https://{host}"):
        raise AccessDenied("this form came from another site, and was refused")
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limit:
            raise TooLarge("the form is too large; a note holds at most 4 MiB")
    return dict(parse_qsl("&".join(body.decode(errors="replace").split("&", 50)[:50]), keep_blank_values=True))


class _Site:
    def __init__(self, drive: Drive, monitor: Monitor, own: Mapping[str, Memory], hosts: Sequence[str]) -> None:
        self._drive, self._monitor, self._own = drive, monitor, own
        self._hosts = {"127.0.0.1", "localhost", "::1", *(host.lower() for host in hosts)}
        self._tokens = Tokens(drive)
        self._key = os.urandom(32)

    def visitor(self, secret: str) -> Visitor | None:
        csrf = hmac.new(self._key, secret.encode(errors="replace"), hashlib.sha256).hexdigest()
        for known, memory in self._own.items():
            if hmac.compare_digest(known.encode(), secret.encode(errors="replace")):
                return Visitor(memory, False, csrf)
        token = self._tokens.verify(secret)
        return Visitor(self._drive.memory(token.owner), token.read_only, csrf) if token else None

    @staticmethod
    def _cookie(request: Request) -> str:
        return f"notebook_{request.url.port}"

    async def guard(self, request: Request, following: Callable[[Request], Awaitable[Response]]) -> Response:
        host = request.headers.get("host", "").lower()
        if (host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]) not in self._hosts:
            return PlainTextResponse("Unknown host; start the server with --allow-host.", 421)
        try:
            response = await following(request)
        except NotebookError as error:
            self._monitor.refusals.labels(error.code).inc()
            values = {"error": error, "visitor": self.visitor(request.cookies.get(self._cookie(request), ""))}
            response = _page("error", values, _STATUS.get(error.code, 400))
        response.headers.update(_HEADERS)
        return response

    async def login(self, request: Request) -> Response:
        given = await _form(request, 4096) if request.method == "POST" else request.query_params
        if not self.visitor(secret := given.get("token", "").strip()):
            return _page("login", {"failed": bool(secret)}, 401)
        response = RedirectResponse("/", 303)
        response.set_cookie(self._cookie(request), secret, httponly=True, samesite="strict")
        return response

    async def logout(self, request: Request) -> Response:
        await _form(request, 4096)
        response = RedirectResponse("/login", 303)
        response.delete_cookie(self._cookie(request))
        return response

    async def handle(self, request: Request) -> Response:
        if not (visitor := self.visitor(request.cookies.get(self._cookie(request)) or bearer(request))):
            self._monitor.refusals.labels("unauthorized").inc()
            return _page("login", {}, 401)
        route, form, started = request.url.path, dict(request.query_params), time.perf_counter()
        if request.method == "POST":
            form = await _form(request, _MAX_FORM_BYTES)
            if not hmac.compare_digest(form.get("csrf", "").encode(), visitor.csrf.encode()):
                raise AccessDenied("this form is out of date; go back, reload the page and try again")
            if visitor.read_only:
                raise AccessDenied("this token can only read; sign in with another to change notes")
        handler = (views.POSTS if request.method == "POST" else views.GETS)[route]
        result = await run_in_threadpool(handler, visitor.memory, form)
        self._monitor.latency.labels(handler.__name__).observe(time.perf_counter() - started)
        if isinstance(result, str):
            return RedirectResponse(result, 303)
        if found := result[1].get("result"):
            self._monitor.searches.labels(found.match).inc()
        return await run_in_threadpool(_page, result[0], result[1] | {"visitor": visitor, "route": route})


def web_app(drive: Drive, monitor: Monitor, own: Mapping[str, Memory], *, hosts: Sequence[str] = ()) -> Starlette:
    """`own` maps secrets that last for this run to what they open; the drive's stored tokens work too."""
    site = _Site(drive, monitor, own, hosts)
    routes = [
        *(Route(route, site.handle, methods=["GET"]) for route in views.GETS),
        *(Route(route, site.handle, methods=["POST"]) for route in views.POSTS),
        Route("/login", site.login, methods=["GET", "POST"]),
        Route("/logout", site.logout, methods=["POST"]),
        *monitor.routes(lambda request: bool(site.visitor(bearer(request)))),
        Mount("/static", StaticFiles(directory=Path(__file__).parent / "static")),
    ]
    return Starlette(routes=routes, middleware=[Middleware(BaseHTTPMiddleware, dispatch=site.guard)])
