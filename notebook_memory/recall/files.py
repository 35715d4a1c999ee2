"""The notes behind the passages of an index. The index only says where to look, and the file has the last word."""

from typing import NamedTuple

from notebook_memory.errors import NotebookError
from notebook_memory.index.damage import damage_in
from notebook_memory.index.snapshot import Part
from notebook_memory.reading.view import Loaded, View
from notebook_memory.recall.candidates import SearchedPart


class Misindexed(NamedTuple):
    """A note whose file is not what the index says."""

    view: View
    path: str


class Files:
    """The notes behind the candidates, each read once.

    Attributes:
        misindexed: Those that had to be passed over.
    """

    def __init__(self) -> None:
        self._loaded: dict[tuple[Part, int], Loaded | None] = {}
        self.misindexed: list[Misindexed] = []

    def locate(self, searched: SearchedPart, row: int) -> tuple[Loaded, int] | None:
        """The note at this row of a part, and the passage's place in it. None if it is changed, withheld or expired."""
        segment = searched.part.segment
        note = int(segment.layout.note_of[row])
        if (searched.part, note) not in self._loaded:
            self._loaded[searched.part, note] = self._load(searched, note)
        loaded = self._loaded[searched.part, note]
        if loaded is None:
            return None
        passages = loaded.document.passages_at(loaded.path)
        if len(passages) != segment.notes.size[note]:
            raise damage_in(segment.folder, "it has other passages for a note than its file")
        return loaded, row - int(segment.layout.note_start[note])

    def _load(self, searched: SearchedPart, note: int) -> Loaded | None:
        view, part, past = searched
        path = part.segment.paths[note]
        if past:  # history has the value, and its note says who may see it
            return past.values[note].loaded if _load_note(view, path) else None
        loaded = _load_note(view, path)
        if loaded is None or loaded.document.version != part.segment.version(note):
            self.misindexed.append(Misindexed(view, path))
            return None
        return None if view.expired(loaded) else loaded


def _load_note(view: View, path: str) -> Loaded | None:
    if path.startswith("."):
        return None  # only a forged pack names the product's own files
    try:
        return view.load(path)
    except NotebookError:
        return None
