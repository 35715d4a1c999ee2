"""A static embedding model, in model2vec's format with an int8 table that is mapped from disk."""

import hashlib
import json
import os
import re
from collections.abc import Sequence
from functools import cache, cached_property
from typing import Any

import model2vec_rs
import numpy as np

from notebook_memory.index.arrays import Array, map_arrays, save_arrays

FILES = ("config.json", "tokenizer.json", "model.safetensors")
SCALE = 127  # a stored vector is a unit vector times this
_PLAIN = re.compile(r"[ -~\n]*")
_MARK = "notebook_memory"


class Model:
    def __init__(self, folder: str) -> None:
        facts = prepared_facts(folder)
        self.folder = folder
        self.name = str(facts["name"])
        self.fingerprint = str(facts["fingerprint"])
        # The cosine that one pair of unrelated words in a hundred reaches. Models differ widely in it.
        self.chance = float(str(facts["chance"]))
        self._arrays = map_arrays(os.path.join(folder, "model.safetensors"))
        self.dim: int = self._arrays["embeddings"].shape[1]
        with open(os.path.join(folder, "tokenizer.json"), encoding="utf-8") as file:
            self._tokenizer = json.load(file)
        is_bert = (self._tokenizer.get("normalizer") or {}).get("type") == "BertNormalizer"
        is_simple = is_bert and self._tokenizer["model"].get("type") == "WordPiece" and "mapping" not in self._arrays
        self._shortcuts = 6 if is_simple else 0

    @cached_property
    def _whole(self) -> model2vec_rs.StaticModel:
        return _engine(self._tokenizer, self._arrays)

    def _just_for(self, text: str) -> model2vec_rs.StaticModel:
        """The model cut down to the tokens that could be in this ASCII text.

        It gives the same vectors, and spares a one-shot command the 90 ms that the whole vocabulary takes to load.
        """
        words, added = self._tokenizer["model"], self._tokenizer.get("added_tokens", [])
        runs = {form for run in text.split() for form in (run, run.lower())}
        parts = {run[start:end] for run in runs for end in range(len(run) + 1) for start in range(end)}
        wanted = {*parts, *(words["continuing_subword_prefix"] + part for part in parts), words["unk_token"]}
        rows = {token: words["vocab"][token] for token in wanted & words["vocab"].keys()}
        rows |= {token["content"]: token["id"] for token in added}
        ids = {token: number for number, token in enumerate(rows)}
        added = [one | {"id": ids[one["content"]]} for one in added]
        changed = {"model": words | {"vocab": ids}, "added_tokens": added, "post_processor": None}
        arrays = {name: array[list(rows.values())] for name, array in self._arrays.items()}
        return _engine(self._tokenizer | changed, arrays)

    def encode(self, texts: Sequence[str]) -> Array:
        """Unit vectors; zero for text that the model has no token for."""
        if not texts:
            return np.zeros((0, self.dim), np.float32)
        if self._shortcuts > 0 and sum(map(len, texts)) < 1000 and _PLAIN.fullmatch(text := " ".join(texts)):
            self._shortcuts -= 1
            return self._just_for(text).encode(texts, max_length=None)
        self._shortcuts = 0
        return self._whole.encode(texts)

    def encode_small(self, texts: Sequence[str]) -> Array:
        vectors = np.empty((len(texts), self.dim), np.int8)
        for start in range(0, len(texts), 4096):
            vectors[start : start + 4096] = np.rint(self.encode(texts[start : start + 4096]) * SCALE)
        return vectors


def _engine(tokenizer: dict[str, Any], arrays: dict[str, Array]) -> model2vec_rs.StaticModel:
    table, weights, mapping = arrays["embeddings"], arrays["weights"], arrays.get("mapping")
    return model2vec_rs.StaticModel.from_arrays(json.dumps(tokenizer), table, True, weights, mapping, max_length=1024)


@cache
def _rotation(dim: int) -> Array:
    steps = np.arange(dim, dtype=np.float32) + 0.5
    rotation: Array = np.cos(np.outer(steps, steps) * np.float32(np.pi / dim))
    return rotation


def sign_bits(vectors: Array) -> Array:
    """One bit a dimension, as rows of 64-bit words, one column a vector.

    A rotation (DCT-IV) first spreads what the leading dimensions carry over all the bits.
    """
    count, dim = vectors.shape
    packed = np.zeros((count, -(-dim // 64) * 8), np.uint8)
    for start in range(0, count if dim else 0, 8192):
        signs = vectors[start : start + 8192].astype(np.float32) @ _rotation(dim) > 0
        packed[start : start + 8192, : -(-dim // 8)] = np.packbits(signs, axis=1)
    return packed.view(np.uint64).T if dim else np.zeros((0, count), np.uint64)


def prepared_facts(folder: str) -> dict[str, object]:
    """Empty for a model that `save_model` did not write."""
    with open(os.path.join(folder, "config.json"), "rb") as file:
        config = json.load(file)
    return dict(config.get(_MARK, {})) if isinstance(config, dict) else {}


def fingerprint_of(folder: str) -> str:
    digest = hashlib.sha256()
    for name in FILES[1:]:
        with open(os.path.join(folder, name), "rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:16]


def save_model(folder: str, name: str, tokenizer: str, table: Array, weights: Array, mapping: Array | None) -> None:
    """Each row is scaled to fill int8, and its token's weight takes up the scale."""
    peaks = np.maximum(np.abs(table).max(axis=1).astype(np.float32), 1e-12) / SCALE
    small = np.empty(table.shape, np.int8)
    for start in range(0, len(table), 8192):
        small[start : start + 8192] = np.rint(table[start : start + 8192] / peaks[start : start + 8192, None])
    arrays = {"embeddings": small, "weights": (weights * (peaks if mapping is None else peaks[mapping])).astype("f4")}
    if mapping is not None:
        arrays["mapping"] = mapping.astype(np.int64)
    save_arrays(os.path.join(folder, "model.safetensors"), arrays)
    with open(os.path.join(folder, "tokenizer.json"), "w", encoding="utf-8") as file:
        file.write(tokenizer)
    sample = small[:: max(1, len(small) // 1000)].astype(np.float32)
    sample /= np.maximum(np.linalg.norm(sample, axis=1, keepdims=True), 1e-9)
    chance = min(float(np.quantile((sample @ sample.T)[np.triu_indices(len(sample), 1)], 0.99)), 0.9)
    facts = {"name": name, "fingerprint": fingerprint_of(folder), "chance": round(chance, 4)}
    config = {"model_type": "model2vec", "normalize": True, "embedding_dtype": "int8", _MARK: facts}
    with open(os.path.join(folder, "config.json"), "w", encoding="utf-8") as file:
        json.dump(config, file, indent=2)
