#!/usr/bin/env python3
"""Rewrites runtime/ops/float_kernels.inc: the float types in which the installed TensorFlow runs each op on a CPU."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tensorflow as tf
from tensorflow.python.framework import kernels, op_def_registry

FOLDER = Path(__file__).resolve().parent.parent / "runtime/ops"
FLOATS = {"F16": tf.float16, "BF16": tf.bfloat16, "F32": tf.float32, "F64": tf.float64}
# These would draw other numbers in another type.
DRAWS = re.compile(r"Stateless(Random|.*TruncatedNormal)")


def admits(rules: Any, attr: str, dtype: Any) -> bool:
    """Whether a kernel's constraints, or an op's attributes, let the attribute be of that type."""
    lists = [rule.allowed_values.list.type for rule in rules if rule.name == attr]
    return all(not types or dtype.as_datatype_enum in types for types in lists)


def rows(name: str) -> Iterator[str]:
    op = op_def_registry.get(name)
    if op is None or op.is_stateful or DRAWS.match(name):
        return
    on_cpu = [k for k in kernels.get_registered_kernels_for_op(name).kernel if k.device_type == "CPU" and not k.label]
    for attr in sorted({arg.type_attr for arg in op.input_arg if arg.type_attr}):
        types = [
            word
            for word, dtype in FLOATS.items()
            if admits(op.attr, attr, dtype) and any(admits(k.constraint, attr, dtype) for k in on_cpu)
        ]
        if len(types) > 1:
            yield f'{{"{name}", "{attr}", {"ALL" if len(types) == len(FLOATS) else " | ".join(types)}}},\n'


def main() -> None:
    names = re.findall(r'^\{"(\w+)"', (FOLDER / "signatures.inc").read_text(), re.MULTILINE)
    heading = f"// From TensorFlow {tf.__version__}, sorted by op. tools/write_float_kernels.py writes this file.\n"
    (FOLDER / "float_kernels.inc").write_text(heading + "".join(row for name in names for row in rows(name)))


if __name__ == "__main__":
    main()
