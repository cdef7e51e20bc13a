// Conversion between numeric dtypes by the rules of ONNX's Cast.
#pragma once

#include "runtime/tensor/tensor.h"

struct cast_rules {
    bool saturates;                                        // a number too large for a float8 becomes its largest
    enum { ROUND_UP, ROUND_DOWN, ROUND_NEAREST } rounding; // to float8_e8m0fnu, which holds powers of two
};

// As convert_elements, from which it differs only where the result is a float8.
void cast_elements(void *to, enum dtype to_dtype, const void *from, enum dtype from_dtype, size_t count,
                   struct cast_rules rules);
