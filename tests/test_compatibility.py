"""What was released keeps working. Add to the fixtures; never regenerate them."""

import dataclasses
import importlib
import inspect
import json
import shutil

import click
import pytest
from click.testing import CliRunner

import notebook_memory
from notebook_memory import Drive, Hit, Memory, Note, SearchResult, SettingsError, exchange
from notebook_memory.agents import Tokens, Toolbox
from notebook_memory.cli.main import cli
from notebook_memory.exchange import ingest
from notebook_memory.former_modules import HOMES
from notebook_memory.web.views import GETS, POSTS
from tests.support import ROOT, put, texts


def interface(memory):
    found = {"names": notebook_memory.__all__, "routes": [*GETS, *POSTS]}
    functions = {name: getattr(exchange, name) for name in exchange.__all__}
    for kind in (Drive, Memory, Toolbox, Tokens):
        public = (name for name in vars(kind) if name == "__init__" or not name.startswith(("_", "mount")))
        functions |= {f"{kind.__name__}.{name}": getattr(kind, name) for name in public}
    found |= {name: list(inspect.signature(one).parameters) if callable(one) else [] for name, one in functions.items()}
    found |= {kind.__name__: [field.name for field in dataclasses.fields(kind)] for kind in (Note, Hit, SearchResult)}
    for name in cli.list_commands(context := click.Context(cli)):
        found[f"command {name}"] = [
            flag for one in cli.get_command(context, name).params for flag in (*one.opts, *one.secondary_opts)
        ]
    for tool in Toolbox(memory, allow_erase=True).schemas():
        found[f"tool {tool['name']}"] = [
            f"{name}: {one['type']}" for name, one in tool["parameters"]["properties"].items()
        ]
        found[f"tool {tool['name']}"].append(f"requires {' '.join(tool['parameters']['required'])}")
    return found


def test_released_names_flags_and_tool_arguments_are_still_there(alice):
    released, now = json.loads((ROOT / "tests/fixtures/interface.json").read_text()), interface(alice)
    assert released.keys() <= now.keys()
    assert {name: gone for name, parts in released.items() if (gone := set(parts) - set(now[name]))} == {}


@pytest.fixture
def released(tmp_path, clock):
    shutil.unpack_archive(ROOT / "tests/fixtures/format-1.zip", tmp_path / "old")
    return Drive(tmp_path / "old", clock=clock)


def test_a_drive_of_format_1_opens_whole(released, tmp_path):
    alice = released.memory("alice")
    city = alice.get("city")
    assert (city.body, city.confirmed, city.pending[0].text) == ("Lives in Rome.", True, "Lives in Oslo.")
    assert [alice.read(city.path, version=one.version).body for one in alice.history(city.path)] == [
        "Lives in Rome.",
        "Lives in Paris.",
    ]
    assert [
        alice.read("alice/log.md", version=one.version).body.count("\n") for one in alice.history("alice/log.md")
    ] == [2, 1, 0]
    assert sorted(item.kind for item in alice.review()) == ["correction", "number"]
    assert [origin.source for origin in alice.why("alice/c1.md")[0].origins] == ["chat/1"]
    assert texts(alice.search("standup"))[0] == "Standup is at nine."
    assert (
        ingest(alice, put(tmp_path, "c.json", '[{"role": "user", "content": "Hi"}]'), source="chat/gone").forgotten == 1
    )
    assert alice.restore(alice.deleted()[0].path).body == "Had a boat."
    assert "alice/c1.md" in alice.undo().restored
    assert alice.doctor().errors == 0


def test_a_newer_format_is_refused(released):
    file = released.path / "alice/.notebook/notebook.yaml"
    file.write_text(file.read_text().replace("format: 1", "format: 2"))
    with pytest.raises(SettingsError, match="upgrade Notebook Memory"):
        released.memory("alice").search("city")


@pytest.mark.parametrize(
    "names",
    [
        "recall.results: Hit Note Notes SearchResult Pending Similar Match Outcome",
        "recall.past: Revision Origin Provenance",
        "recall.graph: Links",
        "recall.context: Context estimate_tokens",
        "recall.mount: Mount MAX_OPEN",
        "recall.view: View Loaded",
        "recall.filters: Filters",
        "index.index: Progress",
        "index.model: Model",
        "index.models: prepare_model choose_model DEFAULT",
        "changes.forget: Forgotten",
        "changes.review: ReviewItem Side",
        "consolidate.runs: Run RunChange Report",
        "exchange.archive: export Exported",
        "exchange.intake: Imported",
        "agents.anthropic: stored_name shown_name",
        "agents.tools: TOOLS Tool Binding Answer",
    ],
)
def test_what_calls_return_is_still_where_it_was_released(names):
    module, _, listed = names.partition(": ")
    former = importlib.import_module(f"notebook_memory.{module}")
    for name in listed.split():
        assert getattr(former, name) is getattr(notebook_memory, name, getattr(former, name))


def test_every_former_module_can_be_imported_and_no_other():
    assert all(dir(importlib.import_module(f"notebook_memory.{name}")) for name in HOMES)
    with pytest.raises(ModuleNotFoundError):
        importlib.import_module("notebook_memory.recall.no_such_module")


@pytest.mark.parametrize("given", [[], ["old"]])
def test_an_edit_that_lacks_a_text_is_wrong_usage(drive, given):
    words = ["edit", "alice/a.md", *given, "--drive", str(drive.path), "--owner", "alice"]
    assert CliRunner().invoke(cli, words).exit_code == 2


def test_the_page_restores_an_earlier_version_for_a_form_that_names_no_present_one(alice, post):
    first = alice.write("alice/a.md", "Owns a kayak.")
    alice.write("alice/a.md", "Owns a canoe.", expect=first.version)
    assert post("/restore", path=first.path, to=first.version).status_code == 303
    assert alice.read(first.path).body == "Owns a kayak."


def test_a_pages_address_may_still_end_in_a_slash(page_client):
    moved = page_client.get("/search/?q=tea")
    assert (moved.status_code, moved.headers["location"]) == (307, "/search?q=tea")
    assert page_client.get("/nowhere/").status_code == 404
