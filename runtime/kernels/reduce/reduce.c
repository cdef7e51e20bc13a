#include "runtime/kernels/reduce/reduce.h"

#include "runtime/kernels/array/move.h"
#include "runtime/kernels/reduce/geometry.h"

// The most elements that one call of a loop combines: longer runs are cut into chunks, whose results are combined by
// another pass. A row is spread over many accumulators, and a column has one.
enum { ROW_CHUNK = 4096, COLUMN_CHUNK = 128, STRIP_WIDTH = 512 };

// One pass turns [outer, length, inner] into [outer, chunks, inner].
struct pass {
    const struct fold *fold;
    char *out;
    const char *in;
    size_t element_size;
    struct axis_split split;
    size_t chunk, chunks, strips;
};

static void fold_whole_rows(void *context, struct tile tile) {
    const struct pass *pass = context;
    size_t offset = tile.begin * pass->element_size, length = pass->split.length;
    pass->fold->rows(pass->out + offset, pass->in + offset * length, tile.end - tile.begin, length);
}

static void fold_chunks(void *context, struct tile tile) {
    const struct pass *pass = context;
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

static void run_pass(struct thread_pool *pool, struct pass *pass) {
    struct axis_split split = pass->split;
    if (split.inner == 1 && pass->chunks == 1) {
        parallel_for(pool, split.outer, parallel_grain(split.length), fold_whole_rows, pass);
        return;
    }
    pass->strips = CEIL_DIV(split.inner, STRIP_WIDTH);
    size_t cost = MIN(pass->chunk, split.length) * MIN(split.inner, STRIP_WIDTH);
    parallel_for(pool, split.outer * pass->chunks * pass->strips, parallel_grain(cost), fold_chunks, pass);
}

static gdbg_status *fold_axes(const struct kernel_call *call, const struct reducer *reducer, void *out, const void *in,
                              struct shape shape, axis_set axes) {
    struct pass pass = {reducer->fold, .in = in, .element_size = dtype_size(reducer->dtype)};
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
        if (!last) TRY(SCRATCH(call, pass.out, shape_span(&shape, 0, shape.rank) * pass.element_size));
        run_pass(call->pool, &pass);
        if (last) return NULL;
        pass.in = pass.out;
        if (pass.fold->then) pass.fold = pass.fold->then;
    }
}

gdbg_status *reduce_axes(const struct kernel_call *call, const struct reducer *reducer, void *out, const void *in,
                         const struct shape *shape, axis_set axes) {
    size_t results = 1, terms = 1;
    for (int axis = 0; axis < shape->rank; axis++)
        *(axes & AXIS(axis) ? &terms : &results) *= (size_t)shape->dims[axis];
    if (results == 0) return NULL;
    if (terms == 0)
        move_repeat(call->pool, out, reducer->fold->identity, dtype_size(reducer->dtype), results);
    else
        TRY(fold_axes(call, reducer, out, in, *shape, axes));
    if (reducer->finish) reducer->finish(out, results, terms);
    return NULL;
}
