"""Walks a session's graph, and writes parts of it as a GraphDef for gdbg."""

from collections.abc import Callable, Collection, Container, Iterable, Iterator
from typing import Any

from tensorflow.core.framework import graph_pb2

from gdbg.tf_stacks import DebugInfo, Stacks, function_graphs

Op = Any
Tensor = Any

_LARGE_CONSTANT_BYTES = 4096


def ancestors(roots: Iterable[Op], fed: Container[str] = (), stop: Callable[[Op], bool] | None = None) -> list[Op]:
    """The ops that running `roots` takes, in the order of their making, if the tensors named in `fed` are fed."""
    found = set()
    waiting = list(roots)
    while waiting:
        op = waiting.pop()
        if op not in found and not (stop and stop(op)):
            found.add(op)
            waiting += [tensor.op for tensor in op.inputs if tensor.name not in fed]
            waiting += op.control_inputs
    return sorted(found, key=lambda op: op._id)


def functions_called(graph: Any, node: Any, found: dict[str, Any] | None = None) -> dict[str, Any]:
    """The FunctionDefs that a NodeDef calls, directly or not, by name."""
    found = {} if found is None else found
    for name in _function_names(node):
        if name not in found and name in graph._functions:
            found[name] = graph._functions[name].cached_definition
            for inner in found[name].node_def:
                functions_called(graph, inner, found)
    return found


def _function_names(node: Any) -> Iterator[str]:
    yield node.op
    for attr in node.attr.values():
        yield attr.func.name
        yield from (function.name for function in attr.list.func)


def graph_def_of(
    graph: Any, ops: Iterable[Op], is_left_out: Callable[[Op], bool], needs_value: Callable[[Op], bool]
) -> Any:
    """The ops, and their functions.

    Control edges from the ops that `is_left_out` are dropped, or those would run even when fed. A large constant
    becomes a placeholder unless it `needs_value`: it may be a whole data set.
    """
    graph_def = graph_pb2.GraphDef(versions=graph.graph_def_versions)
    functions: dict[str, Any] = {}
    for op in ops:
        node = op.node_def
        del node.input[:]
        node.input.extend(tensor.name if tensor.value_index else tensor.op.name for tensor in op.inputs)
        node.input.extend(f"^{before.name}" for before in op.control_inputs if not is_left_out(before))
        if node.op == "Const" and not needs_value(op) and node.ByteSize() > _LARGE_CONSTANT_BYTES:
            node.op = "Placeholder"
            node.attr["shape"].shape.CopyFrom(node.attr["value"].tensor.tensor_shape)
            del node.attr["value"]
        if graph._functions:
            functions_called(graph, node, functions)
        graph_def.node.append(node)
    graph_def.library.function.extend(functions.values())
    return graph_def


def add_stacks_of(graph_def: Any, graph: Any, ops: Collection[Op]) -> None:
    """Says where each of the ops, and each node of the GraphDef's functions, was made."""
    info, stacks = DebugInfo(graph_def.debug_info), Stacks()
    names = {function.signature.name for function in graph_def.library.function}
    bodies = [(name, body.get_operations()) for name, body in function_graphs(graph) if name in names]
    for function, members in [("", ops), *bodies]:
        for op in members:
            info.add(op.name, stacks[op], function)
