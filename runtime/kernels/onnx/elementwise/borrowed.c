// The elementwise ops that TensorFlow's kernels compute, as they are or with other rules for shapes.
#include "runtime/kernels/device/support.h"
#include "runtime/kernels/onnx/elementwise/operands.h"
#include "runtime/tensor/convert.h"

// For a lender whose own function reads TensorFlow's attributes, this does without it.
static gdbg_status *old_loop_compute(struct kernel_call *call) {
    AUTO(gdbg_tensor) operand = NULL;
    TRY(old_broadcast_operand(call, &operand));
    return compute_on_operands(call, call->def, elementwise_compute, (gdbg_tensor *[]){call->in[0], operand}, 2);
}

static gdbg_status *old_lender_compute(struct kernel_call *call) {
    AUTO(gdbg_tensor) operand = NULL;
    TRY(old_broadcast_operand(call, &operand));
    return compute_on_operands(call, call->def, call->def->lender->compute, (gdbg_tensor *[]){call->in[0], operand}, 2);
}

// Any number of inputs, combined from left to right.
static gdbg_status *fold_compute(struct kernel_call *call) {
    if (call->in_count == 2) return elementwise_compute(call);
    AUTO(gdbg_tensor) result = tensor_retain(call->in[0]);
    for (int i = 1; i < call->in_count; i++) {
        struct kernel_call pair = *call;
        pair.in = (gdbg_tensor *[]){result, call->in[i]};
        pair.in_count = 2;
        pair.expiring = i > 1;
        TRY(elementwise_compute(&pair));
        tensor_replace(&result, STEAL(call->out[0]));
    }
    call->out[0] = STEAL(result);
    return NULL;
}

static gdbg_status *mean_compute(struct kernel_call *call) {
    TRY(fold_compute(call));
    if (call->in_count == 1) return NULL;
    gdbg_tensor *sum = call->out[0];
    for (size_t i = 0; i < sum->count; i++) {
        if (sum->dtype == DT_FLOAT32)
            ((float *)sum->data)[i] /= (float)call->in_count;
        else
            ((double *)sum->data)[i] /= call->in_count;
    }
    return NULL;
}

// The exponent may be of any dtype.
static gdbg_status *pow_compute(struct kernel_call *call) {
    AUTO(gdbg_tensor) exponent = NULL;
    TRY(tensor_convert(call->in[1], call->in[0]->dtype, &exponent));
    return compute_on_operands(call, call->def, call->def->lender->compute, (gdbg_tensor *[]){call->in[0], exponent},
                               2);
}

static bool device_raises(const struct node *node, struct kernel_choice choice) {
    return device_computes(node, choice) && device_reads(node->input_ports[1].dtype);
}

// clang-format off
#define DEVICE_POWER ON_DEVICE(device_raises, MAP_Pow, elementwise_compute, .takes_narrow = true)
#define SAME(op) {op, ALL_OPSETS, .like = (op)}
#define LIKE(op, lender) {op, ALL_OPSETS, .like = (lender)}
#define OLD_BINARY(op, dtype, compute, lender) {op, dtype, compute, old_broadcast_prepare, OPSETS(1, 6), .like = (lender)}
#define BINARY(op, lender) OLD_BINARY(op, DT_ANY, old_lender_compute, lender), {op, SINCE_OPSET(7), .like = (lender)}
#define EQUALITY(op, dtype, lender)                  \
    OLD_BINARY(op, dtype, old_loop_compute, lender), \
    {op, dtype, elementwise_compute, SINCE_OPSET(7), .like = (lender), DEVICE_AS_LENDER}

const struct kernel_def onnx_borrowed_kernels[] = {
    OLD_BINARY("Add", DT_ANY, old_lender_compute, "AddV2"),
    {"Add", SINCE_OPSET(7), .like = "AddV2", .fuses = FUSES_AS_ADDITION},
    BINARY("Sub", "Sub"), BINARY("Mul", "Mul"), BINARY("Div", "Div"),
    OLD_BINARY("Pow", DT_ANY, old_lender_compute, "Pow"),
    {"Pow", DT_FLOAT32, pow_compute, SINCE_OPSET(7), .like = "Pow", DEVICE_POWER},
    {"Pow", DT_FLOAT64, pow_compute, SINCE_OPSET(7), .like = "Pow", DEVICE_POWER},

    {"Sum", DT_ANY, fold_compute, ALL_OPSETS, .like = "AddV2", DEVICE_AS_LENDER},
    {"Max", DT_ANY, fold_compute, ALL_OPSETS, .like = "Maximum", DEVICE_AS_LENDER},
    {"Min", DT_ANY, fold_compute, ALL_OPSETS, .like = "Minimum", DEVICE_AS_LENDER},
    {"Mean", DT_FLOAT32, mean_compute, ALL_OPSETS, .like = "AddV2"},
    {"Mean", DT_FLOAT64, mean_compute, ALL_OPSETS, .like = "AddV2"},

    EQUALITY("Equal", DT_ANY, "Equal"),
    BINARY("Greater", "Greater"), BINARY("Less", "Less"),
    LIKE("GreaterOrEqual", "GreaterEqual"), LIKE("LessOrEqual", "LessEqual"),
    LIKE("IsNaN", "IsNan"), LIKE("Where", "SelectV2"),

    BINARY("And", "LogicalAnd"), BINARY("Or", "LogicalOr"), EQUALITY("Xor", DT_BOOL, "NotEqual"),
    LIKE("Not", "LogicalNot"),
    SAME("BitwiseAnd"), SAME("BitwiseOr"), SAME("BitwiseXor"), LIKE("BitwiseNot", "Invert"),

    SAME("Abs"), SAME("Neg"), SAME("Sign"), SAME("Reciprocal"), SAME("Sqrt"), SAME("Exp"), SAME("Log"), SAME("Erf"),
    SAME("Ceil"), SAME("Floor"), LIKE("Round", "Rint"),
    SAME("Sin"), SAME("Cos"), SAME("Tan"), SAME("Asin"), SAME("Acos"), SAME("Atan"),
    SAME("Sinh"), SAME("Cosh"), SAME("Tanh"), SAME("Asinh"), SAME("Acosh"), SAME("Atanh"),
    {"Relu", ALL_OPSETS, .like = "Relu", .fuses = FUSES_AS_RECTIFIER},
    SAME("LeakyRelu"), SAME("Sigmoid"), SAME("Softplus"), SAME("Softsign"),
    {0},
};
// clang-format on
