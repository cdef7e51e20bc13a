"""Judges each step of a PyTorch program, and captures the one in which a fault is born.

The loss and the gradients are checked after each backward pass, while the weights are still those that gave them. So
nothing needs a snapshot. A bad gradient is a fault once an update is about to use it.
"""

import contextlib
import math
import sys
import weakref
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import torch
from torch import Tensor

from gdbg.capture import Capture
from gdbg.pytorch import health, sites
from gdbg.pytorch.carried import Carried
from gdbg.pytorch.checking import Checking
from gdbg.pytorch.export import Export, Result, Subject
from gdbg.pytorch.names import Names
from gdbg.pytorch.sites import Site
from gdbg.pytorch.steps import Steps
from gdbg.pytorch.tape import Call, Input, Tape, Value, tensors_in, weights_behind
from gdbg.record import Record
from gdbg.watch import Watch, summary

_MOST_SKIPS = 8  # updates in a row, for a bad gradient that no loss scale explains
_LARGEST_SETTING, _LEAST_EPSILON = 1e4, 1e-30
_STABLE = (torch.optim.SGD, torch.optim.Adam, torch.optim.AdamW, torch.optim.Adagrad, torch.optim.RMSprop)


@dataclass
class _BadPass:
    """A backward pass that gave some weights a bad gradient."""

    subject: Subject
    kind: str
    weights: list[Tensor]
    is_scaled: bool
    returned: list[Tensor] = field(default_factory=list)  # by torch.autograd.grad, which sets no .grad

    def spoiled(self, among: Iterable[Tensor] | None = None) -> Tensor | None:
        """One whose gradient is still bad."""
        ids = None if among is None else set(map(id, among))
        weights = (weight for weight in self.weights if ids is None or id(weight) in ids)
        return next((w for w in weights if self.returned or (w.grad is not None and health.badness(w.grad))), None)


def _is_stable(optimizer: torch.optim.Optimizer) -> bool:
    """Whether it cannot make a NaN or Inf of gradients whose squares are finite."""
    if type(optimizer) not in _STABLE:
        return False
    for group in optimizer.param_groups:
        settings = [group["lr"], group["weight_decay"], group.get("momentum", 0), group.get("lr_decay", 0)]
        if not all(isinstance(number, float | int | Tensor) and abs(number) < _LARGEST_SETTING for number in settings):
            return False
        decays = [*group.get("betas", ()), group.get("alpha", 0)]
        if not group.get("eps", 1) >= _LEAST_EPSILON or group.get("centered") or not all(0 <= d < 1 for d in decays):
            return False
        if any(weight.dtype is torch.float16 for weight in group["params"]):
            return False
    return True


class Training(Record):
    def __init__(self, watch: Watch) -> None:
        super().__init__(watch, "PyTorch's training", dict, NotImplemented)
        self.tape, self.steps = Tape(follows_data=watch.action != "check"), Steps()
        self.is_between_steps = False  # from a backward pass to the next forward pass, or an optimizer's step
        self.is_compiled = False
        self.unseen: Callable[[], Any] = contextlib.nullcontext  # takes the mode off, for work of gdbg's own
        self._carried = Carried(self.tape, self._capture_leftover)
        self._optimizers: weakref.WeakSet[torch.optim.Optimizer] = weakref.WeakSet()
        self._first_sizes: dict[int, float] = {}  # by a weight's id
        last_step = watch.action == "check" and watch.last_step
        self._checking = Checking(watch, last_step, self._first_sizes) if last_step else None
        self._last: Subject | None = None  # the last backward pass, or the fault
        self._is_fault = False
        self._scaled: tuple[Tensor, Tensor] | None = None  # the loss that a GradScaler was last given, and its scale
        self._pending: _BadPass | None = None  # whose gradients may yet be used
        self._skipped: list[_BadPass] = []  # the first and the last of those in a row that were not
        self._skips = 0
        self._unused = 0  # bad losses and gradients in all, that the program has dealt with
        self._are_moderate = True  # the gradients since the last update
        self._has_updated = False  # since the last backward pass
        self._passes_in_update: int | None = None  # while an optimizer steps
        self._suspect: tuple[Subject, str, Any] | None = None  # a bad loss that the program has looked at, and where
        self._failure: tuple[str, Call] | None = None

    @contextlib.contextmanager
    def _guard(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.give_up(summary(error))
            self.release()

    def release(self) -> None:
        """Lets go of every tensor."""
        self.tape.clear()
        self._last = self._scaled = self._pending = self._suspect = self._failure = None
        self._skipped.clear()
        self._carried.clear()

    # The forward and the backward pass

    def begin_forward(self) -> None:
        self.is_between_steps = False
        if not self._pending:
            self._carried.check()
        self.tape.cut()

    def note_scaling(self, loss: Tensor, scale: Tensor) -> None:
        self._scaled = loss, scale

    def note_failure(self, error: Exception, call: Call) -> None:
        self._failure = str(error), call  # not the error itself, whose frames hold tensors

    def note_inspection(self, number: Tensor, site: Site) -> None:
        """A program that finds its loss bad may stop, or skip the batch, and so never come to a backward pass."""
        place = sites.identity(site)
        if self._suspect and self._suspect[2] == place:
            self.steps.count += 1
        if not self._suspect and not self.is_between_steps and not math.isfinite(number.item()):
            subject = Subject(self.steps.count + 1, [Result("loss", self.tape.read(number), number.detach())])
            self._suspect = subject, health.badness(number) or "", place

    def backward(self, function: Callable[..., Any], args: Any, kwargs: Any, site: Site) -> Any:
        self.watch.stop_if_answered()
        subject, before, scaled = None, [], self._scaled
        self._unused += bool(self._suspect)
        self._scaled = self._suspect = None
        with self._guard():
            self._count_pass(site)
            self._settle_pending()
            if self._checking:
                self._checking.loop.before_backward()
            before = self._gradients_before(list(tensors_in(args[0])))
            subject = self._subject(function, args, kwargs, site, scaled)
        try:
            result = function(*args, **kwargs)
        except Exception as error:
            if subject and subject.backward:
                self._last = subject
                self.note_failure(error, subject.backward)
            raise
        if self.active:
            with self._guard():
                self._judge_pass(subject, function, args, result, before, scaled)
        return result

    def _count_pass(self, site: Site) -> None:
        if not self._passes_in_update:  # L-BFGS has many in one step
            self.steps.backward(site)
        if self._passes_in_update is not None:
            self._passes_in_update += 1
        if self.watch.last_step is not None and self.steps.count > self.watch.last_step:
            self.watch.enough(self)
        if not self.step:
            self.name = f"the training at {sites.users_line(site)}"
        self._set_step()
        self.saw_loss = True

    def _set_step(self) -> None:
        if self.step <= 1 or self.step > self.steps.count:
            self.name = f"the loop at {line}" if (line := self.steps.loop_line()) else self.name
        self.step = self.steps.count

    def _gradients_before(self, roots: list[Tensor]) -> list[tuple[Tensor, Tensor | None, int]]:
        tape = self.tape
        if tape.has_gap or not all(id(root) in tape.values for root in roots):
            tape.has_gap = False
            tape.add_weights(weights_behind(roots))
        before = []
        for key, reference in list(tape.weights.items()):
            if (weight := reference()) is None:
                del tape.weights[key]
                self._first_sizes.pop(key, None)
            else:
                gradient = weight.grad
                before.append((weight, gradient, -1 if gradient is None else gradient._version))
                if self.step == 1 and key not in self._first_sizes and weight.numel() and weight.is_floating_point():
                    self._first_sizes[key] = _largest(weight)
        return before

    def _subject(self, function: Any, args: Any, kwargs: Any, site: Site, scaled: Any) -> Subject | None:
        """None if the tape cannot take the loss."""
        losses = [scaled[0]] if scaled else list(tensors_in(args[0]))
        with contextlib.suppress(Exception):
            call = self.tape.call(function, args, kwargs, site)
            results = [Result("loss", self.tape.read(loss), loss.detach().clone()) for loss in losses]
            return Subject(self.step, results, call, scale=scaled and scaled[1].clone())
        return None

    def _judge_pass(
        self, subject: Subject | None, function: Any, args: Any, result: Any, before: Any, scaled: Any
    ) -> None:
        self.is_between_steps, self._has_updated, self._last = True, False, subject
        if function is torch.autograd.grad:
            given = zip(tensors_in(args[1]), result.values() if isinstance(result, dict) else result, strict=False)
            gradients = [(weight, gradient) for weight, gradient in given if gradient is not None]
        else:
            now = ((weight, weight.grad, old, version) for weight, old, version in before)
            gradients = [(w, g) for w, g, old, at in now if g is not None and (g is not old or g._version != at)]
        if self._checking:
            self._checking.loop.after_backward(gradients, function is not torch.autograd.grad)
        losses = [scaled[0]] if scaled else list(tensors_in(args[0]))
        if not health.are_moderate([*losses, *(gradient for _, gradient in gradients)]):
            self._are_moderate = False
            if subject and scaled and scaled[0].numel() == 1 and subject.backward:
                unscaled = self.tape.call(Tensor.backward, (scaled[0],), None, subject.backward.site)
                subject = replace(subject, backward=unscaled, scale=None)
            if self._judge_closely(subject, losses, gradients, function is torch.autograd.grad, bool(scaled)):
                return
        self._carried.check()
        if self._checking and subject and subject.backward:
            self._checking.after_backward(subject)

    def _judge_closely(self, subject: Any, losses: Any, gradients: Any, are_returned: bool, is_scaled: bool) -> bool:
        """Returns whether anything is bad."""
        if kind := next(filter(None, map(health.badness, losses)), None):
            self._report(subject, f"the loss is {kind} in step {self.step}")
            return True
        bad = [(weight, gradient, kind) for weight, gradient in gradients if (kind := health.badness(gradient))]
        if bad and self._pending is None:
            returned = [gradient for _, gradient, _ in bad] if are_returned else []
            self._pending = _BadPass(subject, bad[0][2], [weight for weight, _, _ in bad], is_scaled, returned)
        return bool(bad)

    def _capture_leftover(self, value: Value, site: Site) -> Capture:
        """Its step is 0 if it was made before the training."""
        export = Export(Subject(self.step if self.steps.is_in_loop(site) else 0, [Result("", value)]))
        capture = export.capture(self._first_sizes)
        export.pin_operands(capture)
        return capture

    # Gradients that no update uses

    def _settle_pending(self) -> None:
        """Before a backward pass, the last one's bad gradients are either still there to be added to, or dropped."""
        pending = self._pending
        if pending is None or (not pending.returned and pending.spoiled() is not None):
            return
        self._pending, self._skips = None, self._skips + 1
        self._unused += 1
        self._skipped[1:] = [pending]
        if self._skips >= _MOST_SKIPS and self._skips.bit_count() == 1:
            self._judge_skips()

    def _judge_skips(self) -> None:
        """They are harmless while a lower loss scale would end them."""
        first, last = self._skipped[0], self._skipped[-1]
        if last.subject and Export(last.subject).has_bad_gradient:
            cause = first if first.subject and Export(first.subject).has_bad_gradient else last
            skipped = f"{self._skips} updates in a row are skipped"
            self._report(cause.subject, f"{skipped}, and {self._describe_gradient(cause, cause.weights[0])}")

    def _describe_gradient(self, bad: _BadPass, weight: Tensor) -> str:
        step = min(bad.subject.step, self.step) if bad.subject else self.step
        return f"the gradient of {self._name_of(weight)} holds {bad.kind} in step {step}"

    def _name_of(self, weight: Any) -> str:
        return Names([], [weight]).of_tensor(weight) or "a weight"

    # Updates

    def before_update(self, site: Site, weights: list[Tensor] | None = None) -> None:
        if self._has_updated and (weights is None or self._pending is None):
            return
        if self._checking and self._passes_in_update is None and not self._has_updated:
            self._checking.loop.before_update_by_hand(
                [w for known in self.tape.weights.values() if (w := known()) is not None]
            )
        self._has_updated = True
        self.steps.update(site)
        self._set_step()
        if self._pending and (weight := self._pending.spoiled(weights)) is not None:
            self._report(self._pending.subject, self._describe_gradient(self._pending, weight))
        elif self._pending is None:
            self._skips, self._skipped = 0, []

    def before_optimizer(self, optimizer: torch.optim.Optimizer, has_closure: bool, site: Site) -> bool:
        """Returns whether its own calls are to be recorded."""
        self.watch.stop_if_answered()
        with self._guard():
            self._passes_in_update = 0
            if self._checking:
                self._checking.loop.before_optimizer(optimizer, has_closure)
            if optimizer not in self._optimizers or self._pending:
                self._optimizers.add(optimizer)
                weights = [weight for group in optimizer.param_groups for weight in group["params"]]
                self.tape.add_weights(weights)
            if has_closure:
                return True
            if self._pending and getattr(optimizer, "found_inf", None) is not None:  # it skips by itself
                return False
            if self.step:
                self.before_update(site, weights if self._pending else None)
            return self.active and not (self._are_moderate and _is_stable(optimizer))
        return False

    def after_optimizer(self) -> None:
        self._passes_in_update, self._are_moderate = None, self._pending is None
        with self._guard():
            if self._checking:
                self._checking.loop.after_optimizer()
            self.begin_forward()

    def after_write(self, written: Tensor, target: Input) -> None:
        """To a weight or a gradient, by an optimizer that is not stable or by the program itself."""
        if not self.active or (target.gradient_of and self._pending):
            return
        with self._guard():
            if not health.are_moderate([written]):
                self._are_moderate = False
                if target.copy is None or health.badness(target.copy) != health.badness(written):
                    self._judge_update(written, (target.gradient_of or target.origin)(), bool(target.gradient_of))

    def before_replacement(self, weight: Tensor, new: Tensor, site: Site, is_gradient: bool = False) -> None:
        with self._guard():
            if not is_gradient:
                self.before_update(site)
            if self.active and not self._pending and not health.are_moderate([new]):
                self._are_moderate = False
                self._judge_update(new, weight, is_gradient)

    def _judge_update(self, new: Tensor, weight: Tensor | None, is_gradient: bool) -> None:
        if kind := health.badness(new):
            name = self._name_of(weight)
            label = name.replace("a weight", "weight") + (".new_grad" if is_gradient else ".new")
            subject = Subject(self.step, [Result(label, self.tape.read(new), new.detach())])
            what = f"the gradient of {name} is changed to" if is_gradient else f"the update of {name} gives"
            self._report(subject, f"{what} {kind} in step {self.step}")

    # The end

    def check_variables(self) -> None:
        """Looks into how the program has ended."""
        if self.active:
            with self.unseen():
                self._judge_end()

    def _judge_end(self) -> None:
        pending, error = self._pending, getattr(sys, "last_value", None)
        if self._skips + bool(pending) >= _MOST_SKIPS:
            self._skipped[1:] = [pending or self._skipped[-1]]
            self._skips += bool(pending)
            self._judge_skips()
        elif pending and not pending.is_scaled and (weight := pending.spoiled()) is not None:
            self._report(pending.subject, self._describe_gradient(pending, weight))
        elif self._suspect:
            subject, kind, _ = self._suspect
            self.step = max(self.step, subject.step)
            self._report(subject, f"the loss is {kind} in step {subject.step}")
        if self.active and isinstance(error, Exception) and not isinstance(error, torch.OutOfMemoryError):
            self._judge_error(error)
        if self.active and self.watch.script and (count := self._unused + bool(pending)):
            times = "once" if count == 1 else f"{count} times"
            self.watch.notes.append(f"A loss or a gradient did hold NaN or Inf, {times}, but no update used it.")

    def _judge_error(self, error: Exception) -> None:
        chain = [error, error.__cause__, error.__context__]
        failed = self._failure[1] if self._failure and self._failure[0] in map(str, chain) else None
        step = self.steps.count + (self._has_updated or not self.is_between_steps)
        notes = [f"The program raised {summary(error).rstrip('.:')}."]
        if failed and self._last and failed is self._last.backward:
            subject = replace(self._last, error=summary(error))
            if Export(subject).has_bad_gradient:  # which anomaly mode raises for
                subject.error = None
        elif results := self._results_with_nan(failed):
            subject = Subject(step, results, notes=notes)
        elif failed:
            subject = Subject(step, [], failed=failed, error=summary(error))
            export = Export(subject) if failed.opaque else None
            if export and export.has_nan:
                subject = replace(subject, error=None, notes=notes)
            elif export and not export.has_failed_op:  # so it is a mistake in plain Python
                return
        else:
            return
        self.step = max(self.step, subject.step)
        self._report(subject, f"{type(error).__name__} is raised in step {subject.step}", failed=bool(subject.error))

    def _results_with_nan(self, failed: Call | None) -> list[Result]:
        """The last live tensor that holds NaN, which a check of arguments has most likely met."""
        values = list(tensors_in((failed.args, failed.kwargs)) if failed else self.tape.values.values())
        computed = [value for value in values if isinstance(value.source, Call)]
        for value in sorted(computed, key=lambda value: -value.source.order):  # type: ignore[union-attr]
            tensor = value()
            if tensor is not None and (failed or tensor.requires_grad) and health.badness(tensor) == "NaN":
                return [Result("", self.tape.read(tensor))]
        return []

    def _report(self, subject: Subject | None, what: str, failed: bool = False) -> None:
        self._last, self._is_fault = subject and replace(subject, step=min(subject.step, self.step)), True
        try:
            self.fault(what, failed)
        finally:
            self.release()

    def capture(self) -> Capture | None:
        with self.unseen():
            return self._capture()

    def _capture(self) -> Capture | None:
        if self._checking and not self._is_fault:
            return self._checking.capture(self._last, self.step)
        if self._last is None:
            raise ValueError("its loss is of a subclass of Tensor, or is part of a trace")
        subject = self._last.after_update() if self._has_updated and not self._is_fault else self._last
        export = Export(subject, self._optimizers)
        capture = export.capture(self._first_sizes)
        if self.is_compiled and export.draws:
            capture.model.notes.append("Compiled code is replayed as its Python, whose dropout may draw other masks.")
        if self._is_fault and (earlier := self._carried.origin_of(export.inputs)):
            capture, run = earlier, earlier.runs[0]
            made = f"in step {run.step}" if run.step else "before the loop"
            capture.model.notes.append(f"This NaN was made {made}, and reached the training in step {subject.step}.")
            run.step = run.step or subject.step
        elif self._is_fault:
            export.pin_operands(capture)
        if torch.distributed.is_available() and torch.distributed.is_initialized():
            capture.model.replica = f"rank {torch.distributed.get_rank()}"
            capture.model.notes.append("The gradients are this rank's own, before they are averaged with the others'.")
        return capture


def _largest(weight: Tensor) -> float:
    least, most = torch.aminmax(weight.detach())
    size = max(-least.item(), most.item())
    return size if math.isfinite(size) else 0.0
