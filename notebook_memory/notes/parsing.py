"""The documents that were parsed lately, so that the steps of one call, and the calls after it, share that work."""

from functools import lru_cache
from weakref import WeakValueDictionary

from notebook_memory.notes.document import Document

LARGE_NOTE_BYTES = 65_536
_SHORT_NOTE_BYTES = 2048

_large_by_version: WeakValueDictionary[str, Document] = WeakValueDictionary()
_parse_short = lru_cache(maxsize=1024)(Document)
_parse_medium = lru_cache(maxsize=256)(Document)


def parse(data: bytes) -> Document:
    """The document for these bytes, from a cache of those parsed lately."""
    if len(data) < _SHORT_NOTE_BYTES:
        return _parse_short(data)
    return _parse_medium(data) if len(data) < LARGE_NOTE_BYTES else _parse_large(data)


def large_document(version: str) -> Document | None:
    """The document of that version of a large note, if this process still has it."""
    return _large_by_version.get(version)


def clear_parsed() -> None:
    """Empty the cache."""
    for cached in (_parse_short, _parse_medium, _parse_large):
        cached.cache_clear()
    _large_by_version.clear()


@lru_cache(maxsize=4)
def _parse_large(data: bytes) -> Document:
    """A large note is mostly a log, whose last version is the beginning of this one."""
    known = (reference() for reference in _large_by_version.valuerefs())  # a copy, which no other thread changes
    beginnings = [document for document in known if document and data.startswith(document.data)]
    document = Document(data, earlier=max(beginnings, key=lambda one: len(one.data), default=None))
    _large_by_version[document.version] = document
    return document
