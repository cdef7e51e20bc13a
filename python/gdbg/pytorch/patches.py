"""The parts of PyTorch that the tape's mode cannot see into, must not, or need not."""

import functools
import os
import sys
from collections.abc import Callable
from typing import Any

import torch
import torch.utils.checkpoint
import torch.utils.data
from torch.nn.modules.module import (
    register_module_module_registration_hook,
    register_module_parameter_registration_hook,
)
from torch.optim.optimizer import register_optimizer_step_post_hook, register_optimizer_step_pre_hook

from gdbg.pytorch import replay
from gdbg.pytorch.mode import Function, TapeMode

_is_compiling = torch.compiler.is_dynamo_compiling


class _Current:
    """The patches are made once, and serve whichever mode is recording."""

    mode: TapeMode
    is_patched = False
    is_dynamo_patched = False
    left_at: int | None = None  # where the mode was, while an optimizer runs without it


def _wrap(owner: Any, name: str, wrapper: Callable[..., Any]) -> None:
    """`wrapper` takes the original first."""
    original = getattr(owner, name)

    @functools.wraps(original)
    def patched(*args: Any, **kwargs: Any) -> Any:
        return original(*args, **kwargs) if _is_compiling() else wrapper(original, *args, **kwargs)

    setattr(owner, name, patched)


def _unseen(function: Function, /, *args: Any, **kwargs: Any) -> Any:
    with _Current.mode.paused():
        return function(*args, **kwargs)


def _swap(function: Function, /, first: torch.Tensor, second: torch.Tensor) -> Any:
    _Current.mode.training.release()  # it refuses a tensor that has a weak reference
    return _unseen(function, first, second)


def _begin_cuda_graph(function: Function, /, *args: Any, **kwargs: Any) -> Any:
    with _Current.mode.paused() as is_recording:
        if is_recording:
            _Current.mode.training.give_up("it builds a CUDA graph, in which no tensor may be read")
            _Current.mode.training.release()
        return function(*args, **kwargs)


# Calls that are recorded whole


def _attend(call: Function, module: torch.nn.Module, /, *args: Any, **kwargs: Any) -> Any:
    """Out of training, these layers have a fast path with other bits, which they leave if they find a mode."""
    if module.training:
        return call(module, *args, **kwargs)
    bound = functools.partial(call, module)
    _Current.mode.tape.has_gap |= torch.is_grad_enabled()
    return _Current.mode.call_whole(bound, bound, args, kwargs)


def _note_new_part(module: torch.nn.Module, name: str, part: Any) -> None:
    """Its weights may be inside a module that is recorded whole, where no call shows them."""
    if not _is_compiling():
        _Current.mode.tape.has_gap = True


def _run_checkpointed(function: Function, keeps_random_state: bool, /, *args: Any) -> Any:
    return function(*args)


def _patch_custom_functions() -> None:
    original = vars(torch.autograd.Function)["apply"]

    def apply(cls: Any, *args: Any, **kwargs: Any) -> Any:
        function = original.__get__(None, cls)
        if _is_compiling():
            return function(*args, **kwargs)
        is_checkpoint = cls is torch.utils.checkpoint.CheckpointFunction
        again = _run_checkpointed if is_checkpoint else function
        if replay.is_running():
            return again(*replay.substitute(args), **kwargs)
        return _Current.mode.call_whole(function, again, args, kwargs, is_users=is_checkpoint)

    torch.autograd.Function.apply = classmethod(apply)


def _record_whole(compiled: Function, eager: Function) -> Function:
    """Compiled code runs without the mode, and a replay runs the Python that it was compiled from."""

    @functools.wraps(compiled)
    def patched(*args: Any, **kwargs: Any) -> Any:
        if _is_compiling() or replay.is_running():
            return eager(*args, **kwargs)
        _Current.mode.training.is_compiled = _Current.mode.tape.has_gap = True
        return _Current.mode.call_whole(compiled, eager, args, kwargs, is_users=True)

    vars(patched)["_torchdynamo_wrapper_id"] = id(patched)
    return patched


def _compile(function: Function, /, *args: Any, **kwargs: Any) -> Any:
    def wrap_compiled(call: Function, context: Any, eager: Any) -> Any:
        compiled = call(context, eager)
        is_function = hasattr(compiled, "_torchdynamo_orig_callable") and not isinstance(compiled, torch.nn.Module)
        return _record_whole(compiled, compiled._torchdynamo_orig_callable) if is_function else compiled

    _Current.mode.whole_modules.retire()
    if not _Current.is_dynamo_patched:  # not sooner, since the import takes seconds
        from torch._dynamo.eval_frame import _TorchDynamoContext

        _Current.is_dynamo_patched = True
        _wrap(_TorchDynamoContext, "__call__", wrap_compiled)
    return function(*args, **kwargs)


# Updates


def _scale(function: Function, scaler: Any, /, outputs: Any) -> Any:
    scaled = function(scaler, outputs)
    if scaled is not outputs and isinstance(scaled, torch.Tensor):
        _Current.mode.training.note_scaling(outputs, scaler._scale)
    return scaled


def _update_scale(function: Function, /, *args: Any, **kwargs: Any) -> Any:
    with _Current.mode.paused() as is_recording:
        if is_recording:  # the step ends here, even if the optimizer's was skipped
            _Current.mode.training.steps.update(_Current.mode.site(sys._getframe(1)))
        return function(*args, **kwargs)


def _before_step(optimizer: torch.optim.Optimizer, args: Any, kwargs: Any) -> None:
    if _is_compiling():
        return
    mode = _Current.mode
    at = mode.leave()
    if at is None or not mode.training.active:
        return
    has_closure = any(callable(arg) for arg in (*args[1:], *kwargs.values()))
    if mode.training.before_optimizer(optimizer, has_closure, mode.site(sys._getframe(1))):
        mode.resume(at)
    else:
        _Current.left_at = at


def _after_step(optimizer: torch.optim.Optimizer, args: Any, kwargs: Any) -> None:
    if _is_compiling():
        return
    mode = _Current.mode
    at = mode.leave() if _Current.left_at is None else _Current.left_at
    _Current.left_at = None
    if at is not None and mode.training.active:
        mode.stack.clear()
        mode.training.after_optimizer()
        mode.resume(at)


def _stop_in_child() -> None:
    _Current.mode.training.active = False
    _Current.mode.leave()


def is_recording() -> bool:
    return _Current.is_patched and _Current.mode.training.active


def adopt(module: torch.nn.Module) -> None:
    """Takes in the parts of a module that were compiled before the patches were made."""
    for part in module.modules():
        for name in ("forward", "_compiled_call_impl"):
            compiled = vars(part).get(name)
            if hasattr(compiled, "_torchdynamo_orig_callable") and compiled.__code__.co_filename != __file__:
                setattr(part, name, _record_whole(compiled, compiled._torchdynamo_orig_callable))


def install(mode: TapeMode) -> None:
    if _Current.is_patched:
        _Current.mode.leave()
    _Current.mode = mode
    mode.training.unseen = mode.paused
    if _Current.is_patched:
        return
    _Current.is_patched = True
    for owner, name in (
        (torch.utils.data.dataloader._BaseDataLoaderIter, "__next__"),
        (torch.nn.Module, "zero_grad"),
        (torch.nn.utils, "clip_grad_norm_"),
        (torch.nn.utils, "clip_grad_value_"),
        (torch.amp.GradScaler, "unscale_"),
        (torch.optim.Optimizer, "zero_grad"),
    ):
        _wrap(owner, name, _unseen)
    for layer in (torch.nn.MultiheadAttention, torch.nn.TransformerEncoderLayer, torch.nn.TransformerEncoder):
        _wrap(layer, "__call__", _attend)
    _wrap(torch.utils, "swap_tensors", _swap)
    _wrap(torch.cuda.CUDAGraph, "capture_begin", _begin_cuda_graph)
    _wrap(torch, "compile", _compile)
    _wrap(torch.amp.GradScaler, "scale", _scale)
    _wrap(torch.amp.GradScaler, "update", _update_scale)
    _patch_custom_functions()
    register_module_module_registration_hook(_note_new_part)
    register_module_parameter_registration_hook(_note_new_part)
    register_optimizer_step_pre_hook(_before_step)
    register_optimizer_step_post_hook(_after_step)
    os.register_at_fork(after_in_child=_stop_in_child)
