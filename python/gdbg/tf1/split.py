"""Divides one kind of run between TensorFlow and gdbg."""

from collections.abc import Callable, Collection, Mapping, Sequence

import numpy as np

from gdbg.tf1.census import VARIABLES, Census, is_handle
from gdbg.tf1.graphs import Op, Tensor, ancestors

Feeds = Mapping[str, np.ndarray]
Evaluate = Callable[[Sequence[Tensor], Feeds], Sequence[np.ndarray]]  # one run in TensorFlow


class Split:
    """
    `needed` has the ops that TensorFlow alone would run. Of them gdbg runs `ours`, given `taps`, which are outputs of
    TensorFlow's `foreign` ops, and the program's feeds that are in `fed`. If that cannot be, `obstacle` says why.

    With `taps_masks`, dropout's booleans are tapped in the place of the floats that it draws, being a quarter the size.
    """

    def __init__(
        self,
        census: Census,
        fetches: Sequence[Tensor],
        targets: Sequence[Op],
        fed: Collection[str],
        taps_masks: bool = False,
    ) -> None:
        self.census, self._given = census, fed
        roots = [*(tensor.op for tensor in fetches), *targets]
        self.needed = ancestors(roots, fed)
        census.learn(self.needed)
        self._writers = [op for op in self.needed if census[op].writes]
        self.written = frozenset().union(*(census[op].writes for op in self._writers))
        self._unsure = {op for op in self.needed if census[op].foreign and not self._can_foresee(op)}
        self._masks = set(filter(self._is_mask, self.needed)) if taps_masks else set()
        self.foreign = [op for op in self.needed if self._is_tensorflows(op)]
        self.foreign_writes = any(census[op].writes for op in ancestors(self.foreign, fed))  # on the way to them

        self.ours = ancestors(roots, fed, self._is_tensorflows)
        self.targets = [op for op in targets if not self._is_tensorflows(op)]
        if self.foreign:
            self.targets += self._find_stranded(set(self.ours))
            self.ours = ancestors([*roots, *self.targets], fed, self._is_tensorflows)

        inputs = {tensor.name: tensor for op in self.ours for tensor in op.inputs}
        self.fed = [name for name in inputs if name in fed]
        self.taps = [each for name, each in inputs.items() if name not in fed and self._is_tensorflows(each.op)]
        self.variables = [op for op in self.ours if op.type in VARIABLES]
        self.redrawn = [op for op in self.ours if census[op].draws]  # whose random numbers cannot be fetched
        self.obstacle = self._find_obstacle([*fetches, *(inputs[name] for name in self.fed)])

    def live_taps(self, feeds: Feeds, evaluate: Evaluate) -> list[Tensor]:
        """The taps, less those in a branch that this run will not take: to fetch one of those is an error."""
        known: dict[str, bool] = {}

        def is_live(tensor: Tensor) -> bool:
            return all(holds(*guard) for guard in self.census.guards_of(tensor))

        def holds(name: str, wanted: bool) -> bool:
            predicate = self.census.graph.get_tensor_by_name(name)
            if name not in known and is_live(predicate):
                while predicate.name not in feeds and predicate.op.type == "Identity":
                    predicate = predicate.op.inputs[0]
                known[name] = bool(
                    feeds[predicate.name] if predicate.name in feeds else evaluate([predicate], feeds)[0]
                )
            return known.get(name) == wanted

        return [*filter(is_live, self.taps)]

    def is_drawn(self, tap: Tensor) -> bool:
        """Whether a replay that is not fed it can draw another."""
        return self.census[tap.op].draws or tap.op in self._masks

    def _is_tensorflows(self, op: Op) -> bool:
        facts = self.census[op]
        return op in self._masks or (facts.foreign and not (facts.draws and op in self._unsure))

    def _is_mask(self, op: Op) -> bool:
        """Whether it compares a constant with a draw that has no other use, and runs whenever the draw does."""
        if op.type != "GreaterEqual" or op.control_inputs or any(each.name in self._given for each in op.inputs):
            return False
        draw, rate = op.inputs
        if draw.op.type != "RandomUniform" or rate.op.type != "Const" or len(draw.consumers()) != 1:
            return False
        facts = self.census[draw.op]
        return facts.foreign and draw.op not in self._unsure and facts.guards == self.census[op].guards

    def _can_foresee(self, op: Op) -> bool:
        """Whether it can be told before the run, and with no effect on anything, whether the op will run."""
        for name, _ in self.census[op].guards:
            predicate = self.census.graph.get_tensor_by_name(name)
            before = [] if name in self._given else ancestors([predicate.op], self._given)
            if any(self.census[each].foreign or self.census[each].draws or self.census[each].writes for each in before):
                return False
            racing = [writer for writer in self._writers if not self.census[writer].writes.isdisjoint(before)]
            if any(predicate.op not in ancestors([writer], self._given) for writer in racing):
                return False
        return True

    def _find_stranded(self, reached: set[Op]) -> list[Op]:
        """The work that leads only into TensorFlow's ops: what writes a variable, or computes from the data."""
        from_data: set[Op] = set()
        for op in self.needed:
            if any(each.name in self._given or each.op in from_data for each in op.inputs) or self._is_tensorflows(op):
                from_data.add(op)
        takers = [op for op in self.foreign if not self.census[op].draws and op not in self._masks]
        handed = [each for op in takers for each in op.inputs if not is_handle(each)]
        candidates = [
            *self._writers,
            *(each.op for each in handed if each.name not in self._given and each.op in from_data),
        ]
        return [
            op
            for op in dict.fromkeys(candidates)
            if op not in reached and not self.census[op].foreign and not self.census[op].loop_depth
        ]

    def _find_obstacle(self, passed: Sequence[Tensor]) -> str | None:
        for op in self.foreign:
            facts = self.census[op]
            if op.type in ("Enter", "RefEnter", "Switch", "RefSwitch"):  # a handle, on its way to the op to name
                continue
            if facts.loop_depth or op in self._unsure:
                place = "a loop" if facts.loop_depth else "a branch that cannot be foreseen"
                return f"{op.name} ({op.type}) needs TensorFlow, and is inside {place}"
            if facts.writes:
                return f"{op.name} ({op.type}) needs TensorFlow, and writes variables"
        for tensor in [*passed, *self.taps]:
            if is_handle(tensor):
                return f"{tensor.name} is a {tensor.dtype.name}, which cannot leave TensorFlow"
        return None
