"""A header in TOML, between two `+++` lines, as Hugo and Zola have it. It is read and changed in its own language."""

import json
import math
import re
from collections.abc import Iterator, Sequence
from datetime import date, time
from typing import Any

from notebook_memory.notes.header_lines import UNREADABLE_OWNER, Field, FieldLines, Problem, plain_name
from notebook_memory.notes.yaml_text import MAX_DEPTH

# These are compiled on first use, since few notes have such a header.
_STRING = r'''"""(?:\\.|[^\\])*?"{3,5}|\'\'\'.*?'{3,5}|"(?:\\.|[^"\\\n])*"|'[^'\n]*\''''
_TOKEN = rf"(?s){_STRING}|#[^\n]*|[\[\]{{}}\n]"
_BARE_KEY = r"[A-Za-z0-9_-]+"
_KEY = rf"""{_BARE_KEY}|"(?:\\.|[^"\\])*"|'[^']*'"""
_ENTRY = rf"\s*(?P<table>\[\[?\s*)?(?P<key>{_KEY})\s*(?(table)[.\]]|(?:\.\s*(?:{_KEY})\s*)*=)"
_OWNER = r"""(?i)\s*["']?owner["']?\s*[=:]"""


class BadToml(ValueError):
    """The header cannot be read as TOML."""


def looks_like_toml(line: str) -> bool:
    """Whether the line has the shape "name = value" or "[table]"."""
    return bool(re.match(_ENTRY, line))


def load_values(lines: list[str]) -> dict[str, Any]:
    """Return what these lines say, with JSON's types. Times are text. Raises BadToml."""
    import tomllib

    try:
        values: dict[str, Any] = _as_json(tomllib.loads("\n".join(lines)), depth=0)
    except RecursionError:
        raise BadToml(f"nested over {MAX_DEPTH} deep") from None
    except ValueError as error:
        raise BadToml(re.sub(r" \(at .*\)$", "", str(error))) from None
    return values


def _as_json(value: Any, *, depth: int) -> Any:
    if depth > MAX_DEPTH:
        raise RecursionError
    if isinstance(value, dict):
        return {name: _as_json(inner, depth=depth + 1) for name, inner in value.items()}
    if isinstance(value, list):
        return [_as_json(inner, depth=depth + 1) for inner in value]
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    return value.isoformat() if isinstance(value, date | time) else value


def _as_text(value: Any) -> Any:
    """As YAML's fields are read, with every single value as text."""
    if isinstance(value, dict):
        return {name: _as_text(inner) for name, inner in value.items()}
    if isinstance(value, list):
        return [_as_text(inner) for inner in value]
    return value if isinstance(value, str) else json.dumps(value)


def read_field_lines(lines: list[str], start: int, end: int) -> FieldLines:
    """Read the fields in `lines[start:end]`. A table is one field. In a broken header only `owner` still counts."""
    try:
        values = load_values(lines[start:end])
    except BadToml as error:
        owners = [index for index in range(start, end) if re.match(_OWNER, lines[index])]
        problem = Problem(start, f'its "+++" header is not TOML ({error}); mend it, with quotes around each text')
        return FieldLines([Field("owner", index, index + 1, UNREADABLE_OWNER) for index in owners], [], [problem])

    texts = _as_text(values)
    fields: list[Field] = []
    in_table = False
    for first, after in _entries(lines, start, end):
        entry = re.match(_ENTRY, lines[first])
        if entry and (entry["table"] or not in_table):
            in_table = bool(entry["table"])
            name = entry["key"] if entry["key"] in texts else next(iter(load_values([f"{entry['key']} = 0"])))
            fields.append(Field(plain_name(name), first, after, texts[name]))
        elif entry:
            fields[-1] = fields[-1]._replace(end=after)
    return FieldLines(fields, [], [])


def read_own_values(fields: Sequence[Field], lines: list[str]) -> dict[str, Any]:
    """The value of each of these fields of a valid header, by its name as it is written."""
    return load_values([line for field in fields for line in lines[field.start : field.end]])


def _entries(lines: list[str], start: int, end: int) -> Iterator[tuple[int, int]]:
    """The first index of each entry of valid TOML, and the index after it. Lists and texts may take several lines."""
    first = index = start
    depth = 0
    for token in re.findall(_TOKEN, "\n".join([*lines[start:end], ""])):
        index += token.count("\n")
        if token in ("[", "{"):
            depth += 1
        elif token in ("]", "}"):
            depth -= 1
        elif token == "\n" and not depth:
            yield first, index
            first = index


def texts_in(source: str) -> Iterator[tuple[int, str]]:
    """Yield each quoted text and each comment of some TOML as it is written, after its offset."""
    for token in re.finditer(_TOKEN, source):
        if token[0][0] in "\"'#":
            yield token.start(), token[0]


def place_for_new_field(fields: Sequence[Field], lines: list[str], start: int) -> int:
    """The index after the last field above any table, since what follows a table's name belongs to it."""
    above_tables = [field for field in fields if not lines[field.start].lstrip().startswith("[")]
    return above_tables[-1].end if above_tables else start


def render(name: str, value: Any) -> str:
    """Return the line for a field with one of JSON's values, or with a time. Raises BadToml for null."""
    key = name if re.fullmatch(_BARE_KEY, name) else _render_value(name)
    return f"{key} = {_render_value(value)}"


def _render_value(value: Any) -> str:
    if value is None:
        raise BadToml("TOML has no null")
    if isinstance(value, date):
        return value.isoformat().replace("+00:00", "Z")
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_render_value, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(render(name, inner) for name, inner in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def rewritten(line: str, name: str, value: Any) -> str:
    """Return a field's new line, with its name spelled as it was in `line`, and with the comment that it had."""
    entry = re.match(_ENTRY, line)
    comments = [token for token in re.finditer(_TOKEN, line) if token[0].startswith("#")]
    comment = line[len(line[: comments[0].start()].rstrip()) :] if comments else ""
    return (f"{entry['key']} = {_render_value(value)}" if entry else render(name, value)) + comment
