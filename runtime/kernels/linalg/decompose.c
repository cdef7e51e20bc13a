// QR, singular values and eigenvalues of real matrices, on LAPACK and in float64. LAPACK reads matrices by columns.
#include "base/interrupt.h"
#include "runtime/blas/library.h"
#include "runtime/kernels/move.h"
#include "runtime/tensor/convert.h"

#include <math.h>

typedef void geqrf_fn(const int *m, const int *n, double *a, const int *a_step, double *tau, double *work,
                      const int *work_size, int *info);
typedef void orgqr_fn(const int *m, const int *n, const int *reflectors, double *a, const int *a_step,
                      const double *tau, double *work, const int *work_size, int *info);
typedef void gesvd_fn(const char *u_job, const char *v_job, const int *m, const int *n, double *a, const int *a_step,
                      double *s, double *u, const int *u_step, double *vt, const int *vt_step, double *work,
                      const int *work_size, int *info);
typedef void syev_fn(const char *job, const char *triangle, const int *n, double *a, const int *a_step, double *values,
                     double *work, const int *work_size, int *info);

// One matrix of input 0 at a time, of m rows and n columns.
struct problem {
    struct kernel_call *call;
    size_t index;
    int m, n, least, work_size;
    double *a;      // the matrix by columns, with room for as many as output 0 has
    double *values; // `least` of them
    double *u, *vt; // of Svd
    double *work;
    bool failed;
};

// Writes this problem's part of an output from `from`, where rows and columns are the given steps apart.
static void store(const struct problem *p, int slot, const double *from, int row_step, int column_step) {
    const gdbg_tensor *out = p->call->out[slot];
    int batch_rank = p->call->in[0]->shape.rank - 2;
    size_t count = shape_span(&out->shape, batch_rank, out->shape.rank),
           columns = (size_t)out->shape.dims[out->shape.rank - 1];
    for (size_t i = 0; i < count; i++) {
        double value = p->failed ? NAN : from[i / columns * (size_t)row_step + i % columns * (size_t)column_step];
        convert_elements(tensor_element(out, p->index * count + i), out->dtype, &value, DT_FLOAT64, 1);
    }
}

static gdbg_status *start(struct kernel_call *call, struct problem *out) {
    enum { LONGEST_SIDE = 1 << 22, WORK_PER_SIDE = 64 };
    const struct shape *shape = &call->in[0]->shape;
    TRY(kernel_expect_min_rank(call, 0, 2));
    int64_t m = shape->dims[shape->rank - 2], n = shape->dims[shape->rank - 1];
    if (MAX(m, n) > LONGEST_SIDE)
        return status_new(GDBG_UNIMPLEMENTED, "matrices of shape %s are too large for LAPACK", SHAPE_TEXT(shape));
    *out = (struct problem){call, .m = (int)m, .n = (int)n, .least = (int)MIN(m, n),
                            .work_size = (int)(m + n) * WORK_PER_SIDE};
    TRY(SCRATCH(call, out->a, m * (attr_bool(call->node, "full_matrices") ? MAX(m, n) : n)));
    TRY(SCRATCH(call, out->values, out->least));
    return SCRATCH(call, out->work, out->work_size);
}

// An output that has `own` for each matrix.
static gdbg_status *output_each(struct kernel_call *call, int slot, const struct shape *own) {
    struct shape shape = call->in[0]->shape;
    shape.rank -= 2;
    TRY(shape_append_span(&shape, own, 0, own->rank));
    return kernel_output_zeros(call, slot, &shape);
}

// An output of orthonormal columns. Those of an empty matrix, which LAPACK never sees, are the identity's.
static gdbg_status *output_basis(struct kernel_call *call, int slot, int64_t rows, int64_t columns) {
    TRY(output_each(call, slot, SHAPE(rows, columns)));
    const gdbg_tensor *out = call->out[slot];
    for (size_t row = 0; !call->in[0]->count && row * (size_t)columns < out->count; row++) {
        void *diagonal = tensor_element(out, row * (size_t)columns + row % (size_t)rows);
        convert_elements(diagonal, out->dtype, &(double){1}, DT_FLOAT64, 1);
    }
    return NULL;
}

// LAPACK is not given NaN or infinities: all that comes of such a matrix is NaN.
static gdbg_status *solve_each(struct problem *p, bool lower_only, gdbg_status *(*solve)(struct problem *)) {
    size_t m = (size_t)p->m, n = (size_t)p->n;
    for (; p->index * m * n < p->call->in[0]->count; p->index++) {
        TRY(interrupt_check());
        p->failed = false;
        for (size_t i = 0; i < m * n; i++) {
            double value = lower_only && i % n > i / n ? 0 : tensor_double_at(p->call->in[0], p->index * m * n + i);
            p->failed |= !isfinite(value);
            p->a[i % n * m + i / n] = isfinite(value) ? value : 0;
        }
        TRY(solve(p));
    }
    return NULL;
}

static gdbg_status *solve_qr(struct problem *p) {
    blas_function *geqrf = NULL, *orgqr = NULL;
    TRY(blas_lookup("dgeqrf_", &geqrf));
    TRY(blas_lookup("dorgqr_", &orgqr));
    const gdbg_tensor *r = p->call->out[1];
    int info = 0, inner = (int)r->shape.dims[r->shape.rank - 2];
    ((geqrf_fn *)geqrf)(&p->m, &p->n, p->a, &p->m, p->values, p->work, &p->work_size, &info);
    store(p, 1, p->a, 1, p->m);
    for (size_t row = 1, n = (size_t)p->n; row < (size_t)inner; row++)
        memory_clear(tensor_element(r, (p->index * (size_t)inner + row) * n), MIN(row, n) * dtype_size(r->dtype));
    ((orgqr_fn *)orgqr)(&p->m, &inner, &p->least, p->a, &p->m, p->values, p->work, &p->work_size, &info);
    store(p, 0, p->a, 1, p->m);
    return NULL;
}

static gdbg_status *qr_compute(struct kernel_call *call) {
    struct problem p;
    TRY(start(call, &p));
    int inner = attr_bool(call->node, "full_matrices") ? p.m : p.least;
    TRY(output_basis(call, 0, p.m, inner));
    TRY(output_each(call, 1, SHAPE(inner, p.n)));
    return solve_each(&p, false, solve_qr);
}

static gdbg_status *solve_svd(struct problem *p) {
    blas_function *gesvd = NULL;
    TRY(blas_lookup("dgesvd_", &gesvd));
    bool full = attr_bool(p->call->node, "full_matrices");
    const char *job = full ? "A" : "S";
    int info = 0, vt_step = full ? p->n : p->least;
    if (!p->u) job = "N";
    ((gesvd_fn *)gesvd)(job, job, &p->m, &p->n, p->a, &p->m, p->values, p->u, &p->m, p->vt, &vt_step, p->work,
                        &p->work_size, &info);
    p->failed |= info != 0;
    store(p, 0, p->values, 0, 1);
    if (p->u) {
        store(p, 1, p->u, 1, p->m);
        store(p, 2, p->vt, vt_step, 1);
    }
    return NULL;
}

static gdbg_status *svd_compute(struct kernel_call *call) {
    struct problem p;
    TRY(start(call, &p));
    TRY(output_each(call, 0, SHAPE(p.least)));
    for (int slot = 1; slot <= 2; slot++) {
        int64_t rows = slot == 1 ? p.m : p.n, columns = attr_bool(call->node, "full_matrices") ? rows : p.least;
        double **vectors = slot == 1 ? &p.u : &p.vt;
        if (attr_bool(call->node, "compute_uv")) {
            TRY(output_basis(call, slot, rows, columns));
            TRY(SCRATCH(call, *vectors, rows * columns));
        } else {
            TRY(kernel_output_zeros(call, slot, SCALAR_SHAPE));
        }
    }
    return solve_each(&p, false, solve_svd);
}

static gdbg_status *solve_eigen(struct problem *p) {
    blas_function *syev = NULL;
    TRY(blas_lookup("dsyev_", &syev));
    bool vectors = attr_bool(p->call->node, "compute_v");
    int info = 0;
    ((syev_fn *)syev)(vectors ? "V" : "N", "L", &p->n, p->a, &p->n, p->values, p->work, &p->work_size, &info);
    p->failed |= info != 0;
    store(p, 0, p->values, 0, 1);
    if (vectors) store(p, 1, p->a, 1, p->n);
    return NULL;
}

static gdbg_status *eigen_compute(struct kernel_call *call) {
    struct problem p;
    TRY(start(call, &p));
    if (p.m != p.n) return INVALID("the matrices must be square, but have shape %s", SHAPE_TEXT(&call->in[0]->shape));
    TRY(output_each(call, 0, SHAPE(p.n)));
    TRY(attr_bool(call->node, "compute_v") ? output_each(call, 1, SHAPE(p.n, p.n))
                                           : kernel_output_zeros(call, 1, SCALAR_SHAPE));
    return solve_each(&p, true, solve_eigen);
}

const struct kernel_def decomposition_kernels[] = {
    {"Qr", DT_FLOAT32, qr_compute},
    {"Qr", DT_FLOAT64, qr_compute},
    {"Svd", DT_FLOAT32, svd_compute},
    {"Svd", DT_FLOAT64, svd_compute},
    {"SelfAdjointEigV2", DT_FLOAT32, eigen_compute},
    {"SelfAdjointEigV2", DT_FLOAT64, eigen_compute},
    {0},
};
