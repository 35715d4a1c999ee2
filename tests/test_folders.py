"""Several folders searched as one."""

import asyncio
import json
import os
import shutil
import sys
from urllib.parse import urlsplit

import httpx2
import pytest
from mcp import Client, StdioServerParameters

from notebook_memory import AccessDenied, Drive, DriveUnavailable, InvalidInput, InvalidPath, NotFound
from notebook_memory.agents import Tokens, Toolbox
from notebook_memory.exchange import ingest
from tests.support import coffee, eventually, git, loose, needs, put, run, run_json, serving, texts, traces


def state_of(folder):
    """Every file and folder in it, with its time and bytes."""
    found = (folder, *folder.rglob("*"))
    return {path: (path.lstat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in found}


def paths(result):
    return sorted(one.path for one in getattr(result, "hits", result))


@pytest.fixture
def team(tmp_path):
    put(tmp_path, "team/deploys.md", "Deploys go out on Tuesdays. See [[sourdough]].")
    return Drive.init(tmp_path / "team", notebook=True).path


@pytest.fixture
def vault(tmp_path):
    put(tmp_path, "vault/food/sourdough.md", "The sourdough starter is fed with rye flour.")
    return tmp_path / "vault"


@pytest.fixture
def joined(drive, team, vault, clock):
    return Drive(drive.path, also={"team": team}, also_read={"vault": vault}, clock=clock)


@pytest.fixture
def memory(joined):
    return joined.memory("alice")


def test_one_search_covers_all_with_the_main_folders_model(memory, joined, team):
    with open(team / ".notebook/notebook.yaml", "a") as settings:
        settings.write("model: none\n")
    assert memory.remember("Buys rye flour at the mill.").path.startswith("alice/")
    assert [path.split("/")[0] for path in paths(memory.search("rye flour", limit=2))] == ["@vault", "alice"]
    found = memory.search("on which weekday do we release?")
    assert (found.hits[0].path, found.notices) == ("@team/deploys.md", [])
    assert paths(memory.search("rye flour", under="@vault/food")) == paths(memory.list(under="@vault"))
    assert "@vault/food/sourdough.md" in memory.context().text
    assert memory.links("@vault/food/sourdough.md").backlinks == ["@team/deploys.md"]
    assert joined.notebooks() == ["alice", "@team", "@vault"]
    assert [(one.name, one.writable, one.notes) for one in memory.status().notebooks[1:]] == [
        ("@team", True, 1),
        ("@vault", False, 1),
    ]


def test_every_verb_works_in_a_writable_folder(memory, joined, team):
    note = memory.remember("Standup is at nine.", key="standup", confirmed=True, notebook="@team")
    assert joined.memory("bob").get("standup").path == note.path
    assert Drive(team).memory("bob").get("standup").author == "alice"
    memory.remember("Standup is at ten.", key="standup", notebook="@team")
    [item] = memory.review()
    assert (item.path, memory.accept(item.id).body) == (note.path, "Standup is at ten.")
    assert (len(memory.history(note.path)), memory.why(note.path)[0].text) == (2, "Standup is at ten.")

    memory.edit("@team/deploys.md", "Tuesdays", "Fridays")
    later = memory.remember("Deploys are frozen.", notebook="@team", replaces="@team/deploys.md")
    assert memory.read("@team/deploys.md").replaced_by == later.path
    memory.write("alice/oncall.md", "Zorblax is on call.")
    memory.move("alice/oncall.md", "@team/oncall.md")
    assert joined.memory("bob").read("@team/oncall.md").body == "Zorblax is on call."
    memory.delete("@team/oncall.md")
    assert memory.restore("@team/oncall.md").path == "@team/oncall.md"
    memory.write("@team/pager.md", "The pager is called Quuxly.")
    memory.search("pager")
    assert (memory.forget("@team/pager.md").removed, traces("quuxly", team)) == (["@team/pager.md"], [])


@pytest.mark.parametrize("is_notebook", [False, True])
def test_nothing_writes_to_a_read_only_folder(drive, vault, clock, is_notebook):
    coffee(vault, "food")
    if is_notebook:
        Drive.init(vault, notebook=True).memory().remember("Owns a kayak.", source="chat/1")
    joined = Drive(drive.path, also_read={"vault": vault}, clock=clock)
    memory, note = joined.memory("alice"), "@vault/food/sourdough.md"
    own = memory.remember("Drinks tea.").path
    before = state_of(vault)
    for write in (
        lambda: memory.remember("x", notebook="@vault"),
        lambda: joined.all_owners().write("@vault/new.md", "x"),
        lambda: memory.append(note, "x"),
        lambda: memory.edit(note, "rye", "wheat"),
        lambda: memory.confirm(note),
        lambda: memory.pin(note),
        lambda: memory.seal(note),
        lambda: memory.supersede(note, by="@vault/food/c1.md"),
        lambda: memory.move(note, "alice/bread.md"),
        lambda: memory.move(own, "@vault/tea.md"),
        lambda: memory.delete(note),
        lambda: memory.restore(note),
        lambda: memory.forget(note),
        lambda: memory.forget(everything=True, notebook="@vault"),
        lambda: memory.consolidate(notebook="@vault"),
        lambda: ingest(
            memory, put(drive.path.parent, "c.json", '[{"role": "user", "content": "Hi"}]'), notebook="@vault"
        ),
    ):
        with pytest.raises(AccessDenied, match=r"@vault/ is read-only.*--also instead"):
            write()
    assert (memory.search("sourdough").hits[0].path, memory.why(note)[0].path) == (note, note)
    assert (joined.sync().failed, joined.consolidate().failed, memory.doctor(fix=True).fixed) == ({}, {}, [])
    memory.forget(source="chat/1")
    with joined.watch() as watcher:
        assert watcher.notices == []
    assert state_of(vault) == before


def test_upkeep_leaves_a_writable_folder_alone_until_a_pass_names_it(memory, joined, team, clock):
    coffee(team, "drinks")
    memory.remember("Drinks tea.")
    before = state_of(team)
    assert (joined.sync(jobs=2).notebooks, joined.consolidate().failed) == (3, {})
    assert [one for one in memory.doctor(fix=True).findings if one.path.startswith("@")] == []
    clock.advance(days=2)
    with joined.watch():
        eventually(lambda: len(joined.runs()) == 2)
    assert state_of(team) == before

    passed = memory.consolidate(notebook="@team")
    assert "merge" in [change.kind for change in passed.changes]
    with pytest.raises(InvalidInput, match=passed.id):
        memory.undo()
    assert "@team/drinks/c1.md" in memory.undo(passed.id).restored


def test_the_watcher_follows_an_added_folder_that_goes_and_comes_back(memory, joined, vault):
    def is_watched():
        return memory.mount.view("alice", "@vault").is_watched()

    with joined.watch():
        eventually(is_watched)
        put(vault, "boat.md", "Owns a kayak.")
        eventually(lambda: "Owns a kayak." in texts(memory.search("kayak")))
        shutil.rmtree(vault)
        assert "@vault/ was left out" in memory.search("kayak").notices[0]
        put(vault, "bike.md", "Owns a tandem.")
        eventually(lambda: "Owns a tandem." in texts(memory.search("tandem")))


def test_a_forget_says_what_stays_in_added_folders(drive, team, vault, tmp_path):
    loose(vault, "told.md", "Has a cat.", "chat/7")
    memory = Drive(drive.path, also={"team": team, "usb": tmp_path / "usb"}, also_read={"vault": vault}).memory("alice")
    memory.remember("Has a dog.", source="chat/7")
    memory.delete(memory.remember("Has a fish.", source="chat/7", key="pet", notebook="@team").path)
    report = memory.forget(source="chat/7")
    left = "\n".join(report.out_of_reach)
    assert (len(report.removed), (vault / "told.md").exists()) == (1, True)
    assert "@vault/ keeps it in @vault/told.md; it is read-only" in left
    assert "@team/ keeps it in history" in left and "not checked, since @usb/" in left
    assert "@team/ keeps it" in "\n".join(memory.forget(key="pet").out_of_reach)
    assert "keeps it" not in "\n".join(memory.forget(source="chat/8").out_of_reach)
    assert "@vault/ keeps all its notes (2)" in "\n".join(memory.forget(everything=True).out_of_reach)


def link_out(name):
    return lambda folder: (folder / ".notebook" / name).symlink_to(folder.parent)


BREAKS = {
    "no such folder": shutil.rmtree,
    "notebook.yaml": lambda folder: put(folder, ".notebook/notebook.yaml", "role: [oops"),
    "upgrade": lambda folder: put(folder, ".notebook/notebook.yaml", "format: 99"),
    "another owner's": lambda folder: put(folder, ".notebook/notebook.yaml", "owner: bob"),
    "is a drive": lambda folder: put(folder, "drive.yaml", "format: 1"),
    ".notebookignore": lambda folder: (folder / ".notebookignore").mkdir(),
    "forgotten is a link": link_out("forgotten"),
    "review is a link": link_out("review"),
}


@pytest.mark.parametrize("cause", BREAKS)
def test_a_broken_folder_costs_only_itself(memory, team, cause):
    BREAKS[cause](team)
    found = memory.search("sourdough")
    assert paths(found) == paths(memory.list()) == ["@vault/food/sourdough.md"]
    for notices in (found.notices, memory.status().notices, [one.message for one in memory.doctor().findings]):
        assert [one for one in notices if one.startswith("@team/ was left out") and cause in one]


def test_a_missing_folder_is_never_made_and_is_told_of_with_no_notes_at_all(drive, tmp_path):
    memory = Drive(drive.path, also={"usb": tmp_path / "usb"}).memory("alice")
    with pytest.raises(DriveUnavailable, match="no such folder"):
        memory.remember("x", notebook="@usb")
    for result in (memory.search("tea"), memory.context(), memory.list(), memory.sync(), memory.status()):
        assert [notice.split(":")[0] for notice in result.notices] == ["@usb/ was left out"]
    assert not (tmp_path / "usb").exists() and drive.notebooks() == []


def test_a_folder_given_twice_counts_once_and_stays_read_only(team, vault, tmp_path):
    (tmp_path / "link").symlink_to(vault)
    memory = Drive(team, also={"a": vault, "self": team}, also_read={"b": tmp_path / "link"}).memory()
    assert paths(memory.list()) == ["@a/food/sourdough.md", "deploys.md"]
    assert len(memory.list().notices) == 2
    with pytest.raises(AccessDenied, match="read-only"):
        memory.delete("@a/food/sourdough.md")


def test_a_folder_inside_another_is_left_out_of_the_outer_one(vault, tmp_path):
    put(vault, "top.md", "Rye is a grain.")
    alone = Drive(vault).memory()
    alone.sync()
    memory = Drive(vault, also_read={"food": vault / "food"}).memory()
    assert paths(memory.search("rye")) == ["@food/sourdough.md", "top.md"]
    assert paths(alone.search("rye")) == ["food/sourdough.md", "top.md"]
    with pytest.raises(InvalidPath, match=r"write @food/new\.md"):
        memory.write("food/new.md", "x")
    memory.forget(everything=True)
    assert (paths(alone.list()), traces("grain", vault)) == (["food/sourdough.md"], [])


def test_a_drive_inside_an_added_folder_keeps_its_owners_apart(vault):
    drive = Drive.init(vault / "memory")
    put(drive, "bob/diary.md", "Bob hates rye.")
    memory = Drive(drive.path, also={"bob": drive.path / "bob"}, also_read={"vault": vault}).memory("alice")
    own = memory.remember("Likes rye.")
    assert paths(memory.search("rye")) == ["@vault/food/sourdough.md", own.path]
    for path in ("@vault/memory/bob/diary.md", "@bob/diary.md"):
        with pytest.raises(InvalidInput):
            memory.read(path)


def test_links_do_not_lead_out_of_an_added_folder(memory, team, tmp_path):
    (team / "out").symlink_to(put(tmp_path, "private/diary.md", "Zorblax.").parent)
    assert "Zorblax." not in texts(memory.search("zorblax"))
    for call in (lambda: memory.read("@team/out/diary.md"), lambda: memory.write("@team/out/new.md", "x")):
        with pytest.raises(InvalidPath, match="leads out"):
            call()


def test_names_never_collide_with_what_the_opened_folder_has(joined, team, vault):
    assert not joined.memory("@team").remember("Mine.").path.startswith("@")
    put(vault, "@team/inbox.md", "Call the plumber.")
    memory = Drive(vault, also={"team": team}).memory()
    assert paths(memory.list()) == ["@team/inbox.md", "food/sourdough.md"]
    assert (memory.read("@team/inbox.md").body, "another name" in memory.list().notices[0]) == (
        "Call the plumber.",
        True,
    )
    with pytest.raises(AccessDenied, match="no folder is added as @tema"):
        memory.write("@tema/x.md", "x")
    with pytest.raises(NotFound):
        memory.read("@tema/x.md")


@pytest.mark.parametrize(
    "also", [{"": "x"}, {"a/b": "x"}, {3: "x"}, {"a": ""}, {"a": None}, ["x"], {"a": "x", "@a": "y"}]
)
def test_bad_names_and_paths_are_refused(vault, also):
    with pytest.raises(InvalidInput):
        Drive(vault, also=also)


def test_the_command_line_takes_names_and_bare_folders(drive, team, vault):
    options = ["--also", f"crew={team}", "--also-read", f"{vault}/"]
    note = run_json("remember", "Lunch is at noon.", "--notebook", "@crew", *options, drive=drive, owner="alice")
    assert note["path"].startswith("@crew/")
    assert f"read-only, at {vault}" in run("status", *options, drive=drive).stdout.split("@vault/")[1]
    assert run("list", "--also", "a=x", "--also", "a=y", drive=drive, check=False).returncode == 2


def test_the_model_is_told_of_the_folders(drive, team, vault, memory):
    arguments = ["-m", "notebook_memory", "mcp", "--drive", drive.path, "--owner", "alice", "--source", "chat/1"]
    arguments += ["--also", team, "--also-read", vault]

    async def talk():
        server = StdioServerParameters(command=sys.executable, args=list(map(str, arguments)), env=dict(os.environ))
        async with Client(server) as client:
            assert "@team/ (writable), @vault/ (read-only)" in client.instructions
            stored = await client.call_tool("remember", {"text": "Lunch is at noon.", "notebook": "@team"})
            assert stored.structured_content["path"].startswith("@team/")

    asyncio.run(talk())
    assert 'notebook "@team"' in Toolbox(memory).parameters("remember")["properties"]["notebook"]["description"]
    assert "writable" not in Toolbox(memory, read_only=True).about_folders


def test_tokens_open_no_added_folder(drive, team):
    refused = run("mcp", "--http", "--port", 0, "--also", team, drive=drive, check=False)
    assert (refused.returncode, "every owner" in refused.stderr) == (1, True)
    bobs = {"authorization": f"Bearer {Tokens(Drive(drive.path)).create('bob').secret}"}
    with serving("serve", "--drive", drive.path, "--owner", "alice", "--also", team) as url, httpx2.Client() as page:
        site = f"http://{urlsplit(url).netloc}"
        for route in ("/", "/search?q=deploys", "/note?path=@team/deploys.md"):
            assert "Tuesdays" not in httpx2.get(site + route, headers=bobs).text
            page.get(url)
            assert "Tuesdays" in page.get(site + route).text


# A repository's own notebook


@pytest.fixture
def repository(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "home"))
    git(tmp_path, "init", "-q", "web")


@needs("git")
@pytest.mark.parametrize("owner", [None, "alice"])
def test_teammates_share_a_repositorys_notebook_through_git(repository, drive, tmp_path, owner):
    web, clone = tmp_path / "web", tmp_path / "clone"
    Drive.init(web / ".memory", notebook=True, owner=owner).memory("alice").remember("Tests run on Vitest.")
    git(web, "add", ".")
    git(web, "commit", "-qm", "Add a notebook")
    git(tmp_path, "clone", "-q", web, clone)

    bobs = Drive(drive.path, project_notebook=clone / ".memory").memory("bob", project="web")
    with bobs.watch():
        assert texts(bobs.search("test runner")) == ["Tests run on Vitest."]
    assert git(clone, "status", "--porcelain", "--ignored") == ""

    alices = Drive(drive.path, project_notebook=web / ".memory").memory("alice", project="web")
    for memory, tree in ((alices, web), (bobs, clone)):
        note = memory.remember(f"Reviews go to {memory.owner}.", key="reviewer", notebook="@repo")
        memory.forget(memory.remember(f"A slip of {memory.owner}.", notebook="@repo").path)
        assert "project:" not in note.text
        git(tree, "add", ".")
        git(tree, "commit", "-qm", "Remember")
    git(clone, "pull", "-q", "--no-rebase", "--no-edit")
    tracked = {path.split("/")[2] for path in git(clone, "ls-files", ".memory/.notebook").split()}
    assert tracked == {"notebook.yaml", "forgotten"}
    listed = run_json("list", "--repository", clone, drive=drive, owner="carol")
    assert json.dumps(listed).count('"path": "@repo/') == 3
    assert bobs.move(note.path, "bob/reviews.md").project == "web"


@needs("git")
def test_only_the_repositorys_own_notebook_is_found(repository, drive, tmp_path):
    def found(main=drive):
        status = run_json("status", "--repository", web, drive=main)
        return [one["folder"] for one in status["notebooks"] if one["folder"]]

    web = tmp_path / "web"
    for elsewhere in ("web/a/b/too-deep", "web/node_modules/x", "web/vendored", "outside"):
        Drive.init(tmp_path / elsewhere, notebook=True)
    git(web / "vendored", "init", "-q")
    (web / "linked").symlink_to(tmp_path / "outside")
    Drive.init(web / "drive").memory("bob").remember("Private.")
    Drive(put(web, "guest/a.md", "x").parent).memory().remember("Only written to.")
    assert found() == []
    notebook = Drive.init(web / "docs/memory", notebook=True)
    assert (found(), found(notebook)) == ([str(notebook.path)], [])
