"""Packs: a checksummed copy of the index on the drive, so that a new sandbox indexes only what changed.

One file holds each segment and is never rewritten; `pack.json` lists them. Anyone who can write to the
notebook can forge a pack, so all of it is checked, and hits are read from the notes in any case.
"""

import json
import os
import re
import zlib
from typing import Any

import numpy as np

from notebook_memory.errors import InvalidInput
from notebook_memory.index.arrays import Array
from notebook_memory.index.manifest import INDEX_FORMAT, Folder, Listing
from notebook_memory.index.models import Choice
from notebook_memory.index.segment import Segment
from notebook_memory.index.snapshot import DEAD, Part
from notebook_memory.store import files
from notebook_memory.store.cache import destroy
from notebook_memory.store.notebook import Notebook

_LIST = "pack.json"
_MEMBER = re.compile(r"arrays|bm25/(meta\.json|[0-9a-f]{32}\.[a-z]+)")
_SEGMENT = re.compile(r"[0-9a-f]{16}")
_STATES = re.compile(r"[0-9a-f]{16}-[0-9a-f]{8}\.states")
# A pack may be this large at most, in bytes: a fixed allowance, and a multiple of the notes' size.
_ALLOWANCE, _PER_BYTE = 32 << 20, 200


def _heading(notebook: Notebook, choice: Choice) -> dict[str, Any]:
    identity = notebook.identity()
    notebook_id = identity.id if identity else None
    return {"format": INDEX_FORMAT, "notebook": notebook_id, "epoch": notebook.epoch(), "model": choice.fingerprint}


def _read_list(notebook: Notebook) -> Any:
    data = files.read_if_there(notebook.state("pack", _LIST), 1 << 26)
    return None if data is None else json.loads(data)


def write_pack(notebook: Notebook, folder: Folder, choice: Choice, *, check: bool = False) -> None:
    """Under the notebook's lock. With `check`, files already there are read back and replaced if damaged."""
    heading = _heading(notebook, choice)
    try:
        old = _read_list(notebook)
        if old and not choice.model and old["model"] != heading["model"] and old["epoch"] == heading["epoch"]:
            return  # a machine with no model must not replace vectors that others can use
    except (ValueError, LookupError, TypeError, RecursionError):
        old = None
    target = notebook.state_folder("pack")
    with folder.lock():
        segments = [_pack_part(folder, part, target, check) for part in folder.load().parts]
    if (new := {**heading, "segments": segments}) != old:
        files.replace_file(os.path.join(target, _LIST), json.dumps(new).encode())
    wanted = {_LIST, *(f"{one['name']}.segment" for one in segments), *(one["states"] for one in segments)}
    for name in set(files.names_in(target)) - wanted:
        files.remove(os.path.join(target, name))


def _pack_part(folder: Folder, part: Part, target: str, check: bool) -> dict[str, Any]:
    members = [[name, seal[0], seal[2]] for name, seal in part.listing["files"].items() if _MEMBER.fullmatch(name)]
    packed = os.path.join(target, f"{part.name}.segment")
    try:
        if os.lstat(packed).st_size != sum(size for _, size, _ in members):
            raise ValueError("torn")
        if check:
            _members_of(packed, members)
    except (FileNotFoundError, ValueError):
        source = os.path.join(folder.path, part.name)
        files.replace_file(packed, b"".join(files.read_file(f"{source}/{m[0]}", m[1])[0] for m in members))
    dead = np.flatnonzero(~part.alive).tolist()
    return {"name": part.name, "members": members, "states": _pack_states(part, target), "dead": dead}


def _pack_states(part: Part, target: str) -> str:
    """Sizes and mtimes. A few outdated ones only cost a reader a hash each, so the file is seldom rewritten."""
    for name in files.names_in(target):
        if name.startswith(part.name) and _STATES.fullmatch(name):
            try:
                packed = _read_states(target, name, len(part.alive))
            except ValueError:
                continue
            if ((packed != part.states[:, :2]).any(axis=1) & part.alive).sum() <= len(packed) // 50:
                return name
    data = np.maximum(part.states[:, :2], 0).tobytes()
    name = f"{part.name}-{zlib.crc32(data):08x}.states"
    files.replace_file(os.path.join(target, name), data)
    return name


def _read_states(source: str, name: str, count: int) -> Array:
    data = files.read_file(os.path.join(source, name), count * 16)[0]
    if f"{zlib.crc32(data):08x}" != name[17:25]:
        raise ValueError("a checksum does not match")
    return np.frombuffer(data, np.int64).reshape(count, 2)


def _members_of(packed: str, members: list[Any]) -> dict[str, memoryview]:
    data = memoryview(files.read_file(packed, sum(size for _, size, _ in members))[0])
    found = {}
    for name, size, checksum in members:
        found[name], data = data[:size], data[size:]
        if not _MEMBER.fullmatch(name) or len(found[name]) != size or zlib.crc32(found[name]) != checksum:
            raise ValueError("a checksum does not match")
    return found


def unpack(notebook: Notebook, folder: Folder, choice: Choice, note_bytes: int) -> list[str]:
    """Make the pack this machine's index, unless it has one by now. Returns a notice if the pack is no use."""
    with folder.lock():
        if folder.load().manifest:
            return []
        try:
            if (listed := _read_list(notebook)) is None:
                return []
            why = _objection(listed, _heading(notebook, choice), note_bytes)
            if not why:
                source, dim = notebook.state("pack"), choice.model.dim if choice.model else 0
                folder.publish([_unpack_part(source, folder, one, dim) for one in listed["segments"]])
                return []
        except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError, InvalidInput, zlib.error):
            why = "is torn or damaged"
            for name in files.names_in(folder.path):
                if name.startswith("draft-") and name.endswith(f"-{os.getpid()}"):
                    destroy(os.path.join(folder.path, name))
    return [f"the pack in {notebook.label} {why}, so it was ignored; `notebook-memory sync` writes a new one"]


def _objection(listed: dict[str, Any], heading: dict[str, Any], note_bytes: int) -> str | None:
    reasons = {
        "format": "is from another version of the program",
        "notebook": "belongs to another notebook",
        "epoch": "is from before a forget",
        "model": "was made with another model",
    }
    for name, reason in reasons.items():
        if listed[name] != heading[name]:
            return reason
    size = sum(abs(size) for one in listed["segments"] for _, size, _ in one["members"])
    return "is far larger than its notes" if size > _ALLOWANCE + _PER_BYTE * note_bytes else None


def _unpack_part(source: str, folder: Folder, listed: dict[str, Any], dim: int) -> tuple[Listing, Array]:
    name = listed["name"]
    if not (_SEGMENT.fullmatch(name) and _STATES.fullmatch(listed["states"])):
        raise ValueError("bad name")
    destroy(draft := folder.draft_path(name))
    os.makedirs(os.path.join(draft, "bm25"), mode=0o700)
    for member, data in _members_of(os.path.join(source, f"{name}.segment"), listed["members"]).items():
        with open(os.path.join(draft, member), "wb") as file:
            file.write(data)
    segment = Segment(draft)
    segment.check()
    if segment.arrays["vector"].shape[1] != dim:
        raise ValueError("other dimensions")
    states = np.zeros((len(segment.paths), 4), np.int64)
    states[:, :2] = _read_states(source, listed["states"], len(states))
    states[listed["dead"]] = DEAD
    return folder.list_staged(name, {member: checksum for member, _, checksum in listed["members"]}), states
