"""One note under several spellings of its path. The disk that ignores case is a real one: exFAT, in a file."""

import os
import subprocess
import unicodedata

import pytest

from notebook_memory import Conflict, Drive, NotFound
from notebook_memory.agents.anthropic import MemoryTool
from notebook_memory.store import files as store_files
from notebook_memory.store.notebook import Notebook
from tests.support import files, put, texts, traces

pytestmark = pytest.mark.usefixtures("no_model")
NFC = "alice/café/menú.md"
NFD = unicodedata.normalize("NFD", NFC)


@pytest.fixture(scope="module")
def exfat(tmp_path_factory):
    image, disk = tmp_path_factory.mktemp("image") / "exfat", tmp_path_factory.mktemp("disk")
    with image.open("wb") as file:
        file.truncate(32 << 20)
    try:
        subprocess.run(["mkfs.exfat", image], check=True, capture_output=True)
        subprocess.run(["mount", "-t", "exfat-fuse", "-o", "loop", image, disk], check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("mounting exFAT needs root, exfatprogs and exfat-fuse")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


@pytest.fixture
def caseless(exfat, tmp_path):
    """Alice's memory, on the disk that ignores case."""
    return Drive.init(exfat / tmp_path.name).memory("alice")


def folder_of(memory):
    return Drive(memory.mount.root).path


def notes_of(memory):
    return sorted(path for path in files(folder_of(memory)) if path.startswith("alice/"))


def test_two_cases_of_a_path_have_one_history_and_forget_leaves_neither(caseless):
    caseless.write("alice/Body/health.md", "Takes zorblax.")
    assert caseless.append("Alice/body/Health.md", "Twice a day.").path == "alice/Body/health.md"
    assert [len(caseless.history(f"alice/{path}")) for path in ("Body/health.md", "BODY/HEALTH.md")] == [2, 2]
    assert [hit.path for hit in caseless.search("zorblax", under="alice/body").hits] == ["alice/Body/health.md"]
    caseless.forget("alice/body/HEALTH.md")
    assert traces("zorblax", folder_of(caseless)) == []


def test_the_two_histories_that_an_earlier_release_recorded_are_forgotten_together(caseless, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(Notebook, "spell", lambda _, path: path)
        caseless.write("alice/health.md", "Takes zorblax.")
        caseless.edit("alice/Health.md", "zorblax", "quuxium")
    assert len(caseless.history("alice/health.md")) == 2
    caseless.forget("alice/health.md")
    assert traces("zorblax", folder_of(caseless)) + traces("quuxium", folder_of(caseless)) == []


def test_a_deleted_note_is_restored_and_forgotten_in_any_case(caseless):
    caseless.write("alice/Health.md", "Takes zorblax.")
    caseless.delete("alice/health.md")
    assert caseless.restore("alice/HEALTH.md").path == "alice/Health.md"
    caseless.delete("alice/Health.md")
    caseless.forget("alice/health.md")
    assert traces("zorblax", folder_of(caseless)) == []


def test_an_operator_reaches_one_notebook_in_any_case(caseless):
    caseless.write("alice/health.md", "Runs.")
    assert Drive(folder_of(caseless)).all_owners().read("ALICE/Health.md").path == "alice/health.md"


def test_a_rename_may_change_only_case(caseless):
    caseless.write("alice/health.md", "Takes zorblax.")
    caseless.write("alice/other.md", "Other.")
    assert caseless.move("alice/health.md", "alice/Health.md").path == "alice/Health.md"
    assert notes_of(caseless) == ["alice/Health.md", "alice/other.md"]
    assert [hit.path for hit in caseless.search("zorblax").hits] == ["alice/Health.md"]
    assert [revision.verb for revision in caseless.history("alice/health.md")] == ["move", "write"]
    with pytest.raises(Conflict):
        caseless.move("alice/other.md", "alice/HEALTH.md")
    MemoryTool(caseless).call({"command": "rename", "old_path": "/memories/Other.md", "new_path": "/memories/OTHER.md"})
    caseless.forget("alice/health.md")
    assert (notes_of(caseless), traces("zorblax", folder_of(caseless))) == (["alice/OTHER.md"], [])


def test_the_next_writer_finishes_a_change_of_case_that_was_cut_off(caseless, monkeypatch):
    def dying(source, target):
        if target.endswith("Health.md"):
            raise KeyboardInterrupt
        os.replace(source, target)

    caseless.write("alice/health.md", "Takes zorblax.")
    with monkeypatch.context() as crash, pytest.raises(KeyboardInterrupt):
        crash.setattr(store_files, "rename", dying)
        caseless.move("alice/health.md", "alice/Health.md")
    assert texts(caseless.search("zorblax")) == ["Takes zorblax."]
    caseless.write("alice/next.md", "Next.")
    assert notes_of(caseless) == ["alice/Health.md", "alice/next.md"]


def test_on_a_disk_that_minds_case_they_are_two_notes(alice):
    alice.write("alice/health.md", "Takes zorblax.")
    with pytest.raises(NotFound):
        alice.read("alice/Health.md")
    alice.write("alice/Health.md", "Runs.")
    alice.forget("alice/health.md")
    assert (notes_of(alice), len(alice.history("alice/Health.md"))) == (["alice/Health.md"], 1)


@pytest.mark.parametrize(("on_disk", "given"), [(NFD, NFC), (NFC, NFD)], ids=["NFD file", "NFC file"])
def test_a_path_finds_its_file_in_the_other_unicode_form(drive, alice, on_disk, given):
    put(drive, on_disk, "Serves zorblax.\n")
    assert alice.append(given, "On Fridays.").path == on_disk
    assert [note.path for note in alice.list(under=os.path.dirname(given))] == notes_of(alice) == [on_disk]
    assert len(alice.history(given)) == 2
    alice.delete(given)
    alice.forget(given)
    assert traces("zorblax", drive) == []


def test_two_files_that_differ_only_in_unicode_form_stay_two(drive, alice):
    put(drive, NFC, "Composed.\n")
    put(drive, NFD, "Decomposed.\n")
    drive.sync()
    alice.forget(NFC)
    assert (notes_of(alice), alice.read(NFD).body.strip(), len(alice.history(NFD))) == ([NFD], "Decomposed.", 1)


def test_a_change_of_case_keeps_links_alive(caseless):
    caseless.write("alice/health.md", "Runs. See [above](health.md).")
    caseless.write("alice/other.md", "See [health](health.md).")
    caseless.move("alice/health.md", "alice/Health.md")
    assert notes_of(caseless) == ["alice/Health.md", "alice/other.md"]
    assert caseless.read("alice/Health.md").body.startswith("Runs.")
    assert "(health.md)" in caseless.read("alice/other.md").body.lower()
