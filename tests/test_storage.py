import errno
import gzip
import itertools
import json
import os
import random
import shutil
import signal
import sqlite3
import threading
import time
import tracemalloc
import zipfile
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

import pytest

from notebook_memory import Drive, InvalidInput, ModelUnavailable, TooLarge
from notebook_memory.exchange import export, import_file
from notebook_memory.index.manifest import Folder
from notebook_memory.models import choice, stocking
from notebook_memory.notes import document
from notebook_memory.notes.document import MAX_NOTE_BYTES, version_of
from notebook_memory.reading import opened
from notebook_memory.store import files as store_files
from notebook_memory.store import mirror
from notebook_memory.store.history import chain_of, open_history
from notebook_memory.store.locks import Busy, locked
from notebook_memory.store.records import DamagedRecord, read_record
from notebook_memory.store.rewrites import compact
from tests.support import put

MIB = 1024 * 1024
ADVICE = "Take it with water, and never on an empty stomach.\n\n" * 4
DOSES = [f"{ADVICE}The dose is {dose} mg.\n".encode() for dose in (10, 20, 30)]
LONG_AGO = 1_500_000_000
FIRST_LINE = {"type": "notebook-memory export", "format": 1, "owner": "alice"}
NOTE = {"type": "note", "path": "a.md", "time": LONG_AGO, "content": "Tea."}
needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")


# The cache's copy of history


@pytest.fixture
def notebook(drive, alice):
    """Alice's notebook, with three versions of dose.md and a note to forget, all in one record."""
    for dose in DOSES:
        put(drive, "alice/dose.md", dose)
        drive.sync()
    alice.write("alice/other.md", "Owns a zorblax.", source="chat/9")
    notebook = alice.mount.view("alice", None).notebook
    compact(notebook, at_least=2)
    assert len(alice.history("alice/dose.md")) == 3
    return notebook


def mirror_of(notebook):
    return Path(notebook.cache_folder(), "history.sqlite")


def record_of(notebook):
    [record] = Path(notebook.state("history")).glob("*.gz")
    return record


def change_bytes(file, old, new):
    assert old in file.read_bytes()
    file.write_bytes(file.read_bytes().replace(old, new))


def change_record(notebook, old, new):
    record = record_of(notebook)
    record.write_bytes(gzip.compress(gzip.decompress(record.read_bytes()).replace(old, new)))
    mirror_of(notebook).unlink()


def questions_to(notebook):
    commit = read_record(str(record_of(notebook))).entries[0].commit
    return [
        lambda history: history.of("dose.md"),
        lambda history: history.latest("dose.md"),
        lambda history: list(history.versions("dose.md")),
        lambda history: history.content("dose.md", version_of(DOSES[2])),
        lambda history: history.records_of(["dose.md"]),
        lambda history: history.in_commit(commit),
        lambda history: history.by_path(),
        lambda history: history.latest_versions(),
        lambda history: history.problems(),
    ]


def ask(notebook, question):
    with open_history(notebook) as history:
        return question(history)


def test_a_changed_byte_in_the_cache_is_not_copied_by_a_forget(alice, notebook, new_cache):
    change_bytes(mirror_of(notebook), b"10 mg", b"90 mg")
    alice.forget(source="chat/9")
    assert b"90 mg" not in gzip.decompress(record_of(notebook).read_bytes())
    new_cache()
    alice.restore("alice/dose.md", version=version_of(DOSES[0]))
    assert "10 mg" in alice.read("alice/dose.md").body


def test_a_changed_byte_in_the_cache_is_not_copied_by_a_prune(drive, notebook, clock):
    change_bytes(mirror_of(notebook), b"20 mg", b"90 mg")
    put(drive, "drive.yaml", "format: 1\nhistory: {keep_versions: 2}\n")
    clock.advance(days=5)
    drive.sync()
    mirror_of(notebook).unlink()
    assert [data for _, data in ask(notebook, lambda history: list(history.versions("dose.md")))] == DOSES[1:]


@pytest.mark.parametrize(("old", "new"), [(b"10 mg", b"90 mg"), (b"chat/9", b"chat/8"), (b"dose.md", b"rose.md")])
def test_a_changed_byte_in_the_cache_is_not_exported(alice, notebook, tmp_path, old, new):
    export(alice, tmp_path / "before.jsonl")
    change_bytes(mirror_of(notebook), old, new)
    export(alice, tmp_path / "after.jsonl")
    assert (tmp_path / "after.jsonl").read_text() == (tmp_path / "before.jsonl").read_text()


def test_history_answers_rightly_whichever_byte_of_the_mirror_changes(notebook):
    questions = questions_to(notebook)
    right = [ask(notebook, question) for question in questions]
    whole = mirror_of(notebook).read_bytes()
    chance = random.Random(1)
    for position in chance.sample([position for position, byte in enumerate(whole) if byte], 150):
        damaged = bytearray(whole)
        damaged[position] ^= 1 << chance.randrange(8)
        for question, answer in chance.sample(list(zip(questions, right, strict=True)), 3):
            mirror_of(notebook).write_bytes(damaged)
            assert ask(notebook, question) == answer, position


@pytest.mark.parametrize(
    "damage",
    [
        "delete from entries where rowid = (select max(rowid) from entries where path = 'dose.md')",
        "update entries set path = 'rose.md' where base is null",
        "update entries set seq = 99 - seq",
        "update entries set why = 'x', \"commit\" = 'y'",
        "delete from records",
        "update entries set why = 'x'; pragma user_version = 0",
    ],
)
def test_rows_that_are_lost_changed_or_of_an_older_mirror_are_read_again(notebook, damage):
    for question in questions_to(notebook):
        right = ask(notebook, question)
        with closing(sqlite3.connect(mirror_of(notebook))) as db:
            db.executescript(damage)
        assert ask(notebook, question) == right
        mirror_of(notebook).unlink()


def test_a_damaged_version_on_the_drive_is_refused_and_the_others_can_be_read(notebook):
    change_record(notebook, b"20 mg", b"90 mg")
    with open_history(notebook) as history:
        readable = list(history.readable_versions("dose.md"))
        assert [entry.after for entry, _ in readable] == [version_of(dose) for dose in DOSES]
        assert [data for _, data in readable] == [DOSES[0], None, DOSES[2]]
        with pytest.raises(DamagedRecord):
            list(history.versions("dose.md"))
        with pytest.raises(DamagedRecord):
            history.content("dose.md", version_of(DOSES[1]))
    for data in (None, DOSES[0]):
        with pytest.raises(DamagedRecord):
            chain_of([(readable[1][0], data)])


def test_a_rewrite_stops_at_a_record_that_was_damaged_after_it_was_mirrored(alice, notebook):
    record_of(notebook).write_bytes(b"torn")
    with pytest.raises(DamagedRecord):
        alice.forget(source="chat/9")
    assert "is damaged" in alice.forget(source="chat/9").out_of_reach[0]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b'{"path"', b'[1]\n{"path"'),
        (b'{"path"', b'"text"\n{"path"'),
        (b'"path": "dose.md"', b'"path": ["dose.md"]'),
        (b'"why": ""', b'"why": "\\ud800"'),
        (b'"seq": ', b'"seq": 99999999999999999999'),
    ],
)
def test_a_malformed_line_is_a_damaged_record(notebook, old, new):
    change_record(notebook, old, new)
    with pytest.raises(DamagedRecord):
        read_record(str(record_of(notebook)))
    assert len(ask(notebook, lambda history: history.problems())) == 1


def test_a_damaged_model_in_the_cache_is_not_copied_to_the_drive(drive, models, tmp_path):
    cache = tmp_path / "cache"
    shutil.copytree(Path(models, "default"), cache / "models/default")
    with open(cache / "models/default/model.safetensors", "r+b") as table:
        table.seek(MIB)
        table.write(b"damage")
    with pytest.raises(ModelUnavailable, match="damaged"):
        stocking.prepare_model(str(drive.path), str(cache), None, copy=True)


# Exports that are malformed, or far larger than they look


def save_export(file, lines, members=()):
    text = "".join(json.dumps(line) + "\n" for line in lines)
    if file.suffix != ".zip":
        return put(file.parent, file.name, text)
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for path, data in members:
            archive.writestr(f"notes/{path}", data)
        archive.writestr("export.jsonl", text)
    return file


def version_line(seq, after, content, base=None):
    commit = {"commit": f"c{seq}", "seq": seq, "at": "2026-01-01T00:00:00+00:00", "who": None, "verb": "write"}
    change = {"path": "a.md", "before": base, "after": after, "base": base, "depth": 0, "content": content}
    return {"type": "version", "why": "", "run": None, **commit, **change}


def chain_of_deltas(text, count):
    """Versions that each repeat `text` by a delta, and add their number to it."""
    lines = [version_line(0, version_of(text.encode()), text)]
    for seq in range(1, count):
        after = version_of(f"{text}{seq}".encode())
        lines.append(version_line(seq, after, [[0, len(text)], str(seq)], base=lines[-1]["after"]))
    return lines


@contextmanager
def memory_under(limit):
    tracemalloc.start()
    try:
        yield
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < limit


def assert_damaged(alice, file):
    with memory_under(16 * MIB), pytest.raises(InvalidInput, match="damaged export"):
        import_file(alice, file)


def test_an_export_that_repeats_a_path_is_refused(alice, tmp_path):
    assert_damaged(alice, save_export(tmp_path / "a.zip", [FIRST_LINE, *[NOTE] * 100], [("a.md", "x" * MIB)]))
    assert_damaged(alice, save_export(tmp_path / "a.jsonl", [FIRST_LINE, NOTE, NOTE]))
    with pytest.warns(UserWarning, match="Duplicate name"):
        twice = save_export(tmp_path / "b.zip", [FIRST_LINE, NOTE], [("a.md", "Tea."), ("a.md", "Coffee.")])
    assert_damaged(alice, twice)


def test_a_member_over_the_limit_is_not_unpacked_whatever_size_it_claims(alice, tmp_path):
    file = save_export(tmp_path / "a.zip", [FIRST_LINE, NOTE], [("a.md", bytes(32 * MIB))])
    assert_damaged(alice, file)
    change_bytes(file, (32 * MIB).to_bytes(4, "little"), (4).to_bytes(4, "little"))
    assert_damaged(alice, file)


def test_a_zip_of_millions_of_tiny_lines_is_refused(alice, tmp_path):
    for line in ("{}\n", "{x}\n", "\n"):
        with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("export.jsonl", json.dumps(FIRST_LINE) + "\n" + line * 2_000_000)
        assert_damaged(alice, tmp_path / "a.zip")


def test_a_version_over_the_limit_is_not_decoded(alice, tmp_path):
    [first] = chain_of_deltas("x" * MIB, 1)
    huge = version_line(1, version_of(b"x" * 30 * MIB), [[0, MIB]] * 30, base=first["after"])
    assert_damaged(alice, save_export(tmp_path / "a.zip", [FIRST_LINE, first, huge]))


def test_deltas_that_expand_past_the_total_are_refused_before_any_is_decoded(alice, tmp_path):
    [first] = chain_of_deltas("x" * MAX_NOTE_BYTES, 1)
    again = [version_line(seq, first["after"], [[0, MAX_NOTE_BYTES]], base=first["after"]) for seq in range(1, 300)]
    file = save_export(tmp_path / "a.zip", [FIRST_LINE, first, *again])
    with memory_under(32 * MIB), pytest.raises(TooLarge, match="unpacks to over 1024 MiB"):
        import_file(alice, file)


def test_a_long_history_is_imported_one_version_at_a_time(alice, tmp_path):
    file = save_export(tmp_path / "a.zip", [FIRST_LINE, *chain_of_deltas("." * 100_000 + "\n", 100)])
    import_file(alice, save_export(tmp_path / "first.jsonl", [FIRST_LINE, NOTE | {"path": "b.md"}]))
    with memory_under(5 * MIB):
        assert import_file(alice, file).problems == []
    assert len(ask(alice.mount.view("alice", None).notebook, lambda history: history.of("a.md"))) == 100


def test_deltas_that_would_each_be_stored_whole_are_left_out(alice, tmp_path):
    # History's deltas copy whole lines, and these versions share none.
    file = save_export(tmp_path / "a.zip", [FIRST_LINE, *chain_of_deltas("\x7f" * (MIB // 2), 40)])
    [problem] = import_file(alice, file).problems
    assert "a.md: its history" in problem


@pytest.mark.parametrize(
    "lines",
    [
        [{"type": FIRST_LINE["type"], "format": 1}, NOTE],
        [FIRST_LINE, NOTE | {"path": 7}],
        [FIRST_LINE, NOTE | {"data": "Tea."}],
        [FIRST_LINE, NOTE | {"time": 10**400}],
        [FIRST_LINE, NOTE | {"time": float("nan")}],
        [FIRST_LINE, version_line(1, None, None) | {"why": ["x"]}],
        [FIRST_LINE, version_line(1, None, None) | {"at": "0001-01-01T00:00:00+10:00"}],
        [FIRST_LINE, 1, 2, 3],
    ],
)
def test_a_malformed_export_is_called_damaged(alice, tmp_path, lines):
    assert_damaged(alice, save_export(tmp_path / "a.jsonl", lines))


ODD_VALUES = [None, True, -1, 1.5, 10**400, float("inf"), "", "x", "\ud800", "../a.md", [], [[0]], [[-1, 9]], {"a": 1}]


def test_an_export_with_any_odd_value_is_imported_whole_or_called_damaged(drive, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: None)
    lines = [FIRST_LINE, NOTE, *chain_of_deltas(ADVICE, 2)]
    owners = (f"owner{number}" for number in range(10_000))
    for number, line in enumerate(lines):
        for key in [*line, "data"]:
            without = {name: value for name, value in line.items() if name != key}
            for odd in [without, *(line | {key: value} for value in ODD_VALUES)]:
                file = save_export(tmp_path / "a.jsonl", [*lines[:number], odd, *lines[number + 1 :]])
                memory = drive.memory(next(owners))
                try:
                    import_file(memory, file)
                except InvalidInput as error:
                    assert "damaged export" in str(error) or "is newer" in str(error), odd
                else:
                    notebook = memory.mount.view(memory.owner, None).notebook
                    assert ask(notebook, lambda history: history.problems()) == [], odd


def test_a_zip_with_any_changed_byte_is_read_or_refused(alice, tmp_path):
    file = save_export(tmp_path / "a.zip", [FIRST_LINE, NOTE], [("a.md", "Tea.")])
    whole = file.read_bytes()
    for position in range(4, len(whole)):
        for byte in (12, 255):
            file.write_bytes(whole[:position] + bytes([byte]) + whole[position + 1 :])
            try:
                import_file(alice, file, dry_run=True)
            except InvalidInput as error:
                assert any(words in str(error) for words in ("damaged export", "not an export", "unpacks to over"))


# The dates of imported notes


def import_and_die(memory, file, step):
    """Die as if killed, just before that flush to disk."""
    flushes = itertools.count()
    os.fsync = lambda _: os._exit(9) if next(flushes) == step else None
    import_file(memory, file)


def file_times(drive):
    return {file.stat().st_mtime for file in drive.path.glob("alice/[ab].md")}


@needs_fork
def test_an_import_that_dies_at_any_step_keeps_the_dates_of_its_notes(tmp_path):
    file = save_export(tmp_path / "a.jsonl", [FIRST_LINE, NOTE, NOTE | {"path": "b.md"}])
    for step in range(40):
        drive = Drive.init(tmp_path / f"drive{step}")
        finished = succeeds(fork(partial(import_and_die, drive.memory("alice"), file, step)))
        assert file_times(drive) <= {LONG_AGO}
        import_file(drive.memory("alice"), file)
        assert file_times(drive) == {LONG_AGO}
        if finished:
            break
    assert 3 < step < 39


def leave_pending(drive, **more):
    header = {"format": 1, "apply": [["a.md", None, b"Tea.".hex()]], "supersedes": [], **more}
    put(
        drive,
        "alice/.notebook/history/pending/000000000000-00000000.jsonl.gz",
        gzip.compress(json.dumps(header).encode()),
    )


def test_a_pending_import_without_times_is_finished(drive, alice):
    leave_pending(drive)
    alice.write("alice/next.md", "Next.")
    assert alice.read("alice/a.md").body == "Tea."


@pytest.mark.parametrize("left_by_the_crash", [None, "Te", "Tea."])
def test_dates_are_kept_on_a_mount_with_no_rename(drive, alice, monkeypatch, left_by_the_crash):
    def replace(source, target):
        if str(source).startswith(str(drive.path)):
            raise OSError(errno.ENOSYS, "Function not implemented")
        os.rename(source, target)

    monkeypatch.setattr(os, "replace", replace)
    monkeypatch.setattr(store_files, "rename_with", lambda *_: False)
    leave_pending(drive, times={"a.md": LONG_AGO})
    if left_by_the_crash:
        put(drive, "alice/a.md", left_by_the_crash)
    alice.write("alice/next.md", "Next.")
    assert file_times(drive) == {LONG_AGO}


# Forks


def fork(work):
    """Run `work` in a child, which is killed if it hangs. Returns the child's id."""
    child = os.fork()
    if child:
        return child
    try:
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(15)
        work()
        os._exit(0)
    finally:
        os._exit(1)


def succeeds(child):
    _, status = os.waitpid(child, 0)
    return status == 0


@contextmanager
def paused_in(monkeypatch, holder, name, work):
    """Run `work` on another thread, which waits in its first call of `holder.name` until the block ends or 0.5 s pass."""
    real = getattr(holder, name)
    arrived = threading.Event()
    go_on = threading.Event()

    def pausing(*arguments, **named):
        if not arrived.is_set():
            arrived.set()
            go_on.wait(0.5)
        return real(*arguments, **named)

    monkeypatch.setattr(holder, name, pausing)
    thread = threading.Thread(target=work)
    thread.start()
    try:
        assert arrived.wait(15)
        yield
    finally:
        go_on.set()
        thread.join()


@needs_fork
@pytest.mark.parametrize(
    "place", ["the notebook", "the index", "the model", "the open notebooks", "a cached property", "the mirror"]
)
def test_a_child_forked_during_another_threads_write_can_write(drive, alice, monkeypatch, place):
    holder, name = {
        "the notebook": (store_files, "write_synced"),
        "the index": (Folder, "publish"),
        "the model": (choice, "copy_on_drive"),
        "the open notebooks": (opened, "Notebook"),
        "a cached property": (document, "split_passages"),
        "the mirror": (mirror, "read_record"),
    }[place]
    alice.write("alice/log.md", "First.")
    alice.search("first")  # so that there is an index for a write to update
    fresh = Drive(drive.path).memory("alice")
    with paused_in(monkeypatch, holder, name, lambda: fresh.append("alice/log.md", f"Parent in {place}.")):
        child = fork(lambda: fresh.append("alice/log.md", "Child."))
    assert succeeds(child)
    body = alice.read("alice/log.md").body
    assert "Parent" in body and "Child." in body and len(alice.history("alice/log.md")) == 3


@needs_fork
def test_a_child_of_the_thread_that_holds_the_notebook_waits_for_it(drive, alice):
    alice.write("alice/log.md", "First.")
    with alice.mount.view("alice", None).notebook.lock("alice", "owner"):
        child = fork(lambda: alice.write("alice/child.md", "Child."))
        time.sleep(0.3)
        assert not (drive.path / "alice/child.md").exists()
    assert succeeds(child)


@needs_fork
def test_a_child_neither_releases_a_lock_file_nor_keeps_it_held(tmp_path):
    path = str(tmp_path / "bulk.lock")
    held = locked(path)
    with held:
        assert succeeds(fork(lambda: held.__exit__(None, None, None)))
        with pytest.raises(Busy), locked(path, wait=0):
            pass

    reader, writer = os.pipe()

    def die_holding_it_and_leave_a_child():
        with locked(path):
            fork(lambda: os.read(reader, 1))
            os._exit(0)

    assert succeeds(fork(die_holding_it_and_leave_a_child))
    with locked(path, wait=5):
        os.write(writer, b"x")
    os.close(reader)
    os.close(writer)
