"""What every reader takes and gives, and the parts of a message that most formats share."""

import hashlib
import unicodedata
from collections.abc import Iterable
from datetime import datetime
from typing import Any, NamedTuple

from notebook_memory.exchange.chats.recalled import without_recalled
from notebook_memory.exchange.inputs import MAX_SHOWN_VALUE, first_filled, optional_time, storable

USER = "User"
ASSISTANT = "Assistant"
SPEAKERS = {"user": USER, "human": USER, "assistant": ASSISTANT, "ai": ASSISTANT, "model": ASSISTANT}
NOT_SPEAKERS = ("system", "developer", "tool", "function", "data")
# On a message, "id" and "uuid" name the message itself.
CHAT_KEYS = ("sessionId", "conversation_id", "session_id", "conversationId", "chat_id", "chatId", "thread_id")
MAX_NAME_LENGTH = 100
_NAME_HASH_DIGITS = 12
_TIME_KEYS = ("timestamp", "created_at", "create_time", "createdAt")
_TEXT_PARTS = ("", "text", "input_text", "output_text", "audio_transcription")

Place = tuple[int, ...]  # the number of an item in its file, then that of a message in the item


class Item(NamedTuple):
    """One JSON value of a transcript: a chat, a message or a line of a log."""

    value: Any
    where: str  # for a problem to name
    place: Place

    def inner(self, values: Iterable[Any]) -> list["Item"]:
        """Return an item for each of the values that this one lists."""
        return [
            Item(value, f"{self.where}, message {number}", (*self.place, number))
            for number, value in enumerate(values, 1)
        ]


class Message(NamedTuple):
    """What the user or the assistant said in one turn."""

    speaker: str  # "User" or "Assistant"
    text: str  # never empty, and with any secret still in it
    at: datetime | None
    place: Place = ()
    id: str | None = None  # only where a copy of the message in another log has the same one
    own_id: str | None = None  # any other id, which tells it only from the messages of its chat


class Chat(NamedTuple):
    """One conversation, which may be left with no message."""

    name: str | None  # the id that the transcript gives it
    messages: list[Message]
    is_log: bool = False  # whether it only ever grows at its end
    ancestors: tuple[str, ...] = ()  # the names of the chats that it was forked from, and opens with a copy of
    former: "Chat | None" = None  # the chat that the first release read these messages into


def keyword(value: object) -> str:
    """Return a role or a type in its plain spelling, since a turn under another would be dropped. None gives ""."""
    return "" if value is None else unicodedata.normalize("NFKC", str(value)).strip().rstrip(".").lower()


def speaker_of(role: object, content: Any, where: str, problems: list[str]) -> str | None:
    """Return who speaks under a role, if anyone does. Words under an unknown role are named in `problems`."""
    name = keyword(role)
    if name not in SPEAKERS and name not in NOT_SPEAKERS and texts_in(content):
        problems.append(unknown_role(where))
    return SPEAKERS.get(name)


def unknown_role(where: str) -> str:
    """Return the problem of a message that nobody known says."""
    return f'{where}: its role is not "user" or "assistant"; it was left out'


def mapping_at(value: Any, key: str) -> dict[str, Any]:
    """Return the object under a key, or an empty one if there is none."""
    found = value.get(key) if isinstance(value, dict) else None
    return found if isinstance(found, dict) else {}


def name_in(value: dict[str, Any], keys: Iterable[str]) -> str | None:
    """Return the first id under one of these keys. A long one is cut so that it stays unlike any other."""
    ids = (storable(str(value[key])) for key in keys if type(value.get(key)) in (str, int))
    name = next(filter(None, ids), None)
    if name is None or len(name) <= MAX_NAME_LENGTH:
        return name
    digest = hashlib.sha256(name.encode()).hexdigest()[:_NAME_HASH_DIGITS]
    return name[: MAX_NAME_LENGTH - len(digest)] + digest


def time_in(value: dict[str, Any], where: str, problems: list[str]) -> datetime | None:
    """Return a message's time, if it has one. One that cannot be read is named in `problems`."""
    given = first_filled(value, _TIME_KEYS) or first_filled(mapping_at(value, "metadata"), _TIME_KEYS)
    try:
        return optional_time(given)
    except ValueError as error:
        problems.append(f'{where}: "{str(given)[:MAX_SHOWN_VALUE]}" {error}. The message was taken without it')
        return None


def texts_in(content: Any) -> list[str]:
    """Return the parts of a message's content that are words. Tool calls, their results and thinking are not."""
    parts = content if isinstance(content, list) else [content]
    texts = [_text_of(part) if isinstance(part, dict) else part for part in parts]
    return [storable(text) for text in texts if isinstance(text, str) and text]


def _text_of(part: dict[str, Any]) -> Any:
    if keyword(part.get("type", part.get("content_type"))) not in _TEXT_PARTS or part.get("thought"):
        return None
    return mapping_at(part, "text").get("value", part.get("text"))


def spoken(texts: Iterable[str]) -> str:
    """Join the parts of one message, less what this product had recalled into it."""
    return without_recalled("\n\n".join(text for text in texts if text)).strip()
