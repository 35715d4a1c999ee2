"""Sort what a caller hands to `ingest` into files, streams and messages, and read each into chats."""

import io
import os
from collections.abc import Iterable, Mapping, Sequence, Set
from datetime import datetime
from itertools import groupby
from typing import IO, Any, NamedTuple, Protocol

from notebook_memory.errors import InvalidInput, TooLarge
from notebook_memory.exchange.chats.messages import SPEAKERS, Chat, mapping_at
from notebook_memory.exchange.inputs import MAX_INPUT_BYTES, MIB, FilePath, read_input
from notebook_memory.exchange.intake import Imported
from notebook_memory.exchange.transcripts import chats_in, read_transcript

_NAME = "chat"  # stands for a file's name, where there is no file
_MESSAGES = "messages"
_STREAM = "the input"
_FORMATS = 'a list of {"role", "content"} objects, a log of Claude Code, Codex or Cursor, or a chat export'
_ROLES = (*SPEAKERS, "system", "developer", "tool")
_MAX_DEPTH = 12  # a message's text is never nested deeper


class Model(Protocol):
    """A message of an SDK, such as OpenAI's, Anthropic's or LangChain's."""

    def model_dump(self) -> Mapping[str, Any]:
        """Give its fields."""


OneMessage = Mapping[str, Any] | Model
Transcript = FilePath | IO[bytes] | IO[str] | OneMessage | Iterable[OneMessage] | Iterable[Any]


class Given(NamedTuple):
    """The chats of one file, stream or list."""

    chats: list[Chat]
    file: FilePath  # what a chat with no id is named after
    time: datetime  # dates the messages that have no time
    is_transcript: bool = True  # as opposed to a program's own list
    state: str | None = None  # only for a file: it stays the same for as long as the file does


def read_given(transcripts: Sequence[Transcript], now: datetime, report: Imported) -> list[Given]:
    """Read each of the arguments. Raises InvalidInput for one that is no transcript, or if none can be read."""
    given: list[Given] = []
    empty: list[str] = []
    for one in _sorted_out(transcripts):
        if isinstance(one, list):
            label, read = _MESSAGES, _read_messages(one, now, report.problems)
        elif isinstance(one, str | os.PathLike):
            label, read = str(one), _read_file(one, report.problems)
        else:
            label, read = _STREAM, _read_stream(one, now, report.problems)
        if read.chats:
            given.append(read)
        elif isinstance(one, list):
            report.notices.append("none of the messages has words of a user or an assistant, so they were left out")
        else:
            report.notices.append(f"{label} holds no messages of a user or an assistant, so it was left out")
            empty.append(label)
    if empty and not given:
        others = ", and nor do the other files" if len(empty) > 1 else ""
        cause = f" that can be read ({report.problems[0]})" if report.problems else ""
        raise InvalidInput(f"{empty[0]} holds no messages{cause}{others}; give {_FORMATS}")
    if report.problems and not given:
        raise InvalidInput(f"no message can be read, so nothing was stored ({report.problems[0]}); give {_FORMATS}")
    return given


def _sorted_out(transcripts: Sequence[Any]) -> list[Any]:
    """Return paths, streams and lists of messages. Single messages that stand in a row make one list."""
    found: list[Any] = []
    for is_message, group in groupby(transcripts, key=_is_message):
        if is_message:
            found.append(list(group))
        else:
            found += [part for one in group for part in _unpacked(one)]
    return found


def _is_message(value: object) -> bool:
    return isinstance(value, Mapping) or callable(getattr(value, "model_dump", None))


def _unpacked(value: Any) -> list[Any]:
    if isinstance(value, str | os.PathLike) or callable(getattr(value, "read", None)):
        return [value]
    if isinstance(value, bytes | bytearray | memoryview | Set) or not isinstance(value, Iterable):
        raise InvalidInput(f"ingest takes a file's path or a list of messages, and not {type(value).__name__}")
    items = list(value)
    if items and all(isinstance(item, os.PathLike) for item in items):
        return items
    # Text in a list is never opened as a file, since the list may have come from somebody else.
    if items and all(isinstance(item, str | os.PathLike) for item in items):
        raise InvalidInput(
            'the list holds only text; write each message as {"role": "user", "content": "…"}, '
            "or pass files one by one, as in ingest(memory, *paths)"
        )
    return [items]


def _read_file(file: FilePath, problems: list[str]) -> Given:
    read = read_input(file)
    state = ascii((os.path.basename(file), read.changed, len(read.data)))
    return Given(read_transcript(read.data, file, problems), file, read.time, state=state)


def _read_stream(stream: IO[Any], now: datetime, problems: list[str]) -> Given:
    try:
        data = stream.read(MAX_INPUT_BYTES + 1)
    except (ValueError, io.UnsupportedOperation) as error:
        raise InvalidInput(f'{_STREAM} cannot be read ({error}); open it with mode "rb"') from None
    if not isinstance(data, str | bytes):
        raise InvalidInput(f"{_STREAM} gives neither bytes nor text; pass a file's path or a list of messages")
    if len(data) > MAX_INPUT_BYTES:
        raise TooLarge(f"{_STREAM} is over the limit of {MAX_INPUT_BYTES // MIB} MiB; split it")
    encoded = data.encode(errors="replace") if isinstance(data, str) else data
    return Given(_as_new(read_transcript(encoded, _STREAM, problems)), _NAME, now)


def _read_messages(messages: list[Any], now: datetime, problems: list[str]) -> Given:
    values = (_with_role(_plain(message)) for message in messages)
    return Given(_as_new(chats_in(values, _MESSAGES, problems)), _NAME, now, is_transcript=False)


def _as_new(chats: list[Chat]) -> list[Chat]:
    """The first release read only files, so it knows a chat from elsewhere only by its id."""
    return [chat if chat.name else chat._replace(former=None) for chat in chats]


def _plain(value: Any, depth: int = 0) -> Any:
    """Return it in the types that JSON gives. An SDK's objects may stand at any depth, as a message's parts do."""
    if value is None or type(value) is str or depth > _MAX_DEPTH:
        return value
    if isinstance(value, str):  # such as a role from an enum
        return "".join(value)
    if isinstance(value, Mapping):
        return {key: _plain(item, depth + 1) for key, item in value.items()}
    if callable(getattr(value, "model_dump", None)):
        return _plain(value.model_dump(), depth + 1)
    if isinstance(value, Sequence) and not isinstance(value, bytes | bytearray | memoryview):
        return [_plain(item, depth + 1) for item in value]
    return value


def _with_role(value: Any) -> Any:
    """Give the usual shape to those that only programs hold: a pair, a completion, and a message of LangChain."""
    if isinstance(value, list) and len(value) == 2 and value[0] in _ROLES:
        return {"role": value[0], "content": value[1]}
    if not isinstance(value, dict) or "role" in value:
        return value
    if isinstance(value.get("choices"), list) and value["choices"]:
        return {"id": value.get("id"), "message": mapping_at(value["choices"][0], "message")}
    if value.get("type") in ("human", "ai", "AIMessageChunk"):
        return value | {"role": "user" if value["type"] == "human" else "assistant"}
    return value
