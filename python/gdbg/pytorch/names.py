"""Names a graph's tensors and nodes as the program would: by its variables, and by the paths of its modules."""

import collections
import re
import sys
import traceback
import weakref
from collections.abc import Iterable, Iterator, Sequence
from types import FrameType
from typing import Any

import torch
from torch.nn import Module

from gdbg.pytorch import sites
from gdbg.pytorch.graph import Edge, Feed, Node, Place
from gdbg.pytorch.ops import MOVES
from gdbg.watch import is_users_file

_MOST_ITEMS = 64  # of a list or a dict in which tensors are looked for
_WRAPPERS = re.compile(r"(^|\.)_orig_mod(?=\.|$)")  # which torch.compile puts round a module


def _frames() -> Iterator[FrameType]:
    """The user's own, innermost first. Those of an exception that has ended the program count too."""
    failed = [frame for frame, _ in traceback.walk_tb(getattr(sys, "last_traceback", None))][::-1]
    running = [frame for frame, _ in traceback.walk_stack(sys._getframe())]
    return (frame for frame in [*failed, *running] if is_users_file(frame.f_code.co_filename))


def _variables() -> Iterator[tuple[str, Any]]:
    scopes = [scope for frame in _frames() for scope in (frame.f_locals, frame.f_globals)]
    for scope in {id(scope): scope for scope in [*scopes, vars(sys.modules["__main__"])]}.values():
        for name, value in list(scope.items()):
            if name == "self":
                yield from list(getattr(value, "__dict__", {}).items())
            elif not name.startswith("_"):
                yield name, value
            if type(value) is dict and len(value) <= _MOST_ITEMS and not name.startswith("_"):
                yield from ((f"{name}.{key}", item) for key, item in list(value.items()) if isinstance(key, str | int))
            elif type(value) in (list, tuple) and len(value) <= _MOST_ITEMS and not name.startswith("_"):
                yield from ((f"{name}.{index}", item) for index, item in enumerate(value))


def _word(text: str) -> str:
    return re.sub(r"[^\w.]+", "_", text)


def _joined(*parts: str) -> str:
    return ".".join(filter(None, parts))


class Names:
    def __init__(self, called: Iterable[Module], used: Iterable[Any], optimizers: Iterable[Any] = ()) -> None:
        """`called` and `used` are the modules and the tensors that need names."""
        variables = [(_word(name), value) for name, value in _variables()]
        self._tensors: dict[int, str] = {}
        self._modules: dict[int, str] = {}
        roots = self._find_roots(variables, list(called), {id(tensor) for tensor in used})
        owners = {id(weight): root for _, root in reversed(roots) for weight in root.parameters()}
        for name, root in roots:
            prefix = "" if set(map(id, owners.values())) == {id(root)} else name
            for path, module in root.named_modules():
                self._modules.setdefault(id(module), _joined(prefix, _word(_WRAPPERS.sub("", path).lstrip("."))))
            for path, tensor in (*root.named_parameters(), *root.named_buffers()):
                self._tensors.setdefault(id(tensor), _joined(prefix, _word(_WRAPPERS.sub("", path).lstrip("."))))
        for name, value in sorted(variables, key=lambda variable: "." in variable[0]):
            if isinstance(value, torch.Tensor):
                self._tensors.setdefault(id(value), name)
        for optimizer in optimizers:
            for weight, state in optimizer.state.items():
                for key, slot in state.items() if isinstance(state, dict) else ():
                    self._tensors.setdefault(id(slot), _joined(self.of_tensor(weight) or "weight", _word(str(key))))
        self._taken: collections.Counter[str] = collections.Counter()

    @staticmethod
    def _find_roots(variables: list[tuple[str, Any]], called: list[Module], used: set[int]) -> list[tuple[str, Module]]:
        """The outermost modules that have a part in the step."""
        candidates = [(name, value) for name, value in variables if isinstance(value, Module)]
        candidates += [(type(module).__name__, module) for module in called]
        wanted, roots = used | {id(module) for module in called}, []
        covered: set[int] = set()
        for name, module in sorted(candidates, key=lambda pair: -sum(1 for _ in pair[1].modules())):
            parts = {id(part) for part in (*module.modules(), *module.parameters(), *module.buffers())}
            if (parts & wanted) - covered:
                roots.append((name, module))
                covered |= parts
        return roots

    def of_tensor(self, tensor: Any) -> str | None:
        tensor = tensor() if isinstance(tensor, weakref.ref) else tensor
        return None if tensor is None else self._tensors.get(id(tensor))

    def of_feed(self, feed: Feed) -> str:
        if feed.source is None:
            return f"{self._scope(feed.place)}/{feed.label or 'tensor'}"
        if feed.source.gradient_of is not None:
            return f"{self.of_tensor(feed.source.gradient_of) or 'weight'}.grad"
        return self.of_tensor(feed.source.origin) or ("weight" if feed.source.is_weight else "input")

    def unique(self, name: str) -> str:
        """Numbers the second of a name, and those after it."""
        numbered = name
        while self._taken[numbered]:
            numbered = f"{name}_{self._taken[name]}"
            self._taken[name] += 1
        self._taken[numbered] += 1
        return numbered

    def name_nodes(self, nodes: Sequence[Node]) -> None:
        """Forward nodes are "/module/path/Op". Those of the backward pass are "/gradients" + that + "_grad/Op"."""
        sizes = collections.Counter(
            node.place.call for node in nodes if node.op not in MOVES and node.outputs[0].dtype is not torch.int64
        )
        for node in nodes:
            place, forward = node.place, node.place.forward and node.place.forward.main
            scope = self._scope(place)
            if place.is_gradient:
                scope = f"/gradients{forward.name}_grad" if forward and forward.name else f"/gradients{scope}"
            elif place.function and sizes[place.call] > 1 and not _is_plain_layer(place):
                scope += f"/{_word(place.function.strip('_'))}"
            node.name = self.unique(f"{scope}/{node.op}")
            for slot, edge in enumerate(node.outputs):
                edge.name = edge.name or (node.name if slot == 0 else self.unique(f"{node.name}_output_{slot}"))

    def give(self, edge: Edge, name: str) -> None:
        edge.name = self.unique(name)

    def _scope(self, place: Place) -> str:
        path = next((self._modules[id(m)] for m in sites.modules(place.site) if id(m) in self._modules), "")
        return "".join(f"/{part}" for part in path.split(".") if part)


def _is_plain_layer(place: Place) -> bool:
    """Whether its module is one of PyTorch's own, whose name says what it calls."""
    module = next(iter(sites.modules(place.site)), None)
    return type(module).__module__.startswith("torch.nn.")
