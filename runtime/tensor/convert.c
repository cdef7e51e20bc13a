#include "runtime/tensor/convert.h"

#include "base/memory.h"
#include "runtime/elements/half.h"
#include "runtime/elements/integers.h"

#include <complex.h>

#ifdef __x86_64__
#include <immintrin.h>
#endif

// Elements pass a block at a time through a type that holds them exactly, so each dtype needs one loop in and a few
// out, rather than one for every other dtype.
enum { BLOCK = 512 };

// Converts every element and returns: there is no carrier left to go through.
#define DIRECT(to_type, from_type, expression)      \
    for (size_t i = 0; i < count; i++) {            \
        from_type x = ((const from_type *)from)[i]; \
        ((to_type *)to)[i] = (to_type)(expression); \
    }                                               \
    return DT_INVALID

static inline int low_nibble_signed(int64_t x) { return (int)((x & 15) ^ 8) - 8; }
static inline int low_pair_signed(int64_t x) { return (int)((x & 3) ^ 2) - 2; }

static enum dtype carrier_of(enum dtype dtype) {
    if (dtype == DT_COMPLEX64 || dtype == DT_COMPLEX128) return DT_COMPLEX128;
    if (dtype == DT_FLOAT64 || dtype == DT_INT64 || dtype == DT_UINT64) return dtype;
    if (dtype == DT_UINT32) return DT_INT64;
    return dtype_is_float(dtype) ? DT_FLOAT32 : DT_INT32;
}

CPU_CLONES static enum dtype to_carrier(void *restrict to, const void *restrict from, enum dtype dtype, size_t count) {
    switch (dtype) {
    case DT_BOOL: DIRECT(int32_t, uint8_t, x != 0);
    case DT_INT2: DIRECT(int32_t, int8_t, low_pair_signed(x));
    case DT_INT4: DIRECT(int32_t, int8_t, low_nibble_signed(x));
    case DT_INT8: DIRECT(int32_t, int8_t, x);
    case DT_INT16: DIRECT(int32_t, int16_t, x);
    case DT_UINT2: DIRECT(int32_t, uint8_t, x & 3);
    case DT_UINT4: DIRECT(int32_t, uint8_t, x & 15);
    case DT_UINT8: DIRECT(int32_t, uint8_t, x);
    case DT_UINT16: DIRECT(int32_t, uint16_t, x);
    case DT_UINT32: DIRECT(int64_t, uint32_t, x);
    case DT_FLOAT4_E2M1FN: DIRECT(float, uint8_t, float4_e2m1_widen(x));
    case DT_FLOAT8_E8M0FNU: DIRECT(float, uint8_t, float8_e8m0_widen(x));
    case DT_FLOAT8_E5M2FNUZ: DIRECT(float, uint8_t, float8_fnuz_widen(x, 2, 16));
    case DT_FLOAT8_E4M3FNUZ: DIRECT(float, uint8_t, float8_fnuz_widen(x, 3, 8));
    case DT_FLOAT8_E5M2: DIRECT(float, uint8_t, float8_e5m2_widen(x));
    case DT_FLOAT8_E4M3FN: DIRECT(float, uint8_t, float8_e4m3_widen(x));
    case DT_FLOAT16: DIRECT(float, uint16_t, float16_widen(x));
    case DT_BFLOAT16: DIRECT(float, uint16_t, bfloat16_widen(x));
    default: DIRECT(double complex, float complex, x);
    }
}

// Each from_* function writes the dtypes that it can, and returns the carrier to go through for the others.
CPU_CLONES static enum dtype from_int32(void *restrict to, enum dtype dtype, const void *restrict from, size_t count) {
    switch (dtype) {
    case DT_BOOL: DIRECT(uint8_t, int32_t, x != 0);
    case DT_INT2: DIRECT(int8_t, int32_t, low_pair_signed(x));
    case DT_UINT2: DIRECT(uint8_t, int32_t, x & 3);
    case DT_INT4: DIRECT(int8_t, int32_t, low_nibble_signed(x));
    case DT_UINT4: DIRECT(uint8_t, int32_t, x & 15);
    case DT_INT8:
    case DT_UINT8: DIRECT(uint8_t, int32_t, x);
    case DT_INT16:
    case DT_UINT16: DIRECT(uint16_t, int32_t, x);
    case DT_UINT32: DIRECT(uint32_t, int32_t, x);
    case DT_INT64:
    case DT_UINT64: DIRECT(int64_t, int32_t, x);
    case DT_FLOAT32: DIRECT(float, int32_t, x);
    case DT_FLOAT64: DIRECT(double, int32_t, x);
    default: return dtype_is_complex(dtype) ? DT_FLOAT64 : DT_FLOAT32;
    }
}

CPU_CLONES static enum dtype from_int64(void *restrict to, enum dtype dtype, const void *restrict from, size_t count) {
    switch (dtype) {
    case DT_BOOL: DIRECT(uint8_t, int64_t, x != 0);
    case DT_INT32:
    case DT_UINT32: DIRECT(uint32_t, int64_t, x);
    case DT_UINT64: DIRECT(uint64_t, int64_t, x);
    case DT_FLOAT32: DIRECT(float, int64_t, x);
    case DT_FLOAT64: DIRECT(double, int64_t, x);
    default: return dtype_is_integer(dtype) ? DT_INT32 : dtype == DT_COMPLEX128 ? DT_FLOAT64 : DT_FLOAT32;
    }
}

static enum dtype from_uint64(void *restrict to, enum dtype dtype, const void *restrict from, size_t count) {
    switch (dtype) {
    case DT_INT64: DIRECT(int64_t, uint64_t, x);
    case DT_FLOAT32: DIRECT(float, uint64_t, x);
    case DT_FLOAT64: DIRECT(double, uint64_t, x);
    case DT_COMPLEX128: return DT_FLOAT64;
    default: return dtype_is_integer(dtype) || dtype == DT_BOOL ? DT_INT64 : DT_FLOAT32;
    }
}

CPU_CLONES static enum dtype from_float32(void *restrict to, enum dtype dtype, const void *restrict from,
                                          size_t count) {
    switch (dtype) {
    case DT_BOOL: DIRECT(uint8_t, float, x != 0);
    case DT_INT32: DIRECT(int32_t, float, float_to_int32(x));
    case DT_FLOAT4_E2M1FN: DIRECT(uint8_t, float, float4_e2m1_narrow(x));
    case DT_FLOAT8_E8M0FNU: DIRECT(uint8_t, float, float8_e8m0_narrow(x));
    case DT_FLOAT8_E5M2FNUZ: DIRECT(uint8_t, float, float8_fnuz_narrow(x, 2, 16));
    case DT_FLOAT8_E4M3FNUZ: DIRECT(uint8_t, float, float8_fnuz_narrow(x, 3, 8));
    case DT_FLOAT8_E5M2: DIRECT(uint8_t, float, float8_e5m2_narrow(x));
    case DT_FLOAT8_E4M3FN: DIRECT(uint8_t, float, float8_e4m3_narrow(x));
    case DT_FLOAT16: DIRECT(uint16_t, float, float16_narrow(x));
    case DT_BFLOAT16: DIRECT(uint16_t, float, bfloat16_narrow(x));
    case DT_FLOAT64: DIRECT(double, float, x);
    default: return dtype_size(dtype) < 4 ? DT_INT32 : DT_FLOAT64;
    }
}

CPU_CLONES static enum dtype from_float64(void *restrict to, enum dtype dtype, const void *restrict from,
                                          size_t count) {
    switch (dtype) {
    case DT_BOOL: DIRECT(uint8_t, double, x != 0);
    case DT_INT32: DIRECT(int32_t, double, double_to_int32(x));
    case DT_UINT32: DIRECT(uint32_t, double, double_to_int64(x));
    case DT_INT64: DIRECT(int64_t, double, double_to_int64(x));
    case DT_UINT64: DIRECT(uint64_t, double, double_to_uint64(x));
    case DT_FLOAT32: DIRECT(float, double, x);
    case DT_COMPLEX64: DIRECT(float complex, double, x);
    case DT_COMPLEX128: DIRECT(double complex, double, x);
    default: return dtype_is_float(dtype) ? DT_FLOAT32 : DT_INT32;
    }
}

static enum dtype from_complex128(void *restrict to, enum dtype dtype, const void *restrict from, size_t count) {
    switch (dtype) {
    case DT_BOOL: DIRECT(uint8_t, double complex, creal(x) != 0);
    case DT_FLOAT64: DIRECT(double, double complex, creal(x));
    case DT_COMPLEX64: DIRECT(float complex, double complex, x);
    default: return DT_FLOAT64;
    }
}

// Converts at most BLOCK elements.
static void convert_block(void *to, enum dtype to_dtype, const void *from, enum dtype from_dtype, size_t count) {
    enum dtype through = carrier_of(from_dtype);
    switch (from_dtype) {
    case DT_INT32: through = from_int32(to, to_dtype, from, count); break;
    case DT_INT64: through = from_int64(to, to_dtype, from, count); break;
    case DT_UINT64: through = from_uint64(to, to_dtype, from, count); break;
    case DT_FLOAT32: through = from_float32(to, to_dtype, from, count); break;
    case DT_FLOAT64: through = from_float64(to, to_dtype, from, count); break;
    case DT_COMPLEX128: through = from_complex128(to, to_dtype, from, count); break;
    default:
        if (through == to_dtype) through = to_carrier(to, from, from_dtype, count);
    }
    if (through == DT_INVALID) return;
    union {
        int32_t i32[BLOCK];
        int64_t i64[BLOCK];
        float f32[BLOCK];
        double f64[BLOCK];
        double complex c128[BLOCK];
    } block;
    convert_block(&block, through, from, from_dtype, count);
    convert_block(to, to_dtype, &block, through, count);
}

static enum dtype unquantized(enum dtype dtype) { return dtype_bits(dtype) < 8 ? dtype : dtype_plain(dtype); }

#ifdef __x86_64__
// Between float16 and float32, eight at a time. Returns how many it has converted.
__attribute__((target("avx,f16c"))) static size_t convert_halves(void *to, const void *from, bool narrows,
                                                                 size_t count) {
    size_t at = 0;
    for (; narrows && at + 8 <= count; at += 8) {
        __m128i halves = _mm256_cvtps_ph(_mm256_loadu_ps((const float *)from + at), _MM_FROUND_TO_NEAREST_INT);
        memcpy((uint16_t *)to + at, &halves, sizeof halves);
    }
    for (__m128i halves; !narrows && at + 8 <= count; at += 8) {
        memcpy(&halves, (const uint16_t *)from + at, sizeof halves);
        _mm256_storeu_ps((float *)to + at, _mm256_cvtph_ps(halves));
    }
    return at;
}
#endif

// Returns how many elements the processor's own instructions have taken care of.
static size_t convert_in_hardware(void *to, enum dtype to_dtype, const void *from, enum dtype from_dtype,
                                  size_t count) {
#ifdef __x86_64__
    bool narrows = to_dtype == DT_FLOAT16 && from_dtype == DT_FLOAT32;
    bool widens = to_dtype == DT_FLOAT32 && from_dtype == DT_FLOAT16;
    if ((narrows || widens) && __builtin_cpu_supports("avx2")) // which no processor has without F16C
        return convert_halves(to, from, narrows, count);
#else
    (void)to, (void)to_dtype, (void)from, (void)from_dtype, (void)count;
#endif
    return 0;
}

void convert_elements(void *to, enum dtype to_dtype, const void *from, enum dtype from_dtype, size_t count) {
    to_dtype = unquantized(to_dtype);
    from_dtype = unquantized(from_dtype);
    size_t to_size = dtype_size(to_dtype), from_size = dtype_size(from_dtype);
    if (to_dtype == from_dtype) {
        memory_copy(to, from, count * to_size);
        return;
    }
    for (size_t at = convert_in_hardware(to, to_dtype, from, from_dtype, count); at < count; at += BLOCK) {
        convert_block((char *)to + at * to_size, to_dtype, (const char *)from + at * from_size, from_dtype,
                      MIN(BLOCK, count - at));
    }
}

gdbg_status *tensor_convert(gdbg_tensor *tensor, enum dtype dtype, gdbg_tensor **out) {
    if (tensor->dtype == dtype) {
        *out = tensor_retain(tensor);
        return NULL;
    }
    if (!dtype_is_numeric(tensor->dtype) || !dtype_is_numeric(dtype)) {
        return INVALID("cannot convert %s to %s", dtype_name(tensor->dtype), dtype_name(dtype));
    }
    TRY(tensor_new(dtype, &tensor->shape, out));
    convert_elements((*out)->data, dtype, tensor->data, tensor->dtype, tensor->count);
    return NULL;
}

double tensor_double_at(const gdbg_tensor *tensor, size_t index) {
    if (tensor->dtype == DT_FLOAT32) return ((const float *)tensor->data)[index];
    double value = 0;
    convert_elements(&value, DT_FLOAT64, tensor_element(tensor, index), tensor->dtype, 1);
    return value;
}

int64_t tensor_int_at(const gdbg_tensor *tensor, size_t index) {
    if (tensor->dtype == DT_INT32) return ((const int32_t *)tensor->data)[index];
    int64_t value = 0;
    convert_elements(&value, DT_INT64, tensor_element(tensor, index), tensor->dtype, 1);
    return value;
}

gdbg_status *tensor_truth(const gdbg_tensor *value, bool *out) {
    if (value->shape.rank > 0)
        *out = value->count > 0;
    else if (value->dtype == DT_STRING)
        *out = ((const struct bytes *)value->data)->size > 0;
    else if (dtype_is_numeric(value->dtype))
        *out = tensor_double_at(value, 0) != 0;
    else
        return INVALID("a %s cannot be a condition", dtype_name(value->dtype));
    return NULL;
}
