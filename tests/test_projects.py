"""A memory that is bound to a project writes that project, and reads its notes and those of none."""

import json
import os

import pytest

from notebook_memory import Drive, InvalidInput, NotFound
from notebook_memory.agents import Toolbox
from notebook_memory.exchange import import_file, ingest
from tests.support import files, loose, put, run, run_json, texts


@pytest.fixture
def web(drive):
    return drive.memory("alice", project="web")


@pytest.fixture
def api(drive):
    return drive.memory("alice", project="api")


def bodies(notes):
    return sorted(note.body for note in notes)


def test_each_project_reads_its_own_notes_and_those_of_none(alice, web, api):
    web.remember("Run the tests with pnpm test.", pinned=True)
    theirs = api.remember("Run the tests with make check.", pinned=True)
    web.remember("Run the tests before every commit.", project=None)
    wanted = ["Run the tests with pnpm test.", "Run the tests before every commit."]
    for deep in (False, True):
        assert texts(web.search("how do I run the tests?", deep=deep)) == wanted
    assert texts(web.context()) == texts(web.context("run the tests")) == wanted
    assert bodies(web.list()) == sorted(wanted)
    assert theirs.path not in web.links(web.list()[0].path).similar
    assert web.read(theirs.path).project == "api"  # a scope, and no access rule

    assert {hit.project for hit in alice.search("run the tests").hits} == {"web", "api", None}
    assert "project api" in alice.context().text
    assert len(web.search("run the tests", project=None).hits) == len(web.list(project=None)) == 3
    assert texts(web.search("run the tests", project="API"))[0] == "Run the tests with make check."
    assert web.projects() == {"api": 1, "web": 1}


def test_an_unbound_search_tells_projects_apart_by_their_names(alice, web, api):
    web.remember("The linter is Biome.")
    api.remember("The linter is Ruff.")
    assert texts(alice.search("which linter does web use?"))[0] == "The linter is Biome."
    assert texts(alice.search("which linter does api use?"))[0] == "The linter is Ruff."
    assert not any(hit.outdated for hit in alice.search("which linter?").hits)


def test_other_projects_cannot_crowd_out_the_answer(drive, web):
    for number in range(300):
        put(drive, f"alice/api/{number}.md", f"---\nproject: api\n---\nHow to deploy the service, step {number}.\n")
    web.remember("Netlify ships it on every merge; nobody has to deploy.")
    assert texts(web.search("how to deploy the service")) == ["Netlify ships it on every merge; nobody has to deploy."]


def test_the_projects_own_comes_before_a_newer_and_confirmed_general_one(web, clock):
    web.remember("Installs packages with pnpm.")
    clock.advance(days=3)
    web.remember("Installs packages with npm.", project=None, confirmed=True)
    hits = web.search("how are packages installed?").hits
    assert [(hit.text, hit.outdated) for hit in hits] == [
        ("Installs packages with pnpm.", None),
        ("Installs packages with npm.", None),
    ]


def test_a_better_general_answer_still_comes_first(web):
    web.remember("The staging database is called web-stg.")
    web.remember("Her editor is Helix.", project=None)
    assert texts(web.search("which editor does she use?"))[0] == "Her editor is Helix."


def test_an_overview_of_a_large_project_keeps_room_for_what_holds_everywhere(web, clock):
    web.remember("Wants short replies.", project=None)
    for number in range(40):
        clock.advance(hours=1)
        web.remember(f"Module {number} is owned by squad {number}.", title=f"Module {number}")
    hits = web.context(tokens=400).hits
    assert hits[0].project == "web" and hits[-1].text == "Wants short replies."


def test_the_same_words_in_two_projects_are_two_facts(web, api):
    first = web.remember("Deploys on Fridays are banned.")
    assert api.remember("Deploys on Fridays are banned.").outcome == "created"
    assert web.in_project("WEB").remember("Deploys on Fridays are banned.").path == first.path


# Keys


def test_a_key_has_a_value_in_each_project_and_the_projects_own_wins(alice, web, api):
    general = alice.remember("Uses npm.", key="installer", pinned=True)
    own = web.remember("Uses pnpm.", key="installer")
    assert own.outcome == "created" and general.path in own.notices[0]
    assert (web.get("installer").body, web.get("installer").notices) == ("Uses pnpm.", [])
    assert api.get("installer").body == alice.get("installer").body == "Uses npm."
    assert 'in the project "web"' in alice.get("installer").notices[0]
    assert alice.get("installer", project="web").body == "Uses pnpm."

    assert texts(web.search("do we use npm?")) == texts(web.context()) == texts(web.context("npm")) == ["Uses pnpm."]
    assert texts(web.search("do we use npm?", outdated=True)) == ["Uses pnpm.", "Uses npm."]
    assert texts(api.search("do we use pnpm?")) == ["Uses npm."]
    assert web.remember("Uses bun.", key="installer").path == own.path
    web.delete(own.path)
    assert web.get("installer").body == "Uses npm."


def test_a_key_of_another_project_is_no_value(web, api):
    api.remember("Port 8000.", key="port")
    api.remember("Port 8001.", key="port")
    assert web.get("port") is None
    assert web.search("was the port 8000 before?", outdated=True).hits == []


def test_a_projects_guess_does_not_hide_a_confirmed_general_value(alice, web):
    general = alice.remember("Uses npm.", key="installer", confirmed=True)
    web.remember("Uses pnpm.", key="installer")
    assert texts(web.search("do we use npm?")) == texts(web.context()) == ["Uses pnpm.", "Uses npm."]
    assert web.get("installer").body == "Uses pnpm." and general.path in web.get("installer").notices[0]


def test_a_projects_value_in_a_shared_notebook_wins_over_ones_own_general_one(alice, web):
    alice.remember("Indents with tabs.", key="indent")
    web.remember("Indents with two spaces.", key="indent", notebook="shared")
    assert web.get("indent").body == "Indents with two spaces."
    assert texts(web.search("indents with tabs?")) == ["Indents with two spaces."]


def test_two_notebooks_values_for_one_project_are_both_given_the_older_labelled(drive, tmp_path, clock):
    Drive.init(tmp_path / "checked-in", notebook=True)
    web = Drive(drive.path, project_notebook=tmp_path / "checked-in", clock=clock).memory("alice", project="web")
    teams = web.remember("The rate limit is 100.", key="limit", notebook="@repo", confirmed=True)
    clock.advance(days=1)
    own = web.remember("The rate limit is 500.", key="limit", confirmed=True)
    assert teams.path in own.notices[0] and teams.path in web.get("limit").notices[0]
    for result in (web.search("is the rate limit 100?"), web.context()):
        assert [(hit.path, hit.replaced_by) for hit in result.hits] == [(own.path, None), (teams.path, own.path)]
    assert web.remember("The rate limit is 500.", key="limit", notebook="@repo", confirmed=True).notices == []


def test_a_vault_is_searched_but_not_recited_and_its_own_project_property_is_pointed_out(drive, tmp_path):
    put(tmp_path, "vault/diary.md", "Felt tired today.")
    put(tmp_path, "vault/nas.md", "---\nproject: Homelab\n---\nThe Synology is backed up nightly.")
    web = Drive(drive.path, also_read={"vault": tmp_path / "vault"}).memory("alice", project="web")
    assert (web.context().hits, texts(web.context(under="@vault"))) == ([], ["Felt tired today."])
    assert any("1 note in @vault" in notice for notice in web.search("Synology backup").notices)


def test_what_is_pinned_for_all_is_not_said_again_for_a_project(web):
    web.remember("Never push to main.", project=None, pinned=True)
    web.remember("Never push to main.")
    assert (texts(web.context()), web.context().left_out) == (["Never push to main."], 0)


def test_forgetting_names_the_chats_that_quote_a_fact_and_not_those_that_only_say_done(tmp_path, web):
    for number, said in enumerate(["Noted: the billing contact is Marta Quiroga.", "The cache is Redis."]):
        turns = [{"role": "user", "content": said}, {"role": "assistant", "content": "Done."}]
        ingest(web, put(tmp_path, "chat.json", json.dumps(turns)), source=f"chat/{number}")
    note = web.remember("The billing contact is Marta Quiroga.")
    assert "still said at alice/episodes/" in Toolbox(web).call("forget", {"path": note.path}).text
    assert not [line for line in web.forget(source="chat/1").out_of_reach if "says the same" in line]


def test_a_correction_waits_only_beside_its_own_projects_value(alice, web, api):
    web.remember("Node 20.", key="node", confirmed=True)
    api.remember("Node 18.", key="node", confirmed=True)
    (pending,) = web.remember("Node 22.", key="node").pending
    assert api.get("node").pending == ()
    assert alice.accept(pending.id).project == "web"
    assert (web.get("node").body, api.get("node").body) == ("Node 22.", "Node 18.")


def test_forgetting_a_key_in_a_project_spares_the_others(alice, web, api):
    for memory in (alice, web, api):
        memory.remember(f"Port of {memory.project}.", key="port")
    report = web.forget(key="port")
    assert bodies(alice.list()) == ["Port of None.", "Port of api."]
    assert sum("has this key" in line for line in report.out_of_reach) == 2
    with pytest.raises(InvalidInput, match="whole notebook"):
        web.forget(everything=True)


# Facts that change


@pytest.mark.parametrize("key", [None, "runner"])
def test_what_one_project_replaces_still_holds_in_the_others(alice, web, api, key):
    old = alice.remember("Tests run on Jest.", key=key)
    new = web.remember("Tests now run on Vitest.", replaces=old.path)
    assert any("only in the project" in notice for notice in new.notices)
    assert texts(web.search("do tests run on Jest?")) == texts(web.context()) == ["Tests now run on Vitest."]
    for result in (api.search("do tests run on Jest?"), api.context()):
        assert [(hit.text, hit.outdated) for hit in result.hits] == [("Tests run on Jest.", None)]
    assert (api.read(old.path).outdated, web.read(old.path).replaced_by) == (None, new.path)
    if key:
        assert (web.get(key).path, api.get(key).path) == (new.path, old.path)

    second = api.remember("Tests run on Mocha.", replaces=old.path)
    assert any("one successor" in notice for notice in second.notices) and alice.review() == []
    assert texts(api.search("what do tests run on?"))[0] == "Tests run on Mocha."

    alice.remember("Tests run on node:test.", replaces=old.path)
    assert texts(alice.search("Jest", project="docs")) == ["Tests run on node:test."]
    assert texts(web.search("what do tests run on?"))[0] == "Tests now run on Vitest."


def test_a_chain_is_followed_only_as_far_as_it_holds_in_the_project(alice, web, api):
    first = alice.remember("Tests run on Karma.")
    second = alice.remember("Tests run on Jest.", replaces=first.path)
    web.remember("Tests run on Vitest.", replaces=second.path)
    result = api.search("Karma")
    assert ([(hit.text, hit.outdated) for hit in result.hits], result.notices) == ([("Tests run on Jest.", None)], [])
    assert texts(web.search("Karma")) == ["Tests run on Vitest."]


def test_one_project_neither_replaces_nor_is_offered_anothers_fact(drive, web, api, clock):
    theirs = api.remember("Tests run on Jest.")
    clock.advance(days=9)
    assert web.remember("Switched the tests from Jest to Vitest.").similar == ()
    assert web.remember("Moved all tests from Jest to Mocha.", project=None).similar[0].path != theirs.path
    before = files(drive)
    with pytest.raises(InvalidInput, match='of the project "api"'):
        web.remember("Tests run on Ava.", replaces=theirs.path)
    assert files(drive) == before


# The nightly pass


def test_a_pass_merges_within_projects_and_finds_no_conflict_between_them(drive, alice, web, api):
    for project, port in (("web", 3000), ("api", 8000)):
        said = [
            f"The dev server listens on port {port}.",
            "The dev server reloads on save.",
            "The dev server logs to stderr.",
        ]
        for number, text in enumerate(said):
            loose(drive, f"alice/{project}-{number}.md", text, more=f"project: {project}\n")
        alice.remember(f"{port}", key="port", project=project, pinned=True)
    before = {memory.project: sorted(texts(memory.context())) for memory in (web, api)}
    merges = [change for change in web.consolidate().changes if change.kind == "merge"]
    assert sorted(alice.read(change.path).project for change in merges) == ["api", "web"]
    assert alice.review() == []
    assert {memory.project: sorted(texts(memory.context())) for memory in (web, api)} == before
    assert alice.read("alice/MEMORY.md").body.count("(project web)") == 2


# Other ways in


def test_new_notes_get_the_project_and_existing_ones_keep_theirs(alice, web, api):
    assert web.write("alice/plan.md", "# Plan\n\nShip it.").project == "web"
    assert web.append("alice/log.md", "Began.").project == "web"
    assert web.write("alice/other.md", "---\nproject: api\n---\nTheirs.").project == "api"
    assert web.write("alice/all.md", "---\nproject:\n---\nFor all.").project is None
    assert api.append("alice/log.md", "Went on.").project == "web"
    assert api.write("alice/plan.md", "Ship it soon.", expect=alice.read("alice/plan.md").version).project == "web"
    alice.write("alice/mine.md", "General.")
    assert web.edit("alice/mine.md", "General", "Still general").project is None


def test_chats_and_imports_go_to_the_project(tmp_path, alice, web, api):
    chat = put(tmp_path, "chat.json", json.dumps([{"role": "user", "content": "The cache is Redis."}]))
    rules = put(tmp_path, "CLAUDE.md", "- Never force-push.\n")
    table = put(tmp_path, "facts.csv", "text,project\nUses Go.,api\nUses Sass.,\n")
    ingest(web, chat)
    for file in (rules, table):
        import_file(web, file)
        assert import_file(web, file).added == []
    import_file(api, rules)
    assert bodies(web.list()) == ["Never force-push.", "User: The cache is Redis.", "Uses Sass."]
    assert bodies(api.list()) == ["Never force-push.", "Uses Go."]


@pytest.mark.parametrize(
    ("line", "project"),
    [
        ("project: Web", "Web"),
        ('Project: "web"  # the shop', "web"),
        ("project:\n  - web", "web"),
        ("project: [[Kitchen]]", None),
        ('project: "[[Kitchen]]"', None),
        ("project: [kitchen, garden]", None),
        ("project:\n  name: kitchen", None),
    ],
)
def test_a_project_line_as_people_write_it(drive, web, line, project):
    put(drive, "alice/note.md", f"---\n{line}\n---\nOrder tiles.\n")
    (note,) = web.list()
    assert (note.project, note.notices) == (project, [])
    if project is None:  # it stays a property of their own, and is searched
        assert web.search("kitchen").hits[0].path == "alice/note.md"


def test_project_can_still_be_passed_among_ones_own_fields(alice):
    assert alice.remember("Uses Sass.", fields={"project": "web"}).project == "web"
    assert "- b" in alice.remember("Uses Go.", fields={"project": ["a", "b"]}).text


@pytest.mark.parametrize("name", ["", " ", "a\nb", "x" * 201, "[[web]]", 7])
def test_a_name_that_cannot_be_used_is_refused(drive, alice, name):
    for call in (lambda: drive.memory("alice", project=name), lambda: alice.remember("Text.", project=name)):
        with pytest.raises(InvalidInput, match="a project is named by"):
            call()


def test_renaming_a_project_takes_its_proposals_along_and_can_be_undone(drive, alice, web, api):
    web.remember("Node 20.", key="node", confirmed=True)
    web.remember("Node 22.", key="node")
    api.remember("Uses Go.")
    before = files(drive)
    report = alice.rename_project("Web", "acme/web")
    assert len(report.changed) == 1 and alice.projects() == {"acme/web": 1, "api": 1}
    assert alice.get("node", project="acme/web").pending[0].text == "Node 22."
    alice.undo(report.run)
    assert files(drive) == before and web.get("node").pending[0].text == "Node 22."
    with pytest.raises(NotFound, match="no note has the project"):
        alice.rename_project("shop", "store")


def test_renaming_a_project_dates_no_note_anew_and_overtakes_no_proposal(drive, alice, web):
    web.remember("Node 20.", key="node", confirmed=True)
    web.remember("Node 22.", key="node")
    put(drive, "alice/typed.md", "---\nproject: web\n---\nBuilds with Vite.\n")
    os.utime(drive.path / "alice/typed.md", (10**9, 10**9))
    alice.rename_project("web", "acme/web")
    assert alice.read("alice/typed.md").updated.year == 2001
    assert alice.accept(alice.review()[0].id).body.strip() == "Node 22."


def test_a_header_that_cannot_take_the_project_is_named_once(drive, alice, web):
    with pytest.raises(InvalidInput, match=r"^alice/new\.md: the header is one"):
        web.write("alice/new.md", "---\n{a: 1}\n---\nTea.\n")
    put(drive, "alice/odd.md", "---\n{project: web}\n---\nTea.\n")
    with pytest.raises(InvalidInput, match=r"^alice/odd\.md: the header is one"):
        alice.rename_project("web", "site")


def test_the_tools_scope_pin_and_filter(alice, web, api):
    box = Toolbox(web, source="chat/1")
    own = box.call("remember", {"text": "Builds with Vite.", "tags": "tooling"})
    assert "(project web)" in own.text
    assert (
        box.call("remember", {"text": "Wants short replies.", "everywhere": True, "pinned": True}).data["project"]
        is None
    )
    box.call("remember", {"text": "Builds with Bazel.", "project": "api"})
    assert texts(api.context("what builds it?")) == ["Wants short replies.", "Builds with Bazel."]

    def recalled(**filters):
        return sorted(
            hit["text"] for hit in box.call("recall", {"question": "what does it build with?", **filters}).data["hits"]
        )

    assert recalled() == recalled(project="*", tags="tooling") == ["Builds with Vite."]
    assert recalled(project="api") == ["Builds with Bazel."]
    assert recalled(project="*") == ["Builds with Bazel.", "Builds with Vite."]
    assert recalled(until="2001-01-01") == recalled(under="alice/elsewhere") == []
    assert "(project api)" in box.call("list", {"project": "*"}).text and "api" not in box.call("list").text

    box.call("pin", {"path": own.data["path"]})
    assert alice.read(own.data["path"]).pinned
    box.call("pin", {"path": own.data["path"], "pinned": False})
    assert not alice.read(own.data["path"]).pinned
    assert box.call("remember", {"text": "Both.", "everywhere": True, "project": "api"}).is_error


def test_the_command_line(drive, monkeypatch):
    where = {"drive": drive, "owner": "alice"}
    assert run_json("remember", "Builds with Bazel.", "--project", "api", **where)["project"] == "api"
    monkeypatch.setenv("NOTEBOOK_PROJECT", "web")
    assert run_json("remember", "Builds with Vite.", **where)["project"] == "web"
    assert run_json("remember", "Builds at night.", "--all-projects", **where)["project"] is None
    shown = run("search", "builds", "--all", **where).stdout
    assert "project: web" in shown and "at night" in shown and "Bazel" not in shown
    run("projects", "--rename", "api", "acme/api", **where)
    assert run_json("projects", **where) == {"projects": {"acme/api": 1, "web": 1}, "project": "web"}
