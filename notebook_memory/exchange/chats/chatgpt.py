"""A conversation of ChatGPT's export: a tree of messages, which branches at each edit and each new answer."""

import re
from typing import Any

from notebook_memory.exchange.chats.messages import (
    Chat,
    Item,
    Message,
    keyword,
    mapping_at,
    name_in,
    speaker_of,
    spoken,
    texts_in,
    time_in,
)

_SPOKEN_CONTENT = ("", "text", "multimodal_text")
_HIDING_FLAGS = ("is_visually_hidden_from_conversation", "is_user_system_message", "is_thinking_preamble_message")
# The page shows these as links. The first holds a name that is part of the sentence.
_ENTITY = re.compile('\ue200entity\ue202\\["[^"\ue200]*+", ?"([^"\ue200]*+)"[^\ue200\ue201]*+\ue201')
_CITATION = re.compile("\ue200[^\ue200\ue201]*+\ue201|[\ue203\ue204\ue206]|【[\\d:]++†[^【】]*+】")


def is_conversation(value: dict[str, Any]) -> bool:
    """Whether this is one."""
    return isinstance(value.get("mapping"), dict)


def read_conversation(item: Item, problems: list[str]) -> Chat:
    """Return the branch that the person last saw, without hidden messages, tools and custom instructions."""
    branch = [mapping_at(node, "message") for node in _current_branch(item.value)]
    messages = (_read_message(one, problems) for one in item.inner(branch))
    return Chat(name_in(item.value, ["conversation_id", "id"]), [message for message in messages if message])


def _current_branch(conversation: dict[str, Any]) -> list[dict[str, Any]]:
    nodes = {key: node for key, node in conversation["mapping"].items() if isinstance(node, dict)}
    key = str(conversation.get("current_node"))
    if key not in nodes:
        key = _latest_leaf(nodes)
    branch = []
    while key in nodes:
        branch.append(nodes.pop(key))  # so that a circle of parents ends
        key = str(branch[-1].get("parent"))
    return branch[::-1]


def _latest_leaf(nodes: dict[str, dict[str, Any]]) -> str:
    parents = {str(node.get("parent")) for node in nodes.values()}
    times = {key: mapping_at(node, "message").get("create_time") for key, node in nodes.items() if key not in parents}
    return max(reversed(times), key=lambda key: time if isinstance(time := times[key], int | float) else 0, default="")


def _read_message(item: Item, problems: list[str]) -> Message | None:
    message = item.value
    content = mapping_at(message, "content")
    is_hidden = any(mapping_at(message, "metadata").get(flag) for flag in _HIDING_FLAGS)
    is_to_a_tool = message.get("recipient") not in (None, "all")
    if is_hidden or is_to_a_tool or keyword(content.get("content_type")) not in _SPOKEN_CONTENT:
        return None
    speaker = speaker_of(mapping_at(message, "author").get("role"), content.get("parts"), item.where, problems)
    if speaker is None:
        return None
    text = spoken(_CITATION.sub("", _ENTITY.sub(r"\1", text)) for text in texts_in(content.get("parts")))
    return Message(speaker, text, time_in(message, item.where, problems), item.place) if text else None
