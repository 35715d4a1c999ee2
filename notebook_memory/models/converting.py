"""Put a transformer into a folder in the form that `network.py` runs: from the hub, or from a copy on a drive."""

import json
import os
import shutil
from typing import Any

import numpy as np

from notebook_memory.models.catalogue import TEST_PASSAGES, TEST_QUESTION, Checkpoint
from notebook_memory.models.graph import build_graph
from notebook_memory.models.hub import fetch
from notebook_memory.models.jobs import FOR_JOB
from notebook_memory.models.network import FACTS, FILES, GRAPH, MAX_TOKENS, TABLES, TOKENIZER, read_facts
from notebook_memory.models.scripts import known_scripts
from notebook_memory.models.static import fingerprint_of, small_rows
from notebook_memory.results import Progress
from notebook_memory.store.array_files import Array, save_arrays

_UPSTREAM_FILES = ("config.json", "tokenizer.json", "model.safetensors")
# What BERT and RoBERTa call the layers of a head, and what `jobs.py` calls them.
_HEAD_LAYERS = {
    "pooler.dense": "hidden",
    "classifier.dense": "hidden",
    "classifier": "output",
    "classifier.out_proj": "output",
    "qa_outputs": "output",
}
_TOLERANCE = 0.1  # of the distance between the two known answers


class _Weights:
    """A checkpoint's tensors, read one at a time, by their names without the model's prefix."""

    def __init__(self, file: str) -> None:
        from safetensors import safe_open

        self._file: Any = safe_open(file, "np")
        stored: list[str] = self._file.keys()  # type: ignore[no-untyped-call]
        self.names = {name.removeprefix("bert.").removeprefix("roberta."): name for name in stored}

    def __call__(self, name: str) -> Array:
        return np.asarray(self._file.get_tensor(self.names[name]), np.float32)


def download(checkpoint: Checkpoint, progress: Progress | None, into: str) -> None:
    """Get the checkpoint from the hub, and convert it."""
    config_file, tokenizer_file, weights_file = fetch(
        checkpoint.name, _UPSTREAM_FILES, checkpoint.revision, progress=progress
    )
    with open(config_file, "rb") as file:
        config = json.load(file)
    weights = _Weights(weights_file)
    # The reader is by far the largest, and reads only a few passages in a search.
    graph = build_graph(weights, config, matrices_apart=checkpoint.job == "reader")
    with open(os.path.join(into, GRAPH), "wb") as file:
        file.write(graph.file)
    first_position = config["pad_token_id"] + 1 if "roberta" in config["model_type"] else 0
    save_arrays(os.path.join(into, TABLES), _tables(weights, first_position) | graph.matrices)
    shutil.copyfile(tokenizer_file, os.path.join(into, TOKENIZER))

    with open(tokenizer_file, "rb") as file:
        facts = {"name": checkpoint.name, "scripts": known_scripts(json.load(file)), "checksum": checksum_of(into)}
    with open(os.path.join(into, FACTS), "w", encoding="utf-8") as text_file:
        json.dump(facts, text_file, indent=2)
    _check_answers(into, checkpoint)


def take_copy(checkpoint: Checkpoint, folder: str, into: str) -> None:
    """Copy a transformer that was converted elsewhere. Raises ValueError where it is damaged."""
    for name in FILES:
        shutil.copyfile(os.path.join(folder, name), os.path.join(into, name))
    if not is_whole(into):
        raise ValueError(f"the files in {folder} do not match their checksum")
    _check_answers(into, checkpoint)


def is_whole(folder: str) -> bool:
    """Whether a converted transformer's files match their checksum."""
    return bool(checksum_of(folder) == read_facts(folder).get("checksum"))


def checksum_of(folder: str) -> str:
    """A hash of the files that decide a transformer's results."""
    return fingerprint_of(folder, (GRAPH, TOKENIZER, TABLES))


def _tables(weights: _Weights, first_position: int) -> dict[str, Array]:
    """All that runs outside the graph. A text uses few rows of these, so they are mapped and never read whole."""
    words, word_scales = small_rows(weights("embeddings.word_embeddings.weight"))
    tables = {
        "words": words,
        "word_scales": word_scales,
        "positions": weights("embeddings.position_embeddings.weight")[first_position:][:MAX_TOKENS],
        "token_types": weights("embeddings.token_type_embeddings.weight"),
    }
    for theirs, ours in _HEAD_LAYERS.items():
        if f"{theirs}.weight" in weights.names:
            tables |= {f"{ours}.{part}": weights(f"{theirs}.{part}") for part in ("weight", "bias")}
    return tables


def _check_answers(folder: str, checkpoint: Checkpoint) -> None:
    """Quantised arithmetic can go wrong on one kind of processor, and does so without an error."""
    network = FOR_JOB[checkpoint.job](folder, checkpoint)
    high, low = checkpoint.known_answers
    for passage, known in zip(TEST_PASSAGES, checkpoint.known_answers, strict=True):
        answer = network.rate(TEST_QUESTION, passage)
        if not abs(answer - known) <= _TOLERANCE * (high - low):
            raise ValueError(f"on this machine it gives {answer:.2f} for a test whose answer is {known}")
