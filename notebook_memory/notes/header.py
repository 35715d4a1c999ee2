"""A note's header: find it, read its fields by the table in `fields.py`, and change only the lines that must change."""

import json
import re
from collections import Counter
from collections.abc import Collection, Mapping
from datetime import datetime
from typing import Any, NamedTuple

from notebook_memory.errors import InvalidInput, TooLarge
from notebook_memory.notes import field_values, replaced, toml_header
from notebook_memory.notes.dates import format_time, parse_time
from notebook_memory.notes.fields import KNOWN, PROJECT, RESERVED, RULES, Fields
from notebook_memory.notes.header_lines import (
    UNREADABLE_OWNER,
    Field,
    Problem,
    comment_at,
    looks_like_field,
    names_known_field,
    plain_name,
    read_field_lines,
)
from notebook_memory.notes.own_values import Typed, read_own_values, same_value
from notebook_memory.notes.yaml_text import has_forbidden_character, quote

MAX_HEADER_BYTES = 64 * 1024
_MAX_SIMPLE_LINES = 20
_RULE = re.compile(r"-{3,}\s*")
_OPENING = re.compile(r"-{3,}\s*(?:(?:ya?ml|json)\s*)?", re.I)  # gray-matter lets it name its language
_TOML_CLOSERS = {"+++": "+++", "---toml": "---"}  # by the opening line
_SIMPLE_VALUE = re.compile(r"(?!null$|Null$|NULL$)\w(?:[\w./:@#+-]| (?=\w)){0,200}")


class FixedHeader(InvalidInput):
    """The header is written in a way that takes no change. Whoever knows the note's path adds that."""


class Verbatim(str):
    """A field's lines from another header, its name included, to be written as they are."""


Value = str | bool | int | datetime | list[str] | list[Typed] | tuple[str, ...] | Typed | None


class Header(NamedTuple):
    """Where a header stands in a note's lines, and the fields in it as text."""

    fields: tuple[Field, ...] = ()
    close: int = 0  # index at which a new field goes
    body: int = 0  # index of the body's first line, which is 0 where there is no header
    problems: tuple[Problem, ...] = ()
    is_toml: bool = False

    @property
    def own_fields(self) -> list[Field]:
        """The fields that a person or a program made up, as opposed to those of the product's table."""
        return [field for field in self.fields if _is_own(field)]

    @property
    def replaced_by(self) -> replaced.ReplacedBy | None:
        """What replaced the statements that the header speaks for."""
        return next(filter(None, map(_replacement_in, self.fields)), None)


def _is_own(field: Field) -> bool:
    if field.name == PROJECT:
        return field_values.project(field.value) is None
    return field.name not in KNOWN and not _replacement_in(field)


def _replacement_in(field: Field) -> replaced.ReplacedBy | None:
    return replaced.read_value(field.value) if field.name == replaced.FIELD else None


def read_header(lines: list[str]) -> Header:
    """Find the header among a note's lines. Raises TooLarge for one of over 64 KiB."""
    if simple := _read_simple(lines):
        return simple
    top = _first_filled(lines, 0)
    if top is None:
        return Header()
    if lines[top].strip() in _TOML_CLOSERS:
        return _read_toml(lines, top)
    if not _OPENING.fullmatch(lines[top].lstrip(" ")):
        return Header()

    first = _first_filled(lines, top + 1) or top
    close = _closing_line(lines, top)
    end = _end_of_unclosed(lines, first) if close is None else close
    if len("\n".join(lines[top + 1 : end]).encode()) > MAX_HEADER_BYTES:
        if looks_like_field(lines[first]) or any(map(names_known_field, lines[top + 1 : end])):
            raise _too_large()
        return Header()

    found = read_field_lines(lines, top + 1, end)
    only_other_lines = not found.fields and first < end
    may_be_prose = bool(found.stray) or close is None or only_other_lines
    if may_be_prose and not any(field.name in RESERVED for field in found.fields):
        return Header()  # a body that opens with a horizontal rule

    problems = (*found.stray, *found.unreadable)
    if close is None:
        unclosed = Problem(top + 1, 'the header is never closed; add a line "---" after its last field')
        return Header(tuple(found.fields), close=end, body=end, problems=(unclosed, *problems))
    return Header(tuple(found.fields), close=close, body=close + 1, problems=problems)


def _too_large() -> TooLarge:
    return TooLarge(f"its header is over {MAX_HEADER_BYTES // 1024} KiB; move the long part into the body")


def _read_toml(lines: list[str], top: int) -> Header:
    """Lines that are never closed, or that do not start as TOML does, are a part of the body."""
    closer = _TOML_CLOSERS[lines[top].strip()]
    close = next((index for index in range(top + 1, len(lines)) if lines[index].rstrip() == closer), None)
    if close is None:
        return Header()
    filled = (line for line in lines[top + 1 : close] if line.strip() and not line.lstrip().startswith("#"))
    first = next(filled, None)
    if first is not None and not toml_header.looks_like_toml(first):
        return Header()
    if len("\n".join(lines[top + 1 : close]).encode()) > MAX_HEADER_BYTES:
        raise _too_large()
    found = toml_header.read_field_lines(lines, top + 1, close)
    place = toml_header.place_for_new_field(found.fields, lines, top + 1)
    return Header(tuple(found.fields), close=place, body=close + 1, problems=tuple(found.unreadable), is_toml=True)


def _read_simple(lines: list[str]) -> Header | None:
    """The usual header, one plain value to a line, at a fraction of the cost. None for any other."""
    if lines[0] != "---":
        return None
    fields: list[Field] = []
    for index, line in enumerate(lines[1:_MAX_SIMPLE_LINES], 1):
        if line == "---":
            return Header(tuple(fields), index, index + 1)
        name, _, value = line.partition(": ")
        if name not in KNOWN or not _SIMPLE_VALUE.fullmatch(value):
            return None
        fields.append(Field(name, index, index + 1, value))
    return None


def _first_filled(lines: list[str], start: int) -> int | None:
    return next((index for index in range(start, len(lines)) if lines[index].strip()), None)


def _closing_line(lines: list[str], top: int) -> int | None:
    for index in range(top + 1, len(lines)):
        if _RULE.fullmatch(lines[index]) or lines[index].rstrip() == "...":
            return index
    return None


def _end_of_unclosed(lines: list[str], first: int) -> int:
    """A header that is never closed ends before the first line that cannot belong to a field."""
    for index in range(first, len(lines)):
        line = lines[index]
        if not line.strip() or not (line[0] in " \t" or re.match(r"[\w-]+:", line)):
            return index
    return len(lines)


def read_fields(header: Header) -> tuple[Fields, list[Problem]]:
    """The values of the known fields, and all that is wrong in the header. A bad value counts as absent."""
    values: dict[str, Any] = {}
    owners: list[str] = []
    problems = list(header.problems)
    for name, start, _, given in header.fields:
        if name not in RULES or not given:
            continue
        try:
            value = RULES[name].read(given)
        except ValueError as error:
            shown = f"{name}: {given[:60]}" if isinstance(given, str) else name
            problems.append(Problem(start + 1, f'"{shown}" {error}'))
            if name == "owner":
                owners.append(UNREADABLE_OWNER)
            continue
        if name == "owner":
            owners.append(value)
        elif values.setdefault(name, value) != value:
            problems.append(Problem(start + 1, f'"{name}" is given twice and the first counts; remove one'))
    return Fields(tuple(owners), **values), problems


def compose(values: Mapping[str, Value], body: str) -> str:
    """A new note. The body can open no second header, since the first one is always there."""
    return "\n".join(["---", *_render_all(values), "---", body])


def with_body(text: str, body: str) -> str:
    """The note with another body. `text` must have a header, which is closed here if it was not."""
    lines = text.split("\n")
    header = read_header(lines)
    kept = lines[: header.body]
    if header.close == header.body:
        kept.append("---")
    return "\n".join([*kept, body])


def set_fields(text: str, values: Mapping[str, Value], *, at_any_cost: bool = False) -> str:
    """Change only those fields' lines, and add a header if one is needed. None removes a field.

    Raises FixedHeader if other lines would then read otherwise, unless the change must be made `at_any_cost`.
    """
    lines = text.split("\n")
    header = read_header(lines)
    if not header.body:
        adds_a_field = any(value is not None for value in values.values())
        return compose(values, text) if adds_a_field else text
    if header.is_toml:
        is_unread = at_any_cost and header.problems  # no field of a broken one counts, so none needs a change
        return text if is_unread else _set_toml_fields(lines, header, values)
    if values and header.fields and lines[header.fields[0].start].startswith("{"):
        if not at_any_cost:
            raise FixedHeader("the header is one {...} mapping; write it with one field to a line, then try again")
        lines = _with_a_line_for_each_field(lines, header)
        header = read_header(lines)

    present = {field.name for field in header.fields}
    missing = {name: value for name, value in values.items() if plain_name(name) not in present}
    values = {plain_name(name): value for name, value in values.items()}
    changed = [*lines[: header.close], *_render_all(missing), *lines[header.close :]]
    for field in reversed(header.fields):
        if field.name in values:
            changed[field.start : field.end] = _rewritten(field, lines[field.start], values[field.name])
    if values and not at_any_cost and not _read_simple(lines):
        _check_rest_reads_the_same(header, lines, changed, values.keys())
        _check_comments(header, lines, [name for name, value in values.items() if value is not None])
    return "\n".join(changed)


def _with_a_line_for_each_field(lines: list[str], header: Header) -> list[str]:
    """For a header that is one {...} mapping. JSON is YAML too, so each value can be written as that."""
    values = {field.name: field.value for field in header.fields} | read_own_values(header.own_fields, lines)
    written = [f"{quote(name)}: {json.dumps(value, ensure_ascii=False)}" for name, value in values.items()]
    return [*lines[: header.fields[0].start], *written, *lines[header.fields[0].end :]]


def _check_rest_reads_the_same(old: Header, lines: list[str], changed: list[str], names: Collection[str]) -> None:
    """A list or a quoted text takes in a stray line below it, even `owner`. And an alias needs its anchor."""
    new = read_header(changed)
    others = (field for field in old.fields if field.name not in names and field.value is not None)
    before, after = (Counter((field.name, repr(field.value)) for field in fields) for fields in (others, new.fields))
    keeps_values = before <= after  # counted, since a field can be there twice
    if not keeps_values or _lines_beside(new, changed, names) != _lines_beside(old, lines, names):
        raise FixedHeader(
            f"changing {', '.join(names)} would change how other lines of the header are read; "
            'write each as "name: value", with no indent and no alias, then try again'
        )


def _check_comments(header: Header, lines: list[str], names: Collection[str]) -> None:
    """A field keeps its comment, in which a character that YAML forbids would spoil a list or a quoted text."""
    for field in header.fields:
        if field.name in names and has_forbidden_character(lines[field.start].partition("#")[2]):
            raise FixedHeader(f"line {field.start + 1} has a control character in its comment; remove that")


def _lines_beside(header: Header, lines: list[str], names: Collection[str]) -> list[str]:
    """The header's lines that are no part of these fields."""
    own = {index for field in header.fields if field.name in names for index in range(field.start, field.end)}
    return [line for index, line in enumerate(lines[: header.body]) if index not in own]


def _set_toml_fields(lines: list[str], header: Header, values: Mapping[str, Value]) -> str:
    """New lines go above any table, where a field that was a table goes too."""
    if values and header.problems:
        raise FixedHeader(f"line {header.problems[0].line}: {header.problems[0].message}")
    wanted = {plain_name(name): (name, _plain(value)) for name, value in values.items() if value is not None}
    changed = {plain_name(name) for name in values}
    try:
        for field in reversed(header.fields):
            if field.name in changed:
                stays = field.name in wanted and field.end <= header.close
                own = [toml_header.rewritten(lines[field.start], *wanted.pop(field.name))] if stays else []
                lines[field.start : field.end] = own
        place = read_header(lines).close
        lines[place:place] = [toml_header.render(name, value) for name, value in wanted.values()]
    except toml_header.BadToml as error:
        raise FixedHeader(f'its "+++" header cannot take that value ({error}); give another') from None
    return "\n".join(lines)


def _plain(value: Value) -> Any:
    """The value as one of JSON's, or as a time."""
    if isinstance(value, Verbatim):
        lines = value.split("\n")
        return next(iter(read_own_values(read_field_lines(lines, 0, len(lines)).fields, lines).values()), "")
    if isinstance(value, datetime):
        return parse_time(format_time(value))
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return value.value if isinstance(value, Typed) else value


def changed_fields(values: Mapping[str, Value], fields: Fields, own: Mapping[str, Any]) -> dict[str, Value]:
    """Those of the values that differ from a header's known `fields` and its `own` ones."""
    had = {plain_name(name): value for name, value in own.items()} | fields._asdict()

    def differs(name: str, value: Value) -> bool:
        if isinstance(value, Typed):
            return name not in had or not same_value(had[name], value.value)
        return had.get(name) != value

    return {name: value for name, value in values.items() if differs(plain_name(name), value)}


def _render_all(values: Mapping[str, Value]) -> list[str]:
    lines = []
    for name, value in values.items():
        lines += _render(name, value)
    return lines


def _render(label: str, value: Value) -> list[str]:
    if value is None:
        return []
    if isinstance(value, Verbatim):
        return value.split("\n")
    if isinstance(value, Typed):
        return [f"{label}: {value}"]
    if isinstance(value, list | tuple):
        return [f"{label}:", *(f"  - {item if isinstance(item, Typed) else quote(item)}" for item in value)]
    if isinstance(value, datetime):
        return [f"{label}: {format_time(value)}"]
    if isinstance(value, str):
        return [f"{label}: {quote(value)}"]
    return [f"{label}: {str(value).lower()}"]


def _rewritten(field: Field, line: str, value: Value) -> list[str]:
    """The field's new lines, with its name spelled as it was and with the comment that it had."""
    if value is None:
        return []
    label, inline = re.split("[:：]", line, maxsplit=1)
    rendered = _render(label, value)
    quoted = re.match(r"""\s*("(?:[^"\\]|\\.)*"|'[^']*')""", inline)
    rest = inline[quoted.end() :] if quoted else inline
    comment = comment_at(field.name, rest)
    if comment < len(rest):
        end_of_value = len(rest[:comment].rstrip())
        gap = re.sub(r"[^ \t]", " ", rest[end_of_value:comment])  # after a no-break space, YAML sees no comment
        rendered[0] += gap + rest[comment:]
    return rendered
