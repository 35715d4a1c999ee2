"""What writing an export and reading one back agree on.

An export is JSON Lines. The first line has `MARK` as its "type", with the "format" and the "owner". Then each path has
a line of the type "note" for its file, and a line of the type "version" for each entry of its history.
A zip holds those lines as `LINES_MEMBER`, and each note as a plain file in place of its line's "content".
"""

import json
from typing import Any

from notebook_memory.store.records import Entry, content_of, with_content

MARK = "notebook-memory export"
LINES_MEMBER = "export.jsonl"
NOTES_FOLDER = "notes"

Line = dict[str, Any]

# A note's bytes are spelled in JSON as history spells them, and history does that only for an entry.
_BLANK_ENTRY = Entry(commit="", seq=0, at="", who=None, verb="", why="", run=None, path="", before=None, after=None)


def encode_content(data: bytes) -> Any:
    """Return the "content" of a note's line, which keeps every byte whatever the note's encoding is."""
    return json.loads(with_content(_BLANK_ENTRY, data).content)


def decode_content(content: Any) -> bytes:
    """Return the bytes that the "content" of a note's line stands for. Raises DamagedRecord if it is malformed."""
    return content_of(_BLANK_ENTRY._replace(content=json.dumps(content)))


def size_of(content: Any, base_size: int) -> int:
    """Return how many bytes a line's "content" stands for, without making them. A delta's base has `base_size` bytes.

    Raises ValueError or TypeError if it is malformed.
    """
    steps = content if isinstance(content, list) else [content]
    size = 0
    for step in steps:
        if isinstance(step, str):
            size += len(step.encode(errors="surrogateescape"))
            continue
        start, end = step
        if not 0 <= start <= end <= base_size:
            raise ValueError("a copy from outside the base")
        size += end - start
    return size
