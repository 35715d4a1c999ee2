"""The value of a keyed note: its body, less what was appended to it."""

from collections.abc import Collection, Mapping
from datetime import datetime

from notebook_memory.notes.blocks import NO_STATEMENTS, Block, replace_blocks
from notebook_memory.notes.conflicts import split_conflict
from notebook_memory.notes.document import Document
from notebook_memory.notes.header import Value, changed_fields, set_fields, with_body
from notebook_memory.notes.replaced import ReplacedBy
from notebook_memory.notes.replacing import with_header_line
from notebook_memory.notes.restamp import body_without_stamps, with_stamps
from notebook_memory.notes.stamps import Stamp
from notebook_memory.notes.statements import Statement, whole_statement


def appended_to_value(document: Document) -> list[Block]:
    """Return the blocks after the value: the first statement with stamps of its own, its headings, and all below it."""
    blocks = document.blocks
    of_value = set(blocks[0].stamps) if blocks else set()
    is_appended = [bool(block.stamps) and of_value.isdisjoint(block.stamps) for block in blocks]
    first = _last_run_of(is_appended) if document.sides else _first_of(is_appended)  # each side has a value
    if first == len(blocks):
        return []
    while first > 1 and blocks[first - 1].kind == "heading":
        first -= 1
    return blocks[first:]


def _first_of(flags: list[bool]) -> int:
    return flags.index(True) if any(flags) else len(flags)


def _last_run_of(flags: list[bool]) -> int:
    """Where the true ones at the end start."""
    return len(flags) - _first_of([not flag for flag in reversed(flags)])


def value_blocks(document: Document) -> list[Block]:
    """Return the statements that the value is made of."""
    appended = appended_to_value(document)
    return [block for block in document.statements if not appended or block.line < appended[0].line]


def value_of(document: Document) -> str:
    """Return the value as text, with no stamps."""
    appended = appended_to_value(document)
    if appended:
        document = Document("\n".join(document.lines[: appended[0].line - 1]).encode())
    blocks = document.blocks
    if len(blocks) == 1 and blocks[0].stamps:
        return blocks[0].text  # without the list marker that came with its stamps
    return body_without_stamps(document).strip("\n")


def value_statement(path: str, document: Document, homes: Collection[str] = ()) -> Statement:
    """Return the value as a statement, to compare with others."""
    return whole_statement(path, document, homes)._replace(text=value_of(document))


def stamp_of_value(document: Document, fallback_time: datetime) -> Stamp:
    """Return when the value was stated, by whom and in what state."""
    return document.stamp(next(iter(document.statements), None), fallback_time)


def value_replaced_by(document: Document) -> ReplacedBy | None:
    """Return what replaced the value, if no part of it holds."""
    of_each = [document.replaced_by(block) for block in value_blocks(document)] or [document.header.replaced_by]
    return of_each[0] if all(of_each) else None


def with_value(document: Document, fields: Mapping[str, Value], body: str) -> str:
    """Return the note with these fields, and with `body` as its value. That settles any conflict markers in it.

    What was appended stays, unless the new value is sealed: a sealed note can hold no plain text. The new value holds,
    whatever had replaced the old one.
    """
    appended = "" if fields.get("sealed") else _appended_lines(document)
    sides = split_conflict(document.text)
    base = Document(sides[0].encode()) if sides else document
    differing = changed_fields(fields, base.fields, base.own_values)
    changed = {name: value for name, value in fields.items() if name == "confirmed" or name in differing}
    if appended:
        body = body.rstrip("\n") + "\n\n" + appended
    return with_body(set_fields(with_header_line(base.text, None), changed), body)


def without_value(document: Document) -> str:
    """Return the note with no key, and with only what was appended to its value."""
    return with_body(set_fields(document.text, {"key": None}), _appended_lines(document))


def _appended_lines(document: Document) -> str:
    """What was typed among them gets a stamp, since the header will speak for another value."""
    appended = appended_to_value(document)
    if not appended:
        return ""
    if document.sides:
        return "".join(document.written(block) + "\n" for block in appended)
    first_appended = next(block.stamps[0].at for block in appended if block.stamps)
    typed = [block for block in appended if not block.stamps and block.kind not in NO_STATEMENTS]
    stamped = {block: with_stamps(document, block, [document.stamp(block, first_appended)]) for block in typed}
    lines = replace_blocks(document.text, dict(stamped)).split("\n")
    return "\n".join(lines[appended[0].line - 1 :]).rstrip("\n") + "\n"
