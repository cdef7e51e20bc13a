// The functions of vector_math.h, as built for one dtype and one instruction set.
#pragma once

#include "runtime/elements/elem.h"
#include "runtime/kernels/math/vector_math.h"

#define VECTOR_UNARY_FIELD(name) void (*name##_array)(elem * out, const elem *in, size_t count);
#define VECTOR_BINARY_FIELD(name) void (*name##_array)(elem * out, const elem *a, const elem *b, size_t count);

struct vector_isa {
    VECTOR_UNARY_FUNCTIONS(VECTOR_UNARY_FIELD)
    VECTOR_BINARY_FUNCTIONS(VECTOR_BINARY_FIELD)
};

extern const struct vector_isa TYPED(vector_isa_baseline); // SSE2 or NEON
extern const struct vector_isa TYPED(vector_isa_avx2);     // with FMA; only on x86-64
extern const struct vector_isa TYPED(vector_isa_avx512);   // only on x86-64
