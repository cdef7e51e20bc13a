// Values that the user gives a tensor: on the command line, with `feed`, or in a file.
#pragma once

#include "runtime/tensor/tensor.h"

// What is known about the tensor that a value is for.
struct value_target {
    const char *name;   // for messages, and to give each tensor its own random stream
    enum dtype dtype;   // DT_INVALID if unknown: the value keeps its own
    struct shape shape; // may be partly or wholly unknown
    uint64_t seed;
};

// `text` is a literal (0.5, [[1,2],[3,4]], true, "text"), `random`, `zeros` or `ones` with an optional shape, or the
// path of a .npy, .csv, .png or .jpg file. The result has the target's dtype. Where the text leaves the shape open
// (no shape after `random`, a picture without a batch axis, a CSV of one column), the target's decides.
MUST_USE gdbg_status *value_parse(const char *text, const struct value_target *target, gdbg_tensor **out);

// Whether the text stands for the contents of a file even for a string tensor, and so never for its name.
bool value_is_file(const char *text);

// Casts as a feed is cast: changing an integer's value, making a finite number infinite, or dropping an
// imaginary part is an error.
MUST_USE gdbg_status *value_cast(gdbg_tensor *tensor, enum dtype dtype, gdbg_tensor **out);
