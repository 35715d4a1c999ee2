"""Packs. An input's first byte chooses one file of a real pack, and each four after it overwrite one byte there.

The checksums are then made to fit, as a forger would, since otherwise no input would get past them.
"""

import json
import os
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.fuzz.target import Target
from benchmarks.workspace import workspace
from notebook_memory import Drive
from notebook_memory.index.chunks import name_for
from notebook_memory.index.pack_format import LIST_FILE, VECTOR_FILES, states_name

_EDIT_BYTES = 4  # three for the place, and the new byte
_STATES = "states"
_KEYWORD_NOTES = 130  # a smaller segment has no index of keywords


class ForgedPack:
    """A synced drive, whose pack can be replaced by a changed one."""

    def __init__(self, folder: Path) -> None:
        self._drive = Drive.init(folder).path
        memory = Drive(folder).memory("alice")
        memory.remember("Lives in Porto.", key="city", tags=["home"], pinned=True, project="web", confirmed=True)
        memory.write("alice/log.md", "# Tea\n\n" + "".join(f"- Tea {n}, [[city]].\n" for n in range(_KEYWORD_NOTES)))
        self._notes = "\n".join(note.text for note in memory.list())
        Drive(folder).sync()

        self._pack = self._drive / "alice/.notebook/pack"
        self._list = (self._pack / LIST_FILE).read_bytes()
        listed = json.loads(self._list)
        self._segment = max(listed["segments"], key=lambda segment: len(segment["members"]))
        rest = (self._pack / f"{self._segment['name']}.segment").read_bytes()
        self._files = {_STATES: (self._pack / self._segment["states"]).read_bytes()}
        for name, size, _ in self._segment["members"]:
            self._files[name], rest = rest[:size], rest[size:]
        self._files |= {name: (self._pack / name).read_bytes() for name in listed[VECTOR_FILES][:1]}
        # By their endings, which are the same in every run.
        self._choices = [LIST_FILE, *sorted(self._files, key=lambda name: name.rpartition(".")[2])]

    def check(self, data: bytes) -> None:
        """On a new machine no call fails, and none returns text that the notes lack."""
        self._forge(self._choices[data[0] % len(self._choices)] if data else LIST_FILE, data[1:])
        shutil.rmtree(Path(os.environ["NOTEBOOK_CACHE"]) / "places", ignore_errors=True)
        memory = Drive(self._drive).memory("alice")
        hits = [*memory.search("tea 7 in Porto").hits, *memory.search("where she lives", tags="home").hits]
        assert all(hit.text in self._notes for hit in hits), "a hit was made up"
        memory.get("city")
        memory.list()

    def _forge(self, chosen: str, edits: bytes) -> None:
        files = {name: _edited(data, edits) if name == chosen else data for name, data in self._files.items()}
        listed = json.loads(self._list)
        segment = listed["segments"][listed["segments"].index(self._segment)]
        names = [name for name, _, _ in segment["members"]]
        segment["members"] = [[name, len(files[name]), zlib.crc32(files[name])] for name in names]
        segment["states"] = states_name(segment["name"], files[_STATES])
        written = {f"{segment['name']}.segment": b"".join(map(files.__getitem__, names))}
        written[segment["states"]] = files[_STATES]
        for name in listed[VECTOR_FILES][:1]:
            listed[VECTOR_FILES][0] = name_for(name.rsplit(".", 2)[0], files[name])
            written[listed[VECTOR_FILES][0]] = files[name]
        written[LIST_FILE] = _edited(json.dumps(listed).encode(), edits if chosen == LIST_FILE else b"")
        for name, data in written.items():
            (self._pack / name).write_bytes(data)


def _edited(data: bytes, edits: bytes) -> bytes:
    edited = bytearray(data)
    for start in range(0, len(edits) - _EDIT_BYTES + 1, _EDIT_BYTES):
        *place, byte = edits[start : start + _EDIT_BYTES]
        edited[int.from_bytes(place, "little") % len(edited)] = byte
    return bytes(edited)


_open: list[ForgedPack] = []


@contextmanager
def _setting() -> Iterator[None]:
    with workspace() as scratch:
        _open.append(ForgedPack(scratch / "drive"))
        try:
            yield
        finally:
            _open.pop()


TARGET = Target(
    check=lambda data: _open[-1].check(data),
    seeds=[bytes([chosen, 40, 0, 0, ord("1")]) for chosen in range(12)],
    setting=_setting,
)
