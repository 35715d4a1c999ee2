"""Cursor's agent transcripts: JSON Lines with no ids, or plain text. The file is named after its conversation."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import PurePath
from typing import Any

from notebook_memory.exchange.chats.elements import take_elements
from notebook_memory.exchange.chats.messages import USER, Chat, Item, Message, mapping_at, speaker_of, spoken, texts_in
from notebook_memory.exchange.inputs import FilePath, optional_time

_FOLDER = "agent-transcripts"
_SUB_AGENTS_FOLDER = "subagents"
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_QUERY_START = "<user_query>"
_QUERY_END = "</user_query>"
_CONTEXT_TAGS = re.compile(r"(?!user_query$)(?:[a-z]+[_-][\w-]+|timestamp|rules)")
_THINKING_TAGS = re.compile("think|thinking")
_REDACTED = re.compile(r"^\[REDACTED\]$|(?<= )\[REDACTED\]\Z", re.M)  # stands for the model's thinking
_ROLE_LINE = re.compile(r"(?:\A|(?<=\n\n))(user|assistant|A):\n")
_OPENING = re.compile(r"\n*user:[ \t]*\n")
_STEP = re.compile(r"^\[(?:Thinking|Tool call|Tool result)\].*(?:\n.+)*", re.M)


def is_line(value: dict[str, Any]) -> bool:
    """Whether this is a message of such a transcript, which has its role outside."""
    inner = mapping_at(value, "message")
    return "role" in value and "content" in inner and "role" not in inner


def is_plain_text(text: str) -> bool:
    """Whether this is a transcript in the older form, where a line such as "user:" opens each message."""
    return bool(_OPENING.match(text)) and _QUERY_START in text


def lines_of_plain_text(text: str) -> Iterator[dict[str, Any]]:
    """Yield each message of the older form as a line of the newer."""
    text = text.lstrip("\n")
    if not text.startswith("user:\n"):  # a copy from a terminal pads every line
        text = "\n".join(line.rstrip() for line in text.split("\n"))
    _, *pieces = _ROLE_LINE.split(text)
    for role, said in zip(pieces[::2], pieces[1::2], strict=True):
        if role == "user":
            yield {"role": role, "message": {"content": said}}
        else:
            yield {"role": "assistant", "message": {"content": _STEP.sub("", said)}}


class CursorLog:
    """Gathers the lines of a transcript into a chat."""

    def __init__(self, file: FilePath, problems: list[str]) -> None:
        self._problems = problems
        self._path = PurePath(file)
        self._messages: list[Message] = []

    def take(self, item: Item) -> None:
        """Read the next line."""
        content = item.value["message"]["content"]
        speaker = speaker_of(item.value["role"], content, item.where, self._problems)
        text = "\n\n".join(texts_in(content))
        at = None
        if speaker == USER:
            text, at = _query_in(text)
        else:
            text = _REDACTED.sub("", take_elements(text, _THINKING_TAGS)[0])
        if speaker and (text := spoken([text])):
            self._messages.append(Message(speaker, text, at, item.place))

    def chats(self) -> list[Chat]:
        """Return the one chat, unless it is a sub-agent's."""
        path = self._path
        if path.parent.name == _SUB_AGENTS_FOLDER:
            return []
        is_named_by_id = _FOLDER in path.parts or path.parent.name == path.stem or _UUID.fullmatch(path.stem)
        return [Chat(path.stem if is_named_by_id else None, self._messages)]


def _query_in(text: str) -> tuple[str, datetime | None]:
    """Return what was typed, and when. Attached files may quote the query's tags, so their elements go first."""
    rest, context = take_elements(text, _CONTEXT_TAGS)
    at = None
    for element in context:
        if element.name == "timestamp":
            with suppress(ValueError):  # it is spelled for the model, and the file's time will do
                at = optional_time(element.content.replace("(", "").replace(")", ""))
    if _QUERY_START not in rest or _QUERY_END not in rest:
        return rest, at

    # The query is cut from the text as it was, since tags within it are the person's.
    outside = list(text)
    for element in context:
        outside[element.start : element.end] = " " * (element.end - element.start)
    blanked = "".join(outside)
    return text[blanked.find(_QUERY_START) + len(_QUERY_START) : blanked.rfind(_QUERY_END)].strip(), at
