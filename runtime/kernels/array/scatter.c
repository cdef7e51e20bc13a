#include "runtime/kernels/array/scatter.h"

#include "runtime/kernels/device/launch.h"
#include "runtime/kernels/move.h"
#include "runtime/tensor/convert.h"

static gdbg_status *check_operands(const gdbg_tensor *updates, enum combine how) {
    TRY(combine_check(how, updates->dtype));
    if (how != COMBINE_DIV || dtype_is_float(updates->dtype) || dtype_is_complex(updates->dtype)) return NULL;
    for (size_t i = 0; i < updates->count; i++) {
        if (tensor_int_at(updates, i) == 0) return INVALID("integer division by zero: element %zu of updates is 0", i);
    }
    return NULL;
}

// There must be an update for each place in the first `outer` axes of the indices, shaped like the target after
// `depth`.
static gdbg_status *check_update_shape(const struct shape *target, int depth, const struct shape *indices, int outer,
                                       const struct shape *updates) {
    struct shape expected = *indices;
    expected.rank = outer;
    TRY(shape_append_span(&expected, target, depth, target->rank));
    if (shape_equal(updates, &expected)) return NULL;
    return INVALID("updates have shape %s, but indices of shape %s into %s need %s", SHAPE_TEXT(updates),
                   SHAPE_TEXT(indices), SHAPE_TEXT(target), SHAPE_TEXT(&expected));
}

gdbg_status *scatter_plan_rows(struct kernel_call *call, const struct shape *target, const gdbg_tensor *indices,
                               const gdbg_tensor *updates, enum combine how, struct scatter *out) {
    if (target->rank == 0) return INVALID("cannot scatter into a scalar");
    bool is_scalar = updates->shape.rank == 0;
    if (!is_scalar) TRY(check_update_shape(target, 1, &indices->shape, indices->shape.rank, &updates->shape));
    TRY(check_operands(updates, how));
    size_t row = shape_span(target, 1, target->rank), element_size = dtype_size(updates->dtype);
    *out = (struct scatter){how, NULL, indices->count, row, updates->data, is_scalar ? 0 : row * element_size, updates};
    TRY(move_positions(call, indices, indices->count, target->dims, 1, false, &out->positions));
    if (is_scalar && indices->count && !call->device) {
        char *repeated = NULL;
        TRY(SCRATCH(call, repeated, row * element_size));
        move_repeat(call->pool, repeated, updates->data, element_size, row);
        out->updates = repeated;
    }
    return NULL;
}

gdbg_status *scatter_plan_nd(struct kernel_call *call, const struct shape *target, const gdbg_tensor *indices,
                             const gdbg_tensor *updates, enum combine how, bool skip_bad, struct scatter *out) {
    int rank = indices->shape.rank, outer = MAX(rank - 1, 1);
    int64_t depth = rank > 1 ? indices->shape.dims[outer] : 1;
    if (rank == 0 || depth < 1 || depth > target->rank) {
        return INVALID("indices of shape %s cannot hold coordinates into shape %s", SHAPE_TEXT(&indices->shape),
                       SHAPE_TEXT(target));
    }
    TRY(check_update_shape(target, (int)depth, &indices->shape, outer, &updates->shape));
    if (indices->count && shape_span(target, 0, target->rank) == 0) {
        return INVALID("cannot scatter into the empty shape %s", SHAPE_TEXT(target));
    }
    TRY(check_operands(updates, how));
    size_t count = shape_span(&indices->shape, 0, outer), row = shape_span(target, (int)depth, target->rank);
    *out = (struct scatter){how, NULL, count, row, updates->data, row * dtype_size(updates->dtype), updates};
    return move_positions(call, indices, count, target->dims, (int)depth, skip_bad, &out->positions);
}

void scatter_apply(const struct scatter *scatter, gdbg_tensor *target) {
    for (size_t i = 0; i < scatter->count; i++) {
        if (scatter->positions[i] < 0) continue;
        combine_elements(scatter->how, target->dtype,
                         tensor_element(target, (size_t)scatter->positions[i] * scatter->row),
                         scatter->updates + i * scatter->update_step, scatter->row);
    }
}

gdbg_status *scatter_run(const struct kernel_call *call, const struct scatter *scatter, gdbg_tensor *target) {
    if (call->device)
        return launch_scatter(call->device, target, scatter->source,
                              (struct row_routes){scatter->positions, NULL, scatter->count, scatter->row},
                              (struct scatter_job){scatter->how, .repeats = scatter->update_step == 0});
    scatter_apply(scatter, target);
    return NULL;
}

// Unlike the ops on variables, these take no vector of indices.
static gdbg_status *plan_from_inputs(struct kernel_call *call, const struct shape *target, int indices,
                                     enum combine how, struct scatter *out) {
    TRY(kernel_expect_min_rank(call, indices, 2));
    return scatter_plan_nd(call, target, call->in[indices], call->in[indices + 1], how, *(const bool *)call->params,
                           out);
}

// Adding strings joins them.
static gdbg_status *append_strings(struct kernel_call *call, const struct scatter *scatter, gdbg_tensor *target) {
    const struct bytes *update = (const struct bytes *)scatter->updates;
    for (size_t i = 0; i < scatter->count; i++, update += scatter->row) {
        if (scatter->positions[i] < 0) continue;
        struct bytes *row = (struct bytes *)target->data + (size_t)scatter->positions[i] * scatter->row;
        for (size_t j = 0; j < scatter->row; j++) {
            char *joined = NULL;
            TRY(SCRATCH(call, joined, row[j].size + update[j].size));
            memory_copy(joined, row[j].data, row[j].size);
            memory_copy(joined + row[j].size, update[j].data, update[j].size);
            row[j] = (struct bytes){joined, row[j].size + update[j].size};
        }
    }
    return NULL;
}

static gdbg_status *scatter_nd_compute(struct kernel_call *call) {
    struct shape shape;
    struct scatter scatter;
    TRY(kernel_expect_rank(call, 2, 1));
    TRY(kernel_shape(call, 2, &shape));
    TRY(kernel_output_zeros(call, 0, &shape));
    bool joins = call->out[0]->dtype == DT_STRING;
    TRY(plan_from_inputs(call, &shape, 0, joins ? COMBINE_ASSIGN : COMBINE_ADD, &scatter));
    if (joins) return append_strings(call, &scatter, call->out[0]);
    return scatter_run(call, &scatter, call->out[0]);
}

static gdbg_status *tensor_scatter_compute(struct kernel_call *call) {
    struct scatter scatter;
    TRY(plan_from_inputs(call, &call->in[0]->shape, 1, (enum combine)call->def->variant, &scatter));
    TRY(kernel_output_copy(call, 0, 0));
    return scatter_run(call, &scatter, call->out[0]);
}

// A row's index may be any integer, and counts modulo the number of rows.
static gdbg_status *inplace_compute(struct kernel_call *call) {
    const gdbg_tensor *target = call->in[0], *indices = call->in[1];
    enum combine how = (enum combine)call->def->variant;
    struct shape shape = target->shape;
    int64_t *positions = NULL, rows = shape.dims[0];
    TRY(combine_check(how, target->dtype));
    TRY(kernel_expect_min_rank(call, 0, 1));
    TRY(kernel_expect_rank(call, 1, 1));
    shape.dims[0] = (int64_t)indices->count;
    TRY(kernel_expect_shape(call, 2, &shape));
    TRY(SCRATCH(call, positions, indices->count));
    for (size_t i = 0; i < indices->count; i++)
        positions[i] = rows ? (((const int32_t *)indices->data)[i] % rows + rows) % rows : -1;
    size_t row = shape_span(&shape, 1, shape.rank);
    TRY(kernel_output(call, 0, &target->shape));
    memory_copy(call->out[0]->data, target->data, tensor_size(target));
    scatter_apply(
        &(struct scatter){how, positions, indices->count, row, call->in[2]->data, row * dtype_size(target->dtype)},
        call->out[0]);
    return NULL;
}

const struct kernel_def array_scatter_kernels[] = {
    {"ScatterNd", DT_ANY, scatter_nd_compute, move_prepare_policy, ON_DEVICE(device_updates)},
    {"TensorScatterUpdate", DT_ANY, tensor_scatter_compute, move_prepare_policy, .variant = COMBINE_ASSIGN,
     ON_DEVICE(device_updates)},
    {"TensorScatterAdd", DT_ANY, tensor_scatter_compute, move_prepare_policy, .variant = COMBINE_ADD,
     ON_DEVICE(device_updates)},
    {"TensorScatterSub", DT_ANY, tensor_scatter_compute, move_prepare_policy, .variant = COMBINE_SUB,
     ON_DEVICE(device_updates)},
    {"TensorScatterMin", DT_ANY, tensor_scatter_compute, move_prepare_policy, .variant = COMBINE_MIN,
     ON_DEVICE(device_updates)},
    {"TensorScatterMax", DT_ANY, tensor_scatter_compute, move_prepare_policy, .variant = COMBINE_MAX,
     ON_DEVICE(device_updates)},
    {"ScatterNdNonAliasingAdd", DT_ANY, tensor_scatter_compute, move_prepare_policy, .variant = COMBINE_ADD,
     ON_DEVICE(device_updates)},
    {"InplaceUpdate", DT_ANY, inplace_compute, .variant = COMBINE_ASSIGN},
    {"InplaceAdd", DT_ANY, inplace_compute, .variant = COMBINE_ADD},
    {"InplaceSub", DT_ANY, inplace_compute, .variant = COMBINE_SUB},
    {0},
};
