"""Read a file that a user hands in, however it was saved."""

import json
import os
import re
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, NamedTuple

from notebook_memory.errors import InvalidInput, NotFound, TooLarge
from notebook_memory.exchange.json_faults import cause_of
from notebook_memory.notes.dates import parse_time
from notebook_memory.notes.encoding import decode, looks_misread
from notebook_memory.store.files import read_file, storage_errors

MIB = 1024 * 1024
MAX_INPUT_BYTES = 256 * MIB
MAX_SHOWN_VALUE = 40  # how many characters of a bad value a message quotes
BOUNDED_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)  # zipfile expands the others with no limit
_MAX_SHOWN_ERROR = 60
_TORN_CHARACTER = re.compile(rb"(?:[\xc2-\xdf]|[\xe0-\xef][\x80-\xbf]?|[\xf0-\xf4][\x80-\xbf]{0,2})\Z")
_MAX_TORN_BYTES = 3

FilePath = str | os.PathLike[str]


class InputFile(NamedTuple):
    """The bytes of a file that a user handed in."""

    data: bytes
    time: datetime  # when it last changed, which dates whatever in it has no date of its own
    changed: int = 0  # the same, in nanoseconds


@dataclass(frozen=True)
class Upload:
    """A file that came over the network. It passes for a path, so that its text need never touch the disk."""

    name: str
    given: InputFile

    def __fspath__(self) -> str:
        return self.name

    def __str__(self) -> str:
        return self.name


def read_input(file: FilePath, limit: int = MAX_INPUT_BYTES) -> InputFile:
    """Read a file of at most `limit` bytes, following links.

    Raises NotFound if it is missing, InvalidInput if it is too large or no plain file, and StorageError if the disk
    refuses.
    """
    if isinstance(file, Upload):
        return file.given
    if not os.path.exists(file):
        raise NotFound(f"{file}: no such file; check the path")
    try:
        with storage_errors(str(file)):
            data, info = read_file(os.path.realpath(file), limit)
    except InvalidInput as error:
        raise type(error)(f"{file}: {error}") from None
    return InputFile(data, datetime.fromtimestamp(max(int(info.st_mtime), 0), UTC), info.st_mtime_ns)


def as_text(data: bytes, file: FilePath) -> str:
    """Decode UTF-8, UTF-16 or Windows-1252. Raises InvalidInput, under the file's name, for anything else."""
    try:
        text = decode(data)
    except InvalidInput as error:
        raise InvalidInput(f"{file}: {error}") from None
    if looks_misread(data, text):
        raise InvalidInput(f"{file}: it is neither UTF-8, UTF-16 nor Windows-1252; save it as UTF-8")
    return text


def without_torn_character(data: bytes) -> bytes:
    """Drop the half of a UTF-8 character in which a JSON log ends while it is being written."""
    torn = _TORN_CHARACTER.search(data, max(len(data) - _MAX_TORN_BYTES, 0))
    return data[: torn.start()] if torn and data.startswith(b'{"') else data


def json_values(text: str, file: FilePath, problems: list[str]) -> Iterator[tuple[int, Any]]:
    """Yield the one value of a JSON document, or each value of JSON Lines, after the number of its line.

    A broken line of the latter costs only itself, and is named in `problems`.
    Raises InvalidInput if the text is neither, or holds JSON that Python cannot load.
    """
    try:
        yield from _document_or_lines(text, file, problems)
    except RecursionError:
        raise TooLarge(f"{file}: its JSON is nested too deeply; export it again") from None
    except InvalidInput:
        raise
    except ValueError as error:  # such as a number with thousands of digits
        raise InvalidInput(f"{file}: not usable JSON ({str(error)[:_MAX_SHOWN_ERROR]}); export it again") from None


def _document_or_lines(text: str, file: FilePath, problems: list[str]) -> Iterator[tuple[int, Any]]:
    try:
        yield 1, json.loads(text, strict=False)
        return
    except json.JSONDecodeError as error:
        as_document = error

    if not _look_like_json_lines(line for _, line in _filled_lines(text)):
        cause = cause_of(as_document)
        raise InvalidInput(f"{file}:{as_document.lineno}: not JSON ({cause}); fix it, or export it again")
    decoder = json.JSONDecoder(strict=False)
    for number, line in _filled_lines(text):
        try:
            yield number, decoder.decode(line)
        except json.JSONDecodeError as error:
            problems.append(f"{file}:{number}: not JSON ({cause_of(error)}); fix that line")


def _filled_lines(text: str) -> Iterator[tuple[int, str]]:
    """Yield each line that is not blank after its number, without a second copy of the whole text."""
    start = 0
    number = 0
    while start < len(text):
        end = text.find("\n", start)
        line = text[start:end] if end >= 0 else text[start:]
        start += len(line) + 1
        number += 1
        if line and not line.isspace():
            yield number, line


def _look_like_json_lines(lines: Iterable[str]) -> bool:
    """Tell JSON Lines from a broken document: at least half of the lines begin and end as an object or a list does."""
    bracketed = [line.startswith(("{", "[")) and line.rstrip().endswith(("}", "]")) for line in lines]
    return bool(bracketed) and 2 * sum(bracketed) >= len(bracketed)


def first_filled(values: Mapping[str, Any], names: Iterable[str]) -> Any:
    """Return the value under the first of these names that has one which is not empty, or else None."""
    for name in names:
        if values.get(name):
            return values[name]
    return None


def optional_time(value: object) -> datetime | None:
    """Read a time, or return None for a value that is missing or empty.

    Raises ValueError with words that can follow the value.
    """
    if value in (None, ""):
        return None
    return parse_time(str(value).strip())


def storable(text: str) -> str:
    """Return the text stripped, with Unix line ends, and without what JSON can hold but a text file cannot.

    Zero bytes are dropped, and a lone surrogate becomes a question mark.
    """
    encodable = text.replace("\0", "").encode(errors="replace").decode()
    return encodable.replace("\r\n", "\n").replace("\r", "\n").strip()
