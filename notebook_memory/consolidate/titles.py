"""Name a topic by a noun phrase from its statements.

Every word is spelled as in a statement, so that `forget` knows it in the title.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from notebook_memory.consolidate.meanings import Meanings
from notebook_memory.consolidate.phrases import Phrase, bare, is_possessive, phrases_of
from notebook_memory.consolidate.stale import Stamped
from notebook_memory.consolidate.subjects import Subjects, terms_of
from notebook_memory.index.words import stem
from notebook_memory.notes.names import name_words

_NO_TITLE = "Notes"
_MAX_WORDS = 4  # of one phrase
_MAX_WORDS_OF_TWO = 2  # of each, where a title has two phrases
_MAX_ENCODED = 6  # candidates for one title
# A candidate's score is the share of the statements that it covers, its cosine with them, and these.
_FOR_LENGTH = (0.0, 0.2, 0.27, 0.27)  # by the number of its words
_FOR_A_PLURAL = 0.04
_FOR_AN_ATTRIBUTE = 0.15
_AGAINST_A_FRAGMENT = 0.2  # it does not end its phrase, as "weekly grocery"
_AGAINST_AN_ADJECTIVE = 0.8
_AGAINST_A_FORMER_VALUE = 0.9
_PER_CHARACTER = 0.01  # in Chinese and Japanese
_ADJECTIVE_ENDINGS = ("rgic", "ous", "ful", "less", "ible")
_UNSPACED = re.compile(r"[\u3041-\u30ff\u3400-\u9fff]+")
_PARTICLES = re.compile(r"用户|喜欢|每[天周月年]|[的了是在和与我你他她们也都很把被这那\u3041-\u309f]")
_UNSPACED_LENGTHS = range(2, 9)  # characters


class _Candidate(NamedTuple):
    score: float
    text: str


class Titles:
    """Gives out the titles of one notebook's new topics, each of them once."""

    def __init__(self, taken: Iterable[str], subjects: Subjects, meanings: Meanings) -> None:
        self._taken = set(map(_sameness, taken))
        self._last_number: dict[str, int] = {}  # that was tried after a title
        self._subjects = subjects
        self._meanings = meanings

    def new_title(self, statements: Sequence[Stamped], lead_in: str, applies_to: str | None) -> str:
        """Return a title, such as "Production RDS backups", that no other topic has.

        A replaced statement may give it an attribute, such as "editor", but no value, unless none holds.
        """
        texts = [statement.text for statement in statements]
        holding = [statement.text for statement in statements if not statement.replaced_by] or texts
        candidates = self._candidates(holding, texts, of_scope=terms_of(lead_in))
        ranked = self._by_meaning(candidates, texts, lead_in) or [_any_phrase(holding)]
        choices = (_capitalised(choice, texts) for choice in self._choices(ranked, holding, texts, applies_to))
        title = next(choice for choice in choices if _sameness(choice) not in self._taken)
        self._taken.add(_sameness(title))
        return title

    def _candidates(self, holding: list[str], texts: list[str], of_scope: frozenset[str]) -> list[_Candidate]:
        """The best few by their words alone. The scope is no news, since the header has it."""
        statements_with = Counter(term for text in texts for term in self._subjects.terms_in(text))
        phrases = [phrase for text in texts for phrase in phrases_of(text)]
        given_up = {word.lower() for phrase in phrases if phrase.is_given_up for word in phrase.words}
        usable = [phrase for text in holding for phrase in phrases_of(text)]
        usable += [phrase for phrase in phrases if phrase.is_attribute and _is_plain(phrase)]
        best: dict[str, _Candidate] = {}
        # The statements of a topic share many of their words.
        for text, form in {part for phrase in usable for part in self._parts_of(phrase)}:
            shares = [statements_with[term] / len(texts) for term in terms_of(text) - of_scope]
            if not shares:
                continue
            score = _score(form, shares)
            if given_up.issuperset(text.lower().split()):
                score -= _AGAINST_A_FORMER_VALUE
            candidate = _Candidate(score, text)
            best[text.lower()] = max(candidate, best.get(text.lower(), candidate))
        return sorted(best.values(), reverse=True)[:_MAX_ENCODED]

    def _parts_of(self, phrase: Phrase) -> Iterator[tuple[str, float]]:
        """Each run of its words that could be a title, with what its form counts for. None has a person in it."""
        words = phrase.words
        for start, word in enumerate(words):
            yield from _unspaced_parts(word)
            for end in range(start + 1, min(start + _MAX_WORDS, len(words)) + 1):
                last = words[end - 1]
                if self._subjects.is_person(last) or _UNSPACED.search(last):
                    break
                if terms_of(last) and not is_possessive(last) and not _splits_a_name(words, start, end):
                    yield " ".join(words[start:end]), _form_score(phrase, start, end)

    def _by_meaning(self, candidates: list[_Candidate], texts: list[str], lead_in: str) -> list[str]:
        people = [self._subjects.people_in(text) for text in texts]
        centre = self._meanings.of_statements(texts, lead_in, people).mean(axis=0)
        centre /= np.linalg.norm(centre) or 1
        rated = [_Candidate(score + float(self._meanings.of_phrase(text) @ centre), text) for score, text in candidates]
        return [candidate.text for candidate in sorted(rated, reverse=True)]

    def _choices(self, ranked: list[str], holding: list[str], texts: list[str], scope: str | None) -> Iterator[str]:
        """The titles to try, the best first. They never run out."""
        best = self._with_its_counterpart(ranked, holding)
        in_mid_sentence = self._in_mid_sentence(best)
        possessive = self._possessive(texts)
        if possessive and in_mid_sentence[0].islower() and not any(map(is_possessive, best.split())):
            yield f"{possessive} {in_mid_sentence}"
        yield best
        if scope:
            yield f"{best} ({' '.join(scope.split())})"
        yield from ranked
        while True:
            number = self._last_number[best] = self._last_number.get(best, 1) + 1
            yield f"{best} {number}"

    def _with_its_counterpart(self, ranked: list[str], holding: list[str]) -> str:
        """Two statements with no noun in common get one from each, as in "Peanuts and shellfish"."""
        best, *others = ranked
        terms = [self._subjects.terms_in(text).keys() for text in holding]
        left_out = [of_text for of_text in terms if of_text.isdisjoint(terms_of(best))]
        if len(holding) != 2 or len(left_out) != 1 or not best.isascii():
            return best
        for other in others:
            is_short = max(len(best.split()), len(other.split())) <= _MAX_WORDS_OF_TWO
            covered = [of_text for of_text in terms if not of_text.isdisjoint(terms_of(other))]
            if is_short and covered == left_out and _words_before(best, holding) == _words_before(other, holding):
                return f"{best} and {self._in_mid_sentence(other)}"
        return best

    def _possessive(self, texts: list[str]) -> str | None:
        """Such as "Isla's", if she is the one person whom every statement names, and one of them has that word."""
        in_all = set.intersection(*(set(self._subjects.people_in(text)) for text in texts)) - {"user"}
        words = (word for text in texts for phrase in phrases_of(text) for word in phrase.words)
        return next((word for word in words if is_possessive(word) and {bare(word)} == in_all), None)

    def _in_mid_sentence(self, phrase: str) -> str:
        first, *others = phrase.split()
        is_common = first.istitle() and self._subjects.is_common(first) and all(map(str.islower, others))
        return phrase[0].lower() + phrase[1:] if is_common else phrase


def _sameness(title: str) -> tuple[str, ...]:
    """Titles that differ only as "Dance" and "Dances" do count as one."""
    return tuple(map(stem, name_words(title)))


def _score(form: float, shares: list[float]) -> float:
    """`shares` has, for each term of a candidate, the share of the statements with it."""
    least = min(shares)
    if form > 0:
        form *= (1 + least) / 2  # a long phrase from one statement tells only of that one
    return form + (2 * least + max(shares)) / 3


def _words_before(phrase: str, texts: list[str]) -> list[str]:
    """Two phrases with the same words before them are of one kind, as after "allergic to"."""
    before = next((text.partition(phrase)[0] for text in texts if phrase in text), phrase)
    return before.lower().split()[-2:]


def _any_phrase(texts: list[str]) -> str:
    """For statements that name only people and times."""
    phrases = [phrase for text in texts for phrase in phrases_of(text)]
    return " ".join(phrases[-1].words[-_MAX_WORDS:]) if phrases else _NO_TITLE


def _is_plain(phrase: Phrase) -> bool:
    """It has no name in it, which might be a value. A sentence's opening capital makes none of "Team tickets"."""
    first, *others = (word for word in phrase.words if not is_possessive(word) or word == phrase.words[-1])
    is_first_word = phrase.opens_sentence and first == phrase.words[0]
    return all(map(str.islower, others)) and (bool(others) if is_first_word else first.islower())


def _form_score(phrase: Phrase, start: int, end: int) -> float:
    """What counts for and against these words of a phrase, whatever they mean."""
    words = phrase.words
    first, last = words[start], words[end - 1]
    has_idle_opening = not terms_of(first) and not first.endswith("ly")  # as in "£3 a week pocket money"
    score = -_AGAINST_A_FRAGMENT if has_idle_opening else _FOR_LENGTH[end - start - 1]
    if last.islower() and last.endswith("s"):
        score += _FOR_A_PLURAL
    if end < len(words) and not last.istitle():
        score -= _AGAINST_A_FRAGMENT * min(end - start, 2)
    elif phrase.is_attribute:
        score += _FOR_AN_ATTRIBUTE
    if last.endswith(_ADJECTIVE_ENDINGS) or (phrase.is_predicate and len(words) == 1 and last.islower()):
        score -= _AGAINST_AN_ADJECTIVE
    return score


def _splits_a_name(words: tuple[str, ...], start: int, end: int) -> bool:
    """Whether either end is inside such as "New York"."""
    cuts = (cut for cut in (start, end) if 0 < cut < len(words))
    return any(words[cut - 1].istitle() and words[cut][:2].istitle() for cut in cuts)


def _unspaced_parts(word: str) -> Iterator[tuple[str, float]]:
    """Chinese and Japanese do not show where a word ends, so any few characters between particles may be one."""
    if word.isascii():
        return
    for run in _UNSPACED.findall(_PARTICLES.sub(" ", word)):
        for length in _UNSPACED_LENGTHS:
            for start in range(len(run) - length + 1):
                yield run[start : start + length], _PER_CHARACTER * length


def _capitalised(title: str, texts: list[str]) -> str:
    """A name such as "iCloud" or "e2e" keeps its spelling, and so does "parcel-api" where it opens a statement."""
    first = title.split()[0]
    is_name = not first.islower() or re.search(r"[\d./]", first)
    if is_name or ("-" in first and any(text.startswith(first) for text in texts)):
        return title
    return title[0].upper() + title[1:]
