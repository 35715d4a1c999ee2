"""Change files and record it in history. A commit takes four steps, and each is on disk before the next begins:

1. Stage: the new bytes go to `.notebook/tmp/`.
2. Record: the commit's entries go to `.notebook/history/pending/`.
3. Swap: each file is replaced, if it is still at the version that its change was made for.
4. Mark done: the record moves up into `.notebook/history/`.

A crash before the record is whole has changed no note. From then on the record holds all that is needed, so the next
writer stages the bytes again from it and repeats steps 3 and 4: see `_recover`.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import chain, groupby

from notebook_memory.errors import Conflict
from notebook_memory.notes.document import version_of
from notebook_memory.store import files
from notebook_memory.store.history import History, open_history, record_names
from notebook_memory.store.notebook import Notebook
from notebook_memory.store.records import (
    FOUND_BY_A_WRITE,
    NAME,
    DamagedRecord,
    Entry,
    content_of,
    encode_record,
    in_pieces,
    read_record,
    record_name,
    seq_in_name,
    with_content,
)
from notebook_memory.store.records import SEEN as SEEN
from notebook_memory.store.respelling import respellings_in
from notebook_memory.store.rewrites import compact, is_rewrite, resume_rewrite
from notebook_memory.store.swaps import Change, Staged, clear_staging

_MAX_LOOSE_RECORDS = 200
_BATCH_PATHS = 2000
_SEQS_PER_COMMIT = 2  # the first is for the outside edits that the commit finds, the second for the commit itself

_ChangesByCommit = dict[str, list[Change]]  # keyed by the commit's id


@dataclass(frozen=True)
class Commit:
    """Changes that belong together, with who made them, when and why.

    A commit with the verb `SEEN` touches no file: it only tells history what is on disk already.
    """

    verb: str
    changes: Sequence[Change]
    who: str | None
    at: datetime
    why: str = ""  # a source or a run; never text from a note, since forget does not look here for it
    run: str | None = None
    id: str = field(default_factory=lambda: os.urandom(6).hex())


@contextmanager
def writing(notebook: Notebook, owner: str | None, role: str, *, may_create: bool = True) -> Iterator[None]:
    """Hold the notebook's lock, after finishing whatever a crash left pending. Calls may be nested."""
    with notebook.lock(owner, role, may_create=may_create) as outermost:
        if outermost:
            with files.storage_errors(notebook.label):
                _recover(notebook)
        yield


def was_found_by_a_write(commit_id: str) -> bool:
    """Tell the edits by hand that a write came upon from those that a scan of the notebook recorded."""
    return commit_id.endswith(FOUND_BY_A_WRITE)


def record_found(notebook: Notebook, changes: Sequence[Change], at: datetime) -> None:
    """Tell history of versions on disk that a write depends on and does not change, under `writing`."""
    found = Commit(SEEN, changes, who=None, at=at)
    commit_all(notebook, [replace(found, id=found.id + FOUND_BY_A_WRITE)])


def pending_names(notebook: Notebook) -> list[str]:
    """List the records that a writer has begun and not finished, oldest first."""
    return [name for name in files.names_in(notebook.state("history", "pending")) if NAME.fullmatch(name)]


def commit(notebook: Notebook, one: Commit) -> None:
    """Apply one commit, under `writing`. Raises Conflict if any of its changes did not go in."""
    [done] = commit_all(notebook, [one])
    missed = [change for change in one.changes if change not in done]
    if missed:
        raise Conflict(f"{notebook.prefix}{missed[0].path} changed meanwhile; read it again and repeat the change")


def commit_in_batches(notebook: Notebook, commits: Sequence[Commit]) -> list[list[Change]]:
    """Apply commits in order, many to a record, under `writing`. Returns, for each, the changes that went in."""
    done: list[list[Change]] = []
    for batch in _batches(commits):
        done += commit_all(notebook, batch)
    return done


def _batches(commits: Sequence[Commit]) -> Iterator[list[Commit]]:
    """Cut the commits, in order, into groups that are of a bounded size and touch no path twice."""
    batch: list[Commit] = []
    batch_paths: set[str] = set()
    for one in commits:
        paths = {change.path for change in one.changes}
        is_full = len(batch_paths) > _BATCH_PATHS
        if is_full or paths & batch_paths:
            yield batch
            batch = []
            batch_paths = set()
        batch.append(one)
        batch_paths |= paths
    if batch:
        yield batch


def commit_all(notebook: Notebook, commits: Sequence[Commit]) -> list[list[Change]]:
    """Apply commits that share no path, under `writing`.

    They go into one record, unless all they do is tell history of very many notes on disk.
    Returns, for each commit, the changes that went in. A commit with an outdated change is left out whole.
    Raises StorageError if the disk refuses.
    """
    first_path = commits[0].changes[0].path
    with files.storage_errors(notebook.prefix + first_path):
        names = record_names(notebook)
        if len(names) > _MAX_LOOSE_RECORDS:
            compact(notebook, at_least=_MAX_LOOSE_RECORDS // 2)
        last_seq = seq_in_name(names[-1]) if names else 0
        entries, to_apply = _draft_record(notebook, commits, last_seq)
        if not entries:
            return [[] for _ in commits]
        # What was only found need not go in at one moment, unless it has a removal, which may be half of a rename.
        may_be_cut = not to_apply and all(entry.after for entry in entries)
        done: _ChangesByCommit = {}
        for piece in in_pieces(entries) if may_be_cut else [entries]:
            done |= _take_steps(notebook, piece, to_apply)
    return [done.get(one.id, []) for one in commits]


def _take_steps(notebook: Notebook, entries: list[Entry], to_apply: _ChangesByCommit) -> _ChangesByCommit:
    """Take the four steps for one record, and return the changes that went in."""
    name = record_name(entries[-1].seq)
    staged = _stage_and_record(notebook, name, entries, to_apply)
    try:
        done = {commit_id: staged.apply(changes) for commit_id, changes in to_apply.items()}
    except OSError:
        # A refused write must not come back later: record only what did go in.
        _mark_done(notebook, name, entries, _found_on_disk(notebook, to_apply))
        raise
    staged.flush()
    _mark_done(notebook, name, entries, done)
    return done


def _stage_and_record(notebook: Notebook, name: str, entries: list[Entry], to_apply: _ChangesByCommit) -> Staged:
    """Take steps 1 and 2. If either fails, nothing is left for the next writer to finish."""
    pending = os.path.join(notebook.state_folder("history", "pending"), name)
    try:
        staged = _stage(notebook, to_apply)
        files.write_synced(pending, encode_record(entries))
        files.sync_folder(os.path.dirname(pending))
    except BaseException:
        files.remove(pending)
        clear_staging(notebook)
        raise
    return staged


def _stage(notebook: Notebook, to_apply: _ChangesByCommit) -> Staged:
    return Staged(notebook, list(chain.from_iterable(to_apply.values())))


def _found_on_disk(notebook: Notebook, to_apply: _ChangesByCommit) -> _ChangesByCommit:
    done: _ChangesByCommit = {}
    for commit_id, changes in to_apply.items():
        done[commit_id] = [change for change in changes if notebook.bytes_at(change.path) == change.data]
    return done


def _mark_done(notebook: Notebook, name: str, entries: list[Entry], done: _ChangesByCommit) -> None:
    """Take step 4, leaving out of history the entries whose change did not go in."""
    pending = notebook.state("history", "pending", name)
    final = notebook.state("history", name)
    applied: set[tuple[str, str]] = set()
    for commit_id, changes in done.items():
        applied.update((commit_id, change.path) for change in changes)
    kept = [entry for entry in entries if entry.verb == SEEN or (entry.commit, entry.path) in applied]
    if len(kept) == len(entries):
        files.move_into_place(pending, final)
        files.sync_folder(os.path.dirname(final))
    else:
        if kept:
            files.replace_file(final, encode_record(kept))
        files.remove(pending)
    clear_staging(notebook)


def _draft_record(notebook: Notebook, commits: Sequence[Commit], last_seq: int) -> tuple[list[Entry], _ChangesByCommit]:
    """Work out the record's entries, and the changes to apply. A commit with an outdated change is left out whole."""
    entries: list[Entry] = []
    to_apply: _ChangesByCommit = {}
    all_changes = chain.from_iterable(one.changes for one in commits)
    needs_history = any(change.before for change in all_changes)
    seq = last_seq + _SEQS_PER_COMMIT
    with ExitStack() as stack:
        history = stack.enter_context(open_history(notebook)) if needs_history else None
        for one in commits:
            if one.verb == SEEN:
                entries += _entries_of_seen(history, one, seq)
            else:
                written = _entries_of_write(notebook, history, one, seq)
                if written is None:
                    continue
                entries += written
                to_apply[one.id] = list(one.changes)
            seq += _SEQS_PER_COMMIT
    return entries, to_apply


def _entries_of_write(notebook: Notebook, history: History | None, one: Commit, seq: int) -> list[Entry] | None:
    """Return None if a file is not at the version that its change was made for, or is another notebook's by now.

    A version that history lacks, because someone edited the file by hand, is recorded first so that it is not lost.
    """
    outside_edits: list[Entry] = []
    own: list[Entry] = []
    at = one.at.isoformat()
    respelled = {move.arrival.path for move in respellings_in(notebook, one.changes)}
    for change in one.changes:
        previous = _previous_entry(history, change)
        old = None if change.path in respelled else notebook.bytes_at(change.path)
        version_on_disk = None if old is None else version_of(old)
        if version_on_disk != change.before or change.path.startswith(notebook.without):
            return None
        recorded_version = previous.after if previous else None
        if old is not None and recorded_version != version_on_disk:
            outside_edit = Entry(
                commit=one.id + FOUND_BY_A_WRITE,
                seq=seq - 1,
                at=at,
                who=None,
                verb=SEEN,
                why="",
                run=None,
                path=change.path,
                before=recorded_version,
                after=version_on_disk,
            )
            previous = with_content(outside_edit, old)
            outside_edits.append(previous)
        own.append(with_content(_entry_of(one, change, seq, at), change.data, previous, old))
    return outside_edits + own


def _entries_of_seen(history: History | None, one: Commit, seq: int) -> list[Entry]:
    """The files hold the new versions already, so the old bytes for a delta come from history."""
    entries = []
    at = one.at.isoformat()
    for change in one.changes:
        previous = _previous_entry(history, change)
        old = _content_unless_damaged(history, previous)
        entries.append(with_content(_entry_of(one, change, seq, at), change.data, previous, old))
    return entries


def _entry_of(one: Commit, change: Change, seq: int, at: str) -> Entry:
    return Entry(
        commit=one.id,
        seq=seq,
        at=at,
        who=one.who,
        verb=one.verb,
        why=one.why,
        run=one.run,
        path=change.path,
        before=change.before,
        after=change.after,
    )


def _previous_entry(history: History | None, change: Change) -> Entry | None:
    return history.latest(change.path) if history and change.before else None


def _content_unless_damaged(history: History | None, entry: Entry | None) -> bytes | None:
    if not (history and entry and entry.after):
        return None
    try:
        return history.content(entry.path, entry.after)
    except DamagedRecord:
        return None  # the new version is then stored whole


def _recover(notebook: Notebook) -> None:
    """Finish each record that a crashed writer left pending."""
    clear_staging(notebook)
    for name in pending_names(notebook):
        pending = notebook.state("history", "pending", name)
        try:
            record = read_record(pending)
        except DamagedRecord:
            files.remove(pending)  # torn while it was written, so nothing of it was applied
            continue
        if is_rewrite(record):
            resume_rewrite(notebook, name, record)
        else:
            _resume_commits(notebook, name, record.entries)


def _resume_commits(notebook: Notebook, name: str, entries: list[Entry]) -> None:
    to_apply = _changes_in(notebook, entries)
    staged = _stage(notebook, to_apply)
    done = {commit_id: staged.apply(changes, resuming=True) for commit_id, changes in to_apply.items()}
    staged.flush()
    _mark_done(notebook, name, entries, done)


def _changes_in(notebook: Notebook, entries: list[Entry]) -> _ChangesByCommit:
    """Turn a pending record's entries back into the changes that they were drafted from."""
    stored_whole = {entry.after: content_of(entry) for entry in entries if entry.after and not entry.base}
    written = [entry for entry in entries if entry.verb != SEEN]
    to_apply: _ChangesByCommit = {}
    with open_history(notebook) as history:
        for commit_id, group in groupby(written, key=lambda entry: entry.commit):
            to_apply[commit_id] = [
                Change(path=entry.path, before=entry.before, data=_new_bytes(history, entry, stored_whole))
                for entry in group
            ]
    return to_apply


def _new_bytes(history: History, entry: Entry, stored_whole: dict[str, bytes]) -> bytes | None:
    if entry.base:
        # The base may be an outside edit in this same record, which history does not hold yet.
        base = stored_whole.get(entry.base) or history.content(entry.path, entry.base)
        return content_of(entry, base)
    return stored_whole[entry.after] if entry.after else None
