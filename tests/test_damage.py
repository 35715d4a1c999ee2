"""Only damage rebuilds an index, and whoever's call it was hears of it."""

import errno
import json
import os
import random
import shutil
import sys
import zlib
from pathlib import Path

import numpy as np
import pytest

from notebook_memory import Drive, StorageError
from notebook_memory.index import helper, manifest
from notebook_memory.store.array_files import map_arrays, save_arrays
from notebook_memory.store.locks import locked
from tests.support import eventually, put, texts

REBUILT = "the index of alice/ was damaged or outdated, and was rebuilt"


@pytest.fixture
def filled(drive):
    for number in range(150):
        put(drive, f"alice/n{number}.md", f"Fact {number} concerns topic{number % 9}.")
    put(drive, "alice/kayak.md", "---\nkey: boat\ntags: [sport]\n---\nOwns a red kayak.")
    drive.sync()
    return drive


def index_folder(drive, name="alice"):
    return Path(drive.all_owners().mount.view(None, name).index.folder.path)


def damage(drive, name="alice"):
    (index_folder(drive, name) / "manifest.json").write_text("{")


@pytest.mark.parametrize("kind", [ValueError, TypeError, AttributeError, KeyError, BrokenPipeError])
@pytest.mark.parametrize("call", ["search", "status", "sync"])
def test_an_error_in_a_callers_callback_reaches_the_caller_and_rebuilds_nothing(filled, alice, kind, call):
    def progress(*_):
        raise kind("the caller's own")

    put(filled, "alice/new.md", "Has a canoe.")
    with pytest.raises(kind, match="the caller's own"):
        getattr(alice, call)(*["canoe"] * (call == "search"), progress=progress)
    synced = alice.sync()
    assert (synced.indexed, synced.notices) == (1, [])


def test_an_error_in_a_callers_token_counter_reaches_the_caller(filled, alice):
    with pytest.raises(ZeroDivisionError):
        alice.context("kayak", count=lambda text: 1 // 0)
    assert alice.sync().indexed == 0


def test_a_full_cache_disk_is_an_error_and_keeps_the_index(filled, alice, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    put(filled, "alice/new.md", "Has a canoe.")
    with monkeypatch.context() as patch, pytest.raises(StorageError, match="the disk is full"):
        patch.setattr(manifest, "write_segment", full)
        alice.search("canoe")
    assert alice.sync().indexed == 1


CALLS = {
    "search": lambda memory: memory.search("kayak"),
    "context": lambda memory: memory.context(),
    "get": lambda memory: memory.get("boat"),
    "links": lambda memory: memory.links("alice/kayak.md"),
    "remember": lambda memory: memory.remember("Has a canoe."),
    "append": lambda memory: memory.append("alice/n1.md", "More."),
    "delete": lambda memory: memory.delete("alice/n1.md"),
    "sync": lambda memory: memory.sync(),
    "status": lambda memory: memory.status(),
    "consolidate": lambda memory: memory.consolidate(),
}


@pytest.mark.parametrize("call", CALLS)
def test_the_call_that_rebuilds_an_index_says_so_and_no_later_one_does(filled, alice, call):
    damage(filled)
    assert CALLS[call](alice).notices == [REBUILT]
    result = alice.search("kayak")
    assert (texts(result)[0], result.notices) == ("Owns a red kayak.", [])


def test_only_the_damaged_index_is_rebuilt_however_many_are_searched(drive, alice):
    names = [f"team{number}" for number in range(10)]
    put(drive, "drive.yaml", "shared:\n" + "".join(f'  {name}: {{read: ["*"]}}\n' for name in names))
    for name in ("alice", *names):
        put(drive, f"{name}/a.md", f"The kayak of {name}.")
    alice.search("kayak")
    damage(drive, "team9")
    result = alice.search("team9")
    assert (result.hits[0].path, result.notices) == ("team9/a.md", [REBUILT.replace("alice", "team9")])


def test_every_caller_hears_that_notes_are_still_being_indexed(filled, alice):
    for number in range(5000):
        put(filled, f"alice/bulk/{number}.md", "More.")
    with locked(str(index_folder(filled) / "bulk.lock")):
        heard = [alice.search("kayak").notices, alice.context("kayak").notices, alice.status().notices]
    assert [["are being indexed" in notice for notice in notices] for notices in heard] == [[True]] * 3


def test_every_search_hears_what_the_watcher_ran_into(filled, alice):
    damage(filled)
    with filled.watch() as watcher:
        assert watcher.notices == [REBUILT]
        for _ in range(2):
            eventually(lambda: alice.search("kayak").notices == [REBUILT])


def rewrite_columns(file, change):
    arrays = {name: array.copy() for name, array in map_arrays(str(file)).items()}
    change(arrays)
    save_arrays(str(file), arrays)


def test_rot_that_keeps_a_files_size_and_time_is_found_and_mended(filled, clock):
    (file,) = index_folder(filled).glob("*/arrays")
    before = file.stat()
    rewrite_columns(file, lambda arrays: arrays["words"].fill(1 << 30))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    result = Drive(filled.path, clock=clock).memory("alice").search("kayak")
    assert (texts(result)[0], result.notices) == ("Owns a red kayak.", [REBUILT])


def forge(drive, change, scratch):
    """Change the pack's columns, with checksums that fit."""
    pack = drive.path / "alice/.notebook/pack"
    listed = json.loads((pack / "pack.json").read_text())
    (file,), member = pack.glob("*.segment"), listed["segments"][0]["members"][0]
    data = file.read_bytes()
    scratch.write_bytes(data[: member[1]])
    rewrite_columns(scratch, change)
    file.write_bytes(scratch.read_bytes() + data[member[1] :])
    member[1:] = len(scratch.read_bytes()), zlib.crc32(scratch.read_bytes())
    (pack / "pack.json").write_text(json.dumps(listed))


def test_no_column_of_a_forged_pack_can_make_a_call_fail(drive, new_cache, tmp_path):
    """Each column gets one forgery. For all of them, set FORGERIES to 6."""
    put(drive, "alice/long.md", "\n\n".join(f"Fact {number}." for number in range(130)))
    put(
        drive,
        "alice/kayak.md",
        "---\nkey: boat\ntags: [sport]\nproject: web\nseats: 1\npinned: true\n---\nOwns a red kayak.",
    )
    drive.sync()
    pack = drive.path / "alice/.notebook/pack"
    whole, draw = {file: file.read_bytes() for file in pack.iterdir()}, random.Random(1)

    def packed(value):
        return np.frombuffer(zlib.compress(json.dumps(value).encode()), np.uint8)

    forgeries = [
        lambda array: array[:-1],
        lambda array: array[None],
        lambda array: array.astype(np.float32),
        lambda array: np.full_like(array, 100),
        lambda array: ~array if array.dtype.kind in "iu" else array * np.inf,
        lambda array: packed({"sport": [7], "pinned": ["x"]}),
    ]
    for name in map_arrays(str(next(index_folder(drive).glob("*/arrays")))):
        for forgery in draw.sample(forgeries, int(os.environ.get("FORGERIES", 1))):
            for file, data in whole.items():
                file.write_bytes(data)
            forge(drive, lambda arrays, n=name, f=forgery: arrays.update({n: f(arrays[n])}), tmp_path / "arrays")
            new_cache()
            alice = Drive(drive.path).memory("alice")
            assert set(texts(alice.search("kayak in 2020", tags="sport"))) <= {"Owns a red kayak.", "seats: 1"}
            assert 0 <= alice.search("fact 7").confidence <= 1
            assert alice.context().tokens and alice.status().model
            assert len(alice.list(where={"seats": 1}, source="unknown", project="web")) <= 1


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="a helper is only started with two cores")
@pytest.mark.parametrize(
    ("script", "said"),
    [
        ("echo first >&2; echo 'MemoryError: no room' >&2; exit 3", "exit status 3: MemoryError: no room"),
        ("kill -9 $$", "it was killed by signal 9"),
        (None, "it could not be started: No such file or directory"),
    ],
)
def test_a_helper_that_fails_is_reported_and_its_share_done(drive, monkeypatch, tmp_path, script, said):
    monkeypatch.setattr(helper, "_WORTH_IT", 500)
    monkeypatch.setattr(helper, "_HEAD_START", 0)
    monkeypatch.setattr(sys, "executable", str(tmp_path / "python"))
    if script:
        put(tmp_path, "python", f"#!/bin/sh\n{script}\n").chmod(0o755)
    for number in range(500):
        put(drive, f"alice/{number}.md", f"Ticket T-{number}.")
    synced = drive.sync()
    assert (synced.indexed, [said in notice for notice in synced.notices]) == (500, [True])


def test_a_damaged_index_that_is_taken_away_while_it_is_dropped_is_built_again(alice, monkeypatch):
    alice.remember("Likes tea.")
    view = alice.mount.view("alice")
    folder = view.index.folder
    Path(folder.path, "manifest.json").write_text("{")

    def take_away(*_):
        shutil.rmtree(folder.path)
        os.stat(folder.path)

    monkeypatch.setattr(folder, "_sweep", take_away)  # which is a step of dropping it
    assert len(view.stored_snapshot().versions()) == 1
