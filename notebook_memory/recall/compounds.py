"""A question's compound, such as "BudgetReview", is taken apart only where no note has it whole.

Notes are indexed by both the whole and the parts. So "budget review" finds it, and "GitHub" is not led astray by "git".
"""

from collections.abc import Sequence

import numpy as np

from notebook_memory.index.snapshot import Part
from notebook_memory.index.words import cached_term, chunk_words, part_words, taken_apart
from notebook_memory.recall.asking import rarity_of


def with_known_words(text: str, parts: Sequence[Part]) -> str:
    """The text with each compound taken apart that the notes have only the parts of."""
    chunks = text.split()
    respelled = [taken_apart(chunk) if _is_known_only_in_parts(chunk, parts) else chunk for chunk in chunks]
    return text if respelled == chunks else " ".join(respelled)


def _is_known_only_in_parts(chunk: str, parts: Sequence[Part]) -> bool:
    pieces = part_words(chunk)
    # One part alone is another word: "YouTube" is not about a tube.
    return len(pieces) > 1 and not _are_known(chunk_words(chunk), parts) and _are_known(pieces, parts)


def _are_known(words: Sequence[str], parts: Sequence[Part]) -> bool:
    terms = np.array([cached_term(word) for word in words], np.uint64)
    return bool(rarity_of(parts, terms).holders.all())
