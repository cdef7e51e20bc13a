"""How each live tensor was computed: the torch calls that led to it, back to weights and batches.

The tape holds those inputs, and no tensor that was computed. A call lasts as long as something that depends on it, so
an evaluation between two steps leaves nothing behind. This runs for every torch call, and is written for speed.
"""

import dataclasses
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import Parameter

from gdbg.pytorch.sites import Site

_MOST_HELD = 256 << 20  # bytes of batches, between cuts
_MOST_CALLS = 50_000  # between cuts
_FIRST_COPIES = 256 << 20  # bytes that may be copied before they are overwritten, in the first step
_LATER_COPIES = 2 << 20  # and in each of the others
_GRAPH_CUTS = 8  # that a tensor with an autograd graph outlasts: a GAN uses its fakes after the other net's update
_LARGEST_RESULT = 1 << 24  # elements, of one that needs no gradient; a larger one is a data set, and becomes an input
_PLAIN = frozenset({int, float, bool, str, type(None), slice, torch.dtype, torch.device, torch.Size})

_is_grad_enabled = torch.is_grad_enabled
_is_autocast_enabled = torch._C._is_any_autocast_enabled


class UnrecordableError(Exception):
    """The call is part of a trace or a transform, where to touch a tensor would show."""


class Input:
    """A tensor that no recorded call made."""

    __slots__ = ("copy", "gradient_of", "has_history", "origin", "requires_grad", "site", "tensor", "version")

    def __init__(self, tensor: Tensor, site: Site, gradient_of: "weakref.ref[Tensor] | None") -> None:
        self.tensor = tensor.detach()  # another object, so that the program's own can die
        self.origin = weakref.ref(tensor)
        self.version = tensor._version
        self.requires_grad = tensor.requires_grad
        self.has_history = not tensor.is_leaf  # it was computed from weights, out of the tape's sight
        self.site, self.gradient_of = site, gradient_of
        self.copy: Tensor | None = None  # from before it was overwritten

    @property
    def is_weight(self) -> bool:
        return self.requires_grad and not self.has_history

    @property
    def is_lost(self) -> bool:
        return self.copy is None and self.tensor._version != self.version


class Call:
    """Its arguments have a Value in the place of each tensor."""

    __slots__ = ("args", "autocast", "function", "grad_enabled", "keep", "kwargs", "opaque", "order", "random", "site")
    args: Any
    autocast: list[tuple[str, torch.dtype]] | None
    function: Callable[..., Any]
    grad_enabled: bool
    keep: int
    kwargs: Any
    opaque: bool  # it runs code of the program's, which may reach tensors that are not its arguments
    order: int
    random: Any  # a randomness.State, or None
    site: Site


class Cell:
    """What the views of one piece of memory share."""

    __slots__ = ("input", "write")

    def __init__(self, source: Call | Input) -> None:
        self.input = source if isinstance(source, Input) else None
        self.write: Call | None = None  # the last


class Value(weakref.ref[Tensor]):
    """A tensor at one moment: a result of `source`, after `write` and the writes that this depends on."""

    __slots__ = ("cell", "index", "keep", "key", "source", "version", "write")
    cell: Cell | None  # only while this is the tensor's current value, or it would make a cycle
    index: int
    keep: int  # the last generation in which the inputs that it comes from are as they were
    key: int
    source: Call | Input
    version: int
    write: Call | None


def tensors_in(thing: Any) -> Iterator[Any]:
    """The tensors, or their Values, in a call's arguments or result."""
    if isinstance(thing, Tensor | Value):
        yield thing
    elif isinstance(thing, tuple | list):
        for item in thing:
            yield from tensors_in(item)
    elif isinstance(thing, Mapping):
        yield from tensors_in(list(thing.values()))
    elif dataclasses.is_dataclass(thing) and not isinstance(thing, type):
        yield from tensors_in([getattr(thing, field.name, None) for field in dataclasses.fields(thing)])


def weights_behind(roots: Iterable[Tensor]) -> Iterator[Tensor]:
    """Those that a backward pass from these tensors would reach."""
    waiting = [root.grad_fn for root in roots if root.grad_fn is not None]
    seen = set(waiting)
    while waiting:
        node = waiting.pop()
        if hasattr(node, "variable"):
            yield node.variable
        following = {after for after, _ in node.next_functions if after is not None} - seen
        seen |= following
        waiting += following


def function_name(function: Any) -> str:
    name = getattr(function, "__name__", "").partition(".")[0]
    if name in ("__get__", "__set__"):
        attribute = getattr(function.__self__, "__name__", "")
        return attribute if name == "__get__" else f"set {attribute}"
    return name


def _autocast_types() -> list[tuple[str, torch.dtype]]:
    devices = ("cpu", "cuda", "xpu", "mps")
    return [(device, torch.get_autocast_dtype(device)) for device in devices if torch.is_autocast_enabled(device)]


class Tape:
    def __init__(self, follows_data: bool) -> None:
        """Without `follows_data`, whatever does not depend on a weight is an input."""
        self.follows_data = follows_data
        self.values: dict[int, Value] = {}  # by the tensor's id
        self.weights: dict[int, weakref.ref[Tensor]] = {}  # every leaf that has needed a gradient
        self.gradients: dict[int, tuple[Any, Any]] = {}  # by id: weak references to each, and to its weight
        self.has_gap = False  # whether there may be weights that no call has shown
        self.gaps = 0  # inputs that were computed from weights
        self.strangers: list[object] | None = None  # if it is a list, it gets the new inputs, and any generator
        self.generation = self.calls = 0
        self.copy_allowance = _FIRST_COPIES
        self._cut_at = self._held = self._keep = 0
        self._site: Site = None
        values = self.values

        def forget(value: Value) -> None:
            value.cell = None
            if values.get(value.key) is value:
                del values[value.key]

        self._forget = forget

    def call(self, function: Callable[..., Any], args: Any, kwargs: Any, site: Site) -> Call:
        """Notes a call's arguments. Its results are for `add_result`."""
        if self._held > _MOST_HELD or self.calls - self._cut_at > _MOST_CALLS:
            self.cut()
        self._site, self._keep = site, self.generation + 1
        call = Call()
        call.args = self._encode(args)
        call.kwargs = dict(zip(kwargs, self._encode(kwargs.values()), strict=True)) if kwargs else None
        call.function, call.site, call.keep, call.random, call.opaque = function, site, self._keep, None, False
        call.grad_enabled = _is_grad_enabled()
        call.autocast = _autocast_types() if _is_autocast_enabled() else None
        call.order = self.calls = self.calls + 1
        return call

    def add_result(self, call: Call, index: int, result: Tensor, first: Any, is_alias: bool = False) -> None:
        """`first` is the call's first argument, of which the result may be a view."""
        base = result._base
        if result.requires_grad:
            if base is None and result.is_leaf:  # a new weight
                return
        elif not 0 <= call.keep - self.generation <= self.follows_data or result.numel() > _LARGEST_RESULT:
            return
        value = self._new_value(result, call, index, call.keep)
        if is_alias or (base is not None and isinstance(first, Tensor) and (base is first or base is first._base)):
            value.cell = cell = self.cell(call.args[0])
            value.write = cell.write

    def cell(self, value: Value) -> Cell:
        if value.cell is None:
            value.cell = Cell(value.source)
        return value.cell

    def read(self, tensor: Tensor) -> Value:
        """The tensor's value now."""
        value = self.values.get(id(tensor))
        if value is not None:
            cell = value.cell
            if cell is not None and (write := cell.write) is not value.write and write is not None:
                value = self._new_value(tensor, value.source, value.index, min(value.keep, write.keep))
                value.cell, value.write = cell, write
                return value
            if value.version == tensor._version:
                return value
        return self._new_input(tensor)

    def forget(self, tensor: Tensor) -> None:
        """It will be an input when it is next used."""
        if (value := self.values.get(id(tensor))) is not None:
            self._forget(value)

    def add_weights(self, weights: Iterable[Tensor]) -> None:
        self.weights.update((id(weight), weakref.ref(weight)) for weight in weights)

    def add_gradient(self, gradient: Tensor, weight: Tensor) -> None:
        if len(self.gradients) > 8 * len(self.weights):
            self.gradients = {key: pair for key, pair in self.gradients.items() if pair[0]() is not None}
        self.gradients[id(gradient)] = weakref.ref(gradient), weakref.ref(weight)

    def copy_before_write(self, target: Input, is_needed: bool) -> bool:
        """Returns whether there is a copy."""
        if target.copy is None and not target.is_lost and (is_needed or target.tensor.nbytes <= self.copy_allowance):
            self.copy_allowance -= target.tensor.nbytes
            target.copy = target.tensor.clone()
        return target.copy is not None

    def cut(self) -> None:
        """Forgets what was computed from the weights, which are about to change or have, and all that is old."""
        self.generation += 1
        self._cut_at, self._held, self.copy_allowance = self.calls, 0, _LATER_COPIES
        for value in list(self.values.values()):
            tensor = value()
            is_input = type(value.source) is Input or (value.cell is not None and value.cell.input is not None)
            if tensor is None or is_input or value.keep + (0 if tensor.is_leaf else _GRAPH_CUTS) < self.generation:
                self._forget(value)

    def clear(self) -> None:
        for value in list(self.values.values()):
            self._forget(value)
        self.weights.clear()
        self.gradients.clear()
        self._site = None

    def _encode(self, items: Any) -> list[Any]:
        encoded = []
        for item in items:
            kind = type(item)
            if kind in _PLAIN:
                pass
            elif isinstance(item, Tensor):
                item = self.read(item)
                if item.keep < self._keep:
                    self._keep = item.keep
            elif kind is tuple or kind is list:
                item = kind(self._encode(item))
            elif kind is dict:
                item = dict(zip(item, self._encode(item.values()), strict=True))
            elif kind is np.ndarray:
                item = item.copy()
            elif kind is torch.Generator and self.strangers is not None:
                self.strangers.append(item)
            elif isinstance(item, tuple) and hasattr(kind, "_make"):
                item = kind._make(self._encode(item))
            encoded.append(item)
        return encoded

    def _new_value(self, tensor: Tensor, source: Call | Input, index: int, keep: int) -> Value:
        version, key = tensor._version, id(tensor)
        if (old := self.values.get(key)) is not None:
            old.cell = None
        self.values[key] = value = Value(tensor, self._forget)
        value.key, value.source, value.index, value.keep, value.version = key, source, index, keep, version
        value.cell = value.write = None
        return value

    def _new_input(self, tensor: Tensor) -> Value:
        kind = type(tensor)
        if (kind is not Parameter and kind is not Tensor) or torch._C._get_tracing_state():
            raise UnrecordableError
        if torch._C._len_torch_dispatch_stack() or torch._C._are_functorch_transforms_active():
            raise UnrecordableError
        gradient, weight = self.gradients.get(id(tensor), (None, None))
        source = Input(tensor, self._site, weight if gradient and gradient() is tensor else None)
        if source.has_history:
            self.has_gap, self.gaps = True, self.gaps + 1
        elif source.requires_grad:
            self.weights[id(tensor)] = source.origin
        if self.strangers is not None and tensor.numel() > 1:
            self.strangers.append(tensor)
        is_learned = source.requires_grad or kind is Parameter or source.gradient_of is not None
        if kind is not Parameter and source.gradient_of is None and tensor.layout is torch.strided:
            self._held += tensor.nbytes
        return self._new_value(tensor, source, 0, self.generation + (not is_learned))
