"""Rewrites a step's functions so that they are fed what their cuts gave, and return their losses."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import tensorflow as tf

from gdbg.tf2 import function_defs as defs
from gdbg.tf2.plan import Kind, Plan, Tap
from gdbg.tf_stacks import Frame

OTHER_WORKERS = "/job:others/task:0/device:CPU:0"  # the device of what they have sent


@dataclass
class Fed:
    """An argument that a function has been given in place of a cut."""

    key: str
    dtype: int
    name: str  # for its placeholder
    stack: list[Frame]
    device: str


@dataclass
class Replayable:
    function: Any
    fed: list[Fed] = field(default_factory=list)  # its further arguments
    returned: list[tuple[str, int]] = field(default_factory=list)  # its further results: key and DataType
    stacks: dict[str, list[Frame]] = field(default_factory=dict)

    def feed(self, fed: Fed) -> str:
        name = f"gdbg_fed_{len(self.fed)}"
        self.fed.append(fed)
        self.function.signature.input_arg.add(name=name, type=fed.dtype)
        self.function.attr.pop("_input_shapes", None)
        return name


@dataclass
class Cutter:
    add_function: Callable[[Replayable], str]  # takes each callee, and returns the name to call it by
    stacks_of: Callable[[Any], dict[str, list[Frame]]]
    returns: Kind  # the taps that become further results
    missing: Collection[str] = ()  # the keys of the taps that nothing was kept for, as in a run that failed

    def rewrite(self, plan: Plan, device: str = "") -> Replayable:
        result = Replayable(defs.copy(plan.function), stacks=self.stacks_of(plan.function))
        nodes = {node.name: node for node in result.function.node_def}
        for node in nodes.values():  # it tells which replica a node is of
            node.device = node.device or device
        for name, plans in plan.inner.items():
            self._call(result, nodes[name], [self.rewrite(inner, nodes[name].device) for inner in plans])
        for tap in plan.taps:
            if tap.kind is self.returns:
                for key, (tensor, dtype) in tap.tensors.items():
                    result.returned.append((key, dtype))
                    defs.add_result(result.function, tensor, dtype)
        for tap in plan.taps:
            if tap.kind is Kind.DATA or (tap.kind in {Kind.RANDOM, Kind.DRAW} - {self.returns} and self._has(tap)):
                self._cut(result, nodes[tap.node.name], tap)
        for group in plan.sums:
            remote = next((tap for tap in plan.taps if tap.kind is Kind.SUM and tap.node.name == group[0]), None)
            self._sum(result, [nodes[name] for name in group], remote if remote and self._has(remote) else None)
        return result

    def _has(self, tap: Tap) -> bool:
        return not any(key in self.missing for key in tap.tensors)

    def _call(self, caller: Replayable, node: Any, callees: Sequence[Replayable]) -> None:
        fed = [fed for callee in callees for fed in callee.fed]
        if fed:
            node.input[:] = [*defs.inputs(node), *map(caller.feed, fed), *defs.controls(node)]
            node.attr["Tin"].list.type.extend(each.dtype for each in fed)
        for callee, reference in zip(callees, defs.callees(node), strict=True):
            signature = callee.function.signature
            if node.op in defs.CALLS:
                tensors = defs.add_call_results(node, [dtype for _, dtype in callee.returned])
                for tensor, (key, dtype) in zip(tensors, callee.returned, strict=True):
                    caller.returned.append((key, dtype))
                    defs.add_result(caller.function, tensor, dtype)
            else:  # all branches have the same arguments and results
                for _ in callee.returned:
                    del callee.function.ret[signature.output_arg.pop().name]
                own = {each.key: signature.input_arg.pop().name for each in reversed(callee.fed)}
                for at, each in enumerate(fed):
                    signature.input_arg.add(name=own.get(each.key, f"gdbg_unused_{at}"), type=each.dtype)
                    callee.function.attr.pop("_input_shapes", None)
            reference.name = self.add_function(callee)

    def _cut(self, result: Replayable, node: Any, tap: Tap) -> None:
        stack, outputs = result.stacks.get(node.name, []), defs.outputs(node)
        given = {}
        for at, (key, (tensor, dtype)) in enumerate(tap.tensors.items()):
            name = f"{key.rpartition(':')[0]}/recorded" + (f"_{at}" if len(tap.tensors) > 1 else "")
            given[tensor] = result.feed(Fed(key, dtype, name, stack, node.device))
        for at, (tensor, dtype) in enumerate(outputs):
            if tensor not in given:
                stand_in = result.function.node_def.add(name=f"{node.name}/unused_{at}")
                make_stand_in(stand_in, dtype)
                given[tensor] = defs.outputs(stand_in)[0][0]
        if not self._has(tap):  # so that the replay gets no further than the framework did
            sources = {defs.producer(name) for name in defs.inputs(node) if ":" in name}
            node.input.extend(f"^{name}" for name in sorted(sources) if f"^{name}" not in node.input)
        sources_, dtypes = [given[tensor] for tensor, _ in outputs], [dtype for _, dtype in outputs]
        if not outputs:
            defs.replace_node(node, "NoOp", [])
        elif len(outputs) == 1:
            defs.replace_node(node, "Identity", sources_, T=dtypes[0])
        else:
            defs.replace_node(node, "IdentityN", sources_, T=dtypes)
        defs.redirect(result.function, {old: f"{node.name}:output:{at}" for at, (old, _) in enumerate(outputs)})

    def _sum(self, result: Replayable, group: Sequence[Any], remote: Tap | None) -> None:
        """With other workers the sum is fed, except where this worker's own share is bad: that must stay traceable."""
        function, first = result.function, group[0]
        dtype, name = first.attr["T"].type, first.name

        def add(suffix: str, op: str, *given: str) -> Any:
            result.stacks[f"{name}/{suffix}"] = result.stacks.get(name, [])
            return defs.add_node(function, f"{name}/{suffix}", op, given, T=dtype)

        add("local", "AddN", *(node.input[0] for node in group)).attr["N"].i = len(group)
        total = f"{name}/local:sum:0"
        if remote:
            fed = result.feed(Fed(next(iter(remote.tensors)), dtype, "sum_over_all_workers", [], OTHER_WORKERS))
            add("is_finite", "IsFinite", total)
            add("all", "SelectV2", f"{name}/is_finite:y:0", fed, total)
            total = f"{name}/all:output:0"
        elif "final_op" in first.attr and first.attr["final_op"].s == b"Div":
            count = defs.add_node(function, f"{name}/count", "Const", [], dtype=dtype)
            count.attr["value"].tensor.CopyFrom(tf.make_tensor_proto(len(group), tf.as_dtype(dtype)))
            add("mean", "Div", total, f"{name}/count:output:0")
            total = f"{name}/mean:z:0"
        for node in group:
            ((old, _),) = defs.outputs(node)
            defs.replace_node(node, "Identity", [total], T=dtype)
            defs.redirect(function, {old: f"{node.name}:output:0"})


def missing_feed(dtype: int) -> np.ndarray:
    """For a cut that lies in a branch not taken, or past a failure."""
    return np.zeros(0, "S1" if dtype == tf.string else tf.as_dtype(dtype).as_numpy_dtype)


def make_stand_in(node: Any, dtype: int) -> None:
    """For an iterator, a table or the like, which is still passed about though nothing reads it any more."""
    if dtype == defs.VARIANT:
        node.op = "OptionalNone"
    else:
        make_variable(node, tf.float32, [])


def make_variable(node: Any, dtype: Any, shape: Any) -> None:
    node.op = "VarHandleOp"
    defs.set_attributes(node, dtype=dtype.as_datatype_enum, shared_name=node.name)
    node.attr["shape"].shape.CopyFrom(tf.TensorShape(shape).as_proto())
