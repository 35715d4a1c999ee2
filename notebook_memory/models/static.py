"""A static embedding model, in model2vec's format with an int8 table that is mapped from disk."""

import hashlib
import json
import os
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import model2vec_rs
import numpy as np

from notebook_memory.models.cutting import Cut, Cutter
from notebook_memory.models.scripts import known_part, known_scripts
from notebook_memory.models.vocabulary import open_vocabulary, read_tokenizer
from notebook_memory.store.array_files import Array, map_arrays, save_arrays
from notebook_memory.store.files import storage_errors

CONFIG, TOKENIZER, TABLE = FILES = ("config.json", "tokenizer.json", "model.safetensors")
SCALE = 127  # a stored vector is a unit vector times this
_OUR_FACTS = "notebook_memory"  # their key in the model's config
_MAX_TOKENS = 1024  # of one text
_FEW_TEXTS = 32  # which are encoded one by one, since the engine would wake its threads for any two
_TEXTS_AT_ONCE = 4096
_ROWS_AT_ONCE = 8192


class _Shortcuts(NamedTuple):
    """How far a vocabulary that is cut down for each call is faster than loading the whole one."""

    calls: int
    characters: int  # in one call


_FOR_SMALL = _Shortcuts(calls=6, characters=1000)
_FOR_LARGE = _Shortcuts(calls=200, characters=100_000)
# The small model that was last loaded whole, by its files' states. A program may open a drive for each request.
_last_loaded: dict[object, model2vec_rs.StaticModel] = {}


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
        self._vocabulary = open_vocabulary(os.path.join(folder, TOKENIZER))
        states = [os.stat(os.path.join(folder, name)) for name in (TOKENIZER, TABLE)]
        self._files = self.fingerprint, *((info.st_ino, info.st_size, info.st_mtime_ns) for info in states)
        self._cutter = Cutter(self._vocabulary)
        self._shortcuts_left, self._shortcut_characters = _FOR_LARGE if self._vocabulary.is_large else _FOR_SMALL

    @cached_property
    def scripts(self) -> frozenset[str]:
        """The scripts that it knows. They are worked out here for a model that was saved without them."""
        stored = self._stored_scripts
        if isinstance(stored, list):
            return frozenset(stored)
        with storage_errors(self.folder):
            return frozenset(known_scripts(read_tokenizer(os.path.join(self.folder, TOKENIZER))))

    def encode(self, texts: Sequence[str]) -> Array:
        """A unit vector for each text; zero, which is no opinion, for one whose script or tokens the model lacks."""
        if not texts:
            return np.zeros((0, self.dim), np.float32)
        texts = [text if text.isascii() else known_part(text, self.scripts) for text in texts]
        # The engine shortens a longer text, at a place that depends on the whole vocabulary.
        is_short = max(map(len, texts)) <= _MAX_TOKENS and sum(map(len, texts)) < self._shortcut_characters
        is_loaded = self._files in _last_loaded
        if self._shortcuts_left > 0 and is_short and not is_loaded and (cut := self._cutter.cut_for(texts)):
            self._shortcuts_left -= 1
            return self._cut_down(cut).encode(cut.texts)
        self._shortcuts_left = 0
        if len(texts) <= _FEW_TEXTS:
            return np.concatenate([self._whole.encode([text]) for text in texts])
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
        if not self._vocabulary.is_large:
            engine = _last_loaded.get(self._files) or _engine(json.dumps(self._vocabulary.settings), self._arrays)
            _last_loaded.clear()
            _last_loaded[self._files] = engine
            return engine
        with storage_errors(self.folder), open(os.path.join(self.folder, TOKENIZER), encoding="utf-8") as file:
            return _engine(file.read(), self._arrays)

    def _cut_down(self, cut: Cut) -> model2vec_rs.StaticModel:
        """The model with only these tokens, which gives the same vectors for the texts that they were chosen for."""
        mapping = self._arrays.get("mapping")
        table = self._arrays["embeddings"][cut.rows if mapping is None else mapping[cut.rows]]
        return _engine(json.dumps(cut.tokenizer), {"embeddings": table, "weights": self._arrays["weights"][cut.rows]})


def _engine(tokenizer: str, arrays: dict[str, Array]) -> model2vec_rs.StaticModel:
    normalize = True
    return model2vec_rs.StaticModel.from_arrays(
        tokenizer,
        arrays["embeddings"],
        normalize,
        arrays["weights"],
        arrays.get("mapping"),
        max_length=_MAX_TOKENS,
    )


def prepared_facts(folder: str) -> dict[str, object]:
    """The model's name, fingerprint, level of chance and scripts; empty for one that `save_model` did not write."""
    with open(os.path.join(folder, CONFIG), "rb") as file:
        config = json.load(file)
    return dict(config.get(_OUR_FACTS, {})) if isinstance(config, dict) else {}


def fingerprint_of(folder: str, names: Sequence[str] = (TOKENIZER, TABLE)) -> str:
    """A hash of the files that decide a model's results. By default they are those of a static model."""
    digest = hashlib.sha256()
    for name in names:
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
    largest = np.maximum(table.max(axis=1), -table.min(axis=1))  # `abs` would copy the table
    scales = np.maximum(largest.astype(np.float32), 1e-12) / SCALE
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
