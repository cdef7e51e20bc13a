"""A step: a function that trains, bound to its variables."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gdbg.capture import Run, array_size
from gdbg.tf2.function_defs import Library
from gdbg.tf2.plan import Kind, Plan
from gdbg.tf_stacks import Frame

VALIDATION = "validation"  # the name of a step that Keras evaluates with


@dataclass(eq=False)
class Step:
    name: str
    plan: Plan
    library: Library
    graphs: Mapping[str, Any]  # FuncGraphs by function, for their stacks
    variables: dict[int, str]  # for each argument that is one, its name in the capture
    losses: dict[int, str] = field(default_factory=dict)  # the results that are losses, and their names
    returns_gradients: bool = False  # and leaves the update to other code
    constants: set[int] = field(default_factory=set)  # the arguments that may be constants of the user's code
    stacks: dict[str, list[Frame]] = field(default_factory=dict)  # of its nodes, where there is no FuncGraph

    @functools.cached_property
    def loss_taps(self) -> list[str]:
        return [key for tap in self.plan.all_taps() if tap.kind is Kind.LOSS for key in tap.tensors]

    @functools.cached_property
    def scales_loss(self) -> bool:
        return "IsFinite" in self.library.use(self.plan.function.signature.name).ops


@dataclass
class StepRun(Run):
    """One run of a step. Export fills in the fields of Run, once it has named the nodes."""

    source: Step | None = None
    arguments: dict[int, np.ndarray] = field(default_factory=dict)
    taps: dict[str, np.ndarray] = field(default_factory=dict)
    results: dict[int, np.ndarray] = field(default_factory=dict)
    shared: int = 0  # the bytes of its arguments that the run before holds already

    @property
    def size(self) -> int:
        arrays = (*self.arguments.values(), *self.taps.values(), *self.results.values())
        return super().size + sum(map(array_size, arrays)) - self.shared
