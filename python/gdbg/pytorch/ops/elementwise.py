"""Arithmetic, comparisons and activations."""

import functools
import math
from typing import Any

import torch

from gdbg.pytorch.graph import Edge, Graph
from gdbg.pytorch.ops.table import TRANSLATORS, UnsupportedError, translates

_UNARY = "Abs Acos Acosh Asin Asinh Atan Atanh Cos Cosh Erf Exp Log Neg Reciprocal Relu Sigmoid Sign Sin Sinh Sqrt Tan"
_UNARY += " Tanh HardSwish Mish"


def _unary(op: str, g: Graph, x: Edge) -> Edge:
    return g.op(op, g.cast(x, g.dtype))


def _whole(op: str, g: Graph, x: Edge) -> Edge:
    return g.op(op, x) if x.dtype.is_floating_point else x


def _binary(op: str, for_bool: str, g: Graph, a: Any, b: Any) -> Edge:
    return g.op(for_bool if g.dtype is torch.bool else op, g.cast(a, g.dtype), g.cast(b, g.dtype))


def _logical(op: str, g: Graph, *operands: Any) -> Edge:
    return g.op(op, *(g.cast(operand, torch.bool) for operand in operands))


def _common_type(a: Any, b: Any) -> torch.dtype:
    stand_ins = [torch.empty([1] * bool(x.rank), dtype=x.dtype) if isinstance(x, Edge) else x for x in (a, b)]
    return torch.result_type(*stand_ins)


def _compare(op: str, g: Graph, a: Any, b: Any) -> Edge:
    dtype = _common_type(a, b)
    dtype = torch.uint8 if dtype is torch.bool and op != "Equal" else dtype
    return g.op(op, g.cast(a, dtype), g.cast(b, dtype))


for _op in _UNARY.split():
    TRANSLATORS[_op.lower()] = functools.partial(_unary, _op)
for _op in ("Floor", "Ceil", "Round"):
    TRANSLATORS[_op.lower()] = functools.partial(_whole, _op)
for _op in ("And", "Or", "Xor"):
    TRANSLATORS[f"logical_{_op.lower()}"] = functools.partial(_logical, _op)
    TRANSLATORS[f"bitwise_{_op.lower()}"] = TRANSLATORS[_op.lower()] = functools.partial(_binary, f"Bitwise{_op}", _op)
for _name, _op in {"eq": "Equal", "lt": "Less", "le": "LessOrEqual", "gt": "Greater", "ge": "GreaterOrEqual"}.items():
    TRANSLATORS[_name] = functools.partial(_compare, _op)
TRANSLATORS["sgn"] = TRANSLATORS["sign"]
TRANSLATORS["logical_not"] = functools.partial(_logical, "Not")
TRANSLATORS["maximum"] = TRANSLATORS["clamp_min"] = functools.partial(_binary, "Max", "Or")
TRANSLATORS["minimum"] = TRANSLATORS["clamp_max"] = functools.partial(_binary, "Min", "And")


def _arithmetic_type(g: Graph, *operands: Any) -> torch.dtype:
    """PyTorch computes in float32 and rounds the result, which shows if a factor does not fit in float16."""
    if g.dtype is not torch.float16:
        return g.dtype
    wide = any(
        x.dtype in (torch.float32, torch.float64) if isinstance(x, Edge) else x and not 1e-4 < abs(x) < 65504
        for x in operands
    )
    return torch.float32 if wide else g.dtype


def _scaled(g: Graph, x: Any, alpha: Any) -> Edge:
    if alpha == 1 or not isinstance(x, Edge):
        return g.cast(x if alpha == 1 else x * alpha, g.dtype)
    return g.cast(mul(g, x, alpha), g.dtype)


@translates("add")
def add(g: Graph, a: Any, b: Any, alpha: Any = 1) -> Edge:
    return _binary("Add", "Or", g, a, _scaled(g, b, alpha))


@translates("sub")
def sub(g: Graph, a: Any, b: Any, alpha: Any = 1) -> Edge:
    return _binary("Sub", "Xor", g, a, _scaled(g, b, alpha))


@translates("rsub")
def rsub(g: Graph, a: Any, b: Any, alpha: Any = 1) -> Edge:
    return sub(g, b, a, alpha)


@translates("mul")
def mul(g: Graph, a: Any, b: Any) -> Edge:
    dtype = _arithmetic_type(g, a, b)
    return g.op("And" if dtype is torch.bool else "Mul", g.cast(a, dtype), g.cast(b, dtype))


@translates("div")
def div(g: Graph, a: Any, b: Any, rounding_mode: str | None = None) -> Edge:
    dtype = _arithmetic_type(g, a, b)
    a, b = g.cast(a, dtype), g.cast(b, dtype)
    if not dtype.is_floating_point:
        return g.op("Div", g.op("Sub", a, g.op("Mod", a, b)) if rounding_mode == "floor" else a, b)
    quotient = g.op("Div", a, b)
    return {None: quotient, "floor": g.op("Floor", quotient), "trunc": trunc(g, quotient)}[rounding_mode]


@translates("floor_divide")
def floor_divide(g: Graph, a: Any, b: Any) -> Edge:
    return div(g, a, b, "floor")


@translates("trunc")
def trunc(g: Graph, x: Edge) -> Edge:
    if not x.dtype.is_floating_point:
        return x
    return g.op("Mul", g.op("Sign", x), g.op("Floor", g.op("Abs", x)))


@translates("fmod")
def fmod(g: Graph, a: Any, b: Any) -> Edge:
    return g.op("Mod", g.cast(a, g.dtype), g.cast(b, g.dtype), fmod=1)


@translates("remainder")
def remainder(g: Graph, a: Any, b: Any) -> Edge:
    a, b = g.cast(a, g.dtype), g.cast(b, g.dtype)
    if not g.dtype.is_floating_point:
        return g.op("Mod", a, b)
    rest = g.op("Mod", a, b, fmod=1)
    has_other_sign = g.op("Less", g.op("Mul", rest, g.op("Sign", b)), g.constant(0, g.dtype))
    return g.op("Where", has_other_sign, g.op("Add", rest, b), rest)


@translates("pow")
def power(g: Graph, base: Any, exponent: Any) -> Edge:
    return _binary("Pow", "Pow", g, base, exponent)


@translates("rsqrt")
def rsqrt(g: Graph, x: Edge) -> Edge:
    return g.op("Reciprocal", _unary("Sqrt", g, x))


@translates("log1p")
def log1p(g: Graph, x: Edge) -> Edge:
    """In float64, or a small operand would be lost beside the 1."""
    return g.op("Log", g.op("Add", g.cast(x, torch.float64), g.constant(1, torch.float64)))


@translates("expm1")
def expm1(g: Graph, x: Edge) -> Edge:
    return g.op("Sub", g.op("Exp", g.cast(x, torch.float64)), g.constant(1, torch.float64))


for _name, _base in (("log2", 2), ("log10", 10)):
    TRANSLATORS[_name] = lambda g, x, base=_base: div(g, _unary("Log", g, x), math.log(base))
TRANSLATORS["exp2"] = lambda g, x: power(g, 2, x)
TRANSLATORS["erfc"] = lambda g, x: g.op("Sub", g.constant(1, torch.float64), g.op("Erf", g.cast(x, torch.float64)))


@translates("ne")
def not_equal(g: Graph, a: Any, b: Any) -> Edge:
    return g.op("Not", _compare("Equal", g, a, b))


@translates("bitwise_not")
def bitwise_not(g: Graph, x: Edge) -> Edge:
    return g.op("Not" if x.dtype is torch.bool else "BitwiseNot", x)


@translates("isnan")
def isnan(g: Graph, x: Edge) -> Edge:
    return g.op("IsNaN", x) if x.dtype.is_floating_point else g.full(x.shape, False, torch.bool)


def _isinf(g: Graph, x: Edge, **signs: int) -> Edge:
    return g.op("IsInf", x, **signs) if x.dtype.is_floating_point else g.full(x.shape, False, torch.bool)


TRANSLATORS["isinf"] = _isinf
TRANSLATORS["isposinf"] = functools.partial(_isinf, detect_negative=0)
TRANSLATORS["isneginf"] = functools.partial(_isinf, detect_positive=0)


@translates("where")
def where(g: Graph, condition: Edge, a: Any, b: Any) -> Edge:
    dtype = g.dtype if g.shape is not None else _common_type(a, b)
    return g.op("Where", g.cast(condition, torch.bool), g.cast(a, dtype), g.cast(b, dtype))


@translates("masked_fill")
def masked_fill(g: Graph, x: Edge, mask: Edge, value: Any) -> Edge:
    return where(g, mask, value, x)


@translates("clamp")
def clamp(g: Graph, x: Edge, least: Any = None, most: Any = None) -> Edge:
    x, bounds = g.cast(x, g.dtype), [None if value is None else g.cast(value, g.dtype) for value in (least, most)]
    if not any(bound and bound.rank for bound in bounds):
        return g.op("Clip", x, *bounds)
    for op, bound in zip(("Max", "Min"), bounds, strict=True):
        x = g.op(op, x, bound) if bound else x
    return x


@translates("hardtanh")
def hardtanh(g: Graph, x: Edge, least: float = -1, most: float = 1) -> Edge:
    return clamp(g, x, least, most)


@translates("leaky_relu")
def leaky_relu(g: Graph, x: Edge, slope: float = 0.01) -> Edge:
    return g.op("LeakyRelu", x, alpha=float(slope))


@translates("elu")
def elu(g: Graph, x: Edge, alpha: float = 1, scale: float = 1, input_scale: float = 1) -> Edge:
    if input_scale != 1:
        raise UnsupportedError
    if scale == 1:
        return g.op("Elu", x, alpha=float(alpha))
    return g.op("Selu", x, alpha=float(alpha), gamma=float(scale))


@translates("gelu")
def gelu(g: Graph, x: Edge, approximate: str = "none") -> Edge:
    return g.op("Gelu", x, approximate=approximate)


@translates("hardsigmoid")
def hardsigmoid(g: Graph, x: Edge) -> Edge:
    return g.op("HardSigmoid", x, alpha=1 / 6, beta=0.5)


@translates("softplus")
def softplus(g: Graph, x: Edge, beta: float = 1, threshold: float = 20) -> Edge:
    """ONNX's does not overflow, so it needs no threshold."""
    return g.op("Softplus", x) if beta == 1 else div(g, g.op("Softplus", mul(g, x, beta)), beta)
