"""Which notes belong together. Similarity decides only that, and never which statement may go."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from notebook_memory.consolidate.neighbours import close_pairs
from notebook_memory.consolidate.stale import Mergeable
from notebook_memory.index.arrays import Array
from notebook_memory.index.words import STOP_WORDS, cached_term, words_of
from notebook_memory.models.static import SCALE, Model
from notebook_memory.notes.statements import wording

MAX_STATEMENTS = 30
MAX_CHARACTERS = 8000
MAX_ORIGINS = 150
# Words that open many statements and name no subject.
BLAND_WORDS = STOP_WORDS | frozenset(
    "like likes use uses prefer prefers want wants has get gets new one ever never always every often now recently "
    "feel feels find finds believes mentions enjoys loves up out more over only really time "
    "under down off near between without around year years day days".split()
)
_ABOVE_CHANCE = 0.1  # by how much the mean cosine of two groups must pass that of unrelated words
_MIN_COSINE_WITHOUT_MODEL = 0.25
_DIM_WITHOUT_MODEL = 512
_HOLDERS_TRIED = 3  # of the groups that hold a repeated statement, the latest


def find_topics(notes: Sequence[Mergeable], model: Model | None) -> list[list[Mergeable]]:
    """Return the sets of like notes to merge, each with at most one topic note.

    Rounds go on until one changes nothing, each starting from what a next pass would find on disk.
    That is why a second pass changes nothing.
    """
    grouper = _Grouper(notes, model)
    groups = [grouper.group_of(note) for note in notes]
    while True:
        changed = grouper.run_round(groups)
        groups = [group for group in groups if not group.is_absorbed]
        merged = [group for group in groups if len(group.notes) > 1]
        if not changed:
            return [group.notes for group in merged]
        for group in merged:
            group.is_topic = True


@dataclass
class _Group:
    """Notes that would make one topic. Each starts as one note, and grows by absorbing others."""

    notes: list[Mergeable]
    statements: dict[str, int]  # wording -> its row of vectors
    total: Array  # the sum of those vectors, in whole numbers, so that a second pass computes the very same
    length: int  # of the statements, in characters
    origins: int
    terms: set[int]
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

    def __init__(self, notes: Sequence[Mergeable], model: Model | None) -> None:
        texts = {}
        for note in notes:
            for statement in note.statements:
                texts[wording(statement.text)] = statement.text
        self._rows = {key: row for row, key in enumerate(texts)}
        self._texts = list(texts.values())
        if model:
            self._vectors = model.encode_small(self._texts)
            unread = np.flatnonzero(~self._vectors.any(axis=1))  # in a script that the model does not know
            self._vectors[unread] = _word_vectors([self._texts[row] for row in unread], model.dim)
            min_cosine = model.chance + _ABOVE_CHANCE
        else:
            self._vectors = _word_vectors(self._texts, _DIM_WITHOUT_MODEL)
            min_cosine = _MIN_COSINE_WITHOUT_MODEL
        self._threshold = min_cosine * SCALE**2  # as a dot product of two vectors

    def group_of(self, note: Mergeable) -> _Group:
        """Return a group of this note alone."""
        keys = [wording(statement.text) for statement in note.statements]
        statements = {key: self._rows[key] for key in keys}
        terms: set[int] = set()
        for row in statements.values():
            terms.update(cached_term(word) for word in words_of(self._texts[row]) if word not in BLAND_WORDS)
        return _Group(
            notes=[note],
            statements=statements,
            total=self._total_of(statements.values()),
            length=self._length_of(statements.values()),
            origins=note.origins,
            terms=terms,
            is_topic=note.is_topic,
        )

    def run_round(self, groups: list[_Group]) -> bool:
        """Sort the groups, join those that repeat a statement, then those that are close. Return whether any moved."""
        groups.sort(key=lambda group: (sorted(group.statements), group.origins))  # by content, never by path
        folded = self._fold_repeats(groups)
        linked = self._link([group for group in groups if group.has_room])
        return folded or linked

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

    def _link(self, groups: list[_Group]) -> bool:
        """Join groups by average linkage over their nearest neighbours, closest first. Return whether any moved."""
        if not groups:
            return False
        means = np.array([group.total / len(group.statements) for group in groups], np.float32)
        are_topics = np.array([group.is_topic for group in groups])
        absorbed_by: dict[int, int] = {}  # by places in `groups`
        for one, other in close_pairs(means, self._threshold, kept_apart=are_topics):
            first = _present_place(one, absorbed_by)
            second = _present_place(other, absorbed_by)
            if first == second or not self._belong_together(groups[first], groups[second]):
                continue
            if self._absorb(groups[first], groups[second]):
                absorbed_by[second] = first
        return bool(absorbed_by)

    def _belong_together(self, first: _Group, second: _Group) -> bool:
        """They fit into one topic, their statements are close on average, and they have a word in common."""
        if len(first.statements) + len(second.statements) > MAX_STATEMENTS:
            return False
        closeness_of_all_pairs = float(first.total.astype(np.float64) @ second.total)
        is_close = closeness_of_all_pairs >= self._threshold * len(first.statements) * len(second.statements)
        return is_close and not first.terms.isdisjoint(second.terms)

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
        into.terms |= other.terms
        into.is_topic |= other.is_topic
        other.notes = []
        return True

    def _total_of(self, rows: Iterable[int]) -> Array:
        total: Array = self._vectors[list(rows)].sum(axis=0, dtype=np.int32)
        return total

    def _length_of(self, rows: Iterable[int]) -> int:
        return sum(len(self._texts[row]) for row in rows)


def _present_place(place: int, absorbed_by: dict[int, int]) -> int:
    """The place of the group that by now has the notes which started at `place`."""
    while place in absorbed_by:
        place = absorbed_by[place]
    return place


def _word_vectors(texts: list[str], dim: int) -> Array:
    """Where there is no model to ask: each term gets a fixed direction of its own."""
    vectors = np.zeros((len(texts), dim), np.int8)
    for row, text in enumerate(texts):
        vector = np.zeros(dim)
        for term in {cached_term(word) for word in words_of(text)}:
            sign = 1 if term // dim % 2 else -1
            vector[term % dim] += sign
        length = max(float(np.linalg.norm(vector)), 1)
        vectors[row] = np.rint(vector / length * SCALE)
    return vectors
