#include "runtime/kernels/move.h"

#include "runtime/tensor/convert.h"

#include <inttypes.h>

enum { TILE_BYTES = 256 * 1024, PATTERN_BYTES = 4096 };

struct element_run {
    char *to;
    const char *from;
    size_t element_size;
};

static void copy_tile(void *context, struct tile tile) {
    const struct element_run *run = context;
    memcpy(run->to + tile.begin, run->from + tile.begin, tile.end - tile.begin);
}

void move_rows(struct thread_pool *pool, void *to, size_t to_step, const void *from, size_t from_step, size_t rows,
               size_t size) {
    if (rows != 1) {
        struct strided_box box;
        box.rank = 2;
        box.axes[0] = (struct strided_axis){(int64_t)rows, (int64_t)to_step, (int64_t)from_step};
        box.axes[1] = (struct strided_axis){(int64_t)size, 1, 1};
        strided_copy(pool, to, from, 1, &box);
    } else if (size <= TILE_BYTES) {
        move_row(to, from, size);
    } else {
        parallel_for(pool, size, TILE_BYTES, copy_tile, &(struct element_run){to, from, 1});
    }
}

// The written part doubles until it is a pattern long enough for memcpy to reach full speed.
static void repeat_tile(void *context, struct tile tile) {
    const struct element_run *run = context;
    char *to = run->to + tile.begin * run->element_size;
    size_t pattern = run->element_size, total = (tile.end - tile.begin) * pattern;
    move_row(to, run->from, pattern);
    for (size_t done = pattern; done < total;) {
        if (pattern < PATTERN_BYTES) pattern = done;
        size_t size = MIN(pattern, total - done);
        memcpy(to + done, to, size);
        done += size;
    }
}

void move_repeat(struct thread_pool *pool, void *to, const void *element, size_t size, size_t count) {
    if (size && count) {
        parallel_for(pool, count, CEIL_DIV(TILE_BYTES, size), repeat_tile, &(struct element_run){to, element, size});
    }
}

gdbg_status *move_output_filled(struct kernel_call *call, int slot, const struct shape *shape, const void *element) {
    if (!element) return kernel_output_zeros(call, slot, shape);
    TRY(kernel_output(call, slot, shape));
    gdbg_tensor *out = call->out[slot];
    if (call->device) return transfer_fill(call->device, out, 0, out->count, element);
    move_repeat(call->pool, out->data, element, dtype_size(out->dtype), out->count);
    return NULL;
}

static gdbg_status *index_error(const gdbg_tensor *indices, size_t at, int64_t limit) {
    struct shape where = shape_coordinates(&indices->shape, at);
    return INVALID("indices%s is %" PRId64 ", which is not in [0, %" PRId64 ")", where.rank ? SHAPE_TEXT(&where) : "",
                   tensor_int_at(indices, at), limit);
}

gdbg_status *move_positions(struct kernel_call *call, const gdbg_tensor *indices, size_t count, const int64_t *dims,
                            int depth, bool skip_bad, const int64_t **out) {
    if (!dtype_is_integer(indices->dtype)) {
        return INVALID("indices must be integers, not %s", dtype_name(indices->dtype));
    }
    // A position overwrites coordinates that have been read by then.
    int64_t *values = NULL;
    TRY(SCRATCH(call, values, MAX(count, indices->count)));
    convert_elements(values, DT_INT64, indices->data, indices->dtype, indices->count);
    for (size_t i = 0; i < count; i++) {
        int64_t position = 0;
        for (int axis = 0; axis < depth && position >= 0; axis++) {
            size_t at = i * (size_t)depth + (size_t)axis;
            bool inside = (uint64_t)values[at] < (uint64_t)dims[axis];
            if (UNLIKELY(!inside && !skip_bad)) return index_error(indices, at, dims[axis]);
            position = inside ? position * dims[axis] + values[at] : -1;
        }
        values[i] = position;
    }
    *out = values;
    return NULL;
}

gdbg_status *move_skips_bad_indices(const struct node *node, bool *out) {
    struct bytes policy = attr_string(node, "bad_indices_policy");
    bool skips = bytes_is(policy, "IGNORE");
    if (!skips && policy.size && !bytes_is(policy, "DEFAULT") && !bytes_is(policy, "ERROR")) {
        return INVALID("bad_indices_policy must be DEFAULT, ERROR or IGNORE, not '%.*s'", BYTES_ARGS(policy));
    }
    *out = skips;
    return NULL;
}

gdbg_status *move_prepare_policy(struct kernel_setup *setup) {
    bool *skips = NULL;
    TRY(KERNEL_PARAMS(setup, skips));
    return move_skips_bad_indices(setup->node, skips);
}

gdbg_status *move_prepare_int(struct kernel_setup *setup) {
    int64_t *value = NULL;
    TRY(KERNEL_PARAMS(setup, value));
    *value = attr_int(setup->node, setup->def->data);
    return NULL;
}
