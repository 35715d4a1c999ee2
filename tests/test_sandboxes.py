"""Real sandboxes (bubblewrap: no network, a new home each time) and a real FUSE mount (bindfs)."""

import json
import os
import subprocess
import sys

import pytest

from notebook_memory import Drive
from notebook_memory.agents import Tokens
from notebook_memory.notes.document import version_of
from tests.support import COMMAND, ROOT, coffee, eventually, files, needs, put, run, serving, texts

pytestmark = needs("bwrap", "bindfs")


def sandbox(mounts, *command, network=False, **environment):
    system = [path for path in ("/usr", "/lib", "/lib64", "/bin", "/etc") if os.path.exists(path)]
    programs = [word for path in (*system, sys.base_prefix, sys.prefix, ROOT) for word in ("--ro-bind", path, path)]
    settings = [
        word
        for pair in {"HOME": "/home/agent", "NOTEBOOK_DRIVE": "/memory", **environment}.items()
        for word in ("--setenv", *pair)
    ]
    empty = [
        "--unshare-pid",
        "--clearenv",
        "--dev",
        "/dev",
        "--proc",
        "/proc",
        "--tmpfs",
        "/home",
        "--tmpfs",
        "/tmp",
        "--chdir",
        "/",
    ]
    done = subprocess.run(
        ["bwrap", *["--unshare-net"] * (not network), *empty, *programs, *mounts, *settings, *command],
        capture_output=True,
        text=True,
    )
    assert done.stdout, done.stderr
    return json.loads(done.stdout)


def nbm(mounts, *words, **environment):
    return sandbox(mounts, *COMMAND, *words, "--json", **environment)


@pytest.fixture
def prepared(drive):
    run("model", drive=drive)
    return drive


def test_one_run_remembers_and_the_next_recalls_by_meaning(prepared):
    mounts = ["--bind", prepared.path, "/memory"]
    coffee(prepared)
    nbm(mounts, "remember", "Plays the violin.", "--owner", "alice")
    assert nbm(mounts, "consolidate", "--if-due")["changes"] and not nbm(mounts, "consolidate", "--if-due")["changes"]
    result = nbm(mounts, "search", "musical instrument", "--owner", "alice")
    assert (result["hits"][0]["text"], result["notices"]) == ("Plays the violin.", [])
    assert nbm(mounts, "sync")["indexed"] == 0


def test_a_read_only_mount_searches_and_refuses_writes_clearly(prepared, alice):
    alice.remember("Plays the violin.")
    mounts, before = ["--ro-bind", prepared.path, "/memory"], files(prepared, state=True)
    assert nbm(mounts, "search", "violin", "--owner", "alice")["match"] == "strong"
    assert "read-only" in nbm(mounts, "remember", "Tea.", "--owner", "alice")["error"]["message"]
    assert "read-only" in nbm(mounts, "sync")["notices"][0]
    assert files(prepared, state=True) == before


def test_a_sandbox_given_one_notebook_knows_its_owner_and_no_other(prepared, alice):
    alice.remember("Plays the violin.")
    prepared.memory("bob").remember("Plays the tuba.")
    mounts = ["--bind", prepared.path / "alice", "/memory", "--ro-bind", prepared.path / ".notebook/model", "/model"]
    assert nbm(mounts, "remember", "Likes tea.", NOTEBOOK_MODEL="/model")["owner"] == "alice"
    result = nbm(mounts, "search", "plays the tuba", NOTEBOOK_MODEL="/model")
    assert (result["hits"][0]["text"], result["notices"]) == ("Plays the violin.", [])
    assert "error" in nbm(mounts, "read", "../bob/a.md", NOTEBOOK_MODEL="/model")
    assert texts(alice.search("tea"))[0] == "Likes tea."


CLIENT = """
import asyncio, json, sys, httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
async def main(url, secret, name, arguments):
    http = httpx2.AsyncClient(headers={"authorization": f"Bearer {secret}"}, timeout=60)
    async with Client(streamable_http_client(url, http_client=http)) as client:
        print(json.dumps((await client.call_tool(name, json.loads(arguments))).structured_content))
asyncio.run(main(*sys.argv[1:]))
"""


def test_one_writer_serves_sandboxes_that_mount_nothing(drive):
    secret = Tokens(Drive(drive.path)).create("alice").secret
    with serving("mcp", "--http", "--drive", drive.path, "--source", "chat") as url:
        client = [sys.executable, "-c", CLIENT, url, secret]
        sandbox([], *client, "remember", '{"text": "Owns a kayak."}', network=True)
        assert (
            sandbox([], *client, "recall", '{"question": "kayak"}', network=True)["hits"][0]["text"] == "Owns a kayak."
        )


def test_an_edit_beneath_a_fuse_mount_is_found_by_the_watchers_scan(drive, tmp_path):
    put(drive, "alice/a.md", "Old.")
    (mount := tmp_path / "mount").mkdir()
    subprocess.run(["bindfs", "--no-allow-other", drive.path, mount], check=True)
    try:
        above = Drive(mount)
        with above.watch():
            above.memory("alice").append("alice/b.md", "Through the mount.")
            put(drive, "alice/a.md", "Owns a kayak.")
            index = above.all_owners().mount.view(None, "alice").index  # read with no scan of this test's own
            eventually(lambda: index.folder.load().version("a.md") == version_of(b"Owns a kayak."))
            assert texts(above.memory("alice").search("kayak"))[0] == "Owns a kayak."
    finally:
        subprocess.run(["fusermount3", "-uz", mount], check=True)
