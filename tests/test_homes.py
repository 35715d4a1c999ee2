import json
import posixpath

import pytest

from notebook_memory import Drive, SettingsError
from notebook_memory.exchange import import_file, ingest
from tests.support import put, stale, topic_of


@pytest.fixture
def vault(tmp_path):
    return put(tmp_path, "vault/Own.md", "A person's own note.").parent


def set_folder(vault, value):
    file = vault / ".notebook/notebook.yaml"
    file.write_text(f"{file.read_text().partition('remember')[0]}remember:\n  folder: {value}\n")


def folder_of(note):
    return posixpath.dirname(note.path)


def test_a_vault_has_a_folder_and_a_drive_has_none(vault, alice):
    assert folder_of(alice.remember("Likes tea.")) == "alice"
    memory = Drive(vault).memory()
    assert folder_of(memory.remember("Likes tea.")) == "Memory"
    assert memory.search("memory").match == "none"
    (vault / "Memory").rename(vault / "memory")
    assert folder_of(memory.remember("Likes jam.")) == "memory"

    Drive.init(vault, notebook=True)
    assert folder_of(memory.remember("Likes figs.")) == ""
    (vault / ".obsidian").mkdir()
    assert folder_of(memory.remember("Likes nuts.")) == "memory"
    put(vault, ".notebookignore", "memory/\n")
    assert folder_of(memory.remember("Likes rice.")) == ""


def test_no_folder_that_was_ever_set_is_a_subject(vault):
    memory = Drive(vault).memory()
    notes = {"Fact in the default.": memory.remember("Fact in the default.")}
    for value, folder in (('""', ""), ("Inbox/Agent/", "Inbox/Agent"), (".", ""), ("AI", "AI")):
        set_folder(vault, value)
        text = f"Fact number {len(notes)}."
        notes[text] = memory.remember(text)
        assert folder_of(notes[text]) == folder
    assert [memory.remember(text).path for text in notes] == [note.path for note in notes.values()]
    set_folder(vault, "../out")
    with pytest.raises(SettingsError, match="inside the notebook"):
        memory.remember("Likes tea.")


def test_chats_and_imports_go_there_and_are_known_after_a_change(vault, tmp_path):
    rows = put(tmp_path, "rows.csv", "text\nLikes tea.\n")
    chat = put(tmp_path, "chat.json", json.dumps([{"role": "user", "content": "I keep bees."}]))
    memory = Drive(vault).memory()
    added = [*import_file(memory, rows).added, *ingest(memory, chat).added]
    assert list(map(posixpath.dirname, added)) == ["Memory/imported", "Memory/episodes"]
    for path in added:
        memory.delete(path)
    set_folder(vault, "AI")
    assert import_file(memory, rows).added == ingest(memory, chat).added == []


def test_notes_merge_across_the_folders(vault):
    memory = Drive(vault).memory()
    memory.remember("Keeps bees.")
    set_folder(vault, "AI")
    stale(vault, "black-a1234b.md", "Drinks her coffee black.")
    stale(vault, "Memory/beans-a1234b.md", "Buys light-roast coffee beans.")
    stale(vault, "AI/mill-a1234b.md", "Grinds her coffee with a mill.")
    topic = memory.read(topic_of(memory.consolidate()))
    assert (folder_of(topic), len(topic.merged_from)) == ("AI/topics", 3)
