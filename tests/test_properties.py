import os

import pytest
from click.testing import CliRunner

from notebook_memory import InvalidInput
from notebook_memory.agents import Toolbox
from notebook_memory.cli.main import cli
from tests.support import put

NOTE = "---\n# mine\nStatus: draft  # for now\ntags: [a]\nold:\n  - x\nkeep:   'as it is'\n---\nA novel.\n"


def test_properties_are_written_as_obsidian_writes_them(drive, alice):
    file = put(drive, "alice/dune.md", NOTE)
    os.utime(file, (1_600_000_000, 1_600_000_000))
    fields = {"status": "done", "tags": ["a", "b/c"], "old": None, "aliases": "Dune 1", "Read on": "2026-11-03"}
    fields |= {"at": "2026-11-03T10:30:00", "by": ["[[Frank]]", 7], "own": True, "isbn": "007", "title": "Dune"}
    box = Toolbox(alice, source="chat/1")
    assert box.call("edit", {"path": "alice/dune.md", "new": "", "fields": fields}).text.startswith("updated")
    assert file.read_text() == (
        "---\n# mine\nStatus: done  # for now\ntags:\n  - a\n  - b/c\nkeep:   'as it is'\naliases:\n  - Dune 1\n"
        'Read on: 2026-11-03\nat: 2026-11-03T10:30:00\nby:\n  - "[[Frank]]"\n  - 7\nown: true\nisbn: "007"\n'
        "title: Dune\n---\nA novel.\n"
    )
    assert file.stat().st_mtime == 1_600_000_000
    assert alice.edit("alice/dune.md", fields=fields).outcome == "unchanged"
    assert "keeps the fields that this source set" in " ".join(alice.forget(source="chat/1").out_of_reach)


def test_a_toml_header_gets_toml(drive, alice):
    file = put(drive, "alice/dune.md", "+++\nold = 1\n[params]\nx = 1\n+++\nA novel.\n")
    fields = {"old": None, "tags": ["a"], "aliases": "Dune 1", "Read on": "2026-11-03", "at": "2026-11-03T10:30"}
    alice.edit("alice/dune.md", fields=fields)
    assert file.read_text() == (
        '+++\ntags = ["a"]\naliases = ["Dune 1"]\n"Read on" = 2026-11-03\nat = "2026-11-03T10:30"\n'
        "[params]\nx = 1\n+++\nA novel.\n"
    )
    assert alice.edit("alice/dune.md", fields=fields).outcome == "unchanged"


def test_the_command_sets_and_removes_fields(drive, alice):
    put(drive, "alice/dune.md", "---\nold: 1\n---\nA novel.\n")
    words = ["edit", "alice/dune.md", "--field", "rating=4.5", "--field", "old=null"]
    CliRunner().invoke(cli, [*words, "--drive", str(drive.path), "--owner", "alice"], catch_exceptions=False)
    assert alice.read("alice/dune.md").fields == {"rating": 4.5}


def test_what_vouches_for_a_note_cannot_be_set(drive, alice):
    put(drive, "alice/dune.md", NOTE)
    for name in ("owner", "Confirmed", "source", "updated", "author", "sealed", "merged-from"):
        with pytest.raises(InvalidInput, match="cannot set it"):
            alice.edit("alice/dune.md", fields={name: None})
    with pytest.raises(InvalidInput, match="either"):
        alice.edit("alice/dune.md", "novel", "book", fields={"a": 1})


def test_a_guess_changes_no_field_of_a_confirmed_note(drive, alice):
    path = alice.remember("Likes tea.", confirmed=True).path
    box = Toolbox(alice, source="chat/1")
    note_only = {"path": path, "new": ""}
    assert "is confirmed" in box.call("edit", {**note_only, "fields": '{"expires": "2020-01-01"}'}).text
    box.call("edit", {**note_only, "fields": {"tags": ["drinks"]}, "confirmed": True})
    put(drive, "drive.yaml", "format: 1\nagents: {may_confirm: false}\n")
    assert "only people confirm" in box.call("edit", {**note_only, "fields": {"tags": None}, "confirmed": True}).text
    note = alice.read(path)
    assert (list(note.tags), note.expires, note.confirmed) == (["drinks"], None, True)
