"""Chat transcripts as lists of messages: OpenAI's and Anthropic's, JSON Lines of either, and Claude Code logs."""

import re
from datetime import datetime
from typing import Any, NamedTuple

from notebook_memory.exchange.inputs import (
    MAX_SHOWN_VALUE,
    FilePath,
    first_filled,
    json_values,
    optional_time,
    storable,
)

_SPEAKERS = {"user": "User", "human": "User", "assistant": "Assistant", "ai": "Assistant", "model": "Assistant"}
_NOT_SPEECH = ("system", "developer", "tool", "function")
_BOOKKEEPING_FLAGS = ("isMeta", "isSidechain", "isCompactSummary")
_CHAT_NAME_KEYS = ("sessionId", "conversation_id")
_MESSAGE_LIST_KEYS = ("messages", "chat_messages", "input")
_TIME_KEYS = ("timestamp", "created_at", "create_time")
# What Claude Code itself puts into the user's turns.
_INJECTED = re.compile(r"<(system-reminder|command-\w+|local-command-\w+)>(?:.*?</\1>|.*)", re.S)


class Message(NamedTuple):
    """What the user or the assistant said in one turn."""

    speaker: str  # "User" or "Assistant"
    text: str  # never empty, and with any secret still in it
    at: datetime | None


class Chat(NamedTuple):
    """One conversation, which may be left with no message."""

    name: str | None  # the id that the transcript gives it
    messages: list[Message]


def read_chats(text: str, file: FilePath, problems: list[str]) -> list[Chat]:
    """Return the chats of a transcript. Messages that stand alone, as in a log, are gathered by their chat's name.

    A line or message that cannot be read is named in `problems`. Raises InvalidInput if the file is not JSON.
    """
    chats = []
    loose: dict[str | None, list[Message]] = {}
    for where, item in _items(text, file, problems):
        name = _chat_name(item)
        listed = _listed_messages(item)
        if listed is not None:
            chats.append(Chat(name, _read_messages(listed, where, problems)))
        elif message := _read_message(item, where, problems):
            loose.setdefault(name, []).append(message)
    return chats + [Chat(name, messages) for name, messages in loose.items()]


def _items(text: str, file: FilePath, problems: list[str]) -> list[tuple[str, Any]]:
    """Return each chat or message after its place. They are the items of a file that is one list, or its lines."""
    lines = list(json_values(text, file, problems))
    if len(lines) == 1:
        _, whole = lines[0]
        if isinstance(whole, list):
            return [(f"{file}, item {number}", item) for number, item in enumerate(whole, 1)]
    return [(f"{file}:{number}", item) for number, item in lines]


def _chat_name(item: Any) -> str | None:
    if not isinstance(item, dict):
        return None
    for key in _CHAT_NAME_KEYS:
        if key in item:
            return str(item[key])
    return None


def _listed_messages(item: Any) -> list[Any] | None:
    """Return the messages of an item that is a whole chat, and None for any other."""
    if isinstance(item, list):
        return item
    if not isinstance(item, dict):
        return None
    for key in _MESSAGE_LIST_KEYS:
        listed = item.get(key)
        if isinstance(listed, list):
            return listed
    return None


def _read_messages(listed: list[Any], where: str, problems: list[str]) -> list[Message]:
    messages = []
    for number, item in enumerate(listed, 1):
        message = _read_message(item, f"{where}, message {number}", problems)
        if message is not None:
            messages.append(message)
    return messages


def _read_message(item: Any, where: str, problems: list[str]) -> Message | None:
    """Return None for an item in which neither the user nor the assistant says anything."""
    if not isinstance(item, dict):
        problems.append(f"{where}: not a message with a role and content; it was left out")
        return None
    # A log wraps the API's message in a line that has the time and the flags.
    message = item["message"] if isinstance(item.get("message"), dict) else item
    role = str(message.get("role") or message.get("sender") or "").strip().lower()
    if role in _NOT_SPEECH or _is_bookkeeping(item, role):
        return None
    if role not in _SPEAKERS:
        problems.append(f'{where}: its role is not "user" or "assistant"; it was left out')
        return None

    at = _time_of(item, where, problems)
    text = _spoken_text(message.get("content") or message.get("text"))
    if not text:
        return None
    return Message(speaker=_SPEAKERS[role], text=text, at=at)


def _is_bookkeeping(item: dict[str, Any], role: str) -> bool:
    """Tell the lines that a log keeps for itself, such as summaries, which are left out without a word."""
    if not role and "type" in item:
        return True
    return any(item.get(flag) for flag in _BOOKKEEPING_FLAGS)


def _time_of(item: dict[str, Any], where: str, problems: list[str]) -> datetime | None:
    given = first_filled(item, _TIME_KEYS)
    try:
        return optional_time(given)
    except ValueError as error:
        problems.append(f'{where}: "{str(given)[:MAX_SHOWN_VALUE]}" {error}. The message was taken without it')
        return None


def _spoken_text(content: Any) -> str:
    """Tool calls, their results, thinking and images are left out."""
    if isinstance(content, list):
        parts = [part.get("text") if isinstance(part, dict) else part for part in content]
        content = "\n\n".join(part for part in parts if isinstance(part, str))
    if not isinstance(content, str):
        return ""
    return storable(_INJECTED.sub("", content))
