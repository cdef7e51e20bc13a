"""Rewrites a function so that it hands over the tensors that its plan names, and computes all else as before.

A PyFunc node takes each of them to Python as soon as it exists, so that a step which fails still leaves its batch. XLA
cannot compile that, and there they become further results of the function.
"""

import itertools
import re
import weakref
from collections.abc import Callable, Sequence
from typing import Any

from tensorflow.python.eager import context
from tensorflow.python.ops import script_ops

from gdbg.tf2 import function_defs as defs
from gdbg.tf2.plan import Kind, Plan, can_be_fed

Handed = list[tuple[str, str, int]]  # key, tensor and DataType

_STATEFUL = {
    "PartitionedCall": "StatefulPartitionedCall",
    "StatelessIf": "If",
    "StatelessCase": "Case",
    "StatelessWhile": "While",
}
_numbers = itertools.count()


def original_names(text: str) -> str:
    """For TensorFlow's messages."""
    return re.sub(r"_gdbg\d+", "", text)


class Rewriter:
    """The functions that it makes live as long as it does."""

    def __init__(self) -> None:
        self._callbacks: list[Any] = []  # TensorFlow holds them weakly
        self._names: list[str] = []
        weakref.finalize(self, _remove_functions, self._names).atexit = False

    def register(self, function: Any) -> str:
        name = function.signature.name = f"{function.signature.name}_gdbg{next(_numbers)}"
        context.context().add_function_def(function)
        self._names.append(name)
        return name

    def redirect_call(self, caller: Any, node: Any, number: int, function: Any) -> None:
        """Has a node of `caller` run a rewritten function as its callee of that number."""
        defs.callees(node)[number].name = self.register(function)
        if function.signature.is_stateful and not node.op.endswith("Dataset"):
            node.op = _STATEFUL.get(node.op, node.op)
            if node.name not in caller.control_ret.values():
                defs.must_run(caller, node.name)

    def tap(self, plan: Plan, values: dict[str, Any]) -> tuple[Any, Handed]:
        """Returns a function that puts its taps into `values`, all but those that it has as further results."""
        function = defs.copy(plan.function)
        results = self._tap_callees(function, plan, values)
        for tap in [tap for tap in plan.taps if tap.is_handed_over]:
            handed = [(key, tensor, dtype) for key, (tensor, dtype) in tap.tensors.items()]
            if plan.compiled:
                results += handed
            else:
                self._hand_over(function, handed, values, first=tap.kind is Kind.DATA)
        if plan.compiled:
            for _, tensor, dtype in results:
                defs.add_result(function, tensor, dtype)
            return function, results
        if results:
            self._hand_over(function, results, values, first=False)
        return function, []

    def _tap_callees(self, function: Any, plan: Plan, values: dict[str, Any]) -> Handed:
        results: Handed = []
        for node in [node for node in function.node_def if node.name in plan.inner]:
            for number, inner in enumerate(plan.inner[node.name]):
                if any(tap.is_handed_over for tap in inner.all_taps()):
                    callee, handed = self.tap(inner, values)
                    self.redirect_call(function, node, number, callee)
                    if handed:
                        tensors = defs.add_call_results(node, [dtype for *_, dtype in handed])
                        results += [(key, new, dtype) for (key, _, dtype), new in zip(handed, tensors, strict=True)]
        return results

    def bracket(self, function: Any, begin: Callable[..., None], end: Callable[[], None]) -> None:
        """For a step inside a loop: `begin` gets the arguments that can be fed before it does anything else."""
        last = [f"^{name}" for name in function.control_ret.values()]
        starters = [node for node in function.node_def if defs.op_def(node.op).is_stateful]
        signature = function.signature
        fed = [(argument.name, argument.type) for argument in signature.input_arg if can_be_fed(argument.type)]
        first = self._call_python(function, begin, fed, [])
        for node in starters:
            node.input.append(f"^{first}")
        final = self._call_python(function, end, [], [*last, f"^{first}"])
        for result in [result for result in signature.output_arg if can_be_fed(result.type)][:1]:
            # The next pass of the loop waits for this.
            defs.add_node(
                function, f"{final}/wait", "Identity", [function.ret[result.name], f"^{final}"], T=result.type
            )
            function.ret[result.name] = f"{final}/wait:output:0"

    def _hand_over(self, function: Any, handed: Handed, values: dict[str, Any], first: bool) -> None:
        """With `first`, nothing reads the tensors until Python has them."""
        keys = [key for key, *_ in handed]
        tensors = [(tensor, dtype) for _, tensor, dtype in handed]
        later = {tensor: f"gdbg_kept_{next(_numbers)}" for tensor, _ in tensors} if first else {}
        defs.redirect(function, {tensor: f"{name}:output:0" for tensor, name in later.items()})
        node = self._call_python(function, lambda *arrays: values.update(zip(keys, arrays, strict=True)), tensors, [])
        for tensor, dtype in tensors if first else ():
            # Through an Identity, since TensorFlow does not fuse a node that has a control edge.
            defs.add_node(function, later[tensor], "Identity", [tensor, f"^{node}"], T=dtype)

    def _call_python(
        self, function: Any, callback: Callable[..., None], tensors: Sequence[tuple[str, int]], after: Sequence[str]
    ) -> str:
        def call(*arrays: Any) -> list[Any]:
            callback(*arrays)
            return []

        self._callbacks.append(call)
        name, token = f"gdbg_tap_{next(_numbers)}", script_ops._py_funcs.insert(call)
        given = [*(tensor for tensor, _ in tensors), *after]
        defs.add_node(function, name, "PyFunc", given, token=token, Tin=[dtype for _, dtype in tensors], Tout=[])
        defs.must_run(function, name)
        return name


def _remove_functions(names: Sequence[str]) -> None:
    # As TensorFlow does for its own: this may run in any thread, and at any time.
    for name in reversed(names):
        if (live := context.context_safe()) is not None and live.has_function(name):
            live.remove_function(name)
