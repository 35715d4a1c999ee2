"""The passages at the start of a large note that a change has left alone, and whose rows the index has already.

With them, a line that is added to a long log is the only one to be read into words and embedded.
"""

import numpy as np

from notebook_memory.index.columns import Draft
from notebook_memory.index.snapshot import IndexedNote
from notebook_memory.notes.document import Document
from notebook_memory.notes.parsing import large_document


def unchanged_start(path: str, document: Document, indexed: IndexedNote) -> Draft | None:
    """A draft of those passages, with no note. None if there are none, or this process lacks the indexed version."""
    earlier = large_document(indexed.version)
    if earlier is None or not _is_labelled_alike(earlier, document):
        return None
    segment = indexed.part.segment
    before, now = earlier.passages_at(path), document.passages_at(path)
    if len(before) != segment.notes.size[indexed.note]:
        return None
    differing = (place for place, (old, new) in enumerate(zip(before, now, strict=False)) if old != new)
    count = next(differing, min(len(before), len(now)))
    if not count or len(document.blocks) == 1:  # the fingerprint of such a note is taken from its own rows
        return None
    return segment.draft_of_passages(segment.layout.note_start[indexed.note] + np.arange(count))


def _is_labelled_alike(earlier: Document, document: Document) -> bool:
    """Whether all that a passage's row takes from the rest of its note is the same in both."""
    if earlier.sides or document.sides or not (earlier.statements and document.statements):
        return False
    return earlier.lines[: earlier.header.body] == document.lines[: document.header.body]
