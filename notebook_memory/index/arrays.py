"""Named arrays in safetensors files, mapped and not read."""

import json
import mmap
import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
_TYPES = {"I8": "i1", "U8": "u1", "I32": "<i4", "I64": "<i8", "U64": "<u8", "F32": "<f4", "F64": "<f8"}
_WORTH_MAPPING = 1 << 20  # a map holds a descriptor open


def save_arrays(path: str, arrays: dict[str, Array]) -> None:
    from safetensors.numpy import save

    with open(path, "wb") as file:
        file.write(save({name: np.ascontiguousarray(array) for name, array in arrays.items()}))


def map_arrays(path: str) -> dict[str, Array]:
    """safetensors' own numpy loader copies every array into memory."""
    with open(path, "rb") as file:
        small = os.fstat(file.fileno()).st_size < _WORTH_MAPPING
        data = file.read() if small else mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    size = int.from_bytes(data[:8], "little")
    header = json.loads(data[8 : 8 + min(size, 1 << 20)])
    header.pop("__metadata__", None)
    arrays = {}
    for name, spec in header.items():
        dtype, (start, end) = np.dtype(_TYPES[spec["dtype"]]), spec["data_offsets"]
        flat = np.frombuffer(data, dtype, (end - start) // dtype.itemsize, 8 + size + start)
        arrays[name] = flat.reshape(spec["shape"])
    return arrays


def spans(starts: Array, counts: Array) -> Array:
    """The ranges [start, start + count), joined."""
    ends = np.cumsum(counts)
    joined: Array = np.repeat(starts - ends + counts, counts) + np.arange(ends[-1] if len(ends) else 0)
    return joined


def offsets(counts: Array | list[int]) -> Array:
    return np.concatenate([[0], np.cumsum(counts)]).astype(np.int32)


def distinct(values: Array) -> Array:
    """Sorted. Faster than `np.unique`, which hashes first and imports `numpy.ma`."""
    ordered = np.sort(values)
    first: Array = ordered[np.concatenate([[True], ordered[1:] != ordered[:-1]])] if len(ordered) else ordered
    return first


def best(scores: Array, count: int) -> Array:
    """Where the `count` highest scores are, in no order."""
    return np.argpartition(scores, -count)[-count:] if len(scores) > count else np.arange(len(scores))
