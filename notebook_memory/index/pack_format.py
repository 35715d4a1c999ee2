"""What a pack is: a checksummed copy of the index on the drive, so that a new sandbox indexes only what changed.

One file holds the files of each segment, one after the other, and is never rewritten. Another holds the size and
mtime of its notes. The chunks of contextual vectors lie beside them as they are. `pack.json` lists them all. What reads
them here raises ValueError where they are torn or damaged.
"""

import json
import os
import re
import zlib
from typing import Any, NamedTuple

import numpy as np

from notebook_memory.index.arrays import Array
from notebook_memory.index.columns import INDEX_FORMAT
from notebook_memory.models.choice import Choice
from notebook_memory.store import files
from notebook_memory.store.notebook import Notebook

LIST_FILE = "pack.json"
VECTOR_FILES = "vectors"  # the entry in it that names the chunks of contextual vectors
MEMBER_NAME = re.compile(r"arrays|bm25/(meta\.json|[0-9a-f]{32}\.[a-z]+)")
SEGMENT_NAME = re.compile(r"[0-9a-f]{16}")
STATES_NAME = re.compile(r"[0-9a-f]{16}-(?P<checksum>[0-9a-f]{8})\.states")
_MAX_LIST_BYTES = 1 << 26
_STATE_BYTES = 16


class Heading(NamedTuple):
    """What a pack was made from. It is of use only where all of this is the same."""

    format: int
    notebook: str | None
    epoch: str
    model: str


class Member(NamedTuple):
    """One file of a packed segment."""

    name: str
    size: int
    checksum: int


class PackedSegment(NamedTuple):
    """One segment's entry in `pack.json`."""

    name: str
    members: list[Member]
    states: str  # the name of the file
    dead: list[int]  # the notes that no longer count

    @property
    def file(self) -> str:
        """The name of the file that holds its members."""
        return f"{self.name}.segment"

    @property
    def size(self) -> int:
        """The bytes of all its members."""
        return sum(abs(member.size) for member in self.members)


def heading_for(notebook: Notebook, choice: Choice) -> Heading:
    """The heading that a pack of this notebook would have if it were written now."""
    identity = notebook.identity()
    return Heading(
        format=INDEX_FORMAT,
        notebook=identity.id if identity else None,
        epoch=notebook.epoch(),
        model=choice.fingerprint,
    )


def read_list(notebook: Notebook) -> Any:
    """What `pack.json` holds, unchecked; None where there is no pack."""
    data = files.read_if_there(notebook.state("pack", LIST_FILE), _MAX_LIST_BYTES)
    return None if data is None else json.loads(data)


def read_members(folder: str, segment: PackedSegment) -> dict[str, memoryview]:
    """The bytes of each file of a packed segment, by its name."""
    rest = memoryview(files.read_file(os.path.join(folder, segment.file), segment.size)[0])
    found = {}
    for name, size, checksum in segment.members:
        data, rest = rest[:size], rest[size:]
        if not MEMBER_NAME.fullmatch(name) or len(data) != size or zlib.crc32(data) != checksum:
            raise ValueError("a checksum does not match")
        found[name] = data
    return found


def states_name(segment: str, data: bytes) -> str:
    """The name of a file with these states, which holds their checksum."""
    return f"{segment}-{zlib.crc32(data):08x}.states"


def read_states(folder: str, name: str, notes: int) -> Array:
    """The size and mtime of each note of a segment."""
    named = STATES_NAME.fullmatch(name)
    if not named:
        raise ValueError("a name is not one that a pack has")
    data = files.read_file(os.path.join(folder, name), notes * _STATE_BYTES)[0]
    if f"{zlib.crc32(data):08x}" != named["checksum"]:
        raise ValueError("a checksum does not match")
    return np.frombuffer(data, np.int64).reshape(notes, 2)
