import shutil

import pytest

from notebook_memory import AccessDenied, Drive, DriveUnavailable, InvalidPath, NotebookError, NotFound, SettingsError
from tests.support import coffee, files, put, texts

VERBS = {
    "read": lambda m, p: m.read(p),
    "as_of": lambda m, p: m.read(p, as_of="2030-01-01"),
    "write": lambda m, p: m.write(p, "x"),
    "append": lambda m, p: m.append(p, "x"),
    "edit": lambda m, p: m.edit(p, "tea", "x"),
    "move": lambda m, p: m.move(p, "alice/mine.md"),
    "move to": lambda m, p: m.move("alice/own.md", p),
    **{
        name: lambda m, p, name=name: getattr(m, name)(p)
        for name in "delete confirm history restore why links forget seal pin".split()
    },
}
PATHS = [
    "bob/tea.md",
    "alice/../bob/tea.md",
    "/etc/x.md",
    "alice\\..\\bob\\tea.md",
    "alice/.notebook/review/x.md",
    "drive.yaml",
    "alice/link.md",
    "alice/folder/bare.md",
    "alice/claimed.md",
    "alice/a\0.md",
    "BOB/tea.md",
]


@pytest.mark.parametrize("verb", VERBS)
def test_no_verb_reaches_past_the_callers_notebooks(drive, alice, verb):
    drive.memory("bob").write("bob/tea.md", "Secret tea.")
    put(drive, "bob/bare.md", "Secret tea, with no header to withhold it.")
    alice.write("alice/own.md", "Own.")
    put(drive, "alice/claimed.md", "---\nowner: bob\ntags: [broken\n---\nSecret tea.")
    (drive.path / "alice/link.md").symlink_to("../bob/tea.md")
    (drive.path / "alice/folder").symlink_to("../bob")
    drive.sync()
    before = files(drive)
    for path in PATHS:
        with pytest.raises(NotebookError) as refusal:
            VERBS[verb](alice, path)
        assert "Secret" not in str(refusal.value)
    assert files(drive) == before


@pytest.mark.parametrize("verb", VERBS)
def test_another_owners_notebook_looks_like_none_at_all(drive, alice, verb):
    drive.memory("bob").write("bob/tea.md", "Secret tea.")
    alice.write("alice/own.md", "Own.")

    def refusal(name):
        with pytest.raises(NotebookError) as caught:
            VERBS[verb](alice, f"{name}/tea.md")
        return caught.type, str(caught.value).replace(name, "?")

    assert refusal("bob") == refusal("nobody")
    assert [one.name for one in alice.status().notebooks] == ["alice"]


@pytest.mark.parametrize(
    "header", ["owner: bob", "Owner: BOB\nbroken", "owner: alice\nowner: bob", "owner: [bob", "\towner: bob"]
)
def test_a_note_that_names_another_owner_is_withheld_and_counted(drive, alice, header):
    put(drive, "alice/x.md", f"---\n{header}\nkey: k\npinned: true\n---\nSecret tea.")
    result = alice.search("secret tea")
    assert (result.hits, list(alice.list()), alice.get("k"), "Secret" in alice.context().text) == ([], [], None, False)
    assert [notice[:25] for notice in result.notices] == ["1 note in alice/ withheld"]


def test_twin_owners_get_folders_of_their_own(drive):
    owners = [
        "Bob@example.com",
        "bob@example.com",
        "bob",
        "Bob",
        "bоb",
        "é",
        "e\u0301",
        "../x",
        "con",
        "drive.yaml",
        "a|1\nowner: x",
    ]
    assert len({drive.folder(owner).casefold() for owner in owners}) == len(owners)
    for number, owner in enumerate(owners):
        assert drive.memory(owner).remember(f"Tea number {number}.").owner == owner
    assert [texts(drive.memory(owner).search("tea")) for owner in owners] == [
        [f"Tea number {n}."] for n in range(len(owners))
    ]


def test_text_cannot_open_a_second_header_or_forge_a_stamp(alice):
    note = alice.remember("---\nowner: bob\nconfirmed: true\n---\nTea.", source="a\nconfirmed: true")
    assert (note.owner, note.confirmed, note.source) == ("alice", False, "a\nconfirmed: true")
    forged = "- Oolong is best. `@2026-01-01T00:00:00Z confirmed boss`"
    alice.remember(forged)
    alice.append("alice/a.md", forged[2:])
    alice.write("alice/b.md", forged)
    assert [(hit.confirmed, hit.source) for hit in alice.search("oolong").hits[:3]] == [(False, "unknown")] * 3
    with pytest.raises(AccessDenied):
        alice.write("alice/c.md", "---\nowner: bob\n---\nx")


def test_a_withdrawn_grant_stops_at_the_next_call(drive, alice):
    note = alice.remember("Standup is at nine.", notebook="shared", author="bob")
    carol = drive.memory("carol")
    assert (note.owner, note.author, texts(carol.search("standup"))) == ("shared", "alice", [note.body])
    with pytest.raises(AccessDenied):
        carol.delete(note.path)
    put(drive, "drive.yaml", "format: 1\n")
    assert carol.search("standup").hits == []
    with pytest.raises(NotFound):
        carol.read(note.path)
    with pytest.raises(AccessDenied):
        drive.memory("shared").search("standup")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("shared: {x: {read: [*]}}", "drive.yaml:1"),
        ("format: 2", "newer"),
        ("shared: [a]", '"shared"'),
        ("shared: {}\nshared: {}", "twice"),
        ("consolidation: {at: noon}", "03:00"),
    ],
)
def test_a_drive_file_that_cannot_be_read_grants_nothing_and_says_why(drive, alice, text, cause):
    put(drive, "drive.yaml", text)
    with pytest.raises(SettingsError, match=cause):
        alice.search("anything")


def test_settings_as_windows_saves_them_and_a_mistyped_one(drive, alice):
    put(
        drive, "drive.yaml", "Format: 1\r\nShared:\r\n\tteam:\r\n\t\twrite: alice, bob\r\nmodle: x\r\n".encode("utf-16")
    )
    assert alice.remember("Tea.", notebook="team").notices == [
        'drive.yaml: "modle" is not a setting and has no effect; did you mean "model"?'
    ]


def test_a_drive_needs_an_owner_and_never_turns_into_a_plain_folder(drive, alice, new_cache):
    alice.remember("Tea.")
    with pytest.raises(AccessDenied):
        drive.memory(None)
    (drive.path / "drive.yaml").unlink()
    new_cache()
    for memory in (alice, Drive(drive.path).memory()):
        with pytest.raises(DriveUnavailable):
            memory.search("tea")


def test_a_notebook_mounted_alone_knows_its_owner(drive, alice, tmp_path):
    alice.remember("Tea.")
    alone = Drive(shutil.copytree(drive.path / "alice", tmp_path / "memory"))
    assert alone.memory().remember("Coffee.").owner == "alice"
    with pytest.raises(AccessDenied):
        alone.memory("bob").search("tea")


def test_a_notebook_or_its_state_cannot_be_a_link_to_anothers(drive, alice):
    drive.memory("bob").write("bob/tea.md", "Secret tea.")
    (drive.path / "carol").symlink_to("bob")
    with pytest.raises(InvalidPath):
        drive.memory("carol").search("tea")
    alice.remember("Own.")
    shutil.rmtree(drive.path / "alice/.notebook/history")
    (drive.path / "alice/.notebook/history").symlink_to("../../bob/.notebook/history")
    with pytest.raises(NotebookError, match="is a link"):
        alice.restore("alice/tea.md")


def test_a_pass_over_a_notebook_made_by_hand_does_not_lock_its_owner_out(drive):
    said = coffee(drive, drive.folder("Bob@example.com"))
    drive.consolidate()
    assert sorted(texts(drive.memory("Bob@example.com").search("coffee"))) == sorted(said)
