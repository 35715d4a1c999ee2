"""Copy what a forget may keep of a notebook's indexes and contextual vectors, for the next epoch to start from.

The copy has only what follows from the files that stay. It is made before anything is erased, so it is clean
whenever a crash comes. `store/epochs.py` has the next epoch take it over.
"""

import os
import shutil
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from notebook_memory.errors import NotebookError
from notebook_memory.index.arrays import Array
from notebook_memory.index.damage import writing_index
from notebook_memory.index.index import INDEX_PREFIX, VECTORS_PREFIX
from notebook_memory.index.labels import texts_to_embed
from notebook_memory.index.listing import Listing
from notebook_memory.index.manifest import Folder, Wanted
from notebook_memory.index.scanning import ask_for_scan
from notebook_memory.index.snapshot import Part
from notebook_memory.index.vectors import VectorStore
from notebook_memory.index.words import number_of
from notebook_memory.notes.document import Document
from notebook_memory.store.cache import destroy, private_folder
from notebook_memory.store.files import names_in
from notebook_memory.store.notebook import Notebook


class Staying(NamedTuple):
    """The notes that a notebook has after a forget, by their paths."""

    untouched: Mapping[str, str | None]  # the version of each, where it is known
    rewritten: Mapping[str, bytes]


def salvage(notebook: Notebook, staying: Staying, target: str) -> list[str]:
    """Fill the folder `target`, under the notebook's lock. Return a notice for each part that had to be left out."""
    source = notebook.cache_folder()
    names = names_in(source)
    notices: list[str] = []
    keys: list[Array] = []
    indexed: set[str] = set()
    for name in (name for name in names if name.startswith(INDEX_PREFIX)):
        copy = os.path.join(target, name)
        try:
            for part in _copy_index(Folder(os.path.join(source, name)), copy, staying):
                keys.append(part.segment.passages.key)
                indexed.update(part.segment.paths)
        except NotebookError as error:  # a forget must not depend on the cache
            destroy(copy)
            notices.append(f"the index of {notebook.label} could not be kept, so it is built again: {error}")

    stores = [name for name in names if name.startswith(VECTORS_PREFIX)]
    if stores:
        keys.append(_keys_of_others(notebook, staying, indexed))
    for name in stores:
        store = VectorStore(os.path.join(source, name), name.removeprefix(VECTORS_PREFIX))
        try:
            store.copy_to(private_folder(os.path.join(target, name)), np.concatenate(keys), notices)
        except NotebookError as error:
            notices.append(f"not all vectors of {notebook.label} could be kept, so `sync` computes them: {error}")
    return notices


def _copy_index(old: Folder, target: str, staying: Staying) -> list[Part]:
    """Return the parts of the copy. A note that no longer counts may be an earlier version of what goes."""
    old.verify()  # or damage would pass into a segment with a good checksum
    parts = old.load().parts
    masks = [_untouched_notes(part, staying) for part in parts]
    if not any(mask.any() for mask in masks):
        return []
    new = Folder(private_folder(target))
    segments = []
    for part, keep in zip(parts, masks, strict=True):
        if keep.all():
            segments.append(Wanted(_stage_whole(part, new), part.states))
        elif keep.any():
            segments.append(Wanted(new.stage(part.segment.draft(keep)), part.states.rows(keep)))
    ask_for_scan(new)
    with new.lock():
        return new.publish(segments).parts


def _untouched_notes(part: Part, staying: Staying) -> Array:
    """For each of a part's notes, whether it was indexed as its file is now and will stay."""
    segment = part.segment
    versions = zip(segment.paths, segment.notes.version.tolist(), strict=True)
    is_untouched = [staying.untouched.get(path) == f"{version:016x}" for path, version in versions]
    untouched: Array = part.alive & np.array(is_untouched, bool)
    return untouched


def _stage_whole(part: Part, new: Folder) -> Listing:
    """A segment's files never change, so both indexes can share them."""
    seals = {file: seal for file, seal in part.listing.files.items() if file != part.listing.states_file}
    with writing_index(new.path):
        for file in seals:
            source, target = os.path.join(part.segment.folder, file), os.path.join(new.draft_path(part.name), file)
            private_folder(os.path.dirname(target))
            try:
                os.link(source, target)
            except OSError:  # not every disk has links
                shutil.copyfile(source, target)
        return new.list_staged(part.name, {file: seal.checksum for file, seal in seals.items()})


def _keys_of_others(notebook: Notebook, staying: Staying, indexed: set[str]) -> Array:
    """The keys of the passages of the notes that stay and are in no copied index."""
    keys: list[int] = []
    for path in (staying.untouched.keys() - indexed) | staying.rewritten.keys():
        try:
            data = staying.rewritten[path] if path in staying.rewritten else notebook.read(path)[0]
            keys += map(number_of, texts_to_embed(path, Document(data)))
        except NotebookError:
            continue  # it has no passages, and the next scan reports it
    return np.array(keys, np.uint64)
