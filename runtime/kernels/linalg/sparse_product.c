#include "runtime/kernels/linalg/sparse_product.h"

#include "runtime/tensor/strided.h"

#include <inttypes.h>

enum { INDICES, VALUES, SPARSE_SHAPE, DENSE };

static gdbg_status *check_shapes(const struct kernel_call *call, struct shape *sparse) {
    TRY(kernel_expect_rank(call, DENSE, 2));
    TRY(kernel_expect_rank(call, VALUES, 1));
    TRY(kernel_expect_shape(call, SPARSE_SHAPE, SHAPE(2)));
    TRY(kernel_expect_shape(call, INDICES, SHAPE(call->in[VALUES]->shape.dims[0], 2)));
    return kernel_shape(call, SPARSE_SHAPE, sparse);
}

static gdbg_status *check_indices(const struct sparse_product *job, const struct shape *sparse) {
    for (size_t i = 0; i < job->entries; i++) {
        int64_t row = job->indices[2 * i], column = job->indices[2 * i + 1];
        if (row < 0 || row >= sparse->dims[0] || column < 0 || column >= sparse->dims[1]) {
            return INVALID("a_indices[%zu] is [%" PRId64 ",%" PRId64 "], which is outside shape %s", i, row, column,
                           SHAPE_TEXT(sparse));
        }
    }
    return NULL;
}

struct sparse_product_params {
    bool adjoint_a, adjoint_b;
};

gdbg_status *sparse_product_prepare(struct kernel_setup *setup) {
    struct sparse_product_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    params->adjoint_a = attr_bool(setup->node, "adjoint_a");
    params->adjoint_b = attr_bool(setup->node, "adjoint_b");
    return NULL;
}

gdbg_status *sparse_product_compute(struct kernel_call *call) {
    const struct sparse_product_params *params = call->params;
    bool adjoint_a = params->adjoint_a, adjoint_b = params->adjoint_b;
    const struct shape *b = &call->in[DENSE]->shape;
    struct shape a;
    TRY(check_shapes(call, &a));
    if (a.dims[!adjoint_a] != b->dims[adjoint_b]) {
        return INVALID("cannot multiply %s%s by %s%s: the inner dimensions differ", adjoint_a ? "the adjoint of " : "",
                       SHAPE_TEXT(&a), adjoint_b ? "the adjoint of " : "", SHAPE_TEXT(b));
    }
    TRY(kernel_output_zeros(call, 0, SHAPE(a.dims[adjoint_a], b->dims[!adjoint_b])));
    if (call->out[0]->count == 0 || call->in[DENSE]->count == 0) return NULL;

    AUTO(gdbg_tensor) dense = NULL;
    TRY(tensor_transpose(call->pool, call->in[DENSE], (int[]){adjoint_b, !adjoint_b}, &dense));
    struct sparse_product job = {
        .values = call->in[VALUES]->data,
        .dense = dense->data,
        .product = call->out[0]->data,
        .entries = call->in[VALUES]->count,
        .width = (size_t)dense->shape.dims[1],
        .adjoint_sparse = adjoint_a,
        .conjugate_dense = adjoint_b,
    };
    TRY(kernel_ints(call, INDICES, &job.indices));
    TRY(check_indices(&job, &a));
    enum { FEWEST_COLUMNS = 64 }; // that make it worth reading the entries again
    parallel_for(call->pool, job.width, MAX(parallel_grain(job.entries), FEWEST_COLUMNS), (tile_fn *)call->def->loop,
                 &job);
    return NULL;
}
