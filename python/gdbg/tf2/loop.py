"""One training loop: its variables, its steps, and their record."""

import contextlib
import functools
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import tensorflow as tf
from tensorflow.python.eager import record as tape_record
from tensorflow.python.ops import gen_resource_variable_ops, resource_variable_ops

from gdbg.buffers import Buffers
from gdbg.call_sites import Site, in_same_pass
from gdbg.capture import Arrays, Capture, Model, Run, array_size
from gdbg.record import SNAPSHOT_RUNS, Record, badness
from gdbg.tf2.cuts import OTHER_WORKERS
from gdbg.tf2.export import Names, export
from gdbg.tf2.rerun import draws, rerun
from gdbg.tf2.step import Step, StepRun
from gdbg.watch import Watch, summary

_LOOPS = 4  # that are recorded at once. A search over many models leaves one behind for each.
_STEPS = 64


@dataclass
class Variable:
    handle: Any
    name: str
    trainable: bool
    strategy: Any = None

    @functools.cached_property
    def dtype_and_shape(self) -> tuple[Any, Any]:
        described = resource_variable_ops.get_eager_safe_handle_data(self.handle).shape_and_type[0]
        return tf.as_dtype(described.dtype), tf.TensorShape(described.shape)


def unnamed(handle: Any) -> Variable:
    """For a variable of which only the handle is known."""
    return Variable(handle, getattr(handle, "_name", "variable").removesuffix(":0"), False)


def components(variables: Iterable[Any]) -> dict[int, Variable]:
    """By the id of the handle. A distributed variable has one for each local replica."""
    found = {}
    for variable in variables:
        for part in getattr(variable, "_values", None) or [variable]:
            handle = part.handle
            if hasattr(handle, "_id"):
                found[handle._id] = Variable(handle, part.name.rpartition(":")[0], variable.trainable)
                found[handle._id].strategy = getattr(part, "_distribute_strategy", None)
    return found


def to_array(tensor: Any, buffers: Buffers | None = None) -> np.ndarray:
    """A copy, since a tensor may share its memory with an array of the program's."""
    return buffers.copy(tensor._numpy()) if buffers else tensor._numpy().copy()


def read_variable(variable: Variable, buffers: Buffers | None = None) -> np.ndarray:
    with tape_record.stop_recording():
        tensor = gen_resource_variable_ops.read_variable_op(variable.handle, variable.dtype_and_shape[0])
        return to_array(tensor, buffers)


def _replicas(strategy: Any) -> dict[str, str]:
    if strategy is None or strategy.num_replicas_in_sync == 1:
        return {}
    extended = strategy.extended
    devices, task = extended.worker_devices, getattr(extended, "_task_type", None)
    worker = f"{task} {extended._task_id}, " if task else ""
    first = getattr(extended, "_id_in_cluster", 0) * len(devices) if task else 0
    return {device: f"{worker}replica {number}" for number, device in enumerate(devices, first)}


class _Record(Record):
    loop: "Loop"

    def capture_from_the_fault(self) -> Capture:
        state, runs = self._rerun(from_the_fault=True)
        return Capture(self._export(runs), state, runs)

    def _last_runs(self) -> tuple[Arrays, Sequence[Run]]:
        if any(draws(run.source) for run in cast(Sequence[StepRun], super()._last_runs()[1])):
            try:
                return self._rerun(from_the_fault=False)
            except Exception as error:
                self.loop.note(f"what XLA drew at random is not captured, and a replay draws anew: {summary(error)}")
        return super()._last_runs()

    def _rerun(self, from_the_fault: bool) -> tuple[Arrays, Sequence[Run]]:
        state, runs = super()._last_runs()
        places = {each.name: (each.dtype_and_shape[0], each.handle.device) for each in self.loop.variables.values()}
        with tape_record.stop_recording():
            return rerun(state, cast(Sequence[StepRun], runs), places, from_the_fault)


class Loop:
    def __init__(self, watch: Watch, name: str) -> None:
        self.record = _Record(watch, name, self._read_all, self._export, judge=self._judge)
        self.record.loop = self
        self.variables: dict[int, Variable] = {}  # by the id of the handle
        self.changed: set[int] = set()  # those that were written outside a recorded step
        self.keys: set[int] = set()  # by which its steps are recognised: the ids of their variables
        self.steps: dict[Any, Step] = {}
        self.notes: list[str] = []
        self.replicas: dict[str, str] = {}  # the name of each local one, by its device
        self._names = Names()
        self._step_functions: set[Any] = set()  # what has run in the current step
        self._site: Site = ()
        self._arguments: dict[Any, np.ndarray] = {}  # of the last run

    def add(self, variable: Variable) -> str:
        """Returns its name in the capture."""
        key = variable.handle._id
        if key not in self.variables:
            self.variables[key] = Variable(variable.handle, self._names.new(variable.name), variable.trainable)
            self.changed.add(key)
            self.replicas = self.replicas or _replicas(variable.strategy)
        self.variables[key].trainable |= variable.trainable
        return self.variables[key].name

    def remember(self, key: Any, step: Step) -> None:
        """Only the latest, since a program may trace its function again for every step."""
        self.steps[key] = step
        if len(self.steps) > _STEPS:
            del self.steps[next(iter(self.steps))]

    @contextlib.contextmanager
    def guard(self) -> Iterator[None]:
        """An exception in gdbg's own work ends the record, and not the program."""
        try:
            yield
        except Exception as error:
            self.record.give_up(summary(error))

    def put_back(self, state: Arrays) -> None:
        """Takes what `begin` returned, if no step has come of it."""
        self.changed |= {key for key, variable in self.variables.items() if variable.name in state}

    def note(self, sentence: str) -> None:
        if sentence not in self.notes:
            self.notes.append(sentence)
            self.record.watch.note(sentence)

    def next_step(self, function: Any, site: Site) -> int:
        """Functions that are called in one pass of the user's loop share a step, as a GAN's two do."""
        shared = function not in self._step_functions and in_same_pass(self._site, site)
        self._step_functions = {function, *(self._step_functions if shared else ())}
        self._site = site
        return self.record.step + (0 if shared and self.record.step else 1)

    def begin(self) -> Arrays | None:
        """Before a step. Returns the variables that the program has set since the last, unless it is not recorded."""
        first = not self.record.has_snapshot
        state = {} if first else self.excuse_changes()
        self.changed.clear()
        return state if self.record.before_run() else None

    def excuse_changes(self) -> Arrays:
        """A metric may be reset to Inf, or be NaN after validation. A weight has no such excuse."""
        changed = [(self.variables[key], read_variable(self.variables[key])) for key in list(self.changed)]
        self.record.excuse({variable.name: value for variable, value in changed if not variable.trainable})
        return {variable.name: value for variable, value in changed}

    def end(self, run: StepRun, loss: str = "the loss") -> None:
        assert run.source is not None
        values = [*(run.taps[key] for key in run.source.loss_taps if key in run.taps), *run.results.values()]
        worst = [value for value in values if badness(value)] or values
        self.record.after_run(run, {loss: worst[0]} if worst else None)

    def keep_arguments(self, run: StepRun, given: Mapping[int, Any]) -> None:
        """Copies tensors, but only once if they come again and again. A PyFunc's arrays are copies already."""
        before, self._arguments = self._arguments, {}
        for at, value in given.items():
            is_array = isinstance(value, np.ndarray | np.generic | bytes)
            if is_array:
                value = np.asarray(value, object if isinstance(value, bytes) else None)
            key = (value.ctypes.data, value.shape, value.dtype) if is_array else value._id
            if key in before:
                run.shared += array_size(before[key])
            run.arguments[at] = self._arguments[key] = (
                before[key] if key in before else value if is_array else to_array(value, self.record.buffers)
            )

    def release(self) -> None:
        """Checks a model that the program has left behind, and lets go of it."""
        with self.guard():
            self.excuse_changes()
            self.record.check_variables()
        self.record.close()
        self.variables.clear()
        self.changed.clear()
        self._arguments.clear()
        self.steps.clear()

    def _read_all(self) -> Arrays:
        return {variable.name: read_variable(variable, self.record.buffers) for variable in self.variables.values()}

    def _judge(self, before: Arrays, runs: Sequence[Run], after: Arrays) -> str | None:
        """A few skipped steps are how loss scaling works. It halves the scale each time, so that they end."""
        steps = [step for run in cast(Sequence[StepRun], runs) if (step := run.source) and step.scales_loss]
        weights = [variable.name for variable in self.variables.values() if variable.trainable]
        if len(steps) < SNAPSHOT_RUNS or any(run.state.keys() & weights for run in runs):
            return None
        if weights and all(name in before and np.array_equal(before[name], after[name]) for name in weights):
            scales = [name for name in before if re.search(r"(dynamic|loss)_scale(_\d+)?$", name)]
            if any(np.all(after[name] < before[name]) or np.all(after[name] <= 1) for name in scales):
                return f"loss scaling has skipped every update in steps {runs[0].step} to {runs[-1].step}"
        return None

    def _export(self, runs: Sequence[Run]) -> Model:
        variables = {variable.name: variable.dtype_and_shape for variable in self.variables.values()}
        model = export(cast(Sequence[StepRun], runs), variables)
        model.notes = list(self.notes)
        if self.replicas:
            replicas = {**self.replicas, OTHER_WORKERS: "another worker"}
            model.more["replicas"] = [{"name": name, "device": device} for device, name in replicas.items()]
            names = list(self.replicas.values())
            model.replica = names[0] if len(names) == 1 else names[0].rpartition(", ")[0] or None
        return model


class Loops:
    """Steps that share a variable belong to one loop."""

    def __init__(self, watch: Watch) -> None:
        self.watch = watch
        self._loops: list[Loop] = []  # the latest first

    def live(self) -> list[Loop]:
        return [loop for loop in self._loops if loop.record.active]

    def find(self, keys: Collection[int], name: str) -> Loop:
        loop = next((loop for loop in self._loops if not loop.keys.isdisjoint(keys)), None) or Loop(self.watch, name)
        loop.keys.update(keys)
        if self._loops[:1] != [loop]:
            self._loops = [loop, *(other for other in self._loops if other is not loop)]
            if len(self._loops) > _LOOPS:
                self._loops.pop().release()
        for other in self._loops[1:]:  # two models may share a layer
            other.changed.update(other.variables.keys() & keys)
        return loop

    def note_written(self, handles: Iterable[Any]) -> None:
        for handle in handles:
            for loop in self._loops:
                if handle._id in loop.variables:
                    loop.changed.add(handle._id)
