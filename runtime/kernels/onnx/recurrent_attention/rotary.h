// Rotary position embedding, in float32: pairs of each vector's elements are turned by angles that go by its position.
#pragma once

#include "runtime/kernels/onnx/recurrent_attention/heads.h"

struct rotation {
    struct heads in, out; // which may be the same
    const gdbg_tensor *cosines, *sines;
    size_t table_rows, table_width;
    size_t pairs;        // the elements after them are copied
    bool interleaved;    // a pair is two neighbours, rather than one from each half
    const int64_t *rows; // of the tables, for each item of the batch and each position
};

// Takes the tables from the input `cosines` and the next one, whose last axis must hold an angle for each pair.
// `elements` is how many of each vector are turned, or 0 for all.
MUST_USE gdbg_status *rotation_read_tables(const struct kernel_call *call, int cosines, int64_t elements,
                                           struct rotation *rotation);

// Takes the rows from the input [batch, length], or with `counts_on` lets them follow its first element.
MUST_USE gdbg_status *rotation_read_rows(struct kernel_call *call, int position, bool counts_on,
                                         struct rotation *rotation);

// Checks that the rows are in the tables. On a device, `in` and `out` are two tensors of one layout.
MUST_USE gdbg_status *rotation_run(const struct core_env *env, const struct rotation *rotation);
