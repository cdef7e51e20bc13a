// Ordering, joining and cutting sparse tensors, and handing gradients back to the elements that they came from.
#include "runtime/kernels/combine.h"
#include "runtime/kernels/move.h"
#include "runtime/kernels/sparse/sparse_tensor.h"

#include <inttypes.h>

static gdbg_status *reorder_compute(struct kernel_call *call) {
    struct sparse sparse;
    TRY(sparse_read(call, 0, 1, &sparse));
    sparse_sort(&sparse);
    return sparse_output(call, &sparse);
}

// Adds an entry to `to`, with `offset` added to its coordinates. `indices` has room for those of all of `to`.
static void add_moved(struct sparse *to, int64_t *indices, struct sparse_entry entry, const int64_t *offset) {
    int64_t *index = indices + to->count * (size_t)entry.rank;
    for (int axis = 0; axis < entry.rank; axis++) index[axis] = entry.index[axis] + offset[axis];
    to->entries[to->count] = (struct sparse_entry){index, entry.value, entry.rank, to->count};
    to->count++;
}

struct concat_params {
    int64_t concat_dim;
};

static gdbg_status *concat_prepare(struct kernel_setup *setup) {
    struct concat_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    params->concat_dim = attr_int(setup->node, "concat_dim");
    return NULL;
}

static gdbg_status *concat_compute(struct kernel_call *call) {
    const struct concat_params *params = call->params;
    int parts = call->in_count / 3, axis = 0;
    size_t total = 0;
    for (int i = 0; i < parts; i++) total += call->in[parts + i]->count;
    struct sparse joined = {0};
    int64_t *indices = NULL, offset[MAX_RANK] = {0};
    TRY(kernel_shape(call, 2 * parts, &joined.shape));
    TRY(shape_axis(params->concat_dim, joined.shape.rank, &axis));
    TRY(SCRATCH(call, joined.entries, total));
    TRY(SCRATCH(call, indices, total * (size_t)joined.shape.rank));
    for (int i = 0; i < parts; i++) {
        struct sparse part;
        TRY(sparse_read(call, i, parts, &part));
        struct shape wanted = joined.shape;
        if (axis < part.shape.rank) wanted.dims[axis] = part.shape.dims[axis];
        if (!shape_equal(&wanted, &part.shape) ||
            __builtin_add_overflow(offset[axis], wanted.dims[axis], &joined.shape.dims[axis])) {
            return INVALID("input %d of shape %s cannot be joined to the others along axis %d", i,
                           SHAPE_TEXT(&part.shape), axis);
        }
        for (size_t j = 0; j < part.count; j++) add_moved(&joined, indices, part.entries[j], offset);
        offset[axis] = joined.shape.dims[axis];
    }
    sparse_sort(&joined);
    return sparse_output(call, &joined);
}

// Outputs a slice, from slot `first` on. Neither `start` nor `size` is negative.
static gdbg_status *output_slice(struct kernel_call *call, const struct sparse *whole, const int64_t *start,
                                 const int64_t *size, int first) {
    int rank = whole->shape.rank;
    struct sparse slice = {.shape.rank = rank};
    int64_t offset[MAX_RANK] = {0};
    AUTO_FREE int64_t *indices = NULL;
    AUTO_FREE struct sparse_entry *entries = NULL;
    for (int axis = 0; axis < rank; axis++) {
        slice.shape.dims[axis] = MIN(size[axis], MAX(whole->shape.dims[axis] - start[axis], 0));
        offset[axis] = -start[axis];
    }
    TRY(NEW(entries, whole->count));
    TRY(NEW(indices, whole->count * (size_t)rank));
    slice.entries = entries;
    for (size_t i = 0; i < whole->count; i++) {
        const int64_t *index = whole->entries[i].index;
        bool inside = true;
        for (int axis = 0; axis < rank; axis++)
            inside &= index[axis] >= start[axis] && index[axis] - start[axis] < size[axis];
        if (inside) add_moved(&slice, indices, whole->entries[i], offset);
    }
    return sparse_output_at(call, first, call->out_count / 3, &slice);
}

static gdbg_status *slice_compute(struct kernel_call *call) {
    struct sparse whole;
    TRY(sparse_read(call, 0, 1, &whole));
    TRY(kernel_expect_shape(call, 3, SHAPE(whole.shape.rank)));
    TRY(kernel_expect_shape(call, 4, SHAPE(whole.shape.rank)));
    const int64_t *start = call->in[3]->data, *size = call->in[4]->data;
    for (int axis = 0; axis < whole.shape.rank; axis++) {
        if (start[axis] < 0 || size[axis] < 0)
            return INVALID("start[%d] and size[%d] must not be negative", axis, axis);
    }
    return output_slice(call, &whole, start, size, 0);
}

// If the parts cannot be equal, the first ones are longer by one.
static gdbg_status *split_compute(struct kernel_call *call) {
    struct sparse whole;
    int64_t given = 0, start[MAX_RANK] = {0};
    int axis = 0, parts = call->out_count / 3;
    TRY(kernel_expect_rank(call, 0, 0));
    TRY(kernel_int(call, 0, &given));
    TRY(sparse_read(call, 1, 1, &whole));
    TRY(shape_axis(given, whole.shape.rank, &axis));
    struct shape size = whole.shape;
    int64_t length = whole.shape.dims[axis];
    if (parts > length) return INVALID("axis %d of %s cannot be split in %d", axis, SHAPE_TEXT(&size), parts);
    for (int part = 0; part < parts; part++, start[axis] += size.dims[axis]) {
        size.dims[axis] = length / parts + (part < length % parts);
        TRY(output_slice(call, &whole, start, size.dims, part));
    }
    return NULL;
}

static gdbg_status *check_gradient_indices(const struct kernel_call *call, int operand, int result) {
    TRY(kernel_expect_rank(call, 0, 1));
    TRY(kernel_expect_rank(call, operand, 2));
    return kernel_expect_shape(call, result, SHAPE((int64_t)call->in[0]->count, call->in[operand]->shape.dims[1]));
}

// Output `slot` gets, for each index of an operand, the gradient (input 0) of the result's element at that index less
// `start`, or zero if it has none. Both lists of indices are in order.
static gdbg_status *hand_back(struct kernel_call *call, int slot, int operand, int result, const int64_t *start) {
    const gdbg_tensor *gradients = call->in[0];
    const struct shape *shape = &call->in[operand]->shape;
    const int64_t *from = call->in[result]->data, *to = call->in[operand]->data;
    TRY(kernel_output_zeros(call, slot, SHAPE(shape->dims[0])));
    size_t rank = (size_t)shape->dims[1];
    size_t j = 0;
    for (size_t i = 0; i < call->out[slot]->count && j < gradients->count;) {
        int order = 0;
        for (size_t axis = 0; axis < rank && !order; axis++) {
            int64_t own = to[i * rank + axis], other = from[j * rank + axis] + (start ? start[axis] : 0);
            order = (own > other) - (own < other);
        }
        if (!order)
            move_row(tensor_element(call->out[slot], i), tensor_element(gradients, j), dtype_size(gradients->dtype));
        i += order <= 0;
        if (order > 0 && start) break; // a slice has nothing that its operand lacks
        j += order >= 0;
    }
    if (!start || j == gradients->count) return NULL;
    return status_new(GDBG_INTERNAL, "element %zu of the slice is not among input_indices", j);
}

static gdbg_status *slice_gradient_compute(struct kernel_call *call) {
    TRY(check_gradient_indices(call, 1, 3));
    TRY(kernel_expect_shape(call, 2, SHAPE(call->in[1]->shape.dims[1])));
    return hand_back(call, 0, 1, 3, call->in[2]->data);
}

static gdbg_status *add_gradient_compute(struct kernel_call *call) {
    for (int slot = 0; slot < 2; slot++) {
        TRY(check_gradient_indices(call, 1 + slot, 3));
        TRY(hand_back(call, slot, 1 + slot, 3, NULL));
    }
    return NULL;
}

// The default value gets the sum of the gradients that no element claims.
static gdbg_status *fill_gradient_compute(struct kernel_call *call) {
    const gdbg_tensor *gradients = call->in[1];
    const int64_t *moved_to = call->in[0]->data;
    bool *claimed = NULL;
    TRY(kernel_expect_rank(call, 0, 1));
    TRY(kernel_expect_rank(call, 1, 1));
    TRY(combine_check(COMBINE_ADD, gradients->dtype));
    TRY(SCRATCH_ZEROED(call, claimed, gradients->count));
    TRY(kernel_output(call, 0, &call->in[0]->shape));
    TRY(kernel_output_zeros(call, 1, SCALAR_SHAPE));
    for (size_t i = 0; i < call->in[0]->count; i++) {
        size_t from = (size_t)moved_to[i];
        if (from >= gradients->count)
            return INVALID("reverse_index_map[%zu] is %" PRId64 ", which is not in [0, %zu)", i, moved_to[i],
                           gradients->count);
        claimed[from] = true;
        move_row(tensor_element(call->out[0], i), tensor_element(gradients, from), dtype_size(gradients->dtype));
    }
    for (size_t i = 0; i < gradients->count; i++) {
        if (!claimed[i])
            combine_elements(COMBINE_ADD, gradients->dtype, call->out[1]->data, tensor_element(gradients, i), 1);
    }
    return NULL;
}

const struct kernel_def array_sparse_arrange_kernels[] = {
    {"SparseReorder", DT_ANY, reorder_compute},      {"SparseConcat", DT_ANY, concat_compute, concat_prepare},
    {"SparseSlice", DT_ANY, slice_compute},          {"SparseSliceGrad", DT_ANY, slice_gradient_compute},
    {"SparseAddGrad", DT_ANY, add_gradient_compute}, {"SparseFillEmptyRowsGrad", DT_ANY, fill_gradient_compute},
    {"SparseSplit", DT_ANY, split_compute},          {0},
};
