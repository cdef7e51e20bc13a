#include "runtime/kernels/sparse/sparse_parts.h"

#include "runtime/kernels/sparse/sparse_tensor.h"

// The parts of the entries from `first` up to `end`, without their first coordinate.
static gdbg_status *cut_row(const struct sparse *sparse, size_t first, size_t end, enum dtype dtype,
                            gdbg_tensor **parts) {
    int64_t count = (int64_t)(end - first), rank = sparse->shape.rank - 1;
    TRY(tensor_new(DT_INT64, SHAPE(count, rank), &parts[INDICES]));
    TRY(tensor_new(dtype, SHAPE(count), &parts[VALUES]));
    for (size_t i = 0; i < (size_t)count; i++) {
        const struct sparse_entry *entry = &sparse->entries[first + i];
        memcpy(tensor_element(parts[INDICES], i * (size_t)rank), entry->index + 1, (size_t)rank * sizeof(int64_t));
        memcpy(tensor_element(parts[VALUES], i), entry->value, dtype_size(dtype));
    }
    TRY(tensor_seal(parts[VALUES]));
    return tensor_from(DT_INT64, SHAPE(rank), sparse->shape.dims + 1, &parts[DENSE_SHAPE]);
}

gdbg_status *sparse_parts_of_rows(struct kernel_call *call, struct tensor_vector *parts) {
    struct sparse sparse;
    TRY(sparse_read(call, 0, 1, &sparse));
    if (sparse.shape.rank < 2) return INVALID("its rank must be 2 or more, but is %d", sparse.shape.rank);
    sparse_sort(&sparse);
    const struct shape *shape = SHAPE(sparse.shape.dims[0], PARTS);
    size_t count = 0;
    TRY(shape_count(shape, &count));
    TRY(tensor_vector_resize(parts, count));
    for (size_t row = 0, first = 0, end = 0; row < count / PARTS; row++, first = end) {
        while (end < sparse.count && (size_t)sparse.entries[end].index[0] == row) end++;
        TRY(cut_row(&sparse, first, end, call->in[VALUES]->dtype, parts->items + row * PARTS));
    }
    return NULL;
}

// `first` is the parts of the first sparse tensor.
static gdbg_status *check_parts(gdbg_tensor *const *parts, gdbg_tensor *const *first, enum dtype dtype) {
    const struct shape *indices = &parts[INDICES]->shape;
    if (parts[VALUES]->dtype != dtype)
        return INVALID("its values are %s, not %s", dtype_name(parts[VALUES]->dtype), dtype_name(dtype));
    if (parts[INDICES]->dtype != DT_INT64 || parts[DENSE_SHAPE]->dtype != DT_INT64 || indices->rank != 2 ||
        !shape_equal(&parts[VALUES]->shape, SHAPE(indices->dims[0])) ||
        !shape_equal(&parts[DENSE_SHAPE]->shape, SHAPE(indices->dims[1]))) {
        return INVALID("its indices %s, values %s and shape %s do not fit together", SHAPE_TEXT(indices),
                       SHAPE_TEXT(&parts[VALUES]->shape), SHAPE_TEXT(&parts[DENSE_SHAPE]->shape));
    }
    if (parts[DENSE_SHAPE]->count == first[DENSE_SHAPE]->count) return NULL;
    return INVALID("its rank is %zu, but that of the first is %zu", parts[DENSE_SHAPE]->count,
                   first[DENSE_SHAPE]->count);
}

gdbg_status *sparse_output_joined(struct kernel_call *call, const struct shape *outer,
                                  const struct tensor_vector *all) {
    for (size_t i = 0; i < all->count; i += PARTS) {
        TRY(status_prefix(check_parts(all->items + i, all->items, call->out_ports[VALUES].dtype), "sparse tensor %zu",
                          i / PARTS));
    }
    size_t total = 0, inner = all->items[DENSE_SHAPE]->count, outer_rank = (size_t)outer->rank;
    for (size_t i = 0; i < all->count; i += PARTS) total += all->items[i + VALUES]->count;
    TRY(kernel_output(call, INDICES, SHAPE((int64_t)total, (int64_t)(outer_rank + inner))));
    TRY(kernel_output(call, VALUES, SHAPE((int64_t)total)));
    TRY(kernel_output_zeros(call, DENSE_SHAPE, SHAPE((int64_t)(outer_rank + inner))));
    int64_t *index = call->out[INDICES]->data, *dims = call->out[DENSE_SHAPE]->data;
    memory_copy(dims, outer->dims, outer_rank * sizeof *dims);
    for (size_t i = 0, done = 0; i < all->count; i += PARTS) {
        gdbg_tensor *const *parts = all->items + i;
        struct shape place = shape_coordinates(outer, i / PARTS);
        for (size_t entry = 0; entry < parts[VALUES]->count; entry++, index += outer_rank + inner) {
            memory_copy(index, place.dims, outer_rank * sizeof *index);
            memory_copy(index + outer_rank, tensor_element(parts[INDICES], entry * inner), inner * sizeof *index);
        }
        memory_copy(tensor_element(call->out[VALUES], done), parts[VALUES]->data, tensor_size(parts[VALUES]));
        done += parts[VALUES]->count;
        for (size_t axis = 0; axis < inner; axis++)
            dims[outer_rank + axis] = MAX(dims[outer_rank + axis], ((const int64_t *)parts[DENSE_SHAPE]->data)[axis]);
    }
    return tensor_seal(call->out[VALUES]);
}
