// The principal logarithm of a matrix, by inverse scaling and squaring on its Schur form (Higham, 2008, 11.5).
// Matrices here are n by n, by columns.
#include "runtime/blas/library.h"
#include "runtime/kernels/linalg/problem.h"

#include <complex.h>
#include <math.h>

typedef void zgees_fn(const char *job, const char *sort, void *select, const int *n, void *a, const int *a_step,
                      int *selected, void *values, void *vectors, const int *vectors_step, void *work,
                      const int *work_size, double *real_work, int *flags, int *info);

// The square root of an upper triangle, in place.
static void take_root(double complex *t, size_t n) {
    for (size_t j = 0; j < n; j++) {
        t[j * n + j] = csqrt(t[j * n + j]);
        for (size_t i = j; i--;) {
            t[j * n + i] /= t[i * n + i] + t[j * n + j];
            for (size_t k = 0; k < i; k++) t[j * n + k] -= t[i * n + k] * t[j * n + i];
        }
    }
}

static double distance_from_identity(const double complex *t, size_t n) {
    double largest = 0;
    for (size_t j = 0; j < n; j++) {
        double sum = 0;
        for (size_t i = 0; i <= j; i++) sum += cabs(t[j * n + i] - (i == j));
        largest = fmax(largest, sum);
    }
    return largest;
}

// x = x * t, for an upper triangle t.
static void times_triangle(double complex *x, const double complex *t, size_t n) {
    for (size_t j = n; j--;) {
        for (size_t i = 0; i < n; i++) x[j * n + i] *= t[j * n + j];
        for (size_t k = 0; k < j; k++) {
            for (size_t i = 0; i < n; i++) x[j * n + i] += x[k * n + i] * t[j * n + k];
        }
    }
}

// The matrix is U T U', so its logarithm is U log(T) U'. Horner's rule makes U log(T) with no further product.
static gdbg_status *solve_logarithm(struct problem *p) {
    enum { MOST_ROOTS = 64, TERMS = 26 };
    blas_function *gees = NULL;
    TRY(blas_lookup("zgees_", &gees));
    double complex *t = p->a, *u = p->u, *left = p->vt;
    size_t n = (size_t)p->n;
    int selected = 0, info = 0, roots = 0;
    ((zgees_fn *)gees)("V", "N", NULL, &p->n, t, &p->n, &selected, p->values, u, &p->n, p->work, &p->work_size,
                       p->real_work, NULL, &info);
    for (; roots < MOST_ROOTS && distance_from_identity(t, n) > 0.25; roots++) take_root(t, n);
    p->failed |= info != 0 || roots == MOST_ROOTS;
    for (size_t i = 0; i < n; i++) t[i * n + i] -= 1;
    memory_clear(left, n * n * sizeof *left);
    for (int k = TERMS; k > 0; k--) {
        for (size_t i = 0; i < n * n; i++) left[i] += u[i] * (ldexp(k % 2 ? 1 : -1, roots) / k);
        times_triangle(left, t, n);
    }
    memory_clear(t, n * n * sizeof *t);
    for (size_t at = 0; at < n * n; at++) {
        for (size_t i = 0; i < n; i++) t[at % n * n + i] += left[at / n * n + i] * conj(u[at]);
    }
    problem_store(p, 0, t, 1, p->n);
    return NULL;
}

static gdbg_status *logarithm_compute(struct kernel_call *call) {
    struct problem p;
    TRY(problem_start(call, true, &p));
    TRY(problem_expect_square(&p));
    TRY(problem_output(&p, 0, SHAPE(p.n, p.n)));
    if (call->in[0]->count == 0) return NULL;
    TRY(problem_buffer(&p, (int64_t)p.n * p.n, &p.u));
    TRY(problem_buffer(&p, (int64_t)p.n * p.n, &p.vt));
    return problem_solve_each(&p, false, solve_logarithm);
}

const struct kernel_def logarithm_kernels[] = {
    PROBLEM_ROW("MatrixLogarithm", DT_COMPLEX64, logarithm_compute, 0),
    PROBLEM_ROW("MatrixLogarithm", DT_COMPLEX128, logarithm_compute, 0),
    {0},
};
