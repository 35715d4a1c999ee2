"""The candidates of a search as one table of plain measurements. `recall/measuring.py` fills it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from notebook_memory.index.arrays import Array

# The values of `Pool.named`, from the weakest.
NOT_NAMED, BY_TITLE, BY_FILE_NAME = range(3)


class Pool(NamedTuple):
    """One row for each candidate, in the order of `part` and then `passage`.

    A column that is "per term" has a value for each of the question's terms.
    """

    part: Array  # which of the searched parts it is in
    passage: Array  # its row there
    section: Array  # a number that the passages of one section share, and that never falls from row to row
    note: Array  # a number that the passages of one note share
    named: Array  # whether the whole question is its note's title, alias or file name
    wording: Array  # a number that passages share if they say the same in the same words
    size: Array  # how many words it has
    own_size: Array  # how many of those are its own text; those of its title, headings and tags follow
    section_size: Array
    time: Array  # when it was stated, in seconds
    saved_at: Array  # when its file was saved
    flags: Array  # as in `index.columns`
    speaker: Array
    importance: Array
    own_project: Array  # whether its note is that of the project which the search is bound to
    cosine: Array  # of its static vector with the question's; 0 where either has none
    contextual: Array  # the same for their contextual vectors
    counts: Array  # per term: how often it has the term
    section_counts: Array  # per term: how often its section has it
    label_counts: Array  # per term: how often its title, headings, tags or key have it
    likeness: Array  # per term: from 0 to 1 for its most similar word, where 1 is the term itself
    pairs: Array  # the rarity of the terms that are neighbours both in the question and here
    terms: Array  # not by row: every candidate's terms, one candidate after the other


def rows_in(pool: Pool, keep: Array) -> Pool:
    """The pool with only the rows that the mask keeps."""
    columns = {name: column[keep] for name, column in pool._asdict().items() if name != "terms"}
    return Pool(**columns, terms=pool.terms[np.repeat(keep, pool.size)])


def joined(pools: Sequence[Pool]) -> Pool:
    """The rows of all the pools, in order."""
    if len(pools) == 1:
        return pools[0]
    return Pool._make(map(np.concatenate, zip(*pools, strict=True)))
