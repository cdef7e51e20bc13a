"""Builds a graph from the ops that PyTorch executes, forward and backward, while it executes them."""

import bisect
import contextlib
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from types import FrameType
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map_only

from gdbg.pytorch import health, sites
from gdbg.pytorch.graph import Edge, Graph, Place, to_array
from gdbg.pytorch.memory import Memory
from gdbg.pytorch.onnx_file import ELEMENT_TYPES
from gdbg.pytorch.ops import MOVES, REWRITES, TRANSLATORS, UnsupportedError
from gdbg.pytorch.tape import tensors_in

# Whether these make a NaN or Inf can turn on the last bit of an operand.
_STEEP_OPS = {"sqrt", "rsqrt", "log", "log2", "log10", "log1p", "acos", "asin", "acosh", "atanh", "div", "pow"}
_STEEP_OPS |= {"reciprocal", "exp"}
_COMPOSITE = torch._C.DispatchKey.CompositeImplicitAutograd
_ACCUMULATES = "torch::autograd::AccumulateGrad"
_OPTIONS = {"layout", "device", "pin_memory", "memory_format", "non_blocking"}  # which mean nothing in a graph
_MOST_BIRTHS = 16

Op = Any  # an overload, as aten.add.Tensor


@dataclass
class Birth:
    """A NaN or Inf that PyTorch made of finite operands."""

    result: Edge
    operands: dict[Edge, np.ndarray]


def _out_names(op: Op) -> list[str]:
    return [argument.name for argument in op._schema.arguments if argument.is_out]


def _listed(results: Any) -> list[Any]:
    return list(results) if isinstance(results, tuple | list) else [results]


def _fits_graph(tensor: Tensor) -> bool:
    return tensor.dtype in ELEMENT_TYPES and not (tensor.is_meta or tensor.is_nested or tensor.is_mkldnn)


def _is_written(argument: Any) -> bool:
    return argument.alias_info is not None and argument.alias_info.is_write


def _written(op: Op, args: Any, kwargs: Any) -> list[Tensor]:
    given = {**dict(zip((argument.name for argument in op._schema.arguments), args, strict=False)), **kwargs}
    return list(tensors_in([given.get(argument.name) for argument in op._schema.arguments if _is_written(argument)]))


def _name(op: Op) -> str:
    """Of the op that computes the same and writes nothing."""
    name = op.overloadpacket.__name__
    if name.endswith("__"):
        return name.strip("_").removeprefix("i" if op._schema.is_mutable else "")
    return name.removesuffix("_") if op._schema.is_mutable else name


def _functional(op: Op) -> Op | None:
    if not op._schema.is_mutable:
        return op
    wanted = [argument.name for argument in op._schema.arguments if not argument.is_out]
    packet = getattr(getattr(torch.ops, op.namespace), _name(op), None)
    overloads = [getattr(packet, name) for name in packet.overloads()] if packet else []
    return next((o for o in overloads if [argument.name for argument in o._schema.arguments] == wanted), None)


def _each(op: Op) -> Callable[..., list[Tensor]]:
    """A _foreach op, as a loop."""
    name = _name(op).removeprefix("_foreach_")

    def one(first: Any, *rest: Any, **kwargs: Any) -> Tensor:
        if name in ("addcdiv", "addcmul") and len(rest) == 3:
            rest, kwargs = rest[:-1], {"value": rest[-1]}
        return getattr(torch.ops.aten, "linalg_vector_norm" if name == "norm" else name)(first, *rest, **kwargs)

    def loop(*args: Any, **kwargs: Any) -> list[Tensor]:
        count = len(next(arg for arg in args if isinstance(arg, list)))
        return [one(*(arg[i] if isinstance(arg, list) else arg for arg in args), **kwargs) for i in range(count)]

    return loop


def _rewrite_of(op: Op) -> Callable[..., Any] | None:
    """The same in terms of other ops."""
    if op.namespace == "prims":
        return getattr(op, "impl_aten", None)
    if _name(op).startswith("_foreach_"):
        return _each(op)
    if _name(op) in REWRITES:
        return REWRITES[_name(op)]
    functional = _functional(op)
    return torch._decomp.decomposition_table.get(functional) or (functional and functional.decompose)


class Tracer(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()
        self.graph = Graph()
        self.memory = Memory(self.graph)
        self.births: list[Birth] = []
        self.fed_results: dict[Edge, str] = {}  # of the ops that have no translation
        self.fed_births: dict[Edge, str] = {}  # those of them that hold "NaN" or "Inf", and whose operands do not
        self.failed: Edge | None = None  # the result of the op that raised
        self.looks_for_nan = False
        self.last_nan: Edge | None = None  # the last result that holds one
        self.call = Place(None)  # of the torch function that is running
        self._frame: FrameType | None = None
        self._runs_users_code = False
        self._places: dict[int, Place] = {}  # by the number of the autograd node that each op made
        self._numbers: list[int] = []
        self._hidden_culprit: Edge | None = None  # that went into a tensor that the graph cannot hold, a complex one
        self._rewriting: list[Op] = []

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # which would be imported for that alone

    @contextlib.contextmanager
    def tracing(self, call: Place, runs_users_code: bool) -> Iterator[None]:
        self.call, self._runs_users_code, self._frame = call, runs_users_code, sys._getframe(2)
        try:
            with self:
                yield
        finally:
            self._frame = None

    def __torch_dispatch__(self, op: Op, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        with torch._C.DisableTorchFunction():
            if not self._rewriting:
                self.graph.place = self._place(sys._getframe(1))
            place, count = self.graph.place, len(self.graph.nodes)
            result = self._trace(op, args, kwargs or {})
            if not self._rewriting and place.main is None and (first := next(tensors_in(result), None)) is not None:
                place.main = self._main_node(first, count)
                if self.looks_for_nan and "empty" not in _name(op) and health.badness(first) == "NaN":
                    self.last_nan = self._read(first)
            return result

    def _main_node(self, result: Tensor, first_new: int) -> Any:
        if len(self.graph.nodes) == first_new or result.dtype not in ELEMENT_TYPES:
            return None
        new = set(self.graph.nodes[first_new:])
        last = node = self.memory.read(result).node
        while node in new and node.op in MOVES and node.inputs and node.inputs[0]:
            node = node.inputs[0].node
        return node if node in new and node.op != "Constant" else last

    def site_of(self, frame: FrameType) -> sites.Site:
        """Of a frame inside the call that is being traced."""
        return sites.extend(self.call.site, frame, self._frame) if self._frame else self.call.site

    def _place(self, frame: FrameType) -> Place:
        call, node = self.call, torch._C._current_autograd_node()
        place = Place(call.site, call.function, call.call)
        if node is not None:
            at = bisect.bisect_right(self._numbers, node._sequence_nr())
            forward = self._places[self._numbers[at - 1]] if at and node.name() != _ACCUMULATES else None
            forward = forward.forward or forward if forward else None
            place = Place(forward.site if forward else call.site, is_gradient=True, forward=forward)
        if (node is not None or self._runs_users_code) and self._frame is not None:
            inner = sites.extend(None, frame, self._frame)
            if node is None or sites.users_place(inner):  # in a backward pass, a custom function's or a hook's
                site = sites.extend(place.site, frame, self._frame)
                place = Place(site, place.function, place.call, is_gradient=node is not None)
        number = torch.autograd._get_sequence_nr() - 1
        if not self._rewriting and (not self._numbers or number > self._numbers[-1]):
            self._numbers.append(number)
            self._places[number] = place
        return place

    def _trace(self, op: Op, args: Any, kwargs: Any) -> Any:
        if self._rewriting and op.has_kernel_for_dispatch_key(_COMPOSITE):
            with self:  # autograd would have done this, had it been on
                if (result := op.decompose(*args, **kwargs)) is not NotImplemented:
                    return result
        operands = list(tensors_in((args, kwargs)))
        if torch.Tag.inplace_view in op.tags or op.namespace in ("profiler", "prim"):
            for tensor in operands:
                self._read(tensor)
            return op(*args, **kwargs)
        edges = [self._read(tensor) for tensor in operands]
        written = _written(op, args, kwargs)
        plain = {key: value for key, value in kwargs.items() if key not in _out_names(op)}
        name, translatable = _name(op), op.namespace == "aten" and all(edges)
        if name in TRANSLATORS and translatable:
            return self._translate(op, args, kwargs, plain, written)
        is_random = torch.Tag.nondeterministic_seeded in op.tags and name not in REWRITES
        pieces = None
        if all(edges) and not is_random and not op.is_view:
            pieces = self._rewrite(op, args, plain)
        if written and pieces is None and not is_random:
            operands = [tensor.clone() for tensor in operands]
        result = op(*args, **kwargs)
        results = written or list(tensors_in(result))
        if not op.is_view or not all(map(self.memory.knows, results)):
            self._bind_pieces(name, results, pieces, is_random, dict(zip(edges, operands, strict=True)))
        return result

    def _read(self, tensor: Tensor) -> Edge | None:
        """None if no graph can hold it."""
        return self.memory.read(tensor) if _fits_graph(tensor) else None

    def _translate(self, op: Op, args: Any, kwargs: Any, plain: Any, written: list[Tensor]) -> Any:
        graph, translate = self.graph, TRANSLATORS[_name(op)]
        operands = {self.memory.read(tensor): tensor for tensor in tensors_in((args, plain))}
        given, named = tree_map_only(Tensor, self.memory.read, (args, plain))
        named = {key: value for key, value in named.items() if key not in _OPTIONS}
        if written and _name(op) in _STEEP_OPS:
            operands = {edge: tensor.clone() for edge, tensor in operands.items()}
        try:
            result = op(*args, **kwargs)
        except Exception:
            graph.dtype, graph.shape = next((edge.dtype for edge in operands), torch.float32), None
            with contextlib.suppress(Exception):
                self.failed = self.failed or _listed(translate(graph, *given, **named))[0]
            raise
        results = written or (list(result) if isinstance(result, tuple | list) else [result])
        present = [tensor for tensor in results if isinstance(tensor, Tensor)]
        is_view = not written and present and all(map(self.memory.knows, present))
        if not present or (is_view and all(map(self.memory.has_view, present))):
            return result
        graph.dtype, graph.shape = present[0].dtype, tuple(present[0].shape)
        try:
            if not all(map(_fits_graph, present)):
                raise UnsupportedError
            edges = _listed(translate(graph, *given, **named))
        except (UnsupportedError, TypeError):  # the second for an overload with other arguments
            if not is_view:
                pieces = None if written else self._rewrite(op, args, plain)
                self._bind_pieces(_name(op), present, pieces, False, operands)
            return result
        for tensor, edge in zip(results, edges, strict=False):
            if tensor is not None and edge is not None:
                self._bind(tensor, edge, bool(is_view))
        if _name(op) in _STEEP_OPS:
            self._note_birth(present[0], operands)
        return result

    def _bind(self, tensor: Tensor, edge: Edge, is_view: bool = False) -> None:
        edge = self.graph.cast(edge, tensor.dtype)
        if is_view:
            self.memory.add_view(tensor, edge)
        else:
            self.memory.write(tensor, edge)

    def _rewrite(self, op: Op, args: Any, kwargs: Any) -> list[Tensor | None] | None:
        """Traces other ops in its place, and returns their results."""
        rewrite = _rewrite_of(op)
        if rewrite is None or op in self._rewriting:
            return None
        self._rewriting.append(op)
        try:
            with self:
                pieces = rewrite(*args, **kwargs)
        except Exception:
            return None
        finally:
            self._rewriting.pop()
        return None if pieces is NotImplemented else [piece for piece in _listed(pieces) if piece is not None]

    def _bind_pieces(self, name: str, results: list[Tensor], pieces: Any, is_random: bool, operands: Any) -> None:
        if pieces is not None:
            self.failed = None
        for index, tensor in enumerate(results):
            piece = pieces[index] if pieces and len(pieces) >= len(results) else None
            if not _fits_graph(tensor):
                self._hidden_culprit = self._culprit(tensor, operands) or self._hidden_culprit
                continue
            if isinstance(piece, Tensor) and _fits_graph(piece) and piece.numel() == tensor.numel():
                edge = self.memory.read(piece)
                self._bind(tensor, edge if piece.shape == tensor.shape else self.graph.reshape(edge, tensor.shape))
            elif is_random or not tensor.numel():
                self.memory.write(tensor, self.graph.feed(tensor, label=name))
            else:
                self.memory.write(tensor, self._feed_result(name, tensor, operands))

    def _culprit(self, result: Tensor, operands: dict[Edge | None, Tensor]) -> Edge | None:
        """The operand whose NaN or Inf the result has."""
        bad = [edge for edge, tensor in operands.items() if health.badness(tensor)] if health.badness(result) else []
        return (bad[0] or self._hidden_culprit) if bad else None

    def _feed_result(self, name: str, result: Tensor, operands: dict[Edge | None, Tensor]) -> Edge:
        """If the op only passed a NaN or Inf on, the graph shows that it comes from that operand."""
        graph = self.graph
        culprit = self._culprit(result, operands)
        feed = graph.feed(result.nan_to_num(0, 0, 0) if culprit else result, label=name)
        self.fed_results[feed] = name
        if not culprit:
            if kind := health.badness(result):
                self.fed_births[feed] = kind
            return feed
        total = graph.cast(graph.op("ReduceSum", culprit, keepdims=0), result.dtype)
        return graph.op("Where", graph.feed(result.isfinite(), label=f"{name}_is_finite"), feed, total)

    def _note_birth(self, result: Tensor, operands: dict[Edge, Tensor]) -> None:
        if len(self.births) < _MOST_BIRTHS and health.badness(result):
            computed = {e: t for e, t in operands.items() if e.node and e.node.op != "Constant"}
            if computed and not any(map(health.badness, operands.values())):
                self.births.append(Birth(self.memory.read(result), {e: to_array(t) for e, t in computed.items()}))
