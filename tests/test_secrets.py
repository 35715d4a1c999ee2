"""The secret screen: what it refuses, what it lets pass, and notes that were stored before it knew their secrets."""

import json
from contextlib import contextmanager

import pytest

from benchmarks.secrets import cases, filled, is_wrong
from notebook_memory import Drive, SecretRefused
from notebook_memory.exchange import export, import_file, ingest
from notebook_memory.notes import secrets
from notebook_memory.notes.parsing import clear_parsed
from notebook_memory.notes.secrets import find_secrets, mask, unmask
from tests.support import TOKEN, coffee, files, loose, put, topic_of, traces

OLD, NEW = "Walrus" + "4471!", "Lantern" + "9035!"
SAID = "The password for the staging DB is"


def test_references_and_stand_ins_are_stored(alice):
    for line in [
        "password: op://Prod/db1/password",
        "secret: prod/payments/stripe-api-key-v2",
        "| password | varchar(255) |",
        "The token is 0x‹x:40›",
        "password: arn:aws:secretsmanager:eu-west-1:‹9:12›:secret:prod/db-‹A:6›",
        "DB_PASS=${DB1_PASS}",
        "API_KEY=your_api_key_here",
    ]:
        text = filled(line).text
        assert alice.remember(text).body == text


@pytest.mark.parametrize(
    "line",
    [
        f"{SAID} «‹pw›».",
        "my password is: «‹pw›»",
        "DB_PASS=«‹pw›»",
        "TOKEN=«‹x:32›»",
        "mysql -u app -p«‹A:12›» shop",
        "curl -u admin:«‹A:12›» https://example.com",
        "<password>«‹pw›»</password>",
        "Deploy with «dop_v1_‹x:64›».",
        "api_key: «‹A:5000›»",
    ],
)
def test_a_secret_is_refused_in_a_write_and_masked_whole_in_a_file(drive, alice, line):
    text, secret = filled(line)
    with pytest.raises(SecretRefused):
        alice.remember(text)
    put(drive, "alice/typed.md", text)
    note = alice.read("alice/typed.md")
    assert note.text == text.replace(secret, f"[masked {find_secrets(text)[0].kind} 1]")


def test_a_notes_own_key_may_look_random(drive, alice):
    key = filled("‹x:32›").text
    put(drive, "alice/a.md", f"---\nkind: fact\nkey: {key}\n---\nLikes tea.\n")
    assert alice.get(key).body == "Likes tea."


@pytest.mark.parametrize("label", ["secret", "harmless"])
def test_the_screen_errs_on_under_one_in_a_hundred_of_the_tuning_lines(label):
    some = cases(label, "tuning")
    wrong = [case.text for case in some if is_wrong(case)]
    assert len(wrong) < len(some) / 100, wrong


def test_masked_text_holds_no_secret_and_unmasks_to_the_original():
    for text, _ in cases("secret", "tuning")[::5]:
        masked = mask(text)
        assert find_secrets(masked) == []
        assert unmask(masked, text) == text


@pytest.fixture
def earlier_release(monkeypatch, new_cache):
    """Within it the first release's rules are the screen, so that notes can be stored which today's would refuse."""

    @contextmanager
    def release():
        clear_parsed()  # each release runs in a process of its own
        with monkeypatch.context() as patch:
            patch.setattr(secrets, "provider_keys", secrets.former_spans)
            patch.setattr(secrets, "placed_values", lambda text, lowered: [])
            patch.setattr(secrets, "named_values", lambda text, lowered: [])
            yield
        clear_parsed()
        new_cache()

    return release


def test_a_stored_secret_leaves_its_note_open_to_every_change(drive, alice, earlier_release):
    with earlier_release():
        path = alice.write("alice/db.md", f"- {SAID} {OLD}\n- It runs on port 5433.\n", source="chat/1").path
    assert OLD not in f"{alice.read(path)}{alice.search('staging DB password')}"
    alice.edit(path, "5433", "5434")
    alice.append(path, "Backups run nightly.")
    alice.confirm(path)
    alice.move(path, "alice/staging.md")
    alice.delete("alice/staging.md")
    alice.restore("alice/staging.md")
    text = (drive.path / "alice/staging.md").read_text()
    assert f"{SAID} {OLD}" in text and "5434" in text and "Backups" in text

    line = next(number for number, one in enumerate(text.split("\n"), 1) if OLD in one)
    alice.forget("alice/staging.md", line=line)
    assert traces(OLD, drive) == []
    assert "5434" in alice.read("alice/staging.md").text


def test_a_stored_secret_is_exported_and_imported_byte_for_byte(drive, alice, earlier_release, tmp_path):
    with earlier_release():
        path = alice.remember(f"{SAID} {OLD}").path
    export(alice, tmp_path / "alice.zip")
    Drive.init(tmp_path / "other")
    assert import_file(Drive(tmp_path / "other").memory("alice"), tmp_path / "alice.zip").problems == []
    assert (tmp_path / "other" / path).read_bytes() == (drive.path / path).read_bytes()


def test_a_pass_merges_the_other_notes_and_spreads_no_stored_secret(drive, alice):
    coffee(drive)
    file = loose(drive, "alice/c4.md", f"The password for her coffee shop account is {OLD}")
    before = file.read_bytes()
    assert "password" not in alice.read(topic_of(alice.consolidate())).text
    assert file.read_bytes() == before


def test_a_sync_copy_with_another_secret_can_be_kept(drive, alice):
    file = put(drive, "alice/db.md", f"{SAID} {OLD}\n")
    put(drive, "alice/db (conflicted copy).md", f"{SAID} {NEW}\n")
    alice.consolidate()
    [item] = alice.review()
    alice.accept(item.id, keep=2)
    assert file.read_text() == f"{SAID} {NEW}\n"


@pytest.mark.parametrize("has_holder", [True, False])
def test_a_waiting_correction_is_accepted_with_its_own_secret(drive, alice, earlier_release, has_holder):
    with earlier_release():
        path = alice.remember(f"{SAID} {OLD}", key="db", confirmed=True).path
        alice.remember(f"{SAID} {NEW}", key="db", confirmed=False)
    if not has_holder:
        (drive.path / path).unlink()
    [item] = alice.review()
    alice.accept(item.id)
    assert (drive.path / alice.get("db").path).read_text().endswith(f"{SAID} {NEW}\n")


CHAT = [
    {"role": "user", "content": f"{SAID} {OLD}"},
    {"role": "assistant", "content": "Better write password: op://Prod/db1/password"},
    {"role": "user", "content": f"my password is: {NEW}"},
]


@pytest.fixture(params=["messages", "file"])
def send(request, alice, tmp_path):
    """Send the whole chat, as a running one or as a transcript."""
    if request.param == "messages":
        return lambda *more: ingest(alice, [*CHAT, *more], source="chat/7")
    return lambda *more: ingest(alice, put(tmp_path, "chat.json", json.dumps([*CHAT, *more])))


def test_a_chat_that_was_stored_with_its_secrets_is_not_stored_twice(drive, earlier_release, send):
    with earlier_release():
        send()
    before = files(drive)
    send()
    assert files(drive) == before

    for _ in range(2):
        send({"role": "user", "content": "The password for the router is " + "Cactus" + "7712!"})
    stored = b"".join(files(drive).values()).decode()
    assert [stored.count(words) for words in (OLD, NEW, "Better write", "router is [masked")] == [1, 1, 1, 1]


@pytest.mark.parametrize("is_forgotten_earlier", [True, False])
def test_a_turn_that_was_forgotten_with_its_secret_does_not_return_masked(
    drive, alice, earlier_release, send, is_forgotten_earlier
):
    def forget():
        [note] = alice.list()
        line = next(number for number, one in enumerate(note.text.split("\n"), 1) if "staging" in one)
        alice.forget(note.path, line=line)

    with earlier_release():
        send()
        if is_forgotten_earlier:
            forget()
    if not is_forgotten_earlier:
        forget()
    send()
    assert traces("staging", drive) == []


def test_a_label_that_stands_in_a_file_is_not_filled_with_another_secret(drive, alice):
    file = put(drive, "alice/a.md", f"She wrote [masked password 1] today.\n\n{SAID} {OLD}\n")
    alice.edit("alice/a.md", "today", "on Monday")
    text = file.read_text()
    assert "She wrote [masked password 1] on Monday." in text and f"{SAID} {OLD}" in text


def test_a_turn_that_reads_as_a_secret_only_after_its_speaker_is_masked_and_not_refused(drive, alice):
    ingest(alice, [{"role": "user", "content": f"my password {OLD}"}], source="chat/7")
    assert [note.body for note in alice.list()] == ["User: my password [masked password 1]"]


def test_a_note_that_is_named_with_a_secret_can_be_changed_but_no_other_is_named_so(drive, alice):
    path = f"alice/{TOKEN}.md"
    put(drive, path, "Old.\n")
    alice.edit(path, "Old", "New")
    alice.delete(path)
    assert alice.restore(path).body == "New."
    alice.move(path, "alice/plain.md")
    for write in (lambda: alice.move("alice/plain.md", path), lambda: alice.write(path, "Text.")):
        with pytest.raises(SecretRefused, match="the path"):
            write()
