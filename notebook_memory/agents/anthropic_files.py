"""An owner's notebook as the `/memories` directory of Anthropic's memory tool: which path is which note.

A `path` here is what the model gave, such as "/memories/plans/trip.xml". Its inner path is "plans/trip.xml".
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from notebook_memory.errors import InvalidPath, MissingExtra, NotFound
from notebook_memory.memory import Memory
from notebook_memory.notes.document import Document
from notebook_memory.notes.restamp import body_with_successors
from notebook_memory.results import Note
from notebook_memory.store.paths import clean_path, is_note_name
from notebook_memory.store.spelling import caseless

try:
    from anthropic.lib.tools import ToolError
except ImportError:
    raise MissingExtra.named("anthropic") from None

ROOT = "/memories"
_EXTENSION = re.compile(r"\.[A-Za-z][A-Za-z0-9]{0,7}$")
_LISTED_DEPTH = 2


class File(NamedTuple):
    """One of the notes that a path names."""

    note: Note
    below: str | None  # its stored path below the directory that was named, or None if it was named itself


def stored_name(name: str) -> str:
    """The name of the note for a file. `plan.xml` is `plan.xml.md`, and `todo` is `todo..md`: no two names meet."""
    if is_note_name(name) and shown_name(name) == name:
        return name
    return name + (".md" if _EXTENSION.search(name) else "..md")


def shown_name(name: str) -> str:
    """The name that the model sees for a note. It undoes `stored_name`."""
    stem = name.removesuffix(".md")
    if stem == name:
        return name
    if stem.endswith("."):
        return stem.removesuffix(".")
    return stem if _EXTENSION.search(stem) else name


def content_of(note: Note) -> str:
    """What the model sees of a note: all below its header, with its blank lines as they are and with no stamps.

    A write puts the stamps back on the statements that it leaves as they were. A replaced statement ends in the
    span that says so, also where the header does, or the model would take it for current.
    """
    if note.sealed:
        return note.body
    return body_with_successors(Document(note.text.encode()))


def inner_path(path: object) -> str:
    """The part below `/memories`, which is empty for that directory itself. Any other path raises ToolError."""
    if isinstance(path, str) and (path == ROOT or path.startswith(f"{ROOT}/")):
        return clean_path(path.removeprefix(ROOT).lstrip("/"), folder=True)
    raise ToolError(f"Path must start with {ROOT}, got: {path}")


class Files:
    """Finds the notes behind the model's paths. It changes nothing."""

    def __init__(self, memory: Memory) -> None:
        self._memory = memory

    def note_path(self, path: str) -> str:
        """Where the note for this file is, or would be. Raises InvalidPath for `/memories` itself."""
        inner = inner_path(path)
        if not inner:
            raise InvalidPath(f"{ROOT} is a directory; name a file in it")
        return self._memory.home + stored_name(inner)

    def find(self, path: str) -> Note | None:
        """The note for this file, or None where the path is a directory or nothing."""
        try:
            return self._memory.read(self.note_path(path)) if inner_path(path) else None
        except NotFound:
            return None

    def existing(self, path: str) -> Note:
        """The note for this file. Raises ToolError where there is none."""
        note = self.find(path)
        if note is None:
            raise ToolError(f"The path {path} does not exist. Please provide a valid path.")
        return note

    def under(self, path: str) -> dict[str, Note]:
        """A directory's notes at any depth, by their stored path below it."""
        folder = self._folder(path)
        prefix = f"{folder}/" if folder else ""
        notes = self._memory.list(under=folder)
        return {note.path.removeprefix(prefix): note for note in notes if note.path.startswith(prefix)}

    def _folder(self, path: str) -> str:
        """The path as the disk spells it, taken for a directory."""
        return self._memory.mount.spell_folder(self._memory.owner, f"{self._memory.home}{inner_path(path)}".rstrip("/"))

    def is_inside(self, path: str, directory: str) -> bool:
        """Whether a path is below that directory."""
        return self._folder(path).startswith(f"{self._folder(directory)}/")

    def named(self, path: str) -> list[File]:
        """What to delete or rename: the file at `path`, or all below that directory. Raises ToolError for none."""
        if not inner_path(path):
            raise ToolError(f"memory: {ROOT} itself cannot be deleted or renamed; name a file or directory in it")
        note = self.find(path)
        # A read follows a merged path to its topic, which holds other notes too.
        if note and caseless(note.path) == caseless(self.note_path(path)):
            return [File(note, below=None)]
        notes = self.under(path)
        if not notes:
            raise ToolError(f"The path {path} does not exist")
        return [File(one, below) for below, one in notes.items()]

    def check_free(self, path: str, leaving: Sequence[File] = ()) -> None:
        """Raise ToolError if there is a file or a directory at this path. A file that is `leaving` may change case."""
        note = self.find(path)
        if note and [file.note.path for file in leaving] == [note.path] and note.path != self.note_path(path):
            return
        if note or self.under(path):
            raise ToolError(f"memory: {path} already exists; view it and edit it, or choose another path")

    def listing(self, path: str) -> str:
        """A directory with sizes, as the SDK's own file backend shows it. Raises ToolError where there is none."""
        notes = self.under(path)
        inner = inner_path(path)
        if inner and not notes:
            self.existing(path)  # which raises, since only the root can be an empty directory
        base = f"{ROOT}/{inner}".rstrip("/")
        lines = [f"Here're the files and directories up to 2 levels deep in {path}, excluding hidden items:"]
        for parts, size in sorted(_sizes(notes).items()):
            shown = f"{base}/{''.join(parts)}" if parts else path
            lines.append(f"{_short_size(size)}\t{shown}")
        return "\n".join(lines)


def _sizes(notes: dict[str, Note]) -> dict[tuple[str, ...], int]:
    """The bytes in each entry of a listing, by its parts: `()` is the directory, and `("a/", "b.txt")` a file."""
    sizes: dict[tuple[str, ...], int] = {(): 0}
    for name, note in notes.items():
        *folders, file = shown_name(name).split("/")
        parts = (*(f"{folder}/" for folder in folders), file)
        size = len(content_of(note).encode())
        for depth in range(min(len(parts), _LISTED_DEPTH) + 1):
            entry = parts[:depth]
            sizes[entry] = sizes.get(entry, 0) + size
    return sizes


def _short_size(size: int) -> str:
    """Such as "512B", "4K" or "1.5M"."""
    for unit, unit_bytes in (("G", 1 << 30), ("M", 1 << 20), ("K", 1 << 10)):
        if size >= unit_bytes:
            return f"{size / unit_bytes:.1f}".removesuffix(".0") + unit
    return f"{size}B"
