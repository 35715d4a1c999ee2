import os
import subprocess

import pyrage
import pytest

from notebook_memory import Drive, NotebookError, NotFound, SecretRefused, SettingsError, WriteRefused
from notebook_memory.exchange import ingest
from tests.support import TOKEN, coffee, files, needs, put, texts, topic_of, traces


@pytest.fixture
def spread(drive, alice):
    """One word in every place that the product stores anything. A feature that stores more must add to this."""
    put(drive, "alice/filler.md", "\n\n".join(f"Filler {number}." for number in range(200)))
    coffee(drive)
    alice.remember("Takes zorblax daily.", source="chat/3", confirmed=True, key="medicine", pinned=True)
    alice.remember("Takes zorblax weekly.", source="chat/3", key="medicine")
    for number in (4, 7):
        alice.remember(f"The zorblax cat is {number} years old.", source="chat/3#2")
    alice.append(alice.remember("Zorblax is her nickname.", source="chat/3").path, "Likes jazz.", source="chat/5")
    alice.delete(alice.remember("Met zorblax.", source="chat/3").path)
    alice.move(alice.remember("Visited zorblax.", source="chat/3").path, "alice/zorblax/visit.md")
    ingest(
        alice, put(drive.path.parent, "chat.json", '[{"role": "user", "content": "I fear zorblax."}]'), source="chat/3"
    )
    run = drive.consolidate()
    assert {change.kind for change in run.changes} == {"merge", "conflict", "digest"}
    assert {"pack", "history", "review"} <= {part for path in traces("zorblax", drive) for part in path.split("/")}
    return run


@pytest.mark.parametrize("what", [{"source": "chat/3"}, {"everything": True}])
def test_no_trace_remains_and_nothing_brings_it_back(drive, alice, spread, what):
    before = files(drive, state=True)
    preview = alice.forget(dry_run=True, **what)
    assert files(drive, state=True) == before
    report = alice.forget(**what)
    assert (report.removed, report.versions, "snapshots" in report.out_of_reach[-1]) == (
        preview.removed,
        preview.versions,
        True,
    )
    assert traces("zorblax", drive) == []
    drive.undo(spread.id)
    for gone in alice.deleted():
        alice.restore(gone.path)
    assert ingest(alice, drive.path.parent / "chat.json", source="chat/3").forgotten == 1
    drive.consolidate()
    assert traces("zorblax", drive) == []
    assert {"Likes jazz.", "Drinks her coffee black."} <= set(texts(alice.search("jazz coffee"))) or what == {
        "everything": True
    }


def test_by_key_takes_every_value_and_proposal(drive, alice):
    alice.remember("Takes zorblax.", key="medicine", confirmed=True, pinned=True)
    drive.consolidate()
    alice.remember("Takes quuxol.", key="medicine", confirmed=True)
    alice.remember("Takes frobnil.", key="medicine")
    alice.forget(key="medicine")
    assert [traces(word, drive) for word in ("zorblax", "quuxol", "frobnil")] == [[], [], []]


@pytest.mark.parametrize("by", ["original", "line", "edited", "renamed"])
def test_a_merged_statement_goes_and_its_neighbours_stay(drive, alice, by):
    first, second, _ = coffee(drive)
    topic = topic_of(drive.consolidate())
    if by == "edited":
        alice.edit(topic, "Grinds her", "Grinds all her")
    if by == "renamed":
        (drive.path / topic).rename(drive.path / "alice/mine.md")
        drive.sync()
    alice.forget(topic, line=alice.search("zorblax").hits[0].line) if by == "line" else alice.forget("alice/c3.md")
    assert (traces("zorblax", drive), sorted(texts(alice.search("coffee")))) == ([], [second, first])
    assert first in alice.read("alice/c1.md").body


def test_earlier_wordings_and_names_go_too(drive, alice):
    note = alice.remember("Takes zorblax pills for her hart.")
    alice.edit(note.path, "hart", "heart")
    (drive.path / note.path).rename(drive.path / "alice/renamed.md")
    alice.forget("alice/renamed.md")
    assert traces("zorblax", drive) == []


def test_what_was_not_asked_for_stays(drive, alice):
    alice.write("alice/p.md", "Keep me.\n\nTypo teh.\n", source="me")
    alice.edit("alice/p.md", "teh", "the", source="chat/9")
    alice.move("alice/p.md", "alice/q.md")
    alice.delete(alice.write("alice/p.md", "Another.").path)
    alice.forget("alice/p.md")
    alice.forget(source="chat/9")
    assert alice.read("alice/q.md").body.strip() == "Keep me.\n\nTypo teh."
    put(drive, "alice/family.md", "# Ann\n- Allergic to nuts\n# Bob\n- Allergic to nuts\n")
    alice.forget("alice/family.md", line=2)
    assert files(drive)["alice/family.md"] == b"# Ann\n# Bob\n- Allergic to nuts\n"
    note = alice.remember("Uses pnpm.", source="chat/4")
    put(drive, note.path, note.text + "\nA person's own line.\n")
    assert "by hand" in alice.forget(source="chat/4").out_of_reach[0]
    assert texts(alice.search("own line"))[0] == "A person's own line."


def test_another_machine_purges_itself_and_an_old_pack_is_refused(drive, alice, new_cache, monkeypatch):
    note = alice.remember("Takes zorblax.")
    drive.sync()
    old_cache, old_pack = os.environ["NOTEBOOK_CACHE"], files(drive.path / "alice/.notebook/pack", state=True)
    new_cache()
    Drive(drive.path).memory("alice").forget(note.path)
    monkeypatch.setenv("NOTEBOOK_CACHE", old_cache)
    assert traces("zorblax")
    for name, data in old_pack.items():
        put(drive, f"alice/.notebook/pack/{name}", data)
    result = alice.search("zorblax")
    assert (result.hits, traces("zorblax"), "before a forget" in result.notices[0]) == ([], [], True)


def test_a_pass_that_planned_before_the_forget_does_not_bring_it_back(drive, alice):
    coffee(drive)
    waiting = [lambda: Drive(drive.path).memory("alice").forget("alice/c3.md")]
    run = drive.consolidate(
        progress=lambda what, done, total: what.startswith("reading") and done == total and waiting and waiting.pop()()
    )
    assert (not waiting, len(run.changes[0].sources), traces("zorblax", drive)) == (True, 2, [])


def test_shared_notes_are_pointed_out_and_left(alice):
    note = alice.remember("Standup is at nine.", notebook="shared")
    assert any(note.path in line for line in alice.forget(everything=True).out_of_reach)
    assert alice.read(note.path)
    with pytest.raises(NotFound):
        alice.forget("alice/none.md")


SECRETS = [
    TOKEN,
    "AKIA" + "IOSFODNN7EXAMPLE",
    "sk-ant-" + "api03-x7" * 4,
    "postgres://app:" + "$ecr3tPw@db/x",
    "-----BEGIN RSA PRIVATE" + " KEY-----\nMIIEowIBAAKCAQEAxxxxxxxx\n-----END RSA PRIVATE KEY-----",
    "**API key:** " + "a8f3k2j4h5g6f7d8s9a0q1w2",
    "My password is " + "Hunter2!xyz9",
]


@pytest.mark.parametrize("secret", SECRETS)
def test_a_write_with_a_secret_is_refused_without_repeating_it(drive, alice, secret):
    alice.write("alice/a.md", "Old.")
    before, text = files(drive, state=True), f"First line.\n{secret}"
    for write in (
        lambda: alice.remember(text),
        lambda: alice.append("alice/a.md", text),
        lambda: alice.write("alice/b.md", text),
        lambda: alice.edit("alice/a.md", "Old", text),
        lambda: alice.remember("x", source=text),
    ):
        with pytest.raises(SecretRefused, match=r"line \d") as refusal:
            write()
        assert secret[-12:] not in str(refusal.value)
    assert files(drive, state=True) == before


@pytest.mark.parametrize(
    "text",
    [
        "Fixed in 9fceb02d0ae598e95dc970b74767f19372d61af8",
        "The token is 550e8400-e29b-41d4-a716-446655440000",
        "Password: 12-character minimum",
        "Her password is in the vault.",
        "postgres://app:${PASSWORD}@db/x",
        "http://localhost:3000?email=a@b.com",
        "secret: prod-db-credentials-v2-eu",
        "Uses sk-learn for risk-assessment-models",
    ],
)
def test_hashes_ids_and_prose_pass(alice, text):
    assert alice.remember(text).body == text


def test_a_typed_secret_is_masked_unindexed_and_never_erased(drive, alice):
    file = put(drive, "alice/ci.md", f"The CI token is {TOKEN} for now.\n")
    note = alice.read("alice/ci.md")
    assert TOKEN not in f"{note}{alice.search('CI token')}{alice.context()}{alice.why(note.path)}"
    assert traces(TOKEN[4:].lower()) == []
    assert alice.status().notebooks[0].secrets == ["alice/ci.md"]
    alice.write(note.path, note.text.replace("for now", "until May"), expect=note.version)
    alice.edit(note.path, "May", "June")
    assert f"The CI token is {TOKEN} until June." in file.read_text()


def test_a_secret_that_starts_inside_another_is_masked_to_its_end(drive, alice):
    put(drive, "alice/a.md", "password: abc12345" + SECRETS[4])
    assert "MIIE" not in alice.read("alice/a.md").text


def test_a_hook_can_refuse_more(drive):
    alice = Drive(drive.path, before_write=lambda note: "no health details" if "asthma" in note.body else None).memory(
        "alice"
    )
    note = alice.remember("Likes tea.")
    for write in (lambda: alice.remember("Has asthma."), lambda: alice.append(note.path, "Has asthma.")):
        with pytest.raises(WriteRefused, match="no health details"):
            write()
    assert traces("asthma", drive) == []


@needs("age")
def test_sealed_notes(drive, alice, tmp_path):
    with pytest.raises(SettingsError, match="age-keygen"):
        alice.remember("Takes zorblax.", sealed=True)
    identity = pyrage.x25519.Identity.generate()
    key = put(tmp_path, "key.txt", f"# made for a test\n{identity}\n")
    put(drive, "drive.yaml", f"sealing: {{recipients: [{identity.to_public()}]}}")
    note = alice.remember("Takes zorblax.", sealed=True, title="Medicine", tags=["health"])
    plain, keyed = alice.remember("Also quuxol."), alice.remember("Had frobnil.", key="k", confirmed=True)
    drive.sync()
    sealed = alice.seal(plain.path)
    alice.accept(alice.remember("Has more.", key=keyed.key, sealed=True).pending[0].id)
    drive.sync()
    assert [traces(word, drive) for word in ("zorblax", "quuxol", "frobnil")] == [[], [], []]
    assert [(hit.path, hit.text) for hit in alice.search("health", limit=1).hits] == [(note.path, "Medicine")]
    assert (alice.read(note.path).body, "NOTEBOOK_IDENTITY" in alice.read(note.path).notices[0]) == ("", True)
    assert Drive(drive.path, identity=key).memory("alice").read(sealed.path).body == "Also quuxol."
    armour = note.text[note.text.index("-----BEGIN") :]
    assert (
        subprocess.run(["age", "-d", "-i", key], input=armour, capture_output=True, text=True).stdout
        == "Takes zorblax.\n"
    )
    with pytest.raises(NotebookError):
        alice.append(note.path, "More.")
