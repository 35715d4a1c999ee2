"""The .zip files in which ChatGPT and Claude.ai hand out an export."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator

from notebook_memory.errors import InvalidInput, TooLarge
from notebook_memory.exchange.inputs import BOUNDED_METHODS, MAX_INPUT_BYTES, MIB, FilePath

_CONVERSATIONS = re.compile(r"(?:[^/]*/)?conversations(?:-\d+)?\.json")
_UNPACK = "unpack it and ingest its conversations.json"


def is_zip(data: bytes) -> bool:
    """Whether these are the bytes of a zip."""
    return data.startswith((b"PK\x03\x04", b"PK\x05\x06"))


def conversation_files(data: bytes, file: FilePath) -> Iterator[tuple[str, bytes]]:
    """Yield the name and bytes of each file of conversations in a zip. Raises InvalidInput if it cannot be read."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = [member for member in archive.infolist() if _CONVERSATIONS.fullmatch(member.filename)]
            _check(members, file)
            for member in members:
                with archive.open(member) as opened:
                    yield member.filename, opened.read(member.file_size + 1)
    except InvalidInput:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OverflowError):
        raise InvalidInput(f"{file}: the zip is damaged or encrypted; download it again, or {_UNPACK}") from None


def _check(members: list[zipfile.ZipInfo], file: FilePath) -> None:
    if not members:
        raise InvalidInput(f"{file}: the zip has no conversations.json; give an export of ChatGPT or Claude.ai")
    if sum(member.file_size for member in members) > MAX_INPUT_BYTES:
        raise TooLarge(f"{file}: its conversations are over {MAX_INPUT_BYTES // MIB} MiB; unpack it and split them")
    if any(member.compress_type not in BOUNDED_METHODS for member in members):
        raise InvalidInput(f"{file}: the zip is compressed in an unusual way; {_UNPACK}")
