"""Turns PyTorch's views and writes into a graph's values, by following what each piece of memory holds."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.multiprocessing.reductions import StorageWeakRef

from gdbg.pytorch.graph import Edge, Graph, shaped
from gdbg.pytorch.tape import Input

_LARGEST_CONSTANT = 16  # elements, of a tensor that comes from nowhere and is not to be fed


class _Layout(NamedTuple):
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int
    dtype: torch.dtype

    @staticmethod
    def of(tensor: Tensor) -> "_Layout":
        strides = tuple(stride if size > 1 else 0 for size, stride in zip(tensor.shape, tensor.stride(), strict=True))
        return _Layout(tuple(tensor.shape), strides, int(tensor.storage_offset()), tensor.dtype)

    def order(self) -> list[int]:
        """The axes, outermost in memory first. Those of size 1 stay where they are."""
        long = [axis for axis, size in enumerate(self.shape) if size > 1]
        ordered = iter(sorted(long, key=lambda axis: -self.strides[axis]))
        return [next(ordered) if axis in long else axis for axis in range(len(self.shape))]

    def covers(self, count: int) -> bool:
        """Whether it has each of that many elements once."""
        stride = 1
        for axis in reversed(self.order()):
            if self.shape[axis] > 1 and self.strides[axis] != stride:
                return False
            stride *= self.shape[axis]
        return stride == count and self.offset == 0


@dataclass
class _Block:
    identity: object  # keeps its key from being used again
    size: int  # in elements
    whole: tuple[Edge, _Layout] | None = None  # everything that it holds
    views: dict[_Layout, Edge] = field(default_factory=dict)


def _key(tensor: Tensor) -> int:
    return tensor.untyped_storage()._cdata if tensor.layout is torch.strided else tensor._cdata


class Memory:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._blocks: dict[int, _Block] = {}
        self._sparse: dict[int, tuple[Tensor, Edge]] = {}  # the graph has them dense
        self._inputs: dict[int, tuple[Tensor, Input]] = {}

    def add_input(self, tensor: Tensor, source: Input) -> None:
        self._inputs[_key(tensor)] = tensor, source

    def knows(self, tensor: Tensor) -> bool:
        key = _key(tensor)
        return key in self._blocks or key in self._sparse or key in self._inputs

    def has_view(self, tensor: Tensor) -> bool:
        block = self._blocks.get(_key(tensor))
        return block is not None and _Layout.of(tensor) in block.views

    def read(self, tensor: Tensor) -> Edge:
        key = _key(tensor)
        if key in self._inputs and key not in self._blocks and key not in self._sparse:
            whole, source = self._inputs[key]
            self.write(whole, self._graph.feed(whole, source))
        if tensor.layout is not torch.strided:
            if key not in self._sparse:
                self.write(tensor, self._graph.feed(tensor))
            return self._sparse[key][1]
        block, layout = self._blocks.get(key), _Layout.of(tensor)
        if block is None or layout not in block.views:
            if block is not None and block.whole is not None and block.whole[1].dtype == layout.dtype:
                self.add_view(tensor, self._derive(block, layout))
            elif tensor.numel() <= _LARGEST_CONSTANT:
                self.add_view(tensor, self._graph.constant(tensor, tensor.dtype))
            else:
                self.add_view(tensor, self._graph.feed(tensor))
        return self._blocks[key].views[layout]

    def add_view(self, tensor: Tensor, edge: Edge) -> None:
        self._block(tensor).views[_Layout.of(tensor)] = shaped(edge, tensor.shape)

    def write(self, tensor: Tensor, edge: Edge) -> None:
        edge.shape = tuple(tensor.shape)
        if tensor.layout is not torch.strided:
            self._sparse[_key(tensor)] = tensor, edge
            return
        block, layout, graph = self._block(tensor), _Layout.of(tensor), self._graph
        size = tensor.untyped_storage().nbytes() // tensor.itemsize
        if block.size != size or (block.whole and block.whole[1].dtype != layout.dtype):
            block.size, block.whole = size, None
        if layout.covers(size):
            block.whole = edge, layout
        elif tensor.numel():
            before = self._flat(block) if block.whole else graph.full([size], 0, tensor.dtype)
            after = shaped(self._overwritten(before, size, layout, edge), [size])
            block.whole = after, _Layout((size,), (1,), 0, tensor.dtype)
        block.views = {layout: edge}

    def _overwritten(self, before: Edge, size: int, layout: _Layout, edge: Edge) -> Edge:
        """By ops that only move elements, so that each can be followed back."""
        graph, count = self._graph, math.prod(layout.shape)
        if layout._replace(offset=0).covers(count):
            start, end = layout.offset, layout.offset + count
            values = graph.reshape(graph.transpose(edge, layout.order()), [-1])
            parts = graph.slice(before, [0], [start], [0]), values, graph.slice(before, [end], [size], [0])
            return graph.op("Concat", *parts[not start : 2 + (end < size)], axis=0)
        zero, one, old, both = (graph.constant(number, torch.int64) for number in (0, 1, size, size + count))
        positions = graph.reshape(self._positions(layout), [-1])
        sources = graph.op("Range", zero, old, one), positions, graph.op("Range", old, both, one)
        joined = graph.op("Concat", before, graph.reshape(edge, [-1]), axis=0)
        return graph.op("Gather", joined, graph.op("ScatterElements", *sources))

    def _block(self, tensor: Tensor) -> _Block:
        key = _key(tensor)
        if key not in self._blocks:
            storage = tensor.untyped_storage()
            self._blocks[key] = _Block(StorageWeakRef(storage), storage.nbytes() // tensor.itemsize)
        return self._blocks[key]

    def _flat(self, block: _Block) -> Edge:
        assert block.whole
        edge, layout = block.whole
        return edge if edge.rank == 1 else self._graph.reshape(self._graph.transpose(edge, layout.order()), [-1])

    def _positions(self, layout: _Layout) -> Edge:
        graph = self._graph
        positions = graph.constant(np.full([1] * len(layout.shape), layout.offset), torch.int64)
        for axis, (size, stride) in enumerate(zip(layout.shape, layout.strides, strict=True)):
            if size > 1:
                steps = np.arange(size).reshape([-1] + [1] * (len(layout.shape) - axis - 1)) * stride
                positions = graph.op("Add", positions, graph.constant(steps, torch.int64))
        return positions

    def _derive(self, block: _Block, layout: _Layout) -> Edge:
        assert block.whole
        graph = self._graph
        if not math.prod(layout.shape):
            return graph.constant(np.zeros(layout.shape), layout.dtype)
        if not layout.covers(block.size):
            return graph.op("Gather", self._flat(block), self._positions(layout))
        edge, whole = block.whole
        edge, order = graph.transpose(edge, whole.order()), layout.order()
        shape = tuple(layout.shape[axis] for axis in order)
        edge = edge if edge.shape == shape else graph.reshape(edge, shape)
        return graph.transpose(edge, np.argsort(order).tolist())
