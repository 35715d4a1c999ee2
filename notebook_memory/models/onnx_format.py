"""Write the few ONNX messages that a graph needs, in the wire format of protocol buffers.

The `onnx` package does the same, but would add 24 MB to the install. The numbers of the fields are those in its
`onnx.proto`.
"""

import struct
from collections.abc import Mapping, Sequence

from notebook_memory.store.array_files import Array

_FILE_FORMAT = 8  # old enough for every onnxruntime that the package accepts
_ELEMENT_TYPES = {"float32": 1, "int8": 3}
_FLOAT_ATTRIBUTE, _INTEGER_ATTRIBUTE = 1, 2
_AS_VARINT, _WITH_LENGTH, _AS_32_BITS = 0, 2, 5  # how a field is written

Value = int | float | str | bytes


def model(graph_bytes: bytes, operator_sets: Mapping[str, int]) -> bytes:
    """A whole file. `operator_sets` gives the version for each domain."""
    imports = [_message({1: domain, 2: version}) for domain, version in operator_sets.items()]
    return _message({1: _FILE_FORMAT, 7: graph_bytes, 8: imports})


def graph(
    name: str, nodes: Sequence[bytes], constants: Sequence[bytes], *, given: Sequence[bytes], result: bytes
) -> bytes:
    """A graph with these inputs and one output, each described by `tensor`."""
    return _message({1: list(nodes), 2: name, 5: list(constants), 11: list(given), 12: result})


def node(operator: str, inputs: Sequence[str], output: str, domain: str, attributes: Mapping[str, float]) -> bytes:
    """One use of an operator. An attribute keeps its type, which is an integer or a float."""
    written = [
        _message({1: name, 3: value, 20: _INTEGER_ATTRIBUTE})
        if isinstance(value, int)
        else _message({1: name, 2: value, 20: _FLOAT_ATTRIBUTE})
        for name, value in attributes.items()
    ]
    return _message({1: list(inputs), 2: output, 4: operator, 5: written, 7: domain})


def constant(name: str, values: Array) -> bytes:
    """A tensor of float32 or int8."""
    data = values.astype(values.dtype.newbyteorder("<")).tobytes()
    return _message({1: list(values.shape), 2: _ELEMENT_TYPES[values.dtype.name], 8: name, 9: data})


def tensor(name: str, element_type: str, shape: Sequence[int | str]) -> bytes:
    """The description of an input or output. A dimension that varies has a name in place of its size."""
    dimensions = [_message({1: size} if isinstance(size, int) else {2: size}) for size in shape]
    tensor_type = _message({1: _ELEMENT_TYPES[element_type], 2: _message({1: dimensions})})
    return _message({1: name, 2: _message({1: tensor_type})})


def _message(fields: Mapping[int, Value | Sequence[Value]]) -> bytes:
    """A field that is given a list is repeated."""
    written = []
    for number, given in fields.items():
        values = [given] if isinstance(given, Value) else given
        written += [_field(number, value) for value in values]
    return b"".join(written)


def _field(number: int, value: Value) -> bytes:
    if isinstance(value, int):
        return _varint(number << 3 | _AS_VARINT) + _varint(value)
    if isinstance(value, float):
        return _varint(number << 3 | _AS_32_BITS) + struct.pack("<f", value)
    data = value.encode() if isinstance(value, str) else value
    return _varint(number << 3 | _WITH_LENGTH) + _varint(len(data)) + data


def _varint(number: int) -> bytes:
    """Seven bits to a byte, the lowest first. The high bit says that more follow."""
    written = bytearray()
    while number > 0x7F:
        written.append(number & 0x7F | 0x80)
        number >>= 7
    written.append(number)
    return bytes(written)
