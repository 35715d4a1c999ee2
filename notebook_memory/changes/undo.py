"""Reverse a run, or one commit."""

from dataclasses import dataclass, field
from itertools import groupby

from notebook_memory.changes import saving
from notebook_memory.notes.document import version_of
from notebook_memory.reading.view import View, parse
from notebook_memory.store.commits import SEEN, Commit, commit_in_batches
from notebook_memory.store.history import History, open_history
from notebook_memory.store.paths import STATE
from notebook_memory.store.records import DamagedRecord, Entry
from notebook_memory.store.swaps import Change


@dataclass(frozen=True)
class Undone:
    id: str
    restored: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)  # each names a path and why
    notices: list[str] = field(default_factory=list)


def _visible(view: View, history: History, entries: list[Entry]) -> bool:
    versions = ((entry.path, version) for entry in entries for version in (entry.before, entry.after) if version)
    try:
        return not view.caller or all(view.sees(parse(history.content(*version))) for version in versions)
    except DamagedRecord:
        return True  # reported as skipped


def was_undone(view: View, run: str) -> bool:
    with open_history(view.notebook) as history:
        return history.has_undone(run)


def has_run(view: View, run: str) -> bool:
    with open_history(view.notebook) as history:
        return bool(history.in_run(run))


def undo(view: View, run: str, outcome: Undone) -> None:
    with saving.changing(view):
        commits = []
        with open_history(view.notebook) as history:
            for _, group in groupby(reversed(history.in_run(run)), key=lambda entry: entry.commit):
                if _visible(view, history, entries := list(group)):
                    try:
                        changes = [_reversed(history, entry) for entry in entries]
                    except DamagedRecord:
                        outcome.skipped.append(
                            f"{view.shown(entries[-1].path)}: the version before is no longer in history"
                        )
                    else:
                        commits.append(Commit("undo", changes, view.caller, view.now, run))
        done = commit_in_batches(view.notebook, commits)
        for one, applied in zip(commits, done, strict=True):
            for change in (change for change in applied if not change.path.startswith(STATE)):
                (outcome.removed if change.data is None else outcome.restored).append(view.shown(change.path))
            if len(applied) < len(one.changes) and not one.changes[0].path.startswith(STATE):
                outcome.skipped.append(_why_skipped(view, one))
        paths = [change.path for applied in done for change in applied]
        if stale := saving.digest_update(view, paths):
            saving.save(view, "undo", stale, run)
        saving.reindex(view, paths)


def _reversed(history: History, entry: Entry) -> Change:
    if entry.verb == SEEN and not entry.before:
        raise DamagedRecord("a note that was only found has no version before")
    return Change(entry.path, entry.after, history.content(entry.path, entry.before) if entry.before else None)


def _why_skipped(view: View, one: Commit) -> str:
    now = {change: view.notebook.bytes_at(change.path) for change in one.changes}
    if all(data == change.data for change, data in now.items()):
        return f"{view.shown(one.changes[-1].path)}: already undone"
    edited = (c.path for c, data in now.items() if (None if data is None else version_of(data)) != c.before)
    return f"{view.shown(next(edited, one.changes[0].path))}: changed since, so left as it is"
