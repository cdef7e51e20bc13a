// MatMul and its batched forms.
#include "runtime/blas/product.h"
#include "runtime/kernels/device/launch.h"
#include "runtime/kernels/nn/tables.h"
#include "runtime/tensor/convert.h"

#include <complex.h>
#include <inttypes.h>

enum batching { BATCH_NONE, BATCH_EQUAL, BATCH_BROADCAST };

struct matmul_params {
    bool transposed[2];
    bool conjugates; // what it transposes
};

static gdbg_status *matmul_prepare(struct kernel_setup *setup) {
    struct matmul_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    bool batched = setup->def->variant != BATCH_NONE;
    params->transposed[0] = attr_bool(setup->node, batched ? "adj_x" : "transpose_a");
    params->transposed[1] = attr_bool(setup->node, batched ? "adj_y" : "transpose_b");
    params->conjugates = batched && dtype_is_complex(setup->def->dtype);
    return NULL;
}

struct matmul_shapes {
    struct shape out;
    size_t rows, columns, depth;
};

static gdbg_status *batch_shape(const struct kernel_call *call, struct shape *out) {
    struct shape a = call->in[0]->shape, b = call->in[1]->shape;
    a.rank -= 2;
    b.rank -= 2;
    if (call->def->variant == BATCH_EQUAL && !shape_equal(&a, &b))
        return INVALID("the batch shapes %s and %s must be the same", SHAPE_TEXT(&a), SHAPE_TEXT(&b));
    return status_prefix(shape_broadcast(&a, &b, out), "the batch shapes");
}

static gdbg_status *matmul_shapes(const struct kernel_call *call, struct matmul_shapes *shapes) {
    const struct matmul_params *params = call->params;
    bool batched = call->def->variant != BATCH_NONE;
    for (int i = 0; i < 2; i++) TRY(batched ? kernel_expect_min_rank(call, i, 2) : kernel_expect_rank(call, i, 2));
    const struct shape *a = &call->in[0]->shape, *b = &call->in[1]->shape;
    int64_t rows = a->dims[a->rank - 2 + params->transposed[0]], depth = a->dims[a->rank - 1 - params->transposed[0]];
    int64_t b_depth = b->dims[b->rank - 2 + params->transposed[1]];
    int64_t columns = b->dims[b->rank - 1 - params->transposed[1]];
    if (depth != b_depth) {
        return INVALID("cannot multiply %s%s by %s%s: the inner sizes %" PRId64 " and %" PRId64 " differ",
                       SHAPE_TEXT(a), params->transposed[0] ? " transposed" : "", SHAPE_TEXT(b),
                       params->transposed[1] ? " transposed" : "", depth, b_depth);
    }
    shapes->out.rank = 0;
    if (batched) TRY(batch_shape(call, &shapes->out));
    shapes->out.dims[shapes->out.rank++] = rows;
    shapes->out.dims[shapes->out.rank++] = columns;
    shapes->rows = (size_t)rows;
    shapes->columns = (size_t)columns;
    shapes->depth = (size_t)depth;
    return NULL;
}

static size_t batch_count(const struct shape *shape) { return shape_span(shape, 0, shape->rank - 2); }

// Which matrix of an operand goes into the element of the result at `position`.
static size_t broadcast_item(const struct shape *operand, const struct shape *position) {
    const int64_t *coordinates = position->dims + (position->rank - operand->rank);
    int64_t index = 0;
    for (int axis = 0; axis < operand->rank - 2; axis++) {
        if (operand->dims[axis] > 1) index = index * operand->dims[axis] + coordinates[axis];
    }
    return (size_t)index;
}

static gdbg_status *place_batch(struct kernel_call *call, const struct shape *out, struct product *product) {
    const struct shape *a = &call->in[0]->shape, *b = &call->in[1]->shape;
    struct gemm *gemm = &product->gemm;
    struct product_place step = {gemm->rows * gemm->depth, gemm->depth * gemm->columns, gemm->rows * gemm->columns};
    product->count = batch_count(out);
    product->step = step;
    if (batch_count(b) == 1 && !gemm->a.transposed) {
        gemm->rows *= product->count;
        product->count = 1;
    } else if (batch_count(a) != product->count || batch_count(b) != product->count) {
        struct product_place *places = NULL;
        TRY(SCRATCH(call, places, product->count));
        for (size_t i = 0; i < product->count; i++) {
            struct shape position = shape_coordinates(out, i * step.out);
            places[i] = (struct product_place){broadcast_item(a, &position) * step.a,
                                               broadcast_item(b, &position) * step.b, i * step.out};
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

// An input in the dtype of the result, and conjugated if need be.
static gdbg_status *operand(struct kernel_call *call, int input, struct matrix *out) {
    const struct matmul_params *params = call->params;
    const gdbg_tensor *tensor = call->in[input];
    enum dtype dtype = call->out[0]->dtype;
    *out = (struct matrix){tensor->data, (size_t)tensor->shape.dims[tensor->shape.rank - 1], params->transposed[input]};
    bool conjugated = params->conjugates && out->transposed;
    if (tensor->dtype == dtype && !conjugated) return NULL;
    if (!dtype_is_numeric(tensor->dtype))
        return INVALID("%s must be numeric, not %s", kernel_input_name(call, input), dtype_name(tensor->dtype));
    void *copy = arena_alloc(call->scratch, tensor->count, dtype_size(dtype));
    TRY(ALLOCATED(copy));
    convert_elements(copy, dtype, tensor->data, tensor->dtype, tensor->count);
    if (conjugated) conjugate(copy, dtype, tensor->count);
    out->data = copy;
    return NULL;
}

static gdbg_status *matmul_compute(struct kernel_call *call) {
    struct matmul_shapes shapes;
    TRY(matmul_shapes(call, &shapes));
    TRY(kernel_output(call, 0, &shapes.out));
    const gdbg_tensor *out = call->out[0];
    if (out->count == 0) return NULL;
    struct product product = {
        .dtype = out->dtype,
        .gemm = {shapes.rows, shapes.columns, shapes.depth, .out = out->data, .out_stride = shapes.columns},
    };
    TRY(operand(call, 0, &product.gemm.a));
    TRY(operand(call, 1, &product.gemm.b));
    TRY(place_batch(call, &shapes.out, &product));
    if (UNLIKELY(call->device)) return launch_product(call, &product);
    return product_run(&product, call->pool, call->scratch);
}

const struct kernel_def matmul_kernels[] = {
    PRODUCT_ROWS("MatMul", matmul_compute, matmul_prepare, .variant = BATCH_NONE),
    PRODUCT_ROWS("BatchMatMul", matmul_compute, matmul_prepare, .variant = BATCH_EQUAL),
    PRODUCT_ROWS("BatchMatMulV2", matmul_compute, matmul_prepare, .variant = BATCH_BROADCAST),
    PRODUCT_ROWS("BatchMatMulV3", matmul_compute, matmul_prepare, .type_attr = "Tout", .variant = BATCH_BROADCAST),
    {"SparseMatMul", DT_ANY, matmul_compute, matmul_prepare, .variant = BATCH_NONE}, // its sparseness is only a hint
    {0},
};
