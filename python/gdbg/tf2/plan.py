"""Finds what to keep of each run of a step: its losses, and its cuts.

gdbg gets the graph and the variables. An op with any other state, such as an iterator, a table, a random stream or a
Python function, is cut out, and a replay is fed what it gave.
"""

import collections
import enum
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import tensorflow as tf
from tensorflow.python.util import nest

from gdbg.tf2 import function_defs as defs

_RANDOM = re.compile(r"Random[A-Z].*|(Parameterized)?TruncatedNormal|Multinomial|.*CandidateSampler")
# Under XLA these draw other numbers than TensorFlow's kernels and gdbg's.
_STATELESS_RANDOM = re.compile(r"Stateless(Random(?!Get).*|.*TruncatedNormal.*|Multinomial|Shuffle)")
_FOREIGN = re.compile(r"PyFuncStateless|.*Dataset(V\d)?")  # which TensorFlow does not all mark as stateful
_REPLAYABLE = re.compile(r"Assert|CheckNumerics(V2)?|TensorArray.*|Stack.*|VarHandleOp|DestroyResourceOp")
_SUMS = {"CollectiveReduceV2", "CollectiveReduce", "NcclAllReduce"}
_COMPARISONS = {"GreaterEqual", "Greater", "Less", "LessEqual"}


class Kind(enum.Enum):
    DATA = enum.auto()
    RANDOM = enum.auto()
    DRAW = enum.auto()  # a stateless one under XLA, which is drawn again when a capture is written
    SUM = enum.auto()  # over the replicas of all workers
    LOSS = enum.auto()  # which is kept, and not cut


@dataclass
class Tap:
    """The outputs of a node that are kept."""

    kind: Kind
    node: Any
    tensors: dict[str, tuple[str, int]]  # by a key that is unique in the step: the tensor, and its DataType
    is_handed_over: bool = True  # in every step


@dataclass
class Plan:
    """For one function, at one place where it is called."""

    function: Any
    compiled: bool
    taps: list[Tap] = field(default_factory=list)
    sums: list[list[str]] = field(default_factory=list)  # the nodes of each all-reduce, one for each local replica
    inner: dict[str, list["Plan"]] = field(default_factory=dict)  # for each node that has callees
    opaque: set[str] = field(default_factory=set)  # variants that come from a cut, and cannot be fed
    is_whole: bool = True  # unless it has an op that should be cut and cannot be, random ones apart

    def all_taps(self) -> Iterator[Tap]:
        yield from self.taps
        for plans in self.inner.values():
            for plan in plans:
                yield from plan.all_taps()


def is_random(op: str) -> bool:
    return bool(_RANDOM.fullmatch(op)) and not op.endswith("Grad") and "Queue" not in op and "Dataset" not in op


def has_other_state(op: str) -> bool:
    """Whether an op that is no call needs more than its inputs and the variables."""
    if defs.uses_variables(op) or _REPLAYABLE.fullmatch(op):
        return False
    return defs.op_def(op).is_stateful or bool(_FOREIGN.fullmatch(op))


def can_be_fed(dtype: int) -> bool:
    return dtype not in (defs.RESOURCE, defs.VARIANT)


class Planner:
    def __init__(self, library: defs.Library, graphs: Mapping[str, Any]) -> None:
        """`graphs` has the FuncGraph of each function, where Python still has it."""
        self.library, self.graphs = library, graphs
        self.notes: list[str] = []

    def step(self, name: str, closed: str | None = None) -> Plan:
        function = self.library[name]
        variants = [argument.name for argument in function.signature.input_arg if argument.type == defs.VARIANT]
        return self._plan(function, "", variants, defs.is_compiled(function), closed)

    def _plan(self, function: Any, path: str, opaque: Collection[str], compiled: bool, closed: str | None) -> Plan:
        """`closed` says where this is, if nothing can be handed over from here."""
        plan = Plan(function, compiled, opaque=set(opaque))
        sums = {} if closed else _find_sums(plan, path)
        for node in function.node_def:
            if node.name in sums:
                plan.taps += sums[node.name]
            elif defs.callees(node) and not node.op.endswith("Dataset"):
                self._enter(plan, node, path, closed)
            elif node.op == "Identity" and node.input[0] in plan.opaque:
                plan.opaque.add(f"{node.name}:output:0")
            elif is_random(node.op) or (compiled and _STATELESS_RANDOM.fullmatch(node.op)):
                kind = Kind.RANDOM if is_random(node.op) else Kind.DRAW
                self._cut(plan, kind, node if closed else _mask_of(function, node), path, closed)
            elif has_other_state(node.op) or plan.opaque.intersection(node.input):
                self._cut(plan, Kind.DATA, node, path, closed)
        if not closed:
            plan.taps += self._losses(function, path)
        for tap in plan.taps:  # as little as can be is taken out of XLA, which may then round otherwise
            tap.is_handed_over = bool(tap.tensors) and not (compiled and tap.kind in (Kind.DRAW, Kind.LOSS))
        return plan

    def _cut(self, plan: Plan, kind: Kind, node: Any, path: str, closed: str | None) -> None:
        tap = _tap(kind, node, path)
        if closed and tap.tensors:
            plan.is_whole &= kind is not Kind.DATA
            result = "may not be possible" if kind is Kind.DATA else "draws other numbers"
            self.notes.append(f"{path}{node.name} ({node.op}) is {closed}, and is not captured: a replay {result}")
        elif all(node.name != other.node.name for other in plan.taps):
            plan.taps.append(tap)
            plan.opaque.update(tensor for tensor, dtype in defs.outputs(node) if dtype == defs.VARIANT)

    def _enter(self, plan: Plan, node: Any, path: str, closed: str | None) -> None:
        if node.op in defs.LOOPS:
            closed = closed or "in a loop inside the step"
        elif node.op in defs.BRANCHES and plan.compiled:
            closed = closed or "in a branch that XLA compiles"
        plan.inner[node.name] = []
        for number, callee in enumerate(defs.callees(node)):
            function = self.library[callee.name]
            pairs = zip(defs.arguments(function), defs.passed(node, function), strict=True)
            opaque = [argument for argument, tensor in pairs if tensor in plan.opaque]
            inside = f"{path}{node.name}/" + ("" if node.op in defs.CALLS else f"{number}/")
            compiled = plan.compiled or defs.is_compiled(node) or defs.is_compiled(function)
            inner = self._plan(function, inside, opaque, compiled, closed)
            plan.inner[node.name].append(inner)
            plan.is_whole &= inner.is_whole
            returned = zip(defs.outputs(node), defs.results(function), strict=False)
            plan.opaque.update(tensor for (tensor, _), result in returned if result in inner.opaque)
            if compiled and not plan.compiled and not closed and node.op in defs.CALLS and callee.name in self.graphs:
                for at in loss_results(self.graphs[callee.name]):
                    plan.taps.append(Tap(Kind.LOSS, node, {f"{path}{node.name}:{at}:loss": defs.outputs(node)[at]}))

    def _losses(self, function: Any, path: str) -> list[Tap]:
        taps = {}
        for loss in getattr(self.graphs.get(function.signature.name), "_gdbg_losses", ()):
            if "IsFinite" in self.library.use(function.signature.name).ops:
                loss = _unscaled(loss)
            for node in function.node_def:
                if node.name == loss.op.name:
                    key = f"{path}{loss.name}:loss"
                    taps[key] = Tap(Kind.LOSS, node, {key: defs.outputs(node)[loss.value_index]})
        return list(taps.values())


def float_results(graph: Any) -> dict[int, tuple[str, Any]]:
    """Of a FuncGraph, by their index: where each is in what the function returns, and its tensor."""
    index = {id(tensor): at for at, tensor in enumerate(graph.outputs)}
    return {
        index[id(tensor)]: ("/".join(map(str, path)), tensor)
        for path, tensor in nest.flatten_with_tuple_paths(graph.structured_outputs, expand_composites=True)
        if id(tensor) in index and tensor.dtype.is_floating
    }


def loss_results(graph: Any) -> list[int]:
    """Those that are called "loss", or that a gradient is taken of."""
    targets, found = {id(_unscaled(loss)) for loss in getattr(graph, "_gdbg_losses", ())}, []
    for at, (name, tensor) in float_results(graph).items():
        while id(tensor) not in targets and tensor.op.type == "Identity":
            tensor = tensor.op.inputs[0]
        if name == "loss" or id(tensor) in targets:
            found.append(at)
    return found


def _unscaled(loss: Any) -> Any:
    """A scaled loss may overflow, and no harm done."""
    if loss.op.type != "Mul":
        return loss
    scale = loss.op.inputs[1]
    while scale.op.type in ("Cast", "Identity"):
        scale = scale.op.inputs[0]
    return loss.op.inputs[0] if scale.op.type == "ReadVariableOp" else loss


def _tap(kind: Kind, node: Any, path: str) -> Tap:
    tensors = enumerate(defs.outputs(node))
    return Tap(kind, node, {f"{path}{node.name}:{at}": output for at, output in tensors if can_be_fed(output[1])})


def _mask_of(function: Any, random: Any) -> Any:
    """The comparison that is all a draw is used for, as in dropout, since its booleans take less room. Or the draw."""
    node = random
    for _ in range(4):
        readers = [other for other in function.node_def if node.name in map(defs.producer, defs.inputs(other))]
        if len(readers) != 1 or node.name in map(defs.producer, function.ret.values()):
            break
        before, node = node, readers[0]
        if node.op not in _COMPARISONS | {"Mul", "AddV2"} or not _is_constant(function, node, but=before.name):
            break
        if node.op in _COMPARISONS:
            return node
    return random


def _is_constant(function: Any, node: Any, but: str) -> bool:
    sources = {defs.producer(name) for name in defs.inputs(node)} - {but}
    found = [other for other in function.node_def if other.name in sources]
    return len(found) == len(sources) and all(
        other.op == "Const" or (other.op in ("Sub", "Cast") and _is_constant(function, other, "")) for other in found
    )


def _find_sums(plan: Plan, path: str) -> dict[str, list[Tap]]:
    """Groups the all-reduces: every replica does them in the same order. Returns the taps for each of their nodes."""
    by_device = collections.defaultdict(list)
    for node in plan.function.node_def:
        if node.op in _SUMS and node.attr.get("merge_op", node.attr.get("reduction")).s in (b"Add", b"sum"):
            by_device[node.device].append(node)
    if len({len(nodes) for nodes in by_device.values()}) != 1:
        return {}
    taps: dict[str, list[Tap]] = {}
    for group in zip(*by_device.values(), strict=True):
        first = group[0]
        if _group_size(plan.function, first) != len(group):
            if not tf.as_dtype(first.attr["T"].type).is_floating:
                continue
            taps[first.name] = [_tap(Kind.SUM, first, path)]
        plan.sums.append([node.name for node in group])
        taps |= {node.name: [] for node in group if node.name not in taps}
    return taps


def _group_size(function: Any, node: Any) -> int | None:
    for name in ("group_size", "num_devices"):
        if name in node.attr:
            return node.attr[name].i
    source = next((other for other in function.node_def if other.name == defs.producer(node.input[1])), None)
    return int(tf.make_ndarray(source.attr["value"].tensor)) if source and source.op == "Const" else None
