"""Read a header as people type it: one field at a time, so that a broken line costs only itself."""

import re
from typing import Any, NamedTuple

from notebook_memory.notes.fields import RESERVED, names_where
from notebook_memory.notes.yaml_text import BadYaml, load_yaml, with_plain_spaces, without_tabs

UNREADABLE_OWNER = "?"  # no caller has this name, so an owner that cannot be read still withholds the note
_FREE_TEXT = frozenset(names_where(lambda rule: rule.form == "free text"))
_TAGS = frozenset(names_where(lambda rule: rule.form == "tags"))
_NAME_AND_VALUE = re.compile(
    r"""(?P<indent>\s*)(?:"(?P<double>[^"]+)"|'(?P<single>[^']+)'|(?P<bare>[^\s#:：'"\[{-][^:：]*))"""
    r"\s*[:：](?P<value>.*)"
)
# YAML would take a tag's "#" for a comment, though not within quotes.
_QUOTED_ITEM_OR_HASH = r"""(?m)(?P<item>^ *- "(?:[^"\\\n]|\\.)*")|(?<=[\[,-] )#(?=\w)|(?<=[\[,])#(?=\w)"""
_YAML_OPENERS = frozenset("\"'[{|>&*!")
_CLOSERS = {'"': '"', "'": "'", "[": "]", "{": "}"}
_NULLS = ("~", "null", "Null", "NULL")


class Problem(NamedTuple):
    """Something wrong in a note: its line, counting from 1, and the cause with the next step."""

    line: int
    message: str


class Field(NamedTuple):
    """One field as it stands in a header, known or not."""

    name: str
    start: int  # index of its first line
    end: int  # index after its last line
    value: Any  # text, a list or a mapping of text, or None where it could not be read


class FieldLines(NamedTuple):
    """What the lines of a header hold."""

    fields: list[Field]
    stray: list[Problem]  # lines that belong to no field
    unreadable: list[Problem]  # fields whose value could not be read


class _Unread(NamedTuple):
    """The lines of one field, before its value is read."""

    name: str
    start: int
    end: int
    inline: str  # what follows the colon

    @property
    def is_open(self) -> bool:
        """Whether YAML would go on with its value in the next line."""
        return not self.inline or self.inline[0] in _YAML_OPENERS


def looks_like_field(line: str) -> bool:
    """Whether the line has the shape "name: value"."""
    return bool(_NAME_AND_VALUE.match(line))


def names_known_field(line: str) -> bool:
    """Whether the line starts a field of the product's table."""
    match = _NAME_AND_VALUE.match(line)
    return match is not None and _name(match) in RESERVED


def comment_at(name: str, inline: str) -> int:
    """Where the comment after a field's value starts; the text's length where there is none."""
    if name in _FREE_TEXT or name in _TAGS:
        match = re.search(r"(?:^|(?<=\s))#(?:\s|$)", inline)
    else:
        match = re.search(r"(?:^|(?<=\s))#", inline)
    return match.start() if match else len(inline)


def read_field_lines(lines: list[str], start: int, end: int) -> FieldLines:
    """Read the fields in `lines[start:end]`."""
    own = list(map(with_plain_spaces, lines[start:end]))
    lines = [*lines[:start], *own]
    if own and own[0].startswith("{") and (mapping := _as_one_mapping(own)):
        return FieldLines([Field(name, start, end, value) for name, value in mapping.items()], [], [])

    unread, stray = _group_lines(lines, start, end)
    # An alias points into another field, so it can only be read with the whole header.
    aliased = _as_one_mapping(own) if any("*" in line for line in own) else {}
    found = FieldLines([], stray, [])
    for one in unread:
        try:
            value = _value(one.name, one.inline, lines[one.start + 1 : one.end])
        except BadYaml as error:
            value = _rescued(one, aliased)
            if value is None:
                message = f'"{one.name[:40]}" cannot be read ({error}); put its value in quotes'
                found.unreadable.append(Problem(one.start + 1, message))
                if one.name == "owner":
                    value = one.inline or UNREADABLE_OWNER
        found.fields.append(Field(one.name, one.start, one.end, value))
    return found


def plain_name(written: str) -> str:
    """The form in which fields' names are compared: "Due date" and "due-date" are both "due_date"."""
    return written.strip().lower().replace("-", "_").replace(" ", "_")


def name_as_written(line: str) -> tuple[str, str] | None:
    """The name of the field that starts on this line, and what follows its colon."""
    match = _NAME_AND_VALUE.match(line)
    return (_written(match).strip(), match["value"].strip()) if match else None


def _written(match: re.Match[str]) -> str:
    return match["double"] or match["single"] or match["bare"]


def _name(match: re.Match[str]) -> str:
    return plain_name(_written(match))


def _group_lines(lines: list[str], start: int, end: int) -> tuple[list[_Unread], list[Problem]]:
    """Which lines belong to which field, and the lines that belong to none."""
    fields: list[_Unread] = []
    stray = []
    for index in range(start, end):
        line = lines[index]
        if not line.strip() or line.startswith("#"):
            continue
        after_open_value = bool(fields) and fields[-1].is_open
        match = _NAME_AND_VALUE.match(line)
        if match and _starts_field(match, after_open_value):
            fields.append(_Unread(name=_name(match), start=index, end=index + 1, inline=match["value"].strip()))
        elif fields and _continues_field(line, after_open_value):
            fields[-1] = fields[-1]._replace(end=index + 1)
        elif line.startswith("```"):
            stray.append(Problem(index + 1, "a code fence does not belong in a header; remove this line"))
        elif not line.lstrip().startswith("#"):
            stray.append(Problem(index + 1, 'this header line is not "name: value"; fix or remove it'))
    return fields, stray


def _starts_field(match: re.Match[str], after_open_value: bool) -> bool:
    is_known = _name(match) in RESERVED
    if match["indent"]:
        # An indented known field after a finished value is a slip of the hand, not a nested key.
        return is_known and not after_open_value
    has_space_after_colon = not match["value"][:1].strip()
    return is_known or has_space_after_colon


def _continues_field(line: str, after_open_value: bool) -> bool:
    return line[0] in " \t]}" or (line[0] == "-" and after_open_value)


def _as_one_mapping(lines: list[str]) -> dict[str, Any]:
    try:
        loaded = load_yaml("\n".join(lines))
    except BadYaml:
        return {}  # the fields are then read, and reported, one by one
    if not isinstance(loaded, dict):
        return {}
    return {name.lower(): value for name, value in loaded.items()}


def _value(name: str, inline: str, more: list[str]) -> Any:
    """Raises BadYaml."""
    is_plain = inline[:1] not in _YAML_OPENERS or inline.startswith("{{")  # a template's "{{date}}" is text
    if is_plain and not more:
        return _plain_value(name, inline)
    source = "\n".join([f"v: {inline}", *map(without_tabs, more)])
    if name in _TAGS:
        source = re.sub(_QUOTED_ITEM_OR_HASH, lambda match: match["item"] or "", source)
    loaded = load_yaml(source + "\n")
    value = loaded.get("v") if isinstance(loaded, dict) else None
    if name in _FREE_TEXT and not more and not _is_one_text(value):
        return inline  # "source: [[Meeting]]" is text
    return value


def _plain_value(name: str, inline: str) -> str:
    if "#" in inline:
        inline = inline[: comment_at(name, inline)].rstrip()
    return "" if inline in _NULLS else inline


def _is_one_text(value: object) -> bool:
    if isinstance(value, list):
        return len(value) == 1 and isinstance(value[0], str)
    return isinstance(value, str)


def _rescued(field: _Unread, aliased: dict[str, Any]) -> Any:
    """The value of a field that is no YAML by itself, or None where its meaning is unclear."""
    if aliased.get(field.name) is not None:
        return aliased[field.name]
    closer = _CLOSERS.get(field.inline[:1])
    is_unclosed = closer is not None and closer not in field.inline[1:]
    if field.name in _FREE_TEXT and field.end == field.start + 1 and not is_unclosed:
        return field.inline
    return None
