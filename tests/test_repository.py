"""A git repository gives the same project name in every clone and work tree."""

import pytest

from notebook_memory.coding.repository import repository_at
from tests.support import git, needs

pytestmark = needs("git")


def new_repository(folder, origin=None):
    folder.mkdir(parents=True)
    git(folder, "init")
    git(folder, "commit", "--allow-empty", "-m", "Begin")
    if origin:
        git(folder, "remote", "add", "origin", origin)
    return folder


@pytest.mark.parametrize(
    "origin",
    [
        "https://example.com/acme/web.git",
        "https://example.com/Acme/Web/",
        "https://dana:hunter2@example.com:8443/scm/acme/web.git",
        "git@example.com:acme/web.git",
        "work:acme/web",
        "ssh://git@example.com:2222/acme/web.git",
        "https://org@example.com/org/acme/_git/web",
        "git@ssh.example.com:v3/org/acme/web",
    ],
)
def test_every_address_of_a_repository_gives_one_name(tmp_path, origin):
    assert repository_at(new_repository(tmp_path / "checkout", origin)).project == "acme/web"


@pytest.mark.parametrize(("origin", "project"), [(None, "my shop"), ("git@example.com:acme/web.git", "acme/web")])
def test_clones_work_trees_and_folders_inside_share_the_name(tmp_path, origin, project):
    first = new_repository(tmp_path / "My Shop", origin)
    (first / "src/deep").mkdir(parents=True)
    git(first, "worktree", "add", tmp_path / "fix-7")
    git(tmp_path, "clone", first, "copy")
    git(tmp_path, "clone", "--depth=1", "--origin=upstream", (tmp_path / "copy").as_uri(), "shallow")
    git(tmp_path, "clone", "--bare", first, "hub.git")
    git(tmp_path, "clone", "hub.git", "from-hub")
    git(tmp_path, "clone", (tmp_path / "fix-7").as_uri(), "from-tree")
    git(tmp_path, "clone", first.as_uri(), "by-address")
    (tmp_path / "link").symlink_to(first / "src")
    folders = ["My Shop/src/deep", "fix-7", "copy", "shallow", "from-hub", "from-tree", "by-address", "link"]
    assert {folder: repository_at(tmp_path / folder).project for folder in folders} == dict.fromkeys(folders, project)
    assert repository_at(tmp_path / "fix-7")[:2] == (str(tmp_path / "fix-7"), str(first / ".git"))


def test_folders_of_one_name_with_other_origins_are_other_projects(tmp_path):
    found = [new_repository(tmp_path / client / "api", f"git@example.com:{client}/api.git") for client in "ab"]
    assert [repository_at(folder).project for folder in found] == ["a/api", "b/api"]


def test_a_submodule_is_a_project_of_its_own(tmp_path):
    outer = new_repository(tmp_path / "outer")
    git(outer, "submodule", "add", new_repository(tmp_path / "theme"), "vendor/x")
    assert repository_at(outer / "vendor/x").project == "theme"
    assert repository_at(outer / "vendor").project == "outer"


def test_a_setting_chooses_the_name(tmp_path):
    fork = new_repository(tmp_path / "web", "git@example.com:dana/web.git")
    git(fork, "config", "notebook-memory.project", 'The "C#" shop; new')
    assert repository_at(fork).project == 'The "C#" shop; new'


def test_outside_a_repository_there_is_no_project(tmp_path, monkeypatch):
    (tmp_path / "broken").mkdir()
    (tmp_path / "broken/.git").write_text("gitdir: ../gone\n")
    assert repository_at(tmp_path / "broken") is None
    home = new_repository(tmp_path / "home")
    monkeypatch.setenv("HOME", str(home))
    (home / "Downloads").mkdir()
    assert repository_at(home / "Downloads") is None
