"""Whether a question asks for what holds now, or for what held before."""

import re
from functools import lru_cache

_LOOKS_BACK = re.compile(
    r"\b(?:previous(?:ly)?|former(?:ly)?|originally|in the past|at first|back then)\b"
    r"|\b(?:I|we|you|she|he|they|it|user|(?-i:[A-Z]\w+)) used to\b|\bdid\b[^?.]{0,80}\buse to\b"
    r"|\b(?:who|what|where|which)\s+used to be\b"
    r"|\b(?:did|was|were|had)\b[^?.]{0,120}\b(?:before|prior to|earlier|until)\b"
    r"|\b(?:have|has)\b[^?.]{0,120}\bbefore\W*$"
    r"|\b(?:was|were)\s+(?:my|our|your|her|his|their|the|\w+['’]s)\s+(?:old|last|prior|earlier|original|first)\b"
    r"|\b(?:my|our|your|her|his|their|\w+['’]s)\s+(?:old|prior|earlier)\b"
    r"|\bраньше\b|\bпрежде\b|以前|之前",
    re.IGNORECASE,
)
_ASKS_FOR_EVENT = re.compile(r"\b(?:when|why|how (?:long|many times))\b[^?.]{0,40}\b(?:did|was|were)\b", re.IGNORECASE)
_PAST_TENSE = re.compile(r"\b(?:did|was|were|had)\b", re.IGNORECASE)


@lru_cache(maxsize=1)  # two steps of a search ask
def looks_back(question: str) -> bool:
    """Whether it asks for what no longer holds, as "where did I work before?" does.

    "What must I do before a release?" does not.
    """
    return bool(_LOOKS_BACK.search(question))


def asks_for_event(question: str) -> bool:
    """Whether it asks when or why something happened, which stays true whatever came after."""
    return bool(_ASKS_FOR_EVENT.search(question))


def is_in_past_tense(question: str) -> bool:
    """Whether it asks how things were. "Export the invoices for July" names a past time, and needs today's facts."""
    return bool(_PAST_TENSE.search(question))
