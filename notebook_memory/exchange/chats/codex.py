"""Codex's rollout files: JSON Lines that hold most messages twice, as the model's item and as an event.

Each line wraps a `payload`. The oldest files have a bare header and bare items instead.
"""

import re
from datetime import datetime
from typing import Any, NamedTuple

from notebook_memory.exchange.chats.elements import take_elements
from notebook_memory.exchange.chats.messages import (
    ASSISTANT,
    USER,
    Chat,
    Item,
    Message,
    mapping_at,
    name_in,
    speaker_of,
    spoken,
    texts_in,
    time_in,
)

_WRAPPED = ("session_meta", "response_item", "event_msg", "turn_context", "compacted")
_EVENTS = {"user_message": USER, "agent_message": ASSISTANT, "UserMessage": USER, "AgentMessage": ASSISTANT}
_TAGS = re.compile(
    r"environment_context|user_instructions|turn_aborted|user_shell_command|user_action|subagent_notification|skill"
    r"|hook_prompt|recommended_plugins|goal_context|codex_internal_context|system-reminder"
)
_CITATION = re.compile("oai-mem-citation")
_ONE_TAG = re.compile(r"<([a-z]++_\w++)[ >]")
_IMAGE_TAG = re.compile(r"</?image(?: [^<>]*)?>")
_PROJECT_INSTRUCTIONS = re.compile(r"# AGENTS\.md instructions(?: for [^\n]*)?(?:\n|$)")
_HARNESS_OPENINGS = (
    "Another language model started to solve this problem",
    "Warning: apply_patch was requested via",
    "Warning: The maximum number of unified exec processes",
    "Warning: Your account was flagged for potentially high-risk",
)
_IDE_PREAMBLE = re.compile(r"# [A-Z][\w -]{1,60}:\n")  # such as "# Context from my IDE setup:"
_REQUEST_HEADING = re.compile(r"^#{1,2} My request(?: for Codex)?:", re.M)
_SHELL_COMMAND = re.compile(r"<command>(.*?)</command>", re.S)
_MAX_COPY_DISTANCE = 8  # how many messages back the other copy of a message is looked for


def is_line(value: dict[str, Any]) -> bool:
    """Whether only a rollout has such a line."""
    if value.get("type") in _WRAPPED:
        return "payload" in value
    return value.get("record_type") == "state" or _is_bare_header(value)


def _is_bare_header(value: dict[str, Any]) -> bool:
    keys = value.keys() - {"instructions", "git", "cwd", "originator", "cli_version", "model"}
    return keys == {"id", "timestamp"}


class _Said(NamedTuple):
    message: Message
    channels: set[str]  # the kinds of line that have held it


class _Thread(NamedTuple):
    name: str | None
    began: datetime | None
    is_persons: bool  # and not a sub-agent's
    ancestors: list[str]
    said: list[_Said]


class CodexLog:
    """Gathers the lines of a rollout into a chat."""

    def __init__(self, problems: list[str]) -> None:
        self._problems = problems
        self._threads = [_Thread(None, None, is_persons=True, ancestors=[], said=[])]
        self._replayed: int | None = None  # how many of the thread's messages have been written a second time

    def take(self, item: Item) -> None:
        """Read the next line."""
        line = item.value
        payload = mapping_at(line, "payload") or line
        if line.get("type") == "session_meta" or _is_bare_header(line):
            self._begin(payload, item)
        elif payload.get("type") == "item_completed":
            done = mapping_at(payload, "item")
            self._say(item, "completed", _EVENTS.get(str(done.get("type"))), done.get("content"))
        elif line.get("type") == "event_msg" and payload.get("kind") in (None, "plain"):
            self._say(item, "event", _EVENTS.get(str(payload.get("type"))), payload.get("message"))
        elif payload.get("type", "message") == "message":
            speaker = speaker_of(payload.get("role"), payload.get("content"), item.where, self._problems)
            self._say(item, "item", speaker, payload.get("content"))

    def chats(self) -> list[Chat]:
        """Return the threads that a person took part in."""
        return [
            Chat(thread.name, [said.message for said in thread.said], is_log=True, ancestors=tuple(thread.ancestors))
            for thread in self._threads
            if thread.is_persons
        ]

    def _begin(self, header: dict[str, Any], item: Item) -> None:
        """A fork copies its parent's lines, header and all, below its own header."""
        thread = self._threads[-1]
        name = name_in(header, ["id", "session_id"])
        parent = name_in(header, ["forked_from_id"])
        if name == thread.name:
            self._replayed = 0
        elif name and thread.name and (name in thread.ancestors or not thread.said):
            thread.ancestors.extend(one for one in (name, parent) if one and one not in thread.ancestors)
        else:
            is_delegated = "subagent" in (header.get("thread_source"), *mapping_at(header, "source"))
            began = time_in(header, item.where, self._problems)
            self._threads.append(_Thread(name, began, not is_delegated, [parent] if parent else [], said=[]))
            self._replayed = None

    def _say(self, item: Item, channel: str, speaker: str | None, content: Any) -> None:
        if speaker is None:
            return
        texts = texts_in(content)
        if speaker == USER:
            text = spoken(_typed_in(text) for text in texts if channel != "item" or not _is_one_element(text))
        else:
            text = spoken(take_elements(text, _CITATION)[0] for text in texts)
        if not text:
            return
        thread = self._threads[-1]
        at = time_in(item.value, item.where, self._problems)
        message = Message(speaker, text, at or (None if thread.said else thread.began), item.place)
        if not self._is_replay(message, thread.said) and not _joins_its_copy(message, channel, thread.said):
            thread.said.append(_Said(message, {channel}))

    def _is_replay(self, message: Message, said: list[_Said]) -> bool:
        """Whether it repeats the thread from its start, as it may after the header has come again."""
        done = self._replayed
        if done is None:
            return False
        if done < len(said) and said[done].message.text == message.text:
            self._replayed = done + 1
        elif not done or said[done - 1].message.text != message.text:
            self._replayed = None
        return self._replayed is not None


def _joins_its_copy(message: Message, channel: str, said: list[_Said]) -> bool:
    """Record the channel with the latest message that this one is a copy of, and return whether there is one."""
    words = "".join(message.text.split())
    for other in reversed(said[-_MAX_COPY_DISTANCE:]):
        if channel in other.channels or other.message.speaker != message.speaker:
            continue
        other_words = "".join(other.message.text.split())
        # An event may show only a part of what the model's item holds.
        is_part = other is said[-1] and channel != "item" and words in other_words
        if words == other_words or is_part:
            other.channels.add(channel)
            return True
    return False


def _is_one_element(text: str) -> bool:
    """Codex keeps gaining kinds of context, each in a tag of its own. If a person typed it, an event has it too."""
    tag = _ONE_TAG.match(text)
    return tag is not None and tag[1] != "user_shell_command" and text.endswith(f"</{tag[1]}>")


def _typed_in(text: str) -> str:
    if text.startswith(_HARNESS_OPENINGS) or _IMAGE_TAG.fullmatch(text):
        return ""
    if _PROJECT_INSTRUCTIONS.match(text) and "<INSTRUCTIONS>" in text:
        text = text.rpartition("</INSTRUCTIONS>")[-1].strip()
    heading = _REQUEST_HEADING.search(text)
    if heading and (heading.start() == 0 or _IDE_PREAMBLE.match(text)):
        text = text[heading.end() :].strip()
    rest, elements = take_elements(text, _TAGS)
    commands = [_SHELL_COMMAND.match(one.content) for one in elements if one.name == "user_shell_command"]
    return "\n\n".join([*(f"!{command[1].strip()}" for command in commands if command), rest]).strip()
