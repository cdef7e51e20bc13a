// QR, singular values and eigenvalues, on LAPACK. Its complex routines take one more work space than the real ones.
#include "runtime/blas/library.h"
#include "runtime/kernels/linalg/problem.h"
#include "runtime/tensor/convert.h"

#include <complex.h>

typedef void geqrf_fn(const int *m, const int *n, void *a, const int *a_step, void *tau, void *work,
                      const int *work_size, int *info);
typedef void orgqr_fn(const int *m, const int *n, const int *reflectors, void *a, const int *a_step, const void *tau,
                      void *work, const int *work_size, int *info);
#define GESVD_PARAMETERS                                                                                              \
    const char *u_job, const char *v_job, const int *m, const int *n, void *a, const int *a_step, double *s, void *u, \
        const int *u_step, void *vt, const int *vt_step, void *work, const int *work_size
typedef void dgesvd_fn(GESVD_PARAMETERS, int *info);
typedef void zgesvd_fn(GESVD_PARAMETERS, double *real_work, int *info);
#define SYEV_PARAMETERS                                                                                          \
    const char *job, const char *triangle, const int *n, void *a, const int *a_step, double *values, void *work, \
        const int *work_size
typedef void dsyev_fn(SYEV_PARAMETERS, int *info);
typedef void zheev_fn(SYEV_PARAMETERS, double *real_work, int *info);
typedef void zgeev_fn(const char *left_job, const char *right_job, const int *n, void *a, const int *a_step,
                      void *values, void *left, const int *left_step, void *right, const int *right_step, void *work,
                      const int *work_size, double *real_work, int *info);

static bool is_real(const struct problem *p) { return p->dtype == DT_FLOAT64; }

// An output of orthonormal columns. Those of an empty matrix, which LAPACK never sees, are the identity's.
static gdbg_status *output_basis(const struct problem *p, int slot, int64_t rows, int64_t columns) {
    TRY(problem_output(p, slot, SHAPE(rows, columns)));
    const gdbg_tensor *out = p->call->out[slot];
    for (size_t row = 0; !p->call->in[0]->count && row * (size_t)columns < out->count; row++) {
        void *diagonal = tensor_element(out, row * (size_t)columns + row % (size_t)rows);
        convert_elements(diagonal, out->dtype, &(double){1}, DT_FLOAT64, 1);
    }
    return NULL;
}

static gdbg_status *solve_qr(struct problem *p) {
    blas_function *geqrf = NULL, *orgqr = NULL;
    TRY(blas_lookup(is_real(p) ? "dgeqrf_" : "zgeqrf_", &geqrf));
    TRY(blas_lookup(is_real(p) ? "dorgqr_" : "zungqr_", &orgqr));
    const gdbg_tensor *r = p->call->out[1];
    int info = 0, inner = (int)r->shape.dims[r->shape.rank - 2];
    ((geqrf_fn *)geqrf)(&p->m, &p->n, p->a, &p->m, p->values, p->work, &p->work_size, &info);
    problem_store(p, 1, p->a, 1, p->m);
    for (size_t row = 1, n = (size_t)p->n; row < (size_t)inner; row++)
        memory_clear(tensor_element(r, (p->index * (size_t)inner + row) * n), MIN(row, n) * dtype_size(r->dtype));
    ((orgqr_fn *)orgqr)(&p->m, &inner, &p->least, p->a, &p->m, p->values, p->work, &p->work_size, &info);
    problem_store(p, 0, p->a, 1, p->m);
    return NULL;
}

static gdbg_status *qr_compute(struct kernel_call *call) {
    struct problem p;
    TRY(problem_start(call, false, &p));
    int inner = p.options->full_matrices ? p.m : p.least;
    TRY(output_basis(&p, 0, p.m, inner));
    TRY(problem_output(&p, 1, SHAPE(inner, p.n)));
    return problem_solve_each(&p, false, solve_qr);
}

static gdbg_status *solve_svd(struct problem *p) {
    blas_function *gesvd = NULL;
    TRY(blas_lookup(is_real(p) ? "dgesvd_" : "zgesvd_", &gesvd));
    const char *job = !p->u ? "N" : p->options->full_matrices ? "A" : "S";
    int info = 0, vt_step = p->options->full_matrices ? p->n : p->least;
    if (is_real(p)) {
        ((dgesvd_fn *)gesvd)(job, job, &p->m, &p->n, p->a, &p->m, p->values, p->u, &p->m, p->vt, &vt_step, p->work,
                             &p->work_size, &info);
    } else {
        ((zgesvd_fn *)gesvd)(job, job, &p->m, &p->n, p->a, &p->m, p->values, p->u, &p->m, p->vt, &vt_step, p->work,
                             &p->work_size, p->real_work, &info);
        double complex *adjoint = p->vt;
        for (size_t i = 0; adjoint && i < (size_t)vt_step * (size_t)p->n; i++) adjoint[i] = conj(adjoint[i]);
    }
    p->failed |= info != 0;
    problem_store_reals(p, 0, p->values);
    if (p->u) {
        problem_store(p, 1, p->u, 1, p->m);
        problem_store(p, 2, p->vt, vt_step, 1);
    }
    return NULL;
}

static gdbg_status *svd_compute(struct kernel_call *call) {
    struct problem p;
    TRY(problem_start(call, false, &p));
    TRY(problem_output(&p, 0, SHAPE(p.least)));
    for (int slot = 1; slot <= 2; slot++) {
        int64_t rows = slot == 1 ? p.m : p.n, columns = p.options->full_matrices ? rows : p.least;
        if (p.options->wants_vectors) {
            TRY(output_basis(&p, slot, rows, columns));
            TRY(problem_buffer(&p, rows * columns, slot == 1 ? &p.u : &p.vt));
        } else {
            TRY(kernel_output_zeros(call, slot, SCALAR_SHAPE));
        }
    }
    return problem_solve_each(&p, false, solve_svd);
}

static gdbg_status *solve_self_adjoint(struct problem *p) {
    blas_function *syev = NULL;
    TRY(blas_lookup(is_real(p) ? "dsyev_" : "zheev_", &syev));
    const char *job = p->options->wants_vectors ? "V" : "N";
    int info = 0;
    if (is_real(p))
        ((dsyev_fn *)syev)(job, "L", &p->n, p->a, &p->n, p->values, p->work, &p->work_size, &info);
    else
        ((zheev_fn *)syev)(job, "L", &p->n, p->a, &p->n, p->values, p->work, &p->work_size, p->real_work, &info);
    p->failed |= info != 0;
    problem_store_reals(p, 0, p->values);
    if (p->options->wants_vectors) problem_store(p, 1, p->a, 1, p->n);
    return NULL;
}

static void swap_runs(double complex *a, double complex *b, size_t count) {
    for (size_t i = 0; i < count; i++) {
        double complex kept = a[i];
        a[i] = b[i];
        b[i] = kept;
    }
}

// The eigenvalues of a complex matrix are in order of size.
static gdbg_status *solve_general(struct problem *p) {
    blas_function *geev = NULL;
    TRY(blas_lookup("zgeev_", &geev));
    double complex *values = p->values, *vectors = p->u;
    int info = 0;
    ((zgeev_fn *)geev)("N", p->options->wants_vectors ? "V" : "N", &p->n, p->a, &p->n, values, NULL, &p->n, vectors,
                       &p->n, p->work, &p->work_size, p->real_work, &info);
    p->failed |= info != 0;
    for (size_t i = 0, n = (size_t)p->n; i < n && dtype_is_complex(p->call->in[0]->dtype); i++) {
        size_t least = i;
        for (size_t j = i + 1; j < n; j++) least = cabs(values[j]) < cabs(values[least]) ? j : least;
        swap_runs(values + i, values + least, 1);
        swap_runs(vectors + i * n, vectors + least * n, n);
    }
    problem_store(p, 0, values, 0, 1);
    if (p->options->wants_vectors) problem_store(p, 1, vectors, 1, p->n);
    return NULL;
}

enum { SELF_ADJOINT, GENERAL };

static gdbg_status *eigen_compute(struct kernel_call *call) {
    bool general = call->def->variant == GENERAL;
    struct problem p;
    if (general && !dtype_is_complex(call->out_ports[0].dtype))
        return INVALID("Tout must be complex, not %s", dtype_name(call->out_ports[0].dtype));
    TRY(problem_start(call, general, &p));
    TRY(problem_expect_square(&p));
    TRY(problem_output(&p, 0, SHAPE(p.n)));
    TRY(p.options->wants_vectors ? problem_output(&p, 1, SHAPE(p.n, p.n)) : kernel_output_zeros(call, 1, SCALAR_SHAPE));
    if (general && call->in[0]->count) TRY(problem_buffer(&p, (int64_t)p.n * p.n, &p.u));
    return problem_solve_each(&p, !general, general ? solve_general : solve_self_adjoint);
}

const struct kernel_def decomposition_kernels[] = {
    PROBLEM_ROWS("Qr", qr_compute, 0),
    PROBLEM_ROWS("Svd", svd_compute, 0),
    PROBLEM_ROWS("SelfAdjointEigV2", eigen_compute, SELF_ADJOINT),
    PROBLEM_ROWS("Eig", eigen_compute, GENERAL),
    {0},
};
