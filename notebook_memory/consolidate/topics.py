"""Which notes belong together. Similarity decides only that, and never which statement may go."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from notebook_memory.consolidate.meanings import SCALE, Meanings
from notebook_memory.consolidate.neighbours import close_pairs
from notebook_memory.consolidate.stale import Mergeable
from notebook_memory.consolidate.subjects import Subjects, terms_of
from notebook_memory.index.arrays import Array
from notebook_memory.index.columns import successor_key
from notebook_memory.index.labels import lead_in, note_label
from notebook_memory.notes.blocks import fingerprint
from notebook_memory.notes.replaced import tag_of
from notebook_memory.notes.statements import wording

MAX_STATEMENTS = 30
MAX_CHARACTERS = 8000
MAX_ORIGINS = 150
_MOST = 0.7  # the share of each group's statements that must have a word, for it to be the subject of both
_PER_STATEMENT = 0.01  # a topic with no such word must be closer by this much for each statement, so it stays small
_HOLDERS_TRIED = 3  # of the groups that hold a repeated statement, the latest


def find_topics(notes: Sequence[Mergeable], subjects: Subjects, meanings: Meanings) -> list[list[Mergeable]]:
    """Return the sets of like notes to merge, each with at most one topic note.

    Rounds go on until one changes nothing, each starting from what a next pass would find on disk.
    That is why a second pass changes nothing.
    """
    grouper = _Grouper(notes, subjects, meanings)
    groups = [grouper.group_of(note) for note in notes]
    while True:
        changed = grouper.run_round(groups)
        groups = [group for group in groups if not group.is_absorbed]
        merged = [group for group in groups if len(group.notes) > 1]
        if not changed:
            return [group.notes for group in merged]
        for group in merged:
            group.is_topic = True


def distinct_texts(notes: Iterable[Mergeable]) -> dict[str, str]:
    """Return for each wording the text that a merge would keep, so that a second pass reads the very same."""
    stated = ((not note.is_topic, min(one.stamps).at, one.text) for note in notes for one in note.statements)
    return {wording(text): text for *_, text in sorted(stated, reverse=True)}


def lead_in_of(note: Mergeable) -> str:
    """Return what the index has the encoder read before each statement of this note's topic."""
    return lead_in(note_label(None, note.likeness.fields))


def texts_to_encode(notes: Sequence[Mergeable]) -> list[str]:
    """Return what the encoder reads to group these like notes."""
    shared = lead_in_of(notes[0])
    return [shared + text for text in distinct_texts(notes).values()]


@dataclass
class _Group:
    """Notes that would make one topic. Each starts as one note, and grows by absorbing others."""

    notes: list[Mergeable]
    statements: dict[str, int]  # wording -> its row of vectors
    total: Array  # the sum of those vectors, in whole numbers, so that a second pass computes the very same
    length: int  # of the statements, in characters
    origins: int
    terms: Counter[str]  # how many of the statements have each
    subjects: tuple[str, ...]  # the terms that most of them have
    known_as: set[str]  # the keys by which a replaced statement may name one of these as its successor
    successors: set[str]  # the keys that its own replaced statements name
    is_topic: bool

    @property
    def is_absorbed(self) -> bool:
        """Whether its notes have gone to another group."""
        return not self.notes

    @property
    def has_room(self) -> bool:
        """Whether it could take in one more statement from one more note."""
        return not self.is_absorbed and len(self.statements) < MAX_STATEMENTS and self.origins < MAX_ORIGINS


class _Grouper:
    """Holds the text and the vector of each distinct statement, and joins groups by them."""

    def __init__(self, notes: Sequence[Mergeable], subjects: Subjects, meanings: Meanings) -> None:
        texts = distinct_texts(notes)
        self._rows = {key: row for row, key in enumerate(texts)}
        self._texts = list(texts.values())
        shared = lead_in_of(notes[0])
        people = [subjects.people_in(text) for text in self._texts]
        self._vectors = meanings.of_statements(self._texts, shared, people)
        self._meanings = meanings
        self._limits = meanings.limits
        of_scope = terms_of(shared)
        self._terms: list[tuple[str, ...]] = []  # by row
        spellings: set[tuple[str, str]] = set()
        for text in self._texts:
            words = subjects.terms_in(text)
            self._terms.append(tuple(words.keys() - of_scope))
            spellings.update(words.items())
        self._word_for = dict(sorted(spellings, reverse=True))

    def group_of(self, note: Mergeable) -> _Group:
        """Return a group of this note alone."""
        keys = [wording(statement.text) for statement in note.statements]
        statements = {key: self._rows[key] for key in keys}
        tags = [tag_of(fingerprint(statement.text)) for statement in note.statements]
        named = (statement.replaced_by for statement in note.statements if statement.replaced_by)
        terms = Counter(self._terms_of(statements.values()))
        return _Group(
            notes=[note],
            statements=statements,
            total=self._total_of(statements.values()),
            length=self._length_of(statements.values()),
            origins=note.origins,
            terms=terms,
            subjects=_in_most(terms, len(statements)),
            known_as={successor_key(note.path, tag) for tag in (None, *tags)},
            successors={successor_key(one.path, one.tag) for one in named},
            is_topic=note.is_topic,
        )

    def run_round(self, groups: list[_Group]) -> bool:
        """Join the groups that repeat or replace a statement, then those that are close. Return whether any moved."""
        groups.sort(key=lambda group: (sorted(group.statements), group.origins))  # by content, never by path
        folded = self._fold_repeats(groups)
        followed = self._join_successors(groups)
        linked = self._link([group for group in groups if group.has_room])
        return folded or followed or linked

    def _fold_repeats(self, groups: list[_Group]) -> bool:
        """Put each group into one that has a statement of it already, topics first. Return whether any moved."""
        holders: dict[str, list[_Group]] = {}  # by wording
        changed = False
        for group in sorted(groups, key=lambda group: not group.is_topic):
            if not group.is_topic and self._join_a_holder(group, holders):
                changed = True
                continue
            for key in group.statements:
                holders.setdefault(key, []).append(group)
        return changed

    def _join_a_holder(self, group: _Group, holders: dict[str, list[_Group]]) -> bool:
        for key in group.statements:
            for holder in holders.get(key, [])[-_HOLDERS_TRIED:]:
                if not holder.is_absorbed and self._absorb(holder, group):
                    return True
        return False

    def _join_successors(self, groups: list[_Group]) -> bool:
        """Put replaced statements with those that replaced them, however they differ. Return whether any moved."""
        places = {key: place for place, group in enumerate(groups) if not group.is_absorbed for key in group.known_as}
        named = [(place, key) for place, group in enumerate(groups) for key in sorted(group.successors & places.keys())]
        absorbed_by: dict[int, int] = {}
        for place, key in named:
            first = _present_place(places[key], absorbed_by)
            second = _present_place(place, absorbed_by)
            if first != second and not groups[second].is_absorbed and self._absorb(groups[first], groups[second]):
                absorbed_by[second] = first
        return bool(absorbed_by)

    def _link(self, groups: list[_Group]) -> bool:
        """Join groups by average linkage over their nearest neighbours, closest first. Return whether any moved."""
        if not groups:
            return False
        means = np.array([group.total / len(group.statements) for group in groups], np.float32)
        are_topics = np.array([group.is_topic for group in groups])
        absorbed_by: dict[int, int] = {}  # by places in `groups`
        for one, other in close_pairs(means, self._limits.with_a_word * SCALE**2, kept_apart=are_topics):
            first = _present_place(one, absorbed_by)
            second = _present_place(other, absorbed_by)
            if first == second or not self._belong_together(groups[first], groups[second]):
                continue
            if self._absorb(groups[first], groups[second]):
                absorbed_by[second] = first
        return bool(absorbed_by)

    def _belong_together(self, first: _Group, second: _Group) -> bool:
        """They fit into one topic, and their statements are close on average. With a subject, less close will do."""
        size = len(first.statements) + len(second.statements)
        if size > MAX_STATEMENTS:
            return False
        pairs = len(first.statements) * len(second.statements)
        cosine = float(first.total.astype(np.float64) @ second.total) / pairs / SCALE**2
        if cosine >= self._limits.without + _PER_STATEMENT * (size - 2):
            return True
        if cosine < self._limits.with_a_word:
            return False
        for term in set(first.subjects).intersection(second.subjects):
            word = self._meanings.of_phrase(self._word_for[term])
            if not word.any():
                return True  # no model reads it, so having it must do
            if cosine + min(_cosine_with(first, word), _cosine_with(second, word)) >= self._limits.tie:
                return True
        return False

    def _absorb(self, into: _Group, other: _Group) -> bool:
        """Move the notes of `other` into `into`, unless that breaks a limit. Return whether they moved."""
        if into.is_topic and other.is_topic:
            return False
        if into.origins + other.origins > MAX_ORIGINS:
            return False
        new = {key: row for key, row in other.statements.items() if key not in into.statements}
        length = into.length + self._length_of(new.values())
        too_large = len(into.statements) + len(new) > MAX_STATEMENTS or length > MAX_CHARACTERS
        # Where one has all statements of the other, the result is no larger than what is there already.
        grows = bool(new) and not into.statements.keys() <= other.statements.keys()
        if grows and too_large:
            return False

        into.notes += other.notes
        into.statements |= new
        into.total = into.total + self._total_of(new.values())
        into.length = length
        into.origins += other.origins
        into.terms.update(self._terms_of(new.values()))
        into.subjects = _in_most(into.terms, len(into.statements))
        into.known_as |= other.known_as
        into.successors |= other.successors
        into.is_topic |= other.is_topic
        other.notes = []
        return True

    def _total_of(self, rows: Iterable[int]) -> Array:
        total: Array = self._vectors[list(rows)].sum(axis=0, dtype=np.int32)
        return total

    def _terms_of(self, rows: Iterable[int]) -> Iterable[str]:
        return chain.from_iterable(self._terms[row] for row in rows)

    def _length_of(self, rows: Iterable[int]) -> int:
        return sum(len(self._texts[row]) for row in rows)


def _in_most(terms: Counter[str], statements: int) -> tuple[str, ...]:
    least = _MOST * statements
    return tuple([term for term, having in terms.items() if having >= least])


def _cosine_with(group: _Group, word: Array) -> float:
    """The mean over the group's statements."""
    return float(word @ group.total) / len(group.statements) / SCALE


def _present_place(place: int, absorbed_by: dict[int, int]) -> int:
    """The place of the group that by now has the notes which started at `place`."""
    while place in absorbed_by:
        place = absorbed_by[place]
    return place
