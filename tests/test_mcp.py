import asyncio
import os
import sys
from pathlib import Path
from types import SimpleNamespace

import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from starlette.testclient import TestClient

from notebook_memory import Drive
from notebook_memory.agents import Tokens
from notebook_memory.agents.mcp import http_app
from notebook_memory.agents.monitoring import Monitor
from notebook_memory.store.locks import locked
from tests.support import files, put, run, run_json, serving


def test_stdio_answers_while_the_index_is_being_built(drive):
    for number in range(600):
        put(drive, f"alice/{number}.md", f"Fact {number}.")
    arguments = ["-m", "notebook_memory", "mcp", "--drive", str(drive.path), "--owner", "alice", "--source", "chat/1"]
    held = locked(os.path.join(drive.all_owners().mount.view(None, "alice").index.folder.path, "bulk.lock"))

    async def talk():
        held.__enter__()  # so that the first index cannot finish
        async with Client(
            StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
        ) as client:
            tools = {tool.name: tool.annotations for tool in (await client.list_tools()).tools}
            held.__exit__(None, None, None)
            assert (len(tools), tools["recall"].read_only_hint, tools["forget"].destructive_hint) == (10, True, True)
            await client.call_tool("remember", {"text": "Owns a kayak."})
            found = await client.call_tool("recall", {"question": "kayak"})
            assert (found.structured_content["hits"][0]["source"], "Owns a kayak." in found.content[0].text) == (
                "chat/1",
                True,
            )
            assert (await client.call_tool("read", {"path": "bob/a.md"})).is_error

    asyncio.run(talk())


def call(url, secret, name, arguments):
    async def once():
        async with (
            httpx2.AsyncClient(headers={"authorization": f"Bearer {secret}"}, timeout=60) as http,
            Client(streamable_http_client(url, http_client=http)) as client,
        ):
            return await client.call_tool(name, arguments)

    return asyncio.run(once())


def test_http_serves_each_token_its_own_owner(drive):
    tokens = Tokens(Drive(drive.path))
    alice = run_json("token", "create", drive=drive, owner="alice")
    bob, reader, expired = tokens.create("bob"), tokens.create("alice", read_only=True), tokens.create("bob", days=1e-9)
    assert alice["secret"] not in str(files(Path(os.environ["NOTEBOOK_TOKENS"]))) + str(files(drive, state=True))
    with serving("mcp", "--http", "--drive", drive.path, "--rate", 10) as url:

        def status(secret, body=b"{}", **headers):
            headers |= {"content-type": "application/json", "accept": "application/json, text/event-stream"}
            return httpx2.post(
                url, content=body, headers=headers | ({"authorization": f"Bearer {secret}"} if secret else {})
            ).status_code

        assert not call(url, alice["secret"], "remember", {"text": "Owns a kayak.", "source": "chat"}).is_error
        assert call(url, bob.secret, "recall", {"question": "kayak"}).structured_content["hits"] == []
        assert call(url, reader.secret, "recall", {"question": "kayak"}).structured_content["match"] == "strong"
        assert call(url, reader.secret, "remember", {"text": "x", "source": "chat"}).is_error
        run("token", "revoke", alice["id"], drive=drive)
        assert [status(secret) for secret in (None, "wrong", expired.secret, alice["secret"])] == [401] * 4
        assert (status(bob.secret, bytes(2 << 20)), status(bob.secret, host="elsewhere.example")) == (413, 421)
        with httpx2.Client(headers={"authorization": f"Bearer {bob.secret}"}) as eager:
            assert 429 in {eager.post(url).status_code for _ in range(200)}
        base = url.removesuffix("/mcp")
        assert (httpx2.get(f"{base}/health").json(), httpx2.get(f"{base}/metrics").status_code) == (
            {"status": "ok"},
            401,
        )
        metrics = httpx2.get(f"{base}/metrics", headers={"authorization": f"Bearer {reader.secret}"}).text
    assert 'notebook_searches_total{match="none"} 1.0' in metrics and 'code="rate_limited"' in metrics
    assert "kayak" not in metrics and "alice" not in metrics


@pytest.fixture
def client(drive):
    """Alice's client of a server that may erase."""
    headers = {
        "authorization": f"Bearer {Tokens(drive).create('alice').secret}",
        "accept": "application/json, text/event-stream",
    }
    app = http_app(drive, Monitor(SimpleNamespace(healthy=True, lag=0, notices=[])), allow_erase=True)
    with TestClient(app, base_url="http://localhost", headers=headers, follow_redirects=False) as client:
        yield client


def request(method, **params):
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}


def test_an_address_may_end_in_a_slash(client):
    assert client.post("/mcp/", json=request("tools/list")).json()["result"]["tools"]
    assert [client.get(path).status_code for path in ("/health/", "/metrics/")] == [200, 200]
    del client.headers["authorization"]
    assert [client.post("/mcp/").status_code, client.get("/metrics/").status_code] == [401, 401]


def test_an_erasure_names_no_path_of_the_server_and_counts_what_it_does_not_list(drive, alice, client):
    alice.write("alice/tea.md", "Likes tea.")
    (record,) = (drive.path / "alice/.notebook/history").glob("*.gz")
    alice.write("alice/boat.md", "Owns a kayak.")
    for number in range(6):
        put(drive, f"alice/{number}.md", "See [[boat]].")
    record.write_bytes(b"damaged")
    out_of_reach = alice.forget("alice/boat.md", dry_run=True).out_of_reach
    assert str(drive.path) in out_of_reach[0]

    erase = request("tools/call", name="forget", arguments={"path": "alice/boat.md", "erase": True})
    reply = client.post("/mcp", json=erase).text
    assert "is damaged" in reply and str(drive.path) not in reply
    assert f"and {len(out_of_reach) - 6} more" in reply
