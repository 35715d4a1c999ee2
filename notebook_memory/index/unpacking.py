"""Make a notebook's pack this machine's index.

Anyone who can write to the notebook can forge a pack, so all of it is checked, and hits are read from the notes in
any case.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from notebook_memory.index.checking import check_columns
from notebook_memory.index.damage import BAD_BYTES, DamagedIndex
from notebook_memory.index.manifest import Folder, Wanted
from notebook_memory.index.pack_format import (
    SEGMENT_NAME,
    Heading,
    Member,
    PackedSegment,
    heading_for,
    read_list,
    read_members,
    read_states,
)
from notebook_memory.index.segment import KEYWORDS_FOLDER, Segment
from notebook_memory.index.states import FileStates
from notebook_memory.models.choice import Choice
from notebook_memory.store.cache import destroy
from notebook_memory.store.notebook import Notebook

# A pack may be this large at most, in bytes: a fixed allowance, and a multiple of the notes' size.
_ALLOWANCE = 32 << 20
_PER_BYTE_OF_NOTES = 200
_IF_HEADING_DIFFERS = {
    "format": "is from another version of the program",
    "notebook": "belongs to another notebook",
    "epoch": "is from before a forget",
    "model": "was made with another model",
}


class _Unusable(Exception):
    """The pack cannot be used. The message can follow the words "the pack"."""


@contextmanager
def _reading_pack() -> Iterator[None]:
    try:
        yield
    except (OSError, DamagedIndex, *BAD_BYTES) as error:
        raise _Unusable("is torn or damaged") from error


def unpack(notebook: Notebook, folder: Folder, choice: Choice, *, note_bytes: int) -> list[str]:
    """Publish the pack's segments, unless there is an index by now. Returns a notice if the pack is of no use."""
    with folder.lock():
        if folder.load().exists:
            return []
        try:
            segments = _listed_segments(notebook, heading_for(notebook, choice), note_bytes)
            if segments is not None:
                folder.publish(_stage_all(notebook.state("pack"), folder, segments, choice.dim))
        except _Unusable as why:
            return [f"the pack in {notebook.label} {why}, so it was ignored; `notebook-memory sync` writes a new one"]
    return []


def _listed_segments(notebook: Notebook, heading: Heading, note_bytes: int) -> list[PackedSegment] | None:
    """None where there is no pack."""
    with _reading_pack():
        listed = read_list(notebook)
        if listed is None:
            return None
        for name, value in heading._asdict().items():
            if listed[name] != value:
                raise _Unusable(_IF_HEADING_DIFFERS[name])
        segments = [_packed_segment(stored) for stored in listed["segments"]]
        if sum(segment.size for segment in segments) > _ALLOWANCE + _PER_BYTE_OF_NOTES * note_bytes:
            raise _Unusable("is far larger than its notes")
        if len({segment.name for segment in segments}) < len(segments):
            raise ValueError("a segment is listed twice")
    return segments


def _packed_segment(stored: dict[str, Any]) -> PackedSegment:
    if not SEGMENT_NAME.fullmatch(stored["name"]):
        raise ValueError("a name is not one that a pack has")
    members = [Member._make(member) for member in stored["members"]]
    return PackedSegment(name=stored["name"], members=members, states=stored["states"], dead=stored["dead"])


def _stage_all(source: str, folder: Folder, segments: list[PackedSegment], dim: int) -> list[Wanted]:
    try:
        return [_stage(source, folder, segment, dim) for segment in segments]
    except BaseException:
        for segment in segments:
            destroy(folder.draft_path(segment.name))
        raise


def _stage(source: str, folder: Folder, packed: PackedSegment, dim: int) -> Wanted:
    with _reading_pack():
        members = read_members(source, packed)

    draft = folder.draft_path(packed.name)
    destroy(draft)
    os.makedirs(os.path.join(draft, KEYWORDS_FOLDER), mode=0o700)
    for name, data in members.items():
        with open(os.path.join(draft, name), "wb") as file:
            file.write(data)

    with _reading_pack():
        segment = Segment(draft)
        check_columns(segment, dim)
        states = FileStates.from_pack(read_states(source, packed.states, segment.note_count))
        states.drop(packed.dead)
    checksums = {member.name: member.checksum for member in packed.members}
    return Wanted(folder.list_staged(packed.name, checksums), states)
