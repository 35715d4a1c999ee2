"""Chat transcripts as lists of messages. This tells the formats apart, and `chats/` has a reader for each."""

import os
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from notebook_memory.exchange.chats import archives, chatgpt, claude_code, codex, cursor, message_lists
from notebook_memory.exchange.chats.first_release import FirstReading
from notebook_memory.exchange.chats.messages import Chat as Chat
from notebook_memory.exchange.chats.messages import Item
from notebook_memory.exchange.chats.messages import Message as Message
from notebook_memory.exchange.inputs import FilePath, as_text, json_values, without_torn_character
from notebook_memory.notes.fences import without_fence


def read_transcript(data: bytes, file: FilePath, problems: list[str]) -> list[Chat]:
    """Return the chats in the bytes of a transcript, or of an export's zip. Raises InvalidInput if they are neither."""
    if not archives.is_zip(data):
        return read_chats(as_text(without_torn_character(data), file), file, problems)
    chats = []
    for name, unpacked in archives.conversation_files(data, file):
        member = os.path.join(file, name)
        chats += read_chats(as_text(unpacked, member), member, problems)
    return chats


def read_chats(text: str, file: FilePath, problems: list[str]) -> list[Chat]:
    """Return the chats of a transcript. Messages that stand alone, as in a log, are gathered by their chat's name.

    A line or message that cannot be read is named in `problems`. Raises InvalidInput if the file is not JSON.
    """
    text = without_fence(text)
    if cursor.is_plain_text(text):
        return chats_in(cursor.lines_of_plain_text(text), file, problems)
    if not text or text.isspace():
        return []
    lines = json_values(text, file, problems)
    opening = list(islice(lines, 2))
    if len(opening) == 1 and isinstance(opening[0][1], list):
        return chats_in(opening[0][1], file, problems)
    items = (Item(value, f"{file}:{number}", (number,)) for number, value in chain(opening, lines))
    return _gather(items, file, problems)


def chats_in(values: Iterable[Any], origin: FilePath, problems: list[str]) -> list[Chat]:
    """Return the chats in JSON values, each of which is a message, a line of a log or a whole chat. It reads no file.

    `origin` is what `problems` calls the values.
    """
    items = (Item(value, f"{origin}, item {number}", (number,)) for number, value in enumerate(values, 1))
    return _gather(items, origin, problems)


def _gather(items: Iterator[Item], file: FilePath, problems: list[str]) -> list[Chat]:
    """Read one item at a time, so that a log's tool output is never held all at once."""
    readers = _Readers(file, problems)
    first_reading = FirstReading()
    for item in items:
        readers.take(item)
        first_reading.take(item)
    return [chat._replace(former=first_reading.former_of(chat)) for chat in readers.chats() if chat.messages]


class _Readers:
    """Hands each item of one file to the reader of its format."""

    def __init__(self, file: FilePath, problems: list[str]) -> None:
        self._problems = problems
        self._whole: list[Chat] = []
        self._loose: dict[str | None, list[Message]] = {}
        self._claude_code = claude_code.ClaudeCodeLog(problems)
        self._codex = codex.CodexLog(problems)
        self._cursor = cursor.CursorLog(file, problems)
        self._is_rollout = False  # Codex's oldest lines look like any message, so the header decides for them

    def take(self, item: Item) -> None:
        fields = item.value if isinstance(item.value, dict) else {}
        if fields and (self._is_rollout or codex.is_line(fields)):
            self._is_rollout = True
            self._codex.take(item)
        elif chatgpt.is_conversation(fields):
            self._whole.append(chatgpt.read_conversation(item, self._problems))
        elif chat := message_lists.read_chat(item, self._problems):
            self._whole.append(chat)
        elif claude_code.is_line(fields):
            self._claude_code.take(item)
        elif claude_code.is_own_record(fields):
            return
        elif cursor.is_line(fields):
            self._cursor.take(item)
        elif message := message_lists.read_message(item, self._problems):
            self._loose.setdefault(message_lists.chat_name_on(fields), []).append(message)

    def chats(self) -> list[Chat]:
        loose = [Chat(name, messages) for name, messages in self._loose.items()]
        return [*self._whole, *loose, *self._claude_code.chats(), *self._codex.chats(), *self._cursor.chats()]
