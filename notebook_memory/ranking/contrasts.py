"""Words that exclude one another. Every model takes "staging" for nearly "production", as they keep the same company.

So a passage about one of them looks like a good answer to a question about another, and is the worst kind of wrong one.
"""

from collections.abc import Collection
from functools import cache

import numpy as np

from notebook_memory.index.arrays import Array
from notebook_memory.index.words import term_of
from notebook_memory.ranking.evidence import Evidence

# On each line, the choices exclude one another. Words that "/" joins are the same choice.
_CHOICES = """
    production/prod/prd staging/stg preprod/uat dev sandbox qa
    frontend backend
    ios/iphone android
    windows linux/ubuntu/debian macos/mac
    primary replica/secondary/standby
    minimum/min maximum/max
    inbound/incoming outbound/outgoing
    upload download
    internal external
    monday tuesday wednesday thursday friday saturday sunday
    breakfast lunch dinner/supper
    summer winter autumn
    mother/mum/mom/mama father/dad/papa sister brother daughter son wife husband aunt uncle niece nephew
    grandmother/grandma/granny/nan grandfather/grandpa/grandad
    dog/puppy cat/kitten
    dentist doctor/gp vet
"""


class _Table:
    def __init__(self) -> None:
        self.own: dict[int, Array] = {}  # for each term, the terms of its choice
        self.others: dict[int, Array] = {}  # and those of the choices that it excludes
        for line in _CHOICES.strip().splitlines():
            choices = [frozenset(map(term_of, words.split("/"))) for words in line.split()]
            on_line = frozenset().union(*choices)
            for terms in choices:
                self.own |= dict.fromkeys(terms, np.array(sorted(terms), np.uint64))
                self.others |= dict.fromkeys(terms, np.array(sorted(on_line - terms), np.uint64))


_table = cache(_Table)


def exclude_each_other(one: Collection[int], other: Collection[int]) -> bool:
    """Whether these two sets of terms make different choices on one line."""
    excluded = _table().others
    return any(rival in other for term in one if term in excluded for rival in excluded[term].tolist())


def choice(evidence: Evidence) -> Array:
    """Where the question names production: -1 if it names only staging, and 1 if it has another word for production."""
    table = _table()
    asked = evidence.question.terms.tolist()
    is_other = np.zeros(len(evidence.nothing), bool)
    is_reworded = np.zeros(len(evidence.nothing), bool)
    for slot, term in enumerate(asked):
        # A question that names two of them, as in "is staging like production?", is about both.
        if term in table.own and not set(table.others[term].tolist()).intersection(asked):
            has_own = evidence.count(table.own[term]).any(axis=1)
            is_other |= evidence.count(table.others[term]).any(axis=1) & ~has_own
            is_reworded |= has_own & (evidence.pool.counts[:, slot] == 0)
    return np.where(is_other, -1, is_reworded).astype(np.float32)
