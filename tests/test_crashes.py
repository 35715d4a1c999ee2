import errno
import fcntl
import os
import shutil
import subprocess
import sys

import pytest

from benchmarks.fault_checks import HALF_DONE
from benchmarks.faults import INSIDE, KILLS, Stage
from notebook_memory import Conflict, Drive, StorageError
from notebook_memory.store import commits
from notebook_memory.store import files as store_files
from tests.support import coffee, files, put, texts, traces

# Dies as if killed, just before its Nth flush to disk.
DIES = """
import os, sys
from notebook_memory import Drive
memory, left, flush = Drive(sys.argv[1]).memory("alice"), int(sys.argv[3]), os.fsync
def fsync(descriptor):
    global left
    os._exit(9) if (left := left - 1) < 0 else flush(descriptor)
os.fsync = fsync
eval(sys.argv[2])
"""


def test_eight_processes_append_fifty_lines_each(drive, alice):
    put(drive, "drive.yaml", "format: 1\nsearch: {contextual: false}\n")
    script = "import sys, notebook_memory as n; m = n.Drive(sys.argv[1]).memory('alice'); m.search('x')\n"
    script += "for i in range(50): m.append('alice/log.md', f'Line w{sys.argv[2]}n{i}.')"
    writers = [subprocess.Popen([sys.executable, "-c", script, drive.path, str(number)]) for number in range(8)]
    assert [writer.wait() for writer in writers] == [0] * 8
    assert (
        len({line[:16] for line in alice.read("alice/log.md").body.split("\n")})
        == len(alice.history("alice/log.md"))
        == 400
    )
    assert texts(alice.search("w7n49"))[0] == "Line w7n49."


@pytest.mark.parametrize(
    "call", ["memory.move('alice/c3.md', 'alice/x.md')", "memory.consolidate()", "memory.forget(source='chat/3')"]
)
def test_death_at_every_step_leaves_notes_whole_and_the_next_writer_finishes(drive, tmp_path, call):
    said = coffee(drive)
    drive.sync()
    for step in range(60):
        copy = Drive(shutil.copytree(drive.path, tmp_path / f"copy{step}"))
        code = subprocess.run([sys.executable, "-c", DIES, copy.path, call, str(step)]).returncode
        alice, kept = copy.memory("alice"), said[:2] if "forget" in call else said
        assert code in (0, 9) and set(kept) <= set(texts(alice.search("coffee", limit=9)))
        alice.append("alice/next.md", "Next.")
        found = sorted(texts(alice.search("coffee", limit=9)))
        assert found in (sorted(kept), sorted(said))
        assert list((copy.path / "alice/.notebook/history/pending").iterdir()) == []
        if "forget" in call and len(found) == 2:
            assert not [path for path in traces("zorblax", copy) if path.startswith(str(copy.path))]
        if "consolidate" in call and not (copy.path / "alice/c1.md").exists():
            assert len(copy.undo().restored) == 3
        if code == 0:
            break
    assert 3 < step < 59


def test_a_kill_inside_a_commit_leaves_no_fault_unless_recovery_is_broken(tmp_path, monkeypatch):
    stage = Stage(tmp_path)
    for case in {case.verb: case for case in stage.cases}.values():
        last_inside = [aim for aim in stage.aims_in(case) if aim.is_in_commit][-1]
        assert stage.kill(last_inside) == {KILLS, INSIDE}, case.verb
        if case.verb == "supersede":
            with monkeypatch.context() as broken:
                broken.setattr(commits, "_resume_commits", drop_record)
                assert HALF_DONE in stage.kill(last_inside)


def drop_record(notebook, name, entries):
    os.unlink(notebook.state("history", "pending", name))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can exchange two files")
def test_a_save_in_the_instant_before_the_swap_is_kept(drive, alice, monkeypatch):
    alice.write("alice/a.md", "Old.")
    swap, saves = store_files.rename_with, ["A person's save."]
    monkeypatch.setattr(
        store_files, "rename_with", lambda *how: (saves and put(drive, "alice/a.md", saves.pop()), swap(*how))[1]
    )
    with pytest.raises(Conflict):
        alice.append("alice/a.md", "An agent's line.")
    assert (files(drive)["alice/a.md"], len(alice.history("alice/a.md"))) == (b"A person's save.", 1)


def test_a_full_disk_gives_a_clear_error_and_changes_nothing(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=300k", "tmpfs", disk], capture_output=True).returncode:
        pytest.skip("mounting a small disk needs root")
    try:
        alice = Drive.init(disk).memory("alice")
        alice.write("alice/a.md", "One.\n\nTwo.", source="chat")
        with pytest.raises(OSError):
            put(disk, "filler", bytes(400_000))
        before = files(disk, state=True)
        for change in (
            lambda: alice.remember("Tea."),
            lambda: alice.append("alice/a.md", "x"),
            lambda: alice.forget(source="chat"),
        ):
            with pytest.raises(StorageError, match="disk is full"):
                change()
        assert files(disk, state=True) == before
    finally:
        subprocess.run(["umount", disk], check=True)


def test_a_mount_with_no_flock_and_no_rename_works_and_says_so(drive, alice, monkeypatch):
    def refusing(real, path_of):
        def call(first, *rest, **named):
            if str(path_of(first)).startswith(str(drive.path)):
                raise OSError(errno.ENOSYS, "Function not implemented")
            return real(first, *rest, **named)

        return call

    monkeypatch.setattr(os, "replace", refusing(os.replace, str))
    monkeypatch.setattr(
        fcntl, "flock", refusing(fcntl.flock, lambda descriptor: os.path.realpath(f"/dev/fd/{descriptor}"))
    )
    monkeypatch.setattr(store_files, "rename_with", lambda *_: False)
    coffee(drive)
    alice.append(alice.remember("Likes tea.").path, "Oolong.")
    drive.consolidate()
    alice.forget("alice/c3.md")
    notices = " ".join(drive.status().notices)
    assert ("no flock" in notices, "no rename" in notices, traces("zorblax", drive)) == (True, True, [])
    assert texts(alice.search("oolong"))[0] == "Oolong."


def test_a_damaged_history_record_is_named_and_stops_nothing(drive, alice):
    alice.write("alice/a.md", "One.")
    next((drive.path / "alice/.notebook/history").glob("*.gz")).write_bytes(b"junk")
    alice.append("alice/a.md", "Two.")
    assert (len(alice.history("alice/a.md")), "is damaged" in str(alice.doctor().findings[0])) == (2, True)
