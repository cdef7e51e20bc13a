"""Makes the tape's calls again, on copies, under a tracer. The program's tensors and generators stay as they are."""

import contextlib
import sys
import threading
import warnings
from collections.abc import Iterable, Iterator
from typing import Any, ClassVar

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import _disable_current_modes

from gdbg.pytorch.graph import Place
from gdbg.pytorch.sites import Site
from gdbg.pytorch.tape import Call, Input, Value, function_name, tensors_in, weights_behind
from gdbg.pytorch.tracer import Tracer

# For these, a vendor's library has one op in the place of many, with a backward pass that cannot be followed.
_FUSED = {"lstm", "gru", "rnn_tanh", "rnn_relu", "batch_norm", "instance_norm", "ctc_loss", "grid_sample"}
_NOTED = {"detach", "data", "nll_loss"}  # for `check`
_MOST_HOPS = 8


def _map_tensors(change: Any, thing: Any) -> Any:
    kind = type(thing)
    if isinstance(thing, Tensor | Value):
        return change(thing)
    if kind is tuple or kind is list:
        return kind(_map_tensors(change, item) for item in thing)
    if kind is dict:
        return {key: _map_tensors(change, item) for key, item in thing.items()}
    if isinstance(thing, tuple) and hasattr(kind, "_make"):
        return kind._make(_map_tensors(change, item) for item in thing)
    return thing


def _calls_behind(values: Iterable[Value], calls: Iterable[Call]) -> list[Call]:
    """With those calls themselves, in the program's order."""
    found = set(calls)
    waiting = [*values, *tensors_in([(call.args, call.kwargs) for call in found])]
    while waiting:
        value = waiting.pop()
        for call in (value.source, value.write):
            if isinstance(call, Call) and call not in found:
                found.add(call)
                waiting += tensors_in((call.args, call.kwargs))
    return sorted(found, key=lambda call: call.order)


def _follows_logarithm(tensor: Tensor) -> bool:
    """As the weighted log-probabilities of a focal loss or a policy gradient do, whatever their sign."""
    nodes = {tensor.grad_fn}
    for _ in range(_MOST_HOPS):
        if any(node and "Log" in node.name() for node in nodes):
            return True
        nodes = {earlier for node in nodes if node for earlier, _ in node.next_functions}
    return False


class _Substitution(TorchFunctionMode):
    """Gives the program's own code copies of the tensors that it reaches for."""

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        replay, name = Replay.running.replay, function_name(function)
        tracer = replay.tracer
        tracer.call = Place(tracer.call.site, name, object())
        if name in _NOTED:
            replay.note_call(name, args, tracer.site_of(sys._getframe(1)))
        with _without_libraries() if name in _FUSED else contextlib.nullcontext():
            return function(*substitute(args), **substitute(kwargs or {}))


class Replay:
    running: ClassVar[threading.local] = threading.local()

    def __init__(self) -> None:
        self.tracer = Tracer()
        self.inputs: list[tuple[Input, Tensor]] = []
        self.lost: list[Input] = []  # that have changed since
        self.error: Exception | None = None
        self.detached: dict[int, Site] = {}  # by the id of a weight's copy: where a result of it last lost its gradient
        self.misused_nll_loss: Site = None  # one that is given no log-probabilities
        self._copies: dict[Any, Tensor] = {}
        self._results: dict[Call, list[Tensor]] = {}

    def run(self, values: list[Value], last: Call | None) -> None:
        """Computes those values, and makes the call `last`, whose error is kept."""
        calls = _calls_behind(values, [last] if last else [])
        uses: dict[Any, Call | None] = {
            value.source: call for call in calls for value in tensors_in((call.args, call.kwargs))
        }
        uses.update((value.source, None) for value in values)
        with self._apart():
            for call in calls:
                try:
                    self._make(call)
                except Exception as error:
                    if call is not last:
                        raise
                    self.error = error.with_traceback(None)
                for value in tensors_in((call.args, call.kwargs)):
                    if uses[value.source] is call and call is not last:
                        self._results.pop(value.source, None)

    def tensor(self, value: Value) -> Tensor:
        return (
            self.copy_of(value.source) if isinstance(value.source, Input) else self.results(value.source)[value.index]
        )

    def results(self, call: Call) -> list[Tensor]:
        return self._results[call]

    def copy_of(self, source: Input) -> Tensor:
        origin = source.origin()
        key = (id(origin), source.version, source.requires_grad) if origin is not None else id(source)
        key = id(source) if source.copy is not None or source.is_lost else key
        if key not in self._copies:
            with torch.no_grad(), _disable_current_modes(), torch._C.DisableTorchFunction():
                copy = (source.tensor if source.copy is None else source.copy).clone()
                if source.is_lost:
                    self.lost.append(source)
                    copy = copy.nan_to_num_(0, 0, 0) if copy.is_floating_point() else copy
                copy.requires_grad_(source.requires_grad)
                for hook in ((origin is not None and origin._backward_hooks) or {}).values():
                    if source.requires_grad:
                        copy.register_hook(hook)
            self._copies[key] = copy
            self.inputs.append((source, copy))
            self.tracer.memory.add_input(copy, source)
        return self._copies[key]

    def substitute(self, tensor: Tensor) -> Tensor:
        with _disable_current_modes(), torch._C.DisableTorchFunction():
            if self.tracer.memory.knows(tensor) or not tensor.is_leaf or tensor.is_inference():
                return tensor
            return self.copy_of(Input(tensor, self.tracer.site_of(sys._getframe()), None))

    def note_call(self, name: str, args: Any, site: Site) -> None:
        """Of a function in _NOTED."""
        if name != "nll_loss":
            self.detached.update((id(weight), site) for weight in weights_behind(args[:1]))
            return
        with _disable_current_modes(), torch._C.DisableTorchFunction():
            if args and args[0].grad_fn and not _follows_logarithm(args[0]) and (args[0].detach() > 0).any():
                self.misused_nll_loss = site

    @contextlib.contextmanager
    def _apart(self) -> Iterator[None]:
        """From whatever the program was in the middle of."""
        with contextlib.ExitStack() as stack:
            stack.enter_context(warnings.catch_warnings())
            warnings.simplefilter("ignore")
            stack.enter_context(torch.inference_mode(False))
            stack.enter_context(torch.autograd.set_detect_anomaly(False))
            stack.enter_context(torch.autograd.set_multithreading_enabled(False))
            stack.enter_context(sdpa_kernel(SDPBackend.MATH))
            for device in ("cpu", "cuda"):
                if torch.is_autocast_enabled(device):
                    stack.enter_context(torch.autocast(device, enabled=False))
            stack.callback(delattr, self.running, "replay")
            self.running.replay = self
            yield

    def _make(self, call: Call) -> None:
        args, kwargs = _map_tensors(self.tensor, (call.args, call.kwargs or {}))
        name = function_name(call.function)
        if name in _NOTED:
            self.note_call(name, args, call.site)
        if "retain_graph" in kwargs:
            kwargs["retain_graph"] = True
        with contextlib.ExitStack() as stack:
            stack.enter_context(torch.set_grad_enabled(call.grad_enabled))
            for device, dtype in call.autocast or ():
                stack.enter_context(torch.autocast(device, dtype))
            if call.random:
                stack.enter_context(call.random.again())
            if name in _FUSED:
                stack.enter_context(_without_libraries())
            if call.opaque:
                stack.enter_context(_Substitution())
            with self.tracer.tracing(Place(call.site, "" if call.opaque else name, call), call.opaque):
                self._results[call] = list(tensors_in(call.function(*args, **kwargs)))


@contextlib.contextmanager
def _without_libraries() -> Iterator[None]:
    before = torch._C._get_mkldnn_enabled(), torch._C._get_cudnn_enabled()
    torch._C._set_mkldnn_enabled(False)
    torch._C._set_cudnn_enabled(False)
    try:
        yield
    finally:
        torch._C._set_mkldnn_enabled(before[0])
        torch._C._set_cudnn_enabled(before[1])


def is_running() -> bool:
    return hasattr(Replay.running, "replay")


def substitute(thing: Any) -> Any:
    """With the running replay's copies in the place of the program's tensors."""
    return _map_tensors(Replay.running.replay.substitute, thing)
