// How a kernel has a function of the model called. No kernel re-enters the executor: it leaves a request and returns,
// the executor runs the function like any other, and `compute` is called again with the same inputs and the reply.
//
// This is for ops whose traits say OP_REQUESTS_CALLS, and for the functions of their pipeline (graph/pipeline.h).
#pragma once

#include "runtime/kernels/kernel.h"

struct tensor_vector;

struct call_request {
    const struct graph *function;
    gdbg_tensor *const *arguments; // borrowed until `compute` has returned and the call has begun
    size_t argument_count;
    int64_t iteration; // what the user is shown as the number of this pass; -1 for none
    // What the call works on, or NULL. Observers see it, and its description is added to an error in the function.
    struct object *subject;
    // The errors that come back as the reply. Any other fails the run where it happens.
    enum { CATCH_NONE, CATCH_OUT_OF_RANGE, CATCH_ALL } catches;
    // Appends the arguments of at most `most` calls of the function that are likely to follow, and changes nothing. It
    // may be called before the call begins. NULL if the calls are not worth making in parallel.
    gdbg_status *(*foresee)(struct kernel_call *call, const void *context, size_t most,
                            struct tensor_vector *arguments);
    const void *foresee_context;
};

// All is borrowed.
struct call_reply {
    gdbg_tensor *const *results;
    size_t count;
    const gdbg_status *error;
};

struct kernel_calls {
    // What the kernel has done so far; NULL at first. It is released when the kernel ends or fails, but not when it
    // gives up for Ctrl-C. A copy of the run shares it, so object_unshare must precede a change.
    struct object **progress;
    const struct call_reply *reply; // NULL unless a call has just ended
    struct call_request request;
};

// Suspends the kernel, with no outputs.
static inline MUST_USE gdbg_status *kernel_request_call(struct kernel_call *call, struct call_request request) {
    call->calls->request = request;
    call->blocked = true;
    return NULL;
}

// Whether an error is about the data or the model, rather than about gdbg or the machine. Only those can be caught.
static inline bool error_can_be_caught(const gdbg_status *error) {
    return error->code != GDBG_CANCELLED && error->code != GDBG_RESOURCE_EXHAUSTED &&
           error->code != GDBG_UNIMPLEMENTED && error->code != GDBG_INTERNAL;
}
