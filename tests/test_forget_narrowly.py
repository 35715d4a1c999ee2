"""A forget parses only what it can involve, misses nothing by that, and keeps the index of the rest."""

import os
import shutil
import unicodedata
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest

from notebook_memory import Drive, NotebookError
from notebook_memory.changes import erasure, sieve
from notebook_memory.index.words import number_of
from notebook_memory.notes import parsing
from notebook_memory.notes.document import Document
from notebook_memory.notes.names import file_name
from notebook_memory.notes.skimming import flattened
from notebook_memory.store import epochs, records, rewrites
from notebook_memory.store.commits import record_found, writing
from notebook_memory.store.history import open_history
from notebook_memory.store.records import encode_record, read_record
from notebook_memory.store.swaps import Change
from tests.odd_notes import OddNotes
from tests.support import files, put, stale, texts, traces


def record(memory, path, *versions):
    """Give a note these versions, without the cost of an index."""
    view = memory.mount.view("alice")
    before = None
    with writing(view.notebook, "alice", "owner"):
        for data in versions:
            put(Path(view.notebook.root), path, data)
            record_found(view.notebook, [Change(path, before, data)], view.now)
            before = Document(data).version


def planned(memory, monkeypatch, what):
    """A forget's report, and all that it would write."""
    written = []
    monkeypatch.setattr(erasure, "erase", lambda _, *plan, salvage: written.extend(plan))
    try:
        return memory.forget(**what), written
    except NotebookError as error:
        return str(error)


@pytest.mark.parametrize("seed", range(3))
def test_a_forget_does_what_it_would_if_it_parsed_every_version(drive, clock, monkeypatch, seed):
    now = clock()
    alice = Drive(drive.path, clock=lambda: now).memory("alice")
    notes = OddNotes(seed, alice)
    notes.save(20)
    monkeypatch.setattr(erasure, "file_name", lambda text: file_name(text, seed=b"3"))
    requests = list(notes.requests())[seed % 2 :: 2]
    narrowly = [planned(alice, monkeypatch, what) for what in requests]
    monkeypatch.setattr(sieve, "header_part", lambda _: None)  # so no path can be judged by its plain text
    assert narrowly == [planned(alice, monkeypatch, what) for what in requests]
    assert any(plan[0].changed for plan in narrowly if not isinstance(plan, str))


def test_flattening_hides_every_change_of_case_and_unicode_form():
    text = "".join(map(chr, [*range(1, 0x3100), *range(0xFB00, 0x10000)]))
    forms = [text.lower(), text.casefold(), unicodedata.normalize("NFC", text), unicodedata.normalize("NFKD", text)]
    assert set(map(flattened, forms)) == {flattened(text)}


@pytest.mark.parametrize("what", [{"source": "chat/4"}, {"key": "boat"}, {"path": "alice/boat.md"}])
def test_notes_that_are_not_involved_are_not_parsed(drive, alice, monkeypatch, what):
    lines = [f"- Ran job {number}. `@2026-01-01 confirmed chat/4{number}`\n".encode() for number in range(6)]
    record(alice, "log.md", *(b"".join(lines[:count]) for count in range(1, 7)))
    stale(drive, "alice/other.md", "Ran job zero.", source="chat/5", more="replaced_by: log.md since 2026-01-01\n")
    stale(drive, "alice/boat.md", "Owns a red kayak.", source="chat/4", more="key: boat\n")
    parsed = []
    monkeypatch.setattr(parsing, "_parse_short", lambda data: parsed.append(data) or Document(data))
    assert alice.forget(**what).removed == ["alice/boat.md"]
    assert parsed and not [data for data in parsed if b"Ran job" in data]


def test_a_source_that_a_delta_puts_together_from_pieces_is_found(drive, alice):
    first = b"chat/7 is a name.\n\n- Hums. `@2026-01-01 confirmed chat/1`\n"
    second = b"- Zorblax. `@2026-01-01 confirmed chat/9`\n"
    record(alice, "a.md", first, second, b"Plain.\n")
    file = sorted((drive.path / "alice/.notebook/history").glob("*.gz"))[1]
    [entry] = read_record(str(file)).entries
    delta = '["- Zorblax. `@2026-01-01 confirmed ", [0, 5], "9`\\n"]'
    file.unlink()
    name = file.name[:13] + "00000000.jsonl.gz"
    put(file.parent, name, encode_record([entry._replace(base=entry.before, depth=1, content=delta)]))
    with open_history(alice.mount.view("alice").notebook) as history:
        assert history.content("a.md", entry.after) == second
    assert alice.forget(source="chat/9").versions
    assert traces("zorblax", drive) == []


def is_embedded(memory):
    """Whether each passage has its vector, with none computed by this call."""
    view = memory.mount.view("alice")
    snapshot = view.refresh()
    return view.index.vectors.load([]).missing(snapshot) == 0


def has_vector_for(memory, text):
    chunks = memory.mount.view("alice").index.vectors.load([]).chunks
    return any(len(chunk.find(np.array([number_of(text)], np.uint64)).rows) for chunk in chunks)


def test_the_index_and_vectors_of_what_stays_are_kept(drive, alice):
    for number in range(130):  # enough for a segment of their own
        stale(drive, f"alice/n{number}.md", "Tea.")
    alice.sync()
    alice.append("alice/mixed.md", "Owns a red kayak.", source="chat/8")
    alice.append("alice/mixed.md", "Grows zorblax.", source="chat/9")
    gone = alice.remember("Sells zorblax.", source="chat/9")
    stale(drive, "alice/edited.md", "Hums.\n\nOnce had zorblax.")
    alice.search("tea")
    stale(drive, "alice/edited.md", "Hums.")  # the earlier text is in the index alone
    assert has_vector_for(alice, gone.body)

    alice.forget(source="chat/9")
    assert (traces("zorblax", drive), has_vector_for(alice, gone.body)) == ([], False)
    view = alice.mount.view("alice")
    view.refresh(["n1.md"])  # as a write does, which names only its own note
    assert (view.embedded, view.told, is_embedded(alice)) == (2, [], True)
    assert texts(alice.search("kayak"))[0] == "Owns a red kayak."


class Crash(BaseException):
    pass


@pytest.mark.parametrize(
    ("module", "step"),
    [(rewrites, "_rewrite"), (rewrites, "_finish"), (epochs.files, "move_into_place"), (epochs.Notebook, "identity")],
)
def test_a_crash_in_a_forget_leaves_no_trace_and_costs_no_vector(drive, alice, monkeypatch, module, step):
    alice.remember("Owns a red kayak.")
    alice.remember("Sells zorblax.", source="chat/9")
    real = getattr(module, step)

    def crash(*arguments, **named):
        is_marked = any((drive.path / "alice/.notebook/forgotten").glob("*"))
        if module is rewrites or is_marked or "forgotten" in str(arguments[0]):
            raise Crash
        return real(*arguments, **named)

    with monkeypatch.context() as patch, pytest.raises(Crash):
        patch.setattr(module, step, crash)
        alice.forget(source="chat/9")
    again = Drive(drive.path).memory("alice")
    assert is_embedded(again)
    again.forget(source="chat/9")
    assert (traces("zorblax", drive), is_embedded(again)) == ([], True)
    assert texts(again.search("kayak")) == ["Owns a red kayak."]


def test_what_was_kept_for_one_forget_does_not_outlast_another_machines(drive, alice, monkeypatch, new_cache):
    alice.remember("Sells zorblax.", source="chat/9")
    alice.remember("Owns a red kayak.", source="chat/8")
    with monkeypatch.context() as patch, pytest.raises(Crash):
        patch.setattr(rewrites, "_finish", Mock(side_effect=Crash))
        alice.forget(source="chat/8")
    here = os.environ["NOTEBOOK_CACHE"]
    new_cache()
    Drive(drive.path).memory("alice").forget(source="chat/9")
    monkeypatch.setenv("NOTEBOOK_CACHE", here)
    alice.mount.view("alice").notebook.cache_folder()
    assert traces("zorblax", drive) == []


def test_a_damaged_index_does_not_stop_a_forget(drive, alice, caplog):
    alice.remember("Owns a red kayak.")
    alice.remember("Sells zorblax.", source="chat/9")
    folder = Path(alice.mount.view("alice").index.folder.path)
    shutil.rmtree(next(folder.glob("*/arrays")).parent)
    alice.forget(source="chat/9")
    assert "could not be kept" in caplog.text
    assert (traces("zorblax", drive), len(files(drive.path / "alice")), is_embedded(alice)) == ([], 1, True)


# History in pieces


def history_of(drive):
    """The entries of each record, by its name."""
    return {file.name: read_record(str(file)).entries for file in (drive.path / "alice/.notebook/history").glob("*.gz")}


def paths_in(history):
    return sorted(entry.path for entries in history.values() for entry in entries)


def find_many(drive, alice, monkeypatch, *more):
    """Tell history of twelve notes at once, which is enough for four pieces."""
    monkeypatch.setattr(records, "_PIECE_BYTES", 1500)
    changes = [Change(f"n{number:02}.md", None, f"Word{number:02}x{' pad' * 125}.".encode()) for number in range(12)]
    view = alice.mount.view("alice")
    with writing(view.notebook, "alice", "owner"):
        for change in changes:
            put(drive, f"alice/{change.path}", change.data)
        record_found(view.notebook, [*changes, *more], view.now)
    return view.notebook, [change.path for change in changes]


def test_a_forget_writes_only_its_own_piece_of_a_first_sync_again(drive, alice, monkeypatch):
    _, paths = find_many(drive, alice, monkeypatch)
    before = history_of(drive)
    alice.forget("alice/n04.md")
    after = history_of(drive)
    assert (len(before), len(before.keys() & after.keys())) == (4, 3)
    assert (paths_in(after), traces("word04x", drive)) == (sorted(set(paths) - {"n04.md"}), [])


def test_what_was_found_with_a_removal_stays_one_record(drive, alice, monkeypatch):
    find_many(drive, alice, monkeypatch, Change("renamed.md", "0" * 16, None))
    assert len(history_of(drive)) == 1


def test_a_commit_that_wrote_files_is_not_cut(monkeypatch):
    monkeypatch.setattr(records, "_PIECE_BYTES", 4)
    entries = [records.Entry(commit, 2, "", None, "move", "", None, "a.md", None, None) for commit in "aaabbc"]
    assert ["".join(entry.commit for entry in piece) for piece in records.in_pieces(entries)] == ["aaa", "bb", "c"]


@pytest.mark.parametrize("moved", range(3))
def test_a_forget_cuts_a_large_record_and_doubles_nothing_after_a_crash(drive, alice, monkeypatch, moved):
    notebook, paths = find_many(drive, alice, monkeypatch)
    rewrites.compact(notebook, at_least=2)
    assert len(history_of(drive)) == 1
    real = rewrites.files.move_into_place

    def crash(source, target):
        if len(history_of(drive)) > moved:
            raise Crash
        return real(source, target)

    with monkeypatch.context() as patch, pytest.raises(Crash):
        patch.setattr(rewrites.files, "move_into_place", crash)
        alice.forget("alice/n04.md")
    with writing(notebook, "alice", "owner"):
        after = history_of(drive)
    assert (len(after), paths_in(after)) == (3, sorted(set(paths) - {"n04.md"}))
    assert traces("word04x", drive) == []
