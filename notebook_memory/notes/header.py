"""Find a note's header and read it one field at a time, so that a broken line costs only itself."""

import re
from collections.abc import Mapping
from datetime import datetime
from typing import Any, NamedTuple

from notebook_memory.errors import InvalidInput, TooLarge
from notebook_memory.notes.dates import format_time
from notebook_memory.notes.yaml_text import BadYaml, load_yaml, quote, without_tabs

MAX_HEADER_BYTES = 64 * 1024
KNOWN = frozenset(
    "owner source confirmed updated author key kind title tags applies_to importance pinned expires "
    "verify merge merged_from sealed replaces".split()
)
# In these, "#12" is part of what the person wrote. A comment needs a space after its "#".
_FREE_TEXT = frozenset({"source", "title", "applies_to", "verify", "tags", "key"})
_LISTS = frozenset({"tags", "merged_from"})
_RULE = re.compile(r"-{3,}\s*")
_ENTRY = re.compile(r"""(\s*)(?:"([^"]+)"|'([^']+)'|([^\s#:：'"\[{-][^:：]*))\s*[:：](.*)""")
_SIMPLE = re.compile(r"(?!null$|Null$|NULL$)\w(?:[\w./:@#+-]| (?=\w)){0,200}")
_YAML_OPENERS = frozenset("\"'[{|>&*!")

Value = str | bool | int | datetime | list[str] | tuple[str, ...] | None


class Problem(NamedTuple):
    line: int
    message: str


class Field(NamedTuple):
    name: str
    start: int  # index of its first line
    end: int  # index after its last line
    value: Any  # text, a list or a mapping of text, or None where it could not be read


class Header(NamedTuple):
    fields: tuple[Field, ...] = ()
    close: int = 0  # index at which a new field goes
    body: int = 0  # index of the body's first line; 0 where there is no header
    problems: tuple[Problem, ...] = ()


def _read_simple(lines: list[str]) -> Header | None:
    """The usual header, one plain value to a line, at a fraction of the cost."""
    fields: list[Field] = []
    for index in range(1, min(len(lines), 20) if lines[0] == "---" else 0):
        if (line := lines[index]) == "---":
            return Header(tuple(fields), index, index + 1)
        name, _, value = line.partition(": ")
        if name not in KNOWN or not _SIMPLE.fullmatch(value):
            break
        fields.append(Field(name, index, index + 1, value))
    return None


def read_header(lines: list[str]) -> Header:
    if simple := _read_simple(lines):
        return simple
    top = next((index for index, line in enumerate(lines) if line.strip()), 0)
    if not _RULE.fullmatch(lines[top].lstrip(" ")):
        return Header()
    closers = (i for i in range(top + 1, len(lines)) if _RULE.fullmatch(lines[i]) or lines[i].rstrip() == "...")
    close = next(closers, None)
    first = next((index for index in range(top + 1, len(lines)) if lines[index].strip()), top)
    problems: list[Problem] = []
    end = close
    if end is None:
        end = next((i for i in range(first, len(lines)) if not _continues_header(lines[i])), len(lines))
        problems.append(Problem(top + 1, 'the header is never closed; add a line "---" after its last field'))
    if len("\n".join(lines[top + 1 : end]).encode()) > MAX_HEADER_BYTES:
        if not _ENTRY.match(lines[first]) and not any(_known(line) for line in lines[top + 1 : end]):
            return Header()
        raise TooLarge(f"its header is over {MAX_HEADER_BYTES // 1024} KiB; move the long part into the body")
    fields = _read_fields(lines, top + 1, end, problems)
    stray = any(problem.message.startswith("this header line") for problem in problems)
    is_prose = stray or close is None or (not fields and first < end)
    if is_prose and not any(field.name in KNOWN for field in fields):
        return Header()  # a body that opens with a horizontal rule
    return Header(tuple(fields), end, end if close is None else end + 1, tuple(problems))


def _continues_header(line: str) -> bool:
    return bool(line.strip()) and (line[0] in " \t" or bool(re.match(r"[\w-]+:", line)))


def _name(match: re.Match[str]) -> str:
    name = (match[2] or match[3] or match[4]).strip().lower()
    return name if name in KNOWN else name.replace("-", "_").replace(" ", "_")


def _known(line: str) -> bool:
    return bool((match := _ENTRY.match(line)) and _name(match) in KNOWN)


def _read_fields(lines: list[str], start: int, end: int, problems: list[Problem]) -> list[Field]:
    if start < end and lines[start].startswith("{") and (whole := _whole(lines[start:end])):
        return [Field(name, start, end, value) for name, value in whole.items()]
    entries: list[tuple[str, int, int, str]] = []
    for index in range(start, end):
        line = lines[index]
        if not line.strip() or line[0] == "#":
            continue
        match = _ENTRY.match(line)
        name = _name(match) if match else ""
        # An indented known field after a finished value is a slip of the hand, not a nested key.
        finished = not entries or (entries[-1][3][:1] not in ("", *_YAML_OPENERS))
        if match and (finished and name in KNOWN if match[1] else name in KNOWN or not match[5][:1].strip()):
            entries.append((name, index, index + 1, match[5].strip()))
        elif entries and (line[0] in " \t]}" or (line[0] == "-" and not finished)):
            entries[-1] = (*entries[-1][:2], index + 1, entries[-1][3])
        elif not line.lstrip().startswith("#"):
            problems.append(Problem(index + 1, 'this header line is not "name: value"; fix or remove it'))
    fields = []
    aliased = _whole(lines[start:end]) if any("*" in line for line in lines[start:end]) else {}
    for name, first, after, inline in entries:
        try:
            value = _value(name, inline, lines[first + 1 : after])
        except BadYaml as error:
            value = aliased.get(name)
            if value is None and name in _FREE_TEXT - _LISTS and after == first + 1 and not _unclosed(inline):
                value = inline
            elif value is None:
                problems.append(Problem(first + 1, f'"{name[:40]}" cannot be read ({error}); put its value in quotes'))
                # An unreadable owner must still withhold the note.
                value = inline or "?" if name == "owner" else None
        fields.append(Field(name, first, after, value))
    return fields


def _unclosed(inline: str) -> bool:
    closer = {'"': '"', "'": "'", "[": "]", "{": "}"}.get(inline[:1])
    return closer is not None and closer not in inline[1:]


def _whole(lines: list[str]) -> dict[str, Any]:
    try:
        loaded = load_yaml("\n".join(lines))
    except BadYaml:
        return {}  # the fields are then read, and reported, one by one
    return {name.lower(): value for name, value in loaded.items()} if isinstance(loaded, dict) else {}


def _value(name: str, inline: str, more: list[str]) -> Any:
    if not more and (inline[:1] not in _YAML_OPENERS or inline.startswith("{{")):  # a template's "{{date}}" is text
        text = inline[: _comment_at(name, inline)].rstrip() if "#" in inline else inline
        return "" if text in ("~", "null", "Null", "NULL") else text
    source = "\n".join([f"v: {inline}", *(without_tabs(line) for line in more)])
    if name == "tags":
        source = re.sub(r"(?<=[\[,-] )#(?=\w)|(?<=[\[,])#(?=\w)", "", source)
    loaded = load_yaml(source + "\n")
    value = loaded.get("v") if isinstance(loaded, dict) else None
    if name in _FREE_TEXT - _LISTS and not more and not isinstance(value, str) and not _one_item(value):
        return inline  # "source: [[Meeting]]" is text
    return value


def _one_item(value: object) -> bool:
    return isinstance(value, list) and len(value) == 1 and isinstance(value[0], str)


def _comment_at(name: str, inline: str) -> int:
    match = re.search(r"(?:^|(?<=\s))#(?:\s|$)" if name in _FREE_TEXT else r"(?:^|(?<=\s))#", inline)
    return match.start() if match else len(inline)


def _render(label: str, value: Value) -> list[str]:
    if isinstance(value, list | tuple):
        return [f"{label}:", *(f"  - {quote(item)}" for item in value)]
    if isinstance(value, datetime):
        return [f"{label}: {format_time(value)}"]
    return [f"{label}: {quote(value) if isinstance(value, str) else str(value).lower()}"]


def compose(values: Mapping[str, Value], body: str) -> str:
    """A new note. The body can open no second header, since the first one is always there."""
    lines = [line for name, value in values.items() if value is not None for line in _render(name, value)]
    return "\n".join(["---", *lines, "---", body])


def with_body(text: str, body: str) -> str:
    """`text` must have a header."""
    lines = text.split("\n")
    header = read_header(lines)
    closing = ["---"] if header.close == header.body else []
    return "\n".join([*lines[: header.body], *closing, body])


def set_fields(text: str, values: Mapping[str, Value]) -> str:
    """Change only those fields' lines. None removes a field."""
    lines = text.split("\n")
    header = read_header(lines)
    if not header.body:
        return compose(values, text) if any(value is not None for value in values.values()) else text
    if values and header.fields and lines[header.fields[0].start].startswith("{"):
        raise InvalidInput("the header is one {...} mapping; write it with one field to a line, then try again")
    present = {field.name for field in header.fields}
    missing = {name: value for name, value in values.items() if name not in present and value is not None}
    lines[header.close : header.close] = [line for name, value in missing.items() for line in _render(name, value)]
    for field in reversed(header.fields):
        if field.name in values:
            lines[field.start : field.end] = _rewritten(field, lines[field.start], values[field.name])
    return "\n".join(lines)


def _rewritten(field: Field, line: str, value: Value) -> list[str]:
    if value is None:
        return []
    label, inline = re.split("[:：]", line, maxsplit=1)
    rendered = _render(label, value)
    quoted = re.match(r"""\s*("(?:[^"\\]|\\.)*"|'[^']*')""", inline)
    rest = inline[quoted.end() :] if quoted else inline
    at = _comment_at(field.name, rest)
    if at < len(rest):
        rendered[0] += rest[len(rest[:at].rstrip()) :]
    return rendered
