"""Read a file that a user hands in, however it was saved."""

import json
import os
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from notebook_memory.errors import InvalidInput, NotFound, TooLarge
from notebook_memory.notes.dates import parse_time
from notebook_memory.notes.encoding import decode, looks_misread
from notebook_memory.store.files import read_file, storage_errors

MAX_INPUT_BYTES = 256 << 20
FilePath = str | os.PathLike[str]


def read_bytes(file: FilePath, limit: int = MAX_INPUT_BYTES) -> tuple[bytes, datetime]:
    """With the file's time."""
    if not os.path.exists(file):
        raise NotFound(f"{file}: no such file; check the path")
    try:
        with storage_errors(str(file)):
            data, info = read_file(os.path.realpath(file), limit)
    except InvalidInput as error:
        raise type(error)(f"{file}: {error}") from None
    return data, datetime.fromtimestamp(max(int(info.st_mtime), 0), UTC)


def as_text(data: bytes, file: FilePath) -> str:
    try:
        text = decode(data)
    except InvalidInput as error:
        raise InvalidInput(f"{file}: {error}") from None
    if looks_misread(data, text):
        raise InvalidInput(f"{file}: it is neither UTF-8, UTF-16 nor Windows-1252; save it as UTF-8")
    return text


def json_values(text: str, file: FilePath, problems: list[str]) -> Iterator[tuple[int, Any]]:
    """One JSON document, or JSON Lines, each with its line. A broken line of the latter costs only itself."""
    try:
        try:
            yield 1, json.loads(text, strict=False)
            return
        except json.JSONDecodeError as error:
            whole = error
        lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
        if sum(line[0] in "{[" and line.rstrip()[-1] in "}]" for _, line in lines) * 2 < max(len(lines), 1):
            raise InvalidInput(f"{file}:{whole.lineno}: not JSON ({whole.msg}); fix it, or export it again")
        for number, line in lines:
            try:
                yield number, json.loads(line, strict=False)
            except json.JSONDecodeError as error:
                problems.append(f"{file}:{number}: not JSON ({error.msg}); fix that line")
    except RecursionError:
        raise TooLarge(f"{file}: its JSON is nested too deeply; export it again") from None
    except InvalidInput:
        raise
    except ValueError as error:
        raise InvalidInput(f"{file}: not usable JSON ({str(error)[:60]}); export it again") from None


def optional_time(value: object) -> datetime | None:
    """Raises ValueError with words that can follow the value."""
    return parse_time(str(value).strip()) if value not in (None, "") else None


def storable(text: str) -> str:
    """JSON can hold what a text file cannot."""
    return text.replace("\0", "").encode(errors="replace").decode().replace("\r\n", "\n").replace("\r", "\n").strip()
