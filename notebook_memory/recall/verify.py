"""Read the best candidates from their files, and learn there whether each still holds."""

from typing import NamedTuple

from notebook_memory.index.columns import METADATA
from notebook_memory.index.words import cached_term, words_of
from notebook_memory.notes.passages import Passage
from notebook_memory.ranking.ordering import Ranked, in_order
from notebook_memory.ranking.question import Question
from notebook_memory.ranking.scoring import Score, Scores
from notebook_memory.reading.successors import Stated
from notebook_memory.reading.view import Loaded, View
from notebook_memory.recall.candidates import Candidates, SearchedPart
from notebook_memory.recall.files import Files
from notebook_memory.recall.holding import Ending, ending_of, ending_of_value
from notebook_memory.recall.query import Query
from notebook_memory.recall.timeframe import Timeframe
from notebook_memory.results import Hit

_NOTICEABLE = 1e-3  # a smaller move of a score is only rounding

Place = tuple[str, str, int]  # a hit's path, its note's version, and its place among that one's passages


class Found(NamedTuple):
    """A hit, with what it was made from."""

    hit: Hit
    score: Score
    view: View
    loaded: Loaded
    passage: Passage
    number: int  # its place among its note's passages
    row: int  # in the pool; for a statement that another brought along, that one's
    coverage: float  # the share of the question's words that it has, or has a like word for
    is_repeat: bool = False  # whether an earlier hit says the same
    ending: Ending | None = None  # how it was replaced, by a writer's word
    holder: Stated | None = None  # what then holds in its place
    successor: Place | None = None  # the hit that likely replaces it

    @property
    def stated(self) -> Stated:
        """The statement that it is, or is a piece of."""
        return Stated(self.loaded, self.passage.block)

    @property
    def place(self) -> Place:
        """What tells it from every other hit."""
        return self.hit.path, self.hit.version, self.number


def verify(candidates: Candidates, scores: Scores, query: Query, timeframe: Timeframe, files: Files) -> list[Found]:
    """Take candidates in their order until there are enough hits. Even a limit of 0 takes one, to judge by.

    A replaced statement is taken for the sake of its successor, which `succession.py` puts in its place.
    """
    pool = candidates.evidence.pool
    coverage = pool.likeness.mean(axis=1)
    found: list[Found] = []
    holders: set[tuple[View, str, int]] = set()
    spare = 0  # hits that will turn out to be the same, as a statement and those that it replaced do
    for ranked in in_order(candidates.evidence, scores):
        searched, row = candidates.parts[pool.part[ranked.row]], int(pool.passage[ranked.row])
        is_metadata = bool(pool.flags[ranked.row] & METADATA)
        if is_metadata and not pool.counts[ranked.row].any():
            continue
        located = files.locate(searched, row)
        if located is None:
            continue
        loaded, number = located
        passage = loaded.document.passages_at(loaded.path)[number]
        if is_metadata and not _asks_for_a_value(candidates.evidence.question, loaded, passage):
            continue
        if not query.from_caller:
            passage = passage.as_written()
        signals = _explanation(scores, ranked) if query.explain else None
        hit = searched.view.hit(loaded, passage, ranked.score.shown, signals)
        if not query.filters.accepts(hit):
            continue
        one = Found(
            hit=hit,
            score=ranked.score,
            view=searched.view,
            loaded=loaded,
            passage=passage,
            number=number,
            row=ranked.row,
            coverage=float(coverage[ranked.row]),
            is_repeat=ranked.stepped_back == "repeat",
        )
        if query.from_caller and (ending := _ending(searched, row, one)):
            one = labelled(one, ending, timeframe)
            if not (one.holder or timeframe.shows_replaced or timeframe.is_before(ending.at)):
                if len(found) < query.limit:
                    _tell_of_gap(one, ending, query)
                continue
        found.append(one)
        holder = (one.view, *(one.holder or one.stated).place)
        if holder in holders and any(other.holder for other in found):
            spare += 1
        holders.add(holder)
        if len(found) - spare >= query.depth:
            break
    return found


def _asks_for_a_value(question: Question, loaded: Loaded, passage: Passage) -> bool:
    """A fact's own fields are found by their values. Their names, such as "score" or "chat", are on every note."""
    fields = (
        one for one in loaded.document.header.own_fields if one.start < passage.end_line and passage.line <= one.end
    )
    values = " ".join(str(field.value) for field in fields)
    return not set(question.terms.tolist()).isdisjoint(map(cached_term, words_of(values)))


def _ending(searched: SearchedPart, row: int, one: Found) -> Ending | None:
    if searched.past:
        return ending_of_value(one.view, searched.past.values[searched.part.segment.layout.note_of[row]])
    return ending_of(one.view, one.stated)


def labelled(one: Found, ending: Ending | None, timeframe: Timeframe) -> Found:
    """The hit with what is known of its end, if it has one."""
    if ending is None:
        return one
    holder = ending.holder(one.view, timeframe.filters) if timeframe.filters.had_happened(ending.at) else None
    if holder and not timeframe.filters.accepts(one.view.hit(holder.loaded, holder.passage, 0.0)):
        holder = None
    return one._replace(hit=ending.label(one.view, one.hit), ending=ending, holder=holder)


def _tell_of_gap(one: Found, ending: Ending, query: Query) -> None:
    """Say why a statement that matches has left nothing in its place, unless a person has settled that."""
    if query.filters.as_of:
        return
    opening = f"{one.hit.path}:{one.hit.line} may bear on this, but was replaced by"
    last = ending.successors[-1] if ending.successors else None
    if ending.awaits_review:
        one.view.tell(f"{opening} a note that is gone; say in `review` whether it holds again")
    elif last and not last.replaced_by:
        why = "has expired; remember what holds now" if one.view.expired(last.loaded) else "the filters leave out"
        one.view.tell(f"{opening} {one.view.shown(last.loaded.path)}, which {why}")


def _explanation(scores: Scores, ranked: Ranked) -> dict[str, float]:
    signals = scores.explain(ranked.row)
    moved = ranked.score.relevance - float(scores.relevance[ranked.row])
    if moved < -_NOTICEABLE:
        signals[ranked.stepped_back or "repeat"] = round(moved, 4)
    elif moved > _NOTICEABLE:
        signals["newer_or_confirmed"] = round(moved, 4)
    return signals
