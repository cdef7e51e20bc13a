"""From what the tape knows of some tensors to a model that computes them, and a run of it."""

import json
import subprocess
import tempfile
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from gdbg.capture import Capture, Model, Run, write_capture
from gdbg.program import program_path
from gdbg.pytorch import health, onnx_file, sites
from gdbg.pytorch.graph import Edge, Feed, Node, Place, to_array
from gdbg.pytorch.loop_faults import SampledWeight, unregistered_weights
from gdbg.pytorch.names import Names
from gdbg.pytorch.replay import Replay
from gdbg.pytorch.tape import Call, Input, Value, tensors_in

_MOST_NAMED = 5  # in a note


@dataclass
class Result:
    """A tensor that the model is to give."""

    name: str
    value: Value
    got: Tensor | None = None  # in the program


@dataclass
class Subject:
    """What a capture is about."""

    step: int
    results: list[Result]
    backward: Call | None = None  # the pass whose gradients are results too
    scale: Tensor | None = None  # of those gradients
    failed: Call | None = None
    error: str | None = None
    notes: list[str] = field(default_factory=list)

    def after_update(self) -> "Subject":
        """The weights are then no longer those that gave its results."""
        return replace(self, results=[replace(result, got=None) for result in self.results])


def _some(names: Sequence[str]) -> str:
    names = list(dict.fromkeys(names))
    return ", ".join(names[:_MOST_NAMED]) + (f" and {len(names) - _MOST_NAMED} more" if names[_MOST_NAMED:] else "")


def _new_name(name: str | None, taken: Collection[str]) -> str:
    return f"{name}.new" if name in taken else name or "result"


class Export:
    """Replays a subject in PyTorch, and holds the graph of that."""

    def __init__(self, subject: Subject, optimizers: Any = ()) -> None:
        self.subject, self._optimizers = subject, optimizers
        self.inputs: list[Tensor] = []  # the program's own, that the capture has copies of
        self.modules: list[torch.nn.Module] = []  # that were called; these three once there is a capture
        self.made_weights: dict[str, Tensor] = {}  # parameters that the graph initialises, and is not fed
        self._weights: dict[Feed, Input] = {}
        self._replay = replay = Replay()
        self._graph, self._memory = replay.tracer.graph, replay.tracer.memory
        last = subject.backward or subject.failed
        replay.tracer.looks_for_nan = bool(subject.failed and subject.failed.opaque)
        replay.run([result.value for result in subject.results], last)
        if replay.error and subject.error is None and not subject.failed:
            raise replay.error
        self.misused_nll_loss = replay.misused_nll_loss
        self.draws = any(feed.label and feed not in replay.tracer.fed_results for feed in self._graph.feeds)
        self._graph.place = Place(last.site if last else None)
        self._results = [self._memory.read(replay.tensor(result.value)) for result in subject.results]
        self.has_nan, self.has_failed_op = bool(replay.tracer.last_nan), bool(replay.tracer.failed)
        if replay.tracer.last_nan:
            self._results.append(replay.tracer.last_nan)
        elif subject.failed:
            given = [replay.tensor(value) for value in tensors_in((subject.failed.args, subject.failed.kwargs))]
            self._results += [replay.tracer.failed] if replay.tracer.failed else map(self._memory.read, given)
        self._graph.place = Place(self._graph.place.site, is_gradient=True)
        gradients = self._gradients() if subject.backward else {}
        self.has_bad_gradient = any(map(health.badness, gradients.values()))
        self._gradient_edges = {source: self._memory.read(tensor) for source, tensor in gradients.items()}
        if subject.scale is not None:
            scale = self._graph.feed(subject.scale, label="loss_scale")
            for source, edge in self._gradient_edges.items():
                unscaled = self._graph.op("Div", edge, self._graph.cast(scale, edge.dtype))
                unscaled.shape, self._gradient_edges[source] = edge.shape, unscaled

    def _gradients(self) -> dict[Input, Tensor]:
        replay, call = self._replay, self.subject.backward
        assert call
        if call.function is not torch.autograd.grad:
            return {source: copy.grad for source, copy in replay.inputs if copy.is_leaf and copy.grad is not None}
        wanted = [value.source for value in tensors_in(call.args[1])]
        given = [] if replay.error else replay.results(call)
        pairs = zip(wanted, given, strict=False) if len(wanted) == len(given) else ()
        return {source: gradient for source, gradient in pairs if isinstance(source, Input)}

    def capture(self, first_sizes: dict[int, float]) -> Capture:
        """`first_sizes` has the largest magnitude that each weight began with, by its id."""
        subject, graph = self.subject, self._graph
        outputs: list[Edge] = []
        for edge in [*self._results, *self._gradient_edges.values()]:
            if edge in outputs or edge.node is None:  # each needs a name of its own
                edge = graph.ops("Identity", [edge], [edge.dtype])[0]
                edge.shape = edge.node.inputs[0].shape
            outputs.append(edge)
        if not outputs:
            raise ValueError("it gives no tensor")
        gradients = dict(zip(self._gradient_edges, outputs[len(self._results) :], strict=True))
        nodes, feeds = graph.needed(outputs)
        names = self._name(nodes, feeds, outputs, gradients)
        weights = {feed: feed.source for feed in feeds if feed.source and feed.source.is_weight}
        weights = {f: s for f, s in weights.items() if isinstance(s.origin(), torch.nn.Parameter)} or weights

        self._weights, fed = weights, set(weights.values())
        self.made_weights = {
            edge.name.removesuffix(".grad"): weight
            for source, edge in gradients.items()
            if source not in fed and isinstance(weight := source.origin(), torch.nn.Parameter)
        }
        self.inputs = [feed.source.tensor for feed in feeds if feed.source]

        stacks: dict[int, str] = {}

        def properties(thing: Node | Feed) -> dict[str, str]:
            source = thing.source if isinstance(thing, Feed) else None
            site = source.site if source else thing.place.site
            if id(site) not in stacks:
                stacks[id(site)] = sites.traceback_text(site)
            return {"pkg.torch.onnx.stack_trace": stacks[id(site)]}

        model = Model(onnx_file.serialise(nodes, feeds, outputs, properties), "model.onnx")
        model.fetches = [edge.name for edge in outputs]
        if any(result.got is not None and health.badness(result.got) for result in subject.results):
            del model.fetches[len(self._results) :]  # the gradients of a bad loss would only distract from it
        model.loss = outputs[0].name if subject.results and subject.results[0].name == "loss" else None
        for feed, source in weights.items():
            entry: dict[str, Any] = {"name": feed.name, "value": feed.name}
            if source in gradients:
                entry["gradient"] = gradients[source].name
            if (size := first_sizes.get(id(source.origin()))) is not None:
                entry["first_largest"] = size
            model.parameters.append(entry)
        model.notes = [*subject.notes, *self._notes(feeds, names)]
        pairs = zip(outputs, subject.results if model.loss or not self._replay.lost else [], strict=False)
        recorded = {edge.name: to_array(result.got) for edge, result in pairs if result.got is not None}
        run = Run(subject.step, {feed.name: feed.array for feed in feeds}, recorded=recorded, error=subject.error)
        return Capture(model, {}, [run])

    def sampled_weights(self) -> list[SampledWeight]:
        """Those of the capture."""
        hidden, weights = unregistered_weights(self.modules), []
        for feed, source in self._weights.items():
            site = self._replay.detached.get(id(self._replay.copy_of(source)))
            line = sites.users_line(site) if site else None
            if (weight := source.origin()) is not None:
                weights.append(SampledWeight(feed.name, weight, feed.array, line, hidden.get(id(weight))))
        return weights

    def _name(self, nodes: list[Node], feeds: list[Feed], outputs: list[Edge], gradients: dict[Input, Edge]) -> Names:
        places = {id(node.place.site): node.place.site for node in nodes}
        called = {id(module): module for site in places.values() for module in sites.modules(site)}
        self.modules = list(called.values())
        sources = [feed.source for feed in feeds if feed.source]
        used = [(source.gradient_of or source.origin)() for source in sources]
        names = Names(called.values(), used, self._optimizers)
        for feed in feeds:
            names.give(feed, names.of_feed(feed))
        fed = {feed.source: feed.name for feed in feeds}
        for edge, result in zip(outputs, self.subject.results, strict=False):
            names.give(edge, result.name or _new_name(names.of_tensor(result.value), fed.values()))
        for source, edge in gradients.items():
            names.give(edge, f"{fed.get(source) or names.of_tensor(source.origin) or 'weight'}.grad")
        names.name_nodes(nodes)
        return names

    def _notes(self, feeds: list[Feed], names: Names) -> list[str]:
        notes = []
        unknown = self._replay.tracer.fed_results
        if ops := [f"{unknown[feed]} at {sites.users_line(feed.place.site)}" for feed in feeds if feed in unknown]:
            notes.append(f"The graph has no op for {_some(ops)}: what PyTorch computed there is fed.")
        births = self._replay.tracer.fed_births
        if born := next((feed for feed in feeds if feed in births), None):
            notes.append(f"{born.name} is no data: that op made its {births[born]} of finite operands.")
        if unseen := [
            f"{f.name} at {sites.users_line(f.source.site)}" for f in feeds if f.source and f.source.has_history
        ]:
            notes.append(
                f"gdbg did not see how {_some(unseen)} was computed, as in TorchScript, a torch.func transform or "
                "another thread: it is fed, and gradients stop there."
            )
        if lost := [feed.name for feed in feeds if feed.source in self._replay.lost]:
            notes.append(
                f"{_some(lost)} had changed before the capture: the later value is fed, with 0 for NaN and Inf."
            )
        return notes

    def pin_operands(self, capture: Capture) -> None:
        """Where only PyTorch's rounding gives the NaN, as in acos(1.0000001), feeds its operand for gdbg's."""
        births = [birth for birth in self._replay.tracer.births if birth.result.name]
        if not births or self.subject.error:
            return
        with tempfile.TemporaryDirectory(prefix="gdbg_") as folder:
            write_capture(Path(folder), replace(capture, runs=[replace(capture.runs[0], step=1)]))
            fetches = [word for birth in births for word in ("--fetch", birth.result.name)]
            command = [str(program_path()), "run", folder, "--batch", "--json", *fetches]
            answer = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
        fetched = json.loads(answer.stdout.splitlines()[-1]).get("fetches", []) if answer.returncode == 0 else []
        finite = {item["name"] for item in fetched if not any(item.get(key) for key in ("nan", "pos_inf", "neg_inf"))}
        pins: dict[str, np.ndarray] = {}
        for birth in births:
            if birth.result.name in finite:
                pins.update((edge.name, array) for edge, array in birth.operands.items() if edge.name)
        if pins:
            capture.runs[0].feeds = {**capture.runs[0].feeds, **pins}
            capture.model.notes.append(
                f"With gdbg's own rounding there is no NaN or Inf, so PyTorch's value of {_some(list(pins))} is fed: "
                "the fault turns on its last bits."
            )
