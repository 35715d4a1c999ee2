"""What the reader of every format gives, and how that becomes a row that can be stored.

A reader only finds the rows and names their values. Which names count, and what their values may be, is decided here.
"""

import re
import unicodedata
from datetime import datetime
from typing import Any, NamedTuple

from notebook_memory.errors import InvalidInput
from notebook_memory.exchange.extra_columns import extras_of
from notebook_memory.exchange.inputs import MAX_SHOWN_VALUE, first_filled, optional_time, storable
from notebook_memory.exchange.intake import Row
from notebook_memory.notes.fields import names_where
from notebook_memory.settings import as_bool

# In each of these, the first column that is filled in counts.
TEXT_COLUMNS = ("text", "memory", "fact", "statement", "content", "note", "body")
_UPDATED_COLUMNS = ("updated", "updated_at", "date", "created_at", "created", "timestamp")

DATE_COLUMNS = (*_UPDATED_COLUMNS, "expires")
_TAKEN_AS_THEY_ARE = names_where(lambda rule: rule.imported)
_TAG_COLUMNS = ("tags", "categories")
_ALWAYS_USED = (*_TAKEN_AS_THEY_ARE, *DATE_COLUMNS, "source", "confirmed", "pinned", "importance", "expiration_date")
_TAKEN_FROM_METADATA = ("source", "tags")
_MEM0_COLUMNS = ("memory", "hash")  # a row with one of these is taken for mem0's
# What spreadsheets and their users write, beyond what `as_bool` reads.
_TRUE_WORDS = ("x", "✓", "wahr", "vrai", "ja")
_FALSE_WORDS = ("falsch", "faux", "nein")
_REFUSED_IMPORTANCE = 0


class RawRow(NamedTuple):
    """One memory as a file gives it: a table's row, a JSON object or a Markdown bullet."""

    where: str  # its file and line or item, for messages
    values: dict[str, Any]  # by `column_name`, and not yet checked


def column_name(cell: str) -> str:
    """Return the one spelling of a column's or a JSON key's name, such as "created_at" for "Created At"."""
    return re.sub(r"[\W_]+", "_", cell.lower()).strip("_")


def checked_row(raw: RawRow, file_source: str, file_time: datetime, notices: list[str]) -> Row:
    """Read a row's text, date, source and header fields. The file's source and time stand in for missing ones.

    Its other columns become its own fields, and `notices` gets a word on each that is renamed or left out.
    Raises InvalidInput, with words that can follow the row's place, if it has no text or a bad date or flag.
    """
    values = _with_metadata(raw.values)
    text = first_filled(values, TEXT_COLUMNS)
    if not isinstance(text, str):
        raise InvalidInput('it has no "text" or "memory"; fill that in')
    updated = _updated(values) or file_time
    fields = _header_fields(values)
    confirmed = _flag(values, "confirmed")
    extras = extras_of(_unused(values), is_mem0=any(name in values for name in _MEM0_COLUMNS))
    notices += extras.notices
    return Row(
        where=raw.where,
        text=storable(text),
        source=storable(_source(values) or file_source),
        updated=updated,
        confirmed=confirmed,
        fields=fields,
        custom=extras.fields,
        former_custom=extras.as_text if extras.as_text != extras.fields else None,
    )


def _with_metadata(values: dict[str, Any]) -> dict[str, Any]:
    """mem0 keeps a user's own values under "metadata". The row's values win over those."""
    metadata = values.get("metadata")
    if not isinstance(metadata, dict):
        return values
    return {name: metadata[name] for name in _TAKEN_FROM_METADATA if name in metadata} | values


def _unused(values: dict[str, Any]) -> dict[str, Any]:
    """The values that give neither the text nor a field of the product's, with those under "metadata" among them."""
    used = set(_ALWAYS_USED)
    for alternatives in (TEXT_COLUMNS, _TAG_COLUMNS):
        filled = [name for name in alternatives if values.get(name)]
        used.update(filled[:1])
    unused = {name: value for name, value in values.items() if name not in used}
    if not isinstance(unused.get("metadata"), dict):
        return unused

    for key, value in unused.pop("metadata").items():
        name = column_name(key)
        if key not in _TAKEN_FROM_METADATA:
            unused[f"metadata_{name}" if name in values else name] = value
    return unused


def _updated(values: dict[str, Any]) -> datetime | None:
    given = first_filled(values, _UPDATED_COLUMNS)
    try:
        return optional_time(given)
    except ValueError as error:
        message = f'"{str(given)[:MAX_SHOWN_VALUE]}" {error}'
        could_be_day_or_month_first = "first" in str(error)
        if could_be_day_or_month_first:
            message += ", or pass --dates"
        raise InvalidInput(message) from None


def _source(values: dict[str, Any]) -> str | None:
    if values.get("source"):
        return str(values["source"])
    if "memory" in values and values.get("id"):
        return f"mem0/{values['id']}"
    return None


def _header_fields(values: dict[str, Any]) -> dict[str, Any]:
    fields: dict[str, Any] = {name: str(values[name]) for name in _TAKEN_AS_THEY_ARE if values.get(name)}
    fields["tags"] = first_filled(values, _TAG_COLUMNS)
    fields["pinned"] = _flag(values, "pinned") or None
    importance = _importance(values)
    if importance is not None:
        fields["importance"] = importance
    if values.get("expiration_date"):
        fields["expires"] = str(values["expiration_date"])
    return fields


def _importance(values: dict[str, Any]) -> int | None:
    """A bad value becomes a number out of range, which the intake refuses in the same words as `remember`."""
    text = str(values.get("importance") or "")
    # A spreadsheet may save 4 as "4.0", "4,00" or "4E+00".
    digits = re.sub(r"(?<=\d)(?:[.,]0+)?(?:[eE]\+?0+)?$", "", unicodedata.normalize("NFKC", text))
    if not digits:
        return None
    return int(digits) if digits in "12345" else _REFUSED_IMPORTANCE


def _flag(values: dict[str, Any], name: str) -> bool:
    word = str(values.get(name) or "false").strip().lower()
    if word in _TRUE_WORDS:
        return True
    if word in _FALSE_WORDS:
        return False
    try:
        return as_bool(word)
    except ValueError:
        raise InvalidInput(f'"{name}: {word[:MAX_SHOWN_VALUE]}" is not true or false; write one of those') from None
