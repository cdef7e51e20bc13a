"""LocalCLIDebugWrapperSession and LocalCLIDebugHook, which stand in for tfdbg's."""

import functools
import os
import re
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from tensorflow.core.protobuf import config_pb2
from tensorflow.python.client import session
from tensorflow.python.debug.wrappers import framework
from tensorflow.python.framework import errors, stack
from tensorflow.python.training import monitored_session, session_run_hook
from tensorflow.python.util import nest

from gdbg.errors import Error
from gdbg.library import Action, Ui
from gdbg.tf1.debugged_runs import LeftToTensorFlow, Order, PartialRun, debug_run, flattened, say_once
from gdbg.tf1.mirror import Mirror
from gdbg.tf1.sessions import callable_through, is_plain_callable

AnyPath = str | os.PathLike[str]

_UIS = {"curses": Ui.CURSES, "readline": Ui.READLINE, "none": Ui.NONE}
_ACTIONS = {
    "debug_run": Action.DEBUG,
    "non_debug_run": Action.PLAIN,
    "profile_run": Action.PROFILE,
    "invoke_stepper": Action.STEP,
}
_REGEXES = ("node_name_regex_allowlist", "op_type_regex_allowlist", "tensor_dtype_regex_allowlist")
_ALL_BUT_QUEUE_RUNNERS = "(?!QueueRunnerThread)"
_CALLERS_FETCHES = "caller"  # their key, once a MonitoredSession has added its hooks'


@dataclass(frozen=True)
class TensorDatum:
    """Which tensor a filter is being shown."""

    node_name: str
    output_slot: int
    op_type: str
    debug_op: str = "DebugIdentity"

    @property
    def tensor_name(self) -> str:
        return f"{self.node_name}:{self.output_slot}"

    @property
    def watch_key(self) -> str:
        return f"{self.tensor_name}:{self.debug_op}"


TensorFilter = str | Callable[[TensorDatum, np.ndarray], Any]


def has_inf_or_nan(_datum: TensorDatum, tensor: np.ndarray) -> bool:
    """The filter of that name, which is built in, for programs that add it themselves."""
    return tensor.dtype.kind in "fc" and not np.isfinite(tensor).all()


@dataclass
class NodeStepper:
    """The run that `invoke_node_stepper` is to step through."""

    sess: Any
    fetches: Any
    feed_dict: Any = None

    def __enter__(self) -> "NodeStepper":
        return self

    def __exit__(self, *_: object) -> None:
        pass


def _checked_root(dump_root: AnyPath | None) -> Path | None:
    if not dump_root:
        return None
    root = Path(dump_root).expanduser().absolute()
    if root.exists() and not root.is_dir():
        raise ValueError(f"dump_root path points to a file: {root}")
    if root.is_dir() and any(root.iterdir()):
        raise ValueError(f"dump_root path points to a non-empty directory: {root}")
    return root


def _checked_ui(ui_type: str) -> Ui:
    if ui_type not in _UIS:
        raise ValueError(f"ui_type is {ui_type!r}, and must be one of {', '.join(_UIS)}")
    return _UIS[ui_type]


class LocalCLIDebugWrapperSession(session.SessionInterface):
    """Takes the place of a Session or a MonitoredSession, and opens the debugger on its runs."""

    def __init__(
        self,
        sess: Any,
        dump_root: AnyPath | None = None,
        log_usage: bool | AnyPath = True,
        ui_type: Any = "curses",
        thread_name_filter: str | None = None,
        config_file_path: Any = False,
        *,
        keep_dumps: bool = False,
    ) -> None:
        if not isinstance(sess, session.BaseSession | monitored_session._MonitoredSession):
            raise TypeError(f"sess must be a Session or a MonitoredSession, not a {type(sess).__name__}")
        if log_usage in _UIS:  # TensorFlow 2 has no log_usage, so the later arguments come one place earlier
            thread_name_filter = thread_name_filter or (None if ui_type in _UIS else ui_type)
            log_usage, ui_type = False, log_usage
        self._sess = sess
        self._threads = re.compile(thread_name_filter or _ALL_BUT_QUEUE_RUNNERS)
        self._run_call_count = 0
        self._counting = threading.Lock()
        self._said: set[str] = set()
        self._defaults: list[Any] = []
        log = None if isinstance(log_usage, bool) else log_usage
        try:
            self._mirror = Mirror(
                sess.graph, _checked_ui(ui_type), _checked_root(dump_root), log_usage=log, keep_dumps=keep_dumps
            )
        except (Error, OSError) as error:
            raise ValueError(str(error)) from None
        try:
            self._announce_session()
        except BaseException:
            self._mirror.close()
            raise

    def _announce_session(self) -> None:
        request = framework.OnSessionInitRequest.__new__(framework.OnSessionInitRequest)
        request.session = self._sess  # its constructor refuses a SingularMonitoredSession
        action = _checked(self.on_session_init(request), framework.OnSessionInitResponse).action
        if action == framework.OnSessionInitAction.REMOTE_INSTR_LOOP:
            raise NotImplementedError("the action REMOTE_INSTR_LOOP is not implemented")
        if action != framework.OnSessionInitAction.PROCEED:
            raise ValueError(f"on_session_init has answered {action!r}, which is not an OnSessionInitAction")

    # For subclasses. The requests and responses are tfdbg's own, from tensorflow.python.debug.wrappers.framework.

    def on_session_init(self, request: Any) -> Any:
        return framework.OnSessionInitResponse(framework.OnSessionInitAction.PROCEED)

    def on_run_start(self, request: Any) -> Any:
        return framework.OnRunStartResponse(framework.OnRunStartAction.DEBUG_RUN, [])

    def on_run_end(self, request: Any) -> Any:
        return framework.OnRunEndResponse()

    # Running

    def run(self, fetches: Any, feed_dict: Any = None, options: Any = None, run_metadata: Any = None) -> Any:
        if isinstance(self._sess, session.BaseSession):
            return self._run_in(self._sess, fetches, fetches, feed_dict, options, run_metadata)
        self._divert(self._sess._tf_sess())
        return self._sess.run(fetches, feed_dict, options, run_metadata)

    def _divert(self, raw: Any) -> None:
        """Debugs the runs that a MonitoredSession makes of `raw` for its caller, and not those of its hooks alone."""

        def run(fetches: Any, feed_dict: Any = None, options: Any = None, run_metadata: Any = None) -> Any:
            if isinstance(fetches, dict) and _CALLERS_FETCHES in fetches:
                return self._run_in(raw, fetches[_CALLERS_FETCHES], fetches, feed_dict, options, run_metadata)
            return type(raw).run(raw, fetches, feed_dict, options, run_metadata)

        raw.run = run

    def _run_in(self, raw: Any, asked: Any, fetches: Any, feed_dict: Any, options: Any, metadata: Any) -> Any:
        def plainly() -> Any:
            return type(raw).run(raw, fetches, feed_dict, options, metadata)

        def debugged(order: Order) -> Any:
            if order.action != Action.PLAIN and self._mirror.native.is_debugging():
                try:
                    return flattened(raw, fetches, feed_dict, functools.partial(debug_run, self._mirror, raw, order))
                except LeftToTensorFlow as reason:
                    say_once(self._said, reason)
            return plainly()

        number = self._count_call()
        if not self._debugs_this_thread() or not nest.flatten(asked):
            return plainly()
        return self._between_callbacks(
            framework.OnRunStartRequest(asked, feed_dict, options, metadata, number), debugged
        )

    def _between_callbacks(self, request: Any, run: Callable[[Order], Any]) -> Any:
        response = _checked(self.on_run_start(request), framework.OnRunStartResponse)
        if response.action not in _ACTIONS:
            raise ValueError(f"on_run_start has answered {response.action!r}, which is not an OnRunStartAction")
        metadata = config_pb2.RunMetadata() if request.run_metadata is None else request.run_metadata
        regexes = [getattr(response, name) for name in _REGEXES]
        try:
            result = run(Order(_ACTIONS[response.action], regexes, request.run_options, metadata))
        except errors.OpError as error:
            self._announce_end(response.action, metadata, error)
            raise
        self._announce_end(response.action, metadata, None)
        return result

    def _announce_end(self, action: str, metadata: Any, error: Exception | None) -> None:
        overridden = getattr(self.on_run_end, "__func__", None) is not LocalCLIDebugWrapperSession.on_run_end
        if overridden:  # the GraphDef takes time to make
            request = framework.OnRunEndRequest(action, metadata, self.graph.as_graph_def(), error)
            _checked(self.on_run_end(request), framework.OnRunEndResponse)

    def _debugs_this_thread(self) -> bool:
        return self._threads.match(threading.current_thread().name) is not None

    def _raw(self) -> Any:
        return self._sess if isinstance(self._sess, session.BaseSession) else self._sess._tf_sess()

    def partial_run_setup(self, fetches: Any, feeds: Any = None) -> Any:
        if self._debugs_this_thread() and self._mirror.native.is_debugging():
            try:
                return PartialRun(self._mirror, self._raw(), fetches, feeds)
            except LeftToTensorFlow as reason:
                say_once(self._said, reason)
        return self._raw().partial_run_setup(fetches, feeds)

    def partial_run(self, handle: Any, fetches: Any, feed_dict: Any = None) -> Any:
        number = self._count_call()
        if not isinstance(handle, PartialRun):
            return self._raw().partial_run(handle, fetches, feed_dict)
        return self._between_callbacks(
            framework.OnRunStartRequest(fetches, feed_dict, None, None, number),
            lambda order: flattened(
                self._raw(), fetches, feed_dict, functools.partial(handle.run_part, order), part=True
            ),
        )

    def make_callable(self, fetches: Any, feed_list: Any = None, accept_options: bool = False) -> Callable[..., Any]:
        plain = self._raw().make_callable(fetches, feed_list, accept_options=True)

        def call(*values: Any, **options: Any) -> Any:
            if self._debugs_this_thread():
                return self.run(fetches, dict(zip(feed_list or (), values, strict=True)), **options)
            self._count_call()
            return plain(*values, **options)

        return call

    def _make_callable_from_options(self, options: Any) -> Any:
        if is_plain_callable(options):
            return callable_through(self.run, options)
        say_once(self._said, LeftToTensorFlow("it is a callable that connects tensors or chooses their devices"))
        return self._raw()._make_callable_from_options(options)

    def run_step_fn(self, step_fn: Callable[[Any], Any]) -> Any:
        return step_fn(monitored_session.MonitoredSession.StepContext(self._raw(), self.run))

    def invoke_node_stepper(self, node_stepper: NodeStepper, restore_variable_values_on_exit: bool = True) -> Any:
        """Opens the stepper on a run, and returns what `run` would."""
        order, raw = Order(restores=restore_variable_values_on_exit), self._raw()
        try:
            debug = functools.partial(debug_run, self._mirror, raw, order)
            return flattened(raw, node_stepper.fetches, node_stepper.feed_dict, debug)
        except LeftToTensorFlow as reason:
            raise NotImplementedError(
                f"this run cannot be stepped: {str(reason) or 'all its ops need TensorFlow'}"
            ) from None

    def add_tensor_filter(self, filter_name: str, tensor_filter: TensorFilter) -> None:
        """Adds a filter for `run -f` and `lt -f`: a function of a TensorDatum and an array, or an expression."""
        if not isinstance(filter_name, str) or not (isinstance(tensor_filter, str) or callable(tensor_filter)):
            raise TypeError("a tensor filter needs a name, and a callable or an expression")
        if filter_name == getattr(tensor_filter, "__name__", None) == "has_inf_or_nan":
            return  # tfdbg's own, which is built in
        test = _native_test(tensor_filter)
        try:
            with self._mirror.lock:
                self._mirror.add_filter(filter_name, test)
        except Error as error:
            raise ValueError(str(error)) from None

    # The rest of a session

    @property
    def session(self) -> Any:
        return self._sess

    @property
    def graph(self) -> Any:
        return self._sess.graph

    @property
    def sess_str(self) -> Any:
        return self._raw().sess_str

    def __getattr__(self, name: str) -> Any:
        """graph_def, list_devices, reset and so on."""
        if name == "_sess":
            raise AttributeError(name)
        return getattr(self._sess if hasattr(self._sess, name) else self._raw(), name)

    @property
    def run_call_count(self) -> int:
        return self._run_call_count

    def increment_run_call_count(self) -> None:
        self._count_call()

    def _count_call(self) -> int:
        with self._counting:
            self._run_call_count += 1
            return self._run_call_count

    def should_stop(self) -> bool:
        if not hasattr(self._sess, "should_stop"):
            raise ValueError("only a MonitoredSession has should_stop, and this wraps a Session")
        return self._sess.should_stop()

    def as_default(self) -> Any:
        return stack.default_session(self)

    def __enter__(self) -> "LocalCLIDebugWrapperSession":
        self._defaults.append(self.as_default())
        self._defaults[-1].__enter__()
        return self

    def __exit__(self, *exception: Any) -> None:
        self._defaults.pop().__exit__(*exception)

    def close(self) -> None:
        try:
            self._mirror.close()
        finally:
            self._sess.close()


def _checked(response: Any, kind: Any) -> Any:
    if not isinstance(response, kind):
        raise TypeError(f"a callback has answered with a {type(response).__name__}, not an {kind.__name__}")
    return response


def _native_test(tensor_filter: TensorFilter) -> str | Callable[[str, str, int, np.ndarray], Any]:
    if isinstance(tensor_filter, str):
        return tensor_filter
    return lambda node, op, slot, value: tensor_filter(TensorDatum(node, slot, op), value)


class LocalCLIDebugHook(session_run_hook.SessionRunHook):
    """Opens the debugger on the runs of a MonitoredSession or an Estimator."""

    def __init__(
        self,
        ui_type: str = "curses",
        dump_root: AnyPath | None = None,
        thread_name_filter: str | None = None,
        config_file_path: Any = None,
    ) -> None:
        _checked_ui(ui_type)
        self._options = _checked_root(dump_root), False, ui_type, thread_name_filter
        self._filters: dict[str, TensorFilter] = {}
        self._wrapper: LocalCLIDebugWrapperSession | None = None

    def add_tensor_filter(self, filter_name: str, tensor_filter: TensorFilter) -> None:
        if self._wrapper:
            self._wrapper.add_tensor_filter(filter_name, tensor_filter)
        self._filters[filter_name] = tensor_filter

    def after_create_session(self, session: Any, coord: Any) -> None:
        if self._wrapper and self._wrapper.graph is not session.graph:
            self.end(None)
        if not self._wrapper:  # else the session has been recovered, and debugging goes on
            self._wrapper = LocalCLIDebugWrapperSession(session, *self._options)
            for name, tensor_filter in self._filters.items():
                self._wrapper.add_tensor_filter(name, tensor_filter)
        self._wrapper._divert(session)

    def end(self, session: Any) -> None:
        if self._wrapper:
            self._wrapper._mirror.close()
        self._wrapper = None
