// Ops that sum powers of their input: LpPool, GlobalLpPool, LpNormalization and LRN.
#include "runtime/elements/elem.h"
#include "runtime/kernels/cores/pooling.h"
#include "runtime/kernels/cores/reduction.h"
#include "runtime/kernels/math/vector_math.h"
#include "runtime/kernels/onnx/nn/window_attrs.h"

#include <inttypes.h>

enum { STRIP = 256 };

// The order of the norm, which the first opset has as a float.
static gdbg_status *read_order(const struct node *node, elem *out) {
    *out = node_attr(node, "p")->kind == ATTR_FLOAT ? attr_float(node, "p") : (elem)attr_int(node, "p");
    return *out > 0 ? NULL : INVALID("p is %g, but must be above 0", *out);
}

// Raises up to STRIP values, in place.
static void raise_strip(elem *values, size_t count, elem power) {
    if (power == 2) {
        for (size_t i = 0; i < count; i++) values[i] *= values[i];
    } else if (power == (elem)0.5) {
        for (size_t i = 0; i < count; i++) values[i] = MATH(sqrt)(values[i]);
    } else if (power != 1) {
        elem powers[STRIP];
        for (size_t i = 0; i < count; i++) powers[i] = power;
        TYPED(vector_pow)(values, values, powers, count);
    }
}

// out = |factor * in| ^ power. `out` may be `in`.
struct magnitude_powers {
    elem *out;
    const elem *in;
    elem factor, power;
};

static void raise_tile(void *context, struct tile tile) {
    const struct magnitude_powers task = *(const struct magnitude_powers *)context;
    for (size_t at = tile.begin; at < tile.end; at += STRIP) {
        size_t end = MIN(at + STRIP, tile.end);
        for (size_t i = at; i < end; i++) task.out[i] = MATH(fabs)(task.factor * task.in[i]);
        raise_strip(task.out + at, end - at, task.power);
    }
}

static void raise_all(const struct kernel_call *call, const gdbg_tensor *in, elem factor, elem power,
                      gdbg_tensor *out) {
    parallel_for(call->pool, in->count, parallel_grain(2), raise_tile,
                 &(struct magnitude_powers){out->data, in->data, factor, power});
}

// The magnitudes of the first input, to the power of its order.
static gdbg_status *raise_input(const struct kernel_call *call, elem *order, gdbg_tensor **out) {
    TRY(read_order(call->node, order));
    TRY(tensor_new(ELEM_DTYPE, &call->in[0]->shape, out));
    raise_all(call, call->in[0], 1, *order, *out);
    return NULL;
}

static gdbg_status *lp_pool_compute(struct kernel_call *call) {
    const struct shape *shape = &call->in[0]->shape;
    struct pooling pooling = {POOL_AVERAGE, .counts_padding = true};
    struct window_plan plan;
    AUTO(gdbg_tensor) powers = NULL;
    elem order = 0, taps = 1;
    TRY(onnx_windows_plan(call->params, shape, NULL, &plan));
    TRY(windows_place(&plan, shape, shape->dims[1], &pooling.windows));
    TRY(raise_input(call, &order, &powers));
    TRY(kernel_output(call, 0, &pooling.windows.out_shape));
    for (int i = 0; i < SPATIAL_AXES; i++) {
        pooling.windows.after[i] += plan.axes[i].stride; // so that a window that juts out also averages all its taps
        taps *= (elem)plan.axes[i].size;
    }
    pooling.images = powers, pooling.results = call->out[0];
    TRY(pooling_run(CORE_ENV(call), &pooling));
    raise_all(call, call->out[0], taps, 1 / order, call->out[0]);
    return NULL;
}

// The norms of the first input over `axes`, which stay with size 1.
static gdbg_status *find_norms(const struct kernel_call *call, axis_set axes, gdbg_tensor **out) {
    AUTO(gdbg_tensor) powers = NULL;
    AUTO(gdbg_tensor) norms = NULL;
    struct shape shape;
    elem order = 0;
    TRY(raise_input(call, &order, &powers));
    reduced_shape(&powers->shape, axes, true, &shape);
    TRY(tensor_new(ELEM_DTYPE, &shape, &norms));
    TRY(reduction_run(CORE_ENV(call), &(struct reduction){&TYPED(reducers).sum, powers, axes, norms}));
    raise_all(call, norms, 1, 1 / order, norms);
    *out = STEAL(norms);
    return NULL;
}

static gdbg_status *global_lp_pool_compute(struct kernel_call *call) {
    TRY(kernel_expect_min_rank(call, 0, 3));
    return find_norms(call, ~(AXIS(0) | AXIS(1)), &call->out[0]);
}

struct norm_division {
    elem *out;
    const elem *x, *norms;
    struct axis_split split;
};

static inline elem over_norm(elem x, elem norm) { return norm == 0 ? 0 : x / norm; }

static void divide_by_norms(void *context, struct tile tile) {
    const struct norm_division task = *(const struct norm_division *)context;
    size_t inner = task.split.inner, block = task.split.length * inner;
    for (size_t outer = tile.begin; outer < tile.end; outer++) {
        const elem *x = task.x + outer * block, *norms = task.norms + outer * inner;
        elem *out = task.out + outer * block, first = norms[0];
        for (size_t i = 0; inner == 1 && i < block; i++) out[i] = over_norm(x[i], first);
        for (size_t at = 0; inner > 1 && at < block; at += inner) {
            for (size_t i = 0; i < inner; i++) out[at + i] = over_norm(x[at + i], norms[i]);
        }
    }
}

static gdbg_status *lp_normalise_compute(struct kernel_call *call) {
    const gdbg_tensor *x = call->in[0];
    AUTO(gdbg_tensor) norms = NULL;
    int axis = 0;
    TRY(shape_axis(attr_int(call->node, "axis"), x->shape.rank, &axis));
    TRY(find_norms(call, AXIS(axis), &norms));
    TRY(kernel_output(call, 0, &x->shape));
    struct norm_division task = {call->out[0]->data, x->data, norms->data, split_at(&x->shape, axis)};
    if (x->count)
        parallel_for(call->pool, task.split.outer, parallel_grain(x->count / task.split.outer), divide_by_norms, &task);
    return NULL;
}

struct local_response {
    elem *out;
    const elem *x;
    size_t channels, pixels, size;
    elem bias, factor, power;
};

CPU_CLONES static void respond_planes(void *context, struct tile tile) {
    const struct local_response task = *(const struct local_response *)context;
    for (size_t plane = tile.begin; plane < tile.end; plane++) {
        size_t channel = plane % task.channels, first = plane - MIN(channel, (task.size - 1) / 2);
        size_t last = plane + MIN(task.channels - 1 - channel, task.size / 2);
        for (size_t at = 0; at < task.pixels; at += STRIP) {
            size_t count = MIN(task.pixels - at, STRIP), own = plane * task.pixels + at;
            elem sums[STRIP] = {0};
            for (size_t near = first; near <= last; near++) {
                const elem *x = task.x + near * task.pixels + at;
                for (size_t i = 0; i < count; i++) sums[i] += x[i] * x[i];
            }
            for (size_t i = 0; i < count; i++) sums[i] = task.bias + task.factor * sums[i];
            raise_strip(sums, count, task.power);
            for (size_t i = 0; i < count; i++) task.out[own + i] = task.x[own + i] / sums[i];
        }
    }
}

static gdbg_status *lrn_compute(struct kernel_call *call) {
    const struct node *node = call->node;
    const gdbg_tensor *x = call->in[0];
    int64_t size = attr_int(node, "size");
    if (size < 1) return INVALID("size is %" PRId64 ", but must be 1 or more", size);
    TRY(kernel_expect_min_rank(call, 0, 2));
    TRY(kernel_output(call, 0, &x->shape));
    if (x->count == 0) return NULL;
    struct local_response task = {call->out[0]->data,
                                  x->data,
                                  (size_t)x->shape.dims[1],
                                  shape_span(&x->shape, 2, x->shape.rank),
                                  (size_t)size,
                                  attr_float(node, "bias"),
                                  attr_float(node, "alpha") / (elem)size,
                                  attr_float(node, "beta")};
    parallel_for(call->pool, x->count / task.pixels, parallel_grain(8 * task.pixels), respond_planes, &task);
    return NULL;
}

const struct kernel_def TYPED(onnx_norm_kernels)[] = {
    {"GlobalLpPool", ELEM_DTYPE, global_lp_pool_compute, ALL_OPSETS},
    {"LRN", ELEM_DTYPE, lrn_compute, ALL_OPSETS},
    {"LpNormalization", ELEM_DTYPE, lp_normalise_compute, ALL_OPSETS},
    {"LpPool", ELEM_DTYPE, lp_pool_compute, onnx_windows_prepare, ALL_OPSETS},
    {0},
};
