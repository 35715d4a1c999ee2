"""Which statement became which, through every version of a family of notes.

It follows from history alone, so it holds for notes from any release and for edits by hand. Within a note, the pieces
of each version are paired with those of the one before (`notes/alignment.py`). Between notes, only a handover
(`timeline.py`) ties statements together. Equal text by itself never does.
"""

import heapq
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from notebook_memory.notes.alignment import pair_up, pieces_of
from notebook_memory.notes.blocks import Block, fingerprint
from notebook_memory.notes.document import Document, version_of
from notebook_memory.notes.fields import UNKNOWN_SOURCE, Fields
from notebook_memory.notes.replaced import ReplacedBy
from notebook_memory.notes.stamps import BY_HAND, Stamp
from notebook_memory.notes.statements import movable_blocks, wording
from notebook_memory.reading.timeline import Handover, Timeline
from notebook_memory.store.commits import SEEN
from notebook_memory.store.records import Entry

EMPTIED = version_of(b"")  # an entry's `before`, where a forget has left nothing of that version

# How a form follows from an earlier one. "same": with the same text. "edited": some of its words were changed.
# "rewritten": a whole note was written with this in the earlier one's place. "replaced": it is a key's next value.
How = Literal["same", "edited", "rewritten", "replaced"]


class Parent(NamedTuple):
    """The form that another followed from."""

    form: "Form"
    how: How
    handover: Handover | None = None  # where it was in another note


@dataclass(eq=False)
class Form:
    """One statement, heading or table row, for as long as its text, stamps and headings stay the same.

    Attributes:
        piece: The piece in the version that it first had.
        stamps: Where it truly came from: its own stamps, else the header's or that of the change which made it.
        entry: The change that made it.
    """

    piece: Block
    stamps: tuple[Stamp, ...]
    entry: Entry
    parents: list[Parent] = field(default_factory=list)


class Version(NamedTuple):
    """One version of a note, as the forms of its pieces in their order."""

    forms: list[Form]
    fields: Fields
    earlier: "Version | None"


class Lineage:
    """The forms in all versions of some paths that the caller may see.

    Attributes:
        forms: All of them, each after those that it follows from.
    """

    def __init__(self, timeline: Timeline, paths: Collection[str]) -> None:
        self.paths = paths
        self.forms: list[Form] = []
        self._timeline = timeline
        self._versions: dict[tuple[str, str | None], Version] = {}
        self._latest: dict[str, Version] = {}
        self._at_any_path: dict[str | None, Version] = {}
        for entry, data in heapq.merge(*map(timeline.versions, sorted(paths)), key=lambda step: step[0].seq):
            version = self._known(entry) or self._new_version(entry, timeline.visible(data))
            if version:
                self._versions[entry.path, entry.after] = version
                self._latest[entry.path] = version
                self._at_any_path[entry.after] = version

    def version(self, path: str, version: str | None) -> Version | None:
        """One version at a path. None where there is none, or it is withheld or damaged."""
        return self._versions.get((path, version))

    def forms_at(self, path: str, version: str | None) -> list[Form]:
        """The forms of that version's pieces, in the order of `pieces_of`."""
        found = self.version(path, version)
        return found.forms if found else []

    def _known(self, entry: Entry) -> Version | None:
        """Bytes that a note has had before, or that it has brought along, hold the same statements."""
        if entry.after is None:
            return None
        if at_this_path := self.version(entry.path, entry.after):
            return at_this_path
        for handover in self._timeline.handovers_to(entry):
            if handover.departure.before == entry.after:
                return self.version(handover.departure.path, entry.after)
        return self._at_any_path.get(entry.after) if entry.verb in ("restore", "undo") else None

    def _new_version(self, entry: Entry, document: Document | None) -> Version | None:
        if document is None:
            return None
        handovers = self._timeline.handovers_to(entry)
        earlier = self._version_before(entry, handovers)
        change = _Change(entry, document, earlier)
        pieces = pieces_of(document)
        old_forms = earlier.forms if earlier else []
        if entry.verb == "move" and len(old_forms) == len(pieces):  # only links have changed
            old_of = {place: place for place in range(len(pieces))}
        else:
            old_of = pair_up([form.piece for form in old_forms], pieces, stamps_stay=entry.verb == SEEN)
        taken_in = self._taken_in(pieces, [one for one in handovers if one.via != "move"])

        forms = []
        for place, piece in enumerate(pieces):
            old = old_forms[old_of[place]] if place in old_of else None
            if old is None or place in taken_in or change.touches(old, piece):
                old = change.form_for(piece, old, taken_in.get(place, []))
                self.forms.append(old)
            forms.append(old)
        return Version(forms, document.fields, earlier)

    def _version_before(self, entry: Entry, handovers: list[Handover]) -> Version | None:
        if entry.before == EMPTIED:  # no statement goes on, but the header may
            last = self._latest.get(entry.path)
            return last._replace(forms=[]) if last else None
        if entry.before:
            return self.version(entry.path, entry.before) or self._latest.get(entry.path)
        moved = (handover.departure for handover in handovers if handover.via == "move")
        return next((self.version(departure.path, departure.before) for departure in moved), None)

    def _taken_in(self, pieces: list[Block], handovers: list[Handover]) -> dict[int, list[Parent]]:
        """For the pieces that came from other notes, the forms that they had there. A merge keeps their words."""
        if not handovers:
            return {}
        by_wording = {wording(piece.text): place for place, piece in enumerate(pieces)}
        # A fact that changed back is in its topic twice, once as replaced.
        by_life = {(wording(piece.text), piece.replaced_by): place for place, piece in enumerate(pieces)}
        by_fingerprint = {fingerprint(piece.text): place for place, piece in enumerate(pieces)}
        taken_in: dict[int, list[Parent]] = defaultdict(list)
        for handover in handovers:
            for text, replaced_by, forms in self._brought_by(handover):
                # An early release folded texts that only have the same fingerprint.
                place = by_wording.get(wording(text), by_fingerprint.get(fingerprint(text)))
                place = by_life.get((wording(text), replaced_by), place)
                if place is not None:
                    taken_in[place] += [Parent(form, "same", handover) for form in forms]
        return taken_in

    def _brought_by(self, handover: Handover) -> list[tuple[str, ReplacedBy | None, list[Form]]]:
        """The texts that a handover carried, each with its successor and the forms that it was made of."""
        departure = handover.departure
        forms = self.forms_at(departure.path, departure.before)
        document = self._timeline.document(departure.path, departure.before)
        if handover.via != "merge" or document is None:
            return [(form.piece.text, None, [form]) for form in forms]
        by_line = {piece.line: form for piece, form in zip(pieces_of(document), forms, strict=False)}
        brought = []
        for block in movable_blocks(document):
            made_of = [by_line[line] for line in range(block.line, block.end_line + 1) if line in by_line]
            brought.append((block.text, document.replaced_by(block), made_of))
        return brought


class _Change:
    """One step from a version to the next, and what it means for each piece."""

    def __init__(self, entry: Entry, document: Document, earlier: Version | None) -> None:
        self._entry = entry
        self._document = document
        fields = document.fields
        new_source = earlier is None or fields.source != earlier.fields.source
        new_date = earlier is None or fields.updated != earlier.fields.updated
        # Whether the header was written for this step's text. A person who types a line seldom touches it.
        self._header_speaks = new_source or bool(document.sides) or (new_date and entry.verb == SEEN)
        may_relabel = entry.verb in ("remember", "accept") or (entry.verb == SEEN and _has_same_text(document, earlier))
        # Whether unchanged text was said again by another source, as opposed to a neighbour's edit taking the header.
        self._says_again = new_source and may_relabel
        self._redates = new_date and may_relabel
        new_state = earlier is not None and fields.confirmed != earlier.fields.confirmed
        self._changes_state = new_state and not new_source and entry.verb != "edit"

    def touches(self, old: Form, piece: Block) -> bool:
        was = old.piece
        is_equal = (was.text, was.stamps, was.headings) == (piece.text, piece.stamps, piece.headings)
        header_has_news = self._says_again or self._redates or self._changes_state
        return not is_equal or (header_has_news and not piece.stamps)

    def form_for(self, piece: Block, old: Form | None, taken_in: list[Parent]) -> Form:
        parents = [Parent(old, self._how(old, piece))] if old else []
        return Form(piece, self._stamps(piece, old), self._entry, parents + taken_in)

    def _how(self, old: Form, piece: Block) -> How:
        verb = self._entry.verb
        if old.piece.text == piece.text:
            return "same"
        if self._document.fields.key and (verb in ("remember", "accept") or (verb == SEEN and self._header_speaks)):
            return "replaced"
        return "rewritten" if verb == "write" else "edited"

    def _stamps(self, piece: Block, old: Form | None) -> tuple[Stamp, ...]:
        if piece.stamps:
            return piece.stamps
        if old and self._entry.verb == "move":
            return old.stamps
        header = self._document.stamp(piece, self._document.implied_time(self._entry.path) or self._entry.time)
        if old and old.piece.text == piece.text:
            return (header,) if self._says_again or old.piece.stamps else (self._renewed(old.stamps[0], header),)
        if self._header_speaks or self._entry.verb not in (SEEN, "edit", "write"):
            return (header,)
        source = BY_HAND if self._entry.verb == SEEN else self._entry.why or UNKNOWN_SOURCE
        return (Stamp(at=self._entry.time, confirmed=header.confirmed, source=source),)

    def _renewed(self, stamp: Stamp, header: Stamp) -> Stamp:
        """The stamp of unchanged text, after a confirmation or a repeat that changed only the header."""
        if self._changes_state:
            stamp = stamp._replace(confirmed=header.confirmed)
        return stamp._replace(at=header.at) if self._redates and stamp.source == header.source else stamp


def _has_same_text(document: Document, earlier: Version | None) -> bool:
    texts = [piece.text for piece in pieces_of(document)]
    return earlier is not None and texts == [form.piece.text for form in earlier.forms]


def with_ancestors(forms: Iterable[Form], follows: Callable[[Parent], bool] = lambda _: True) -> set[Form]:
    """The forms, and all that they follow from by way of the parents that pass the test."""
    found = set(forms)
    waiting = list(found)
    while waiting:
        for parent in waiting.pop().parents:
            if parent.form not in found and follows(parent):
                found.add(parent.form)
                waiting.append(parent.form)
    return found
