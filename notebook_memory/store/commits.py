"""The one way to change files: record as pending, apply, mark done. The next writer finishes what a crash left."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from itertools import groupby

from notebook_memory.errors import Conflict
from notebook_memory.notes.document import version_of
from notebook_memory.store import files
from notebook_memory.store.history import History, open_history, record_names
from notebook_memory.store.notebook import Notebook
from notebook_memory.store.paths import UNFINISHED
from notebook_memory.store.records import (
    NAME,
    DamagedRecord,
    Entry,
    content_of,
    encode_record,
    read_record,
    record_name,
    with_content,
)
from notebook_memory.store.rewrites import compact, finish_rewrite
from notebook_memory.store.swaps import Change, Staged, clear_staging

SEEN = "seen"  # the verb for a version that was found on disk rather than written
_MAX_LOOSE_RECORDS = 200
_BATCH_PATHS = 2000


@dataclass(frozen=True)
class Commit:
    verb: str
    changes: Sequence[Change]
    who: str | None
    at: datetime
    why: str = ""  # a source or a run; never text from a note, since forget does not look here for it
    run: str | None = None
    id: str = field(default_factory=lambda: os.urandom(6).hex())


@contextmanager
def writing(notebook: Notebook, owner: str | None, role: str) -> Iterator[None]:
    """Hold the notebook's lock, with nothing left pending."""
    with notebook.lock(owner, role) as outermost:
        if outermost:
            with files.storage_errors(notebook.label):
                _recover(notebook)
        yield


def pending_names(notebook: Notebook) -> list[str]:
    return [name for name in files.names_in(notebook.state("history", "pending")) if NAME.fullmatch(name)]


def commit(notebook: Notebook, one: Commit) -> None:
    done = commit_all(notebook, [one])[0]
    if missed := [change for change in one.changes if change not in done]:
        raise Conflict(f"{notebook.prefix}{missed[0].path} changed meanwhile; read it again and repeat the change")


def commit_in_batches(notebook: Notebook, commits: Sequence[Commit]) -> list[list[Change]]:
    """In order, many to a record. For each commit, the changes that went in."""
    done: list[list[Change]] = []
    batch: list[Commit] = []
    paths: set[str] = set()
    for one in commits:
        own = {change.path for change in one.changes}
        if batch and (len(paths) > _BATCH_PATHS or paths & own):
            done += commit_all(notebook, batch)
            batch, paths = [], set()
        batch.append(one)
        paths |= own
    return done + commit_all(notebook, batch) if batch else done


def commit_all(notebook: Notebook, commits: Sequence[Commit]) -> list[list[Change]]:
    """Apply commits that share no path, under `writing`. For each, the changes that went in."""
    with files.storage_errors(notebook.prefix + commits[0].changes[0].path):
        names = record_names(notebook)
        if len(names) > _MAX_LOOSE_RECORDS:
            compact(notebook, at_least=_MAX_LOOSE_RECORDS // 2)
        entries, ready = _entries(notebook, commits, int(names[-1][:12]) if names else 0)
        if not entries:
            return [[] for _ in commits]
        name = record_name(entries[-1].seq)
        pending = os.path.join(notebook.state_folder("history", "pending"), name)
        try:
            staged = Staged(notebook, [change for changes in ready.values() for change in changes])
            files.write_synced(pending, encode_record(entries))
            files.sync_folder(os.path.dirname(pending))
        except BaseException:
            files.remove(pending)
            clear_staging(notebook)
            raise
        try:
            done = {commit_id: staged.apply(changes) for commit_id, changes in ready.items()}
        except OSError:
            # A refused write must not come back later: record only what did go in.
            done = {key: [c for c in changes if _is_at(notebook, c)] for key, changes in ready.items()}
            _mark_done(notebook, name, entries, done)
            raise
        staged.flush()
        _mark_done(notebook, name, entries, done)
    return [done.get(one.id, []) for one in commits]


def _is_at(notebook: Notebook, change: Change) -> bool:
    return notebook.bytes_at(change.path) == change.data


def _entries(notebook: Notebook, commits: Sequence[Commit], seq: int) -> tuple[list[Entry], dict[str, list[Change]]]:
    """The record's entries, and the changes to apply. A commit with an outdated change is left out whole."""
    entries: list[Entry] = []
    ready = {}
    with ExitStack() as stack:
        needs_history = any(change.before for one in commits for change in one.changes)
        history = stack.enter_context(open_history(notebook)) if needs_history else None
        for one in commits:
            blank = Entry(one.id, seq + 2, one.at.isoformat(), one.who, one.verb, one.why, one.run, "", None, None)
            seen, own = [], []
            for change in one.changes:
                last = history.latest(change.path) if history and change.before else None
                if one.verb == SEEN:
                    old = _content_if_whole(history, last)
                else:
                    old = notebook.bytes_at(change.path)
                    if (None if old is None else version_of(old)) != change.before:
                        break
                    if old is not None and (not last or last.after != change.before):
                        found = Entry(f"{one.id}-0", seq + 1, blank.at, None, SEEN, "", None, change.path, None, None)
                        last = with_content(found._replace(before=last and last.after, after=change.before), old)
                        seen.append(last)
                entry = blank._replace(path=change.path, before=change.before, after=change.after)
                own.append(with_content(entry, change.data, last, old))
            else:
                entries += seen + own
                seq += 2
                if one.verb != SEEN:
                    ready[one.id] = list(one.changes)
    return entries, ready


def _content_if_whole(history: History | None, entry: Entry | None) -> bytes | None:
    try:
        return history.content(entry.path, entry.after) if history and entry and entry.after else None
    except DamagedRecord:
        return None  # the new version is then stored whole


def _mark_done(notebook: Notebook, name: str, entries: list[Entry], done: dict[str, list[Change]]) -> None:
    pending, final = notebook.state("history", "pending", name), notebook.state("history", name)
    applied = {(commit_id, change.path) for commit_id, changes in done.items() for change in changes}
    kept = [entry for entry in entries if entry.verb == SEEN or (entry.commit, entry.path) in applied]
    if len(kept) == len(entries):
        files.move_into_place(pending, final)
        files.sync_folder(os.path.dirname(final))
    else:
        if kept:
            files.replace_file(final, encode_record(kept))
        files.remove(pending)
    clear_staging(notebook)


def _recover(notebook: Notebook) -> None:
    clear_staging(notebook)
    for name in pending_names(notebook):
        pending = notebook.state("history", "pending", name)
        try:
            intent, entries = read_record(pending)
        except DamagedRecord:
            files.remove(pending)  # torn while it was written, so nothing of it was applied
            continue
        if "supersedes" in intent:
            if finish_rewrite(notebook, name, intent, entries) and "forgotten" in intent:
                files.replace_file(notebook.state(UNFINISHED), b"")
            continue
        commits = _changes_in(notebook, entries)
        staged = Staged(notebook, [change for changes in commits.values() for change in changes])
        done = {commit_id: staged.apply(changes, resuming=True) for commit_id, changes in commits.items()}
        staged.flush()
        _mark_done(notebook, name, entries, done)


def _changes_in(notebook: Notebook, entries: list[Entry]) -> dict[str, list[Change]]:
    found = {entry.after: content_of(entry) for entry in entries if entry.after and not entry.base}
    with open_history(notebook) as history:

        def data(entry: Entry) -> bytes | None:
            if not entry.base:
                return found.get(entry.after or "")
            return content_of(entry, found.get(entry.base) or history.content(entry.path, entry.base))

        written = groupby((entry for entry in entries if entry.verb != SEEN), key=lambda entry: entry.commit)
        return {key: [Change(entry.path, entry.before, data(entry)) for entry in group] for key, group in written}
