"""A static embedding model, in model2vec's format with an int8 table that is mapped from disk."""

import hashlib
import json
import os
import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import model2vec_rs
import numpy as np

from notebook_memory.models.scripts import known_part, known_scripts
from notebook_memory.store.array_files import Array, map_arrays, save_arrays

CONFIG, TOKENIZER, TABLE = FILES = ("config.json", "tokenizer.json", "model.safetensors")
SCALE = 127  # a stored vector is a unit vector times this
_OUR_FACTS = "notebook_memory"  # their key in the model's config
_PLAIN_ASCII = re.compile(r"[ -~\n]*")
_SHORTCUTS = 6  # a process that encodes more often than this is better off with the whole vocabulary
_SHORT = 1000  # characters
_TEXTS_AT_ONCE = 4096
_ROWS_AT_ONCE = 8192


class Model:
    """A model that `save_model` wrote into `folder`.

    Attributes:
        fingerprint: A hash of its files. An index holds the vectors of one fingerprint.
        chance: The cosine that one pair of unrelated words in a hundred reaches. Models differ widely in it.
        dim: The length of its vectors.
    """

    def __init__(self, folder: str) -> None:
        facts = prepared_facts(folder)
        self.folder = folder
        self.name = str(facts["name"])
        self.fingerprint = str(facts["fingerprint"])
        self.chance = float(str(facts["chance"]))
        self._stored_scripts = facts.get("scripts")
        self._arrays = map_arrays(os.path.join(folder, TABLE))
        self.dim: int = self._arrays["embeddings"].shape[1]
        with open(os.path.join(folder, TOKENIZER), encoding="utf-8") as file:
            self._tokenizer = json.load(file)
        self._shortcuts_left = _SHORTCUTS if self._can_be_cut_down() else 0

    @cached_property
    def scripts(self) -> frozenset[str]:
        """The scripts that it knows. They are worked out here for a model that was saved without them."""
        stored = self._stored_scripts
        return frozenset(stored if isinstance(stored, list) else known_scripts(self._tokenizer))

    def encode(self, texts: Sequence[str]) -> Array:
        """A unit vector for each text; zero, which is no opinion, for one whose script or tokens the model lacks."""
        if not texts:
            return np.zeros((0, self.dim), np.float32)
        texts = [text if text.isascii() else known_part(text, self.scripts) for text in texts]
        if self._shortcuts_left > 0 and sum(map(len, texts)) < _SHORT:
            normal = self._normalized(texts)
            if normal is not None:
                self._shortcuts_left -= 1
                return self._cut_down_for(" ".join(normal)).encode(normal, max_length=None)
        self._shortcuts_left = 0
        return self._whole.encode(texts)

    def encode_small(self, texts: Sequence[str]) -> Array:
        """The same vectors times `SCALE`, as int8."""
        vectors = np.empty((len(texts), self.dim), np.int8)
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            some = slice(start, start + _TEXTS_AT_ONCE)
            vectors[some] = np.rint(self.encode(texts[some]) * SCALE)
        return vectors

    @cached_property
    def _whole(self) -> model2vec_rs.StaticModel:
        return _engine(self._tokenizer, self._arrays)

    def _can_be_cut_down(self) -> bool:
        normalizer = self._tokenizer.get("normalizer") or {}
        is_bert = normalizer.get("type") == "BertNormalizer" and self._tokenizer["model"].get("type") == "WordPiece"
        return is_bert and "mapping" not in self._arrays

    def _normalized(self, texts: Sequence[str]) -> list[str] | None:
        """The texts as BERT's normalizer would leave them. None unless they are ASCII, with no token such as [CLS]."""
        together = " ".join(texts)
        special = (token["content"].lower() for token in self._tokenizer.get("added_tokens", []))
        if not _PLAIN_ASCII.fullmatch(together) or any(token in together.lower() for token in special):
            return None
        if self._tokenizer["normalizer"].get("lowercase", True):
            return [text.lower() for text in texts]
        return list(texts)

    def _cut_down_for(self, text: str) -> model2vec_rs.StaticModel:
        """The model with only the tokens that could be in this normalized text, and with no normalizer.

        It gives the same vectors, and spares a one-shot command the time that the whole vocabulary and the
        normalizer's Unicode tables take to load.
        """
        word_pieces = self._tokenizer["model"]
        pieces = _substrings(text)
        continued = {word_pieces["continuing_subword_prefix"] + piece for piece in pieces}
        wanted = {*pieces, *continued, word_pieces["unk_token"]}

        rows = {token: word_pieces["vocab"][token] for token in wanted & word_pieces["vocab"].keys()}
        new_ids = {token: number for number, token in enumerate(rows)}
        tokenizer = self._tokenizer | {
            "model": word_pieces | {"vocab": new_ids},
            "added_tokens": [],
            "normalizer": None,
            "post_processor": None,
        }
        return _engine(tokenizer, {name: array[list(rows.values())] for name, array in self._arrays.items()})


def _substrings(text: str) -> set[str]:
    """Every piece of every word."""
    pieces: set[str] = set()
    for word in set(text.split()):
        for end in range(1, len(word) + 1):
            pieces.update(word[start:end] for start in range(end))
    return pieces


def _engine(tokenizer: dict[str, Any], arrays: dict[str, Array]) -> model2vec_rs.StaticModel:
    normalize = True
    return model2vec_rs.StaticModel.from_arrays(
        json.dumps(tokenizer),
        arrays["embeddings"],
        normalize,
        arrays["weights"],
        arrays.get("mapping"),
        max_length=1024,
    )


def prepared_facts(folder: str) -> dict[str, object]:
    """The model's name, fingerprint, level of chance and scripts; empty for one that `save_model` did not write."""
    with open(os.path.join(folder, CONFIG), "rb") as file:
        config = json.load(file)
    return dict(config.get(_OUR_FACTS, {})) if isinstance(config, dict) else {}


def fingerprint_of(folder: str) -> str:
    """A hash of the files that decide the model's vectors."""
    digest = hashlib.sha256()
    for name in (TOKENIZER, TABLE):
        with open(os.path.join(folder, name), "rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:16]


def save_model(
    folder: str, *, name: str, tokenizer: str, table: Array, weights: Array, mapping: Array | None = None
) -> None:
    """Write a model with an int8 table. Each row is scaled to fill int8, and its token's weight takes up the scale.

    `mapping` gives each token's row, for a model in which tokens share rows.
    """
    small, scales = small_rows(table)
    token_scales = scales if mapping is None else scales[mapping]
    arrays = {"embeddings": small, "weights": (weights * token_scales).astype(np.float32)}
    if mapping is not None:
        arrays["mapping"] = mapping.astype(np.int64)

    save_arrays(os.path.join(folder, TABLE), arrays)
    with open(os.path.join(folder, TOKENIZER), "w", encoding="utf-8") as file:
        file.write(tokenizer)
    facts = {
        "name": name,
        "fingerprint": fingerprint_of(folder),
        "chance": _level_of_chance(small),
        "scripts": known_scripts(json.loads(tokenizer)),
    }
    config = {"model_type": "model2vec", "normalize": True, "embedding_dtype": "int8", _OUR_FACTS: facts}
    with open(os.path.join(folder, CONFIG), "w", encoding="utf-8") as file:
        json.dump(config, file, indent=2)


def small_rows(table: Array) -> tuple[Array, Array]:
    """The table as int8, with each row scaled to fill that range, and the factor that gives each row back."""
    scales = np.maximum(np.abs(table).max(axis=1).astype(np.float32), 1e-12) / SCALE
    small = np.empty(table.shape, np.int8)
    for start in range(0, len(table), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        small[rows] = np.rint(table[rows] / scales[rows, None])
    return small, scales


def _level_of_chance(table: Array) -> float:
    """The 99th percentile of the cosines among a thousand rows or so."""
    sample = table[:: max(1, len(table) // 1000)].astype(np.float32)
    sample /= np.maximum(np.linalg.norm(sample, axis=1, keepdims=True), 1e-9)
    cosines = (sample @ sample.T)[np.triu_indices(len(sample), 1)]
    return round(min(float(np.quantile(cosines, 0.99)), 0.9), 4)
