"""What a forget leaves behind so that its text cannot come back, and the tests that imports put to it.

`store/epochs.py` keeps each of these clues only as a salted hash.
"""

import json

from notebook_memory.changes.chat_marks import mark_lines
from notebook_memory.notes.blocks import Block
from notebook_memory.notes.document import Document
from notebook_memory.notes.fields import RESERVED, UNKNOWN_SOURCE
from notebook_memory.notes.stamps import render_stamps
from notebook_memory.notes.statements import Statement, whole_statement, wording
from notebook_memory.store.epochs import Erased, Marks, version_clue


def _place_clue(path: str, block: Block) -> str:
    """Its headings and stamps tell it from an equal statement of the same note."""
    return json.dumps(["place", path, wording(block.text), block.headings, render_stamps(block.stamps)])


def _fact_clue(statement: Statement, source: str) -> str:
    return json.dumps(["fact", source, wording(statement.text), statement.subject.title, sorted(statement.scope)])


def mark_statements(erased: Erased, path: str, document: Document, blocks: list[Block], homes: list[str]) -> None:
    """Add the statements that one version loses, each by its place and by its source."""
    if not blocks:
        return
    whole = whole_statement(path, document, homes)
    header_source = document.fields.source or UNKNOWN_SOURCE
    erased.clues.add(_fact_clue(whole, header_source))
    for block in blocks:
        sources = {stamp.source for stamp in block.stamps} or {header_source}
        erased.clues.add(_place_clue(path, block))
        erased.clues.update(_fact_clue(whole._replace(text=block.text), source) for source in sources)
        erased.cited |= sources - {UNKNOWN_SOURCE}
    mark_lines(erased, document, blocks)


def is_forgotten_fact(marks: Marks, statement: Statement, source: str) -> bool:
    """Tell whether a row to import was forgotten: with its whole source, or as this fact from this source."""
    # An import of format 1 kept none of a row's own fields.
    bare = statement._replace(scope=frozenset(pair for pair in statement.scope if pair[0] in RESERVED))
    return marks.names_source(source) or any(marks.has(_fact_clue(one, source)) for one in (statement, bare))


def is_forgotten_version(marks: Marks, path: str, document: Document) -> bool:
    """Tell whether a version from an export was forgotten, or holds a statement or a source that was."""
    if marks.has(version_clue(path, document.version)):
        return True
    sources = [stamp.source for block in document.blocks for stamp in block.stamps]
    if any(marks.names_source(source) for source in (document.fields.source, *sources) if source):
        return True
    return any(marks.has(_place_clue(path, block)) for block in (*document.statements, *document.rows))
