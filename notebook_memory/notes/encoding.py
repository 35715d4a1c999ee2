"""Bytes to text with `\\n` line ends, and back in the form that they were saved in."""

import codecs
import re
from collections import Counter, defaultdict, deque

from notebook_memory.errors import InvalidInput

_MARKS = (
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_LINE_END = re.compile(r"(\r\n|\r|\n)")
# Windows-1252 as Windows reads it: its five unassigned bytes stand for themselves.
_WINDOWS = "".join(bytes([byte]).decode("cp1252", "ignore") or chr(byte) for byte in range(256))
_STRAY_TO_WINDOWS = {0xDC00 + byte: _WINDOWS[byte] for byte in range(128, 256)}
_WINDOWS_TO_BYTE = {ord(char): byte for byte, char in enumerate(_WINDOWS)}


def _read(data: bytes) -> tuple[str, bytes, str]:
    """The text with its own line ends, its byte-order mark and its codec."""
    mark, codec = next((pair for pair in _MARKS if data.startswith(pair[0])), (b"", "utf-8"))
    if not mark and b"\0" in data:
        even, odd = data[0:2000:2].count(0), data[1:2000:2].count(0)
        if max(even, odd) > 8 * min(even, odd) and max(even, odd) * 16 > min(len(data), 2000):
            codec = "utf-16-be" if even > odd else "utf-16-le"
    try:
        text = data[len(mark) :].decode(codec)
    except UnicodeDecodeError:
        if codec != "utf-8":
            raise InvalidInput(f"it is damaged {codec.upper()}; save it again as UTF-8") from None
        text = data[len(mark) :].decode(codec, "surrogateescape")
        codec = "mixed" if mark or re.search(r"[^\x00-\x7f\udc80-\udcff]", text) else "windows"
        text = text.translate(_STRAY_TO_WINDOWS)
    if "\0" in text.rstrip("\0"):
        raise InvalidInput("it holds NUL bytes, so it is not text; save it as UTF-8 or rename it")
    return text, mark, codec


def unix_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def decode(data: bytes) -> str:
    return unix_lines(_read(data)[0]).lstrip("\ufeff").rstrip("\0\x1a")


def looks_misread(data: bytes, text: str) -> bool:
    """Runs of accented letters are how Cyrillic or Chinese code pages look when read as Windows-1252."""
    return not data.isascii() and bool(re.search("[\xa1-\xff]{5}", text)) and _read(data)[2] == "windows"


def encode_like(original: bytes, text: str) -> bytes:
    """`text` in the encoding of `original`, each unchanged line with the end that it had.

    The result is UTF-8 only where the old encoding cannot hold the new text.
    """
    old, mark, codec = _read(original)
    if "\r" in old:
        text = _restore_line_ends(old, text)
    if codec == "windows":
        try:
            data: bytes = codecs.charmap_encode(text, "strict", _WINDOWS_TO_BYTE)[0]
        except UnicodeEncodeError:
            return text.encode()
        return data if _read(data)[0] == text else text.encode()
    if codec == "mixed":
        saved = {decode(line): line for line in re.split(rb"[\r\n]", original[len(mark) :])}
        return mark + b"".join(saved.get(part) or part.encode() for part in _LINE_END.split(text))
    return mark + text.encode(codec)


def _restore_line_ends(old: str, text: str) -> str:
    parts = _LINE_END.split(old)
    counts = Counter(parts[1::2])
    usual = counts.most_common(1)[0][0]
    if len(counts) == 1:
        return text.replace("\n", usual)
    ends: dict[str, deque[str]] = defaultdict(deque)
    for line, end in zip(parts[::2], parts[1::2], strict=False):
        ends[line].append(end)
    *lines, last = text.split("\n")
    out: list[str] = []
    for line in lines:
        end = ends[line].popleft() if ends[line] else usual
        # A lone CR before a blank line's LF would read as one line end.
        out.append(line + ("\r\n" if not line and end == "\n" and out and out[-1].endswith("\r") else end))
    return "".join(out) + last


def clean_text(text: object, what: str) -> str:
    """A caller's text, ready to be stored."""
    if not isinstance(text, str):
        raise InvalidInput(f"{what} must be text, not {type(text).__name__}")
    if "\0" in text or (not text.isascii() and re.search("[\ud800-\udfff]", text)):
        raise InvalidInput(f"{what} holds a NUL or a byte that is not valid UTF-8; remove it")
    return unix_lines(text).lstrip("\ufeff")
