"""Stamps and the marks of replaced statements. An input is a statement, a source and a successor's name."""

from datetime import UTC, datetime

from benchmarks.fuzz.target import Target, texts_in
from notebook_memory.changes.arguments import checked_source, checked_statement
from notebook_memory.errors import InvalidInput, SecretRefused
from notebook_memory.notes.blocks import split_blocks
from notebook_memory.notes.replaced import ReplacedBy, read_span, read_value
from notebook_memory.notes.stamps import Stamp, render_stamps, render_statement, sources_named_in, split_ending

_AT = datetime(2026, 11, 3, 9, 30, tzinfo=UTC)


def check(data: bytes) -> None:
    """What is read can be written and read again, and a caller's text never passes for a stamp."""
    text, source, name = texts_in(data, 3)
    sources_named_in(text)
    read_value(text)
    _, stamps, replaced_by = split_ending(text)
    _, stamps_again, replaced_again = split_ending(f"Text {render_stamps(stamps, replaced_by)}")
    assert stamps_again == tuple(one._replace(at=one.at.replace(microsecond=0)) for one in stamps), "stamps changed"
    assert (replaced_again and replaced_again[1:]) == (replaced_by and replaced_by[1:]), "the successor changed"

    successor = ReplacedBy(_AT, f"a{name}.md", tag=len(name) or None)
    assert read_span(successor.as_span()) == read_value(successor.as_value()) == successor, "the mark reads otherwise"
    try:
        statement = checked_statement(text)
        stamp = Stamp(_AT, confirmed=False, source=checked_source(source))
    except (InvalidInput, SecretRefused):
        return
    _check_statement(statement, stamp, successor)


def _check_statement(statement: str, stamp: Stamp, successor: ReplacedBy) -> None:
    for with_comments in (False, True):
        as_body = split_blocks(statement.split("\n"), with_comments=with_comments)
        assert not any(block.has_ending for block in as_body), "a caller's text passes for a stamp"
        assert all(block.kind != "digest" for block in split_blocks(statement.split("\n"))), "it passes for a digest"
        lines = render_statement(statement, [stamp], successor).split("\n")
        blocks = list(split_blocks(lines, with_comments=with_comments))
        assert len(blocks) == 1, "one statement reads back as another number"
        assert (blocks[0].stamps, blocks[0].replaced_by) == ((stamp,), successor), "its ending reads otherwise"
        assert blocks[0].text.split() == statement.split(), "its words read otherwise"


TARGET = Target(
    check,
    seeds=[
        b"Likes tea. `@2026-11-03T09:30:00Z confirmed chat/1` `@2026-11-04 inferred a%60b` ^id\0chat `7`\0b c",
        b"Jest. `@2026-11-03T09:30:00+02:00 replaced by vitest.md#1a2b3c4d`\x00100%\0",
        b"Two\n\n```\nlines\n```\n`@2026-11-03 replaced by nothing`\n^id\0a\nb\0#",
        "[ ] Call 📅 2026-11-03".encode(),
        b"vitest.md#1a2b3c4d since 2026-11-03T09:30:00Z",
        b"<!-- notebook-memory:digest -->\nText %% aside",
    ],
    words=["`@2026-11-03 confirmed`", " replaced by ", "forgotten", " ^id", "\n^id", "%0A", "<!--", "-->", "\u00a0"],
)
