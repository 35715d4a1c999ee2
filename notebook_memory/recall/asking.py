"""Read a query's text into a question: its terms and how rare they are, its periods, and its vectors."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime

import numpy as np

from notebook_memory.index.arrays import Array
from notebook_memory.index.snapshot import Part
from notebook_memory.index.words import STOP_WORDS, cached_term, chunk_words, is_identifier, meant_by, words_of
from notebook_memory.models.static import Model
from notebook_memory.notes.zones import Zone, in_zone
from notebook_memory.ranking.periods import Mention, mentions_in_question, periods_of
from notebook_memory.ranking.question import Meaning, Question, Rarity

MAX_TERMS = 48  # of a longer question, the rarest are used
_SERIAL = re.compile(r"\d{3}|^[0-9a-f]{7,}$|[a-z]_[a-z]|@")  # a ticket, a hash, a name in code or an address
_CAPITALIZED = re.compile(r"(?<=[\w,;] )[A-ZÀ-ÞА-Я][^\W\d_]+")
_NO_TOPIC = STOP_WORDS | {"happen", "happened", "anything", "everything", "notes", "events"}


def read_question(text: str, parts: Sequence[Part], model: Model | None, now: datetime, zone: Zone = UTC) -> Question:
    """The question that a text asks of these parts. It has no terms where the text has no words."""
    mentions = mentions_in_question(text, in_zone(now, zone))
    topic = _without(text, [mention for mention in mentions if mention.is_bound])
    word_of_term: dict[int, str] = {}
    for word in words_of(topic):
        word_of_term.setdefault(cached_term(word), word)
    terms = np.array(list(word_of_term), np.uint64)
    if len(terms) > MAX_TERMS:
        terms = _rarest(terms, parts)
    words = [word_of_term[term] for term in terms.tolist()]
    besides_time = words_of(_without(text, mentions)) if mentions else words
    return Question(
        text=text,
        terms=terms,
        rarity=rarity_of(parts, terms),
        is_identifier=np.array([is_identifier(word) for word in words], bool),
        periods=periods_of(mentions),
        meaning=_meaning(model, topic, words) if model else None,
        name_slots=_name_slots(topic, words, besides_time),
        serial_slots=tuple(slot for slot, word in enumerate(words) if is_identifier(word) and _SERIAL.search(word)),
        plain_slots=_plain_slots(topic, words),
        topic=topic,
        zone=zone,
        date_slots=_date_slots(words, besides_time) if mentions else (),
        lacks_year=bool(mentions) and all(mention.lacks_year for mention in mentions),
        asks_only_for_time=bool(mentions) and _NO_TOPIC.issuperset(besides_time),
    )


def _without(text: str, mentions: Sequence[Mention]) -> str:
    """The text without these mentions. Where no word would be left, it gets one that finds nothing by itself."""
    if not mentions:
        return text
    for mention in sorted(mentions, reverse=True):
        text = text[: mention.start] + text[mention.end :]
    return text if words_of(text) else "when"


def _name_slots(text: str, words: list[str], besides_time: list[str]) -> tuple[int, ...]:
    """The places of the words that start with a capital where no sentence does. A month's name is not one of them."""
    names = {word for written in _CAPITALIZED.findall(text) for word in chunk_words(written)}.intersection(besides_time)
    return tuple(slot for slot, word in enumerate(words) if word in names and not is_identifier(word))


def _plain_slots(text: str, words: list[str]) -> tuple[int, ...]:
    """An identifier such as "DEC-0054" also gives the words "dec" and "0054"."""
    runs = [words_of(run) for run in text.split()] if any(map(is_identifier, words)) else []
    of_identifiers = {word for run in runs if any(map(is_identifier, run)) for word in run}
    return tuple(slot for slot, word in enumerate(words) if word not in of_identifiers)


def _date_slots(words: list[str], besides_time: list[str]) -> tuple[int, ...]:
    """The places of the words that only spell a date. An identifier such as "INV-2023-05" is more than its date."""
    others = set(map(cached_term, besides_time))
    return tuple(slot for slot, word in enumerate(words) if cached_term(word) not in others and not is_identifier(word))


def _rarest(terms: Array, parts: Sequence[Part]) -> Array:
    """In their own order. A term that no passage has can find nothing, so it is the first to go."""
    rarity = rarity_of(parts, terms)
    worth = np.where(rarity.holders > 0, rarity.idf, 0)
    kept: Array = terms[np.sort(np.argsort(-worth, kind="stable")[:MAX_TERMS])]
    return kept


def _meaning(model: Model, text: str, words: list[str]) -> Meaning:
    vectors = model.encode([text, *map(meant_by, words)])
    return Meaning(vector=vectors[0], term_vectors=vectors[1:], chance=model.chance)


def rarity_of(parts: Sequence[Part], terms: Array) -> Rarity:
    """How rare these terms are over all the parts."""
    in_passages = np.zeros(len(terms))
    in_sections = np.zeros(len(terms))
    for part in parts:
        places, present = part.segment.find_terms(terms)
        if present.any():
            in_passages += part.totals.holders.passages[places] * present
            in_sections += part.totals.holders.sections[places] * present

    passages = max(sum(part.totals.passages for part in parts), 1)
    sections = max(sum(part.totals.sections for part in parts), 1)
    words = max(sum(part.totals.words for part in parts), 1)
    return Rarity(
        holders=in_passages,
        idf=np.log((passages + 1) / (in_passages + 0.5)).astype(np.float32),
        section_idf=np.log((sections + 1) / (in_sections + 0.5)).astype(np.float32),
        passages=passages,
        passage_length=words / passages,
        section_length=words / sections,
    )
