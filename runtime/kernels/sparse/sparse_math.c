// Arithmetic on sparse tensors. A row's `variant` is how it combines elements.
#include "runtime/kernels/combine.h"
#include "runtime/kernels/move.h"
#include "runtime/kernels/sparse/sparse_tensor.h"
#include "runtime/tensor/convert.h"

#include <complex.h>
#include <math.h>

static gdbg_status *read_operand(struct kernel_call *call, struct sparse *out) {
    TRY(combine_check((enum combine)call->def->variant, call->in[1]->dtype));
    return sparse_read(call, 0, 1, out);
}

static void combine_one(const struct kernel_call *call, void *to, const void *from) {
    combine_elements((enum combine)call->def->variant, call->in[1]->dtype, to, from, 1);
}

static double magnitude(enum dtype dtype, const void *element) {
    double complex value = 0;
    convert_elements(&value, DT_COMPLEX128, element, dtype, 1);
    return cabs(value);
}

// The result has the elements of both. A sum of two is dropped if it is smaller than the threshold.
static gdbg_status *merge_compute(struct kernel_call *call) {
    struct sparse a, b;
    double threshold = 0;
    TRY(read_operand(call, &a));
    TRY(sparse_read(call, 3, 1, &b));
    bool adds = call->def->variant == COMBINE_ADD;
    if (adds) TRY(kernel_double(call, 6, &threshold));
    if (!shape_equal(&a.shape, &b.shape))
        return INVALID("the shapes %s and %s differ", SHAPE_TEXT(&a.shape), SHAPE_TEXT(&b.shape));
    struct sparse sum = {.shape = a.shape};
    enum dtype dtype = call->in[1]->dtype;
    double complex *values = NULL; // each has room for any number
    TRY(SCRATCH(call, sum.entries, a.count + b.count));
    TRY(SCRATCH(call, values, a.count + b.count));
    static const double complex zero = 0;
    for (size_t i = 0, j = 0; i < a.count || j < b.count;) {
        int order = (i == a.count) - (j == b.count);
        if (!order) order = sparse_compare(a.entries[i].index, b.entries[j].index, a.shape.rank);
        struct sparse_entry entry = order <= 0 ? a.entries[i] : b.entries[j];
        if (!order || !adds) {
            entry.value = memcpy(&values[sum.count], order <= 0 ? entry.value : &zero, dtype_size(dtype));
            const void *other = order >= 0 ? b.entries[j].value : &zero;
            combine_one(call, &values[sum.count], other);
            if (!adds && isnan(magnitude(dtype, other))) entry.value = other;
        }
        if (order || !adds || magnitude(dtype, entry.value) >= threshold) sum.entries[sum.count++] = entry;
        i += order <= 0;
        j += order >= 0;
    }
    return sparse_output(call, &sum);
}

static gdbg_status *add_to_dense_compute(struct kernel_call *call) {
    struct sparse sparse;
    TRY(read_operand(call, &sparse));
    TRY(kernel_expect_shape(call, 3, &sparse.shape));
    TRY(kernel_output_copy(call, 0, 3));
    for (size_t i = 0; i < sparse.count; i++) {
        struct sparse_entry entry = sparse.entries[i];
        combine_one(call, tensor_element(call->out[0], sparse_position(&sparse.shape, entry.index)), entry.value);
    }
    return NULL;
}

// Where `index` falls in a dense shape that is broadcast to the index's rank.
static size_t broadcast_position(const struct shape *shape, const struct sparse_entry *entry) {
    const int64_t *own = entry->index + (entry->rank - shape->rank);
    int64_t index[MAX_RANK] = {0};
    for (int axis = 0; axis < shape->rank; axis++) index[axis] = shape->dims[axis] == 1 ? 0 : own[axis];
    return sparse_position(shape, index);
}

static gdbg_status *with_dense_compute(struct kernel_call *call) {
    const gdbg_tensor *dense = call->in[3];
    struct sparse sparse;
    struct shape both;
    TRY(read_operand(call, &sparse));
    TRY(shape_broadcast(&sparse.shape, &dense->shape, &both));
    if (!shape_equal(&both, &sparse.shape))
        return INVALID("cannot broadcast %s to the sparse shape %s", SHAPE_TEXT(&dense->shape),
                       SHAPE_TEXT(&sparse.shape));
    TRY(kernel_output_from(call, 0, &call->in[1]->shape, call->in[1]->data));
    for (size_t i = 0; i < sparse.count; i++) {
        size_t position = broadcast_position(&dense->shape, &sparse.entries[i]);
        if (call->def->variant == COMBINE_DIV && dtype_is_integer(dense->dtype) && !tensor_int_at(dense, position))
            return INVALID("integer division by zero");
        combine_one(call, tensor_element(call->out[0], i), tensor_element(dense, position));
    }
    return NULL;
}

struct reduce_params {
    bool keep_dims;
};

static gdbg_status *reduce_prepare(struct kernel_setup *setup) {
    struct reduce_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    params->keep_dims = attr_bool(setup->node, "keep_dims");
    return NULL;
}

// `kept` has 1 for each axis that is reduced; `shape` is the output's.
static gdbg_status *reduced_shapes(const struct kernel_call *call, struct shape *kept, struct shape *shape) {
    const struct reduce_params *params = call->params;
    const int32_t *axes = call->in[3]->data;
    bool reduced[MAX_RANK] = {0}, keep_dims = params->keep_dims;
    for (size_t i = 0; i < call->in[3]->count; i++) {
        int axis = 0;
        TRY(shape_axis(axes[i], kept->rank, &axis));
        reduced[axis] = true;
        kept->dims[axis] = 1;
    }
    shape->rank = 0;
    for (int axis = 0; axis < kept->rank; axis++) {
        if (keep_dims || !reduced[axis]) shape->dims[shape->rank++] = kept->dims[axis];
    }
    return NULL;
}

// Only the elements that are there take part, and where there are none the result is zero.
static gdbg_status *reduce_compute(struct kernel_call *call) {
    struct sparse sparse;
    bool *begun = NULL;
    TRY(read_operand(call, &sparse));
    struct shape kept = sparse.shape, shape;
    TRY(reduced_shapes(call, &kept, &shape));
    TRY(kernel_output_zeros(call, 0, &shape));
    TRY(SCRATCH_ZEROED(call, begun, call->out[0]->count));
    for (size_t i = 0; i < sparse.count; i++) {
        size_t position = broadcast_position(&kept, &sparse.entries[i]);
        void *to = tensor_element(call->out[0], position);
        if (begun[position])
            combine_one(call, to, sparse.entries[i].value);
        else
            move_row(to, sparse.entries[i].value, dtype_size(call->out[0]->dtype));
        begun[position] = true;
    }
    return NULL;
}

// Over the elements that each innermost row has. The results are in row-major order.
static gdbg_status *softmax_compute(struct kernel_call *call) {
    enum dtype dtype = call->in[1]->dtype;
    struct sparse sparse;
    double *values = NULL;
    TRY(sparse_read(call, 0, 1, &sparse));
    if (sparse.shape.rank < 2) return INVALID("the shape %s must have 2 axes or more", SHAPE_TEXT(&sparse.shape));
    sparse_sort(&sparse);
    TRY(SCRATCH(call, values, sparse.count));
    TRY(kernel_output(call, 0, &call->in[1]->shape));
    for (size_t begin = 0, end = 0; begin < sparse.count; begin = end) {
        const int64_t *row = sparse.entries[begin].index;
        double largest = -INFINITY, sum = 0;
        for (; end < sparse.count && !sparse_compare(row, sparse.entries[end].index, sparse.shape.rank - 1); end++) {
            convert_elements(&values[end], DT_FLOAT64, sparse.entries[end].value, dtype, 1);
            largest = fmax(largest, values[end]);
        }
        for (size_t i = begin; i < end; i++) sum += values[i] = exp(values[i] - largest);
        for (size_t i = begin; i < end; i++) values[i] /= sum;
    }
    convert_elements(call->out[0]->data, dtype, values, DT_FLOAT64, sparse.count);
    return NULL;
}

const struct kernel_def array_sparse_math_kernels[] = {
    {"SparseAdd", DT_ANY, merge_compute, .variant = COMBINE_ADD},
    {"SparseTensorDenseAdd", DT_ANY, add_to_dense_compute, .variant = COMBINE_ADD},
    {"SparseDenseCwiseAdd", DT_ANY, with_dense_compute, .variant = COMBINE_ADD},
    {"SparseDenseCwiseMul", DT_ANY, with_dense_compute, .variant = COMBINE_MUL},
    {"SparseDenseCwiseDiv", DT_ANY, with_dense_compute, .variant = COMBINE_DIV},
    {"SparseReduceSum", DT_ANY, reduce_compute, reduce_prepare, .variant = COMBINE_ADD},
    {"SparseReduceMax", DT_ANY, reduce_compute, reduce_prepare, .variant = COMBINE_MAX},
    {"SparseSparseMaximum", DT_ANY, merge_compute, .variant = COMBINE_MAX},
    {"SparseSparseMinimum", DT_ANY, merge_compute, .variant = COMBINE_MIN},
    {"SparseSoftmax", DT_FLOAT32, softmax_compute},
    {"SparseSoftmax", DT_FLOAT64, softmax_compute},
    {0},
};
