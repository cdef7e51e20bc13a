#include "runtime/kernels/cores/matmul.h"

#include "runtime/blas/product.h"
#include "runtime/kernels/cores/support.h"
#include "runtime/tensor/convert.h"

#include <complex.h>
#include <inttypes.h>

// The sizes of an operand's matrices: the one that is summed over, and the one that the result keeps.
struct sides {
    int64_t inner, outer;
};

static struct sides sides_of(const struct shape *shape, bool inner_is_last) {
    const int64_t *end = shape->dims + shape->rank;
    if (shape->rank == 1) return (struct sides){end[-1], 1};
    return inner_is_last ? (struct sides){end[-1], end[-2]} : (struct sides){end[-2], end[-1]};
}

static struct shape batch_of(const gdbg_tensor *operand) {
    struct shape shape = operand->shape;
    shape.rank = MAX(shape.rank - 2, 0);
    return shape;
}

static size_t batch_count(const gdbg_tensor *operand) {
    return shape_span(&operand->shape, 0, operand->shape.rank - 2);
}

gdbg_status *matmul_shape(const struct matmul *matmul, struct shape *out) {
    const struct shape *a = &matmul->a->shape, *b = &matmul->b->shape;
    struct sides left = sides_of(a, !matmul->a_transposed), right = sides_of(b, matmul->b_transposed);
    if (left.inner != right.inner) {
        return INVALID("cannot multiply %s%s by %s%s: the inner sizes %" PRId64 " and %" PRId64 " differ",
                       SHAPE_TEXT(a), matmul->a_transposed ? " transposed" : "", SHAPE_TEXT(b),
                       matmul->b_transposed ? " transposed" : "", left.inner, right.inner);
    }
    out->rank = 0;
    if (a->rank > 2 || b->rank > 2) {
        struct shape a_batch = batch_of(matmul->a), b_batch = batch_of(matmul->b);
        TRY(status_prefix(shape_broadcast(&a_batch, &b_batch, out), "the batch shapes"));
    }
    if (a->rank > 1) out->dims[out->rank++] = left.outer;
    if (b->rank > 1) out->dims[out->rank++] = right.outer;
    return NULL;
}

static gdbg_status *place_batch(const struct core_env *env, const struct matmul *matmul, const gdbg_tensor *out,
                                struct product *product) {
    struct gemm *gemm = &product->gemm;
    struct product_place step = {gemm->rows * gemm->depth, gemm->depth * gemm->columns, gemm->rows * gemm->columns};
    int batch_rank = MAX(matmul->a->shape.rank, matmul->b->shape.rank) - 2;
    product->count = shape_span(&out->shape, 0, batch_rank);
    product->step = step;
    if (batch_count(matmul->b) == 1 && !gemm->a.transposed) {
        gemm->rows *= product->count;
        product->count = 1;
    } else if (batch_count(matmul->a) != product->count || batch_count(matmul->b) != product->count) {
        struct shape a = batch_of(matmul->a), b = batch_of(matmul->b), whole = out->shape;
        whole.rank = batch_rank;
        struct product_place *places = NULL;
        TRY(SCRATCH(env, places, product->count));
        for (size_t i = 0; i < product->count; i++) {
            places[i] = (struct product_place){shape_broadcast_index(&a, &whole, i) * step.a,
                                               shape_broadcast_index(&b, &whole, i) * step.b, i * step.out};
        }
        product->places = places;
    }
    return NULL;
}

static void conjugate(void *numbers, enum dtype dtype, size_t count) {
    float complex *singles = numbers;
    double complex *doubles = numbers;
    for (size_t i = 0; i < count; i++) {
        if (dtype == DT_COMPLEX64)
            singles[i] = conjf(singles[i]);
        else
            doubles[i] = conj(doubles[i]);
    }
}

// Points a matrix at an operand's elements, in the dtype of the result and conjugated if need be.
static gdbg_status *read_operand(const struct core_env *env, const struct matmul *matmul, const gdbg_tensor *tensor,
                                 enum dtype dtype, struct matrix *matrix) {
    bool conjugated = matmul->conjugates && matrix->transposed;
    matrix->data = tensor->data;
    if (tensor->dtype == dtype && !conjugated) return NULL;
    void *copy = arena_alloc(env->scratch, tensor->count, dtype_size(dtype));
    TRY(ALLOCATED(copy));
    convert_elements(copy, dtype, tensor->data, tensor->dtype, tensor->count);
    if (conjugated) conjugate(copy, dtype, tensor->count);
    matrix->data = copy;
    return NULL;
}

static struct product_place place_of(const struct product *product, size_t index) {
    if (product->places) return product->places[index];
    return (struct product_place){index * product->step.a, index * product->step.b, index * product->step.out};
}

// Makes a job of the products from `first` on whose operands are evenly spaced.
static void take_even_run(const struct product *product, size_t first, struct device_job *job) {
    struct product_place start = place_of(product, first);
    job->product.a_step = job->product.b_step = 0;
    for (job->count = 1; first + job->count < product->count; job->count++) {
        struct product_place next = place_of(product, first + job->count);
        if (job->count == 1 && next.a >= start.a && next.b >= start.b) {
            job->product.a_step = next.a - start.a;
            job->product.b_step = next.b - start.b;
        }
        if (next.a != start.a + job->count * job->product.a_step ||
            next.b != start.b + job->count * job->product.b_step)
            return;
    }
}

static gdbg_status *launch(const struct core_env *env, const struct matmul *matmul, const struct product *product,
                           gdbg_tensor *result) {
    const struct gemm *gemm = &product->gemm;
    if (gemm->depth == 0) return core_clear(env, result);
    char *a = NULL, *b = NULL, *out = NULL;
    TRY(ADDRESS(env, matmul->a, a));
    TRY(ADDRESS(env, matmul->b, b));
    TRY(ADDRESS(env, result, out));
    struct device_job job = {JOB_PRODUCT, matmul->a->dtype,
                             .product = {gemm->a.transposed, gemm->b.transposed, gemm->rows, gemm->columns, gemm->depth,
                                         .gives_float32 = matmul->a->dtype != result->dtype}};
    size_t size = dtype_size(job.dtype);
    for (size_t done = 0; done < product->count; done += job.count) {
        struct product_place place = place_of(product, done);
        take_even_run(product, done, &job);
        job.product.a = a + place.a * size;
        job.product.b = b + place.b * size;
        job.product.out = out + place.out * dtype_size(result->dtype);
        TRY(device_launch(env->device, &job));
    }
    return NULL;
}

gdbg_status *matmul_run(const struct core_env *env, const struct matmul *matmul, gdbg_tensor *out) {
    if (out->count == 0) return NULL;
    struct sides left = sides_of(&matmul->a->shape, !matmul->a_transposed);
    size_t rows = (size_t)left.outer, depth = (size_t)left.inner;
    size_t columns = (size_t)sides_of(&matmul->b->shape, matmul->b_transposed).outer;
    bool a_transposed = matmul->a_transposed, b_transposed = matmul->b_transposed;
    struct product product = {
        .dtype = out->dtype,
        .gemm = {rows,
                 columns,
                 depth,
                 {.stride = a_transposed ? rows : depth, a_transposed},
                 {.stride = b_transposed ? depth : columns, b_transposed},
                 out->data,
                 columns},
    };
    TRY(place_batch(env, matmul, out, &product));
    if (UNLIKELY(env->device)) return launch(env, matmul, &product, out);
    TRY(read_operand(env, matmul, matmul->a, out->dtype, &product.gemm.a));
    TRY(read_operand(env, matmul, matmul->b, out->dtype, &product.gemm.b));
    return product_run(&product, env->pool, env->scratch);
}
