"""Fit weights so that, of some candidates, a weighted sum picks the right ones."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from notebook_memory.index.arrays import Array

_DECAY = 0.0002
_SHARPNESS = 3  # a group's score is a smooth maximum of its candidates'


class Choice(NamedTuple):
    """One choice among groups of candidates, such as the passages of each note."""

    table: Array  # a row for each candidate
    starts: Array  # each group's first row
    targets: list[Array]  # for each thing to find, the groups that would count
    share: float  # of the whole loss


def fit_choices(choices: Sequence[Choice], least: Sequence[float]) -> Array:
    """The weights with the lowest softmax loss, none of them below its entry in `least`."""
    choices = [one._replace(targets=found) for one in choices if (found := [t for t in one.targets if len(t)])]
    values = np.concatenate([one.table for one in choices])
    first_row = np.cumsum([0, *(len(one.table) for one in choices)])
    first_group = np.cumsum([0, *(len(one.starts) for one in choices)])
    starts = np.concatenate([one.starts + row for one, row in zip(choices, first_row, strict=False)])
    shares = np.array([one.share for one in choices])
    targets = [groups + first for one, first in zip(choices, first_group, strict=False) for groups in one.targets]
    worth = np.array([one.share / len(one.targets) for one in choices for _ in one.targets])
    right, lengths = np.concatenate(targets), np.array(list(map(len, targets)))

    def loss(weights: Array) -> tuple[float, Array]:
        sharp = np.exp(_SHARPNESS * (values @ weights.astype(np.float32)).astype(np.float64))
        in_group = np.add.reduceat(sharp, starts)
        odds = in_group ** (1 / _SHARPNESS)
        everything = np.add.reduceat(odds, first_group[:-1])
        wanted = np.add.reduceat(odds[right], np.cumsum(lengths) - lengths)
        pull = odds * np.repeat(shares / everything, np.diff(first_group))
        pull -= np.bincount(right, odds[right] * np.repeat(worth / wanted, lengths), len(odds))
        on_rows = sharp * np.repeat(pull / in_group, np.diff(starts, append=len(values)))
        total = shares @ np.log(everything) - worth @ np.log(wanted) + _DECAY * weights @ weights
        return total, on_rows.astype(np.float32) @ values + 2 * _DECAY * weights

    bounds = [(one, None) for one in least]
    return minimize(loss, np.ones(len(least)), jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-7}).x
