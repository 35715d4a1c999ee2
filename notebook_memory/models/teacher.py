"""The MiniLM transformer, as ready-made ONNX, from which the fallback static model is made."""

import numpy as np

from notebook_memory.models.hub import fetch
from notebook_memory.models.runtime import open_session
from notebook_memory.results import Progress
from notebook_memory.store.array_files import Array

NAME = "Xenova/all-MiniLM-L6-v2"
_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"


class Teacher:
    """The tokenizer and the network. Making one downloads their files."""

    def __init__(self, *, progress: Progress | None = None) -> None:
        from tokenizers import Tokenizer

        files = ("tokenizer.json", "onnx/model_quantized.onnx")
        tokenizer_file, network_file = fetch(NAME, files, _REVISION, progress=progress)
        self.tokenizer = Tokenizer.from_file(tokenizer_file)
        self.tokenizer.no_padding()
        self.tokenizer.no_truncation()
        self._session = open_session(network_file, threads=0, fused=True)

    def mean_states(self, ids: Array) -> Array:
        """For each row of token ids, the mean of its tokens' final states."""
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        means: Array = self._session.run(None, inputs)[0].mean(axis=1)
        return means
