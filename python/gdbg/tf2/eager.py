"""Records eager training. The ops from the opening of a tape to the end of the update are written down as a function.

Whatever comes from elsewhere is an argument of that function: the batch, constants, random draws, and anything that
has been through NumPy. Steps with the same ops share one function.
"""

import functools
import sys
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from types import CodeType, FrameType
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf
from tensorflow.core.framework import function_pb2
from tensorflow.python.eager import record as tape_record
from tensorflow.python.framework import op_def_library, op_def_registry, ops

from gdbg.call_sites import Site, current_site, site_text
from gdbg.capture import Arrays
from gdbg.tf2 import function_defs as defs
from gdbg.tf2.loop import Loop, Loops, Variable, components, read_variable, to_array, unnamed
from gdbg.tf2.plan import Planner, can_be_fed, has_other_state
from gdbg.tf2.step import Step, StepRun
from gdbg.tf_stacks import eager_gradient, function_graphs
from gdbg.watch import is_users_file, summary

_MOST_OPS = 200_000  # before the gradient is taken
_ARGUMENT = -1

Source = tuple[int, int]  # an op and its output, or _ARGUMENT and an index


class _Op(NamedTuple):
    type: str
    attrs: Any
    inputs: tuple[Source, ...]
    outputs: tuple[Any, ...] | None  # the dtypes, for a call of a function
    line: tuple[CodeType, int] | None


@dataclass
class _Log:
    """The step that is under way."""

    thread: int
    site: Site
    loop: Loop | None  # that it is taken to belong to, and which has begun it
    state: dict[str, np.ndarray]
    ops: list[_Op] = field(default_factory=list)
    sources: dict[int, Source] = field(default_factory=dict)  # by the id of a tensor
    arguments: list[Any] = field(default_factory=list)
    lines: dict[int, Any] = field(default_factory=dict)  # by the id of an op's attrs, for its gradient
    variables: dict[int, Variable] = field(default_factory=dict)  # by the id of the handle
    first_values: dict[int, np.ndarray] = field(default_factory=dict)  # of the variables that `loop` does not know
    written: set[int] = field(default_factory=set)
    losses: dict[Source, np.ndarray] = field(default_factory=dict)
    end: tuple[int, int] = (0, 0)  # how many ops and arguments count: those up to the gradient or the last write
    limit: int = _MOST_OPS
    is_whole: bool = True


@functools.cache
def _kind(op: str) -> str:
    if op_def_registry.get(op) is None:
        return "call"
    if op in ("VarHandleOp", "VarIsInitializedOp", "DisableCopyOnRead", "DestroyResourceOp"):
        return "cut"
    return (
        "write"
        if defs.writes_variables(op)
        else "read"
        if defs.uses_variables(op)
        else "cut"
        if has_other_state(op)
        else "pure"
    )


def _users_line(frame: FrameType | None) -> tuple[CodeType, int] | None:
    while frame is not None and not is_users_file(frame.f_code.co_filename):
        frame = frame.f_back
    return None if frame is None else (frame.f_code, frame.f_lineno)


class EagerSteps:
    def __init__(self, loops: Loops) -> None:
        self._loops = loops
        self._graphs: dict[str, Any] = {}  # of the functions that steps call
        self._log: _Log | None = None
        self._last: Loop | None = None
        self._library = defs.Library()
        self._known: list[tuple[Any, Loop, Step]] = []  # the latest kinds of step
        self._paused = self._stopped = False

    @property
    def is_training(self) -> bool:
        return self._log is not None and bool(self._log.losses)

    def enter_tape(self) -> None:
        if self._stopped or (self._log and tape_record.could_possibly_record()):  # one tape inside another
            return
        if tf.distribute.has_strategy():
            self._loops.watch.note("eager steps under tf.distribute are not recorded; in a tf.function they would be")
            return
        self.close()
        self._loops.watch.stop_if_answered()
        _follow_copies().add(self)
        loop, state = self._last, None
        if loop and loop.record.active:
            with loop.guard():
                state = loop.begin()
        self._log = _Log(threading.get_ident(), current_site(), None if state is None else loop, dict(state or {}))

    def took_gradient(self, losses: Sequence[Any], variables: Sequence[Any]) -> None:
        if log := self._log:
            log.variables |= {key: found for key, found in components(variables).items() if key in log.variables}
            log.losses |= {self._source(log, loss): to_array(loss) for loss in losses}
            log.end = len(log.ops), len(log.arguments)
            log.limit = 10 * len(log.ops) + 2000  # for the optimizer. What follows is no longer the step.

    def calls(self, name: str, graph: Any) -> None:
        if self._log and name not in self._graphs:
            self._graphs |= {name: graph, **dict(function_graphs(graph))}

    def copied(self, tensor: Any, copy: Any) -> None:
        if (log := self._log) and tensor._id in log.sources:
            log.sources[copy._id] = log.sources[tensor._id]

    def log(self, op: str, inputs: Sequence[Any], attrs: Any, outputs: Any) -> bool:
        """Returns whether the op is now part of a step. No exception may leave it: TensorFlow's C++ is the caller."""
        log = self._log
        if log is None or self._paused or log.thread != threading.get_ident():
            return False
        try:
            if len(log.ops) < log.limit:
                return self._add(log, op, inputs, attrs, outputs or (), sys._getframe(2))
            with self._loops.watch.holding_stop():
                self.close()
        except Exception as error:
            self._stop(summary(error))
        return False

    def _add(self, log: _Log, op: str, inputs: Sequence[Any], attrs: Any, outputs: Any, caller: FrameType) -> bool:
        kind = _kind(op)
        if kind == "cut" or (kind != "pure" and not self._meet_variables(log, op, kind, inputs)):
            return False
        line = _users_line(caller) if eager_gradient.attrs is None else log.lines.get(id(eager_gradient.attrs))
        sources = []
        for at, tensor in enumerate(inputs):
            source = log.sources.get(tensor._id)
            if source is None:
                if kind == "pure" and not can_be_fed(tensor._datatype_enum()):  # as from an iterator
                    return False
                source = self._implicit_read(log, tensor, at, caller, line) or self._source(log, tensor)
            sources.append(source)
        for at, tensor in enumerate(outputs):
            log.sources[tensor._id] = len(log.ops), at
        log.lines[id(attrs)] = line
        log.ops.append(
            _Op(op, attrs, tuple(sources), tuple(t.dtype for t in outputs) if kind == "call" else None, line)
        )
        if kind == "write" or (kind == "call" and self._library.use(op).written):
            log.end = len(log.ops), len(log.arguments)
        return True

    @staticmethod
    def _source(log: _Log, tensor: Any) -> Source:
        if tensor._id not in log.sources:
            log.sources[tensor._id] = _ARGUMENT, len(log.arguments)
            log.arguments.append(tensor)
        return log.sources[tensor._id]

    def _implicit_read(self, log: _Log, tensor: Any, at: int, caller: FrameType, line: Any) -> Source | None:
        """TensorFlow reads a variable that is given straight to an op without telling its callbacks."""
        names = caller.f_code.co_varnames
        if at >= len(names) or not tensor.dtype.is_floating:
            return None
        variable = caller.f_locals.get(names[at])
        if not isinstance(variable, tf.Variable) or variable.shape != tensor.shape or variable.dtype != tensor.dtype:
            return None
        self._meet_variables(log, "ReadVariableOp", "read", [variable.handle])
        attrs = "dtype", tensor.dtype.as_datatype_enum
        log.ops.append(_Op("ReadVariableOp", attrs, (self._source(log, variable.handle),), None, line))
        return len(log.ops) - 1, 0

    def _meet_variables(self, log: _Log, op: str, kind: str, inputs: Sequence[Any]) -> bool:
        """Returns whether the op can be replayed, which takes the value that each of its variables had before it."""
        if kind != "call" and op.endswith("VariableOp") and inputs[0]._id in log.variables:  # by far the most usual
            if kind == "write":
                log.written.add(inputs[0]._id)
            return True
        if kind == "call":
            use = self._library.use(op)
            handles = {inputs[at]._id: inputs[at] for at in use.variables}
            written = {inputs[at]._id for at in use.written}
        else:
            handles = {tensor._id: tensor for tensor in inputs if tensor.dtype == tf.resource}
            written = set(handles) if kind == "write" else set()
        new = {key for key in handles if key not in log.variables and not (log.loop and key in log.loop.variables)}
        for key in handles.keys() - log.variables.keys():
            log.variables[key] = unnamed(handles[key])
        self._paused = True
        try:
            log.first_values |= {key: read_variable(log.variables[key]) for key in new}
        finally:
            self._paused = False
        log.written |= written
        if written & new:  # as when it is made: the step starts with what has been written
            log.is_whole &= written <= new
            return False
        return True

    def close(self) -> None:
        """Ends the step that is under way, if there is one."""
        log, self._log = self._log, None
        if log is None:
            return
        if not log.losses:
            if len(log.ops) >= _MOST_OPS:
                self._loops.watch.note(f"a tape with more than {_MOST_OPS} eager ops is not recorded")
            if log.loop:
                log.loop.put_back(log.state)
            self._loops.note_written(log.variables[key].handle for key in log.written)
            return
        loop = self._last = self._loops.find(log.variables, f"the eager step at {site_text(log.site)}")
        with loop.guard():
            self._record(log, loop)

    def _record(self, log: _Log, loop: Loop) -> None:
        state: Arrays | None = log.state
        if loop is not log.loop:
            if log.loop:
                log.loop.put_back(log.state)
            state = loop.begin() if loop.record.active else None
        if state is None:
            return
        names = {key: loop.add(variable) for key, variable in log.variables.items()}
        loop.changed -= log.first_values.keys()
        run = StepRun(
            loop.next_step(log.site, log.site), state={**state, **{names[k]: v for k, v in log.first_values.items()}}
        )
        arguments = log.arguments[: log.end[1]]
        run.source = self._step(log, loop, arguments, names)
        run.results = dict(enumerate(log.losses.values()))
        loop.keep_arguments(run, {at: t for at, t in enumerate(arguments) if can_be_fed(t._datatype_enum())})
        if not log.is_whole:
            loop.record.restart()
            loop.record.step = run.step
        else:
            loop.end(run)

    def _step(self, log: _Log, loop: Loop, arguments: Sequence[Any], names: dict[int, str]) -> Step:
        variables = {at: names[tensor._id] for at, tensor in enumerate(arguments) if tensor._id in names}
        key = log.ops[: log.end[0]], [tensor._datatype_enum() for tensor in arguments], variables, list(log.losses)
        for other, its_loop, step in self._known:
            if its_loop is loop and other == key:
                return step
        name = f"eager_step_{ops.uid()}"
        function, stacks = _write_function(name, key[0], key[1], key[3])
        library = defs.Library()
        library.functions = {**self._library.functions, name: function}
        planner = Planner(library, {})
        plan = planner.step(name, closed="in a tf.function that an eager step calls")
        for note in planner.notes:
            loop.note(note)
        step = Step("eager", plan, library, self._graphs, variables, dict.fromkeys(range(len(log.losses)), "loss"))
        step.constants, step.stacks = set(range(len(arguments))), stacks
        self._known = [(key, loop, step), *self._known[:7]]
        return step

    def _stop(self, reason: str) -> None:
        self._log, self._stopped = None, True
        if self._last and self._last.record.active:
            self._last.record.give_up(reason)
        else:
            self._loops.watch.note(f"eager steps are not recorded: {reason}")


def _write_function(
    name: str, log: Sequence[_Op], dtypes: Sequence[int], results: Sequence[Source]
) -> tuple[Any, dict[str, Any]]:
    """Returns a FunctionDef, and the stacks of its nodes."""
    function, stacks = function_pb2.FunctionDef(), {}
    function.signature.name = name
    tensors = {(_ARGUMENT, at): (f"input_{at}", dtype) for at, dtype in enumerate(dtypes)}
    for argument, dtype in tensors.values():
        function.signature.input_arg.add(name=argument, type=dtype)
    stateful = None
    for number, op in enumerate(log):
        given = [tensors[source] for source in op.inputs]
        node = function.node_def.add(op=op.type, input=[tensor for tensor, _ in given])
        if op.outputs is None:
            _set_attributes(node, op.attrs)
        else:
            node.op, node.attr["f"].func.name = "StatefulPartitionedCall", op.type
            defs.set_attributes(node, Tin=[t for _, t in given], Tout=[t.as_datatype_enum for t in op.outputs])
        node.name = f"{node.op}_{number}"
        if defs.op_def(node.op).is_stateful:  # these keep their order
            node.input.extend([f"^{stateful}"] if stateful else [])
            stateful = node.name
        tensors |= {(number, at): output for at, output in enumerate(defs.outputs(node))}
        stacks[node.name] = [(op.line[0].co_filename, op.line[1], op.line[0].co_name)] if op.line else []
    for source in results:
        defs.add_result(function, *tensors[source])
    if stateful:
        defs.must_run(function, stateful)
    return function, stacks


def _set_attributes(node: Any, attrs: Sequence[Any] | None) -> None:
    types = {attr.name: attr.type for attr in defs.op_def(node.op).attr}
    for name, value in zip((attrs or ())[::2], (attrs or ())[1::2], strict=True):
        if value is not None or types[name] == "shape":
            node.attr[name].CopyFrom(op_def_library.value_to_attr_value(value, types[name], name))


@functools.cache
def _follow_copies() -> set[EagerSteps]:
    """An eager tf.identity is no op, and only makes a new tensor. Returns the set of those who are told of that."""
    listeners: set[EagerSteps] = set()
    original = ops._EagerTensorBase._copy_nograd

    def copy(tensor: Any, *arguments: Any, **keywords: Any) -> Any:
        result = original(tensor, *arguments, **keywords)
        for listener in listeners:
            listener.copied(tensor, result)
        return result

    ops._EagerTensorBase._copy_nograd = copy
    return listeners
