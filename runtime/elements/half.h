// Floats narrower than 32 bits, stored as integers. Narrowing rounds to the nearest, ties to even.
#pragma once

#include "base/compiler.h"

#include <string.h>

FORMULA uint32_t float_bits(float value) {
    uint32_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

FORMULA float float_from_bits(uint32_t bits) {
    float value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

FORMULA float bfloat16_widen(uint16_t value) { return float_from_bits((uint32_t)value << 16); }

FORMULA uint16_t bfloat16_narrow(float value) {
    uint32_t bits = float_bits(value);
    if ((bits & 0x7fffffff) > 0x7f800000) return (uint16_t)(bits >> 16 | 0x40); // a NaN stays one
    return (uint16_t)((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

// The magnitude that a format with `fraction` bits and exponent `bias` encodes as `code`, infinities and NaN aside.
FORMULA float small_float_widen(uint32_t code, int fraction, int bias) {
    float denormal = (float)(int32_t)code * float_from_bits((uint32_t)(128 - bias - fraction) << 23);
    float normal = float_from_bits((code << (23 - fraction)) + ((uint32_t)(127 - bias) << 23));
    return code >> fraction ? normal : denormal;
}

// The inverse, for the bits of a magnitude. A value too large gives a code past the format's largest.
FORMULA uint32_t small_float_narrow(uint32_t magnitude, int fraction, int bias) {
    int dropped = 23 - fraction;
    // Adding a number whose last place is the format's smallest step makes the hardware round a denormal.
    uint32_t aligner = (uint32_t)(128 - bias + dropped) << 23;
    uint32_t denormal = float_bits(float_from_bits(magnitude) + float_from_bits(aligner)) - aligner;
    uint32_t rebiased = magnitude - ((uint32_t)(127 - bias) << 23);
    uint32_t normal = (rebiased + (1U << (dropped - 1)) - 1 + (rebiased >> dropped & 1)) >> dropped;
    return magnitude < (uint32_t)(128 - bias) << 23 ? denormal : normal;
}

FORMULA float float16_widen(uint16_t value) {
    uint32_t code = value & 0x7fffU;
    uint32_t magnitude = code >= 0x7c00 ? code << 13 | 0x7f800000 : float_bits(small_float_widen(code, 10, 15));
    return float_from_bits(magnitude | (value & 0x8000U) << 16);
}

FORMULA uint16_t float16_narrow(float value) {
    uint32_t bits = float_bits(value), magnitude = bits & 0x7fffffff;
    uint32_t code = small_float_narrow(magnitude, 10, 15);
    code = code < 0x7c00 ? code : 0x7c00;
    return (uint16_t)((magnitude > 0x7f800000 ? 0x7e00 : code) | (bits >> 16 & 0x8000));
}

FORMULA float float8_e5m2_widen(uint8_t value) { return float16_widen((uint16_t)(value << 8)); }

FORMULA uint8_t float8_e5m2_narrow(float value) {
    uint32_t bits = float_bits(value), magnitude = bits & 0x7fffffff;
    uint32_t code = small_float_narrow(magnitude, 2, 15);
    code = code < 0x7c ? code : 0x7c;
    return (uint8_t)((magnitude > 0x7f800000 ? 0x7e : code) | (bits >> 24 & 0x80));
}

// This format has no infinity: its last code is NaN.
FORMULA float float8_e4m3_widen(uint8_t value) {
    uint32_t code = value & 0x7fU;
    uint32_t magnitude = code == 0x7f ? 0x7fc00000 : float_bits(small_float_widen(code, 3, 7));
    return float_from_bits(magnitude | (value & 0x80U) << 24);
}

FORMULA uint8_t float8_e4m3_narrow(float value) {
    uint32_t bits = float_bits(value);
    uint32_t code = small_float_narrow(bits & 0x7fffffff, 3, 7);
    return (uint8_t)((code < 0x7f ? code : 0x7f) | (bits >> 24 & 0x80));
}

// The two "fnuz" formats have no infinity and no -0, whose code is their one NaN.
FORMULA float float8_fnuz_widen(uint8_t value, int fraction, int bias) {
    uint32_t magnitude = float_bits(small_float_widen(value & 0x7fU, fraction, bias));
    return float_from_bits(value == 0x80 ? 0x7fc00000 : magnitude | (value & 0x80U) << 24);
}

FORMULA uint8_t float8_fnuz_narrow(float value, int fraction, int bias) {
    uint32_t bits = float_bits(value);
    uint32_t code = small_float_narrow(bits & 0x7fffffff, fraction, bias);
    return (uint8_t)(code > 0x7f ? 0x80 : code ? code | (bits >> 24 & 0x80) : 0);
}

// Only an exponent: no sign and no zero. The last code is NaN, and stands for those and for what is too large.
FORMULA float float8_e8m0_widen(uint8_t value) {
    return float_from_bits(value == 0xff ? 0x7fc00000 : value ? (uint32_t)value << 23 : 1U << 22);
}

FORMULA uint8_t float8_e8m0_narrow(float value) {
    uint32_t bits = float_bits(value);
    if (bits == 0 || bits >= 0x7f400000) return 0xff;
    return (uint8_t)(bits < 0x600000 ? 0 : (bits + 0x400000) >> 23);
}

// This format has neither infinity nor NaN: what is too large becomes its largest, and a NaN becomes -0.
FORMULA float float4_e2m1_widen(uint8_t value) {
    return float_from_bits(float_bits(small_float_widen(value & 7U, 1, 1)) | (value & 8U) << 28);
}

FORMULA uint8_t float4_e2m1_narrow(float value) {
    uint32_t bits = float_bits(value), magnitude = bits & 0x7fffffff;
    uint32_t code = small_float_narrow(magnitude, 1, 1);
    return (uint8_t)(magnitude > 0x7f800000 ? 8 : (code < 7 ? code : 7) | (bits >> 28 & 8));
}
