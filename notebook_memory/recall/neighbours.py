"""The passages of a notebook that are nearest to one of its own, before and after it. This reads only the index."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from notebook_memory.index.arrays import Array
from notebook_memory.index.sign_bits import distances, sign_bits
from notebook_memory.index.snapshot import Part
from notebook_memory.index.vectors import Vectors
from notebook_memory.index.voices import ASSISTANT, NO_VOICE, voices
from notebook_memory.ranking.change.judging import Stage
from notebook_memory.ranking.change.nearness import Neighbourhood, unit_vectors, vector_of_terms
from notebook_memory.recall.contextual import Nearness
from notebook_memory.recall.shortlist import nearest_rows

_ALL_UP_TO = 256  # passages of a part
_EACH_WAY = 12  # passages of a larger part


class Member(NamedTuple):
    """One passage in an index."""

    part: Part
    row: int

    @property
    def voice(self) -> int:
        """Whose turn of a chat it is, as in `index.voices`."""
        return int(voices(self.part.segment)[self.row])

    @property
    def words(self) -> Array:
        """The words of its own text, as rows of its segment's vocabulary."""
        segment = self.part.segment
        start = segment.layout.word_start[self.row]
        return segment.words[start : start + segment.passages.own_size[self.row]]

    @property
    def terms(self) -> Array:
        """Their terms."""
        segment = self.part.segment
        terms: Array = segment.layout.terms[segment.vocabulary.term[self.words]]
        return terms


class Around(NamedTuple):
    """A passage among its neighbours, which are numbered from the earliest to the latest."""

    anchor: int
    neighbourhood: Neighbourhood
    stage: Stage
    parts: Sequence[Part]
    places: Array  # for each neighbour, its part's number and its row

    def member(self, number: int) -> Member:
        """The neighbour with this number."""
        part, row = self.places[number].tolist()
        return Member(self.parts[part], row)

    def with_anchor_first(self) -> "Around":
        """The same, as if all the others had come after the anchor."""
        order = np.argsort(np.arange(len(self.places)) != self.anchor, kind="stable")
        neighbourhood = Neighbourhood(self.neighbourhood.vectors[order])
        return self._replace(anchor=0, neighbourhood=neighbourhood, places=self.places[order])


def around(anchor: Member, allowed: dict[Part, Array], contextual: Vectors | None) -> Around:
    """Gather the neighbours among the `allowed` passages of each part. Another speaker's turns are none."""
    stage = _stage_for(anchor, contextual)
    parts = list(allowed)
    vectors, places, moments = [], [], []
    for number, part in enumerate(parts):
        rows = _rows_near(anchor, part, allowed[part] & _may_share_voice(anchor, part), stage, contextual)
        if part is anchor.part and anchor.row not in rows:
            rows = np.append(rows, anchor.row)
        vectors.append(_vectors(part, rows, stage, contextual))
        places.append(np.column_stack([np.full(len(rows), number), rows]))
        moments.append((rows, part.states.modified[part.segment.layout.note_of[rows]], part.times[rows]))
    order = np.lexsort([np.concatenate(column) for column in zip(*moments, strict=True)])
    in_order = np.concatenate(places)[order]
    own = int((in_order == (parts.index(anchor.part), anchor.row)).all(axis=1).argmax())
    return Around(own, Neighbourhood(unit_vectors(np.concatenate(vectors)[order])), stage, parts, in_order)


def _stage_for(anchor: Member, contextual: Vectors | None) -> Stage:
    if contextual and contextual.of(anchor.part, np.array([anchor.row])).any():
        return "contextual"
    return "static" if anchor.part.segment.passages.vector[anchor.row].any() else "words"


def _may_share_voice(anchor: Member, part: Part) -> Array:
    """What an assistant says is no fact about its user, and it echoes those that are."""
    of_each = voices(part.segment)
    may: Array = of_each != ASSISTANT if anchor.voice == NO_VOICE else (of_each == NO_VOICE) | (of_each == anchor.voice)
    return may


def _vectors(part: Part, rows: Array, stage: Stage, contextual: Vectors | None) -> Array:
    if stage == "contextual" and contextual:
        return contextual.of(part, rows)
    if stage == "static":
        return part.segment.passages.vector.take(rows, axis=0)
    width = len(vector_of_terms(rows[:0]))
    return np.array([vector_of_terms(Member(part, row).terms) for row in rows.tolist()]).reshape(-1, width)


def _rows_near(anchor: Member, part: Part, allowed: Array, stage: Stage, contextual: Vectors | None) -> Array:
    segment = part.segment
    if segment.keywords is None or segment.bits is None or np.count_nonzero(allowed) <= _ALL_UP_TO:
        return np.flatnonzero(allowed)
    if stage == "words":
        places, present = segment.find_terms(anchor.terms)
        rows = segment.keywords.best(places[present].tolist(), 4 * _EACH_WAY)
        kept: Array = rows[allowed[rows]]
        return kept

    own = _vectors(anchor.part, np.array([anchor.row]), stage, contextual)[0].astype(np.float32)
    if stage == "contextual" and contextual:
        apart = Nearness(contextual, own).distances(part)
    else:
        apart = distances(segment.bits, sign_bits(own[None]))

    def products(rows: Array) -> Array:
        found: Array = _vectors(part, rows, stage, contextual).astype(np.float32) @ own
        return found

    is_later = part.times > anchor.part.times[anchor.row]
    return np.concatenate([nearest_rows(apart, allowed & side, products, _EACH_WAY) for side in (~is_later, is_later)])
