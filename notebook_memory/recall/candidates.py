"""The first stage of a search: from the indexes to the evidence on the passages that are worth scoring."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from notebook_memory.index.snapshot import Part, Snapshot
from notebook_memory.ranking import pool
from notebook_memory.ranking.evidence import Evidence
from notebook_memory.reading.view import View
from notebook_memory.reading.visibility import allowed_passages
from notebook_memory.recall.asking import rarity_of, read_question
from notebook_memory.recall.measuring import measure
from notebook_memory.recall.query import Query
from notebook_memory.recall.shortlist import Shortlister

_LEAST_BY_WORDS = 80  # candidates in each part


class Searched(NamedTuple):
    """One notebook of a search, with its index."""

    view: View
    snapshot: Snapshot


class SearchedPart(NamedTuple):
    """One part of such an index."""

    view: View
    part: Part


class Candidates(NamedTuple):
    """The evidence, and the parts that the numbers in its `pool.part` stand for."""

    evidence: Evidence
    parts: list[SearchedPart]


def find_candidates(notebooks: Sequence[Searched], query: Query) -> Candidates | None:
    """None where there is nothing to score. Only passages that the caller may see and the filters allow are taken."""
    searched = [SearchedPart(view, part) for view, snapshot in notebooks for part in snapshot.parts]
    if not searched:
        return None
    parts = [one.part for one in searched]
    any_view = searched[0].view  # they all have one model
    question = read_question(query.text, parts, any_view.index.choice.model, any_view.now)
    if not len(question.terms):
        return None

    shortlister = Shortlister(question, count=max(_LEAST_BY_WORDS, query.depth * 3 // 2))
    pools = []
    for number, (view, part) in enumerate(searched):
        rows = shortlister.pick(part, allowed_passages(view, part, query.filters))
        if len(rows):
            pools.append(measure(number, part, rows, question))
    if not pools:
        return None
    return Candidates(Evidence(question, pool.joined(pools), partial(rarity_of, parts)), searched)
