import asyncio
import json
import re
from concurrent.futures import ThreadPoolExecutor

import agents
import anthropic
import openai
import pytest
from anthropic.lib.tools import ToolError
from anthropic.tools.memory import BetaLocalFilesystemMemoryTool
from hypothesis import given, settings
from hypothesis import strategies as st
from langgraph.graph import START, StateGraph
from langgraph.store.base import BaseStore
from langgraph.store.memory import InMemoryStore
from typing_extensions import TypedDict

from notebook_memory import Drive
from notebook_memory.agents import Toolbox
from notebook_memory.agents.anthropic import AsyncMemoryTool, MemoryTool
from notebook_memory.agents.langgraph import NotebookStore
from notebook_memory.agents.openai import memory_tools
from notebook_memory.notes.document import Document
from tests.support import put, scripted, texts, traces


def test_the_owner_and_a_bound_source_are_no_arguments(alice):
    box = Toolbox(alice, source="chat/7")
    assert not {"owner", "source", "erase"} & {
        name for tool in box.schemas() for name in tool["parameters"]["properties"]
    }
    assert "it takes text" in box.call("remember", {"text": "Tea.", "owner": "bob"}).text
    assert alice.read(box.call("remember", '{"text": "Tea.", "source": "forged"}').data["path"]).source == "chat/7"
    assert "needs source" in Toolbox(alice).call("remember", {"text": "Tea."}).text
    for name, arguments in (("nope", {}), ("recall", "{"), ("recall", {"question": 1}), ("read", {"path": "bob/a.md"})):
        assert box.call(name, arguments).is_error


def test_an_agent_confirms_only_with_a_source_and_only_if_allowed(drive, alice):
    box = Toolbox(alice, source="chat")
    note = alice.remember("Paris", key="city", confirmed=True)
    assert box.call("edit", {"path": note.path, "old": "Paris", "new": "Rome"}).is_error
    assert box.call("remember", {"text": "Rome", "key": "city"}).data["outcome"] == "pending"
    accept = {"pending_id": alice.review()[0].id, "evidence": "she said so"}
    assert box.call("confirm", accept | {"evidence": " "}).is_error
    put(drive, "drive.yaml", "agents: {may_confirm: false}")
    assert "only people" in box.call("confirm", accept).text
    assert box.call("remember", {"text": "Rome", "key": "city", "confirmed": True}).data["outcome"] == "pending"
    put(drive, "drive.yaml", "format: 1")
    assert (box.call("confirm", accept).is_error, alice.get("city").body) == (False, "Rome")


def only_people_confirm_in(drive, notebook):
    file = drive.path / notebook / ".notebook/notebook.yaml"
    file.write_text(file.read_text() + "agents: {may_confirm: false}\n")


@pytest.mark.parametrize("strict", ["alice", "shared"])
@pytest.mark.parametrize("target", ["alice", "shared"])
def test_the_notebook_that_is_written_to_says_whether_agents_confirm(drive, alice, strict, target):
    for notebook in ("alice", "shared"):
        alice.remember("Paris", key="city", confirmed=True, notebook=notebook)
    only_people_confirm_in(drive, strict)
    box = Toolbox(alice, source="chat")
    allowed = strict != target

    new = box.call("remember", {"text": "Likes tea.", "confirmed": True, "notebook": target})
    assert (alice.read(new.data["path"]).confirmed, "only people" in new.text) == (allowed, not allowed)

    guess = alice.remember("Owns a kayak.", notebook=target).path
    assert box.call("confirm", {"path": guess, "evidence": "she said so"}).is_error != allowed
    assert alice.read(guess).confirmed == allowed

    repeated = alice.remember("Rows on Sundays.", notebook=target).path
    box.call("remember", {"text": "Rows on Sundays.", "confirmed": True, "notebook": target})
    assert alice.read(repeated).confirmed == allowed

    alice.remember("Rome", key="city", notebook=target)
    accepted = box.call("confirm", {"pending_id": alice.review()[0].id, "evidence": "she said so"})
    assert (accepted.is_error, "only people" in accepted.text, bool(alice.review())) == (not allowed,) * 3

    corrected = box.call("remember", {"text": "Oslo", "key": "city", "confirmed": True, "notebook": target})
    assert corrected.data["outcome"] == ("updated" if allowed else "pending")


def test_no_other_way_of_writing_confirms(alice):
    claim = "---\nconfirmed: true\n---\n- Likes gin. `@2026-01-01T00:00:00Z confirmed chat/1`\n"
    tool = MemoryTool(alice)
    box = Toolbox(alice, source="chat")
    tool.call({"command": "create", "path": "/memories/a.md", "file_text": claim})
    tool.call({"command": "insert", "path": "/memories/a.md", "insert_line": 0, "insert_text": claim})
    NotebookStore(alice).put(("facts",), "gin", {"confirmed": True, "text": claim})
    path = alice.remember("Likes tea.").path
    assert not box.call("edit", {"path": path, "old": "Likes tea.", "new": claim}).is_error
    assert not box.call("edit", {"path": path, "new": claim}).is_error
    assert not box.call("remember", {"text": claim}).is_error
    assert [note.path for note in alice.list() if Document(note.text.encode()).has_confirmed] == []


def test_forget_is_restorable_unless_the_host_allows_erasure(drive, alice):
    path = alice.remember("Takes zorblax.").path
    assert Toolbox(alice, read_only=True).names == ["recall", "context", "read", "list"]
    assert Toolbox(alice, read_only=True).call("forget", {"path": path}).is_error
    assert Toolbox(alice).call("forget", {"path": path, "erase": True}).is_error
    Toolbox(alice).call("forget", {"path": path})
    alice.restore(path)
    Toolbox(alice, allow_erase=True).call("forget", {"path": path, "erase": True})
    assert traces("zorblax", drive) == []


def test_replies_are_paged_and_calls_are_thread_safe(drive, alice):
    tools = {function.__name__: function for function in Toolbox(alice, source="chat").functions()}
    with ThreadPoolExecutor(8) as pool:
        found = pool.map(
            lambda n: tools["remember"](f"Ticket T-{n} is open.") and tools["recall"](f"T-{n}", limit="1"), range(60)
        )
        assert [f"T-{number} is" in reply for number, reply in enumerate(found)] == [True] * 60
    assert "10 more; list again with offset=50" in tools["list"]()
    text = put(drive, "alice/long.md", "A line of text.\n" * 1000).read_text()
    pages, offset = [], 0
    while offset is not None:
        page = Toolbox(alice).call("read", {"path": "alice/long.md", "offset": offset}).data
        pages, offset = [*pages, page["text"]], page["next_offset"]
    assert ("".join(pages), len(pages)) == (text, 3)


PATHS = st.sampled_from([f"/memories/{name}" for name in ("plan.xml", "a.md", "a", "plan.xml.md", "d/b.txt")])
TEXTS = st.sampled_from(["", "one", "one\ntwo\none\n", "---\nowner: bob\n---\ntwo", "\n  two\n\n"])
COMMANDS = st.one_of(
    st.fixed_dictionaries({"command": st.just(name), **arguments})
    for name, arguments in (
        ("create", {"path": PATHS, "file_text": TEXTS}),
        ("create", {"path": PATHS, "file_text": TEXTS}),
        ("view", {"path": PATHS}),
        ("view", {"path": PATHS, "view_range": st.sampled_from([[2, 3], [2, -1]])}),
        ("delete", {"path": PATHS}),
        ("str_replace", {"path": PATHS, "old_str": st.sampled_from(["one", "two"]), "new_str": TEXTS}),
        ("insert", {"path": PATHS, "insert_line": st.integers(-1, 4), "insert_text": TEXTS}),
        ("rename", {"old_path": PATHS, "new_path": PATHS}),
    )
)


@settings(max_examples=60)
@given(st.lists(COMMANDS, min_size=8, max_size=25))
def test_the_memory_tool_behaves_as_the_sdks_file_backend(tmp_path_factory, commands):
    folder = tmp_path_factory.mktemp("memory")
    tools = MemoryTool(Drive.init(folder / "drive").memory("alice")), BetaLocalFilesystemMemoryTool(str(folder / "sdk"))

    def outcome(tool, command):
        try:
            return tool.call(command)
        except ToolError as error:
            return "refused" if str(error).startswith("memory:") or command["command"] == "rename" else str(error)

    for command in commands:
        if command.get("old_path", 0) != command.get("new_path", 1):
            assert outcome(tools[0], command) == outcome(tools[1], command)
    listed = (
        set(re.findall(r"\t(\S+[^/\s])$", tool.call({"command": "view", "path": "/memories"}), re.M)) for tool in tools
    )
    assert next(listed) == next(listed)


def test_the_memory_tool_stays_inside_memories(alice):
    tool = MemoryTool(alice)
    tool.call({"command": "create", "path": "/memories/d/plan.xml", "file_text": "<a>kayak b</a>"})
    tool.call({"command": "str_replace", "path": "/memories/d/plan.xml", "old_str": " b"})
    tool.call({"command": "rename", "old_path": "/memories/d", "new_path": "/memories/e"})
    assert [(hit.path, hit.text) for hit in alice.search("kayak").hits] == [("alice/e/plan.xml.md", "<a>kayak</a>")]
    for command, path in (
        ("view", "/memoriesX"),
        ("view", "/memories/../bob"),
        ("delete", "/memories"),
        ("view", "/memories/.notebook"),
    ):
        with pytest.raises(ToolError):
            tool.call({"command": command, "path": path})


@pytest.mark.parametrize("is_async", [False, True])
def test_the_memory_tool_in_anthropics_tool_runner(alice, is_async):
    calls = [
        {"command": "create", "path": "/memories/plan.xml", "file_text": "Buy a kayak."},
        {"command": "view", "path": "/memories/plan.xml"},
    ]

    def model(_):
        turn = len(requests) - 1
        content = (
            {"type": "tool_use", "id": f"t{turn}", "name": "memory", "input": calls[turn]}
            if turn < 2
            else {"type": "text", "text": "Done."}
        )
        return {
            "id": "m",
            "type": "message",
            "role": "assistant",
            "model": "scripted",
            "content": [content],
            "stop_reason": "tool_use" if turn < 2 else "end_turn",
            "usage": {"input_tokens": 1, "output_tokens": 1},
        }

    with scripted(model) as (url, requests):
        client = (anthropic.AsyncAnthropic if is_async else anthropic.Anthropic)(base_url=url, api_key="none")
        tool = (AsyncMemoryTool if is_async else MemoryTool)(alice, source="chat/1")
        done = client.beta.messages.tool_runner(
            model="scripted",
            max_tokens=99,
            max_iterations=5,
            tools=[tool],
            messages=[{"role": "user", "content": "Go."}],
        ).until_done()
        assert (asyncio.run(done) if is_async else done).content[0].text == "Done."
    assert requests[-1]["messages"][-1]["content"][0]["content"].endswith("     1\tBuy a kayak.")
    assert alice.read("alice/plan.xml.md").source == "chat/1"


def test_the_tools_in_the_openai_agents_loop(alice):
    calls = [("remember", {"text": "Owns a kayak."}), ("recall", {"question": "kayak"})]

    def model(request):
        turn, message = (
            sum(one["role"] == "tool" for one in request["messages"]),
            {"content": request["messages"][-1]["content"]},
        )
        if turn < 2:
            function = {"name": calls[turn][0], "arguments": json.dumps(calls[turn][1])}
            message = {"tool_calls": [{"id": f"c{turn}", "type": "function", "function": function}]}
        return {
            "id": "c",
            "created": 0,
            "model": "scripted",
            "choices": [{"index": 0, "finish_reason": "stop", "message": {"role": "assistant", **message}}],
        }

    with scripted(model) as (url, _):
        chat = agents.OpenAIChatCompletionsModel("scripted", openai.AsyncOpenAI(base_url=url, api_key="none"))
        agent = agents.Agent("assistant", model=chat, tools=memory_tools(alice, source="chat/1"))
        agents.set_tracing_disabled(True)
        assert "- Owns a kayak." in asyncio.run(agents.Runner.run(agent, "Go.")).final_output


LABELS = st.sampled_from(["a", "A", "a/b", "é"])
NAMESPACES = st.lists(LABELS, min_size=1, max_size=3).map(tuple)
KEYS = st.sampled_from(["k", "K", "../k", "", " ", "x" * 600])
VALUES = st.fixed_dictionaries(
    {"n": st.integers(0, 3)},
    optional={"text": st.text(), "no": st.sampled_from(["no", "007", None, [1.5, {"a": "````\n"}]])},
)


@settings(max_examples=40)
@given(st.lists(st.tuples(NAMESPACES, KEYS, st.none() | VALUES), min_size=3, max_size=12))
def test_the_store_agrees_with_langgraphs_own(tmp_path_factory, puts):
    stores = NotebookStore(Drive.init(tmp_path_factory.mktemp("store")).memory("alice")), InMemoryStore()

    def seen(store, namespace, key, value):
        store.delete(namespace, key) if value is None else store.put(namespace, key, value)
        searches = (store.search(namespace[:1], filter=only, limit=99) for only in (None, {"n": 1}, {"n": {"$gte": 2}}))
        # InMemoryStore goes on listing a namespace after its last item is gone.
        used = {item.namespace for item in store.search((), limit=99)}
        spaces = [
            [one for one in store.list_namespaces(**how) if one in used]
            for how in ({}, {"prefix": ("a",)}, {"suffix": ("*", "A")})
        ]
        return (
            getattr(store.get(namespace, key), "value", None),
            [{(i.namespace, i.key): i.value for i in found} for found in searches],
            spaces,
        )

    for one in puts:
        assert seen(stores[0], *one) == seen(stores[1], *one)


def test_the_store_in_a_real_graph_with_search_and_a_hand_edit(drive, alice):
    class State(TypedDict):
        said: str

    def node(state: State, *, store: BaseStore):
        if not state["said"].endswith("?"):
            return store.put(("facts",), state["said"][:5], {"text": state["said"]})
        return {"said": store.search(("facts",), query=state["said"], limit=1)[0].value["text"]}

    graph = StateGraph(State).add_node(node).add_edge(START, "node").compile(store=NotebookStore(alice))
    for said in ("Owns a dog", "Plays the violin"):
        graph.invoke({"said": said})
    file = drive.path / alice.search("violin").hits[0].path
    file.write_text(file.read_text().replace("violin", "cello"))
    assert asyncio.run(graph.ainvoke({"said": "which musical instrument?"})) == {"said": "Plays the cello"}
    assert "Plays the cello" in texts(alice.search("cello"))[0]
