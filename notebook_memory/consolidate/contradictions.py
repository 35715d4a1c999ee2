"""Find short statements that say the same but for one number, one name or a negation."""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

from notebook_memory.index.words import STOP_WORDS, cached_term
from notebook_memory.notes.fields import Slot
from notebook_memory.notes.statements import Scope, Subject
from notebook_memory.ranking.change.claims import read_claim
from notebook_memory.ranking.periods import NUMBERS

_SERIES = 5  # more look-alikes than this are a log or a table, not a contradiction
_TOKEN = re.compile(r"\d+(?:[.:,-]\d+)*|[^\W\d_]+(?:'t\b)?")
_NEGATIONS = frozenset("no not never none nobody nothing nowhere neither nor without cannot не нет".split())
_FILLERS = STOP_WORDS | frozenset("now longer anymore more still currently always someone somebody something".split())


class Pointer(NamedTuple):
    """Where one side of a conflict is, without its text."""

    path: str
    fingerprint: int  # of a statement, or of a whole body


class About(NamedTuple):
    """Whom and what a statement is about. Only statements that agree on all of it can contradict each other."""

    owner: str
    subject: Subject
    inner_subjects: frozenset[Subject]  # from the headings and lead-ins within a text of several lines
    scope: Scope


class Remembered(NamedTuple):
    """A statement that is worth comparing with others."""

    text: str
    about: About
    slot: Slot | None
    pointer: Pointer
    in_topic: bool


class Contradiction(NamedTuple):
    """Two statements that cannot both be true."""

    kind: str  # what they differ in: "negation", "number" or "name"
    sides: tuple[Pointer, Pointer]


class _Reading(NamedTuple):
    """A statement, taken apart into the three things that may contradict another, and the terms of the rest."""

    statement: Remembered
    negated: bool
    numbers: tuple[str, ...]
    names: tuple[str, ...]
    rest: frozenset[int]


def find_contradictions(statements: Sequence[Remembered]) -> Iterator[Contradiction]:
    """Yield each pair of look-alikes that differ in exactly one of their negation, numbers and names."""
    for look_alikes in _look_alikes(statements):
        for one, other in combinations(look_alikes, 2):
            kind = _difference(one, other)
            if kind and _are_rivals(one.statement, other.statement):
                yield Contradiction(kind, (one.statement.pointer, other.statement.pointer))


def _are_rivals(one: Remembered, other: Remembered) -> bool:
    if one.slot and other.slot and one.slot != other.slot:
        return False  # each key names what its value is about
    # The statements of a topic came from different notes. Those of any other note were written together.
    return one.pointer.path != other.pointer.path or one.in_topic


def _look_alikes(statements: Sequence[Remembered]) -> list[list[_Reading]]:
    """Group the distinct statements that have the same `about` and rest, and leave out the groups that are a series."""
    known_names = _known_names(statements)
    groups: dict[tuple[About, frozenset[int]], dict[int, _Reading]] = {}
    for statement in statements:
        reading = _read(statement, known_names)
        if not reading.rest:
            continue
        by_fingerprint = groups.setdefault((statement.about, reading.rest), {})
        if len(by_fingerprint) <= _SERIES:  # one more than that is enough to tell a series
            by_fingerprint.setdefault(statement.pointer.fingerprint, reading)
    return [list(group.values()) for group in groups.values() if len(group) <= _SERIES]


def _tokens(text: str) -> list[str]:
    return _TOKEN.findall(text.replace("’", "'"))


def _known_names(statements: Sequence[Remembered]) -> set[str]:
    """The words that are capitalised inside some statement, and so are names also at the start of one."""
    names: set[str] = set()
    for statement in statements:
        names.update(token for token in _tokens(statement.text)[1:] if token[0].isupper())
    return names


def _read(statement: Remembered, known_names: set[str]) -> _Reading:
    negated = False
    numbers = []
    names = []
    rest = set()
    for place, token in enumerate(_tokens(statement.text)):
        word = token.lower()
        if word == "one":  # as often a pronoun as a number
            continue
        if word in _NEGATIONS or word.endswith("'t"):
            negated = not negated
        elif word[0].isdigit() or word in NUMBERS:
            numbers.append(str(NUMBERS.get(word, word)))
        elif word in _FILLERS:
            continue
        elif _is_name(token, place, known_names):
            names.append(token)
        else:
            rest.add(cached_term(word))
    return _Reading(statement, negated=negated, numbers=tuple(numbers), names=tuple(names), rest=frozenset(rest))


def _is_name(token: str, place: int, known_names: set[str]) -> bool:
    return token[0].isupper() and (place > 0 or token in known_names)


def _difference(one: _Reading, other: _Reading) -> str | None:
    """The one thing in which two look-alikes clash. Those that differ in several are about different things."""
    same_numbers = one.numbers == other.numbers
    same_names = one.names == other.names
    if one.negated != other.negated:
        return "negation" if same_numbers and same_names else None
    if same_names and _clash(one.numbers, other.numbers):
        return "number"
    if same_numbers and _clash(one.names, other.names) and not _may_both_hold(one.statement, other.statement):
        return "name"
    return None


def _may_both_hold(one: Remembered, other: Remembered) -> bool:
    """Another name may be another person's, as in "Theo's lesson", or one more of a kind, as after "speaks"."""
    first, second = read_claim(one.text), read_claim(other.text)
    has_other_owner = bool(first.owners and second.owners) and first.owners.isdisjoint(second.owners)
    return has_other_owner or ("one of many" in first.cues and "only one" not in first.cues)


def _clash(one: tuple[str, ...], other: tuple[str, ...]) -> bool:
    """One that only adds a detail to the other does not contradict it. The same words in another order do."""
    adds_a_detail = set(one) < set(other) or set(other) < set(one)
    return one != other and not adds_a_detail
