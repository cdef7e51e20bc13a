// A make-believe GPU, on which the plug-in's own code runs. Work is put off until the host waits for it, and only then
// can the memory be touched; so the host faults on a device's address, and a missing wait gives wrong results. A copy
// reads its source no sooner. A call that breaks NVIDIA's rules aborts. The environment describes the machine:
//
//   STAND_IN_DRIVER    the driver's CUDA version, as in 12040; 0 for none
//   STAND_IN_GPUS      how many there are (1), which share one memory and one queue
//   STAND_IN_ARCH      their compute capability, as in 75 (80)
//   STAND_IN_MEMORY    its bytes
//   STAND_IN_LIBRARY   how many of them cuBLAS and cuDNN each take to start (0), beside what the pool keeps
//   STAND_IN_MISHAP    the number of the descriptor that cuDNN fails to finalise, for an error in the driver
//   STAND_IN_FAILURE   the number of a launch after which every wait fails
//   STAND_IN_ABORT     the number of one at which the process aborts
//   STAND_IN_LEDGER    a file in which to write `ledger`, as JSON, at exit
#pragma once

#include "runtime/elements/dtype.h"
#include "runtime/elements/half.h"

#include <cuda_runtime_api.h>

#define REQUIRE(condition) ((condition) ? (void)0 : gpu_abort(__func__, #condition))
_Noreturn void gpu_abort(const char *function, const char *condition);

uint64_t gpu_setting(const char *name, uint64_t otherwise);
static inline int gpu_capability(void) { return (int)gpu_setting("STAND_IN_ARCH", 80); }

extern struct ledger {
    _Atomic uint64_t launches, products, convolutions; // the first counts the others too
    _Atomic uint64_t on_tensor_cores;                  // of those two
    _Atomic uint64_t waits;                            // that had a launch to wait for
    _Atomic uint64_t allocations, bytes_up, bytes_down;
    _Atomic uint64_t finalised;
    _Atomic uint64_t descriptors; // cuDNN's, that have not been destroyed
} ledger;

// Of cuBLAS or cuDNN.
struct handle {
    cudaStream_t stream;
    int math_mode; // cuBLAS's
};
// NULL if there is no room.
struct handle *gpu_new_handle(void);

// Queues `work`, to be called with a copy of `size` bytes of `context`. The stream's GPU must be the current one.
void gpu_launch(cudaStream_t stream, void (*work)(const void *context), const void *context, size_t size);

// Whether the host has waited for the launch of this number, which counts from 1.
bool gpu_has_finished(uint64_t launch);

// Whether these bytes are the device's.
bool gpu_holds(const void *address, size_t size);

// An element of an array of floats.
static inline size_t real_size(enum dtype dtype) { return dtype == DT_FLOAT64 ? 8 : dtype == DT_FLOAT32 ? 4 : 2; }
static inline double real_at(const void *array, enum dtype dtype, int64_t index) {
    if (dtype == DT_FLOAT32) return ((const float *)array)[index];
    if (dtype == DT_FLOAT64) return ((const double *)array)[index];
    return (dtype == DT_FLOAT16 ? float16_widen : bfloat16_widen)(((const uint16_t *)array)[index]);
}
static inline void set_real(void *array, enum dtype dtype, int64_t index, double value) {
    if (dtype == DT_FLOAT64)
        ((double *)array)[index] = value;
    else if (dtype == DT_FLOAT32)
        ((float *)array)[index] = (float)value;
    else
        ((uint16_t *)array)[index] = (dtype == DT_FLOAT16 ? float16_narrow : bfloat16_narrow)((float)value);
}
