"""The rolling record of one training loop: the variables from shortly before, and every run since.

A framework's recorder makes one Record for each loop, and goes round it so:

    record = Record(watch, "the loop at train.py:40", read_state, export)
    ...
    if record.before_run():
        loss = ...  # the framework's own step
        record.after_run(Run(record.step + 1, feeds, recorded={"loss:0": loss}), {"the loss": loss})

The record checks the losses after every run and the variables at every snapshot, and tells the watch when one is bad.
Any of its methods may then raise watch.Stop.
"""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from gdbg.buffers import Buffers
from gdbg.capture import Arrays, Capture, Model, Run
from gdbg.watch import Watch

SNAPSHOT_RUNS = 32  # between snapshots
STRETCH_BYTES = 256 << 20  # of runs, or twice the variables if that is more; past it the next snapshot comes early
_LEAD_RUNS = 8  # that a capture should have before the end: a bad gradient shows in the loss only later
_SLOW_SNAPSHOT_SECONDS = 0.02
_SNAPSHOT_SHARE = 0.02  # of the training time, which is all that slow snapshots may take


def badness(array: np.ndarray) -> str | None:
    """Returns "NaN" or "Inf" if the array holds one."""
    kind = array.dtype.kind
    if kind not in "fc" and (kind != "V" or "float" not in array.dtype.name):  # bfloat16 is of the kind V
        return None
    if math.isfinite(array) if array.ndim == 0 and kind == "f" else np.isfinite(array).all():
        return None
    return "NaN" if np.isnan(array).any() else "Inf"


@dataclass
class _Stretch:
    """A snapshot, and the runs from there to the next."""

    state: Arrays
    excused: dict[str, str]  # the variables that held NaN or Inf before any of these runs could put it there
    due: float  # the earliest time for the next snapshot
    limit: int  # for `size`
    runs: list[Run] = field(default_factory=list)
    size: int = 0


class Record:
    # A subclass that can work out the variables between snapshots has this method.
    capture_from_the_fault: Callable[[], Capture] | None = None

    def __init__(
        self,
        watch: Watch,
        name: str,
        read_state: Callable[[], Arrays],
        export: Callable[[Sequence[Run]], Model],
        describe: Callable[[str], str] = str,
        judge: Callable[[Arrays, Sequence[Run], Arrays], str | None] | None = None,
    ) -> None:
        """
        `name` says which loop this is, as in "fit at train.py:41".
        `read_state` returns copies of the variables, by their names in the model.
        `export` makes the model for some runs, and may rewrite those. It is called only when a capture is written.
        `describe` gives the user's name for a variable.
        `judge` gets a snapshot, the runs since and the variables now, and may return a fault of its own.
        """
        self.watch, self.name = watch, name
        self.step = 0  # the last one that has run
        self.active = True
        self.saw_loss = False
        self.position = ""  # more on where the loop is, as in ", in epoch 3"
        self._read_state, self._export, self._describe, self._judge = read_state, export, describe, judge
        self.buffers = Buffers()  # for the arrays of runs and snapshots
        self._stretches: list[_Stretch] = []
        watch.records.append(self)

    @property
    def has_snapshot(self) -> bool:
        return bool(self._stretches)

    def excuse(self, state: Arrays) -> None:
        """The program itself has set these variables, so that a NaN or Inf in them is no fault of a run."""
        if self._stretches:
            self._stretches[-1].excused.update(_bad_variables(state))

    def before_run(self) -> bool:
        """Takes a snapshot if one is due. Returns whether the run is to be recorded."""
        self.watch.stop_if_answered()
        if self.active and self._snapshot_is_due():
            self._snapshot()
        return self.active

    def after_run(self, run: Run, losses: Mapping[str, np.ndarray] | None = None, ends_step: bool = True) -> None:
        """Keeps a run. An `error` is a fault, and so is a NaN or Inf in `losses`, whose keys are for people."""
        if not self.active:
            return
        stretch = self._stretches[-1]
        stretch.runs.append(run)
        stretch.size += run.size
        self.excuse(run.state)
        self.step = run.step
        self.saw_loss |= bool(losses)
        if run.error is not None:
            self.fault(f"an error is raised in step {run.step}", failed=True)
            return
        for name, value in (losses or {}).items():
            if kind := badness(np.asarray(value)):
                self.fault(f"{name} is {kind} in step {run.step}")
                return
        if ends_step and self.watch.last_step is not None and run.step >= self.watch.last_step:
            self.watch.enough(self)

    def check_variables(self) -> None:
        """Checks them now. For the end of a loop, or just before they can no longer be read."""
        if self.active and self._stretches and self._stretches[-1].runs:
            state = self._read_state()
            self._check(state, _bad_variables(state))

    def restart(self) -> None:
        """Forgets the past, after a change that a replay could not follow. Steps go on counting."""
        self._stretches.clear()
        self.buffers.release()

    def fault(self, what: str, failed: bool = False) -> None:
        """Ends the record, and has the watch explain it. `what` is as in "the loss is NaN in step 3"."""
        self.active = False
        try:
            self.watch.fault(self, what, failed)
        finally:
            self.restart()

    def close(self) -> None:
        """Ends the record, and frees its memory."""
        self.active = False
        self.restart()

    def give_up(self, reason: str) -> None:
        """Ends the record, and says why. The program goes on."""
        self.close()
        self.watch.note(f"{self.name} is not recorded{f' after step {self.step}' if self.step else ''}: {reason}")

    def capture(self) -> Capture | None:
        """The last runs, if there are any."""
        if not any(stretch.runs for stretch in self._stretches):
            return None
        state, runs = self._last_runs()
        return Capture(self._export(runs), state, runs)

    def _last_runs(self) -> tuple[Arrays, Sequence[Run]]:
        """Copies of them, and the variables before the first."""
        stretches = self._stretches
        if len(stretches) == 2 and len(stretches[1].runs) >= _LEAD_RUNS and self.watch.action != "check":
            stretches = stretches[1:]
        return stretches[0].state, [replace(run) for stretch in stretches for run in stretch.runs]

    def _snapshot_is_due(self) -> bool:
        if not self._stretches:
            return True
        last = self._stretches[-1]
        if last.size >= last.limit and len(last.runs) >= 2:
            return True
        if self.watch.action == "check":  # which wants all the runs that it can get
            return False
        return len(last.runs) >= SNAPSHOT_RUNS and time.monotonic() >= last.due

    def _snapshot(self) -> None:
        del self._stretches[:-1]  # first, so that memory holds two snapshots
        start = time.monotonic()
        state = self._read_state()
        bad = _bad_variables(state)
        cost = time.monotonic() - start
        if self._stretches:
            self._check(state, bad)
        if self.active:
            due = start + cost / _SNAPSHOT_SHARE if cost > _SLOW_SNAPSHOT_SECONDS else start
            limit = max(STRETCH_BYTES, 2 * sum(array.nbytes for array in state.values()))
            self._stretches.append(_Stretch(state, bad, due, limit))

    def _check(self, state: Arrays, bad: Mapping[str, str]) -> None:
        last = self._stretches[-1]
        for name, kind in bad.items():
            if last.excused.get(name) not in (kind, "NaN"):
                self.fault(f"the variable {self._describe(name)} holds {kind} after step {self.step}")
                return
        if self._judge and last.runs and (what := self._judge(last.state, last.runs, state)):
            self.fault(what)


def _bad_variables(state: Arrays) -> dict[str, str]:
    return {name: kind for name, array in state.items() if (kind := badness(array))}
