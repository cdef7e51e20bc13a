// MatrixSolveLs, on LAPACK and in complex128. With more unknowns than equations, the solution is the shortest.
#include "runtime/blas/library.h"
#include "runtime/blas/product.h"
#include "runtime/kernels/linalg/problem.h"

#include <complex.h>
#include <float.h>

typedef void zposv_fn(const char *triangle, const int *n, const int *columns, void *a, const int *a_step, void *b,
                      const int *b_step, int *info);
typedef void zgelsy_fn(const int *m, const int *n, const int *columns, void *a, const int *a_step, void *b,
                       const int *b_step, int *pivots, const double *cutoff, int *rank, void *work,
                       const int *work_size, double *real_work, int *info);

// In the problem, `u` holds the right-hand sides and then the solutions, and `vt` is work space.

static int side_count(const struct problem *p) {
    return (int)p->call->in[1]->shape.dims[p->call->in[1]->shape.rank - 1];
}
static int side_step(const struct problem *p) { return MAX(p->m, p->n); }

// By columns, like its operands.
static gdbg_status *multiply(const struct problem *p, void *out, int rows, int columns, int depth, const void *a,
                             const void *b, int b_step) {
    struct gemm gemm = {(size_t)columns,   (size_t)rows, (size_t)depth, {b, (size_t)b_step},
                        {a, (size_t)rows}, out,          (size_t)rows};
    return product_run(&(struct product){DT_COMPLEX128, gemm, .count = 1}, p->call->pool, p->call->scratch);
}

// With A' the adjoint: (A'A + l2) X = A'B, or for a wide matrix X = A'Z where (AA' + l2) Z = B.
static gdbg_status *solve_normal_equations(struct problem *p) {
    blas_function *posv = NULL;
    TRY(blas_lookup("zposv_", &posv));
    size_t m = (size_t)p->m, n = (size_t)p->n, least = (size_t)p->least;
    double complex *a = p->a, *adjoint = p->vt, *gram = adjoint + m * n, *solutions = gram + least * least;
    int columns = side_count(p), step = side_step(p), info = 0;
    bool tall = m >= n;
    problem_load(p, 1, false, p->u, step);
    for (size_t i = 0; i < m * n; i++) adjoint[i % m * n + i / m] = conj(a[i]);
    TRY(multiply(p, gram, p->least, p->least, step, tall ? adjoint : a, tall ? a : adjoint, step));
    for (size_t i = 0; i < least; i++) gram[i * (least + 1)] += *(const double *)p->call->in[2]->data;
    if (tall) TRY(multiply(p, solutions, p->n, columns, p->m, adjoint, p->u, step));
    ((zposv_fn *)posv)("L", &p->least, &columns, gram, &p->least, tall ? solutions : p->u, &p->n, &info);
    if (info && !p->failed) return INVALID("a matrix lacks full rank; set l2_regularizer, or fast to false");
    if (!tall) TRY(multiply(p, solutions, p->n, columns, p->m, adjoint, p->u, step));
    problem_store(p, 0, solutions, 1, p->n);
    return NULL;
}

// A complete orthogonal decomposition, which finds the rank and takes no regulariser.
static gdbg_status *solve_by_decomposition(struct problem *p) {
    blas_function *gelsy = NULL;
    TRY(blas_lookup("zgelsy_", &gelsy));
    enum dtype dtype = p->call->in[0]->dtype;
    double cutoff = p->least * (dtype == DT_FLOAT32 || dtype == DT_COMPLEX64 ? FLT_EPSILON : DBL_EPSILON);
    int columns = side_count(p), step = side_step(p), rank = 0, info = 0;
    int *pivots = memset(p->vt, 0, (size_t)p->n * sizeof *pivots);
    problem_load(p, 1, false, p->u, step);
    ((zgelsy_fn *)gelsy)(&p->m, &p->n, &columns, p->a, &p->m, p->u, &step, pivots, &cutoff, &rank, p->work,
                         &p->work_size, p->real_work, &info);
    problem_store(p, 0, p->u, 1, step);
    return NULL;
}

static gdbg_status *least_squares_compute(struct kernel_call *call) {
    enum { MOST_SIDES = 1 << 30 };
    struct problem p;
    double regulariser = 0;
    TRY(problem_start(call, true, &p));
    struct shape sides = call->in[0]->shape;
    TRY(kernel_expect_rank(call, 1, sides.rank));
    int64_t columns = sides.dims[sides.rank - 1] = call->in[1]->shape.dims[sides.rank - 1];
    TRY(kernel_expect_shape(call, 1, &sides));
    TRY(kernel_expect_rank(call, 2, 0));
    TRY(kernel_double(call, 2, &regulariser));
    if (!(regulariser >= 0)) return INVALID("l2_regularizer must not be negative, but is %g", regulariser);
    TRY(problem_output(&p, 0, SHAPE(p.n, columns)));
    if (!call->in[0]->count || !columns) return NULL;
    if (columns > MOST_SIDES)
        return status_new(GDBG_UNIMPLEMENTED, "rhs of shape %s is too wide for LAPACK", SHAPE_TEXT(&sides));
    p.work_size += (int)columns;
    TRY(problem_buffer(&p, p.work_size, &p.work));
    TRY(problem_buffer(&p, side_step(&p) * columns, &p.u));
    TRY(problem_buffer(&p, (2 * (int64_t)p.m + columns) * p.n, &p.vt));
    return problem_solve_each(&p, false, p.options->fast ? solve_normal_equations : solve_by_decomposition);
}

const struct kernel_def least_squares_kernels[] = {
    PROBLEM_ROWS("MatrixSolveLs", least_squares_compute, 0),
    {0},
};
