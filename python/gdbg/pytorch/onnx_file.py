"""Writes a graph in ONNX's format. It takes so little of that format that the package need not depend on `onnx`."""

import struct
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch

from gdbg.pytorch.graph import Edge, Feed, Node

_IR_VERSION, _OPSET = 11, 23
_FLOAT, _INT, _STRING, _TENSOR, _INTS = 1, 2, 3, 4, 7  # types of attribute

ELEMENT_TYPES = {
    torch.float32: 1,
    torch.uint8: 2,
    torch.int8: 3,
    torch.int16: 5,
    torch.int32: 6,
    torch.int64: 7,
    torch.bool: 9,
    torch.float16: 10,
    torch.float64: 11,
    torch.bfloat16: 16,
}


def _varint(number: int) -> bytes:
    number &= (1 << 64) - 1
    digits = bytearray()
    while number > 127:
        digits.append(number & 127 | 128)
        number >>= 7
    return bytes(digits) + bytes([number])


def _field(number: int, value: Any) -> bytes:
    """A list is a repeated field, and a message is given as bytes."""
    if isinstance(value, list | tuple):
        return b"".join(_field(number, item) for item in value)
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    if isinstance(value, float):
        return _varint(number << 3 | 5) + struct.pack("<f", value)
    content = value.encode(errors="replace") if isinstance(value, str) else value
    return _varint(number << 3 | 2) + _varint(len(content)) + content


def _message(fields: Mapping[int, Any]) -> bytes:
    return b"".join(_field(number, value) for number, value in fields.items())


def _tensor(tensor: torch.Tensor) -> bytes:
    content = tensor.reshape(-1).contiguous().view(torch.uint8).numpy().tobytes() if tensor.numel() else b""
    return _message({1: list(tensor.shape), 2: ELEMENT_TYPES[tensor.dtype], 9: content})


def _attribute(name: str, value: Any) -> bytes:
    if isinstance(value, torch.Tensor):
        return _message({1: name, 5: _tensor(value), 20: _TENSOR})
    if isinstance(value, torch.dtype):
        value = ELEMENT_TYPES[value]
    number, kind = {float: (2, _FLOAT), int: (3, _INT), bool: (3, _INT), str: (4, _STRING)}.get(type(value), (8, _INTS))
    return _message({1: name, number: value, 20: kind})


def _properties(properties: Mapping[str, str]) -> list[bytes]:
    return [_message({1: key, 2: value}) for key, value in properties.items()]


def _node(node: Node, properties: Mapping[str, str]) -> bytes:
    inputs, outputs = [edge.name if edge else "" for edge in node.inputs], [edge.name for edge in node.outputs]
    attributes = [_attribute(name, value) for name, value in node.attributes.items()]
    return _message({1: inputs, 2: outputs, 3: node.name, 4: node.op, 5: attributes, 9: _properties(properties)})


def _value_info(edge: Edge, properties: Mapping[str, str]) -> bytes:
    shape = _message({1: [_message({1: size}) for size in edge.shape]})
    kind = _message({1: _message({1: ELEMENT_TYPES[edge.dtype], 2: shape})})
    return _message({1: edge.name, 2: kind, 4: _properties(properties)})


def serialise(
    nodes: Sequence[Node],
    feeds: Sequence[Feed],
    outputs: Sequence[Edge],
    properties: Callable[[Node | Feed], Mapping[str, str]],
) -> bytes:
    graph = {
        1: [_node(node, properties(node)) for node in nodes],
        2: "step",
        11: [_value_info(feed, properties(feed)) for feed in feeds],
        12: [_value_info(edge, {}) for edge in outputs],
    }
    opset = _message({1: "", 2: _OPSET})
    return _message({1: _IR_VERSION, 2: "gdbg, from pytorch", 3: torch.__version__, 7: _message(graph), 8: opset})
