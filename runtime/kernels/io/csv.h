// Cuts records of comma-separated values into tensors.
#pragma once

#include "runtime/kernels/kernel.h"

struct csv_params {
    char delimiter;
    bool quoting;
    struct bytes missing;   // stands for no value, as an empty field does
    const int64_t *columns; // one for each output, or NULL for all
    int64_t width;          // the fields that a record must have if there are `columns`; 0 for any number
    bool has_empty_field;   // an empty record has one field, rather than none
};

// Fills `outputs`, which are NULL, with a sealed tensor for each of the `count` defaults. They are the caller's even
// after a failure. The call lends its scratch space, which is emptied.
MUST_USE gdbg_status *csv_decode(const struct kernel_call *call, const struct csv_params *params, gdbg_tensor *record,
                                 gdbg_tensor *const *defaults, int count, gdbg_tensor **outputs);
