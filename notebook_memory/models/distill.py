"""Build a static model from the MiniLM transformer, for where the default model cannot be had."""

import numpy as np

from notebook_memory.models.static import save_model
from notebook_memory.models.teacher import NAME, Teacher
from notebook_memory.results import Progress
from notebook_memory.store.array_files import Array

_DIMENSIONS = 256
_BATCH = 256
_SMOOTHING = 1e-4  # of the inverse frequency weights (SIF)


def distill(folder: str, progress: Progress | None = None) -> None:
    """Embed each token by itself, keep the main components, and weight tokens by how rare their rank says they are."""
    teacher = Teacher(progress=progress)
    tokenizer = teacher.tokenizer
    vocabulary = tokenizer.get_vocab()
    ordinary = np.array(sorted(number for token, number in vocabulary.items() if not _is_special(token)))
    vectors = _embed_tokens(teacher, ordinary, opening=vocabulary["[CLS]"], closing=vocabulary["[SEP]"])
    del teacher  # its memory is needed for the rest

    vectors -= vectors.mean(axis=0)
    components = np.linalg.eigh(vectors.T @ vectors).eigenvectors[:, ::-1][:, :_DIMENSIONS]
    table = np.zeros((len(vocabulary), _DIMENSIONS), np.float32)
    table[ordinary] = vectors @ components

    frequency = 1 / np.arange(2, len(ordinary) + 2)  # Zipf's law
    weights = np.zeros(len(vocabulary), np.float32)
    weights[ordinary] = _SMOOTHING / (_SMOOTHING + frequency / frequency.sum())
    save_model(folder, name=f"{NAME} (static)", tokenizer=tokenizer.to_str(), table=table, weights=weights)


def _is_special(token: str) -> bool:
    return token.startswith("[") and len(token) > 1


def _embed_tokens(teacher: Teacher, tokens: Array, *, opening: int, closing: int) -> Array:
    batches = []
    for start in range(0, len(tokens), _BATCH):
        some = tokens[start : start + _BATCH]
        ids = np.stack([np.full_like(some, opening), some, np.full_like(some, closing)], axis=1)
        batches.append(teacher.mean_states(ids.astype(np.int64)))
    return np.concatenate(batches)
