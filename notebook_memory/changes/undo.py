"""Reverse a run, or one commit. Each reversal is a new commit, so history keeps both."""

from dataclasses import dataclass, field
from itertools import groupby

from notebook_memory.changes import saving
from notebook_memory.errors import InvalidInput
from notebook_memory.notes.document import Document, version_of
from notebook_memory.reading.view import View, parse
from notebook_memory.store.commits import SEEN, Commit, commit_in_batches
from notebook_memory.store.history import History, open_history
from notebook_memory.store.paths import STATE
from notebook_memory.store.records import DamagedRecord, Entry
from notebook_memory.store.swaps import Change


@dataclass(frozen=True)
class Undone:
    """What reversing a run or a commit did.

    Attributes:
        id: The run or commit that was reversed.
        restored: The notes that are back at their version from before it.
        removed: The notes that it had created, and that are gone again.
        skipped: What was left as it is. Each names a path and says why.
        notices: What the caller should know about the call.
    """

    id: str
    restored: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)


def has_run(view: View, run: str) -> bool:
    """Tell whether this notebook's history has a run or a commit with this id."""
    with open_history(view.notebook) as history:
        return bool(history.in_run(run))


def was_undone(view: View, run: str) -> bool:
    """Tell whether this notebook's history has an undo of this run."""
    with open_history(view.notebook) as history:
        return history.has_undone(run)


def undo(view: View, run: str, outcome: Undone) -> None:
    """Reverse a run's commits in one notebook, last first, and add what happened to `outcome`.

    A commit is skipped whole if any of its notes has changed since.
    """
    with saving.changing(view):
        reversals = _reversals(view, run, outcome)
        done = commit_in_batches(view.notebook, reversals)
        paths: list[str] = []
        for reversal, applied in zip(reversals, done, strict=True):
            _report(view, reversal, applied, outcome)
            paths += [change.path for change in applied]
        if digest_changes := saving.digest_update(view, paths):
            saving.save(view, "undo", digest_changes, run)
        saving.reindex(view, paths)


def _reversals(view: View, run: str, outcome: Undone) -> list[Commit]:
    """A commit that reverses each of the run's. Those that history cannot reverse go into `outcome.skipped`."""
    reversals = []
    with open_history(view.notebook) as history:
        for _, group in groupby(reversed(history.in_run(run)), key=lambda entry: entry.commit):
            entries = list(group)
            if _is_withheld(view, history, entries):
                continue
            try:
                changes = [_reversed(history, entry) for entry in entries]
            except DamagedRecord:
                outcome.skipped.append(f"{view.shown(entries[-1].path)}: the version before is no longer in history")
                continue
            if not all(change.data is None or _as_note(change.data) for change in changes):
                outcome.skipped.append(
                    f"{view.shown(entries[-1].path)}: the version before is no text; restore an earlier one"
                )
                continue
            if entries[0].verb == "move":
                changes = _keeping_dates(view, changes)
            changes = [saving.keeping_others_dates(view, change) for change in changes]
            reversals.append(Commit("undo", changes, who=view.caller, at=view.now, why=run))
    return reversals


def _is_withheld(view: View, history: History, entries: list[Entry]) -> bool:
    """Whether the commit touched a version that the caller may not see."""
    if not view.caller:
        return False
    try:
        for entry in entries:
            for version in (entry.before, entry.after):
                document = _as_note(history.content(entry.path, version)) if version else None
                if document and not view.sees(document):
                    return True
    except DamagedRecord:
        return False  # so that it is reported as skipped
    return False


def _as_note(data: bytes) -> Document | None:
    """History also has what was saved over a note and is no text."""
    try:
        return parse(data)
    except InvalidInput:
        return None


def _reversed(history: History, entry: Entry) -> Change:
    """The change that takes one entry back. Raises DamagedRecord if history lacks the version before it."""
    if entry.before:
        return Change(entry.path, entry.after, history.content(entry.path, entry.before))
    if entry.verb == SEEN:
        raise DamagedRecord("a note that was only found has no version before")
    return Change(entry.path, entry.after, None)


def _keeping_dates(view: View, changes: list[Change]) -> list[Change]:
    """Taking a move back states nothing anew either. The note that returns has the time of the file that goes."""
    moved_to = [change.path for change in changes if change.data is None]
    kept = []
    for change in changes:
        present = next(view.readable([change.path] if change.before else moved_to), None)
        kept.append(saving.keeping_date(change, present) if present else change)
    return kept


def _report(view: View, reversal: Commit, applied: list[Change], outcome: Undone) -> None:
    """Add one reversal to the outcome, which speaks only of notes and not of the files in review."""
    for change in applied:
        if change.path.startswith(STATE):
            continue
        if change.data is None:
            outcome.removed.append(view.shown(change.path))
        else:
            outcome.restored.append(view.shown(change.path))
    is_about_notes = not reversal.changes[0].path.startswith(STATE)
    if is_about_notes and len(applied) < len(reversal.changes):
        outcome.skipped.append(_why_skipped(view, reversal))


def _why_skipped(view: View, reversal: Commit) -> str:
    changes = reversal.changes
    on_disk = {change.path: _version_on_disk(view, change.path) for change in changes}
    if all(on_disk[change.path] == change.after for change in changes):
        return f"{view.shown(changes[-1].path)}: already undone"
    edited = next((change for change in changes if on_disk[change.path] != change.before), changes[0])
    return f"{view.shown(edited.path)}: changed since, so left as it is"


def _version_on_disk(view: View, path: str) -> str | None:
    data = view.notebook.bytes_at(path)
    return None if data is None else version_of(data)
