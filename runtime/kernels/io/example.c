// The ParseExample family. The three ops differ in where they keep their keys.
#include "runtime/kernels/io/example.h"

#include "runtime/kernels/strings/string_tools.h"

// One call's examples, and what was found in them.
struct parse {
    struct kernel_call *call;
    const struct example_batch *batch;
    struct feature_counts counts;
    size_t rows;
    struct feature *features; // by key, then by row
};

static gdbg_status *check_dense_shape(const struct shape *shape) {
    bool valid = shape->rank != SHAPE_UNKNOWN;
    for (int axis = 1; axis < shape->rank; axis++) valid &= shape->dims[axis] != SHAPE_UNKNOWN;
    return valid ? NULL : INVALID("dense_shapes has %s, but only a first dimension may be unknown", SHAPE_TEXT(shape));
}

gdbg_status *feature_expect_dtype(enum dtype dtype) {
    if (dtype == DT_STRING || dtype == DT_FLOAT32 || dtype == DT_INT64) return NULL;
    return INVALID("a feature may be string, float32 or int64, but not %s", dtype_name(dtype));
}

gdbg_status *example_layout_check(const struct port *outputs, const struct example_layout *layout) {
    for (int i = 0; i < layout->counts.dense; i++) TRY(check_dense_shape(&layout->dense_shapes[i]));
    for (int key = 0; key < feature_total(layout->counts); key++)
        TRY(feature_expect_dtype(outputs[example_values_slot(layout->counts, key)].dtype));
    return NULL;
}

gdbg_status *keys_from_attr(const struct node *node, const char *name, int count, struct bytes **keys) {
    const struct attr *given = attr_list(node, name, ATTR_STRING);
    if (given->count != count) return INVALID("%s has %d keys, but there are %d types", name, given->count, count);
    for (int i = 0; i < count; i++) *(*keys)++ = given->strings[i];
    return NULL;
}

gdbg_status *keys_from_scalars(const struct kernel_call *call, int first, int count, struct bytes **keys) {
    for (int i = 0; i < count; i++) TRY(scalar_string(call, first + i, (*keys)++));
    return NULL;
}

gdbg_status *keys_from_vectors(const struct kernel_call *call, int first, struct feature_counts counts,
                               struct bytes **keys) {
    const int by_kind[] = {counts.sparse, counts.dense, counts.ragged};
    for (int kind = 0; kind < 3; kind++) {
        const gdbg_tensor *given = call->in[first + kind];
        if (given->count != (size_t)by_kind[kind]) TRY(kernel_expect_shape(call, first + kind, SHAPE(by_kind[kind])));
        memory_copy(*keys, given->data, tensor_size(given));
        *keys += given->count;
    }
    return NULL;
}

gdbg_status *example_prefix(const struct example_batch *batch, size_t row, gdbg_status *status) {
    if (batch->names) return status_prefix(status, "example '%.*s'", BYTES_ARGS(tensor_strings(batch->names)[row]));
    return status_prefix(status, "example %zu", row);
}

gdbg_status *feature_expect(struct bytes key, const struct feature *feature, enum dtype dtype) {
    if (feature->dtype == DT_INVALID || feature->dtype == dtype) return NULL;
    return INVALID("the feature '%.*s' is %s, not %s", BYTES_ARGS(key), dtype_name(feature->dtype), dtype_name(dtype));
}

static gdbg_status *find_features(struct parse *parse) {
    int keys = feature_total(parse->counts);
    struct feature *found = NULL, **by_key = NULL; // keys of one name share a feature
    TRY(SCRATCH(parse->call, found, keys));
    TRY(SCRATCH(parse->call, by_key, keys));
    TRY(SCRATCH(parse->call, parse->features, parse->rows * (size_t)keys));
    SCOPED(strmap) wanted = {0};
    for (int key = 0; key < keys; key++) {
        by_key[key] = strmap_get(&wanted, parse->batch->keys[key]);
        if (!by_key[key]) TRY(strmap_put(&wanted, parse->batch->keys[key], by_key[key] = &found[key]));
    }
    for (size_t row = 0; row < parse->rows; row++) {
        memory_clear(found, (size_t)keys * sizeof *found);
        TRY(example_prefix(parse->batch, row, example_find_features(tensor_strings(parse->call->in[0])[row], &wanted)));
        for (int key = 0; key < keys; key++) {
            enum dtype dtype = parse->call->out_ports[example_values_slot(parse->counts, key)].dtype;
            TRY(example_prefix(parse->batch, row, feature_expect(parse->batch->keys[key], by_key[key], dtype)));
            parse->features[(size_t)key * parse->rows + row] = *by_key[key];
        }
    }
    return NULL;
}

static const struct feature *column_of(const struct parse *parse, int key) {
    return parse->features + (size_t)key * parse->rows;
}

static size_t longest_list(const struct parse *parse, int key) {
    size_t longest = 0;
    for (size_t row = 0; row < parse->rows; row++) longest = MAX(longest, column_of(parse, key)[row].count);
    return longest;
}

// Sparse and ragged features.

static gdbg_status *output_values(const struct parse *parse, int key, size_t *count) {
    const struct feature *column = column_of(parse, key);
    int slot = example_values_slot(parse->counts, key);
    *count = 0;
    for (size_t row = 0; row < parse->rows; row++) *count += column[row].count;
    TRY(kernel_output(parse->call, slot, SHAPE((int64_t)*count)));
    char *to = parse->call->out[slot]->data;
    for (size_t row = 0; row < parse->rows; row++) {
        feature_read(&column[row], to);
        to += column[row].count * dtype_size(column[row].dtype);
    }
    return NULL;
}

static gdbg_status *output_sparse(const struct parse *parse, int key) {
    size_t count = 0;
    TRY(output_values(parse, key, &count));
    int rank = 1 + parse->batch->batched;
    TRY(kernel_output(parse->call, key, SHAPE((int64_t)count, rank)));
    int64_t *index = parse->call->out[key]->data;
    for (size_t row = 0; row < parse->rows; row++) {
        for (size_t i = 0; i < column_of(parse, key)[row].count; i++) {
            if (parse->batch->batched) *index++ = (int64_t)row;
            *index++ = (int64_t)i;
        }
    }
    const int64_t shape[] = {(int64_t)parse->rows, (int64_t)longest_list(parse, key)};
    return kernel_output_from(parse->call, 2 * parse->counts.sparse + key, SHAPE(rank), shape + !parse->batch->batched);
}

static gdbg_status *output_ragged(const struct parse *parse, int key) {
    size_t count = 0;
    TRY(output_values(parse, key, &count));
    int64_t *splits = NULL;
    TRY(SCRATCH_ZEROED(parse->call, splits, parse->rows + 1));
    for (size_t row = 0; row < parse->rows; row++)
        splits[row + 1] = splits[row] + (int64_t)column_of(parse, key)[row].count;
    int slot = example_values_slot(parse->counts, key) + parse->counts.ragged;
    const struct shape *shape = parse->batch->batched      ? SHAPE((int64_t)parse->rows + 1)
                                : parse->batch->is_context ? SCALAR_SHAPE
                                                           : SHAPE(0);
    return kernel_output_ints(parse->call, slot, shape, splits);
}

// Dense features.

struct dense {
    struct bytes key;
    const gdbg_tensor *fallback;
    struct shape shape; // of one example's value
    bool padded;        // the first dimension varies
    size_t step;        // a list's length is this, or if padded a multiple of it
};

static gdbg_status *describe_dense(const struct parse *parse, int key, struct dense *out) {
    int index = key - parse->counts.sparse;
    const struct shape *declared = &parse->batch->layout->dense_shapes[index];
    const gdbg_tensor *fallback = parse->batch->defaults[index];
    *out = (struct dense){parse->batch->keys[key], fallback, *declared,
                          declared->rank && declared->dims[0] == SHAPE_UNKNOWN};
    if (out->padded) out->shape.dims[0] = 1;
    TRY(shape_count(&out->shape, &out->step));
    if (out->padded) out->shape.dims[0] = out->step ? (int64_t)(longest_list(parse, key) / out->step) : 0;
    if (out->padded ? fallback->count == 1 : fallback->count == 0 || shape_equal(&fallback->shape, declared))
        return NULL;
    return INVALID("the default of the feature '%.*s' has shape %s, but must %s %s", BYTES_ARGS(out->key),
                   SHAPE_TEXT(&fallback->shape), out->padded ? "be one element, to pad" : "be empty or",
                   SHAPE_TEXT(declared));
}

static gdbg_status *check_dense(const struct dense *dense, const struct feature *feature) {
    if (feature->dtype == DT_INVALID) {
        if (dense->fallback->count) return NULL;
        return INVALID("the feature '%.*s' is missing, and has no default", BYTES_ARGS(dense->key));
    }
    if (dense->padded && dense->step ? feature->count % dense->step == 0 : feature->count == dense->step) return NULL;
    return INVALID("the feature '%.*s' has %zu values, but needs %s%zu", BYTES_ARGS(dense->key), feature->count,
                   dense->padded ? "a multiple of " : "", dense->step);
}

static gdbg_status *output_dense(const struct parse *parse, int key) {
    struct dense dense;
    TRY(describe_dense(parse, key, &dense));
    const struct feature *column = column_of(parse, key);
    for (size_t row = 0; row < parse->rows; row++)
        TRY(example_prefix(parse->batch, row, check_dense(&dense, &column[row])));
    struct shape shape = {parse->batch->batched, {(int64_t)parse->rows}};
    TRY(shape_append_span(&shape, &dense.shape, 0, dense.shape.rank));
    int slot = example_values_slot(parse->counts, key);
    TRY(kernel_output(parse->call, slot, &shape));
    size_t width = shape_span(&dense.shape, 0, dense.shape.rank), size = dtype_size(dense.fallback->dtype);
    char *to = parse->call->out[slot]->data;
    for (size_t row = 0; row < parse->rows; row++, to += width * size) {
        feature_read(&column[row], to);
        for (size_t i = column[row].count; i < width; i++) {
            memcpy(to + i * size, (const char *)dense.fallback->data + (dense.padded ? 0 : i * size), size);
        }
    }
    return NULL;
}

gdbg_status *example_parse(struct kernel_call *call, const struct example_batch *batch) {
    struct parse parse = {call, batch, batch->layout->counts, call->in[0]->count};
    TRY(find_features(&parse));
    int key = 0;
    for (; key < parse.counts.sparse; key++) TRY(output_sparse(&parse, key));
    for (; key < parse.counts.sparse + parse.counts.dense; key++) TRY(output_dense(&parse, key));
    for (; key < feature_total(parse.counts); key++) TRY(output_ragged(&parse, key));
    return NULL;
}

// The ops

enum { PARSE_V1, PARSE_V2, PARSE_SINGLE };

struct example_params {
    struct example_layout layout;
    struct bytes *keys; // of ParseSingleExample
};

static gdbg_status *example_prepare(struct kernel_setup *setup) {
    const struct node *node = setup->node;
    int variant = setup->def->variant;
    const struct attr *shapes = attr_list(node, "dense_shapes", ATTR_SHAPE);
    struct feature_counts counts = {attr_list(node, "sparse_types", ATTR_TYPE)->count,
                                    attr_list(node, "Tdense", ATTR_TYPE)->count,
                                    variant == PARSE_V2 ? attr_list(node, "ragged_value_types", ATTR_TYPE)->count : 0};
    struct example_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    params->layout = (struct example_layout){counts, shapes->shapes};
    if (attr_int(node, variant == PARSE_V1 ? "Nsparse" : "num_sparse") != counts.sparse ||
        (variant == PARSE_V1 && attr_int(node, "Ndense") != counts.dense) || shapes->count != counts.dense ||
        node->output_count != 3 * counts.sparse + counts.dense + 2 * counts.ragged) {
        return INVALID("its attributes disagree on how many features there are");
    }
    TRY(example_layout_check(node->outputs, &params->layout));
    if (variant != PARSE_SINGLE) return NULL;
    TRY(ARENA_NEW(setup->arena, params->keys, feature_total(counts)));
    struct bytes *next = params->keys;
    TRY(keys_from_attr(node, "sparse_keys", counts.sparse, &next));
    return keys_from_attr(node, "dense_keys", counts.dense, &next);
}

static gdbg_status *example_compute(struct kernel_call *call) {
    const struct example_params *params = call->params;
    struct feature_counts counts = params->layout.counts;
    int variant = call->def->variant;
    struct example_batch batch = {&params->layout, params->keys, call->in + call->in_count - counts.dense};
    batch.batched = variant == PARSE_V1 || (variant == PARSE_V2 && call->in[0]->shape.rank > 0);
    TRY(kernel_expect_rank(call, 0, batch.batched));
    if (variant == PARSE_SINGLE) return example_parse(call, &batch);
    if (call->in[1]->count) {
        TRY(kernel_expect_same_shape(call, 1, 0));
        batch.names = call->in[1];
    }
    struct bytes *keys = NULL;
    TRY(SCRATCH(call, keys, feature_total(counts)));
    batch.keys = keys;
    TRY(variant == PARSE_V1 ? keys_from_scalars(call, 2, feature_total(counts), &keys)
                            : keys_from_vectors(call, 2, counts, &keys));
    return example_parse(call, &batch);
}

// For a node whose outputs are not the features.

static struct port *add_ports(struct port *ports, const struct attr *dtypes) {
    for (int i = 0; i < dtypes->count; i++) ports[i] = (struct port){(enum dtype)dtypes->ints[i]};
    return ports + dtypes->count;
}

static gdbg_status *describe_features(const struct node *node, struct arena *arena, struct example_layout *layout,
                                      struct bytes **keys, struct port **out) {
    static const char *const key_attrs[] = {"sparse_keys", "dense_keys", "ragged_keys"};
    const struct attr *sparse = attr_list(node, "sparse_types", ATTR_TYPE),
                      *dense = attr_list(node, "Tdense", ATTR_TYPE);
    const struct attr *ragged = attr_list(node, "ragged_value_types", ATTR_TYPE);
    const struct attr *splits = attr_list(node, "ragged_split_types", ATTR_TYPE);
    const struct attr *shapes = attr_list(node, "dense_shapes", ATTR_SHAPE);
    const int counts[] = {sparse->count, dense->count, ragged->count};
    *layout = (struct example_layout){{counts[0], counts[1], counts[2]}, shapes->shapes};
    if (shapes->count != dense->count || splits->count != ragged->count)
        return INVALID("its attributes disagree on how many features there are");
    TRY(ARENA_NEW(arena, *keys, feature_total(layout->counts)));
    struct bytes *next = *keys;
    for (size_t kind = 0; kind < ARRAY_SIZE(counts); kind++)
        TRY(keys_from_attr(node, key_attrs[kind], counts[kind], &next));
    TRY(ARENA_NEW(arena, *out, 3 * sparse->count + dense->count + 2 * ragged->count));
    for (int i = 0; i < 3 * sparse->count; i++) (*out)[i].dtype = DT_INT64;
    add_ports(add_ports(add_ports(add_ports(*out + sparse->count, sparse) + sparse->count, dense), ragged), splits);
    return example_layout_check(*out, layout);
}

gdbg_status *examples_parse(const struct kernel_call *call, const struct node *node, gdbg_tensor *examples,
                            gdbg_tensor *const *defaults, struct feature_counts *counts, struct bytes **keys,
                            struct tensor_vector *outputs) {
    struct port *ports = NULL;
    struct example_layout layout;
    TRY(describe_features(node, call->scratch, &layout, keys, &ports));
    *counts = layout.counts;
    int count = 3 * counts->sparse + counts->dense + 2 * counts->ragged;
    TRY(tensor_vector_resize(outputs, (size_t)count));
    struct kernel_call inner = {.scratch = call->scratch,
                                .in = &examples,
                                .out = outputs->items,
                                .out_ports = ports,
                                .in_count = 1,
                                .out_count = count};
    TRY(example_parse(&inner, &(struct example_batch){&layout, *keys, defaults, .batched = true}));
    for (int i = 0; i < count; i++) TRY(tensor_seal(outputs->items[i]));
    return NULL;
}

const struct kernel_def example_kernels[] = {
    {"ParseExample", DT_ANY, example_compute, example_prepare, .variant = PARSE_V1},
    {"ParseExampleV2", DT_ANY, example_compute, example_prepare, .variant = PARSE_V2},
    {"ParseSingleExample", DT_ANY, example_compute, example_prepare, .variant = PARSE_SINGLE},
    {0},
};
