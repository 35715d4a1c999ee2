"""An index's folder. Segments are built outside its lock; one file, replaced atomically, says which count."""

import json
import os
import shutil
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from notebook_memory.index.arrays import Array
from notebook_memory.index.segment import Draft, Segment, write_segment
from notebook_memory.index.snapshot import DEAD, Part, Snapshot
from notebook_memory.store.cache import destroy, write_json
from notebook_memory.store.files import names_in, read_if_there, remove
from notebook_memory.store.locks import locked

# Raise it with any change to the columns, or to how text becomes passages and words.
INDEX_FORMAT = 1
_ABANDONED_SECONDS = 3600

Listing = dict[str, Any]  # a segment's name, its state file, and each file's size, mtime and checksum


class Damaged(Exception):
    """The index cannot be used as it is."""


def _checksum(path: str) -> int:
    total = 0
    with open(path, "rb") as file:
        while chunk := file.read(1 << 20):
            total = zlib.crc32(chunk, total)
    return total


def _seal(path: str, checksum: int | None = None) -> list[int]:
    info = os.stat(path)
    return [info.st_size, info.st_mtime_ns, _checksum(path) if checksum is None else checksum]


class Folder:
    def __init__(self, path: str) -> None:
        self.path = path
        self._manifest = os.path.join(path, "manifest.json")
        self._loaded = Snapshot([])
        self._seals: list[tuple[str, list[int]]] = []

    def load(self) -> Snapshot:
        while True:
            manifest = read_if_there(self._manifest, 1 << 26)
            try:
                return self._load(manifest)
            except (OSError, ValueError, LookupError, TypeError, AttributeError, Damaged) as error:
                # A writer may have replaced the files just listed.
                if read_if_there(self._manifest, 1 << 26) == manifest:
                    raise Damaged(type(error).__name__) from error

    def _load(self, manifest: bytes | None) -> Snapshot:
        loaded = self._loaded
        if manifest is None:
            return Snapshot([])
        if manifest == loaded.manifest:
            _verify(self._seals)  # a mapped file that has shrunk would kill the process
            return loaded
        content = json.loads(manifest)
        if content["format"] != INDEX_FORMAT:
            raise Damaged
        seals = self._seals_of(content["segments"])
        _verify(seals)
        known = {part.name: part for part in loaded.parts}
        parts = [self._part(listing, known.get(listing["name"])) for listing in content["segments"]]
        self._loaded = loaded = Snapshot(parts, manifest)
        self._seals = seals
        return loaded

    def _seals_of(self, listings: list[Listing]) -> list[tuple[str, list[int]]]:
        return [
            (f"{self.path}/{one['name']}/{file}", [*seal]) for one in listings for file, seal in one["files"].items()
        ]

    def _part(self, listing: Listing, known: Part | None) -> Part:
        if known and known.listing == listing:
            return known
        folder = os.path.join(self.path, listing["name"])
        same = known and known.listing["files"]["arrays"] == listing["files"]["arrays"]
        segment = known.segment if known and same else Segment(folder)
        with open(os.path.join(folder, listing["state"]), "rb") as file:
            states = np.frombuffer(file.read(), np.int64).reshape(len(segment.note_start) - 1, 4)
        return Part(segment, states, listing)

    def verify(self) -> None:
        """Read every file back against its checksum."""
        snapshot = self.load()
        try:
            _verify(self._seals_of([part.listing for part in snapshot.parts]), fully=True)
        except FileNotFoundError:
            self.load()  # fine if a writer replaced it meanwhile

    @contextmanager
    def lock(self) -> Iterator[None]:
        with locked(os.path.join(self.path, "lock")):
            yield

    def draft_path(self, name: str) -> str:
        return os.path.join(self.path, f"draft-{name}-{os.getpid()}")

    def stage(self, draft: Draft) -> Listing:
        name = os.urandom(8).hex()
        write_segment(self.draft_path(name), draft)
        return self.list_staged(name)

    def list_staged(self, name: str, checksums: dict[str, int] | None = None) -> Listing:
        folder = self.draft_path(name)
        files = ["arrays", *(f"bm25/{file}" for file in names_in(f"{folder}/bm25") if file[0] != ".")]
        return {"name": name, "files": {file: _seal(f"{folder}/{file}", (checksums or {}).get(file)) for file in files}}

    def publish(self, segments: list[tuple[Listing, Array | None]]) -> Snapshot:
        """Under the lock: make these the index. An array is a segment's new file states."""
        listings = []
        for listing, states in segments:
            if states is not None:
                if (states[:, 0] == DEAD).all():
                    destroy(self.draft_path(listing["name"]))
                    continue
                listing = self._with_states(listing, states)
            listings.append(listing)
        write_json(self._manifest, {"format": INDEX_FORMAT, "segments": listings})
        self._sweep({listing["name"]: listing["state"] for listing in listings})
        return self.load()

    def _with_states(self, listing: Listing, states: Array) -> Listing:
        folder = os.path.join(self.path, listing["name"])
        if "state" not in listing:
            destroy(folder)
            os.rename(self.draft_path(listing["name"]), folder)
        name, data = f"state-{os.urandom(4).hex()}", states.tobytes()
        with open(os.path.join(folder, name), "wb") as file:
            file.write(data)
        files = {file: seal for file, seal in listing["files"].items() if file != listing.get("state")}
        return {**listing, "state": name, "files": {**files, name: _seal(f"{folder}/{name}", zlib.crc32(data))}}

    def _sweep(self, states: dict[str, str]) -> None:
        for name in names_in(self.path):
            path = os.path.join(self.path, name)
            try:
                if name in states:
                    for file in names_in(path):
                        if file.startswith("state-") and file != states[name]:
                            remove(os.path.join(path, file))
                elif os.path.isdir(path) and (
                    not name.startswith("draft-") or time.time() - os.stat(path).st_mtime > _ABANDONED_SECONDS
                ):
                    shutil.rmtree(path)
            except OSError:
                continue  # Windows keeps a mapped file; a later sweep takes it

    def reset(self) -> None:
        with self.lock():
            remove(self._manifest)
            self._loaded = Snapshot([])
            self._sweep({})


def _verify(seals: list[tuple[str, list[int]]], *, fully: bool = False) -> None:
    for path, seal in seals:
        info = os.stat(path)
        if info.st_size != seal[0] or ((fully or info.st_mtime_ns != seal[1]) and _checksum(path) != seal[2]):
            raise Damaged("checksum")
        seal[1] = info.st_mtime_ns
