"""The stage that `deep=True` adds. A cross-encoder has a say in the order, and a reader checks the first hits."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from notebook_memory.errors import ModelUnavailable
from notebook_memory.index.arrays import Array
from notebook_memory.index.columns import OPENS_SECTION
from notebook_memory.index.labels import text_to_embed
from notebook_memory.index.words import cached_term, words_of
from notebook_memory.models.network import Network
from notebook_memory.ranking.clues import Reading, is_from_chat, is_task
from notebook_memory.ranking.evidence import Evidence
from notebook_memory.recall.query import RERANKED, Query
from notebook_memory.recall.verify import Found

_SENTENCE_START = re.compile(r"(?<=[.!?:])\s|(?<=[。！？])|\n")
_MAX_READ = 300  # characters
_READ_HITS = 4
_CLOSE = 2.0  # in relevance
_QUESTIONS_BEFORE = 2
_MAX_ASKED = 200  # characters of them


class Rated(NamedTuple):
    """What a model makes of the best hits."""

    rows: Array  # in the pool
    logits: Array


def rate(found: Sequence[Found], evidence: Evidence, query: Query) -> Rated | None:
    """None where the model cannot read the question or the best hit, or is missing. The last gives a notice."""
    view = found[0].view
    try:
        model = view.index.transformers.cross_encoder(query.progress)
    except ModelUnavailable as error:
        view.tell(str(error))
        return None
    question = model.readable(evidence.question.topic)
    texts = {one.row: text for one in found[:RERANKED] if (text := _text_for(model, one, evidence))}
    if not question or found[0].row not in texts:
        return None
    return Rated(np.array(list(texts)), model.logits(question, list(texts.values())))


def read(first: Found, rated: Rated, evidence: Evidence, query: Query) -> Reading | None:
    """What the models make of the first hit. None where it was not rated, as a rival from far behind may not be."""
    own = rated.logits[rated.rows == first.row]
    if not len(own):
        return None
    margin = 0.0 if is_task(evidence.question.text) else _margin(first, evidence, query)  # a task has no answer to find
    return Reading(float(own[0]), margin)


def read_rivals(found: Sequence[Found], reading: Reading, evidence: Evidence, query: Query) -> Rated | None:
    """The reader's margins for the first hit and those close behind it, where they are short statements."""
    best = found[0].score
    close = [one for one in found[:_READ_HITS] if one.score >= best._replace(relevance=best.relevance - _CLOSE)]
    is_for_reader = len(close) > 1 and all(len(one.hit.text) <= _MAX_READ for one in close)
    if not is_for_reader or not reading.margin or is_from_chat(evidence, found[0].row):
        return None
    margins = [reading.margin, *(_margin(one, evidence, query) for one in close[1:])]
    return None if None in margins else Rated(np.array([one.row for one in close]), np.array(margins))


def _margin(found: Found, evidence: Evidence, query: Query) -> float | None:
    """How sure the reader is that this hit holds an answer. None where there is no reader that can tell."""
    try:
        model = found.view.index.transformers.reader(query.progress)
    except ModelUnavailable as error:
        found.view.tell(str(error))
        return None
    if model is None:
        return None
    question, text = model.readable(evidence.question.topic), _text_for(model, found, evidence)
    return model.rate(question, _around_match(text, evidence)) if question and text else None


def _around_match(text: str, evidence: Evidence) -> str:
    """The reader is slow, so of a long passage it gets the sentences that have all of the matching words, if few do."""
    if len(text) <= _MAX_READ:
        return text
    asked = set(evidence.question.terms.tolist())
    sentences = _SENTENCE_START.split(text)
    matched = [asked.intersection(map(cached_term, words_of(sentence))) for sentence in sentences]
    wanted = set().union(*matched)
    for start in (at for at, terms in enumerate(matched) if terms):
        end = start + 1
        while end < len(sentences) and sum(map(len, sentences[start : end + 1])) <= _MAX_READ:
            end += 1
        if set().union(*matched[start:end]) == wanted:
            return " ".join(sentences[start:end])
    return text


def _text_for(model: Network, found: Found, evidence: Evidence) -> str:
    """The passage, after any questions in the one before it: "Yes, last Tuesday" says little by itself."""
    path, document, _ = found.loaded
    text = model.readable(text_to_embed(path, document, found.passage))
    if not text or evidence.pool.flags[found.row] & OPENS_SECTION:
        return text
    before = document.passages_at(path)[found.number - 1].text
    questions = [sentence.strip() for sentence in _SENTENCE_START.split(before) if sentence.endswith(("?", "？"))]
    asked = model.readable(" ".join(questions[-_QUESTIONS_BEFORE:])[-_MAX_ASKED:])
    return f"{asked} {text}" if asked else text
