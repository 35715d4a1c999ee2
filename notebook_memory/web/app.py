"""What every request for the page passes: Host, token, Origin, CSRF and size."""

import hmac
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial
from http import HTTPStatus
from pathlib import Path
from urllib.parse import parse_qsl, quote, urlsplit

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from notebook_memory.agents.gate import Gate
from notebook_memory.agents.monitoring import Monitor, bearer
from notebook_memory.agents.refusals import Refusal
from notebook_memory.drive import Drive
from notebook_memory.errors import AccessDenied, NotebookError, NotFound, TooLarge
from notebook_memory.exchange.inputs import MAX_INPUT_BYTES
from notebook_memory.memory import Memory
from notebook_memory.reading.owner_zone import zone_of
from notebook_memory.web import failures
from notebook_memory.web.forms import Form, Posted, own_address, read_form
from notebook_memory.web.plain_words import advice_for, for_people
from notebook_memory.web.recent import RecentActions, new_mark
from notebook_memory.web.rendering import PAGES
from notebook_memory.web.replies import Download, Page, Redirect, Reply
from notebook_memory.web.screens.forgetting import FORGOTTEN
from notebook_memory.web.views import GETS, POSTS, TYPED_POSTS
from notebook_memory.web.visitors import Visitor, Visitors, sign_in, sign_out, why_signed_out

_MAX_FORM_BYTES = 26 << 20  # a note at its limit, percent-encoded, as it was and as it is edited
_MAX_SIGNED_OUT_BYTES = 2 << 20  # anybody can send these forms
_UPLOAD_ROUTE = "/import"
_HEADERS = {
    "content-security-policy": "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; "
    "img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "cross-origin-resource-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "x-dns-prefetch-control": "off",
    "referrer-policy": "same-origin",
    "cache-control": "no-store",
}
# An SVG that is opened by itself is a document, and must not be one of this site's.
_FILE_POLICY = "default-src 'none'; style-src 'unsafe-inline'; sandbox"


def web_app(drive: Drive, monitor: Monitor, own: Mapping[str, Memory], *, hosts: Sequence[str] = ()) -> Starlette:
    """Make the application that serves the web page, with `/health` and `/metrics`.

    `own` maps secrets that last for this run to what they open; the drive's stored tokens work too, but reach no added
    folder. `hosts` are the names that it is reached by, besides loopback's.
    """
    return page_behind(Gate(drive, monitor, hosts=hosts), own)


def page_behind(gate: Gate, own: Mapping[str, Memory]) -> Starlette:
    """Make the application of `web_app` behind a gate that others may share."""
    visitors = Visitors(gate, own)
    site = _Site(gate, visitors)
    routes = [
        *(Route(route, site.show, methods=["GET"]) for route in GETS),
        *(Route(route, site.act, methods=["POST"]) for route in POSTS),
        Route("/login", site.login, methods=["GET", "POST"]),
        Route("/logout", site.logout, methods=["POST"]),
        *gate.monitor.routes(lambda request: gate.has_token(request) or bool(visitors.with_secret(bearer(request)))),
        Mount("/static", StaticFiles(directory=Path(__file__).parent / "static")),
    ]
    app = Starlette(
        routes=routes,
        middleware=[Middleware(BaseHTTPMiddleware, dispatch=site.guard)],
        exception_handlers={HTTPStatus.NOT_FOUND: site.no_such_page},
    )
    app.router.redirect_slashes = False  # behind a proxy, the redirect would name the wrong host or scheme
    return app


class _Site:
    def __init__(self, gate: Gate, visitors: Visitors) -> None:
        self._gate = gate
        self._monitor = gate.monitor
        self._visitors = visitors
        self._recent = RecentActions()

    async def guard(self, request: Request, following: Callable[[Request], Awaitable[Response]]) -> Response:
        """Go around every route: refuse an unknown Host, show a refusal as a page, and add the security headers."""
        try:
            if request.scope["path"] != "/health":  # a probe knows only the machine's address
                self._gate.check_host(request)
            response = await following(request)
        except Refusal as error:
            self._monitor.refusals.labels(error.code).inc()
            return PlainTextResponse(
                "Unknown host; start the server with --allow-host.", HTTPStatus.MISDIRECTED_REQUEST
            )
        except NotebookError as error:
            response = self._render(request, failures.refused(self._gate.note_failure(error), request.query_params))
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        return response

    async def no_such_page(self, request: Request, _: Exception) -> Response:
        """Answer an address that no route has, unless it only has a slash too many at its end."""
        route = request.url.path.rstrip("/")
        if route in (*GETS, *POSTS, "/login", "/logout"):
            return RedirectResponse(f"{route}?{request.url.query}".rstrip("?"))
        return self._render(request, failures.refused(NotFound("there is no page at this address"), {}))

    async def login(self, request: Request) -> Response:
        """Take a secret from the form or from the link that `serve` printed, and go on to the page that was wanted."""
        given: Form = request.query_params
        if request.method == "POST":
            given = await self._read_form(request, _MAX_SIGNED_OUT_BYTES)
        secret = _secret_typed(given.get("token", ""))
        visitor = self._visitors.with_secret(secret)
        going_to = own_address(given.get("next", ""), "/")
        typed = given if request.method == "POST" and going_to in TYPED_POSTS and "text" in given else None
        if visitor is None:
            reason = "That token is unknown, expired or revoked." if secret else None
            return self._render(request, failures.signed_out(reason, going_to, typed), signed_in=False)
        response: Response = RedirectResponse(going_to, HTTPStatus.SEE_OTHER)
        if typed:
            response = self._render(request, failures.to_send_again(going_to, typed), visitor)
        sign_in(request, response, secret)
        return response

    async def logout(self, request: Request) -> Response:
        """Sign the visitor out."""
        await self._read_form(request, _MAX_SIGNED_OUT_BYTES)  # for its check of the Origin
        response = RedirectResponse("/login", HTTPStatus.SEE_OTHER)
        sign_out(request, response)
        return response

    async def show(self, request: Request) -> Response:
        """Answer one of `GETS`."""
        visitor = self._visitors.of(request)
        if visitor is None:
            return self._ask_to_sign_in(request, f"{request.url.path}?{request.url.query}".rstrip("?"))
        form = dict(request.query_params)
        return await run_in_threadpool(self._answer, request, visitor, form)

    async def act(self, request: Request) -> Response:
        """Answer one of `POSTS`. Whatever goes wrong, what was typed comes back."""
        route = request.url.path
        visitor = self._visitors.of(request)
        if visitor is None:
            typed = await self._typed_while_signed_out(request)
            return self._ask_to_sign_in(request, route if typed else _page_before(request), typed)
        form = await self._read_form(request, MAX_INPUT_BYTES if route == _UPLOAD_ROUTE else _MAX_FORM_BYTES)
        return await run_in_threadpool(self._answer, request, visitor, form)

    async def _typed_while_signed_out(self, request: Request) -> Form | None:
        if request.url.path not in TYPED_POSTS:
            return None
        try:
            return await self._read_form(request, _MAX_SIGNED_OUT_BYTES)
        except (AccessDenied, TooLarge):
            return None

    def _ask_to_sign_in(self, request: Request, going_to: str, typed: Form | None = None) -> Response:
        self._monitor.refusals.labels("unauthorized").inc()
        return self._render(request, failures.signed_out(why_signed_out(request), going_to, typed))

    def _answer(self, request: Request, visitor: Visitor, form: Form) -> Response:
        route = request.url.path
        try:
            reply = self._handle(request, visitor, form)
            if isinstance(reply, Page):
                zone = zone_of(visitor.memory.mount, visitor.memory.owner)
                return self._render(request, reply._replace(values=reply.values | {"zone": zone}), visitor)
        except Exception as unexpected:
            error = self._gate.note_failure(unexpected)
            was_typed = request.method == "POST" and route in TYPED_POSTS
            page = failures.not_saved(error, route, form) if was_typed else failures.refused(error, form)
            return self._render(request, page, visitor)
        return RedirectResponse(reply.url, HTTPStatus.SEE_OTHER) if isinstance(reply, Redirect) else _file(reply)

    def _handle(self, request: Request, visitor: Visitor, form: Form) -> Reply:
        route = request.url.path
        started = time.perf_counter()
        if request.method == "POST":
            self._check_may_change(visitor, form)
            handler = POSTS[route]
            reply = self._recent.act_once(visitor.csrf, route, form, partial(handler, visitor.memory, form))
        else:
            handler = GETS[route]
            reply = handler(visitor.memory, form)
        self._monitor.latency.labels(handler.__name__).observe(time.perf_counter() - started)
        if isinstance(reply, Page) and reply.match:
            self._monitor.searches.labels(reply.match).inc()
        if isinstance(reply, Redirect) and reply.url.startswith(FORGOTTEN):
            self._recent.drop_others(visitor.csrf, route=FORGOTTEN)
        return reply

    async def _read_form(self, request: Request, max_bytes: int) -> Posted:
        """The fields of a POST. Raises AccessDenied if another site sent it, and TooLarge past `max_bytes`."""
        if not self._gate.hosts.is_from_own_page(request):
            raise AccessDenied(
                "this form came from another site, and was refused; "
                "if it is this site behind a proxy, whoever runs the server must allow the site's name"
            )
        return await read_form(request, max_bytes)

    def _check_may_change(self, visitor: Visitor, form: Form) -> None:
        if not hmac.compare_digest(form.get("csrf", "").encode(errors="replace"), visitor.csrf.encode()):
            raise AccessDenied("this form is out of date, since you have signed in again; send it once more")
        if self._gate.read_only:
            raise AccessDenied("this server can only read; ask whoever runs it to allow changes")
        if visitor.read_only:
            raise AccessDenied("this token can only read; sign in with another to change notes")

    def _render(
        self, request: Request, page: Page, visitor: Visitor | None = None, *, signed_in: bool = True
    ) -> Response:
        visitor = visitor or (self._visitors.of(request) if signed_in else None)
        done, saved = self._recent.find(visitor.csrf, request.query_params.get("done", "")) if visitor else (None, "")
        shared = {
            "visitor": visitor,
            "route": request.url.path,
            "once": new_mark(),
            "done": done,
            "saved": saved,
            "plainly": lambda message: for_people(self._gate.discretion.message(str(message))),
            "advice_for": advice_for,
        }
        return HTMLResponse(PAGES.get_template(f"{page.template}.html").render(shared | page.values), page.status)


def _secret_typed(typed: str) -> str:
    """A person may paste the whole link in the place of its token."""
    return dict(parse_qsl(typed.strip().partition("/login?")[2])).get("token", typed.strip())


def _page_before(request: Request) -> str:
    """The page that a form was on."""
    try:
        before = urlsplit(request.headers.get("referer", ""))
    except ValueError:
        return "/"
    return f"{before.path}?{before.query}".rstrip("?") if before.path in GETS else "/"


def _file(file: Download) -> Response:
    headers = {"content-security-policy": _FILE_POLICY}
    if file.name:
        headers["content-disposition"] = f"attachment; filename*=UTF-8''{quote(file.name, safe='')}"
    return Response(file.data, media_type=file.media_type, headers=headers)
