// MatMul.
#include "runtime/kernels/cores/matmul.h"
#include "runtime/kernels/onnx/onnx.h"

static gdbg_status *matmul_compute(struct kernel_call *call) {
    struct matmul matmul = {call->in[0], call->in[1]};
    struct shape shape;
    for (int i = 0; i < 2; i++) TRY(kernel_expect_min_rank(call, i, 1));
    TRY(matmul_shape(&matmul, &shape));
    TRY(kernel_output(call, 0, &shape));
    return matmul_run(CORE_ENV(call), &matmul, call->out[0]);
}

const struct kernel_def onnx_matmul_kernels[] = {
    {"MatMul", DT_FLOAT32, matmul_compute, ALL_OPSETS}, {"MatMul", DT_FLOAT64, matmul_compute, ALL_OPSETS},
    {"MatMul", DT_INT32, matmul_compute, ALL_OPSETS},   {"MatMul", DT_INT64, matmul_compute, ALL_OPSETS},
    {"MatMul", DT_UINT64, matmul_compute, ALL_OPSETS},  {0},
};
