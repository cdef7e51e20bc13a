"""Stands between the program and TensorFlow, and records each step that goes by."""

import contextlib
import functools
import re
import sys
import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from types import FrameType
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.eager import context
from tensorflow.python.eager.polymorphic_function import atomic_function
from tensorflow.python.framework import op_callbacks, ops

from gdbg import tf_stacks
from gdbg.call_sites import current_site, site_text
from gdbg.tf2 import function_defs as defs
from gdbg.tf2.eager import EagerSteps
from gdbg.tf2.loop import Loops
from gdbg.tf2.plan import Kind
from gdbg.tf2.step import VALIDATION, Step, StepRun
from gdbg.tf2.traced import Place, Role, Traced
from gdbg.watch import Watch, users_line


class _Current(threading.local):
    recorder: "Recorder | None" = None  # of a one-line form


current = _Current()
_launched: "Recorder | None" = None


def _recorder() -> "Recorder | None":
    recorder = _launched or current.recorder
    return recorder if recorder and recorder.is_wanted() else None


def keras_frame(name: str) -> FrameType | None:
    """The frame of that method of a Keras model, if it is running."""
    frame: FrameType | None = sys._getframe(1)
    while frame and not (frame.f_code.co_name == name and frame.f_globals.get("__name__", "").startswith(_KERASES)):
        frame = frame.f_back
    return frame


_KERASES = ("keras.", "tf_keras.")


class Recorder:
    def __init__(self, watch: Watch, is_wanted: Callable[[], bool] = lambda: True, any_function: bool = False) -> None:
        """With `any_function`, one that does not train is recorded too."""
        self.watch, self.is_wanted, self.any_function = watch, is_wanted, any_function
        self.loops = Loops(watch)
        self.eager = EagerSteps(self.loops)
        self.busy = threading.Lock()
        self._first_own_function = _hook_tensorflow()

    def flush(self) -> None:
        """Brings the records up to date, so that their variables can be checked."""
        self.eager.close()
        for loop in self.loops.live():
            with loop.guard():
                loop.excuse_changes()

    def follow_ops(self) -> None:
        """In this thread, from now on. It is how a learning rate that the program sets is noticed."""
        if self.on_op not in context.context().op_callbacks:
            op_callbacks.add_op_callback(self.on_op)

    def unfollow_ops(self) -> None:
        if self.on_op in context.context().op_callbacks:
            op_callbacks.remove_op_callback(self.on_op)

    def on_op(self, op: Any, inputs: Any, attrs: Any, outputs: Any, op_name: Any = None, graph: Any = None) -> None:
        if graph is not None:
            return
        op = op.decode() if isinstance(op, bytes) else op
        if not self.eager.log(op, inputs, attrs, outputs) and defs.writes_variables(op):
            self.loops.note_written(tensor for tensor in inputs if tensor.dtype == tf.resource)

    def prepare(self, atomic: Any, arguments: Sequence[Any]) -> Traced:
        """Decides, at a function's first call, whether it is to run with taps."""
        traced = Traced(atomic, arguments)
        variables = traced.variables(arguments).values()
        if self.any_function:
            traced.role = Role.TRAINING if traced.role is Role.TRAINING or not traced.use.written else Role.OTHER
        elif traced.role is Role.OTHER and traced.returns_loss() and keras_frame("evaluate") and keras_frame("fit"):
            inner_loop = "IteratorGetNext" in traced.use.ops and traced.use.ops & defs.LOOPS
            traced.role = Role.OTHER if inner_loop or self.watch.action == "check" else Role.VALIDATION
        if traced.role is Role.OTHER:
            return traced
        name = _loop_name(traced.graph.name)
        kinds = [type(variable.strategy).__name__ for variable in variables]
        if remote := next((kind for kind in kinds if re.match("ParameterServer|TPU", kind)), None):
            self.watch.note(f"{name} is not recorded: under {remote} its steps run in other processes")
        elif self._may_have_run(traced) and traced.has_seeded_stream():
            self.watch.note(
                f"{name} is not recorded, since that would restart its seeded random ops, which have run already. "
                "Start the record before the first step."
            )
        else:
            traced.add_taps(every_result=self.any_function)
        return traced

    def _may_have_run(self, traced: Traced) -> bool:
        return hasattr(traced.graph, "_gdbg_has_run") or int(traced.name.rpartition("_")[2]) < self._first_own_function

    def call(self, traced: Traced, atomic: Any, arguments: Sequence[Any]) -> list[Any]:
        self.watch.stop_if_answered()
        if not self.busy.acquire(blocking=False):
            for loop in self.loops.live():
                loop.record.give_up("several threads run steps at once")
            return traced.call(atomic, arguments)
        try:
            self.eager.close()
            self.follow_ops()
            return _Call(self, traced, arguments).run(atomic)
        finally:
            self.busy.release()


def _loop_name(function: str) -> str:
    return f"{'fit' if keras_frame('fit') else function} at {users_line()}"


class _Call:
    """One call of a function that has taps. It has one step, or as many as its loop makes."""

    def __init__(self, recorder: Recorder, traced: Traced, arguments: Sequence[Any]) -> None:
        self.watch, self.traced, self.arguments = recorder.watch, traced, arguments
        self.handles = tuple(arguments[at]._id for at in sorted(traced.use.variables))
        self.site, fit = current_site(), keras_frame("fit")
        name = f"{'fit' if fit else traced.graph.name} at {site_text(self.site)}"
        self.loop = recorder.loops.find(self.handles or [id(traced)], name)
        self.open: tuple[StepRun, Place] | None = None
        self.in_fit = fit is not None
        self.loop.record.position = f", in epoch {fit.f_locals.get('epoch', 0) + 1}" if fit else ""
        self.loop.record.name = name  # a later fit of the same model, or another function, goes on with its steps

    def run(self, atomic: Any) -> list[Any]:
        traced, whole = self.traced, self.traced.whole
        if whole:
            with self.loop.guard():
                given = {at: self.arguments[at] for at in whole.fed}
                if self.in_fit:  # whose batches are its own, and need no copy
                    given = {at: tensor._numpy() for at, tensor in given.items()}
                self._begin(whole, given)
        traced.listener = self if self.loop.record.active else None
        try:
            results = traced.call(atomic, self.arguments)
        except BaseException as error:
            self.watch.stop_if_answered()
            with self.loop.guard():
                self._fail(error)
            raise
        finally:
            traced.listener = None
            self._mark_changed(traced.written_between)
        if whole:
            with self.loop.guard():
                self._end({at: np.asarray(results[at].numpy()) for at in traced.losses})
        return results

    def begin_inner(self, place: Place, arrays: Sequence[Any]) -> None:
        with self._in_callback():
            self._mark_changed(self.traced.written_between)
            self._begin(place, dict(zip(place.fed, arrays, strict=True)))

    def end_inner(self) -> None:
        with self._in_callback():
            self._end({})

    @contextlib.contextmanager
    def _in_callback(self) -> Iterator[None]:
        with self.watch.holding_stop(), self.loop.guard():
            yield
        if self.watch.wants_stop:
            raise StopIteration  # which TensorFlow makes an OutOfRange error of, the quietest way out of its loop

    def _mark_changed(self, indices: Collection[int]) -> None:
        self.loop.changed |= {self.arguments[at]._id for at in indices} & self.loop.variables.keys()

    def _step(self, place: Place) -> Step:
        traced, loop = self.traced, self.loop
        if (place, self.handles) not in loop.steps:
            variables = traced.variables(self.arguments)
            names = {at: loop.add(variables[outer]) for at, outer in place.variables.items()}
            step = Step(traced.graph.name, place.plan, traced.library, traced.graphs, names, traced.losses)
            step.returns_gradients = traced.takes_gradient and not traced.updates
            if place is traced.whole:
                step.constants = set(range(len(self.arguments) - len(traced.graph.captures), len(self.arguments)))
            if traced.role is Role.VALIDATION:
                step.name = VALIDATION
            loop.remember((place, self.handles), step)
            for note in traced.notes:
                loop.note(note)
        return loop.steps[place, self.handles]

    def _begin(self, place: Place, given: dict[int, Any]) -> None:
        loop = self.loop
        if not loop.record.active:
            return
        step = self._step(place)
        state = loop.begin()
        if state is not None:
            validates = self.traced.role is Role.VALIDATION
            number = max(loop.record.step, 1) if validates else loop.next_step(step.name, self.site)
            self.open = StepRun(number, state=state, source=step), place
            loop.keep_arguments(self.open[0], given)

    def _take(self) -> StepRun | None:
        if self.open is None:
            return None
        (run, place), self.open = self.open, None
        run.taps = {
            key: self.loop.record.buffers.keep(np.asarray(value, object if isinstance(value, bytes) else None))
            for key, value in place.values.items()
        }
        place.values.clear()
        return run

    def _end(self, results: dict[int, np.ndarray]) -> None:
        if run := self._take():
            run.results = results
            self.loop.end(run, "the validation loss" if self.traced.role is Role.VALIDATION else "the loss")

    def _fail(self, error: BaseException) -> None:
        run, loop = self._take(), self.loop
        is_fault = isinstance(error, tf.errors.OpError) and not isinstance(error, tf.errors.OutOfRangeError)
        if (
            is_fault
            and run
            and run.source
            and not isinstance(error, _OF_THE_MACHINE)
            and not _in_a_cut(error, run.source)
        ):
            run.error = _message(error)
            loop.record.after_run(run)
            return
        if isinstance(error, Exception):
            loop.record.check_variables()
        if is_fault:
            self.watch.note(
                f"{loop.record.name} failed in step {run.step if run else loop.record.step + 1}, in something that "
                f"a replay does not run: {_message(error)}"
            )
        if run:
            loop.put_back(run.state)
        self._mark_changed(self.traced.use.written)  # nobody knows how far it got


_OF_THE_MACHINE = (
    tf.errors.AbortedError,
    tf.errors.CancelledError,
    tf.errors.DeadlineExceededError,
    tf.errors.ResourceExhaustedError,
    tf.errors.UnavailableError,
)


def _in_a_cut(error: Any, step: Step) -> bool:
    """Such as the input pipeline, or a Python function."""
    cuts = [tap.node.name for tap in step.plan.all_taps() if tap.kind in (Kind.DATA, Kind.SUM)]
    nodes = re.findall(r"\{\{node ([^}]+)\}\}|Detected at node (\S+) defined", error.message)
    return any(f"/{tagged or detected}".endswith(f"/{cut}") for tagged, detected in nodes for cut in cuts)


def _message(error: Any) -> str:
    """TensorFlow's own words, without the stacks and tags round them."""
    text = re.sub(r"\{\{function_node [^}]*\}\}|\[\[.*?\]\]|\[Op:\w+\]|Graph execution error:", "", error.message)
    text = re.sub(
        r"^(Detected at node .*|<stack traces unavailable>|  File \".*|\d+ root error.*)$", "", text, flags=re.M
    )
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    return f"{type(error).__name__}: {lines[0] if lines else ''}"


@functools.cache
def _hook_tensorflow() -> int:
    """Once in a process. Returns a number that is less than that in the name of any function traced from now on."""
    tf_stacks.follow_gradients()
    _hook_calls()
    _hook_tapes()
    return ops.uid()


def _hook_calls() -> None:
    original, call_flat = atomic_function.AtomicFunction.call_preflattened, atomic_function.AtomicFunction.call_flat

    @functools.wraps(original)
    def call_preflattened(atomic: Any, arguments: Sequence[Any]) -> Any:
        graph, recorder = atomic._cached_graph, _recorder()
        if graph is None or not context.executing_eagerly():
            return original(atomic, arguments)
        traced = getattr(graph, "_gdbg_traced", None)
        if recorder and not hasattr(graph, "_gdbg_traced"):
            graph._gdbg_traced = None
            if recorder.any_function or any(argument.dtype == tf.resource for argument in arguments):
                with recorder.watch.guard(f"{_loop_name(graph.name)} is not recorded"):
                    traced = graph._gdbg_traced = recorder.prepare(atomic, arguments)
        graph._gdbg_has_run = True
        part_of_eager_step = recorder and traced and not traced.takes_gradient and recorder.eager.is_training
        if traced and traced.tapped and not part_of_eager_step:  # even unwatched, since the copy has the random streams
            flat = recorder.call(traced, atomic, list(arguments)) if recorder else traced.call(atomic, list(arguments))
            return atomic.function_type.pack_output(flat)
        if traced and recorder and not part_of_eager_step:
            recorder.loops.note_written(arguments[at] for at in traced.use.written)
        return original(atomic, arguments)

    @functools.wraps(call_flat)
    def call_eagerly(atomic: Any, *arguments: Any) -> Any:
        if (recorder := _recorder()) and atomic._cached_graph is not None:
            recorder.eager.calls(atomic.name.decode(), atomic._cached_graph)
        return call_flat(atomic, *arguments)

    atomic_function.AtomicFunction.call_preflattened = call_preflattened
    atomic_function.AtomicFunction.call_flat = call_eagerly


def _hook_tapes() -> None:
    enter, gradient = tf.GradientTape.__enter__, tf.GradientTape.gradient

    @tf_stacks.unconverted
    @functools.wraps(enter)
    def enter_tape(tape: Any) -> Any:
        if context.executing_eagerly() and (recorder := _recorder()) and not recorder.busy.locked():
            recorder.follow_ops()
            recorder.eager.enter_tape()
        return enter(tape)

    @tf_stacks.unconverted
    @functools.wraps(gradient)
    def take_gradient(tape: Any, target: Any, sources: Any, *arguments: Any, **keywords: Any) -> Any:
        gradients = gradient(tape, target, sources, *arguments, **keywords)
        # A variable of Keras 3 wraps one of TensorFlow's.
        variables = [getattr(source, "_value", source) for source in tf.nest.flatten(sources)]
        variables = [variable for variable in variables if isinstance(variable, tf.Variable)]
        losses = [loss for loss in tf.nest.flatten(target) if isinstance(loss, tf.Tensor)] if variables else []
        for loss in filter(tf.is_symbolic_tensor, losses):
            loss.graph._gdbg_losses = [*getattr(loss.graph, "_gdbg_losses", ()), loss]
        if losses and context.executing_eagerly() and (recorder := _recorder()):
            recorder.eager.took_gradient(losses, variables)
        return gradients

    tf.GradientTape.__enter__, tf.GradientTape.gradient = enter_tape, take_gradient


def install(watch: Watch) -> None:
    """Records all that the launcher's script does."""
    global _launched
    _launched = Recorder(watch)
    watch.at_end.append(_launched.flush)
