"""Bring one notebook's index, history and pack up to date."""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from notebook_memory.changes.saving import changing
from notebook_memory.errors import ModelUnavailable, NotebookError, StorageError
from notebook_memory.index.damage import DamagedIndex
from notebook_memory.index.merging import merge_segments
from notebook_memory.index.pack import write_pack
from notebook_memory.index.scanning import Reread
from notebook_memory.index.snapshot import Snapshot
from notebook_memory.reading.contextual import embed_all
from notebook_memory.reading.notices import notices_of
from notebook_memory.reading.timeline import renames_by_hand
from notebook_memory.reading.view import View
from notebook_memory.reading.visibility import count_notes
from notebook_memory.results import Progress
from notebook_memory.store.commits import SEEN, Commit, commit_in_batches
from notebook_memory.store.files import storage_errors
from notebook_memory.store.history import History, open_history
from notebook_memory.store.notebook import NotebookGone
from notebook_memory.store.paths import STATE
from notebook_memory.store.rewrites import compact, prune, purge_returned
from notebook_memory.store.swaps import Change

_BATCH_BYTES = 8 << 20
_MAX_TRIES = 3  # the cache of a removed notebook can go under the sync of a new one of that name

_Recorded = dict[str, str | None]  # path -> the version that its history ends on, or None for no file


@dataclass
class Synced:
    """What `sync` found and did, in total.

    Attributes:
        notebooks: How many notebooks were brought up to date.
        notes: How many notes they hold.
        indexed: How many of those were new or changed, and so were indexed.
        recorded: How many edits by hand went into history.
        notices: What the caller should know, such as which files were skipped.
        failed: After `Drive.sync`: the name of each notebook that could not be synced, and why.
        vectors: For how many passages a contextual vector was computed.
    """

    notebooks: int = 0
    notes: int = 0
    indexed: int = 0
    recorded: int = 0
    notices: list[str] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)
    vectors: int = 0

    def include(self, other: "Synced") -> None:
        """Add another notebook's counts and notices to these.

        Args:
            other: That notebook's result. Its `failed` is not taken over, nor a notice that is here already.
        """
        self.notebooks += other.notebooks
        self.notes += other.notes
        self.indexed += other.indexed
        self.recorded += other.recorded
        self.vectors += other.vectors
        for notice in other.notices:
            if notice not in self.notices:
                self.notices.append(notice)


def sync(view: View, progress: Progress | None = None) -> Synced:
    """Update the index, history and the pack. On a read-only mount only the index is, and a notice says so.

    The contextual vectors come last, since they can take minutes and a sandbox may end before they do.
    Raises NotebookGone where the notebook was removed meanwhile, and took its index with it.
    """
    before = view.notebook.identity()
    tries = 0
    while True:
        tries += 1
        try:
            return _sync(view, progress)
        except DamagedIndex:
            if view.notebook.identity() != before:
                raise NotebookGone(f"{view.notebook.label} was removed while it was being synced") from None
            if tries == _MAX_TRIES:
                raise


def _sync(view: View, progress: Progress | None) -> Synced:
    refresh_fully(view, progress)
    notes = view.healing(lambda: count_notes(view, view.stored_snapshot()))
    result = Synced(notebooks=1, notes=notes, indexed=view.embedded)
    if not view.notebook.is_added:  # opened by itself, it may use another model
        view.index.drop_other_models()
    with _unless_read_only(view):
        result.recorded = record_hand_edits(view)
        # History that this very call began has nothing to prune.
        is_history_new = 0 < result.notes <= result.recorded
        tidy(view, check_pack=not result.indexed, pruning=not is_history_new)
    result.vectors = _embed_what_is_missing(view, progress)
    if result.vectors and keeps_state(view):
        with _unless_read_only(view), changing(view, may_create=False), storage_errors(view.notebook.label):
            _leave_pack(view, check=False)
    result.notices = list(dict.fromkeys(view.healing(lambda: notices_of(view, view.stored_snapshot()))))
    return result


@contextmanager
def _unless_read_only(view: View) -> Iterator[None]:
    try:
        yield
    except StorageError as error:
        if os.access(view.notebook.root, os.W_OK):
            raise
        view.tell(f"only the index was updated, not history or the pack: {error}")


def _embed_what_is_missing(view: View, progress: Progress | None) -> int:
    try:
        return view.healing(lambda: embed_all(view, progress))
    except ModelUnavailable as error:
        view.tell(str(error))
        return 0


def keeps_state(view: View) -> bool:
    """Tell whether upkeep may write into the notebook's `.notebook/`. A guest waits for its first write."""
    if not (view.writable and view.wants_upkeep and os.path.isdir(view.notebook.root)):
        return False
    return bool(view.notebook.drive) or view.notebook.identity() is not None


# The index


def refresh_fully(view: View, progress: Progress | None, *, reread: Reread = "unpacked") -> Snapshot:
    """Check the index for damage, index what has changed, and merge its segments. Return the snapshot after that."""

    def work() -> Snapshot:
        view.index.folder.verify()
        view.refresh(reread=reread, progress=progress)
        snapshot = merge_segments(view.index.folder)
        if vectors := view.index.vectors:
            vectors.tidy(snapshot, view.told)
        return snapshot

    return view.healing(work)


# History


def record_hand_edits(view: View, paths: Collection[str] | None = None) -> int:
    """Put the edits that the index has and history lacks into history, and return how many there were.

    It looks only at `paths`, or for None at the whole notebook. The lock is taken only if there is something to record.
    """
    if not keeps_state(view):
        return 0
    if not view.healing(lambda: _unrecorded(view, view.stored_snapshot(), paths)):
        return 0
    with changing(view, may_create=False):
        snapshot = view.stored_snapshot()
        return _record_in_batches(view, snapshot, _unrecorded(view, snapshot, paths))


def _unrecorded(view: View, snapshot: Snapshot, paths: Collection[str] | None) -> _Recorded:
    """The paths at which index and history differ, sorted, each with the version that history ends on."""
    with open_history(view.notebook) as history:
        differing = _all_differing(history, snapshot) if paths is None else _differing_among(history, snapshot, paths)
    return {path: differing[path] for path in sorted(differing) if not path.startswith(STATE)}


def _all_differing(history: History, snapshot: Snapshot) -> _Recorded:
    recorded = history.latest_versions()
    indexed = snapshot.versions()
    paths = recorded.keys() | indexed.keys()
    return {path: recorded.get(path) for path in paths if recorded.get(path) != indexed.get(path)}


def _differing_among(history: History, snapshot: Snapshot, paths: Collection[str]) -> _Recorded:
    differing: _Recorded = {}
    for path in paths:
        latest = history.latest(path)
        recorded = latest.after if latest else None
        if recorded != snapshot.version(path):
            differing[path] = recorded
    return differing


def _record_in_batches(view: View, snapshot: Snapshot, unrecorded: _Recorded) -> int:
    count = 0
    batch: list[Change] = []
    batch_bytes = 0
    for path, recorded in unrecorded.items():
        change = _hand_edit(view, snapshot, path, recorded)
        if change is None:
            continue
        count += 1
        batch.append(change)
        batch_bytes += len(change.data or b"")
        if batch_bytes > _BATCH_BYTES:
            _record(view, batch)
            batch = []
            batch_bytes = 0
    if batch:
        _record(view, batch)
    return count


def _hand_edit(view: View, snapshot: Snapshot, path: str, recorded: str | None) -> Change | None:
    """The change from the recorded version to the file as it is, or None if there is none to record."""
    try:
        change = Change(path, before=recorded, data=view.notebook.bytes_at(path))
    except NotebookError:
        return None  # unreadable is not deleted; the scan reports it
    if change.after == recorded:
        return None
    if change.data is not None and not snapshot.find(path):
        return None  # the index leaves the file out, as it does one that is ignored
    return change


def _record(view: View, changes: list[Change]) -> None:
    view.notebook.identity()  # raises if the drive is gone: files that went with it are not deleted notes
    commit_in_batches(view.notebook, [Commit(SEEN, changes, who=None, at=view.now)])


# Tidying


def tidy(view: View, *, check_pack: bool = False, pruning: bool = True) -> None:
    """Compact history and, with `pruning`, prune it. Then leave a pack; `check_pack` is `write_pack`'s `check`."""
    if not keeps_state(view):
        return
    with changing(view, may_create=False), storage_errors(view.notebook.label):
        purge_returned(view.notebook)
        compact(view.notebook)
        if pruning:
            with open_history(view.notebook) as history:
                renames = renames_by_hand(view, history)
            prune(view.notebook, view.settings, view.now, renames)
        _leave_pack(view, check=check_pack)


def _leave_pack(view: View, *, check: bool) -> None:
    def work() -> None:
        index = view.index
        if merge_segments(index.folder).exists:
            index.take_over_vectors()  # or the new pack would lose those that another machine computed
            write_pack(view.notebook, index.folder, index.choice, index.vectors, check=check)

    if view.role != "guest":
        view.healing(work)
