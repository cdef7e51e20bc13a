#include "runtime/kernels/quantize/channels.h"

#include "runtime/kernels/move.h"

#include <inttypes.h>

gdbg_status *channels_along(const struct shape *shape, int64_t axis, struct channels *out) {
    if (axis < NO_CHANNEL_AXIS || axis >= shape->rank) {
        return INVALID("axis must be -1 or an axis of %s, but is %" PRId64, SHAPE_TEXT(shape), axis);
    }
    out->count = axis == NO_CHANNEL_AXIS ? 1 : (size_t)shape->dims[axis];
    out->run = shape_span(shape, (int)axis + 1, shape->rank);
    return NULL;
}

gdbg_status *channels_expect_ranges(const struct kernel_call *call, int minimum, int64_t axis,
                                    struct channels channels) {
    for (int input = minimum; input <= minimum + 1; input++) {
        if (axis != NO_CHANNEL_AXIS)
            TRY(kernel_expect_shape(call, input, SHAPE((int64_t)channels.count)));
        else if (call->in[input]->count != 1)
            return kernel_expect_rank(call, input, 0);
    }
    return NULL;
}

struct channel_mapping {
    struct channels channels;
    channel_fn *map;
    const char *records;
    size_t record_size;
    const gdbg_tensor *in, *out;
};

static void map_tile(void *context, struct tile tile) {
    const struct channel_mapping *mapping = context;
    size_t run = mapping->channels.run, channel = tile.begin / run % mapping->channels.count;
    for (size_t end = (tile.begin / run + 1) * run; tile.begin < tile.end; tile.begin = end, end += run) {
        mapping->map(mapping->records + channel * mapping->record_size, tensor_element(mapping->in, tile.begin),
                     tensor_element(mapping->out, tile.begin), MIN(end, tile.end) - tile.begin);
        if (++channel == mapping->channels.count) channel = 0;
    }
}

void channels_map(struct thread_pool *pool, struct channels channels, channel_fn *map, const void *records,
                  size_t record_size, const gdbg_tensor *in, gdbg_tensor *out) {
    struct channel_mapping mapping = {channels, map, records, record_size, in, out};
    if (in->count) parallel_for(pool, in->count, parallel_grain(1), map_tile, &mapping);
}
