"""Named arrays in safetensors files, mapped and not read."""

import json
import mmap
import os
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from notebook_memory.store import system

Array = NDArray[Any]
_TYPES = {"I8": "i1", "U8": "u1", "I32": "<i4", "I64": "<i8", "U64": "<u8", "F32": "<f4", "F64": "<f8"}
_WORTH_MAPPING = 1 << 20  # bytes; a map holds a descriptor open
_SIZE_BYTES = 8  # the file starts with the size of its JSON header
_MAX_HEADER = 1 << 20
_maps: WeakValueDictionary[int, mmap.mmap] = WeakValueDictionary()


def save_arrays(path: str, arrays: dict[str, Array]) -> None:
    """Write the arrays into one file."""
    with open(path, "wb") as file:
        file.write(arrays_to_bytes(arrays))


def arrays_to_bytes(arrays: dict[str, Array]) -> bytes:
    """The content of a file with these arrays."""
    from safetensors.numpy import save

    return save({name: np.ascontiguousarray(array) for name, array in arrays.items()})


def map_arrays(path: str) -> dict[str, Array]:
    """The file's arrays, read-only. safetensors' own numpy loader would copy each of them into memory."""
    with open(path, "rb") as file:
        if os.fstat(file.fileno()).st_size < _WORTH_MAPPING:
            return arrays_in(file.read())
        mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    _maps[id(mapped)] = mapped
    return arrays_in(mapped)


def release_maps() -> None:
    """Give back the memory of all mapped files. What is used later comes from the system's cache of them again."""
    if not hasattr(mmap, "MADV_DONTNEED"):  # which Windows lacks
        return
    for reference in _maps.valuerefs():  # a copy, which no other thread changes
        if (mapped := reference()) is not None:
            mapped.madvise(mmap.MADV_DONTNEED)


def removable_arrays(path: str) -> dict[str, Array]:
    """The arrays of a file that a forget must be able to remove. A map would prevent that on Windows."""
    if not system.IS_WINDOWS:
        return map_arrays(path)
    with open(path, "rb") as file:
        return arrays_in(file.read())


def arrays_in(data: bytes | mmap.mmap) -> dict[str, Array]:
    """The arrays in a file's content, which they do not copy."""
    header_size = int.from_bytes(data[:_SIZE_BYTES], "little")
    header = json.loads(data[_SIZE_BYTES : _SIZE_BYTES + min(header_size, _MAX_HEADER)])
    header.pop("__metadata__", None)
    arrays = {}
    for name, spec in header.items():
        dtype = np.dtype(_TYPES[spec["dtype"]])
        start, end = spec["data_offsets"]
        flat = np.frombuffer(data, dtype, (end - start) // dtype.itemsize, _SIZE_BYTES + header_size + start)
        arrays[name] = flat.reshape(spec["shape"])
    return arrays
