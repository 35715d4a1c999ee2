"""Keep one notebook's index in step with its files."""

import os
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack
from itertools import pairwise
from typing import TypeVar

import numpy as np

from notebook_memory.errors import NotebookError, NotFound, StorageError
from notebook_memory.index.arrays import Array
from notebook_memory.index.manifest import Damaged, Folder, Listing
from notebook_memory.index.models import Choice
from notebook_memory.index.segment import SMALL, Draft, join
from notebook_memory.index.snapshot import DEAD, Part, Snapshot
from notebook_memory.notes.document import Document, version_of
from notebook_memory.store.cache import destroy, private_folder
from notebook_memory.store.files import names_in, storage_errors
from notebook_memory.store.locks import Busy, locked
from notebook_memory.store.notebook import Notebook
from notebook_memory.store.scan import FileState, look_at, scan, settled, state_of

Progress = Callable[[str, int, int], None]  # what, done, total
T = TypeVar("T")

TRUSTED = 0  # in place of a ctime: from a pack, so only size and mtime can be compared
_BULK = 500  # from this many files on, one process does the work for all
_QUICK_MERGE = 4096  # the most passages that a write stops to merge
_MAX_MERGE = 65_536
_BAD_DATA = (Damaged, ValueError, LookupError, TypeError, AttributeError, MemoryError, OverflowError)


class Index:
    def __init__(self, notebook: Notebook, choice: Choice) -> None:
        self.notebook = notebook
        self.choice = choice
        self.skipped: list[tuple[str, str]] = []  # by the last scan
        self.notices: list[str] = []  # for the next result
        self.embedded = 0  # notes, by this object
        self.scanned_at = 0.0
        self.scan_seconds = 0.0
        self._folder: Folder | None = None
        self._trust_pack = True

    @property
    def folder(self) -> Folder:
        path = f"{self.notebook.cache_folder()}{os.sep}index-{self.choice.fingerprint}"
        folder = self._folder
        if folder is None or folder.path != path or not os.path.isdir(path):
            self._folder = folder = Folder(private_folder(path))
        return folder

    def healing(self, work: Callable[[], T]) -> T:
        """Run work that reads the index; if the index fails it, rebuild and run it again."""
        for _ in range(5):
            folder = self.folder
            try:
                return work()
            except NotebookError as error:
                if not isinstance(error, StorageError) or self.folder is folder:
                    raise
            except BaseException as error:
                # tantivy reports some damage with a Rust panic, which is no Exception.
                bad = isinstance(error, (*_BAD_DATA, OSError)) or type(error).__name__ in ("PanicException", "error")
                if not bad:
                    raise
                if self.folder is folder:  # otherwise a forget took the folder away meanwhile
                    break
        with storage_errors(self.folder.path):
            self.folder.reset()
            self._trust_pack = False
            self.notices.append(f"the index of {self.notebook.label} was damaged or outdated, and was rebuilt")
            self.refresh()
            return work()

    def refresh(
        self,
        paths: Collection[str] | None = None,
        *,
        force: bool = False,
        thorough: bool = False,
        patient: bool = True,
        progress: Progress | None = None,
    ) -> Snapshot:
        """Index what changed among `paths`, or in a scan.

        `force` hashes files whose state looks unchanged; `thorough` only those taken on trust from a pack.
        An impatient caller gets the index as it is while another process does a large update.
        """
        folder = self.folder
        snapshot = folder.load()
        if not snapshot.manifest:
            paths = None
        elif paths is not None and not paths:
            return snapshot
        found = self._scan() if paths is None else look_at(self.notebook, paths)
        if not snapshot.manifest and self._trust_pack and os.path.isdir(self.notebook.state("pack")):
            from notebook_memory.index.pack import unpack

            self.notices += unpack(self.notebook, folder, self.choice, sum(state[0] for state in found.values()))
            snapshot = folder.load()
        changed, gone = _differences(snapshot, found, paths, force, thorough)
        with ExitStack() as stack:
            if len(changed) >= _BULK:
                try:
                    wait = 86_400 if patient or not snapshot.parts else 0.2
                    stack.enter_context(locked(os.path.join(folder.path, "bulk.lock"), wait))
                except Busy:
                    advice = "so recent edits may be missing; ask again in a moment"
                    self.notices.append(f"{len(changed)} notes in {self.notebook.label} are being indexed, {advice}")
                    return snapshot
                snapshot = folder.load()
                changed, gone = _differences(snapshot, found, paths, force, thorough)
            if changed or gone or not snapshot.manifest:
                snapshot = self._update(folder, snapshot, changed, gone, progress)
        if self.folder is not folder:
            raise Damaged("a forget began a new epoch")
        return snapshot

    def _scan(self) -> dict[str, FileState]:
        started, work = time.monotonic(), time.thread_time()
        found, self.skipped = scan(self.notebook)
        self.scanned_at, self.scan_seconds = started, time.thread_time() - work
        if not found:
            self.notebook.identity()  # an empty scan of an unmounted drive must not count
        return found

    def lag(self) -> int:
        """How many files the index is behind by."""
        return sum(map(len, _differences(self.folder.load(), self._scan(), None, False, False)))

    def _update(
        self, folder: Folder, snapshot: Snapshot, changed: list[str], gone: list[str], progress: Progress | None
    ) -> Snapshot:
        for draft, states, restated, vanished in self._read(snapshot, changed, progress):
            if not (draft or restated or vanished or gone) and snapshot.manifest:
                continue
            staged = self._stage(folder, snapshot, draft, states) if draft else None
            with folder.lock():
                snapshot = self._publish(folder, staged, restated, [*vanished, *gone])
            gone = []
        return self.merge(_QUICK_MERGE if len(snapshot.parts) < 16 + _full_parts(snapshot) else _MAX_MERGE)

    def _read(
        self, snapshot: Snapshot, changed: list[str], progress: Progress | None
    ) -> Iterator[tuple[Draft | None, list[FileState], dict[str, tuple[str, FileState]], list[str]]]:
        """In batches: new notes and their states, notes whose state alone changed, and files that are gone."""
        from notebook_memory.index.build import Builder

        pending = iter(enumerate(sorted(changed)))
        while True:
            builder, states, restated, vanished = Builder(self.choice.model), [], {}, []
            for number, path in pending:
                if progress and number % 100 == 0:
                    progress(f"indexing {self.notebook.label}", number, len(changed))
                known = snapshot.find(path)
                try:
                    data, info = self.notebook.read(path, scanned=True)
                    state = settled(state_of(info))
                    if known and known[0].segment.version(known[1]) == (version := version_of(data)):
                        if tuple(known[0].states[known[1]]) != state:
                            restated[path] = version, state
                        continue
                    builder.add(path, Document(data))
                    self.embedded += 1
                except NotebookError as error:
                    seen = look_at(self.notebook, [path]).get(path)
                    if isinstance(error, NotFound) or not seen:
                        vanished.append(path)
                        continue
                    # A failed read may work next time, so that state matches no scan.
                    state = (*seen[:2], -1, seen[3]) if isinstance(error, StorageError) else settled(seen)
                    builder.add_skipped(path, str(error).removeprefix(f"{self.notebook.prefix}{path}: "))
                states.append(state)
                if builder.full:
                    break
            yield builder.draft() if states else None, states, restated, vanished
            if not builder.full:
                break
        if progress and changed:
            progress(f"indexing {self.notebook.label}", len(changed), len(changed))

    def _stage(
        self, folder: Folder, snapshot: Snapshot, draft: Draft, states: list[FileState]
    ) -> tuple[Listing, list[str], list[FileState], Part | None]:
        """A few new notes join the small segment at the end, so that writes leave no trail of segments."""
        tail = snapshot.parts[-1] if snapshot.parts and snapshot.parts[-1].segment.count <= SMALL else None
        if not tail or len(draft.paths) > SMALL:
            return folder.stage(draft), draft.paths, states, None
        keep = tail.alive.copy()
        keep[[tail.segment.rows[path] for path in draft.paths if path in tail.segment.rows]] = False
        return folder.stage(join([tail.segment.draft(keep), draft])), draft.paths, states, _narrowed(tail, keep)

    def _publish(
        self,
        folder: Folder,
        staged: tuple[Listing, list[str], list[FileState], Part | None] | None,
        restated: dict[str, tuple[str, FileState]],
        gone: list[str],
    ) -> Snapshot:
        """Under the lock. Another process may have indexed a later save meanwhile; that one stays."""
        now = folder.load()
        edits = _Edits(now)
        for path in set(gone) - look_at(self.notebook, gone).keys():
            edits.set(path, _DEAD_STATE)
        for path, (version, state) in restated.items():
            if now.version(path) == version:
                edits.set(path, state)
        if not staged:
            return folder.publish(edits.segments())
        listing, paths, states, tail = staged
        contested = look_at(self.notebook, [path for path in paths if now.find(path)])
        for row, path in enumerate(paths):
            if path in contested and (contested[path][:2], contested[path][3]) != (states[row][:2], states[row][3]):
                states[row] = _DEAD_STATE
            else:
                edits.set(path, _DEAD_STATE)
        moved = [edits.take(tail)] if tail else []
        return folder.publish([*edits.segments(), (listing, np.concatenate([*moved, np.array(states, np.int64)]))])

    def merge(self, most: int = _MAX_MERGE) -> Snapshot:
        """Join segments of like size, and rewrite those that are largely dead, up to `most` passages at a time."""
        folder = self.folder
        while parts := _worth_merging((snapshot := folder.load()).parts, most):
            listing = folder.stage(join([part.segment.draft(part.alive) for part in parts]))
            with folder.lock():
                edits = _Edits(folder.load())
                states = np.concatenate([edits.take(part) for part in parts])
                segments = [*edits.segments(), (listing, states)]
                folder.publish(sorted(segments, key=lambda pair: -pair[0]["files"]["arrays"][0]))
        return snapshot

    def drop_other_models(self) -> None:
        parent, own = os.path.split(self.folder.path)
        for name in names_in(parent):
            path = os.path.join(parent, name)
            if name.startswith("index-") and name != own and time.time() - os.stat(path).st_mtime > 86_400:
                destroy(path)


_DEAD_STATE = (DEAD, 0, 0, 0)


def _narrowed(part: Part, keep: Array) -> Part:
    return Part(part.segment, np.where(keep[:, None], part.states, DEAD), part.listing)


class _Edits:
    """Changes to the file states of a snapshot's parts."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._states: dict[str, Array] = {}

    def _of(self, part: Part) -> Array:
        if part.name not in self._states:
            self._states[part.name] = part.states.copy()
        return self._states[part.name]

    def set(self, path: str, state: FileState) -> None:
        if found := self._snapshot.find(path):
            self._of(found[0])[found[1]] = state

    def take(self, old: Part) -> Array:
        """Hand the notes that lived in `old` to a new segment: their states now, dead for any that has moved on."""
        current = next((part for part in self._snapshot.parts if part.name == old.name), None)
        if not current:
            return np.full((int(old.alive.sum()), 4), DEAD, np.int64)
        states = self._of(current)
        taken: Array = states[old.alive]
        states[old.alive] = DEAD
        return taken

    def segments(self) -> list[tuple[Listing, Array | None]]:
        return [(part.listing, self._states.get(part.name)) for part in self._snapshot.parts]


def _full_parts(snapshot: Snapshot) -> int:
    return sum(part.passages > _MAX_MERGE // 2 for part in snapshot.parts)


def _worth_merging(parts: list[Part], most: int) -> list[Part]:
    """Each passage is rewritten a logarithmic number of times, and few segments remain."""
    for part in parts:
        if part.segment.count > SMALL and part.passages < 0.7 * part.segment.count and part.passages <= most:
            return [part]
    small = [part for part in parts if part.segment.count <= SMALL]
    if len(small) > 1:
        return small
    ordered = sorted((part for part in parts if part.segment.count > SMALL), key=lambda part: part.passages)
    for smaller, larger in pairwise(ordered):
        if larger.passages <= 3 * smaller.passages and smaller.passages + larger.passages <= most:
            return [larger, smaller]
    return []


def _differences(
    snapshot: Snapshot, found: dict[str, FileState], paths: Collection[str] | None, force: bool, thorough: bool
) -> tuple[list[str], list[str]]:
    """The files to read, and the paths to drop."""
    if paths is None:
        known = snapshot.files()
    else:
        known = {path: tuple(at[0].states[at[1]].tolist()) for path in paths if (at := snapshot.find(path))}
    if known == found and not force:
        return [], []
    changed = [
        path
        for path, state in found.items()
        if force
        or ((old := known.get(path)) != state and (not old or thorough or old[2] != TRUSTED or old[:2] != state[:2]))
    ]
    return changed, [path for path in known if path not in found]
