"""History's records. An input is a record's lines before they are compressed, or two versions of a note."""

import gzip
import tempfile
from contextlib import suppress

from benchmarks.fuzz.json_values import with_other_values
from benchmarks.fuzz.target import Target
from notebook_memory.errors import StorageError
from notebook_memory.store.records import (
    DamagedRecord,
    Entry,
    Record,
    content_of,
    encode_record,
    read_record,
    with_content,
)
from notebook_memory.store.rewrites import Intent, is_rewrite
from notebook_memory.store.swaps import Change

_BASE = b"---\nsource: chat\n---\nLikes green tea in the morning.\n"
_FIRST = Entry("c1", 2, "2026-11-03T09:30:00+00:00", "alice", "remember", "chat", None, "a.md", None, "v1")
_SECOND = _FIRST._replace(commit="c2", seq=4, before="v1", after="v2")


def check(data: bytes) -> None:
    """A record is refused as damaged or can be used and written again, and every version comes back byte for byte."""
    old, _, new = data.partition(b"\0")
    first = with_content(_FIRST, old)
    entries = [first, with_content(_SECOND, new, first, old)]
    assert _read(encode_record(entries)) == (_read(encode_record([])).header, entries), "entries read otherwise"
    assert (content_of(entries[0]), content_of(entries[1], old)) == (old, new), "a version reads otherwise"

    for stored in (data, *map(gzip.compress, (data, *with_other_values(data)))):
        try:
            record = _read(stored)
        except StorageError:
            continue
        _check_usable(record)


def _check_usable(record: Record) -> None:
    for entry in record.entries:
        assert entry.time.tzinfo, "a time cannot be compared with others"
        with suppress(DamagedRecord):
            content_of(entry, _BASE)
    again = _read(encode_record(record.entries)).entries
    assert _versions(again) == _versions(record.entries), "it is written otherwise"
    if is_rewrite(record):
        with suppress(ValueError):
            intent = Intent.from_header(record.header)
            texts = [*intent.supersedes, *(change.path for change in intent.changes or ())]
            assert all(isinstance(text, str) for text in texts), "a name is no text"
            intent.to_header()


def _versions(entries: list[Entry]) -> list[tuple[str | None, ...]]:
    return [(entry.commit, entry.path, entry.before, entry.after, entry.content) for entry in entries]


def _read(stored: bytes) -> Record:
    with tempfile.NamedTemporaryFile() as file:
        file.write(stored)
        file.flush()
        return read_record(file.name)


_WHOLE = with_content(_FIRST, _BASE)
_ENTRIES = [_WHOLE, with_content(_SECOND, _BASE + b"More.\n", _WHOLE, _BASE)]
_INTENT = Intent(supersedes=["000000000002-0a1b2c3d.jsonl.gz"], changes=[Change("a.md", "v1", b"Tea.", time=1.5)])
TARGET = Target(
    check,
    seeds=[
        encode_record(_ENTRIES),
        gzip.decompress(encode_record(_ENTRIES)),
        gzip.decompress(encode_record(_ENTRIES[:1], _INTENT.to_header())),
        _BASE + b"\0" + _BASE + b"Caf\xe9\r\n" + _BASE,
    ],
    words=[
        "null",
        "true",
        "[]",
        "{}",
        '""',
        "-1",
        "1e999",
        "NaN",
        "\\ud800",
        '"forgotten": ',
        "+00:00",
        "0001",
        "9999",
    ],
)
