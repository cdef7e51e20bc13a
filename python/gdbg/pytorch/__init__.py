"""Watches PyTorch's training, and makes an ONNX graph of the step that goes wrong.

While the program runs:
    mode, patches    see each torch call
    tape, sites      keep how each live tensor was computed, and on which lines
    training, steps  judge each backward pass and update, and number them
For a capture:
    replay           makes the calls behind the loss again
    tracer, memory   follow the ops of that replay, and of its backward pass
    ops/             say each of them in ONNX
    export, names    name the graph, and add what PyTorch got
"""

import atexit
import os
from typing import TypeVar

import torch

from gdbg.pytorch import patches
from gdbg.pytorch.mode import TapeMode
from gdbg.pytorch.training import Training
from gdbg.watch import Watch

_Module = TypeVar("_Module", bound=torch.nn.Module)


def install(watch: Watch) -> TapeMode:
    """Starts to record this thread."""
    mode = TapeMode(Training(watch))
    patches.install(mode)
    mode.resume(torch._C._len_torch_function_stack())
    return mode


def record_module(module: _Module, capture: str | os.PathLike[str] | None = None) -> _Module:
    """Keeps the record on from here, and explains the first NaN or Inf in training. Returns the module itself.

    The loss and any other modules that this thread trains are recorded with it. The capture goes to the folder
    `capture`, or else to a temporary one, and then the program goes on.
    """
    if not isinstance(module, torch.nn.Module):
        raise TypeError(f"record_module takes a torch.nn.Module, not {type(module).__name__}")
    if not patches.is_recording():
        watch = Watch.for_one_line(capture)
        with watch.guard("gdbg cannot record this version of torch"):
            install(watch)
            atexit.register(_finish, watch)
    patches.adopt(module)
    return module


def _finish(watch: Watch) -> None:
    with watch.guard("the end of training could not be looked into"):
        watch.records[-1].check_variables()
