// Arrays whose dtype is known only when a kernel runs. All threads take the same branch, so that costs little.
#pragma once

#include "runtime/cuda/kernels/define.h"
#include "runtime/elements/elem.h"

FORMULA elem load_element(const void *elements, enum dtype dtype, size_t index) {
    if (dtype == ELEM_DTYPE) return ((const elem *)elements)[index];
    switch (dtype) {
    case DT_INT8: return (elem)((const int8_t *)elements)[index];
    case DT_UINT8: return (elem)((const uint8_t *)elements)[index];
    case DT_INT32: return (elem)((const int32_t *)elements)[index];
    case DT_INT64: return (elem)((const int64_t *)elements)[index];
    default: return load_narrow(elements, dtype, index);
    }
}

// For a bool or an integer, the value is one that it can hold.
FORMULA void store_element(void *elements, enum dtype dtype, size_t index, elem value) {
    switch (dtype) {
    case DT_FLOAT64: ((double *)elements)[index] = value; break;
    case DT_FLOAT32: ((float *)elements)[index] = (float)value; break;
    case DT_FLOAT16: ((uint16_t *)elements)[index] = float16_narrow((float)value); break;
    case DT_BFLOAT16: ((uint16_t *)elements)[index] = bfloat16_narrow((float)value); break;
    default: ((uint8_t *)elements)[index] = (uint8_t)(int32_t)value;
    }
}
