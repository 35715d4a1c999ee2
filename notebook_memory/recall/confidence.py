"""Whether the notebook knows."""

from notebook_memory.index.arrays import Array
from notebook_memory.recall.results import Match
from notebook_memory.recall.signals import Evidence


def judge(e: Evidence, scores: Array) -> tuple[Match, float]:
    c = float((e.window @ e.weight).max())
    return ("strong" if c > 0.6 else "weak" if c > 0.2 else "none"), c
