// cuBLAS's strided batch of products, C = alpha * op(A) * op(B) + beta * C. Its matrices are column-major: element
// (i, j) is at i + j * ld.
#include "tests/cuda/stand_in/gpu.h"

#include <cublas_v2.h>
#include <stdlib.h>

const char *cublasGetStatusString(cublasStatus_t status) { return status ? "not initialised" : "success"; }

cublasStatus_t cublasCreate(cublasHandle_t *handle) {
    *handle = gpu_new_handle();
    return *handle ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_NOT_INITIALIZED;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
    free(handle);
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
    handle->stream = stream;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode) {
    handle->math_mode = mode;
    return CUBLAS_STATUS_SUCCESS;
}

// After `op`.
struct matrices {
    enum dtype dtype;
    const void *first;
    int64_t row_step, column_step, stride;
};

struct stand_in_gemm {
    int64_t count, m, n, k;
    struct matrices a, b, c;
};

static struct matrices matrices_of(const struct stand_in_gemm *gemm, const void *first, cudaDataType type,
                                   cublasOperation_t op, int64_t rows, int64_t columns, int64_t ld, int64_t stride) {
    static const enum dtype dtypes[] = {
        [CUDA_R_32F] = DT_FLOAT32, [CUDA_R_64F] = DT_FLOAT64, [CUDA_R_16F] = DT_FLOAT16, [CUDA_R_16BF] = DT_BFLOAT16};
    struct matrices matrices = {dtypes[type], first, op == CUBLAS_OP_N ? 1 : ld, op == CUBLAS_OP_N ? ld : 1, stride};
    int64_t last = (gemm->count - 1) * stride + (rows - 1) * matrices.row_step + (columns - 1) * matrices.column_step;
    REQUIRE(rows > 0 && columns > 0 && ld >= (op == CUBLAS_OP_N ? rows : columns));
    REQUIRE(gpu_holds(first, (size_t)(last + 1) * real_size(matrices.dtype)));
    return matrices;
}

static void multiply(const void *context) {
    const struct stand_in_gemm gemm = *(const struct stand_in_gemm *)context;
    double *sums = calloc((size_t)gemm.m, sizeof *sums);
    REQUIRE(sums);
    for (int64_t column = 0; column < gemm.count * gemm.n; column++) {
        int64_t batch = column / gemm.n, j = column % gemm.n;
        for (int64_t i = 0; i < gemm.m; i++) sums[i] = 0;
        for (int64_t p = 0; p < gemm.k; p++) {
            int64_t a = batch * gemm.a.stride + p * gemm.a.column_step;
            int64_t b = batch * gemm.b.stride + p * gemm.b.row_step + j * gemm.b.column_step;
            double factor = real_at(gemm.b.first, gemm.b.dtype, b);
            for (int64_t i = 0; i < gemm.m; i++)
                sums[i] += real_at(gemm.a.first, gemm.a.dtype, a + i * gemm.a.row_step) * factor;
        }
        for (int64_t i = 0; i < gemm.m; i++)
            set_real((void *)gemm.c.first, gemm.c.dtype, batch * gemm.c.stride + i + j * gemm.c.column_step, sums[i]);
    }
    free(sums);
}

cublasStatus_t cublasGemmStridedBatchedEx_64(cublasHandle_t handle, cublasOperation_t a_op, cublasOperation_t b_op,
                                             int64_t m, int64_t n, int64_t k, const void *alpha, const void *a,
                                             cudaDataType a_type, int64_t lda, long long a_stride, const void *b,
                                             cudaDataType b_type, int64_t ldb, long long b_stride, const void *beta,
                                             void *c, cudaDataType c_type, int64_t ldc, long long c_stride,
                                             int64_t count, cublasComputeType_t arithmetic,
                                             cublasGemmAlgo_t algorithm) {
    struct stand_in_gemm gemm = {count, m, n, k};
    enum dtype of_sums = arithmetic == CUBLAS_COMPUTE_64F_PEDANTIC ? DT_FLOAT64 : DT_FLOAT32;
    // Plain arithmetic lets the tensor cores in, which for float32 operands the environment could turn into TF32.
    if (arithmetic == CUBLAS_COMPUTE_32F) {
        REQUIRE(a_type == CUDA_R_16F || (a_type == CUDA_R_16BF && gpu_capability() >= 80));
        REQUIRE(b_type == a_type && (c_type == a_type || c_type == CUDA_R_32F));
        REQUIRE(handle->math_mode == CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION);
        ledger.on_tensor_cores++;
    } else {
        REQUIRE(a_type == (of_sums == DT_FLOAT64 ? CUDA_R_64F : CUDA_R_32F) && b_type == a_type && c_type == a_type);
    }
    REQUIRE(real_at(alpha, of_sums, 0) == 1 && real_at(beta, of_sums, 0) == 0);
    REQUIRE(algorithm == CUBLAS_GEMM_DEFAULT && count > 0 && c_stride >= n * ldc && c != a && c != b);
    gemm.a = matrices_of(&gemm, a, a_type, a_op, m, k, lda, a_stride);
    gemm.b = matrices_of(&gemm, b, b_type, b_op, k, n, ldb, b_stride);
    gemm.c = matrices_of(&gemm, c, c_type, CUBLAS_OP_N, m, n, ldc, c_stride);
    ledger.products++;
    gpu_launch(handle->stream, multiply, &gemm, sizeof gemm);
    return CUBLAS_STATUS_SUCCESS;
}
