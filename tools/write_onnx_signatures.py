#!/usr/bin/env python3
"""Rewrites the signatures in runtime/ops/onnx/ from the schemas of the installed onnx and onnxruntime.

runtime/ops/op.h describes the notation.
"""

import itertools
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import onnx
import onnxruntime
from onnxruntime.capi._pybind_state import get_all_operator_schema

FOLDER = Path(__file__).resolve().parent.parent / "runtime/ops/onnx"

# Of com.microsoft: what ONNX Runtime's optimisers and quantisers write. Its other ops load as unknown ones.
MICROSOFT = re.compile(
    r"(Q|MultiHead|GroupQuery)?Attention|(Q?Embed|Skip|SkipSimplified)LayerNormalization|(Bias|BiasSplit|Fast|Quick)?Gelu"
    r"|Fused(Conv|Gemm|MatMul)|MatMul(NBits|Bnb4|IntegerToFloat)|DynamicQuantize(LSTM|MatMul)|(Deq|Q)uantizeLinear"
    r"|QLinear(Add|AveragePool|Concat|GlobalAveragePool|LeakyRelu|Mul|Sigmoid|Softmax|Where)|QGemm"
    r"|GatherBlockQuantized|RotaryEmbedding|(Skip)?GroupNorm|BiasAdd|Q?MoE"
)
# ONNX Runtime's optimiser puts these in the default domain at any opset.
UNOFFICIAL = ("LayerNormalization", "SimplifiedLayerNormalization")

DTYPES = {
    "float": "float32",
    "double": "float64",
    "float8e4m3fn": "float8_e4m3fn",
    "float8e4m3fnuz": "float8_e4m3fnuz",
    "float8e5m2": "float8_e5m2",
    "float8e5m2fnuz": "float8_e5m2fnuz",
    "float8e8m0": "float8_e8m0fnu",
    "float4e2m1": "float4_e2m1fn",
}
GROUPS = {
    "floats": {"float16", "float32", "float64"},
    "signed": {"int8", "int16", "int32", "int64"},
    "unsigned": {"uint8", "uint16", "uint32", "uint64"},
    "complex": {"complex64", "complex128"},
    "float8": {"float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz"},
}
KINDS = {"GRAPH": "func", "SPARSE_TENSOR": "tensor", "TYPE_PROTO": "type"}


def member(thing: Any, *spellings: str) -> Any:
    """The two packages spell some members of a schema differently."""
    return next(getattr(thing, name) for name in spellings if hasattr(thing, name))


def type_word(written: str) -> str:
    container, _, inner = written.removesuffix(")").partition("(")
    return DTYPES.get(inner, inner) if container == "tensor" else container


def constraint_text(constraint: Any) -> str:
    words = set(map(type_word, constraint.allowed_type_strs))
    for group, members in GROUPS.items():
        if members <= words:
            words = words - members | {group}
    return f"{constraint.type_param_str}={'|'.join(sorted(words))}"


def arg_text(arg: Any) -> str:
    written = member(arg, "type_str", "typeStr")
    variadic = "+" if member(arg, "is_homogeneous", "isHomogeneous") else "*"
    mark = {"Single": "", "Optional": "?", "Variadic": variadic}[arg.option.name]
    return f"{arg.name.rstrip('.')}:{type_word(written) if '(' in written else written}{mark}"


def value_text(value: Any) -> str:
    if isinstance(value, list):
        return "[" + ",".join(map(value_text, value)) + "]"
    if isinstance(value, bytes):
        return f"'{value.decode()}'"
    return f"{value:.9g}" if isinstance(value, float) else str(value)


def attr_text(attr: Any) -> str:
    kind = attr.type.name
    text = f"{attr.name}:{KINDS.get(kind, re.sub('s$', '[]', kind.lower()))}"
    default = onnx.AttributeProto.FromString(attr._default_value)
    if default.type:
        return f"{text}={value_text(onnx.helper.get_attribute_value(default))}"
    return text if attr.required else text + "?"


def columns(schema: Any) -> list[str]:
    parts = [
        map(arg_text, schema.inputs),
        map(arg_text, schema.outputs),
        sorted(map(attr_text, schema.attributes.values())),
        map(constraint_text, schema.type_constraints),
    ]
    return [" ".join(part) for part in parts]


def rows(schemas: Iterable[Any]) -> Iterable[str]:
    ordered = sorted(schemas, key=lambda schema: (schema.name, schema.since_version))
    for (name, (inputs, outputs, attrs, types)), alike in itertools.groupby(ordered, lambda s: (s.name, columns(s))):
        yield f'{{"{name}", "{inputs}", "{outputs}", "{attrs}", PURE, {next(alike).since_version}, "{types}"}},\n'


def write(name: str, source: str, schemas: Iterable[Any]) -> None:
    heading = f"// {source}, sorted by name. tools/write_onnx_signatures.py writes this file.\n"
    (FOLDER / name).write_text(heading + "".join(rows(schemas)))


def main() -> None:
    runtime = get_all_operator_schema()
    official = [s for s in onnx.defs.get_all_schemas_with_history() if not s.domain or s.name == "FlexAttention"]
    unofficial = [s for s in runtime if not s.domain and s.name in UNOFFICIAL and s.since_version == 1]
    microsoft = [s for s in runtime if s.domain == "com.microsoft" and MICROSOFT.fullmatch(s.name)]
    write("signatures.inc", f"The ops of onnx {onnx.__version__}", official + unofficial)
    write("microsoft_signatures.inc", f"Ops of ONNX Runtime {onnxruntime.__version__}", microsoft)


if __name__ == "__main__":
    main()
