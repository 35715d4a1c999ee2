"""Find the note that a numbered one is likely a sync tool's copy of."""

from notebook_memory.notes.numbered_copies import looks_like_copy, unnumbered
from notebook_memory.reading.view import Loaded, View


def likely_original(view: View, loaded: Loaded) -> str | None:
    """Return "wifi.md" for a "wifi 2.md" beside it that reads like a copy, and else None. It is only a guess."""
    path = unnumbered(loaded.path)
    original = next(view.readable([path]), None) if path else None
    return path if original and looks_like_copy(loaded.document, original.document) else None
