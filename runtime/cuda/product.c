// Matrix products, by cuBLAS. It gives the same bits for the same call as long as it has one stream.
#include "runtime/cuda/kernels/kernels.h"
#include "runtime/cuda/stream.h"

static const struct device_fault *start_cublas(struct device_stream *stream) {
    cublasHandle_t handle = NULL;
    CHECK(CUBLAS(cublasCreate, &handle));
    cublasStatus_t status = cublasSetStream(handle, stream->queue);
    if (status == CUBLAS_STATUS_SUCCESS)
        stream->cublas = handle;
    else
        CHECK(CUBLAS(cublasDestroy, handle));
    return fault_from_cublas("cublasSetStream", status);
}

const struct device_fault *stream_multiply(struct device_stream *stream, const struct device_job *job) {
    if (!stream->cublas) CHECK(start_cublas(stream));
    struct product_job product = job->product;
    size_t size = element_size(job->dtype), later = job->count - 1;
    SCOPED(scratch) scratch = {&stream->allocator};
    CHECK(scratch_align(&scratch, &product.a, (later * product.a_step + product.rows * product.depth) * size));
    CHECK(scratch_align(&scratch, &product.b, (later * product.b_step + product.depth * product.columns) * size));

    bool is_wide = job->dtype == DT_FLOAT64;
    cudaDataType type = is_wide ? CUDA_R_64F : CUDA_R_32F;
    // Pedantic arithmetic rules out TF32 and emulation, whatever the environment asks for.
    cublasComputeType_t arithmetic = is_wide ? CUBLAS_COMPUTE_64F_PEDANTIC : CUBLAS_COMPUTE_32F_PEDANTIC;
    // cuBLAS goes by columns, and so sees each of our matrices transposed. It is asked for out' = b' * a'.
    int64_t rows = (int64_t)product.rows, columns = (int64_t)product.columns, depth = (int64_t)product.depth;
    return CUBLAS(cublasGemmStridedBatchedEx_64, stream->cublas, product.b_transposed ? CUBLAS_OP_T : CUBLAS_OP_N,
                  product.a_transposed ? CUBLAS_OP_T : CUBLAS_OP_N, columns, rows, depth, scalar_one(is_wide), //
                  product.b, type, product.b_transposed ? depth : columns, (long long)product.b_step,          //
                  product.a, type, product.a_transposed ? rows : depth, (long long)product.a_step,             //
                  scalar_zero(), product.out, type, columns, rows * columns,                                   //
                  (int64_t)job->count, arithmetic, CUBLAS_GEMM_DEFAULT);
}
