"""The history's file format: gzipped JSON Lines, each version whole or as a delta on the one before."""

import gzip
import io
import json
import os
import re
import zlib
from collections.abc import Iterable
from datetime import datetime
from typing import Any, NamedTuple

from notebook_memory.errors import InvalidInput, StorageError
from notebook_memory.settings import FORMAT
from notebook_memory.store.files import read_file

NAME = re.compile(r"\d{12}-[0-9a-f]{8}\.jsonl\.gz")
MAX_DEPTH = 200  # deltas in a row; bounds both the work of a read and the reach of a damaged record
_MAX_LINE = 32 << 20
_COMMIT_KEYS = ("commit", "seq", "at", "who", "verb", "why", "run")


class DamagedRecord(StorageError):
    pass


class Entry(NamedTuple):
    """One path's part in one commit."""

    commit: str
    seq: int
    at: str
    who: str | None
    verb: str
    why: str
    run: str | None
    path: str
    before: str | None
    after: str | None
    base: str | None = None  # the version that `content` is a delta on
    depth: int = 0
    content: str = "null"  # as JSON: the whole text, or a list of [start, end] copies and literal text

    @property
    def time(self) -> datetime:
        return datetime.fromisoformat(self.at)


def record_name(seq: int) -> str:
    return f"{seq:012d}-{os.urandom(4).hex()}.jsonl.gz"


def with_content(entry: Entry, data: bytes | None, previous: Entry | None = None, base: bytes | None = None) -> Entry:
    """Store `data` in the entry; as a delta where `previous`, whose bytes are `base`, makes that much smaller."""
    if data is None:
        return entry._replace(base=None, depth=0, content="null")
    whole = json.dumps(_as_text(data))
    if previous and base and previous.depth < MAX_DEPTH:
        delta = json.dumps(_delta(base, data))
        if len(delta) * 2 < len(whole):
            return entry._replace(base=previous.after, depth=previous.depth + 1, content=delta)
    return entry._replace(base=None, depth=0, content=whole)


def content_of(entry: Entry, base: bytes = b"") -> bytes:
    try:
        content = json.loads(entry.content)
        steps = [content] if isinstance(content, str) else content
        parts = (s.encode(errors="surrogateescape") if isinstance(s, str) else base[s[0] : s[1]] for s in steps)
        out = io.BytesIO()
        for part in parts:
            if out.write(part) and out.tell() > _MAX_LINE:
                raise ValueError("too large")
    except (ValueError, TypeError, LookupError) as error:
        raise DamagedRecord(f"{entry.path}: version {entry.after} is damaged in history") from error
    return out.getvalue()


def _as_text(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def _delta(base: bytes, data: bytes) -> list[Any]:
    offsets: dict[bytes, int] = {}
    position = 0
    for line in base.splitlines(keepends=True):
        offsets.setdefault(line, position)
        position += len(line)
    steps: list[Any] = []
    for line in data.splitlines(keepends=True):
        if steps and isinstance(steps[-1], list) and base.startswith(line, steps[-1][1]):
            steps[-1][1] += len(line)
        elif line in offsets:
            steps.append([offsets[line], offsets[line] + len(line)])
        else:
            steps.append(_as_text(line))
    return steps


def encode_record(entries: Iterable[Entry], intent: dict[str, Any] | None = None) -> bytes:
    lines = [json.dumps({"format": FORMAT, **(intent or {})})]
    commit = None
    for entry in entries:
        if entry.commit != commit:
            commit = entry.commit
            lines.append(json.dumps(dict(zip(_COMMIT_KEYS, entry, strict=False))))
        change: dict[str, Any] = {"path": entry.path, "before": entry.before, "after": entry.after}
        if entry.base:
            change |= {"base": entry.base, "depth": entry.depth}
        lines.append(f'{json.dumps(change)[:-1]}, "content": {entry.content}}}')
    return gzip.compress(("\n".join(lines) + "\n").encode(), compresslevel=3, mtime=0)


def read_record(path: str) -> tuple[dict[str, Any], list[Entry]]:
    """Its first line, and its entries."""
    entries = []
    try:
        with gzip.open(io.BytesIO(read_file(path, 1 << 31)[0])) as file:
            first = json.loads(file.readline(1 << 30))
            if first["format"] > FORMAT:
                raise StorageError(f"{path}: written in a newer format; upgrade Notebook Memory")
            commit: list[Any] = []
            while line := file.readline(_MAX_LINE):
                row = json.loads(line)
                if "commit" in row:
                    commit = [row[key] for key in _COMMIT_KEYS]
                    datetime.fromisoformat(row["at"])
                else:
                    stored = (row.get("base"), row.get("depth", 0), json.dumps(row["content"]))
                    entries.append(Entry._make([*commit, row["path"], row["before"], row["after"], *stored]))
    except (gzip.BadGzipFile, EOFError, zlib.error, ValueError, LookupError, TypeError, InvalidInput, RecursionError):
        raise DamagedRecord(f"{path} is damaged, so its versions are missing; restore it or remove it") from None
    return first, entries
