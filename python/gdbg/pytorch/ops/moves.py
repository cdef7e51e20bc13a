"""Ops that make, copy, move and pick elements. A view that is not here is found from its strides."""

import functools
import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from gdbg.pytorch.graph import Edge, Graph, shaped
from gdbg.pytorch.ops.table import TRANSLATORS, UnsupportedError, translates

_END = 2**63 - 1
_REDUCTIONS = {None: "none", "add": "add", "sum": "add", "multiply": "mul", "prod": "mul", "amax": "max", "amin": "min"}


@translates("clone", "_to_copy", "lift_fresh_copy", "_to_dense", "_coalesce", "_to_sparse")
def same(g: Graph, x: Edge, *args: Any, **kwargs: Any) -> Edge:
    return x


@translates("copy")
def copy(g: Graph, target: Edge, source: Any, non_blocking: bool = False) -> Edge:
    return g.expand(g.cast(source, g.dtype), g.shape)


@translates("zero", "zeros", "zeros_like", "new_zeros", "_efficientzerotensor")
@translates("empty", "empty_like", "empty_strided", "empty_permuted", "new_empty", "new_empty_strided")
def zeros(g: Graph, *args: Any, **kwargs: Any) -> Edge:
    return g.full(g.shape, 0, g.dtype)


@translates("ones", "ones_like", "new_ones")
def ones(g: Graph, *args: Any, **kwargs: Any) -> Edge:
    return g.full(g.shape, 1, g.dtype)


@translates("fill", "full", "full_like", "new_full", "scalar_tensor")
def full(g: Graph, *args: Any, dtype: Any = None) -> Edge:
    return g.full(g.shape, args[-1], g.dtype)


@translates("arange")
def arange(g: Graph, *args: Any, dtype: Any = None) -> Edge:
    return g.constant(torch.arange(*args, dtype=g.dtype), g.dtype)


@translates("view", "_unsafe_view", "_reshape_alias", "squeeze", "unsqueeze")
def view(g: Graph, x: Edge, shape: Any = None, strides: Any = None) -> Edge:
    if isinstance(shape, torch.dtype):
        raise UnsupportedError
    return g.reshape(x, shape if g.shape is None else g.shape)


@translates("permute")
def permute(g: Graph, x: Edge, order: Sequence[int]) -> Edge:
    return g.transpose(x, [axis % x.rank for axis in order])


@translates("transpose", "t")
def transpose(g: Graph, x: Edge, first: int = 0, second: int = -1) -> Edge:
    order = list(range(x.rank))
    order[first], order[second] = order[second], order[first]
    return g.transpose(x, order)


@translates("expand")
def expand(g: Graph, x: Edge, shape: Sequence[int], implicit: bool = False) -> Edge:
    return g.expand(x, [abs(size) for size in shape] if g.shape is None else g.shape)


@translates("slice")
def take_slice(
    g: Graph, x: Edge, dim: int = 0, start: int | None = None, end: int | None = None, step: int = 1
) -> Edge:
    limits = [start or 0], [_END if end is None else end], [dim]
    return g.op("Slice", x, *map(g.ints, limits), g.ints([step]) if step != 1 else None)


@translates("select")
def select(g: Graph, x: Edge, dim: int, index: int) -> Edge:
    return g.op("Gather", x, g.constant(index, torch.int64), axis=dim)


@translates("unbind")
def unbind(g: Graph, x: Edge, dim: int = 0) -> list[Edge]:
    return [select(g, x, dim, index) for index in range(x.shape[dim])]


@translates("split", "unsafe_split", "split_with_sizes", "unsafe_split_with_sizes")
def split(g: Graph, x: Edge, sizes: Any, dim: int = 0) -> list[Edge]:
    total = x.shape[dim]
    ends = [*range(sizes, total, sizes), total] if isinstance(sizes, int) else list(itertools.accumulate(sizes))
    return [g.slice(x, [start], [end], [dim]) for start, end in itertools.pairwise([0, *ends])]


@translates("cat")
def cat(g: Graph, parts: Sequence[Edge], dim: int = 0) -> Edge:
    parts = [part for part in parts if part.shape != (0,)] or parts[:1]
    return g.op("Concat", *(g.cast(part, g.dtype) for part in parts), axis=dim)


@translates("flip")
def flip(g: Graph, x: Edge, dims: Sequence[int]) -> Edge:
    back = g.ints([-1] * len(dims))
    return g.op("Slice", x, back, g.ints([-_END] * len(dims)), g.ints(dims), back) if dims and x.rank else x


@translates("repeat")
def repeat(g: Graph, x: Edge, counts: Sequence[int]) -> Edge:
    return g.op("Tile", g.reshape(x, [1] * (len(counts) - x.rank) + list(x.shape)), g.ints(counts))


@translates("constant_pad_nd")
def pad(g: Graph, x: Edge, widths: Sequence[int], value: Any = 0) -> Edge:
    widths = [*widths, *[0] * (2 * x.rank - len(widths))]
    return g.op("Pad", x, g.ints([*widths[-2::-2], *widths[::-2]]), g.constant(value, x.dtype))


TRANSLATORS["triu"] = lambda g, x, diagonal=0: g.op("Trilu", x, g.constant(diagonal, torch.int64))
TRANSLATORS["tril"] = lambda g, x, diagonal=0: g.op("Trilu", x, g.constant(diagonal, torch.int64), upper=0)


@translates("slice_backward")
def slice_backward(g: Graph, gradient: Edge, shape: Sequence[int], dim: int, start: int, end: int, step: int) -> Edge:
    dim %= len(shape)
    start, end, _ = slice(start, end).indices(shape[dim])
    if step != 1 or end < start:
        raise UnsupportedError
    if (start, end) == (0, shape[dim]):
        return gradient
    return g.op("Pad", gradient, g.ints([start, shape[dim] - end]), None, g.ints([dim]))


@translates("select_backward")
def select_backward(g: Graph, gradient: Edge, shape: Sequence[int], dim: int, index: int) -> Edge:
    dim, index = dim % len(shape), index % shape[dim]
    one = g.reshape(gradient, [*shape[:dim], 1, *shape[dim + 1 :]])
    return slice_backward(g, one, shape, dim, index, index + 1, 1)


# By index


@translates("embedding")
def embedding(g: Graph, table: Edge, ids: Edge, *args: Any) -> Edge:
    return g.op("Gather", table, ids)


@translates("index_select")
def index_select(g: Graph, x: Edge, dim: int, index: Edge) -> Edge:
    if not x.rank:
        raise UnsupportedError
    return g.op("Gather", x, index if index.rank else g.reshape(index, [1]), axis=dim)


@translates("gather")
def gather(g: Graph, x: Edge, dim: int, index: Edge, sparse_grad: bool = False) -> Edge:
    if not x.rank or not index.rank:
        return g.expand(g.op("Gather", g.reshape(x, [-1]), index), g.shape)
    return g.op("GatherElements", x, index, axis=dim)


@translates("scatter")
def scatter(g: Graph, x: Edge, dim: int, index: Edge, source: Any, reduce: str | None = None) -> Edge:
    if not x.rank or not index.rank or reduce not in _REDUCTIONS:
        raise UnsupportedError
    if not isinstance(source, Edge):
        source = g.full(index.shape, source, x.dtype)
    elif source.shape != index.shape:
        source = g.slice(source, [0] * index.rank, index.shape, range(index.rank))
    return g.op("ScatterElements", x, index, source, axis=dim, reduction=_REDUCTIONS[reduce])


TRANSLATORS["scatter_add"] = functools.partial(scatter, reduce="add")


@translates("scatter_reduce")
def scatter_reduce(g: Graph, x: Edge, dim: int, index: Edge, source: Edge, how: str, include_self: bool = True) -> Edge:
    if not include_self:
        neutral = {"sum": 0, "prod": 1, "amax": -math.inf, "amin": math.inf}.get(how)
        if neutral is None or not x.dtype.is_floating_point:
            raise UnsupportedError
        x = shaped(scatter(g, x, dim, index, neutral), x.shape)
    return scatter(g, x, dim, index, source, how)


@translates("nonzero")
def nonzero(g: Graph, x: Edge) -> Edge:
    return g.op("Transpose", g.op("NonZero", x))


def _coordinates(g: Graph, indices: Sequence[Edge | None]) -> tuple[Edge, list[int], tuple[int, ...]]:
    """As GatherND takes them; the axes that they index; and the shape that they broadcast to."""
    axes = [axis for axis, index in enumerate(indices) if index]
    given = [index for index in indices if index]
    if any(index.dtype in (torch.bool, torch.uint8) for index in given):
        raise UnsupportedError  # how many it picks is known only to its rewrite
    shape = np.broadcast_shapes(*(index.shape for index in given))
    columns = [g.reshape(g.expand(g.cast(index, torch.int64), shape), [*shape, 1]) for index in given]
    return g.op("Concat", *columns, axis=-1) if columns[1:] else columns[0], axes, shape


def _index_order(axes: list[int], index_rank: int, other_rank: int) -> list[int]:
    """From the indices' axes first to NumPy's order, in which adjacent indices stay where they were."""
    before = axes[0] if axes[-1] - axes[0] == len(axes) - 1 else 0
    others = list(range(index_rank, index_rank + other_rank))
    return [*others[:before], *range(index_rank), *others[before:]]


@translates("index", "_unsafe_index")
def take_index(g: Graph, x: Edge, indices: Sequence[Edge | None]) -> Edge:
    coordinates, axes, shape = _coordinates(g, indices)
    if len(axes) == 1:
        return g.op("Gather", x, indices[axes[0]], axis=axes[0])
    others = [axis for axis in range(x.rank) if axis not in axes]
    picked = g.op("GatherND", g.transpose(x, axes + others), coordinates)
    picked.shape = (*shape, *(x.shape[axis] for axis in others))
    return g.transpose(picked, _index_order(axes, len(shape), len(others)))


@translates("index_put", "_index_put_impl", "_unsafe_index_put")
def index_put(g: Graph, x: Edge, indices: Any, values: Edge, accumulate: bool = False, unsafe: bool = False) -> Edge:
    coordinates, axes, shape = _coordinates(g, indices)
    others = [axis for axis in range(x.rank) if axis not in axes]
    order, update_shape = _index_order(axes, len(shape), len(others)), [*shape, *(x.shape[axis] for axis in others)]
    values = g.cast(values, x.dtype)
    values = g.reshape(values, values.shape[values.rank - len(order) :]) if values.rank > len(order) else values
    values = g.transpose(g.expand(values, [update_shape[axis] for axis in order]), np.argsort(order).tolist())
    moved = g.transpose(x, axes + others)
    put = g.op("ScatterND", moved, coordinates, values, reduction="add" if accumulate else "none")
    return g.transpose(shaped(put, moved.shape), np.argsort(axes + others).tolist())
