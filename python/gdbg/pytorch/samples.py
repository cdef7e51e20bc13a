"""Captures of some of the steps, made into one: what `check` looks at."""

import collections
from dataclasses import replace

from gdbg.capture import Capture, Run

_MOST_BYTES = 512 << 20
_MOST_MODEL_BYTES = 32 << 20  # of all their graphs, which stands for the time that tracing takes
_FEWEST, _MOST = 4, 48


class Samples:
    """The first steps, and then pairs of steps, so that the size of an update shows."""

    def __init__(self, last_step: int) -> None:
        self._last_step = last_step
        self._wanted = {1}
        self._captures: list[Capture] = []
        self._end: int | None = None

    def wants(self, step: int) -> bool:
        return step in self._wanted or not self._captures

    def add(self, capture: Capture) -> None:
        step = capture.runs[0].step
        if not self._captures:
            count = min(
                _MOST, _MOST_BYTES // (capture.runs[0].size + 1), _MOST_MODEL_BYTES // len(capture.model.content)
            )
            count = max(count, _FEWEST)
            dense = max(count // 3, 2)
            pairs = (count - dense) // 2
            ends = [dense + (self._last_step - dense) * (pair + 1) // pairs for pair in range(pairs)]
            self._wanted = {*range(1, dense + 1), *ends, *(end - 1 for end in ends)}
        self._wanted.discard(step)
        same = next((c.model for c in self._captures if c.model.content == capture.model.content), capture.model)
        self._captures.append(replace(capture, model=same))

    def lacks_end(self, step: int) -> bool:
        return bool(self._captures) and self._captures[-1].runs[0].step < step - 1

    def add_end(self, capture: Capture) -> None:
        """The last step's batch, with the weights as they are after the program."""
        self.add(capture)
        self._end = capture.runs[0].step

    def capture(self) -> Capture | None:
        """All the runs share the commonest graph. A step that had another gives its weights, and not its batch."""
        if not self._captures:
            return None
        counts = collections.Counter(id(capture.model) for capture in self._captures)
        model = max((capture.model for capture in self._captures), key=lambda model: counts[id(model)])
        fitting = [capture.runs[0] for capture in self._captures if capture.model is model]
        weights = {parameter["value"] for parameter in model.parameters}
        runs: list[Run] = []
        for capture in self._captures:
            run = capture.runs[0]
            if capture.model is not model:
                lender = fitting[len(runs) % len(fitting)].feeds
                own = {n: a for n, a in run.feeds.items() if n in weights and a.shape == lender[n].shape}
                if len(own) < len(weights):
                    continue
                run = replace(run, feeds={**lender, **own}, recorded={})
            runs.append(run)
        notes = [*model.notes]
        if len(runs) < runs[-1].step:
            notes.append(f"The capture has {len(runs)} of steps 1 to {runs[-1].step}.")
        if runs[-1].step == self._end:
            notes.append(f"Step {self._end} is run with the weights that the program ended with.")
        if borrowed := len(runs) - len(fitting):
            notes.append(
                f"In {borrowed} of its steps the program had other shapes, constants or branches, so their weights are "
                "run on the batch of another step."
            )
        return Capture(replace(model, notes=notes), {}, runs)
