"""What a kind of run is to a training loop: a step, a look at the loss, an assignment, or nothing."""

import functools
import re
from collections.abc import Collection, Sequence
from typing import Any

from tensorflow.python.framework import ops
from tensorflow.python.ops import gradients_util
from tensorflow.python.util import nest

from gdbg.tf1.census import VARIABLES, Census, variables_written
from gdbg.tf1.graphs import Op, Tensor, ancestors
from gdbg.tf1.split import Split
from gdbg.watch import Watch

_OPTIMIZER = re.compile(r"(Resource)?(Sparse)?Apply")
_GRADIENT_SCOPE = re.compile(r"(^|/)(gradients(_\d+)?|gradient_tape)/")
_CHECKS = ("Assert", "CheckNumerics", "CheckNumericsV2", "Print", "PrintV2", "Placeholder")
_LOOPS = ("Enter", "RefEnter", "While", "StatelessWhile")
_GRADIENTS_ALONE = "gradients"


def _gradients_of(graph: Any) -> list[tuple[list[Tensor], list[Op]]]:
    """For each call of tf.gradients on a graph's variables: the losses, and the ops that give their gradients."""
    if not hasattr(graph, "_gdbg_gradients"):
        graph._gdbg_gradients = []
    return graph._gdbg_gradients


def note_losses(watch: Watch) -> None:
    """From now on, learns from tf.gradients what is minimised, since a script need never fetch that."""
    original = gradients_util._GradientsHelper

    @functools.wraps(original)
    def differentiate(ys: Any, xs: Any, *arguments: Any, **keywords: Any) -> Any:
        gradients = original(ys, xs, *arguments, **keywords)
        with watch.guard("gdbg cannot tell what is minimised"):
            losses = [y for y in nest.flatten(ys) if hasattr(y, "value_index")]
            if losses and any(getattr(getattr(x, "op", None), "type", "") in VARIABLES for x in nest.flatten(xs)):
                made = [gradient.op for gradient in gradients if hasattr(gradient, "op")]
                _gradients_of(losses[0].graph).append((losses, made))
        return gradients

    gradients_util._GradientsHelper = differentiate


def _ops_in(graph: Any, collection: str, attribute: str) -> set[Op]:
    return {getattr(member, attribute, None) for member in graph.get_collection(collection)}


def _is_gradient(op: Op) -> bool:
    return bool(_OPTIMIZER.match(op.type) or _GRADIENT_SCOPE.search(op.name))


class Kind:
    """
    `written` has the variables that the run writes, and `is_recorded` says whether a replay has to repeat it. A step
    has ended when a run `touches` what an earlier run of it has, so a GAN's two updates are one step.
    """

    def __init__(self, census: Census, fetches: Sequence[Tensor], targets: Sequence[Op], fed: Collection[str]) -> None:
        graph = census.graph
        self._census, self._fetches, self._targets, self._fed = census, list(fetches), list(targets), fed
        self._needed = needed = set(ancestors([*(tensor.op for tensor in fetches), *targets], fed))
        writers = {op: written for op in needed if (written := variables_written(op))}
        self.written = frozenset().union(*writers.values())
        trained = self.written & _ops_in(graph, ops.GraphKeys.TRAINABLE_VARIABLES, "op")

        gradients = _gradients_of(graph)
        self._minimised = [y for losses, made in gradients if not needed.isdisjoint(made) for y in losses]
        known = {y.name for losses, _ in gradients for y in losses}
        self._fetched_losses = [tensor for tensor in fetches if tensor.name in known]

        self.touches: frozenset[Any] = frozenset()
        learns = bool(self._minimised) or any(map(_is_gradient, needed))
        updates = bool(trained) and not learns and self._is_update(writers)
        if learns or (updates and not gradients and not any(map(_is_gradient, graph.get_operations()))):
            applied = [written for op, written in writers.items() if _OPTIMIZER.match(op.type)]
            self.touches = trained or frozenset().union(*applied) or frozenset([_GRADIENTS_ALONE])
        if learns and not self.written and not self._minimised:  # a saliency map, say
            self.touches = frozenset()
        self.is_recorded = bool(self.touches or updates or self._fetched_losses)

    def _is_update(self, writers: Collection[Op]) -> bool:
        """Whether it computes variables from variables, as weight clipping does, and not as an initialiser may."""
        initializers = _ops_in(self._census.graph, ops.GraphKeys.GLOBAL_VARIABLES, "initializer")
        for writer in set(writers) - initializers:
            if writer.type not in ("Assign", "AssignVariableOp"):
                return True
            value = writer.inputs[1]
            if value.name not in self._fed and any(op.type in VARIABLES for op in ancestors([value.op], self._fed)):
                return True
        return False

    @functools.cached_property
    def losses(self) -> list[Tensor]:
        """The ones to check after each run."""
        losses = [*self._fetched_losses, *filter(self._comes_free, self._minimised)]
        if not losses and self.touches:  # the graph was imported, or the gradients are a tape's or the user's own
            losses = [tensor for tensor in self._fetches if tensor.dtype.is_floating and tensor.shape.rank in (0, None)]
        return [*{tensor.name: tensor for tensor in losses}.values()]

    def _comes_free(self, loss: Tensor) -> bool:
        """Whether fetching it too changes nothing: it takes no batch, draws no number and cannot fail a check."""
        if loss.name in self._fed:
            return False
        census = self._census
        census.learn([loss.op])
        more = [op for op in ancestors([loss.op], self._fed) if op not in self._needed]
        harmless = not any(
            census[op].foreign or census[op].draws or census[op].writes or op.type in (*_CHECKS, *VARIABLES)
            for op in more
        )
        return harmless and not census.guards_of(loss) and not census[loss.op].loop_depth

    @functools.cached_property
    def shown(self) -> list[Tensor]:
        """What a replay fetches. The run's other fetches are only computed there, since a NaN in those may be meant."""
        made = {op for _, each in _gradients_of(self._census.graph) for op in each}
        return [*self.losses, *(tensor for tensor in self._fetches if tensor.op in made)]

    @functools.cached_property
    def handed(self) -> list[tuple[Tensor, Tensor]]:
        """A float that a replay computes and a Python op or the like takes, and a tap that comes of it."""
        split, census = self.split, self._census
        ours = set(split.ours)
        return [
            (given, tap)
            for tap in split.taps
            for given in tap.op.inputs
            if given.dtype.is_floating and given.op in ours and given.op.inputs and given.name not in self._fed
            if not census.guards_of(given) and not census[given.op].loop_depth and not split.obstacle
        ]

    @functools.cached_property
    def can_be_watched(self) -> bool:
        """A debug watch would make a loop do its passes one at a time."""
        return not any(op.type in _LOOPS for op in self._needed)

    @functools.cached_property
    def split(self) -> Split:
        targets = [*self._targets, *(tensor.op for tensor in self._fetches)]
        return Split(self._census, self.shown, targets, self._fed, taps_masks=True)
