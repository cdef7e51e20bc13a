// Ops that walk along one axis in order: the scans (Cumsum and its like) and the searches (ArgMax and ArgMin).
#include "runtime/kernels/move.h"
#include "runtime/kernels/reduce/kernels.h"
#include "runtime/tensor/convert.h"

struct strip_walk {
    const struct kernel_call *call;
    struct axis_split split;
    // Gets a strip of input 0 whose first element is at [outer, 0, column].
    void (*visit)(const struct kernel_call *call, struct strip strip, size_t outer, size_t column);
};

static void walk_tile(void *context, struct tile tile) {
    const struct strip_walk *walk = context;
    const gdbg_tensor *input = walk->call->in[0];
    size_t length = walk->split.length, inner = walk->split.inner, strips = CEIL_DIV(inner, MOST_STRIP_COLUMNS);
    for (size_t item = tile.begin; item < tile.end; item++) {
        size_t outer = item / strips, column = item % strips * MOST_STRIP_COLUMNS;
        const char *first = tensor_element(input, outer * length * inner + column);
        struct strip strip = {first, MIN(MOST_STRIP_COLUMNS, inner - column), length, (ptrdiff_t)inner};
        walk->visit(walk->call, strip, outer, column);
    }
}

static void walk_strips(struct strip_walk *walk) {
    struct axis_split split = walk->split;
    if (walk->call->in[0]->count == 0) return;
    parallel_for(walk->call->pool, split.outer * CEIL_DIV(split.inner, MOST_STRIP_COLUMNS),
                 parallel_grain(2 * split.length * MIN(split.inner, MOST_STRIP_COLUMNS)), walk_tile, walk);
}

struct scan_params {
    bool exclusive, reverse;
};

gdbg_status *scan_prepare(struct kernel_setup *setup) {
    struct scan_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    params->exclusive = attr_bool(setup->node, "exclusive");
    params->reverse = attr_bool(setup->node, "reverse");
    return NULL;
}

static void scan_strip(const struct kernel_call *call, struct strip strip, size_t outer, size_t column) {
    const struct scan_params *params = call->params;
    size_t size = dtype_size(call->out[0]->dtype), inner = (size_t)strip.step;
    char *out = tensor_element(call->out[0], outer * strip.length * inner + column);
    if (params->reverse) {
        size_t last = (strip.length - 1) * inner * size;
        strip.in = (const char *)strip.in + last;
        strip.step = -strip.step;
        out += last;
    }
    if (params->exclusive) {
        move_repeat(NULL, out, call->def->data, size, strip.columns);
        if (--strip.length == 0) return;
        out += strip.step * (ptrdiff_t)size;
    }
    ((scan_loop *)call->def->loop)(out, &strip);
}

gdbg_status *scan_compute(struct kernel_call *call) {
    int axis = 0;
    TRY(read_axis(call, &axis));
    TRY(kernel_output(call, 0, &call->in[0]->shape));
    walk_strips(&(struct strip_walk){call, split_at(&call->in[0]->shape, axis), scan_strip});
    return NULL;
}

static void search_strip(const struct kernel_call *call, struct strip strip, size_t outer, size_t column) {
    gdbg_tensor *out = call->out[0];
    int64_t positions[MOST_STRIP_COLUMNS];
    ((search_loop *)call->def->loop)(positions, &strip);
    char *first = tensor_element(out, outer * (size_t)strip.step + column);
    convert_elements(first, out->dtype, positions, DT_INT64, strip.columns);
}

gdbg_status *search_compute(struct kernel_call *call) {
    const struct shape *shape = &call->in[0]->shape;
    int axis = 0;
    TRY(expect_index_output(call, 0));
    TRY(read_axis(call, &axis));
    if (shape->dims[axis] == 0)
        return INVALID("cannot search axis %d of shape %s: it is empty", axis, SHAPE_TEXT(shape));
    struct shape left;
    reduced_shape(shape, AXIS(axis), false, &left);
    TRY(kernel_output(call, 0, &left));
    walk_strips(&(struct strip_walk){call, split_at(shape, axis), search_strip});
    return NULL;
}
