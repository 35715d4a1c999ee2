"""Health and Prometheus metrics for the servers. Neither names an owner or holds text from a note."""

from collections.abc import Callable
from http import HTTPStatus
from typing import get_args

from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Counter, Gauge, Histogram, generate_latest
from starlette.requests import HTTPConnection, Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from notebook_memory.results import Match
from notebook_memory.upkeep.watch import Watcher

_BUCKET_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5)


class Monitor:
    """The metrics of one server, and the routes that show them.

    Attributes:
        latency: The time of each call, by the name of the tool, the API's verb or the page's handler.
        searches: The number of searches, by how well they matched.
        refusals: The number of refused calls, by error code.
    """

    def __init__(self, watcher: Watcher) -> None:
        """Start all counts at zero.

        Args:
            watcher: The one that runs beside the server, from `Drive.watch`. The server is healthy while it is.
        """
        registry = CollectorRegistry()
        self._registry = registry
        self._watcher = watcher
        self.latency = Histogram(
            "notebook_call_seconds", "Time of a call.", ["call"], registry=registry, buckets=_BUCKET_SECONDS
        )
        self.searches = Counter(
            "notebook_searches", "Searches, by how well they matched.", ["match"], registry=registry
        )
        self.refusals = Counter("notebook_refusals", "Refused calls, by error code.", ["code"], registry=registry)
        lag = Gauge("notebook_index_lag_seconds", "How long the watcher has been behind.", registry=registry)
        lag.set_function(lambda: watcher.lag)
        problems = Gauge("notebook_watcher_problems", "Problems that `status` would show.", registry=registry)
        problems.set_function(lambda: len(watcher.notices))
        for match in get_args(Match):
            self.searches.labels(match)  # so that it shows as zero before the first such search

    def routes(self, has_token: Callable[[Request], bool]) -> list[Route]:
        """Give `/health`, which is open to all, and `/metrics`, which is for requests that pass `has_token`."""

        def health(_: Request) -> Response:
            if self._watcher.healthy:
                return JSONResponse({"status": "ok"})
            return JSONResponse({"status": "unavailable"}, HTTPStatus.SERVICE_UNAVAILABLE)

        def metrics(request: Request) -> Response:
            if has_token(request):
                return Response(generate_latest(self._registry), media_type=CONTENT_TYPE_LATEST)
            return PlainTextResponse(
                "Send a token as `Authorization: Bearer`.",
                HTTPStatus.UNAUTHORIZED,
                headers={"www-authenticate": "Bearer"},
            )

        # No server redirects from a path with a slash at its end, so both forms have a route.
        endpoints = {"/health": health, "/health/": health, "/metrics": metrics, "/metrics/": metrics}
        return [Route(path, endpoint) for path, endpoint in endpoints.items()]


def bearer(request: HTTPConnection) -> str:
    """The secret in a request's `Authorization: Bearer` header. With none it is empty, which no token matches."""
    scheme, _, secret = request.headers.get("authorization", "").partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else ""
