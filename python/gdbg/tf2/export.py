"""Makes one GraphDef of the steps that some runs took. They share their variables, and their cuts become feeds."""

import collections
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.core.framework import graph_pb2, versions_pb2

from gdbg.capture import Model
from gdbg.tf2 import function_defs as defs
from gdbg.tf2.cuts import Cutter, Replayable, make_stand_in, make_variable, missing_feed
from gdbg.tf2.plan import Kind, can_be_fed
from gdbg.tf2.step import VALIDATION, Step, StepRun
from gdbg.tf_stacks import DebugInfo, Frame, Stacks

_CONSTANT_ELEMENTS = 16  # at most, in an argument that becomes a Const if it never changes


class Names:
    """Gives out node names that are valid and unique."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = set(taken)

    def new(self, wanted: str) -> str:
        name = base = re.sub(r"[^\w./-]", "_", wanted, flags=re.ASCII).lstrip("_/-") or "unnamed"
        number = 0
        while name in self._taken:
            number += 1
            name = f"{base}_{number}"
        self._taken.add(name)
        return name


@dataclass
class _Placed:
    """Where a step is in the GraphDef."""

    arguments: dict[int, str] = field(default_factory=dict)
    fed: dict[str, tuple[str, int]] = field(default_factory=dict)  # placeholder and DataType, by the tap's key
    losses: dict[str | int, str] = field(default_factory=dict)  # by the tap's key, or the result's index
    fetches: list[str] = field(default_factory=list)
    targets: list[str] = field(default_factory=list)


class _Graph:
    def __init__(self, variables: Mapping[str, tuple[Any, Any]]) -> None:
        self.message = graph_pb2.GraphDef(versions=versions_pb2.VersionDef(producer=tf.version.GRAPH_DEF_VERSION))
        self._info, self._stacks = DebugInfo(self.message.debug_info), Stacks()
        self._names, self._function_names = Names(), Names()
        self._functions: dict[bytes, str] = {}
        for name, (dtype, shape) in variables.items():
            make_variable(self.message.node.add(name=self._names.new(name)), dtype, shape)

    def stacks_of(self, step: Step, function: Any) -> dict[str, list[Frame]]:
        if function is step.plan.function and step.stacks:
            return dict(step.stacks)
        try:
            return {op.name: self._stacks[op] for op in step.graphs[function.signature.name].get_operations()}
        except (AttributeError, KeyError):  # it was loaded from a file, or TensorFlow has taken it apart
            return {}

    def add_function(self, replayable: Replayable) -> str:
        function = replayable.function
        for node in function.node_def:
            _drop_hints(node)
        content = function.SerializeToString(deterministic=True)
        if content not in self._functions:
            name = self._functions[content] = function.signature.name = self._function_names.new(
                f"f{function.signature.name}"  # since a function's name may start with an underscore
            )[1:]
            self.message.library.function.append(function)
            for node, stack in replayable.stacks.items():
                self._info.add(node, stack, name)
        return self._functions[content]

    def add_step(self, step: Step, runs: Sequence[StepRun], prefix: str) -> _Placed:
        got = {key for run in runs for key in run.taps}
        missing = {key for tap in step.plan.all_taps() if runs[0].error or tap.kind is Kind.DRAW for key in tap.tensors}
        cutter = Cutter(self.add_function, lambda function: self.stacks_of(step, function), Kind.LOSS, missing - got)
        replayable = cutter.rewrite(step.plan)
        function, placed = replayable.function, _Placed()
        results = defs.results(function)
        count = len(results) - len(replayable.returned)
        wanted = self._choose_fetches(step, function, replayable.returned, count)
        sources = [_behind_identities(function, name) for name in results]
        same = {at: sources.index(sources[at], count) for at in wanted if at < count and sources[at] in sources[count:]}
        wanted = {at: name for at, name in wanted.items() if at not in same}
        fetch_names = {at: self._names.new(prefix + name) for at, name in wanted.items()}
        nodes = _needed_nodes(function)
        read = dict.fromkeys(results, "")  # each argument that is read, and the device of its first reader
        read |= {defs.producer(name): node.device for node in reversed(nodes) for name in node.input}
        tensors = self._add_arguments(step, runs, replayable, read, prefix, placed)
        names = {node.name: self._names.new(prefix + node.name) for node in nodes}
        tensors |= {f"^{old}": f"^{defs.producer(new)}" for old, new in (*tensors.items(), *names.items())}
        for node in nodes:
            tensors |= {old: f"{names[node.name]}:{at}" for at, (old, _) in enumerate(defs.outputs(node))}
        for node in nodes:
            added = self.message.node.add()
            added.CopyFrom(node)
            added.name, added.input[:] = names[node.name], [tensors[name] for name in node.input]
            _drop_hints(added)
            if node.op == "VarHandleOp":
                defs.set_attributes(added, shared_name=added.name)
            self._info.add(added.name, replayable.stacks.get(node.name, []))
        for at, name in fetch_names.items():
            node = self.message.node.add(name=name, op="Identity", input=[tensors[results[at]]])
            defs.set_attributes(node, T=function.signature.output_arg[at].type)
            self._info.add(name, replayable.stacks.get(defs.producer(results[at]), []))
            placed.fetches.append(f"{name}:0")
            placed.losses[at if at < count else replayable.returned[at - count][0]] = f"{name}:0"
        placed.losses |= {at: f"{fetch_names[tapped]}:0" for at, tapped in same.items()}
        ends = [*function.control_ret.values(), *(defs.producer(name) for name in results if ":" in name)]
        self.message.node.add(
            name=self._names.new(f"{prefix}step"), op="NoOp", input=sorted({f"^{names[n]}" for n in ends})
        )
        placed.targets = [self.message.node[-1].name]
        return placed

    @staticmethod
    def _choose_fetches(step: Step, function: Any, tapped: Sequence[tuple[str, int]], count: int) -> dict[int, str]:
        """By the index of the result. A metric is not among them, since it may well be NaN for a reason of its own."""
        fetches = {count + at: "loss" for at in range(len(tapped))}
        fetches |= {at: f"returned/{name}" if tapped else name for at, name in step.losses.items()}
        if step.returns_gradients:
            floats = [at for at in range(count) if tf.as_dtype(function.signature.output_arg[at].type).is_floating]
            fetches |= {at: f"returned/{at}" for at in floats if at not in fetches}
        return fetches

    def _add_arguments(
        self,
        step: Step,
        runs: Sequence[StepRun],
        replayable: Replayable,
        read: Mapping[str, str],
        prefix: str,
        placed: _Placed,
    ) -> dict[str, str]:
        arguments = replayable.function.signature.input_arg
        own, tensors = len(arguments) - len(replayable.fed), {}
        for at, argument in enumerate(arguments):
            if at in step.variables:
                tensors[argument.name] = step.variables[at]
            elif argument.name in read:
                fed = replayable.fed[at - own] if at >= own else None
                node = self.message.node.add(name=self._names.new(prefix + (fed.name if fed else argument.name)))
                tensors[argument.name] = node.name
                if not can_be_fed(argument.type):
                    make_stand_in(node, argument.type)
                    continue
                node.op, node.attr["dtype"].type = "Placeholder", argument.type
                node.device = fed.device if fed else read[argument.name]
                if fed:
                    placed.fed[fed.key] = node.name, fed.dtype
                    self._info.add(node.name, fed.stack)
                elif at in step.constants and _is_constant([run.arguments[at] for run in runs]):
                    node.op = "Const"
                    node.attr["value"].tensor.CopyFrom(tf.make_tensor_proto(runs[0].arguments[at], argument.type))
                else:
                    placed.arguments[at] = node.name
        return tensors


def _drop_hints(node: Any) -> None:
    for name in ("_class", "_output_shapes"):
        node.attr.pop(name, None)
    node.ClearField("experimental_debug_info")


def _is_constant(values: Sequence[np.ndarray]) -> bool:
    return values[0].size <= _CONSTANT_ELEMENTS and all(np.array_equal(values[0], value) for value in values)


def _behind_identities(function: Any, tensor: str) -> str:
    sources = {f"{node.name}:output:0": node.input[0] for node in function.node_def if node.op == "Identity"}
    while tensor in sources:
        tensor = sources[tensor]
    return tensor


def _needed_nodes(function: Any) -> list[Any]:
    nodes = {node.name: node for node in function.node_def}
    waiting, needed = [*function.control_ret.values(), *function.ret.values()], set()
    while waiting:
        name = defs.producer(waiting.pop())
        if name in nodes and name not in needed:
            needed.add(name)
            waiting += nodes[name].input
    return [node for name, node in nodes.items() if name in needed]


def _prefixes(groups: Mapping[tuple[Step, bool], Sequence[StepRun]]) -> Iterable[str]:
    """None for the latest training step, unless several functions train."""
    names = Names()
    training = [group for group in groups if group[0].name != VALIDATION]
    latest = max(training, key=lambda group: groups[group][-1].step, default=None)
    alone = len({step.name for step, _ in training}) == 1
    for group in groups:
        yield "" if alone and group == latest else names.new(group[0].name) + "/"


def export(runs: Sequence[StepRun], variables: Mapping[str, tuple[Any, Any]]) -> Model:
    """Fills in the runs. `variables` has the dtype and shape of each."""
    groups = collections.defaultdict(list)
    for run in runs:
        assert run.source is not None
        groups[run.source, run.error is not None].append(run)
    graph = _Graph(variables)
    always: dict[str, np.ndarray] = {}
    for ((step, _), group), prefix in zip(groups.items(), _prefixes(groups), strict=True):
        placed = graph.add_step(step, group, prefix)
        same = {at for at in placed.arguments if all(run.arguments[at] is group[0].arguments[at] for run in group)}
        if len(group) > 1:  # such as a whole data set that the function has captured
            always |= {placed.arguments.pop(at): group[0].arguments[at] for at in same}
        for run in group:
            _fill(run, placed)
    first = runs[0]
    model = Model(
        graph.message.SerializeToString(), feeds=always, fetches=first.fetches or [], targets=first.targets or []
    )
    model.loss = next(iter(model.fetches), None)
    for run in runs:
        if (run.fetches, run.targets) == (model.fetches, model.targets):
            run.fetches = run.targets = None
    return model


def _fill(run: StepRun, placed: _Placed) -> None:
    feeds = {name: run.arguments[at] for at, name in placed.arguments.items()}
    for key, (name, dtype) in placed.fed.items():
        feeds[name] = run.taps[key] if key in run.taps else missing_feed(dtype)
    got: dict[str | int, np.ndarray] = {**run.taps, **run.results}  # type: ignore[dict-item]
    run.feeds, run.fetches, run.targets = feeds, placed.fetches, placed.targets
    run.recorded = {} if run.error else {name: got[key] for key, name in placed.losses.items() if key in got}
