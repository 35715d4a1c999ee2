"""What a notebook leaves out: Obsidian's templates and excluded files, environments, and iCloud's placeholders."""

import json
import os
import re
import sys
import zipfile
from contextlib import suppress
from pathlib import Path

import pytest

from notebook_memory import InvalidPath, NotFound
from notebook_memory.exchange import export, import_file
from notebook_memory.store.scan import look_at
from tests.support import eventually, put, traces

CACHE_TAG = "Signature: 8a477f597d28d172789f06886806bc55\n"

pytestmark = pytest.mark.usefixtures("no_model")


def notes(drive, *paths):
    for path in paths:
        put(drive, f"alice/{path}", f"Kayak in {path}.")
    return paths


def exclude(drive, *filters, home="alice/"):
    put(drive, f"{home}.obsidian/app.json", json.dumps({"userIgnoreFilters": filters}))


def found(alice):
    return {hit.path.removeprefix("alice/") for hit in alice.search("kayak", limit=50).hits}


def verbs(alice, path):
    return [revision.verb for revision in alice.history(path)]


def test_a_vaults_own_settings_decide_what_is_searched(drive, alice):
    kept = {"Templates/a.md", "Forms of art/a.md", "in/Archive/a.md", "Meta/Day 2.md"}
    left = {"Forms/a.md", "Meta/Scripts/a.md", "Meta/Day.md", "archive/a.md", "in/a.Draft.md", "Cafe\u0301/a.md"}
    notes(drive, *kept, *left)
    assert found(alice) == kept | left
    put(drive, "alice/.obsidian/templates.json", '{"folder": "/Forms/"}')
    put(drive, "alice/.obsidian/plugins/templater-obsidian/data.json", '{"templates_folder": "Meta/Scripts"}')
    put(drive, "alice/.obsidian/daily-notes.json", '{"folder": "in", "template": "Meta/Day"}')
    exclude(drive, "Archive/", r"/^.*\.(?<kind>draft|tmp)\.md$/", "Café", "")
    assert found(alice) == {note.path[6:] for note in alice.list()} == kept
    assert look_at(alice.mount.view("alice").notebook, kept | left).keys() == kept
    said = " ".join(drive.status().notices)
    assert "3 notes in alice/, for being among Obsidian's templates" in said
    assert '3 notes in alice/, for being among Obsidian\'s "Excluded files"' in said
    put(drive, "alice/.notebookignore", "!Forms/\n!archive/a.md\n")
    assert found(alice) == kept | {"Forms/a.md", "archive/a.md"}


def test_a_drive_may_be_the_vault_and_a_vault_is_not_all_templates(drive, alice):
    notes(drive, "a.md", "old/a.md")
    exclude(drive, "alice/old/", home="")
    put(drive, "alice/.obsidian/templates.json", '{"folder": "/"}')
    assert found(alice) == {"a.md"}


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ('{"userIgnoreFilters": ["a', "not a JSON object"),
        ('{"userIgnoreFilters": "a"}', "not a list"),
        ('{"userIgnoreFilters": ["/a(/"]}', "cannot be read as a regular expression"),
        ('{"userIgnoreFilters": ["/(a+)+b/"]}', "could stall"),
        ('{"userIgnoreFilters": ["/(a|aa)*b/"]}', "could stall"),
        ('{"userIgnoreFilters": ["/a.*a.*a.*a.*a.*b/"]}', "could stall"),
    ],
)
def test_settings_that_cannot_be_used_leave_nothing_out_and_give_a_notice(drive, alice, settings, cause):
    paths = notes(drive, "a" * 200 + ".md")
    put(drive, "alice/.obsidian/app.json", settings)
    assert found(alice) == set(paths)
    assert any("alice/.obsidian/app.json" in one and cause in one for one in alice.search("kayak").notices)


def test_an_excluded_note_is_still_a_note(drive, alice, tmp_path):
    alice.append("alice/old/pills.md", "Takes zorblax.", source="chat/9")
    put(drive, "alice/a.md", "See [[pills]].")
    exclude(drive, "old/")
    drive.sync()
    assert verbs(alice, "alice/old/pills.md") == ["append"]
    assert not any("leads to no note" in finding.message for finding in alice.doctor().findings)
    assert "search will not find it" in " ".join(alice.append("alice/old/pills.md", "Has a kayak.").notices)
    assert "Has a kayak." in alice.read("alice/old/pills.md").body and found(alice) == set()
    export(alice, tmp_path / "all.zip")
    with zipfile.ZipFile(tmp_path / "all.zip") as archive:
        assert "notes/old/pills.md" in archive.namelist()
    alice.forget(source="chat/9")
    assert traces("zorblax", drive) == [] and "Has a kayak." in alice.read("alice/old/pills.md").body


def test_only_a_path_that_the_caller_names_may_be_an_excluded_one(drive, alice, tmp_path):
    notes(drive, "a.md")
    exclude(drive, "old/", "Memory/imported/")
    assert '"!old/new.md"' in " ".join(alice.write("alice/old/new.md", "Text.").notices)
    assert '"!old/log.md"' in " ".join(alice.append("alice/old/log.md", "Text.").notices)
    assert "search will not find it" in " ".join(alice.move("alice/a.md", "alice/old/a.md").notices)
    assert found(alice) == set()
    table = put(tmp_path, "a.csv", "text\nHas a kayak.\n")
    assert 'add the line "!Memory/imported/"' in import_file(alice, table).problems[0]
    put(drive, "alice/.notebookignore", "!Memory/imported/\n")
    assert import_file(alice, table).problems == [] and len(found(alice)) == 1


def test_an_ignore_file_of_comments_gives_no_test_to_put_to_each_path(drive, alice):
    notebook = alice.mount.view("alice").notebook
    put(drive, "alice/.notebookignore", "# drafts/\n\n")
    assert notebook.ignored() is None
    put(drive, "alice/.notebookignore", "# Not yet:\ndrafts/\n")
    assert notebook.ignored()("drafts/a.md")


def test_a_note_that_was_ignored_for_a_while_was_never_deleted(drive, alice):
    alice.append("alice/old/a.md", "Has a kayak.")
    for patterns, expected in (("old/\n", set()), ("", {"old/a.md"})):
        put(drive, "alice/.notebookignore", patterns)
        drive.sync()
        assert found(alice) == expected
    assert verbs(alice, "alice/old/a.md") == ["append"]


def test_environments_and_caches_are_known_by_their_markers(drive, alice):
    kept = {"venv/a.md", "env/a.md", "tagged/a.md", "a.md"}
    left = {"py/a.md", "py/lib/a.md", "in/ml/a.md", "target/a.md", "lib/site-packages/x/a.md", "__pycache__/a.md"}
    notes(drive, *kept, *left)
    drive.sync()
    markers = {"py/pyvenv.cfg": "", "in/ml/conda-meta/history": "", "target/CACHEDIR.TAG": CACHE_TAG}
    for path, text in (markers | {"tagged/CACHEDIR.TAG": "Mine.", "pyvenv.cfg": ""}).items():
        put(drive, f"alice/{path}", text)
    drive.sync()
    assert found(alice) == look_at(alice.mount.view("alice").notebook, kept | left).keys() == kept
    assert "(alice/in/ml/, alice/lib/site-packages/, alice/py/ and 1 more)" in " ".join(drive.status().notices)
    with pytest.raises(NotFound):
        alice.read("alice/py/a.md")
    with pytest.raises(InvalidPath, match="alice/py/, which is a Python environment"):
        alice.write("alice/py/lib/new.md", "Text.")
    put(drive, "alice/.notebookignore", "!py/\n!in/\n")
    assert found(alice) == kept | {"py/a.md", "py/lib/a.md"}
    assert verbs(alice, "alice/py/a.md") == ["seen"]


def test_a_note_that_icloud_has_not_downloaded_is_not_deleted(drive, alice):
    alice.append("alice/wifi.md", "The router is by the kayak.", source="chat/1")
    alice.append("alice/wifi.md", "Its name is zorblax.", source="chat/9")
    alice.append("alice/other.md", "Likes tea.", source="chat/2")
    (drive.path / "alice/wifi.md").unlink()
    put(drive, "alice/.wifi.md.icloud", "placeholder")
    drive.sync()
    assert any("alice/wifi.md: skipped: iCloud has not" in one for one in alice.search("kayak").notices)
    with pytest.raises(InvalidPath, match="iCloud has not downloaded"):
        alice.write("alice/wifi.md", "Another.")
    assert drive.consolidate().failed == {}
    assert any("wifi.md: iCloud has not" in line for line in alice.forget(source="chat/9").out_of_reach)
    assert traces("zorblax", drive) == []
    (drive.path / "alice/.wifi.md.icloud").unlink()
    assert verbs(alice, "alice/wifi.md") == ["append"]


def watched_folders(root):
    """Those under `root` that the kernel has a watch of this process on."""
    inodes = set()
    for info in Path("/proc/self/fdinfo").iterdir():
        with suppress(OSError):
            inodes.update(int(one, 16) for one in re.findall(r"inotify wd:\w+ ino:(\w+)", info.read_text()))
    return {os.path.relpath(folder, root) for folder, _, _ in os.walk(root) if os.stat(folder).st_ino in inodes}


@pytest.mark.skipif(sys.platform != "linux", reason="only inotify takes a watch for each folder")
def test_only_folders_that_hold_notes_are_watched_as_they_come_and_go(drive, alice):
    root = drive.path / "alice"

    def settles(*folders):
        index = alice.mount.view("alice").index
        eventually(lambda: watched_folders(root) == {".", *folders})
        new = notes(drive, *(f"{folder}/{len(os.listdir(root / folder))}.md" for folder in folders))
        eventually(lambda: index.folder.load().versions().keys() >= set(new))
        return {os.path.dirname(path) for path in index.folder.load().versions()} == set(folders)

    put(drive, "drive.yaml", "watch: {scan_seconds: 9999}")
    put(drive, "alice/.notebookignore", "build/\n")
    put(drive, "alice/py/pyvenv.cfg", "")
    exclude(drive, "old/")
    alice.append("alice/in/a.md", "Text.")
    notes(drive, ".git/x/a.md", "node_modules/x/a.md", "build/x/a.md", "py/a.md", "old/a.md", "in/__pycache__/a.md")
    with drive.watch() as watcher:
        assert settles("in")
        notes(drive, "new/a.md", "new/sub/a.md", "new/node_modules/x/a.md")
        assert settles("in", "new", "new/sub")
        (root / "build").rename(root / "built")
        (root / "new").rename(root / "build")
        assert settles("in", "built", "built/x")
        put(drive, "alice/built/pyvenv.cfg", "")
        (root / "py/pyvenv.cfg").unlink()
        assert settles("in", "py")
        exclude(drive, "in/")
        assert settles("old", "py")
        put(drive, "alice/.notebookignore", "")
        assert settles("old", "py", "build", "build/sub")
        assert watcher.notices == []
