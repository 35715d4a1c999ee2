"""Bring one notebook's index, history and pack up to date."""

import os
from collections.abc import Collection
from dataclasses import dataclass, field

from notebook_memory.changes.saving import changing
from notebook_memory.errors import NotebookError, StorageError
from notebook_memory.index.merging import merge_segments
from notebook_memory.index.pack import write_pack
from notebook_memory.index.scanning import Reread
from notebook_memory.index.snapshot import Snapshot
from notebook_memory.reading.notices import notices_of
from notebook_memory.reading.view import View
from notebook_memory.reading.visibility import count_notes
from notebook_memory.results import Progress
from notebook_memory.store.commits import SEEN, Commit, commit_in_batches
from notebook_memory.store.files import storage_errors
from notebook_memory.store.history import open_history
from notebook_memory.store.paths import STATE
from notebook_memory.store.rewrites import compact, prune
from notebook_memory.store.swaps import Change

_BATCH_BYTES = 8 << 20


@dataclass
class Synced:
    notebooks: int = 0
    notes: int = 0
    indexed: int = 0  # notes that were new or changed
    recorded: int = 0  # edits by hand that went into history
    notices: list[str] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)  # notebook -> why

    def include(self, other: "Synced") -> None:
        self.notebooks += other.notebooks
        self.notes += other.notes
        self.indexed += other.indexed
        self.recorded += other.recorded
        self.notices += (notice for notice in other.notices if notice not in self.notices)


def keeps_state(view: View) -> bool:
    """A guest waits for its first write."""
    return view.writable and (bool(view.notebook.drive) or view.notebook.identity() is not None)


def _unrecorded(view: View, snapshot: Snapshot, paths: Collection[str] | None) -> dict[str, str | None]:
    """The paths at which index and history differ, each with the version that history ends on."""
    with open_history(view.notebook) as history:
        if paths is None:
            recorded, indexed = history.latest_versions(), snapshot.versions()
            paths = [path for path in recorded.keys() | indexed.keys() if recorded.get(path) != indexed.get(path)]
        else:
            recorded = {path: last.after for path in paths if (last := history.latest(path))}
            paths = [path for path in paths if recorded.get(path) != snapshot.version(path)]
    return {path: recorded.get(path) for path in sorted(paths) if not path.startswith(STATE)}


def record_hand_edits(view: View, paths: Collection[str] | None = None) -> int:
    if not keeps_state(view) or not view.healing(lambda: _unrecorded(view, view.stored_snapshot(), paths)):
        return 0
    count = 0
    with changing(view):
        snapshot = view.stored_snapshot()
        changes: list[Change] = []
        size = 0
        for path, before in _unrecorded(view, snapshot, paths).items():
            try:
                change = Change(path, before, view.notebook.bytes_at(path))
            except NotebookError:
                continue  # unreadable is not deleted; the scan reports it
            if change.after != before and (change.data is None or snapshot.find(path)):
                changes.append(change)
                size += len(change.data or b"")
            if size > _BATCH_BYTES:
                count += _record(view, changes)
                changes, size = [], 0
        return count + _record(view, changes)


def _record(view: View, changes: list[Change]) -> int:
    if changes:
        view.notebook.identity()  # files that went with the drive are not deleted notes
        commit_in_batches(view.notebook, [Commit(SEEN, changes, None, view.now)])
    return len(changes)


def tidy(view: View, *, check_pack: bool = False, pruning: bool = True) -> None:
    """Compact and prune history, and leave a pack."""
    if not keeps_state(view):
        return
    with changing(view), storage_errors(view.notebook.label):
        compact(view.notebook)
        if pruning:
            prune(view.notebook, view.settings, view.now)
        if view.role != "guest":
            view.healing(lambda: _leave_pack(view, check=check_pack))


def _leave_pack(view: View, *, check: bool) -> None:
    folder = view.index.folder
    if merge_segments(folder).exists:
        write_pack(view.notebook, folder, view.index.choice, check=check)


def refresh_fully(view: View, progress: Progress | None, *, reread: Reread = "unpacked") -> Snapshot:
    def work() -> Snapshot:
        view.index.folder.verify()
        view.refresh(reread=reread, progress=progress)
        return merge_segments(view.index.folder)

    return view.healing(work)


def _totals(view: View) -> Synced:
    snapshot = view.stored_snapshot()
    notices = notices_of(view, snapshot)
    return Synced(notebooks=1, notes=count_notes(view, snapshot), indexed=view.embedded, notices=notices)


def sync(view: View, progress: Progress | None = None) -> Synced:
    refresh_fully(view, progress)
    result = view.healing(lambda: _totals(view))
    view.index.drop_other_models()
    try:
        result.recorded = record_hand_edits(view)
        # History that this very call began has nothing to prune.
        tidy(view, check_pack=not result.indexed, pruning=result.recorded < result.notes or not result.notes)
    except StorageError as error:
        if os.access(view.notebook.root, os.W_OK):
            raise
        result.notices.append(f"only the index was updated, not history or the pack: {error}")
    result.notices += [notice for notice in view.told if notice not in result.notices]
    return result
