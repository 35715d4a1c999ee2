"""A question that is a note's name or title asks for that note, however many others use the same words."""

import numpy as np

from notebook_memory.index.arrays import Array, distinct, spans
from notebook_memory.index.words import name_number
from notebook_memory.ranking import pool
from notebook_memory.ranking.evidence import Evidence
from notebook_memory.reading.filters import Filters
from notebook_memory.reading.visibility import allowed_passages
from notebook_memory.recall.candidates import Candidates, SearchedPart
from notebook_memory.recall.measuring import measure

_MAX_NOTES = 20  # in each part, for a name that very many notes have, such as "index"


def with_named_notes(candidates: Candidates, filters: Filters) -> Candidates:
    """The candidates, with a passage of each note that the question names and that the shortlist passed over."""
    evidence = candidates.evidence
    name = np.uint64(name_number(evidence.question.text))
    named = [_first_passages(searched, name, filters) for searched in candidates.parts]
    if not any(map(len, named)):
        return candidates

    pools = []
    for number, (searched, more) in enumerate(zip(candidates.parts, named, strict=True)):
        rows = distinct(np.concatenate([evidence.pool.passage[evidence.pool.part == number], more]))
        if len(rows):
            pools.append(measure(number, searched.part, rows, evidence.question))
    if sum(len(one.passage) for one in pools) == len(evidence.pool.passage):
        return candidates
    return candidates._replace(evidence=Evidence(evidence.question, pool.joined(pools), evidence.rarity_of))


def _first_passages(searched: SearchedPart, name: np.uint64, filters: Filters) -> Array:
    """Of each note with this name or title, the first passage that the caller may see and the filters allow."""
    segment = searched.part.segment
    notes = np.concatenate([np.flatnonzero(segment.notes.name == name), np.flatnonzero(segment.notes.title == name)])
    if not len(notes):
        return notes
    rows = spans(segment.layout.note_start[notes], segment.notes.size[notes])
    rows = rows[allowed_passages(searched.view, searched.part, filters)[rows]]
    opens_note = np.diff(segment.layout.note_of[rows], prepend=-1) != 0
    first: Array = rows[opens_note][:_MAX_NOTES]
    return first
