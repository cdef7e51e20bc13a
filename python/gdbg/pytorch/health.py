"""Tests for NaN and Inf that read each tensor once, and wait for each device once."""

import math
from collections.abc import Iterable

import torch
from torch import Tensor

_LARGEST_SMALL = 1 << 14  # elements


def _numbers(tensor: Tensor) -> Tensor:
    tensor = tensor.detach()
    if tensor.is_sparse:
        tensor = tensor._values()
    return torch.view_as_real(tensor.resolve_conj()) if tensor.is_complex() else tensor


def are_moderate(tensors: Iterable[Tensor]) -> bool:
    """Whether their squares have a finite sum. If not, they may still be finite."""
    flat, small = [], []
    elsewhere: dict[torch.device, list[Tensor]] = {}
    for tensor in tensors:
        if tensor.dtype is torch.float32 and tensor.is_cpu and not tensor.is_sparse:
            tensor = tensor.detach() if tensor.requires_grad else tensor
            if tensor.numel() <= _LARGEST_SMALL:
                small.append(tensor)
                continue
            if tensor.is_contiguous():
                flat.append(tensor.view(-1))
                continue
        if (tensor.is_floating_point() or tensor.is_complex()) and not tensor.is_meta:
            elsewhere.setdefault(tensor.device, []).append(_numbers(tensor))
    if small:
        flat.append(torch._utils._flatten_dense_tensors(small))
    total = sum(map(float, map(torch.dot, flat, flat)))  # on a CPU that is faster than a norm
    for group in elsewhere.values():
        total += torch.stack([norm.float() for norm in torch._foreach_norm(group)]).square().sum().item()
    return math.isfinite(total)


def badness(tensor: Tensor) -> str | None:
    """Returns "NaN" or "Inf" if the tensor holds one."""
    numbers = _numbers(tensor)
    if not numbers.is_floating_point() or numbers.is_meta or numbers.isfinite().all():
        return None
    return "NaN" if numbers.isnan().any() else "Inf"
