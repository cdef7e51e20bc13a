// Ops that walk along one axis in order: the scans (Cumsum and its like) and the searches (ArgMax and ArgMin).
#include "runtime/kernels/device/launch.h"
#include "runtime/kernels/move.h"
#include "runtime/kernels/reduce/kernels.h"
#include "runtime/tensor/convert.h"

struct strip_walk {
    const struct kernel_call *call;
    struct axis_split split;
    bool from_end;
    gdbg_tensor *out;
    // Gets a strip of input 0 whose first column is [outer, :, column].
    void (*visit)(const struct strip_walk *walk, struct strip strip, size_t outer, size_t column);
};

static size_t first_element(const struct strip_walk *walk, size_t outer, size_t column) {
    size_t length = walk->split.length;
    return (outer * length + (walk->from_end ? length - 1 : 0)) * walk->split.inner + column;
}

static void walk_tile(void *context, struct tile tile) {
    const struct strip_walk *walk = context;
    const gdbg_tensor *input = walk->call->in[0];
    size_t length = walk->split.length, inner = walk->split.inner, strips = CEIL_DIV(inner, MOST_STRIP_COLUMNS);
    for (size_t item = tile.begin; item < tile.end; item++) {
        size_t outer = item / strips, column = item % strips * MOST_STRIP_COLUMNS;
        const char *first = tensor_element(input, first_element(walk, outer, column));
        struct strip strip = {first, MIN(MOST_STRIP_COLUMNS, inner - column), length,
                              walk->from_end ? -(ptrdiff_t)inner : (ptrdiff_t)inner};
        walk->visit(walk, strip, outer, column);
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
    // ONNX has integers for flags.
    params->exclusive = attr_bool(setup->node, "exclusive") || attr_int(setup->node, "exclusive");
    params->reverse = attr_bool(setup->node, "reverse") || attr_int(setup->node, "reverse");
    return NULL;
}

static void scan_strip(const struct strip_walk *walk, struct strip strip, size_t outer, size_t column) {
    const struct kernel_call *call = walk->call;
    const struct scan_params *params = call->params;
    size_t size = dtype_size(walk->out->dtype);
    char *out = tensor_element(walk->out, first_element(walk, outer, column));
    if (params->exclusive) {
        move_repeat(NULL, out, call->def->data, size, strip.columns);
        if (--strip.length == 0) return;
        out += strip.step * (ptrdiff_t)size;
    }
    ((scan_loop *)call->def->loop)(out, &strip);
}

static gdbg_status *launch_scan(const struct kernel_call *call, struct axis_split split) {
    const struct scan_params *params = call->params;
    struct device_job job = {JOB_SCAN, call->in[0]->dtype, call->in[0]->count ? split.outer * split.inner : 0,
                             .scan = {call->device_kernel->formula == MAP_Mul, params->exclusive, params->reverse,
                                      split.length, split.inner}};
    TRY(ADDRESS(call, call->in[0], job.scan.in));
    TRY(ADDRESS(call, call->out[0], job.scan.out));
    return device_launch(call->device, &job);
}

gdbg_status *scan_along(struct kernel_call *call, int axis) {
    TRY(kernel_output(call, 0, &call->in[0]->shape));
    if (call->device) return launch_scan(call, split_at(&call->in[0]->shape, axis));
    bool from_end = ((const struct scan_params *)call->params)->reverse;
    walk_strips(&(struct strip_walk){call, split_at(&call->in[0]->shape, axis), from_end, call->out[0], scan_strip});
    return NULL;
}

gdbg_status *scan_compute(struct kernel_call *call) {
    int axis = 0;
    TRY(read_axis(call, &axis));
    return scan_along(call, axis);
}

static void search_strip(const struct strip_walk *walk, struct strip strip, size_t outer, size_t column) {
    int64_t positions[MOST_STRIP_COLUMNS];
    ((search_loop *)walk->call->def->loop)(positions, &strip);
    for (size_t i = 0; walk->from_end && i < strip.columns; i++)
        positions[i] = (int64_t)strip.length - 1 - positions[i];
    char *first = tensor_element(walk->out, outer * walk->split.inner + column);
    convert_elements(first, walk->out->dtype, positions, DT_INT64, strip.columns);
}

void search_columns(const struct kernel_call *call, struct axis_split split, bool from_end, gdbg_tensor *out) {
    walk_strips(&(struct strip_walk){call, split, from_end, out, search_strip});
}

// Integers live on the host, so the positions come down at once. As in the CPU's loops, a NaN wins only in ONNX.
static gdbg_status *launch_search(const struct kernel_call *call, struct axis_split split, bool from_end) {
    gdbg_tensor *out = call->out[0];
    struct device_job job = {JOB_SEARCH, call->in[0]->dtype, out->count,
                             .search = {call->device_kernel->formula == MAP_Minimum, from_end,
                                        call->def->dialect != DIALECT_TENSORFLOW, split.length, split.inner}};
    AUTO(gdbg_tensor) positions = NULL;
    TRY(tensor_new_on(call->device, DT_FLOAT64, &out->shape, &positions));
    TRY(ADDRESS(call, call->in[0], job.search.in));
    TRY(ADDRESS(call, positions, job.search.out));
    TRY(device_launch(call->device, &job));
    TRY(tensor_fetch(positions));
    convert_elements(out->data, out->dtype, positions->data, DT_FLOAT64, out->count);
    return NULL;
}

gdbg_status *search_along(struct kernel_call *call, int axis, bool keep_dims, bool from_end) {
    const struct shape *shape = &call->in[0]->shape;
    if (shape->dims[axis] == 0)
        return INVALID("cannot search axis %d of shape %s: it is empty", axis, SHAPE_TEXT(shape));
    struct shape left;
    reduced_shape(shape, AXIS(axis), keep_dims, &left);
    TRY(kernel_output(call, 0, &left));
    if (call->device) return launch_search(call, split_at(shape, axis), from_end);
    search_columns(call, split_at(shape, axis), from_end, call->out[0]);
    return NULL;
}

gdbg_status *search_compute(struct kernel_call *call) {
    int axis = 0;
    TRY(expect_index_output(call, 0));
    TRY(read_axis(call, &axis));
    return search_along(call, axis, false, false);
}
