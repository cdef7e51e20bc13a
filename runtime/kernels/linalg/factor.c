// Determinants, inverses and solutions, on LAPACK. A tile is some whole matrices of the batch.
//
// LAPACK takes everything by address, so one body serves all four dtypes. It reads matrices by columns: ours are either
// transposed for it, or passed as they are with the problem transposed to match.
#include "runtime/blas/library.h"
#include "runtime/kernels/move.h"
#include "runtime/tensor/convert.h"

#include <complex.h>
#include <math.h>
#include <stdio.h>

struct lapack {
    void (*potrf)(const char *triangle, const int *n, void *a, const int *a_step, int *info);
    void (*getrf)(const int *m, const int *n, void *a, const int *a_step, int *pivots, int *info);
    void (*getrs)(const char *transpose, const int *n, const int *columns, const void *a, const int *a_step,
                  const int *pivots, void *b, const int *b_step, int *info);
    void (*trsm)(const char *side, const char *triangle, const char *transpose, const char *diagonal, const int *m,
                 const int *n, const void *scale, const void *a, const int *a_step, void *b, const int *b_step);
    const char *transpose; // "C" for the adjoint, else "N"
    bool lower;
};

// `out` is the address of a pointer to the function's type.
static gdbg_status *find_routine(enum dtype dtype, const char *name, void *out) {
    static const char letters[DT_COUNT] = {
        [DT_FLOAT32] = 's', [DT_FLOAT64] = 'd', [DT_COMPLEX64] = 'c', [DT_COMPLEX128] = 'z'};
    char symbol[16];
    snprintf(symbol, sizeof symbol, "%c%s_", letters[dtype], name);
    blas_function *function = NULL;
    TRY(blas_lookup(symbol, &function));
    memcpy(out, &function, sizeof function);
    return NULL;
}

static gdbg_status *lapack_prepare(struct kernel_setup *setup) {
    struct lapack *lapack = NULL;
    TRY(KERNEL_PARAMS(setup, lapack));
    lapack->transpose = attr_bool(setup->node, "adjoint") ? "C" : "N";
    lapack->lower = attr_bool(setup->node, "lower");
    TRY(find_routine(setup->def->dtype, "potrf", &lapack->potrf));
    TRY(find_routine(setup->def->dtype, "getrf", &lapack->getrf));
    TRY(find_routine(setup->def->dtype, "getrs", &lapack->getrs));
    return find_routine(setup->def->dtype, "trsm", &lapack->trsm);
}

// The work of one call. Input 0 holds square matrices, and any input 1 their right-hand sides.
struct matrix_batch {
    const struct kernel_call *call;
    const struct lapack *lapack;
    struct shape shape; // of the batch
    size_t count;
    int n, columns;    // the order of a matrix, and the width of a right-hand side
    size_t size;       // of an element
    char *workspaces;  // a matrix and a right-hand side for each worker
    int *pivots;       // n for each worker
    bool *is_singular; // for each matrix
};

static struct shape outer_shape(const gdbg_tensor *matrices) {
    struct shape shape = matrices->shape;
    shape.rank -= 2;
    return shape;
}

static gdbg_status *check_matrices(const struct kernel_call *call, int input) {
    TRY(kernel_expect_min_rank(call, input, 2));
    const struct shape *shape = &call->in[input]->shape, *first = &call->in[0]->shape;
    int64_t rows = shape->dims[shape->rank - 2], columns = shape->dims[shape->rank - 1];
    if (rows != first->dims[first->rank - 1]) {
        return input == 0 ? INVALID("the matrices must be square, but have shape %s", SHAPE_TEXT(shape))
                          : INVALID("rhs of shape %s must have as many rows as matrices of shape %s", SHAPE_TEXT(shape),
                                    SHAPE_TEXT(first));
    }
    if (columns <= INT32_MAX) return NULL;
    return status_new(GDBG_UNIMPLEMENTED, "matrices of shape %s are too wide for LAPACK", SHAPE_TEXT(shape));
}

static gdbg_status *read_batch(const struct kernel_call *call, bool broadcasts, struct matrix_batch *out) {
    for (int i = 0; i < call->in_count; i++) TRY(check_matrices(call, i));
    const gdbg_tensor *matrices = call->in[0], *sides = call->in[call->in_count - 1];
    *out = (struct matrix_batch){call,
                                 call->params,
                                 outer_shape(matrices),
                                 .n = (int)matrices->shape.dims[matrices->shape.rank - 1],
                                 .columns = (int)sides->shape.dims[sides->shape.rank - 1],
                                 .size = dtype_size(matrices->dtype)};
    struct shape other = outer_shape(sides);
    if (!broadcasts && !shape_equal(&out->shape, &other))
        return INVALID("matrix has batch shape %s, but rhs has %s", SHAPE_TEXT(&out->shape), SHAPE_TEXT(&other));
    TRY(shape_broadcast(&out->shape, &other, &out->shape));
    return shape_count(&out->shape, &out->count);
}

static gdbg_status *output_matrices(struct kernel_call *call, const struct matrix_batch *batch) {
    struct shape shape = batch->shape;
    TRY(shape_append_span(&shape, SHAPE(batch->n, batch->columns), 0, 2));
    return kernel_output(call, 0, &shape);
}

static gdbg_status *for_each_matrix(struct matrix_batch *batch, tile_fn *work) {
    size_t n = (size_t)batch->n;
    return parallel_try(batch->call->pool, batch->count, parallel_grain(n * n * (size_t)batch->columns + 256), work,
                        batch);
}

static char *matrix_at(const gdbg_tensor *matrices, size_t index) {
    const struct shape *shape = &matrices->shape;
    return tensor_element(matrices, index * shape_span(shape, shape->rank - 2, shape->rank));
}

// The matrix of an input that broadcasts to place `index` of the batch.
static const char *broadcast_matrix_at(const struct matrix_batch *batch, const gdbg_tensor *matrices, size_t index) {
    struct shape own = matrices->shape;
    own.rank -= 2;
    return matrix_at(matrices, shape_broadcast_index(&own, &batch->shape, index));
}

static void store_number(void *to, enum dtype dtype, double complex value) {
    convert_elements(to, dtype, &value, DT_COMPLEX128, 1);
}

// Our lower triangle is LAPACK's upper one. A matrix that is not positive definite gives a triangle of NaN.
static void cholesky_tile(void *context, struct tile tile) {
    const struct matrix_batch *batch = context;
    const gdbg_tensor *out = batch->call->out[0];
    size_t n = (size_t)batch->n, size = batch->size;
    max_align_t not_a_number;
    store_number(&not_a_number, out->dtype, NAN);
    for (size_t index = tile.begin; index < tile.end; index++) {
        char *matrix = matrix_at(out, index);
        int info = 0;
        memcpy(matrix, matrix_at(batch->call->in[0], index), n * n * size);
        batch->lapack->potrf("U", &batch->n, matrix, &batch->n, &info);
        for (size_t row = 0; row < n; row++) {
            if (info) move_repeat(NULL, matrix + row * n * size, &not_a_number, size, row + 1);
            memset(matrix + (row * n + row + 1) * size, 0, (n - row - 1) * size);
        }
    }
}

static gdbg_status *cholesky_compute(struct kernel_call *call) {
    struct matrix_batch batch;
    TRY(read_batch(call, false, &batch));
    TRY(output_matrices(call, &batch));
    if (call->out[0]->count) TRY(for_each_matrix(&batch, cholesky_tile));
    return NULL;
}

// A X = B by rows is X' A' = B' by columns, where ' transposes.
static void triangular_tile(void *context, struct tile tile) {
    const struct matrix_batch *batch = context;
    const struct kernel_call *call = batch->call;
    max_align_t one;
    store_number(&one, call->out[0]->dtype, 1);
    for (size_t index = tile.begin; index < tile.end; index++) {
        char *solution = matrix_at(call->out[0], index);
        memcpy(solution, broadcast_matrix_at(batch, call->in[1], index),
               (size_t)batch->n * (size_t)batch->columns * batch->size);
        batch->lapack->trsm("R", batch->lapack->lower ? "U" : "L", batch->lapack->transpose, "N", &batch->columns,
                            &batch->n, &one, broadcast_matrix_at(batch, call->in[0], index), &batch->n, solution,
                            &batch->columns);
    }
}

static gdbg_status *triangular_compute(struct kernel_call *call) {
    struct matrix_batch batch;
    TRY(read_batch(call, true, &batch));
    TRY(output_matrices(call, &batch));
    if (call->out[0]->count) TRY(for_each_matrix(&batch, triangular_tile));
    return NULL;
}

static size_t workspace_size(const struct matrix_batch *batch) {
    // Whole cache lines, so that LAPACK finds the same alignment whichever worker calls it.
    return CEIL_DIV((size_t)batch->n * ((size_t)batch->n + (size_t)batch->columns) * batch->size, 256) * 256;
}

static gdbg_status *make_workspaces(struct kernel_call *call, struct matrix_batch *batch) {
    size_t workers = batch->count > 1 ? (size_t)thread_pool_size(call->pool) : 1;
    TRY(SCRATCH(call, batch->workspaces, workers * workspace_size(batch)));
    return SCRATCH(call, batch->pivots, workers * (size_t)batch->n);
}

static void transpose(void *to, const void *from, size_t size, int rows, int columns) {
    strided_copy(NULL, to, from, size, &(struct strided_box){2, {{columns, rows, 1}, {rows, 1, columns}}});
}

// A matrix as the product of a permutation and two triangles, in a worker's space.
struct factors {
    char *triangles;
    int *pivots;
    bool has_zero_pivot;
};

static struct factors factorise(const struct matrix_batch *batch, size_t index, int worker) {
    size_t place = batch->count > 1 ? (size_t)worker : 0;
    struct factors factors = {batch->workspaces + place * workspace_size(batch),
                              batch->pivots + place * (size_t)batch->n};
    int info = 0;
    if (batch->n == 0) return factors;
    transpose(factors.triangles, matrix_at(batch->call->in[0], index), batch->size, batch->n, batch->n);
    batch->lapack->getrf(&batch->n, &batch->n, factors.triangles, &batch->n, factors.pivots, &info);
    factors.has_zero_pivot = info != 0;
    return factors;
}

static double complex pivot_at(const struct matrix_batch *batch, struct factors factors, int i) {
    double complex pivot = 0;
    convert_elements(&pivot, DT_COMPLEX128, factors.triangles + (size_t)i * ((size_t)batch->n + 1) * batch->size,
                     batch->call->in[0]->dtype, 1);
    return pivot;
}

// Logarithms are summed, so that a determinant that can be held never overflows on the way.
static void determinant_tile(void *context, struct tile tile) {
    const struct matrix_batch *batch = context;
    gdbg_tensor *const *out = batch->call->out;
    enum dtype dtype = out[0]->dtype;
    for (size_t index = tile.begin; index < tile.end; index++) {
        struct factors factors = factorise(batch, index, tile.worker);
        double complex sign = 1;
        double logarithm = 0;
        for (int i = 0; i < batch->n; i++) {
            double complex pivot = pivot_at(batch, factors, i);
            double size = cabs(pivot);
            sign *= size == 0 ? 0 : isinf(size) && cimag(pivot) == 0 ? copysign(1, creal(pivot)) : pivot / size;
            if (factors.pivots[i] != i + 1) sign = -sign;
            logarithm += log(size);
        }
        bool apart = batch->call->out_count == 2;
        store_number(tensor_element(out[0], index), dtype, apart ? sign : sign * exp(logarithm));
        if (apart) store_number(tensor_element(out[1], index), dtype, logarithm);
    }
}

static gdbg_status *determinant_compute(struct kernel_call *call) {
    struct matrix_batch batch;
    TRY(read_batch(call, false, &batch));
    for (int i = 0; i < call->out_count; i++) TRY(kernel_output(call, i, &batch.shape));
    if (batch.count == 0) return NULL;
    TRY(make_workspaces(call, &batch));
    return for_each_matrix(&batch, determinant_tile);
}

// TensorFlow's search for the smallest pivot stops at a NaN in first place, and passes over later ones.
static bool is_singular(const struct matrix_batch *batch, struct factors factors) {
    return factors.has_zero_pivot || isnan(cabs(pivot_at(batch, factors, 0)));
}

// Fails if `work` finds a matrix singular.
static gdbg_status *for_each_invertible(struct kernel_call *call, struct matrix_batch *batch, tile_fn *work) {
    if (call->out[0]->count == 0) return NULL;
    TRY(make_workspaces(call, batch));
    TRY(SCRATCH(call, batch->is_singular, batch->count));
    TRY(for_each_matrix(batch, work));
    const bool *singular = memchr(batch->is_singular, true, batch->count);
    if (!singular) return NULL;
    struct shape at = shape_coordinates(&batch->shape, (size_t)(singular - batch->is_singular));
    return INVALID("the matrix%s%s is not invertible", at.rank ? " at " : "", at.rank ? SHAPE_TEXT(&at) : "");
}

static void lu_tile(void *context, struct tile tile) {
    const struct matrix_batch *batch = context;
    gdbg_tensor *const *out = batch->call->out;
    size_t n = (size_t)batch->n, size = dtype_size(out[1]->dtype);
    for (size_t index = tile.begin; index < tile.end; index++) {
        struct factors factors = factorise(batch, index, tile.worker);
        batch->is_singular[index] = is_singular(batch, factors);
        transpose(matrix_at(out[0], index), factors.triangles, batch->size, batch->n, batch->n);
        char *order = tensor_element(out[1], index * n), kept[sizeof(int64_t)];
        for (size_t i = 0; i < n; i++) store_number(order + i * size, out[1]->dtype, (double)i);
        for (size_t i = 0; i < n; i++) {
            char *other = order + (size_t)(factors.pivots[i] - 1) * size;
            memcpy(kept, other, size);
            memmove(other, order + i * size, size);
            memcpy(order + i * size, kept, size);
        }
    }
}

// Both triangles in one matrix, and for each of its rows the row of the input that it stands for.
static gdbg_status *lu_compute(struct kernel_call *call) {
    struct matrix_batch batch;
    enum dtype dtype = call->out_ports[1].dtype;
    if (dtype != DT_INT32 && dtype != DT_INT64)
        return INVALID("output_idx_type must be int32 or int64, not %s", dtype_name(dtype));
    TRY(read_batch(call, false, &batch));
    TRY(output_matrices(call, &batch));
    struct shape orders = call->in[0]->shape;
    orders.rank--;
    TRY(kernel_output(call, 1, &orders));
    return for_each_invertible(call, &batch, lu_tile);
}

// An inverse is the solution for the identity.
static void load_sides(const struct matrix_batch *batch, size_t index, char *sides) {
    size_t n = (size_t)batch->n;
    if (batch->call->in_count > 1) {
        transpose(sides, matrix_at(batch->call->in[1], index), batch->size, batch->n, batch->columns);
        return;
    }
    memset(sides, 0, n * n * batch->size);
    for (size_t i = 0; i < n; i++) store_number(sides + i * (n + 1) * batch->size, batch->call->in[0]->dtype, 1);
}

static void solve_tile(void *context, struct tile tile) {
    const struct matrix_batch *batch = context;
    for (size_t index = tile.begin; index < tile.end; index++) {
        struct factors factors = factorise(batch, index, tile.worker);
        batch->is_singular[index] = is_singular(batch, factors);
        if (batch->is_singular[index]) continue;
        char *sides = factors.triangles + (size_t)batch->n * (size_t)batch->n * batch->size;
        int info = 0;
        load_sides(batch, index, sides);
        batch->lapack->getrs(batch->lapack->transpose, &batch->n, &batch->columns, factors.triangles, &batch->n,
                             factors.pivots, sides, &batch->n, &info);
        transpose(matrix_at(batch->call->out[0], index), sides, batch->size, batch->columns, batch->n);
    }
}

static gdbg_status *solve_compute(struct kernel_call *call) {
    struct matrix_batch batch;
    TRY(read_batch(call, false, &batch));
    TRY(output_matrices(call, &batch));
    return for_each_invertible(call, &batch, solve_tile);
}

// clang-format off
#define EVERY_DTYPE(op, compute)                                                              \
    {op, DT_FLOAT32, compute, lapack_prepare}, {op, DT_FLOAT64, compute, lapack_prepare},     \
    {op, DT_COMPLEX64, compute, lapack_prepare}, {op, DT_COMPLEX128, compute, lapack_prepare}
// clang-format on

const struct kernel_def factor_kernels[] = {
    EVERY_DTYPE("Cholesky", cholesky_compute),
    EVERY_DTYPE("MatrixTriangularSolve", triangular_compute),
    EVERY_DTYPE("MatrixDeterminant", determinant_compute),
    EVERY_DTYPE("LogMatrixDeterminant", determinant_compute),
    EVERY_DTYPE("Lu", lu_compute),
    EVERY_DTYPE("MatrixInverse", solve_compute),
    EVERY_DTYPE("MatrixSolve", solve_compute),
    {0},
};
