"""`nbm serve` as a process: the page, the API and MCP together, behind a TLS proxy, and under generated requests."""

import http.client
import os
import socket
import ssl
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2
import pytest
import trustme

from notebook_memory import Drive
from notebook_memory.agents import Tokens
from notebook_memory.api.verbs import VERBS
from tests.api_client import Api, refusal, served
from tests.support import put

PUBLIC = "memory.example"
# The library refuses much that a schema cannot rule out, such as a text that is no date. So no check asks for a 200.
SCHEMATHESIS = """
seed = 17
suppress-health-check = ["all"]
dictionaries.paths.values = ["alice/boat.md", "alice/boat.md", "alice/log.md", "shared/team.md"]
dictionaries.words.values = ["kayak", "boat", "chat/7", "2026-01-01", "shared", "user", "alice/boat.md:7", "alice"]
parameters."body.path" = {dictionary = "paths", probability = 0.7}
generation = {database = "none", no-shrink = true, dictionaries.string = {dictionary = "words", probability = 0.3}}
checks.positive_data_acceptance.enabled = false
"""


@pytest.fixture
def drive(drive):
    """With the real clock, as the server has, and with no models, which these tests need not wait for."""
    put(drive, "drive.yaml", (drive.path / "drive.yaml").read_text() + "model: none\nconsolidation: {nightly: false}\n")
    return Drive(drive.path)


def mcp(api, tool, headers=None, **arguments):
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}
    accept = {"accept": "application/json, text/event-stream"}
    return api.http.post("/mcp", json=message, headers=api.headers | accept | (headers or {}))


def csrf_of(page):
    return page.text.split('name="csrf" value="')[1][:64]


def test_one_process_serves_all_three_behind_one_gate(drive, tmp_path):
    tokens = Tokens(drive)
    service, own = tokens.create(all_owners=True).secret, tokens.create("alice").secret
    with served(drive, "--rate", 5, "--source", "agent/1", "--project", "web") as http:
        alice, bob, carol = Api(http, own), Api(http, service, "bob"), Api(http, service, "carol")
        assert not mcp(bob, "remember", text="Owns a kayak.").json()["result"]["isError"]
        bob.remember(text="Owns a kayak trailer.", project="cli")
        assert [(hit["source"], hit["project"]) for hit in bob.search(question="kayak")["hits"]] == [("agent/1", "web")]
        assert len(bob.search(question="kayak", project=None)["hits"]) == 2
        assert refusal(mcp(alice, "list", {"notebook-owner": "bob"})) == (403, "access_denied")
        assert refusal(mcp(alice, "list", {"origin": "https://elsewhere.example"})) == (403, "access_denied")
        assert refusal(mcp(Api(http, service), "list")) == (400, "invalid_input")

        assert http.post("/login", data={"token": service}).status_code == 401
        assert http.get("/", headers=bob.headers).status_code == 401
        assert http.post("/login", data={"token": own}).status_code == 303 and http.get("/").status_code == 200
        assert refusal(http.post("/api/v1/list")) == refusal(http.post("/mcp")) == (401, "unauthorized")

        # A request that is refused before any work is quick enough to empty the bucket on a busy machine too.
        limited = next(one for _ in range(500) if (one := carol.post("search")).status_code != 400)
        assert (*refusal(limited), limited.headers["retry-after"]) == (429, "rate_limited", "1")
        assert any(carol.post("search") and mcp(carol, "none").status_code == 429 for _ in range(200))
        assert Api(http, service, "dave").post("list").status_code == 200

        with socket.create_connection((http.base_url.host, http.base_url.port)) as raw:
            head = f"POST /api/v1/write HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {own}\r\nContent-Length: {1 << 30}"
            raw.sendall(f"{head}\r\n\r\n".encode())
            assert raw.recv(100).startswith(b"HTTP/1.1 413")
        endless = (bytes(1 << 20) for _ in range(33))
        assert refusal(http.post("/api/v1/write", content=endless, headers=alice.headers)) == (413, "too_large")

        (drive.path / "bob/.notebook/history").rename(tmp_path / "history")
        (drive.path / "bob/.notebook/history").symlink_to(tmp_path / "history")
        failed = mcp(bob, "remember", text="Rows.").text
        assert "is a link" in failed and str(tmp_path) not in failed
        metrics = http.get("/metrics", headers={"authorization": f"Bearer {service}"}).text
    assert all(
        label in metrics for label in ('call="search"', 'call="remember"', 'call="overview"', 'code="rate_limited"')
    )
    assert "kayak" not in metrics and "bob" not in metrics


def test_without_the_extras_the_page_is_served_and_says_what_to_install(drive, tmp_path, monkeypatch):
    put(tmp_path, "site/sitecustomize.py", "import sys\nsys.modules.update(fastapi=None, pydantic=None, mcp=None)\n")
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(tmp_path / "site"), *sys.path]))
    path = drive.memory("alice").remember("Owns a kayak.").path
    with served(drive, "--read-only") as http:
        for route, extra in (("/api/v1/search", "api"), ("/mcp", "mcp")):
            response = http.post(route)
            assert refusal(response) == (501, "missing_extra") and f".[{extra}]" in response.text
        http.post("/login", data={"token": Tokens(drive).create("alice").secret})
        form = {"path": path, "csrf": csrf_of(http.get("/edit", params={"path": path}))}
        assert "server can only read" in http.post("/delete", data=form).text


def test_twenty_owners_at_once_get_no_error_and_no_foreign_hit(drive):
    service = Tokens(drive).create(all_owners=True).secret
    with served(drive) as http:

        def work(number):
            owner = f"user{number}"
            api = Api(http, service, owner)
            for turn in range(2):
                assert api.post("remember", {"text": f"Has boat {turn} of {owner}."}, key=str(turn)).status_code == 200
                hits = api.search(question="boat")["hits"]
                assert [hit["owner"] for hit in hits] == [owner] * (turn + 1)
                hits = mcp(api, "recall", question="boat").json()["result"]["structuredContent"]["hits"]
                assert {hit["path"].partition("/")[0] for hit in hits} == {owner}

        with ThreadPoolExecutor(20) as pool:
            list(pool.map(work, range(20)))


@contextmanager
def behind_tls(upstream, forwarded):
    """A client of https://memory.example, which is a proxy on loopback. `forwarded` are the headers that it sets."""
    authority = trustme.CA()

    class Proxy(BaseHTTPRequestHandler):
        def relay(self):
            headers = {name.lower(): value for name, value in self.headers.items()} | forwarded
            # From another address than 127.0.0.1, as in a container, uvicorn ignores X-Forwarded-Proto.
            inner = http.client.HTTPConnection(upstream.host, upstream.port, source_address=("127.0.0.2", 0))
            inner.request(self.command, self.path, self.rfile.read(int(headers.get("content-length", 0))), headers)
            response = inner.getresponse()
            self.send_response_only(response.status)
            for name, value in response.getheaders():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(response.read())
            inner.close()

        do_GET = do_POST = relay

    class ToProxy(httpx2.HTTPTransport):
        def handle_request(self, request):
            assert (request.url.scheme, request.url.netloc) == ("https", PUBLIC.encode())
            url = request.url.copy_with(host="127.0.0.1", port=proxy.server_port)
            named = {"sni_hostname": PUBLIC}
            sent = httpx2.Request(
                request.method, url, headers=request.headers, content=request.read(), extensions=named
            )
            return super().handle_request(sent)

    serving, trusting = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    authority.issue_cert(PUBLIC).configure_cert(serving)
    authority.configure_trust(trusting)
    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        proxy.socket = serving.wrap_socket(proxy.socket, server_side=True)
        threading.Thread(target=proxy.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield httpx2.Client(base_url=f"https://{PUBLIC}", transport=ToProxy(verify=trusting), follow_redirects=True)
        finally:
            proxy.shutdown()


def test_sign_in_forms_api_and_mcp_work_behind_a_tls_proxy(drive):
    secret = Tokens(drive).create("alice").secret
    own = {"origin": f"https://{PUBLIC}"}
    with served(drive, "--allow-host", PUBLIC) as direct:
        rewritten = {"host": direct.base_url.netloc.decode()}
        https = {"x-forwarded-proto": "https"}
        for forwarded in (https, rewritten | https | {"x-forwarded-host": PUBLIC}, rewritten | https, rewritten):
            with behind_tls(direct.base_url, forwarded) as browser:
                api = Api(browser, secret)
                path = api.remember(text="Owns a kayak.")["path"]
                assert "kayak" in mcp(api, "recall", own, question="kayak").text

                home = browser.post("/login", data={"token": secret}, headers=own)
                assert (home.status_code, home.url) == (200, f"https://{PUBLIC}/"), forwarded
                assert [cookie.secure for cookie in browser.cookies.jar] == [True]
                assert [browser.get(route).status_code for route in ("/static/page.css", "/static", "/review/")] == [
                    200,
                    404,
                    200,
                ]
                form = {"path": path, "csrf": csrf_of(browser.get("/note", params={"path": path}))}
                for other in (f"https://{PUBLIC}:8443", "https://elsewhere.example", "http://127.0.0.1:1", "null"):
                    assert browser.post("/delete", data=form, headers={"origin": other}).status_code == 403, other
                assert browser.post("/delete", data=form, headers=own).status_code == 200 and api.list()["notes"] == []
                assert browser.post("/logout", headers=own).status_code == 401 and not browser.cookies


def test_generated_requests_give_no_server_error(drive, tmp_path):
    """For a longer run, set API_EXAMPLES to how many each verb gets."""
    examples = os.environ.get("API_EXAMPLES")
    drive.memory("alice").write("alice/boat.md", "- Owns a kayak.\n- Rows on Sundays.\n")
    put(tmp_path, "schemathesis.toml", SCHEMATHESIS)
    with served(drive, "--rate", 100_000) as http:
        done = subprocess.run(
            [
                *(sys.executable, "-m", "schemathesis.cli", "run", f"{http.base_url.join('/api/v1/openapi.json')}"),
                *("--header", f"Authorization: Bearer {Tokens(drive).create(all_owners=True).secret}"),
                *("--header", "Notebook-Owner: alice"),
                *("--max-examples", examples or "5", "--phases", "coverage,fuzzing" if examples else "fuzzing"),
            ],
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
    assert done.returncode == 0 and f"Tested: {len(VERBS)}" in done.stdout, done.stdout + done.stderr
