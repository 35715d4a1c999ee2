"""Find what contradicts itself. The pass only points; a person picks."""

from collections.abc import Collection, Iterator
from itertools import chain
from typing import NamedTuple

from notebook_memory.consolidate.contradictions import About, Pointer, Remembered, find_contradictions
from notebook_memory.notes.blocks import Block, fingerprint
from notebook_memory.notes.conflicts import original_of
from notebook_memory.notes.document import Document, version_of
from notebook_memory.notes.fields import Slot, slot_of
from notebook_memory.notes.header import compose
from notebook_memory.notes.secrets import unmask
from notebook_memory.notes.statements import Subject, exact_wording, movable_blocks, statements_of, whole_statement
from notebook_memory.notes.values import value_of, value_replaced_by
from notebook_memory.reading.copies import likely_original
from notebook_memory.reading.verdicts import pair_id
from notebook_memory.reading.view import Loaded, View

_MAX_STATEMENT_LENGTH = 300
# These do not keep statements from contradicting: tags are given loosely, and an LLM's quote only bears its fact out.
_LOOSE_FIELDS = ("tags", "quote")
_NO_SUBJECTS: frozenset[Subject] = frozenset()


class Found(NamedTuple):
    """One conflict, which a pass may send to review."""

    kind: str  # markers, copy, key, negation, number, name or change
    sides: tuple[Pointer, ...]  # two, or for git's markers the one note that holds both

    @property
    def paths(self) -> frozenset[str]:
        """The notes that its sides are in."""
        return frozenset(side.path for side in self.sides)

    @property
    def id(self) -> str:
        """Its id in review, which is the same for the same two texts, wherever they are moved or merged to."""
        return pair_id(side.fingerprint for side in self.sides)


class _Text(NamedTuple):
    """A note's body or its key's value, reduced to what tells it from another."""

    pointer: Pointer
    exact_hash: str


def _text(pointer: Pointer, text: str, document: Document) -> _Text:
    """Two texts that differ only in a secret look the same while it is masked."""
    return _Text(pointer, version_of(exact_wording(unmask(text, document.raw)).encode()))


class Conflicts:
    """Takes in a notebook note by note, keeping only what is needed to compare them."""

    def __init__(self, view: View) -> None:
        self._view = view
        self._originals: dict[str, str] = {}  # by the path of a conflict copy
        self._bodies: dict[str, _Text] = {}  # by path
        self._values: dict[tuple[str, Slot], list[_Text]] = {}  # by owner and slot
        self._with_markers: list[Pointer] = []
        self._statements: list[Remembered] = []

    def add(self, loaded: Loaded, owner: str) -> None:
        """Take in one note. Its key and its statements are compared only with those of the same `owner`."""
        path, document, _ = loaded
        body = Pointer(path, fingerprint(document.body))
        self._bodies[path] = _text(body, document.body, document)
        if document.sides:
            self._with_markers.append(body)
            return
        if original := original_of(path):
            self._originals[path] = original
            return  # a conflict copy is compared only with its original
        if original := likely_original(self._view, loaded):
            self._originals[path] = original
        if (slot := slot_of(document.fields)) and not value_replaced_by(document):
            self._values.setdefault((owner, slot), []).append(_text(body, value_of(document), document))
        self._statements.extend(_remembered(loaded, owner, self._view.homes.named))

    def found(self) -> Iterator[Found]:
        """Yield the conflicts among the notes that were added: markers, copies, keys, and then statements."""
        for body in self._with_markers:
            yield Found("markers", (body,))
        copies = list(self._differing_copies())
        yield from copies
        asked = {copy.paths for copy in copies}
        contradictions = (Found(one.kind, one.sides) for one in find_contradictions(self._statements))
        yield from (one for one in chain(self._differing_values(), contradictions) if one.paths not in asked)

    def _differing_copies(self) -> Iterator[Found]:
        for path, original_path in self._originals.items():
            copy = self._bodies[path]
            original = self._bodies.get(original_path)
            if original and original.exact_hash != copy.exact_hash:
                yield Found("copy", (original.pointer, copy.pointer))

    def _differing_values(self) -> Iterator[Found]:
        for first, *others in self._values.values():
            for other in others:
                if other.exact_hash != first.exact_hash:
                    yield Found("key", (first.pointer, other.pointer))


def _remembered(loaded: Loaded, owner: str, homes: Collection[str]) -> Iterator[Remembered]:
    path, document, _ = loaded
    claims = _claims(document)
    if not claims:
        return
    whole = whole_statement(path, document, homes)
    scope = frozenset((name, value) for name, value in whole.scope if name not in _LOOSE_FIELDS)
    # A claim of several blocks may start with a heading, which is no statement.
    subject_at = {block.line: whole.subject._replace(headings=block.headings) for block in document.blocks}
    subject_at |= {one.block.line: one.subject for one in statements_of(path, document, homes) if one.block}
    for block in claims:
        yield Remembered(
            text=block.text,
            about=About(owner, subject_at[block.line], _inner_subjects(block.text), scope),
            slot=whole.slot,
            pointer=Pointer(path, fingerprint(block.text)),
            in_topic=bool(document.fields.merged_from),
        )


def _claims(document: Document) -> list[Block]:
    """Only remembered statements: a person's own prose, and an account of one day, are not claims to check."""
    if document.fields.kind == "episode":
        return []
    with_source = (block for block in movable_blocks(document) if block.stamps or document.fields.source)
    holding = (block for block in with_source if not document.replaced_by(block))
    return [block for block in holding if len(block.text) <= _MAX_STATEMENT_LENGTH]


def _inner_subjects(text: str) -> frozenset[Subject]:
    if "\n" not in text:
        return _NO_SUBJECTS
    statements = statements_of("", Document(compose({}, text).encode()))
    return frozenset(statement.subject for statement in statements) - {Subject()}
