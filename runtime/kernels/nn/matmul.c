// TensorFlow's MatMul and its batched forms.
#include "runtime/kernels/cores/matmul.h"
#include "runtime/kernels/device/support.h"
#include "runtime/kernels/nn/fusion.h"
#include "runtime/kernels/nn/product_rows.h"

enum matmul_batching { BATCH_NONE, BATCH_EQUAL, BATCH_BROADCAST };

struct matmul_params {
    struct matmul matmul; // without its operands
    struct fusion fusion;
};

static gdbg_status *matmul_prepare(struct kernel_setup *setup) {
    struct matmul_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    bool batched = setup->def->variant != BATCH_NONE;
    params->matmul.a_transposed = attr_bool(setup->node, batched ? "adj_x" : "transpose_a");
    params->matmul.b_transposed = attr_bool(setup->node, batched ? "adj_y" : "transpose_b");
    params->matmul.conjugates = batched && dtype_is_complex(setup->def->dtype);
    return fusion_read(setup->node, 2, &params->fusion);
}

static gdbg_status *expect_equal_batches(const struct matmul *matmul) {
    struct shape a = matmul->a->shape, b = matmul->b->shape;
    a.rank -= 2;
    b.rank -= 2;
    if (shape_equal(&a, &b)) return NULL;
    return INVALID("the batch shapes %s and %s must be the same", SHAPE_TEXT(&a), SHAPE_TEXT(&b));
}

static gdbg_status *matmul_compute(struct kernel_call *call) {
    const struct matmul_params *params = call->params;
    struct matmul matmul = params->matmul;
    matmul.a = call->in[0];
    matmul.b = call->in[1];
    bool batched = call->def->variant != BATCH_NONE;
    for (int i = 0; i < 2; i++) TRY(batched ? kernel_expect_min_rank(call, i, 2) : kernel_expect_rank(call, i, 2));
    if (call->def->variant == BATCH_EQUAL) TRY(expect_equal_batches(&matmul));
    struct shape shape;
    TRY(matmul_shape(&matmul, &shape));
    TRY(kernel_output(call, 0, &shape));
    for (int i = 0; i < 2 && call->out[0]->count; i++) {
        if (call->in[i]->dtype != call->out[0]->dtype && !dtype_is_numeric(call->in[i]->dtype))
            return INVALID("%s must be numeric, not %s", kernel_input_name(call, i), dtype_name(call->in[i]->dtype));
    }
    TRY(matmul_run(CORE_ENV(call), &matmul, call->out[0]));
    return fusion_apply(call, &params->fusion, 2, shape.rank - 1);
}

const struct kernel_def matmul_kernels[] = {
    PRODUCT_ROWS("MatMul", matmul_compute, matmul_prepare, .variant = BATCH_NONE, DEVICE_MULTIPLIES),
    PRODUCT_ROWS("BatchMatMul", matmul_compute, matmul_prepare, .variant = BATCH_EQUAL, DEVICE_MULTIPLIES),
    PRODUCT_ROWS("BatchMatMulV2", matmul_compute, matmul_prepare, .variant = BATCH_BROADCAST, DEVICE_MULTIPLIES),
    PRODUCT_ROWS("BatchMatMulV3", matmul_compute, matmul_prepare, .type_attr = "Tout", .variant = BATCH_BROADCAST),
    {"SparseMatMul", DT_ANY, matmul_compute, matmul_prepare, .variant = BATCH_NONE}, // its sparseness is only a hint
    {"_FusedMatMul", DT_FLOAT32, matmul_compute, matmul_prepare, .variant = BATCH_NONE},
    {"_FusedMatMul", DT_FLOAT64, matmul_compute, matmul_prepare, .variant = BATCH_NONE},
    {0},
};
