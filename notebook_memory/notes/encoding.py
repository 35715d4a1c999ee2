"""Bytes to text with `\\n` line ends, and back in the form that they were saved in."""

import codecs
import re
from collections import Counter, defaultdict, deque
from typing import NamedTuple

from notebook_memory.errors import InvalidInput

# UTF-32 comes before UTF-16, because its little-endian mark starts with that of UTF-16.
_CODEC_BY_MARK = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_MARKS = tuple(_CODEC_BY_MARK)
# Two ways to read bytes that are not valid UTF-8. They stand in for the name of a codec.
_ALL_WINDOWS = "windows"
_MIXED = "mixed"  # UTF-8 with stray bytes of Windows-1252

# UTF-16 without a mark shows in a file's first bytes: NULs are common, and nearly all on one side of each pair.
_SAMPLE_BYTES = 2000
_MAX_BYTES_PER_NUL = 16
_MIN_NUL_IMBALANCE = 8

_LINE_END = re.compile(r"(\r\n|\r|\n)")
# Windows-1252 as Windows reads it: its five unassigned bytes stand for themselves.
_WINDOWS = "".join(bytes([byte]).decode("cp1252", "ignore") or chr(byte) for byte in range(256))
_STRAY_BASE = 0xDC00  # "surrogateescape" turns a byte that it cannot decode into this code point plus the byte
_STRAY_TO_WINDOWS = {_STRAY_BASE + byte: _WINDOWS[byte] for byte in range(128, 256)}
_WINDOWS_TO_BYTE = {ord(char): byte for byte, char in enumerate(_WINDOWS)}


class _Decoded(NamedTuple):
    text: str  # with its own line ends
    mark: bytes  # the byte-order mark, if there is one
    codec: str  # the name of one of Python's codecs, `_ALL_WINDOWS` or `_MIXED`


def unix_lines(text: str) -> str:
    """Return `text` with each CRLF and each lone CR turned into LF."""
    if "\r" not in text:
        return text
    return text.replace("\r\n", "\n").replace("\r", "\n")


def decode(data: bytes) -> str:
    """Return a file's text, with LF line ends and without a byte-order mark or padding at its end.

    It reads UTF-8, UTF-16, UTF-32 and Windows-1252. It raises InvalidInput for bytes that are damaged or not text.
    """
    return unix_lines(_read(data).text).lstrip("\ufeff").rstrip("\0\x1a")


def looks_misread(data: bytes, text: str) -> bool:
    """Tell whether `data`, which was decoded as `text`, seems to be in an encoding that `decode` does not know.

    Runs of accented letters are how Cyrillic or Chinese code pages look when read as Windows-1252.
    """
    if data.isascii() or _read(data).codec != _ALL_WINDOWS:
        return False
    return re.search("[\xa1-\xff]{5}", text) is not None


def _read(data: bytes) -> _Decoded:
    mark = _byte_order_mark(data)
    codec = _CODEC_BY_MARK[mark] if mark else _guess_codec(data)
    try:
        decoded = _Decoded(data[len(mark) :].decode(codec), mark, codec)
    except UnicodeDecodeError:
        if codec != "utf-8":
            raise InvalidInput(f"it is damaged {codec.upper()}; save it again as UTF-8") from None
        decoded = _read_with_stray_bytes(data, mark)
    if "\0" in decoded.text.rstrip("\0"):
        raise InvalidInput("it holds NUL bytes, so it is not text; save it as UTF-8 or rename it")
    return decoded


def _byte_order_mark(data: bytes) -> bytes:
    if not data.startswith(_MARKS):
        return b""
    return next(mark for mark in _MARKS if data.startswith(mark))


def _guess_codec(data: bytes) -> str:
    """Choose between UTF-8 and UTF-16 for bytes with no byte-order mark."""
    if b"\0" not in data:
        return "utf-8"
    sample = data[:_SAMPLE_BYTES]
    even_nuls = sample[0::2].count(0)
    odd_nuls = sample[1::2].count(0)
    fewer, more = sorted((even_nuls, odd_nuls))
    if more > _MIN_NUL_IMBALANCE * fewer and more * _MAX_BYTES_PER_NUL > len(sample):
        return "utf-16-be" if even_nuls > odd_nuls else "utf-16-le"
    return "utf-8"


def _read_with_stray_bytes(data: bytes, mark: bytes) -> _Decoded:
    """Read what is valid UTF-8 as such, and every other byte as Windows-1252."""
    text = data[len(mark) :].decode("utf-8", "surrogateescape")
    holds_utf8 = mark or re.search(r"[^\x00-\x7f\udc80-\udcff]", text)
    return _Decoded(text.translate(_STRAY_TO_WINDOWS), mark, _MIXED if holds_utf8 else _ALL_WINDOWS)


def encode_like(original: bytes, text: str) -> bytes:
    """Return `text` in the encoding of `original`, each unchanged line with the end that it had.

    The result is UTF-8 only where the old encoding cannot hold the new text.
    """
    old = _read(original)
    if "\r" in old.text:
        text = _restore_line_ends(old.text, text)
    if old.codec == _ALL_WINDOWS:
        return _encode_windows(text)
    if old.codec == _MIXED:
        return old.mark + _encode_mixed(original[len(old.mark) :], text)
    return old.mark + text.encode(old.codec)


def _encode_windows(text: str) -> bytes:
    """Use Windows-1252 if it holds `text` and would be read back the same, and otherwise UTF-8."""
    try:
        data: bytes = codecs.charmap_encode(text, "strict", _WINDOWS_TO_BYTE)[0]
    except UnicodeEncodeError:
        return text.encode()
    return data if _read(data).text == text else text.encode()


def _encode_mixed(original: bytes, text: str) -> bytes:
    """Give each unchanged line the bytes that it had, and write the others as UTF-8."""
    lines = re.split(rb"[\r\n]", original.rstrip(b"\0\x1a"))
    # Not by `decode`, which would take the first bytes of each line for a byte-order mark.
    saved = {_read_with_stray_bytes(line, b"").text: line for line in lines}
    return b"".join(saved.get(part) or part.encode() for part in _LINE_END.split(text))


def _restore_line_ends(old: str, text: str) -> str:
    """Give each line of `text` the end that it had in `old`, and a new line the end that is most usual there."""
    parts = _LINE_END.split(old)
    old_lines = parts[0::2]
    old_ends = parts[1::2]
    counts = Counter(old_ends)
    usual = max(counts, key=lambda end: counts[end])
    if len(counts) == 1:
        return text.replace("\n", usual)
    ends_by_line: dict[str, deque[str]] = defaultdict(deque)
    for line, end in zip(old_lines, old_ends, strict=False):
        ends_by_line[line].append(end)
    *lines, last = text.split("\n")
    ends_of_changed = old_ends if len(lines) == len(old_ends) else [usual] * len(lines)
    ended_lines = []
    previous_end = None
    for line, end_if_changed in zip(lines, ends_of_changed, strict=True):
        end = ends_by_line[line].popleft() if ends_by_line[line] else end_if_changed
        # A lone CR before a blank line's LF would read as one line end.
        if previous_end == "\r" and not line and end == "\n":
            end = "\r\n"
        ended_lines.append(line + end)
        previous_end = end
    return "".join(ended_lines) + last


def clean_text(text: object, what: str) -> str:
    """Return a caller's text ready to be stored: with LF line ends and no byte-order mark.

    Raises InvalidInput, which calls the text `what`, if it is not a string or cannot be saved as text.
    """
    if not isinstance(text, str):
        raise InvalidInput(f"{what} must be text, not {type(text).__name__}")
    has_surrogate = not text.isascii() and re.search("[\ud800-\udfff]", text)
    if "\0" in text or has_surrogate:
        raise InvalidInput(f"{what} holds a NUL or a byte that is not valid UTF-8; remove it")
    return unix_lines(text).lstrip("\ufeff")
