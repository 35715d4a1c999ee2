"""A question as ranking sees it. `recall/asking.py` makes one from a query's text."""

from datetime import UTC
from typing import NamedTuple

from notebook_memory.index.arrays import Array
from notebook_memory.notes.zones import Zone
from notebook_memory.ranking.periods import Period


class Rarity(NamedTuple):
    """How rare some terms are over all that is searched, so that a score does not depend on where a note is stored."""

    holders: Array  # for each term, how many passages have it
    idf: Array  # for each term, among passages
    section_idf: Array  # for each term, among sections
    passages: int
    passage_length: float  # the mean, in words
    section_length: float


class Meaning(NamedTuple):
    """What the model makes of a question."""

    vector: Array
    term_vectors: Array  # one row for each term
    chance: float  # the cosine that unrelated words reach


class Question(NamedTuple):
    """A question, read as text and never as syntax."""

    text: str
    terms: Array  # each once, in the order of their first use
    rarity: Rarity
    is_identifier: Array  # for each term
    periods: list[Period]
    meaning: Meaning | None  # None with no model
    name_slots: tuple[int, ...] = ()  # the places among `terms` of the words that are written as names
    serial_slots: tuple[int, ...] = ()  # and of the identifiers that name one thing, as DEC-0054 does and S3 does not
    plain_slots: tuple[int, ...] = ()  # and of the words that are neither an identifier nor a piece of one
    topic: str = ""  # the text, less any bound such as "before May", whose words must not attract notes of May
    zone: Zone = UTC  # the asker's, on whose clock the periods are
    date_slots: tuple[int, ...] = ()  # the places among `terms` of the words that spell its dates
    lacks_year: bool = False  # whether its dates may be of any year
    asks_only_for_time: bool = False  # such as "what happened after May?", which any note of that time bears on

    @property
    def is_open(self) -> bool:
        """Whether it asks about all the time before or after a date, and about no other."""
        return bool(self.periods) and all(period.is_open for period in self.periods)

    @property
    def chance(self) -> float:
        """The cosine that says nothing, which is 0 with no model."""
        return self.meaning.chance if self.meaning else 0.0
