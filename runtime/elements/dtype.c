#include "runtime/elements/dtype.h"

#include <float.h>

const struct dtype_info dtype_table[DT_COUNT] = {
    [DT_FLOAT32] = {"float32", 4, KIND_FLOAT, DT_FLOAT32, 0, 23, FLT_MAX},
    [DT_FLOAT64] = {"float64", 8, KIND_FLOAT, DT_FLOAT64, 0, 52, DBL_MAX},
    [DT_FLOAT16] = {"float16", 2, KIND_FLOAT, DT_FLOAT16, 0, 10, 65504},
    [DT_BFLOAT16] = {"bfloat16", 2, KIND_FLOAT, DT_BFLOAT16, 0, 7, 0x1.fep127},
    [DT_FLOAT8_E5M2] = {"float8_e5m2", 1, KIND_FLOAT, DT_FLOAT8_E5M2, 0, 2, 57344},
    [DT_FLOAT8_E5M2FNUZ] = {"float8_e5m2fnuz", 1, KIND_FLOAT, DT_FLOAT8_E5M2FNUZ, 0, 2, 57344},
    [DT_FLOAT8_E4M3FN] = {"float8_e4m3fn", 1, KIND_FLOAT, DT_FLOAT8_E4M3FN, 0, 3, 448},
    [DT_FLOAT8_E4M3FNUZ] = {"float8_e4m3fnuz", 1, KIND_FLOAT, DT_FLOAT8_E4M3FNUZ, 0, 3, 240},
    [DT_FLOAT8_E8M0FNU] = {"float8_e8m0fnu", 1, KIND_FLOAT, DT_FLOAT8_E8M0FNU, 0, 0, 0x1p127},
    [DT_FLOAT4_E2M1FN] = {"float4_e2m1fn", 1, KIND_FLOAT, DT_FLOAT4_E2M1FN, 4, 1, 6},
    [DT_COMPLEX64] = {"complex64", 8, KIND_COMPLEX, DT_COMPLEX64, 0, 23, FLT_MAX},
    [DT_COMPLEX128] = {"complex128", 16, KIND_COMPLEX, DT_COMPLEX128, 0, 52, DBL_MAX},
    [DT_BOOL] = {"bool", 1, KIND_BOOL, DT_BOOL},
    [DT_INT2] = {"int2", 1, KIND_SIGNED, DT_INT8, 2},
    [DT_INT4] = {"int4", 1, KIND_SIGNED, DT_INT8, 4},
    [DT_INT8] = {"int8", 1, KIND_SIGNED, DT_INT8},
    [DT_INT16] = {"int16", 2, KIND_SIGNED, DT_INT16},
    [DT_INT32] = {"int32", 4, KIND_SIGNED, DT_INT32},
    [DT_INT64] = {"int64", 8, KIND_SIGNED, DT_INT64},
    [DT_UINT2] = {"uint2", 1, KIND_UNSIGNED, DT_UINT8, 2},
    [DT_UINT4] = {"uint4", 1, KIND_UNSIGNED, DT_UINT8, 4},
    [DT_UINT8] = {"uint8", 1, KIND_UNSIGNED, DT_UINT8},
    [DT_UINT16] = {"uint16", 2, KIND_UNSIGNED, DT_UINT16},
    [DT_UINT32] = {"uint32", 4, KIND_UNSIGNED, DT_UINT32},
    [DT_UINT64] = {"uint64", 8, KIND_UNSIGNED, DT_UINT64},
    [DT_QINT8] = {"qint8", 1, KIND_SIGNED, DT_INT8},
    [DT_QINT16] = {"qint16", 2, KIND_SIGNED, DT_INT16},
    [DT_QINT32] = {"qint32", 4, KIND_SIGNED, DT_INT32},
    [DT_QUINT8] = {"quint8", 1, KIND_UNSIGNED, DT_UINT8},
    [DT_QUINT16] = {"quint16", 2, KIND_UNSIGNED, DT_UINT16},
    [DT_STRING] = {"string", sizeof(struct bytes), KIND_STRING, DT_STRING},
    [DT_RESOURCE] = {"resource", 8, KIND_OPAQUE, DT_RESOURCE},
    [DT_VARIANT] = {"variant", sizeof(void *), KIND_OPAQUE, DT_VARIANT},
    [DT_REF] = {"reference", 8, KIND_OPAQUE, DT_REF},
};

uint8_t dtype_held_byte(enum dtype dtype, unsigned code) {
    unsigned mask = (1U << dtype_bits(dtype)) - 1, sign = dtype_kind(dtype) == KIND_SIGNED ? mask / 2 + 1 : 0;
    return (uint8_t)(dtype == DT_BOOL ? (code & mask) != 0 : ((code & mask) ^ sign) - sign);
}

const char *dtype_name(enum dtype dtype) { return dtype_table[dtype].name ? dtype_table[dtype].name : "unknown"; }

enum dtype dtype_from_name(struct bytes name) {
    for (int dtype = 0; dtype < DT_REF; dtype++) {
        if (dtype_table[dtype].name && bytes_is(name, dtype_table[dtype].name)) return (enum dtype)dtype;
    }
    return DT_INVALID;
}

enum dtype dtype_from_number(int64_t number) {
    enum { REFERENCE_OFFSET = 100 };
    if (number > REFERENCE_OFFSET) number -= REFERENCE_OFFSET;
    return number > 0 && number < DT_REF && dtype_table[number].name ? (enum dtype)number : DT_INVALID;
}
