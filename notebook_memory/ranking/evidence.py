"""A question with its pool, and what several signals derive from the two."""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import compress

import numpy as np

from notebook_memory.index.arrays import Array, offsets
from notebook_memory.ranking.periods import Mention
from notebook_memory.ranking.pool import Pool, rows_in
from notebook_memory.ranking.question import Question, Rarity
from notebook_memory.ranking.timing import Naming, clock_times, named_periods, naming
from notebook_memory.ranking.written_dates import DAY, Period

TINY = 1e-9  # keeps a division by a sum or a maximum defined
_LOW_BITS = np.uint64(4095)

Signal = Callable[["Evidence"], Array]


class Evidence:
    """All that ranking knows. Each array has one row for each candidate.

    Attributes:
        rarity: That of the question's terms.
        rarity_of: Gives that of any other terms.
        term_weights: Each term's share of the question's rarity. They add up to 1.
        term_start: Where each candidate's terms start in `pool.terms`, and where the last one's end.
        mentions: The times that each candidate names in its text. They are read only if the question names a time.
    """

    def __init__(
        self,
        question: Question,
        pool: Pool,
        rarity_of: Callable[[Array], Rarity],
        mentions: Sequence[Sequence[Mention]] = (),
    ) -> None:
        self.question = question
        self.pool = pool
        self.rarity = question.rarity
        self.rarity_of = rarity_of
        self.term_weights = self.rarity.idf / max(float(self.rarity.idf.sum()), TINY)
        self.term_start = offsets(pool.size)
        self.mentions = mentions or [()] * len(pool.size)
        self._values: dict[Signal, Array] = {}
        self._neighbours: dict[int, Array] = {}

    def __getitem__(self, signal: Signal) -> Array:
        """A signal's values, worked out once."""
        if signal not in self._values:
            self._values[signal] = signal(self)
        return self._values[signal]

    def only(self, keep: Array) -> "Evidence":
        """The evidence on the candidates that the mask keeps."""
        return Evidence(self.question, rows_in(self.pool, keep), self.rarity_of, list(compress(self.mentions, keep)))

    @cached_property
    def nothing(self) -> Array:
        """A zero for each candidate."""
        return np.zeros(len(self.pool.size), np.float32)

    def has_flag(self, flag: int) -> Array:
        """1 for each candidate with this flag of `index.columns`, and 0 for the others."""
        return (self.pool.flags & flag > 0).astype(np.float32)

    def beside(self, values: Array, step: int) -> Array:
        """For each candidate, the value of the passage `step` further on in its section; 0 if that is no candidate."""
        if step not in self._neighbours:
            self._neighbours[step] = self._rows_beside(step)
        with_zero_row = np.concatenate([values, np.zeros_like(values[:1])])
        return with_zero_row[self._neighbours[step]]

    def _rows_beside(self, step: int) -> Array:
        """The row of each such passage, or one past the last row."""
        section = self.pool.section
        places = section + self.pool.passage  # rises from row to row, and by 1 from a passage to the next in a section
        rows = np.minimum(places.searchsorted(places + step), len(places) - 1)
        is_there = (places[rows] == places + step) & (section[rows] == section)
        return np.where(is_there, rows, len(places))

    def best_in_section(self, values: Array) -> Array:
        """For each candidate, the highest value among the candidates of its section."""
        opens = np.diff(self.pool.section, prepend=-1) != 0
        highest: Array = np.maximum.reduceat(values, np.flatnonzero(opens))[np.cumsum(opens) - 1]
        return highest

    @cached_property
    def likeness_nearby(self) -> Array:
        """Per term: the best likeness in the passage and its two neighbours."""
        own = self.pool.likeness
        widest: Array = np.maximum(own, np.maximum(self.beside(own, -1), self.beside(own, 1)))
        return widest

    @cached_property
    def _candidate_of_term(self) -> Array:
        return np.repeat(np.arange(len(self.pool.size)), self.pool.size)

    def count(self, terms: Array) -> Array:
        """How often each candidate has each of these terms, which must be sorted."""
        # The low bits rule out most terms, at far less than the cost of a search.
        may_be_wanted = np.zeros(int(_LOW_BITS) + 1, bool)
        may_be_wanted[terms & _LOW_BITS] = True
        maybe = np.flatnonzero(may_be_wanted.take((self.pool.terms & _LOW_BITS).view(np.int64)))

        columns = np.minimum(terms.searchsorted(self.pool.terms[maybe]), len(terms) - 1)
        is_wanted = terms[columns] == self.pool.terms[maybe]
        cells = (self._candidate_of_term[maybe] * len(terms) + columns)[is_wanted]
        return np.bincount(cells, minlength=len(self.pool.size) * len(terms)).reshape(-1, len(terms))

    @cached_property
    def clock_time(self) -> Array:
        """When each candidate was said, on the asker's clock."""
        return clock_times(self.pool.time, self.question.zone)

    @cached_property
    def named(self) -> list[list[Period]]:
        """For each candidate, the periods in its text."""
        return [named_periods(mentions, self.question) if mentions else [] for mentions in self.mentions]

    @cached_property
    def namings(self) -> Array:
        """For each candidate, the `Naming` of its text."""
        return np.array([naming(mentions, self.question) for mentions in self.mentions])

    @cached_property
    def days_outside(self) -> Array:
        """Days after (above 0) or before the nearest period that the question names. It must name one.

        It is 0 for a candidate whose text names that time. For an open period, the text's date counts in any case.
        """
        times = self.clock_time
        if self.question.is_open:
            times = np.array([named[0].anchor if named else own for named, own in zip(self.named, times, strict=True)])
        times = times[:, None]
        starts, ends = np.array(self.question.periods).T
        gaps = np.where(times < starts, times - starts, np.maximum(times - ends + 1, 0)) / DAY
        nearest: Array = gaps[np.arange(len(gaps)), np.abs(gaps).argmin(axis=1)]
        return np.where(self.namings >= Naming.AROUND_IT, 0, nearest)
