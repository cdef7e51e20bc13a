#include "runtime/elements/elem.h"
#include "runtime/kernels/kernel.h"
#include "runtime/kernels/linalg/sparse_product.h"

static inline elem conjugate_if(bool conjugates, elem x) {
#if ELEM_IS_COMPLEX
    return conjugates ? (elem)conj(x) : x;
#else
    (void)conjugates;
    return x;
#endif
}

CPU_CLONES static void add_entries(void *context, struct tile columns) {
    const struct sparse_product job = *(const struct sparse_product *)context;
    for (size_t entry = 0; entry < job.entries; entry++) {
        const int64_t *at = job.indices + 2 * entry;
        elem scale = conjugate_if(job.adjoint_sparse, ((const elem *)job.values)[entry]);
        elem *restrict to = (elem *)job.product + (size_t)at[job.adjoint_sparse] * job.width;
        const elem *restrict from = (const elem *)job.dense + (size_t)at[!job.adjoint_sparse] * job.width;
        for (size_t i = columns.begin; i < columns.end; i++)
            to[i] += scale * conjugate_if(job.conjugate_dense, from[i]);
    }
}

const struct kernel_def TYPED(sparse_product_kernels)[] = {
    {"SparseTensorDenseMatMul", ELEM_DTYPE, sparse_product_compute, sparse_product_prepare,
     .loop = (void (*)(void))add_entries},
    {0},
};
