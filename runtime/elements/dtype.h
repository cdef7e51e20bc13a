// Element types.
#pragma once

#include "base/bytes.h"

// The numbers are TensorFlow's DataType values, up to the gap.
enum dtype {
    DT_INVALID = 0, // also "not known"
    DT_FLOAT32 = 1,
    DT_FLOAT64 = 2,
    DT_INT32 = 3,
    DT_UINT8 = 4,
    DT_INT16 = 5,
    DT_INT8 = 6,
    DT_STRING = 7, // an element is a `struct bytes`
    DT_COMPLEX64 = 8,
    DT_INT64 = 9,
    DT_BOOL = 10, // a byte that is 0 or 1
    DT_QINT8 = 11,
    DT_QUINT8 = 12,
    DT_QINT32 = 13,
    DT_BFLOAT16 = 14,
    DT_QINT16 = 15,
    DT_QUINT16 = 16,
    DT_UINT16 = 17,
    DT_COMPLEX128 = 18,
    DT_FLOAT16 = 19,
    DT_RESOURCE = 20, // an element is a `resource_id`
    DT_VARIANT = 21,  // an element is a `struct object *`, or NULL
    DT_UINT32 = 22,
    DT_UINT64 = 23,
    DT_FLOAT8_E5M2 = 24,
    DT_FLOAT8_E4M3FN = 25,
    DT_FLOAT8_E4M3FNUZ = 26,
    DT_FLOAT8_E5M2FNUZ = 28,
    DT_INT4 = 29, // one to a byte, as are the four below; a signed one has its sign in all the spare bits
    DT_UINT4 = 30,
    DT_INT2 = 31,
    DT_UINT2 = 32,
    DT_FLOAT4_E2M1FN = 33,

    DT_FLOAT8_E8M0FNU = 48, // a power of two, or NaN
    DT_REF = 49,            // what a reference edge carries: the `resource_id` of a variable
    DT_COUNT,
};

enum dtype_kind {
    KIND_NONE,
    KIND_BOOL,
    KIND_SIGNED,
    KIND_UNSIGNED,
    KIND_FLOAT,
    KIND_COMPLEX,
    KIND_STRING,
    KIND_OPAQUE
};

struct dtype_info {
    const char *name;
    uint8_t size;
    enum dtype_kind kind;
    enum dtype plain;      // the integer type that stores a quantized or narrow one; otherwise the type itself
    uint8_t bits;          // if an element needs less than its byte; otherwise 0
    uint8_t fraction_bits; // of a float, or of each part of a complex number
    double largest;        // finite value, likewise
};
extern const struct dtype_info dtype_table[DT_COUNT];

static inline size_t dtype_size(enum dtype dtype) { return dtype_table[dtype].size; }
static inline size_t dtype_bits(enum dtype dtype) {
    return dtype_table[dtype].bits ? dtype_table[dtype].bits : 8 * dtype_size(dtype);
}
static inline double dtype_largest(enum dtype dtype) { return dtype_table[dtype].largest; }
static inline enum dtype_kind dtype_kind(enum dtype dtype) { return dtype_table[dtype].kind; }
static inline enum dtype dtype_plain(enum dtype dtype) { return dtype_table[dtype].plain; }
static inline bool dtype_is_float(enum dtype dtype) { return dtype_kind(dtype) == KIND_FLOAT; }
static inline bool dtype_is_complex(enum dtype dtype) { return dtype_kind(dtype) == KIND_COMPLEX; }
static inline bool dtype_is_integer(enum dtype dtype) {
    return dtype_kind(dtype) == KIND_SIGNED || dtype_kind(dtype) == KIND_UNSIGNED;
}
// Bool, integer, float or complex.
static inline bool dtype_is_numeric(enum dtype dtype) {
    return dtype_kind(dtype) >= KIND_BOOL && dtype_kind(dtype) <= KIND_COMPLEX;
}

// For a dtype whose size is 1: the byte that holds the element whose bits are the lowest of `code`.
uint8_t dtype_held_byte(enum dtype dtype, unsigned code);

const char *dtype_name(enum dtype dtype); // "float32"

// These give DT_INVALID for what they do not know. A reference type's number gives the type referred to.
enum dtype dtype_from_name(struct bytes name);
enum dtype dtype_from_number(int64_t number);
