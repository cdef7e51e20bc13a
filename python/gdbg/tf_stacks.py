"""Where the ops of a TensorFlow graph were made. A gradient's op gets the stack of the op that it is the gradient of.

Call `follow_gradients` before the graph is built, and `add_stacks` when it is exported.
"""

import contextlib
import functools
import linecache
import threading
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

from tensorflow.python import pywrap_tfe
from tensorflow.python.eager import backprop, context, execute
from tensorflow.python.framework import ops
from tensorflow.python.ops import gradients_util

from gdbg.watch import is_users_file

Frame = tuple[str, int, str]  # file, line, function
Function = TypeVar("Function", bound=Callable[..., Any])

_HIDDEN = (f"{Path(__file__).parent}/", "<frozen runpy>")


def unconverted(function: Function) -> Function:
    """Keeps AutoGraph from rewriting a function of gdbg's that traced code calls."""
    function.autograph_info__ = None  # type: ignore[attr-defined]
    return function


def call_on_behalf(origin: Any, function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
    """Calls a function. The ops that it makes get the stack of `origin`, an op or frames, in place of this call's."""
    if origin is None or context.executing_eagerly():
        return function(*arguments, **keywords)
    graph = ops.get_default_graph()
    first = graph.num_operations()
    result = function(*arguments, **keywords)
    if not hasattr(graph, "_gdbg_spans"):
        graph._gdbg_spans = []
    graph._gdbg_spans.append((first, graph.num_operations(), origin))
    return result


class _EagerGradient(threading.local):
    attrs: Any = None  # the very tuple that an op callback got for the forward op


eager_gradient = _EagerGradient()  # what a tape is differentiating


class _Attrs(tuple[Any, ...]):
    """An op's attributes, which are all that a tape is sure to hand back to the gradient function."""

    op: Any


@functools.cache
def follow_gradients() -> None:
    """From now on, notes which ops GradientTape and tf.gradients make for each forward op. It changes no graph."""
    record, differentiate, compile_ = execute.record_gradient, backprop._gradient_function, gradients_util._MaybeCompile

    def record_gradient(op_name: str, inputs: Any, attrs: Any, outputs: Any) -> Any:
        if isinstance(attrs, tuple) and not context.executing_eagerly():
            with contextlib.suppress(AttributeError, IndexError, TypeError):
                attrs = _Attrs(attrs)
                attrs.op = outputs[0].op
        return record(op_name, inputs, attrs, outputs)

    def gradient_function(op_name: str, attrs: Any, *rest: Any) -> Any:
        eager_gradient.attrs = attrs
        try:
            return call_on_behalf(getattr(attrs, "op", None), differentiate, op_name, attrs, *rest)
        finally:
            eager_gradient.attrs = None

    execute.record_gradient = record_gradient
    pywrap_tfe.TFE_Py_RegisterGradientFunction(gradient_function)
    gradients_util._MaybeCompile = lambda scope, op, *rest: call_on_behalf(op, compile_, scope, op, *rest)


class Stacks:
    """The stack of any op, outermost frame first."""

    def __init__(self) -> None:
        self._origins: dict[Any, dict[str, Any]] = {}
        self._known: dict[tuple[Any, str], list[Frame]] = {}

    def __getitem__(self, op: Any) -> list[Frame]:
        if (key := (op.graph, op.name)) not in self._known:
            self._known[key] = self._find(op)
        return self._known[key]

    def _find(self, op: Any) -> list[Frame]:
        frames = [(frame.filename, frame.lineno, frame.name) for frame in op.traceback or ()]
        origin = self._origins_in(op.graph).get(op.name)
        if origin is None:
            return _shown(frames)
        inner = max((at for at, frame in enumerate(frames) if frame[0] == __file__), default=len(frames))
        return [*(_shown(origin) if isinstance(origin, Sequence) else self[origin]), *_shown(frames[inner:])]

    def _origins_in(self, graph: Any) -> dict[str, Any]:
        if graph not in self._origins:
            operations = graph.get_operations()
            spans = reversed(getattr(graph, "_gdbg_spans", []))  # an inner span ends first, and wins
            self._origins[graph] = {op.name: origin for first, end, origin in spans for op in operations[first:end]}
        return self._origins[graph]


def _shown(frames: Sequence[Frame]) -> list[Frame]:
    return [frame for frame in frames if not frame[0].startswith(_HIDDEN)]


def function_graphs(graph: Any) -> Iterator[tuple[str, Any]]:
    """The name and graph of each function that a graph uses, as far as Python still has them."""
    seen = set()
    waiting = list(graph._functions.values())
    while waiting:
        function = waiting.pop()
        name = function.name.decode() if isinstance(function.name, bytes) else function.name
        body = getattr(function, "_cached_graph", None)
        if name not in seen and body is not None:
            seen.add(name)
            waiting += body._functions.values()
            yield name, body


class DebugInfo:
    """Fills a GraphDebugInfo."""

    def __init__(self, message: Any) -> None:
        self._message = message
        self._files = {name: index for index, name in enumerate(message.files)}
        self._frames: dict[Frame, int] = {}
        self._traces: dict[tuple[Frame, ...], int] = {}

    def add(self, node: str, frames: Sequence[Frame], function: str = "") -> None:
        stack = tuple(frames)
        if not stack:
            return
        if stack not in self._traces:
            self._traces[stack] = len(self._message.traces_by_id) + 1
            self._message.traces_by_id[self._traces[stack]].frame_id.extend(map(self._frame_id, stack))
        self._message.name_to_trace_id[f"{node}@{function}"] = self._traces[stack]

    def _frame_id(self, frame: Frame) -> int:
        if frame not in self._frames:
            file, line, function = frame
            if file not in self._files:
                self._files[file] = len(self._files)
                self._message.files.append(file)
            self._frames[frame] = len(self._message.frames_by_id) + 1
            entry = self._message.frames_by_id[self._frames[frame]]
            entry.file_index, entry.line, entry.func = self._files[file], line or 0, function
            if is_users_file(file):  # for whoever opens the capture on another machine
                entry.code = linecache.getline(file, line or 0).strip()
        return self._frames[frame]


def add_stacks(graph_def: Any, graph: Any) -> None:
    """Gives `graph_def`, which was made from `graph`, the stacks of its nodes and of its functions' nodes."""
    graph_def.ClearField("debug_info")
    info, stacks = DebugInfo(graph_def.debug_info), Stacks()
    for function, body in [("", graph), *function_graphs(graph)]:
        for op in body.get_operations():
            info.add(op.name, stacks[op], function)
