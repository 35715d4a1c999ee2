"""The rule that a passage about one time is no strong answer to a question about another."""

from collections.abc import Sequence

from notebook_memory.ranking.periods import Mention
from notebook_memory.ranking.question import Question
from notebook_memory.ranking.timing import TOLD_WITHIN, named_periods
from notebook_memory.ranking.written_dates import Period


def is_about_other_time(question: Question, said_at: float, mentions: Sequence[Mention]) -> bool:
    """Whether the question names a time, and a passage with this time and these mentions is about none of it."""
    if not question.periods:
        return False
    about = named_periods(mentions, question) + _own_time(question, said_at, mentions)
    return not any(period.overlaps(one) for period in question.periods for one in about)


def _own_time(question: Question, said_at: float, mentions: Sequence[Mention]) -> list[Period]:
    """What a passage is about by its own date."""
    moment = Period(said_at, said_at + 1)
    if question.is_open:
        return [] if mentions else [moment]  # all that tells of the past is said "after" it
    if any(mention.is_relative for mention in mentions):
        return []  # "yesterday" moves it
    return [moment] if mentions else [moment._replace(start=said_at - TOLD_WITHIN)]
