"""Find what contradicts itself. The pass only points; a person picks."""

import hashlib
from collections.abc import Iterator
from typing import NamedTuple

from notebook_memory.consolidate.contradictions import Pointer, Remembered, Scope, find_contradictions
from notebook_memory.notes.blocks import fingerprint
from notebook_memory.notes.conflicts import original_of, split_conflict
from notebook_memory.notes.fields import same_key
from notebook_memory.notes.statements import movable_blocks
from notebook_memory.reading.view import Loaded

_MAX_STATEMENT_LENGTH = 300
_ID_LENGTH = 10


class Found(NamedTuple):
    """One conflict, which a pass may send to review."""

    kind: str  # markers, copy, key, negation, number or name
    sides: tuple[Pointer, ...]  # two, or for git's markers the one note that holds both

    @property
    def id(self) -> str:
        """Its id in review, which is the same for the same two texts, wherever they are moved or merged to."""
        fingerprints = sorted(side.fingerprint for side in self.sides)
        return hashlib.sha256(repr(fingerprints).encode()).hexdigest()[:_ID_LENGTH]


class Conflicts:
    """Takes in a notebook note by note, keeping only what is needed to compare them."""

    def __init__(self) -> None:
        self._bodies: dict[str, Pointer] = {}  # by path
        self._keyed: dict[tuple[str, str], list[Pointer]] = {}  # by owner and key
        self._with_markers: list[Pointer] = []
        self._statements: list[Remembered] = []

    def add(self, loaded: Loaded, owner: str) -> None:
        """Take in one note. Its key and its statements are compared only with those of the same `owner`."""
        path, document, _ = loaded
        body = Pointer(path, fingerprint(document.body))
        self._bodies[path] = body
        if split_conflict(document.text):
            self._with_markers.append(body)
            return
        if original_of(path):
            return  # a conflict copy is compared only with its original
        if document.fields.key:
            self._keyed.setdefault((owner, same_key(document.fields.key)), []).append(body)
        self._statements.extend(_remembered(loaded, owner))

    def found(self) -> Iterator[Found]:
        """Yield the conflicts among the notes that were added: markers, copies, keys, and then statements."""
        for body in self._with_markers:
            yield Found("markers", (body,))
        yield from self._differing_copies()
        yield from self._differing_values()
        for contradiction in find_contradictions(self._statements):
            yield Found(contradiction.kind, contradiction.sides)

    def _differing_copies(self) -> Iterator[Found]:
        for copy in self._bodies.values():
            original_path = original_of(copy.path)
            original = self._bodies.get(original_path) if original_path else None
            if original and original.fingerprint != copy.fingerprint:
                yield Found("copy", (original, copy))

    def _differing_values(self) -> Iterator[Found]:
        for first, *others in self._keyed.values():
            for other in others:
                if other.fingerprint != first.fingerprint:
                    yield Found("key", (first, other))


def _remembered(loaded: Loaded, owner: str) -> Iterator[Remembered]:
    """Only remembered statements: a person's own prose, and an account of one day, are not claims to check."""
    fields = loaded.document.fields
    if fields.kind == "episode":
        return
    for block in movable_blocks(loaded.document):
        has_source = bool(block.stamps or fields.source)
        if has_source and len(block.text) <= _MAX_STATEMENT_LENGTH:
            yield Remembered(
                text=block.text,
                scope=Scope(owner=owner, applies_to=fields.applies_to, headings=block.headings),
                pointer=Pointer(loaded.path, fingerprint(block.text)),
                in_topic=bool(fields.merged_from),
            )
