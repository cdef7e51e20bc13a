"""The graphs of op cases, as tests/support/graphs.c reads them, in TensorFlow's form."""

from dataclasses import dataclass, field
from typing import Any, TypeAlias

import tensorflow as tf
from case_tensors import NUMBER, Scanner, is_at_tensor, read_tensor, read_value
from tensorflow.core.framework import function_pb2, op_def_pb2
from tensorflow.python.framework import op_def_registry

NAME = r"[\w/.]+"
FIELDS = {"string": "s", "int": "i", "float": "f", "bool": "b"}
Node: TypeAlias = tf.compat.v1.NodeDef
AttrValue = tf.compat.v1.AttrValue
Arg: TypeAlias = op_def_pb2.OpDef.ArgDef


@dataclass
class Operand:
    name: str
    is_call: bool = False


@dataclass
class Scope:
    """The main graph, or a function's body."""

    nodes: dict[str, Node] = field(default_factory=dict)
    dtypes: dict[str, int] = field(default_factory=dict)  # by "node:slot"
    long_names: dict[str, str] = field(default_factory=dict)  # "node:slot" as a function's body spells it
    literals: set[str] = field(default_factory=set)

    def dtype(self, name: str) -> int:
        return self.dtypes.get(with_slot(name), 0)

    def long_name(self, name: str) -> str:
        return self.long_names.get(with_slot(name), name)


def with_slot(name: str) -> str:
    return name if ":" in name else name + ":0"


def arg_size(node: Node, arg: Arg) -> int | None:
    name = arg.number_attr or arg.type_list_attr
    if not name:
        return 1
    if name not in node.attr:
        return None
    return node.attr[name].i if arg.number_attr else len(node.attr[name].list.type)


def arg_dtypes(node: Node, arg: Arg) -> list[int]:
    if arg.type_list_attr:
        return list(node.attr[arg.type_list_attr].list.type)
    return [node.attr[arg.type_attr].type if arg.type_attr else arg.type] * (arg_size(node, arg) or 0)


def set_types(node: Node, name: str, dtypes: list[int]) -> None:
    node.attr[name].list.CopyFrom(AttrValue.ListValue(type=dtypes))


class GraphReader:
    def __init__(self, scanner: Scanner) -> None:
        self.scanner = scanner
        self.main = self.scope = Scope()
        self.functions: dict[str, function_pb2.FunctionDef] = {}
        self.node_count = 0

    def graph_def(self, wanted: list[str] | None = None, hide_shapes: bool = True) -> tf.compat.v1.GraphDef:
        """With `hide_shapes`, bad operands get past shape inference and meet the kernel's own checks."""
        graph = tf.compat.v1.GraphDef(versions={"producer": tf.version.GRAPH_DEF_VERSION})
        graph.library.function.extend(self.functions.values())
        for node in self.main.nodes.values():
            added = graph.node.add()
            added.CopyFrom(node)
            if hide_shapes and node.name in self.main.literals:
                added.name += "/value"
                attrs = {"dtype": node.attr["dtype"], "shape": AttrValue(shape={"unknown_rank": True})}
                graph.node.add(name=node.name, op="PlaceholderWithDefault", input=[added.name], attr=attrs)
        return tf.compat.v1.graph_util.extract_sub_graph(graph, wanted) if wanted else graph

    def read_attr_value(self, kind: str) -> Any:
        scanner = self.scanner
        if kind == "type":
            return tf.as_dtype(scanner.expect(r"\w+")).as_datatype_enum
        if kind == "func":
            return {"name": scanner.expect("'[^']*'")[1:-1]}
        if kind == "tensor":
            dtype, value = read_tensor(scanner)
            return tf.make_tensor_proto(value, dtype)
        if kind == "shape":
            if scanner.take(r"\?"):
                return {"unknown_rank": True}
            scanner.expect(r"\(")
            return {"dim": [{"size": int(scanner.expect(NUMBER))} for _ in scanner.items(")")]}
        return read_value(scanner)

    def read_attr(self, node: Node, op: op_def_pb2.OpDef, name: str) -> None:
        declared = next((attr.type for attr in op.attr if attr.name == name), None)
        if name.startswith("_"):
            declared = "bool"
        if not declared:
            self.scanner.fail("the op has no such attribute")
        kind = declared.removeprefix("list(").removesuffix(")")
        if kind == declared:
            value = {FIELDS.get(kind, kind): self.read_attr_value(kind)}
        else:
            self.scanner.expect(r"\[")
            value = {"list": {FIELDS.get(kind, kind): [self.read_attr_value(kind) for _ in self.scanner.items("]")]}}
        node.attr[name].CopyFrom(AttrValue(**value))

    def infer_from_inputs(self, node: Node, op: op_def_pb2.OpDef) -> None:
        dtypes = [self.scope.dtype(name) for name in node.input if not name.startswith("^")]
        sizes = [arg_size(node, arg) for arg in op.input_arg]
        share = (len(dtypes) - sum(size or 0 for size in sizes)) // max(sizes.count(None), 1)
        for arg, size in zip(op.input_arg, sizes, strict=True):
            taken = share if size is None else size
            own, dtypes = dtypes[:taken], dtypes[taken:]
            if arg.number_attr and arg.number_attr not in node.attr:
                node.attr[arg.number_attr].i = taken
            if arg.type_list_attr and arg.type_list_attr not in node.attr:
                set_types(node, arg.type_list_attr, own)
            if arg.type_attr and arg.type_attr not in node.attr and any(own):
                node.attr[arg.type_attr].type = next(filter(None, own))

    def infer_from_attrs(self, node: Node, op: op_def_pb2.OpDef) -> None:
        given = list(node.attr.values())
        tensors = [value.tensor for value in given if value.HasField("tensor")]
        called = [f.name for value in given for f in [value.func, *value.list.func] if f.name in self.functions]
        for attr in op.attr:
            if attr.name in node.attr:
                continue
            if attr.name == "dtype" and tensors:
                node.attr["dtype"].type = tensors[0].dtype
            elif attr.name == "Tout" and called:
                set_types(node, "Tout", [arg.type for arg in self.functions[called[0]].signature.output_arg])
            elif attr.HasField("default_value"):
                node.attr[attr.name].CopyFrom(attr.default_value)
            else:
                self.scanner.fail(f"{op.name} needs the attribute {attr.name}")

    def read_arguments(self, node: Node, op: op_def_pb2.OpDef) -> None:
        self.scanner.expect(r"\(")
        inputs = []
        for _ in self.scanner.items(")"):
            if name := self.scanner.take(r"\w+ *="):
                self.read_attr(node, op, name.rstrip(" ="))
            else:
                inputs.append(self.read_operand().name)
        node.input.extend(sorted(inputs, key=lambda name: name.startswith("^")))

    def read_node(self, name: str | None) -> str:
        is_literal = is_at_tensor(self.scanner)
        node = Node(op="Const" if is_literal else self.scanner.expect(NAME))
        op = self.functions[node.op].signature if node.op in self.functions else op_def_registry.get(node.op)
        op = op or op_def_pb2.OpDef(name=node.op)
        if is_literal:
            self.read_attr(node, op, "value")
        else:
            self.read_arguments(node, op)
        node.name = name or f"{node.op}.{self.node_count}"
        self.node_count += 1
        self.infer_from_inputs(node, op)
        self.infer_from_attrs(node, op)
        outputs = [(arg.name, i, dtype) for arg in op.output_arg for i, dtype in enumerate(arg_dtypes(node, arg))]
        for slot, (arg_name, index, dtype) in enumerate(outputs):
            self.scope.dtypes[f"{node.name}:{slot}"] = dtype
            self.scope.long_names[f"{node.name}:{slot}"] = f"{node.name}:{arg_name}:{index}"
        if node.name in self.scope.nodes:
            self.scanner.fail(f"two nodes are named '{node.name}'")
        self.scope.nodes[node.name] = node
        if is_literal:
            self.scope.literals.add(node.name)
        return node.name

    def read_operand(self) -> Operand:
        if is_at_tensor(self.scanner):
            return Operand(self.read_node(None))
        control = self.scanner.take(r"\^") or ""
        is_call = bool(self.scanner.peek(NAME + r" *\("))
        name = self.read_node(None) if is_call else self.scanner.expect(NAME)
        slot = self.scanner.take(r":\d+") or ""
        return Operand(control + name + slot, is_call and not slot)

    def read_results(self, function: function_pb2.FunctionDef) -> None:
        signature = function.signature
        while self.scanner.take("," if function.ret or function.control_ret else r"return\b"):
            source = self.read_operand().name
            if source.startswith("^"):
                signature.control_output.append(source[1:])
                function.control_ret[source[1:]] = source[1:]
            else:
                result = signature.output_arg.add(name=f"result{len(function.ret)}", type=self.scope.dtype(source))
                function.ret[result.name] = self.scope.long_name(source)

    def read_function(self) -> None:
        function = function_pb2.FunctionDef(signature={"name": self.scanner.expect(NAME), "is_stateful": True})
        outer, self.scope = self.scope, Scope()
        self.scanner.expect(r"\(")
        for _ in self.scanner.items(")"):
            name = self.scanner.expect(NAME)
            self.scanner.expect(":")
            arg = function.signature.input_arg.add(name=name, type=self.read_attr_value("type"))
            self.scope.dtypes[name + ":0"] = arg.type
            self.scope.long_names[name + ":0"] = name
            self.node_count += 1
        while not self.scanner.peek(r"return\b"):
            if not self.read_definition():
                self.scanner.fail("expected a node or `return`")
        self.read_results(function)
        for node in self.scope.nodes.values():
            node.input[:] = [self.scope.long_name(name) for name in node.input]
            function.node_def.append(node)
        self.functions[function.signature.name] = function
        self.scope = outer

    def read_definition(self) -> bool:
        if name := self.scanner.take(NAME + " *="):
            self.read_node(name.rstrip(" ="))
        elif self.scanner.take(r"function\b"):
            self.read_function()
        else:
            return False
        return True
