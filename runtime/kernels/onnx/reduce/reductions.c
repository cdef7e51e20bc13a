// The Reduce ops, running sums and products, and determinants.
#include "runtime/kernels/device/support.h"
#include "runtime/kernels/onnx/shapes/arguments.h"
#include "runtime/kernels/reduce/kernels.h"

// With no axes all are reduced, or under `noop_with_empty_axes` each element by itself.
static gdbg_status *reduce_compute(struct kernel_call *call) {
    gdbg_tensor *in = call->in[0];
    struct int_argument list;
    axis_set axes = 0;
    TRY(onnx_ints(call, 1, "axes", &list));
    TRY(onnx_axis_set(&list, in->shape.rank, &axes));
    if (list.count == 0 && !attr_int(call->node, "noop_with_empty_axes")) axes = ~(axis_set)0;
    struct shape shape;
    reduced_shape(&in->shape, axes, attr_int(call->node, "keepdims"), &shape);
    TRY(kernel_output(call, 0, &shape));
    return reduction_run(CORE_ENV(call),
                         &(struct reduction){call->def->data, in, axes, call->out[0], call->node->outputs[0].dtype});
}

static gdbg_status *running_compute(struct kernel_call *call) {
    int64_t given = 0;
    int axis = 0;
    TRY(kernel_int(call, 1, &given));
    TRY(shape_axis(given, call->in[0]->shape.rank, &axis));
    return scan_along(call, axis);
}

// clang-format off
#define ROW(op, dtype, reducer) {op, dtype, reduce_compute, .data = &(reducer), ALL_OPSETS, ON_DEVICE(device_updates)}
#define WIDE_ROWS(op, name)                                                         \
    ROW(op, DT_FLOAT32, reducers_f32.name), ROW(op, DT_FLOAT64, reducers_f64.name), \
    ROW(op, DT_INT64, reducers_i64.name), ROW(op, DT_UINT64, reducers_u64.name)
#define ROWS(op, name) WIDE_ROWS(op, name), ROW(op, DT_INT32, reducers_i32.name)
#define FLOAT_ROWS(op, name) ROW(op, DT_FLOAT32, reducers_f32.name), ROW(op, DT_ANY, reducers_f64.name)

const struct kernel_def onnx_reduction_kernels[] = {
    ROWS("ReduceSum", sum), ROWS("ReduceProd", product), ROWS("ReduceSumSquare", sum_of_squares),
    ROWS("ReduceL1", sum_of_magnitudes),
    ROWS("ReduceMax", max), ROW("ReduceMax", DT_BOOL, reducers_u8.max),
    ROWS("ReduceMin", min), ROW("ReduceMin", DT_BOOL, reducers_u8.min),
    // The sum may not fit where the result does.
    WIDE_ROWS("ReduceMean", mean), ROW("ReduceMean", DT_INT32, reducers_i64.mean),
    FLOAT_ROWS("ReduceL2", norm), FLOAT_ROWS("ReduceLogSum", log_sum), FLOAT_ROWS("ReduceLogSumExp", log_sum_exp),

    {"CumSum", DT_ANY, running_compute, ALL_OPSETS, .like = "Cumsum", DEVICE_AS_LENDER},
    {"CumProd", DT_ANY, running_compute, ALL_OPSETS, .like = "Cumprod", DEVICE_AS_LENDER},
    {"Det", ALL_OPSETS, .like = "MatrixDeterminant"},
    {0},
};
// clang-format on
