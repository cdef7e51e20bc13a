"""Has TensorFlow do the recorded steps again, on copies of the variables, for what was too costly to keep.

That is the numbers that XLA's stateless random ops drew, which differ from those of TensorFlow's kernels: to hand them
over in every step would change how XLA fuses, and so rounds. And it is the variables just before the fault, for
training that magnifies rounding so fast that a replay from the snapshot never gets there.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import tensorflow as tf
from tensorflow.python.eager import context

from gdbg.capture import Arrays
from gdbg.errors import Error
from gdbg.record import STRETCH_BYTES, badness
from gdbg.tf2 import function_defs as defs
from gdbg.tf2.cuts import Cutter, Replayable, missing_feed
from gdbg.tf2.plan import Kind
from gdbg.tf2.step import Step, StepRun
from gdbg.tf2.taps import Rewriter

_BYTES = 4 * STRETCH_BYTES  # of draws in a capture. Past it, the capture starts later.


def draws(step: Step | None) -> bool:
    return step is not None and any(tap.kind is Kind.DRAW for tap in step.plan.all_taps())


class _Again:
    def __init__(self, places: Mapping[str, tuple[Any, str]]) -> None:
        self._places, self._rewriter = places, Rewriter()
        self._functions: dict[Step, tuple[str, Replayable]] = {}
        self.copies: dict[str, Any] = {}
        self._unused = {defs.RESOURCE: tf.Variable(0.0).handle, defs.VARIANT: tf.raw_ops.OptionalNone()}

    def set(self, state: Arrays) -> None:
        for name, value in state.items():
            dtype, device = self._places[name]
            with tf.device(device):
                self.copies[name] = tf.Variable(tf.constant(value, dtype), trainable=False)

    def run(self, run: StepRun) -> Arrays:
        """Returns its draws, by the keys of their taps."""
        step = run.source
        assert step is not None
        if step not in self._functions:
            cutter = Cutter(lambda callee: self._rewriter.register(callee.function), lambda _: {}, Kind.DRAW)
            replayable = cutter.rewrite(step.plan)
            self._functions[step] = self._rewriter.register(replayable.function), replayable
        name, replayable = self._functions[step]
        signature = replayable.function.signature
        own = len(signature.input_arg) - len(replayable.fed)
        values = run.arguments | {
            at: run.taps.get(f.key, missing_feed(f.dtype)) for at, f in enumerate(replayable.fed, own)
        }
        given = {at: tf.constant(value, signature.input_arg[at].type) for at, value in values.items()}
        given |= {at: self.copies[variable].handle for at, variable in step.variables.items()}
        arguments = [
            given[at] if at in given else self._unused[each.type] for at, each in enumerate(signature.input_arg)
        ]
        results = context.context().call_function(name.encode(), arguments, len(signature.output_arg)) or []
        drawn = results[len(results) - len(replayable.returned) :]
        return {key: tensor.numpy() for (key, _), tensor in zip(replayable.returned, drawn, strict=True)}


def rerun(
    state: Arrays, runs: Sequence[StepRun], places: Mapping[str, tuple[Any, str]], from_the_fault: bool
) -> tuple[Arrays, Sequence[StepRun]]:
    """Adds the draws to the runs' taps. Returns the variables and the runs to capture, which may start later.

    `places` has the dtype and the device of each variable.
    """
    if not all(run.source and run.source.plan.is_whole for run in runs):
        raise Error("a part of the step has not been recorded", "Unimplemented")
    again, first, size = _Again(places), 0, 0
    again.set(state)
    excused = {name for name, value in {**state, **runs[0].state}.items() if badness(value)}
    for at, run in enumerate(runs):
        again.set(run.state)
        if at and run.step != runs[at - 1].step and (from_the_fault or size * (len(runs) - first) > _BYTES):
            later = {name: copy.numpy() for name, copy in again.copies.items()}
            if not any(badness(value) for name, value in later.items() if name not in excused):
                for dropped in runs[first:at]:
                    dropped.taps = {}
                state, first = later, at
        if run.error is None:
            drawn = again.run(run)
            run.taps = {**run.taps, **drawn}
            size = max(size, sum(array.nbytes for array in drawn.values()))
    return state, runs[first:]
