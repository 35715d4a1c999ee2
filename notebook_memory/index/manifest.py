"""An index's folder. Segments are built outside its lock; one file, replaced atomically, says which of them count."""

import json
import os
import shutil
import time
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from notebook_memory.errors import InvalidInput
from notebook_memory.index.columns import INDEX_FORMAT, Draft
from notebook_memory.index.damage import DamagedIndex, damage_in, reading_index, writing_index
from notebook_memory.index.listing import Listing, Seal, checksum_of, seal_of
from notebook_memory.index.segment import COLUMNS_FILE, KEYWORDS_FOLDER, Segment, write_segment
from notebook_memory.index.snapshot import Part, Snapshot
from notebook_memory.index.states import FileStates
from notebook_memory.store.cache import destroy, write_json
from notebook_memory.store.files import names_in, read_if_there, remove
from notebook_memory.store.locks import locked

_MAX_MANIFEST_BYTES = 1 << 26
_ABANDONED_SECONDS = 3600  # a draft this old belongs to a process that died
_DRAFT = "draft-"
_STATES = "state-"


class Wanted(NamedTuple):
    """A segment that the next manifest is to list."""

    listing: Listing
    new_states: FileStates | None = None  # None keeps those that it has


class Folder:
    """The files of one index. Any number of threads and processes may use them at once."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._manifest = os.path.join(path, "manifest.json")
        self._loaded = Snapshot([])
        self._seals: dict[str, Seal] = {}  # of the loaded snapshot's files

    # Reading

    def load(self) -> Snapshot:
        """The index as it is now. Raises DamagedIndex."""
        while True:
            manifest = self._read_manifest()
            try:
                return self._load(manifest)
            except DamagedIndex:
                if self._read_manifest() == manifest:
                    raise
                # A writer has replaced the files that this manifest listed.

    def verify(self) -> None:
        """Read every file back against its checksum. Raises DamagedIndex."""
        snapshot = self.load()
        try:
            _check_seals(self._seals_of([part.listing for part in snapshot.parts]), fully=True)
        except DamagedIndex:
            if self.load().manifest == snapshot.manifest:  # or else a writer has replaced them meanwhile
                raise

    def _read_manifest(self) -> bytes | None:
        with reading_index(self._manifest):
            try:
                return read_if_there(self._manifest, _MAX_MANIFEST_BYTES)
            except InvalidInput as error:
                raise damage_in(self._manifest, "it is no manifest") from error

    def _load(self, manifest: bytes | None) -> Snapshot:
        if manifest is None:
            return Snapshot([])
        loaded = self._loaded
        if manifest == loaded.manifest:
            _check_seals(self._seals)  # a mapped file that has shrunk would kill the process
            return loaded
        with reading_index(self._manifest):
            content = json.loads(manifest)
            if content["format"] != INDEX_FORMAT:
                raise damage_in(self._manifest, "it is from another version of the program")
            listings = [Listing.from_json(stored) for stored in content["segments"]]
            seals = self._seals_of(listings)
            _check_seals(seals)
            known = {part.name: part for part in loaded.parts}
            snapshot = Snapshot([self._open_part(listing, known.get(listing.name)) for listing in listings], manifest)
        self._loaded = snapshot
        self._seals = seals
        return snapshot

    def _seals_of(self, listings: list[Listing]) -> dict[str, Seal]:
        return {f"{self.path}/{one.name}/{file}": seal for one in listings for file, seal in one.files.items()}

    def _open_part(self, listing: Listing, known: Part | None) -> Part:
        """`known` is that segment's part in the snapshot before, of which all that has not changed is used again."""
        if known and known.listing == listing:
            return known
        folder = os.path.join(self.path, listing.name)
        if known and known.listing.files[COLUMNS_FILE] == listing.files[COLUMNS_FILE]:
            segment = known.segment
        else:
            segment = Segment(folder)
        with open(f"{folder}/{listing.states_file}", "rb") as file:
            return Part(segment, FileStates.from_bytes(file.read(), segment.note_count), listing)

    # Staging, which needs no lock

    def draft_path(self, name: str) -> str:
        """Where this process stages the segment of that name."""
        return os.path.join(self.path, f"{_DRAFT}{name}-{os.getpid()}")

    def stage(self, draft: Draft) -> Listing:
        """Write a new segment, which no search sees until it is published."""
        name = os.urandom(8).hex()
        with writing_index(self.path):
            write_segment(self.draft_path(name), draft)
            return self.list_staged(name, checksums={})

    def list_staged(self, name: str, checksums: dict[str, int]) -> Listing:
        """Seal the files of a staged segment. `checksums` are those that are known already."""
        folder = self.draft_path(name)
        keywords = [f"{KEYWORDS_FOLDER}/{file}" for file in names_in(f"{folder}/{KEYWORDS_FOLDER}") if file[0] != "."]
        seals = {file: seal_of(f"{folder}/{file}", checksums.get(file)) for file in (COLUMNS_FILE, *keywords)}
        return Listing(name, seals)

    # Publishing

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Keep other writers of this index out. Readers never wait for it."""
        with writing_index(self.path), locked(os.path.join(self.path, "lock")):
            yield

    def publish(self, segments: Sequence[Wanted]) -> Snapshot:
        """Under the lock: make these segments the index, less any in which no note counts."""
        listings = []
        for listing, states in segments:
            if states is None:
                listings.append(listing)
            elif states.alive.any():
                listings.append(self._put_in_place(listing, states))
            else:
                destroy(self.draft_path(listing.name))
        write_json(self._manifest, {"format": INDEX_FORMAT, "segments": [one.to_json() for one in listings]})
        self._sweep(listings)
        return self.load()

    def reset(self) -> None:
        """Drop the whole index, so that the next refresh builds it again."""
        with self.lock():
            remove(self._manifest)
            self._loaded = Snapshot([])
            self._sweep([])

    def _put_in_place(self, listing: Listing, states: FileStates) -> Listing:
        """Write the states under a new name, since readers of the present manifest may still need the old ones."""
        folder = os.path.join(self.path, listing.name)
        if listing.states_file is None:
            destroy(folder)
            os.rename(self.draft_path(listing.name), folder)
        name = f"{_STATES}{os.urandom(4).hex()}"
        data = states.to_bytes()
        with open(os.path.join(folder, name), "wb") as file:
            file.write(data)
        files = {file: seal for file, seal in listing.files.items() if file != listing.states_file}
        files[name] = seal_of(f"{folder}/{name}", zlib.crc32(data))
        return Listing(listing.name, files, states_file=name)

    def _sweep(self, listings: list[Listing]) -> None:
        """Remove the segments and states that the manifest no longer lists, and abandoned drafts."""
        states_files = {listing.name: listing.states_file for listing in listings}
        for name in names_in(self.path):
            path = os.path.join(self.path, name)
            try:
                if name in states_files:
                    _remove_states(path, but=states_files[name])
                elif os.path.isdir(path) and not _is_fresh_draft(path):
                    shutil.rmtree(path)
            except OSError:
                continue  # Windows keeps a mapped file; a later sweep takes it


def _remove_states(segment_folder: str, *, but: str | None) -> None:
    for file in names_in(segment_folder):
        if file.startswith(_STATES) and file != but:
            remove(os.path.join(segment_folder, file))


def _is_fresh_draft(path: str) -> bool:
    return os.path.basename(path).startswith(_DRAFT) and time.time() - os.stat(path).st_mtime <= _ABANDONED_SECONDS


def _check_seals(seals: dict[str, Seal], *, fully: bool = False) -> None:
    """Read a file only if it was touched, or with `fully`. The seal of one that is still whole gets its new time."""
    if not seals:
        return
    with reading_index(next(iter(seals))):
        for path, seal in seals.items():
            info = os.stat(path)
            if info.st_size != seal.size:
                raise damage_in(path, "its size has changed")
            if fully or info.st_mtime_ns != seal.modified:
                if checksum_of(path) != seal.checksum:
                    raise damage_in(path, "its checksum does not match")
                seals[path] = seal._replace(modified=info.st_mtime_ns)
