"""What is gathered of a training for `check`: some of its steps, and how its loop behaves."""

import contextlib
from typing import Any

from gdbg.capture import Capture
from gdbg.pytorch import sites
from gdbg.pytorch.export import Export, Subject
from gdbg.pytorch.loop_faults import LoopWatch, fault
from gdbg.pytorch.samples import Samples
from gdbg.pytorch.sites import Site
from gdbg.watch import Watch


class Checking:
    def __init__(self, watch: Watch, last_step: int, first_sizes: dict[int, float]) -> None:
        self.loop = LoopWatch()
        self._watch, self._first_sizes = watch, first_sizes
        self._samples = Samples(last_step)
        self._misused_nll_loss: Site = None
        self._place: Any = None  # of the backward pass that is sampled

    def _is_of_sampled_pass(self, subject: Subject) -> bool:
        if not subject.backward:
            return False
        place = sites.identity(subject.backward.site)
        self._place = self._place or place
        return bool(place == self._place)

    def after_backward(self, subject: Subject) -> None:
        assert subject.backward
        if not self._is_of_sampled_pass(subject):
            line = sites.users_line(subject.backward.site)
            self._watch.note(f"Only the first backward pass is checked, not that at {line}.")
        elif self._samples.wants(subject.step):
            export = Export(subject)
            self._samples.add(export.capture(self._first_sizes))
            if not self.loop.weights:
                self.loop.start(export.sampled_weights(), export.modules)
            self.loop.note_made(export.made_weights)
            self._misused_nll_loss = self._misused_nll_loss or export.misused_nll_loss

    def capture(self, last: Subject | None, steps: int) -> Capture | None:
        # The steps to sample were chosen for a longer training, and the state in which it ends tells the most.
        if last and self._samples.lacks_end(last.step) and self._is_of_sampled_pass(last):
            with contextlib.suppress(Exception):  # the program may have changed its model since
                self._samples.add_end(Export(last.after_update()).capture(self._first_sizes))
        if capture := self._samples.capture():
            model = capture.model
            self.loop.describe(model, steps)
            if self._misused_nll_loss and model.loss:
                evidence = (
                    f"The nll_loss at {sites.users_line(self._misused_nll_loss)} expects "
                    "log-probabilities, but is given positive numbers that come from no logarithm."
                )
                remedy = "Give it log_softmax of the scores, or give the scores themselves to cross_entropy."
                model.more["loop_faults"].append(fault("not_log_probabilities", model.loss, evidence, remedy))
        return capture
