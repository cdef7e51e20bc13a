// Gelu, BiasGelu, FastGelu and QuickGelu.
#include "runtime/kernels/device/support.h"
#include "runtime/kernels/math/loops.h"
#include "runtime/kernels/onnx/elementwise/activations.h"
#include "runtime/kernels/onnx/elementwise/operands.h"

HOT ROW_LOOP(add_bias, elem, x[i] + y[i])

    static void activate_biased(const struct element_row *row, row_loop *activation) {
    add_bias_row(row);
    activation(&(struct element_row){row->out, {row->out}, row->count});
}

static void gelu_row(const struct element_row *row) { TYPED(onnx_gelu_row)(row); }
static void quick_gelu_row(const struct element_row *row) { TYPED(onnx_swish_row)(row); }
static void bias_gelu_row(const struct element_row *row) { activate_biased(row, TYPED(onnx_gelu_row)); }
static void fast_gelu_row(const struct element_row *row) { activate_biased(row, TYPED(onnx_gelu_tanh_row)); }

static gdbg_status *biased_compute(struct kernel_call *call) {
    const struct shape *shape = &call->in[0]->shape;
    TRY(kernel_expect_min_rank(call, 0, 1));
    TRY(kernel_expect_shape(call, 1, SHAPE(shape->dims[shape->rank - 1])));
    return elementwise_compute(call);
}

static gdbg_status *fast_gelu_compute(struct kernel_call *call) {
    if (call->in_count > 1) return biased_compute(call);
    return elementwise_flat(call, TYPED(onnx_gelu_tanh_row), &call->in[0]->shape);
}

const struct kernel_def TYPED(microsoft_gelu_kernels)[] = {
    {"BiasGelu", ELEM_DTYPE, biased_compute, ROW(bias_gelu), .variant = COST_VECTOR_MATH, MICROSOFT_OP,
     DEVICE_FORMULA(BiasGelu)},
    {"FastGelu", ELEM_DTYPE, fast_gelu_compute, ROW(fast_gelu), .variant = COST_VECTOR_MATH, MICROSOFT_OP,
     DEVICE_FORMULA(FastGelu)},
    {VECTOR_MATH("Gelu", gelu), MICROSOFT_OP, DEVICE_FORMULA(Gelu)},
    {VECTOR_MATH("QuickGelu", quick_gelu), MICROSOFT_OP, PARAMETERS("alpha"), DEVICE_FORMULA(Swish)},
    {0},
};
