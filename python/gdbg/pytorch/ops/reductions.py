"""Sums, extremes, softmax and sorting."""

import functools
import math
from typing import Any

import torch

from gdbg.pytorch.graph import Edge, Graph, shaped
from gdbg.pytorch.ops.table import TRANSLATORS, UnsupportedError, translates


def reduce(op: str, g: Graph, x: Edge, dim: Any = None, keepdim: bool = False, dtype: Any = None) -> Edge:
    axes = [dim] if isinstance(dim, int) else dim
    operand = g.cast(x, torch.uint8 if g.dtype is torch.bool else g.dtype)
    return g.op(op, operand, g.ints(axes) if axes and x.rank else None, keepdims=keepdim)


def _truth(op: str, g: Graph, x: Edge, dim: Any = None, keepdim: bool = False) -> Edge:
    return reduce(op, g, g.cast(x, torch.bool), dim, keepdim)


def _position(op: str, g: Graph, x: Edge, dim: int | None = None, keepdim: bool = False) -> Edge:
    x = g.cast(x, torch.uint8) if x.dtype is torch.bool else x
    if dim is None or not x.rank:
        return g.reshape(g.op(op, g.reshape(x, [-1])), g.shape)
    return g.op(op, x, axis=dim, keepdims=keepdim)


def _extreme(name: str, g: Graph, x: Edge, dim: int | None = None, keepdim: bool = False) -> Any:
    if isinstance(dim, Edge):
        return TRANSLATORS[f"{name.lower()}imum"](g, x, dim)
    value = reduce(f"Reduce{name}", g, x, dim, keepdim)
    return value if dim is None else (value, _position(f"Arg{name}", g, x, dim, keepdim))


for _name, _op in {"sum": "Sum", "mean": "Mean", "prod": "Prod", "amax": "Max", "amin": "Min"}.items():
    TRANSLATORS[_name] = functools.partial(reduce, f"Reduce{_op}")
TRANSLATORS["logsumexp"] = functools.partial(reduce, "ReduceLogSumExp")
TRANSLATORS["any"] = functools.partial(_truth, "ReduceMax")
TRANSLATORS["all"] = functools.partial(_truth, "ReduceMin")
for _name in ("Max", "Min"):
    TRANSLATORS[_name.lower()] = functools.partial(_extreme, _name)
    TRANSLATORS[f"arg{_name.lower()}"] = functools.partial(_position, f"Arg{_name}")


@translates("linalg_vector_norm")
def norm(g: Graph, x: Edge, order: float = 2, dim: Any = None, keepdim: bool = False, dtype: Any = None) -> Edge:
    if order not in (1, 2):
        raise UnsupportedError
    return reduce(f"ReduceL{int(order)}", g, x, dim, keepdim)


@translates("cumsum")
def cumsum(g: Graph, x: Edge, dim: int, dtype: Any = None) -> Edge:
    return g.op("CumSum", g.cast(x, g.dtype), g.constant(dim, torch.int64)) if x.rank else x


@translates("_softmax")
def softmax(g: Graph, x: Edge, dim: int, half_to_float: bool = False) -> Edge:
    return g.op("Softmax", g.cast(x, g.dtype), axis=dim)


@translates("_log_softmax")
def log_softmax(g: Graph, x: Edge, dim: int, half_to_float: bool = False) -> Edge:
    return g.op("LogSoftmax", g.cast(x, g.dtype), axis=dim)


@translates("_safe_softmax")
def safe_softmax(g: Graph, x: Edge, dim: int, dtype: Any = None) -> Edge:
    """A row of nothing but -inf gives zeros."""
    x, zero = g.cast(x, g.dtype), g.constant(0, g.dtype)
    is_masked = g.op("IsInf", g.op("ReduceMax", x, g.ints([dim])), detect_positive=0)
    return g.op("Where", is_masked, zero, g.op("Softmax", g.op("Where", is_masked, zero, x), axis=dim))


@translates("topk")
def topk(g: Graph, x: Edge, count: int, dim: int = -1, largest: bool = True, is_sorted: bool = True) -> Any:
    if not x.rank or not is_sorted:
        raise UnsupportedError
    return g.ops("TopK", [x, g.ints([count])], [x.dtype, torch.int64], axis=dim, largest=largest)


@translates("sort")
def sort(g: Graph, x: Edge, dim: int = -1, descending: bool = False, stable: bool = False) -> Any:
    return topk(g, x, x.shape[dim] if x.rank else 1, dim, descending)


def variance(g: Graph, x: Edge, dim: Any, correction: float | None, keepdim: bool) -> tuple[Edge, Edge]:
    """With the mean, whose axes are kept. Like PyTorch, it computes in float32 at least."""
    axes = g.ints(dim) if dim and x.rank else None
    count = math.prod(x.shape[axis] for axis in dim) if dim and x.rank else math.prod(x.shape)
    x = g.cast(x, torch.promote_types(x.dtype, torch.float32))
    mean = g.op("ReduceMean", x, axes)
    squares = g.op("ReduceSumSquare", g.op("Sub", x, mean), axes, keepdims=keepdim)
    degrees = max(count - (1 if correction is None else correction), 0)
    return g.op("Div", squares, g.constant(degrees, x.dtype)), mean


@translates("var_mean")
def var_mean(g: Graph, x: Edge, dim: Any = None, *, correction: Any = None, keepdim: bool = False) -> Any:
    spread, mean = variance(g, x, dim, correction, keepdim)
    return shaped(spread, g.shape), mean if keepdim else g.reshape(mean, g.shape)


@translates("std_mean")
def std_mean(g: Graph, *args: Any, **kwargs: Any) -> Any:
    spread, mean = var_mean(g, *args, **kwargs)
    return g.op("Sqrt", spread), mean


TRANSLATORS["var"], TRANSLATORS["std"] = var_mean, std_mean
