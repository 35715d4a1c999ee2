"""What an agent should know, within a budget of tokens."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from notebook_memory.errors import InvalidInput
from notebook_memory.ranking.scoring import Score
from notebook_memory.reading.filters import Filters
from notebook_memory.reading.healing import healing
from notebook_memory.reading.notices import notices_of
from notebook_memory.reading.view import View
from notebook_memory.recall.overview import overview, pinned_statements, whole_statement
from notebook_memory.recall.prompt import describe, estimate_tokens, fenced
from notebook_memory.recall.query import MAX_LIMIT, Query
from notebook_memory.recall.search import find
from notebook_memory.results import Hit, Match

MAX_TOKENS = 200_000
_TOKENS_PER_HIT = 20  # at the least, so the budget says how many hits could be of use
_LEAST_HITS = 20
_RELEVANT_SHARE = 0.35  # of the best hit's relevance
_NEAR_MISSES = 2
_NEAR_MISS_COVERAGE = 0.25  # of the question's words; a passage with less is not worth a mention

CountTokens = Callable[[str], int]


@dataclass(frozen=True)
class Context:
    """Text for a prompt.

    Attributes:
        text: The statements with their sources, between `<memory>` tags that no note can close.
        tokens: What `text` costs, which is never over the budget.
        hits: The statements that are in it.
        left_out: How many more there were.
        match: How well the notes answer the question, as in `SearchResult`; None for an overview.
        notices: What was skipped, mended or done with a lesser model, and what to do about it.
    """

    text: str
    tokens: int
    hits: list[Hit]
    left_out: int
    match: Match | None
    notices: list[str]


class _Offer(NamedTuple):
    """The statements that could go into a context, best first."""

    hits: list[Hit]
    more: int  # statements that were not even offered
    match: Match | None
    notices: list[str]


def context(
    views: Sequence[View], question: str | None, tokens: int, filters: Filters, count: CountTokens | None = None
) -> Context:
    """Pinned statements first, then those that answer the question or, with none, an overview."""
    if not isinstance(tokens, int) or not 0 < tokens <= MAX_TOKENS:
        raise InvalidInput(f"tokens must be a whole number from 1 to {MAX_TOKENS}")
    wanted = max(_LEAST_HITS, tokens // _TOKENS_PER_HIT)
    if question and question.strip():
        offer = _for_question(views, Query(question, limit=min(wanted, MAX_LIMIT), filters=filters))
    else:
        offer = healing(views, lambda: _for_no_question(views, filters, wanted))
    pinned = healing(views, lambda: pinned_statements(views, filters))

    each_once: dict[tuple[str, int, str], Hit] = {}
    for hit in pinned + offer.hits:
        each_once.setdefault((hit.path, hit.line, hit.text), hit)
    notices = offer.notices + [notice for view in views for notice in view.told]
    return _fitted(offer._replace(hits=list(each_once.values()), notices=notices), tokens, count or estimate_tokens)


def _for_question(views: Sequence[View], query: Query) -> _Offer:
    findings = find(views, query)
    if findings.judgement.match == "none":
        near = [one.hit for one in findings.found[:_NEAR_MISSES] if one.coverage >= _NEAR_MISS_COVERAGE]
        hits = [replace(hit, text=f"Near miss, not an answer: {hit.text}") for hit in near]
    else:
        floor = Score(identifiers=0, relevance=_RELEVANT_SHARE * max(findings.found[0].score.relevance, 0))
        relevant = [one for one in findings.found if one.score >= floor]
        hits = [one.view.hit(one.loaded, whole_statement(one.passage), one.hit.score) for one in relevant]
    return _Offer(hits, more=0, match=findings.judgement.match, notices=findings.notices)


def _for_no_question(views: Sequence[View], filters: Filters, wanted: int) -> _Offer:
    notices = [notice for view in views for notice in notices_of(view, view.snapshot())]
    hits, more = overview(views, filters, wanted)
    return _Offer(hits, more=more, match=None, notices=notices)


def _left_out(offer: _Offer, kept: list[Hit]) -> int:
    return len(offer.hits) - len(kept) + offer.more


def _render(offer: _Offer, kept: list[Hit]) -> str:
    lines = [describe(hit) for hit in kept]
    if offer.match == "none":
        lines.append("Nothing is recorded about this.")
    elif not offer.hits:
        lines.append("No notes yet.")
    if left_out := _left_out(offer, kept):
        lines.append(f"{left_out} more left out; search for them.")
    return fenced(lines)


def _fitted(offer: _Offer, tokens: int, count: CountTokens) -> Context:
    """Take each statement that still fits, whole."""
    kept: list[Hit] = []
    room = tokens - count(_render(offer, []))
    for hit in offer.hits:
        cost = count(describe(hit) + "\n")
        if cost <= room:
            kept.append(hit)
            room -= cost
    while kept and count(_render(offer, kept)) > tokens:  # a tokenizer's counts need not add up
        kept.pop()

    text = _render(offer, kept)
    notices = list(dict.fromkeys(offer.notices))
    if count(text) > tokens:
        text = ""
        notices.append(f"{tokens} tokens hold no context at all; ask for 100 or more")
    return Context(
        text=text, tokens=count(text), hits=kept, left_out=_left_out(offer, kept), match=offer.match, notices=notices
    )
