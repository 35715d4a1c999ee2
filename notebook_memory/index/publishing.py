"""Make a batch part of the index, while other processes may be doing the same."""

from typing import NamedTuple

from notebook_memory.index.arrays import Array
from notebook_memory.index.batches import Batch, read_batches
from notebook_memory.index.columns import Draft, join
from notebook_memory.index.listing import Listing
from notebook_memory.index.manifest import Folder, Wanted
from notebook_memory.index.scanning import Backlog
from notebook_memory.index.segment import SMALL
from notebook_memory.index.snapshot import Part, Snapshot
from notebook_memory.index.state_edits import StateEdits
from notebook_memory.index.states import FileStates, is_same_save
from notebook_memory.models.static import Model
from notebook_memory.results import Progress
from notebook_memory.store.notebook import Notebook
from notebook_memory.store.scan import FileState, look_at


class _Carried(NamedTuple):
    """The notes of an older segment that were copied into a new one."""

    part: Part
    notes: Array  # a mask


class _Staged(NamedTuple):
    """A batch's draft as a written segment. Any carried notes come first in it."""

    listing: Listing
    paths: list[str]  # of the batch's own notes
    carried: _Carried | None


def index_backlog(
    notebook: Notebook, model: Model | None, folder: Folder, backlog: Backlog, progress: Progress | None = None
) -> int:
    """Read the backlog's files and publish them, a segment at a time. Returns how many notes were embedded."""
    snapshot = folder.load()
    gone = backlog.gone
    embedded = 0
    for batch in read_batches(notebook, model, snapshot, backlog.to_read, progress):
        batch = batch._replace(gone=[*batch.gone, *gone])
        gone = []
        changes_something = batch.draft or batch.touched or batch.gone
        if changes_something or not snapshot.exists:
            staged = _stage(folder, snapshot, batch.draft) if batch.draft else None
            with folder.lock():
                snapshot = folder.publish(_segments_with(notebook, folder.load(), batch, staged))
        embedded += batch.embedded
    return embedded


def _stage(folder: Folder, snapshot: Snapshot, draft: Draft) -> _Staged:
    """A few new notes join the small segment at the end, so that writes leave no trail of segments."""
    last = snapshot.parts[-1] if snapshot.parts else None
    if last is None or not last.segment.is_small or len(draft.paths) > SMALL:
        return _Staged(folder.stage(draft), draft.paths, carried=None)
    keep = last.alive.copy()
    keep[[last.segment.note_at[path] for path in draft.paths if path in last.segment.note_at]] = False
    return _Staged(folder.stage(join([last.segment.draft(keep), draft])), draft.paths, _Carried(last, keep))


def _segments_with(notebook: Notebook, now: Snapshot, batch: Batch, staged: _Staged | None) -> list[Wanted]:
    """The segments of the index with the batch in it. `now` may be later than what the batch was compared with."""
    edits = StateEdits(now)
    back_again = look_at(notebook, batch.gone)
    for path in batch.gone:
        if path not in back_again:
            edits.drop(path)
    for path, version, state in batch.touched:
        if now.version(path) == version:
            edits.set(path, state)
    if staged is None:
        return edits.segments()

    states = _replace_older(notebook, edits, now, dict(zip(staged.paths, batch.states, strict=True)))
    if staged.carried:
        states = FileStates.joined([edits.hand_over(staged.carried.part, staged.carried.notes), states])
    return [*edits.segments(), Wanted(staged.listing, states)]


def _replace_older(notebook: Notebook, edits: StateEdits, now: Snapshot, read: dict[str, FileState]) -> FileStates:
    """Drop each note's older entry, and return the states of the new ones.

    Where a file was saved again since it was read, another process may have indexed that save. Its entry stays.
    """
    states = FileStates.of(list(read.values()))
    on_disk = look_at(notebook, [path for path in read if now.find(path)])
    for note, (path, state) in enumerate(read.items()):
        if path in on_disk and not is_same_save(on_disk[path], state):
            states.drop(note)
        else:
            edits.drop(path)
    return states
