"""The MiniLM transformer, through onnxruntime. Deep search uses it, and the fallback static model is made from it."""

import numpy as np

from notebook_memory.models.hub import fetch
from notebook_memory.store.array_files import Array

NAME = "Xenova/all-MiniLM-L6-v2"
_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
_MAX_TOKENS = 192


class Transformer:
    """The tokenizer and the network. Making one downloads their files, unless `offline`."""

    def __init__(self, *, offline: bool = False) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        files = ("tokenizer.json", "onnx/model_quantized.onnx")
        tokenizer_file, network_file = fetch(NAME, files, _REVISION, offline=offline)
        self.tokenizer = Tokenizer.from_file(tokenizer_file)
        self.tokenizer.no_padding()
        self.tokenizer.no_truncation()
        options = onnxruntime.SessionOptions()
        options.enable_cpu_mem_arena = False
        self._session = onnxruntime.InferenceSession(network_file, options, providers=["CPUExecutionProvider"])

    def mean_states(self, ids: Array) -> Array:
        """For each row of token ids, the mean of its tokens' final states."""
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        means: Array = self._session.run(None, inputs)[0].mean(axis=1)
        return means

    def embed(self, text: str) -> Array:
        """A unit vector for one text. The quantised network scales a batch as a whole, so batches would blur them."""
        ids = np.array([self.tokenizer.encode(text).ids[:_MAX_TOKENS]], np.int64)
        vector: Array = self.mean_states(ids)[0]
        vector /= np.linalg.norm(vector)
        return vector
