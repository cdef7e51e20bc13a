#include "runtime/import/derive/rules.h"

// Sums a gradient over the axes that input 0 or 1 was broadcast along.
#define TO_X0(gradient) "Reshape(Sum(" gradient ", BroadcastGradientArgs(Shape(x0), Shape(x1)):0), Shape(x0))"
#define TO_X1(gradient) "Reshape(Sum(" gradient ", BroadcastGradientArgs(Shape(x0), Shape(x1)):1), Shape(x1))"
#define AS_REAL(flags) "Cast(" flags ", DstT=@g)"

// Gives a reduction's result back the axes that it lost.
#define REDUCED_AXES "Reshape(FloorMod(Cast(x1, DstT=int32), Maximum(Rank(x0), 1)), Pack(-1))"
#define KEPT(result)                                                                                                   \
    "Reshape(" result ", DynamicStitch(Range(0, Rank(x0), 1), " REDUCED_AXES ", Shape(x0), OnesLike(" REDUCED_AXES ")" \
    ")"                                                                                                                \
    ")"
#define IS_EXTREME AS_REAL("Equal(x0, " KEPT("y") ")")

// Inputs without a formula have no gradient.
static const struct gradient_rule {
    const char *ops; // with a space on each side of each
    const char *formulas[3];
} rules[] = {
    {" Ceil Floor FloorDiv LinSpace OnesLike RandomUniform Range Rint Round Sign StopGradient ZerosLike "},
    {" Identity ReadVariableOp Snapshot ", {"g"}},
    {" Cast ", {"Cast(g, DstT=@x0)"}},
    {" Neg ", {"Neg(g)"}},
    {" Abs ", {"Mul(g, Sign(x0))"}},
    {" Inv Reciprocal ", {"ReciprocalGrad(y, g)"}},
    {" Square ", {"Mul(g, Mul(x0, 2.0))"}},
    {" Sqrt ", {"SqrtGrad(y, g)"}},
    {" Rsqrt ", {"RsqrtGrad(y, g)"}},
    {" Exp ", {"Mul(g, y)"}},
    {" Expm1 ", {"Mul(g, Exp(x0))"}},
    {" Log ", {"RealDiv(g, x0)"}},
    {" Log1p ", {"RealDiv(g, AddV2(1.0, x0))"}},
    {" Sin ", {"Mul(g, Cos(x0))"}},
    {" Cos ", {"Mul(g, Neg(Sin(x0)))"}},
    {" Tan ", {"RealDiv(g, Square(Cos(x0)))"}},
    {" Asin ", {"Mul(g, Rsqrt(Sub(1.0, Square(x0))))"}},
    {" Acos ", {"Mul(g, Neg(Rsqrt(Sub(1.0, Square(x0)))))"}},
    {" Atan ", {"RealDiv(g, AddV2(1.0, Square(x0)))"}},
    {" Sinh ", {"Mul(g, Cosh(x0))"}},
    {" Cosh ", {"Mul(g, Sinh(x0))"}},
    {" Tanh ", {"TanhGrad(y, g)"}},
    // Calculus would divide by these two slopes, but TensorFlow multiplies.
    {" Asinh ", {"Mul(g, Cosh(y))"}},
    {" Acosh ", {"Mul(g, Sinh(y))"}},
    {" Atanh ", {"RealDiv(g, Sub(1.0, Square(x0)))"}},
    {" Sigmoid ", {"SigmoidGrad(y, g)"}},
    {" Relu ", {"ReluGrad(g, x0)"}},
    {" Relu6 ", {"Relu6Grad(g, x0)"}},
    {" Softmax ", {"Mul(Sub(g, Sum(Mul(g, y), -1, keep_dims=true)), y)"}},
    {" LogSoftmax ", {"Sub(g, Mul(Sum(g, -1, keep_dims=true), Exp(y)))"}},

    {" Add AddV2 ", {TO_X0("g"), TO_X1("g")}},
    {" Sub ", {TO_X0("g"), TO_X1("Neg(g)")}},
    {" Mul ", {TO_X0("Mul(g, x1)"), TO_X1("Mul(x0, g)")}},
    {" MulNoNan ", {TO_X0("MulNoNan(x1, g)"), TO_X1("MulNoNan(x0, g)")}},
    {" Div RealDiv ", {TO_X0("RealDiv(g, x1)"), TO_X1("Mul(g, RealDiv(Neg(x0), Square(x1)))")}},
    {" DivNoNan ", {TO_X0("DivNoNan(g, x1)"), TO_X1("Mul(g, DivNoNan(Neg(x0), Square(x1)))")}},
    {" Pow ",
     {TO_X0("Mul(g, Mul(x1, Pow(x0, Sub(x1, 1.0))))"),
      TO_X1("Mul(Mul(g, y), SelectV2(Greater(x0, 0.0), Log(x0), 0.0))")}},
    {" Xlogy ", {TO_X0("Mul(g, Xlogy(" AS_REAL("NotEqual(x0, 0.0)") ", x1))"), TO_X1("Mul(g, Xdivy(x0, x1))")}},
    {" Xlog1py ",
     {TO_X0("Mul(g, Xlog1py(" AS_REAL("NotEqual(x0, 0.0)") ", x1))"), TO_X1("Mul(g, Xdivy(x0, AddV2(x1, 1.0)))")}},
    {" Xdivy ",
     {TO_X0("Mul(g, Xdivy(" AS_REAL("NotEqual(x0, 0.0)") ", x1))"), TO_X1("Mul(g, Xdivy(x0, Neg(Square(x1))))")}},
    {" SquaredDifference ", {TO_X0("Mul(g, Mul(2.0, Sub(x0, x1)))"), TO_X1("Neg(Mul(g, Mul(2.0, Sub(x0, x1))))")}},
    {" Maximum ",
     {TO_X0("Mul(g, " AS_REAL("GreaterEqual(x0, x1)") ")"),
      TO_X1("Sub(g, Mul(g, " AS_REAL("GreaterEqual(x0, x1)") "))")}},
    {" Minimum ",
     {TO_X0("Mul(g, " AS_REAL("LessEqual(x0, x1)") ")"), TO_X1("Sub(g, Mul(g, " AS_REAL("LessEqual(x0, x1)") "))")}},
    {" Select ", {NULL, "Select(x0, g, ZerosLike(g))", "Select(x0, ZerosLike(g), g)"}},

    {" Sum ", {"BroadcastTo(" KEPT("g") ", Shape(x0))"}},
    {" Mean ",
     {"BroadcastTo(RealDiv(" KEPT("g") ", " AS_REAL("Prod(GatherV2(Shape(x0), " REDUCED_AXES
                                                    ", 0), 0)") "), Shape(x0))"}},
    {" Max Min ", {"Mul(" IS_EXTREME ", RealDiv(" KEPT("g") ", Sum(" IS_EXTREME ", x1, keep_dims=true)))"}},

    {" ExpandDims Reshape Squeeze ", {"Reshape(g, Shape(x0))"}},
    {" BroadcastTo ", {"Reshape(Sum(g, BroadcastGradientArgs(Shape(x0), Shape(y)):0), Shape(x0))"}},
    {" Fill ", {NULL, "Sum(g, Range(0, Rank(g), 1))"}},
    {" ConjugateTranspose Transpose ", {"Transpose(g, InvertPermutation(x1))"}},
    {" Reverse ", {"Reverse(g, x1)"}},
    {" ReverseV2 ", {"ReverseV2(g, x1)"}},
    {" GatherNd ", {"ScatterNd(x1, g, Shape(x0, out_type=@x1))"}},
    {" Slice ", {"Pad(g, Pack(x1, Sub(Sub(Shape(x0, out_type=@x1), Shape(y, out_type=@x1)), x1), axis=1))"}},
    {" StridedSlice ", {"StridedSliceGrad(Shape(x0, out_type=@x1), x1, x2, x3, g, *)"}},

    {" BiasAdd ", {"g", "BiasAddGrad(g, *)"}},
    {" Conv2D ", {"Conv2DBackpropInput(Shape(x0), x1, g, *)", "Conv2DBackpropFilter(x0, Shape(x1), g, *)"}},
    {" MaxPool ", {"MaxPoolGrad(x0, y, g, *)"}},
    {" AvgPool ", {"AvgPoolGrad(Shape(x0), g, *)"}},
};

static bool is_among(const struct node *node, const char *ops) {
    size_t size = strlen(node->op->name);
    for (const char *at = ops; (at = strstr(at, node->op->name)); at++) {
        if (at > ops && at[-1] == ' ' && at[size] == ' ') return true;
    }
    return false;
}

// "x0, x1, ", for the numbers from `begin` to `end` - 1.
static void add_names(struct text *out, char letter, int begin, int end) {
    for (int i = begin; i < end; i++) text_printf(out, "%c%d, ", letter, i);
}

static const char *truth(bool value) { return value ? "true" : "false"; }

// With A' the transpose, the gradients of AB are GB' and A'G. That of a transposed operand is transposed too.
static void add_product(const struct node *node, int input, struct text *out) {
    bool batched = !is_among(node, " MatMul ");
    const char *first = batched ? "adj_x" : "transpose_a", *second = batched ? "adj_y" : "transpose_b";
    bool own = attr_bool(node, input ? second : first), other = attr_bool(node, input ? first : second);
    bool gradient_first = own == (input == 1);
    if (batched) text_add(out, "Reshape(Sum(");
    text_printf(out, gradient_first ? "%s(g, x%d" : "%s(x%d, g", node->op->name, 1 - input);
    text_printf(out, ", %s=%s, %s=%s)", first, truth(gradient_first ? own : other == own), second,
                truth(gradient_first ? other == own : own));
    if (!batched) return;
    text_add(out, ", BroadcastGradientArgs(");
    for (int i = 0; i < 2; i++)
        text_printf(out, "%sSlice(Shape(x%d), Pack(0), Pack(Sub(Rank(x%d), 2)))", i ? ", " : "", i, i);
    text_printf(out, "):%d), Shape(x%d))", input, input);
}

static void add_concat(const struct node *node, int input, struct text *out) {
    int first = is_among(node, " Concat "), count = node->input_count - 1, axis = first ? 0 : count;
    text_printf(out, "Slice(g, ConcatOffset(FloorMod(Cast(x%d, DstT=int32), Rank(g))", axis);
    for (int i = first; i < first + count; i++) text_printf(out, ", Shape(x%d)", i);
    text_printf(out, "):%d, Shape(x%d))", input - first, input);
}

bool gradient_formula(const struct node *node, int input, struct text *out) {
    for (const struct gradient_rule *rule = rules; rule < rules + ARRAY_SIZE(rules); rule++) {
        if (!is_among(node, rule->ops)) continue;
        if (input < (int)ARRAY_SIZE(rule->formulas) && rule->formulas[input]) text_add(out, rule->formulas[input]);
        return true;
    }
    if (is_among(node, " AddN ")) {
        text_add(out, "g");
    } else if (is_among(node, " BatchMatMul BatchMatMulV2 MatMul ")) {
        add_product(node, input, out);
    } else if (is_among(node, " Concat ConcatV2 ")) {
        add_concat(node, input, out);
    } else if (is_among(node, " Pack ")) {
        text_printf(out, "Unpack(g, num=%d, *):%d", node->input_count, input);
    } else if (is_among(node, " Unpack ")) {
        text_add(out, "Pack(");
        add_names(out, 'g', 0, node->output_count);
        text_add(out, "*)");
    } else if (is_among(node, " Split SplitV ")) {
        text_add(out, node->output_count > 1 ? "ConcatV2(" : "g");
        if (node->output_count > 1) add_names(out, 'g', 0, node->output_count);
        if (node->output_count > 1) text_printf(out, "x%d)", input ? 0 : 2);
    } else {
        return false;
    }
    return true;
}
