"""Faults of the training loop, which the graph of a step cannot show: `check` reports them with its own."""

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
_LEAST_STALE = 3  # updates

Fault = dict[str, Any]  # as a capture has it


@dataclass
class SampledWeight:
    name: str
    tensor: "weakref.ref[Tensor]"
    value: np.ndarray
    detached_at: str | None  # the line that kept that step's gradient from it
    hidden_in: str | None  # the plain list or dict that holds it, as "Net.blocks"

    def is_unchanged(self) -> bool:
        tensor = self.tensor()
        return tensor is not None and np.array_equal(to_array(tensor), self.value)


@dataclass
class _Updates:
    """Of one optimizer, or by hand. One of its weights stands for all."""

    count: int = 0
    with_gradients: int = 0
    stale: int = 0
    weight: Tensor | None = None
    used: "tuple[weakref.ref[Tensor], int] | None" = None  # that weight's gradient and its version, until it is cleared
    is_added_to: bool = False
    given: dict[int, torch.Size] = field(default_factory=dict)  # the shapes of those that need a gradient, by id

    def holds_used_gradient(self) -> bool:
        if self.weight is None or self.used is None or (gradient := self.weight.grad) is None:
            return False
        if self.used[0]() is not gradient:
            return False
        return (self.is_added_to or gradient._version == self.used[1]) and _is_nonzero(gradient)

    def begin(self, weights: Sequence[Tensor], has_closure: bool) -> None:
        self.given |= {id(weight): weight.shape for weight in weights if weight.requires_grad}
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


def _fault(kind: str, weights: Sequence[SampledWeight], evidence: str, remedy: str, is_note: bool = False) -> Fault:
    """In the evidence, {} stands for the weights."""
    named = weights[0].name + (f" and {len(weights) - 1} more" if weights[1:] else "")
    evidence = evidence.replace("{}", named)
    return {"finding": kind, "tensor": weights[0].name, "evidence": evidence, "remedy": remedy, "is_note": is_note}


class LoopWatch:
    def __init__(self) -> None:
        self.weights: list[SampledWeight] = []  # of the first step that was captured
        self.in_models: set[int] = set()  # the ids of all parameters of the modules that that step called
        self._with_gradients: set[int] = set()  # by id, in any pass: a GAN detaches its generator in one of two
        self._updates: weakref.WeakKeyDictionary[torch.optim.Optimizer, _Updates] = weakref.WeakKeyDictionary()
        self._all_updates: list[_Updates] = []  # which outlast their optimizers
        self._by_hand = _Updates()
        self._stepping: _Updates | None = None

    def before_backward(self) -> None:
        for updates in (*self._updates.values(), self._by_hand):
            if not updates.holds_used_gradient():
                updates.used, updates.is_added_to = None, False

    def after_backward(self, weights: Iterable[Tensor], accumulates: bool) -> None:
        """`weights` have got gradients."""
        ids = set(map(id, weights))
        self._with_gradients |= ids
        for updates in (*self._updates.values(), self._by_hand):
            updates.is_added_to |= accumulates and updates.used is not None and id(updates.weight) in ids

    def before_optimizer(self, optimizer: torch.optim.Optimizer, has_closure: bool) -> None:
        if optimizer not in self._updates:
            self._updates[optimizer] = _Updates()
            self._all_updates.append(self._updates[optimizer])
        self._stepping = self._updates[optimizer]
        self._stepping.begin([weight for group in optimizer.param_groups for weight in group["params"]], has_closure)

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
        weights = [weight for weight in self.weights if weight.name in entries and weight.tensor() is not None]
        idle = []
        for weight in weights:
            if weight.is_unchanged():
                idle.append(weight)
            elif "gradient" not in entries[weight.name]:
                entries[weight.name]["learns_otherwise"] = True
        model.more["loop_faults"] = self._faults(weights, idle, steps)

    def _faults(self, weights: list[SampledWeight], idle: list[SampledWeight], steps: int) -> list[Fault]:
        wasted = [weight for weight in idle if id(weight.tensor()) in self._with_gradients]
        faults = [*self._detached(idle), *self._stale(weights), *self._cleared(wasted)]
        if self._all_updates:
            faults += self._not_given([weight for weight in wasted if not self._is_given(weight)])
        elif wasted and not self._by_hand.count and len(idle) == len(weights):
            evidence = f"In {steps} steps the gradients of {{}} are computed, and no optimizer takes a step."
            remedy = "Call optimizer.step() after the backward pass."
            faults.append(_fault("no_update", wasted, evidence, remedy, steps < _LEAST_STEPS))
        return faults

    def _is_given(self, weight: SampledWeight) -> bool:
        return any(id(weight.tensor()) in updates.given for updates in self._all_updates)

    def _detached(self, idle: list[SampledWeight]) -> Iterator[Fault]:
        cut = [w for w in idle if w.detached_at and id(w.tensor()) not in self._with_gradients and self._is_given(w)]
        if cut := [weight for weight in cut if weight.detached_at == cut[0].detached_at]:
            evidence = f"The optimizer was given {{}}, which the detach at {cut[0].detached_at} cuts off from the loss."
            remedy = "Take the detach out, or else take those weights off the optimizer's list."
            yield _fault("no_gradient", cut, evidence, remedy)

    def _stale(self, weights: list[SampledWeight]) -> Iterator[Fault]:
        for updates in self._all_updates or [self._by_hand]:
            own = [weight for weight in weights if id(weight.tensor()) in updates.given]
            if own and updates.stale >= _LEAST_STALE:
                evidence = (
                    f"In {updates.stale} of {updates.count} updates, the gradients of {{}} still hold those that the "
                    "update before has used."
                )
                clearing = "weight.grad.zero_()" if updates is self._by_hand else "optimizer.zero_grad()"
                yield _fault("stale_gradient", own, evidence, f"Call {clearing} after each update.")

    def _cleared(self, wasted: list[SampledWeight]) -> Iterator[Fault]:
        for updates in self._all_updates:
            own = [weight for weight in wasted if id(weight.tensor()) in updates.given]
            if own and updates.count >= _LEAST_STALE and not updates.with_gradients:
                evidence = f"In each of {updates.count} updates, the gradients of {{}} are missing or all 0."
                remedy = "See that the order is optimizer.zero_grad(), loss.backward(), optimizer.step()."
                yield _fault("no_update", own, evidence, remedy)

    def _not_given(self, weights: list[SampledWeight]) -> Iterator[Fault]:
        # Weights that were replaced after the optimizer was made: it has their like, which no model has any more.
        used = self._with_gradients | self.in_models | {id(weight.tensor()) for weight in self.weights}
        unused = {shape[1:] for each in self._all_updates for key, shape in each.given.items() if key not in used}
        replaced = [weight for weight in weights if weight.value.ndim > 1 and weight.value.shape[1:] in unused]
        evidence = "The gradients of {} are computed, but no optimizer has those weights"
        if hidden := [weight for weight in weights if weight.hidden_in]:
            evidence += f": parameters() does not look inside {hidden[0].hidden_in}."
            yield _fault("no_update", hidden, evidence, "Keep layers in an nn.ModuleList or an nn.ModuleDict.")
        elif replaced:
            evidence += ". One has others like them, which are no part of the model."
            yield _fault("no_update", replaced, evidence, "Make the optimizer once the model's layers are final.")
        elif weights:
            remedy = "Give them to the optimizer if they are to learn. If not, set requires_grad to False."
            yield _fault("no_update", weights, evidence + ".", remedy, is_note=True)
