// MatMul and Gemm.
#include "runtime/kernels/cores/matmul.h"
#include "runtime/kernels/cores/addend.h"
#include "runtime/kernels/onnx/nn/support.h"

#include <math.h>

static gdbg_status *matmul_compute(struct kernel_call *call) {
    struct matmul matmul = {call->in[0], call->in[1]};
    struct shape shape;
    for (int i = 0; i < 2; i++) TRY(kernel_expect_min_rank(call, i, 1));
    TRY(matmul_shape(&matmul, &shape));
    TRY(kernel_output(call, 0, &shape));
    return matmul_run(CORE_ENV(call), &matmul, call->out[0]);
}

struct gemm_attrs {
    float alpha, beta;
    bool a_transposed, b_transposed;
};

static gdbg_status *gemm_prepare(struct kernel_setup *setup) {
    const struct node *node = setup->node;
    struct gemm_attrs *attrs = NULL;
    TRY(KERNEL_PARAMS(setup, attrs));
    *attrs = (struct gemm_attrs){attr_float(node, "alpha"), attr_float(node, "beta"), attr_int(node, "transA") != 0,
                                 attr_int(node, "transB") != 0};
    return NULL;
}

static bool is_natural(float factor) { return factor >= 0 && factor < 0x1p31F && factor == floorf(factor); }

// Integers with factors that are fractions or negative are scaled as float64, and truncated once.
static gdbg_status *add_as_floats(struct kernel_call *call, struct addend addend, gdbg_tensor *c) {
    AUTO(gdbg_tensor) product = NULL;
    AUTO(gdbg_tensor) values = NULL;
    TRY(tensor_convert(call->out[0], DT_FLOAT64, &product));
    if (c) TRY(tensor_convert(c, DT_FLOAT64, &values));
    addend.out = product, addend.values = values;
    TRY(addend_run(CORE_ENV(call), &addend));
    convert_elements(call->out[0]->data, call->out[0]->dtype, product->data, DT_FLOAT64, product->count);
    return NULL;
}

// On a device, a 16-bit product stays float32 until it has been scaled and added to, so that it is rounded once.
static gdbg_status *launch_narrow_gemm(struct kernel_call *call, const struct matmul *matmul, const struct shape *shape,
                                       struct addend addend) {
    AUTO(gdbg_tensor) wide = NULL;
    TRY(tensor_new_on(call->device, DT_FLOAT32, shape, &wide));
    TRY(matmul_run(CORE_ENV(call), matmul, wide));
    addend.out = wide;
    TRY(addend_run(CORE_ENV(call), &addend));
    return output_converted(call, 0, wide);
}

static gdbg_status *gemm_compute(struct kernel_call *call) {
    const struct gemm_attrs *attrs = call->params;
    struct matmul matmul = {call->in[0], call->in[1], attrs->a_transposed, attrs->b_transposed};
    struct shape shape;
    for (int i = 0; i < 2; i++) TRY(kernel_expect_rank(call, i, 2));
    TRY(matmul_shape(&matmul, &shape));
    gdbg_tensor *c = onnx_input(call, 2);
    if (c && !broadcasts_to(&c->shape, &shape))
        return INVALID("C has shape %s, which does not broadcast to the product's, %s", SHAPE_TEXT(&c->shape),
                       SHAPE_TEXT(&shape));
    if (attrs->beta == 0) c = NULL; // as in BLAS, a NaN in it has no effect
    struct addend addend = {NULL, c, NULL, attrs->alpha, c ? attrs->beta : 0};
    if (call->device && dtype_size(call->in[0]->dtype) == 2) return launch_narrow_gemm(call, &matmul, &shape, addend);
    TRY(kernel_output(call, 0, &shape));
    TRY(matmul_run(CORE_ENV(call), &matmul, call->out[0]));
    if (!c && attrs->alpha == 1) return NULL;
    addend.out = call->out[0];
    if (dtype_is_integer(addend.out->dtype) && !(is_natural(attrs->alpha) && is_natural((float)addend.beta)))
        return add_as_floats(call, addend, c);
    return addend_run(CORE_ENV(call), &addend);
}

const struct kernel_def onnx_matmul_kernels[] = {
    REAL_ROWS("Gemm", gemm_compute, gemm_prepare, ALL_OPSETS, DEVICE_MULTIPLIES),
    REAL_ROWS("MatMul", matmul_compute, ALL_OPSETS, DEVICE_MULTIPLIES),
    {0},
};
