"""Headers in YAML and TOML. An input is a note, a field's name and its new value, with zero bytes between them."""

import json
from contextlib import suppress
from typing import Any

from benchmarks.fuzz.target import Target, texts_in
from notebook_memory.changes.arguments import checked_fields
from notebook_memory.errors import InvalidInput, SecretRefused, TooLarge
from notebook_memory.notes.document import Document
from notebook_memory.notes.fields import KNOWN, RESERVED
from notebook_memory.notes.header import FixedHeader, Value, set_fields
from notebook_memory.notes.header_lines import plain_name
from notebook_memory.notes.own_values import Typed, same_value


def check(data: bytes) -> None:
    """A field that is set reads back, one that is removed is gone, and nothing else changes."""
    note, _, change = data.partition(b"\0")
    try:
        old = Document(note)
    except InvalidInput:
        return
    json.dumps(old.own_values, allow_nan=False, ensure_ascii=False).encode()
    old.implied_time("note.md")
    assert all(1 <= problem.line <= len(old.lines) for problem in old.remarks), "a problem names no line of the note"
    assert Document(old.revised(old.text)).raw == old.raw, "saving it unchanged changes its text"
    if old.sides or old.secrets:
        return

    name, written = texts_in(change, 2)
    # The fuzzer seldom hits on a name that the header has, so one of those is set and removed too.
    present = [field.name for field in old.header.fields] or ["title"]
    chosen = present[len(data) % len(present)]
    for one, value in ((name, written), (chosen, written), (chosen, "null")):
        _check_change(old, one, value)


def _check_change(old: Document, name: str, written: str) -> None:
    try:
        value = _as_a_caller_gives(name, written)
    except (InvalidInput, SecretRefused):
        return
    try:
        new = Document(old.revised(set_fields(old.text, {name: value})))
    except InvalidInput as error:
        assert isinstance(error, FixedHeader | TooLarge) or "encoding is unknown" in str(error), (
            "the new note cannot be read"
        )
        return
    if not new.secrets:
        _check_reads_back(new, name, value)
        _check_rest_stays(old, new, plain_name(name))


def _as_a_caller_gives(name: str, written: str) -> Value:
    value: Any = written
    with suppress(ValueError, RecursionError):
        value = json.loads(written)
    if name == "project" or name in ("owner", "merged_from"):
        raise InvalidInput("these have verbs of their own")
    checked = checked_fields({name: value}, None) if name in RESERVED else checked_fields({}, {name: value})
    return None if value is None else checked.get(name)


def _own_values(document: Document) -> dict[str, Any]:
    return {plain_name(name): value for name, value in document.own_values.items()}


def _check_reads_back(new: Document, name: str, value: Value) -> None:
    if value is None:
        assert all(field.name != plain_name(name) for field in new.header.fields), "the removed field is still there"
    elif name in KNOWN:
        assert new.fields.value_of(name) == value, "the known field reads back as another value"
    else:
        found = _own_values(new).get(plain_name(name), ...)
        wanted = value.value if isinstance(value, Typed) else value
        assert same_value(found, wanted), "the own field reads back as another value"


def _check_rest_stays(old: Document, new: Document, name: str) -> None:
    assert new.fields.owners == old.fields.owners, "the owner changed"
    assert new.body == old.body, "the body changed"
    # One that could not be read may become readable, once a broken line is gone.
    readable = [field for field in _other_fields(old, name) if field[1] is not None]
    assert all(field in _other_fields(new, name) for field in readable), "another field changed"
    if old.header.body:
        assert _other_lines(new, name) == _other_lines(old, name), "another line changed"


def _other_fields(document: Document, name: str) -> list[tuple[str, Any]]:
    return [(field.name, field.value) for field in document.header.fields if field.name != name]


def _other_lines(document: Document, name: str) -> list[str]:
    own = {index for field in document.header.fields if field.name == name for index in range(field.start, field.end)}
    return [line for index, line in enumerate(document.lines) if index not in own]


_WORDS = [*sorted(KNOWN), "true", "null", "2026-11-03", "\u00a0", "\u2028", "\u0085", "\ufeff", "：", " # c", "\\u"]
YAML = Target(
    check,
    seeds=[
        b"---\nowner: alice\nsource: chat/1 # why\nconfirmed: true\nupdated: 2026-11-03\n---\nTea.\n\0source\0fix #12",
        b'---\ntags:\n  - a\n  - "b c"\nDue date: 3 May 2026\n# note\nscore: 0.5\n---\n# Tea\n\0tags\0["x", "y z"]',
        b'---\r\ntitle: >\r\n  Two\r\n  lines\r\nmeta: {a: [1, null]}\r\n...\r\nTea.\0meta\0{"b": [1e9, "no"]}',
        b"---\nbase: &a [x]\nother: *a\nlink: [[Note]]\n'key': \"home\"\n---\n\0link\0null",
        b"---\nsource: x\npinned: yes\n\nNever closed.\0importance\x004",
        b'---json\n{"title": "Tea", "n": 1}\n---\nTea.\0n\x002',
        b"---\na: 1\n  owner: bob\n  title: x\n- stray\n---\n\0a\0[1]",
        b"No header.\n\0expires\x002027-01-01",
    ],
    words=[*_WORDS, "---\n", "...\n", ": ", "\n  - ", ": |\n  ", "&a ", "*a", "!!str ", "? ", "{{", "[[", "\n\t"],
)
TOML = Target(
    check,
    seeds=[
        b'+++\ntitle = "Tea" # why\nupdated = 2026-11-03T09:30:00Z\ntags = [\n  "a",\n]\n+++\nTea.\n\0tags\0["x"]',
        b"+++\nn = 1\ntext = '''\na\n'''\n[extra]\nk = {a = 1}\n[[menu.main]]\nw = 2.5\n+++\n\0extra\0{\"a\": true}",
        b'---toml\n"Due date" = 2026-01-02\na.b = 1\na."c d" = """x\\\n y"""\n---\nTea.\0a\0text',
        b'+++\nowner = "alice"\nkey = "k"\n+++\n\0key\0null',
    ],
    words=[*_WORDS, "+++\n", " = ", '"""', "'''", "\n[t]\n", "\n[[t]]\n", "a.b", " . ", "inf", "0x1f", "09:30:00"],
)
