#!/usr/bin/env python3
"""Writes the ONNX files in tests/formats/onnx/, which hold what the notation of the op cases cannot say."""

from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

FOLDER = Path(__file__).resolve().parent.parent / "tests/formats/onnx"

TRACEBACK = """File "net.py", line 12, in forward
    return self.block(x)
           ^^^^^^^^^^^^^
  File "/env/site-packages/torch/nn/modules/activation.py", line 133, in forward
    return F.relu(input)"""


def save(name: str, graph: onnx.GraphProto) -> None:
    opsets = [helper.make_opsetid("ai.onnx", 25), helper.make_opsetid("unused.domain", 3)]
    model = helper.make_model(graph, opset_imports=opsets, producer_name="fixture", producer_version="1.0")
    (FOLDER / name).write_bytes(model.SerializeToString())


def sample(number: int) -> np.ndarray:
    """1, 0 and -2, or 3 for an unsigned dtype. The one that has only powers of two gets 1, 0.5 and 2."""
    dtype = helper.tensor_dtype_to_np_dtype(number)
    if number == TensorProto.FLOAT8E8M0:
        return np.array([1, 0.5, 2], dtype)
    return np.array([1, 0, 3 if dtype.name.startswith("u") else -2]).astype(dtype)


def write_stored() -> None:
    """Every dtype, as raw bytes and in its typed list, and sparse tensors with both forms of index."""
    tensors = [helper.make_tensor("strings", TensorProto.STRING, [2], [b"a\0b", b""])]
    for number in set(TensorProto.DataType.values()) - {TensorProto.UNDEFINED, TensorProto.STRING}:
        array = sample(number)
        tensors.append(numpy_helper.from_array(array, f"raw_{array.dtype.name}"))
        tensors.append(helper.make_tensor(f"typed_{array.dtype.name}", number, [3], array))
    sparse = [
        helper.make_sparse_tensor(
            numpy_helper.from_array(np.array([5, 7], np.float32), name), numpy_helper.from_array(np.array(at)), [2, 2]
        )
        for name, at in (("sparse_flat", [1, 2]), ("sparse_rows", [[0, 1], [1, 0]]))
    ]
    constant = helper.make_node("Constant", [], ["sparse_constant"], sparse_value=sparse[0])
    save("stored.onnx", helper.make_graph([constant], "stored", [], [], tensors, sparse_initializer=sparse))


def write_external() -> None:
    """Three tensors in one file: an aligned one with no offset or length, a packed one, and one that is not aligned."""
    arrays = {
        "aligned": sample(TensorProto.FLOAT),
        "packed": sample(TensorProto.INT4),
        "odd": sample(TensorProto.INT64),
    }
    data, tensors = b"", []
    for name, array in arrays.items():
        tensor = numpy_helper.from_array(array, name)
        place = {"offset": len(data), "length": len(tensor.raw_data)} if data else {}
        onnx.external_data_helper.set_external_data(tensor, "external.data", **place)
        data += tensor.raw_data
        tensor.ClearField("raw_data")
        tensors.append(tensor)
    (FOLDER / "external.data").write_bytes(data)
    save("external.onnx", helper.make_graph([], "external", [], [], tensors))


def write_traced() -> None:
    """A node from each of PyTorch's exporters."""
    new = helper.make_node("Relu", ["x"], ["relu"], "node_relu")
    scopes = "['', 'block', 'block.act', 'relu']"
    helper.set_metadata_props(new, {"pkg.torch.onnx.stack_trace": TRACEBACK, "pkg.torch.onnx.name_scopes": scopes})
    trace = "torch/nn/modules/module.py(1788): _call_impl\nmy (old) net.py(7): forward\nexport.py(30): <module>\n"
    old = helper.make_node("Neg", ["relu"], ["y"], "/top/top.0/inner/Neg", trace)
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", 2, None]) for name in "xy")
    save("traced.onnx", helper.make_graph([new, old], "traced", [x], [y]))


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    write_stored()
    write_external()
    write_traced()
