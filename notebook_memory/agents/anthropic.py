"""Anthropic's memory tool, with `/memories` as the owner's notebook. The model sees bodies, never headers.

Replies are worded as those of the SDK's own file backend are, and a test compares the two.
"""

import asyncio
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any

from notebook_memory.agents.anthropic_files import ROOT, Files, content_of, inner_path
from notebook_memory.agents.anthropic_files import shown_name as shown_name  # these two were released here
from notebook_memory.agents.anthropic_files import stored_name as stored_name
from notebook_memory.agents.anthropic_lines import MAX_VIEW, Lines
from notebook_memory.changes.filing import Move, move
from notebook_memory.errors import MissingExtra, NotebookError
from notebook_memory.memory import Memory
from notebook_memory.recall.prompt import as_data
from notebook_memory.store.spelling import move_target

try:
    from anthropic.lib.tools import ToolError
    from anthropic.tools.memory import BetaAbstractMemoryTool, BetaAsyncAbstractMemoryTool
except ImportError:
    raise MissingExtra.named("anthropic") from None

_TO_THE_END = -1  # the SDK's word for it, in a `view_range`
_MAX_OCCURRENCES = 100  # that a refusal lists
_LINES_AROUND = 2  # on each side of a replacement


class MemoryTool(BetaAbstractMemoryTool):
    """Anthropic's memory tool, kept in one owner's notebook.

        tool = MemoryTool(drive.memory("alice"), source="chat/42")
        runner = client.beta.messages.tool_runner(tools=[tool], ...)

    Each file under `/memories` is a note, so `plan.xml` is stored as `plan.xml.md`. The model sees only its body, and
    what the model writes is unconfirmed. Unlike the SDK's file backend, this refuses secrets and dot-files, reads
    line ends as `\\n`, and lists no empty directory.

    The SDK calls the methods below with the model's commands. To run one yourself, pass it to `call` as a dict. Every
    refusal is a `ToolError`, whose message the SDK hands to the model. Any method raises it for a path outside
    `/memories`, and any but `view` when the tool is read-only.
    """

    def __init__(self, memory: Memory, *, source: str = "memory tool", read_only: bool = False, **options: Any) -> None:
        """Bind the tool to one owner.

        Args:
            memory: That owner's memory, from `Drive.memory`.
            source: Is recorded with every write.
            read_only: Refuse every command but `view`.
            **options: For the SDK's base class, such as `cache_control`.
        """
        super().__init__(**options)
        self._memory = memory
        self._files = Files(memory)
        self._source = source
        self._read_only = read_only

    def view(self, command: Any) -> str:
        """Show a file with line numbers, or a directory two levels deep.

        Args:
            command: Has `path` and, for part of a file, `view_range`: the first line and the last, or -1 for the end.

        Returns:
            The text for the model. Past 16,000 characters it is cut, and says how to get the rest. A line of over
            14,000 is shown in pieces, each with a number of its own.

        Raises:
            ToolError: There is no such file or directory.
        """
        with _for_the_model():
            if note := self._files.find(command.path):
                heading = f"Here's the content of {command.path} with line numbers:"
                return _shown_range(heading, content_of(note), command.view_range)
            text = self._files.listing(command.path)
        if len(text) <= MAX_VIEW:
            return text
        whole_lines = text[:MAX_VIEW].rsplit("\n", 1)[0]
        return f"{whole_lines}\n[Cut here. View a subdirectory for the rest.]"

    def create(self, command: Any) -> str:
        """Make a new file.

        Args:
            command: Has `path` and `file_text`.

        Returns:
            A line that tells the model so.

        Raises:
            ToolError: The path is taken, or the text holds a secret or is too large.
        """
        with self._changing():
            self._files.check_free(command.path)
            told = self._store(self._files.note_path(command.path), command.file_text, expect=None)
        return f"File created successfully at: {command.path}{told}"

    def str_replace(self, command: Any) -> str:
        """Replace text that is in a file exactly once.

        Args:
            command: Has `path`, `old_str` and `new_str`. Without the last, the text is removed.

        Returns:
            The lines around the change, for the model.

        Raises:
            ToolError: There is no such file, the text is not in it exactly once, or the new text is refused.
        """
        old = command.old_str
        new = getattr(command, "new_str", None) or ""
        with self._changing():
            note = self._files.existing(command.path)
            content = content_of(note)
            offset = _only_place_of(old, content, command.path)
            changed = content.replace(old, new)
            told = self._store(note.path, changed, expect=note.version)
        lines = Lines(changed)
        heading = "The memory file has been edited. Here is the snippet showing the change (with line numbers):"
        return lines.around(heading, lines.number_at(offset), each_side=_LINES_AROUND) + told

    def insert(self, command: Any) -> str:
        """Put new lines into a file.

        Args:
            command: Has `path`, `insert_text`, and `insert_line`: the line that they follow, or 0 for the top.

        Returns:
            A line that tells the model so.

        Raises:
            ToolError: There is no such file or line, or the new text is refused.
        """
        with self._changing():
            note = self._files.existing(command.path)
            changed = _inserted(content_of(note), command.insert_text, after=command.insert_line)
            told = self._store(note.path, changed, expect=note.version)
        return f"The file {command.path} has been edited.{told}"

    def delete(self, command: Any) -> str:
        """Delete a file, or a directory with all in it. `Memory.restore` brings each note back.

        Args:
            command: Has `path`.

        Returns:
            A line that tells the model so.

        Raises:
            ToolError: There is nothing at the path, or it is `/memories` itself.
        """
        with self._changing():
            for file in self._files.named(command.path):
                self._memory.delete(file.note.path, expect=file.note.version)
        return f"Successfully deleted {command.path}"

    def rename(self, command: Any) -> str:
        """Move a file, or a directory with all in it. Each note keeps its history, and links are updated.

        Args:
            command: Has `old_path` and `new_path`.

        Returns:
            A line that tells the model so.

        Raises:
            ToolError: There is nothing at the old path, or the new one is taken or is inside the old one.
        """
        with self._changing():
            files = self._files.named(command.old_path)
            new_inner = inner_path(command.new_path)
            self._files.check_free(command.new_path, leaving=files)
            if self._files.is_inside(command.new_path, command.old_path):
                raise ToolError("memory: nothing can be moved into itself; choose another path")
            moves = []
            for note, below in files:
                if below is None:
                    target = self._files.note_path(command.new_path)
                else:
                    target = f"{self._memory.home}{new_inner}/{below}"
                moves.append(Move(note.path, target, note.version))
            notices = self._move(moves)
        return "\n".join([f"Successfully renamed {command.old_path} to {command.new_path}", *notices])

    def _move(self, moves: list[Move]) -> list[str]:
        """Move notes together, so that the links among them stay as they are. Returns lines about other links."""
        mount, owner = self._memory.mount, self._memory.owner
        routes = [(mount.route(owner, path), mount.route(owner, to, to_write=True)) for path, to, _ in moves]
        if len({route.view.notebook.root for pair in routes for route in pair}) == 1:
            view = routes[0][0].view
            inner = [
                Move(old.path, move_target(old.path, new.path, given=one.to), one.expect)
                for (old, new), one in zip(routes, moves, strict=True)
            ]
            move(mount.views(owner), view, inner)
            notices = view.told
        else:
            notices = [one for path, to, seen in moves for one in self._memory.move(path, to, expect=seen).notices]
        return [f"Notice: {as_data(notice)}" for notice in notices]

    def clear_all_memory(self) -> str:
        """Delete every note of the owner's notebook. They can be restored; `Memory.forget` removes for good.

        Returns:
            A line that says so.
        """
        with self._changing():
            for note in self._files.under(ROOT).values():
                self._memory.delete(note.path)
        return "All memory cleared"

    @contextmanager
    def _changing(self) -> Iterator[None]:
        """Goes around every command that writes."""
        if self._read_only:
            raise ToolError("memory: this memory is read-only; use view")
        with _for_the_model():
            yield

    def _store(self, note_path: str, body: str, *, expect: str | None) -> str:
        """Return what to add to the reply: a line for each notice about what is replaced."""
        note = self._memory.write(note_path, body, source=self._source, confirmed=False, expect=expect, body_only=True)
        return "".join(f"\nNotice: {notice}" for notice in note.notices if " replaced" in notice)


class AsyncMemoryTool(BetaAsyncAbstractMemoryTool):
    """`MemoryTool` for `AsyncAnthropic`. Each method takes, returns and raises what it does there."""

    def __init__(self, memory: Memory, *, source: str = "memory tool", read_only: bool = False, **options: Any) -> None:
        """Bind the tool to one owner.

        Args:
            memory: That owner's memory, from `Drive.memory`.
            source: Is recorded with every write.
            read_only: Refuse every command but `view`.
            **options: For the SDK's base class, such as `cache_control`.
        """
        super().__init__(**options)
        self._tool = MemoryTool(memory, source=source, read_only=read_only)

    async def view(self, command: Any) -> str:
        """Show a file or a directory. It passes `command` to `MemoryTool.view` in a thread."""
        return await asyncio.to_thread(self._tool.view, command)

    async def create(self, command: Any) -> str:
        """Make a new file. It passes `command` to `MemoryTool.create` in a thread."""
        return await asyncio.to_thread(self._tool.create, command)

    async def str_replace(self, command: Any) -> str:
        """Replace text that is in a file once. It passes `command` to `MemoryTool.str_replace` in a thread."""
        return await asyncio.to_thread(self._tool.str_replace, command)

    async def insert(self, command: Any) -> str:
        """Put new lines into a file. It passes `command` to `MemoryTool.insert` in a thread."""
        return await asyncio.to_thread(self._tool.insert, command)

    async def delete(self, command: Any) -> str:
        """Delete a file or a directory, restorably. It passes `command` to `MemoryTool.delete` in a thread."""
        return await asyncio.to_thread(self._tool.delete, command)

    async def rename(self, command: Any) -> str:
        """Move a file or a directory. It passes `command` to `MemoryTool.rename` in a thread."""
        return await asyncio.to_thread(self._tool.rename, command)

    async def clear_all_memory(self) -> str:
        """Delete every note of the owner's notebook, restorably. It runs `MemoryTool.clear_all_memory` in a thread."""
        return await asyncio.to_thread(self._tool.clear_all_memory)


@contextmanager
def _for_the_model() -> Iterator[None]:
    """Turn a refusal into the error whose message the SDK hands to the model."""
    try:
        yield
    except NotebookError as error:
        raise ToolError(f"memory: {error}") from error


def _shown_range(heading: str, content: str, view_range: Sequence[int] | None) -> str:
    """Anything but a pair of line numbers asks for the whole file."""
    if not view_range or len(view_range) != 2:
        return Lines(content).shown(heading)
    first, last = view_range
    return Lines(content).shown(heading, first=first, last=None if last == _TO_THE_END else last)


def _only_place_of(old: str, content: str, path: str) -> int:
    """The offset that `old` starts at. Raises ToolError unless it is there exactly once."""
    matches = islice(re.finditer(f"(?={re.escape(old)})", content), _MAX_OCCURRENCES)
    offsets = [match.start() for match in matches]
    if not offsets:
        raise ToolError(f"No replacement was performed, old_str `{old}` did not appear verbatim in {path}.")
    if content.count(old) > 1:
        where = ", ".join(map(str, map(Lines(content).number_at, offsets)))
        raise ToolError(
            f"No replacement was performed. Multiple occurrences of old_str `{old}` in lines: {where}. "
            "Please ensure it is unique"
        )
    return offsets[0]


def _inserted(content: str, text: str, *, after: int) -> str:
    lines = content.removesuffix("\n").split("\n") if content else []
    shown = Lines("\n".join(lines))
    count = len(shown) if lines else 0
    if not 0 <= after <= count:
        raise ToolError(f"Invalid `insert_line` parameter: {after}. It should be within the range [0, {count}].")
    after = shown.whole_lines_to(after)  # a line that is shown in pieces stays whole
    changed = "\n".join([*lines[:after], text.rstrip("\n"), *lines[after:]])
    return changed.removesuffix("\n") + "\n"
