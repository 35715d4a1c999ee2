"""A static embedding model, in model2vec's format with an int8 table that is mapped from disk."""

import hashlib
import json
import os
from collections.abc import Sequence
from functools import cache

import model2vec_rs
import numpy as np

from notebook_memory.index.arrays import Array, map_arrays, save_arrays

FILES = ("config.json", "tokenizer.json", "model.safetensors")
SCALE = 127  # a stored vector is a unit vector times this
_MARK = "notebook_memory"


class Model:
    def __init__(self, folder: str) -> None:
        facts = prepared_facts(folder)
        self.folder = folder
        self.name = str(facts["name"])
        self.fingerprint = str(facts["fingerprint"])
        # The cosine that one pair of unrelated words in a hundred reaches. Models differ widely in it.
        self.chance = float(str(facts["chance"]))
        arrays = map_arrays(os.path.join(folder, "model.safetensors"))
        with open(os.path.join(folder, "tokenizer.json"), encoding="utf-8") as file:
            self._model = model2vec_rs.StaticModel.from_arrays(
                file.read(), arrays["embeddings"], True, arrays["weights"], arrays.get("mapping"), max_length=1024
            )
        self.dim = self._model.dim

    def encode(self, texts: Sequence[str]) -> Array:
        """Unit vectors; zero for text that the model has no token for."""
        return self._model.encode(texts) if texts else np.zeros((0, self.dim), np.float32)

    def encode_small(self, texts: Sequence[str]) -> Array:
        vectors = np.empty((len(texts), self.dim), np.int8)
        for start in range(0, len(texts), 4096):
            vectors[start : start + 4096] = np.rint(self.encode(texts[start : start + 4096]) * SCALE)
        return vectors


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
