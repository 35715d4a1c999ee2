"""Health and Prometheus metrics for the servers. Neither names an owner or holds text from a note."""

from collections.abc import Callable

from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Counter, Gauge, Histogram, generate_latest
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from notebook_memory.upkeep.watch import Watcher

_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5)


class Monitor:
    def __init__(self, watcher: Watcher) -> None:
        self._watcher = watcher
        self._registry = registry = CollectorRegistry()
        self.latency = Histogram(
            "notebook_call_seconds", "Time of a call.", ["call"], registry=registry, buckets=_BUCKETS
        )
        self.searches = Counter(
            "notebook_searches", "Searches, by how well they matched.", ["match"], registry=registry
        )
        self.refusals = Counter("notebook_refusals", "Refused calls, by error code.", ["code"], registry=registry)
        lag = Gauge("notebook_index_lag_seconds", "How long the watcher has been behind.", registry=registry)
        lag.set_function(lambda: watcher.lag)
        problems = Gauge("notebook_watcher_problems", "Problems that `status` would show.", registry=registry)
        problems.set_function(lambda: len(watcher.notices))
        for match in ("strong", "weak", "none"):
            self.searches.labels(match)

    def routes(self, has_token: Callable[[Request], bool]) -> list[Route]:
        def health(_: Request) -> Response:
            healthy = self._watcher.healthy
            return JSONResponse({"status": "ok" if healthy else "unavailable"}, 200 if healthy else 503)

        def metrics(request: Request) -> Response:
            if not has_token(request):
                return PlainTextResponse(
                    "Send a token as `Authorization: Bearer`.", 401, {"www-authenticate": "Bearer"}
                )
            return Response(generate_latest(self._registry), media_type=CONTENT_TYPE_LATEST)

        return [Route("/health", health), Route("/metrics", metrics)]


def bearer(request: Request) -> str:
    scheme, _, secret = request.headers.get("authorization", "").partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else ""
