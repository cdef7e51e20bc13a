// Turns the statuses of NVIDIA's libraries into faults. Every call of theirs goes through CUDA, CUBLAS or CUDNN.
#pragma once

#include "runtime/device/backend.h"

#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <cudnn.h>

// Returns a fault to the caller.
#define CHECK(call)                                 \
    do {                                            \
        const struct device_fault *check_ = (call); \
        if (check_) return check_;                  \
    } while (0)

#define CUDA(function, ...) fault_from_cuda(#function, function(__VA_ARGS__))
#define CUBLAS(function, ...) fault_from_cublas(#function, function(__VA_ARGS__))
#define CUDNN(function, ...) fault_from_cudnn(#function, function(__VA_ARGS__))

// What tensors must leave free of a GPU's memory, for the libraries' handles and the code that they load when it is
// first called.
static inline size_t library_headroom(size_t total) { return MIN(total / 32, (size_t)512 << 20); }

// These three give NULL for success.
MUST_USE const struct device_fault *fault_from_cuda(const char *function, cudaError_t error);
MUST_USE const struct device_fault *fault_from_cublas(const char *function, cublasStatus_t status);
MUST_USE const struct device_fault *fault_from_cudnn(const char *function, cudnnStatus_t status);

MUST_USE __attribute__((returns_nonnull)) PRINTF_LIKE(2) const
    struct device_fault *fault_new(enum fault_kind kind, const char *format, ...);
static inline const struct device_fault *fault_host_memory(void) {
    return fault_new(FAULT_NO_MEMORY, "the host is out of memory");
}
