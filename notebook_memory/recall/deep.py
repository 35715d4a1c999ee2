"""`deep=True`: rerank the best hits with the MiniLM transformer, through onnxruntime."""

import time
from functools import cache
from typing import Any

import numpy as np

from notebook_memory.index.arrays import Array
from notebook_memory.index.distill import TEACHER, load_teacher, token_states
from notebook_memory.index.models import RETRY_SECONDS

CANDIDATES = 40
WEIGHT = 12.0  # on the cosine, beside the ordinary score
_MAX_TOKENS = 192


@cache
def _transformer(_hour: int) -> tuple[Any, Any] | str:
    """The tokenizer and the session, or why they cannot be had."""
    try:
        try:
            return load_teacher(offline=True)
        except OSError:
            return load_teacher()
    except Exception as error:  # the hub and onnxruntime share no narrower base
        return type(error).__name__


def _embed(tokenizer: Any, session: Any, text: str) -> Array:
    # One at a time: the quantised network scales each batch as a whole, so a batch would blur them.
    ids = np.array([tokenizer.encode(text).ids[:_MAX_TOKENS]], np.int64)
    mean: Array = token_states(session, ids, np.ones_like(ids))[0].mean(axis=0)
    mean /= np.linalg.norm(mean)
    return mean


def gains(question: str, texts: list[str], notices: list[str]) -> list[float]:
    """What to add to each text's score; never below 0, so the hits that were not reranked stay behind."""
    loaded = _transformer(int(time.monotonic() // RETRY_SECONDS))
    if isinstance(loaded, str):
        notices.append(f"deep search needs {TEACHER}, which could not be loaded ({loaded}); this is the usual ranking")
        return []
    asked = _embed(*loaded, question)
    return [WEIGHT * max(0.0, float(_embed(*loaded, text) @ asked)) for text in texts[:CANDIDATES]]
