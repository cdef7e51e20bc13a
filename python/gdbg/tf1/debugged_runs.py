"""Does a session's runs in the debugger: TensorFlow's share first, then gdbg's, and then the variables go back."""

import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from tensorflow.python.client import session
from tensorflow.python.framework import errors

from gdbg import library
from gdbg.errors import Error
from gdbg.library import Action, Request
from gdbg.tf1.graphs import Op, Tensor, ancestors
from gdbg.tf1.mirror import Mirror, say, to_array
from gdbg.tf1.sessions import as_array, evaluate
from gdbg.tf1.split import Feeds, Split

_MICROSECONDS = 1e6


class LeftToTensorFlow(Exception):
    """Raised before anything has run. Its words, if it has any, are for the user."""


@dataclass
class Order:
    """How a run is to be done."""

    action: Action = Action.DEBUG
    regexes: Sequence[str | None] = ()
    options: Any = None
    metadata: Any = None
    restores: bool | None = None  # not None to open the stepper, whatever else holds


def flattened(
    sess: Any, fetches: Any, feed_dict: Any, do: Callable[..., Sequence[np.ndarray]], part: bool = False
) -> Any:
    """Lets TensorFlow check the feeds, flatten the fetches, and nest what `do(fetches, targets, feeds)` returns."""

    class StandIn:
        def __getattr__(self, name: str) -> Any:
            return getattr(sess, name)

        def _do_run(self, _handle: Any, targets: Sequence[Op], tensors: Sequence[Tensor], feeds: Any, *_: Any) -> Any:
            values = do(tensors, targets, {key.deref().name: value for key, value in feeds.items()})
            return [value[()] if value.ndim == 0 else value for value in values]

    return session.BaseSession._run(StandIn(), part or None, fetches, feed_dict, None, None)


def _as_tensorflows(error: Error, graph: Any) -> Exception:
    try:
        op = graph.get_operation_by_name(error.details["node"])
    except (KeyError, ValueError):
        op = None
    message = f"{error}\n\t [[{{{{node {op.name}}}}}]]" if op is not None else str(error)
    return getattr(errors, f"{error.code}Error", errors.UnknownError)(op and op.node_def, op, message)


def _variables_read(split: Split) -> list[Op]:
    """All but those that are only overwritten, which may well not be initialised yet."""
    read = {
        tensor.op
        for op in split.ours
        for tensor in (op.inputs[1:] if op.type in ("Assign", "AssignVariableOp") else op.inputs)
    }
    return [op for op in split.variables if op in read or op not in split.written]


def _in_gdbg(mirror: Mirror, sess: Any, order: Order, call: Callable[[], list[library.Tensor]]) -> list[library.Tensor]:
    sys.stdout.flush()
    sys.stderr.flush()
    mirror.choice = order.action, order.regexes
    try:
        return call()
    except Error as error:
        raise _as_tensorflows(error, sess.graph) from None
    finally:
        mirror.give_back_variables(sess)


def _split(mirror: Mirror, fetches: Sequence[Tensor], targets: Sequence[Op], fed: Any) -> Split:
    try:
        with mirror.lock:
            split = mirror.split(fetches, targets, fed)
    except Error as error:
        raise LeftToTensorFlow(f"gdbg cannot load its graph: {error}") from None
    if split.obstacle:
        raise LeftToTensorFlow(split.obstacle)
    if not split.ours:
        raise LeftToTensorFlow
    return split


def debug_run(
    mirror: Mirror, sess: Any, order: Order, fetches: Sequence[Tensor], targets: Sequence[Op], feeds: Feeds
) -> list[np.ndarray]:
    split = _split(mirror, fetches, targets, feeds)
    # TensorFlow's share may wait on a queue, so other threads must be able to debug meanwhile. If it writes variables,
    # gdbg starts from their values before that, writes them too, and has the last word.
    before = mirror.variables.read(sess, _variables_read(split)) if split.foreign_writes else None
    theirs = [
        *split.live_taps(feeds, lambda *run: evaluate(sess, *run)),
        *(t for t in fetches if t.op in split.foreign),
    ]
    options = b"" if order.options is None else order.options.SerializeToString()
    tapped = zip(theirs, evaluate(sess, theirs, feeds, split.foreign, options), strict=True)
    feeds = {**feeds, **{tensor.name: value for tensor, value in tapped}}

    with mirror.lock:
        mirror.take_variables(mirror.variables.read(sess, _variables_read(split)) if before is None else before)
        request = mirror.request(split, fetches, feeds)
        if order.options is not None:
            request.timeout_ms = max(order.options.timeout_in_ms, 0)
        if order.metadata is not None and (
            order.action == Action.PROFILE or getattr(order.options, "trace_level", None)
        ):
            request.timings = []
        native, restores, started = mirror.native, order.restores, time.time()
        results = _in_gdbg(
            mirror,
            sess,
            order,
            lambda: native.run(request) if restores is None else native.step_through(request, restores),
        )
    if order.metadata is not None:
        _fill_metadata(order, request, split, started)
    return [*map(to_array, results, fetches)]


def _fill_metadata(order: Order, request: Request, split: Split, started: float) -> None:
    order.metadata.Clear()
    devices: dict[str, Any] = {}
    for timing in request.timings or ():
        if timing.device not in devices:
            devices[timing.device] = order.metadata.step_stats.dev_stats.add(device=timing.device)
        length = round(timing.seconds * _MICROSECONDS)
        devices[timing.device].node_stats.add(
            node_name=timing.node,
            all_start_micros=round((started + timing.start) * _MICROSECONDS),
            op_end_rel_micros=length,
            all_end_rel_micros=length,
            timeline_label=f"{timing.node} = {timing.op}()",
        )
    if getattr(order.options, "output_partition_graphs", False):
        order.metadata.partition_graphs.add().node.extend(op.node_def for op in split.needed)


class PartialRun:
    """The handle of a partial run. TensorFlow's share is a partial run of its own."""

    def __init__(self, mirror: Mirror, sess: Any, fetches: Any, feeds: Any) -> None:
        handler = session._FetchHandler(sess.graph, fetches, {})
        feeds = [] if feeds is None else feeds if isinstance(feeds, list | tuple) else [feeds]
        self._fed = {
            sess.graph.as_graph_element(part, allow_operation=False).name for feed in feeds for part in _parts(feed)
        }
        split = _split(mirror, handler.fetches(), handler.targets(), self._fed)
        taps = [*split.taps, *(tensor for tensor in handler.fetches() if tensor.op in split.foreign)]
        feeding = ancestors([tap.op for tap in taps], self._fed)
        if split.foreign_writes or not {*split.foreign} <= {*feeding} or any(map(split.census.guards_of, taps)):
            raise LeftToTensorFlow("its parts cannot be divided between TensorFlow and gdbg")

        self._mirror, self._sess, self._split = mirror, sess, split
        self._taps = {tap.name: tap for tap in taps}  # that have not been fetched
        self._fetches = {tensor.name for tensor in handler.fetches()}  # likewise
        self._their_feeds = self._fed & {tensor.name for op in feeding for tensor in op.inputs}
        self._for_them: dict[str, np.ndarray] = {}
        self._theirs = sess.partial_run_setup(taps, sorted(self._their_feeds)) if taps else None
        with mirror.lock:
            whole = mirror.request(split, handler.fetches(), {})
            whole.feeds = dict.fromkeys([*self._fed, *self._taps])
            self._native, self._ours = mirror.native, mirror.native.set_up_partial(whole)

    def run_part(
        self, order: Order, fetches: Sequence[Tensor], targets: Sequence[Op], feeds: Feeds
    ) -> list[np.ndarray]:
        if targets:
            raise RuntimeError(f"partial_run() can fetch only tensors, not {targets[0].name}")
        self._for_them.update((name, value) for name, value in feeds.items() if name in self._their_feeds)
        self._fetches -= {tensor.name for tensor in fetches}
        needed = set(ancestors([tensor.op for tensor in fetches], self._fed))
        due = [name for name, tap in self._taps.items() if tap.op in needed or not self._fetches]
        if due:
            values = self._sess.partial_run(self._theirs, due, self._for_them)
            feeds = {**feeds, **dict(zip(due, map(as_array, values), strict=True))}
            self._taps, self._for_them = {name: tap for name, tap in self._taps.items() if name not in due}, {}
        mirror = self._mirror
        with mirror.lock:
            mirror.take_variables(mirror.variables.read(self._sess, _variables_read(self._split)))
            request = mirror.request(self._split, fetches, feeds)
            request.targets = ()
            results = _in_gdbg(mirror, self._sess, order, lambda: self._native.run(request, self._ours))
        return [*map(to_array, results, fetches)]


def _parts(feed: Any) -> Any:
    """The tensors that make up a sparse one, and the like."""
    return next(expand(feed) for kind, _, _, expand in session._REGISTERED_EXPANSIONS if isinstance(feed, kind))


def say_once(said: set[str], reason: LeftToTensorFlow) -> None:
    if reason.args and reason.args[0] not in said:
        said.add(reason.args[0])
        say(f"TensorFlow does this run, undebugged: {reason.args[0]}.")
