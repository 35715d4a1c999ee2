"""Contextual vectors into a pack and out of it. A pack may be forged, so what comes out of one is checked."""

import os

import numpy as np

from notebook_memory.errors import NotebookError
from notebook_memory.index.arrays import Array
from notebook_memory.index.chunks import MAX_BYTES, Chunk, is_chunk_of, name_for
from notebook_memory.index.damage import BAD_BYTES
from notebook_memory.index.pack_format import VECTOR_FILES, read_list
from notebook_memory.index.snapshot import Snapshot
from notebook_memory.index.vectors import Vectors, VectorStore
from notebook_memory.store import files
from notebook_memory.store.array_files import arrays_in
from notebook_memory.store.notebook import Notebook

_MAX_CHUNKS = 1000
_DAMAGE = (OSError, NotebookError, *BAD_BYTES)


def pack_vectors(store: VectorStore, target: str, *, check: bool) -> list[str]:
    """Copy the chunks that the pack in `target` lacks, and return the names of all that it should keep.

    With `check`, those that are there already are read back, and replaced if they are damaged.
    """
    names = []
    for chunk in store.load([]).chunks:
        if _is_packed(store.model, chunk, target, check=check):
            names.append(chunk.name)
        elif data := store.read_checked(chunk, []):
            files.replace_file(os.path.join(target, chunk.name), data)
            names.append(chunk.name)
    return names


def _is_packed(model: str, chunk: Chunk, target: str, *, check: bool) -> bool:
    path = os.path.join(target, chunk.name)
    try:
        if os.lstat(path).st_size != chunk.size:
            return False
    except FileNotFoundError:
        return False
    return not check or name_for(model, files.read_file(path, MAX_BYTES)[0]) == chunk.name


def unpack_vectors(notebook: Notebook, store: VectorStore, snapshot: Snapshot) -> list[str]:
    """Take each of the pack's chunks that has a vector which the store lacks. Returns a notice if one is damaged."""
    notices: list[str] = []
    vectors = store.load(notices)
    wanted = _missing_keys(vectors, snapshot)
    if not len(wanted):
        return notices
    own = {chunk.name for chunk in vectors.chunks}
    for name in _listed(notebook, store.model):
        if name in own:
            continue
        try:
            data = files.read_file(notebook.state("pack", name), MAX_BYTES)[0]
            if name_for(store.model, data) != name:
                raise ValueError("its checksum does not match")
            found = Chunk(name, len(data), arrays_in(data)).find(wanted)
        except _DAMAGE:
            notices.append(
                f"some contextual vectors in the pack of {notebook.label} are torn or damaged, so they were ignored; "
                "`notebook-memory sync` writes new ones"
            )
            continue
        if len(found.passages):
            store.add_chunk(data)
            wanted = np.delete(wanted, found.passages)
    return notices


def _missing_keys(vectors: Vectors, snapshot: Snapshot) -> Array:
    missing = [part.segment.passages.key[vectors.locate(part).missing] for part in snapshot.parts]
    return np.concatenate([np.zeros(0, np.uint64), *missing])


def _listed(notebook: Notebook, model: str) -> list[str]:
    """The names of that model's chunks. A pack from before a forget has none to give, as they may be of what went."""
    try:
        listed = read_list(notebook)
        if listed["epoch"] != notebook.epoch():
            return []
        return [name for name in listed[VECTOR_FILES][:_MAX_CHUNKS] if is_chunk_of(model, name)]
    except _DAMAGE:
        return []  # there is no pack, or it is one that unpacking its segments reports
