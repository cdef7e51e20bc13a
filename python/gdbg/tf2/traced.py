"""A function that the program has traced: whether it trains, where its steps are, and its copy with taps."""

import enum
import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import tensorflow as tf
from tensorflow.python.eager import context
from tensorflow.python.eager.polymorphic_function import atomic_function

from gdbg.tf2 import function_defs as defs
from gdbg.tf2.loop import Variable, components, unnamed
from gdbg.tf2.plan import Kind, Plan, Planner, can_be_fed, float_results, is_random, loss_results
from gdbg.tf2.taps import Rewriter, original_names
from gdbg.tf_stacks import function_graphs


class Role(enum.Enum):
    TRAINING = enum.auto()  # it takes a gradient, or updates weights, or both
    VALIDATION = enum.auto()
    OTHER = enum.auto()


@dataclass(eq=False)
class Place:
    """Where a step is: the whole function, or the body of a loop in it."""

    plan: Plan
    variables: dict[int, int]  # for each of its arguments that is a variable, which argument of the whole function
    values: dict[str, Any] = field(default_factory=dict)  # what the taps have handed over

    @functools.cached_property
    def fed(self) -> list[int]:
        return [at for at, argument in enumerate(self.plan.function.signature.input_arg) if can_be_fed(argument.type)]


class Listener(Protocol):
    def begin_inner(self, place: Place, arrays: Sequence[Any]) -> None: ...

    def end_inner(self) -> None: ...


class Traced:
    def __init__(self, atomic: Any, arguments: Sequence[Any]) -> None:
        self.graph = atomic._cached_graph
        self.name = atomic.name.decode()
        self.library = defs.Library()
        self.use = self.library.use(self.name)
        self.graphs = {self.name: self.graph, **dict(function_graphs(self.graph))}
        self.takes_gradient = any(hasattr(graph, "_gdbg_losses") for graph in self.graphs.values())
        self._weights = {at for at, variable in self.variables(arguments).items() if variable.trainable}
        self.updates = bool(self._weights & self.use.written) and not self._only_sets()
        self.role = Role.TRAINING if self.takes_gradient or self.updates else Role.OTHER
        self.whole: Place | None = None  # unless the steps are inside
        self.written_between: set[int] = set()  # the arguments that are written between steps inside
        self.losses: dict[int, str] = {}  # the results that are losses
        self.notes: list[str] = []
        self.listener: Listener | None = None
        self.tapped: str | None = None
        self._results: list[str] = []  # the keys of the taps that are further results

    def _only_sets(self) -> bool:
        """As an initialiser does, or a checkpoint."""
        ops = {op for op in self.use.ops if defs.uses_variables(op)}
        return "RestoreV2" in self.use.ops or ops <= {"AssignVariableOp", "VarIsInitializedOp"}

    def variables(self, arguments: Sequence[Any]) -> dict[int, Variable]:
        """By the index of the argument."""
        known = components(self.graph.variables)
        found = {at: known.get(arguments[at]._id) or unnamed(arguments[at]) for at in sorted(self.use.variables)}
        specs = tf.nest.flatten(self.graph.structured_input_signature)
        passes_weights = any(getattr(spec, "trainable", False) for spec in specs)
        for at, variable in found.items():
            variable.trainable |= passes_weights and at < len(arguments) - len(self.graph.captures)
            dtype = variable.dtype_and_shape[0]
            variable.trainable &= dtype.is_floating or dtype.is_complex
        return found

    def has_seeded_stream(self) -> bool:
        """Such a stream belongs to the function, and would start again in a copy of it."""
        nodes = (node for function in self.library.functions.values() for node in function.node_def)
        return any(is_random(n.op) and (defs.attribute(n, "seed").i or defs.attribute(n, "seed2").i) for n in nodes)

    def returns_loss(self) -> bool:
        return isinstance(self.graph.structured_outputs, Mapping) and "loss" in self.graph.structured_outputs

    def add_taps(self, every_result: bool) -> None:
        """With `every_result`, all floats that it returns are watched if none of them is known to be a loss."""
        planner, self._rewriter = Planner(self.library, self.graphs), Rewriter()
        binding = {at: at for at in self.use.variables}
        if self._loops(self.name, binding):
            function = self._bracket_steps(planner, self.name, binding, looped=False)
        else:
            self.whole = Place(planner.step(self.name), binding)
            self.losses = self._find_losses(every_result)
            losses = [tap for tap in self.whole.plan.all_taps() if tap.kind is Kind.LOSS]
            if len(losses) == len(self.losses) == 1:  # it is returned anyway
                losses[0].is_handed_over = False
            function, results = self._rewriter.tap(self.whole.plan, self.whole.values)
            self._results = [key for key, *_ in results]
        self.notes = planner.notes
        self.tapped = self._rewriter.register(function)

    def call(self, atomic: Any, arguments: Sequence[Any]) -> list[Any]:
        """Runs the copy in the original's place, and returns the flat results."""
        assert self.tapped is not None
        count = len(atomic.function_type.flat_outputs)
        if self.whole:
            self.whole.values.clear()
        with atomic_function.InterpolateRuntimeError(atomic):
            try:
                results = context.context().call_function(self.tapped.encode(), arguments, count + len(self._results))
            except tf.errors.OpError as error:
                error._message = original_names(error.message)
                raise
        results = results or []
        if self.whole and self.listener:  # these are the function's alone, and need no copy
            self.whole.values.update(zip(self._results, (tensor._numpy() for tensor in results[count:]), strict=True))
        return results[:count]

    def _find_losses(self, every_result: bool) -> dict[int, str]:
        if losses := loss_results(self.graph):
            return dict.fromkeys(losses, "loss")
        floats = float_results(self.graph)
        scalars = {at: name for at, (name, tensor) in floats.items() if tensor.shape.rank == 0}
        if len(floats) == len(scalars) == 1 and "IsFinite" not in self.use.ops:
            return dict.fromkeys(scalars, "loss")
        if self.takes_gradient or "IsFinite" in self.use.ops:
            return {}
        chosen = scalars if self.updates or not every_result else {at: name for at, (name, _) in floats.items()}
        return {at: f"result_{name}".rstrip("_") for at, name in chosen.items()}

    def _updaters(self, name: str, binding: Mapping[int, int]) -> list[Any]:
        """The nodes of a function that write weights. `binding` leads from its arguments to the whole function's."""
        written_by = self.library.use(name).written_by
        nodes = (node for node in self.library[name].node_def if node.name in written_by)
        return [node for node in nodes if any(binding.get(at) in self._weights for at in written_by[node.name])]

    def _updating_callees(self, name: str, node: Any, binding: Mapping[int, int]) -> dict[int, tuple[str, dict]]:
        handles, found = defs.handle_arguments(self.library[name]), {}
        for number, callee in enumerate(defs.callees(node)):
            given = enumerate(defs.passed(node, self.library[callee.name]))
            inner = {at: binding[handles[tensor]] for at, tensor in given if tensor and handles.get(tensor) in binding}
            if self._updaters(callee.name, inner):
                found[number] = callee.name, inner
        return found

    def _repeats(self, updaters: Sequence[Any]) -> bool:
        """Whether these are a Python loop round one call, which tracing has unrolled."""
        calls = [node for node in updaters if node.op in defs.CALLS and not defs.is_compiled(node)]
        return len(calls) == len(updaters) > 1 and len({node.attr["f"].func.name for node in calls}) == 1

    def _loops(self, name: str, binding: Mapping[int, int]) -> bool:
        """Whether a function updates weights only inside loops."""
        updaters = self._updaters(name, binding)
        if not updaters or defs.is_compiled(self.library[name]):
            return False
        return self._repeats(updaters) or all(
            node.op in defs.LOOPS
            or any(self._loops(*callee) for callee in self._updating_callees(name, node, binding).values())
            for node in updaters
        )

    def _bracket_steps(self, planner: Planner, name: str, binding: Mapping[int, int], looped: bool) -> Any:
        updaters, use = self._updaters(name, binding), self.library.use(name)
        # A loop over an iterator has its step in a branch, which the pass that finds no element does not take.
        gated = "OptionalHasValue" in use.ops and all(node.op in ("If", "StatelessIf") for node in updaters)
        gated &= len(updaters) == len(use.written_by)
        if looped and not gated and not self._loops(name, binding):
            return self._bracket(Place(planner.step(name), {at: binding[at] for at in use.variables}))
        function, inside = defs.copy(self.library[name]), {node.name for node in updaters}
        for node in [node for node in function.node_def if node.name in use.written_by]:
            if node.name not in inside:
                self.written_between |= {binding[at] for at in use.written_by[node.name]}
                continue
            again = looped or node.op in defs.LOOPS or self._repeats(updaters)
            for number, callee in self._updating_callees(name, node, binding).items():
                self._rewriter.redirect_call(function, node, number, self._bracket_steps(planner, *callee, again))
        return function

    def _bracket(self, place: Place) -> Any:
        def begin(*arrays: Any) -> None:
            place.values.clear()
            if self.listener:
                self.listener.begin_inner(place, arrays)

        def end() -> None:
            if self.listener:
                self.listener.end_inner()

        function, _ = self._rewriter.tap(place.plan, place.values)
        self._rewriter.bracket(function, begin, end)
        return function
