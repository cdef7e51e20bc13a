// How floats become integers, on the CPU and on a device alike.
#pragma once

#include "base/compiler.h"

#include <math.h>
#include <stdint.h>

// These round towards zero. A NaN, or what does not fit, becomes the lowest signed value.
FORMULA int32_t float_to_int32(float x) { return x >= -0x1p31F && x < 0x1p31F ? (int32_t)x : INT32_MIN; }
FORMULA int32_t double_to_int32(double x) { return x >= -0x1p31 && x < 0x1p31 ? (int32_t)x : INT32_MIN; }
FORMULA int64_t double_to_int64(double x) { return x >= -0x1p63 && x < 0x1p63 ? (int64_t)x : INT64_MIN; }
FORMULA uint64_t double_to_uint64(double x) {
    return x >= 0x1p63 && x < 0x1p64 ? (uint64_t)x : (uint64_t)double_to_int64(x);
}

// Widens a range to hold another. A NaN changes nothing.
FORMULA void range_take_in(float *low, float *high, float lower, float higher) {
    *low = lower < *low ? lower : *low;
    *high = higher > *high ? higher : *high;
}

// The scale and the zero point that spread a range, which holds 0, over the values of a byte.
FORMULA void range_calibrate(float low, float high, float *scale, float *zero_point) {
    *scale = high == low ? 1 : (high - low) / UINT8_MAX;
    *zero_point = nearbyintf(fminf(-low / *scale, (float)UINT8_MAX));
}
