"""What Windows does otherwise, simulated on Linux. Nothing here has run on Windows."""

import os
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from notebook_memory import Drive
from notebook_memory.errors import InvalidPath
from notebook_memory.index import segment
from notebook_memory.store import array_files, system
from notebook_memory.store.scan import scan, state_of
from tests.support import COMMAND, put, texts, traces

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the simulation reads /proc")


class ListedFile:
    """An entry of a listing, which knows no inode."""

    def __init__(self, entry):
        self._entry = entry

    def __getattr__(self, name):
        return getattr(self._entry, name)

    def stat(self, **options):
        info = self._entry.stat(**options)
        times = {name: getattr(info, name) for name in ("st_mtime_ns", "st_ctime_ns")}
        return os.stat_result((info.st_mode, 0, *info[2:]), times)


def files_in_use():
    in_use = {line.split(maxsplit=5)[-1] for line in Path("/proc/self/maps").read_text().splitlines()}
    for descriptor in os.listdir("/proc/self/fd"):
        with suppress(OSError):
            in_use.add(os.readlink(f"/proc/self/fd/{descriptor}"))
    return in_use


@pytest.fixture
def windows(monkeypatch):
    """A file that is open or mapped can be neither removed nor replaced, and a folder that holds one cannot be renamed."""
    unlink, replace = os.unlink, os.replace

    def refuse_if_in_use(path):
        if any(f"{file}/".startswith(f"{os.path.realpath(path)}/") for file in files_in_use()):
            raise PermissionError(13, "The file is being used by another process", path)

    def careful_unlink(path, *, dir_fd=None):
        refuse_if_in_use(path if dir_fd is None else f"/proc/self/fd/{dir_fd}/{path}")
        unlink(path, dir_fd=dir_fd)

    def careful_replace(source, target):
        refuse_if_in_use(source)
        refuse_if_in_use(target)
        replace(source, target)

    monkeypatch.setattr(system, "IS_WINDOWS", True)
    monkeypatch.setattr(os, "unlink", careful_unlink)
    monkeypatch.setattr(os, "replace", careful_replace)
    monkeypatch.setattr(os, "rename", careful_replace)


def test_a_listing_with_no_inodes_makes_no_note_look_changed(windows, drive, monkeypatch):
    scandir = os.scandir

    @contextmanager
    def without_inodes(folder):
        with scandir(folder) as entries:
            yield map(ListedFile, entries)

    note = put(drive, "alice/a.md", "Owns a kayak.")
    notebook = drive.all_owners().mount.view(None, "alice").notebook
    monkeypatch.setattr(os, "scandir", without_inodes)
    monkeypatch.delattr(os, "O_DIRECTORY")
    with note.open("rb") as file:
        assert scan(notebook).files == {"a.md": state_of(os.fstat(file.fileno()))}


def test_forget_and_remove_take_an_index_that_another_reader_has_open(windows, drive, alice, monkeypatch):
    # Even this small index is then mapped, and has tantivy's files.
    monkeypatch.setattr(array_files, "_WORTH_MAPPING", 0)
    monkeypatch.setattr(segment, "SMALL", 1)
    put(drive, "alice/a.md", "Takes zorblax.\n\nSleeps late.\n\nRuns.")
    put(drive, "alice/b.md", "Owns a kayak.")
    reader = Drive(drive.path).memory("alice")
    assert texts(reader.search("zorblax"))[0] == "Takes zorblax."
    alice.forget("alice/a.md")
    assert traces("zorblax", drive) == []
    assert texts(reader.search("kayak"))[0] == "Owns a kayak."
    drive.sync()
    drive.remove("alice")
    assert (traces("kayak", drive), (drive.path / "alice").exists()) == ([], False)


@pytest.mark.parametrize("path", ["con.md", "NUL/a.md", "drafts./a.md"])
def test_a_name_that_windows_cannot_keep_is_refused(windows, alice, path):
    with pytest.raises(InvalidPath, match="Windows"):
        alice.write(f"alice/{path}", "Text.")


def test_piped_output_is_utf8_whatever_the_code_page(drive):
    put(drive, "alice/a.md", "Zoë lives in 東京.")
    command = [*COMMAND, "read", "alice/a.md", "--drive", drive.path, "--owner", "alice"]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert "Zoë lives in 東京.".encode() in printed
