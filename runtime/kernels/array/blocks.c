// Ops that move blocks of an image's pixels into the batch or the channels, and back.
#include "runtime/device/window_axis.h"
#include "runtime/kernels/array/pad.h"
#include "runtime/kernels/move.h"

#include <inttypes.h>

enum block_direction { FROM_SPACE, TO_SPACE };

// Copies a box that is described as going from space, either way.
static void copy_directed(struct kernel_call *call, int64_t blocked, int64_t space, struct strided_box *box) {
    bool from_space = call->def->variant == FROM_SPACE;
    if (!from_space) strided_invert(box);
    strided_copy(call->pool, tensor_element(call->out[0], (size_t)(from_space ? blocked : space)),
                 tensor_element(call->in[0], (size_t)(from_space ? space : blocked)), dtype_size(call->in[0]->dtype),
                 box);
}

// Axes 1 to `block.rank` of `space`, with their margins, are cut into a grid of blocks. `batched` has that grid for
// each place in a block.
struct block_batching {
    struct shape block, space, batched;
    struct margin margins[MAX_RANK];
    size_t places;
};

static gdbg_status *read_block(struct kernel_call *call, struct block_batching *batching) {
    struct shape *block = &batching->block;
    if (call->params) {
        int64_t size = *(const int64_t *)call->params;
        *block = *SHAPE(size, size);
        TRY(kernel_expect_rank(call, 0, 4));
    } else {
        TRY(kernel_expect_rank(call, 1, 1));
        TRY(kernel_shape(call, 1, block));
        TRY(kernel_expect_min_rank(call, 0, block->rank + 1));
    }
    if (!shape_is_known(block)) return INVALID("the block's sizes must be positive, but are %s", SHAPE_TEXT(block));
    TRY(shape_count(block, &batching->places));
    if (batching->places == 0) return INVALID("the block %s is empty", SHAPE_TEXT(block));
    batching->space = batching->batched = call->in[0]->shape;
    return margins_read(call, call->in_count - 1, block->rank, batching->margins);
}

static gdbg_status *find_batched_shape(struct block_batching *batching) {
    int64_t *dims = batching->batched.dims;
    for (int i = 0; i < batching->block.rank; i++) {
        int64_t padded = dims[i + 1] + batching->margins[i].before + batching->margins[i].after;
        if (padded % batching->block.dims[i]) {
            return INVALID("axis %d has the padded size %" PRId64 ", which is not a multiple of the block's %" PRId64,
                           i + 1, padded, batching->block.dims[i]);
        }
        dims[i + 1] = padded / batching->block.dims[i];
    }
    if (!__builtin_mul_overflow(dims[0], batching->places, &dims[0])) return NULL;
    return INVALID("the block %s is too large", SHAPE_TEXT(&batching->block));
}

static gdbg_status *find_space_shape(struct block_batching *batching) {
    int64_t *dims = batching->space.dims;
    if ((size_t)dims[0] % batching->places) {
        return INVALID("a batch of %" PRId64 " is not a multiple of the block's %zu places", dims[0], batching->places);
    }
    dims[0] /= (int64_t)batching->places;
    for (int i = 0; i < batching->block.rank; i++) {
        int64_t whole = 0, cropped = batching->margins[i].before + batching->margins[i].after;
        if (__builtin_mul_overflow(dims[i + 1], batching->block.dims[i], &whole) || cropped > whole) {
            return INVALID("cannot crop %" PRId64 " from axis %d, which has %" PRId64 " blocks of %" PRId64, cropped,
                           i + 1, dims[i + 1], batching->block.dims[i]);
        }
        dims[i + 1] = whole - cropped;
    }
    return NULL;
}

// Moves what one place of every block holds, leaving out the margins.
static void copy_place(struct kernel_call *call, const struct block_batching *batching, size_t place) {
    int64_t batched_steps[MAX_RANK], space_steps[MAX_RANK];
    strided_dense_steps(&batching->batched, batched_steps);
    strided_dense_steps(&batching->space, space_steps);
    struct shape at = shape_coordinates(&batching->block, place);
    int64_t batched = (int64_t)place * batching->space.dims[0] * batched_steps[0], space = 0;
    struct strided_box box;
    box.rank = batching->space.rank;
    for (int i = 0; i < box.rank; i++) {
        box.axes[i] = (struct strided_axis){batching->space.dims[i], batched_steps[i], space_steps[i]};
        if (i == 0 || i > at.rank) continue;
        int64_t stride = batching->block.dims[i - 1], start = at.dims[i - 1] - batching->margins[i - 1].before;
        struct interval inside = steps_within(start, stride, batching->batched.dims[i], batching->space.dims[i]);
        if (inside.begin >= inside.end) return;
        box.axes[i].size = inside.end - inside.begin;
        box.axes[i].from_step *= stride;
        batched += inside.begin * batched_steps[i];
        space += (start + inside.begin * stride) * space_steps[i];
    }
    copy_directed(call, batched, space, &box);
}

static gdbg_status *batch_compute(struct kernel_call *call) {
    struct block_batching batching;
    TRY(read_block(call, &batching));
    if (call->def->variant == FROM_SPACE) {
        TRY(find_batched_shape(&batching));
        TRY(kernel_output_zeros(call, 0, &batching.batched));
    } else {
        TRY(find_space_shape(&batching));
        TRY(kernel_output(call, 0, &batching.space));
    }
    if (call->in[0]->count == 0 || call->out[0]->count == 0) return NULL;
    for (size_t place = 0; place < batching.places; place++) copy_place(call, &batching, place);
    return NULL;
}

// The width's axis follows the height's.
struct depth_params {
    int64_t block;
    int height, channels;
};

static gdbg_status *depth_prepare(struct kernel_setup *setup) {
    struct depth_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    struct bytes format = attr_string(setup->node, "data_format");
    if (bytes_is(format, "NCHW_VECT_C")) return INVALID("data_format must be NHWC or NCHW, not NCHW_VECT_C");
    bool channels_first = bytes_is(format, "NCHW");
    *params =
        (struct depth_params){attr_int(setup->node, "block_size"), channels_first ? 2 : 1, channels_first ? 1 : 3};
    return params->block <= INT32_MAX ? NULL : INVALID("block_size %" PRId64 " is too large", params->block);
}

static gdbg_status *depth_shape(const struct kernel_call *call, struct shape *shape) {
    const struct depth_params *params = call->params;
    TRY(kernel_expect_rank(call, 0, 4));
    *shape = call->in[0]->shape;
    for (int i = 1; i < 4; i++) {
        int64_t factor = i == params->channels ? params->block * params->block : params->block;
        bool shrinks = (i == params->channels) == (call->def->variant == TO_SPACE);
        if (shrinks && shape->dims[i] % factor) {
            return INVALID("axis %d of %s must be a multiple of %" PRId64, i, SHAPE_TEXT(&call->in[0]->shape), factor);
        }
        if (shrinks)
            shape->dims[i] /= factor;
        else if (__builtin_mul_overflow(shape->dims[i], factor, &shape->dims[i]))
            return INVALID("block_size %" PRId64 " is too large", params->block);
    }
    return NULL;
}

static gdbg_status *depth_compute(struct kernel_call *call) {
    const struct depth_params *params = call->params;
    struct shape shape;
    TRY(depth_shape(call, &shape));
    TRY(kernel_output(call, 0, &shape));
    bool from_space = call->def->variant == FROM_SPACE;
    const struct shape *space = from_space ? &call->in[0]->shape : &shape,
                       *deep = from_space ? &shape : &call->in[0]->shape;
    int64_t space_steps[MAX_RANK], deep_steps[MAX_RANK];
    strided_dense_steps(space, space_steps);
    strided_dense_steps(deep, deep_steps);
    // A deep pixel's channels are those of its block's pixels, row by row.
    int64_t pixel_step = space->dims[params->channels] * deep_steps[params->channels], block = params->block;
    struct strided_box box;
    box.rank = 0;
    for (int i = 0; i < 4; i++) {
        if (i == 0 || i == params->channels) {
            box.axes[box.rank++] = (struct strided_axis){space->dims[i], deep_steps[i], space_steps[i]};
            continue;
        }
        box.axes[box.rank++] = (struct strided_axis){deep->dims[i], deep_steps[i], space_steps[i] * block};
        box.axes[box.rank++] =
            (struct strided_axis){block, pixel_step * (i == params->height ? block : 1), space_steps[i]};
    }
    copy_directed(call, 0, 0, &box);
    return NULL;
}

const struct kernel_def array_block_kernels[] = {
    {"SpaceToBatchND", DT_ANY, batch_compute, .variant = FROM_SPACE},
    {"BatchToSpaceND", DT_ANY, batch_compute, .variant = TO_SPACE},
    {"SpaceToBatch", DT_ANY, batch_compute, move_prepare_int, .data = "block_size", .variant = FROM_SPACE},
    {"BatchToSpace", DT_ANY, batch_compute, move_prepare_int, .data = "block_size", .variant = TO_SPACE},
    {"SpaceToDepth", DT_ANY, depth_compute, depth_prepare, .variant = FROM_SPACE},
    {"DepthToSpace", DT_ANY, depth_compute, depth_prepare, .variant = TO_SPACE},
    {0},
};
