"""Read the bytes of an export into its notes and their history, and check them. No notebook is touched here."""

import io
import json
import zipfile
import zlib
from collections.abc import Iterator
from typing import NamedTuple

from notebook_memory.errors import InvalidInput, NotebookError, TooLarge
from notebook_memory.exchange.archive_format import LINES_MEMBER, MARK, NOTES_FOLDER, Line, decode_content
from notebook_memory.exchange.inputs import MAX_INPUT_BYTES, MIB, FilePath, as_text, json_values
from notebook_memory.notes.document import version_of
from notebook_memory.settings import FORMAT
from notebook_memory.store.records import Entry, content_of

_MARK_WITHIN_BYTES = 200
_MAX_UNPACKED_BYTES = 4 * MAX_INPUT_BYTES
_SEQ_LIMIT = 10**9
# A line may hold any JSON at all, so damage shows as whichever error its first use raises.
_SIGNS_OF_DAMAGE = (
    NotebookError,
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    RuntimeError,
)


class NoteFile(NamedTuple):
    """A note or review item as it was on disk at the time of the export."""

    data: bytes
    time: float  # when the file last changed, in seconds since 1970


class PastVersion(NamedTuple):
    """An entry of history, with the whole bytes that it left."""

    entry: Entry
    data: bytes | None  # None for a removal


class Unpacked(NamedTuple):
    """All that an export holds. Its paths have yet to be checked."""

    owner: str
    notes: dict[str, NoteFile]  # by path
    history: dict[str, list[PastVersion]]  # by path, oldest first


def is_export(data: bytes) -> bool:
    """Tell whether a file should be read as an export, which any zip should."""
    opening = data[:_MARK_WITHIN_BYTES].replace(b"\0", b"")  # UTF-16 has a zero byte beside each letter
    return data.startswith(b"PK\x03\x04") or MARK.encode() in opening


def unpack(data: bytes, file: FilePath, problems: list[str]) -> Unpacked:
    """Read a whole export. A line that is not JSON is named in `problems` and left out.

    Raises InvalidInput if the file is otherwise damaged, is too large, is of a newer format or is some other zip.
    """
    notes: dict[str, NoteFile] = {}
    history: dict[str, list[PastVersion]] = {}
    try:
        first, *lines = _read_lines(data, file, problems)
        if first["format"] > FORMAT:
            raise InvalidInput(
                f"{file}: format {first['format']} is newer than this program reads; upgrade Notebook Memory"
            )
        for line in lines:
            if line["type"] == "note":
                notes[line["path"]] = _note_file(line)
            else:
                versions = history.setdefault(line["path"], [])
                versions.append(_past_version(line, versions))
    except InvalidInput:
        raise
    except _SIGNS_OF_DAMAGE:
        raise InvalidInput(f"{file} is a damaged export, so nothing was imported; export it again") from None
    return Unpacked(owner=str(first["owner"]), notes=notes, history=history)


def _read_lines(data: bytes, file: FilePath, problems: list[str]) -> Iterator[Line]:
    if data.startswith(b"PK"):
        return _lines_of_zip(data, file, problems)
    return _lines_of_text(data, file, problems)


def _lines_of_text(data: bytes, file: FilePath, problems: list[str]) -> Iterator[Line]:
    for _, line in json_values(as_text(data, file), file, problems):
        yield line


def _lines_of_zip(data: bytes, file: FilePath, problems: list[str]) -> Iterator[Line]:
    """Yield the lines, each note's with the bytes of its file as "data"."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        _check_zip(archive, file)
        for line in _lines_of_text(archive.read(LINES_MEMBER), file, problems):
            if line["type"] == "note":
                line["data"] = archive.read(f"{NOTES_FOLDER}/{line['path']}")
            yield line


def _check_zip(archive: zipfile.ZipFile, file: FilePath) -> None:
    if LINES_MEMBER not in archive.namelist():
        raise InvalidInput(f"{file} is a zip but not an export; save a spreadsheet as CSV, and unpack anything else")
    if sum(member.file_size for member in archive.infolist()) > _MAX_UNPACKED_BYTES:
        raise TooLarge(f"{file} unpacks to over {_MAX_UNPACKED_BYTES // MIB} MiB; copy the notebook's folder instead")


def _note_file(line: Line) -> NoteFile:
    data = line["data"] if "data" in line else decode_content(line.get("content"))
    return NoteFile(data, float(line["time"]))


def _past_version(line: Line, earlier: list[PastVersion]) -> PastVersion:
    """Read a version's line, which may hold a delta on the last of its path's `earlier` versions."""
    fields = {name: line[name] for name in Entry._fields}
    fields["content"] = json.dumps(line["content"])
    entry = Entry(**fields)

    data = None
    if entry.after:
        base = earlier[-1].data if entry.base else None
        data = content_of(entry, base or b"")
        if version_of(data) != entry.after:
            raise ValueError("the bytes are not those of the version")
    if not entry.time.tzinfo:
        raise ValueError("the time has no zone")
    if not 0 <= entry.seq < _SEQ_LIMIT:
        raise ValueError("the seq is out of range")
    return PastVersion(entry, data)
