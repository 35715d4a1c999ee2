"""Anthropic's memory tool, with `/memories` as the owner's notebook. The model sees bodies, never headers."""

import asyncio
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from notebook_memory.errors import InvalidPath, MissingExtra, NotebookError, NotFound
from notebook_memory.memory import Memory
from notebook_memory.results import Note
from notebook_memory.store.paths import clean_path, is_note_name

try:
    from anthropic.lib.tools import ToolError
    from anthropic.tools.memory import BetaAbstractMemoryTool, BetaAsyncAbstractMemoryTool
except ImportError:
    raise MissingExtra.named("anthropic") from None

ROOT = "/memories"
MAX_VIEW = 16_000
_EXTENSION = re.compile(r"\.[A-Za-z][A-Za-z0-9]{0,7}$")


def stored_name(name: str) -> str:
    """`plan.xml` is `plan.xml.md`, and `todo` is `todo..md`: no two names meet."""
    if is_note_name(name) and shown_name(name) == name:
        return name
    return name + (".md" if _EXTENSION.search(name) else "..md")


def shown_name(name: str) -> str:
    stem = name.removesuffix(".md")
    if stem == name:
        return name
    return stem[:-1] if stem.endswith(".") else stem if _EXTENSION.search(stem) else name


def _content(note: Note) -> str:
    return note.body if note.sealed else "\n".join(note.text.split("\n")[note.body_line - 1 :])


def _numbered(lines: list[str], start: int) -> str:
    return "\n".join(f"{number:6}\t{line}" for number, line in enumerate(lines, start))


def _size(size: int) -> str:
    scale = min(max(size.bit_length() - 1, 0) // 10, 3)
    return f"{size / 1024**scale:.1f}".removesuffix(".0") + "BKMG"[scale]


@contextmanager
def _for_the_model() -> Iterator[None]:
    try:
        yield
    except NotebookError as error:
        raise ToolError(f"memory: {error}") from error


class MemoryTool(BetaAbstractMemoryTool):
    def __init__(self, memory: Memory, *, source: str = "memory tool", read_only: bool = False, **options: Any) -> None:
        super().__init__(**options)
        self._memory, self._source, self._read_only = memory, source, read_only

    def _inner(self, path: object) -> str:
        if not isinstance(path, str) or not (path == ROOT or path.startswith(f"{ROOT}/")):
            raise ToolError(f"Path must start with {ROOT}, got: {path}")
        return clean_path(path[len(ROOT) :].lstrip("/"), folder=True)

    def _file(self, path: str) -> str:
        if not (inner := self._inner(path)):
            raise InvalidPath(f"{ROOT} is a directory; name a file in it")
        return self._memory.home + stored_name(inner)

    def _find(self, path: str) -> Note | None:
        try:
            return self._memory.read(self._file(path)) if self._inner(path) else None
        except NotFound:
            return None

    def _existing(self, path: str) -> Note:
        if not (note := self._find(path)):
            raise ToolError(f"The path {path} does not exist. Please provide a valid path.")
        return note

    def _under(self, path: str) -> dict[str, Note]:
        """A directory's notes, by their stored path below it."""
        folder = f"{self._memory.home}{self._inner(path)}".rstrip("/")
        prefix = folder and folder + "/"
        return {
            note.path[len(prefix) :]: note for note in self._memory.list(under=folder) if note.path.startswith(prefix)
        }

    @contextmanager
    def _changing(self) -> Iterator[None]:
        if self._read_only:
            raise ToolError("memory: this memory is read-only; use view")
        with _for_the_model():
            yield

    def _store(self, path: str, text: str, expect: str | None) -> None:
        self._memory.write(path, text, source=self._source, confirmed=False, expect=expect, body_only=True)

    def view(self, command: Any) -> str:
        with _for_the_model():
            if note := self._find(command.path):
                lines = _content(note).split("\n")
                first, last = command.view_range if len(command.view_range or ()) == 2 else (1, -1)
                shown = _numbered(lines[max(first, 1) - 1 : len(lines) if last == -1 else last], max(first, 1))
                text = f"Here's the content of {command.path} with line numbers:\n{shown}"
            else:
                text = self._listing(command.path)
        if len(text) <= MAX_VIEW:
            return text
        return text[:MAX_VIEW].rsplit("\n", 1)[0] + "\n[Cut here. View a subdirectory, or use view_range for the rest.]"

    def _listing(self, path: str) -> str:
        notes, inner = self._under(path), self._inner(path)
        if inner and not notes:
            self._existing(path)
        sizes: dict[tuple[str, ...], int] = {(): 0}
        for name, note in notes.items():
            *folders, file = shown_name(name).split("/")
            parts = (*(f"{folder}/" for folder in folders), file)
            for depth in range(min(len(parts), 2) + 1):
                sizes[parts[:depth]] = sizes.get(parts[:depth], 0) + len(_content(note).encode())
        base = f"{ROOT}/{inner}".rstrip("/")
        lines = [
            f"{_size(size)}\t{f'{base}/' + ''.join(parts) if parts else path}" for parts, size in sorted(sizes.items())
        ]
        return "\n".join(
            [f"Here're the files and directories up to 2 levels deep in {path}, excluding hidden items:", *lines]
        )

    def _check_free(self, path: str) -> None:
        if self._find(path) or self._under(path):
            raise ToolError(f"memory: {path} already exists; view it and edit it, or choose another path")

    def create(self, command: Any) -> str:
        with self._changing():
            self._check_free(command.path)
            self._store(self._file(command.path), command.file_text, None)
        return f"File created successfully at: {command.path}"

    def str_replace(self, command: Any) -> str:
        old, new = command.old_str, getattr(command, "new_str", None) or ""
        with self._changing():
            content = _content(note := self._existing(command.path))
            places = (match.start() for match in re.finditer(f"(?={re.escape(old)})", content))
            lines = [content.count("\n", 0, place) + 1 for place, _ in zip(places, range(100), strict=False)]
            if not lines:
                raise ToolError(
                    f"No replacement was performed, old_str `{old}` did not appear verbatim in {command.path}."
                )
            if content.count(old) > 1:
                where = ", ".join(map(str, lines))
                raise ToolError(
                    f"No replacement was performed. Multiple occurrences of old_str `{old}` in lines: {where}. "
                    "Please ensure it is unique"
                )
            self._store(note.path, changed := content.replace(old, new), note.version)
        first = max(lines[0] - 2, 1)
        snippet = _numbered(changed.split("\n")[first - 1 : lines[0] + 2], first)
        return (
            f"The memory file has been edited. Here is the snippet showing the change (with line numbers):\n{snippet}"
        )

    def insert(self, command: Any) -> str:
        with self._changing():
            content = _content(note := self._existing(command.path))
            lines = content.removesuffix("\n").split("\n") if content else []
            if not 0 <= (at := command.insert_line) <= len(lines):
                raise ToolError(
                    f"Invalid `insert_line` parameter: {at}. It should be within the range [0, {len(lines)}]."
                )
            text = "\n".join([*lines[:at], command.insert_text.rstrip("\n"), *lines[at:]])
            self._store(note.path, text.removesuffix("\n") + "\n", note.version)
        return f"The file {command.path} has been edited."

    def _named(self, path: str) -> dict[str, Note]:
        """The one file at `path` under "", or all below that directory."""
        if not self._inner(path):
            raise ToolError(f"memory: {ROOT} itself cannot be deleted or renamed; name a file or directory in it")
        note = self._find(path)
        # A read follows a merged path to its topic, which holds other notes too.
        if not (notes := {"": note} if note and note.path == self._file(path) else self._under(path)):
            raise ToolError(f"The path {path} does not exist")
        return notes

    def delete(self, command: Any) -> str:
        with self._changing():
            for note in self._named(command.path).values():
                self._memory.delete(note.path, expect=note.version)
        return f"Successfully deleted {command.path}"

    def rename(self, command: Any) -> str:
        with self._changing():
            notes, folder = self._named(command.old_path), self._inner(command.new_path)
            self._check_free(command.new_path)
            if f"{folder}/".startswith(f"{self._inner(command.old_path)}/"):
                raise ToolError("memory: nothing can be moved into itself; choose another path")
            for name, note in notes.items():
                target = f"{self._memory.home}{folder}/{name}" if name else self._file(command.new_path)
                self._memory.move(note.path, target, expect=note.version)
        return f"Successfully renamed {command.old_path} to {command.new_path}"

    def clear_all_memory(self) -> str:
        """Restorably; `Memory.forget` is for good."""
        with self._changing():
            for note in self._under(ROOT).values():
                self._memory.delete(note.path)
        return "All memory cleared"


class AsyncMemoryTool(BetaAsyncAbstractMemoryTool):
    def __init__(self, memory: Memory, *, source: str = "memory tool", read_only: bool = False, **options: Any) -> None:
        super().__init__(**options)
        self._tool = MemoryTool(memory, source=source, read_only=read_only)

    async def view(self, command: Any) -> str:
        return await asyncio.to_thread(self._tool.view, command)

    async def create(self, command: Any) -> str:
        return await asyncio.to_thread(self._tool.create, command)

    async def str_replace(self, command: Any) -> str:
        return await asyncio.to_thread(self._tool.str_replace, command)

    async def insert(self, command: Any) -> str:
        return await asyncio.to_thread(self._tool.insert, command)

    async def delete(self, command: Any) -> str:
        return await asyncio.to_thread(self._tool.delete, command)

    async def rename(self, command: Any) -> str:
        return await asyncio.to_thread(self._tool.rename, command)

    async def clear_all_memory(self) -> str:
        return await asyncio.to_thread(self._tool.clear_all_memory)
