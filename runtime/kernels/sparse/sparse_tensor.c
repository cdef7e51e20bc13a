#include "runtime/kernels/sparse/sparse_tensor.h"

#include "runtime/kernels/move.h"

static gdbg_status *check_index(const struct kernel_call *call, int input, const struct sparse_entry *entry,
                                const struct shape *shape) {
    for (int axis = 0; axis < shape->rank; axis++) {
        if (entry->index[axis] >= 0 && entry->index[axis] < shape->dims[axis]) continue;
        struct shape at = {.rank = shape->rank};
        memcpy(at.dims, entry->index, (size_t)at.rank * sizeof *at.dims);
        return INVALID("%s[%zu] is %s, which is outside the shape %s", kernel_input_name(call, input), entry->order,
                       SHAPE_TEXT(&at), SHAPE_TEXT(shape));
    }
    return NULL;
}

gdbg_status *sparse_read(struct kernel_call *call, int first, int step, struct sparse *out) {
    const gdbg_tensor *values = call->in[first + step];
    const int64_t *indices = NULL;
    struct sparse sparse = {.count = values->count};
    TRY(kernel_expect_rank(call, first + step, 1));
    TRY(kernel_expect_rank(call, first + 2 * step, 1));
    TRY(kernel_shape(call, first + 2 * step, &sparse.shape));
    int rank = sparse.shape.rank;
    for (int axis = 0; axis < rank; axis++) {
        if (sparse.shape.dims[axis] < 0) return INVALID("the shape %s is negative", SHAPE_TEXT(&sparse.shape));
    }
    TRY(kernel_expect_shape(call, first, SHAPE((int64_t)sparse.count, rank)));
    TRY(kernel_ints(call, first, &indices));
    TRY(SCRATCH(call, sparse.entries, sparse.count));
    for (size_t i = 0; i < sparse.count; i++) {
        sparse.entries[i] = (struct sparse_entry){indices + i * (size_t)rank, tensor_element(values, i), rank, i};
        TRY(check_index(call, first, &sparse.entries[i], &sparse.shape));
    }
    *out = sparse;
    return NULL;
}

int sparse_compare(const int64_t *a, const int64_t *b, int rank) {
    for (int axis = 0; axis < rank; axis++) {
        if (a[axis] != b[axis]) return a[axis] < b[axis] ? -1 : 1;
    }
    return 0;
}

static int compare_entries(const void *a, const void *b) {
    const struct sparse_entry *x = a, *y = b;
    int order = sparse_compare(x->index, y->index, x->rank);
    return order ? order : (x->order > y->order) - (x->order < y->order);
}

void sparse_sort(struct sparse *sparse) {
    if (sparse->count) qsort(sparse->entries, sparse->count, sizeof *sparse->entries, compare_entries);
}

gdbg_status *sparse_output_at(struct kernel_call *call, int first, int step, const struct sparse *sparse) {
    size_t rank = (size_t)sparse->shape.rank;
    TRY(kernel_output(call, first, SHAPE((int64_t)sparse->count, (int64_t)rank)));
    TRY(kernel_output(call, first + step, SHAPE((int64_t)sparse->count)));
    const gdbg_tensor *indices = call->out[first], *values = call->out[first + step];
    for (size_t i = 0; i < sparse->count; i++) {
        memory_copy(tensor_element(indices, i * rank), sparse->entries[i].index, rank * sizeof(int64_t));
        move_row(tensor_element(values, i), sparse->entries[i].value, dtype_size(values->dtype));
    }
    int shape_slot = first + 2 * step;
    return call->out_count > shape_slot ? kernel_output_ints(call, shape_slot, SHAPE((int64_t)rank), sparse->shape.dims)
                                        : NULL;
}
