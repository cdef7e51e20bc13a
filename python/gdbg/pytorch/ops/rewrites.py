"""Ops in terms of others, where PyTorch has no decomposition or one that does not suit a graph."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from gdbg.pytorch.ops.table import REWRITES, rewrites

aten = torch.ops.aten


def _without_masks(indices: Sequence[Tensor | None]) -> list[Tensor | None]:
    plain: list[Tensor | None] = []
    for index in indices:
        plain += (
            index.nonzero().unbind(1) if index is not None and index.dtype in (torch.bool, torch.uint8) else [index]
        )
    return plain


@rewrites("index", "_unsafe_index")
def index(x: Tensor, indices: Sequence[Tensor | None]) -> Tensor:
    return aten._unsafe_index(x, _without_masks(indices))


@rewrites("index_put", "_index_put_impl")
def index_put(x: Tensor, indices: Any, values: Tensor, accumulate: bool = False, unsafe: bool = False) -> Tensor:
    return aten._unsafe_index_put(x, _without_masks(indices), values, accumulate)


@rewrites("masked_select")
def masked_select(x: Tensor, mask: Tensor) -> Tensor:
    x, mask = torch.broadcast_tensors(x, mask)
    return x.reshape(-1)[mask.reshape(-1)]


@rewrites("masked_scatter")
def masked_scatter(x: Tensor, mask: Tensor, source: Tensor) -> Tensor:
    positions = mask.expand_as(x).nonzero()
    return x.index_put(positions.unbind(1), source.reshape(-1)[: len(positions)])


@rewrites("stack")
def stack(parts: Sequence[Tensor], dim: int = 0) -> Tensor:
    return torch.cat([part.unsqueeze(dim) for part in parts], dim)


@rewrites("threshold_backward")
def threshold_backward(gradient: Tensor, x: Tensor, threshold: float) -> Tensor:
    return gradient.masked_fill(x <= threshold, 0)


@rewrites("mse_loss")
def mse_loss(x: Tensor, target: Tensor, reduction: int = 1) -> Tensor:
    difference = x - target
    squares = difference * difference
    return squares if reduction == 0 else squares.mean() if reduction == 1 else squares.sum()


@rewrites("atan2")
def atan2(y: Tensor, x: Tensor) -> Tensor:
    is_upright = x == 0
    angle = torch.atan(y / x.masked_fill(is_upright, 1))
    angle = torch.where(x < 0, torch.where(y < 0, angle - torch.pi, angle + torch.pi), angle)
    return torch.where(is_upright, y.sign() * (torch.pi / 2), angle)


@rewrites("hypot")
def hypot(a: Tensor, b: Tensor) -> Tensor:
    return (a.double().square() + b.double().square()).sqrt()


@rewrites("_weight_norm_interface_backward")
def weight_norm_backward(gradient: Tensor, direction: Tensor, length: Tensor, norms: Tensor, dim: int) -> Any:
    along = (gradient * direction).sum([axis for axis in range(direction.dim()) if axis != dim], keepdim=True)
    return length / norms * (gradient - direction * (along / (norms * norms))), along / norms


@rewrites("_sparse_coo_tensor_with_dims_and_tensors")
def sparse(sparse_rank: int, dense_rank: int, shape: Any, indices: Tensor, values: Tensor, **options: Any) -> Tensor:
    return values.new_zeros(shape).index_put(indices.unbind(), values, accumulate=True)


@rewrites("_cdist_forward")
def cdist(a: Tensor, b: Tensor, order: float, mode: Any) -> Tensor:
    return torch.linalg.vector_norm(a.unsqueeze(-2) - b.unsqueeze(-3), order, -1)


@rewrites("_pack_padded_sequence")
def pack(x: Tensor, lengths: Tensor, batch_first: bool) -> tuple[Tensor, Tensor]:
    x = x.transpose(0, 1) if batch_first else x
    is_kept = torch.arange(int(lengths.max()))[:, None] < lengths
    return x[: len(is_kept)][is_kept.to(x.device)], is_kept.sum(1)


def _gradient(forward: Callable[[Tensor], Tensor], x: Tensor, gradient: Tensor) -> Tensor:
    """By autograd, which is otherwise switched off this far down."""
    keys = torch._C.DispatchKey
    with (
        torch._C._SetExcludeDispatchKeyGuard(keys.AutogradFunctionality, False),
        torch._C._SetExcludeDispatchKeyGuard(keys.AutogradOther, False),
        torch._C._SetExcludeDispatchKeyGuard(keys.ADInplaceOrView, False),
        torch.enable_grad(),
    ):
        x = x.detach().requires_grad_()
        return torch.autograd.grad(forward(x), x, gradient.detach())[0]


def _decomposed(name: str) -> Callable[..., Tensor]:
    return torch._decomp.decomposition_table[getattr(aten, name).default]


@rewrites("_cdist_backward")
def cdist_backward(gradient: Tensor, a: Tensor, b: Tensor, order: float, distances: Tensor) -> Tensor:
    return _gradient(lambda x: cdist(x, b.detach(), order, None), a, gradient)


@rewrites("_adaptive_avg_pool2d_backward")
def adaptive_pool_backward(gradient: Tensor, x: Tensor) -> Tensor:
    return _gradient(lambda x: _decomposed("_adaptive_avg_pool2d")(x, gradient.shape[-2:]), x, gradient)


def _add_resizing(name: str) -> None:
    @rewrites(f"{name}_backward")
    def backward(gradient: Tensor, size: Sequence[int], input_shape: Sequence[int], *settings: Any) -> Tensor:
        return _gradient(lambda x: _decomposed(name)(x, size, *settings), gradient.new_zeros(input_shape), gradient)


for _rank, _linear in enumerate(("linear", "bilinear", "trilinear"), 1):
    for _name in (f"upsample_nearest{_rank}d", f"_upsample_nearest_exact{_rank}d", f"upsample_{_linear}{_rank}d"):
        _add_resizing(_name)
    for _name in (f"reflection_pad{_rank}d", f"replication_pad{_rank}d"):
        REWRITES[f"{_name}_backward"] = lambda gradient, x, widths, name=_name: _gradient(
            lambda x: _decomposed(name)(x, widths), x, gradient
        )
    REWRITES[f"adaptive_max_pool{_rank}d_backward"] = lambda gradient, x, positions, rank=_rank: (
        torch.zeros_like(x).flatten(-rank).scatter_add(-1, positions.flatten(-rank), gradient.flatten(-rank)).view_as(x)
    )
_add_resizing("upsample_bicubic2d")
