"""From the indexes to the evidence on the passages that are worth scoring."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from notebook_memory.index.snapshot import Part, Snapshot
from notebook_memory.index.vectors import Vectors
from notebook_memory.ranking import pool
from notebook_memory.ranking.evidence import Evidence
from notebook_memory.ranking.periods import Mention
from notebook_memory.reading.projects import own_notes
from notebook_memory.reading.view import View
from notebook_memory.reading.visibility import allowed_passages
from notebook_memory.recall.asking import rarity_of, read_question
from notebook_memory.recall.contextual import Nearness, question_vector
from notebook_memory.recall.keys_past import KeysPast
from notebook_memory.recall.measuring import measure
from notebook_memory.recall.named_times import mentions_of, with_dates_matched
from notebook_memory.recall.query import Query
from notebook_memory.recall.shortlist import Shortlister
from notebook_memory.recall.times_held import times_held

_LEAST_BY_WORDS = 80  # candidates in each part


class Searched(NamedTuple):
    """One notebook of a search, with its index."""

    view: View
    snapshot: Snapshot
    vectors: Vectors | None = None  # the contextual ones, unless they are turned off
    past: Sequence[KeysPast] = ()  # the former values of its keys, where those are searched too


class SearchedPart(NamedTuple):
    """One part of such an index."""

    view: View
    part: Part
    past: KeysPast | None = None  # where the part is that of its keys' former values


class Candidates(NamedTuple):
    """The evidence, and the parts that the numbers in its `pool.part` stand for."""

    evidence: Evidence
    parts: list[SearchedPart]


def find_candidates(notebooks: Sequence[Searched], query: Query) -> Candidates | None:
    """None where there is nothing to score. Only passages that the caller may see and the filters allow are taken."""
    searched = [SearchedPart(one.view, part) for one in notebooks for part in one.snapshot.parts]
    if not searched:
        return None
    searched += [SearchedPart(one.view, past.part, past) for one in notebooks for past in one.past]
    parts = [one.part for one in searched]
    own_view = notebooks[0].view  # they all have the same models, and the caller's zone
    question = read_question(query.text, parts, own_view.index.choice.model, own_view.now, own_view.zone)
    if not len(question.terms):
        return None
    asked = question_vector(own_view, question.topic, [one.vectors for one in notebooks], query.progress)
    nearness_in = {one.view: Nearness(one.vectors, asked) for one in notebooks if one.vectors and asked is not None}

    count = max(_LEAST_BY_WORDS, query.depth * 3 // 2)
    pools = []
    mentions: list[Sequence[Mention]] = []
    for number, (view, part, past) in enumerate(searched):
        nearness = nearness_in.get(view)
        allowed = allowed_passages(view, part, query.filters)
        rows = Shortlister(question, part, nearness, count=count).pick(
            allowed & past.allowed(query) if past else allowed
        )
        if not len(rows):
            continue
        pools.append(measure(number, part, rows, question, nearness=nearness, own=own_notes(view, part)))
        if question.periods:
            named = mentions_of(view, part, pools[-1], question.zone)
            held = times_held(view, part, past, pools[-1], question)
            mentions += ([*own, *more] for own, more in zip(named, held, strict=True))
    if not pools:
        return None
    measured = with_dates_matched(pool.joined(pools), question, mentions)
    return Candidates(Evidence(question, measured, partial(rarity_of, parts), mentions), searched)
