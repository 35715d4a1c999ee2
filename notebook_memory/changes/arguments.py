"""Check what a caller passes to a write. Each function raises InvalidInput, or SecretRefused for a credential."""

import math
import re
from collections.abc import Iterable, Mapping
from datetime import date
from numbers import Integral, Real
from typing import Any

from notebook_memory.changes.saving import refuse_secrets
from notebook_memory.errors import InvalidInput, TooLarge
from notebook_memory.notes import field_values
from notebook_memory.notes.dates import as_time
from notebook_memory.notes.document import MAX_NOTE_BYTES
from notebook_memory.notes.encoding import clean_text
from notebook_memory.notes.fields import RESERVED, RULES, UNKNOWN_SOURCE
from notebook_memory.notes.header import Value
from notebook_memory.notes.header_lines import plain_name
from notebook_memory.notes.own_values import Typed
from notebook_memory.notes.replaced import defused_value
from notebook_memory.notes.stamps import Stamp, defuse
from notebook_memory.reading.view import View

MAX_FIELD = 2000  # characters
MAX_STRUCTURE = 16_000  # characters of a list or a mapping, as JSON
_MAX_DEPTH = 10
_MAX_KEY = 100  # characters
_LARGEST = 10**100
_OWN_NAME = re.compile(r"[a-z]\w{0,63}")


def checked_statement(text: object, *, is_value: bool = False) -> str:
    """The text to store, in which nothing can pose as a stamp. A key's value keeps the indent of its first line."""
    if isinstance(text, str) and len(text) > MAX_NOTE_BYTES:
        raise TooLarge(f"the text is over the limit of {MAX_NOTE_BYTES >> 20} MiB for a note; split it")
    given = clean_text(text, "the text")
    statement = given.strip()
    if not statement:
        raise InvalidInput("the text is empty; say what to remember")
    return defuse(_indent_of(given) + statement if is_value else statement)


def _indent_of(text: str) -> str:
    """One space is a slip, and space at both ends is padding. Neither is an indent."""
    indent = text[: len(text) - len(text.lstrip())].rpartition("\n")[-1]
    is_slip = indent == " " or text.endswith(" ") or bool(indent.strip(" \t"))
    return "" if is_slip else indent


def checked_source(source: object) -> str:
    """The source to record, which is "unknown" where none is given."""
    if source is None:
        return UNKNOWN_SOURCE
    return _short_text(source, "source") or UNKNOWN_SOURCE


def new_stamp(view: View, source: str | None, *, confirmed: bool | None) -> Stamp:
    """The stamp for text that is written in this call."""
    if confirmed is not None and not isinstance(confirmed, bool):
        raise InvalidInput("confirmed must be True or False")
    return Stamp(at=view.now.replace(microsecond=0), confirmed=bool(confirmed), source=checked_source(source))


def checked_fields(known: Mapping[str, Any], own: Mapping[str, Any] | None) -> dict[str, Value]:
    """The header fields to write: those of the product's table, then the caller's own. Empty ones are left out."""
    fields = {name: _known_value(name, value) for name, value in known.items() if value is not None}
    if not isinstance(own, Mapping | None):
        raise InvalidInput('fields maps names to values, as in {"ticket": "T-12", "score": 0.8}')
    for name, value in (own or {}).items():
        checked = _own_value(name, value)
        if name not in fields and plain_name(name) in map(plain_name, fields):
            raise InvalidInput(f"{name!r} is given twice, since case does not count in a field's name; leave one out")
        fields[name] = checked
    return {name: value for name, value in fields.items() if value is not None}


def _known_value(name: str, value: Any) -> Value:
    form = RULES[name].form
    if form == "time":
        return as_time(value, name).replace(microsecond=0)
    if form == "flag":
        return _flag(value, name)
    if form == "importance":
        return _importance(value)
    if form == "tags":
        return _tags(value, name) or None
    text = _short_text(value, name)
    if not text and name == "key":
        raise InvalidInput("the key is empty; name the fact, such as home-city, or leave the key out")
    return RULES[name].read(text) or None


def _flag(value: object, name: str) -> bool:
    if not isinstance(value, bool):
        raise InvalidInput(f"{name} must be True or False")
    return value


def _importance(value: Any) -> int:
    if isinstance(value, bool) or value not in range(1, 6):
        raise InvalidInput("importance must be a whole number from 1 to 5")
    return int(value)


def _tags(value: Any, name: str) -> tuple[str, ...]:
    if isinstance(value, str) or not isinstance(value, Iterable):
        value = field_values.tags(_short_text(value, name))
    return field_values.tags([_short_text(tag, "a tag") for tag in value])


def _own_value(name: str, value: object) -> Value:
    if plain_name(str(name)) in RESERVED:
        raise InvalidInput(f"{name!r} cannot be a field of your own, as the product has one of that name; use another")
    if not _OWN_NAME.fullmatch(str(name)):
        raise InvalidInput(f"{str(name)[:70]!r} cannot be a field of your own; use a new, lower-case name")
    return checked_own_value(name, value)


def checked_own_value(name: str, value: object) -> Value:
    """The value to write for one of the caller's own fields, whose name has passed its check."""
    checked = _json_value(value, name, depth=0)
    if isinstance(checked, str):
        return defused_value(name, checked)
    if isinstance(checked, list) and checked and all(isinstance(item, str) for item in checked):
        return checked
    typed = Typed(checked)
    if len(str(typed)) > MAX_STRUCTURE:
        raise TooLarge(f"{name} is over {MAX_STRUCTURE:,} characters as JSON; put the long part into the text")
    return typed


def _json_value(value: object, name: str, *, depth: int) -> Any:
    """A copy in plain types. A date or a time becomes its ISO text."""
    if depth > _MAX_DEPTH:
        raise TooLarge(f"{name} is nested over {_MAX_DEPTH} deep; flatten it")
    if isinstance(value, str):
        _short_text(value, name)
        return str.__str__(value)  # an enum's value, and not its name
    if isinstance(value, date):
        return value.isoformat()
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, Real):
        return _number(value, name)
    if isinstance(value, list | tuple):
        return [_json_value(item, name, depth=depth + 1) for item in value]
    if isinstance(value, Mapping) and all(isinstance(key, str) and len(key) <= _MAX_KEY for key in value):
        return {
            _json_value(key, name, depth=0): _json_value(inner, name, depth=depth + 1) for key, inner in value.items()
        }
    raise InvalidInput(
        f"{name} holds a {type(value).__name__} that cannot be stored; "
        f"use text, numbers, booleans, None, lists, and dicts whose keys are texts of up to {_MAX_KEY} characters"
    )


def _number(value: Real, name: str) -> int | float:
    if isinstance(value, Integral) and abs(int(value)) < _LARGEST:
        return int(value)
    if not isinstance(value, Integral) and math.isfinite(value):
        return float(value)
    raise InvalidInput(f"{name} holds a number that is too large or is not finite; give it as text")


def _short_text(value: object, name: str) -> str:
    text = clean_text(value, name).strip()
    if len(text) > MAX_FIELD:
        raise InvalidInput(f"{name} is over {MAX_FIELD} characters; shorten it")
    refuse_secrets(text, name)
    return text
