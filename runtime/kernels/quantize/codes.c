#include "runtime/kernels/quantize/codes.h"

#include "runtime/tensor/convert.h"

#include <math.h>

gdbg_status *code_range_of(enum dtype dtype, float min, float max, struct code_range *out) {
    if (dtype != DT_QUINT8 && dtype != DT_QINT8 && dtype != DT_QINT32)
        return INVALID("codes must be quint8, qint8 or qint32, not %s", dtype_name(dtype));
    int64_t count = INT64_C(1) << 8 * dtype_size(dtype), lowest = dtype == DT_QUINT8 ? 0 : -count / 2;
    *out = (struct code_range){min, max, lowest, lowest + count - 1};
    return NULL;
}

gdbg_status *code_range_read(const struct kernel_call *call, int codes, int min, int max, struct code_range *out) {
    double low = 0, high = 0;
    TRY(kernel_expect_rank(call, min, 0));
    TRY(kernel_expect_rank(call, max, 0));
    TRY(kernel_double(call, min, &low));
    TRY(kernel_double(call, max, &high));
    return code_range_of(call->in[codes]->dtype, (float)low, (float)high, out);
}

gdbg_status *code_range_output(struct kernel_call *call, struct code_range range) {
    TRY(kernel_output_from(call, call->out_count - 2, SCALAR_SHAPE, &range.min));
    return kernel_output_from(call, call->out_count - 1, SCALAR_SHAPE, &range.max);
}

static double steps_of(struct code_range range) { return (double)(range.highest - range.lowest); }

// The range with one more step.
static double span_of(struct code_range range) {
    return (range.max - range.min) * ((steps_of(range) + 1) / steps_of(range));
}

int64_t code_of(struct code_range range, float value) {
    if (range.min == range.max) return range.lowest;
    double scale = (steps_of(range) + 1) / span_of(range);
    return llround(round(value * scale) - round(range.min * scale)) + range.lowest;
}

float code_value(struct code_range range, int64_t code) {
    if (range.min == range.max) return range.min;
    double step = span_of(range) / (steps_of(range) + 1);
    return (float)(roundf(range.min / (float)step) * (float)step + (double)(code - range.lowest) * step);
}

int64_t code_moved(struct code_range from, struct code_range to, int64_t code) {
    float step = (float)((from.max - from.min) / steps_of(from));
    float base = from.max == from.min ? from.min : roundf(from.min / step) * step;
    float value = (base - (float)from.lowest * step) + (float)code * step;
    float scale = to.max == to.min ? 0 : (float)(steps_of(to) / (to.max - to.min));
    return code_clamped(to, llroundf(roundf(value * scale) - (roundf(to.min * scale) - (float)to.lowest)));
}

gdbg_status *codes_widen(const gdbg_tensor *codes, gdbg_tensor **out) {
    TRY(tensor_new(DT_INT32, &codes->shape, out));
    convert_elements((*out)->data, DT_INT32, codes->data, codes->dtype, codes->count);
    return NULL;
}

gdbg_status *codes_output(struct kernel_call *call, const gdbg_tensor *numbers, struct code_range range) {
    TRY(code_range_of(call->out_ports[0].dtype, range.min, range.max, &range));
    TRY(kernel_output(call, 0, &numbers->shape));
    convert_elements(call->out[0]->data, call->out[0]->dtype, numbers->data, numbers->dtype, numbers->count);
    return code_range_output(call, range);
}
