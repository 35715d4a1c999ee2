"""What an agent should know, within a budget of tokens."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from notebook_memory.errors import InvalidInput
from notebook_memory.notes.statements import wording
from notebook_memory.reading.filters import Filters
from notebook_memory.reading.healing import healing
from notebook_memory.reading.notices import notices_of
from notebook_memory.reading.view import View
from notebook_memory.recall.overview import (
    Statements,
    confirmed_before_guessed_successors,
    overview,
    pinned_statements,
    whole_statement,
)
from notebook_memory.recall.overview_guesses import with_likely_successors
from notebook_memory.recall.prompt import caveat, describe, estimate_tokens, fenced, subject_of
from notebook_memory.recall.query import MAX_LIMIT, Query
from notebook_memory.recall.search import find
from notebook_memory.recall.verify import Found
from notebook_memory.results import Hit, Match

MAX_TOKENS = 200_000
_TOKENS_PER_HIT = 20  # at the least, so the budget says how many hits could be of use
_LEAST_HITS = 20
_ANSWERS_SHARE = 0.5  # of the budget, which pinned notes cannot take from the answers to a question

CountTokens = Callable[[str], int]
_Identity = tuple[str, int, str]  # a statement's path, line and text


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
    """The statements that could go into a context."""

    statements: Statements
    more: int  # statements that were not even offered
    match: Match | None
    notices: list[str]


def context(
    views: Sequence[View],
    question: str | None,
    tokens: int,
    filters: Filters,
    count: CountTokens | None = None,
    *,
    deep: bool = False,
    outdated: bool = False,
) -> Context:
    """Pinned statements first, then those that answer the question or, with none, an overview."""
    if not isinstance(tokens, int) or not 0 < tokens <= MAX_TOKENS:
        raise InvalidInput(f"tokens must be a whole number from 1 to {MAX_TOKENS}")
    if not isinstance(question, str | None):
        raise InvalidInput("the question must be text, or None for an overview")
    wanted = max(_LEAST_HITS, tokens // _TOKENS_PER_HIT)
    if question and question.strip():
        query = Query(
            question, limit=min(wanted, MAX_LIMIT), filters=filters, deep=deep, trim="related", from_caller=True
        )
        offer = _for_question(views, query._replace(outdated=outdated))
    else:
        offer = healing(views, lambda: _for_no_question(views, filters, wanted, outdated=outdated))
    any_kind = filters._replace(but_kind=None)  # a pin outweighs that
    pinned = healing(views, lambda: with_likely_successors(views, pinned_statements(views, any_kind), any_kind))
    notices = offer.notices + [notice for view in views for notice in view.told]
    return _fitted(pinned, offer._replace(notices=notices), tokens, count or estimate_tokens)


def _for_question(views: Sequence[View], query: Query) -> _Offer:
    findings = find(views, query)
    found = [one for one in findings.found if not one.is_repeat]
    hits = [_with_whole_statement(one) for one in found]
    statements = Statements(shown=hits, preferred=confirmed_before_guessed_successors(hits))
    return _Offer(statements, more=0, match=findings.judgement.match, notices=findings.notices)


def _with_whole_statement(one: Found) -> Hit:
    whole = whole_statement(one.passage)
    return replace(one.hit, line=whole.line, end_line=whole.end_line, text=whole.text)


def _for_no_question(views: Sequence[View], filters: Filters, wanted: int, *, outdated: bool) -> _Offer:
    notices = [notice for view in views for notice in notices_of(view, view.snapshot())]
    if filters.as_of:
        notices.append("an overview of the past lacks the former values of keys; ask a question to get those too")
    statements, more = overview(views, filters, wanted, outdated=outdated)
    return _Offer(with_likely_successors(views, statements, filters), more=more, match=None, notices=notices)


def _identity(hit: Hit) -> _Identity:
    return hit.path, hit.line, hit.text


class _Budget:
    """Takes statements, each whole and only once, for as long as there is room."""

    def __init__(self, room: int, count: CountTokens) -> None:
        self.room = room
        self.taken: dict[_Identity, None] = {}  # in the order of taking
        self._count = count

    def cost(self, hit: Hit) -> int:
        return self._count(describe(hit) + "\n")

    def take(self, hits: Sequence[Hit], *, leaving: int = 0) -> None:
        for hit in hits:
            if _identity(hit) not in self.taken and (cost := self.cost(hit)) <= self.room - leaving:
                self.taken[_identity(hit)] = None
                self.room -= cost


def _share_out(budget: _Budget, pinned: list[Hit], offer: _Offer) -> None:
    """Pinned statements go first, unless they are so many that the best answers might not fit after them."""
    offered = offer.statements.preferred
    for_pinned = int(budget.room * (1 - _ANSWERS_SHARE))
    if offer.match in ("strong", "weak") and sum(map(budget.cost, pinned)) > for_pinned:
        budget.take(offered[:1])
        budget.take(offered[1:], leaving=for_pinned)
    budget.take(pinned)
    budget.take(offered)


def _render(kept: list[Hit], left_out: int, offer: _Offer) -> str:
    lines = [describe(hit) for hit in kept]
    offered = set(map(_identity, offer.statements.shown))
    first_offered = next((at for at, hit in enumerate(kept) if _identity(hit) in offered), len(kept))
    if remark := caveat(offer.match, has_hits=first_offered < len(kept)):
        # It stands below the pinned statements, which it is not about.
        lines.insert(first_offered, f"The notes above are pinned. {remark}" if first_offered else remark)
    elif not kept and not left_out:
        lines.append("No notes yet.")
    if left_out:
        lines.append(f"{left_out} more left out; search for them.")
    return fenced(lines)


def _each_fact_once(shown: dict[_Identity, Hit], pinned: set[_Identity]) -> dict[_Identity, Hit]:
    """What is pinned for every project need not be said again for one, unless that one is surer."""

    def saying(hit: Hit) -> tuple[object, ...]:
        return wording(hit.text), subject_of(hit), hit.applies_to

    general = {saying(hit): hit for hit in map(shown.__getitem__, pinned) if not hit.project and not hit.outdated}

    def is_repeat(hit: Hit) -> bool:
        other = general.get(saying(hit)) if hit.project and general else None
        return other is not None and not hit.key and other.confirmed >= hit.confirmed

    return {identity: hit for identity, hit in shown.items() if not is_repeat(hit)}


def _fitted(pinned: Statements, offer: _Offer, tokens: int, count: CountTokens) -> Context:
    """Take the preferred statements that fit, and show them in their own order."""
    shown: dict[_Identity, Hit] = {}
    for hit in pinned.shown + offer.statements.shown:
        if hit.outdated or _identity(hit) not in shown:  # a pinned statement keeps its place, and gets the label
            shown[_identity(hit)] = hit
    shown = _each_fact_once(shown, set(map(_identity, pinned.shown)))
    total = len(shown) + offer.more
    preferred = [hit for hit in offer.statements.preferred if _identity(hit) in shown]
    offer = offer._replace(statements=offer.statements._replace(preferred=preferred))
    budget = _Budget(tokens - count(_render([], total, offer)), count)
    _share_out(budget, [shown[_identity(hit)] for hit in pinned.preferred if _identity(hit) in shown], offer)
    while True:
        kept = [hit for identity, hit in shown.items() if identity in budget.taken]
        text = _render(kept, total - len(kept), offer)
        if not kept or count(text) <= tokens:
            break
        budget.taken.popitem()  # a tokenizer's counts need not add up

    notices = list(dict.fromkeys(offer.notices))
    if count(text) > tokens:
        text = ""
        notices.append(f"{tokens} tokens hold no context at all; ask for 100 or more")
    return Context(
        text=text, tokens=count(text), hits=kept, left_out=total - len(kept), match=offer.match, notices=notices
    )
