#include "runtime/kernels/cores/reduction.h"

#include "runtime/kernels/move.h"
#include "runtime/tensor/convert.h"

#include <float.h>
#include <math.h>
#include <stdalign.h>

void merge_axes(struct shape *shape, axis_set *axes) {
    axis_set merged = 0;
    int rank = 0;
    for (int axis = 0; axis < shape->rank; axis++) {
        if (shape->dims[axis] == 1) continue;
        axis_set reduced = *axes >> axis & 1;
        if (rank > 0 && (merged >> (rank - 1) & 1) == reduced) {
            shape->dims[rank - 1] *= shape->dims[axis];
        } else {
            merged |= reduced << rank;
            shape->dims[rank++] = shape->dims[axis];
        }
    }
    shape->rank = rank;
    *axes = merged;
}

int longest_axis(const struct shape *shape, axis_set axes) {
    int longest = -1;
    for (int axis = 0; axis < shape->rank; axis++) {
        if (axes & AXIS(axis) && shape->dims[axis] > (longest < 0 ? 1 : shape->dims[longest])) longest = axis;
    }
    return longest;
}

void reduced_shape(const struct shape *shape, axis_set axes, bool keep_dims, struct shape *out) {
    out->rank = 0;
    for (int axis = 0; axis < shape->rank; axis++) {
        if (!(axes & AXIS(axis)))
            out->dims[out->rank++] = shape->dims[axis];
        else if (keep_dims)
            out->dims[out->rank++] = 1;
    }
}

// The most elements that one call of a loop combines: longer runs are cut into chunks, whose results are combined by
// another pass. A row is spread over many accumulators, and a column has one.
enum { ROW_CHUNK = 4096, COLUMN_CHUNK = 128, STRIP_WIDTH = 512 };

// One pass turns [outer, length, inner] into [outer, chunks, inner].
struct reduction_pass {
    const struct fold *fold;
    char *out;
    const char *in;
    size_t element_size;
    struct axis_split split;
    size_t chunk, chunks, strips;
};

static void fold_whole_rows(void *context, struct tile tile) {
    const struct reduction_pass *pass = context;
    size_t offset = tile.begin * pass->element_size, length = pass->split.length;
    pass->fold->rows(pass->out + offset, pass->in + offset * length, tile.end - tile.begin, length);
}

static void fold_chunks(void *context, struct tile tile) {
    const struct reduction_pass *pass = context;
    size_t length = pass->split.length, inner = pass->split.inner;
    for (size_t item = tile.begin; item < tile.end; item++) {
        size_t result = item / pass->strips, column = item % pass->strips * STRIP_WIDTH;
        size_t outer = result / pass->chunks, first = result % pass->chunks * pass->chunk;
        size_t terms = MIN(pass->chunk, length - first);
        char *out = pass->out + (result * inner + column) * pass->element_size;
        const char *in = pass->in + ((outer * length + first) * inner + column) * pass->element_size;
        if (inner == 1)
            pass->fold->rows(out, in, 1, terms);
        else
            pass->fold->columns(out, in, MIN(STRIP_WIDTH, inner - column), terms, inner);
    }
}

static void run_pass(struct thread_pool *pool, struct reduction_pass *pass) {
    struct axis_split split = pass->split;
    if (split.inner == 1 && pass->chunks == 1) {
        parallel_for(pool, split.outer, parallel_grain(split.length), fold_whole_rows, pass);
        return;
    }
    pass->strips = CEIL_DIV(split.inner, STRIP_WIDTH);
    size_t cost = MIN(pass->chunk, split.length) * MIN(split.inner, STRIP_WIDTH);
    parallel_for(pool, split.outer * pass->chunks * pass->strips, parallel_grain(cost), fold_chunks, pass);
}

static gdbg_status *fold_axes(const struct core_env *env, const struct reducer *reducer, void *out, const void *in,
                              struct shape shape, axis_set axes) {
    struct reduction_pass pass = {reducer->fold, .in = in, .element_size = dtype_size(reducer->dtype)};
    for (;;) {
        merge_axes(&shape, &axes);
        int axis = longest_axis(&shape, axes);
        // With nothing to combine there is still a pass, since a fold may change its elements.
        pass.split = axis < 0 ? (struct axis_split){1, 1, shape_span(&shape, 0, shape.rank)} : split_at(&shape, axis);
        pass.chunk = pass.split.inner == 1 ? ROW_CHUNK : COLUMN_CHUNK;
        pass.chunks = CEIL_DIV(pass.split.length, pass.chunk);
        if (axis >= 0) shape.dims[axis] = (int64_t)pass.chunks;
        bool last = longest_axis(&shape, axes) < 0;
        pass.out = out;
        if (!last) TRY(SCRATCH(env, pass.out, shape_span(&shape, 0, shape.rank) * pass.element_size));
        run_pass(env->pool, &pass);
        if (last) return NULL;
        pass.in = pass.out;
        if (pass.fold->then) pass.fold = pass.fold->then;
    }
}

static gdbg_status *reduce_axes(const struct core_env *env, const struct reducer *reducer, void *out, const void *in,
                                const struct shape *shape, axis_set axes) {
    size_t results = 1, terms = 1;
    for (int axis = 0; axis < shape->rank; axis++)
        *(axes & AXIS(axis) ? &terms : &results) *= (size_t)shape->dims[axis];
    if (results == 0) return NULL;
    if (terms == 0)
        move_repeat(env->pool, out, reducer->fold->identity, dtype_size(reducer->dtype), results);
    else
        TRY(fold_axes(env, reducer, out, in, *shape, axes));
    if (reducer->finish) reducer->finish(out, results, terms);
    return NULL;
}

// For the dtypes whose limits a double holds exactly.
static double finite_limit(enum dtype dtype, bool highest) {
    static const double largest[DT_COUNT] = {
        [DT_FLOAT16] = 65504, [DT_BFLOAT16] = 0x1.fep127, [DT_FLOAT32] = FLT_MAX, [DT_FLOAT64] = DBL_MAX};
    double range = ldexp(1, 8 * (int)dtype_size(dtype));
    switch (dtype_kind(dtype)) {
    case KIND_BOOL: return highest;
    case KIND_UNSIGNED: return highest ? range - 1 : 0;
    case KIND_SIGNED: return highest ? range / 2 - 1 : -range / 2;
    default: return highest ? largest[dtype] : -largest[dtype];
    }
}

void reduction_fill_identity(struct thread_pool *pool, const struct reducer *reducer, enum dtype declared, bool finite,
                             gdbg_tensor *out) {
    const void *identity = reducer->fold->identity;
    alignas(double) char element[sizeof(double)];
    if (reducer->extreme && (dtype_is_float(declared) ? finite : declared != reducer->dtype)) {
        double limit = finite_limit(declared, reducer->extreme < 0);
        convert_elements(element, reducer->dtype, &limit, DT_FLOAT64, 1);
        identity = element;
    }
    move_repeat(pool, out->data, identity, dtype_size(out->dtype), out->count);
}

static gdbg_status *reduce_wider(const struct core_env *env, const struct reduction *reduction) {
    const struct reducer *reducer = reduction->reducer;
    gdbg_tensor *out = reduction->out;
    AUTO(gdbg_tensor) wide = NULL;
    char *results = NULL;
    TRY(tensor_convert(reduction->in, reducer->dtype, &wide));
    TRY(SCRATCH(env, results, out->count * dtype_size(reducer->dtype)));
    TRY(reduce_axes(env, reducer, results, wide->data, &wide->shape, reduction->axes));
    convert_elements(out->data, out->dtype, results, reducer->dtype, out->count);
    return NULL;
}

gdbg_status *reduction_run(const struct core_env *env, const struct reduction *reduction) {
    const struct reducer *reducer = reduction->reducer;
    gdbg_tensor *in = reduction->in, *out = reduction->out;
    if (env->device) return reduce_on_device(env, reducer->kind, out, in, in->shape, reduction->axes);
    if (in->count == 0 && reducer->extreme) {
        reduction_fill_identity(env->pool, reducer, reduction->narrow ? reduction->narrow : out->dtype, false, out);
        return NULL;
    }
    bool needs_floats = dtype_is_float(reducer->dtype) && dtype_is_integer(in->dtype);
    if (needs_floats || dtype_size(reducer->dtype) > dtype_size(in->dtype)) return reduce_wider(env, reduction);
    return reduce_axes(env, reducer, out->data, in->data, &in->shape, reduction->axes);
}
