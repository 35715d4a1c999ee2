"""The most telling part of a long prompt, which is mostly a request beside a pasted log or file.

A sentence is worth the rarity of its words in the notes. That counts for more where it reads as a request, and where
it opens or ends the prompt.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from notebook_memory.index.snapshot import Part
from notebook_memory.index.words import chunk_words, is_identifier, term_of
from notebook_memory.recall.asking import rarity_of
from notebook_memory.recall.query import MAX_SEARCHED

_MAX_SENTENCE = 300  # characters; a longer one is cut
_MAX_PARAGRAPH = 400  # characters; a request in one so short is read with the rest of it
_MAX_SENTENCES = 4
_AT_EDGE = 2  # sentences, at either end
_WORDS_COUNTED = 3  # in a sentence, so that length is no merit
_CLOSE = 0.6  # the share of the best worth that a further sentence needs
_PROSE_SHARE = 0.7  # of a sentence's characters are in plain words
_UNKNOWN_WORD = 0.3  # the rarity of a request's word that no note has: a gap must be searched for, to be admitted
# Factors on a sentence's worth.
_REQUEST = 5.0
_EDGE = 1.5
_NOT_PROSE = 0.5

_OPENERS = "what which who whom whose when where why how can could would should do does did is are please remind tell"
_BREAK = re.compile(
    r"\n|(?<=[.!?؟])\s+|(?<=[。！？])"
    rf"|(?<=[^\w\s,]|\d) (?=(?:{'|'.join(_OPENERS.title().split())}) [a-zI])"  # a request on the line of a paste
)
_LEAD_IN = r"^(?:(?:also|and|so|now|anyway|btw|hi|hey|ok)\W+)?"
_ASKS = re.compile(
    r"[?？؟]\W{0,3}$"
    rf"|{_LEAD_IN}(?:{'|'.join(_OPENERS.split())})[ '].*[^.,:;]$"  # with a full stop, "When you…" only tells
    rf"|{_LEAD_IN}(?:question|task|help|find|show|give|list|explain|suggest|recommend|write|draft|plan|check|fix)[ :]"
    r"|\b(?:please|i need|i want|i wonder|i would like|i'd like|can you|could you|help me|tell me|remind me)\b",
    re.IGNORECASE,
)
_FIRST_PERSON = re.compile(r"\b(?:I|[Mm]y|me|[Ww]e|[Oo]ur)\b")
_POINTS_AT_PASTE = re.compile(r"\b(?:this|these|here|above|below|following|attached)\b", re.IGNORECASE)
_PLAIN_WORD = re.compile(r"""["“(]?[^\x00-@\[-`{-\x7f]+(?:['-][^\W\d_]+)*[.,:;!?"”)]*""")
# Words that make a request and say nothing of its subject.
_BLAND_WORDS = """please thanks thank help hi hello hey need want like wonder know think tell remind show give find look
see check explain summarize summarise answer question task idea ideas thoughts figure out going go happen happening
wrong mean means cause fix fail fails failing problem error here above below following attached pasted paste log logs
file output anyway btw ok now get got""".split()


class _Sentence(NamedTuple):
    text: str
    start: int  # in the prompt
    words: frozenset[str]
    is_prose: bool
    is_request: bool
    at_edge: bool


def most_telling(prompt: str, parts: Sequence[Part]) -> str:
    """Up to `MAX_SEARCHED` characters of the prompt: its best few sentences, in their own order."""
    sentences = _sentences(prompt)
    rarity = _rarity_of_words(sentences, parts)
    chosen = _best(sentences, _worths(sentences, rarity))
    texts: dict[str, int] = {}
    for sentence in chosen:
        text = _with_its_paragraph(sentence, prompt) if sentence.is_request else _without_numbers(sentence, rarity)
        if len(" ".join([*texts, text])) <= MAX_SEARCHED and not any(text in earlier for earlier in texts):
            texts[text] = sentence.start
    return " ".join(sorted(texts, key=texts.__getitem__)) or prompt.strip()[:MAX_SEARCHED]


def _sentences(prompt: str) -> list[_Sentence]:
    """Each different sentence once."""
    pieces = list(_pieces(prompt))
    at_edges = {text for text, _ in pieces[:_AT_EDGE] + pieces[-_AT_EDGE:]}
    chunks = {chunk for text, _ in pieces for chunk in text.split()}
    words_in = {chunk: chunk_words(chunk) for chunk in chunks}
    plain = set(filter(_PLAIN_WORD.fullmatch, chunks))

    sentences = []
    for text, start in dict(pieces).items():
        own = text.split()
        is_prose = sum(len(chunk) for chunk in own if chunk in plain) >= _PROSE_SHARE * sum(map(len, own))
        # A question may be mostly an identifier, but a line of code or of a log seldom ends in a question mark.
        is_request = bool(_ASKS.search(text)) if is_prose else text.endswith("?") and own[0] in plain
        words = frozenset(word for chunk in own for word in words_in[chunk]).difference(_BLAND_WORDS)
        sentences.append(_Sentence(text, start, words, is_prose, is_request, at_edge=text in at_edges))
    return sentences


def _pieces(prompt: str) -> Iterator[tuple[str, int]]:
    """The sentences and lines that have a letter or a digit, each with where it starts."""
    start = 0
    for end in [*(match.end() for match in _BREAK.finditer(prompt)), len(prompt)]:
        while start < end:
            cut = _piece_end(prompt, start, end)
            text = prompt[start:cut].strip()
            if any(map(str.isalnum, text)):
                yield text, start
            start = cut


def _piece_end(prompt: str, start: int, end: int) -> int:
    """At a space where there is one. The last piece is never short, since a request may be its end."""
    if end - start <= _MAX_SENTENCE:
        return end
    latest = min(start + _MAX_SENTENCE, end - _MAX_SENTENCE // 2)
    return prompt.rfind(" ", start + 1, latest) + 1 or latest


def _rarity_of_words(sentences: list[_Sentence], parts: Sequence[Part]) -> dict[str, float]:
    """From 0 to 1, for the words that the notes have. A bare number matches by chance, so it has none."""
    words = [word for word in set().union(*(one.words for one in sentences)) if not word.isdigit()]
    rarity = rarity_of(parts, np.array([term_of(word) for word in words], np.uint64))
    rarest = math.log((rarity.passages + 1) / 1.5)  # that of a word which one passage has
    return {words[at]: float(rarity.idf[at]) / rarest for at in np.flatnonzero(rarity.holders).tolist()}


def _worths(sentences: list[_Sentence], rarity: dict[str, float]) -> list[float]:
    """A word that the paste repeats says little, and so does one request among many in its middle.

    A document asks too, but seldom in the first person. So such a request competes only with its like.
    """
    uses = Counter(word for sentence in sentences for word in sentence.words)
    inner = [one for one in sentences if one.is_request and not one.at_edge]
    personal = {one for one in inner if _FIRST_PERSON.search(one.text)}

    def worth(sentence: _Sentence) -> float:
        stands_alone = sentence.is_request and not _POINTS_AT_PASTE.search(sentence.text)
        unknown = _UNKNOWN_WORD if stands_alone else 0.0
        if sentence.is_request and sentence.at_edge:
            return _REQUEST * _EDGE * _sum_of_best([rarity.get(word, unknown) for word in sentence.words])
        telling = _sum_of_best([rarity.get(word, unknown) / (1 + math.log10(uses[word])) for word in sentence.words])
        if sentence.is_request:
            rivals = personal if sentence in personal else inner
            return (1 + (_REQUEST - 1) / math.sqrt(len(rivals))) * telling
        if not sentence.is_prose:
            return _NOT_PROSE * telling
        return _EDGE * telling if sentence.at_edge else telling

    return list(map(worth, sentences))


def _sum_of_best(values: list[float]) -> float:
    return sum(sorted(values)[-_WORDS_COUNTED:])


def _best(sentences: list[_Sentence], worths: list[float]) -> list[_Sentence]:
    """Best first. Where nothing is worth anything, the prompt's two ends stand for it.

    The paste would only blur a request that is worth more than any line of it.
    """
    best = max(worths, default=0)
    if not best:
        return [sentence for sentence in sentences if sentence.at_edge]
    close = [at for at, worth in enumerate(worths) if worth >= _CLOSE * best]
    chosen = [sentences[at] for at in sorted(close, key=lambda at: -worths[at])]
    if chosen[0].is_request:
        chosen = [sentence for sentence in chosen if sentence.is_request]
    return chosen[:_MAX_SENTENCES]


def _with_its_paragraph(request: _Sentence, prompt: str) -> str:
    """The sentences beside a request often name what it is about, as long as they are prose too."""
    for separator in ("\n\n", "\n"):
        before = prompt.rfind(separator, 0, request.start)
        after = prompt.find(separator, request.start + len(request.text))
        around = prompt[max(before, 0) : after if after >= 0 else None].strip()
        if len(around) <= _MAX_PARAGRAPH and all(one.is_prose or one.is_request for one in _sentences(around)):
            return around
    return request.text


def _without_numbers(sentence: _Sentence, rarity: dict[str, float]) -> str:
    """A log's dates and numbers would be taken for periods and identifiers. Identifiers that the notes have stay."""
    if sentence.is_prose:
        return sentence.text

    def stays(chunk: str) -> bool:
        has_digit = any(map(str.isdigit, chunk))
        return not has_digit or any(word in rarity and is_identifier(word) for word in chunk_words(chunk))

    return " ".join(filter(stays, sentence.text.split()))
