// Ops on sparse tensors: a matrix with the coordinates of an element in each row, the values, and the dense shape.
#include "runtime/kernels/array/reshape.h"
#include "runtime/kernels/move.h"

#include <inttypes.h>

static gdbg_status *sparse_to_dense_prepare(struct kernel_setup *setup) {
    bool *validates = NULL;
    TRY(KERNEL_PARAMS(setup, validates));
    *validates = attr_bool(setup->node, "validate_indices");
    return NULL;
}

static gdbg_status *check_increasing(const struct shape *shape, const int64_t *positions, size_t count) {
    for (size_t i = 1; i < count; i++) {
        if (positions[i] > positions[i - 1]) continue;
        struct shape at = shape_coordinates(shape, (size_t)positions[i]);
        return INVALID("indices[%zu] is %s, which is %s", i, SHAPE_TEXT(&at),
                       positions[i] == positions[i - 1] ? "repeated" : "out of order");
    }
    return NULL;
}

static gdbg_status *sparse_to_dense_compute(struct kernel_call *call) {
    const gdbg_tensor *indices = call->in[0], *values = call->in[2];
    int rank = indices->shape.rank;
    size_t count = rank > 0 ? (size_t)indices->shape.dims[0] : 1;
    struct shape shape;
    const int64_t *positions = NULL;
    if (rank > 2) TRY(kernel_expect_rank(call, 0, 2));
    TRY(kernel_expect_shape(call, 1, SHAPE(rank == 2 ? indices->shape.dims[1] : 1)));
    if (values->shape.rank) TRY(kernel_expect_shape(call, 2, SHAPE((int64_t)count)));
    TRY(kernel_expect_rank(call, 3, 0));
    TRY(kernel_shape(call, 1, &shape));
    TRY(move_output_filled(call, 0, &shape, call->in[3]->data));
    TRY(move_positions(call, indices, count, shape.dims, shape.rank, false, &positions));
    if (*(const bool *)call->params) TRY(check_increasing(&shape, positions, count));
    for (size_t i = 0; i < count; i++) {
        move_row(tensor_element(call->out[0], (size_t)positions[i]), tensor_element(values, values->shape.rank ? i : 0),
                 dtype_size(values->dtype));
    }
    return NULL;
}

static gdbg_status *read_sparse_reshape(const struct kernel_call *call, struct shape *from, struct shape *to) {
    size_t from_count = 0, to_count = 0;
    TRY(kernel_expect_rank(call, 0, 2));
    TRY(kernel_expect_shape(call, 1, SHAPE(call->in[0]->shape.dims[1])));
    TRY(kernel_expect_rank(call, 2, 1));
    TRY(kernel_shape(call, 1, from));
    TRY(kernel_shape(call, 2, to));
    TRY(shape_count(from, &from_count));
    if (!shape_is_known(to) && shape_span(to, 0, to->rank) == 0) {
        return INVALID("cannot infer a dimension of the empty shape %s", SHAPE_TEXT(to));
    }
    TRY(reshape_infer(from, to));
    TRY(shape_count(to, &to_count));
    return from_count == to_count ? NULL : INVALID("cannot reshape %s to %s", SHAPE_TEXT(from), SHAPE_TEXT(to));
}

static gdbg_status *sparse_reshape_compute(struct kernel_call *call) {
    struct shape from, to;
    const int64_t *positions = NULL;
    TRY(read_sparse_reshape(call, &from, &to));
    size_t count = (size_t)call->in[0]->shape.dims[0];
    TRY(move_positions(call, call->in[0], count, from.dims, from.rank, false, &positions));
    TRY(kernel_output(call, 0, SHAPE((int64_t)count, to.rank)));
    for (size_t i = 0; i < count; i++) {
        struct shape at = shape_coordinates(&to, (size_t)positions[i]);
        memcpy(tensor_element(call->out[0], i * (size_t)to.rank), at.dims, (size_t)to.rank * sizeof *at.dims);
    }
    return kernel_output_ints(call, 1, SHAPE(to.rank), to.dims);
}

// Marks the empty rows in output 2, and gives where each row will start once they have an element, and then the total.
static gdbg_status *find_row_starts(struct kernel_call *call, int64_t **starts) {
    const int64_t *indices = call->in[0]->data;
    int64_t rows = *(const int64_t *)call->in[2]->data, start = 0;
    TRY(kernel_output(call, 2, SHAPE(rows)));
    TRY(SCRATCH_ZEROED(call, *starts, rows + 1));
    for (size_t i = 0; i < call->in[1]->count; i++) {
        int64_t row = indices[i * call->in[2]->count];
        if (row < 0 || row >= rows) {
            return INVALID("indices[%zu,0] is %" PRId64 ", which is not in [0, %" PRId64 ")", i, row, rows);
        }
        (*starts)[row]++;
    }
    bool *empty = call->out[2]->data;
    for (int64_t row = 0; row < rows; row++) {
        int64_t size = (*starts)[row];
        empty[row] = size == 0;
        (*starts)[row] = start;
        start += MAX(size, 1);
    }
    (*starts)[rows] = start;
    return NULL;
}

static gdbg_status *sparse_fill_empty_rows_compute(struct kernel_call *call) {
    const gdbg_tensor *values = call->in[1];
    size_t rank = call->in[2]->count, size = dtype_size(values->dtype);
    int64_t *next = NULL;
    TRY(kernel_expect_rank(call, 1, 1));
    TRY(kernel_expect_rank(call, 2, 1));
    TRY(kernel_expect_rank(call, 3, 0));
    TRY(kernel_expect_shape(call, 0, SHAPE((int64_t)values->count, (int64_t)rank)));
    if (rank == 0) return INVALID("dense_shape must not be empty");
    TRY(find_row_starts(call, &next));
    size_t rows = call->out[2]->count;
    TRY(kernel_output_zeros(call, 0, SHAPE(next[rows], (int64_t)rank)));
    TRY(move_output_filled(call, 1, SHAPE(next[rows]), call->in[3]->data));
    TRY(kernel_output(call, 3, &values->shape));
    int64_t *out_indices = call->out[0]->data, *moved_to = call->out[3]->data;
    for (size_t row = 0; row < rows; row++) out_indices[(size_t)next[row] * rank] = (int64_t)row;
    const int64_t *index = call->in[0]->data;
    for (size_t i = 0; i < values->count; i++, index += rank) {
        moved_to[i] = next[index[0]]++;
        memcpy(out_indices + (size_t)moved_to[i] * rank, index, rank * sizeof *index);
        move_row(tensor_element(call->out[1], (size_t)moved_to[i]), tensor_element(values, i), size);
    }
    return NULL;
}

const struct kernel_def array_sparse_kernels[] = {
    {"SparseToDense", DT_ANY, sparse_to_dense_compute, sparse_to_dense_prepare},
    {"SparseReshape", DT_ANY, sparse_reshape_compute},
    {"SparseFillEmptyRows", DT_ANY, sparse_fill_empty_rows_compute},
    {0},
};
