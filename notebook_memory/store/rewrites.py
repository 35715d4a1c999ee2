"""Replace history records by new ones: to compact, to prune, to erase and to adopt. All run under `writing`.

A rewrite takes these steps:

1. Record: the new entries go to `.notebook/history/pending/`, with the `Intent` as the record's first line.
2. Stage: all that needs room goes to `.notebook/tmp/`: the final records, an erase's mark, and the notes' new bytes.
3. Swap the notes, as a commit does.
4. Move the final records into `.notebook/history/`, then remove the records that they supersede.
5. For an erase, begin a new epoch.
6. Remove the pending record.

Each step can be repeated, so after a crash the next writer starts again at step 2: see `resume_rewrite`.
"""

import os
from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import datetime
from types import UnionType
from typing import Any, NamedTuple

from notebook_memory.settings import Settings
from notebook_memory.store import epochs, files
from notebook_memory.store.history import History, chain_of, open_history, record_names
from notebook_memory.store.notebook import Notebook
from notebook_memory.store.paths import UNFINISHED
from notebook_memory.store.records import (
    NAME,
    DamagedRecord,
    Entry,
    Record,
    encode_record,
    in_pieces,
    name_of_piece,
    read_record,
    record_name,
    seq_in_name,
)
from notebook_memory.store.retention import Rename, entries_to_keep
from notebook_memory.store.swaps import Change, Staged, clear_staging

_SMALL_RECORD_BYTES = 64 * 1024


class Intent(NamedTuple):
    """What a rewrite does besides adding its entries. Only the pending record holds it, never history."""

    supersedes: Collection[str] = ()  # the names of the records to remove
    changes: Sequence[Change] | None = None  # None for a rewrite of history alone
    mark: epochs.Mark | None = None  # only an erase has one
    is_joining: bool = False  # whether the entries make one final record, however many they are

    def to_header(self) -> dict[str, Any]:
        """Give the intent as the keys of a record's first line."""
        header: dict[str, Any] = {}
        if self.changes is not None:
            header["apply"] = [_change_to_json(change) for change in self.changes]
            # A key of its own, which a version that does not know it passes over.
            times = {change.path: change.time for change in self.changes if change.time is not None}
            if times:
                header["times"] = times
        if self.mark is not None:
            header["forgotten"] = self.mark
        if self.is_joining:
            header["joining"] = True
        header["supersedes"] = sorted(self.supersedes)
        return header

    @classmethod
    def from_header(cls, header: dict[str, Any]) -> "Intent":
        """Read back what `to_header` gave. Raises ValueError for anything else."""
        rows, times, supersedes = header.get("apply", []), header.get("times", {}), header["supersedes"]
        mark = header.get("forgotten")
        _require_all([rows, supersedes], list)
        _require_all([times, {} if mark is None else mark], dict)
        _require_all(rows, list)
        _require_all(supersedes, str)
        _require_all(times.values(), int | float)
        changes = [_change_from_json(row, times) for row in rows] if "apply" in header else None
        return cls(supersedes=supersedes, changes=changes, mark=mark, is_joining="joining" in header)


def _require_all(values: Iterable[object], kind: type | UnionType) -> None:
    if not all(isinstance(value, kind) for value in values):
        raise ValueError(f"a value is no {kind}")


def _change_to_json(change: Change) -> list[str | None]:
    hex_data = None if change.data is None else change.data.hex()
    return [change.path, change.before, hex_data]


def _change_from_json(row: list[Any], times: dict[str, float]) -> Change:
    path, before, hex_data = row
    _require_all([path], str)
    _require_all([before, hex_data], str | None)
    data = None if hex_data is None else bytes.fromhex(hex_data)
    return Change(path=path, before=before, data=data, time=times.get(path))


def compact(notebook: Notebook, at_least: int = 16) -> None:
    """Join the small records into one, if there are `at_least` of them. No version is lost."""
    folder = notebook.state("history")
    names = record_names(notebook)
    small = [name for name in names if os.lstat(os.path.join(folder, name)).st_size < _SMALL_RECORD_BYTES]
    if len(small) < at_least:
        return
    readable: list[str] = []
    entries: list[Entry] = []
    for name in small:
        try:
            entries += read_record(notebook.state("history", name)).entries
        except DamagedRecord:
            continue  # left where it is, for `doctor` to report
        readable.append(name)
    if len(readable) > 1:
        _rewrite(notebook, entries, Intent(supersedes=readable, is_joining=True))


def prune(notebook: Notebook, settings: Settings, now: datetime, renames: Collection[Rename] = ()) -> int:
    """Drop the versions that the settings no longer keep, and return how many. A damaged path is left as it is."""
    kept: list[Entry] = []
    pruned_paths: set[str] = set()
    dropped = 0
    with open_history(notebook) as history:
        recorded = history.by_path()
        keeping = entries_to_keep(recorded, settings, now, renames)
        for path, entries in recorded.items():
            commits = {entry.commit for entry in keeping[path]}
            if len(commits) == len(entries):
                continue
            try:
                kept += _chain_of_commits(history, path, commits)
            except DamagedRecord:
                continue
            pruned_paths.add(path)
            dropped += len(entries) - len(commits)
    if pruned_paths:
        _replace_history_of(notebook, pruned_paths, kept, Intent())
        with open_history(notebook):
            pass  # opening it takes those versions out of the cache's mirror too
    return dropped


def _chain_of_commits(history: History, path: str, commits: set[str]) -> list[Entry]:
    """Store afresh a path's versions from these commits, so that none is a delta on one that goes."""
    return chain_of((entry, data) for entry, data in history.versions(path) if entry.commit in commits)


def erase(
    notebook: Notebook,
    changes: Sequence[Change],
    paths: Collection[str],
    kept: list[Entry],
    erased: epochs.Erased,
    *,
    salvage: Callable[[str], None] | None = None,
) -> list[Change]:
    """Change files with no record of what they held, replace the history of `paths` by `kept`, and begin a new epoch.

    The notebook's `Marks` know what was `erased` from then on. `salvage` is first given a folder to fill with what this
    machine's cache may keep. Returns the changes that an editor's save got in the way of.
    """
    with files.storage_errors(notebook.label):
        mark = epochs.Marks(notebook).new_mark(erased, _last_seq(notebook))
        epochs.drop_salvage(notebook)
        if salvage:
            salvage(epochs.salvage_folder(notebook, mark))
        return _replace_history_of(notebook, paths, kept, Intent(changes=changes, mark=mark))


def purge_returned(notebook: Notebook) -> None:
    """Take erased entries out of the records that have brought them back, as a sync tool may from another machine."""
    with open_history(notebook) as history:
        has_any = bool(history.returned_records())
    if has_any:
        _replace_history_of(notebook, (), [], Intent())


def adopt(notebook: Notebook, changes: Sequence[Change], entries: list[Entry]) -> list[Change]:
    """Write notes that bring their own history, which goes after all that is recorded.

    Returns the changes that did not go in.
    """
    last_seq = _last_seq(notebook)
    renumbered = [entry._replace(seq=entry.seq + last_seq) for entry in entries]
    with files.storage_errors(notebook.label):
        return _rewrite(notebook, renumbered, Intent(changes=changes))


def _last_seq(notebook: Notebook) -> int:
    return max((seq_in_name(name) for name in record_names(notebook)), default=0)


def is_rewrite(record: Record) -> bool:
    """Tell the pending record of a rewrite from that of a commit."""
    return "supersedes" in record.header


def resume_rewrite(notebook: Notebook, name: str, record: Record) -> None:
    """Finish the rewrite whose pending record a crash left under `name`.

    Raises DamagedRecord if its intent cannot be read. The record then stays, since it may be a forget that has begun.
    """
    try:
        intent = Intent.from_header(record.header)
    except ValueError:
        path = notebook.state("history", "pending", name)
        raise DamagedRecord(f"{path} is damaged; remove it, and repeat the last forget or import") from None
    rewrite = _Rewrite(name=name, entries=record.entries, intent=intent)
    staged = _stage(notebook, rewrite)
    missed = _finish(notebook, rewrite, staged, resuming=True)
    if missed and intent.mark is not None:
        # An editor got in the way of an erase, and its caller is gone. This file has searches say so.
        files.replace_file(notebook.state(UNFINISHED), b"")


class _Rewrite(NamedTuple):
    name: str  # of the pending record, and of the last of the final ones
    entries: list[Entry]
    intent: Intent

    def final_records(self) -> dict[str, list[Entry]]:
        """Return the entries of each record that it adds to history, by name. They are the same after a crash."""
        if not self.entries:
            return {}
        *earlier, last = [self.entries] if self.intent.is_joining else in_pieces(self.entries)
        records = {name_of_piece(self.name, number, piece[-1].seq): piece for number, piece in enumerate(earlier, 1)}
        return records | {self.name: last}


def _replace_history_of(notebook: Notebook, paths: Collection[str], kept: list[Entry], intent: Intent) -> list[Change]:
    """Supersede every record that mentions one of `paths`, and carry over its entries for other paths."""
    with open_history(notebook) as history:
        names = history.records_of(paths) | history.returned_records()
        others = [entry for entry in history.in_records(sorted(names)) if entry.path not in paths]
    return _rewrite(notebook, others + kept, intent._replace(supersedes=names))


def _rewrite(notebook: Notebook, entries: list[Entry], intent: Intent) -> list[Change]:
    """Take all the steps, and return the changes that did not go in."""
    entries = sorted(entries, key=lambda entry: (entry.seq, entry.commit))
    # The next commit counts on from the last record's name, so that number must not fall when entries are dropped.
    superseded_seqs = [seq_in_name(name) for name in intent.supersedes]
    own_seqs = [entry.seq for entry in entries]
    name = record_name(max([0, *superseded_seqs, *own_seqs]))
    rewrite = _Rewrite(name=name, entries=entries, intent=intent)
    pending = os.path.join(notebook.state_folder("history", "pending"), name)
    try:
        files.write_synced(pending, encode_record(entries, intent.to_header()))
        files.sync_folder(os.path.dirname(pending))
        staged = _stage(notebook, rewrite)
    except BaseException:
        files.remove(pending)
        clear_staging(notebook)
        raise
    return _finish(notebook, rewrite, staged, resuming=False)


def _stage(notebook: Notebook, rewrite: _Rewrite) -> Staged:
    """Take step 2. Whatever needs room comes first, so that a full disk changes nothing."""
    staging = notebook.state_folder("tmp")
    for name, entries in rewrite.final_records().items():
        files.write_synced(os.path.join(staging, name), encode_record(entries))
    if rewrite.intent.mark is not None:
        epochs.stage_mark(notebook, staging, rewrite.intent.mark)
    return Staged(notebook, rewrite.intent.changes or ())


def _finish(notebook: Notebook, rewrite: _Rewrite, staged: Staged, *, resuming: bool) -> list[Change]:
    """Take steps 3 to 6, and return the changes that did not go in."""
    changes = rewrite.intent.changes or ()
    done = set(staged.apply(changes, resuming=resuming))
    staged.flush()

    history_folder = notebook.state("history")
    for name in rewrite.final_records():
        files.move_into_place(notebook.state("tmp", name), os.path.join(history_folder, name))
        files.sync_folder(history_folder)
    for old_name in sorted(rewrite.intent.supersedes):
        if NAME.fullmatch(old_name):  # anyone with the drive can write a pending record
            files.remove(os.path.join(history_folder, old_name))
    if rewrite.intent.mark is not None:
        epochs.begin_epoch(notebook, rewrite.name, rewrite.intent.mark)
    files.sync_folder(history_folder)

    files.remove(notebook.state("history", "pending", rewrite.name))
    files.sync_folder(notebook.state("history", "pending"))
    clear_staging(notebook)
    return [change for change in changes if change not in done]
