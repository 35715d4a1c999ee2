"""What a forget does to the body of one version: which pieces go, and the new lines of those that change."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from notebook_memory.changes.fates import Fates, Remains, untouched
from notebook_memory.notes.alignment import pieces_of
from notebook_memory.notes.blocks import Block
from notebook_memory.notes.document import Document
from notebook_memory.notes.fields import UNKNOWN_SOURCE
from notebook_memory.notes.restamp import block_id_below, restated, stamped
from notebook_memory.notes.stamps import BY_HAND, Stamp, in_force
from notebook_memory.reading.lineage import Version


class Piece(NamedTuple):
    """One piece of a version, as it was and as it stays."""

    block: Block
    was: Remains
    stays: Remains | None
    is_spared: bool = False  # a heading or a table's head that would go, if what stays under it did not need it

    @property
    def is_changed(self) -> bool:
        """Whether it goes, or loses words or stamps."""
        return self.stays != self.was

    @property
    def loses_words(self) -> bool:
        """Whether it goes, or an edit of it is taken back."""
        return self.stays is None or self.stays.text != self.was.text


def pieces_with_fates(document: Document, version: Version, fates: Fates) -> list[Piece]:
    """Return each piece of a version with what becomes of it."""
    pairs = zip(pieces_of(document), version.forms, strict=True)
    from_the_end = [Piece(block, untouched(form), fates.of(form)) for block, form in pairs][::-1]
    return list(_sparing_headings(_sparing_table_heads(from_the_end)))[::-1]


def _sparing_table_heads(from_the_end: Iterable[Piece]) -> Iterator[Piece]:
    staying_row: Remains | None = None
    for piece in from_the_end:
        block = piece.block
        if block.kind == "table" and piece.stays is None and staying_row:
            piece = piece._replace(stays=staying_row._replace(text=block.text), is_spared=True)
        staying_row = (piece.stays or staying_row) if block.kind == "row" else None
        yield piece


def _sparing_headings(from_the_end: Iterable[Piece]) -> Iterator[Piece]:
    """Without its heading, a statement would be about whomever the heading before names."""
    needed: set[str] = set()
    for piece in from_the_end:
        block = piece.block
        if block.kind == "heading":
            if piece.stays is None and block.text in needed:
                piece = piece._replace(stays=piece.was, is_spared=True)
            needed.discard(block.text)
        elif piece.stays:
            needed.update(block.headings)
        yield piece


def replacements(document: Document, pieces: list[Piece], head: Document) -> Iterator[tuple[Block, str | None]]:
    """Yield the new lines of each block that changes, or None where it goes. `head` has the new header."""
    tables = {block.line: block for block in document.blocks if block.kind == "table"}
    for place, piece in enumerate(pieces):
        block, stays = piece.block, piece.stays
        if block.kind == "table":
            table = tables[block.line]
            rows = [row for row in pieces[place + 1 : place + table.end_line - table.line] if row.block.kind == "row"]
            if any(one.is_changed for one in (piece, *rows)):
                yield table, _table_left(document, table, piece, rows, head)
        elif block.kind != "row" and piece.is_changed:
            stamps = _stamps_to_write(stays, head) if stays and block.kind != "heading" else ()
            yield block, restated(document, block, stays.text, stamps) if stays else None


def _table_left(document: Document, table: Block, top: Piece, rows: list[Piece], head: Document) -> str | None:
    if top.stays is None:
        return None
    lines = [top.stays.text]
    for row in rows:
        if row.stays:
            lines.append(row.stays.text if row.loses_words else document.written(row.block))
    stamps = _stamps_to_write(top.stays, head)
    replaced_by = document.replaced_by(top.block) if stamps else top.block.replaced_by
    return stamped("\n".join(lines) + block_id_below(document, table), "table", stamps, replaced_by)


def _stamps_to_write(remains: Remains, head: Document) -> tuple[Stamp, ...]:
    """None, where the text had none and the header says the same."""
    stamp = in_force(remains.stamps)
    is_same_source = stamp.source in (head.fields.source or UNKNOWN_SOURCE, BY_HAND)
    if remains.by_header and is_same_source and stamp.confirmed == head.fields.confirmed:
        return ()
    return remains.stamps
