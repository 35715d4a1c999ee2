"""A static model's tokens, looked up a few at a time.

Half a million tokens take seconds to parse, and far longer to build a tokenizer from. So a large vocabulary is stored
once more beside the model, in arrays that are mapped and sorted by a hash of each token.
"""

import json
import os
import zlib
from collections.abc import Collection
from contextlib import suppress
from typing import Any, NamedTuple, Protocol

import numpy as np

from notebook_memory.store.array_files import Array, arrays_to_bytes, map_arrays
from notebook_memory.store.files import replace_file

_LARGE_BYTES = 2 << 20  # of a tokenizer's file
_SORTED_FILE = "vocabulary.safetensors"
_READ_BYTES = 1 << 20


class Token(NamedTuple):
    """One entry of a vocabulary."""

    row: int
    text: str
    score: float  # only a Unigram tokenizer has any


class Vocabulary(Protocol):
    """The tokens of one `tokenizer.json`.

    Attributes:
        settings: That file. For a large vocabulary it lacks the tokens.
        longest: No token has more characters.
        is_large: Whether loading all of it takes seconds.
    """

    settings: dict[str, Any]
    longest: int
    is_large: bool

    def find(self, texts: Collection[str]) -> list[Token]:
        """Return the tokens among these texts, in the order of their rows, and those that no tokenizer can lack."""


def open_vocabulary(tokenizer_file: str) -> Vocabulary:
    """Open the vocabulary of a model in the cache. Raises OSError, ValueError or LookupError where it is damaged."""
    if os.path.getsize(tokenizer_file) < _LARGE_BYTES:
        return _Parsed(read_tokenizer(tokenizer_file))
    sorted_file = os.path.join(os.path.dirname(tokenizer_file), _SORTED_FILE)
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):  # missing or damaged: it is made again
        arrays = map_arrays(sorted_file)
        if arrays.pop("checksum").tolist() == [_checksum(tokenizer_file, arrays)]:
            return _Sorted(arrays)
    arrays = _sorted_arrays(read_tokenizer(tokenizer_file))
    checksum = np.array([_checksum(tokenizer_file, arrays)], np.int64)
    with suppress(OSError):  # a read-only cache only costs time
        replace_file(sorted_file, arrays_to_bytes(arrays | {"checksum": checksum}))
    return _Sorted(arrays)


def read_tokenizer(tokenizer_file: str) -> dict[str, Any]:
    """Parse all of a `tokenizer.json`."""
    with open(tokenizer_file, encoding="utf-8") as file:
        return dict(json.load(file))


def _tokens_of(model: dict[str, Any]) -> list[Token]:
    """Unigram lists pairs of a token and its score, and the other kinds map tokens to rows."""
    if isinstance(model["vocab"], dict):
        return [Token(row, text, 0) for text, row in model["vocab"].items()]
    return [Token(row, text, score) for row, (text, score) in enumerate(model["vocab"])]


def _essential(model: dict[str, Any], tokens: list[Token]) -> list[Token]:
    """The token for what is unknown, and the least likely one, from whose score Unigram takes that of the unknown."""
    unknown = [token for token in tokens if token.row == model.get("unk_id") or token.text == model.get("unk_token")]
    return [*unknown, min(tokens, key=lambda token: token.score)]


class _Parsed:
    is_large = False

    def __init__(self, tokenizer: dict[str, Any]) -> None:
        self.settings = tokenizer
        self._model = tokenizer["model"]
        self.longest = max(map(len, self._model["vocab"])) if self._model.get("type") == "WordPiece" else 0

    def find(self, texts: Collection[str]) -> list[Token]:
        """A small vocabulary is cut down only if it is WordPiece's."""
        rows = self._model["vocab"]
        return sorted(Token(rows[text], text, 0) for text in {*texts, self._model["unk_token"]} & rows.keys())


class _Sorted:
    is_large = True

    def __init__(self, arrays: dict[str, Array]) -> None:
        self._arrays = arrays
        self.settings, self.longest, essential = json.loads(arrays["facts"].tobytes())
        self._essential = [Token(*token) for token in essential]

    def find(self, texts: Collection[str]) -> list[Token]:
        wanted = _hashes(texts)
        starts = np.searchsorted(self._arrays["hashes"], wanted, "left")
        ends = np.searchsorted(self._arrays["hashes"], wanted, "right")
        is_found = starts < ends
        places = (place for span in map(range, starts[is_found], ends[is_found]) for place in span)
        return sorted({*self._essential, *(token for token in map(self._token_at, places) if token.text in texts)})

    def _token_at(self, place: int) -> Token:
        start, end = self._arrays["starts"][place : place + 2]
        text = self._arrays["texts"][start:end].tobytes().decode()
        return Token(int(self._arrays["rows"][place]), text, float(self._arrays["scores"][place]))


def _hashes(texts: Collection[str]) -> Array:
    return np.fromiter((zlib.crc32(text.encode()) for text in texts), np.uint32, len(texts)).view(np.int32)


def _sorted_arrays(tokenizer: dict[str, Any]) -> dict[str, Array]:
    model = tokenizer["model"]
    tokens = _tokens_of(model)
    hashes = _hashes([token.text for token in tokens])
    order = np.argsort(hashes, kind="stable")
    tokens = [tokens[place] for place in order.tolist()]
    texts = [token.text.encode() for token in tokens]
    settings = tokenizer | {"model": {name: value for name, value in model.items() if name not in ("vocab", "merges")}}
    facts = [settings, max(len(token.text) for token in tokens), _essential(model, tokens)]
    return {
        "hashes": hashes[order],
        "rows": np.array([token.row for token in tokens], np.int32),
        "scores": np.array([token.score for token in tokens], np.float64),
        "starts": np.cumsum([0, *map(len, texts)], dtype=np.int32),
        "texts": np.frombuffer(b"".join(texts), np.uint8),
        "facts": np.frombuffer(json.dumps(facts).encode(), np.uint8),
    }


def _checksum(tokenizer_file: str, arrays: dict[str, Array]) -> int:
    """It covers the arrays and the file that they were made from, since damage in either would give wrong vectors."""
    checksum = 0
    with open(tokenizer_file, "rb") as file:
        while data := file.read(_READ_BYTES):
            checksum = zlib.crc32(data, checksum)
    for name in sorted(arrays):
        checksum = zlib.crc32(arrays[name].data, checksum)
    return checksum
