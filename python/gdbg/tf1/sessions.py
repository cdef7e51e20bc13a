"""Runs in a TensorFlow session that add nothing to its graph, since a new op would change the seeds of later ones."""

import contextlib
import functools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from tensorflow.python.client import pywrap_tf_session, session
from tensorflow.python.framework import errors

from gdbg.errors import Error
from gdbg.tf1.graphs import Op, Tensor

_do_run = session.BaseSession._do_run  # as it is before the recorder replaces it


@contextlib.contextmanager
def options_buffer(serialized: bytes) -> Iterator[Any]:
    """RunOptions in the form that a session's inner methods take."""
    buffer = pywrap_tf_session.TF_NewBufferFromString(serialized) if serialized else None
    try:
        yield buffer
    finally:
        if buffer is not None:
            pywrap_tf_session.TF_DeleteBuffer(buffer)


def evaluate(
    sess: Any, fetches: Sequence[Tensor], feeds: Mapping[str, Any], targets: Sequence[Op] = (), options: bytes = b""
) -> list[np.ndarray]:
    """One run. Unlike Session.run, it can fetch from inside a branch."""
    if not fetches and not targets:
        return []
    by_reference = {sess.graph.get_tensor_by_name(name).ref(): value for name, value in feeds.items()}
    with options_buffer(options) as buffer:
        return [*map(as_array, _do_run(sess, None, targets, fetches, by_reference, buffer, None))]


def as_array(value: Any) -> np.ndarray:
    """TensorFlow gives a scalar string as bytes."""
    return np.asarray(value, object if isinstance(value, bytes) else None)


def _plain_consumer(variable: Op, op_types: Sequence[str]) -> Op:
    """One that does nothing else: as a rule it was made along with the variable."""
    handle = variable.outputs[0]
    for op in sorted(handle.consumers(), key=lambda op: op._id):
        if op.type in op_types and op.inputs[0].op is variable and not op.control_inputs:
            return op
    raise Error(f"the graph has no {op_types[-1]} for the variable {variable.name}", "NotFound")


class Variables:
    """Reads and writes a session's variables, by their ops."""

    def __init__(self) -> None:
        self._reader = functools.cache(
            lambda op: (_plain_consumer(op, ["ReadVariableOp"]) if op.type == "VarHandleOp" else op).outputs[0]
        )
        self._writer = functools.cache(lambda op: _plain_consumer(op, ["Assign", "AssignVariableOp"]))

    def read(self, sess: Any, variables: Iterable[Op]) -> dict[str, np.ndarray]:
        """By name. Those that are not initialised are left out."""
        variables = list(variables)
        try:
            values = evaluate(sess, [*map(self._reader, variables)], {})
        except (errors.FailedPreconditionError, errors.NotFoundError):
            half = len(variables) // 2
            return {**self.read(sess, variables[:half]), **self.read(sess, variables[half:])} if half else {}
        return {variable.name: value for variable, value in zip(variables, values, strict=True)}

    def write(self, sess: Any, values: Mapping[Op, np.ndarray]) -> None:
        """Runs their initialisers, with the first values fed. Two variables may share one, and then take turns."""
        waiting = dict(values)
        while waiting:
            turn = {self._writer(variable).inputs[1].name: variable for variable in waiting}
            feeds = {name: waiting.pop(variable) for name, variable in turn.items()}
            evaluate(sess, [], feeds, [*map(self._writer, turn.values())])


def callable_through(run: Callable[..., Any], options: Any) -> Callable[..., Any]:
    """What `_make_callable_from_options` makes, as Keras uses it, but by way of a session's `run`."""
    feeds, wanted = list(options.feed), [list(options.fetch), list(options.target)]
    run_options = options.run_options if options.HasField("run_options") else None

    def call(*values: Any, run_metadata: Any = None) -> Any:
        return run(wanted, dict(zip(feeds, values, strict=True)), run_options, run_metadata)[0]

    return call


def is_plain_callable(options: Any) -> bool:
    """Whether `run` can do what these CallableOptions ask."""
    return not (options.tensor_connection or options.feed_devices or options.fetch_devices)
