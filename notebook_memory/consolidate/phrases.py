"""Find the noun phrases of a statement, by word lists and by each word's neighbours.

It knows English well enough for short facts, and a little Russian. In other languages a phrase is any run of words.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from notebook_memory.index.words import STOP_WORDS, stem

_AUXILIARIES = frozenset(
    """am is are was were be been being has have had do does did can cannot could may might must shall should will would
    isn't aren't wasn't weren't hasn't haven't doesn't don't didn't can't won't shouldn't it's he's she's they're
    they've they'd we're we've i'm i've""".split()
)
_COPULAS = frozenset("am is are was were be been being isn't aren't feel feels felt seems looks".split())
_DETERMINERS = frozenset(
    "a an the my your his her its our their this these those each every any some no another both several".split()
)
_PRONOUNS = frozenset("i you he she it we they who which that".split())
_OBJECTS = _DETERMINERS | frozenset("me him it them us that up out off down".split())
_PREPOSITIONS = frozenset(
    """about above across after against along among around at before behind below beside between by despite during for
    from in inside into like near of on onto outside over per since through throughout toward towards under until via
    with within without""".split()
)
_BEFORE_A_NOUN = _DETERMINERS | _PREPOSITIONS
_OTHER_FUNCTION_WORDS = frozenset(
    """up out off down now never always often ever still already again once twice soon later ago away back instead today
    tomorrow yesterday tonight more most less least much many few lot lots only even else other others same own new old
    next last first one two three four five six seven eight nine ten either neither whether unless although though
    however otherwise rather well longer together anyone anything anywhere everyone everything someone something nobody
    nothing nowhere various such like including due sometimes whenever yet far etc favour favor better best worse
    для до при после перед без над под про через об со ко у меня мне мой моя его ее её их ему ей нас наш свой свою
    был была было были будет есть нет уже еще ещё очень только всегда никогда теперь сейчас каждый каждое каждую
    der die das den dem ein eine einen und ist sind mit von für im auf nicht
    el la los las un una y es en de del con por para que le les des du et est une dans avec pour""".split()
)
_FUNCTION_WORDS = STOP_WORDS | _AUXILIARIES | _DETERMINERS | _PREPOSITIONS | _OTHER_FUNCTION_WORDS
# Many of these are nouns too, so their neighbours decide.
_VERBS = frozenset(
    map(
        stem,
        """accept add admire agree allow appear apply appreciate approve arrive ask attend avoid bake become begin
        believe book break brew bring build buy call cancel carry change check choose close collect come commit
        consider contain continue cook cost cover create cut decide defend delete deploy describe dislike do draw
        drink drive drop eat edit emphasize enable encourage enjoy expect expire explore express face fail fall feel
        file find finish fix fly follow get give go grind grow handle hate hear help hold hope include install join
        keep know learn leave let like listen live log look lose love maintain make manage mean meet mention merge
        move need offer open own pack pass pay pick pin plan play prefer promise provide publish pull push put reach
        read receive recommend reject relax remember remove renew replace reply report require restart return review
        ride run save say schedule see seek sell send serve set share ship show sign sing sit sleep speak spend start
        stay stop store suggest support swim switch take talk teach tell text think travel treat try turn understand
        update use value visit wait wake walk want watch wear win work wrap write""".split(),
    )
)
_CONTEXT_VERBS = frozenset("to and or but not never always then also just often don't".split())  # a verb may follow
_BEFORE_A_VERB = _PRONOUNS | (_AUXILIARIES - _COPULAS - {"has", "have", "had"})
_NOUNS_IN_LY = frozenset("family supply assembly reply rally july italy anomaly daily weekly monthly nightly".split())
_NOT_PLURAL = ("ss", "us", "is", "'s")
_BEFORE_RUSSIAN_VERB = ("не", "он", "она", "я")
_RUSSIAN_VERB = re.compile(r"[а-яё]+(?:[еёиюя]т|ть|[тл]ся|лась|лись|[аеия]л[аи]?)")
_CODE_AND_LINKS = re.compile(r"```.*?(?:```|$)|`[^`\n]*`|\S+://\S+", re.S)
_SENTENCE_END = re.compile(r"[.!?;:](?:\s|$)|[\n。！？；]")
_PIECE = re.compile(r"[^\s,()\[\]\"“”«»*|—，、：]+|\S")
_WORD = re.compile(r"[^\W\d_][\w\u0300-\u0dff'’.+#-]{0,79}|[^\W\d_]{2,20}/[^\W\d_]{2,20}")
_GIVING_UP = re.compile(
    r"\b(?:(?:dropped|ditched|quit|left|replace[ds]|cancell?ed|abandoned|gave up|cut out|instead of)"
    r"|(?:stopped|no longer) \w+(?: to)?|(?:moved|switched|migrated|changed|upgraded)\b.* (?:from|off))(?: the)?$"
)
_AFTER_WHAT_IS_GONE = ("->", "→", "retired", "deleted", "removed")
_CACHED_WORDS = 20_000
_CACHED_STATEMENTS = 256  # enough for those of one topic
_MAX_READ = 600  # characters; a statement has named its subject by then


class Phrase(NamedTuple):
    """Words that stand side by side and name something. What is around them is read only when it is asked for."""

    words: tuple[str, ...]  # each spelled as in the statement
    sentence: tuple[str, ...]  # all of its words, in lower case
    start: int  # the place of the phrase's first word among those

    @property
    def opens_sentence(self) -> bool:
        """Whether no word is before it."""
        return self.start == 0

    @property
    def is_predicate(self) -> bool:
        """Whether it follows "is" with no article, and so is likely an adjective."""
        before = self._before
        return not _COPULAS.isdisjoint(before[-2:]) and before[-1] not in _BEFORE_A_NOUN

    @property
    def is_given_up(self) -> bool:
        """Whether it is as "Jest" in "Moved from Jest to Vitest"."""
        return self.followed_by in _AFTER_WHAT_IS_GONE or bool(_GIVING_UP.search(" ".join(self._before)))

    @property
    def is_attribute(self) -> bool:
        """Whether it is as "editor" in "Her editor is Vim". In "Vim is her editor" the opening phrase is the value."""
        if not _DETERMINERS.issuperset(self._before):
            return False
        verb, following, *_ = *self._after, "", ""
        return verb in _COPULAS and following not in _DETERMINERS and not is_possessive(following)

    @property
    def followed_by(self) -> str:
        """The next word in lower case, or "". It passes over adverbs, to the verb of "Dana really likes tea"."""
        for word in self._after:
            if word not in _CONTEXT_VERBS and not _is_adverb(word):
                return word
        return ""

    @property
    def _before(self) -> tuple[str, ...]:
        return self.sentence[: self.start]

    @property
    def _after(self) -> tuple[str, ...]:
        return self.sentence[self.start + len(self.words) :]


def is_possessive(word: str) -> bool:
    """Tell whether a word is such as "Isla's" or "parents'"."""
    return word.endswith(("'s", "’s", "s'", "s’"))


@lru_cache(maxsize=_CACHED_WORDS)
def bare(word: str) -> str:
    """Return a word in lower case, less a possessive's ending."""
    return word.lower().replace("’", "'").removesuffix("'s").removesuffix("'")


@lru_cache(maxsize=_CACHED_STATEMENTS)
def phrases_of(text: str) -> tuple[Phrase, ...]:
    """Return the longest noun phrases of a statement, in order. Code, links and numbers are in none."""
    prose = _CODE_AND_LINKS.sub(" ` ", text[:_MAX_READ])
    return tuple(phrase for sentence in _SENTENCE_END.split(prose) for phrase in _phrases_in(sentence))


def _phrases_in(sentence: str) -> Iterator[Phrase]:
    words = tuple(_PIECE.findall(sentence.lstrip("#>-+ \t")))
    lower = tuple([word.lower().replace("’", "'") for word in words])
    start = 0
    for end, is_nominal in enumerate([*_nominal_flags(words, lower), False]):
        if is_nominal:
            continue
        if start < end:
            yield Phrase(words[start:end], lower, start)
        start = end + 1


def _nominal_flags(words: tuple[str, ...], lower: tuple[str, ...]) -> Iterator[bool]:
    """For each word of a sentence, whether it can be a part of a noun phrase."""
    has_verb = False
    for place, word in enumerate(words):
        plain = lower[place]
        if not _WORD.fullmatch(word):
            yield False
        elif len(word) > 1 and (word.isupper() or (place and word[0].isupper() and plain not in _FUNCTION_WORDS)):
            yield True
        elif plain in _FUNCTION_WORDS or _is_adverb(plain):
            has_verb = (has_verb or plain in _AUXILIARIES) and plain not in ("because", "when", "if", "so", "which")
            yield False
        else:
            before = lower[place - 1] if place else ""
            after = lower[place + 1] if place + 1 < len(words) else ""
            is_verb = _is_verb(plain, before, after, has_verb=has_verb)
            has_verb = has_verb or is_verb
            yield not is_verb


def _is_adverb(word: str) -> bool:
    return word.endswith("ly") and len(word) > 4 and word not in _NOUNS_IN_LY


def _is_verb(word: str, before: str, after: str, *, has_verb: bool) -> bool:
    """`has_verb` tells whether the clause has had its verb already."""
    if not word.isascii():
        return bool(_RUSSIAN_VERB.fullmatch(word)) and (before not in _FUNCTION_WORDS or before in _BEFORE_RUSSIAN_VERB)
    if before in _DETERMINERS or is_possessive(before) or is_possessive(word):
        return False
    if word.endswith("ed") and not word.endswith("eed") and len(word) > 4:
        return True
    if word.endswith("ing"):
        follows_a_noun = _is_content(before) or not before
        is_action = _is_known_verb(word) and not follows_a_noun and _is_content(after)
        return is_action or before in _AUXILIARIES or after in _OBJECTS
    if before in _PREPOSITIONS or after in _AUXILIARIES:
        return False
    if not before:
        return after in _OBJECTS or (_is_known_verb(word) and not _is_plain_verb(after))
    if before in _BEFORE_A_VERB:
        return True
    if before in _CONTEXT_VERBS or before in _AUXILIARIES or _is_adverb(before) or before in (",", "now", "longer"):
        return _is_known_verb(word) or after in _DETERMINERS or word.endswith(("ize", "izes", "ify"))
    return _is_irregular_past(word) or (not has_verb and _agrees(word, before, after))


def _agrees(word: str, subject: str, after: str) -> bool:
    """As in "Dana rows" and in "tests run", but not in "unit tests run"."""
    if _ends_in_s(word):
        return not _is_plain_verb(after) or _is_known_verb(word)
    return _ends_in_s(subject) and (_is_known_verb(word) or after in _OBJECTS)


def _is_content(word: str) -> bool:
    return word.isalpha() and word not in _FUNCTION_WORDS and not _is_known_verb(word)


def _ends_in_s(word: str) -> bool:
    return word.endswith("s") and not word.endswith(_NOT_PLURAL)


@lru_cache(maxsize=_CACHED_WORDS)
def _is_known_verb(word: str) -> bool:
    return stem(word) in _VERBS


def _is_plain_verb(word: str) -> bool:
    return _is_known_verb(word) and not word.endswith(("s", "ing")) and word not in _FUNCTION_WORDS


def _is_irregular_past(word: str) -> bool:
    return _is_known_verb(word) and not word.startswith(stem(word)[:-1])
