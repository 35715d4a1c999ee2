"""Which words of a statement can be the subject of a topic. A person's name cannot, as it is on all sorts of facts."""

import re
import sys
from collections import Counter
from collections.abc import Iterable
from functools import cached_property, lru_cache

import numpy as np

from notebook_memory.consolidate.meanings import Meanings
from notebook_memory.consolidate.phrases import Phrase, bare, is_possessive, phrases_of
from notebook_memory.index.arrays import Array
from notebook_memory.index.words import STOP_WORDS, stem, words_of

_BLAND = frozenset(
    map(
        stem,
        """thing time day week month year hour minute morning afternoon evening night way kind part place people person
        user good great big small recent favorite favourite important importance usual current life experience monday
        tuesday wednesday thursday friday saturday sunday january february march april june july august september
        october november december weekly monthly daily weekend weekday""".split(),
    )
)
_WHAT_PEOPLE_DO = frozenset(
    map(
        stem,
        """like love hate dislike prefer enjoy want wish hope believe think feel say mention eat drink drive wear speak
        study teach play sing marry own learn attend visit""".split(),
    )
)
_PERSONAL_PRONOUN = re.compile(r"\b(?:he|she|him|his|her|он|она)\b", re.I)
_LOWER_CASE_WORD = re.compile(r"(?<![\w./@#`-])[^\W\d_]+(?![\w/@-]|\.\w)")
_THE_OWNER_IN_CHINESE = "用户"
_IN_PLACE_OF_A_NAME = frozenset(
    "user dad mum mom father mother wife husband grandma grandpa dr mr mrs ms пользователь мама папа".split()
)
# A word is taken for a name if it is closer to the first than to the second.
_NAMES = ("Anna", "David", "Priya", "Mohammed", "Chen", "Olga", "Kofi", "Maria", "Tom", "Yuki", "Miller", "Okafor")
_THINGS = ("software", "company", "city", "food", "hotel", "database", "school", "project", "car", "shops", "service")
_SURELY_A_NAME = 0.04
_SURELY_A_THING = -0.014
_MAX_TERM = 6  # letters of a stem, so that "allergy" and "allergic" have one term
_MAX_WORD_WITH_ONE_TERM = 12


@lru_cache(maxsize=20_000)
def terms_of(word: str) -> frozenset[str]:
    """Return what a word of a phrase is matched by. It is empty for one that names no subject, such as "day"."""
    stems = {stem(part) for part in words_of(word) if part not in STOP_WORDS and len(part) > 1 and not part.isdigit()}
    return frozenset(map(_shortened, stems - _BLAND))


def _shortened(word: str) -> str:
    return word[:_MAX_TERM] if word.isalpha() and len(word) <= _MAX_WORD_WITH_ONE_TERM else word


class Subjects:
    """Knows the people in a notebook's statements."""

    def __init__(self, texts: Iterable[str], owner: str, meanings: Meanings) -> None:
        self._meanings = meanings
        self._common_words: set[str] = set()
        self._words: dict[str, tuple[str, ...]] = {}  # by statement; to keep its phrases would take far more memory
        uses: dict[str, Counter[str]] = {}
        for text in texts:
            self._common_words.update(filter(str.islower, _LOWER_CASE_WORD.findall(text)))
            self._words[text] = _words_in_phrases(text)
            for phrase in phrases_of(text):
                self._count_use(phrase, text, uses)
        self._people = {owner.lower(), *_IN_PLACE_OF_A_NAME}
        for word, counts in uses.items():
            if word not in self._common_words and self._is_a_person(word, counts):
                self._people.update(word.split())

    def _count_use(self, phrase: Phrase, text: str, uses: dict[str, Counter[str]]) -> None:
        """Count what speaks for and against the name that opens a phrase being a person's."""
        name = _opening_name(phrase.words)
        if not name:
            return
        is_doer = phrase.opens_sentence and len(name) == len(phrase.words) and phrase.followed_by[:1].isalpha()
        counts = uses.setdefault(bare(name[0]), Counter())
        counts["uses"] += 1
        counts["acts"] += is_possessive(name[-1]) or is_doer
        if len(name) > 1 and self._likeness_to_names(bare(name[-1])) < _SURELY_A_THING:
            counts["as a firm"] += 1
        elif len(name) > 1:
            uses.setdefault(" ".join(map(bare, name)), Counter()).update(uses=1, acts=is_doer)
        if is_doer:
            has_pronoun = bool(_PERSONAL_PRONOUN.search(text)) and text.startswith(name[0])
            counts["as a person"] += has_pronoun or stem(phrase.followed_by) in _WHAT_PEOPLE_DO

    def _is_a_person(self, name: str, counts: Counter[str]) -> bool:
        if not counts["acts"] or 2 * counts["as a firm"] >= counts["uses"]:
            return False
        if counts["as a person"]:
            return True
        if not self._meanings.of_phrase(name).any():
            return counts["acts"] > 1  # with no model to ask, notes are rather left alone
        return self._likeness_to_names(name) >= _SURELY_A_NAME

    def _likeness_to_names(self, word: str) -> float:
        return float(self._meanings.of_phrase(word) @ self._towards_names)

    @cached_property
    def _towards_names(self) -> Array:
        names, things = (np.mean([self._meanings.of_phrase(word) for word in some], 0) for some in (_NAMES, _THINGS))
        direction: Array = names - things
        return direction

    def is_person(self, word: str) -> bool:
        """Tell whether a word of a phrase is a person's name, or stands for the owner."""
        return bare(word) in self._people

    def is_common(self, word: str) -> bool:
        """Tell whether some statement has the word in lower case."""
        return bare(word) in self._common_words

    def people_in(self, text: str) -> list[str]:
        """Return the names of the people in a statement, in lower case."""
        named = self._people.intersection(map(bare, self._words_of(text)))
        if _THE_OWNER_IN_CHINESE in text:
            named.add(_THE_OWNER_IN_CHINESE)
        return sorted(named)

    def terms_in(self, text: str) -> dict[str, str]:
        """Return the terms of all that a statement names, other than people, each with its word."""
        of_people = {term for name in self.people_in(text) for term in terms_of(name)}
        words = self._words_of(text)
        return {term: word.lower() for word in words for term in terms_of(word) if term not in of_people}

    def _words_of(self, text: str) -> tuple[str, ...]:
        return self._words[text] if text in self._words else _words_in_phrases(text)


def _words_in_phrases(text: str) -> tuple[str, ...]:
    return tuple([sys.intern(word) for phrase in phrases_of(text) for word in phrase.words])


def _opening_name(words: tuple[str, ...]) -> tuple[str, ...]:
    """The capitalised words at the start of a phrase, up to a possessive."""
    name: list[str] = []
    for word in words:
        if not word[0].isupper() or word.isupper():
            break
        name.append(word)
        if is_possessive(word):
            break
    return tuple(name)
