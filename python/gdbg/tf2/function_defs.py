"""Reads and edits FunctionDefs. In one, a tensor is an argument's name or "node:output:index"."""

import functools
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import tensorflow as tf
from tensorflow.python.eager import context
from tensorflow.python.framework import op_def_registry

from gdbg.errors import Error

RESOURCE, VARIANT = tf.resource.as_datatype_enum, tf.variant.as_datatype_enum

CALLS = {"PartitionedCall", "StatefulPartitionedCall"}
BRANCHES = {"If", "StatelessIf", "Case", "StatelessCase"}
LOOPS = {"While", "StatelessWhile", "ReduceDataset", "ScanDataset"}  # `for x in dataset` becomes the last two

_READS = re.compile(r"ReadVariableOp|ResourceGather(Nd)?|VarIsInitializedOp|VariableShape|DisableCopyOnRead")
_WRITES = re.compile(
    r"Assign(Add|Sub)?VariableOp|Resource(Apply|SparseApply|Scatter).*|ResourceStridedSliceAssign|ResourceCountUpTo"
    r"|Rng(ReadAnd)?Skip|Stateful(Uniform|StandardNormal|TruncatedNormal|RandomBinomial).*"
)


@functools.cache
def writes_variables(op: str) -> bool:
    return bool(_WRITES.fullmatch(op))


@functools.cache
def uses_variables(op: str) -> bool:
    return writes_variables(op) or bool(_READS.fullmatch(op))


def op_def(op: str) -> Any:
    definition = op_def_registry.get(op)
    if definition is None:
        raise Error(f"it has an op, {op}, that TensorFlow does not list", "Unimplemented")
    return definition


def attribute(node: Any, name: str) -> Any:
    if name in node.attr:
        return node.attr[name]
    return next(attr.default_value for attr in op_def(node.op).attr if attr.name == name)


def _typed(node: Any, arguments: Sequence[Any]) -> Iterator[tuple[str, int, int]]:
    for argument in arguments:
        if argument.type_list_attr:
            types = list(attribute(node, argument.type_list_attr).list.type)
        else:
            count = attribute(node, argument.number_attr).i if argument.number_attr else 1
            types = [argument.type or attribute(node, argument.type_attr).type] * count
        yield from ((argument.name, index, dtype) for index, dtype in enumerate(types))


def outputs(node: Any) -> list[tuple[str, int]]:
    """Each output of a node, and its DataType."""
    return [(f"{node.name}:{name}:{index}", dtype) for name, index, dtype in _typed(node, op_def(node.op).output_arg)]


def inputs(node: Any) -> list[str]:
    """Without the control edges."""
    return [name for name in node.input if not name.startswith("^")]


def typed_inputs(node: Any) -> list[tuple[str, int]]:
    return [(name, typed[2]) for name, typed in zip(inputs(node), _typed(node, op_def(node.op).input_arg), strict=True)]


def controls(node: Any) -> list[str]:
    return [name for name in node.input if name.startswith("^")]


def producer(tensor: str) -> str:
    return tensor.lstrip("^").partition(":")[0]


def arguments(function: Any) -> list[str]:
    return [argument.name for argument in function.signature.input_arg]


def results(function: Any) -> list[str]:
    return [function.ret[result.name] for result in function.signature.output_arg]


def is_compiled(function_or_call: Any) -> bool:
    """Whether XLA runs it."""
    return "_XlaMustCompile" in function_or_call.attr and function_or_call.attr["_XlaMustCompile"].b


def callees(node: Any) -> list[Any]:
    """The NameAttrList of each function that a call, branch or loop runs."""
    if node.op not in CALLS | BRANCHES | LOOPS:
        return []
    if "branches" in node.attr:
        return list(node.attr["branches"].list.func)
    return [node.attr[name].func for name in ("f", "then_branch", "else_branch", "cond", "body") if name in node.attr]


def passed(node: Any, callee: Any) -> list[str | None]:
    """The caller's tensor for each argument of a callee. None stands for a dataset's state and element."""
    given: list[str | None] = [*inputs(node)]
    if node.op.endswith("Dataset"):
        count = len(attribute(node, "Targuments").list.type)
        return [None] * (len(callee.signature.input_arg) - count) + given[len(given) - count :]
    return given[1:] if node.op in BRANCHES else given


def copy(message: Any) -> Any:
    result = type(message)()
    result.CopyFrom(message)
    return result


def set_attributes(node: Any, **attributes: Any) -> None:
    """An int is a DataType, and so is each element of a list. Anything else is a string."""
    for name, value in attributes.items():
        if isinstance(value, int):
            node.attr[name].type = value
        elif isinstance(value, list):
            node.attr[name].list.SetInParent()
            node.attr[name].list.type[:] = value
        else:
            node.attr[name].s = value.encode()


def add_node(function: Any, name: str, op: str, given: Sequence[str], **attributes: Any) -> Any:
    node = function.node_def.add(name=name, op=op, input=given)
    set_attributes(node, **attributes)
    return node


def replace_node(node: Any, op: str, given: Sequence[str], **attributes: Any) -> None:
    """Its name, device and control edges stay."""
    node.op, node.input[:] = op, [*given, *controls(node)]
    node.ClearField("attr")
    node.ClearField("experimental_type")
    set_attributes(node, **attributes)


def add_result(function: Any, tensor: str, dtype: int) -> None:
    name = f"gdbg_result_{len(function.signature.output_arg)}"
    function.signature.output_arg.add(name=name, type=dtype)
    function.ret[name] = tensor


def add_call_results(call: Any, dtypes: Sequence[int]) -> list[str]:
    """For a call whose function has been given more results. Returns their tensors."""
    types = call.attr["Tout"].list.type
    first = len(types)
    types.extend(dtypes)
    call.attr.pop("_output_shapes", None)
    call.ClearField("experimental_type")
    return [f"{call.name}:output:{index}" for index in range(first, len(types))]


def must_run(function: Any, node: str) -> None:
    function.signature.control_output.append(node)
    function.control_ret[node] = node
    function.signature.is_stateful = True


def redirect(function: Any, tensors: Mapping[str, str]) -> None:
    """Whatever reads a key of `tensors` reads its value instead."""
    for node in function.node_def:
        if any(name in tensors for name in node.input):
            node.input[:] = [tensors.get(name, name) for name in node.input]
    for result, name in list(function.ret.items()):
        function.ret[result] = tensors.get(name, name)


@dataclass
class Use:
    """Which arguments of a function are variables, by index, in it and in all that it calls."""

    variables: set[int] = field(default_factory=set)
    written: set[int] = field(default_factory=set)
    written_by: dict[str, set[int]] = field(default_factory=dict)  # for each node that writes
    ops: set[str] = field(default_factory=set)


class Library:
    """The functions that TensorFlow has, kept from when they are first asked for."""

    def __init__(self) -> None:
        self.functions: dict[str, Any] = {}
        self._uses: dict[str, Use] = {}

    def __getitem__(self, name: str) -> Any:
        if name not in self.functions:
            self.functions[name] = context.get_function_def(name)
        return self.functions[name]

    def use(self, name: str) -> Use:
        if name not in self._uses:
            self._uses[name] = self._find_use(self[name])
        return self._uses[name]

    def _find_use(self, function: Any) -> Use:
        use, handles = Use(), handle_arguments(function)
        for node in function.node_def:
            use.ops.add(node.op)
            used = {handles[name] for name in node.input if name in handles} if uses_variables(node.op) else set()
            written = set(used) if writes_variables(node.op) else set()
            for callee in callees(node):
                inner = self.use(callee.name)
                given = [handles.get(name or "") for name in passed(node, self[callee.name])]
                used |= {index for at in inner.variables if (index := given[at]) is not None}
                written |= {index for at in inner.written if (index := given[at]) is not None}
                use.ops |= inner.ops
            use.variables |= used
            use.written |= written
            if written:
                use.written_by[node.name] = written
        return use


def handle_arguments(function: Any) -> dict[str, int]:
    """Each tensor that is a resource argument, or one passed on, and that argument's index."""
    signature = function.signature
    handles = {argument.name: at for at, argument in enumerate(signature.input_arg) if argument.type == RESOURCE}
    for node in function.node_def:
        if node.op in ("Identity", "IdentityN", "While"):
            pairs = zip(inputs(node), outputs(node), strict=True)
            handles |= {output: handles[name] for name, (output, _) in pairs if name in handles}
    return handles
