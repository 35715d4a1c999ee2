"""Lists of messages with a role each: OpenAI's, Anthropic's, the Vercel AI SDK's, and those of Claude.ai's export."""

from typing import Any

from notebook_memory.exchange.chats.claude_code import is_speech, typed_in
from notebook_memory.exchange.chats.item_lists import oldest_first
from notebook_memory.exchange.chats.messages import (
    CHAT_KEYS,
    NOT_SPEAKERS,
    SPEAKERS,
    USER,
    Chat,
    Item,
    Message,
    keyword,
    mapping_at,
    name_in,
    spoken,
    texts_in,
    time_in,
    unknown_role,
)

_OWN_KEYS = (*CHAT_KEYS, "uuid", "id")
_MESSAGE_KEYS = ("id", "uuid", "message_id", "messageId")
_LIST_KEYS = ("messages", "chat_messages", "input")
_TOOL_PLACEHOLDER = "```\nThis block is not supported on your current device yet.\n```"  # Claude.ai's


def read_chat(item: Item, problems: list[str]) -> Chat | None:
    """Return the chat that an item is, or None if it lists no messages."""
    listed = _listed(item)
    if listed is None:
        return None
    messages = (read_message(one, problems) for one in listed)
    return Chat(_name_of(item.value, listed), [message for message in messages if message])


def _listed(item: Item) -> list[Item] | None:
    value = item.value
    if isinstance(value, list):
        return item.inner(value)
    if not isinstance(value, dict):
        return None
    # A response has the answer to its input beside it.
    output = value["output"] if isinstance(value.get("output"), list) else []
    for key in _LIST_KEYS:
        if isinstance(value.get(key), list):
            return item.inner(value[key] + output)
    if not value.keys().isdisjoint(("role", "sender", "message", "type")):  # a message, or a tool's result
        return None
    if isinstance(value.get("data"), list):
        return oldest_first(item.inner(value["data"]))
    if output:
        asked = [{"role": "user", "content": value["input"]}] if isinstance(value.get("input"), str) else []
        return item.inner(asked + output)
    return None


def _name_of(value: Any, listed: list[Item]) -> str | None:
    fields = value if isinstance(value, dict) else {}
    if name := name_in(mapping_at(fields, "conversation"), ["id"]) or name_in(fields, _OWN_KEYS):
        return name
    names = {chat_name_on(one.value) for one in listed}
    return names.pop() if len(names) == 1 else None


def chat_name_on(message: Any) -> str | None:
    """Return the id of the chat that a message says it belongs to."""
    return name_in(message, CHAT_KEYS) if isinstance(message, dict) else None


def read_message(item: Item, problems: list[str]) -> Message | None:
    """Return None for an item in which neither the user nor the assistant says anything."""
    value = item.value
    if not isinstance(value, dict):
        problems.append(f"{item.where}: not a message with a role and content; it was left out")
        return None
    message = mapping_at(value, "message") or value
    role = keyword(message.get("role") or message.get("sender") or "")
    is_bookkeeping = not role and "type" in value
    if role in NOT_SPEAKERS or is_bookkeeping or not is_speech(value):
        return None
    if role not in SPEAKERS:
        problems.append(unknown_role(item.where))
        return None

    at = time_in(value, item.where, problems)
    texts = texts_in(message.get("parts")) or texts_in(message.get("content") or message.get("text"))
    if SPEAKERS[role] == USER:
        text = spoken(map(typed_in, texts))  # a log of requests to the API may be Claude Code's
    else:
        text = spoken(text.replace(_TOOL_PLACEHOLDER, "") for text in texts)
    own_id = name_in(value, _MESSAGE_KEYS) or name_in(message, _MESSAGE_KEYS)
    return Message(SPEAKERS[role], text, at, item.place, own_id=own_id) if text else None
