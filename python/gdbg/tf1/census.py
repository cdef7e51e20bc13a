"""What is known of each op of a graph: whether only TensorFlow can run it, what it writes, and when it runs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tensorflow.python.framework import dtypes, op_def_registry

from gdbg.library import NativeSession
from gdbg.tf1.graphs import Op, Tensor, ancestors, functions_called, graph_def_of

VARIABLES = ("VariableV2", "Variable", "VarHandleOp")

# Ops whose only state is a variable, or lasts for one run.
_SHARED_STATE = re.compile(
    r"Variable|Var[HI]|ReadVariableOp|Assign|Resource|DisableCopyOnRead|(Destroy)?TemporaryVariable|TensorArray|Stack"
    r"|(Assert|Print|CheckNumerics|If|While|Case|StatefulPartitionedCall|SymbolicGradient)(V2)?$"
)
_OUTSIDE_STATE = re.compile(r"(ReadFile|MatchingFiles|PyFuncStateless|.*Dataset(V\d)?)$")  # though not marked stateful
_RANDOM = re.compile(
    r"Random(?!ShuffleQueue|Dataset)|(Parameterized)?TruncatedNormal|Multinomial|SampleDistorted|.*Sampler$"
)
_WRITER = re.compile(r"(Resource)?(Assign|(Sparse)?Apply|Scatter|StridedSliceAssign|CountUpTo)")

Guard = tuple[str, bool]  # a predicate's name, and the value that it must have


@dataclass(frozen=True)
class Facts:
    foreign: bool = False  # TensorFlow is to run it
    draws: bool = False  # random numbers, itself or in a function
    writes: frozenset[Op] = frozenset()  # variables
    loop_depth: int = 0  # of its outputs
    guards: frozenset[Guard] = frozenset()  # of the conds round it


def is_handle(tensor: Tensor) -> bool:
    """Whether it is of a kind that cannot pass from one runtime to the other."""
    return tensor.dtype in (dtypes.resource, dtypes.variant)


def variable_behind(tensor: Tensor) -> Op | None:
    """The variable that a handle or a reference stands for."""
    op = tensor.op
    while op.type not in VARIABLES:
        inputs = [each for each in op.inputs if each.dtype == dtypes.resource or each.dtype._is_ref_dtype]
        if not inputs:
            return None
        op = inputs[0].op
    return op


def _state_inputs(op: Op) -> list[Tensor]:
    wanted = op._input_types
    return [each for each, dtype in zip(op.inputs, wanted, strict=True) if is_handle(each) or dtype._is_ref_dtype]


def variables_written(op: Op) -> frozenset[Op]:
    """Without a census, so every variable that a function is given counts if the function writes any."""
    types = [op.type]
    if op.graph._functions and any(tensor.dtype == dtypes.resource for tensor in op.inputs):
        types += [node.op for body in functions_called(op.graph, op.node_def).values() for node in body.node_def]
    if not any(map(_WRITER.match, types)) or _OUTSIDE_STATE.match(op.type):
        return frozenset()
    return frozenset(variable for tensor in _state_inputs(op) if (variable := variable_behind(tensor)) is not None)


def _has_foreign_state(op_type: str) -> bool:
    definition = op_def_registry.get(op_type)
    stateful = definition is not None and definition.is_stateful
    return bool(_OUTSIDE_STATE.match(op_type) or (stateful and not _SHARED_STATE.match(op_type)))


class Census:
    def __init__(self, graph: Any) -> None:
        self.graph = graph
        self._facts: dict[Op, Facts] = {}

    def __getitem__(self, op: Op) -> Facts:
        return self._facts[op]

    def is_foreign(self, op: Op) -> bool:
        return self._facts[op].foreign

    def learn(self, ops: Sequence[Op]) -> None:
        """Looks at these ops and all before them."""
        if all(op in self._facts for op in ops):
            return
        ops = ancestors(ops)
        outline = graph_def_of(self.graph, ops, is_left_out=lambda _: False, needs_value=lambda _: False)
        unsupported = set(NativeSession(outline.SerializeToString(), threads=1).unsupported())
        for op, node in zip(ops, outline.node, strict=True):
            if op not in self._facts:
                self._facts[op] = self._examine(op, node, unsupported)

    def guards_of(self, tensor: Tensor) -> frozenset[Guard]:
        op, facts = tensor.op, self._facts[tensor.op]
        if op.type in ("Switch", "RefSwitch") and not facts.loop_depth:
            return facts.guards | {(op.inputs[1].name, tensor.value_index == 1)}
        return facts.guards

    def _examine(self, op: Op, node: Any, unsupported: set[str]) -> Facts:
        inputs = [tensor for tensor in op.inputs if tensor.op in self._facts]  # all but a loop's back edge
        controls = [self._facts[before] for before in op.control_inputs if before in self._facts]
        depth = max((facts.loop_depth for facts in [*(self._facts[each.op] for each in inputs), *controls]), default=0)
        depth += op.type in ("Enter", "RefEnter")
        depth -= op.type in ("Exit", "RefExit")
        guards = [*map(self.guards_of, inputs)]
        if op.type in ("Merge", "RefMerge") and guards:
            guards = [frozenset.intersection(*guards)]

        bodies = functions_called(self.graph, node) if self.graph._functions else {}
        inner = [(f"{each.name}@{name}", each.op) for name, body in bodies.items() for each in body.node_def]
        is_random = bool(_RANDOM.match(op.type))
        foreign = (
            op.name in unsupported
            or (_has_foreign_state(op.type) and not (is_random and depth))
            or any(self._facts[tensor.op].foreign for tensor in _state_inputs(op) if tensor.op in self._facts)
            or any(
                name in unsupported or (_has_foreign_state(kind) and not _RANDOM.match(kind)) for name, kind in inner
            )
        )
        return Facts(
            foreign,
            is_random or (not foreign and any(_RANDOM.match(kind) for _, kind in inner)),
            variables_written(op),
            depth,
            frozenset().union(*guards, *(facts.guards for facts in controls)),
        )
