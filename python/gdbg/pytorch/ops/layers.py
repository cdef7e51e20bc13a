"""Products, convolutions, pooling and normalisation."""

import math
from collections.abc import Sequence
from typing import Any

import torch

from gdbg.pytorch.graph import Edge, Graph, shaped
from gdbg.pytorch.ops.reductions import variance
from gdbg.pytorch.ops.table import UnsupportedError, translates

Sizes = Sequence[int]


def _untransposed(matrix: Edge) -> tuple[Edge, bool]:
    """A linear layer's weight goes into its product as it is."""
    is_transposed = False
    while matrix.rank == 2 and matrix.node and matrix.node.op == "Transpose" and matrix.node.inputs[0]:
        matrix, is_transposed = matrix.node.inputs[0], not is_transposed
    return matrix, is_transposed


@translates("addmm", "_sparse_addmm")
def addmm(g: Graph, bias: Edge | None, a: Edge, b: Edge, beta: float = 1, alpha: float = 1) -> Edge:
    (a, turns_a), (b, turns_b) = _untransposed(a), _untransposed(b)
    return g.op(
        "Gemm", a, b, bias if beta else None, transA=turns_a, transB=turns_b, alpha=1.0 * alpha, beta=1.0 * beta
    )


@translates("mm", "bmm", "mv", "dot", "vdot")
def matmul(g: Graph, a: Edge, b: Edge) -> Edge:
    if a.dtype.is_floating_point and (_untransposed(a)[0] is not a or _untransposed(b)[0] is not b) and b.rank == 2:
        return addmm(g, None, a, b)
    return g.op("MatMul", a, b)


# Convolutions


def _each_axis(sizes: Any, count: int) -> list[int]:
    sizes = [sizes] if isinstance(sizes, int) else list(sizes)
    return sizes * count if len(sizes) == 1 else sizes


def _window(rank: int, stride: Sizes, padding: Sizes | int, dilation: Sizes | int) -> dict[str, list[int]]:
    strides, pads, dilations = (_each_axis(sizes, rank) for sizes in (stride, padding, dilation))
    return {"strides": strides, "pads": pads * 2, "dilations": dilations}


def _reach(output: Sizes, kernel: Sizes, window: dict[str, list[int]]) -> list[int]:
    """The least input that gives that output."""
    axes = zip(output, kernel, window["strides"], window["pads"], window["dilations"], strict=False)
    return [(size - 1) * stride - 2 * pad + dilation * (width - 1) + 1 for size, width, stride, pad, dilation in axes]


@translates("convolution", "_convolution")
def convolution(g: Graph, x: Edge, weight: Edge, bias: Edge | None, *settings: Any) -> Edge:
    stride, padding, dilation, transposed, output_padding, groups = settings[:6]
    window = _window(weight.rank - 2, stride, padding, dilation)
    if transposed:
        window["output_padding"] = _each_axis(output_padding, weight.rank - 2)
    return g.op("ConvTranspose" if transposed else "Conv", x, weight, bias, group=groups, **window)


def _cropped(g: Graph, x: Edge, shape: Sizes) -> Edge:
    return shaped(g.slice(x, [0] * len(shape[2:]), shape[2:], range(2, len(shape))), shape)


def _weight_gradient(g: Graph, wide: Edge, narrow: Edge, weight: Edge, groups: int, window: Any) -> Edge:
    """The convolution of the one side with the other, in which the batch takes the place of the channels."""
    count, channels, *size = wide.shape
    rest = list(range(3, wide.rank + 1))
    by_group = g.transpose(g.reshape(wide, [count, groups, channels // groups, *size]), [2, 1, 0, *rest])
    images = g.reshape(by_group, [channels // groups, groups * count, *size])
    swap = [1, 0, *range(2, wide.rank)]
    swapped = {"strides": window["dilations"], "dilations": window["strides"], "pads": window["pads"]}
    sums = g.op("Conv", images, g.transpose(narrow, swap), group=groups, **swapped)
    return g.transpose(_cropped(g, sums, [weight.shape[axis] for axis in swap]), swap)


@translates("convolution_backward")
def convolution_backward(g: Graph, gradient: Edge, x: Edge, weight: Edge, bias_shape: Any, *settings: Any) -> Any:
    stride, padding, dilation, transposed, _, groups, _ = settings
    window = _window(weight.rank - 2, stride, padding, dilation)
    if transposed:
        of_input = _cropped(g, g.op("Conv", gradient, weight, group=groups, **window), x.shape)
    else:
        reach = _reach(gradient.shape[2:], weight.shape[2:], window)
        unread = [size - read for size, read in zip(x.shape[2:], reach, strict=True)]
        of_input = g.op("ConvTranspose", gradient, weight, group=groups, output_padding=unread, **window)
    of_weight = _weight_gradient(g, *((gradient, x) if transposed else (x, gradient)), weight, groups, window)
    return of_input, of_weight, g.op("ReduceSum", gradient, g.ints([0, *range(2, x.rank)]), keepdims=0)


# Pooling


def _with_defaults(given: Sequence[Any], *defaults: Any) -> list[Any]:
    return [*given, *defaults[len(given) :]]


def _max_pool(rank: int, g: Graph, x: Edge, kernel: Sizes, *settings: Any) -> tuple[Edge, Edge]:
    stride, padding, dilation, ceil_mode = _with_defaults(settings, [], 0, 1, False)
    batch = x if x.rank == rank + 2 else g.reshape(x, [1, *x.shape])
    window = _window(rank, stride or kernel, padding, dilation)
    kernel = _each_axis(kernel, rank)
    results = g.ops("MaxPool", [batch], [x.dtype, torch.int64], kernel_shape=kernel, ceil_mode=ceil_mode, **window)
    values, positions = results if batch is x else [g.reshape(result, g.shape) for result in results]
    return values, g.op("Mod", positions, g.constant(math.prod(x.shape[-rank:]), torch.int64))


def _max_pool_backward(rank: int, g: Graph, gradient: Edge, x: Edge, *rest: Any) -> Edge:
    planes, size = math.prod(x.shape[:-rank]), math.prod(x.shape[-rank:])
    positions, values = g.reshape(rest[-1], [planes, -1]), g.reshape(gradient, [planes, -1])
    spread = g.op("ScatterElements", g.full([planes, size], 0, x.dtype), positions, values, axis=1, reduction="add")
    return g.reshape(spread, x.shape)


def _average_pool(rank: int, g: Graph, x: Edge, kernel: Sizes, *settings: Any) -> Edge:
    stride, padding, ceil_mode, counts_padding, divisor = _with_defaults(settings, [], 0, False, True, None)
    if divisor is not None or x.rank != rank + 2:
        raise UnsupportedError
    window = _window(rank, stride or kernel, padding, 1)
    kernel = _each_axis(kernel, rank)
    return g.op("AveragePool", x, kernel_shape=kernel, ceil_mode=ceil_mode, count_include_pad=counts_padding, **window)


def _average_pool_backward(rank: int, g: Graph, gradient: Edge, x: Edge, kernel: Sizes, *settings: Any) -> Edge:
    """Each window's gradient, divided by its count, is spread over the window."""
    size, kernel = x.shape[-rank:], _each_axis(kernel, rank)
    stride, padding, ceil_mode = settings[:3]
    pool, ones = getattr(torch.ops.aten, f"avg_pool{rank}d"), torch.ones(1, 1, *size)
    shares = pool(ones, kernel, *settings) / pool(ones, kernel, stride, padding, ceil_mode, True, 1)
    planes = g.op("Mul", g.reshape(gradient, [-1, 1, *gradient.shape[-rank:]]), g.constant(shares, x.dtype))
    window = _window(rank, stride or kernel, 0, 1)
    spread = g.op("ConvTranspose", planes, g.full([1, 1, *kernel], 1, x.dtype), **window)
    before, reach = _each_axis(padding, rank), _reach(gradient.shape[-rank:], kernel, window)
    after = [wanted + pad - got for wanted, pad, got in zip(size, before, reach, strict=True)]
    widths = g.ints([0, 0, *(-pad for pad in before), 0, 0, *after])
    return g.reshape(g.op("Pad", spread, widths), x.shape)


for _rank in (2, 3):
    for _name, _translate in {
        f"max_pool{_rank}d_with_indices": _max_pool,
        f"max_pool{_rank}d_with_indices_backward": _max_pool_backward,
        f"avg_pool{_rank}d": _average_pool,
        f"avg_pool{_rank}d_backward": _average_pool_backward,
    }.items():
        translates(_name)(lambda *args, rank=_rank, translate=_translate: translate(rank, *args))


# Normalisation


@translates("native_layer_norm")
def layer_norm(g: Graph, x: Edge, shape: Sizes, weight: Edge | None, bias: Edge | None, epsilon: float) -> Any:
    if x.dtype is torch.float64:  # ONNX's statistics are float32
        raise UnsupportedError
    dtype = (weight or x).dtype
    operands = [g.cast(x, dtype), weight or g.full(shape, 1, dtype), bias]
    dtypes = [dtype, torch.float32, torch.float32]
    return g.ops("LayerNormalization", operands, dtypes, axis=-len(shape), epsilon=float(epsilon))


@translates("native_batch_norm")
def batch_norm(g: Graph, x: Edge, weight: Any, bias: Any, mean: Any, spread: Any, *settings: Any) -> Any:
    """In training the batch's statistics are nodes of their own, since the backward pass takes them."""
    training, _, epsilon = settings
    channels, dtype = x.shape[1:2], torch.promote_types(x.dtype, torch.float32)
    saved: list[Edge | None] = [None, None]
    if training:
        spread, mean = variance(g, x, [0, *range(2, x.rank)], 0, keepdim=False)
        mean = g.reshape(mean, channels)
        saved = [mean, g.op("Reciprocal", g.op("Sqrt", g.op("Add", spread, g.constant(epsilon, dtype))))]
    operands = [x, weight or g.full(channels, 1, dtype), bias or g.full(channels, 0, dtype), mean, spread]
    return g.op("BatchNormalization", *(g.cast(edge, dtype) for edge in operands), epsilon=float(epsilon)), *saved


@translates("nll_loss_forward", "nll_loss2d_forward")
def failing_loss(g: Graph, x: Edge, labels: Edge, weight: Edge | None, reduction: int, ignored: int) -> Edge:
    """One node takes a label that is out of range straight from its source. Otherwise many say more of a NaN."""
    if g.shape is not None:
        raise UnsupportedError
    return g.op("NegativeLogLikelihoodLoss", x, labels, weight, ignore_index=ignored)
