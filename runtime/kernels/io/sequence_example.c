// The ParseSequenceExample family. After the outputs for the context come those for the feature lists: sparse indices,
// sparse values, sparse shapes, dense values, dense lengths, ragged values, ragged outer splits and ragged inner
// splits.
#include "runtime/kernels/io/example.h"
#include "runtime/kernels/strings/string_tools.h"

enum { KEYS_IN_ATTRS, KEYS_IN_VECTORS, KEYS_IN_SCALARS }; // a row's `variant`; the last has no dense lengths

struct sequence_params {
    struct example_layout context;
    struct feature_counts lists;
    const struct shape *step_shapes; // of the dense lists
    int first_slot, ragged_slot;     // of the lists' outputs
    struct bytes *keys;              // of the context and then of the lists, if they are attributes
    const struct attr *optional;     // likewise, the dense lists that may be missing
};

static int type_count(const struct node *node, const char *name) { return attr_list(node, name, ATTR_TYPE)->count; }

static int values_slot(const struct sequence_params *params, int list) {
    struct feature_counts counts = params->lists;
    if (list >= counts.sparse + counts.dense) return params->ragged_slot + list - counts.sparse - counts.dense;
    return params->first_slot + (list < counts.sparse ? 1 : 2) * counts.sparse + list;
}

static gdbg_status *prepare_keys(struct kernel_setup *setup, struct sequence_params *params) {
    const struct node *node = setup->node;
    TRY(ARENA_NEW(setup->arena, params->keys, feature_total(params->context.counts) + feature_total(params->lists)));
    struct bytes *next = params->keys;
    params->optional = attr_list(node, "feature_list_dense_missing_assumed_empty", ATTR_STRING);
    TRY(keys_from_attr(node, "context_sparse_keys", params->context.counts.sparse, &next));
    TRY(keys_from_attr(node, "context_dense_keys", params->context.counts.dense, &next));
    TRY(keys_from_attr(node, "feature_list_sparse_keys", params->lists.sparse, &next));
    return keys_from_attr(node, "feature_list_dense_keys", params->lists.dense, &next);
}

static gdbg_status *sequence_prepare(struct kernel_setup *setup) {
    const struct node *node = setup->node;
    int variant = setup->def->variant;
    struct sequence_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    bool has_ragged = variant == KEYS_IN_VECTORS;
    struct feature_counts context = {type_count(node, "context_sparse_types"), type_count(node, "Tcontext_dense"),
                                     has_ragged ? type_count(node, "context_ragged_value_types") : 0};
    struct feature_counts lists = {type_count(node, "feature_list_sparse_types"),
                                   type_count(node, "feature_list_dense_types"),
                                   has_ragged ? type_count(node, "feature_list_ragged_value_types") : 0};
    const struct attr *context_shapes = attr_list(node, "context_dense_shapes", ATTR_SHAPE);
    const struct attr *step_shapes = attr_list(node, "feature_list_dense_shapes", ATTR_SHAPE);
    *params = (struct sequence_params){{context, context_shapes->shapes},
                                       lists,
                                       step_shapes->shapes,
                                       3 * context.sparse + context.dense + 2 * context.ragged};
    params->ragged_slot = params->first_slot + 3 * lists.sparse + (variant == KEYS_IN_SCALARS ? 1 : 2) * lists.dense;
    if (attr_int(node, "Ncontext_sparse") != context.sparse || attr_int(node, "Nfeature_list_sparse") != lists.sparse ||
        attr_int(node, "Nfeature_list_dense") != lists.dense || context_shapes->count != context.dense ||
        step_shapes->count != lists.dense || node->output_count != params->ragged_slot + 3 * lists.ragged ||
        (has_ragged ? type_count(node, "context_ragged_split_types") != context.ragged
                    : attr_int(node, "Ncontext_dense") != context.dense)) {
        return INVALID("its attributes disagree on how many features there are");
    }
    TRY(example_layout_check(node->outputs, &params->context));
    for (int i = 0; i < feature_total(lists); i++)
        TRY(feature_expect_dtype(node->outputs[values_slot(params, i)].dtype));
    for (int i = 0; i < lists.dense; i++) {
        if (!shape_is_known(&step_shapes->shapes[i]))
            return INVALID("feature_list_dense_shapes has %s, which is not fully known",
                           SHAPE_TEXT(&step_shapes->shapes[i]));
    }
    return variant == KEYS_IN_ATTRS ? prepare_keys(setup, params) : NULL;
}

// One list, in all the examples.
struct sequence_column {
    struct kernel_call *call;
    const struct example_batch *batch;
    struct bytes key;
    int slot; // of its values
    size_t rows;
    feature_list steps; // of all rows
    int64_t *starts;    // of each row's steps, and then their end
    int64_t longest, value_count;
};

static void sequence_column_free(struct sequence_column *column) { free(column->steps.items); }

static gdbg_status *read_row(struct sequence_column *column, size_t row, bool required) {
    bool found = false;
    TRY(example_find_list(tensor_strings(column->call->in[0])[row], column->key, &column->steps, &found));
    if (required && !found) return INVALID("the feature list '%.*s' is missing", BYTES_ARGS(column->key));
    column->starts[row + 1] = (int64_t)column->steps.count;
    column->longest = MAX(column->longest, column->starts[row + 1] - column->starts[row]);
    for (size_t i = (size_t)column->starts[row]; i < column->steps.count; i++) {
        TRY(feature_expect(column->key, &column->steps.items[i], column->call->out_ports[column->slot].dtype));
        column->value_count += (int64_t)column->steps.items[i].count;
    }
    return NULL;
}

static gdbg_status *output_flat_values(const struct sequence_column *column) {
    TRY(kernel_output(column->call, column->slot, SHAPE(column->value_count)));
    for (size_t i = 0, at = 0; i < column->steps.count; at += column->steps.items[i++].count)
        feature_read(&column->steps.items[i], tensor_element(column->call->out[column->slot], at));
    return NULL;
}

// `step` is how far the slots of the indices and of the shape are from that of the values.
static gdbg_status *output_sparse(const struct sequence_column *column, int step) {
    int skipped = !column->batch->batched, rank = 3 - skipped;
    int64_t shape[] = {(int64_t)column->rows, column->longest, 0};
    TRY(output_flat_values(column));
    TRY(kernel_output(column->call, column->slot - step, SHAPE(column->value_count, rank)));
    int64_t *index = column->call->out[column->slot - step]->data;
    for (int64_t row = 0; row < shape[0]; row++) {
        for (int64_t at = column->starts[row]; at < column->starts[row + 1]; at++) {
            int64_t count = (int64_t)column->steps.items[at].count;
            shape[2] = MAX(shape[2], count);
            for (int64_t i = 0; i < count; i++, index += rank)
                memcpy(index, (int64_t[]){row, at - column->starts[row], i} + skipped, (size_t)rank * sizeof *index);
        }
    }
    return kernel_output_from(column->call, column->slot + step, SHAPE(rank), shape + skipped);
}

// Shorter lists are padded with zeros. `lengths_slot` is negative if there is none.
static gdbg_status *output_dense(const struct sequence_column *column, const struct shape *step_shape,
                                 int lengths_slot) {
    struct kernel_call *call = column->call;
    struct shape outer = {column->batch->batched, {(int64_t)column->rows}}, shape = outer;
    TRY(shape_append(&shape, column->longest));
    TRY(shape_append_span(&shape, step_shape, 0, step_shape->rank));
    TRY(kernel_output_zeros(call, column->slot, &shape));
    if (lengths_slot >= 0) TRY(kernel_output(call, lengths_slot, &outer));
    size_t width = shape_span(step_shape, 0, step_shape->rank);
    for (size_t row = 0; row < column->rows; row++) {
        const int64_t length = column->starts[row + 1] - column->starts[row];
        if (lengths_slot >= 0) ((int64_t *)call->out[lengths_slot]->data)[row] = length;
        for (size_t i = 0; i < (size_t)length; i++) {
            const struct feature *step = &column->steps.items[(size_t)column->starts[row] + i];
            if (step->count != width) {
                return example_prefix(column->batch, row,
                                      INVALID("step %zu of the feature list '%.*s' has %zu values, but needs %zu", i,
                                              BYTES_ARGS(column->key), step->count, width));
            }
            feature_read(step, tensor_element(call->out[column->slot], (row * (size_t)column->longest + i) * width));
        }
    }
    return NULL;
}

static gdbg_status *output_ragged(const struct sequence_column *column, int step) {
    int64_t *inner = NULL;
    TRY(output_flat_values(column));
    TRY(SCRATCH_ZEROED(column->call, inner, column->steps.count + 1));
    for (size_t i = 0; i < column->steps.count; i++) inner[i + 1] = inner[i] + (int64_t)column->steps.items[i].count;
    const struct shape *outer = column->batch->batched ? SHAPE((int64_t)column->rows + 1) : SCALAR_SHAPE;
    TRY(kernel_output_ints(column->call, column->slot + step, outer, column->starts));
    return kernel_output_ints(column->call, column->slot + 2 * step, SHAPE((int64_t)column->steps.count + 1), inner);
}

enum { OPTIONAL_KEYS_INPUT = 1, OPTIONAL_FLAGS_INPUT = 8 };

static bool may_be_missing(const struct kernel_call *call, int dense, struct bytes key) {
    const struct attr *optional = ((const struct sequence_params *)call->params)->optional;
    if (call->def->variant == KEYS_IN_VECTORS) return ((const bool *)call->in[OPTIONAL_FLAGS_INPUT]->data)[dense];
    const struct bytes *keys = optional ? optional->strings : tensor_strings(call->in[OPTIONAL_KEYS_INPUT]);
    size_t count = optional ? (size_t)optional->count : call->in[OPTIONAL_KEYS_INPUT]->count;
    while (count && !bytes_equal(keys[count - 1], key)) count--;
    return count != 0;
}

static gdbg_status *output_list(struct kernel_call *call, const struct example_batch *batch, int list) {
    const struct sequence_params *params = call->params;
    SCOPED(sequence_column) column = {call, batch, batch->keys[feature_total(params->context.counts) + list],
                                      values_slot(params, list), call->in[0]->count};
    int dense = list - params->lists.sparse;
    bool is_dense = dense >= 0 && dense < params->lists.dense;
    bool required = is_dense && !may_be_missing(call, dense, column.key);
    TRY(SCRATCH_ZEROED(call, column.starts, column.rows + 1));
    for (size_t row = 0; row < column.rows; row++) TRY(example_prefix(batch, row, read_row(&column, row, required)));
    if (!is_dense)
        return dense < 0 ? output_sparse(&column, params->lists.sparse) : output_ragged(&column, params->lists.ragged);
    return output_dense(&column, &params->step_shapes[dense],
                        call->def->variant == KEYS_IN_SCALARS ? -1 : column.slot + params->lists.dense);
}

static gdbg_status *gather_keys(struct kernel_call *call, struct example_batch *batch) {
    const struct sequence_params *params = call->params;
    int count = feature_total(params->context.counts) + feature_total(params->lists);
    struct bytes *keys = NULL;
    TRY(SCRATCH(call, keys, count));
    batch->keys = keys;
    if (call->def->variant == KEYS_IN_SCALARS) return keys_from_scalars(call, 2, count, &keys);
    if (call->in[OPTIONAL_FLAGS_INPUT]->count != (size_t)params->lists.dense)
        TRY(kernel_expect_shape(call, OPTIONAL_FLAGS_INPUT, SHAPE(params->lists.dense)));
    TRY(keys_from_vectors(call, 2, params->context.counts, &keys));
    return keys_from_vectors(call, 5, params->lists, &keys);
}

static gdbg_status *sequence_compute(struct kernel_call *call) {
    const struct sequence_params *params = call->params;
    int variant = call->def->variant, names = variant == KEYS_IN_SCALARS ? call->in_count - 1 : 1;
    int defaults = call->in_count - (variant == KEYS_IN_SCALARS) - params->context.counts.dense;
    struct example_batch batch = {&params->context, params->keys, call->in + defaults, .is_context = true};
    batch.batched = variant == KEYS_IN_ATTRS || (variant == KEYS_IN_VECTORS && call->in[0]->shape.rank > 0);
    TRY(kernel_expect_rank(call, 0, batch.batched));
    if (call->in[names]->count) {
        TRY(kernel_expect_same_shape(call, names, 0));
        batch.names = call->in[names];
    }
    if (variant != KEYS_IN_ATTRS) TRY(gather_keys(call, &batch));
    TRY(example_parse(call, &batch));
    for (int list = 0; list < feature_total(params->lists); list++) TRY(output_list(call, &batch, list));
    return NULL;
}

const struct kernel_def sequence_example_kernels[] = {
    {"ParseSequenceExample", DT_ANY, sequence_compute, sequence_prepare, .variant = KEYS_IN_ATTRS},
    {"ParseSequenceExampleV2", DT_ANY, sequence_compute, sequence_prepare, .variant = KEYS_IN_VECTORS},
    {"ParseSingleSequenceExample", DT_ANY, sequence_compute, sequence_prepare, .variant = KEYS_IN_SCALARS},
    {0},
};
