import json
import os
import random
import shutil
import string
import sys
from pathlib import Path

import numpy as np
import pytest
from model2vec import StaticModel
from tokenizers import Tokenizer
from tokenizers.models import WordLevel

from notebook_memory import Drive
from notebook_memory.models.static import Model
from notebook_memory.reading.opened import MAX_OPEN
from notebook_memory.store.locks import locked
from tests.support import files, put, run_json, texts


@pytest.fixture
def filled(drive):
    for number in range(200):
        put(drive, f"alice/n{number}.md", f"Fact {number} concerns topic{number % 9}.")
    put(drive, "alice/kayak.md", "Owns a red kayak.")
    drive.sync()
    return drive


def cached(pattern):
    return [path for path in Path(os.environ["NOTEBOOK_CACHE"], "places").rglob(pattern) if path.is_file()]


def test_only_changed_files_are_indexed_again_even_with_size_and_time_kept(filled, alice):
    file = filled.path / "alice/kayak.md"
    before = file.stat()
    file.write_text("Owns a red canoe.")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    (filled.path / "alice/n1.md").touch()
    assert (filled.sync().indexed, texts(alice.search("canoe"))[0]) == (1, "Owns a red canoe.")


def test_an_index_kept_up_note_by_note_ranks_like_a_new_one(filled, alice, new_cache):
    for number in range(150):
        alice.append(f"alice/n{number % 40}.md", f"Later remark {number} on topic{number % 5} and boats.")
    alice.delete("alice/n50.md")
    kept = alice.search("remark 77 on boats", limit=1).hits
    shutil.rmtree(filled.path / "alice/.notebook/pack")
    new_cache()
    (fresh,) = Drive(filled.path).memory("alice").search("remark 77 on boats", limit=1).hits
    assert (fresh.text, fresh.score) == (kept[0].text, pytest.approx(kept[0].score, rel=0.05))


@pytest.mark.parametrize("pattern", ["manifest.json", "arrays", "state-*", "meta.json", "*.idx", "*.sqlite", "*"])
@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[::-1], None])
def test_a_damaged_cache_rebuilds_itself(filled, alice, pattern, damage):
    assert alice.search("kayak").hits and alice.history("alice/kayak.md") and cached(pattern)
    for file in cached(pattern):
        file.write_bytes(damage(file.read_bytes())) if damage else file.unlink()
    assert (texts(alice.search("kayak"))[0], len(alice.history("alice/kayak.md"))) == ("Owns a red kayak.", 1)


def test_a_stale_index_neither_leaks_nor_invents(filled, new_cache):
    put(filled, "alice/x.md", "---\nowner: alice\n---\nSecret canoe.")
    filled.sync()
    file, before = filled.path / "alice/x.md", (filled.path / "alice/x.md").stat()
    file.write_text("---\nowner: bobby\n---\nSecret canoe.")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    kayak = filled.path / "alice/kayak.md"
    before = kayak.stat()
    kayak.write_text("Owns a red sedan.")
    os.utime(kayak, ns=(before.st_atime_ns, before.st_mtime_ns))
    new_cache()  # where the pack is taken on trust
    assert Drive(filled.path).memory("alice").search("red").hits[0].text == "Owns a red sedan."
    assert texts(Drive(filled.path).memory("alice").search("sedan"))[0] == "Owns a red sedan."
    assert Drive(filled.path).memory("alice").search("sedan").match == "strong"
    assert "Secret canoe." not in texts(Drive(filled.path).memory("alice").search("secret canoe"))


def test_searching_and_reading_write_nothing_on_the_drive(sample):
    before, alice = files(sample, state=True), sample.memory("alice")
    assert alice.search("coffee").hits and alice.context().hits and alice.get("home-city") and alice.status().notes
    assert alice.why("alice/editor.md") and alice.history("alice/editor.md") == alice.review() == []
    assert files(sample, state=True) == before
    assert Path(os.environ["NOTEBOOK_CACHE"], "places").stat().st_mode & 0o777 == 0o700


def test_a_new_sandbox_embeds_only_what_changed_since_the_pack(filled, new_cache, tmp_path):
    copy = shutil.copytree(filled.path, tmp_path / "mounted", copy_function=shutil.copyfile)  # new inodes and times
    put(copy, "alice/new.md", "Has a canoe.")
    new_cache()
    synced = Drive(copy).sync()
    assert (synced.indexed, synced.notices) == (1, [])


def test_one_changed_note_leaves_the_large_part_of_the_pack_alone(filled, alice):
    pack = filled.path / "alice/.notebook/pack"
    large = {(file.name, file.stat().st_ino) for file in pack.glob("*.s*")}
    for number in range(5):
        alice.append("alice/kayak.md", f"Paddled {number} times.")
        filled.sync()
    assert large < {(file.name, file.stat().st_ino) for file in pack.glob("*.s*")}
    assert len([file for file in pack.iterdir() if file.suffix != ".vectors"]) == 5


@pytest.mark.parametrize("fault", ["torn", "flipped", "notebook", "epoch", "format", "model", "oversized", "escape"])
def test_a_bad_pack_is_ignored_with_a_notice(filled, new_cache, fault):
    pack = filled.path / "alice/.notebook/pack"
    segment, listed = next(pack.glob("*.segment")), json.loads((pack / "pack.json").read_text())
    if fault in ("torn", "flipped"):
        segment.write_bytes(segment.read_bytes()[:-9] + b"123456789" * (fault == "flipped"))
    elif fault in listed:
        listed[fault] = "other"
    else:
        listed["segments"][0]["members"][0][fault == "oversized"] = 1 << 40 if fault == "oversized" else "../../x"
    (pack / "pack.json").write_text(json.dumps(listed))
    new_cache()
    result = Drive(filled.path).memory("alice").search("kayak")
    assert (texts(result)[0], "was ignored" in result.notices[0]) == ("Owns a red kayak.", True)


def test_a_search_answers_while_another_process_does_a_large_update(filled, alice):
    for number in range(600):
        put(filled, f"alice/bulk/{number}.md", "More.")
    with locked(str(cached("manifest.json")[0].parent / "bulk.lock")):
        alice.write("alice/canoe.md", "Has a canoe.")
        result = run_json("search", "canoe", drive=filled, owner="alice")
    assert (result["hits"][0]["text"], "are being indexed" in result["notices"][0]) == ("Has a canoe.", True)


def test_open_indexes_and_descriptors_are_bounded(drive):
    for number in range(MAX_OPEN + 30):
        put(drive, f"owner{number}/a.md", f"Tea {number}.")
    with drive.watch():
        before = len(os.listdir("/dev/fd"))
        for number in range(MAX_OPEN + 30):
            put(drive, f"owner{number}/b.md", "Kayak.")
            assert texts(drive.memory(f"owner{number}").search("tea"))[0] == f"Tea {number}."
        assert len(os.listdir("/dev/fd")) < before + 20
        assert len(drive._mount._open) == MAX_OPEN


def test_the_cached_model_is_model2vecs_and_the_quick_path_agrees_with_it(drive):
    folder = drive.prepare_model()
    for text in ("Where do I take yoga classes?", "unXpectedly [CLS] DEC-0054,\nC++!", "Zürich café"):
        assert Model(folder).encode([text]) == pytest.approx(
            StaticModel.from_pretrained(folder).encode([text]), abs=1e-5
        )


def test_the_quick_path_agrees_with_the_whole_model_on_any_ascii_text(drive):
    folder, draw = drive.prepare_model(), random.Random(1)
    whole = StaticModel.from_pretrained(folder)
    pieces = [*string.printable[:95], "\n", "  ", "Coffee", "unXpectedly", "DEC-0054", "[UNK]", "[mask]", "z" * 120]
    for _ in range(40):
        some = ["".join(draw.choices(pieces, k=draw.randrange(25))) for _ in range(2)]
        assert Model(folder).encode(some) == pytest.approx(whole.encode(some), abs=1e-5)


def test_another_model_is_one_setting_away_and_rebuilds_the_index(filled, tmp_path):
    usual = StaticModel.from_pretrained(filled.prepare_model())
    StaticModel(usual.embedding[:, :48].astype(np.float32), usual.tokenizer, weights=usual.weights).save_pretrained(
        tmp_path / "small"
    )
    put(filled, "drive.yaml", f"model: {tmp_path / 'small'}")
    os.unlink(Path(os.environ["NOTEBOOK_CACHE"], "models"))
    assert (filled.status().model, texts(filled.memory("alice").search("kayak"))[0]) == ("small", "Owns a red kayak.")


def test_a_named_model_is_never_swapped(filled, monkeypatch):
    monkeypatch.setenv("NOTEBOOK_MODEL", "./no-such-folder")
    status = Drive(filled.path).status()
    assert (status.model, "no-such-folder" in status.notices[0]) == (None, True)


def test_with_no_hub_search_runs_on_keywords_and_does_not_ask_again(filled, tmp_path):
    environment = os.environ | {
        "NOTEBOOK_CACHE": str(tmp_path / "bare"),
        "HF_HOME": str(tmp_path / "hub"),
        "HF_HUB_OFFLINE": "1",
    }
    result = run_json("search", "kayak", drive=filled, owner="alice", env=environment)
    failed = (tmp_path / "bare/models/default.failed").read_text()
    run_json("search", "kayak", drive=filled, owner="alice", env=environment)
    assert (result["hits"][0]["text"], "keywords only" in result["notices"][0]) == ("Owns a red kayak.", True)
    assert (tmp_path / "bare/models/default.failed").read_text() == failed


@pytest.mark.parametrize("helper_works", [True, False])
def test_a_large_first_index_is_whole_even_if_its_helper_fails(drive, alice, monkeypatch, tmp_path, helper_works):
    for number in range(4100):
        put(drive, f"alice/{number % 40}/{number}.md", f"Ticket T-{number}.")
    if not helper_works:
        put(tmp_path, "python", "#!/bin/sh\nexit 1\n").chmod(0o755)
        monkeypatch.setattr(sys, "executable", str(tmp_path / "python"))
    synced = drive.sync()
    assert (synced.notes, synced.indexed, synced.recorded) == (4100, 4100, 4100)
    assert [texts(alice.search(f"T-{n}"))[0] for n in (0, 39)] == ["Ticket T-0.", "Ticket T-39."]


def test_two_model_folders_with_the_same_sizes_and_times_are_told_apart(drive, tmp_path, monkeypatch):
    fingerprints = set()
    for seed in (1, 2):
        (folder := tmp_path / f"model{seed}").mkdir()
        tokenizer = Tokenizer(WordLevel({"[UNK]": 0} | {f"w{number}": number for number in range(1, 99)}, "[UNK]"))
        table = np.random.default_rng(seed).normal(size=(99, 16)).astype(np.float32)
        StaticModel(table, tokenizer).save_pretrained(folder)
        (folder / "README.md").unlink(missing_ok=True)
        for file in folder.iterdir():
            os.utime(file, (1, 1))
        monkeypatch.setenv("NOTEBOOK_MODEL", str(folder))
        fingerprints.add(Model(Drive(drive.path).prepare_model()).fingerprint)
    assert len(fingerprints) == 2
