import gzip

import pytest

from notebook_memory import Conflict, InvalidInput, NotFound
from tests.support import files, put, texts


def test_a_new_note_has_the_four_fields(drive, alice):
    note = alice.remember("Uses pnpm.", source="chat/42", confirmed=True)
    assert note.path.startswith("alice/uses-pnpm-")
    expected = f"---\nowner: alice\nsource: chat/42\nconfirmed: true\nupdated: {note.updated:%Y-%m-%dT%H:%M:%SZ}\n---\nUses pnpm.\n"
    assert (drive.path / note.path).read_text() == note.text == expected


def test_a_key_has_one_value_and_the_old_one_is_never_found(alice, clock):
    alice.remember("Lives in Paris.", key="city", expires="2027-01-01")
    before = clock()
    clock.advance(days=2)
    note = alice.remember("Lives in Rome.", key="City")
    assert (note.outcome, note.expires, alice.get("city").body) == ("updated", None, "Lives in Rome.")
    assert texts(alice.search("lives in Paris")) == ["Lives in Rome."]
    assert alice.get("city", as_of=before).body == alice.read(note.path, as_of=before).body == "Lives in Paris."
    assert alice.get("city", as_of="2020-01-01") is None


def test_an_unconfirmed_claim_waits_beside_the_confirmed_value(alice):
    alice.remember("Lives in Paris.", key="city", confirmed=True)
    assert [alice.remember("Lives in Rome.", key="city", source="guess").outcome for _ in range(2)] == ["pending"] * 2
    (item,), hit = alice.review(), alice.search("where does she live?").hits[0]
    assert (
        [side.text for side in item.sides] == [hit.text, hit.pending[0].text] == ["Lives in Paris.", "Lives in Rome."]
    )
    assert alice.get("city").pending[0].id == item.id
    assert "pending, unconfirmed: Lives in Rome." in alice.context("lives").text
    note = alice.accept(item.id)
    assert (note.body, note.confirmed, note.source, note.pending, alice.review()) == (
        "Lives in Rome.",
        True,
        "guess",
        (),
        [],
    )
    alice.reject(alice.remember("Lives in Oslo.", key="city").pending[0].id)
    assert (alice.get("city").body, alice.review()) == ("Lives in Rome.", [])


def test_an_outdated_proposal_does_not_replace_a_later_value_unasked(alice):
    alice.remember("Paris", key="city", confirmed=True)
    item = alice.remember("Rome", key="city").pending[0].id
    later = alice.remember("Oslo", key="city", confirmed=True)
    with pytest.raises(Conflict):
        alice.accept(item)
    assert alice.accept(item, expect=later.version).body == "Rome"


def test_saying_it_again_makes_no_second_note(alice):
    first = alice.remember("Likes oolong tea.", source="chat/1")
    assert alice.remember("likes  oolong tea", source="chat/1").outcome == "unchanged"
    again = alice.remember("Likes oolong tea.", source="chat/2", confirmed=True)
    assert (again.path, again.text.count("`@"), len(alice.list())) == (first.path, 2, 1)
    assert alice.remember("Likes oolong tea.", source="echo").outcome == "unchanged"
    hit = alice.search("oolong").hits[0]
    assert (hit.text, hit.source, hit.confirmed) == ("Likes oolong tea.", "chat/2", True)


def test_equal_words_in_a_persons_note_are_about_its_subject(drive, alice):
    file = put(drive, "alice/Grandma.md", "Allergic to penicillin.\n")
    assert alice.remember("Allergic to penicillin.").outcome == "created"
    assert alice.remember("Allergic to penicillin.", confirmed=True).path != "alice/Grandma.md"
    assert file.read_text() == "Allergic to penicillin.\n"


@pytest.mark.parametrize("key", ["city", None])
def test_paris_rome_paris_ends_on_paris(alice, clock, key):
    for city in ("Paris", "Rome", "Paris"):
        clock.advance(minutes=1)
        alice.remember(f"Lives in {city}.", key=key, source="chat")
    assert texts(alice.search("where does she live?"))[0] == "Lives in Paris."


def test_remember_names_similar_notes_and_their_keys(alice):
    alice.remember("Uses pnpm as her package manager.", key="package-manager")
    alice.remember("Has a dog called Rex.")
    assert [one.key for one in alice.remember("Uses yarn as her package manager.", key="pm").similar] == [
        "package-manager"
    ]


def test_write_replaces_only_the_version_that_it_names(drive, alice):
    note = alice.write("alice/a.md", "One.", source="chat/1", confirmed=True)
    with pytest.raises(Conflict):
        alice.write("alice/a.md", "Two.")
    second = alice.write("alice/a.md", note.text.replace("One", "Two"), source="chat/2", expect=note.version)
    assert (second.body, second.confirmed, second.source) == ("Two.", False, "chat/2")
    put(drive, "alice/a.md", "A person's save.")
    for verb, arguments in (
        ("write", ["x"]),
        ("append", ["x"]),
        ("edit", ["save", "x"]),
        ("delete", []),
        ("move", ["alice/b.md"]),
    ):
        with pytest.raises(Conflict):
            getattr(alice, verb)("alice/a.md", *arguments, expect=second.version)
    assert files(drive)["alice/a.md"] == b"A person's save."


def test_appended_and_edited_text_is_unconfirmed_until_it_is_confirmed(drive, alice):
    header = "---\n# mine\nConfirmed: yes\nsource: me\n---\n"
    put(drive, "alice/a.md", header + "- Likes tea.\n- Likes jazz.\n\n```\nopen")
    alice.append("alice/a.md", "Has a dog.\n\nIt is called Rex.", source="chat/1")
    assert alice.edit("alice/a.md", "jazz", "blues", source="chat/2").text.startswith(header)

    def states():
        return [
            (hit.source, hit.confirmed) for word in ("tea", "blues", "Rex") for hit in alice.search(word, limit=1).hits
        ]

    assert states() == [("me", True), ("chat/2", False), ("chat/1", False)]
    alice.confirm("alice/a.md", line=alice.search("Rex").hits[0].line)
    assert states() == [("me", True), ("chat/2", False), ("chat/1", True)]
    note = alice.remember("Runs daily.", confirmed=True)
    assert not alice.edit(note.path, "daily", "weekly").confirmed
    with pytest.raises(InvalidInput):
        alice.edit(note.path, "confirmed: false", "confirmed: true")


def test_edit_needs_text_that_is_there_once(alice):
    alice.write("alice/a.md", "tea tea")
    with pytest.raises(InvalidInput, match="2 times"):
        alice.edit("alice/a.md", "tea", "x")
    with pytest.raises(NotFound):
        alice.edit("alice/a.md", "coffee", "x")


def test_history_follows_a_move_and_holds_hand_edits(drive, alice):
    first = alice.write("alice/a.md", "One.", source="chat/1")
    put(drive, "alice/a.md", "Two, by hand.")
    alice.write("alice/linking.md", "See [[a]].")
    assert alice.move("alice/a.md", "alice/b.md").notices == ["links were updated in 1 note: alice/linking.md"]
    assert [(one.verb, one.who, one.why) for one in alice.history("alice/b.md")] == [
        ("move", "alice", ""),
        ("seen", None, ""),
        ("write", "alice", "chat/1"),
    ]
    assert "+Two, by hand." in alice.diff("alice/b.md", first.version)
    assert alice.restore("alice/b.md", first.version).text == first.text
    with pytest.raises(Conflict):
        alice.move("alice/b.md", "alice/linking.md")
    assert alice.move("alice/b.md", "shared/b.md").owner == "shared"


def test_a_deleted_note_is_restorable_for_thirty_days(drive, alice, clock):
    note = alice.remember("Likes tea.")
    for days, restorable in ((29, 1), (31, 0)):
        alice.delete(note.path)
        assert alice.search("tea").hits == []
        clock.advance(days=days)
        drive.sync()
        assert len(alice.deleted()) == restorable
        if restorable:
            assert alice.restore(note.path).version == note.version
    with pytest.raises(NotFound):
        alice.restore(note.path)


def test_deleting_a_line_takes_one_statement_or_one_row(drive, alice):
    put(drive, "alice/a.md", "Tea.\n\nJazz.\n\n| a |\n|---|\n| one |\n| two |\n")
    alice.delete("alice/a.md", line=7)
    alice.delete("alice/a.md", line=3)
    assert files(drive)["alice/a.md"] == b"Tea.\n\n| a |\n|---|\n| two |\n"


def test_many_appends_store_deltas_and_history_is_bounded(drive, alice):
    notes = [alice.append("alice/log.md", f"Entry number {number} of the log.") for number in range(260)]
    records = list((drive.path / "alice/.notebook/history").glob("*.gz"))
    assert len(records) < 210
    assert sum(len(gzip.decompress(file.read_bytes())) for file in records) < sum(len(note.text) for note in notes) / 10
    assert alice.read("alice/log.md", version=notes[230].version).text == notes[230].text
    put(drive, "drive.yaml", "history: {keep_versions: 5}")
    drive.sync()
    assert [one.version for one in alice.history("alice/log.md")] == [note.version for note in notes[:-6:-1]]
    assert alice.read("alice/log.md", version=notes[-5].version).text == notes[-5].text


def test_an_expired_note_leaves_search_at_once(drive, alice, clock):
    put(drive, "drive.yaml", "retention_days: {episode: 10}")
    door = alice.remember("The door code changes.", key="door", expires="2026-12-22")
    alice.remember("The door was painted.", kind="episode")
    for days, left in ((0, 2), (3, 1), (8, 0)):
        clock.advance(days=days)
        assert len(alice.search("door").hits) == len(alice.context().hits) == left
    assert alice.get("door") is None
    with pytest.raises(InvalidInput, match="expired"):
        alice.append(door.path, "More.")


def test_an_edit_over_bytes_that_were_no_text_is_skipped_by_undo(drive, alice):
    for content in (b"Likes tea.\n", b"\0\0binary\0x", b"Likes coffee.\n"):
        put(drive, "alice/a.md", content)
        drive.sync()
    undone = alice.undo(alice.history("alice/a.md")[0].commit)
    assert undone.skipped == ["alice/a.md: the version before is no text; restore an earlier one"]
    assert alice.read("alice/a.md").body == "Likes coffee."
