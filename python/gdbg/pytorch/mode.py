"""Sees each torch call of the program's thread, passes it on unchanged, and puts it on the tape."""

import contextlib
import enum
import sys
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from gdbg.pytorch import randomness
from gdbg.pytorch.sites import Site, Stack
from gdbg.pytorch.tape import Call, Input, function_name, tensors_in
from gdbg.pytorch.training import Training
from gdbg.pytorch.whole_modules import FIRST_SURVEY, WholeModules

Function = Callable[..., Any]

_LARGEST_SLICED = 1 << 20  # bytes; a larger input is a data set, and its slices take its place
_DISPATCHER = torch.overrides.handle_torch_function.__code__
_is_compiling = torch.compiler.is_dynamo_compiling
_getframe = sys._getframe


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# These give no tensor, or one that is best taken as an input.
_PASSED = _words(
    "shape size dim ndim dtype device numel stride is_contiguous is_floating_point requires_grad is_leaf grad_fn "
    "is_cuda is_nested is_sparse layout tolist numpy __len__ __hash__ __repr__ __bool__ __int__ __index__ __array__ "
    "_grad _base tensor new_tensor frombuffer __deepcopy__ __reduce_ex__ __setstate__ pin_memory share_memory_ "
    "retain_grad _set_grad_enabled"
)
_IN_PLACE = _words(
    "__setitem__ __iadd__ __isub__ __imul__ __idiv__ __itruediv__ __ifloordiv__ __imod__ __ipow__ __iand__ __ior__ "
    "__ixor__ __ilshift__ __irshift__"
)


class _Kind(enum.Enum):
    COMPUTES = enum.auto()
    PASSED = enum.auto()
    ALIASES = enum.auto()  # its result shares memory with its argument, and does not say so
    GIVES_GRADIENT = enum.auto()
    SLICES = enum.auto()
    CONVERTS = enum.auto()  # a tensor, or data from outside
    INSPECTS = enum.auto()
    DRAWS = enum.auto()
    WRITES = enum.auto()
    MARKS = enum.auto()  # changes how gradients pass through its argument
    REPLACES = enum.auto()  # sets .data or .grad
    BACKWARD = enum.auto()


_COMPUTES, _PASSES = _Kind.COMPUTES, _Kind.PASSED
_KINDS_BY_NAME = {
    **dict.fromkeys(_PASSED, _Kind.PASSED),
    **dict.fromkeys(_IN_PLACE, _Kind.WRITES),
    "grad": _Kind.GIVES_GRADIENT,
    **dict.fromkeys(("data", "detach"), _Kind.ALIASES),
    **dict.fromkeys(("__getitem__", "split", "chunk", "unbind", "narrow", "index_select"), _Kind.SLICES),
    **dict.fromkeys(("as_tensor", "asarray"), _Kind.CONVERTS),
    **dict.fromkeys(("item", "isnan", "isinf", "isfinite", "__float__", "__format__"), _Kind.INSPECTS),
    **dict.fromkeys(("requires_grad_", "set requires_grad", "detach_", "register_hook"), _Kind.MARKS),
    **dict.fromkeys(("set data", "set grad"), _Kind.REPLACES),
}


def _classify(function: Function) -> _Kind:
    if function in (Tensor.backward, torch.autograd.backward, torch.autograd.grad):
        return _Kind.BACKWARD
    name = function_name(function)
    if name in _KINDS_BY_NAME:
        return _KINDS_BY_NAME[name]
    if name.endswith("_") and not name.endswith("__"):
        return _Kind.WRITES
    return _Kind.DRAWS if randomness.may_draw(name) else _Kind.COMPUTES


class TapeMode(TorchFunctionMode):
    """Whatever goes wrong in recording a call, the call is made. Its results are then inputs of the next."""

    def __init__(self, training: Training) -> None:
        self.training, self.tape, self.stack = training, training.tape, Stack()
        self._kinds: dict[Function, _Kind] = {}
        self.whole_modules = WholeModules(self.tape, self.paused, self.call_whole)
        self._next_survey = FIRST_SURVEY if self.tape.follows_data else sys.maxsize  # check wants one graph

    def __torch_function__(self, function: Function, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if _is_compiling():
            return function(*args, **(kwargs or {}))
        kind = self._kinds.get(function) or self._kinds.setdefault(function, _classify(function))
        if kind is _PASSES or not self.training.active:
            return function(*args, **kwargs) if kwargs else function(*args)
        if kwargs and (kwargs.get("inplace") or kwargs.get("out") is not None):
            return self._write(function, args, kwargs)
        if kind is not _COMPUTES:
            return _HANDLERS[kind](self, function, args, kwargs or {})
        try:
            result = function(*args, **kwargs) if kwargs else function(*args)
        except Exception as error:
            self._note_failure(error, function, args, kwargs)
            raise
        self._add(function, args, kwargs, result, _getframe(1))
        return result

    # On and off

    def leave(self) -> int | None:
        """Takes the mode off this thread's stack. Returns where it was, if it was there."""
        count = torch._C._len_torch_function_stack()
        at = next((at for at in range(count) if torch._C._get_function_stack_at(at) is self), None)
        if at is not None:
            for mode in [torch._C._pop_torch_function_stack() for _ in range(count - at)][-2::-1]:
                torch._C._push_on_torch_function_stack(mode)
        return at

    def resume(self, at: int | None) -> None:
        if at is not None and self.training.active:
            above = [torch._C._pop_torch_function_stack() for _ in range(torch._C._len_torch_function_stack() - at)]
            for mode in [self, *reversed(above)]:
                torch._C._push_on_torch_function_stack(mode)

    @contextlib.contextmanager
    def paused(self) -> Iterator[bool]:
        """Gives whether it was recording."""
        at = self.leave()
        try:
            yield at is not None and self.training.active
        finally:
            self.resume(at)

    def call_whole(self, function: Function, again: Function, args: Any, kwargs: Any, is_users: bool = False) -> Any:
        """Records a call without seeing into it. A replay calls `again` in its place.

        `is_users` says that it may draw from Python's and NumPy's generators.
        """
        with self.paused() as is_recording:
            if not is_recording:
                return function(*args, **kwargs)
            state = randomness.State(with_python=is_users)
            try:
                result = function(*args, **kwargs)
            except Exception as error:
                if call := self._note_failure(error, again, args, kwargs):
                    call.random, call.opaque = state, True
                raise
            if call := self._add(again, args, kwargs, tuple(tensors_in(result)), _getframe(1)):
                call.random, call.opaque = state, True
                call.keep = min(call.keep, self.tape.generation)
            return result

    # Recording

    def site(self, frame: Any) -> Site:
        if frame.f_code is _DISPATCHER:
            frame = frame.f_back.f_back
        return self.stack.site(frame)

    def _add(
        self, function: Function, args: Any, kwargs: Any, result: Any, frame: Any, is_alias: bool = False
    ) -> Call | None:
        try:
            if isinstance(result, Tensor):
                first = args[0] if args else None
                if result is first:
                    return None
                if self.training.is_between_steps and result.requires_grad:
                    self.training.begin_forward()
                call = self.tape.call(function, args, kwargs, self.site(frame))
                self.tape.add_result(call, 0, result, first, is_alias)
                if call.order >= self._next_survey:
                    self._next_survey = call.order + self.whole_modules.survey(call.site)
                return call
            if not isinstance(result, tuple | list) or not (results := list(tensors_in(result))):
                return None
            if self.training.is_between_steps and any(tensor.requires_grad for tensor in results):
                self.training.begin_forward()
            call = self.tape.call(function, args, kwargs, self.site(frame))
            for index, tensor in enumerate(results):
                self.tape.add_result(call, index, tensor, args[0] if args else None)
        except Exception:
            return None
        return call

    def _note_failure(self, error: Exception, function: Function, args: Any, kwargs: Any) -> Call | None:
        with contextlib.suppress(Exception):
            call = self.tape.call(function, args, kwargs, self.site(_getframe(1)))
            self.training.note_failure(error, call)
            return call
        return None

    def _run(self, function: Function, args: Any, kwargs: Any) -> Any:
        try:
            return function(*args, **kwargs)
        except Exception as error:
            self._note_failure(error, function, args, kwargs)
            raise

    def _alias(self, function: Function, args: Any, kwargs: Any) -> Any:
        result = function(*args, **kwargs)
        self._add(function, args, kwargs, result, _getframe(2), is_alias=True)
        return result

    def _give_gradient(self, function: Function, args: Any, kwargs: Any) -> Any:
        gradient = function(*args, **kwargs)
        if isinstance(gradient, Tensor):
            self.tape.add_gradient(gradient, args[0])
        return gradient

    def _slice(self, function: Function, args: Any, kwargs: Any) -> Any:
        result = self._run(function, args, kwargs)
        if not (args and self._is_data_set(args[0])):
            self._add(function, args, kwargs, result, _getframe(2))
        return result

    def _is_data_set(self, tensor: Any) -> bool:
        if type(tensor) is not Tensor or tensor.requires_grad or tensor.numel() * tensor.itemsize <= _LARGEST_SLICED:
            return False
        value = self.tape.values.get(id(tensor))
        return value is None or isinstance(value.source, Input)

    def _convert(self, function: Function, args: Any, kwargs: Any) -> Any:
        result = function(*args, **kwargs)
        if args and isinstance(args[0], Tensor):
            self._add(function, args, kwargs, result, _getframe(2))
        return result

    def _inspect(self, function: Function, args: Any, kwargs: Any) -> Any:
        result = function(*args, **kwargs)
        self._add(function, args, kwargs, result, _getframe(2))
        with contextlib.suppress(Exception):
            if args[0].requires_grad and args[0].numel() == 1 and id(args[0]) in self.tape.values:
                self.training.note_inspection(args[0], self.site(_getframe(2)))
        return result

    def _draw(self, function: Function, args: Any, kwargs: Any) -> Any:
        state = randomness.State(kwargs.get("generator"))
        result = self._run(function, args, kwargs)
        if call := self._add(function, args, kwargs, result, _getframe(2)):
            call.random = state
        return result

    def _write(self, function: Function, args: Any, kwargs: Any) -> Any:
        target = kwargs["out"] if kwargs.get("out") is not None else args[0] if args else kwargs.get("tensor")
        targets = [target] if isinstance(target, Tensor) else list(tensors_in(target))
        call = None
        with contextlib.suppress(Exception):
            call = self._begin_write(function, args, kwargs, targets, self.site(_getframe(2)))
        result = self._run(function, args, kwargs)
        for tensor in targets:
            if call is None:
                self.tape.forget(tensor)
            elif (value := self.tape.values.get(id(tensor))) is not None:
                cell = self.tape.cell(value)
                cell.write = call
                if cell.input is not None and (cell.input.is_weight or cell.input.gradient_of):
                    self.training.after_write(tensor, cell.input)
        return result

    def _begin_write(self, function: Function, args: Any, kwargs: Any, targets: list[Tensor], site: Site) -> Any:
        """Returns the call, or None if the targets are to be inputs once they are written."""
        call = self.tape.call(function, args, kwargs, site)
        name = function_name(function)
        for tensor in targets:
            source = self.tape.cell(self.tape.read(tensor)).input
            if source is None:
                continue
            if source.is_weight and self.training.step:
                self.training.before_update(site)
            elif source.is_weight or (name == "zero_" and source.gradient_of):
                source.version = -1
                return None
            is_needed = call.grad_enabled and any(arg.requires_grad for arg in tensors_in((args, kwargs)))
            if not self.tape.copy_before_write(source, is_needed):
                source.version = -1  # a write through .data would not show
                if not source.is_weight and not source.gradient_of:
                    return None
        if randomness.may_draw(name):
            call.random = randomness.State(kwargs.get("generator"))
        return call

    def _mark(self, function: Function, args: Any, kwargs: Any) -> Any:
        result = function(*args, **kwargs)
        tensor = args[0]
        value = self.tape.values.get(id(tensor))
        with contextlib.suppress(Exception):
            if value is None or isinstance(value.source, Input):
                self.tape.forget(tensor)
            elif tensor.is_leaf and tensor.requires_grad:
                if self.training.is_between_steps and value.keep == self.tape.generation:
                    # As in `w = (w - rate * w.grad).detach().requires_grad_()`.
                    self.training.before_replacement(tensor, tensor, self.site(_getframe(2)))
                self.tape.forget(tensor)
            else:
                self.tape.cell(self.tape.read(tensor)).write = self.tape.call(function, args, kwargs, None)
        return result

    def _replace(self, function: Function, args: Any, kwargs: Any) -> Any:
        tensor, new = args
        is_data = function_name(function) == "set data"
        if tensor.requires_grad and self.training.step and id(new) in self.tape.values:
            self.training.before_replacement(tensor, new, self.site(_getframe(2)), is_gradient=not is_data)
        function(*args)
        if is_data:
            self.tape.forget(tensor)

    def _backward(self, function: Function, args: Any, kwargs: Any) -> Any:
        if torch._C._are_functorch_transforms_active():
            return function(*args, **kwargs)
        if function is torch.autograd.grad and kwargs.get("create_graph"):  # a penalty, or a derivative in the loss
            result = self._run(function, args, kwargs)
            self._add(function, args, kwargs, result, _getframe(2))
            return result
        site = self.site(_getframe(2))
        self.stack.clear()
        return self.training.backward(function, args, kwargs, site)


_HANDLERS = {
    _Kind.ALIASES: TapeMode._alias,
    _Kind.GIVES_GRADIENT: TapeMode._give_gradient,
    _Kind.SLICES: TapeMode._slice,
    _Kind.CONVERTS: TapeMode._convert,
    _Kind.INSPECTS: TapeMode._inspect,
    _Kind.DRAWS: TapeMode._draw,
    _Kind.WRITES: TapeMode._write,
    _Kind.MARKS: TapeMode._mark,
    _Kind.REPLACES: TapeMode._replace,
    _Kind.BACKWARD: TapeMode._backward,
}
