"""Which time a search is about, and so which replaced statements are answers in their own right."""

from datetime import datetime
from typing import NamedTuple

from notebook_memory.notes.zones import on_the_clock
from notebook_memory.ranking.question import Question
from notebook_memory.ranking.tense import asks_for_event, looks_back
from notebook_memory.ranking.written_dates import Period
from notebook_memory.reading.filters import Filters
from notebook_memory.recall.query import Query


class Timeframe(NamedTuple):
    """By default a search is about now."""

    filters: Filters  # with any `as_of`
    with_outdated: bool  # the caller asked for replaced statements beside the current ones
    looks_back: bool  # the question asks for what held before
    asks_for_event: bool
    periods: list[Period]  # those that the question names and that are over

    @classmethod
    def of(cls, query: Query, question: Question, now: datetime) -> "Timeframe":
        """The timeframe that a query's arguments and its wording give."""
        clock = on_the_clock(now, question.zone).timestamp()
        is_about_now = any(period.start <= clock < period.end for period in question.periods)
        return cls(
            filters=query.filters,
            with_outdated=query.outdated,
            looks_back=looks_back(query.text),
            asks_for_event=asks_for_event(query.text),
            periods=[] if is_about_now else [period for period in question.periods if period.end <= clock],
        )

    @property
    def shows_replaced(self) -> bool:
        """Whether a replaced statement is shown after what holds. An event stays true whatever came after it."""
        return self.with_outdated or self.asks_for_event

    def is_before(self, ended: datetime) -> bool:
        """Whether the question is about a time when a statement held that was replaced then."""
        if self.looks_back or not self.filters.had_happened(ended):
            return True
        clock = on_the_clock(ended, self.filters.zone).timestamp()
        return any(period.start < clock for period in self.periods)
