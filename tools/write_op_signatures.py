#!/usr/bin/env python3
"""Rewrites runtime/ops/signatures.inc from the op registry of the installed TensorFlow.

runtime/ops/op.h describes the notation.
"""

import re
from pathlib import Path
from typing import Any

import tensorflow as tf
from tensorflow.python.framework import op_def_registry

TARGET = Path(__file__).resolve().parent.parent / "runtime/ops/signatures.inc"
# Ops for accelerators and clusters that gdbg will never run; they load as unknown ops.
LEFT_OUT = re.compile(r"TPU|Xla|Experimental(?!.*Dataset$)|BoostedTrees|Collective|Nccl|Infeed|Outfeed|^_")
INTERNAL = ["_Arg", "_Retval", "_SwitchN", "_Send", "_Recv", "_HostSend", "_HostRecv"]
FUSED = ["_FusedBatchNormEx", "_FusedConv2D", "_FusedDepthwiseConv2dNative", "_FusedMatMul"]
FIELDS = {"string": "s", "int": "i", "float": "f", "bool": "b", "type": "type", "shape": "shape"}


def value_text(kind: str, value: Any) -> str:
    if kind == "string":
        return "'" + "".join(chr(b) if 32 <= b < 127 and chr(b) not in "'\"\\?" else f"%{b:02x}" for b in value) + "'"
    if kind == "bool":
        return str(value).lower()
    if kind == "type":
        return tf.as_dtype(value).name if value else "unknown"
    if kind == "shape":
        return "?" if value.unknown_rank else "(" + ",".join(str(d.size) for d in value.dim) + ")"
    return f"{value:.9g}" if kind == "float" else str(value)


def attr_text(attr: Any) -> str:
    is_list = attr.type.startswith("list(")
    kind = attr.type[5:-1] if is_list else attr.type
    text = f"{attr.name}:{kind}" + "[]" * is_list
    if attr.has_minimum:
        text += f">{attr.minimum}"
    if kind == "string" and attr.allowed_values.list.s:
        text += "{" + "|".join(s.decode() for s in attr.allowed_values.list.s) + "}"
    if not attr.HasField("default_value"):
        return text
    if kind not in FIELDS:
        return text + "=[]"
    if is_list:
        return text + "=[" + ",".join(value_text(kind, v) for v in getattr(attr.default_value.list, FIELDS[kind])) + "]"
    return text + "=" + value_text(kind, getattr(attr.default_value, FIELDS[kind]))


def arg_text(arg: Any) -> str:
    count = f"{arg.number_attr}*" if arg.number_attr else ""
    dtype = arg.type_attr or arg.type_list_attr or tf.as_dtype(arg.type).name
    return f"{arg.name}:{'&' * arg.is_ref}{count}{dtype}"


def row(name: str) -> str:
    op = op_def_registry.get(name)
    columns = [map(arg_text, op.input_arg), map(arg_text, op.output_arg), map(attr_text, op.attr)]
    texts = ", ".join('"' + " ".join(column) + '"' for column in columns)
    # Older graphs lack TArgs, which differs from T only in the int8 kernel for GPUs.
    texts = texts.replace("args:TArgs", "args:num_args*T").replace(" TArgs:type[]>1", "")
    return f'{{"{name}", {texts}, {"STATEFUL" if op.is_stateful else "PURE"}}},\n'


def main() -> None:
    public = [name for name in dir(tf.raw_ops) if op_def_registry.get(name) and not LEFT_OUT.search(name)]
    heading = (
        f"// The ops of TensorFlow {tf.__version__}, sorted by name. tools/write_op_signatures.py writes this file.\n"
    )
    TARGET.write_text(heading + "".join(map(row, sorted(public + INTERNAL + FUSED))))


if __name__ == "__main__":
    main()
