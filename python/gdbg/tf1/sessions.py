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


def _plain_consumer(variable: Op, op_types: Sequence[str]) -> Op | None:
    """The first that does nothing else: as a rule it was made along with the variable."""
    consumers = sorted(variable.outputs[0].consumers(), key=lambda op: op._id)
    return next(
        (op for op in consumers if op.type in op_types and op.inputs[0].op is variable and not op.control_inputs), None
    )


def initializer_of(variable: Op) -> Op | None:
    return _plain_consumer(variable, ["Assign", "AssignVariableOp"])


def _reader_of(variable: Op) -> Tensor:
    op = _plain_consumer(variable, ["ReadVariableOp"]) if variable.type == "VarHandleOp" else variable
    if op is None:
        raise Error(f"the graph has no op that only reads the variable {variable.name}", "NotFound")
    return op.outputs[0]


def _writer_of(variable: Op) -> Op:
    if (op := initializer_of(variable)) is None:
        raise Error(f"the graph has no op that only assigns to the variable {variable.name}", "NotFound")
    return op


class Variables:
    """Reads and writes a session's variables, by their ops."""

    def __init__(self) -> None:
        self._reader, self._writer = functools.cache(_reader_of), functools.cache(_writer_of)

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
