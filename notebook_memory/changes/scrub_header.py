"""Give a header the source, state and date of the statements that a forget leaves under it."""

from notebook_memory.changes.fates import Fates
from notebook_memory.changes.scrub_body import Piece
from notebook_memory.notes.fields import UNKNOWN_SOURCE, Fields
from notebook_memory.notes.header import Value
from notebook_memory.notes.stamps import BY_HAND, Stamp, in_force
from notebook_memory.reading.lineage import Version


def true_provenance(pieces: list[Piece], version: Version, fates: Fates) -> dict[str, Value]:
    """Return the fields to change in the header of a version with these pieces."""
    fields = version.fields
    statements = [piece for piece in pieces if piece.block.kind != "heading"]
    staying = [piece.stays for piece in statements if piece.stays]
    if not staying or not fields.source:
        return {}
    dependants = [in_force(remains.stamps) for remains in staying if remains.by_header]
    if not dependants:
        return _for_stamped_statements(statements, version, fates)
    still_speaks = any(piece.was.by_header and not piece.is_changed for piece in statements)
    if still_speaks and not fates.is_from_source(fields.source):
        return {}
    return _stating(dependants, version, fates)


def _for_stamped_statements(statements: list[Piece], version: Version, fates: Fates) -> dict[str, Value]:
    """Here the header speaks for no statement, and only sums the note up."""
    fields = version.fields
    stamps = [in_force(piece.stays.stamps) for piece in statements if piece.stays]
    state: dict[str, Value] = {"confirmed": all(stamp.confirmed for stamp in stamps)}
    if fields.merged_from:
        return state | {"updated": max(stamp.at for stamp in stamps)}
    if fates.is_from_source(fields.source) or any(_goes_with_source(piece, fields.source) for piece in statements):
        return _stating(stamps, version, fates) | state
    return state if fields.confirmed else {}


def _goes_with_source(piece: Piece, source: str | None) -> bool:
    """Whether it goes, and is a statement that the header's source came from."""
    return piece.stays is None and (piece.was.by_header or any(stamp.source == source for stamp in piece.was.stamps))


def _stating(stamps: list[Stamp], version: Version, fates: Fates) -> dict[str, Value]:
    """The fields that give the first of the stamps with a source, and the author who once stood beside that."""
    stamp = next((one for one in stamps if one.source != BY_HAND), stamps[0])
    source = UNKNOWN_SOURCE if stamp.source == BY_HAND else stamp.source
    header: dict[str, Value] = {"source": source, "confirmed": stamp.confirmed, "updated": stamp.at}
    if earlier := _header_that_gave(stamp, version, fates):
        header |= {"source": earlier.source or source, "author": earlier.author}
    return {name: value for name, value in header.items() if version.fields.value_of(name) != value}


def _header_that_gave(stamp: Stamp, version: Version | None, fates: Fates) -> Fields | None:
    """Text that was typed by hand stood under the last header that may stay."""
    while version:
        source = version.fields.source
        if source == stamp.source or (stamp.source == BY_HAND and not fates.is_from_source(source)):
            return version.fields
        version = version.earlier
    return None
