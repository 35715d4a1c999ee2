"""What becomes of a replaced fact in review, after a forget, and through each way in."""

import asyncio
import json
import os
import re
import shlex
import sys

import httpx2
import pyrage
import pytest
from mcp import Client, StdioServerParameters

from notebook_memory.agents import Toolbox
from notebook_memory.agents.anthropic import MemoryTool
from notebook_memory.changes.review import conflict_file
from notebook_memory.notes.blocks import fingerprint
from notebook_memory.reading.verdicts import pair_id
from tests.support import coffee, files, put, run, serving, topic_of, traces
from tests.test_supersede import BUN, JEST, VITEST, successors

ZORB = "Tests now run on Zorblax."


def tag(text):
    return f"{fingerprint(text) >> 32:08x}"


def raise_change(drive, alice, *sides):
    """Put a pair into review as the nightly pass does."""
    pointers = [(path, fingerprint(text)) for path, text in sides]
    item = pair_id(statement for _, statement in pointers)
    put(drive, f"alice/.notebook/review/{item}.md", conflict_file(alice.mount.view("alice"), "change", pointers))
    return item


@pytest.fixture
def sealing(drive):
    with open(drive.path / "drive.yaml", "a") as settings:
        settings.write(f"sealing: {{recipients: [{pyrage.x25519.Identity.generate().to_public()}]}}\n")


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (lambda alice, item: alice.accept(item), {JEST: [VITEST], VITEST: None}),
        (lambda alice, item: alice.accept(item, keep=1), {JEST: None, VITEST: [JEST]}),
        (lambda alice, item: alice.reject(item), {JEST: None, VITEST: None}),
        (
            lambda alice, item: Toolbox(alice).call("confirm", {"pending_id": item, "evidence": "she said so"}),
            {JEST: [VITEST], VITEST: None},
        ),
    ],
)
def test_each_answer_to_a_change_is_recorded(drive, alice, answer, expected):
    put(drive, "alice/setup.md", f"# Setup\n\n{JEST}\n\n{VITEST}\n")
    item = raise_change(drive, alice, ("setup.md", JEST), ("setup.md", VITEST))
    assert [(one.kind, len(one.sides)) for one in alice.review()] == [("change", 2)]
    answer(alice, item)
    assert (successors(alice, "alice/setup.md"), alice.review()) == (expected, [])
    assert (drive.path / f"alice/.notebook/review/dismissed/{item}.md").exists()


def test_a_claim_that_was_turned_down_is_not_asked_again(drive, alice):
    old = alice.remember(JEST, confirmed=True)
    new = alice.remember(VITEST, replaces=old.path)
    raise_change(drive, alice, (old.path.removeprefix("alice/"), JEST), (new.path.removeprefix("alice/"), VITEST))
    (item,) = alice.review()
    alice.reject(item.id)
    again = alice.supersede(old.path, by=new.path)
    assert (again.outcome, alice.review()) == ("unchanged", []) and "has answered" in again.notices[0]


def test_a_replaced_side_ends_a_conflict(alice):
    old = alice.remember("His cat Miso is 4 years old.", source="chat/1")
    new = alice.remember("His cat Miso is 7 years old.", source="chat/2")
    alice.consolidate()
    assert len(alice.review()) == 1
    alice.supersede(old.path, by=new.path)
    assert alice.review() == []


def test_a_statement_whose_successor_is_gone_waits_in_review(drive, alice):
    old = alice.remember(JEST)
    new = alice.remember(VITEST, replaces=old.path)
    (drive.path / new.path).unlink()
    (item,) = alice.review()
    assert (item.kind, [side.text for side in item.sides], alice.status().notebooks[0].review) == ("orphan", [JEST], 1)
    assert (alice.read(old.path).outdated, alice.read(old.path).replaced_by) == ("replaced", None)
    alice.restore(new.path)
    assert alice.review() == []

    alice.delete(new.path)
    alice.reject(item.id)
    assert alice.review() == [] and "replaced_by: nothing since" in alice.read(old.path).text
    bun = alice.remember(BUN, replaces=old.path)
    assert alice.read(old.path).replaced_by == bun.path


@pytest.mark.parametrize("by", ["path", "line", "key", "source", "moved", "claimed"])
def test_forgetting_the_successor_leaves_nothing_of_it(drive, alice, by):
    old = alice.remember(JEST, source="chat/1", confirmed=by == "claimed")
    other = alice.append("alice/log.md", "Tests are slow.", source="chat/1")
    key = "zorblax-runner" if by == "key" else None
    new = alice.remember(ZORB, source="chat/2", key=key, replaces=[old.path, f"{other.path}:{other.body_line}"])
    if by == "claimed":
        alice.accept(alice.review()[0].id)
    alice.append(other.path, "Has a cat.")
    path = alice.move(new.path, "alice/runner.md").path if by == "moved" else new.path
    requests = {"key": {"key": key}, "source": {"source": "chat/2"}, "line": {"path": path, "line": new.body_line}}
    alice.forget(**requests.get(by, {"path": path}))

    assert traces("zorblax", drive) == traces(tag(ZORB), drive) == []
    assert "replaced_by: forgotten since" in alice.read(old.path).text
    assert [item.kind for item in alice.review()] == ["orphan", "orphan"]
    assert [alice.read(old.path, version=one.version).body for one in alice.history(old.path)] == [JEST, JEST]


def test_forgetting_the_middle_of_a_chain_joins_its_ends(drive, alice):
    jest = alice.remember(JEST)
    middle = alice.remember(ZORB, replaces=jest.path)
    alice.remember(BUN, replaces=middle.path)
    alice.forget(middle.path)
    assert traces("zorblax", drive) == traces(tag(ZORB), drive) == []
    assert (successors(alice, jest.path), alice.review()) == ({JEST: [BUN]}, [])


def test_forgetting_a_successor_in_a_topic(drive, alice):
    black, beans, mill = coffee(drive)
    topic = topic_of(alice.consolidate())
    old = alice.remember("Takes sugar.", updated="2019-01-01")
    alice.supersede(old.path, by="alice/c1.md")
    alice.supersede("alice/c2.md", by="alice/c3.md")
    report = alice.forget("alice/c3.md")
    assert traces("zorblax", drive) == traces(tag(mill), drive) == []
    assert successors(alice, report.renamed.get(topic, topic)) == {black: None, beans: []}
    assert successors(alice, old.path) == {"Takes sugar.": [black]}


def test_a_rename_by_forget_keeps_the_link(drive, alice):
    old = alice.remember(JEST)
    note = alice.remember("Has a zorblax.", source="chat/1")
    alice.append(note.path, VITEST, source="chat/2")
    alice.supersede(old.path, by=f"{note.path}:{alice.why(note.path)[1].line}")
    renamed = alice.forget(source="chat/1").renamed[note.path]
    assert (traces("zorblax", drive), alice.read(old.path).replaced_by) == ([], renamed)


def test_forgetting_the_old_side_leaves_nothing_of_it(drive, alice):
    old = alice.remember(ZORB, confirmed=True)
    new = alice.remember(BUN, replaces=old.path)
    alice.accept(alice.review()[0].id)
    alice.forget(old.path)
    assert traces("zorblax", drive) == traces(tag(ZORB), drive) == []
    assert [(one.text, one.replaces) for one in alice.why(new.path)] == [(BUN, ())]


@pytest.mark.usefixtures("sealing")
def test_sealed_notes_replace_and_are_replaced(drive, alice):
    old = alice.remember(JEST)
    line = f"{old.path}:{old.body_line}"
    sealed = alice.seal(alice.remember(ZORB, replaces=line).path)
    assert traces("zorblax", drive) == traces(tag(ZORB), drive) == []
    old = alice.seal(old.path)
    assert (old.outdated, old.replaced_by, alice.review()) == ("replaced", sealed.path, [])

    last = alice.remember(BUN, sealed=True, title="runner", replaces=sealed.path)
    moved = alice.move(last.path, "alice/runner.md")
    assert alice.read(sealed.path).replaced_by == moved.path
    alice.forget(sealed.path)
    assert alice.read(old.path).replaced_by == moved.path
    alice.delete(moved.path)
    alice.accept(alice.review()[0].id)
    assert alice.read(old.path).outdated is None


def test_a_move_to_another_notebook_takes_no_name_along(drive, alice):
    old = alice.remember(JEST)
    alice.remember(ZORB, replaces=old.path)
    assert alice.move(old.path, "shared/jest.md").outdated == "replaced"
    assert "zorblax" not in str(files(drive.path / "shared", state=True)) and alice.review() == []


def test_anthropics_tool_shows_and_keeps_what_was_replaced(alice):
    tool = MemoryTool(alice)

    def call(command, **arguments):
        return tool.call({"command": command, "path": "/memories/setup.md", **arguments})

    call("create", file_text=f"- {JEST}\n")
    alice.remember(VITEST, confirmed=True, replaces="alice/setup.md")
    span = re.search("`@.* replaced by .*`", call("view"))[0]
    call("insert", insert_line=1, insert_text="- Uses Vim.")
    call("str_replace", old_str="Vim", new_str="Helix")
    assert "stays replaced" in call("str_replace", old_str=f" {span}", new_str="")
    assert successors(alice, "alice/setup.md") == {JEST: [VITEST], "Uses Helix.": None}


def test_a_model_makes_the_call_that_the_reply_offers(drive, alice):
    arguments = ["-m", "notebook_memory", "mcp", "--drive", str(drive.path), "--owner", "alice", "--source", "chat/1"]
    server = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))

    async def talk():
        async with Client(server) as client:

            async def call(name, **given):
                reply = await client.call_tool(name, given)
                assert not reply.is_error
                return reply.content[0].text

            assert "supersede" not in await call("remember", text=JEST)
            offered = re.search(r'supersede\(old=(".*"), by=(".*")\)', await call("remember", text=VITEST))
            old, by = map(json.loads, offered.groups())
            assert (await call("supersede", old=old, by=by)).startswith(f"updated: {by}")
            assert f"(replaced by {by})" in await call("list")
            assert f"(replaced by {by})" in await call("read", path=old.partition(":")[0])
            await call("remember", text=BUN, replaces=by)
            return old.partition(":")[0]

    assert successors(alice, asyncio.run(talk())) == {JEST: [VITEST, BUN]}


def test_the_command_line_offers_a_command_and_asks_in_plain_words(drive, alice):
    old = alice.move(alice.remember(JEST, confirmed=True).path, "alice/it's jest.md")
    offered = run("remember", VITEST, drive=drive, owner="alice").stdout.splitlines()[-1]
    assert run(*shlex.split(offered)[1:]).stdout.startswith("pending")
    asked = run("review", drive=drive, owner="alice").stdout
    assert "replaces it" in asked and "both hold" in asked

    new = alice.accept(alice.review()[0].id)
    run("remember", BUN, "--confirmed", "--replaces", new.path, drive=drive, owner="alice")
    chain = run("why", new.path, drive=drive, owner="alice").stdout
    assert re.search(f"replaces {old.path}.*{JEST}.*replaced by .*{BUN}", chain, re.S)


def test_the_page_asks_in_plain_words_and_says_what_was_replaced(drive, alice):
    with open(drive.path / "drive.yaml", "a") as settings:
        settings.write("consolidation: {nightly: false}\n")
    old = alice.remember(JEST, confirmed=True)
    new = alice.remember(VITEST, replaces=old.path)
    with (
        serving("serve", "--drive", drive.path, "--owner", "alice") as url,
        httpx2.Client(base_url=url.split("/login")[0], follow_redirects=True, timeout=60) as browser,
    ):
        browser.get(url)
        asked = browser.get("/review").text
        assert "Replaces it" in asked and "Both hold" in asked
        form = {"csrf": re.search('name="csrf" value="(.*?)"', asked)[1]}
        browser.post("/accept", data=form | {"id": alice.review()[0].id})
        shown = browser.get("/note", params={"path": old.path}).text
        assert "no longer holds" in shown and VITEST in shown

        typed = {"path": old.path, "text": old.text, "version": alice.read(old.path).version}
        assert "stays replaced" in browser.post("/edit", data=form | typed).text
        alice.delete(new.path)
        assert "Holds again" in browser.get("/review").text
