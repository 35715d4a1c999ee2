"""Keep one notebook's index in step with its files."""

import gc
import hashlib
import os
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack
from typing import TypeVar

import numpy as np

from notebook_memory.errors import NotebookError, NotFound, StorageError
from notebook_memory.index.manifest import Damaged, Folder, Listing
from notebook_memory.index.merging import DEAD_STATE, MAX_MERGE, Edits, full_parts, narrowed, worth_merging
from notebook_memory.index.model import Model
from notebook_memory.index.models import Choice
from notebook_memory.index.segment import SMALL, Draft, join
from notebook_memory.index.snapshot import Part, Snapshot
from notebook_memory.notes.document import Document, version_of
from notebook_memory.store.cache import cache_root, destroy, private_folder, read_json, write_json
from notebook_memory.store.files import names_in, storage_errors
from notebook_memory.store.locks import Busy, locked
from notebook_memory.store.notebook import Notebook
from notebook_memory.store.scan import FileState, look_at, scan, settled, state_of

Progress = Callable[[str, int, int], None]  # what, done, total
T = TypeVar("T")

TRUSTED = 0  # in place of a ctime: from a pack, so only size and mtime can be compared
_BULK = 500  # from this many files on, one process does the work for all
_QUICK_MERGE = 4096  # the most passages that a write stops to merge
_BAD_DATA = (Damaged, ValueError, LookupError, TypeError, AttributeError, MemoryError, OverflowError)


class Index:
    def __init__(self, notebook: Notebook, choice: Choice) -> None:
        self.notebook = notebook
        self.choice = choice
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

    @property
    def skipped(self) -> list[tuple[str, str]]:
        """What the last scan left out, and why. That scan may have been a watcher's, in another process."""
        folder = self._folder or self.folder
        return [(path, why) for path, why in read_json(f"{folder.path}{os.sep}skipped.json").get("skipped", ())]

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
        # A scan that equals one which found nothing to do needs no comparison file by file.
        seen = _summary(found, snapshot) if paths is None and not (force or thorough) else None
        if seen and seen == read_json(clean := os.path.join(folder.path, "clean.json")):
            return snapshot
        changed, gone = _differences(snapshot, found, paths, force, thorough)
        if seen and snapshot.manifest and not (changed or gone):
            write_json(clean, seen)
        with ExitStack() as stack:
            if len(changed) >= _BULK:
                try:
                    wait = 86_400 if patient or not snapshot.parts else 3 if len(changed) < 10 * _BULK else 0.1
                    stack.enter_context(locked(os.path.join(folder.path, "bulk.lock"), wait))
                except Busy:
                    advice = "so recent edits may be missing; ask again in a moment"
                    self.notices.append(f"{len(changed)} notes in {self.notebook.label} are being indexed, {advice}")
                    return snapshot
                snapshot = folder.load()
                changed, gone = _differences(snapshot, found, paths, force, thorough)
                if done := self._add_with_helper(folder, snapshot, changed, progress):
                    snapshot = folder.load()
                    changed = [path for path in changed if path not in done or not snapshot.find(path)]
            if changed or gone or not snapshot.manifest:
                snapshot = self._add(folder, snapshot, changed, gone, progress)
                snapshot = self.merge(_QUICK_MERGE if len(snapshot.parts) < 16 + full_parts(snapshot) else MAX_MERGE)
        if self.folder is not folder:
            raise Damaged("a forget began a new epoch")
        return snapshot

    def _scan(self) -> dict[str, FileState]:
        started, work = time.monotonic(), time.thread_time()
        found, skipped = scan(self.notebook)
        if skipped != self.skipped:
            write_json(os.path.join(self.folder.path, "skipped.json"), {"skipped": skipped})
        self.scanned_at, self.scan_seconds = started, time.thread_time() - work
        if not found:
            self.notebook.identity()  # an empty scan of an unmounted drive must not count
        return found

    def lag(self) -> int:
        """How many files the index is behind by."""
        return sum(map(len, _differences(self.folder.load(), self._scan(), None, False, False)))

    def _add(
        self, folder: Folder, snapshot: Snapshot, changed: list[str], gone: list[str], progress: Progress | None
    ) -> Snapshot:
        for draft, states, restated, vanished in self._read(snapshot, changed, progress):
            if not (draft or restated or vanished or gone) and snapshot.manifest:
                continue
            staged = self._stage(folder, snapshot, draft, states) if draft else None
            with folder.lock():
                snapshot = self._publish(folder, staged, restated, [*vanished, *gone])
            gone = []
        return snapshot

    def _add_with_helper(
        self, folder: Folder, snapshot: Snapshot, changed: list[str], progress: Progress | None
    ) -> set[str]:
        """Index the new files in two processes, where there are enough of them. Returns those that were dealt out."""
        from notebook_memory.index.helper import helping, share_for_helper

        new = sorted(path for path in changed if not snapshot.find(path))
        if not (share := share_for_helper(len(new))):
            return set()
        model, notebook = self.choice.model, self.notebook
        job: dict[str, object] = {"root": notebook.root, "on_drive": bool(notebook.drive), "paths": new[:share]}
        with helping(job | {"model": model and model.folder}, os.path.join(folder.path, "job.json")):
            self._add(folder, snapshot, new[share:], [], progress)
        snapshot = folder.load()
        self.embedded += sum(bool(snapshot.find(path)) for path in new[:share])
        return set(new)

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
        return folder.stage(join([tail.segment.draft(keep), draft])), draft.paths, states, narrowed(tail, keep)

    def _publish(
        self,
        folder: Folder,
        staged: tuple[Listing, list[str], list[FileState], Part | None] | None,
        restated: dict[str, tuple[str, FileState]],
        gone: list[str],
    ) -> Snapshot:
        """Under the lock. Another process may have indexed a later save meanwhile; that one stays."""
        now = folder.load()
        edits = Edits(now)
        for path in set(gone) - look_at(self.notebook, gone).keys():
            edits.set(path, DEAD_STATE)
        for path, (version, state) in restated.items():
            if now.version(path) == version:
                edits.set(path, state)
        if not staged:
            return folder.publish(edits.segments())
        listing, paths, states, tail = staged
        contested = look_at(self.notebook, [path for path in paths if now.find(path)])
        for row, path in enumerate(paths):
            if path in contested and (contested[path][:2], contested[path][3]) != (states[row][:2], states[row][3]):
                states[row] = DEAD_STATE
            else:
                edits.set(path, DEAD_STATE)
        moved = [edits.take(tail)] if tail else []
        return folder.publish([*edits.segments(), (listing, np.concatenate([*moved, np.array(states, np.int64)]))])

    def merge(self, most: int = MAX_MERGE) -> Snapshot:
        """Join segments of like size, and rewrite those that are largely dead, up to `most` passages at a time."""
        folder = self.folder
        while parts := worth_merging((snapshot := folder.load()).parts, most):
            listing = folder.stage(join([part.segment.draft(part.alive) for part in parts]))
            with folder.lock():
                edits = Edits(folder.load())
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


def help_with(job_file: str) -> None:
    """What a helper process does."""
    job, folder = read_json(job_file), Folder(os.path.dirname(job_file))
    notebook = Notebook(job["root"], cache_root(), on_drive=job["on_drive"])
    index = Index(notebook, Choice(Model(job["model"]) if job["model"] else None))
    gc.disable()  # it makes no cycles, and ends with its job
    index._add(folder, folder.load(), job["paths"], [], None)


def _summary(found: dict[str, FileState], snapshot: Snapshot) -> dict[str, object]:
    names = hashlib.sha256("\0".join(found).encode() + snapshot.manifest).hexdigest()
    return {
        "names": names,
        "states": hash(tuple(found.values())),
    }  # the hash of whole numbers is the same in every process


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
