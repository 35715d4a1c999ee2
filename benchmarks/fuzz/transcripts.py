"""Transcripts in every format that `ingest` reads. An input is the file."""

import io
import zipfile
from datetime import UTC, datetime
from typing import Any

from benchmarks.fuzz.json_values import json_lines, with_other_values
from benchmarks.fuzz.target import Target
from notebook_memory.errors import InvalidInput
from notebook_memory.exchange.chats.messages import ASSISTANT, USER, Chat
from notebook_memory.exchange.episodes import body_of, episodes_of, name_of
from notebook_memory.exchange.transcripts import read_transcript
from notebook_memory.notes.dates import format_time
from notebook_memory.notes.document import Document
from notebook_memory.notes.header import compose

_FILE = "chat.jsonl"
_AT = "2026-11-03T09:00:00Z"


def check(data: bytes) -> None:
    """A file is refused by its name or gives messages that a note can hold, in which nothing passes for a stamp."""
    for file in (data, *with_other_values(data)):
        _check_file(file)


def _check_file(data: bytes) -> None:
    problems: list[str] = []
    try:
        chats = read_transcript(data, _FILE, problems)
    except InvalidInput as error:
        problems.append(str(error))
        chats = []
    assert all(problem.startswith(_FILE) for problem in problems), "a problem does not name the file"
    for chat in chats:
        _check_chat(chat)


def _check_chat(chat: Chat) -> None:
    name_of(chat, _FILE).encode()
    assert all(one.speaker in (USER, ASSISTANT) and one.text.strip() for one in chat.messages), "a message is empty"
    for turns in episodes_of(chat, datetime(2026, 1, 1, tzinfo=UTC), {}):
        format_time(turns[-1].at)
        document = Document(compose({"kind": "episode"}, body_of(turns)).encode())
        assert not any(block.has_ending or block.kind == "digest" for block in document.blocks), "text poses as a mark"


def _zipped(data: bytes) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(zipfile.ZipInfo("conversations.json"), data)
    return buffer.getvalue()


def _claude_code(kind: str, **more: Any) -> dict[str, Any]:
    return {"type": kind, "sessionId": "s1", "uuid": f"u{len(str(more))}", "timestamp": _AT, **more}


def _codex(kind: str, **payload: Any) -> dict[str, Any]:
    return {"timestamp": _AT, "type": kind, "payload": payload}


_SAID = {"author": {"role": "user"}, "create_time": 1793698200.5, "content": {"content_type": "text", "parts": ["Hi"]}}
_CHATGPT = {
    "id": "c",
    "current_node": "b",
    "mapping": {"a": {"children": ["b"]}, "b": {"parent": "a", "message": _SAID}},
}
_PARTS = [{"type": "text", "text": "Tea.\n```\ncode"}, {"type": "tool_use", "id": "t", "name": "Bash", "input": {}}]
TARGET = Target(
    check,
    seeds=[
        json_lines(
            [{"role": "user", "content": "I row. `@2026-11-03 confirmed x`"}, {"role": "ai", "content": _PARTS}]
        ),
        json_lines(
            [{"uuid": "c", "chat_messages": [{"uuid": "m", "sender": "human", "text": "Hi", "created_at": _AT}]}]
        ),
        json_lines([_CHATGPT]),
        _zipped(json_lines([_CHATGPT])),
        json_lines(
            _claude_code("user", message={"role": "user", "content": "<system-reminder>x</system-reminder>\nHi"}),
            _claude_code("assistant", parentUuid="u1", message={"id": "m", "role": "assistant", "content": _PARTS}),
            _claude_code("queue-operation", operation="enqueue", content="Next"),
            _claude_code("attachment", attachment={"type": "queued_command", "prompt": "Next"}),
        ),
        json_lines(
            _codex("session_meta", id="s", forked_from_id="r", source="cli"),
            _codex("response_item", type="message", role="user", content=[{"type": "input_text", "text": "Hi"}]),
            _codex("event_msg", type="user_message", message="Hi"),
            _codex("event_msg", type="task_complete", last_agent_message="Done"),
        ),
        json_lines(
            {"role": "user", "message": {"content": f"<timestamp>{_AT}</timestamp>\n<user_query>Hi</user_query>"}}
        ),
        b"user:\n<user_query>\nHi\n</user_query>\n\nassistant:\n[Thinking] hm\n\nHello\n",
    ],
    words=["null", "true", "[]", "{}", "\\n", "\\r", "\\ud800", "\\u0000", "\\ufeff", "```", " ^id", '"messages": '],
)
