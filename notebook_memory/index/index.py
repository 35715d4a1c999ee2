"""Keep one notebook's index in step with its files.

A refresh has four steps, each in a module of its own. A new machine takes over the pack (`unpacking`). The files are
compared with the index (`scanning`). Those that differ are read (`batches`) and made part of it (`publishing`), as
`updating` directs. Then small segments are joined (`merging`).

The modules that write are imported where they are used, since a one-shot search of an unchanged notebook needs none.
"""

import os
import time
from collections.abc import Collection
from contextlib import suppress
from typing import NamedTuple

from notebook_memory.errors import LeftToCaller, StorageError
from notebook_memory.index import scanning
from notebook_memory.index.damage import DamagedIndex
from notebook_memory.index.manifest import Folder
from notebook_memory.index.scanning import Reread, Survey
from notebook_memory.index.snapshot import Snapshot
from notebook_memory.index.vectors import VectorStore
from notebook_memory.models.choice import Choice
from notebook_memory.models.transformers import Transformers
from notebook_memory.results import Progress
from notebook_memory.store.cache import destroy, private_folder
from notebook_memory.store.files import names_in
from notebook_memory.store.notebook import Notebook
from notebook_memory.store.scan import FileState, Skipped, look_at

INDEX_PREFIX = "index-"
VECTORS_PREFIX = "vectors-"
_UNUSED_SECONDS = 86_400


class Refreshed(NamedTuple):
    """What one refresh gave and did."""

    snapshot: Snapshot
    embedded: int = 0  # notes
    notices: tuple[str, ...] = ()


class Index:
    """The index of one notebook with one model. All callers in a process share it, so it holds nothing of any one call.

    Its methods raise DamagedIndex. Call them through a `View`, which mends that and passes their notices on.

    Attributes:
        scanned_at: When this process last began a scan, by the monotonic clock.
        scan_seconds: The processor time that the scan took.
    """

    def __init__(self, notebook: Notebook, choice: Choice, transformers: Transformers) -> None:
        self.notebook = notebook
        self.choice = choice
        self.transformers = transformers
        self.scanned_at = 0.0
        self.scan_seconds = 0.0
        self._folder: Folder | None = None
        self._vectors: VectorStore | None = None
        self._trusts_pack = True

    @property
    def folder(self) -> Folder:
        """Its files in the cache. This is another object after a forget, or when the cache was deleted."""
        path = f"{self.notebook.cache_folder()}{os.sep}{INDEX_PREFIX}{self.choice.fingerprint}"
        folder = self._folder
        if folder is None or folder.path != path or not os.path.isdir(path):
            folder = Folder(private_folder(path))
            self._folder = folder
        return folder

    @property
    def vectors(self) -> VectorStore | None:
        """Its passages' contextual vectors; None where they are turned off."""
        if not self.transformers.in_use:
            return None
        model = self.transformers.family.encoder.key
        parent = os.path.dirname((self._folder or self.folder).path)
        store = self._vectors
        if store is None or store.path != f"{parent}{os.sep}{VECTORS_PREFIX}{model}":
            store = VectorStore(f"{parent}{os.sep}{VECTORS_PREFIX}{model}", model)
            self._vectors = store
        return store

    @property
    def skipped(self) -> list[Skipped]:
        """What the last scan on this machine left out, and why."""
        return scanning.last_skipped(self._folder or self.folder)

    def refresh(
        self,
        paths: Collection[str] | None = None,
        *,
        reread: Reread = "none",
        patient: bool = True,
        progress: Progress | None = None,
        most: int | None = None,
    ) -> Refreshed:
        """Index what has changed among `paths` or, for None, in the whole notebook.

        While another process does a large update, a caller who is not `patient` gets the index as it is.
        Raises LeftToCaller, with nothing indexed, if the index is behind by more files than `most`.
        """
        folder = self.folder
        snapshot = folder.load()
        needs_scan = scanning.is_scan_asked_for(folder)
        if needs_scan or not snapshot.exists:
            paths = None
        if paths is not None and not paths:
            return Refreshed(snapshot)
        if paths is None and reread == "none" and scanning.is_shown_current(self.notebook, folder, snapshot):
            return Refreshed(snapshot)

        files = self._scan(folder) if paths is None else look_at(self.notebook, paths)
        survey = Survey(files, among=paths, reread=reread)
        about_pack: list[str] = []
        if not snapshot.exists:
            about_pack = self._take_over_pack(folder, files)
            snapshot = folder.load()
        backlog = scanning.backlog_of(folder, snapshot, survey)
        if snapshot.exists and not backlog.size:
            if needs_scan:
                scanning.withdraw_ask_for_scan(folder)
            return Refreshed(snapshot, notices=tuple(about_pack))
        if most is not None and backlog.size > most:
            raise LeftToCaller

        from notebook_memory.index.updating import Update

        update = Update(self.notebook, self.choice.model, folder, progress)
        snapshot = update.run(snapshot, survey, backlog, patient=patient)
        if self.folder is not folder:
            raise StorageError(f"{self.notebook.label}: a forget dropped the index while it was updated; try again")
        if needs_scan and not update.is_left_to_another:
            scanning.withdraw_ask_for_scan(folder)
        return Refreshed(snapshot, update.embedded, notices=(*about_pack, *update.notices))

    def lag(self) -> int:
        """How many files the index is behind by."""
        folder = self.folder
        return scanning.compare(folder.load(), Survey(self._scan(folder), among=None, reread="none")).size

    def check(self) -> None:
        """Read the whole index back, and raise DamagedIndex unless its checksums hold and its columns fit together."""
        from notebook_memory.index.checking import check_columns, check_holders

        self.folder.verify()
        for part in self.folder.load().parts:
            check_columns(part.segment, self.choice.dim)
            check_holders(part.segment)

    def discard(self) -> None:
        """Drop a damaged index. The pack may be what brought the damage, so this process leaves it alone from now."""
        self._trusts_pack = False
        with suppress(DamagedIndex):  # a forget or a removal has just taken the whole folder
            self.folder.reset()

    def drop_other_models(self) -> None:
        """Remove this notebook's indexes and vectors of other models, once they have not changed for a day."""
        parent = os.path.dirname(self.folder.path)
        in_use = {one.path for one in (self.folder, self.vectors) if one}
        for name in names_in(parent):
            path = os.path.join(parent, name)
            is_of_another = name.startswith((INDEX_PREFIX, VECTORS_PREFIX)) and path not in in_use
            if is_of_another and time.time() - os.stat(path).st_mtime > _UNUSED_SECONDS:
                destroy(path)

    def take_over_vectors(self) -> list[str]:
        """Take the contextual vectors that the pack has and this machine lacks. Returns a notice about damage."""
        from notebook_memory.index.packed_vectors import unpack_vectors

        store = self.vectors
        return unpack_vectors(self.notebook, store, self.folder.load()) if store else []

    def _scan(self, folder: Folder) -> dict[str, FileState]:
        started = time.monotonic()
        used_before = time.thread_time()
        files = scanning.scan_files(self.notebook, folder)
        self.scan_seconds = time.thread_time() - used_before
        self.scanned_at = started
        return files

    def _take_over_pack(self, folder: Folder, files: dict[str, FileState]) -> list[str]:
        if not self._trusts_pack or not os.path.isdir(self.notebook.state("pack")):
            return []
        from notebook_memory.index.unpacking import unpack

        notices = unpack(self.notebook, folder, self.choice, note_bytes=sum(state.size for state in files.values()))
        return notices + self.take_over_vectors()
