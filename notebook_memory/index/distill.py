"""Build a static model from MiniLM with onnxruntime, for where the default model cannot be had."""

from typing import Any

import numpy as np

from notebook_memory.index.arrays import Array
from notebook_memory.index.hub import fetch
from notebook_memory.index.model import save_model

TEACHER = "Xenova/all-MiniLM-L6-v2"
_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
_DIMENSIONS = 256
_SIF = 1e-4


def load_teacher(*, offline: bool = False) -> tuple[Any, Any]:
    """Its tokenizer and its onnxruntime session."""
    import onnxruntime
    from tokenizers import Tokenizer

    words, network = fetch(TEACHER, ("tokenizer.json", "onnx/model_quantized.onnx"), _REVISION, offline=offline)
    tokenizer = Tokenizer.from_file(words)
    tokenizer.no_padding()
    tokenizer.no_truncation()
    options = onnxruntime.SessionOptions()
    options.enable_cpu_mem_arena = False
    return tokenizer, onnxruntime.InferenceSession(network, options, providers=["CPUExecutionProvider"])


def token_states(session: Any, ids: Array, attended: Array) -> Array:
    inputs = {"input_ids": ids, "attention_mask": attended, "token_type_ids": np.zeros_like(ids)}
    states: Array = session.run(None, inputs)[0]
    return states


def distill(folder: str) -> None:
    """Embed each token by itself, keep the main components, and weight tokens by how rare their rank says they are."""
    tokenizer, session = load_teacher()
    vocabulary = tokenizer.get_vocab()
    real = np.array(sorted(i for token, i in vocabulary.items() if not (token[0] == "[" and len(token) > 1)))
    batches = []
    for start in range(0, len(real), 256):
        tokens = real[start : start + 256]
        ids = np.stack(
            [np.full_like(tokens, vocabulary["[CLS]"]), tokens, np.full_like(tokens, vocabulary["[SEP]"])], 1
        )
        batches.append(token_states(session, ids.astype(np.int64), np.ones(ids.shape, np.int64)).mean(axis=1))
    vectors = np.concatenate(batches)
    del batches, session
    vectors -= vectors.mean(axis=0)
    components = np.linalg.eigh(vectors.T @ vectors)[1][:, ::-1][:, :_DIMENSIONS]
    table = np.zeros((len(vocabulary), _DIMENSIONS), np.float32)
    table[real] = vectors @ components
    frequency = 1 / np.arange(2, len(real) + 2)
    weights = np.zeros(len(vocabulary), np.float32)
    weights[real] = _SIF / (_SIF + frequency / frequency.sum())
    save_model(folder, f"{TEACHER} (static)", tokenizer.to_str(), table, weights, None)
