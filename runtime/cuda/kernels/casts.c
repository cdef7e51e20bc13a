// Conversions among bools and floats, and from those to integers.
#include "runtime/cuda/kernels/define.h"
#include "runtime/elements/integers.h"

// The 16-bit floats are made from float32, as on the CPU.
FORMULA void cast_element(const struct device_job *job, size_t index) {
    bool is_wide = job->dtype == DT_FLOAT64;
    double wide = is_wide ? ((const double *)job->cast.from)[index] : 0;
    float narrow = is_wide ? (float)wide : load_narrow(job->cast.from, job->dtype, index);
    void *to = job->cast.to;
    switch (job->cast.to_dtype) {
    case DT_BOOL: ((uint8_t *)to)[index] = is_wide ? wide != 0 : narrow != 0; break;
    case DT_FLOAT16: ((uint16_t *)to)[index] = float16_narrow(narrow); break;
    case DT_BFLOAT16: ((uint16_t *)to)[index] = bfloat16_narrow(narrow); break;
    case DT_FLOAT32: ((float *)to)[index] = narrow; break;
    case DT_INT32: ((int32_t *)to)[index] = is_wide ? double_to_int32(wide) : float_to_int32(narrow); break;
    case DT_INT64: ((int64_t *)to)[index] = double_to_int64(is_wide ? wide : narrow); break;
    case DT_UINT64: ((uint64_t *)to)[index] = double_to_uint64(is_wide ? wide : narrow); break;
    default: ((double *)to)[index] = is_wide ? wide : narrow;
    }
}
DEFINE_KERNEL(cast, cast_element, 1)
