"""Sync tools' numbered copies, and settings, tables and chats as people paste them."""

import json

import pytest

from notebook_memory import InvalidInput, SettingsError
from notebook_memory.exchange import import_file, ingest
from tests.chat_logs import codex_item, listed, said
from tests.support import files, put

CHAT = listed("I live in Bern.", "Noted.")
TURNS = ["User: I live in Bern.", "Assistant: Noted."]

pytestmark = pytest.mark.usefixtures("no_model")


def test_a_numbered_note_reaches_review_only_if_it_reads_like_a_copy(drive, alice):
    copies = {
        "wifi 2": ("The network is called Heron.", "The network is called Egret."),
        "list (1)": ("- Eggs\n- Milk\n- Rice\n- Oats", "- Eggs\n- Milk\n- Figs\n- Oats"),
        "editor 3": ("---\nkey: editor\n---\nVim", "---\nkey: editor\n---\nHelix"),
        "trip 2": ("# Oslo\n\nBy train.", "# Oslo\n\nWe fly on Monday."),
    }
    others = {
        "Chapter 2": ("It was a dark night.", "The morning came late, and it was cold."),
        "Untitled 2": ("", "Call the bank."),
        "Dune 2": ("---\ntags: [film]\n---\nSaw it twice.", "---\ntags: [film]\n---\nBetter worms."),
        "Week 2": ("# Week 1\n\n- Run\n- Swim\n- Row", "# Week 2\n\n- Run\n- Swim\n- Ski"),
    }
    for name, (original, copy) in (copies | others).items():
        put(drive, f"alice/{name.split()[0]}.md", original)
        put(drive, f"alice/{name}.md", copy)
    put(drive, "alice/alone 2.md", "The network is called Crane.")
    before = files(drive)
    drive.consolidate()
    items = {item.sides[1].path: item for item in alice.review()}
    assert [item.kind for item in alice.review()] == ["copy"] * 4
    assert items.keys() == {f"alice/{name}.md" for name in copies}
    assert files(drive).items() >= before.items() and alice.search("Egret").hits[0].path == "alice/wifi 2.md"
    alice.accept(items["alice/wifi 2.md"].id, keep=2)
    assert "Egret" in alice.read("alice/wifi.md").body and "alice/wifi 2.md" not in files(drive)


@pytest.mark.parametrize(
    ("name", "text", "problems"),
    [
        ("a.csv", "```csv\ntext,importance\nLikes tea.,4E+00\n```\n", 0),
        ("a.csv", "Here it is:\n\n~~~\ntext\nLikes tea.\n~~~\n", 0),
        ("a.csv", "```\ntext\nLikes tea.\n```\nAnything else?\n", 1),
        ("a.txt", '\n```json\n[{"text": "Likes tea."}]\n```', 0),
        ("a.jsonl", '````\n{"text": "Likes tea."}\n````\n', 0),
    ],
)
def test_a_code_fence_is_not_imported(alice, tmp_path, name, text, problems):
    report = import_file(alice, put(tmp_path, name, text))
    assert ([note.body.strip() for note in alice.list()], len(report.problems)) == (["Likes tea."], problems)


@pytest.mark.parametrize(
    "text",
    [
        f"```json\n{json.dumps(CHAT, indent=1)}\n```\n",
        "```\nuser: \n<user_query> \nI live in Bern. \n</user_query> \n \nassistant: \nNoted. \n```",
        json.dumps([CHAT[0], {"role": "Assistant ", "content": [{"type": "TEXT", "text": "Noted."}]}]),
        json.dumps([{"type": f"{one['role']} ", "sessionId": "s1", "message": one} for one in CHAT]),
    ],
)
def test_a_pasted_chat_is_read_as_the_clean_one(alice, tmp_path, text):
    assert ingest(alice, put(tmp_path, "chat.txt", text)).problems == []
    assert [turn.strip() for turn in said(alice)] == TURNS


@pytest.mark.parametrize(
    "turn",
    [
        {"mapping": {"a": {"message": {"author": {}, "content": {"parts": ["Hi."]}}}}},
        {"role": "me", "message": {"content": "Hi."}},
        {"type": "user", "sessionId": "s1", "message": {"role": "me", "content": "Hi."}},
        codex_item("me", "Hi."),
    ],
)
def test_words_under_an_unknown_role_are_not_dropped_in_silence(alice, tmp_path, turn):
    (problem,) = ingest(alice, put(tmp_path, "chat.json", json.dumps([CHAT, turn]))).problems
    assert "chat.json, item 2" in problem and 'its role is not "user"' in problem


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[\n {"role": "user", "content": "Hi."},\n]', "a trailing comma"),
        ('{"role": "user", "content": "Hi."},\n{"role": "user", "content": "Ho."},\n', "a trailing comma"),
        ('[{"role": "user", "content": "Hi."},]', "a trailing comma"),
        ("// exported\n[\n]", "a comment"),
        ("[\n\u00a0{}\n]", "a no-break space"),
        ("Here it is:\n```json\n[\n]\n```", "text before a code fence"),
    ],
)
def test_a_chat_that_is_not_json_is_refused_with_the_cause(alice, tmp_path, text, cause):
    with pytest.raises(InvalidInput, match=rf"chat.json:\d: not JSON \({cause}\)"):
        ingest(alice, put(tmp_path, "chat.json", text))


@pytest.mark.parametrize("space", [" ", "\u00a0"])
def test_pasted_settings_are_read_as_the_clean_ones(drive, space):
    settings = "```yaml\nshared:\n  team:\n    write: [bob, alice] # both\n```\n"
    put(drive, "drive.yaml", settings.replace(" ", space))
    assert drive.memory("alice").write("team/a.md", "Text.").path == "team/a.md"


def test_a_fence_amid_settings_is_named(drive):
    put(drive, "drive.yaml", "format: 1\n```yaml\ntimezone: UTC\n```\n")
    with pytest.raises(SettingsError, match=r"drive.yaml:2: a code fence"):
        drive.status()


def test_no_break_spaces_in_a_header_count_as_spaces_outside_its_values(drive, alice):
    header = "tags:\n  - tea\n  - cups\nsizes: [1, 2]\nshop:\n  city: Bern\n".replace(" ", "\u00a0")
    put(drive, "alice/a.md", f"---\n{header}title: 5\u00a0kg\n---\nText.")
    note = alice.read("alice/a.md")
    assert (list(note.tags), note.title, list(note.notices)) == (["tea", "cups"], "5\u00a0kg", [])
    assert note.fields == {"sizes": [1, 2], "shop": {"city": "Bern"}}
    put(drive, "alice/a.md", "---\n```yaml\ntitle: Tea\n```\n---\nText.")
    assert "alice/a.md:2: a code fence" in alice.read("alice/a.md").notices[0]


def test_a_note_keeps_its_history_after_a_save_that_was_no_text(drive, alice):
    texts = [b"Likes tea.\n", b"\x00\x01\x02\x00junk\x00", b"Likes coffee.\n"]
    for text in texts:
        put(drive, "alice/a.md", text)
        alice.sync()
    versions = [revision.version for revision in alice.history("alice/a.md")]
    assert [alice.read("alice/a.md", version=one).body for one in versions] == ["Likes coffee.", "Likes tea."]
