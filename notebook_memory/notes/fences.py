"""The code fence that comes along when a file's text is copied from a chat or a web page."""

import re

_OPENING = re.compile(r"(`{3,}|~{3,})[^`\n]{0,100}")
_FIRST_LINE = re.compile(rf"\s*?^[ \t]*{_OPENING.pattern}$", re.MULTILINE)


def opening_fence(line: str) -> str | None:
    """Return the backticks or tildes of a line that opens a fence, and None for any other line."""
    match = _OPENING.fullmatch(line.strip())
    return match[1] if match else None


def closes(line: str, fence: str) -> bool:
    """Tell whether a line ends what `fence` opened."""
    bare = line.strip()
    return bare.startswith(fence) and not bare.strip(fence[0])


def without_fence(text: str) -> str:
    """Take off a fence that stands around the whole text. Every line keeps its number."""
    opening = _FIRST_LINE.match(text)
    if opening is None:
        return text
    inside, _, last_line = text[opening.end() :].rstrip().rpartition("\n")
    if not closes(last_line, opening[1]):
        return text
    return "\n" * opening[0].count("\n") + inside + "\n"
