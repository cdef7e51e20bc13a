// For `*_typed.c` files, which are compiled once for each dtype in their family's list with -DELEM=f32 and so on.
//
//   elem, real                 the C type, and that of a complex number's parts
//   ELEM_DTYPE, ELEM_BITS      its enum dtype, and its size in bits (for #if)
//   ELEM_IS_*                  FLOAT, COMPLEX, SIGNED, UNSIGNED, INTEGER: 0 or 1, for #if
//   ELEM_LOWEST, ELEM_HIGHEST  the finite limits; not for complex types
//   TYPED(name)                name_f32, for the file's table
//   MATH(name)                 expf, exp, cexpf or cexp for MATH(exp); for float and complex types
#pragma once

#include "runtime/elements/dtype.h"

#ifndef __cplusplus // a device's kernels have no complex numbers
#include <complex.h>
#endif
#include <float.h>
#include <math.h>

#define ELEM_JOIN_(a, b) a##_##b
#define ELEM_JOIN(a, b) ELEM_JOIN_(a, b)
#define TYPED(name) ELEM_JOIN(name, ELEM)

// clang-format off
//                     kind  C type          dtype          lowest     highest     real    libm prefix, suffix; bits
#define ELEM_FACTS_f32  (1,  float,          DT_FLOAT32,    -FLT_MAX,  FLT_MAX,    float,  ,  f, 32)
#define ELEM_FACTS_f64  (1,  double,         DT_FLOAT64,    -DBL_MAX,  DBL_MAX,    double, ,   , 64)
#define ELEM_FACTS_c64  (2,  float complex,  DT_COMPLEX64,  ,          ,           float,  c, f, 64)
#define ELEM_FACTS_c128 (2,  double complex, DT_COMPLEX128, ,          ,           double, c,  , 128)
#define ELEM_FACTS_i8   (3,  int8_t,         DT_INT8,       INT8_MIN,  INT8_MAX,   double, ,   , 8)
#define ELEM_FACTS_i16  (3,  int16_t,        DT_INT16,      INT16_MIN, INT16_MAX,  double, ,   , 16)
#define ELEM_FACTS_i32  (3,  int32_t,        DT_INT32,      INT32_MIN, INT32_MAX,  double, ,   , 32)
#define ELEM_FACTS_i64  (3,  int64_t,        DT_INT64,      INT64_MIN, INT64_MAX,  double, ,   , 64)
#define ELEM_FACTS_u8   (4,  uint8_t,        DT_UINT8,      0,         UINT8_MAX,  double, ,   , 8)
#define ELEM_FACTS_u16  (4,  uint16_t,       DT_UINT16,     0,         UINT16_MAX, double, ,   , 16)
#define ELEM_FACTS_u32  (4,  uint32_t,       DT_UINT32,     0,         UINT32_MAX, double, ,   , 32)
#define ELEM_FACTS_u64  (4,  uint64_t,       DT_UINT64,     0,         UINT64_MAX, double, ,   , 64)
// clang-format on

// NOLINTBEGIN(bugprone-macro-parentheses): these pick types and paste names
#define ELEM_APPLY(pick, facts) pick facts
#define ELEM_FACT(pick) ELEM_APPLY(pick, ELEM_JOIN(ELEM_FACTS, ELEM))
#define ELEM_PICK_KIND(kind, ...) kind
#define ELEM_PICK_TYPE(kind, type, ...) type
#define ELEM_PICK_DTYPE(kind, type, dtype, ...) dtype
#define ELEM_PICK_LOWEST(kind, type, dtype, lowest, ...) lowest
#define ELEM_PICK_HIGHEST(kind, type, dtype, lowest, highest, ...) highest
#define ELEM_PICK_REAL(kind, type, dtype, lowest, highest, real, ...) real
#define ELEM_PICK_AFFIXES(kind, type, dtype, lowest, highest, real, prefix, suffix, bits) prefix, suffix
#define ELEM_PICK_BITS(kind, type, dtype, lowest, highest, real, prefix, suffix, bits) bits
#define ELEM_AFFIX_(name, prefix, suffix) prefix##name##suffix
#define ELEM_AFFIX(name, affixes) ELEM_AFFIX_(name, affixes)
// NOLINTEND(bugprone-macro-parentheses)

typedef ELEM_FACT(ELEM_PICK_TYPE) elem;
typedef ELEM_FACT(ELEM_PICK_REAL) real;
#define ELEM_DTYPE ELEM_FACT(ELEM_PICK_DTYPE)
#define ELEM_BITS ELEM_FACT(ELEM_PICK_BITS)
#define ELEM_LOWEST ((elem)(ELEM_FACT(ELEM_PICK_LOWEST)))
#define ELEM_HIGHEST ((elem)(ELEM_FACT(ELEM_PICK_HIGHEST)))
#define MATH(name) ELEM_AFFIX(name, ELEM_FACT(ELEM_PICK_AFFIXES))

#define ELEM_IS_FLOAT (ELEM_FACT(ELEM_PICK_KIND) == 1)
#define ELEM_IS_COMPLEX (ELEM_FACT(ELEM_PICK_KIND) == 2)
#define ELEM_IS_SIGNED (ELEM_FACT(ELEM_PICK_KIND) == 3)
#define ELEM_IS_UNSIGNED (ELEM_FACT(ELEM_PICK_KIND) == 4)
#define ELEM_IS_INTEGER (ELEM_IS_SIGNED || ELEM_IS_UNSIGNED)

FORMULA bool elem_is_nan(elem x) {
#if ELEM_IS_FLOAT
    return isnan(x);
#elif ELEM_IS_COMPLEX
    return isnan(creal(x)) || isnan(cimag(x));
#else
    (void)x;
    return false;
#endif
}

#if !ELEM_IS_COMPLEX
// These pass a NaN on from either side, as TensorFlow does and fmax does not. In two steps they need no branch.
FORMULA elem elem_max(elem a, elem b) {
    elem larger = (elem)(a > b ? a : b);
    return (elem)(elem_is_nan(a) ? a : larger);
}
FORMULA elem elem_min(elem a, elem b) {
    elem smaller = (elem)(a < b ? a : b);
    return (elem)(elem_is_nan(a) ? a : smaller);
}
#endif
