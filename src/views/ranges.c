#include "src/views/ranges.h"

#include "base/interrupt.h"
#include "runtime/tensor/convert.h"
#include "src/values/value.h"

#include <math.h>

gdbg_status *ranges_parse(const char *text, enum dtype dtype, struct ranges *out) {
    AUTO(gdbg_tensor) bounds = NULL;
    struct value_target target = {"-r", DT_FLOAT64, {.rank = SHAPE_UNKNOWN}};
    bool parsed = text[0] == '[' && status_ok(value_parse(text, &target, &bounds));
    if (!parsed || bounds->shape.rank > 2 || bounds->shape.dims[bounds->shape.rank - 1] != 2)
        return INVALID("-r takes [low,high] or [[low,high],[low,high]], not '%s'", text);
    if (!dtype_is_numeric(dtype)) return INVALID("-r needs numbers, and this tensor is %s", dtype_name(dtype));
    out->bounds = STEAL(bounds);
    return NULL;
}

void ranges_free(struct ranges *ranges) { tensor_release(STEAL(ranges->bounds)); }

bool ranges_hold(const struct ranges *ranges, const gdbg_tensor *tensor, size_t index) {
    if (!ranges->bounds) return false;
    const double *bounds = ranges->bounds->data;
    double value = tensor_double_at(tensor, index);
    for (size_t i = 0; i < ranges->bounds->count; i += 2) {
        if (isfinite(value) && value >= bounds[i] && value <= bounds[i + 1]) return true;
    }
    return false;
}

size_t ranges_count(const struct ranges *ranges, const gdbg_tensor *tensor) {
    size_t count = 0;
    for (size_t i = 0; ranges->bounds && i < tensor->count && !interrupt_is_pending(); i++)
        count += ranges_hold(ranges, tensor, i);
    return count;
}
