"""A person's own notes are written to as they would write to them."""

import os
import re
import tomllib

import pytest

from notebook_memory import Drive, InvalidInput, NotFound
from tests.support import put, texts

STAMP = r"`@[^`]+`"


@pytest.fixture
def memory(tmp_path, clock):
    return Drive(tmp_path, clock=clock).memory()


def saved(tmp_path, path="a.md"):
    return re.sub(STAMP, "STAMP", (tmp_path / path).read_text())


APPENDED = [
    ("- [ ] Buy milk\n", "- [ ] Buy garlic", "- [ ] Buy garlic STAMP\n"),
    ("* [x] Buy milk\n", "- [ ] Buy garlic\n- [ ] Buy leeks", "* [ ] Buy garlic STAMP\n* [ ] Buy leeks STAMP\n"),
    ("- Milk\n\n- Eggs\n", "Garlic", "\n- Garlic STAMP\n"),
    ("Shopping.\n", "+ Garlic\n  - fresh", "\n- Garlic\n  - fresh\n  STAMP\n"),
    ("1. Boil\n", "2. Drain", "2. Drain STAMP\n"),
    ("Holidays.\n", "3. Oktober ist frei", "\n- 3. Oktober ist frei STAMP\n"),
    ("- Milk\n", "## Later\n- Garlic", "\n## Later\n\n- Garlic STAMP\n"),
    ("- Milk\n", "# 1 fan", "- # 1 fan STAMP\n"),
    ("- Milk\n", "Garlic ^garlic", "- Garlic STAMP ^garlic\n"),
    ("- Milk\n", "- [ ] Call Ana 📅 2027-01-05", "- [ ] Call Ana 📅 2027-01-05\n  STAMP\n"),
    ("- Milk\n", "Type %%x%% or `%%y%%`", "- Type %\\%x%\\% or `%%y%%` STAMP\n"),
]


def test_append_continues_the_list_as_a_person_would(tmp_path, memory):
    for number, (before, text, added) in enumerate(APPENDED):
        put(tmp_path, f"{number}.md", before)
        memory.append(f"{number}.md", text, source="chat/1")
        assert saved(tmp_path, f"{number}.md") == before + added
    assert {hit.source for hit in memory.search("garlic", limit=20).hits if "arlic" in hit.text} == {"chat/1"}
    assert re.sub(STAMP, "STAMP", memory.append("new.md", "- [ ] Buy garlic").body) == "- [ ] Buy garlic STAMP"


@pytest.mark.parametrize(
    ("block", "confirmed"),
    [
        ("Owns a kayak.", "Owns a kayak. STAMP"),
        ("Owns a kayak. ^boat", "Owns a kayak. STAMP ^boat"),
        ("- [ ] Buy a kayak ^boat", "- [ ] Buy a kayak STAMP ^boat"),
        ("> Owns a kayak.\n\n^boat", "> Owns a kayak. STAMP\n\n^boat"),
        ("```\nkayak\n```\n\n^boat", "```\nkayak\n```\n\n^boat\n\nSTAMP"),
        ("Owns a kayak. %% red %%", "Owns a kayak. %% red %%\n\nSTAMP"),
        ("- Owns a kayak. <!-- red\n\nblue -->", "- Owns a kayak. <!-- red\n\nblue -->\n  STAMP"),
    ],
)
def test_confirming_adds_a_stamp_and_keeps_the_layout_and_the_block_id(tmp_path, memory, block, confirmed):
    put(tmp_path, "a.md", f"{block}\n\nOwns a bike.\n")
    memory.confirm("a.md", line=1)
    assert saved(tmp_path) == f"{confirmed}\n\nOwns a bike.\n"
    assert [hit.confirmed for hit in memory.context().hits] == [True, False]
    assert "red" not in "".join(texts(memory.search("kayak")))


def test_a_table_keeps_its_block_id_when_a_row_is_forgotten(tmp_path, memory):
    put(tmp_path, "a.md", "| boat |\n|---|\n| kayak |\n| canoe |\n\n^boats\n")
    memory.forget("a.md", line=3)
    assert saved(tmp_path) == "| boat |\n|---|\n| canoe |\n\n^boats\n"


TOML = """+++
title = "Boats"  # shown in the menu
date = 2026-03-02
tags = [
  "water",  # not [land]
]
rating = 4

[extra]
colour = "red"
+++
Owns a kayak.
"""


def toml_of(tmp_path):
    return tomllib.loads((tmp_path / "a.md").read_text().split("+++")[1])


def test_a_toml_header_is_read_and_changed_in_its_own_language(tmp_path, memory):
    put(tmp_path, "a.md", TOML)
    note = memory.confirm("a.md")
    assert saved(tmp_path) == TOML.replace("rating = 4\n", "rating = 4\nconfirmed = true\n")
    assert (note.title, note.tags, f"{note.updated:%F}", note.body) == (
        "Boats",
        ("water",),
        "2026-03-02",
        "Owns a kayak.",
    )
    assert note.fields == {"date": "2026-03-02", "rating": 4, "extra": {"colour": "red"}}
    assert memory.search("kayak").hits[0].confirmed

    memory.pin("a.md")
    memory.edit("a.md", "kayak", "canoe", source='chat "7"')
    memory.supersede("a.md", by=memory.remember("Owns no boat.", confirmed=True).path)
    header = toml_of(tmp_path)
    assert (header["pinned"], header["extra"]) == (True, {"colour": "red"})
    assert memory.why("a.md")[0].source == 'chat "7"'
    assert memory.read("a.md").outdated == "replaced"
    assert "---" not in saved(tmp_path)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("---yaml\ntitle: Boats\n---\n", "---yaml\ntitle: Boats\nconfirmed: true\n---\n"),
        ('---toml\ntitle = "Boats"\n---\n', '---toml\ntitle = "Boats"\nconfirmed = true\n---\n'),
        ("+++\nconfirmed = false # ask\n+++\n", "+++\nconfirmed = true # ask\n+++\n"),
        ("+++\n[extra]\na = 1\n+++\n", "+++\nconfirmed = true\n[extra]\na = 1\n+++\n"),
        ("+++\nJust a rule.\n+++\n", "---\nconfirmed: true\n---\n+++\nJust a rule.\n+++\n"),
    ],
)
def test_confirm_writes_into_the_header_that_is_there(tmp_path, memory, before, after):
    put(tmp_path, "a.md", before + "Owns a kayak.\n")
    assert memory.confirm("a.md").confirmed
    assert saved(tmp_path) == after + "Owns a kayak.\n"


def test_a_broken_toml_header_is_named_and_unlocks_nothing(drive, alice):
    put(drive, "alice/a.md", "+++\ntitle = Boats\n+++\nOwns a kayak.\n")
    put(drive, "alice/b.md", '+++\nowner = "bob"\ntitle = Boats\n+++\nOwns a kayak.\n')
    found = alice.search("kayak")
    assert [hit.path for hit in found.hits] == ["alice/a.md"]
    assert any("alice/a.md:1" in notice and "not TOML" in notice for notice in found.notices)
    with pytest.raises(InvalidInput, match=r"alice/a\.md.*not TOML"):
        alice.confirm("alice/a.md")
    with pytest.raises(NotFound):
        alice.read("alice/b.md")


@pytest.mark.parametrize(
    "change",
    [
        lambda memory: memory.append("a.md", "Bought a kettle."),
        lambda memory: memory.edit("a.md", "kayak", "canoe"),
        lambda memory: memory.confirm("a.md", line=3),
        lambda memory: memory.delete("a.md", line=3),
        lambda memory: memory.forget("a.md", line=3),
        lambda memory: memory.undo(memory.history(memory.append("a.md", "Rows.").path)[0].commit),
    ],
)
def test_a_change_does_not_make_the_rest_of_an_undated_note_new(tmp_path, memory, change):
    os.utime(put(tmp_path, "a.md", "Lives in Leeds.\n\nOwns a kayak.\n"), (1_704_456_000, 1_704_456_000))
    change(memory)
    assert str(memory.why("a.md")[0].updated.date()) == "2024-01-05"


def test_an_edit_that_keeps_size_and_date_is_still_seen_from_an_older_pack(drive, alice, new_cache):
    put(drive, "alice/a.md", "---\ncity: Rome\n---\nLives there.\n")
    drive.sync()
    alice.edit("alice/a.md", "Rome", "Oslo")
    new_cache()
    assert "city: Oslo" in texts(Drive(drive.path).memory("alice").search("Oslo"))
