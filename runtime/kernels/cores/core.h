// Compute cores: the arithmetic that kernels of any dialect share. A core takes a plain description, and knows nothing
// of nodes, attributes or ports. A kernel reads its attributes in `prepare`, checks its inputs, makes its outputs with
// kernel_output and its like, and hands all of them to a core:
//
//   TRY(kernel_output(call, 0, &logits->shape));
//   return softmax_run(CORE_ENV(call), &(struct softmax){logits, call->out[0], .first_axis = 1, .end_axis = 2});
//
// A core trusts the shapes and dtypes of its description, except where its header says that it checks them. Any tensor
// may be empty. Results do not depend on the number of threads.
#pragma once

#include "base/arena.h"
#include "runtime/tensor/tensor.h"
#include "runtime/threads/pool.h"

// Where a core runs. SCRATCH and ADDRESS take it in place of a call.
struct core_env {
    struct thread_pool *pool; // may be NULL
    struct arena *scratch;
    struct device
        *device; // NULL on the CPU. Otherwise outputs were made there, and a core says if it takes 16-bit floats.
};

#define CORE_ENV(call) (&(struct core_env){(call)->pool, (call)->scratch, (call)->device})
