// SparseTensorDenseMatMul: each entry of the sparse matrix adds a multiple of a row of the dense one to a row of the
// product.
#pragma once

#include "runtime/kernels/kernel.h"

struct sparse_product {
    const int64_t *indices; // a pair for each entry, all in bounds
    const void *values, *dense;
    void *product; // starts as zeros
    size_t entries, width;
    bool adjoint_sparse, conjugate_dense;
};

MUST_USE gdbg_status *sparse_product_prepare(struct kernel_setup *setup);
// A row's `loop` is a tile_fn over the product's columns, with this struct as its context.
MUST_USE gdbg_status *sparse_product_compute(struct kernel_call *call);
