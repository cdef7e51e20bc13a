#include "runtime/kernels/linalg/problem.h"

#include "base/interrupt.h"
#include "runtime/tensor/convert.h"

#include <complex.h>
#include <math.h>

gdbg_status *problem_prepare(struct kernel_setup *setup) {
    const struct node *node = setup->node;
    struct problem_options *options = NULL;
    TRY(KERNEL_PARAMS(setup, options));
    *options = (struct problem_options){attr_bool(node, "full_matrices"),
                                        attr_bool(node, "compute_uv") || attr_bool(node, "compute_v"),
                                        attr_bool(node, "fast")};
    return NULL;
}

gdbg_status *problem_buffer(const struct problem *p, int64_t count, void **out) {
    return ALLOCATED(*out = arena_zeroed(p->call->scratch, (size_t)count, dtype_size(p->dtype)));
}

gdbg_status *problem_start(struct kernel_call *call, bool as_complex, struct problem *out) {
    enum { LONGEST_SIDE = 1 << 22, WORK_PER_SIDE = 64, REAL_WORK_PER_SIDE = 5 };
    const struct shape *shape = &call->in[0]->shape;
    TRY(kernel_expect_min_rank(call, 0, 2));
    int64_t m = shape->dims[shape->rank - 2], n = shape->dims[shape->rank - 1];
    if (MAX(m, n) > LONGEST_SIDE)
        return status_new(GDBG_UNIMPLEMENTED, "matrices of shape %s are too large for LAPACK", SHAPE_TEXT(shape));
    *out = (struct problem){call,
                            call->params,
                            as_complex || dtype_is_complex(call->in[0]->dtype) ? DT_COMPLEX128 : DT_FLOAT64,
                            .m = (int)m,
                            .n = (int)n,
                            .least = (int)MIN(m, n),
                            .work_size = (int)(m + n) * WORK_PER_SIDE};
    if (call->in[0]->count == 0) return NULL;
    TRY(problem_buffer(out, m * (out->options->full_matrices ? MAX(m, n) : n), &out->a));
    TRY(problem_buffer(out, out->least, &out->values));
    TRY(SCRATCH(call, out->real_work, REAL_WORK_PER_SIDE * (m + n)));
    return problem_buffer(out, out->work_size, &out->work);
}

gdbg_status *problem_expect_square(const struct problem *p) {
    if (p->m == p->n) return NULL;
    return INVALID("the matrices must be square, but have shape %s", SHAPE_TEXT(&p->call->in[0]->shape));
}

gdbg_status *problem_output(const struct problem *p, int slot, const struct shape *own) {
    struct shape shape = p->call->in[0]->shape;
    shape.rank -= 2;
    TRY(shape_append_span(&shape, own, 0, own->rank));
    return kernel_output_zeros(p->call, slot, &shape);
}

void problem_load(struct problem *p, int input, bool lower_only, void *to, int step) {
    const gdbg_tensor *in = p->call->in[input];
    size_t count = shape_span(&in->shape, in->shape.rank - 2, in->shape.rank), size = dtype_size(p->dtype);
    size_t columns = (size_t)in->shape.dims[in->shape.rank - 1];
    for (size_t i = 0; i < count; i++) {
        double complex value = 0;
        if (!lower_only || i % columns <= i / columns)
            convert_elements(&value, DT_COMPLEX128, tensor_element(in, p->index * count + i), in->dtype, 1);
        bool finite = isfinite(creal(value)) && isfinite(cimag(value));
        p->failed |= !finite;
        if (!finite) value = 0;
        memcpy((char *)to + (i % columns * (size_t)step + i / columns) * size, &value, size);
    }
}

gdbg_status *problem_solve_each(struct problem *p, bool lower_only, gdbg_status *(*solve)(struct problem *)) {
    for (; p->index * (size_t)p->m * (size_t)p->n < p->call->in[0]->count; p->index++) {
        TRY(interrupt_check());
        p->failed = false;
        problem_load(p, 0, lower_only, p->a, p->m);
        TRY(solve(p));
    }
    return NULL;
}

void problem_store(const struct problem *p, int slot, const void *from, int row_step, int column_step) {
    const gdbg_tensor *out = p->call->out[slot];
    size_t count = shape_span(&out->shape, p->call->in[0]->shape.rank - 2, out->shape.rank);
    size_t columns = (size_t)out->shape.dims[out->shape.rank - 1];
    const double complex not_a_number = __builtin_complex((double)NAN, (double)NAN);
    for (size_t i = 0; i < count; i++) {
        size_t at = i / columns * (size_t)row_step + i % columns * (size_t)column_step;
        const void *value = p->failed ? (const void *)&not_a_number : (const char *)from + at * dtype_size(p->dtype);
        convert_elements(tensor_element(out, p->index * count + i), out->dtype, value, p->dtype, 1);
    }
}

void problem_store_reals(const struct problem *p, int slot, const double *from) {
    struct problem real = *p;
    real.dtype = DT_FLOAT64;
    problem_store(&real, slot, from, 0, 1);
}
