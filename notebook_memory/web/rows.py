"""The blocks of a note as its page shows them."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from markupsafe import Markup, escape

from notebook_memory.notes.blocks import HIDDEN, Block
from notebook_memory.notes.document import Document
from notebook_memory.notes.names import name_words
from notebook_memory.notes.stamps import DIGEST_END, is_block_id
from notebook_memory.reading.chains import ChainLink
from notebook_memory.reading.provenance import Origin, Provenance, why
from notebook_memory.reading.view import Loaded, View
from notebook_memory.web.cards import ShownStamp, stamp_of, title_of
from notebook_memory.web.markdown import NoteRenderer, preview
from notebook_memory.web.replies import note_link

_DEFINITION = re.compile(r"(?m)^ {0,3}\[[^\]^\n][^\]\n]{0,200}\]:[ \t].*$")
_NUMBER = re.compile(r" *(\d{1,9}[.)])")
_TASK = re.compile(r"\[[ xX]\] ")
_OWN_ID = re.compile(r"\{#([\w-]+)\}$")
_DEEPEST_HEADING = 6
_MAX_RELATED = 10  # of each kind, for one statement


class Related(NamedTuple):
    """A statement that came before or after one."""

    text: str
    url: str | None  # None where only history has it
    at: datetime


class Row(NamedTuple):
    """One block."""

    kind: str  # that of its `Block`
    line: int
    html: Markup
    level: int = 0  # of a heading, as the page's own title leaves it
    marker: str = ""  # of a list item
    text: str = ""  # of a statement, as it is written
    stamp: ShownStamp | None = None
    replaced_on: datetime | None = None
    replaced_by: tuple[Related, ...] = ()
    replaces: tuple[Related, ...] = ()
    origins: tuple[Origin, ...] = ()


def shown_blocks(loaded: Loaded) -> list[Block]:
    """All but block ids, and a first heading that is the page's title already."""
    blocks = [block for block in loaded.document.blocks if not (block.kind == HIDDEN and is_block_id(block.text))]
    repeats_title = blocks and blocks[0].kind == "heading" and preview(blocks[0].text) == title_of(loaded)
    return blocks[1:] if repeats_title else blocks


def definitions_in(document: Document) -> str:
    """The lines that give the addresses of a note's links."""
    return "\n".join(_DEFINITION.findall(document.text)) if "]:" in document.text else ""


def line_named(document: Document, fragment: str) -> int | None:
    """The line of the heading, or of the block id, that a link names after its "#"."""
    if fragment.startswith("^"):
        ends = (number for number, line in enumerate(document.lines, 1) if line.rstrip().endswith(fragment))
        line = next(ends, None)
        return max((block.line for block in document.statements if line and block.line <= line), default=None)
    wanted = name_words(fragment)
    for block in document.blocks if wanted else ():
        own_id = _OWN_ID.search(block.text)
        if block.kind == "heading" and wanted in (name_words(preview(block.text)), own_id and name_words(own_id[1])):
            return block.line
    return None


def rows_of(view: View, loaded: Loaded, blocks: list[Block], renderer: NoteRenderer) -> list[Row]:
    """Render some of a note's blocks."""
    traced = {one.line: one for one in why(view, loaded.path, lines={block.line for block in blocks})}
    return [_row(loaded, block, traced.get(block.line), renderer) for block in blocks]


def _row(loaded: Loaded, block: Block, traced: Provenance | None, renderer: NoteRenderer) -> Row:
    path, document, _ = loaded
    first_line = document.lines[block.line - 1]
    if block.kind == "heading":
        hashes = len(first_line.lstrip()) - len(first_line.lstrip().lstrip("#"))
        return Row("heading", block.line, renderer.line(block.text), level=min(max(hashes, 2), _DEEPEST_HEADING))
    if block.kind == "digest":
        summary = document.written(block).partition("\n")[2].removesuffix(DIGEST_END)
        return Row("digest", block.line, renderer.block(summary))
    if block.kind == HIDDEN:
        return Row(HIDDEN, block.line, escape(block.text))
    is_indented_code = block.kind == "paragraph" and first_line.startswith(("    ", "\t"))
    text = "    " + block.text if is_indented_code else document.shown_text(block, path)
    replaced_by = document.replaced_by(block)
    return Row(
        kind=block.kind,
        line=block.line,
        html=renderer.block(text),
        marker=_marker(block, first_line),
        text=block.text,
        stamp=stamp_of(loaded, block),
        replaced_on=replaced_by.since if replaced_by else None,
        replaced_by=_related(traced.replaced_by if traced else ()),
        replaces=_related(traced.replaces if traced else ()),
        origins=tuple(_flattened(traced.origins if traced else ())),
    )


def _marker(block: Block, first_line: str) -> str:
    if block.kind != "item" or _TASK.match(block.text):
        return ""
    number = _NUMBER.match(first_line)
    return number[1] if number else "•"


def _related(links: tuple[ChainLink, ...]) -> tuple[Related, ...]:
    return tuple(
        Related(preview(one.text), note_link(one.path, one.line) if one.line else None, one.updated)
        for one in links[:_MAX_RELATED]
    )


def _flattened(origins: tuple[Origin, ...]) -> Iterator[Origin]:
    for origin in origins:
        yield origin
        yield from _flattened(origin.origins)
