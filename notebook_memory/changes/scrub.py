"""Take what is to be forgotten out of one version of one note: its statements, and what the header has from them."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from notebook_memory.changes.fates import Fates, Remains, untouched
from notebook_memory.index.words import STOP_WORDS
from notebook_memory.notes.alignment import pieces_of
from notebook_memory.notes.blocks import Block, replace_blocks
from notebook_memory.notes.conflicts import Region
from notebook_memory.notes.document import Document
from notebook_memory.notes.fields import UNKNOWN_SOURCE, Fields, names_where
from notebook_memory.notes.header import Value, set_fields
from notebook_memory.notes.names import generated_words, name_words, title_without
from notebook_memory.notes.restamp import restated, stamped
from notebook_memory.notes.stamps import BY_HAND, Stamp, in_force
from notebook_memory.reading.lineage import Version

_QUOTING_TEXTS = names_where(lambda rule: rule.may_quote and rule.form == "free text")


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
    pieces = [Piece(block, untouched(form), fates.of(form)) for block, form in pairs]
    # Without its heading, a statement would be about whomever the heading before names. So this goes from the end.
    needed_headings: set[tuple[str, ...]] = set()
    staying_row: Remains | None = None
    for place, piece in reversed(list(enumerate(pieces))):
        block = piece.block
        if block.kind == "heading":
            if piece.stays is None and any(block.text in headings for headings in needed_headings):
                pieces[place] = piece._replace(stays=piece.was, is_spared=True)
            needed_headings = {tuple(one for one in headings if one != block.text) for headings in needed_headings}
        elif piece.stays:
            needed_headings.add(block.headings)
        if block.kind == "table" and piece.stays is None and staying_row:
            pieces[place] = piece._replace(stays=staying_row._replace(text=block.text), is_spared=True)
        staying_row = (piece.stays or staying_row) if block.kind == "row" else None
    return pieces


class Scrubber:
    """Cleans versions of notes of the traces of one forget. It reads and writes no file."""

    def __init__(self, fates: Fates, texts: Iterable[str]) -> None:
        self._fates = fates
        self._words = {word for text in texts for word in name_words(text)} - STOP_WORDS

    def gives_away(self, label: str, remaining: str) -> set[str]:
        """Return the words of a title, tag or file name that the forgotten text had and the `remaining` text lacks."""
        words = set(name_words(label)) & self._words
        if words:  # spares reading a long text for nothing
            words -= set(name_words(remaining))
        return words

    def scrub(self, path: str, document: Document, version: Version, *, drops_key: bool) -> bytes | None:
        """Return the bytes that may stay: `document.data` itself if it has no trace, and None if nothing may stay."""
        pieces = pieces_with_fates(document, version, self._fates)
        names_source = any(self._fates.is_from_source(fields.source) for fields in document.headers)
        if not names_source and not any(piece.is_changed for piece in pieces):
            return document.data

        header = {} if document.sides else self._provenance(document, pieces, version)
        head = Document(set_fields(document.text, header).encode())
        text = replace_blocks(document.text, dict(_replacements(document, pieces, head)))
        rest = Document(document.revised(self._without_source_in_sides(text) if document.sides else text))
        # A note that a person named is worth keeping even for its own header fields alone.
        is_peoples = generated_words(path) is None and not names_source and not document.fields.merged_from
        if not rest.statements and (drops_key or not (is_peoples and rest.passages)):
            return None

        has_lost_statement = any(piece.stays is None for piece in pieces)
        if has_lost_statement and not is_peoples and not document.sides:
            header |= self.labels_without_forgotten_words(rest)
        if has_lost_statement and names_source and all(block.stamps for block in rest.statements):
            header |= dict.fromkeys(field.name for field in rest.header.own_fields)
        if drops_key:
            header["key"] = None
        return rest.revised(set_fields(rest.text, header))

    def _without_source_in_sides(self, text: str) -> str:
        """Between conflict markers each side has a `source` line of its own."""
        document = Document(text.encode())
        if not document.sides:
            return text
        lines = list(document.lines)
        for index, line in enumerate(lines):
            fields = document.sides.fields_at(index + 1) or document.fields
            is_in_header = not document.sides.body_lines[index] and document.sides.regions[index] is not Region.NEITHER
            if is_in_header and line.lower().startswith("source:") and self._fates.is_from_source(fields.source):
                lines[index] = f"source: {UNKNOWN_SOURCE}"
        return "\n".join(lines)

    # The header

    def _provenance(self, document: Document, pieces: list[Piece], version: Version) -> dict[str, Value]:
        """The changes with which the header's source, state and date are those of what stays."""
        fields = document.fields
        statements = [piece for piece in pieces if piece.block.kind != "heading"]
        staying = [piece.stays for piece in statements if piece.stays]
        names_source = self._fates.is_from_source(fields.source)
        has_old_dependant = any(piece.was.by_header and not piece.is_changed for piece in statements)
        if not staying or not fields.source or (has_old_dependant and not names_source):
            return {}

        dependants = [remains for remains in staying if remains.by_header]
        stamps = [in_force(remains.stamps) for remains in dependants or staying]
        if fields.merged_from and not dependants:
            newest = max(stamp.at for stamp in stamps)
            return {"confirmed": all(stamp.confirmed for stamp in stamps), "updated": newest}
        stamp = next((stamp for stamp in stamps if stamp.source != BY_HAND), stamps[0])
        if dependants:
            return self._header_stating(stamp, version)
        header: dict[str, Value] = {}
        if names_source or any(_spoke_through_header(piece, fields.source) for piece in statements):
            header = self._header_stating(stamp, version)
        return header | {"confirmed": all(stamp.confirmed for stamp in stamps)} if header or fields.confirmed else {}

    def _header_stating(self, stamp: Stamp, version: Version) -> dict[str, Value]:
        """The fields that give this stamp, with the author who stood beside its source in an earlier version."""

        def gave_it(fields: Fields) -> bool:
            if stamp.source == BY_HAND:  # no header ever said so; it stood under the last one that may stay
                return not self._fates.is_from_source(fields.source)
            return fields.source == stamp.source

        earlier: Version | None = version
        while earlier and not gave_it(earlier.fields):
            earlier = earlier.earlier
        source = UNKNOWN_SOURCE if stamp.source == BY_HAND else stamp.source
        header: dict[str, Value] = {"source": source, "confirmed": stamp.confirmed, "updated": stamp.at}
        if earlier:
            header |= {"source": earlier.fields.source or source, "author": earlier.fields.author}
        return {name: value for name, value in header.items() if version.fields.value_of(name) != value}

    def labels_without_forgotten_words(self, rest: Document) -> dict[str, Value]:
        """Return header changes. A title and the tags lose what gives the text away; other such fields go whole."""
        body = rest.body
        header: dict[str, Value] = {}
        for name in _QUOTING_TEXTS:
            label = rest.fields.value_of(name) or ""
            if words := self.gives_away(label, body):
                header[name] = title_without(label, words) if name == "title" else None
        if rest.fields.merged_from:
            return header  # a topic's tags are those of each of its statements
        for field in rest.header.own_fields:
            if field.value and self.gives_away(str(field.value), body):
                header[field.name] = None
        tags = [tag for tag in rest.fields.tags if not self.gives_away(tag, body)]
        if len(tags) < len(rest.fields.tags):
            header["tags"] = tags or None
        return header


def _spoke_through_header(piece: Piece, source: str) -> bool:
    """Whether a statement that goes is the one that the header's source came from."""
    return piece.stays is None and (piece.was.by_header or any(stamp.source == source for stamp in piece.was.stamps))


# The body


def _replacements(document: Document, pieces: list[Piece], head: Document) -> Iterator[tuple[Block, str | None]]:
    """The new lines of each block that changes, or None where it goes. `head` has the header as it will be."""
    tables = {block.line: block for block in document.blocks if block.kind == "table"}
    for place, piece in enumerate(pieces):
        block, stays = piece.block, piece.stays
        if block.kind == "table":
            table = tables[block.line]
            rows = [row for row in pieces[place + 1 : place + table.end_line - table.line] if row.block.kind == "row"]
            if any(one.is_changed for one in (piece, *rows)):
                yield table, _table_left(document, piece, rows, head)
        elif block.kind != "row" and piece.is_changed:
            stamps = _stamps_to_write(stays, head) if stays and block.kind != "heading" else ()
            yield block, restated(document, block, stays.text, stamps) if stays else None


def _table_left(document: Document, top: Piece, rows: list[Piece], head: Document) -> str | None:
    if top.stays is None:
        return None
    lines = [top.stays.text]
    for row in rows:
        if row.stays:
            lines.append(row.stays.text if row.loses_words else document.written(row.block))
    return stamped("\n".join(lines), "table", _stamps_to_write(top.stays, head))


def _stamps_to_write(remains: Remains, head: Document) -> tuple[Stamp, ...]:
    """None, where the text had none and the header says the same."""
    stamp = in_force(remains.stamps)
    is_same_source = stamp.source in (head.fields.source or UNKNOWN_SOURCE, BY_HAND)
    if remains.by_header and is_same_source and stamp.confirmed == head.fields.confirmed:
        return ()
    return remains.stamps
