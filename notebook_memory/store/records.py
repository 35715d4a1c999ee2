"""The history's file format: gzipped JSON Lines, each version whole or as a delta on the one before.

A record's first line is its header. Then each commit has one line, followed by one line for each of its paths.
"""

import gzip
import io
import json
import os
import re
import zlib
from collections.abc import Iterable
from datetime import MAXYEAR, MINYEAR, datetime
from typing import Any, NamedTuple

from notebook_memory.errors import InvalidInput, StorageError
from notebook_memory.settings import FORMAT
from notebook_memory.store.files import read_file

NAME = re.compile(r"\d{12}-[0-9a-f]{8}\.jsonl\.gz")
RECORD_SUFFIX = ".jsonl.gz"
MAX_DEPTH = 200  # deltas in a row; bounds both the work of a read and the reach of a damaged record
_SEQ_DIGITS = 12
_SEQ_LIMIT = 10**_SEQ_DIGITS
_SUFFIX_LIMIT = 16**8
_MIB = 1024 * 1024
_MAX_RECORD_BYTES = 2048 * _MIB
_MAX_HEADER_BYTES = 1024 * _MIB  # the header of a pending rewrite holds whole notes
_MAX_LINE_BYTES = 32 * _MIB
_COMMIT_KEYS = ("commit", "seq", "at", "who", "verb", "why", "run")
_PIECE_BYTES = 512 * 1024  # of content; see `in_pieces`
_MAX_PIECES = 32  # every write lists the records, so they must stay few
SEEN = "seen"  # the verb for a version that was found on disk rather than written
FOUND_BY_A_WRITE = "-0"  # ends the id of the commit for the outside edits that a write came upon
_NO_CONTENT = "null"

_Step = str | list[int]  # one step of a delta: literal text, or the [start, end] of bytes to copy from the base


class DamagedRecord(StorageError):
    """A file of history, or a version in it, cannot be read."""


class Entry(NamedTuple):
    """One path's part in one commit."""

    commit: str
    seq: int  # orders the commits of a notebook
    at: str  # in ISO 8601
    who: str | None
    verb: str
    why: str
    run: str | None
    path: str
    before: str | None  # the version that was there; None for no file
    after: str | None  # the version that was left; None for a removal
    base: str | None = None  # the version that `content` is a delta on
    depth: int = 0  # how many deltas lead from a whole version to this one
    content: str = _NO_CONTENT  # as JSON: the whole text, or a list of [start, end] copies and literal text

    @property
    def time(self) -> datetime:
        """When the commit was made."""
        return datetime.fromisoformat(self.at)


class Record(NamedTuple):
    """One file of history, as it was read."""

    header: dict[str, Any]  # the format's number and, while a rewrite is pending, its intent
    entries: list[Entry]


def record_name(seq: int) -> str:
    """Make a new file name for a record that reaches up to `seq`. Names sort in the order of their seqs."""
    return _name(seq, int.from_bytes(os.urandom(4)))


def name_of_piece(name: str, number: int, seq: int) -> str:
    """Name one of the pieces that stand for the record `name`. The same arguments always give the same name."""
    suffix = (int(name[_SEQ_DIGITS + 1 :].removesuffix(RECORD_SUFFIX), 16) + number) % _SUFFIX_LIMIT
    return _name(seq, suffix)


def _name(seq: int, suffix: int) -> str:
    return f"{seq:0{_SEQ_DIGITS}d}-{suffix:08x}{RECORD_SUFFIX}"


def seq_in_name(name: str) -> int:
    """Read back the seq that `record_name` was given."""
    return int(name[:_SEQ_DIGITS])


def in_pieces(entries: list[Entry]) -> list[list[Entry]]:
    """Cut many entries into pieces of like size, each for a record of its own. Few entries stay one piece.

    A forget writes each record again that has any of its paths, so it is slow where one record has every path.
    A commit that wrote files is never cut: a lost record must not leave half of it for an undo to reverse.
    """
    total = sum(len(entry.content) for entry in entries)
    count = min(total // _PIECE_BYTES, _MAX_PIECES)
    if count < 2:
        return [entries]
    pieces: list[list[Entry]] = [[]]
    size = 0
    for entry in entries:
        is_full = size * count >= total
        if is_full and (entry.verb == SEEN or entry.commit != pieces[-1][-1].commit):
            pieces.append([])
            size = 0
        pieces[-1].append(entry)
        size += len(entry.content)
    return pieces


def with_content(entry: Entry, data: bytes | None, previous: Entry | None = None, base: bytes | None = None) -> Entry:
    """Return the entry with `data` stored in it.

    It is stored as a delta on `previous`, whose bytes are `base`, where that takes less than half the room.
    """
    if data is None:
        return entry._replace(base=None, depth=0, content=_NO_CONTENT)
    whole = json.dumps(_as_text(data))
    if previous and base and previous.depth < MAX_DEPTH:
        delta = json.dumps(_delta(base, data))
        if len(delta) * 2 < len(whole):
            return entry._replace(base=previous.after, depth=previous.depth + 1, content=delta)
    return entry._replace(base=None, depth=0, content=whole)


def content_of(entry: Entry, base: bytes = b"") -> bytes:
    """Return the bytes that the entry stores. For a delta, `base` must be the bytes of the version `entry.base`.

    Raises DamagedRecord if the content is malformed or grows too large.
    """
    try:
        content = json.loads(entry.content)
        steps = [content] if isinstance(content, str) else content
        return _apply_delta(base, steps)
    except (ValueError, TypeError, LookupError) as error:
        raise DamagedRecord(f"{entry.path}: version {entry.after} is damaged in history") from error


def _as_text(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def _apply_delta(base: bytes, steps: list[_Step]) -> bytes:
    out = io.BytesIO()
    for step in steps:
        if isinstance(step, str):
            out.write(step.encode(errors="surrogateescape"))
        else:
            start, end = step[:2]
            out.write(base[start:end])
        if out.tell() > _MAX_LINE_BYTES:
            raise ValueError("too large")
    return out.getvalue()


def _delta(base: bytes, data: bytes) -> list[_Step]:
    """Describe `data` line by line: as a copy where `base` has the line, and as literal text where it does not."""
    offsets = _line_offsets(base)
    steps: list[_Step] = []
    copy_start = 0
    copy_end: int | None = None  # None unless the last step is a copy, which the next line may extend
    for line in data.splitlines(keepends=True):
        if copy_end is not None and base.startswith(line, copy_end):
            copy_end += len(line)
            steps[-1] = [copy_start, copy_end]
        elif line in offsets:
            copy_start = offsets[line]
            copy_end = copy_start + len(line)
            steps.append([copy_start, copy_end])
        else:
            copy_end = None
            steps.append(_as_text(line))
    return steps


def _line_offsets(data: bytes) -> dict[bytes, int]:
    """Map each line to where it first occurs."""
    offsets: dict[bytes, int] = {}
    position = 0
    for line in data.splitlines(keepends=True):
        offsets.setdefault(line, position)
        position += len(line)
    return offsets


def encode_record(entries: Iterable[Entry], header: dict[str, Any] | None = None) -> bytes:
    """Give the bytes of a record that holds these entries. The keys of `header` are added to its first line."""
    lines = [json.dumps({"format": FORMAT, **(header or {})})]
    commit = None
    for entry in entries:
        if entry.commit != commit:
            commit = entry.commit
            lines.append(json.dumps({key: getattr(entry, key) for key in _COMMIT_KEYS}))
        lines.append(_path_line(entry))
    text = "\n".join(lines) + "\n"
    return gzip.compress(text.encode(), compresslevel=3, mtime=0)


def _path_line(entry: Entry) -> str:
    fields: dict[str, Any] = {"path": entry.path, "before": entry.before, "after": entry.after}
    if entry.base:
        fields |= {"base": entry.base, "depth": entry.depth}
    # The content is JSON already, so it is spliced in rather than parsed and written again.
    unclosed = json.dumps(fields).removesuffix("}")
    return f'{unclosed}, "content": {entry.content}}}'


def read_record(path: str) -> Record:
    """Read the record at `path`.

    Raises DamagedRecord if it is torn or malformed, and StorageError if its format is newer than this version's.
    """
    try:
        compressed, _ = read_file(path, _MAX_RECORD_BYTES)
        with gzip.open(io.BytesIO(compressed)) as file:
            header = json.loads(file.readline(_MAX_HEADER_BYTES))
            if header["format"] > FORMAT:
                raise StorageError(f"{path}: written in a newer format; upgrade Notebook Memory")
            return Record(header=header, entries=_read_entries(file))
    except (gzip.BadGzipFile, EOFError, zlib.error, ValueError, LookupError, TypeError, InvalidInput, RecursionError):
        raise DamagedRecord(f"{path} is damaged, so its versions are missing; restore it or remove it") from None


def _read_entries(file: gzip.GzipFile) -> list[Entry]:
    entries = []
    commit_fields: dict[str, Any] = {}
    while line := file.readline(_MAX_LINE_BYTES):
        row = json.loads(line)
        if not isinstance(row, dict):
            raise TypeError("a line is not an object")
        if "commit" in row:
            commit_fields = {key: row[key] for key in _COMMIT_KEYS}
            _check_time(row["at"])
            continue
        entry = Entry(
            **commit_fields,
            base=row.get("base"),
            depth=row.get("depth", 0),
            content=json.dumps(row["content"]),
            path=row["path"],
            before=row["before"],
            after=row["after"],
        )
        check_fields(entry)
        entries.append(entry)
    return entries


def _check_time(at: str) -> None:
    """A bad time must show as damage now, and not later when it is compared or moved to another zone."""
    time = datetime.fromisoformat(at)
    if time.tzinfo is None or time.year in (MINYEAR, MAXYEAR):
        raise ValueError("a time cannot be placed")


def check_fields(entry: Entry) -> None:
    """Raise TypeError or ValueError unless every field of an entry that came from JSON is of its proper kind."""
    optional = (entry.who, entry.run, entry.before, entry.after, entry.base)
    texts = [entry.commit, entry.at, entry.verb, entry.why, entry.path]
    texts += [text for text in optional if text is not None]
    "".join(texts).encode()  # raises for what is not text, and for a lone surrogate, which SQLite cannot hold
    for number in (entry.seq, entry.depth):
        if type(number) is not int or not 0 <= number < _SEQ_LIMIT:
            raise ValueError("a number is out of range")
