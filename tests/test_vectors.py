"""Contextual vectors: who computes them and when, and how they are kept, packed and forgotten."""

import errno
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from notebook_memory import Drive, StorageError
from notebook_memory.index.chunks import chunk_bytes, name_for
from notebook_memory.index.vectors import VectorStore
from notebook_memory.models.jobs import DIM, Encoder
from notebook_memory.reading import contextual
from tests.support import eventually, files, put, run_json, texts

FACT = "Wants terse replies: no preamble, no closing recap."
PARAPHRASE = "How wordy should my answers be?"
OTHERS = ["Should water the ferns on Sundays.", "Takes the bus to work.", "Owns a red kayak."]


@pytest.fixture
def encoded(monkeypatch):
    """Every text that the encoder is given in this process."""
    seen, encode = [], Encoder.encode
    monkeypatch.setattr(Encoder, "encode", lambda self, text: (seen.append(text), encode(self, text))[1])
    return seen


@pytest.fixture
def large(drive, monkeypatch):
    """A notebook with more passages than one call may embed."""
    monkeypatch.setattr(contextual, "AT_ONCE", 500)
    for number in range(250):
        put(drive, f"alice/{number}.md", f"---\nupdated: 2020-01-01\n---\nBuild {number} passed its checks.")
    put(drive, "alice/251.md", FACT)
    return drive


def chunks():
    return sorted(Path(os.environ["NOTEBOOK_CACHE"], "places").rglob("*.vectors"))


def without_vectors(memory):
    return memory.status().notebooks[0].without_vectors


def test_a_small_notebook_is_complete_at_its_first_search(drive, alice):
    for number, text in enumerate([FACT, *OTHERS]):
        put(drive, f"alice/{number}.md", text)
    result = alice.search(PARAPHRASE, explain=True)
    assert (texts(result)[0], result.notices, without_vectors(alice)) == (FACT, [], 0)
    assert result.hits[0].signals["contextual"] > 0


def test_the_setting_leaves_the_first_stage_alone(drive, alice, encoded):
    put(drive, "drive.yaml", "search: {contextual: false}")
    alice.remember("Owns a red kayak.")
    alice.sync()
    result = alice.search("kayak", explain=True)
    assert (texts(result), result.notices, "contextual" in result.hits[0].signals) == (["Owns a red kayak."], [], False)
    assert (encoded, chunks(), without_vectors(alice)) == ([], [], None)


def test_a_large_notebook_answers_at_once_and_says_so_until_it_has_caught_up(large, alice, encoded):
    first = alice.search("build 7")
    assert (texts(first)[0], encoded) == ("Build 7 passed its checks.", [])
    assert first.notices == [
        "0% of alice/ has contextual vectors, so paraphrases may be missed; `notebook-memory sync` computes the rest"
    ]
    second = alice.search(PARAPHRASE)  # its share of the work starts with the newest note
    assert (texts(second)[0], "has contextual vectors" in second.notices[0]) == (FACT, True)
    assert 1 < len(encoded) < 30
    assert texts(alice.search("did build 7 pass?"))[0] == "Build 7 passed its checks."
    assert (alice.sync().notices, alice.search(PARAPHRASE).notices, without_vectors(alice)) == ([], [], 0)


def test_the_watcher_computes_them_and_packs_them_when_it_stops(large, alice):
    with large.watch():
        eventually(lambda: without_vectors(alice) == 0)
        assert texts(alice.search(PARAPHRASE))[0] == FACT
    assert {file.name for file in (large.path / "alice/.notebook/pack").glob("*.vectors")} == {
        file.name for file in chunks()
    }


def test_a_filter_applies_before_the_nearest_vectors_are_cut(large, alice):
    for number in range(200):
        put(large, f"alice/in/{number}.md", f"Invoice {number} was paid.")
        put(large, f"alice/out/{number}.md", f"Answer {number} was too wordy.")
    put(large, "alice/in/x1.md", FACT)
    alice.sync()
    assert texts(alice.search(PARAPHRASE, under="alice/in"))[0] == FACT


def test_only_new_text_is_embedded_after_an_append_a_move_or_a_rebuild(drive, alice, encoded):
    put(drive, "alice/a/log.md", "\n".join(f"- Lesson {number} was learned." for number in range(30)))
    alice.sync()
    encoded.clear()
    alice.append("alice/a/log.md", "Always warm the pot.")
    alice.move("alice/a/log.md", "alice/b/log.md")
    shutil.rmtree(alice.mount.view("alice").index.folder.path)
    shutil.rmtree(drive.path / "alice/.notebook/pack")
    alice.sync()
    assert encoded == ["log: Always warm the pot."]


def test_many_writes_leave_few_chunks_and_sync_drops_the_vectors_of_deleted_notes(drive, alice):
    notes = [alice.remember(f"Visited town number {number}.") for number in range(40)]
    assert len(chunks()) <= 8
    for note in notes[1:]:
        alice.delete(note.path)
    alice.sync()
    assert sum(map(len, alice.mount.view("alice").index.vectors.load([]).chunks)) == 1


def test_a_new_sandbox_takes_them_from_the_pack(large, alice, new_cache, encoded):
    alice.sync()
    new_cache()
    encoded.clear()
    result = Drive(large.path).memory("alice").search(PARAPHRASE)
    assert (texts(result)[0], result.notices, encoded) == (FACT, [], [PARAPHRASE])


def test_a_machine_that_has_its_own_index_takes_them_at_its_next_sync(large, alice, new_cache, encoded, monkeypatch):
    alice.search("build")
    own_cache = os.environ["NOTEBOOK_CACHE"]
    new_cache()
    Drive(large.path).sync()
    monkeypatch.setenv("NOTEBOOK_CACHE", own_cache)
    encoded.clear()
    alice.sync()
    assert (encoded, without_vectors(alice)) == ([], 0)


@pytest.mark.parametrize("fault", ["torn", "flipped", "missing", "wrong shape", "no arrays"])
def test_damaged_vectors_in_a_pack_are_ignored_with_a_notice(alice, drive, new_cache, fault):
    alice.remember(FACT)
    alice.sync()
    pack = drive.path / "alice/.notebook/pack"
    (file,) = pack.glob("*.vectors")
    data = file.read_bytes()
    if fault == "missing":
        file.unlink()
    elif fault in ("torn", "flipped"):
        file.write_bytes(data[:-9] + b"123456789" * (fault == "flipped"))
    else:
        forged = chunk_bytes(np.ones(1, np.uint64), np.ones((1, DIM - 64), np.int8)) if fault == "wrong shape" else b"x"
        name = name_for(file.name.split(".")[0], forged)
        put(pack, name, forged)
        put(pack, "pack.json", json.dumps(json.loads((pack / "pack.json").read_text()) | {"vectors": [name]}))
    new_cache()
    result = Drive(drive.path).memory("alice").search(PARAPHRASE)
    assert (texts(result), "torn or damaged" in result.notices[0]) == ([FACT], True)


@pytest.mark.parametrize("fault", ["torn", "flipped"])
def test_damaged_vectors_in_the_cache_are_computed_again_and_never_packed(alice, drive, fault):
    alice.remember(FACT)
    (file,) = chunks()
    good = file.read_bytes()
    file.write_bytes(good[:-9] + b"123456789" * (fault == "flipped"))
    assert any("were damaged" in notice for notice in run_json("sync", drive=drive, owner="alice")["notices"])
    assert [one.read_bytes() for one in (*chunks(), *drive.path.rglob("*.vectors"))] == [good, good]


def test_a_write_succeeds_with_a_notice_where_its_vector_cannot_be_stored(alice):
    alice.remember("Owns a red kayak.")
    folder = chunks()[0].parent
    shutil.rmtree(folder)
    folder.write_text("in the way")
    note = alice.remember(FACT)
    assert (note.outcome, "could not be stored" in note.notices[0]) == ("created", True)


def test_forget_leaves_no_vector_of_what_went(drive, alice):
    note = alice.remember(FACT)
    alice.remember("Owns a red kayak.")
    alice.sync()
    vector = alice.mount.models().transformers.encoder().encode_small([FACT]).tobytes()

    def holders():
        stored = files(drive, state=True) | files(Path(os.environ["NOTEBOOK_CACHE"], "places"), state=True)
        return [path for path, data in stored.items() if vector in data]

    assert len(holders()) == 2
    store = alice.mount.view("alice").index.vectors
    alice.forget(note.path)
    assert holders() == []
    store.add(np.ones(1, np.uint64), np.frombuffer(vector, np.int8)[None])  # as a watcher that was at work would
    alice.sync()
    assert (holders(), texts(alice.search("small boat"))) == ([], ["Owns a red kayak."])


def test_a_process_with_no_descriptor_left_deletes_no_vectors(drive, alice, monkeypatch):
    alice.remember("Likes tea.")
    store = alice.mount.view("alice").index.vectors
    chunks = os.listdir(store.path)

    def exhausted(path):
        raise OSError(errno.EMFILE, os.strerror(errno.EMFILE))

    monkeypatch.setattr("notebook_memory.index.vectors.removable_arrays", exhausted)
    with pytest.raises(StorageError, match="raise this process's limits"):
        VectorStore(store.path, store.model).load([])
    assert any(name.endswith(".vectors") for name in chunks) and os.listdir(store.path) == chunks
