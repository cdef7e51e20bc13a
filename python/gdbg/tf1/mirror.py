"""gdbg's copy of a session's graph and variables, in which the debugged runs are done."""

import sys
import tempfile
import threading
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from gdbg import library
from gdbg.errors import Error
from gdbg.library import Action, NativeSession, Request, Ui
from gdbg.tf1.census import VARIABLES, Census, is_handle
from gdbg.tf1.graphs import Op, Tensor, add_stacks_of, graph_def_of
from gdbg.tf1.sessions import Variables
from gdbg.tf1.split import Split

_MOST_SPLITS = 1000
_FUNCTION_CALLERS = ("While", "StatelessWhile", "If", "StatelessIf", "Case", "StatelessCase")


def say(text: str) -> None:
    print(f"gdbg: {text}", file=sys.stderr, flush=True)


def _same(a: np.ndarray, b: np.ndarray) -> bool:
    return a.shape == b.shape and (np.array_equal(a, b) if a.dtype == object else a.tobytes() == b.tobytes())


def to_array(value: library.Tensor, tensor: Tensor) -> np.ndarray:
    return value.array(tensor.dtype.base_dtype.as_numpy_dtype)


class Mirror:
    """Hold `lock` to use it. Only `close` may come from anywhere."""

    def __init__(self, graph: Any, ui: Ui, dump_root: Path | None, **options: Any) -> None:
        self.graph, self.lock = graph, threading.RLock()
        self.variables = Variables()
        self.choice: tuple[Action, Sequence[str | None]] = Action.DEBUG, ()  # for the next run
        self._ui, self._dump_root, self._options = ui, dump_root, options
        self._filters: dict[str, Any] = {}
        self._open(dump_root)

    def _open(self, dump_root: Path | None) -> None:
        self.native = NativeSession(b"", prints=self._ui == Ui.NONE)
        self.native.wrap(self._ui, lambda: self.choice, dump_root=dump_root, **self._options)
        for name, test in self._filters.items():
            self.native.add_filter(name, test)
        self._census = Census(self.graph)
        self._op_count = 0
        self._callers: dict[Op, Any] = {}  # with their NodeDefs as they were copied
        self._splits: dict[Any, Split] = {}
        self._held: dict[Op, tuple[library.Tensor, np.ndarray] | None] = {}  # each variable as both sides last had it

    def close(self) -> None:
        self.native.close()

    def add_filter(self, name: str, test: str | Callable[[str, str, int, np.ndarray], Any]) -> None:
        self.native.add_filter(name, test)
        self._filters[name] = test

    def split(self, fetches: Sequence[Tensor], targets: Sequence[Op], fed: Collection[str]) -> Split:
        if self.graph.num_operations() != self._op_count:
            self._follow_growth()
        key = (*(each.name for each in fetches),), (*targets,), frozenset(fed)
        if key not in self._splits:
            if len(self._splits) == _MOST_SPLITS:
                self._splits.clear()
            self._splits[key] = Split(self._census, fetches, targets, key[2])
        return self._splits[key]

    def _follow_growth(self) -> None:
        if any(op.node_def != copied for op, copied in self._callers.items()):
            say("tf.gradients has rewritten a loop or a cond, so the debugger starts anew, at run 1.")
            self.native.close()
            taken = self._dump_root is not None and self._dump_root.exists() and any(self._dump_root.iterdir())
            self._open(Path(tempfile.mkdtemp(dir=self._dump_root)) if taken else self._dump_root)
        ops = self.graph.get_operations()[self._op_count :]
        self._census.learn(ops)
        graph_def = graph_def_of(self.graph, ops, self._census.is_foreign, needs_value=lambda _: True)
        add_stacks_of(graph_def, self.graph, ops)
        self.native.extend(graph_def.SerializeToString())
        self._op_count += len(ops)
        self._callers.update((op, op.node_def) for op in ops if op.type in _FUNCTION_CALLERS)
        self._held.update((op, None) for op in ops if op.type in VARIABLES and not self._census.is_foreign(op))

    def request(self, split: Split, fetches: Iterable[Tensor], feeds: Mapping[str, np.ndarray]) -> Request:
        tensors = {name: self.graph.get_tensor_by_name(name) for name in feeds}
        values = {name: library.Tensor.of(feeds[name]) for name, tensor in tensors.items() if not is_handle(tensor)}
        targets = [op.name for op in split.targets]
        return Request(values, [each.name for each in fetches], targets, thread=threading.current_thread().name)

    def take_variables(self, values: Mapping[str, np.ndarray]) -> None:
        """Those that have not changed are left alone, so that the history need not hold them again."""
        for name, value in values.items():
            op = self.graph.get_operation_by_name(name)
            held = self._held[op]
            if held is None or not _same(held[1], value):
                tensor = library.Tensor.of(value)
                self.native.set_variable(name, tensor)
                self._held[op] = tensor, value

    def changed_variables(self) -> dict[Op, np.ndarray]:
        """Since the last call, by a run or by the user at the prompt."""
        changed = {}
        for op, held in self._held.items():
            tensor = self.native.get_variable(op.name)
            if tensor is None or (held and held[0].handle == tensor.handle):
                continue
            value = tensor.array(op.get_attr("dtype").as_numpy_dtype)
            if not (held and _same(held[1], value)):  # a replay makes the same values anew
                changed[op] = value
            self._held[op] = tensor, value
        return changed

    def give_back_variables(self, sess: Any) -> None:
        try:
            changed = self.changed_variables()
        except Error as error:
            if error.code == "FailedPrecondition":  # it has been closed, and the run cancelled
                return
            raise
        self.variables.write(sess, changed)
