// The ParseExample family. The three ops differ in where they keep their keys.
#include "runtime/kernels/io/example.h"

#include "runtime/kernels/io/feature.h"
#include "runtime/kernels/strings/string_tools.h"

enum { PARSE_V1, PARSE_V2, PARSE_SINGLE };

// One call's examples, and what was found in them.
struct parse {
    struct kernel_call *call;
    const struct example_params *params;
    const struct bytes *keys;
    size_t rows;
    bool batched;
    const gdbg_tensor *names; // of the examples; NULL if they have none
    struct feature *features; // by key, then by row
};

static int key_count(const struct example_params *params) { return params->sparse + params->dense + params->ragged; }

static gdbg_status *check_dense_shape(const struct shape *shape) {
    bool valid = shape->rank != SHAPE_UNKNOWN;
    for (int axis = 1; axis < shape->rank; axis++) valid &= shape->dims[axis] != SHAPE_UNKNOWN;
    return valid ? NULL : INVALID("dense_shapes has %s, but only a first dimension may be unknown", SHAPE_TEXT(shape));
}

static gdbg_status *check_features(const struct example_params *params, const struct port *outputs) {
    for (int i = 0; i < params->dense; i++) TRY(check_dense_shape(&params->dense_shapes[i]));
    for (int key = 0; key < key_count(params); key++) {
        enum dtype dtype = outputs[example_values_slot(params, key)].dtype;
        if (dtype != DT_STRING && dtype != DT_FLOAT32 && dtype != DT_INT64)
            return INVALID("a feature may be string, float32 or int64, but not %s", dtype_name(dtype));
    }
    return NULL;
}

static gdbg_status *prepare_keys(struct kernel_setup *setup, struct example_params *params) {
    const struct attr *sparse = attr_list(setup->node, "sparse_keys", ATTR_STRING);
    const struct attr *dense = attr_list(setup->node, "dense_keys", ATTR_STRING);
    if (sparse->count != params->sparse || dense->count != params->dense) {
        return INVALID("it has %d sparse and %d dense keys, but %d and %d types", sparse->count, dense->count,
                       params->sparse, params->dense);
    }
    struct bytes *keys = NULL;
    TRY(ARENA_NEW(setup->arena, keys, key_count(params)));
    memory_copy(keys, sparse->strings, (size_t)sparse->count * sizeof *keys);
    memory_copy(keys + sparse->count, dense->strings, (size_t)dense->count * sizeof *keys);
    params->keys = keys;
    return NULL;
}

static gdbg_status *example_prepare(struct kernel_setup *setup) {
    const struct node *node = setup->node;
    int variant = setup->def->variant;
    const struct attr *shapes = attr_list(node, "dense_shapes", ATTR_SHAPE);
    struct example_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    params->sparse = attr_list(node, "sparse_types", ATTR_TYPE)->count;
    params->dense = attr_list(node, "Tdense", ATTR_TYPE)->count;
    params->ragged = variant == PARSE_V2 ? attr_list(node, "ragged_value_types", ATTR_TYPE)->count : 0;
    params->dense_shapes = shapes->shapes;
    if (attr_int(node, variant == PARSE_V1 ? "Nsparse" : "num_sparse") != params->sparse ||
        (variant == PARSE_V1 && attr_int(node, "Ndense") != params->dense) || shapes->count != params->dense ||
        node->output_count != 3 * params->sparse + params->dense + 2 * params->ragged) {
        return INVALID("its attributes disagree on how many features there are");
    }
    TRY(check_features(params, node->outputs));
    return variant == PARSE_SINGLE ? prepare_keys(setup, params) : NULL;
}

// The keys that are inputs: scalars one by one, or a vector for each kind.
static gdbg_status *gather_keys(struct parse *parse) {
    struct kernel_call *call = parse->call;
    const struct example_params *params = parse->params;
    struct bytes *keys = NULL;
    TRY(SCRATCH(call, keys, key_count(params)));
    parse->keys = keys;
    if (call->def->variant == PARSE_V1) {
        for (int i = 0; i < key_count(params); i++) TRY(scalar_string(call, 2 + i, &keys[i]));
        return NULL;
    }
    const int counts[] = {params->sparse, params->dense, params->ragged};
    for (int kind = 0; kind < 3; kind++) {
        const gdbg_tensor *given = call->in[2 + kind];
        if (given->count != (size_t)counts[kind]) TRY(kernel_expect_shape(call, 2 + kind, SHAPE(counts[kind])));
        memory_copy(keys, given->data, tensor_size(given));
        keys += given->count;
    }
    return NULL;
}

static gdbg_status *in_example(const struct parse *parse, size_t row, gdbg_status *status) {
    if (parse->names) return status_prefix(status, "example '%.*s'", BYTES_ARGS(tensor_strings(parse->names)[row]));
    return status_prefix(status, "example %zu", row);
}

static gdbg_status *check_dtype(const struct parse *parse, int key, const struct feature *feature) {
    enum dtype dtype = parse->call->out_ports[example_values_slot(parse->params, key)].dtype;
    if (feature->dtype == DT_INVALID || feature->dtype == dtype) return NULL;
    return INVALID("the feature '%.*s' is %s, not %s", BYTES_ARGS(parse->keys[key]), dtype_name(feature->dtype),
                   dtype_name(dtype));
}

static gdbg_status *find_features(struct parse *parse) {
    int keys = key_count(parse->params);
    struct feature *found = NULL, **by_key = NULL; // keys of one name share a feature
    TRY(SCRATCH(parse->call, found, keys));
    TRY(SCRATCH(parse->call, by_key, keys));
    TRY(SCRATCH(parse->call, parse->features, parse->rows * (size_t)keys));
    SCOPED(strmap) wanted = {0};
    for (int key = 0; key < keys; key++) {
        by_key[key] = strmap_get(&wanted, parse->keys[key]);
        if (!by_key[key]) TRY(strmap_put(&wanted, parse->keys[key], by_key[key] = &found[key]));
    }
    for (size_t row = 0; row < parse->rows; row++) {
        memory_clear(found, (size_t)keys * sizeof *found);
        TRY(in_example(parse, row, example_find_features(tensor_strings(parse->call->in[0])[row], &wanted)));
        for (int key = 0; key < keys; key++) {
            TRY(in_example(parse, row, check_dtype(parse, key, by_key[key])));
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
    int slot = example_values_slot(parse->params, key);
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
    int rank = 1 + parse->batched;
    TRY(kernel_output(parse->call, key, SHAPE((int64_t)count, rank)));
    int64_t *index = parse->call->out[key]->data;
    for (size_t row = 0; row < parse->rows; row++) {
        for (size_t i = 0; i < column_of(parse, key)[row].count; i++) {
            if (parse->batched) *index++ = (int64_t)row;
            *index++ = (int64_t)i;
        }
    }
    const int64_t shape[] = {(int64_t)parse->rows, (int64_t)longest_list(parse, key)};
    return kernel_output_from(parse->call, 2 * parse->params->sparse + key, SHAPE(rank), shape + !parse->batched);
}

static gdbg_status *output_ragged(const struct parse *parse, int key) {
    size_t count = 0;
    TRY(output_values(parse, key, &count));
    int64_t *splits = NULL;
    TRY(SCRATCH_ZEROED(parse->call, splits, parse->rows + 1));
    for (size_t row = 0; row < parse->rows; row++)
        splits[row + 1] = splits[row] + (int64_t)column_of(parse, key)[row].count;
    int slot = example_values_slot(parse->params, key) + parse->params->ragged;
    return kernel_output_ints(parse->call, slot, SHAPE(parse->batched ? (int64_t)parse->rows + 1 : 0), splits);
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
    int index = key - parse->params->sparse;
    const struct shape *declared = &parse->params->dense_shapes[index];
    const gdbg_tensor *fallback = parse->call->in[parse->call->in_count - parse->params->dense + index];
    *out = (struct dense){parse->keys[key], fallback, *declared, declared->rank && declared->dims[0] == SHAPE_UNKNOWN};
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
    for (size_t row = 0; row < parse->rows; row++) TRY(in_example(parse, row, check_dense(&dense, &column[row])));
    struct shape shape = {parse->batched, {(int64_t)parse->rows}};
    TRY(shape_append_span(&shape, &dense.shape, 0, dense.shape.rank));
    int slot = example_values_slot(parse->params, key);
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

static gdbg_status *output_features(struct parse *parse) {
    const struct example_params *params = parse->params;
    TRY(find_features(parse));
    int key = 0;
    for (; key < params->sparse; key++) TRY(output_sparse(parse, key));
    for (; key < params->sparse + params->dense; key++) TRY(output_dense(parse, key));
    for (; key < key_count(params); key++) TRY(output_ragged(parse, key));
    return NULL;
}

static gdbg_status *example_compute(struct kernel_call *call) {
    const struct example_params *params = call->params;
    const gdbg_tensor *examples = call->in[0];
    int variant = call->def->variant;
    struct parse parse = {call, params, params->keys, examples->count};
    parse.batched = variant == PARSE_V1 || (variant == PARSE_V2 && examples->shape.rank > 0);
    TRY(kernel_expect_rank(call, 0, parse.batched));
    if (variant != PARSE_SINGLE) {
        if (call->in[1]->count) parse.names = call->in[1];
        if (parse.names) TRY(kernel_expect_same_shape(call, 1, 0));
        TRY(gather_keys(&parse));
    }
    return output_features(&parse);
}

// For a node whose outputs are not the features.

static struct port *add_ports(struct port *ports, const struct attr *dtypes) {
    for (int i = 0; i < dtypes->count; i++) ports[i] = (struct port){(enum dtype)dtypes->ints[i]};
    return ports + dtypes->count;
}

static gdbg_status *describe_features(const struct node *node, struct arena *arena, struct example_params *params,
                                      struct port **out) {
    static const char *const key_attrs[] = {"sparse_keys", "dense_keys", "ragged_keys"};
    const struct attr *sparse = attr_list(node, "sparse_types", ATTR_TYPE),
                      *dense = attr_list(node, "Tdense", ATTR_TYPE);
    const struct attr *ragged = attr_list(node, "ragged_value_types", ATTR_TYPE);
    const struct attr *splits = attr_list(node, "ragged_split_types", ATTR_TYPE);
    const struct attr *shapes = attr_list(node, "dense_shapes", ATTR_SHAPE);
    const int counts[] = {sparse->count, dense->count, ragged->count};
    *params = (struct example_params){counts[0], counts[1], counts[2], shapes->shapes};
    struct bytes *keys = NULL;
    TRY(ARENA_NEW(arena, keys, key_count(params)));
    params->keys = keys;
    for (size_t kind = 0; kind < ARRAY_SIZE(counts); keys += counts[kind++]) {
        const struct attr *given = attr_list(node, key_attrs[kind], ATTR_STRING);
        if (given->count != counts[kind] || shapes->count != dense->count || splits->count != ragged->count)
            return INVALID("its attributes disagree on how many features there are");
        memory_copy(keys, given->strings, (size_t)given->count * sizeof *keys);
    }
    TRY(ARENA_NEW(arena, *out, 3 * sparse->count + dense->count + 2 * ragged->count));
    for (int i = 0; i < 3 * sparse->count; i++) (*out)[i].dtype = DT_INT64;
    add_ports(add_ports(add_ports(add_ports(*out + sparse->count, sparse) + sparse->count, dense), ragged), splits);
    return check_features(params, *out);
}

gdbg_status *examples_parse(const struct kernel_call *call, const struct node *node, gdbg_tensor *examples,
                            gdbg_tensor *const *defaults, struct example_params *params,
                            struct tensor_vector *outputs) {
    struct port *ports = NULL;
    gdbg_tensor **inputs = NULL;
    TRY(describe_features(node, call->scratch, params, &ports));
    int count = 3 * params->sparse + params->dense + 2 * params->ragged;
    TRY(tensor_vector_resize(outputs, (size_t)count));
    TRY(SCRATCH(call, inputs, params->dense + 1));
    inputs[0] = examples;
    for (int i = 0; i < params->dense; i++) inputs[i + 1] = defaults[i];
    struct kernel_call inner = {.scratch = call->scratch,
                                .in = inputs,
                                .out = outputs->items,
                                .out_ports = ports,
                                .in_count = params->dense + 1,
                                .out_count = count};
    TRY(output_features(&(struct parse){&inner, params, params->keys, examples->count, .batched = true}));
    for (int i = 0; i < count; i++) TRY(tensor_seal(outputs->items[i]));
    return NULL;
}

const struct kernel_def example_kernels[] = {
    {"ParseExample", DT_ANY, example_compute, example_prepare, .variant = PARSE_V1},
    {"ParseExampleV2", DT_ANY, example_compute, example_prepare, .variant = PARSE_V2},
    {"ParseSingleExample", DT_ANY, example_compute, example_prepare, .variant = PARSE_SINGLE},
    {0},
};
