"""The one place that starts onnxruntime."""

import os
from typing import Any

_ERRORS_ONLY = 3


def open_session(graph_file: str, *, threads: int, fused: bool = False) -> Any:
    """A session that runs the graph on the processor. With 0 for `threads`, it uses every core.

    `fused` lets onnxruntime join operators, which slows the graphs of `graph.py` down.
    """
    # Its official builds report usage to their maker unless this is set before they load.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.enable_cpu_mem_arena = False  # which would keep the memory of the longest text for good
    if not fused:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = _ERRORS_ONLY
    return onnxruntime.InferenceSession(graph_file, options, providers=["CPUExecutionProvider"])
