"""Read the bytes of an export into its notes and their history, and check them. No notebook is touched here.

A few bytes of a zip or of a delta can stand for very many, so every size is checked before anything is expanded.
"""

import io
import json
import math
import re
import zipfile
import zlib
from collections.abc import Iterator
from datetime import MAXYEAR, MINYEAR
from typing import IO, Any, NamedTuple

from notebook_memory.errors import InvalidInput, NotebookError, TooLarge
from notebook_memory.exchange.archive_format import LINES_MEMBER, MARK, NOTES_FOLDER, Line, decode_content, size_of
from notebook_memory.exchange.inputs import BOUNDED_METHODS, MAX_INPUT_BYTES, MIB, FilePath, as_text, json_values
from notebook_memory.notes.document import MAX_NOTE_BYTES, version_of
from notebook_memory.settings import FORMAT
from notebook_memory.store.records import Entry, check_fields, content_of

# The mark's words are also a command, which any file may speak of.
_MARK_AS_TYPE = re.compile(rb'"type"\s*:\s*"%b"' % MARK.encode())
_MARK_WITHIN_BYTES = 200
_MAX_UNPACKED_BYTES = 4 * MAX_INPUT_BYTES  # for the members of a zip, and again for all versions once decoded
_MAX_LINE_BYTES = 32 * MIB  # JSON spells a byte of a note in at most six
_MAX_UNUSABLE_LINES = 1000
_MAX_FIELDS_LENGTH = MIB
_SEQ_LIMIT = 10**9
# A line may hold any JSON at all, so damage shows as whichever error its first use raises.
_SIGNS_OF_DAMAGE = (
    NotebookError,
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    OverflowError,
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
    history: dict[str, list[Entry]]  # by path, oldest first; `past_versions` gives their bytes


class _Refusal(Exception):
    """Carries the error for a file that is refused though it is not damaged."""

    def __init__(self, error: InvalidInput) -> None:
        self.error = error


def is_export(data: bytes) -> bool:
    """Tell whether a file should be read as an export, which any zip should."""
    opening = data[:_MARK_WITHIN_BYTES].replace(b"\0", b"")  # UTF-16 has a zero byte beside each letter
    return data.startswith(b"PK\x03\x04") or bool(_MARK_AS_TYPE.search(opening))


def unpack(data: bytes, file: FilePath, problems: list[str]) -> Unpacked:
    """Read a whole export. A line that is not JSON is named in `problems` and left out.

    Raises InvalidInput if the file is otherwise damaged, is too large, is of a newer format or is some other zip.
    """
    try:
        unpacked = _read_zip(data, file, problems) if data.startswith(b"PK") else _read_text(data, file, problems)
        _check_total(sum(map(_decoded_size, unpacked.history.values())), file)
        for entries in unpacked.history.values():
            _check_hashes(entries)
    except _Refusal as refusal:
        raise refusal.error from None
    except _SIGNS_OF_DAMAGE:
        raise InvalidInput(f"{file} is a damaged export, so nothing was imported; export it again") from None
    return unpacked


def past_versions(entries: list[Entry]) -> Iterator[PastVersion]:
    """Decode one path's history a version at a time. A delta is on the version before it."""
    data = None
    for entry in entries:
        base = data if entry.base else None
        data = None if entry.after is None else content_of(entry, base or b"")
        yield PastVersion(entry, data)


def _require(is_so: bool, what: str) -> None:
    if not is_so:
        raise ValueError(f"expected {what}")


def _check_total(size: int, file: FilePath) -> None:
    if size > _MAX_UNPACKED_BYTES:
        limit = _MAX_UNPACKED_BYTES // MIB
        raise _Refusal(TooLarge(f"{file} unpacks to over {limit} MiB; copy the notebook's folder instead"))


# The two kinds of file


def _read_text(data: bytes, file: FilePath, problems: list[str]) -> Unpacked:
    lines = (line for _, line in json_values(as_text(data, file), file, problems))
    return _read_lines(lines, file, archive=None)


def _read_zip(data: bytes, file: FilePath, problems: list[str]) -> Unpacked:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        _check_zip(archive, len(data), file)
        with archive.open(LINES_MEMBER) as member:
            return _read_lines(_lines_of_member(member, file, problems), file, archive=archive)


def _check_zip(archive: zipfile.ZipFile, zip_size: int, file: FilePath) -> None:
    names = archive.namelist()
    if LINES_MEMBER not in names:
        advice = "save a spreadsheet as CSV, and unpack anything else"
        raise _Refusal(InvalidInput(f"{file} is a zip but not an export; {advice}"))
    members = archive.infolist()
    _check_total(sum(member.file_size for member in members), file)
    _require(len(set(names)) == len(names), "each name once")
    _require(sum(member.compress_size for member in members) <= zip_size, "members that share no bytes")
    _require(all(member.compress_type in BOUNDED_METHODS for member in members), "the usual compression")


def _lines_of_member(member: IO[bytes], file: FilePath, problems: list[str]) -> Iterator[Line]:
    """Parse the lines one at a time, so that the first which is no line of an export ends the reading."""
    unusable = 0
    for number, text in enumerate(iter(lambda: member.readline(_MAX_LINE_BYTES), b""), 1):
        _require(len(text) < _MAX_LINE_BYTES, "a shorter line")
        try:
            yield json.loads(text, strict=False)
        except json.JSONDecodeError as error:
            unusable += 1
            _require(unusable <= _MAX_UNUSABLE_LINES, "lines of JSON")
            if text.strip():
                problems.append(f"{file}:{number}: not JSON ({error.msg}); fix that line")


def _read_member(archive: zipfile.ZipFile, name: str) -> bytes:
    size = archive.getinfo(name).file_size
    _require(size <= MAX_NOTE_BYTES, "a note within the limit")
    with archive.open(name) as member:
        # The size may be a lie, and a read with no limit expands all that is there before it finds that out.
        return member.read(size + 1)


# Their lines


def _read_lines(lines: Iterator[Line], file: FilePath, *, archive: zipfile.ZipFile | None) -> Unpacked:
    """With an `archive`, the notes' bytes are read from there."""
    unpacked = Unpacked(owner=_owner_in(next(lines, {}), file), notes={}, history={})
    for line in lines:
        path = line["path"]
        _require(isinstance(path, str), "a path")
        if line["type"] == "note":
            _require(path not in unpacked.notes, "each note once")
            unpacked.notes[path] = _note_file(line, archive)
        else:
            unpacked.history.setdefault(path, []).append(_entry_in(line))
    return unpacked


def _owner_in(first: Line, file: FilePath) -> str:
    """Check the first line, and return whose memory the export is."""
    _require(type(first["format"]) is int, "the number of a format")
    if first["format"] > FORMAT:
        advice = "upgrade Notebook Memory"
        raise _Refusal(InvalidInput(f"{file}: format {first['format']} is newer than this program reads; {advice}"))
    _require(isinstance(first["owner"], str), "an owner")
    return str(first["owner"])


def _note_file(line: Line, archive: zipfile.ZipFile | None) -> NoteFile:
    time = line["time"]
    _require(type(time) in (int, float) and math.isfinite(time), "a time")
    _require("data" not in line, 'the bytes as "content"')
    if archive is not None:
        return NoteFile(_read_member(archive, f"{NOTES_FOLDER}/{line['path']}"), float(time))
    _checked_size(line["content"], base_size=0)
    return NoteFile(decode_content(line["content"]), float(time))


def _entry_in(line: Line) -> Entry:
    """Read a version's line. Its fields go into history as they are, so they must be fit for that."""
    _require(line["type"] == "version", "a note or a version")
    fields = {name: line[name] for name in Entry._fields if name != "content"}
    entry = Entry(**fields, content=json.dumps(line["content"]))
    check_fields(entry)
    _require(sum(len(str(value)) for value in fields.values()) <= _MAX_FIELDS_LENGTH, "shorter fields")
    _require(entry.time.tzinfo is not None, "a time with a zone")
    _require(MINYEAR < entry.time.year < MAXYEAR, "a time that every zone has")
    _require(entry.seq < _SEQ_LIMIT, "a lower seq")
    return entry


# The versions' bytes


def _checked_size(content: Any, *, base_size: int) -> int:
    size = size_of(content, base_size)
    _require(size <= MAX_NOTE_BYTES, "a note within the limit")
    return size


def _decoded_size(entries: list[Entry]) -> int:
    """Add up the sizes of one path's versions, without decoding any."""
    total = 0
    size = 0
    for entry in entries:
        base_size = size if entry.base else 0
        size = 0 if entry.after is None else _checked_size(json.loads(entry.content), base_size=base_size)
        total += size
    return total


def _check_hashes(entries: list[Entry]) -> None:
    for entry, data in past_versions(entries):
        _require(data is None or version_of(data) == entry.after, "the bytes of the version")
