#include "runtime/kernels/array/rearrange.h"

#include "runtime/kernels/array/strided_slice.h"
#include "runtime/kernels/device/support.h"
#include "runtime/kernels/move.h"

#include <complex.h>
#include <inttypes.h>

// Reads a vector of axes, none of which may repeat, and gives the set of them as bits.
static gdbg_status *read_distinct_axes(struct kernel_call *call, int input, int axes[MAX_RANK], uint32_t *set) {
    const int64_t *given = NULL;
    TRY(kernel_expect_rank(call, input, 1));
    TRY(kernel_ints(call, input, &given));
    *set = 0;
    for (size_t i = 0; i < call->in[input]->count; i++) {
        int axis = 0;
        TRY(shape_axis(given[i], call->in[0]->shape.rank, &axis));
        if (*set >> axis & 1) return INVALID("%s names axis %d twice", kernel_input_name(call, input), axis);
        *set |= 1U << axis;
        axes[i] = axis;
    }
    return NULL;
}

static gdbg_status *transpose_compute(struct kernel_call *call) {
    int permutation[MAX_RANK];
    uint32_t set = 0;
    TRY(kernel_expect_shape(call, 1, SHAPE(call->in[0]->shape.rank)));
    TRY(read_distinct_axes(call, 1, permutation, &set));
    return tensor_transpose_on(call->device, call->pool, call->in[0], permutation, &call->out[0]);
}

static gdbg_status *conjugate_transpose_compute(struct kernel_call *call) {
    TRY(transpose_compute(call));
    if (!dtype_is_complex(call->out[0]->dtype)) return NULL;
    TRY(tensor_unshare(&call->out[0]));
    const gdbg_tensor *out = call->out[0];
    if (out->dtype == DT_COMPLEX64) {
        float complex *values = out->data;
        for (size_t i = 0; i < out->count; i++) values[i] = conjf(values[i]);
    } else {
        double complex *values = out->data;
        for (size_t i = 0; i < out->count; i++) values[i] = conj(values[i]);
    }
    return NULL;
}

static gdbg_status *broadcast_to_compute(struct kernel_call *call) {
    struct shape shape;
    TRY(kernel_expect_rank(call, 1, 1));
    TRY(kernel_shape(call, 1, &shape));
    return tensor_broadcast_on(call->device, call->pool, call->in[0], &shape, &call->out[0]);
}

gdbg_status *tile_output(struct kernel_call *call, const int64_t *multiples) {
    gdbg_tensor *in = call->in[0];
    struct shape shape = in->shape;
    int64_t steps[MAX_RANK];
    strided_dense_steps(&in->shape, steps);
    struct strided_box box;
    box.rank = 0;
    for (int i = 0; i < shape.rank; i++) {
        if (multiples[i] < 0 || __builtin_mul_overflow(shape.dims[i], multiples[i], &shape.dims[i])) {
            return INVALID("cannot repeat axis %d of %s %" PRId64 " times", i, SHAPE_TEXT(&in->shape), multiples[i]);
        }
        box.axes[box.rank++] = (struct strided_axis){.size = multiples[i]};
        box.axes[box.rank++] = (struct strided_axis){.size = in->shape.dims[i], .from_step = steps[i]};
    }
    if (shape_equal(&shape, &in->shape)) return kernel_output_reshaped(call, 0, in, &shape);
    TRY(kernel_output(call, 0, &shape));
    strided_pack(&box);
    return move_box(call, call->out[0], 0, (struct place){in}, &box);
}

static gdbg_status *tile_compute(struct kernel_call *call) {
    const int64_t *multiples = NULL;
    TRY(kernel_expect_shape(call, 1, SHAPE(call->in[0]->shape.rank)));
    TRY(kernel_ints(call, 1, &multiples));
    return tile_output(call, multiples);
}

static gdbg_status *output_reversed(struct kernel_call *call, uint32_t axes) {
    struct slice_box box;
    slice_box_whole(&call->in[0]->shape, &box);
    for (int i = 0; i < box.shape.rank; i++) {
        if (!(axes >> i & 1)) continue;
        box.offset += (box.shape.dims[i] - 1) * box.steps[i];
        box.steps[i] = -box.steps[i];
    }
    return slice_box_output(call, 0, call->in[0], &box);
}

static gdbg_status *reverse_compute(struct kernel_call *call) {
    int rank = call->in[0]->shape.rank;
    if (rank) TRY(kernel_expect_shape(call, 1, SHAPE(rank)));
    const bool *reversed = call->in[1]->data;
    uint32_t set = 0;
    for (int i = 0; i < rank; i++) set |= (uint32_t)reversed[i] << i;
    return output_reversed(call, set);
}

static gdbg_status *reverse_v2_compute(struct kernel_call *call) {
    int axes[MAX_RANK];
    uint32_t set = 0;
    // TensorFlow looks at the axes only if there is something to reverse.
    if (call->in[0]->shape.rank && call->in[0]->count) TRY(read_distinct_axes(call, 1, axes, &set));
    return output_reversed(call, set);
}

// The box that copies a tensor to one of the same shape.
static void identity_box(const struct shape *shape, struct strided_box *box) {
    int64_t steps[MAX_RANK];
    strided_dense_steps(shape, steps);
    box->rank = shape->rank;
    for (int i = 0; i < shape->rank; i++) box->axes[i] = (struct strided_axis){shape->dims[i], steps[i], steps[i]};
}

static void copy_box(struct kernel_call *call, int64_t to, int64_t from, const struct strided_box *box) {
    strided_copy(call->pool, tensor_element(call->out[0], (size_t)to), tensor_element(call->in[0], (size_t)from),
                 dtype_size(call->in[0]->dtype), box);
}

static gdbg_status *reverse_sequence_prepare(struct kernel_setup *setup) {
    struct sequence_axes *axes = NULL;
    TRY(KERNEL_PARAMS(setup, axes));
    *axes = (struct sequence_axes){attr_int(setup->node, "batch_dim"), attr_int(setup->node, "seq_dim")};
    return NULL;
}

static gdbg_status *read_sequence_lengths(struct kernel_call *call, const int64_t **lengths) {
    const struct sequence_axes *axes = call->params;
    const struct shape *shape = &call->in[0]->shape;
    if (MIN(axes->batch, axes->sequence) < 0 || MAX(axes->batch, axes->sequence) >= shape->rank ||
        axes->batch == axes->sequence) {
        return INVALID("batch_dim (%" PRId64 ") and seq_dim (%" PRId64 ") must be different axes of %s", axes->batch,
                       axes->sequence, SHAPE_TEXT(shape));
    }
    TRY(kernel_expect_shape(call, 1, SHAPE(shape->dims[axes->batch])));
    TRY(kernel_ints(call, 1, lengths));
    for (size_t i = 0; i < call->in[1]->count; i++) {
        if ((*lengths)[i] < 0 || (*lengths)[i] > shape->dims[axes->sequence]) {
            return INVALID("%s[%zu] is %" PRId64 ", which is not from 0 to %" PRId64, kernel_input_name(call, 1), i,
                           (*lengths)[i], shape->dims[axes->sequence]);
        }
    }
    return NULL;
}

static gdbg_status *reverse_sequence_compute(struct kernel_call *call) {
    const struct sequence_axes *axes = call->params;
    const int64_t *lengths = NULL;
    TRY(read_sequence_lengths(call, &lengths));
    TRY(kernel_output(call, 0, &call->in[0]->shape));
    if (call->in[0]->count == 0) return NULL;
    struct strided_box box;
    identity_box(&call->in[0]->shape, &box);
    const struct strided_axis batch = box.axes[axes->batch], sequence = box.axes[axes->sequence];
    box.axes[axes->batch].size = 1;
    for (int64_t i = 0; i < batch.size; i++) {
        int64_t start = i * batch.to_step, step = sequence.to_step, rest = start + lengths[i] * step;
        box.axes[axes->sequence] = (struct strided_axis){lengths[i], step, -step};
        if (lengths[i] > 0) copy_box(call, start, rest - step, &box);
        box.axes[axes->sequence] = (struct strided_axis){sequence.size - lengths[i], step, step};
        if (lengths[i] < sequence.size) copy_box(call, rest, rest, &box);
    }
    return NULL;
}

// The total shift of each axis, from 0 to below its size.
static gdbg_status *read_shifts(struct kernel_call *call, int64_t shifts[MAX_RANK]) {
    const struct shape *shape = &call->in[0]->shape;
    const int64_t *amounts = NULL, *axes = NULL;
    TRY(kernel_expect_min_rank(call, 0, 1));
    if (call->in[1]->shape.rank > 1) TRY(kernel_expect_rank(call, 1, 1));
    TRY(kernel_expect_same_shape(call, 1, 2));
    TRY(kernel_ints(call, 1, &amounts));
    TRY(kernel_ints(call, 2, &axes));
    for (size_t i = 0; i < call->in[1]->count; i++) {
        int axis = 0;
        TRY(shape_axis(axes[i], shape->rank, &axis));
        int64_t size = MAX(shape->dims[axis], 1);
        shifts[axis] = (shifts[axis] + amounts[i] % size + size) % size;
    }
    return NULL;
}

// Each shifted axis from `axis` on parts the box in two: what moves along, and what wraps round.
static void roll_from(struct kernel_call *call, const int64_t *shifts, int axis, int64_t to, int64_t from,
                      struct strided_box *box) {
    if (axis >= box->rank) {
        copy_box(call, to, from, box);
        return;
    }
    int64_t size = call->in[0]->shape.dims[axis], shift = shifts[axis], step = box->axes[axis].to_step;
    box->axes[axis].size = size - shift;
    roll_from(call, shifts, axis + 1, to + shift * step, from, box);
    box->axes[axis].size = shift;
    if (shift) roll_from(call, shifts, axis + 1, to, from + (size - shift) * step, box);
}

static gdbg_status *roll_compute(struct kernel_call *call) {
    int64_t shifts[MAX_RANK] = {0};
    TRY(read_shifts(call, shifts));
    TRY(kernel_output(call, 0, &call->in[0]->shape));
    struct strided_box box;
    identity_box(&call->in[0]->shape, &box);
    if (call->in[0]->count) roll_from(call, shifts, 0, 0, 0, &box);
    return NULL;
}

const struct kernel_def array_rearrange_kernels[] = {
    {"Transpose", DT_ANY, transpose_compute, DEVICE_MOVES},
    {"ConjugateTranspose", DT_ANY, conjugate_transpose_compute},
    {"BroadcastTo", DT_ANY, broadcast_to_compute, DEVICE_MOVES},
    {"Tile", DT_ANY, tile_compute, DEVICE_MOVES},
    {"Reverse", DT_ANY, reverse_compute},
    {"ReverseV2", DT_ANY, reverse_v2_compute, DEVICE_MOVES},
    {"ReverseSequence", DT_ANY, reverse_sequence_compute, reverse_sequence_prepare},
    {"Roll", DT_ANY, roll_compute},
    {0},
};
