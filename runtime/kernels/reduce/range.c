#include "runtime/kernels/reduce/range.h"

#include "runtime/elements/half.h"
#include "runtime/kernels/move.h"
#include "runtime/kernels/reduce/kernels.h"
#include "runtime/tensor/convert.h"

#include <inttypes.h>
#include <math.h>

enum { BLOCK = 256 };

// Arithmetic in double and then this gives what arithmetic in the dtype does, and so the same number of elements.
static inline double rounded(double value, enum dtype dtype) {
    switch (dtype) {
    case DT_FLOAT32: return (float)value;
    case DT_FLOAT16: return float16_widen(float16_narrow((float)value));
    case DT_BFLOAT16: return bfloat16_widen(bfloat16_narrow((float)value));
    default: return value;
    }
}

gdbg_status *range_output_floats(struct kernel_call *call, int64_t count, double start, double step) {
    TRY(kernel_output(call, 0, SHAPE(count)));
    const gdbg_tensor *out = call->out[0];
    enum dtype dtype = out->dtype;
    for (size_t at = 0; at < out->count; at += BLOCK) {
        double values[BLOCK];
        size_t size = MIN(BLOCK, out->count - at);
        for (size_t i = 0; i < size; i++) values[i] = start + rounded(rounded((double)(at + i), dtype) * step, dtype);
        if (at == 0) values[0] = start; // even if the step is not finite
        convert_elements(tensor_element(out, at), dtype, values, DT_FLOAT64, size);
    }
    return NULL;
}

// The bounds are doubles only for the message; `direction` is the sign of the exact limit - start.
static gdbg_status *check_direction(double start, double limit, double delta, int direction) {
    if (delta != 0 && direction != (delta > 0 ? -1 : 1)) return NULL;
    return INVALID("steps of %.10g do not lead from %.10g to %.10g", delta, start, limit);
}

static gdbg_status *float_range(struct kernel_call *call) {
    double start = 0, limit = 0, delta = 0;
    TRY(kernel_double(call, 0, &start));
    TRY(kernel_double(call, 1, &limit));
    TRY(kernel_double(call, 2, &delta));
    TRY(check_direction(start, limit, delta, (limit > start) - (limit < start)));
    enum dtype dtype = call->in[0]->dtype;
    double count = ceil(fabs(rounded(rounded(limit - start, dtype) / delta, dtype)));
    if (!(count < 0x1p63)) return INVALID("cannot count the steps of %g from %g to %g", delta, start, limit);
    return range_output_floats(call, (int64_t)count, start, delta);
}

gdbg_status *range_output_integers(struct kernel_call *call, int64_t start, int64_t limit, int64_t delta) {
    uint64_t distance = (uint64_t)MAX(start, limit) - (uint64_t)MIN(start, limit);
    uint64_t count = distance ? (distance - 1) / (delta > 0 ? (uint64_t)delta : -(uint64_t)delta) + 1 : 0;
    if (count > INT64_MAX) return INVALID("a range of %" PRIu64 " elements is too long", count);
    TRY(kernel_output(call, 0, SHAPE((int64_t)count)));
    for (size_t at = 0; at < count; at += BLOCK) {
        int64_t values[BLOCK];
        size_t size = MIN(BLOCK, count - at);
        for (size_t i = 0; i < size; i++) values[i] = start + (int64_t)(at + i) * delta;
        convert_elements(tensor_element(call->out[0], at), call->out[0]->dtype, values, DT_INT64, size);
    }
    return NULL;
}

static gdbg_status *integer_range(struct kernel_call *call) {
    int64_t start = 0, limit = 0, delta = 0;
    TRY(kernel_int(call, 0, &start));
    TRY(kernel_int(call, 1, &limit));
    TRY(kernel_int(call, 2, &delta));
    TRY(check_direction((double)start, (double)limit, (double)delta, (limit > start) - (limit < start)));
    return range_output_integers(call, start, limit, delta);
}

static gdbg_status *range_compute(struct kernel_call *call) {
    for (int i = 0; i < call->in_count; i++) {
        if (call->in[i]->shape.rank > 1) TRY(kernel_expect_rank(call, i, 0));
    }
    return dtype_is_float(call->in[0]->dtype) ? float_range(call) : integer_range(call);
}

static gdbg_status *lin_space_compute(struct kernel_call *call) {
    double start = 0, stop = 0;
    int64_t count = 0;
    for (int i = 0; i < call->in_count; i++) TRY(kernel_expect_rank(call, i, 0));
    TRY(kernel_double(call, 0, &start));
    TRY(kernel_double(call, 1, &stop));
    TRY(kernel_int(call, 2, &count));
    if (count < 1) return INVALID("num must be at least 1, but is %" PRId64, count);
    enum dtype dtype = call->in[0]->dtype;
    TRY(range_output_floats(call, count, start, rounded(rounded(stop - start, dtype) / (double)(count - 1), dtype)));
    if (count > 1) memcpy(tensor_element(call->out[0], (size_t)count - 1), call->in[1]->data, dtype_size(dtype));
    return NULL;
}

const struct kernel_def range_kernels[] = {
    {"Range", DT_ANY, range_compute},
    {"LinSpace", DT_FLOAT32, lin_space_compute},
    {"LinSpace", DT_FLOAT64, lin_space_compute},
    {0},
};
