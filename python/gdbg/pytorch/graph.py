"""An ONNX graph under construction, whose nodes have places in the program and as yet no names."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

from gdbg.pytorch.sites import Site
from gdbg.pytorch.tape import Input

_GIVE_BOOL = {"Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual", "IsNaN", "IsInf"}
_GIVE_INDICES = {"ArgMax", "ArgMin", "NonZero"}


@dataclass(eq=False)
class Place:
    """One op of PyTorch's, which may become several nodes."""

    site: Site
    function: str = ""  # that the program called
    call: Any = None  # the same for all the ops of that call
    is_gradient: bool = False
    forward: "Place | None" = None  # the op that it is part of the gradient of
    main: "Node | None" = None  # the node that stands for it


@dataclass(eq=False)
class Edge:
    """A tensor of the graph. Its shape is known if PyTorch had it too."""

    dtype: torch.dtype
    shape: tuple[int, ...] = ()
    node: "Node | None" = None
    name: str = ""

    @property
    def rank(self) -> int:
        return len(self.shape)


@dataclass(eq=False)
class Feed(Edge):
    array: np.ndarray = field(default_factory=lambda: np.zeros(0))
    place: Place = field(default_factory=lambda: Place(None))
    source: Input | None = None
    label: str = ""  # what made it, if it is no input of the tape's


@dataclass(eq=False)
class Node:
    op: str
    inputs: list[Edge | None]
    attributes: dict[str, Any]
    place: Place
    outputs: list[Edge] = field(default_factory=list)
    name: str = ""


def to_array(tensor: torch.Tensor) -> np.ndarray:
    """A copy. As in a capture's files, the floats that NumPy lacks are float32."""
    tensor = tensor.detach().to_dense().resolve_conj().resolve_neg()
    is_known = not tensor.is_floating_point() or tensor.dtype in (torch.float16, torch.float64)
    return tensor.to("cpu", tensor.dtype if is_known else torch.float32).numpy().copy()


class Graph:
    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self.feeds: list[Feed] = []
        self.place = Place(None)  # of the nodes that are added
        # Of the first result of the op that is being translated. If that op failed, the shape is None.
        self.dtype = torch.float32
        self.shape: Any = ()
        self._lists: dict[tuple[int, ...], Edge] = {}

    def ops(self, op: str, inputs: Sequence[Edge | None], dtypes: Sequence[torch.dtype], **attributes: Any) -> Any:
        node = Node(op, list(inputs), attributes, self.place)
        node.outputs = [Edge(dtype, node=node) for dtype in dtypes]
        self.nodes.append(node)
        return node.outputs

    def op(self, op: str, *inputs: Any, **attributes: Any) -> Edge:
        dtype = torch.bool if op in _GIVE_BOOL else torch.int64 if op in _GIVE_INDICES else inputs[op == "Where"].dtype
        return self.ops(op, inputs, [dtype], **attributes)[0]

    def feed(self, tensor: torch.Tensor, source: Input | None = None, label: str = "") -> Feed:
        feed = Feed(tensor.dtype, tuple(tensor.shape), None, "", to_array(tensor), self.place, source, label)
        self.feeds.append(feed)
        return feed

    def constant(self, value: Any, dtype: torch.dtype) -> Edge:
        tensor = value.detach().cpu() if isinstance(value, torch.Tensor) else torch.from_numpy(np.array(value))
        edge = self.ops("Constant", [], [dtype], value=tensor.to(dtype))[0]
        edge.shape = tuple(tensor.shape)
        return edge

    def ints(self, values: Sequence[int]) -> Edge:
        """A shape, or a list of axes."""
        key = tuple(values)
        if key not in self._lists:
            self._lists[key] = self.constant(np.array(key, np.int64), torch.int64)
        return self._lists[key]

    def cast(self, value: Any, dtype: torch.dtype) -> Edge:
        """An edge or a number, as an edge of that type."""
        if not isinstance(value, Edge):
            return self.constant(value, dtype)
        if value.dtype == dtype:
            return value
        return shaped(self.ops("Cast", [value], [dtype], to=dtype)[0], value.shape)

    def reshape(self, value: Edge, shape: Sequence[int]) -> Edge:
        attributes = {"allowzero": 1} if 0 in shape else {}
        return shaped(self.op("Reshape", value, self.ints(shape), **attributes), shape)

    def transpose(self, value: Edge, order: Sequence[int]) -> Edge:
        if list(order) == sorted(order):
            return value
        return shaped(self.op("Transpose", value, perm=list(order)), [value.shape[axis] for axis in order])

    def expand(self, value: Edge, shape: Sequence[int]) -> Edge:
        return value if value.shape == tuple(shape) else shaped(self.op("Expand", value, self.ints(shape)), shape)

    def full(self, shape: Sequence[int], value: Any, dtype: torch.dtype) -> Edge:
        return self.expand(self.cast(value, dtype), shape)

    def slice(self, value: Edge, starts: Sequence[int], ends: Sequence[int], axes: Sequence[int]) -> Edge:
        return self.op("Slice", value, self.ints(starts), self.ints(ends), self.ints(axes))

    def needed(self, outputs: Sequence[Edge]) -> tuple[list[Node], list[Feed]]:
        """What those tensors are computed from, in order."""
        edges = set(outputs)
        nodes = []
        for node in reversed(self.nodes):
            if not edges.isdisjoint(node.outputs):
                nodes.append(node)
                edges.update(edge for edge in node.inputs if edge)
        return nodes[::-1], [feed for feed in self.feeds if feed in edges]


def shaped(edge: Edge, shape: Sequence[int]) -> Edge:
    edge.shape = tuple(shape)
    return edge
