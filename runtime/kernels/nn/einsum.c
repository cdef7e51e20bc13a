// TensorFlow's Einsum.
#include "runtime/kernels/cores/einsum.h"
#include "runtime/kernels/device/support.h"
#include "runtime/kernels/nn/product_rows.h"

static gdbg_status *einsum_prepare(struct kernel_setup *setup) {
    struct bytes *text = NULL;
    TRY(KERNEL_PARAMS(setup, text));
    *text = attr_string(setup->node, "equation");
    return NULL;
}

static gdbg_status *einsum_compute(struct kernel_call *call) {
    struct equation equation;
    TRY(equation_bind(*(const struct bytes *)call->params, call->in, call->in_count, &equation));
    TRY(kernel_output(call, 0, &equation.shape));
    return einsum_run(CORE_ENV(call), &equation, call->out[0]);
}

const struct kernel_def einsum_kernels[] = {PRODUCT_ROWS("Einsum", einsum_compute, einsum_prepare, DEVICE_MULTIPLIES),
                                            {0}};
