#include "runtime/kernels/broadcast.h"

#include <assert.h>

// Bit i is set if shapes[i] has more than one element along the axis that is `depth` from the end.
static unsigned moving_operands(const struct shape *const *shapes, int count, int depth) {
    unsigned moving = 0;
    for (int i = 0; i < count; i++) {
        if (depth < shapes[i]->rank && shapes[i]->dims[shapes[i]->rank - 1 - depth] != 1) moving |= 1U << i;
    }
    return moving;
}

gdbg_status *broadcast_plan(const struct shape *const *shapes, int count, struct broadcast *out) {
    assert(count <= MOST_OPERANDS);
    out->result = *shapes[0];
    for (int i = 1; i < count; i++) TRY(shape_broadcast(&out->result, shapes[i], &out->result));
    size_t spans[MOST_OPERANDS] = {1, 1, 1};
    unsigned previous = 0;
    out->rank = 0;
    for (int depth = 0; depth < out->result.rank || out->rank < 2; depth++) {
        bool padding = depth >= out->result.rank;
        unsigned moving = moving_operands(shapes, count, depth);
        if (!moving && !padding) continue;
        if (padding || moving != previous) {
            for (int i = 0; i < count; i++) out->steps[i][out->rank] = moving >> i & 1 ? spans[i] : 0;
            out->sizes[out->rank++] = 1;
        }
        size_t size = padding ? 1 : (size_t)out->result.dims[out->result.rank - 1 - depth];
        out->sizes[out->rank - 1] *= size;
        for (int i = 0; i < count; i++) spans[i] *= moving >> i & 1 ? size : 1;
        previous = moving;
    }
    return NULL;
}

gdbg_status *broadcast_along(const struct kernel_call *call, int input, int target, int axis, struct shape *out) {
    const struct shape *vector = &call->in[input]->shape, *whole = &call->in[target]->shape;
    if (vector->rank != 1 || vector->dims[0] != whole->dims[axis]) {
        return INVALID("%s has shape %s, but must be a vector as long as dimension %d of %s, which has shape %s",
                       kernel_input_name(call, input), SHAPE_TEXT(vector), axis, kernel_input_name(call, target),
                       SHAPE_TEXT(whole));
    }
    out->rank = whole->rank - axis;
    for (int i = 0; i < out->rank; i++) out->dims[i] = i ? 1 : vector->dims[0];
    return NULL;
}
