#include "runtime/cuda/fault.h"

#include <stdarg.h>
#include <stdio.h>

const struct device_fault *fault_new(enum fault_kind kind, const char *format, ...) {
    static _Thread_local struct device_fault fault;
    fault.kind = kind;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fault.message, sizeof fault.message, format, arguments);
    va_end(arguments);
    return &fault;
}

const struct device_fault *fault_from_cuda(const char *function, cudaError_t error) {
    if (error == cudaSuccess) return NULL;
    return fault_new(error == cudaErrorMemoryAllocation ? FAULT_NO_MEMORY : FAULT_OTHER, "%s failed: %s", function,
                     cudaGetErrorString(error));
}

// For a status that does not give its cause. The libraries return those, too, when they run out of memory.
static enum fault_kind guess_kind(void) {
    size_t unused = 0, total = 0;
    bool is_short = cudaMemGetInfo(&unused, &total) == cudaSuccess && unused < 4 * library_headroom(total);
    return is_short ? FAULT_NO_MEMORY : FAULT_OTHER;
}

static enum fault_kind kind_of_cublas(cublasStatus_t status) {
    switch (status) {
    case CUBLAS_STATUS_ALLOC_FAILED: return FAULT_NO_MEMORY;
    case CUBLAS_STATUS_NOT_INITIALIZED:
    case CUBLAS_STATUS_EXECUTION_FAILED:
    case CUBLAS_STATUS_INTERNAL_ERROR: return guess_kind();
    default: return FAULT_OTHER;
    }
}

const struct device_fault *fault_from_cublas(const char *function, cublasStatus_t status) {
    if (status == CUBLAS_STATUS_SUCCESS) return NULL;
    return fault_new(kind_of_cublas(status), "%s failed: %s", function, cublasGetStatusString(status));
}

// What cuDNN declines to do is FAULT_UNAVAILABLE, so that the caller can try another way.
static enum fault_kind kind_of_cudnn(cudnnStatus_t status) {
    if (status == CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED ||
        status == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED)
        return FAULT_NO_MEMORY;
    switch (CUDNN_STATUS_CATEGORY(status)) {
    case CUDNN_STATUS_NOT_SUPPORTED: return FAULT_UNAVAILABLE;
    case CUDNN_STATUS_EXECUTION_FAILED:
    case CUDNN_STATUS_INTERNAL_ERROR: return guess_kind();
    default: return status == CUDNN_STATUS_NOT_INITIALIZED ? guess_kind() : FAULT_OTHER;
    }
}

const struct device_fault *fault_from_cudnn(const char *function, cudnnStatus_t status) {
    if (status == CUDNN_STATUS_SUCCESS) return NULL;
    char reason[160] = "";
    cudnnGetLastErrorString(reason, sizeof reason);
    return fault_new(kind_of_cudnn(status), "%s failed: %s%s%s", function, cudnnGetErrorString(status),
                     *reason ? ": " : "", reason);
}
