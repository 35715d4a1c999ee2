"""What a manifest says about one segment: its name, and a seal for each of its files."""

import os
import zlib
from typing import Any, NamedTuple

_CHUNK = 1 << 20


class Seal(NamedTuple):
    """What shows that a file is still as it was written."""

    size: int
    modified: int  # while this holds, the checksum is taken on trust
    checksum: int


class Listing(NamedTuple):
    """One segment's entry in a manifest."""

    name: str
    files: dict[str, Seal]  # by their paths in the segment's folder
    states_file: str | None = None  # None while the segment is only staged

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Listing":
        """Read what `to_json` gave."""
        files = {name: Seal._make(seal) for name, seal in stored["files"].items()}
        return cls(name=stored["name"], files=files, states_file=stored["state"])

    def to_json(self) -> dict[str, Any]:
        """The entry as it is stored."""
        return {"name": self.name, "files": self.files, "state": self.states_file}


def checksum_of(path: str) -> int:
    """The CRC-32 of a file."""
    total = 0
    with open(path, "rb") as file:
        while chunk := file.read(_CHUNK):
            total = zlib.crc32(chunk, total)
    return total


def seal_of(path: str, checksum: int | None = None) -> Seal:
    """Seal a file as it is. Pass its checksum where that is known, to spare reading it."""
    info = os.stat(path)
    return Seal(info.st_size, info.st_mtime_ns, checksum_of(path) if checksum is None else checksum)
