"""Locking in the cache, for a mount on which `flock` never returns."""

import fcntl
import os
from pathlib import Path

import pytest

from notebook_memory import Drive
from notebook_memory.errors import SettingsError
from notebook_memory.store.locks import Busy, locked
from tests.support import coffee, put, texts


@pytest.fixture
def flocked(monkeypatch):
    """The files that have been locked."""
    monkeypatch.setenv("NOTEBOOK_MODEL", "none")
    paths, flock = [], fcntl.flock

    def noting(descriptor, how):
        paths.append(Path(os.path.realpath(f"/dev/fd/{descriptor}")))
        flock(descriptor, how)

    monkeypatch.setattr(fcntl, "flock", noting)
    return paths


@pytest.mark.parametrize("way", ["variable", "setting"])
def test_no_file_on_the_drive_is_locked(flocked, tmp_path, monkeypatch, way):
    if way == "variable":
        monkeypatch.setenv("NOTEBOOK_LOCK", "local")
    drive = Drive.init(tmp_path / "drive")
    if way == "setting":
        put(drive, "drive.yaml", "format: 1\nlock: local\n")
    coffee(drive)
    alice = drive.memory("alice")
    alice.remember("Likes tea.")
    drive.sync()
    alice.forget("alice/c3.md")
    assert texts(alice.search("tea")) == ["Likes tea."]
    drive.consolidate()
    drive.remove("alice")
    assert not (drive.path / "alice").exists()
    assert flocked and not [path for path in flocked if path.is_relative_to(drive.path)]


def test_the_local_lock_holds_back_this_machines_other_writers(flocked, drive, monkeypatch):
    monkeypatch.setenv("NOTEBOOK_LOCK", "local")
    notebook = drive.memory("alice").mount.view("alice", "alice").notebook
    drive.memory("alice").write("alice/a.md", "One.")
    local_lock = os.path.join(notebook.place.folder, "lock")
    with notebook.lock("alice", notebook.identity().role), pytest.raises(Busy), locked(local_lock, wait=0):
        pass


def test_the_variable_overrides_the_setting_and_a_wrong_value_is_refused(flocked, drive, alice, monkeypatch):
    put(drive, "drive.yaml", "format: 1\nlock: local\n")
    monkeypatch.setenv("NOTEBOOK_LOCK", "drive")
    alice.write("alice/a.md", "One.")
    assert drive.path / "alice/.notebook/lock" in flocked
    monkeypatch.setenv("NOTEBOOK_LOCK", "cache")
    with pytest.raises(SettingsError, match=r"NOTEBOOK_LOCK.*write drive or local"):
        alice.write("alice/b.md", "Two.")
