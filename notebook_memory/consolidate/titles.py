"""Name a topic by the words that its statements share, and that others lack."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import permutations
from typing import NamedTuple

from notebook_memory.consolidate.stale import Mergeable
from notebook_memory.consolidate.topics import BLAND_WORDS
from notebook_memory.index.words import cached_term

_WORD = re.compile(r"[^\W\d_]{2,24}")
_NO_TITLE = "Notes"
_SUBJECTS_IN_TITLE = 3
_OPENING_WORDS = 8
_OPENING_LENGTH = 80


class WordCounts(NamedTuple):
    """How common each subject is among the statements of a notebook that may be merged."""

    statements: int
    statements_with: Counter[int]  # by term

    def rarity(self, term: int) -> float:
        """Return a positive weight, which is higher the fewer statements have the term. At least one must have it."""
        return math.log(1.5 + self.statements / self.statements_with[term])


def count_words(notes: Iterable[Mergeable]) -> WordCounts:
    """Count the statements of these notes, and for each subject those that have it."""
    statements = 0
    statements_with: Counter[int] = Counter()
    for note in notes:
        statements += len(note.statements)
        for statement in note.statements:
            statements_with.update(_subject_words(statement.text).keys())
    return WordCounts(statements, statements_with)


def title_for(texts: Sequence[str], counts: WordCounts) -> str:
    """Return a title, such as "Oslo, coffee and beans", for statements that are among those counted."""
    if len(texts) == 1:
        return _opening_of(texts[0]) or _NO_TITLE
    subjects = _joined_into_phrases(_main_subjects(texts, counts), texts)
    if not subjects:
        return _NO_TITLE
    *others, last = sorted(subjects, key=str.islower)  # names first
    title = f"{', '.join(others)} and {last}" if others else last
    return title[0].upper() + title[1:]


def _opening_of(text: str) -> str:
    words = re.sub(r"[^\w\s'-]", "", text).split()
    return " ".join(words[:_OPENING_WORDS])[:_OPENING_LENGTH]


def _subject_words(text: str) -> dict[int, str]:
    """The words that could name a topic, by their terms."""
    return {cached_term(word.lower()): word for word in _WORD.findall(text) if word.lower() not in BLAND_WORDS}


def _main_subjects(texts: Sequence[str], counts: WordCounts) -> list[str]:
    """The few words that are most frequent here and rarest elsewhere, the best first."""
    uses: dict[int, list[str]] = {}  # for each term, how each statement that has it spells it
    for text in texts:
        for term, word in _subject_words(text).items():
            uses.setdefault(term, []).append(word)
    shared = [term for term in uses if len(uses[term]) > 1]
    ranked = sorted(shared or uses, key=lambda term: -len(uses[term]) * counts.rarity(term))
    return [_usual_spelling(uses[term]) for term in ranked[:_SUBJECTS_IN_TITLE]]


def _usual_spelling(spellings: list[str]) -> str:
    """Lower case wins, since a word that ever has it is no name. Then the most frequent, then the alphabet's first."""
    return max(sorted(spellings), key=lambda word: (word.islower(), spellings.count(word)))


def _joined_into_phrases(words: list[str], texts: Sequence[str]) -> list[str]:
    """Two words that stand side by side more than once, as "New York" does, become one subject."""
    whole_text = "\n".join(texts).lower()
    subjects = list(words)
    for first, second in permutations(words, 2):
        phrase = f"{first} {second}"
        are_both_free = first in subjects and second in subjects
        if are_both_free and whole_text.count(phrase.lower()) > 1:
            subjects[subjects.index(first)] = phrase
            subjects.remove(second)
    return subjects
