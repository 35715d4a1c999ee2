"""Which notes belong together. Similarity decides only that, and never which statement may go."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from notebook_memory.consolidate.stale import Mergeable
from notebook_memory.index.arrays import Array
from notebook_memory.index.words import STOP_WORDS, cached_term, words_of
from notebook_memory.models.static import SCALE, Model
from notebook_memory.notes.blocks import fingerprint

MAX_STATEMENTS = 30
MAX_CHARACTERS = 8000
MAX_ORIGINS = 150
_BLOCK = 2000  # groups compared all with all; more are first split along their main direction
_NEIGHBOURS = 8
_ABOVE_CHANCE = 0.1


_WORD = re.compile(r"[^\W\d_]{2,24}")
# Words that open many statements and name no subject.
_BLAND = STOP_WORDS | frozenset(
    "like likes use uses prefer prefers want wants has get gets new one ever never always every often now recently "
    "feel feels find finds believes mentions enjoys loves up out more over only really time "
    "under down off near between without around year years day days".split()
)


def subject_words(text: str) -> dict[int, str]:
    """The words that could name a topic, by their terms."""
    return {cached_term(word.lower()): word for word in _WORD.findall(text) if word.lower() not in _BLAND}


@dataclass
class Group:
    notes: list[Mergeable]
    statements: dict[int, int]  # fingerprint -> its row of vectors
    total: Array  # the sum of those vectors, in whole numbers, so that a second pass computes the very same
    length: int
    origins: int
    terms: set[int]
    is_topic: bool


class _Grouper:
    def __init__(self, notes: Sequence[Mergeable], model: Model | None) -> None:
        texts = {fingerprint(statement.text): statement.text for note in notes for statement in note.statements}
        self._rows = {statement: row for row, statement in enumerate(texts)}
        self._texts = list(texts.values())
        self._vectors = model.encode_small(self._texts) if model else _word_vectors(self._texts)
        self._threshold = (model.chance + _ABOVE_CHANCE if model else 0.25) * SCALE**2

    def group_of(self, note: Mergeable) -> Group:
        rows = {key: self._rows[key] for key in (fingerprint(statement.text) for statement in note.statements)}
        texts = [self._texts[row] for row in rows.values()]
        terms = {cached_term(word) for text in texts for word in words_of(text) if word not in _BLAND}
        total = self._vectors[list(rows.values())].sum(axis=0, dtype=np.int32)
        return Group([note], rows, total, sum(map(len, texts)), note.origins or 1, terms, note.origins > 0)

    def absorb(self, into: Group, other: Group) -> bool:
        new = {key: row for key, row in other.statements.items() if key not in into.statements}
        length = into.length + sum(len(self._texts[row]) for row in new.values())
        too_large = len(into.statements) + len(new) > MAX_STATEMENTS or length > MAX_CHARACTERS
        grows = new and not into.statements.keys() <= other.statements.keys()
        if (into.is_topic and other.is_topic) or (grows and too_large) or into.origins + other.origins > MAX_ORIGINS:
            return False
        into.notes += other.notes
        into.statements |= new
        into.total = into.total + self._vectors[list(new.values())].sum(axis=0, dtype=np.int32)
        into.length, into.origins, into.is_topic = length, into.origins + other.origins, into.is_topic or other.is_topic
        into.terms |= other.terms
        other.notes = []
        return True

    def fold_repeats(self, groups: list[Group]) -> bool:
        holders: dict[int, list[Group]] = {}
        changed = False
        for group in sorted(groups, key=lambda group: not group.is_topic):
            known = (holder for key in group.statements for holder in holders.get(key, ())[-3:] if holder.notes)
            if not group.is_topic and any(self.absorb(holder, group) for holder in known):
                changed = True
            else:
                for key in group.statements:
                    holders.setdefault(key, []).append(group)
        return changed

    def link(self, groups: list[Group]) -> bool:
        """Average linkage over each group's nearest neighbours, closest pair first."""
        means = np.array([group.total / len(group.statements) for group in groups], np.float32)
        changed = False
        for block in _blocks(means, np.arange(len(groups))):
            leader = {place: place for place in block.tolist()}
            for one, other in _close_pairs(
                means, block, self._threshold, np.array([groups[i].is_topic for i in block])
            ):
                while leader[one] != one:
                    one = leader[one]
                while leader[other] != other:
                    other = leader[other]
                first, second = groups[one], groups[other]
                if one == other or len(first.statements) + len(second.statements) > MAX_STATEMENTS:
                    continue
                closeness = float(first.total.astype(np.float64) @ second.total)
                is_close = closeness >= self._threshold * len(first.statements) * len(second.statements)
                if is_close and not first.terms.isdisjoint(second.terms) and self.absorb(first, second):
                    leader[other], changed = one, True
        return changed


def _word_vectors(texts: list[str]) -> Array:
    """With no model: each term gets a fixed direction of its own."""
    vectors = np.zeros((len(texts), 512), np.int8)
    for row, text in enumerate(texts):
        vector = np.zeros(512)
        for term in {cached_term(word) for word in words_of(text)}:
            vector[term % 512] += 1 if term & 512 else -1
        vectors[row] = np.rint(vector / max(float(np.linalg.norm(vector)), 1) * SCALE)
    return vectors


def _blocks(means: Array, places: Array) -> Iterator[Array]:
    if len(places) <= _BLOCK:
        yield places
        return
    sample = means[places[:: len(places) // _BLOCK]]
    sample = sample - sample.mean(axis=0)
    direction = np.linalg.eigh(sample.T @ sample)[1][:, -1]
    ordered = places[np.argsort(means[places] @ direction, kind="stable")]
    for half in np.array_split(ordered, 2):
        yield from _blocks(means, half)


def _close_pairs(means: Array, block: Array, threshold: float, is_topic: Array) -> Iterator[tuple[int, int]]:
    if len(block) < 2:
        return
    closeness = means[block] @ means[block].T
    np.fill_diagonal(closeness, -np.inf)
    closeness[np.ix_(is_topic, is_topic)] = -np.inf
    count = min(_NEIGHBOURS, len(block) - 1)
    rows = np.repeat(np.arange(len(block)), count)
    columns = np.argpartition(closeness, -count, axis=1)[:, -count:].ravel()
    values = closeness[rows, columns]
    order = np.argsort(-values, kind="stable")[: np.count_nonzero(values >= threshold)]
    yield from zip(block[rows[order]].tolist(), block[columns[order]].tolist(), strict=True)


def find_topics(notes: Sequence[Mergeable], model: Model | None) -> list[list[Mergeable]]:
    """Sets of like notes to merge, each with at most one topic note.

    Rounds go on until one changes nothing, each starting from what a next pass would find on disk.
    That is why a second pass changes nothing.
    """
    grouper = _Grouper(notes, model)
    groups = [grouper.group_of(note) for note in notes]
    while True:
        groups.sort(key=lambda group: (sorted(group.statements), group.origins))
        changed = grouper.fold_repeats(groups)
        has_room = [g for g in groups if g.notes and len(g.statements) < MAX_STATEMENTS and g.origins < MAX_ORIGINS]
        changed |= bool(has_room) and grouper.link(has_room)
        groups = [group for group in groups if group.notes]
        if not changed:
            return [group.notes for group in groups if len(group.notes) > 1]
        for group in groups:
            group.is_topic |= len(group.notes) > 1
