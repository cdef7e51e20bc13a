// Lets NVIDIA's own cuDNN plan for a GPU that is only described. It takes a description wherever it takes a handle, so
// it checks every descriptor and builds a real plan, which is then looked at and not run.
#pragma once

#include "runtime/device/jobs.h"

struct gpu_model {
    const char *name;
    int capability; // as in 75
    int processors, threads_per_processor, blocks_per_processor, shared_bytes_per_block, cache_bytes;
};

// What would have run.
struct planned {
    bool is_cudnns;
    int64_t engine;
    bool notes[16]; // indexed by cudnnBackendNumericalNote_t
};

// Gives a JOB_CONV, less its addresses, to the plug-in on a new stream. A fault fails the test.
struct planned plan_convolution(const struct gpu_model *gpu, struct device_job job);
