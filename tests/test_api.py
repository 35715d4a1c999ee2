"""The JSON API's verbs, tokens and errors."""

import base64
import inspect
import io
import json
import logging
import os
import subprocess
import sys
import zipfile
from pathlib import Path
from urllib.parse import quote

import jsonschema
import pyrage
import pytest
from click.testing import CliRunner

from notebook_memory import Drive, InvalidInput, Memory, exchange
from notebook_memory.agents import Tokens
from notebook_memory.api.app import openapi
from notebook_memory.cli.main import cli
from tests.api_client import Api, api_for, client_for, refusal
from tests.support import ROOT, TOKEN, coffee, files, put, traces

SPEC = openapi()
VERBS = [path.removeprefix("/api/v1/") for path in SPEC["paths"]]


@pytest.fixture
def api(drive):
    return api_for(drive)


def request_schema(verb):
    body = SPEC["paths"][f"/api/v1/{verb}"]["post"]["requestBody"]["content"]["application/json"]["schema"]
    return SPEC["components"]["schemas"][body["$ref"].rpartition("/")[2]]


def check_against_schema(verb, reply):
    schema = SPEC["paths"][f"/api/v1/{verb}"]["post"]["responses"]["200"]["content"]["application/json"]["schema"]
    closed = {name: one | {"additionalProperties": False} for name, one in SPEC["components"]["schemas"].items()}
    jsonschema.Draft202012Validator(schema | {"components": {"schemas": closed}}).validate(reply)


def printed(drive, *words):
    done = CliRunner().invoke(cli, [*words, "--drive", str(drive.path), "--owner", "alice", "--json"])
    assert done.exit_code == 0, done.output
    return json.loads(done.stdout)


def test_the_verbs_and_their_arguments_are_pythons():
    methods = {name for name, member in vars(Memory).items() if inspect.isfunction(member) and name[0] != "_"}
    others = {
        "ingest": exchange.ingest,
        "import": exchange.import_file,
        "export": exchange.export,
        "remove": Drive.remove,
    }
    assert set(VERBS) == methods - {"in_project", "sync", "watch", "doctor"} | others.keys()
    in_place_of_files = {"ingest": {"messages"}, "import": {"name", "content", "encoding"}, "export": {"format"}}
    for verb in VERBS:
        parameters = inspect.signature(others.get(verb) or getattr(Memory, verb)).parameters
        sent = parameters.keys() - {"self", "memory", "file", "files", "progress", "count", "llm"}
        bound = set() if verb in ("export", "remove") else {"project"}
        schema = request_schema(verb)
        assert schema["properties"].keys() == sent | bound | in_place_of_files.get(verb, set()), verb
        required = {name for name in sent if parameters[name].default is inspect.Parameter.empty}
        assert set(schema.get("required", ())) & sent == required, verb
        assert schema["additionalProperties"] is False


def test_the_openapi_file_is_whole_and_needs_no_drive(api, tmp_path):
    done = subprocess.run([sys.executable, "-m", "notebook_memory.api"], cwd=tmp_path, capture_output=True, check=True)
    assert json.loads(done.stdout) == api.http.get("/api/v1/openapi.json").json() == SPEC
    for verb in VERBS:
        operation = SPEC["paths"][f"/api/v1/{verb}"]["post"]
        assert operation["operationId"] == verb and operation["description"] and "401" in operation["responses"]
    schemas = SPEC["components"]["schemas"]
    assert [
        name
        for name, one in schemas.items()
        for field in one.get("properties", {}).values()
        if not field["description"]
    ] == []
    page = (ROOT / "docs/api.md").read_text()
    codes = " ".join(one["description"] for one in SPEC["components"]["responses"].values()).split("`")[1::2]
    assert [name for name in (*VERBS, *codes) if f"`{name}`" not in page] == []
    assert [api.http.get(path).status_code for path in ("/docs", "/redoc", "/api/v1/docs")] == [404] * 3


def test_replies_are_what_the_command_line_prints(drive):
    drive = Drive(drive.path)  # with the real clock, as the command line has
    api, memory = api_for(drive), drive.memory("alice")
    coffee(drive)
    memory.consolidate()
    path = memory.remember("Lives in Paris.", key="city", confirmed=True, fields={"score": 0.5}, project="web").path
    memory.remember("Lives in Lyon.", key="city", project="web")
    memory.delete(memory.remember("Owns a kayak.").path)
    for verb, arguments, words in [
        ("get", {"key": "city"}, ["get", "city"]),
        ("get", {"key": "none"}, ["get", "none"]),
        ("read", {"path": path}, ["read", path]),
        ("list", {"limit": 1}, ["list", "--limit", "1"]),
        ("links", {"path": path}, ["links", path]),
        ("history", {"path": path}, ["history", path]),
        ("why", {"path": path}, ["why", path]),
        ("deleted", {}, ["list", "--deleted"]),
        ("projects", {"project": "web"}, ["projects", "--project", "web"]),
        ("review", {}, ["review"]),
        ("runs", {}, ["consolidate", "--log"]),
        ("context", {}, ["context"]),
        ("forget", {"key": "city", "dry_run": True}, ["forget", "--key", "city", "--dry-run"]),
        ("confirm", {"path": path}, ["confirm", path]),
    ]:
        reply = getattr(api, verb)(**arguments)
        assert reply == printed(drive, *words), verb
        check_against_schema(verb, reply)
    assert api.status() == printed(drive, "status") | {"path": ""}
    found, shown = api.search(question="Paris", trim=True), printed(drive, "search", "Paris")
    assert found.keys() == shown.keys() and found["hits"][0] | {"score": 0} == shown["hits"][0] | {"score": 0}
    item = api.review()["items"][0]["id"]
    assert api.reject(item=item) == {"id": item, "rejected": True}


def test_every_verb_works_and_fits_its_schema(drive):
    key = pyrage.x25519.Identity.generate().to_public()
    put(drive, "drive.yaml", f"format: 1\nsealing: {{recipients: [{key}]}}\n")
    api, called = api_for(drive), {"export"}

    def call(verb, **arguments):
        reply = getattr(api, verb)(**arguments)
        check_against_schema(verb, reply)
        called.add(verb)
        return reply

    jest = call("remember", text="Tests run on Jest.", project="web")
    vitest = call("remember", text="Tests run on Vitest.", project="web", fields={"n": [1, 0.5]})
    assert call("supersede", old=[jest["path"]], by=vitest["path"])["outcome"] == "updated"
    assert call("search", question="tests", where={"n": {"lt": 1}})["hits"][0]["fields"] == {"n": [1, 0.5]}
    assert "Vitest" in call("context", question="tests")["text"]
    assert call("relevant_to", prompt="yes")["hits"] == []
    assert len(call("rename_project", old="web", new="app")["changed"]) == 2
    assert call("projects")["projects"] == {"app": 2}
    first = call("write", path="alice/tea.md", text="Drinks tea.")
    call("append", path="alice/tea.md", text="Has a red pot.")
    call("edit", path="alice/tea.md", old="red pot", new="blue pot")
    assert "blue" in call("diff", path="alice/tea.md", old=first["version"])["diff"]
    assert call("confirm", path="alice/tea.md")["confirmed"] and call("pin", path="alice/tea.md")["pinned"]
    call("move", path="alice/tea.md", to="alice/pot.md")
    call("delete", path="alice/pot.md")
    assert [one["path"] for one in call("deleted")["deleted"]] == ["alice/pot.md"]
    call("restore", path="alice/pot.md")
    for verb in ("read", "links", "history", "why"):
        assert "alice/pot.md" in str(call(verb, path="alice/pot.md"))
    assert call("seal", path="alice/pot.md")["sealed"]
    for city, confirmed in (("Paris", True), ("Lyon", False), ("Nice", False)):
        call("remember", text=city, key="city", confirmed=confirmed)
    items = {item["text"]: item["id"] for item in call("review")["items"]}
    call("reject", item=items["Nice"])
    call("accept", item=items["Lyon"])
    assert call("get", key="city")["body"].strip() == "Lyon"
    coffee(drive)
    run = call("consolidate")
    assert call("runs")["runs"][0]["id"] == run["id"] and call("undo", run=run["id"])["restored"]
    assert call("import", name="MEMORY.md", content="- Rows on Sundays.\n")["added"]
    assert call("ingest", messages=[{"role": "user", "content": "I swim."}], source="chat/7")["added"]
    assert call("forget", source="chat/7")["removed"]
    assert call("status")["notes"] == len(call("list")["notes"])
    call("remove", owner="alice")
    assert called == set(VERBS)


def test_project_is_absent_null_or_a_name(api):
    api.remember(text="Indents with tabs.", project="web")
    api.append(path="alice/cli.md", text="Indents with spaces.", project="cli")
    assert api.remember(text="Indents neatly.", project=None)["project"] is None

    def seen(**project):
        return sorted(str(hit["project"]) for hit in api.search(question="indents", **project)["hits"])

    assert (seen(project="web"), seen(project=None), seen()) == (
        ["None", "web"],
        ["None", "cli", "web"],
        ["None", "cli", "web"],
    )
    assert refusal(api.post("forget", {"everything": True, "project": "web"})) == (400, "invalid_input")


@pytest.mark.parametrize("kind", ["zip", "jsonl"])
def test_an_export_comes_in_the_reply_and_is_imported_again(drive, api, kind):
    api.remember(text="Owns a kayak.")
    put(drive, "alice/huge.md", "x" * (5 << 20))
    response = api.post("export", {"format": kind})
    assert (response.headers["content-type"], response.headers["notebook-notes"]) == (f"application/{kind}", "1")
    assert "alice/huge.md" in json.loads(response.headers["notebook-notices"])[0]
    assert zipfile.is_zipfile(io.BytesIO(response.content)) == (kind == "zip")
    bob = api_for(drive, "bob")
    bob.import_(name=f"alice.{kind}", content=base64.b64encode(response.content).decode(), encoding="base64")
    assert [note["body"] for note in bob.list()["notes"]] == ["Owns a kayak."]


def test_no_argument_opens_a_file_of_the_server(api, tmp_path, monkeypatch):
    file = put(tmp_path, "chat.json", '[{"role": "user", "content": "zorblax"}]')
    monkeypatch.chdir(tmp_path)
    for verb, body in [
        ("ingest", {"messages": str(file)}),
        ("ingest", {"messages": [str(file)]}),
        ("import", {"name": str(file), "content": ""}),
        ("export", {"file": str(tmp_path / "out.zip")}),
        ("read", {"path": "../chat.md"}),
    ]:
        assert refusal(api.post(verb, body))[0] == 400
    assert api.import_(name="chat.json", content="[]")["added"] == api.list()["notes"] == []


def test_a_service_token_acts_for_the_owner_that_it_names(drive):
    http, service = client_for(drive), printed_service_token(drive)
    names = ["zoë@example.org", "zo%C3%AB@example.org", "a+b, c", "a b", "李"]
    for name in names:
        note = Api(http, service, quote(name)).remember(text=f"Is number {names.index(name)}.")
        assert note["owner"] == name and [one.path for one in drive.memory(name).list()] == [note["path"]]
    assert len(Api(http, service, "a b").list()["notes"]) == 1
    for header in (None, "zoë".encode(), "100%", "%FF", "%20", "a, b", "x" * 600):
        assert refusal(Api(http, service, header).post("list")) == (400, "invalid_input")
    twice = [("authorization", f"Bearer {service}"), ("notebook-owner", "alice"), ("notebook-owner", "bob")]
    assert refusal(http.post("/api/v1/list", headers=twice)) == (400, "invalid_input")
    drive.memory("alice").remember("The team rows.", notebook="shared")
    for verb, body in (("list", {}), ("remember", {"text": "x"}), ("export", {}), ("remove", {"owner": "Shared"})):
        assert refusal(Api(http, service, "Shared").post(verb, body)) == (403, "access_denied")


def printed_service_token(drive):
    options = ["--drive", str(drive.path), "--json"]
    made = json.loads(CliRunner().invoke(cli, ["token", "create", "--all-owners", *options]).stdout)
    assert "(all owners)" in CliRunner().invoke(cli, ["token", *options[:2]]).stdout
    return made["secret"]


def test_a_service_tokens_file_names_no_owner_and_needs_a_drive(drive, tmp_path):
    token = Tokens(drive).create(all_owners=True)
    (stored,) = files(Path(os.environ["NOTEBOOK_TOKENS"])).values()
    assert token.all_owners and "owner" not in json.loads(stored)  # so an earlier release reads it as damaged
    for wrong in ({}, {"owner": "alice", "all_owners": True}):
        with pytest.raises(InvalidInput):
            Tokens(drive).create(**wrong)
    with pytest.raises(InvalidInput, match="all owners would share"):
        Tokens(Drive.init(tmp_path / "vault", notebook=True)).create(all_owners=True)


def test_an_owners_token_acts_for_nobody_else(drive, api):
    path = drive.memory("bob").remember("Owns a kayak.").path
    assert api.post("list", headers={"notebook-owner": "alice"}).json()["notes"] == []
    for name in ("bob", "Alice", "shared", "*"):
        assert refusal(api.post("list", headers={"notebook-owner": name})) == (403, "access_denied")
    assert refusal(api.post("read", {"path": path})) == (404, "not_found")
    for verb, body in (
        ("export", {"notebook": "bob"}),
        ("remove", {"owner": "bob"}),
        ("append", {"path": path, "text": "x"}),
    ):
        assert refusal(api.post(verb, body)) == (403, "access_denied")
    assert refusal(api.post("remove")) == (400, "invalid_input")
    assert "bob" not in json.dumps(
        [api.status(), api.search(question="kayak"), api.remove(owner="alice", dry_run=True)]
    )


def test_removing_an_owner_ends_their_token_and_leaves_no_name(drive):
    api = api_for(drive, "zorblax@example.org")
    api.post("remember", {"text": "Owns a kayak."}, key="1")
    assert api.post("remove", {"owner": "zorblax@example.org"}, key="2").status_code == 200
    assert refusal(api.post("list")) == (401, "unauthorized")
    assert traces("zorblax", drive) == traces("kayak", drive) == []


def test_a_removal_names_no_note_of_a_notebook_that_is_closed_to_the_owner(drive, api):
    path = api.remember(text="The team rows.", notebook="shared")["path"]
    assert path in str(api.remove(owner="alice", dry_run=True))
    put(drive, "drive.yaml", "format: 1\nshared:\n  shared: {write: [bob]}\n")
    left = str(api.remove(owner="alice")["out_of_reach"])
    assert path not in left and "closed to them" in left


def test_read_only_is_refused_every_write(drive):
    readers = [
        Api(client_for(drive), Tokens(drive).create("alice", read_only=True).secret),
        api_for(drive, read_only=True),
    ]
    drive.memory("alice").remember("Owns a kayak.")
    before = files(drive, state=True)
    reading = (
        "search context relevant_to get read list links history diff why deleted projects review runs status export"
    )
    for api in readers:
        assert {verb for verb in VERBS if api.post(verb).status_code != 403} == set(reading.split())
    assert files(drive, state=True) == before


def test_added_folders_stay_closed(drive, tmp_path):
    put(tmp_path, "team/plan.md", "The plan is zorblax.")
    api = api_for(Drive(drive.path, also={"team": tmp_path / "team"}))
    api.remember(text="Has a plan.")
    assert "team" not in json.dumps(
        [api.search(question="plan"), api.status(), api.remove(owner="alice", dry_run=True)]
    )
    assert refusal(api.post("read", {"path": "@team/plan.md"})) == (404, "not_found")


def test_each_refusal_has_its_code_and_status(drive):
    api = api_for(Drive(drive.path, before_write=lambda note: "zorblax" not in note.text))
    api.write(path="alice/tea.md", text="Drinks tea.")
    bad = (400, "invalid_input")
    for verb, body, expected in [
        ("search", {}, bad),
        ("search", {"question": "tea", "limit": "5"}, bad),
        ("search", {"question": "tea", "progress": None}, bad),
        ("search", {"question": "tea", "since": "soon"}, bad),
        ("search", b"[]", bad),
        ("search", b'{"question": ', bad),
        ("search", b'{"question": "\xff"}', bad),
        ("search", b'{"question": "\\ud800"}', bad),
        ("search", b'{"question": "a", "limit": ' + b"9" * 5000 + b"}", bad),
        ("remember", b'{"text": "a", "fields": {"n": NaN}}', bad),
        ("remember", b'{"text": "a", "fields": {"n": 1e999}}', bad),
        ("remember", b'{"text": "a", "fields": {"n": ' + b"[" * 150 + b"]" * 150 + b"}}", (413, "too_large")),
        ("remember", b"[" * 100_000, bad),
        ("read", {"path": "alice/.notebook/lock"}, (400, "invalid_path")),
        ("read", {"path": "alice/none.md"}, (404, "not_found")),
        ("sync", {}, (404, "not_found")),
        ("search/", {}, (404, "not_found")),
        ("write", {"path": "alice/tea.md", "text": "x"}, (409, "conflict")),
        ("seal", {"path": "alice/tea.md"}, (409, "settings")),
        ("remember", {"text": "x" * (5 << 20)}, (413, "too_large")),
        ("remember", {"text": f"The token is {TOKEN}"}, (422, "secret")),
        ("remember", {"text": "zorblax"}, (422, "write_refused")),
    ]:
        assert refusal(api.post(verb, body)) == expected, (verb, str(body)[:80])
    assert (
        api.post("search", b'\xef\xbb\xbf{"question": "tea"}').status_code == api.post("list", b"").status_code == 200
    )
    assert TOKEN not in api.post("remember", {"text": [TOKEN]}).text
    assert refusal(api.post("list", headers={"content-length": str(33 << 20)})) == (413, "too_large")
    assert refusal(api.post("list", headers={"host": "elsewhere.example"})) == (421, "unknown_host")
    wrong_method, no_token = api.http.get("/api/v1/list"), api.http.post("/api/v1/list", content=b"{")
    assert (*refusal(wrong_method), wrong_method.headers["allow"]) == (405, "method_not_allowed", "POST")
    assert (*refusal(no_token), no_token.headers["www-authenticate"]) == (401, "unauthorized", "Bearer")


def test_the_servers_paths_are_hidden_and_a_notes_are_not(tmp_path, caplog, monkeypatch):
    drive = Drive.init(tmp_path / "my drive")
    monkeypatch.setenv("NOTEBOOK_MODEL", str(tmp_path / "no-model"))
    api = api_for(Drive(drive.path))
    text = f"Keeps notes in {tmp_path}/notes."
    assert api.remember(text=text)["body"].strip() == text
    status = api.status()
    assert status["notices"] and str(tmp_path) not in json.dumps(status)
    (drive.path / "drive.yaml").unlink()
    response = api.post("list")
    assert refusal(response) == (503, "drive_unavailable")
    assert response.json()["error"]["message"].startswith("(an absolute path): drive.yaml is gone")
    assert str(drive.path) in caplog.text


def test_an_unexpected_error_is_logged_without_the_note(drive, caplog):
    def broken(note):
        raise RuntimeError(note.text)

    with caplog.at_level(logging.DEBUG):
        response = api_for(Drive(drive.path, before_write=broken)).post("remember", {"text": "zorblax"})
    assert refusal(response) == (500, "error")
    assert "RuntimeError at test_api.py" in caplog.text and "zorblax" not in caplog.text + response.text
