#include "runtime/kernels/array/strided_slice.h"

#include "runtime/kernels/device/support.h"
#include "runtime/kernels/move.h"
#include "runtime/tensor/convert.h"

#include <inttypes.h>

enum {
    MOST_ENTRIES = 31, // one bit of the masks is left for the ellipsis that is implied at the end
    MOST_PINNED = 4,   // a view may keep a tensor alive that is this many times its size
};

gdbg_status *strided_slice_prepare(struct kernel_setup *setup) {
    struct slice_masks *masks = NULL;
    TRY(KERNEL_PARAMS(setup, masks));
    masks->begin = (uint32_t)attr_int(setup->node, "begin_mask");
    masks->end = (uint32_t)attr_int(setup->node, "end_mask");
    masks->ellipsis = (uint32_t)attr_int(setup->node, "ellipsis_mask");
    masks->new_axis = (uint32_t)attr_int(setup->node, "new_axis_mask");
    masks->shrink = (uint32_t)attr_int(setup->node, "shrink_axis_mask");
    return NULL;
}

static gdbg_status *box_append(struct slice_box *box, int64_t size, int64_t step) {
    TRY(shape_append(&box->shape, size));
    box->steps[box->shape.rank - 1] = size > 1 ? step : 0;
    return NULL;
}

static int64_t clamp_bound(int64_t bound, int64_t size, int64_t stride) {
    if (bound < 0) bound += size;
    return stride > 0 ? MIN(MAX(bound, 0), size) : MIN(MAX(bound, -1), size - 1);
}

// Applies one entry, a range or a single index, to an axis of the array.
static gdbg_status *take_entry(gdbg_tensor *const bounds[3], const struct slice_masks *masks, int entry, int64_t size,
                               int64_t step, struct slice_box *box) {
    int64_t begin = tensor_int_at(bounds[0], (size_t)entry), stride = tensor_int_at(bounds[2], (size_t)entry);
    if (stride == 0) return INVALID("strides[%d] must not be 0", entry);
    if (masks->shrink >> entry & 1) {
        if (stride < 0) return INVALID("strides[%d] is %" PRId64 ", but a single index needs 1", entry, stride);
        if (begin < -size || begin >= size) {
            return INVALID("begin[%d] is %" PRId64 ", which is outside an axis of size %" PRId64, entry, begin, size);
        }
        box->offset += (begin < 0 ? begin + size : begin) * step;
        return NULL;
    }
    int64_t end = tensor_int_at(bounds[1], (size_t)entry);
    if (masks->begin >> entry & 1) begin = stride > 0 ? 0 : size;
    if (masks->end >> entry & 1) end = stride > 0 ? size : -size - 1;
    begin = clamp_bound(begin, size, stride);
    end = clamp_bound(end, size, stride);
    int64_t count = 0;
    if (stride > 0 && end > begin) count = (end - begin - 1) / stride + 1;
    if (stride < 0 && end < begin) count = (end - begin + 1) / stride + 1;
    box->offset += begin * step;
    return box_append(box, count, stride * step);
}

static gdbg_status *check_bounds(gdbg_tensor *const bounds[3], const struct slice_masks *masks) {
    for (int i = 0; i < 3; i++) {
        if (!dtype_is_integer(bounds[i]->dtype)) {
            return INVALID("the bounds of a slice must be integers, not %s", dtype_name(bounds[i]->dtype));
        }
        if (bounds[i]->shape.rank != 1 || bounds[i]->count != bounds[0]->count || bounds[i]->count > MOST_ENTRIES) {
            return INVALID("begin, end and strides must be vectors of one length, at most %d, but are %s, %s and %s",
                           MOST_ENTRIES, SHAPE_TEXT(&bounds[0]->shape), SHAPE_TEXT(&bounds[1]->shape),
                           SHAPE_TEXT(&bounds[2]->shape));
        }
    }
    if (masks->ellipsis & (masks->ellipsis - 1)) {
        return INVALID("a slice may have one ellipsis, but ellipsis_mask is %" PRIu32, masks->ellipsis);
    }
    return NULL;
}

gdbg_status *strided_slice_resolve(const struct shape *whole, gdbg_tensor *const bounds[3],
                                   const struct slice_masks *masks, struct slice_box *out) {
    TRY(check_bounds(bounds, masks));
    int64_t steps[MAX_RANK];
    strided_dense_steps(whole, steps);
    int entries = (int)bounds[0]->count, axis = 0;
    uint32_t takes_axis = ((1U << entries) - 1) & ~masks->ellipsis & ~masks->new_axis;
    int wanted = __builtin_popcount(takes_axis);
    if (wanted > whole->rank) return INVALID("cannot slice %d axes of shape %s", wanted, SHAPE_TEXT(whole));
    *out = (struct slice_box){0};
    for (int entry = 0; entry <= entries; entry++) {
        if (takes_axis >> entry & 1) {
            TRY(take_entry(bounds, masks, entry, whole->dims[axis], steps[axis], out));
            axis++;
            wanted--;
        } else if (entry == entries || masks->ellipsis >> entry & 1) {
            for (; axis < whole->rank - wanted; axis++) TRY(box_append(out, whole->dims[axis], steps[axis]));
        } else {
            TRY(box_append(out, 1, 0));
        }
    }
    return NULL;
}

void slice_box_whole(const struct shape *whole, struct slice_box *out) {
    out->shape = *whole;
    out->offset = 0;
    strided_dense_steps(whole, out->steps);
}

static size_t box_count(const struct slice_box *box) { return shape_span(&box->shape, 0, box->shape.rank); }

static bool box_is_contiguous(const struct slice_box *box) {
    int64_t step = 1;
    for (int i = box->shape.rank - 1; i >= 0; i--) {
        if (box->shape.dims[i] != 1 && box->steps[i] != step) return false;
        step *= box->shape.dims[i];
    }
    return true;
}

gdbg_status *slice_box_output(struct kernel_call *call, int slot, gdbg_tensor *whole, const struct slice_box *box) {
    size_t count = box_count(box), element_size = dtype_size(whole->dtype);
    if (count == 0) return kernel_output(call, slot, &box->shape);
    size_t first = (size_t)box->offset;
    if (box_is_contiguous(box)) {
        if (count == whole->count) return kernel_output_reshaped(call, slot, whole, &box->shape);
        if (count * MOST_PINNED >= whole->count)
            return tensor_view(whole, whole->dtype, &box->shape, first * element_size, &call->out[slot]);
        if (whole->data) return kernel_output_from(call, slot, &box->shape, tensor_element(whole, first));
    }
    TRY(kernel_output(call, slot, &box->shape));
    struct strided_box copy;
    copy.rank = box->shape.rank;
    for (int i = 0; i < copy.rank; i++) copy.axes[i] = (struct strided_axis){box->shape.dims[i], 0, box->steps[i]};
    strided_pack(&copy);
    return move_box(call, call->out[slot], 0, (struct place){whole, first}, &copy);
}

gdbg_status *slice_box_check_value(const struct slice_box *box, const struct shape *value) {
    if (box_count(box) == 0) return NULL;
    for (int i = 0; i < value->rank; i++) {
        int axis = i + box->shape.rank - value->rank;
        if (value->dims[i] != 1 && (axis < 0 || value->dims[i] != box->shape.dims[axis])) {
            return INVALID("cannot assign a value of shape %s to a slice of shape %s", SHAPE_TEXT(value),
                           SHAPE_TEXT(&box->shape));
        }
    }
    return NULL;
}

gdbg_status *slice_box_assign(const struct kernel_call *call, gdbg_tensor *target, const struct slice_box *box,
                              const gdbg_tensor *value) {
    if (box_count(box) == 0) return NULL;
    int64_t steps[MAX_RANK];
    strided_dense_steps(&value->shape, steps);
    struct strided_box copy;
    copy.rank = box->shape.rank;
    for (int i = 0; i < copy.rank; i++) {
        int axis = i + value->shape.rank - copy.rank;
        bool repeats = axis < 0 || value->shape.dims[axis] == 1;
        copy.axes[i] = (struct strided_axis){box->shape.dims[i], box->steps[i], repeats ? 0 : steps[axis]};
    }
    return move_box(call, target, (size_t)box->offset, (struct place){value}, &copy);
}

static gdbg_status *strided_slice_compute(struct kernel_call *call) {
    struct slice_box box;
    TRY(strided_slice_resolve(&call->in[0]->shape, call->in + 1, call->params, &box));
    return slice_box_output(call, 0, call->in[0], &box);
}

static gdbg_status *strided_slice_grad_compute(struct kernel_call *call) {
    struct shape whole;
    struct slice_box box;
    size_t count = 0;
    TRY(kernel_expect_rank(call, 0, 1));
    TRY(kernel_shape(call, 0, &whole));
    TRY(shape_count(&whole, &count));
    TRY(strided_slice_resolve(&whole, call->in + 1, call->params, &box));
    TRY(kernel_expect_shape(call, 4, &box.shape));
    TRY(kernel_output_zeros(call, 0, &whole));
    return slice_box_assign(call, call->out[0], &box, call->in[4]);
}

static gdbg_status *strided_slice_update_compute(struct kernel_call *call) {
    struct slice_box box;
    TRY(strided_slice_resolve(&call->in[0]->shape, call->in + 1, call->params, &box));
    TRY(slice_box_check_value(&box, &call->in[4]->shape));
    TRY(kernel_output_copy(call, 0, 0));
    return slice_box_assign(call, call->out[0], &box, call->in[4]);
}

static gdbg_status *slice_compute(struct kernel_call *call) {
    const struct shape *whole = &call->in[0]->shape;
    struct shape begin, sizes;
    TRY(kernel_expect_shape(call, 1, SHAPE(whole->rank)));
    TRY(kernel_expect_shape(call, 2, SHAPE(whole->rank)));
    TRY(kernel_shape(call, 1, &begin));
    TRY(kernel_shape(call, 2, &sizes));
    struct slice_box box;
    slice_box_whole(whole, &box);
    for (int i = 0; i < whole->rank; i++) {
        int64_t start = begin.dims[i], size = sizes.dims[i];
        if (start < 0 || start > whole->dims[i] || size < -1 || size > whole->dims[i] - start) {
            return INVALID("a slice of size %" PRId64 " from %" PRId64 " does not fit in axis %d of %s", size, start, i,
                           SHAPE_TEXT(whole));
        }
        box.shape.dims[i] = size == -1 ? whole->dims[i] - start : size;
        box.offset += start * box.steps[i];
    }
    return slice_box_output(call, 0, call->in[0], &box);
}

const struct kernel_def array_slice_kernels[] = {
    {"Slice", DT_ANY, slice_compute, DEVICE_MOVES},
    {"StridedSlice", DT_ANY, strided_slice_compute, strided_slice_prepare, DEVICE_MOVES},
    {"StridedSliceGrad", DT_ANY, strided_slice_grad_compute, strided_slice_prepare, DEVICE_MOVES},
    {"TensorStridedSliceUpdate", DT_ANY, strided_slice_update_compute, strided_slice_prepare},
    {0},
};
