// Single numbers and strings as people write them, and their way into a tensor.
#pragma once

#include "base/arena.h"
#include "runtime/tensor/tensor.h"

#include <complex.h>

struct scalar {
    enum dtype dtype; // bool, int64, uint64 (only past int64), float64, complex128 or string
    union {
        bool truth;
        int64_t integer;
        double real;
        double complex pair;
        struct bytes string;
    };
    bool too_large; // it is infinite only because float64 cannot hold what was written
};

// Reads a number, `nan`, `inf`, `true` or `false`, with any sign, from the start of `text`. Integers are exact up to 64
// bits and floats beyond; a `j` after a number makes it imaginary. Returns the length, or 0 if there is none.
size_t scalar_scan_number(const char *text, struct scalar *out);

// Reads the quoted string at the start of `text`, with C's common escapes. `length` includes the quotes.
MUST_USE gdbg_status *scalar_scan_string(const char *text, struct arena *arena, struct scalar *out, size_t *length);

// Stores one element, by the rules of value_cast. A string is only borrowed.
MUST_USE gdbg_status *scalar_store(const struct scalar *scalar, gdbg_tensor *tensor, size_t index);

// TensorFlow's choice for these values: the first of bool, int32, int64, uint64, float32, complex128 and string that
// suits them all.
enum dtype scalars_natural_dtype(const struct scalar *scalars, size_t count);
