"""The values of a header's own fields, with JSON's types.

Only what is written as JSON would write it is a number, a boolean or null. So `no`, `007`, `12:30` and dates stay text.
"""

import json
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import yaml

from notebook_memory.notes.header_lines import Field, name_as_written
from notebook_memory.notes.yaml_text import BadYaml, compose_yaml, quote, with_plain_spaces, without_tabs

_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,300})(?:\.[0-9]+)?(?:[eE][+-][0-9]{1,3})?")
_NO_PLAIN_TEXT = tuple("\"'[{|>&*!")


@dataclass(frozen=True)
class Typed:
    """The value of an own field that is neither text nor a list of texts. It is written on one line, as JSON."""

    value: Any

    def __str__(self) -> str:
        return _as_json(self.value)


def _as_json(value: Any) -> str:
    """YAML reads nearly all JSON, but needs some more characters escaped, and a dot in a number with an exponent."""
    if isinstance(value, str):
        quoted = quote(value)
        return quoted if quoted.startswith('"') else f'"{quoted}"'
    if isinstance(value, list):
        return f"[{', '.join(map(_as_json, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_as_json(name)}: {_as_json(inner)}" for name, inner in value.items()) + "}"
    return re.sub(r"^(-?\d+)e", r"\1.0e", json.dumps(value))


def same_value(one: Any, other: Any) -> bool:
    """Whether two JSON values are equal. 1 is 1.0, but is not true."""
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(same_value, one, other))
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(same_value(inner, other[name]) for name, inner in one.items())
    return isinstance(one, bool) == isinstance(other, bool) and bool(one == other)


def read_own_values(fields: Sequence[Field], lines: list[str]) -> dict[str, Any]:
    """The value of each of these fields, by its name as it is written. Of a field given twice, the first counts."""
    values: dict[str, tuple[str, Any]] = {}
    for field in fields:
        own = lines[field.start : field.end]
        if field.name not in values and (named := _named_value(field, own)):
            values[field.name] = named
    return dict(values.values())


def _named_value(field: Field, lines: list[str]) -> tuple[str, Any] | None:
    """None for a field that cannot be read, which the header's problems name."""
    lines = list(map(with_plain_spaces, lines))
    written = name_as_written(lines[0])
    if written is None:  # the whole header is one {...} mapping
        return field.name, _typed_or_text(field, "\n".join(lines), field.name)
    name, inline = written
    if field.value is None and inline:
        return None
    if len(lines) == 1 and isinstance(field.value, str) and not inline.startswith(_NO_PLAIN_TEXT):
        return name, _plain(field.value)
    if inline.startswith(("[[", "{{")) and len(lines) == 1 and not _is_json(inline):
        return name, inline  # a link, or a template's placeholder
    return name, _typed_or_text(field, "\n".join([f"v: {inline}", *map(without_tabs, lines[1:]), ""]), "v")


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _typed_or_text(field: Field, source: str, name: str) -> Any:
    """A value that needs the rest of its header, as an alias does, keeps every part of it as text."""
    try:
        node = compose_yaml(source)
    except BadYaml:
        return field.value
    mapping = _typed(node) if isinstance(node, yaml.MappingNode) else {}
    return next((value for key, value in mapping.items() if key.lower() == name), field.value)


def _typed(node: yaml.Node) -> Any:
    if isinstance(node, yaml.SequenceNode):
        return [_typed(item) for item in node.value]
    if isinstance(node, yaml.MappingNode):
        return {key.value: _typed(inner) for key, inner in node.value if isinstance(key, yaml.ScalarNode)}
    assert isinstance(node, yaml.ScalarNode)
    return node.value if node.style else _plain(node.value)


def _plain(text: str) -> Any:
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if not _NUMBER.fullmatch(text):
        return text
    number = json.loads(text)
    return number if math.isfinite(number) else text
