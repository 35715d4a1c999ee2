"""Read rows from a Markdown file of bullets, such as MEMORY.md or CLAUDE.md."""

import os
from datetime import datetime
from typing import Any

from notebook_memory.errors import InvalidInput
from notebook_memory.exchange.inputs import FilePath, InputFile
from notebook_memory.exchange.rows import RawRow
from notebook_memory.notes.blocks import Block
from notebook_memory.notes.comments import without_comments
from notebook_memory.notes.document import Document
from notebook_memory.notes.fields import UNKNOWN_SOURCE
from notebook_memory.notes.secrets import unmask


def read_markdown(given: InputFile, file: FilePath, notices: list[str]) -> list[RawRow]:
    """Return a row for each bullet or paragraph, with its headings as a title.

    Code goes with the statement that leads into it, and so does a list after a paragraph that ends in a colon.
    A statement that is marked as replaced would come in as current, so it is left out and named in `notices`.
    Raises InvalidInput if the file cannot be read as a note.
    """
    try:
        document = Document(given.data)
    except InvalidInput as error:
        raise type(error)(f"{file}: {error}") from None

    path = os.path.basename(file)
    lines = document.raw.split("\n")
    rows: list[RawRow] = []
    lead: Block | None = None  # the statement that the last row began with
    for block in document.statements:
        if document.replaced_by(block):
            notices.append(f"{file}:{block.line} is marked as replaced, and was left out; copy the file in to keep it")
        elif not document.shown_text(block, path):
            continue
        elif lead is not None and _leads_into(lead, block):
            rows[-1].values["text"] += "\n" + without_comments("\n".join(lines[block.line - 1 : block.end_line]))
        else:
            lead = block
            rows.append(RawRow(f"{file}:{block.line}", _values_of(document, block, path, given.time)))
    return rows


def _leads_into(lead: Block, block: Block) -> bool:
    if lead.headings != block.headings:
        return False
    if block.kind == "code":
        return True
    is_introduction = lead.kind == "paragraph" and lead.text.endswith(":")
    return is_introduction and block.kind != "paragraph"


def _values_of(document: Document, block: Block, path: str, file_time: datetime) -> dict[str, Any]:
    stamp = document.stamp(block, document.implied_time(path) or file_time)
    # The outermost heading names the whole file, so it is a title only where there is no other.
    headings = block.headings[1:] or block.headings
    return {
        "text": unmask(document.shown_text(block, path), document.raw),  # so that a secret is refused, and not masked
        "title": ", ".join(headings),
        "source": None if stamp.source == UNKNOWN_SOURCE else stamp.source,
        "updated": stamp.at.isoformat(),
        "confirmed": stamp.confirmed,
    }
