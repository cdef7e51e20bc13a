#include "runtime/kernels/array/gather.h"

#include "runtime/kernels/device/launch.h"
#include "runtime/kernels/device/support.h"
#include "runtime/kernels/move.h"

#include <inttypes.h>

// The source is a series of blocks of `block_rows` rows, and `picks` rows are taken from each. A batch is
// `batch_blocks` blocks in a row that take the same positions.
struct gather {
    const char *from;
    char *to;
    const int64_t *positions; // -1 gives zeros
    size_t row_size, block_rows, picks, batch_blocks;
};

static void gather_tile(void *context, struct tile tile) {
    const struct gather gather = *(const struct gather *)context;
    char *to = gather.to + tile.begin * gather.row_size;
    size_t block = tile.begin / gather.picks, pick = tile.begin % gather.picks;
    for (size_t left = tile.end - tile.begin; left; block++, pick = 0) {
        const char *from = gather.from + block * gather.block_rows * gather.row_size;
        const int64_t *positions = gather.positions + block / gather.batch_blocks * gather.picks;
        for (; pick < gather.picks && left; pick++, left--, to += gather.row_size) {
            if (positions[pick] < 0)
                memset(to, 0, gather.row_size);
            else
                move_row(to, from + (size_t)positions[pick] * gather.row_size, gather.row_size);
        }
    }
}

// Fills the output, which is not empty, with rows that span the axes of `params` from `row_axis` on.
static gdbg_status *gather_rows(struct kernel_call *call, const gdbg_tensor *params, int row_axis,
                                struct gather gather) {
    size_t row = shape_span(&params->shape, row_axis, params->shape.rank);
    if (call->device) {
        struct gather_job job = {
            .positions = gather.positions, row, gather.block_rows, gather.picks, gather.batch_blocks};
        return launch_gather(call->device, call->out[0], params, job, call->out[0]->count / row / gather.batch_blocks);
    }
    gather.from = params->data;
    gather.to = call->out[0]->data;
    gather.row_size = row * dtype_size(params->dtype);
    parallel_for(call->pool, call->out[0]->count / row, parallel_grain(row + 2), gather_tile, &gather);
    return tensor_seal(call->out[0]);
}

static gdbg_status *output_like(struct kernel_call *call, const gdbg_tensor *params, const struct shape *shape) {
    return tensor_new_for(call->device, params->dtype, shape, &call->out[0]);
}

static gdbg_status *check_batch(const struct shape *params, const struct shape *indices, int axis, int64_t given,
                                int *batch) {
    if (given < -indices->rank || given > indices->rank) {
        return INVALID("batch_dims is %" PRId64 ", but indices have rank %d", given, indices->rank);
    }
    *batch = (int)(given < 0 ? given + indices->rank : given);
    if (*batch > axis) return INVALID("batch_dims (%d) must not be more than axis (%d)", *batch, axis);
    for (int i = 0; i < *batch; i++) {
        if (params->dims[i] != indices->dims[i]) {
            return INVALID("params %s and indices %s differ in batch axis %d", SHAPE_TEXT(params), SHAPE_TEXT(indices),
                           i);
        }
    }
    return NULL;
}

gdbg_status *gather_along_axis(struct kernel_call *call, const gdbg_tensor *params, const gdbg_tensor *indices,
                               int64_t axis, int64_t batch_dims) {
    const struct shape *whole = &params->shape;
    int at = 0, batch = 0;
    TRY(shape_axis(axis, whole->rank, &at));
    TRY(check_batch(whole, &indices->shape, at, batch_dims, &batch));
    struct shape shape = *whole;
    shape.rank = at;
    TRY(shape_append_span(&shape, &indices->shape, batch, indices->shape.rank));
    TRY(shape_append_span(&shape, whole, at + 1, whole->rank));
    TRY(output_like(call, params, &shape));
    if (call->out[0]->count == 0) return NULL;
    struct gather gather = {
        .block_rows = (size_t)whole->dims[at],
        .picks = shape_span(&indices->shape, batch, indices->shape.rank),
        .batch_blocks = shape_span(whole, batch, at),
    };
    TRY(move_positions(call, indices, indices->count, &whole->dims[at], 1, false, &gather.positions));
    return gather_rows(call, params, at + 1, gather);
}

gdbg_status *gather_nd(struct kernel_call *call, const gdbg_tensor *params, const gdbg_tensor *indices, bool skip_bad) {
    const struct shape *whole = &params->shape;
    struct shape shape = indices->shape;
    if (whole->rank == 0 || shape.rank == 0 || shape.dims[shape.rank - 1] > whole->rank) {
        return INVALID("indices of shape %s cannot hold coordinates into params of shape %s", SHAPE_TEXT(&shape),
                       SHAPE_TEXT(whole));
    }
    int depth = (int)shape.dims[--shape.rank];
    struct gather gather = {.picks = shape_span(&shape, 0, shape.rank), .batch_blocks = 1};
    if (gather.picks && params->count == 0)
        return INVALID("cannot gather from empty params of shape %s", SHAPE_TEXT(whole));
    TRY(shape_append_span(&shape, whole, depth, whole->rank));
    TRY(output_like(call, params, &shape));
    if (call->out[0]->count == 0) return NULL;
    TRY(move_positions(call, indices, gather.picks, whole->dims, depth, skip_bad, &gather.positions));
    return gather_rows(call, params, depth, gather);
}

static gdbg_status *gather_compute(struct kernel_call *call) {
    return gather_along_axis(call, call->in[0], call->in[1], 0, 0);
}

static gdbg_status *gather_v2_compute(struct kernel_call *call) {
    int64_t axis = 0;
    TRY(kernel_expect_rank(call, 2, 0));
    TRY(kernel_int(call, 2, &axis));
    return gather_along_axis(call, call->in[0], call->in[1], axis, *(const int64_t *)call->params);
}

static gdbg_status *gather_nd_compute(struct kernel_call *call) {
    return gather_nd(call, call->in[0], call->in[1], *(const bool *)call->params);
}

const struct kernel_def array_gather_kernels[] = {
    {"Gather", DT_ANY, gather_compute, DEVICE_MOVES},
    {"GatherV2", DT_ANY, gather_v2_compute, move_prepare_int, .data = "batch_dims", DEVICE_MOVES},
    {"GatherNd", DT_ANY, gather_nd_compute, move_prepare_policy, DEVICE_MOVES},
    {0},
};
