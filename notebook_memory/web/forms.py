"""Read what a browser sends."""

import re
from collections.abc import AsyncGenerator, Mapping
from typing import NamedTuple
from urllib.parse import parse_qsl

from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import Request

from notebook_memory.agents.gate import read_body
from notebook_memory.errors import InvalidInput

_MAX_FIELDS = 1000
_MAX_DIGITS = 9
_OWN_ADDRESS = re.compile(r"/[a-z]*(?:[?#][!-~]*)?")

Form = Mapping[str, str]  # the fields of a POST, or the query of a GET


class SentFile(NamedTuple):
    """A file that a person chose."""

    name: str
    data: bytes


class Posted(dict[str, str]):
    """The fields of a POST, with Unix line ends."""

    file: SentFile | None = None


async def read_form(request: Request, max_bytes: int) -> Posted:
    """Read a POST. Raises TooLarge past `max_bytes`, and InvalidInput for a broken upload."""
    body = await read_body(request, max_bytes)
    if request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        return await _read_parts(request, body)
    fields = body.decode(errors="replace").split("&", _MAX_FIELDS)[:_MAX_FIELDS]
    pairs = parse_qsl("&".join(fields), keep_blank_values=True)
    return Posted((name, value.replace("\r\n", "\n")) for name, value in pairs)


async def _read_parts(request: Request, body: bytes) -> Posted:
    async def whole() -> AsyncGenerator[bytes]:
        yield body

    parser = MultiPartParser(request.headers, whole(), max_files=1, max_fields=_MAX_FIELDS)
    parser.spool_max_size = len(body)  # so that it never touches a disk that a forget cannot reach
    try:
        parts = await parser.parse()
    except (MultiPartException, ValueError):
        raise InvalidInput("the upload did not arrive whole; choose the file again") from None
    form = Posted((name, value) for name, value in parts.items() if isinstance(value, str))
    upload = parts.get("file")
    if isinstance(upload, UploadFile) and upload.filename:
        form.file = SentFile(upload.filename, await upload.read())
    await parts.close()
    return form


def number(form: Form, name: str) -> int | None:
    """None for a field that is missing or empty. Raises InvalidInput for any other that is no whole number."""
    value = form.get(name)
    return whole_number(value, name) if value else None


def whole_number(value: str, name: str) -> int:
    """Raises InvalidInput, which calls the value `name`, if it is none."""
    if not (value.isascii() and value.isdigit() and len(value) <= _MAX_DIGITS):
        raise InvalidInput(f"{name} must be a whole number")
    return int(value)


def version_seen(form: Form) -> str | None:
    """The note's version when its page was made."""
    return form.get("version") or None


def own_address(address: str, otherwise: str) -> str:
    """The address if it is one of this server's pages. No form can send a person to another site."""
    return address if _OWN_ADDRESS.fullmatch(address) else otherwise
