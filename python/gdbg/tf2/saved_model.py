"""Writes a Keras model's inference as a SavedModel in which every op is a node of the main graph."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tensorflow as tf
from tensorflow.core.protobuf import saved_model_pb2

from gdbg.errors import Error
from gdbg.tf2 import function_defs as defs
from gdbg.tf2.cuts import make_variable
from gdbg.tf2.export import Names
from gdbg.tf2.loop import components, read_variable, unnamed
from gdbg.tf_stacks import add_stacks


def _input_specs(model: Any, config: Mapping[str, Any]) -> Any:
    """In the structure that the model takes."""
    structure = getattr(model, "_inputs_struct", None)
    for attribute in ("_nested_inputs", "inputs"):
        structure = getattr(model, attribute, None) if structure is None else structure
    if structure is not None:
        specs = tf.nest.map_structure(lambda input_: tf.TensorSpec(input_.shape, input_.dtype, input_.name), structure)
        return specs[0] if isinstance(specs, list) and len(specs) == 1 else specs
    shape = (config.get("build_config") or {}).get("input_shape")
    if not isinstance(shape, list) or not all(size is None or isinstance(size, int) for size in shape):
        raise Error("it does not say what its inputs are", "InvalidArgument")
    return tf.TensorSpec([None, *shape[1:]], tf.float32, "input")


def _output_names(model: Any, outputs: Any) -> list[str]:
    count = len(tf.nest.flatten(outputs))
    if isinstance(outputs, Mapping) and len(outputs) == count:
        return [str(key) for key in sorted(outputs)]
    names = list(getattr(model, "output_names", None) or ())
    return names if len(set(names)) == count else ["output"] if count == 1 else [f"output_{at}" for at in range(count)]


def _describe(info: Any, tensor: Any) -> None:
    info.name, info.dtype = tensor.name, tensor.dtype.as_datatype_enum
    info.tensor_shape.CopyFrom(tensor.shape.as_proto())


class _Writer:
    """Turns each placeholder for something that the function has captured into that thing."""

    def __init__(self, graph: Any, message: Any) -> None:
        self.graph, self.message = graph, message
        self.nodes = {node.name: node for node in message.node}
        self.names = Names(self.nodes)
        self.values: dict[str, Any] = {}
        self.initialisers: list[str] = []

    def add_captures(self) -> None:
        known, renamed = components(self.graph.variables), {}
        for outside, inside in self.graph.captures:
            node = self.nodes[inside.op.name]
            node.ClearField("attr")
            lookup = next((op for op in inside.consumers() if op.type == "LookupTableFindV2"), None)
            if outside.dtype != tf.resource:
                self._make_constant(node, outside)
            elif lookup is not None:
                self._make_table(node, outside, lookup.get_attr("Tin"), lookup.get_attr("Tout"))
            else:
                variable = known.get(outside._id) or unnamed(outside)
                node.name = renamed[inside.op.name] = self.names.new(variable.name)
                make_variable(node, *variable.dtype_and_shape)
                self.values[node.name] = tf.constant(read_variable(variable))
        for node in self.message.node:
            node.input[:] = [renamed.get(name, name) for name in node.input]
            node.attr.pop("_class", None)

    @staticmethod
    def _make_constant(node: Any, tensor: Any) -> None:
        node.op, node.attr["dtype"].type = "Const", tensor.dtype.as_datatype_enum
        node.attr["value"].tensor.CopyFrom(tf.make_tensor_proto(tensor.numpy(), tensor.dtype))

    def _make_table(self, node: Any, handle: Any, keys: Any, values: Any) -> None:
        node.op, types = "HashTableV2", (keys.as_datatype_enum, values.as_datatype_enum)
        defs.set_attributes(node, key_dtype=types[0], value_dtype=types[1], shared_name=node.name)
        fill = self.message.node.add(
            name=self.names.new(f"{node.name}/fill"), op="LookupTableImportV2", input=[node.name]
        )
        defs.set_attributes(fill, Tin=types[0], Tout=types[1])
        for tensor in tf.raw_ops.LookupTableExportV2(table_handle=handle, Tkeys=keys, Tvalues=values):
            fill.input.append(self.names.new(f"{node.name}/content"))
            self._make_constant(self.message.node.add(name=fill.input[-1]), tensor)
        self.initialisers.append(fill.name)


def write_saved_model(model: Any, config: Mapping[str, Any], folder: Path) -> None:
    """`config` is the model's, from its file."""
    specs = _input_specs(model, config)
    function = tf.function(lambda inputs: model(inputs, training=False)).get_concrete_function(specs)
    saved = saved_model_pb2.SavedModel(saved_model_schema_version=1)
    meta_graph = saved.meta_graphs.add(graph_def=function.graph.as_graph_def())
    meta_graph.meta_info_def.tags.append("serve")
    add_stacks(meta_graph.graph_def, function.graph)
    writer = _Writer(function.graph, meta_graph.graph_def)
    writer.add_captures()

    signature = meta_graph.signature_def["serving_default"]
    for spec, tensor in zip(tf.nest.flatten(specs), function.inputs, strict=False):
        _describe(signature.inputs[spec.name], tensor)
    for name, tensor in zip(_output_names(model, function.structured_outputs), function.outputs, strict=True):
        _describe(signature.outputs[name], tensor)
    if writer.initialisers:
        init = meta_graph.graph_def.node.add(name=writer.names.new("init"), op="NoOp")
        init.input.extend(f"^{name}" for name in writer.initialisers)
        meta_graph.signature_def["__saved_model_init_op"].outputs["__saved_model_init_op"].name = init.name

    (folder / "variables").mkdir(parents=True)
    (folder / "saved_model.pb").write_bytes(saved.SerializeToString())
    if writer.values:
        prefix, names = str(folder / "variables" / "variables"), list(writer.values)
        tf.raw_ops.SaveV2(
            prefix=prefix, tensor_names=names, shape_and_slices=[""] * len(names), tensors=[*writer.values.values()]
        )
