"""The first stage of a search: from the indexes to the evidence on the passages that are worth scoring."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from notebook_memory.index.snapshot import Part, Snapshot
from notebook_memory.ranking import pool
from notebook_memory.ranking.evidence import Evidence
from notebook_memory.ranking.periods import Mention
from notebook_memory.reading.view import View
from notebook_memory.reading.visibility import allowed_passages
from notebook_memory.recall.asking import rarity_of, read_question
from notebook_memory.recall.measuring import measure
from notebook_memory.recall.named_times import mentions_of, with_dates_matched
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
    any_view = searched[0].view  # they all have one model, and the caller's zone
    question = read_question(query.text, parts, any_view.index.choice.model, any_view.now, any_view.zone)
    if not len(question.terms):
        return None

    shortlister = Shortlister(question, count=max(_LEAST_BY_WORDS, query.depth * 3 // 2))
    pools = []
    mentions: list[Sequence[Mention]] = []
    for number, (view, part) in enumerate(searched):
        rows = shortlister.pick(part, allowed_passages(view, part, query.filters))
        if not len(rows):
            continue
        pools.append(measure(number, part, rows, question))
        if question.periods:
            mentions += mentions_of(view, part, pools[-1], question.zone)
    if not pools:
        return None
    measured = with_dates_matched(pool.joined(pools), question, mentions)
    return Candidates(Evidence(question, measured, partial(rarity_of, parts), mentions), searched)
