"""What review says about a pair of statements: that a person has settled it, or that a writer's claim still waits."""

import hashlib
from collections.abc import Iterable

from notebook_memory.notes.blocks import fingerprint
from notebook_memory.notes.replaced import ReplacedBy, tag_of
from notebook_memory.reading.successors import Stated, successor
from notebook_memory.reading.view import REVIEW, Loaded, View
from notebook_memory.store.files import names_in

# Opens the id of a claim that one statement replaces another, so that a search reads no other file in review.
CLAIM = "r"
_ID_LENGTH = 10


def pair_id(fingerprints: Iterable[int]) -> str:
    """The id in review of the texts with these fingerprints, wherever they are moved or merged to."""
    return hashlib.sha256(repr(sorted(fingerprints)).encode()).hexdigest()[:_ID_LENGTH]


def id_of(one: Stated, other: Stated) -> str:
    """The id of this pair."""
    return pair_id(fingerprint(stated.block.text) for stated in (one, other))


def settled_ids(view: View) -> set[str]:
    """The pairs that a person has answered. No pass asks about them again, and no search guesses."""
    return {name.removesuffix(".md") for name in names_in(view.notebook.state("review", "dismissed"))}


def waiting_claims(view: View) -> list[tuple[Stated, Stated]]:
    """The pairs of a statement and its claimed successor that wait in review, while both still hold."""
    names = [name for name in names_in(view.notebook.state("review")) if name.startswith(CLAIM)]
    pairs = (sides_of(view, item) for item in view.readable(REVIEW + name for name in names))
    return [pair for pair in pairs if pair]


def sides_of(view: View, item: Loaded) -> tuple[Stated, Stated] | None:
    """The earlier and the later statement that a file in review points at. None if either is gone or was replaced."""
    pointers = next((field.value for field in item.document.header.own_fields if field.name == "sides"), None)
    if not isinstance(pointers, list) or len(pointers) != 2:
        return None
    earlier, later = (_pointed_at(view, str(pointer)) for pointer in pointers)
    if earlier is None or later is None or earlier.place == later.place:
        return None
    return earlier, later


def _pointed_at(view: View, pointer: str) -> Stated | None:
    """A pointer is "path#fingerprint". It is followed through moves and merges, and is void once the text changes."""
    path, _, digits = pointer.rpartition("#")
    try:
        wanted = int(digits, 16)
    except ValueError:
        return None
    found = successor(view, ReplacedBy(view.now, path, tag_of(wanted)))
    if found is None or found.replaced_by or fingerprint(found.block.text) != wanted:
        return None
    return found
