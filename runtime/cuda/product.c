// Matrix products, by cuBLAS. It gives the same bits for the same call as long as it has one stream.
#include "runtime/cuda/kernels/kernels.h"
#include "runtime/cuda/stream.h"

static const struct device_fault *start_cublas(struct device_stream *stream) {
    cublasHandle_t handle = NULL;
    CHECK(CUBLAS(cublasCreate, &handle));
    cublasStatus_t status = cublasSetStream(handle, stream->queue);
    // Otherwise the partial sums of a 16-bit product may be rounded to 16 bits, and overflow.
    if (status == CUBLAS_STATUS_SUCCESS)
        status = cublasSetMathMode(handle, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION);
    if (status == CUBLAS_STATUS_SUCCESS)
        stream->cublas = handle;
    else
        CHECK(CUBLAS(cublasDestroy, handle));
    return fault_from_cublas("setting up cuBLAS", status);
}

static cudaDataType data_type(enum dtype dtype) {
    switch (dtype) {
    case DT_FLOAT16: return CUDA_R_16F;
    case DT_BFLOAT16: return CUDA_R_16BF;
    case DT_FLOAT64: return CUDA_R_64F;
    default: return CUDA_R_32F;
    }
}

// Pedantic arithmetic rules out TF32 and emulation, whatever the environment asks for. It also rules out tensor cores,
// which multiply 16-bit floats exactly.
static cublasComputeType_t arithmetic_of(enum dtype dtype) {
    if (dtype == DT_FLOAT64) return CUBLAS_COMPUTE_64F_PEDANTIC;
    return dtype == DT_FLOAT32 ? CUBLAS_COMPUTE_32F_PEDANTIC : CUBLAS_COMPUTE_32F;
}

const struct device_fault *stream_multiply(struct device_stream *stream, const struct device_job *job) {
    struct product_job product = job->product;
    size_t a_count = (job->count - 1) * product.a_step + product.rows * product.depth;
    size_t b_count = (job->count - 1) * product.b_step + product.depth * product.columns;
    if (!stream_suits_libraries(stream, job->dtype)) {
        struct device_job wide = *job;
        const struct job_array arrays[] = {{(void **)&wide.product.a, a_count},
                                           {(void **)&wide.product.b, b_count},
                                           {&wide.product.out, job->count * product.rows * product.columns, true}};
        return stream_run_widened(stream, stream_multiply, &wide, arrays, product.gives_float32 ? 2 : 3);
    }
    if (!stream->cublas) CHECK(start_cublas(stream));
    SCOPED(scratch) scratch = {&stream->allocator};
    CHECK(scratch_align(&scratch, &product.a, a_count * element_size(job->dtype)));
    CHECK(scratch_align(&scratch, &product.b, b_count * element_size(job->dtype)));

    bool is_wide = job->dtype == DT_FLOAT64;
    cudaDataType type = data_type(job->dtype), out_type = product.gives_float32 ? CUDA_R_32F : type;
    // cuBLAS goes by columns, and so sees each of our matrices transposed. It is asked for out' = b' * a'.
    int64_t rows = (int64_t)product.rows, columns = (int64_t)product.columns, depth = (int64_t)product.depth;
    return CUBLAS(cublasGemmStridedBatchedEx_64, stream->cublas, product.b_transposed ? CUBLAS_OP_T : CUBLAS_OP_N,
                  product.a_transposed ? CUBLAS_OP_T : CUBLAS_OP_N, columns, rows, depth, scalar_one(is_wide), //
                  product.b, type, product.b_transposed ? depth : columns, (long long)product.b_step,          //
                  product.a, type, product.a_transposed ? rows : depth, (long long)product.a_step,             //
                  scalar_zero(), product.out, out_type, columns, rows * columns,                               //
                  (int64_t)job->count, arithmetic_of(job->dtype), CUBLAS_GEMM_DEFAULT);
}
