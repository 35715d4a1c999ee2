"""A transformer that `converting.py` has written into a folder, from text to its tokens' final states."""

import json
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from notebook_memory.models.catalogue import Checkpoint
from notebook_memory.models.runtime import open_session
from notebook_memory.models.scripts import known_part
from notebook_memory.store.array_files import Array, map_arrays
from notebook_memory.store.system import usable_cores

T = TypeVar("T")

# The facts hold the checksum of the others, so they are written last.
GRAPH, TOKENIZER, TABLES, FACTS = FILES = ("layers.onnx", "tokenizer.json", "tables.safetensors", "facts.json")
MAX_TOKENS = 256  # of a text, or of a question and a passage together
_MAX_CHARACTERS = 8 * MAX_TOKENS  # more would only be tokenized to be cut off
_MAX_THREADS = 4


class States(NamedTuple):
    """What the last layer gives."""

    values: Array  # a row for each token
    in_passage: Array  # for each token, whether it is from the second of two texts


class Network(ABC):
    """Any number of threads may use it at once.

    It reads one text at a time. Its layers are quantised by the range of all that they are given, so in a batch each
    text's result would depend on the others.
    """

    def __init__(self, folder: str, checkpoint: Checkpoint) -> None:
        from tokenizers import Tokenizer

        self.folder = folder
        self.checkpoint = checkpoint
        self._scripts = list(read_facts(folder)["scripts"])
        self._tables = map_arrays(os.path.join(folder, TABLES))
        self._session = open_session(os.path.join(folder, GRAPH), threads=1)
        self._matrices = {given.name: self._tables[given.name] for given in self._session.get_inputs()[1:]}
        self._tokenizer = Tokenizer.from_file(os.path.join(folder, TOKENIZER))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(MAX_TOKENS)
        self._tokenizer.encode_special_tokens = True  # so that "[SEP]" in a note is text like any other

    def readable(self, text: str) -> str:
        """The text less what is in scripts that the model does not know. It is empty where that is most of it."""
        return known_part(text[:_MAX_CHARACTERS], self._scripts).strip()

    def states(self, text: str, passage: str | None = None) -> States:
        """Run the layers on one text, or on a question and a passage."""
        tokens = self._tokenizer.encode(text, passage)
        tables = self._tables
        words = tables["words"][tokens.ids] * tables["word_scales"][tokens.ids, None]
        kinds = np.minimum(tokens.type_ids, len(tables["token_types"]) - 1)  # RoBERTa has only one
        embeddings = words + tables["positions"][: len(words)] + tables["token_types"][kinds]
        values = self._session.run(None, {"embeddings": embeddings[None], **self._matrices})[0][0]
        return States(values, np.array([sequence == 1 for sequence in tokens.sequence_ids]))

    def through_head(self, layer: str, values: Array) -> Array:
        """Apply one dense layer of the model's head."""
        result: Array = values @ self._tables[f"{layer}.weight"].T + self._tables[f"{layer}.bias"]
        return result

    @abstractmethod
    def rate(self, question: str, passage: str) -> float:
        """How well the passage suits the question, in a range that each job has for itself."""


def read_facts(folder: str) -> dict[str, Any]:
    """The "scripts" that the model in the folder knows, and the "checksum" of its files."""
    with open(os.path.join(folder, FACTS), "rb") as file:
        return dict(json.load(file))


def on_all_cores(work: Callable[[str], T], texts: Sequence[str]) -> list[T]:
    """The result for each text. The threads end with the call, so a fork never inherits a pool without them."""
    threads = min(len(texts), usable_cores(), _MAX_THREADS)
    if threads <= 1:
        return list(map(work, texts))
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, texts))
