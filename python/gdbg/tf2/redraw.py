"""Finds what XLA drew in the recorded steps, by doing them again on copies of the variables.

Its stateless random ops give other numbers than TensorFlow's kernels, so a replay has to be fed them. To hand them over
in every step would cost time and memory, and XLA would fuse and round differently.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import tensorflow as tf
from tensorflow.python.eager import context

from gdbg.capture import Arrays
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


def redraw(state: Arrays, runs: Sequence[StepRun], places: Mapping[str, tuple[Any, str]]) -> tuple[Arrays, int]:
    """Adds the draws to the runs' taps. Returns the run to start the capture at, and the variables before it.

    `places` has the dtype and the device of each variable.
    """
    again, first, size = _Again(places), 0, 0
    again.set(state)
    for at, run in enumerate(runs):
        if run.error is not None:
            break
        if at > first and size * (len(runs) - first) > _BYTES and at < len(runs) - 1:
            later = {name: copy.numpy() for name, copy in again.copies.items()}
            if not any(
                badness(value) and not (name in state and badness(state[name])) for name, value in later.items()
            ):
                runs[first].taps, state, first = {}, later, at
        again.set(run.state)
        drawn = again.run(run)
        run.taps = {**run.taps, **drawn}
        size = max(size, sum(array.nbytes for array in drawn.values()))
    return state, first
