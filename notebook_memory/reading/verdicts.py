"""What review says about a pair of statements: that a person has settled it, or that a writer's claim still waits."""

import hashlib
from collections.abc import Iterable
from datetime import UTC, datetime

from notebook_memory.notes.blocks import fingerprint
from notebook_memory.notes.replaced import ReplacedBy, tag_of
from notebook_memory.reading.successors import Stated, statements_in, successor
from notebook_memory.reading.view import REVIEW, Loaded, View
from notebook_memory.store.files import names_in

# Opens the id of a claim that one statement replaces another, so that a search reads no other file in review.
CLAIM = "r"
# Fields of a claim's file. One says which of a note's equal statements each side is, counted from 0. The other is there
# if the later side was replaced when the claim was made, and is to hold again.
OCCURRENCES = "occurrences"
CHANGED_BACK = "changed_back"
ACCEPTED = b"accepted\n"  # ends the record of a pair whose second side has replaced its first
_ID_LENGTH = 10
_END_OF_TIME = datetime.max.replace(tzinfo=UTC)  # of equal statements, the one that holds is then meant


def pair_id(fingerprints: Iterable[int]) -> str:
    """The id in review of the texts with these fingerprints, wherever they are moved or merged to."""
    return hashlib.sha256(repr(sorted(fingerprints)).encode()).hexdigest()[:_ID_LENGTH]


def id_of(one: Stated, other: Stated) -> str:
    """The id of this pair."""
    return pair_id(fingerprint(stated.block.text) for stated in (one, other))


def pair_of_claim(claim_id: str) -> str:
    """The id of a claim's pair. A number follows it where the same texts wait more than once."""
    return claim_id.removeprefix(CLAIM)[:_ID_LENGTH]


def settled_ids(view: View) -> set[str]:
    """The pairs that a person has answered. No pass asks about them again, and no search guesses."""
    return {name.removesuffix(".md") for name in names_in(view.notebook.state("review", "dismissed"))}


def has_changed_back(view: View, earlier: Stated, later: Stated) -> bool:
    """For a settled pair: whether the answer was that the earlier one's words replaced the later one's."""
    record = view.notebook.bytes_at(f"{REVIEW}dismissed/{id_of(earlier, later)}.md") or b""
    return record.endswith(ACCEPTED) and record.startswith(f"{fingerprint(later.block.text):016x}".encode())


def waiting_claims(view: View) -> list[tuple[Stated, Stated]]:
    """The pairs of a statement and its claimed successor that wait in review, while both still hold."""
    names = [name for name in names_in(view.notebook.state("review")) if name.startswith(CLAIM)]
    pairs = (sides_of(view, item) for item in view.readable(REVIEW + name for name in names))
    return [pair for pair in pairs if pair and not pair[1].replaced_by]


def sides_of(view: View, item: Loaded) -> tuple[Stated, Stated] | None:
    """The earlier and the later statement that a file in review points at. None if either is gone or was replaced."""
    fields = {field.name: field.value for field in item.document.header.own_fields}
    pointers = fields.get("sides")
    if not isinstance(pointers, list) or len(pointers) != 2:
        return None
    occurrences = fields.get(OCCURRENCES)
    if not isinstance(occurrences, list) or len(occurrences) != 2:
        occurrences = [None, None]
    earlier, later = (_pointed_at(view, str(one), which) for one, which in zip(pointers, occurrences, strict=True))
    if earlier is None or later is None or earlier.place == later.place:
        return None
    if earlier.replaced_by or (later.replaced_by and CHANGED_BACK not in fields):
        return None
    return earlier, later


def _pointed_at(view: View, pointer: str, occurrence: object) -> Stated | None:
    """A pointer is "path#fingerprint". It is followed through moves and merges, and is void once the text changes."""
    path, _, digits = pointer.rpartition("#")
    try:
        wanted = int(digits, 16)
    except ValueError:
        return None
    found = successor(view, ReplacedBy(_END_OF_TIME, path, tag_of(wanted)))
    if found is None or found.loaded.document.sides or fingerprint(found.block.text) != wanted:
        return None
    if occurrence is None or found.loaded.path != path:
        return found
    equals = (one for one in statements_in(found.loaded) if one.block.text == found.block.text)
    return next((one for number, one in enumerate(equals) if str(number) == occurrence), None)
