// Matrix products. They are added up in the widest type of their kind, so they can serve to check a model's own.
#include "base/interrupt.h"
#include "runtime/tensor/convert.h"
#include "runtime/tensor/strided.h"
#include "src/expr/function.h"

#include <complex.h>

struct expr_product {
    const gdbg_tensor *left, *right; // in the lane's dtype; one that is a single matrix serves every batch
    gdbg_tensor *out;
    size_t rows, inner, columns;
};

// Adds `factor` times a run of elements to the totals.
static void add_scaled(union value_block *totals, const void *factor, const void *run, enum dtype dtype, size_t count) {
    if (dtype == DT_FLOAT64) {
        double x = *(const double *)factor;
        for (size_t i = 0; i < count; i++) totals->real[i] += x * ((const double *)run)[i];
    } else if (dtype == DT_COMPLEX128) {
        double complex x = *(const double complex *)factor;
        for (size_t i = 0; i < count; i++) totals->pair[i] += x * ((const double complex *)run)[i];
    } else {
        int64_t x = *(const int64_t *)factor;
        for (size_t i = 0; i < count; i++) totals->integer[i] += x * ((const int64_t *)run)[i];
    }
}

// Rows are numbered through all batches.
static void multiply_rows(void *context, struct tile tile) {
    const struct expr_product *product = context;
    const gdbg_tensor *left = product->left, *right = product->right;
    size_t inner = product->inner, columns = product->columns;
    for (size_t row = tile.begin; row < tile.end; row++) {
        size_t left_at = (left->shape.rank > 2 ? row : row % product->rows) * inner;
        size_t right_at = right->shape.rank > 2 ? row / product->rows * inner * columns : 0;
        for (size_t column = 0; column < columns && !interrupt_is_pending(); column += BLOCK) {
            size_t count = MIN(BLOCK, columns - column);
            union value_block totals;
            memset(&totals, 0, count * dtype_size(left->dtype));
            for (size_t k = 0; k < inner; k++) {
                add_scaled(&totals, tensor_element(left, left_at + k),
                           tensor_element(right, right_at + k * columns + column), left->dtype, count);
            }
            convert_elements(tensor_element(product->out, row * columns + column), product->out->dtype, &totals,
                             left->dtype, count);
        }
    }
}

// Converts an operand, and stretches its batch axes, if it has any, to `batch`.
static gdbg_status *prepare_operand(struct call *call, struct operand *operand, enum dtype dtype, struct shape batch) {
    TRY(operand_convert(operand, dtype));
    const struct shape *shape = &operand->tensor->shape;
    if (shape->rank <= 2) return NULL;
    TRY(shape_append_span(&batch, shape, shape->rank - 2, shape->rank));
    gdbg_tensor *stretched = NULL;
    TRY(tensor_broadcast(call->pool, operand->tensor, &batch, &stretched));
    tensor_replace(&operand->tensor, stretched);
    return NULL;
}

static gdbg_status *matmul(struct call *call) {
    enum dtype dtype = DT_INVALID;
    TRY(operands_common_dtype(call->in, 2, &dtype));
    if (dtype == DT_STRING) return call_refuse(call, dtype);
    const struct shape a = call->in[0].tensor->shape, b = call->in[1].tensor->shape;
    if (!a.rank || !b.rank || a.dims[a.rank - 1] != b.dims[MAX(b.rank - 2, 0)]) {
        return INVALID("shapes %s and %s cannot be multiplied as matrices", SHAPE_TEXT(&a), SHAPE_TEXT(&b));
    }
    struct shape batch = a, shape = b;
    batch.rank = MAX(a.rank - 2, 0);
    shape.rank = MAX(b.rank - 2, 0);
    TRY(shape_broadcast(&batch, &shape, &batch));
    shape = batch;
    int64_t rows = a.rank > 1 ? a.dims[a.rank - 2] : 1, columns = b.rank > 1 ? b.dims[b.rank - 1] : 1;
    if (a.rank > 1) TRY(shape_append(&shape, rows));
    if (b.rank > 1) TRY(shape_append(&shape, columns));
    TRY(tensor_new(dtype, &shape, &call->out.tensor));
    if (!call->out.tensor->count) return NULL;
    for (int i = 0; i < 2; i++) TRY(prepare_operand(call, &call->in[i], lane_dtype(lane_of(dtype)), batch));
    struct expr_product product = {call->in[0].tensor, call->in[1].tensor,         call->out.tensor,
                                   (size_t)rows,       (size_t)a.dims[a.rank - 1], (size_t)columns};
    return parallel_try(call->pool, product.out->count / product.columns,
                        parallel_grain(product.inner * product.columns), multiply_rows, &product);
}

static gdbg_status *dot(struct call *call) {
    int left = call->in[0].tensor->shape.rank, right = call->in[1].tensor->shape.rank;
    if (left > 1 && right > 2)
        return INVALID("the second array has rank %d; use matmul for batches of matrices", right);
    if (left && right) return matmul(call);
    TRY(APPLY(call->pool, "multiply", &call->in[0], call->in[1]));
    return call_return_first(call);
}

const struct function matmul_functions[] = {
    {"matmul", "a b", matmul},
    {"dot", "a b", dot},
    {0},
};
