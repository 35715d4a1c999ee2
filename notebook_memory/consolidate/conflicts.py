"""Find what contradicts itself. The pass only points; a person picks."""

import hashlib
import re
from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

from notebook_memory.index.words import STOP_WORDS, cached_term
from notebook_memory.notes.blocks import fingerprint
from notebook_memory.notes.conflicts import original_of, split_conflict
from notebook_memory.notes.fields import same_key
from notebook_memory.notes.statements import movable_blocks
from notebook_memory.ranking.periods import NUMBERS
from notebook_memory.reading.view import Loaded

_MAX_LENGTH = 300
_SERIES = 5  # more look-alikes than this are a log or a table, not a contradiction
_TOKEN = re.compile(r"\d+(?:[.:,-]\d+)*|[^\W\d_]+(?:'t\b)?")
_NEGATIONS = frozenset("no not never none nobody nothing nowhere neither nor without cannot не нет".split())
_FILLERS = STOP_WORDS | frozenset("now longer anymore more still currently always someone somebody something".split())

Pointer = tuple[str, int]  # a path, and the fingerprint of a statement or a body


class Found(NamedTuple):
    kind: str
    sides: tuple[Pointer, ...]

    @property
    def id(self) -> str:
        """The same for the same two texts, wherever they are moved or merged to."""
        return hashlib.sha256(repr(sorted(statement for _, statement in self.sides)).encode()).hexdigest()[:10]


class _Reading(NamedTuple):
    rest: frozenset[int]
    negated: bool
    numbers: tuple[str, ...]
    names: tuple[str, ...]


def _read(tokens: list[str], known_names: set[str]) -> _Reading:
    rest, negations, numbers, names = set(), 0, [], []
    for place, token in enumerate(tokens):
        word = token.lower()
        if word in _NEGATIONS or word.endswith("'t"):
            negations += 1
        elif word[0].isdigit() or (word in NUMBERS and word != "one"):
            numbers.append(str(NUMBERS.get(word, word)))
        elif word in _FILLERS or word == "one":
            continue
        elif token[0].isupper() and (place or token in known_names):
            names.append(token)
        else:
            rest.add(cached_term(word))
    return _Reading(frozenset(rest), negations % 2 == 1, tuple(numbers), tuple(names))


def _clash(one: tuple[str, ...], other: tuple[str, ...]) -> bool:
    """One that only adds a detail to the other does not contradict it."""
    return one != other and (set(one) == set(other) or not (set(one) <= set(other) or set(other) <= set(one)))


def _difference(one: _Reading, other: _Reading) -> str | None:
    differs = [one.negated != other.negated, one.numbers != other.numbers, one.names != other.names]
    if sum(differs) != 1:
        return None
    if differs[0]:
        return "negation"
    return "number" if _clash(one.numbers, other.numbers) else "name" if _clash(one.names, other.names) else None


class Conflicts:
    """Takes in a notebook note by note, keeping only what is needed to compare them."""

    def __init__(self) -> None:
        self._bodies: dict[str, int] = {}
        self._keys: dict[tuple[str, str], list[Pointer]] = {}
        self._markers: list[Found] = []
        self._statements: list[tuple[tuple[str, str | None, tuple[str, ...]], str, Pointer, bool]] = []

    def add(self, loaded: Loaded, owner: str) -> None:
        path, document, _ = loaded
        fields = document.fields
        whole = self._bodies[path] = fingerprint(document.body)
        if split_conflict(document.text):
            self._markers.append(Found("markers", ((path, whole),)))
        elif original_of(path):
            return
        elif fields.key:
            self._keys.setdefault((owner, same_key(fields.key)), []).append((path, whole))
        # Only remembered statements: a person's own prose, and an account of one day, are not claims to check.
        if fields.kind != "episode" and not split_conflict(document.text):
            for block in movable_blocks(document):
                if len(block.text) <= _MAX_LENGTH and (block.stamps or fields.source):
                    scope = owner, fields.applies_to, block.headings
                    self._statements.append(
                        (scope, block.text, (path, fingerprint(block.text)), bool(fields.merged_from))
                    )

    def found(self) -> Iterator[Found]:
        yield from self._markers
        for path, whole in self._bodies.items():
            if (original := original_of(path)) in self._bodies and self._bodies[original] != whole:
                yield Found("copy", ((original, self._bodies[original]), (path, whole)))
        for first, *others in self._keys.values():
            yield from (Found("key", (first, other)) for other in others if other[1] != first[1])
        yield from self._contradictions()

    def _contradictions(self) -> Iterator[Found]:
        def tokens(text: str) -> list[str]:
            return _TOKEN.findall(text.replace("’", "'"))

        names = {token for _, text, _, _ in self._statements for token in tokens(text)[1:] if token[0].isupper()}
        alike: dict[object, dict[int, tuple[_Reading, Pointer, bool]]] = {}
        for scope, text, pointer, in_topic in self._statements:
            if (reading := _read(tokens(text), names)).rest:
                group = alike.setdefault((scope, reading.rest), {})
                if len(group) <= _SERIES:
                    group.setdefault(pointer[1], (reading, pointer, in_topic))
        for group in alike.values():
            for (one, here, in_topic), (other, there, _) in combinations(
                group.values() if len(group) <= _SERIES else (), 2
            ):
                if (in_topic or here[0] != there[0]) and (kind := _difference(one, other)):
                    yield Found(kind, (here, there))
