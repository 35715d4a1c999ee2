"""Leave a pack of the index on the drive. `pack_format.py` says what a pack is."""

import json
import os
from typing import Any

import numpy as np

from notebook_memory.index.damage import reading_index
from notebook_memory.index.manifest import Folder
from notebook_memory.index.pack_format import (
    LIST_FILE,
    MEMBER_NAME,
    VECTOR_FILES,
    Heading,
    Member,
    PackedSegment,
    heading_for,
    read_list,
    read_members,
    read_states,
    states_name,
)
from notebook_memory.index.packed_vectors import pack_vectors
from notebook_memory.index.snapshot import Part
from notebook_memory.index.vectors import VectorStore
from notebook_memory.models.choice import Choice
from notebook_memory.store import files
from notebook_memory.store.notebook import Notebook

_OUTDATED_ONE_IN = 50  # a packed file of states is kept while no more of them than this are outdated


def write_pack(
    notebook: Notebook, folder: Folder, choice: Choice, vectors: VectorStore | None = None, *, check: bool = False
) -> None:
    """Under the notebook's lock: write what the pack lacks, and remove what it no longer needs.

    With `check`, the segments that are there already are read back, and replaced if they are damaged.
    """
    heading = heading_for(notebook, choice)
    old = _present_list(notebook)
    if choice.model is None and _has_other_vectors(old, heading):
        return  # a machine with no model must not replace vectors that others can use

    target = notebook.state_folder("pack")
    with folder.lock(), files.storage_errors(notebook.label):
        segments = [_pack_part(part, target, check=check) for part in folder.load().parts]
        vector_files = pack_vectors(vectors, target, check=check) if vectors else []
    listed = {"segments": [segment._asdict() for segment in segments], VECTOR_FILES: vector_files}
    new = json.dumps(heading._asdict() | listed)
    if json.loads(new) != old:
        files.replace_file(os.path.join(target, LIST_FILE), new.encode())

    needed = {LIST_FILE, *vector_files}
    for segment in segments:
        needed.update((segment.file, segment.states))
    for name in set(files.names_in(target)) - needed:
        files.remove(os.path.join(target, name))


def _present_list(notebook: Notebook) -> dict[str, Any]:
    try:
        listed = read_list(notebook)
    except (ValueError, RecursionError):
        return {}
    return listed if isinstance(listed, dict) else {}


def _has_other_vectors(listed: dict[str, Any], heading: Heading) -> bool:
    return listed.get("epoch") == heading.epoch and listed.get("model", heading.model) != heading.model


def _pack_part(part: Part, target: str, *, check: bool) -> PackedSegment:
    seals = part.listing.files.items()
    segment = PackedSegment(
        name=part.name,
        members=[Member(name, seal.size, seal.checksum) for name, seal in seals if MEMBER_NAME.fullmatch(name)],
        states=_pack_states(part, target),
        dead=np.flatnonzero(~part.alive).tolist(),
    )
    if not _is_packed(segment, target, check=check):
        source = part.segment.folder
        with reading_index(source):
            data = b"".join(files.read_file(f"{source}/{member.name}", member.size)[0] for member in segment.members)
        files.replace_file(os.path.join(target, segment.file), data)
    return segment


def _is_packed(segment: PackedSegment, target: str, *, check: bool) -> bool:
    try:
        if os.lstat(os.path.join(target, segment.file)).st_size != segment.size:
            return False
        if check:
            read_members(target, segment)
    except (FileNotFoundError, ValueError):
        return False
    return True


def _pack_states(part: Part, target: str) -> str:
    """Returns the file's name. A few outdated states only cost a reader a hash each, so it is seldom rewritten."""
    states = part.states.sizes_and_times
    for name in files.names_in(target):
        if not name.startswith(part.name):
            continue
        try:
            packed = read_states(target, name, len(states))
        except ValueError:
            continue
        outdated = (packed != states).any(axis=1) & part.alive
        if outdated.sum() <= len(states) // _OUTDATED_ONE_IN:
            return name
    data = states.tobytes()
    name = states_name(part.name, data)
    files.replace_file(os.path.join(target, name), data)
    return name
