"""Keep review's files pointing at their statements, when a move changes the paths of notes or the text of links."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from notebook_memory.changes.conflicts import DISMISSED, Pointer, mark_of, pointers_in
from notebook_memory.notes.blocks import fingerprint
from notebook_memory.notes.document import Document, version_of
from notebook_memory.notes.header import set_fields
from notebook_memory.notes.statements import movable_blocks
from notebook_memory.reading.verdicts import pair_id
from notebook_memory.reading.view import Loaded, View
from notebook_memory.store.files import names_in
from notebook_memory.store.swaps import Change


class Revised(NamedTuple):
    """What a move made of one note."""

    path: str  # afterwards
    old: Document
    new: Document

    def marks(self) -> dict[str, str]:
        """The new mark of each text that review can point at, by its old one, where the two differ."""
        pairs = zip(_texts(self.old), _texts(self.new), strict=False)
        return {mark_of(fingerprint(old)): mark_of(fingerprint(new)) for old, new in pairs if old != new}


def _texts(document: Document) -> list[str]:
    return [document.body, *(block.text for block in (*document.statements, *movable_blocks(document)))]


def repointed(view: View, revised: Mapping[str, Revised]) -> list[Change]:
    """Return the changes to review's files. `revised` has each note by the path that it had."""
    marks = {path: one.marks() for path, one in revised.items()}
    changes: dict[str, Change] = {}
    for item in view.review_files():
        if item.document.fields.replaces:
            changes |= {change.path: change for change in _of_proposal(item, revised)}
        else:
            changes |= {change.path: change for change in _of_pair(view, item, revised, marks)}
    of_all = {old: new for of_note in marks.values() for old, new in of_note.items()}
    if of_all:
        changes |= {change.path: change for change in _answers(view, of_all)}
    return list(changes.values())


def _of_proposal(item: Loaded, revised: Mapping[str, Revised]) -> Iterator[Change]:
    document = item.document
    path, _, version = (document.fields.replaces or "").rpartition("@")
    if (holder := revised.get(path)) and holder.old.version == version:
        text = set_fields(document.text, {"replaces": f"{holder.path}@{holder.new.version}"})
        yield Change(item.path, document.version, document.revised(text))


def _of_pair(
    view: View, item: Loaded, revised: Mapping[str, Revised], marks: Mapping[str, Mapping[str, str]]
) -> Iterator[Change]:
    """A pair's id is made from its texts, so its file gets another name with them."""
    document = item.document
    old = pointers_in(document)
    new = [
        Pointer(revised[side.path].path, marks[side.path].get(side.mark, side.mark)) if side.path in revised else side
        for side in old
    ]
    if new == old:
        return
    data = document.revised(set_fields(document.text, {"sides": [f"{path}#{mark}" for path, mark in new]}))
    renamed = item.path.replace(_id_of([mark for _, mark in old]), _id_of([mark for _, mark in new]))
    if view.notebook.bytes_at(renamed) is None:
        yield Change(renamed, None, data)
        yield Change(item.path, document.version, None)
    else:
        yield Change(item.path, document.version, data)


def _answers(view: View, marks: Mapping[str, str]) -> Iterator[Change]:
    """What a person has answered holds for the new texts too. The old record stays for others with its text."""
    for name in names_in(view.notebook.state("review", "dismissed")):
        record = view.notebook.bytes_at(DISMISSED + name) if name.endswith(".md") else None
        old = (record or b"").decode(errors="replace").split()
        new = [marks.get(word, word) for word in old]
        path = f"{DISMISSED}{_id_of(new)}.md"
        if new != old:
            present = view.notebook.bytes_at(path)
            yield Change(path, None if present is None else version_of(present), "\n".join([*new, ""]).encode())


def _id_of(words: list[str]) -> str:
    """The id of the pair whose marks are among these words."""
    return pair_id(int(word, 16) for word in words if word and not word.strip("0123456789abcdef"))
