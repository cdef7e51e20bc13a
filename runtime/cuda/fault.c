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
    (void)cudaGetLastError(); // or the libraries would take it for a failure of their own
    return fault_new(error == cudaErrorMemoryAllocation ? FAULT_NO_MEMORY : FAULT_OTHER, "%s failed: %s", function,
                     cudaGetErrorString(error));
}

const struct device_fault *fault_from_cublas(const char *function, cublasStatus_t status) {
    if (status == CUBLAS_STATUS_SUCCESS) return NULL;
    return fault_new(status == CUBLAS_STATUS_ALLOC_FAILED ? FAULT_NO_MEMORY : FAULT_OTHER, "%s failed: %s", function,
                     cublasGetStatusString(status));
}

// What cuDNN declines to do is FAULT_UNAVAILABLE, so that the caller can try another way.
const struct device_fault *fault_from_cudnn(const char *function, cudnnStatus_t status) {
    if (status == CUDNN_STATUS_SUCCESS) return NULL;
    enum fault_kind kind = FAULT_OTHER;
    if (CUDNN_STATUS_CATEGORY(status) == CUDNN_STATUS_NOT_SUPPORTED) kind = FAULT_UNAVAILABLE;
    if (status == CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED ||
        status == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED)
        kind = FAULT_NO_MEMORY;
    char reason[160] = "";
    cudnnGetLastErrorString(reason, sizeof reason);
    return fault_new(kind, "%s failed: %s%s%s", function, cudnnGetErrorString(status), *reason ? ": " : "", reason);
}
