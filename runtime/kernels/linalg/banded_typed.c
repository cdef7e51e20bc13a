// Products and solutions with matrices that are given by their diagonals.
#include "runtime/elements/elem.h"
#include "runtime/kernels/kernel.h"

#if ELEM_IS_COMPLEX
static real magnitude(elem x) { return MATH(abs)(x); }
static elem conjugate_if(bool wanted, elem x) { return wanted ? (elem)conj(x) : x; }
#else
static real magnitude(elem x) { return MATH(fabs)(x); }
static elem conjugate_if(bool wanted, elem x) { return (void)wanted, x; }
#endif

struct banded_params {
    bool lower, adjoint, pivots, perturbs;
};

static gdbg_status *banded_prepare(struct kernel_setup *setup) {
    const struct node *node = setup->node;
    struct banded_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    *params = (struct banded_params){attr_bool(node, "lower"), attr_bool(node, "adjoint"),
                                     attr_bool(node, "partial_pivoting"), attr_bool(node, "perturb_singular")};
    return params->perturbs && !params->pivots ? INVALID("perturb_singular needs partial_pivoting") : NULL;
}

// The right-hand sides, which are the last input.
struct banded_sides {
    size_t count, rows, columns;
};

// Each other input must have `diagonals` rows for each of them.
static gdbg_status *read_sides(const struct kernel_call *call, int64_t diagonals, struct banded_sides *out) {
    int last = call->in_count - 1;
    TRY(kernel_expect_min_rank(call, last, 2));
    struct shape shape = call->in[last]->shape;
    int64_t *matrix = shape.dims + shape.rank - 2;
    *out = (struct banded_sides){call->in[last]->count ? shape_span(&shape, 0, shape.rank - 2) : 0, (size_t)matrix[0],
                                 (size_t)matrix[1]};
    matrix[1] = matrix[0];
    matrix[0] = diagonals;
    for (int i = 0; i < last; i++) TRY(kernel_expect_shape(call, i, &shape));
    return NULL;
}

static void subtract_multiple(elem *to, const elem *from, elem factor, size_t count) {
    for (size_t i = 0; i < count; i++) to[i] -= factor * from[i];
}

static gdbg_status *tridiagonal_product_compute(struct kernel_call *call) {
    struct banded_sides sides;
    TRY(read_sides(call, 1, &sides));
    TRY(kernel_output(call, 0, &call->in[3]->shape));
    const elem *above = call->in[0]->data, *middle = call->in[1]->data, *below = call->in[2]->data;
    for (size_t row = 0, width = sides.columns; row < sides.count * sides.rows; row++) {
        const elem *from = tensor_element(call->in[3], row * width);
        elem *to = tensor_element(call->out[0], row * width);
        for (size_t i = 0; i < width; i++) to[i] = middle[row] * from[i];
        if (row % sides.rows) subtract_multiple(to, from - width, -below[row], width);
        if ((row + 1) % sides.rows) subtract_multiple(to, from + width, -above[row], width);
    }
    return NULL;
}

// A row of the triangle that elimination leaves: its pivot and the two elements after that.
struct pivot_row {
    elem at[3];
};

static void swap_elements(elem *a, elem *b, size_t count) {
    for (size_t i = 0; i < count; i++) {
        elem kept = a[i];
        a[i] = b[i];
        b[i] = kept;
    }
}

// Gaussian elimination, in place on `x`. A pivot smaller than `least` becomes that. False if one is 0.
static bool solve_tridiagonal(const elem *diagonals, struct banded_sides sides, bool pivots, real least,
                              struct pivot_row *rows, elem *x) {
    size_t n = sides.rows, width = sides.columns;
    const elem *above = diagonals, *middle = above + n, *below = middle + n;
    rows[0] = (struct pivot_row){{middle[0], above[0]}};
    for (size_t i = 0; i < n; i++) {
        struct pivot_row next = {{0}};
        if (i + 1 < n) next = (struct pivot_row){{below[i + 1], middle[i + 1], above[i + 1]}};
        if (pivots && magnitude(next.at[0]) > magnitude(rows[i].at[0])) {
            swap_elements(rows[i].at, next.at, ARRAY_SIZE(next.at));
            swap_elements(x + i * width, x + (i + 1) * width, width);
        }
        if (magnitude(rows[i].at[0]) < least) rows[i].at[0] = creal(rows[i].at[0]) < 0 ? -least : least;
        if (rows[i].at[0] == 0) return false;
        if (i + 1 == n) break;
        elem factor = next.at[0] / rows[i].at[0];
        rows[i + 1] = (struct pivot_row){{next.at[1] - factor * rows[i].at[1], next.at[2] - factor * rows[i].at[2]}};
        subtract_multiple(x + (i + 1) * width, x + i * width, factor, width);
    }
    for (size_t i = n; i--;) {
        for (size_t k = 1; k < 3 && i + k < n; k++)
            subtract_multiple(x + i * width, x + (i + k) * width, rows[i].at[k], width);
        for (size_t j = 0; j < width; j++) x[i * width + j] /= rows[i].at[0];
    }
    return true;
}

// The rounding error of the matrix's largest element.
static real least_pivot(const elem *diagonals, size_t n) {
    real largest = 0;
    for (size_t i = 0; i < 3 * n; i++) {
        if (i != n - 1 && i != 2 * n) largest = MAX(largest, magnitude(diagonals[i]));
    }
    return (largest > 0 ? largest : 1) * (real)(sizeof(real) == sizeof(float) ? FLT_EPSILON : DBL_EPSILON);
}

// A singular matrix gives NaN.
static gdbg_status *tridiagonal_solve_compute(struct kernel_call *call) {
    const struct banded_params *params = call->params;
    struct banded_sides sides;
    struct pivot_row *rows = NULL;
    TRY(read_sides(call, 3, &sides));
    TRY(SCRATCH(call, rows, sides.count ? sides.rows : 0));
    TRY(kernel_output_from(call, 0, &call->in[1]->shape, call->in[1]->data));
    for (size_t index = 0, size = sides.rows * sides.columns; index < sides.count; index++) {
        const elem *diagonals = tensor_element(call->in[0], index * 3 * sides.rows);
        elem *x = tensor_element(call->out[0], index * size);
        if (solve_tridiagonal(diagonals, sides, params->pivots,
                              params->perturbs ? least_pivot(diagonals, sides.rows) : 0, rows, x))
            continue;
        for (size_t i = 0; i < size; i++) x[i] = NAN;
    }
    return NULL;
}

// Element (i, j) of the matrix is in column i of the bands, which run from the highest diagonal to the lowest.
static elem band_element(const struct banded_params *params, const elem *bands, size_t band_count, size_t n, size_t i,
                         size_t j) {
    size_t distance = MAX(i, j) - MIN(i, j), band = params->lower ? distance : band_count - 1 - distance;
    return conjugate_if(params->adjoint, bands[band * n + (params->adjoint ? j : i)]);
}

static void substitute(const struct banded_params *params, const elem *bands, size_t band_count,
                       struct banded_sides sides, elem *x) {
    size_t n = sides.rows, width = sides.columns;
    bool forward = params->lower != params->adjoint;
    for (size_t turn = 0; turn < n; turn++) {
        size_t i = forward ? turn : n - 1 - turn;
        for (size_t distance = 1; distance <= turn && distance < band_count; distance++) {
            size_t j = forward ? i - distance : i + distance;
            subtract_multiple(x + i * width, x + j * width, band_element(params, bands, band_count, n, i, j), width);
        }
        elem pivot = band_element(params, bands, band_count, n, i, i);
        for (size_t k = 0; k < width; k++) x[i * width + k] /= pivot;
    }
}

static gdbg_status *banded_solve_compute(struct kernel_call *call) {
    struct shape outer[2], batch;
    for (int i = 0; i < 2; i++) {
        TRY(kernel_expect_min_rank(call, i, 2));
        if (call->in[i]->count == 0) return INVALID("%s must not be empty", kernel_input_name(call, i));
        outer[i] = call->in[i]->shape;
        outer[i].rank -= 2;
    }
    const int64_t *bands = call->in[0]->shape.dims + outer[0].rank, *rhs = call->in[1]->shape.dims + outer[1].rank;
    if (bands[1] != rhs[0]) {
        return INVALID("rhs of shape %s must have a row for each column of bands of shape %s",
                       SHAPE_TEXT(&call->in[1]->shape), SHAPE_TEXT(&call->in[0]->shape));
    }
    TRY(shape_broadcast(&outer[0], &outer[1], &batch));
    struct shape shape = batch;
    TRY(shape_append_span(&shape, SHAPE(rhs[0], rhs[1]), 0, 2));
    TRY(kernel_output(call, 0, &shape));
    struct banded_sides sides = {shape_span(&batch, 0, batch.rank), (size_t)rhs[0], (size_t)rhs[1]};
    for (size_t index = 0, size = sides.rows * sides.columns; index < sides.count; index++) {
        size_t matrix = shape_broadcast_index(&outer[0], &batch, index) * (size_t)bands[0] * sides.rows;
        elem *x = tensor_element(call->out[0], index * size);
        memcpy(x, tensor_element(call->in[1], shape_broadcast_index(&outer[1], &batch, index) * size),
               size * sizeof *x);
        substitute(call->params, tensor_element(call->in[0], matrix), (size_t)bands[0], sides, x);
    }
    return NULL;
}

const struct kernel_def TYPED(banded_kernels)[] = {
    {"TridiagonalMatMul", ELEM_DTYPE, tridiagonal_product_compute},
    {"TridiagonalSolve", ELEM_DTYPE, tridiagonal_solve_compute, banded_prepare},
    {"BandedTriangularSolve", ELEM_DTYPE, banded_solve_compute, banded_prepare},
    {0},
};
