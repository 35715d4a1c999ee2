"""Blocks, comments and passages. An input is a note."""

from datetime import UTC, datetime

from benchmarks.fuzz.target import Target
from notebook_memory.errors import InvalidInput
from notebook_memory.notes.blocks import replace_blocks
from notebook_memory.notes.comments import has_comment_markers, with_comments_as_text, without_code, without_comments
from notebook_memory.notes.document import Document
from notebook_memory.notes.passages import MAX_PASSAGE
from notebook_memory.notes.stamps import DIGEST_END, DIGEST_START, REPLACED_HEADING, Stamp, render_statement

_STAMP = Stamp(datetime(2026, 11, 3, tzinfo=UTC), confirmed=True, source="fuzz")
_NEW = "A new fact."


def check(data: bytes) -> None:
    """Blocks are in order and leave no word out, and an appended statement is one that changes no other."""
    try:
        document = Document(data)
    except InvalidInput:
        return
    _check_comments(document.text)
    document.tags()
    assert all(1 <= link.line <= len(document.lines) for link in document.links), "a link is on no line"
    for passage in document.passages_at("note.md"):
        assert 1 <= passage.line <= passage.end_line <= len(document.lines), "a passage is on no line"
        assert passage.block.kind == "title" or len(passage.as_written().text) <= MAX_PASSAGE, "a passage is too long"
    if not document.fields.sealed and not document.sides:
        _check_blocks(document)
        _check_appending(document)


def _check_blocks(document: Document) -> None:
    done = document.header.body
    between = []
    for block in document.blocks:
        assert done < block.line <= block.end_line <= len(document.lines), "blocks overlap"
        between += document.lines[done : block.line - 1]
        done = block.end_line
    for line in between + document.lines[done:]:
        may_be_left_out = line.rstrip() == REPLACED_HEADING or has_comment_markers(document.text)
        assert may_be_left_out or not any(map(str.isalpha, line)), "words are in no block"
    as_written = {block: document.written(block) for block in document.blocks}
    assert replace_blocks(document.text, as_written) == document.text, "writing the blocks back changes the note"


def _check_appending(old: Document) -> None:
    new = Document(old.appended(render_statement(_NEW, [_STAMP])).encode())
    added = [block for block in new.statements if block.text == _NEW and block.stamps == (_STAMP,)]
    assert added, "the appended statement is not found"
    assert len(new.statements) == len(old.statements) + 1, "appending changed the number of other statements"
    others = [block for block in new.statements if block is not added[-1]]
    for before, after in zip(old.statements, others, strict=True):
        is_closed_code = before.kind == "code" and after.text.startswith(before.text)
        assert is_closed_code or after.text == before.text, "appending changed another statement"
        assert after.stamps == before.stamps, "appending changed another statement's stamps"


def _check_comments(text: str) -> None:
    assert len(without_code(text)) <= len(text) and len(without_comments(text)) <= len(text), "text was made up"
    if "\\" not in text:  # or else it may hold an escape already
        assert without_comments(with_comments_as_text(text)).strip() == text.strip(), "escaped text does not come back"


TARGET = Target(
    check,
    seeds=[
        b"---\nsource: a\na: b\n---\n# Tea #tag\n\nA [[link]].\nMore.\n\n- One\n  two\n1. Three ^id\n\nTitle\n==\n",
        b"| a | b |\n|---|---|\n| 1 | 2 |\n\n^id\n\n`@2026-01-02 inferred x`\n\n```py\ncode\n```\n\n    x\n> y\n",
        b"Text <!-- hidden\n\nstill --> shown %% aside %% `<!--`\n\n%%\nblock\n%%\n- item <!-- open\n",
        f"{DIGEST_START}\nSummary\n{DIGEST_END}\n- A `@2026-01-02 confirmed`\n\n{REPLACED_HEADING}\n\n- B\n".encode(),
        b"<<<<<<< ours\n---\nsource: a\n---\nOne\n=======\n---\nsource: b\n---\nTwo\n>>>>>>> theirs\n",
        b"A long sentence goes on. " * 40,
    ],
    words=["<!--", "-->", "%%", "```", "~~~", "\n\n", "\n- ", "\n# ", "\n---\n", "\n    ", " ^id", _STAMP.render()],
)
