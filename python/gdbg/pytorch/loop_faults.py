"""Faults of the training loop, which the graph of a step cannot show: `check` reports them with its own.

A weight that has changed learns in some way, so most rules look only at those that end as they began.
"""

import weakref
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from gdbg.capture import Model
from gdbg.pytorch.graph import to_array

_LEAST_STEPS = 20  # without an update; fewer may be one long accumulation
_LEAST_UPDATES = 3

Fault = dict[str, Any]  # as a capture has it


@dataclass
class SampledWeight:
    name: str
    tensor: Tensor  # held, since the program may have let go of its model by the time that it is judged
    value: np.ndarray
    detached_at: str | None  # the line that kept that step's gradient from it
    hidden_in: str | None  # the plain list or dict that holds it, as "Net.blocks"

    def is_unchanged(self) -> bool:
        return np.array_equal(to_array(self.tensor), self.value)


@dataclass
class _Updates:
    """Of one optimizer, or by hand. One of its weights stands for all."""

    count: int = 0
    with_gradients: int = 0
    stale: int = 0
    weight: Tensor | None = None
    used: "tuple[weakref.ref[Tensor], int] | None" = None  # that weight's gradient and its version, until it is cleared
    is_added_to: bool = False
    given: dict[int, Tensor] = field(default_factory=dict)  # the weights that need a gradient, by id

    def holds_used_gradient(self) -> bool:
        if self.weight is None or self.used is None:
            return False
        gradient = self.used[0]()
        if gradient is None or gradient is not self.weight.grad:
            return False
        return (self.is_added_to or gradient._version == self.used[1]) and _is_nonzero(gradient)

    def begin(self, weights: Sequence[Tensor], has_closure: bool) -> None:
        self.given |= {id(weight): weight for weight in weights if weight.requires_grad}
        self.count += 1
        self.stale += self.is_added_to and not has_closure and self.holds_used_gradient()
        self.weight = next((weight for weight in weights if _is_nonzero(weight.grad)), None)
        self.with_gradients += has_closure or self.weight is not None

    def end(self) -> None:
        gradient = None if self.weight is None else self.weight.grad
        self.used = None if gradient is None else (weakref.ref(gradient), gradient._version)
        self.is_added_to = False


def _is_nonzero(gradient: Tensor | None) -> bool:
    return gradient is not None and bool((gradient._values() if gradient.is_sparse else gradient).any())


def unregistered_weights(modules: Iterable[nn.Module]) -> dict[int, str]:
    """By id, those that `parameters()` leaves out, and the attribute that holds each."""
    found: dict[int, str] = {}
    for module in modules:
        registered = set(map(id, module.parameters()))
        for name, value in vars(module).items():
            items = value.values() if isinstance(value, dict) else value if isinstance(value, list | tuple) else ()
            for item in items:
                weights = item.parameters() if isinstance(item, nn.Module) else [item] * isinstance(item, nn.Parameter)
                found |= {id(w): f"{type(module).__name__}.{name}" for w in weights if id(w) not in registered}
    return found


def fault(kind: str, tensor: str, evidence: str, remedy: str, is_note: bool = False) -> Fault:
    return {"finding": kind, "tensor": tensor, "evidence": evidence, "remedy": remedy, "is_note": is_note}


def _named(names: Sequence[str]) -> str:
    return names[0] + (f" and {len(names) - 1} more" if names[1:] else "")


def _fault_of_weights(
    kind: str, weights: Sequence[SampledWeight], evidence: str, remedy: str, is_note: bool = False
) -> Fault:
    """In the evidence, {} stands for the weights."""
    names = [weight.name for weight in weights]
    return fault(kind, names[0], evidence.replace("{}", _named(names)), remedy, is_note)


class LoopWatch:
    def __init__(self) -> None:
        self.weights: list[SampledWeight] = []  # of the first step that was captured
        self._in_models: dict[int, str] = {}  # by id, the names of all parameters of the modules that it called
        self._with_gradients: set[int] = set()  # by id, in any pass: a GAN detaches its generator in one of two
        self._with_nonzero: set[int] = set()
        self._updates: weakref.WeakKeyDictionary[torch.optim.Optimizer, _Updates] = weakref.WeakKeyDictionary()
        self._all_updates: list[_Updates] = []  # which outlast their optimizers
        self._given: dict[int, Tensor] = {}  # to any of those
        self._made: list[dict[str, Tensor]] = []
        self._by_hand = _Updates()
        self._stepping: _Updates | None = None

    def start(self, weights: list[SampledWeight], modules: Iterable[nn.Module]) -> None:
        self.weights = weights
        for name, parameter in (pair for module in modules for pair in module.named_parameters()):
            self._in_models[id(parameter)] = max(name, self._in_models.get(id(parameter), ""), key=len)

    def note_made(self, made: dict[str, Tensor]) -> None:
        """The parameters that a step has itself initialised, by name."""
        if made:
            self._made.append(made)

    def before_backward(self) -> None:
        for updates in (*self._updates.values(), self._by_hand):
            if not updates.holds_used_gradient():
                updates.used, updates.is_added_to = None, False

    def after_backward(self, gradients: Sequence[tuple[Tensor, Tensor]], accumulates: bool) -> None:
        """Takes each weight that has got a gradient, with that."""
        ids = {id(weight) for weight, _ in gradients}
        self._with_gradients |= ids
        self._with_nonzero |= {id(w) for w, g in gradients if id(w) not in self._with_nonzero and _is_nonzero(g)}
        for updates in (*self._updates.values(), self._by_hand):
            updates.is_added_to |= accumulates and updates.used is not None and id(updates.weight) in ids

    def before_optimizer(self, optimizer: torch.optim.Optimizer, has_closure: bool) -> None:
        if optimizer not in self._updates:
            self._updates[optimizer] = _Updates()
            self._all_updates.append(self._updates[optimizer])
        self._stepping = self._updates[optimizer]
        self._stepping.begin([weight for group in optimizer.param_groups for weight in group["params"]], has_closure)
        self._given |= self._stepping.given

    def after_optimizer(self) -> None:
        if self._stepping:
            self._stepping.end()
        self._stepping = None

    def before_update_by_hand(self, weights: Sequence[Tensor]) -> None:
        self._by_hand.begin(weights, has_closure=False)
        self._by_hand.end()

    def describe(self, model: Model, steps: int) -> None:
        """Adds what it has seen to a capture's model."""
        entries = {entry["value"]: entry for entry in model.parameters}
        weights = [weight for weight in self.weights if weight.name in entries]
        idle = []
        for weight in weights:
            if weight.is_unchanged():
                idle.append(weight)
            elif "gradient" not in entries[weight.name]:
                entries[weight.name]["learns_otherwise"] = True
        faults = self._faults(weights, idle, steps)
        if model.loss:
            faults += [*self._unreached(model.loss), *self._made_afresh(model.loss)]
        model.more["loop_faults"] = faults

    def _faults(self, weights: list[SampledWeight], idle: list[SampledWeight], steps: int) -> list[Fault]:
        wasted = [weight for weight in idle if id(weight.tensor) in self._with_gradients]
        faults = [*self._detached(idle), *self._stale(weights), *self._cleared(wasted)]
        if self._all_updates:
            faults += self._not_given([weight for weight in wasted if not self._is_given(weight)])
        elif wasted and not self._by_hand.count and len(idle) == len(weights):
            evidence = f"In {steps} steps the gradients of {{}} are computed, and no optimizer takes a step."
            remedy = "Call optimizer.step() after the backward pass."
            faults.append(_fault_of_weights("no_update", wasted, evidence, remedy, steps < _LEAST_STEPS))
        return faults

    def _is_given(self, weight: SampledWeight) -> bool:
        return id(weight.tensor) in self._given

    def _detached(self, idle: list[SampledWeight]) -> Iterator[Fault]:
        cut = [w for w in idle if w.detached_at and id(w.tensor) not in self._with_gradients and self._is_given(w)]
        if cut := [weight for weight in cut if weight.detached_at == cut[0].detached_at]:
            evidence = f"The optimizer was given {{}}, which the detach at {cut[0].detached_at} cuts off from the loss."
            remedy = "Take the detach out, or else take those weights off the optimizer's list."
            yield _fault_of_weights("no_gradient", cut, evidence, remedy)

    def _unreached(self, loss: str) -> Iterator[Fault]:
        """The weights that the graph lacks, since the loss has lost its history or never used them."""
        sampled = {id(weight.tensor) for weight in self.weights}
        given = self._given
        if sum(updates.count for updates in self._all_updates) < _LEAST_UPDATES:
            return
        outside = self._in_models.keys() - self._with_gradients - sampled
        advice = "for a detach, an item(), a NumPy array, a new tensor or an argmax on the way to the loss."
        if given and self._with_gradients.isdisjoint(given) and sampled.isdisjoint(given):
            evidence = f"No backward pass reaches any of the {len(given)} weights that the optimizer has."
            yield fault("no_gradient", loss, evidence, f"Look {advice}")
        elif lost := [key for key in given if key in outside]:
            evidence = f"The optimizer has {_named([self._in_models[key] for key in lost])}, which no gradient reaches."
            yield fault("no_gradient", loss, evidence, f"If the loss should use them, look {advice}", is_note=True)

    def _made_afresh(self, loss: str) -> Iterator[Fault]:
        in_vain = [[name for name, weight in made.items() if id(weight) not in self._given] for made in self._made]
        if self._all_updates and len(in_vain) >= _LEAST_UPDATES and all(in_vain):
            evidence = f"Some weights are made afresh in each step, so no optimizer has them: {_named(in_vain[0])}."
            yield fault("no_update", loss, evidence, "Make layers once, in __init__, and not in forward.")

    def _stale(self, weights: list[SampledWeight]) -> Iterator[Fault]:
        for updates in self._all_updates or [self._by_hand]:
            own = [weight for weight in weights if id(weight.tensor) in updates.given]
            if own and updates.stale >= _LEAST_UPDATES:
                evidence = (
                    f"In {updates.stale} of {updates.count} updates, the gradients of {{}} still hold those that the "
                    "update before has used."
                )
                clearing = "weight.grad.zero_()" if updates is self._by_hand else "optimizer.zero_grad()"
                yield _fault_of_weights("stale_gradient", own, evidence, f"Call {clearing} after each update.")

    def _cleared(self, wasted: list[SampledWeight]) -> Iterator[Fault]:
        for updates in self._all_updates:
            own = [w for w in wasted if id(w.tensor) in updates.given and id(w.tensor) in self._with_nonzero]
            if own and updates.count >= _LEAST_UPDATES and not updates.with_gradients:
                evidence = f"In each of {updates.count} updates, the gradients of {{}} have been cleared."
                remedy = "See that the order is optimizer.zero_grad(), loss.backward(), optimizer.step()."
                yield _fault_of_weights("no_update", own, evidence, remedy)

    def _not_given(self, weights: list[SampledWeight]) -> Iterator[Fault]:
        # Weights that were replaced after the optimizer was made: it has their like, which no model has any more.
        used = self._with_gradients | self._in_models.keys() | {id(weight.tensor) for weight in self.weights}
        unused = {w.shape[1:] for key, w in self._given.items() if key not in used}
        replaced = [weight for weight in weights if weight.value.ndim > 1 and weight.value.shape[1:] in unused]
        evidence = "The gradients of {} are computed, but no optimizer has those weights"
        if hidden := [weight for weight in weights if weight.hidden_in]:
            evidence += f": parameters() does not look inside {hidden[0].hidden_in}."
            remedy = "Keep layers in an nn.ModuleList or an nn.ModuleDict."
            yield _fault_of_weights("no_update", hidden, evidence, remedy)
        elif replaced:
            evidence += ". One has others like them, which are no part of the model."
            remedy = "Make the optimizer once the model's layers are final."
            yield _fault_of_weights("no_update", replaced, evidence, remedy)
        elif weights:
            remedy = "Give them to the optimizer if they are to learn. If not, set requires_grad to False."
            yield _fault_of_weights("no_update", weights, evidence + ".", remedy, is_note=True)
