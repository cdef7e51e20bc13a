// Sends each function of vector_math.h to the build that suits the CPU.
#include "runtime/kernels/math/vector_isa.h"

static inline const struct vector_isa *best_isa(void) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512dq")) return &TYPED(vector_isa_avx512);
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return &TYPED(vector_isa_avx2);
#endif
    return &TYPED(vector_isa_baseline);
}

#define DISPATCH_UNARY(name) \
    void TYPED(vector_##name)(elem * out, const elem *in, size_t count) { best_isa()->name##_array(out, in, count); }
#define DISPATCH_BINARY(name)                                                           \
    void TYPED(vector_##name)(elem * out, const elem *a, const elem *b, size_t count) { \
        best_isa()->name##_array(out, a, b, count);                                     \
    }

VECTOR_UNARY_FUNCTIONS(DISPATCH_UNARY)
VECTOR_BINARY_FUNCTIONS(DISPATCH_BINARY)
