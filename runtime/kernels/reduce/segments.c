// Ops that combine rows by segment id. Each result takes its rows in the order given, however the work is shared out.
#include "runtime/kernels/device/launch.h"
#include "runtime/kernels/reduce/kernels.h"
#include "runtime/kernels/sparse/ragged.h"
#include "runtime/kernels/sparse/sparse_tensor.h"
#include "runtime/tensor/convert.h"

#include <inttypes.h>
#include <math.h>

// Row sources[i] of `in` (row i if `sources` is NULL) goes into row targets[i] of `out`, for each i below `count`.
struct routes {
    const struct reducer *reducer;
    char *out;
    const char *in;
    const int64_t *sources, *targets;
    size_t count, width;
};

static size_t row_size(const struct routes *routes) { return routes->width * dtype_size(routes->reducer->dtype); }

static const char *source_row(const struct routes *routes, size_t i) {
    return routes->in + (routes->sources ? (size_t)routes->sources[i] : i) * row_size(routes);
}

// Reduces each run of equal targets that starts in the tile.
static void reduce_runs(void *context, struct tile tile) {
    const struct routes *routes = context;
    const struct reducer *reducer = routes->reducer;
    for (size_t first = tile.begin; first < tile.end; first++) {
        int64_t target = routes->targets[first];
        if (first > 0 && routes->targets[first - 1] == target) continue;
        char *out = routes->out + (size_t)target * row_size(routes);
        memcpy(out, source_row(routes, first), row_size(routes));
        size_t end = first + 1;
        for (; end < routes->count && routes->targets[end] == target; end++)
            reducer->fold->into(out, source_row(routes, end), routes->width);
        if (reducer->finish) reducer->finish(out, routes->width, end - first);
    }
}

// Follows the routes whose targets lie in the tile.
static void scatter_tile(void *context, struct tile tile) {
    const struct routes *routes = context;
    for (size_t i = 0; i < routes->count; i++) {
        size_t target = (size_t)routes->targets[i];
        if (target >= tile.begin && target < tile.end)
            routes->reducer->fold->into(routes->out + target * row_size(routes), source_row(routes, i), routes->width);
    }
}

// Targets outside [0, rows) are dropped. Every tile reads all of them, so there are few tiles.
static void scatter(const struct kernel_call *call, struct routes *routes, size_t rows) {
    enum { MOST_TILES = 16, WIDTH_PER_TILE = 16 };
    size_t tiles = MIN(routes->width / WIDTH_PER_TILE, routes->count / parallel_grain(routes->width));
    tiles = MIN(MAX(tiles, 1), MOST_TILES);
    parallel_for(call->pool, rows, CEIL_DIV(rows, tiles), scatter_tile, routes);
}

// Fills output 0 with sums or products of the rows of `in`, which `divides` turns into what the reducer makes of them.
static gdbg_status *launch_routes(const struct kernel_call *call, const struct routes *routes, const gdbg_tensor *in,
                                  bool divides) {
    enum reduction_kind kind = routes->reducer->kind;
    struct scatter_job job = {kind == REDUCE_PRODUCT ? COMBINE_MUL : COMBINE_ADD};
    if (divides && kind == REDUCE_MEAN) job.divisor = DIVIDE_BY_TERMS;
    if (divides && kind == REDUCE_SUM_OVER_ROOT) job.divisor = DIVIDE_BY_ROOT;
    TRY(transfer_fill(call->device, call->out[0], 0, call->out[0]->count, routes->reducer->fold->identity));
    return launch_scatter(call->device, call->out[0], in,
                          (struct row_routes){routes->targets, routes->sources, routes->count, routes->width}, job);
}

// Reads an input of integers, each of which must be from `low` to `high`.
static gdbg_status *read_ids(const struct kernel_call *call, int input, int64_t low, int64_t high,
                             const int64_t **out) {
    const int64_t *ids = NULL;
    TRY(kernel_ints(call, input, &ids));
    for (size_t i = 0; i < call->in[input]->count; i++) {
        if (ids[i] >= low && ids[i] <= high) continue;
        struct shape at = shape_coordinates(&call->in[input]->shape, i);
        return INVALID("%s%s is %" PRId64 ", but must be %s %" PRId64, kernel_input_name(call, input), SHAPE_TEXT(&at),
                       ids[i], ids[i] < low ? "at least" : "below", ids[i] < low ? low : high + 1);
    }
    *out = ids;
    return NULL;
}

// Starts the routes from input 0, whose first `leading` axes give way to one of `rows` in output 0.
static gdbg_status *output_rows(struct kernel_call *call, int leading, int64_t rows, struct routes *routes) {
    const struct shape *from = &call->in[0]->shape;
    struct shape shape = {1, {rows}};
    TRY(shape_append_span(&shape, from, leading, from->rank));
    TRY(kernel_output(call, 0, &shape));
    routes->reducer = call->def->data;
    routes->out = call->out[0]->data;
    routes->in = call->in[0]->data;
    routes->width = shape_span(from, leading, from->rank);
    return NULL;
}

// The segment ids are input `ids`, a checked vector. Their number is the next input, or else just enough.
static gdbg_status *reduce_sorted(struct kernel_call *call, int ids, const int64_t *sources) {
    struct routes routes = {.sources = sources, .count = call->in[ids]->count};
    bool counted = ids + 1 < call->in_count;
    int64_t rows = INT64_MAX;
    if (counted) TRY(read_size(call, ids + 1, &rows));
    TRY(read_ids(call, ids, 0, rows - 1, &routes.targets));
    for (size_t i = 1; i < routes.count; i++) {
        if (routes.targets[i] >= routes.targets[i - 1]) continue;
        return INVALID("segment_ids must be sorted, but %" PRId64 " follows %" PRId64 " at [%zu]", routes.targets[i],
                       routes.targets[i - 1], i);
    }
    if (!counted) rows = routes.count ? routes.targets[routes.count - 1] + 1 : 0;
    TRY(output_rows(call, 1, rows, &routes));
    if (call->device) return launch_routes(call, &routes, call->in[0], true);
    // An empty segment is 0 even for a maximum or minimum.
    if (routes.reducer->extreme)
        memory_clear(routes.out, tensor_size(call->out[0]));
    else
        output_identity(call, routes.reducer, false);
    parallel_for(call->pool, routes.count, parallel_grain(routes.width + 8), reduce_runs, &routes);
    return NULL;
}

gdbg_status *segment_compute(struct kernel_call *call) {
    TRY(kernel_expect_min_rank(call, 0, 1));
    TRY(kernel_expect_shape(call, 1, SHAPE(call->in[0]->shape.dims[0])));
    return reduce_sorted(call, 1, NULL);
}

static gdbg_status *check_sparse_shapes(const struct kernel_call *call) {
    TRY(kernel_expect_min_rank(call, 0, 1));
    TRY(kernel_expect_rank(call, 1, 1));
    return kernel_expect_same_shape(call, 1, 2);
}

gdbg_status *sparse_segment_compute(struct kernel_call *call) {
    const int64_t *indices = NULL;
    TRY(check_sparse_shapes(call));
    TRY(read_ids(call, 1, 0, call->in[0]->shape.dims[0] - 1, &indices));
    return reduce_sorted(call, 2, indices);
}

gdbg_status *unsorted_segment_compute(struct kernel_call *call) {
    const struct shape *ids_shape = &call->in[1]->shape;
    struct shape leading = call->in[0]->shape;
    leading.rank = MIN(leading.rank, ids_shape->rank);
    if (!shape_equal(&leading, ids_shape)) {
        return INVALID("data has shape %s, which does not start with that of segment_ids, %s",
                       SHAPE_TEXT(&call->in[0]->shape), SHAPE_TEXT(ids_shape));
    }
    struct routes routes = {.count = call->in[1]->count};
    int64_t rows = 0;
    TRY(read_size(call, 2, &rows));
    if (call->in[0]->count) TRY(read_ids(call, 1, INT64_MIN, rows - 1, &routes.targets));
    TRY(output_rows(call, leading.rank, rows, &routes));
    if (call->device) return launch_routes(call, &routes, call->in[0], false);
    output_identity(call, routes.reducer, true);
    if (call->in[0]->count) scatter(call, &routes, (size_t)rows);
    return NULL;
}

static int compare_ids(const void *a, const void *b) {
    int64_t x = *(const int64_t *)a, y = *(const int64_t *)b;
    return (x > y) - (x < y);
}

// Writes the distinct targets, in order, to output 1, and replaces each target by its place among them.
static gdbg_status *compact_targets(struct kernel_call *call, struct routes *routes, int64_t *rows) {
    int64_t *distinct = NULL, *places = NULL;
    TRY(SCRATCH(call, distinct, routes->count));
    TRY(SCRATCH(call, places, routes->count));
    memory_copy(distinct, routes->targets, routes->count * sizeof *distinct);
    qsort(distinct, routes->count, sizeof *distinct, compare_ids);
    size_t count = 0;
    for (size_t i = 0; i < routes->count; i++) {
        if (count == 0 || distinct[i] != distinct[count - 1]) distinct[count++] = distinct[i];
    }
    for (size_t i = 0; i < routes->count; i++)
        places[i] = (int64_t *)bsearch(&routes->targets[i], distinct, count, sizeof *distinct, compare_ids) - distinct;
    routes->targets = places;
    *rows = (int64_t)count;
    return kernel_output_ints(call, 1, SHAPE(*rows), distinct);
}

// How many rows each segment of a gradient had.
static gdbg_status *count_terms(const struct kernel_call *call, const struct routes *routes, size_t **out) {
    TRY(SCRATCH_ZEROED(call, *out, call->in[0]->shape.dims[0]));
    for (size_t i = 0; i < routes->count; i++) (*out)[routes->sources[i]]++;
    return NULL;
}

static gdbg_status *launch_gradient(const struct kernel_call *call, const struct routes *routes) {
    const gdbg_tensor *in = call->in[0];
    if (!routes->reducer->finish) return launch_routes(call, routes, in, false);
    size_t *terms = NULL;
    AUTO(gdbg_tensor) divisors = NULL;
    AUTO(gdbg_tensor) scaled = NULL;
    TRY(count_terms(call, routes, &terms));
    TRY(tensor_new(in->dtype, SHAPE(in->shape.dims[0], 1), &divisors));
    for (size_t i = 0; i < divisors->count; i++) {
        double divisor = routes->reducer->kind == REDUCE_MEAN ? (double)terms[i] : sqrt((double)terms[i]);
        convert_elements(tensor_element(divisors, i), in->dtype, &divisor, DT_FLOAT64, 1);
    }
    TRY(tensor_new_on(call->device, in->dtype, SHAPE(in->shape.dims[0], (int64_t)routes->width), &scaled));
    const struct shape *shapes[] = {&scaled->shape, &divisors->shape};
    TRY(launch_map(call->device, MAP_RealDiv, scaled, (struct map_operands){{in, divisors}, shapes, 2}));
    return launch_routes(call, routes, scaled, false);
}

// Points the routes at a copy of the gradient in which each segment is scaled as the forward op scaled it.
static gdbg_status *scale_segments(const struct kernel_call *call, struct routes *routes) {
    size_t segments = (size_t)call->in[0]->shape.dims[0], *terms = NULL;
    char *scaled = NULL;
    TRY(count_terms(call, routes, &terms));
    TRY(SCRATCH(call, scaled, segments * row_size(routes)));
    memory_copy(scaled, routes->in, segments * row_size(routes));
    for (size_t i = 0; i < segments; i++)
        routes->reducer->finish(scaled + i * row_size(routes), routes->width, terms[i]);
    routes->in = scaled;
    return NULL;
}

// The V2 ops give only the rows that have a gradient, and their indices.
gdbg_status *sparse_segment_grad_compute(struct kernel_call *call) {
    struct routes routes = {.count = call->in[1]->count};
    int64_t rows = 0;
    TRY(check_sparse_shapes(call));
    TRY(read_size(call, 3, &rows));
    TRY(read_ids(call, 1, 0, rows - 1, &routes.targets));
    TRY(read_ids(call, 2, 0, call->in[0]->shape.dims[0] - 1, &routes.sources));
    if (call->out_count == 2) TRY(compact_targets(call, &routes, &rows));
    TRY(output_rows(call, 1, rows, &routes));
    if (call->device) return launch_gradient(call, &routes);
    output_identity(call, routes.reducer, false);
    if (routes.width == 0) return NULL;
    if (routes.reducer->finish) TRY(scale_segments(call, &routes));
    scatter(call, &routes, (size_t)rows);
    return NULL;
}

struct bincount_params {
    bool dense;  // a matrix is counted row by row
    bool binary; // a bin says only whether it was hit
};

gdbg_status *bincount_prepare(struct kernel_setup *setup) {
    struct bincount_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    params->dense = setup->def->variant == BINCOUNT_DENSE;
    params->binary = attr_bool(setup->node, "binary_output");
    return NULL;
}

static gdbg_status *bincount_shape(const struct kernel_call *call, int64_t bins, struct shape *out) {
    const struct bincount_params *params = call->params;
    const gdbg_tensor *values = call->in[0], *weights = call->in[2];
    if (params->dense && values->shape.rank > 2) TRY(kernel_expect_rank(call, 0, 2));
    if (weights->count && params->dense) TRY(kernel_expect_same_shape(call, 0, 2));
    *out = params->dense && values->shape.rank == 2 ? *SHAPE(values->shape.dims[0], bins) : *SHAPE(bins);
    return NULL;
}

// Counts in integers, since a float stops growing by ones.
static gdbg_status *output_counts(struct kernel_call *call, const struct routes *routes, bool binary) {
    gdbg_tensor *out = call->out[0];
    int64_t *counts = NULL;
    TRY(SCRATCH_ZEROED(call, counts, out->count));
    for (size_t i = 0; i < routes->count; i++) {
        int64_t target = routes->targets[i];
        if (target >= 0) counts[target] = binary ? 1 : counts[target] + 1;
    }
    convert_elements(out->data, out->dtype, counts, DT_INT64, out->count);
    return NULL;
}

// Makes an output of `shape` from the values of `input`, which the weights follow at the end. On entry `targets` has
// the row of each value. Values past the last bin are dropped.
static gdbg_status *fill_bins(struct kernel_call *call, int input, const struct shape *shape, int64_t *targets) {
    const struct bincount_params *params = call->params;
    const gdbg_tensor *weights = call->in[call->in_count - 1];
    const int64_t *values = NULL;
    int64_t bins = shape->dims[shape->rank - 1];
    size_t count = call->in[input]->count;
    if (weights->count && weights->count != count) TRY(kernel_expect_same_shape(call, input, call->in_count - 1));
    TRY(read_ids(call, input, 0, INT64_MAX, &values));
    TRY(kernel_output_zeros(call, 0, shape));
    for (size_t i = 0; i < count; i++) targets[i] = values[i] < bins ? targets[i] * bins + values[i] : -1;
    struct routes routes = {call->def->data, call->out[0]->data, weights->data, NULL, targets, count, .width = 1};
    if (params->binary || weights->count == 0) return output_counts(call, &routes, params->binary);
    scatter(call, &routes, call->out[0]->count);
    return NULL;
}

gdbg_status *bincount_compute(struct kernel_call *call) {
    int64_t bins = 0, *rows = NULL;
    struct shape shape;
    TRY(read_size(call, 1, &bins));
    TRY(bincount_shape(call, bins, &shape));
    size_t count = call->in[0]->count, row_length = shape.rank == 2 ? (size_t)call->in[0]->shape.dims[1] : count;
    TRY(SCRATCH(call, rows, count));
    for (size_t i = 0; i < count; i++) rows[i] = (int64_t)(i / row_length);
    return fill_bins(call, 0, &shape, rows);
}

gdbg_status *ragged_bincount_compute(struct kernel_call *call) {
    int64_t bins = 0, *rows = NULL;
    struct row_splits splits;
    TRY(read_size(call, 2, &bins));
    TRY(ragged_read_splits(call, 0, call->in[1]->count, &splits));
    TRY(SCRATCH(call, rows, call->in[1]->count));
    for (size_t row = 0; row < splits.rows; row++) {
        for (int64_t i = splits.at[row]; i < splits.at[row + 1]; i++) rows[i] = (int64_t)row;
    }
    return fill_bins(call, 1, SHAPE((int64_t)splits.rows, bins), rows);
}

gdbg_status *sparse_bincount_compute(struct kernel_call *call) {
    int64_t bins = 0, *rows = NULL;
    struct sparse sparse;
    TRY(read_size(call, 3, &bins));
    TRY(sparse_read(call, 0, 1, &sparse));
    TRY(SCRATCH_ZEROED(call, rows, sparse.count));
    if (sparse.shape.rank < 2) return fill_bins(call, 1, SHAPE(bins), rows);
    for (size_t i = 0; i < sparse.count; i++) rows[i] = sparse.entries[i].index[0];
    return fill_bins(call, 1, SHAPE(sparse.shape.dims[0], bins), rows);
}
