#include "runtime/elements/elem.h"
#include "runtime/kernels/combine.h"

static inline elem add(elem a, elem b) { return a + b; }
static inline elem subtract(elem a, elem b) { return a - b; }
static inline elem multiply(elem a, elem b) { return a * b; }

static inline elem divide(elem a, elem b) {
#if ELEM_IS_SIGNED
    if (b == -1) return -a; // dividing the lowest value would trap
#endif
    return a / b;
}

#if !ELEM_IS_COMPLEX
// As in TensorFlow's scatters, and unlike its Minimum and Maximum, a NaN in `a` stays and one in `b` is ignored.
static inline elem lower_to(elem a, elem b) { return b < a ? b : a; }
static inline elem raise_to(elem a, elem b) { return b > a ? b : a; }
#endif

static ALWAYS_INLINE void update(elem *restrict to, const elem *restrict from, size_t count, elem (*op)(elem, elem)) {
    for (size_t i = 0; i < count; i++) to[i] = op(to[i], from[i]);
}

void TYPED(combine)(enum combine how, void *restrict to, const void *restrict from, size_t count) {
    switch (how) {
    case COMBINE_ADD: update(to, from, count, add); break;
    case COMBINE_SUB: update(to, from, count, subtract); break;
    case COMBINE_MUL: update(to, from, count, multiply); break;
    case COMBINE_DIV: update(to, from, count, divide); break;
#if !ELEM_IS_COMPLEX
    case COMBINE_MIN: update(to, from, count, lower_to); break;
    case COMBINE_MAX: update(to, from, count, raise_to); break;
#endif
    default: break;
    }
}
