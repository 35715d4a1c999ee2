"""Set, change and remove the fields of a note's header, in the forms that Obsidian writes its properties in."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import date, datetime
from typing import Any

from notebook_memory.changes import arguments, saving
from notebook_memory.changes.editing import checked_draft
from notebook_memory.errors import InvalidInput
from notebook_memory.notes import replaced
from notebook_memory.notes.document import Document
from notebook_memory.notes.fields import KNOWN, PROJECT, RULES, names_where
from notebook_memory.notes.header import Value, set_fields
from notebook_memory.notes.header_lines import plain_name
from notebook_memory.notes.own_values import Typed, same_value
from notebook_memory.notes.stamps import Stamp
from notebook_memory.notes.yaml_text import quote
from notebook_memory.reading.view import View
from notebook_memory.results import Note

_NAME = re.compile(r"\w(?:[\w -]{0,62}\w)?")
_DATE = re.compile(r"\d{4}-(?:0[1-9]|1[0-2])-(?:0[1-9]|[12]\d|3[01])(?:T\d\d:\d\d(?::\d\d)?)?")
_LISTS = ("aliases", "cssclasses")  # Obsidian reads these only as lists
_RECORDS = names_where(lambda rule: rule.role == "record")


class _Property(Typed):
    """A value that JSON would put in quotes where Obsidian does not."""

    def __str__(self) -> str:
        if not isinstance(self.value, str):
            return super().__str__()
        return self.value if _DATE.fullmatch(self.value) else quote(self.value)


def set_properties(view: View, path: str, fields: object, *, stamp: Stamp, expect: str | None) -> Note:
    """Change only these fields' lines. None removes a field.

    Raises InvalidInput for a field that vouches for the note, and for an unconfirmed change to what is confirmed.
    """
    given = _checked_names(fields)
    values = {name: _checked_value(name, value) for name, value in given.items()}
    with saving.changing_note(view, path):
        loaded = saving.expecting(view, path, expect)
        old = loaded.document
        saving.refuse_conflict_markers(view, loaded)
        values = {name: value for name, value in values.items() if _differs(old, plain_name(name), value)}
        if not values:
            return saving.result(view, loaded, "unchanged")
        _check_allowed(view.shown(path), old, [plain_name(name) for name in values], confirmed=stamp.confirmed)
        if old.header.is_toml:
            values = {name: _with_toml_date(value) for name, value in values.items()}
        text = set_fields(old.text, values)
        checked_draft(view, path, text, old)
        change = saving.keeping_date(saving.screen(view, path, old.revised(text), old), loaded)
        saving.save(view, "edit", [change], stamp.source)
        return saving.written(view, change)


def _checked_names(fields: object) -> dict[str, Any]:
    """The product's own fields get their names as it spells them."""
    if not isinstance(fields, Mapping) or not fields:
        raise InvalidInput('fields maps names to values, as in {"status": "done", "due": null}; give at least one')
    checked: dict[str, Any] = {}
    for name, value in fields.items():
        if not isinstance(name, str) or not _NAME.fullmatch(name):
            raise InvalidInput(f"{str(name)[:70]!r} cannot name a field; use letters, digits, spaces, - and _")
        plain = plain_name(name)
        if plain in _RECORDS:
            raise InvalidInput(f"{name!r} says where a note is from or what state it is in, so an edit cannot set it")
        if plain in map(plain_name, checked):
            raise InvalidInput(f"{name!r} is given twice, since case does not count in a field's name; leave one out")
        checked[plain if plain in KNOWN else name] = value
    return checked


def _checked_value(name: str, value: Any) -> Value:
    if value is None:
        return None
    is_own_project = name == PROJECT and not (isinstance(value, str) and RULES[PROJECT].read(value))
    if name in KNOWN and not is_own_project:
        return arguments.checked_fields({name: value}, None).get(name)
    if plain_name(name) in _LISTS and isinstance(value, str):
        value = [value]
    checked = arguments.checked_own_value(plain_name(name), value)
    plain = checked.value if isinstance(checked, Typed) else checked
    if isinstance(plain, list) and plain:
        items: list[Typed] = [_Property(item) for item in plain]
        return items
    return _Property(plain)


def _with_toml_date(value: Value) -> Value:
    """TOML has dates of its own. A text becomes one if it would be read back as the same text."""
    if isinstance(value, _Property) and isinstance(value.value, str) and _DATE.fullmatch(value.value):
        with suppress(ValueError):
            time = (datetime if "T" in value.value else date).fromisoformat(value.value)
            if time.isoformat() == value.value:
                return Typed(time)
    return value


def _differs(old: Document, name: str, value: Value) -> bool:
    if value is None:
        return any(field.name == name for field in old.header.fields)
    own = {plain_name(written): had for written, had in old.own_values.items()}
    if isinstance(value, list):
        value = Typed([item.value for item in value if isinstance(item, Typed)])
    if isinstance(value, Typed):
        return name not in own or not same_value(own[name], value.value)
    return name in own or bool(old.fields.value_of(name) != value)


def _check_allowed(shown: str, old: Document, names: list[str], *, confirmed: bool) -> None:
    """A field takes no stamp, so under a confirmed header a guess would read as checked."""
    if replaced.FIELD in names and old.header.replaced_by:
        raise InvalidInput(f'{shown}: its "{replaced.FIELD}" line names its successor; use another name')
    bears_on_statements = any(name in KNOWN and name != "tags" for name in names)
    if not confirmed and (old.fields.confirmed or (old.has_confirmed and bears_on_statements)):
        raise InvalidInput(
            f"{shown} is confirmed, so an unconfirmed edit does not change its {', '.join(names)}; "
            "once a person has asked for that, repeat it as confirmed"
        )
