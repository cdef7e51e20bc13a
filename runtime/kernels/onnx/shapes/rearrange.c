// Ops that reorder or repeat a tensor's elements.
#include "runtime/kernels/array/rearrange.h"
#include "runtime/kernels/device/support.h"
#include "runtime/kernels/onnx/shapes/arguments.h"
#include "runtime/tensor/strided.h"

#include <inttypes.h>

static gdbg_status *transpose_compute(struct kernel_call *call) {
    int rank = call->in[0]->shape.rank;
    struct int_argument list;
    struct axes_argument order;
    TRY(onnx_ints(call, 1, "perm", &list));
    if (list.given && list.count != (size_t)rank)
        return INVALID("perm has %zu axes, but data has shape %s", list.count, SHAPE_TEXT(&call->in[0]->shape));
    TRY(onnx_axes(&list, rank, &order));
    for (int i = 0; !list.given && i < rank; i++) order.axes[i] = rank - 1 - i;
    return tensor_transpose_on(call->device, call->pool, call->in[0], order.axes, &call->out[0]);
}

// The input and the shape stretch each other.
static gdbg_status *expand_compute(struct kernel_call *call) {
    struct shape shape;
    TRY(kernel_shape(call, 1, &shape));
    TRY(shape_count(&shape, &(size_t){0}));
    TRY(shape_broadcast(&call->in[0]->shape, &shape, &shape));
    return tensor_broadcast_on(call->device, call->pool, call->in[0], &shape, &call->out[0]);
}

static gdbg_status *tile_one_axis_compute(struct kernel_call *call) {
    struct int_argument tiles, axes;
    int axis = 0;
    TRY(onnx_ints(call, 1, "tiles", &tiles));
    TRY(onnx_ints(call, 2, "axis", &axes));
    TRY(onnx_expect_count(&tiles, 1));
    TRY(onnx_expect_count(&axes, 1));
    TRY(shape_axis(axes.values[0], call->in[0]->shape.rank, &axis));
    int64_t multiples[MAX_RANK];
    for (int i = 0; i < MAX_RANK; i++) multiples[i] = i == axis ? tiles.values[0] : 1;
    return tile_output(call, multiples);
}

static gdbg_status *reverse_sequence_prepare(struct kernel_setup *setup) {
    struct sequence_axes *axes = NULL;
    TRY(KERNEL_PARAMS(setup, axes));
    *axes = (struct sequence_axes){attr_int(setup->node, "batch_axis"), attr_int(setup->node, "time_axis")};
    if (MIN(axes->batch, axes->sequence) == 0 && MAX(axes->batch, axes->sequence) == 1) return NULL;
    return INVALID("of batch_axis (%" PRId64 ") and time_axis (%" PRId64 "), one must be 0 and the other 1",
                   axes->batch, axes->sequence);
}

static gdbg_status *reverse_sequence_compute(struct kernel_call *call) {
    TRY(kernel_expect_min_rank(call, 0, 2));
    return call->def->lender->compute(call);
}

static gdbg_status *read_block_size(const struct kernel_call *call, int64_t *block) {
    *block = attr_int(call->node, "blocksize");
    if (*block < 1 || *block > INT32_MAX) return INVALID("blocksize %" PRId64 " is not positive, or too large", *block);
    return kernel_expect_rank(call, 0, 4);
}

// Sees the input as `split`, permutes those axes, and sees the result as `shape`.
static gdbg_status *output_shuffled(struct kernel_call *call, const struct shape *split, const int *order,
                                    const struct shape *shape) {
    AUTO(gdbg_tensor) view = NULL;
    AUTO(gdbg_tensor) moved = NULL;
    TRY(tensor_view(call->in[0], call->in[0]->dtype, split, 0, &view));
    TRY(tensor_transpose_on(call->device, call->pool, view, order, &moved));
    return kernel_output_reshaped(call, 0, moved, shape);
}

enum { DEPTH_COLUMN_ROW, COLUMN_ROW_DEPTH };

static gdbg_status *depth_to_space_compute(struct kernel_call *call) {
    int64_t block = 0;
    TRY(read_block_size(call, &block));
    const struct shape *from = &call->in[0]->shape;
    int64_t batch = from->dims[0], depth = from->dims[1] / (block * block), height = from->dims[2],
            width = from->dims[3];
    if (from->dims[1] % (block * block))
        return INVALID("the channels of %s must be a multiple of %" PRId64, SHAPE_TEXT(from), block * block);
    TRY(shape_count(SHAPE(block, block, height, width), &(size_t){0}));
    const struct shape *shape = SHAPE(batch, depth, height * block, width * block);
    if (*(const int *)call->params == COLUMN_ROW_DEPTH)
        return output_shuffled(call, SHAPE(batch, depth, block, block, height, width), (int[]){0, 1, 4, 2, 5, 3},
                               shape);
    return output_shuffled(call, SHAPE(batch, block, block, depth, height, width), (int[]){0, 3, 4, 1, 5, 2}, shape);
}

static gdbg_status *space_to_depth_compute(struct kernel_call *call) {
    int64_t block = 0;
    TRY(read_block_size(call, &block));
    const struct shape *from = &call->in[0]->shape;
    int64_t batch = from->dims[0], depth = from->dims[1], height = from->dims[2] / block, width = from->dims[3] / block;
    if (from->dims[2] % block || from->dims[3] % block)
        return INVALID("the height and width of %s must be multiples of %" PRId64, SHAPE_TEXT(from), block);
    const struct shape *split = SHAPE(batch, depth, height, block, width, block);
    TRY(shape_count(split, &(size_t){0}));
    return output_shuffled(call, split, (int[]){0, 3, 5, 1, 2, 4}, SHAPE(batch, depth * block * block, height, width));
}

const struct kernel_def onnx_rearrange_kernels[] = {
    {"DepthToSpace", DT_ANY, depth_to_space_compute, CHOICE("mode", "DCR", "CRD"), ALL_OPSETS, DEVICE_MOVES},
    {"Expand", DT_ANY, expand_compute, ALL_OPSETS, DEVICE_MOVES},
    {"ReverseSequence", DT_ANY, reverse_sequence_compute, reverse_sequence_prepare, ALL_OPSETS,
     .like = "ReverseSequence"},
    {"SpaceToDepth", DT_ANY, space_to_depth_compute, ALL_OPSETS, DEVICE_MOVES},
    {"Tile", DT_ANY, tile_one_axis_compute, OPSETS(1, 5)},
    {"Tile", SINCE_OPSET(6), .like = "Tile"},
    {"Transpose", DT_ANY, transpose_compute, ALL_OPSETS, DEVICE_MOVES},
    {0},
};
