import errno
import os
import shutil
import signal
import subprocess
import time

import pytest
from watchdog.observers import inotify_c

from notebook_memory import DriveUnavailable
from tests.support import COMMAND, coffee, eventually, files, needs, put, run_json, texts


@pytest.fixture
def watched(drive):
    """Scans are all but off, so that only events can explain what the index holds."""
    put(drive, "drive.yaml", "watch: {scan_seconds: 9999}")
    put(drive, "alice/in/a.md", "Old text.")
    with drive.watch() as watcher:
        yield watcher


def indexed(drive):
    """Without the scan that a search might add."""
    return set(drive.all_owners().mount.view(None, "alice").index.folder.load().versions().items())


def caught_up(drive):
    wanted = {(note.path[6:], note.version) for note in drive.memory("alice").list()}
    return eventually(lambda: indexed(drive) == wanted)


@needs("vim", "git")
@pytest.mark.parametrize(
    "save",
    [
        "echo New > in/a.md",
        "echo New > in/.a.tmp && mv in/.a.tmp in/a.md",
        "vim -es -u NONE -c 'set backup bkc=no' -c 's/Old/New/' -c wq in/a.md",
        "mv in moved && sleep 0.1 && echo New > moved/a.md",
        "mv in ../../gone",
        "mkdir -p x/y && echo New > x/y/b.md",
        "rm in/a.md",
        "cp -r ../alice ../../copy && echo New > ../../copy/b.md && rm -r ../alice && mv ../../copy ../alice",
    ],
)
def test_an_edit_is_indexed_however_it_was_saved(drive, watched, save):
    before = indexed(drive)
    subprocess.run(save, shell=True, cwd=drive.path / "alice", check=True)
    assert caught_up(drive) and indexed(drive) != before


@needs("git")
def test_a_checkout_of_thousands_of_files(drive):
    def git(*words):
        subprocess.run(
            ["git", "-c", "user.name=t", "-c", "user.email=t@example.com", *words],
            cwd=drive.path,
            check=True,
            capture_output=True,
        )

    put(drive, "drive.yaml", "watch: {scan_seconds: 9999}")
    put(drive, "alice/a.md", "One.")
    git("init"), git("add", "."), git("commit", "-m", "one"), git("tag", "one")
    for number in range(2500):
        put(drive, f"alice/{number % 25}/{number}.md", f"Note {number}.")
    git("add", "."), git("commit", "-m", "many"), git("tag", "many"), git("checkout", "one")
    with drive.watch():
        git("checkout", "many")
        assert caught_up(drive) and len(indexed(drive)) == 2501


def test_droppings_and_ignored_files_are_left_out(drive, watched):
    put(drive, "alice/.notebookignore", "drafts/\r\n")
    for path in (
        ".hidden/a.md",
        "node_modules/a.md",
        "a.md~",
        ".#a.md",
        "#a.md#",
        ".a.md.swp",
        "drafts/a.md",
        "last.md",
    ):
        put(drive, f"alice/{path}", "Text.")
    assert caught_up(drive) and {path for path, _ in indexed(drive)} == {"in/a.md", "last.md"}


def test_hand_edits_reach_history_and_a_new_owner_is_followed(drive, alice, watched):
    eventually(lambda: alice.history("alice/in/a.md"))
    put(drive, "alice/in/a.md", "New text.")
    put(drive, "bob/b.md", "Kayak.")
    eventually(lambda: len(alice.history("alice/in/a.md")) == 2 and drive.memory("bob").history("bob/b.md"))
    assert run_json("status", drive=drive)["watcher"] == "events"


def test_with_a_watcher_a_search_does_not_scan_and_still_sees_its_own_write(drive, alice, watched):
    index = alice.mount.view("alice").index
    eventually(lambda: (before := index.scanned_at, alice.search("old"))[0] == before == index.scanned_at)
    for number in range(10):
        alice.append("alice/log.md", f"Entry x{number}y.")
        assert texts(alice.search(f"x{number}y"))[0] == f"Entry x{number}y."


def test_it_polls_when_inotify_runs_out(drive, alice, monkeypatch):
    def exhausted(*_):
        raise OSError(errno.ENOSPC, "inotify watch limit reached")

    monkeypatch.setattr(inotify_c, "inotify_add_watch", exhausted)
    put(drive, "alice/a.md", "Old.")
    with drive.watch() as watcher:
        put(drive, "alice/a.md", "New.")
        assert caught_up(drive) and "polls instead" in watcher.notices[0]
        assert eventually(lambda: drive.status().watcher) == "polling"


def test_a_vanished_drive_is_waited_for_and_never_written_into(drive, alice, watched, tmp_path):
    eventually(lambda: alice.history("alice/in/a.md"))
    drive.path.rename(tmp_path / "away")
    drive.path.mkdir()
    eventually(lambda: any("waits" in notice for notice in watched.notices))
    with pytest.raises(DriveUnavailable):
        alice.remember("Tea.")
    assert run_json("remember", "Tea.", drive=drive, owner="alice", check=False)["error"]["code"] == "drive_unavailable"
    assert (list(drive.path.iterdir()), watched.healthy) == ([], False)
    put(tmp_path, "away/alice/b.md", "Meanwhile.")
    shutil.rmtree(drive.path)
    (tmp_path / "away").rename(drive.path)
    assert caught_up(drive) and eventually(lambda: watched.healthy)
    assert [one.verb for one in alice.history("alice/in/a.md")] == ["seen"]


def test_the_pass_runs_at_night_and_a_missed_night_is_caught_up(drive, clock):
    put(drive, "drive.yaml", "watch: {scan_seconds: 0.05}")
    coffee(drive)
    with drive.watch():
        time.sleep(0.7)
        assert drive.runs() == []
        clock.advance(days=1)
        eventually(lambda: "alice/MEMORY.md" in files(drive))
    clock.advance(days=3)
    with drive.watch():
        eventually(lambda: len(drive.runs()) == 2)


def test_sigterm_stops_it_cleanly_and_leaves_a_pack(drive):
    put(drive, "alice/a.md", "Text.")
    with subprocess.Popen([*COMMAND, "watch", "--drive", drive.path], stderr=subprocess.PIPE, text=True) as watcher:
        assert "watching" in watcher.stderr.readline()
        watcher.send_signal(signal.SIGTERM)
        assert (watcher.wait(30), watcher.stderr.read()) == (0, "")
    status = drive.status()
    assert (status.watcher, status.notebooks[0].has_pack) == (None, True)


def test_a_search_that_skips_its_scan_still_hears_of_skipped_files(drive):
    os.mkfifo(put(drive, "alice/a.md", "Tea.").with_name("pipe.md"))
    with drive.watch():
        assert "alice/pipe.md: skipped" in run_json("search", "tea", drive=drive, owner="alice")["notices"][0]
