"""Which scripts a model knows, going by its tokenizer's vocabulary.

An English model has a token for each Cyrillic or Arabic letter, and hardly any for a word. So it gives all texts in
such a script nearly the same vector, which looks like a close match and means nothing.

A script goes by the first word of its letters' Unicode names: "LATIN", "CYRILLIC", "HANGUL", "CJK".
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

_LATIN, _IDEOGRAPHS = "LATIN", "CJK"
_LEAST_WORDS = 100  # tokens of several letters, for a script to be known
_LEAST_IDEOGRAPHS = 1500  # each is a word, and some tokenizers never join them; English BERT has about 500
# What stands for an unknown letter while words are counted. Wide scripts have short words, and often no spaces.
_NARROW, _WIDE = "\0", "\1"
_UNKNOWN_WORD = re.compile(f"{_NARROW}{{1,12}}|{_WIDE}{{1,2}}")
_KNOWN_WORD = re.compile(r"[^\W\d_]+")
_UNKNOWN_RUN = re.compile(f"[{_NARROW}{_WIDE}]+")


def known_scripts(tokenizer: Mapping[str, Any]) -> list[str]:
    """The scripts that a parsed `tokenizer.json` has words in, sorted. Latin is always one. Store the list as JSON."""
    words: Counter[str] = Counter()
    ideographs = set()
    for token in _tokens_beyond_ascii(tokenizer):
        scripts = [script for script in map(_script_of, token) if script]
        if len(scripts) > 1:
            words[scripts[0]] += 1
        elif scripts == [_IDEOGRAPHS]:
            ideographs.add(token.lstrip("#▁ "))
    known = {_LATIN, *(script for script, count in words.items() if count >= _LEAST_WORDS)}
    if len(ideographs) >= _LEAST_IDEOGRAPHS:
        known.add(_IDEOGRAPHS)
    return sorted(known)


def known_part(text: str, scripts: Iterable[str]) -> str:
    """The text less its words in other scripts. It is empty where those are most, since the rest cannot stand for it.

    With only "LATIN", "Likes hot борщ" gives "Likes hot", and "Как настроить nginx?" gives "".
    """
    if text.isascii():
        return text
    marked = text.translate(_marks(frozenset(scripts)))
    unknown = len(_UNKNOWN_WORD.findall(marked))
    if not unknown:
        return text
    if unknown > len(_KNOWN_WORD.findall(marked)):
        return ""
    return " ".join(_UNKNOWN_RUN.sub(" ", marked).split())


@cache
def _script_of(character: str) -> str | None:
    """None for what belongs to no one script, such as a digit, a sign or an accent."""
    plain = unicodedata.normalize("NFKC", character)[0]
    category = unicodedata.category(plain)
    if category[0] not in "LM" or category in ("Lm", "Me"):
        return None
    script = unicodedata.name(plain, "").partition(" ")[0]
    return None if script in ("", "COMBINING", "VARIATION") else script


class _Marks(dict[int, str]):
    """A table for `str.translate` that marks the letters of unknown scripts. It grows as characters are met."""

    def __init__(self, scripts: frozenset[str]) -> None:
        self._kept = {None, *scripts}

    def __missing__(self, code: int) -> str:
        mark = chr(code)
        if _script_of(mark) not in self._kept:
            mark = _WIDE if unicodedata.east_asian_width(mark) == "W" else _NARROW
        self[code] = mark
        return mark


_marks = cache(_Marks)


def _tokens_beyond_ascii(tokenizer: Mapping[str, Any]) -> list[str]:
    vocabulary = tokenizer["model"]["vocab"]
    # Sentencepiece lists pairs of a token and its score, and the other kinds map tokens to numbers.
    tokens = vocabulary if isinstance(vocabulary, Mapping) else (token for token, _ in vocabulary)
    beyond = [token for token in tokens if not token.isascii()]
    if "ByteLevel" not in repr(tokenizer.get("pre_tokenizer")):
        return beyond
    to_bytes = _bytes_of_stand_ins()
    return [token.translate(to_bytes).encode("latin-1", "ignore").decode(errors="ignore") for token in beyond]


def _bytes_of_stand_ins() -> dict[int, int]:
    """A byte-level vocabulary writes each byte as its Latin-1 character, and the unprintable ones from U+0100 on."""
    unprintable = [byte for byte in range(256) if byte == ord(" ") or not chr(byte).isprintable()]
    return dict(enumerate(unprintable, start=256))
