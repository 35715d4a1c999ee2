"""Chat transcripts as lists of messages: OpenAI's and Anthropic's, JSON Lines of either, and Claude Code logs."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

from notebook_memory.exchange.inputs import FilePath, json_values, optional_time, storable

_SPEAKERS = {"user": "User", "human": "User", "assistant": "Assistant", "ai": "Assistant", "model": "Assistant"}
_NOT_SPEECH = ("system", "developer", "tool", "function")
# What Claude Code itself puts into the user's turns.
_INJECTED = re.compile(r"<(system-reminder|command-\w+|local-command-\w+)>(?:.*?</\1>|.*)", re.S)


class Message(NamedTuple):
    speaker: str
    text: str
    at: datetime | None


class Chat(NamedTuple):
    name: str | None
    messages: list[Message]


def _text(content: Any) -> str:
    """Tool calls, their results, thinking and images are left out."""
    if isinstance(content, list):
        parts = (part.get("text") if isinstance(part, dict) else part for part in content)
        content = "\n\n".join(part for part in parts if isinstance(part, str))
    return storable(_INJECTED.sub("", content)) if isinstance(content, str) else ""


def _message(value: Any, where: str, problems: list[str]) -> Message | None:
    if not isinstance(value, dict):
        problems.append(f"{where}: not a message with a role and content; it was left out")
        return None
    inner = value["message"] if isinstance(value.get("message"), dict) else value
    role = str(inner.get("role") or inner.get("sender") or "").strip().lower()
    is_bookkeeping = value.get("isMeta") or value.get("isSidechain") or value.get("isCompactSummary")
    if role in _NOT_SPEECH or is_bookkeeping or (not role and "type" in value):
        return None
    if role not in _SPEAKERS:
        problems.append(f'{where}: its role is not "user" or "assistant"; it was left out')
        return None
    given = next((value[name] for name in ("timestamp", "created_at", "create_time") if value.get(name)), None)
    try:
        at = optional_time(given)
    except ValueError as error:
        problems.append(f'{where}: "{str(given)[:40]}" {error}. The message was taken without it')
        at = None
    text = _text(inner.get("content") or inner.get("text"))
    return Message(_SPEAKERS[role], text, at) if text else None


def _inner_list(value: Any) -> list[Any] | None:
    names = ("messages", "chat_messages", "input")
    return (
        next((value[name] for name in names if isinstance(value.get(name), list)), None)
        if isinstance(value, dict)
        else None
    )


def read_chats(text: str, file: FilePath, problems: list[str]) -> Iterator[Chat]:
    loose: dict[str | None, list[Message]] = {}
    documents = list(json_values(text, file, problems))
    if len(documents) == 1 and isinstance(whole := documents[0][1], list):
        values = [(f"{file}, item {number}", value) for number, value in enumerate(whole, 1)]
    else:
        values = [(f"{file}:{line}", value) for line, value in documents]
    for where, value in values:
        name = (
            next((str(value[key]) for key in ("sessionId", "conversation_id") if key in value), None)
            if isinstance(value, dict)
            else None
        )
        if (listed := value if isinstance(value, list) else _inner_list(value)) is not None:
            messages = (_message(one, f"{where}, message {n}", problems) for n, one in enumerate(listed, 1))
            yield Chat(name, list(filter(None, messages)))
        elif message := _message(value, where, problems):
            loose.setdefault(name, []).append(message)
    yield from (Chat(*pair) for pair in loose.items())
