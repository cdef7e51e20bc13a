// Which GPU a thread's calls go to. That is the driver's current context, which the program around gdbg may be using
// too, so it is put back. cudaSetDevice could not do that: it would start GPU 0 for a thread that had none.
#pragma once

#include "runtime/cuda/fault.h"

#include <cuda.h>

// Starts a GPU, and gives the context that CUDA's runtime has for it. One thread at a time may call this.
MUST_USE const struct device_fault *context_open(int ordinal, CUcontext *out);

// `SCOPED(context_visit) visit = {0};  CHECK(context_enter(&visit, context));`
struct context_visit {
    bool has_entered;
    CUcontext callers;
};
MUST_USE const struct device_fault *context_enter(struct context_visit *visit, CUcontext context);
void context_visit_free(struct context_visit *visit);
