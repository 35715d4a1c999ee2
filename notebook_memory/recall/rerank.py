"""The stage that `deep=True` adds: the transformer's cosine joins the scores of the best hits."""

import time
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from notebook_memory.models import transformer
from notebook_memory.models.preparing import RETRY_SECONDS
from notebook_memory.recall.query import RERANKED, Query
from notebook_memory.recall.verify import Found

WEIGHT = 12.0  # on the cosine, beside the ordinary relevance


class Reranked(NamedTuple):
    """The hits in their new order, or in the old one with a notice that says why."""

    found: list[Found]
    notices: list[str]


class _Attempt(NamedTuple):
    model: transformer.Transformer | None
    failure: str = ""


def rerank(found: list[Found], query: Query) -> Reranked:
    """A gain is never below 0, so the hits past those that are reranked stay behind them."""
    model, failure = _load(int(time.monotonic() // RETRY_SECONDS))
    if model is None:
        lacking = f"deep search needs {transformer.NAME}, which could not be loaded ({failure})"
        return Reranked(found, [f"{lacking}; this is the usual ranking"])
    asked = model.embed(query.text)
    gained = [_with_gain(one, WEIGHT * max(0.0, float(model.embed(one.hit.text) @ asked))) for one in found[:RERANKED]]
    return Reranked(sorted([*gained, *found[RERANKED:]], key=lambda one: one.score, reverse=True), [])


def _with_gain(one: Found, gain: float) -> Found:
    score = one.score._replace(relevance=round(round(one.score.relevance, 4) + gain, 4))
    signals = {**one.hit.signals, "transformer": round(gain, 4)} if one.hit.signals else {}
    return one._replace(score=score, hit=replace(one.hit, score=score.shown, signals=signals))


@cache
def _load(_hour: int) -> _Attempt:
    """Cached by the hour, so that after a failure not every search waits for the hub."""
    try:
        try:
            return _Attempt(transformer.Transformer(offline=True))
        except OSError:
            return _Attempt(transformer.Transformer())
    except Exception as error:  # the hub and onnxruntime share no narrower base
        return _Attempt(None, type(error).__name__)
