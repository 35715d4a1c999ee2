"""The marks in `.notebook/forgotten/`. Each erase adds one, and so begins a new epoch: see `Notebook.epoch`."""

import hashlib
import json
import os
from collections.abc import Iterable
from typing import TypedDict

from notebook_memory.store import files
from notebook_memory.store.notebook import Notebook
from notebook_memory.store.paths import UNFINISHED
from notebook_memory.store.records import RECORD_SUFFIX, DamagedRecord

_MARK_FORMAT = 1
_MAX_MARK_BYTES = 256 * 1024 * 1024
_STAGED_MARK = "forgotten"  # its name in `.notebook/tmp/`


class Mark(TypedDict):
    """What one erase leaves on the drive, as JSON. It lets a forgotten source be recognised without naming it."""

    format: int
    salt: str
    sources: list[str]  # as `hash_source` gives them


def new_mark(sources: Iterable[str]) -> Mark:
    """Make the mark for an erase of these sources, with a fresh salt."""
    salt = os.urandom(16).hex()
    hashes = {hash_source(salt, source) for source in sources}
    return Mark(format=_MARK_FORMAT, salt=salt, sources=sorted(hashes))


def hash_source(salt: str, source: str) -> str:
    """Give a source in the form in which a mark with this salt lists it."""
    return hashlib.sha256(f"{salt}{source}".encode(errors="replace")).hexdigest()[:32]


def read_marks(notebook: Notebook) -> dict[str, set[str]]:
    """Return the hashed sources of every mark, by the mark's salt. Raises DamagedRecord for a damaged mark."""
    hashes_by_salt = {}
    for name in files.names_in(notebook.state("forgotten")):
        if name.startswith(".") or not name.endswith(".json"):
            continue
        try:
            data, _ = files.read_file(notebook.state("forgotten", name), _MAX_MARK_BYTES)
            mark: Mark = json.loads(data)
            hashes_by_salt[mark["salt"]] = set(mark["sources"])
        except (ValueError, LookupError, TypeError):
            place = f"{notebook.prefix}.notebook/forgotten/{name}"
            raise DamagedRecord(f"{place} is damaged, so forgotten text could return; restore or remove it") from None
    return hashes_by_salt


def stage_mark(notebook: Notebook, staging: str, mark: Mark) -> None:
    """Write the mark into the staging folder and make the folder that it will go to, so that it needs no room later."""
    notebook.state_folder("forgotten")
    files.write_synced(os.path.join(staging, _STAGED_MARK), json.dumps(mark).encode())


def begin_epoch(notebook: Notebook, record_name: str) -> None:
    """Remove what may still hold erased text, put the staged mark in place, and destroy this machine's caches.

    The mark is named after the erase's record, so repeating this after a crash adds no second mark.
    """
    _remove_pack_and_temporary_files(notebook)
    files.remove(notebook.state(UNFINISHED))
    mark_path = notebook.state("forgotten", record_name.removesuffix(RECORD_SUFFIX) + ".json")
    files.move_into_place(notebook.state("tmp", _STAGED_MARK), mark_path)
    files.sync_folder(os.path.dirname(mark_path))
    identity = notebook.identity()
    notebook.place.purge_with_twins(identity.id if identity else "")


def _remove_pack_and_temporary_files(notebook: Notebook) -> None:
    pack = notebook.state("pack")
    for folder in (pack, notebook.state("history"), notebook.state("runs")):
        for name in files.names_in(folder):
            if folder == pack or name.endswith(".tmp"):
                files.remove(os.path.join(folder, name))
        if os.path.isdir(folder):
            files.sync_folder(folder)
