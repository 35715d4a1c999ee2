"""A tokenizer with only the tokens that could be in a few texts. It splits those texts as the whole one does.

That spares a one-shot command the time and memory that the whole vocabulary takes to load.
"""

import json
import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from notebook_memory.models.vocabulary import Vocabulary

if TYPE_CHECKING:
    from tokenizers import Tokenizer

_PLAIN_ASCII = re.compile(r"[ -~\n]*")
_BYTE_TOKENS = frozenset(f"<0x{byte:02X}>" for byte in range(256))
_KINDS = ("WordPiece", "Unigram")  # these choose among a word's pieces, whatever other tokens there are


class Cut(NamedTuple):
    """A small tokenizer, and what to give it."""

    tokenizer: dict[str, Any]
    rows: list[int]  # of each of its tokens, in the whole vocabulary
    texts: list[str]


class Cutter:
    """Cuts one vocabulary down."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._settings = vocabulary.settings
        self._model = self._settings["model"]
        self._normalizer = self._settings.get("normalizer") or {}

    def cut_for(self, texts: Sequence[str]) -> Cut | None:
        """Return None where it takes the whole tokenizer, as for a text with a token such as [CLS]."""
        together = " ".join(texts)
        is_bert = self._normalizer.get("type") == "BertNormalizer" and self._model.get("type") == "WordPiece"
        if self._has_added_token(together):
            return None
        if is_bert and _PLAIN_ASCII.fullmatch(together):
            # This does without the normalizer, whose Unicode tables take longer to load than a small vocabulary.
            normal = [text.lower() for text in texts] if self._normalizer.get("lowercase", True) else list(texts)
            return self._cut(normal, words=" ".join(normal).split(), normalizer=None)
        if not self._vocabulary.is_large or self._model.get("type") not in _KINDS:
            return None
        normal = [self._splitter.normalizer.normalize_str(text) if self._normalizer else text for text in texts]
        if any(map(self._has_added_token, normal)):
            return None
        return self._cut(list(texts), words=self._words_of(normal), normalizer=self._normalizer or None)

    def _has_added_token(self, text: str) -> bool:
        lower = text.lower()
        return any(token["content"].lower() in lower for token in self._settings.get("added_tokens", []))

    @cached_property
    def _splitter(self) -> "Tokenizer":
        """The tokenizer's steps up to its vocabulary."""
        from tokenizers import Tokenizer

        no_tokens = {"type": "WordLevel", "vocab": {}, "unk_token": ""}
        return Tokenizer.from_str(json.dumps(self._with(no_tokens, self._normalizer or None)))

    def _words_of(self, normal: list[str]) -> list[str]:
        splitter = self._splitter.pre_tokenizer
        return [word for text in normal for word, _ in splitter.pre_tokenize_str(text)] if splitter else normal

    def _cut(self, texts: list[str], *, words: Iterable[str], normalizer: dict[str, Any] | None) -> Cut:
        pieces = _substrings(words, self._vocabulary.longest)
        if self._model["type"] == "WordPiece":
            continued = {self._model["continuing_subword_prefix"] + piece for piece in pieces}
            tokens = self._vocabulary.find(pieces | continued)
            model = self._model | {"vocab": {token.text: number for number, token in enumerate(tokens)}}
        else:
            tokens = self._vocabulary.find(pieces | _BYTE_TOKENS if self._model.get("byte_fallback") else pieces)
            unknown = next((at for at, token in enumerate(tokens) if token.row == self._model.get("unk_id")), None)
            model = self._model | {"vocab": [[token.text, token.score] for token in tokens], "unk_id": unknown}
        return Cut(self._with(model, normalizer), [token.row for token in tokens], texts)

    def _with(self, model: dict[str, Any], normalizer: dict[str, Any] | None) -> dict[str, Any]:
        return self._settings | {"model": model, "added_tokens": [], "normalizer": normalizer, "post_processor": None}


def _substrings(words: Iterable[str], longest: int) -> set[str]:
    """Every piece of every word that is no longer than a token can be."""
    pieces: set[str] = set()
    for word in set(words):
        for end in range(1, len(word) + 1):
            pieces.update(word[start:end] for start in range(max(0, end - longest), end))
    return pieces
