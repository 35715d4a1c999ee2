"""The servers, and their tokens."""

from __future__ import annotations

import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

import click

from notebook_memory.cli.command import Call, command, warn_if_typed
from notebook_memory.cli.output import warn
from notebook_memory.cli.shutdown import Shutdown
from notebook_memory.cli.watching import watching
from notebook_memory.errors import InvalidInput
from notebook_memory.notes.zones import in_zone

if TYPE_CHECKING:
    import socket

    from starlette.types import ASGIApp

    from notebook_memory.agents.tokens import Token
    from notebook_memory.memory import Memory
    from notebook_memory.upkeep.watch import Watcher

_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_LINK_SECRET_BYTES = 24

host_option = click.option("--host", default="127.0.0.1", help="The address to listen on (127.0.0.1).")
allow_host_option = click.option("--allow-host", multiple=True, metavar="NAME", help="A name that clients reach it by.")
rate_option = click.option(
    "--rate", type=click.FloatRange(0.1), default=50.0, help="Requests a second for each owner (50)."
)


@contextmanager
def _watching(memory: Memory, shutdown: Shutdown) -> Iterator[Watcher]:
    """Run the watcher beside a server."""
    memory.mount.never_wait_for_downloads()
    with watching(memory, shutdown) as watcher:
        yield watcher


def _listen(host: str, port: int) -> tuple[socket.socket, str]:
    """Open the port, and return its socket and its URL. With port 0 the system chooses one, which the URL names."""
    import socket

    is_ipv6 = ":" in host
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if is_ipv6 else socket.AF_INET)
    except OSError as error:
        raise InvalidInput(
            f"cannot listen on {host}:{port} ({error.strerror}); choose another --port or --host"
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    if host not in _LOOPBACK:
        warn(["this is plain HTTP beyond loopback; put TLS in front of it, and name it with --allow-host"])
    _, bound_port, *_ = listener.getsockname()
    url_host = f"[{host}]" if is_ipv6 else host
    return listener, f"http://{url_host}:{bound_port}"


def _announce(call: Call, url: str, *lines: str) -> None:
    with suppress(OSError):  # a server is of use even if nobody reads this
        call.tell({"url": url}, *lines)


def _serve_until_stopped(app: ASGIApp, listener: socket.socket, shutdown: Shutdown) -> None:
    import uvicorn

    class Server(uvicorn.Server):
        @contextmanager
        def capture_signals(self) -> Iterator[None]:
            """Leave signals to `shutdown`. After uvicorn's own handler, it would hear of one too late."""
            yield

    # An access log would hold questions and tokens.
    server = Server(uvicorn.Config(app, log_level="warning", access_log=False))
    shutdown.begin_with(lambda: server.handle_exit(signal.SIGTERM, None))
    server.run([listener])


@command("mcp --drive memory --owner alice")
@click.option("--http", is_flag=True, help="Serve many owners, each with a token, in place of one over stdio.")
@host_option
@click.option("--port", type=click.IntRange(0, 65535), default=8765, help="With --http (8765).")
@allow_host_option
@rate_option
@click.option("--source", help="Record this source with every write.")
@click.option("--read-only", is_flag=True, help="Offer only the tools that read.")
@click.option("--allow-erase", is_flag=True, help="Let the forget tool remove for good.")
def mcp(
    call: Call, *, http: bool, host: str, port: int, allow_host: tuple[str, ...], rate: float, **options: Any
) -> None:
    """Serve the memory tools over MCP, with the watcher running."""
    if http and call.named_project and not call.all_projects:
        raise click.UsageError("--http binds no project; use `serve --project`, which has MCP too, or --all-projects")
    if not http:
        warn_if_typed("host", "port", "allow_host", "rate", when="without --http")
    with Shutdown() as shutdown:
        if http:
            _mcp_over_http(call, shutdown, host=host, port=port, allow_host=allow_host, rate=rate, **options)
        else:
            _mcp_over_stdio(call, shutdown, **options)


def _mcp_over_stdio(call: Call, shutdown: Shutdown, **options: Any) -> None:
    from notebook_memory.agents import Toolbox
    from notebook_memory.agents.mcp import serve_stdio

    call.memory.mount.names(call.owner)  # refuses a broken drive now, where a person sees it
    with _watching(call.memory, shutdown):
        serve_stdio(Toolbox(call.memory, **options), shutdown.asked)
        shutdown.ask()  # a client that has left must not leave a process behind either


def _mcp_over_http(
    call: Call, shutdown: Shutdown, *, host: str, port: int, allow_host: tuple[str, ...], **options: Any
) -> None:
    from notebook_memory.agents.mcp import http_app
    from notebook_memory.agents.monitoring import Monitor

    listener, url = _listen(host, port)
    with _watching(call.drive.all_owners(), shutdown) as watcher:
        app = http_app(call.drive, Monitor(watcher), hosts=(host, *allow_host), **options)
        url += "/mcp"
        _announce(call, url, f"MCP is at {url}; `notebook-memory token create --owner NAME` makes a token")
        _serve_until_stopped(app, listener, shutdown)


@command("serve --owner alice")
@host_option
@click.option("--port", type=click.IntRange(0, 65535), default=8766, help="The port (8766).")
@allow_host_option
@rate_option
@click.option("--read-only", is_flag=True, help="Refuse every write, whatever a token allows.")
@click.option("--source", help="Record this source with every write over MCP.")
@click.option("--allow-erase", is_flag=True, help="Let MCP's forget tool remove for good.")
def serve(call: Call, **options: Any) -> None:
    """Serve a web page to see, fix and review the notes, the JSON API and MCP, with the watcher running."""
    with Shutdown() as shutdown:
        _serve_all(call, shutdown, **options)


def _serve_all(
    call: Call,
    shutdown: Shutdown,
    *,
    host: str,
    port: int,
    allow_host: tuple[str, ...],
    rate: float,
    read_only: bool,
    **for_mcp: Any,
) -> None:
    import secrets

    from notebook_memory.agents.gate import Gate
    from notebook_memory.agents.monitoring import Monitor
    from notebook_memory.cli.server import Server

    # Where it is clear whose memory to show, the printed link signs in by itself.
    knows_whose = call.owner or call.all_owners or not call.drive.is_drive
    if call.drive.all_owners().mount.added.by_name and not knows_whose:
        raise InvalidInput(
            "added folders are not open to owners who sign in with tokens; say whose page it is with --owner"
        )
    secret = secrets.token_urlsafe(_LINK_SECRET_BYTES)
    own = {secret: call.memory} if knows_whose else {}
    listener, url = _listen(host, port)
    with _watching(call.drive.all_owners(), shutdown) as watcher:
        # A repository's project is not taken, since it would depend on where the server happened to be started.
        project = None if call.all_projects else call.named_project
        hosts = (host, *allow_host)
        gate = Gate(call.drive, Monitor(watcher), hosts=hosts, rate=rate, read_only=read_only, project=project)
        app = Server(gate, own, **for_mcp)
        others = [f"{name}: {url}{path}" for name, path in app.paths.items()]
        if knows_whose:
            url += f"/login?token={secret}"
            _announce(call, url, f"Open {url}", *others)
        else:
            url += "/login"
            _announce(call, url, f"Open {url} and sign in with a token from `notebook-memory token create`", *others)
        _serve_until_stopped(app, listener, shutdown)


def _show_tokens(call: Call, tokens: list[Token]) -> None:
    """Print the owner's tokens, or everybody's where no owner is named."""
    if call.owner is not None:
        tokens = [one for one in tokens if one.owner == call.owner]
    lines = []
    for one in tokens:
        whose = "(all owners)" if one.all_owners else one.owner
        line = f"{one.id}  {whose}  until {in_zone(one.expires, call.zone).date()}"
        lines.append(f"{line}  read-only" if one.read_only else line)
    call.tell({"tokens": tokens}, *(lines or ["No tokens."]))


@command("token create --owner alice --days 30")
@click.argument("action", type=click.Choice(["create", "list", "revoke"]), default="list")
@click.argument("token_id", metavar="[ID]", required=False)
@click.option("--days", type=float, default=90.0, help="How long it lasts (90).")
@click.option("--read-only", is_flag=True, help="It can only read.")
def token(call: Call, *, action: str, token_id: str | None, days: float, read_only: bool) -> None:
    """Create, list or revoke the tokens that the servers accept. With --all-owners, create a service token."""
    from notebook_memory.agents.tokens import Tokens

    if action != "create":
        warn_if_typed("days", "read_only", when="without `create`")
    tokens = Tokens(call.drive)
    if action == "create" and (call.owner or call.all_owners):
        made = tokens.create(call.owner, days=days, read_only=read_only, all_owners=call.all_owners)
        call.tell(made, made.secret or "", notices=[f"token {made.id} is shown only this once"])
    elif action == "revoke" and token_id:
        tokens.revoke(token_id)
        call.tell({"id": token_id, "revoked": True}, f"revoked {token_id}")
    elif action == "list":
        _show_tokens(call, tokens.list())
    else:
        raise click.UsageError("create needs --owner or --all-owners, and revoke needs the token's id")
