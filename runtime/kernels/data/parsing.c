// The stage that parses batches of Examples. Its components are the features in the order of their keys.
#include "runtime/kernels/data/cursor.h"

#include "runtime/kernels/containers/packed.h"
#include "runtime/kernels/io/example.h"

// The component for the feature with that number, among the outputs of ParseExampleV2.
static gdbg_status *pack_feature(const struct feature_counts *counts, int key, gdbg_tensor *const *outputs,
                                 gdbg_tensor **out) {
    gdbg_tensor *const *values = outputs + example_values_slot(*counts, key);
    if (key < counts->sparse)
        return pack_tensors(SHAPE(3), (gdbg_tensor *[]){outputs[key], *values, values[counts->sparse]}, 1, out);
    if (key >= counts->sparse + counts->dense)
        return pack_tensors(SCALAR_SHAPE, (gdbg_tensor *[]){values[counts->ragged], *values}, 2, out);
    *out = tensor_retain(*values);
    return NULL;
}

static gdbg_status *parse(struct pull *pull, const struct dataset *dataset, const struct data_element *input,
                          struct data_element **out) {
    if (input->count != 1 || input->components[0]->dtype != DT_STRING)
        return INVALID("each element must be one tensor of strings");
    struct feature_counts counts;
    struct bytes *keys = NULL;
    SCOPED(tensor_vector) outputs = {0};
    TRY(examples_parse(pull->call, dataset->node, input->components[0], dataset_values(dataset, "dense_defaults").items,
                       &counts, &keys, &outputs));
    int count = counts.sparse + counts.dense + counts.ragged;
    AUTO(data_element) element = NULL;
    TRY(data_element_new(count, lineage_from(LINEAGE_PARSED, dataset->node, 0, input->lineage), &element));
    for (int key = 0; key < count; key++) {
        int place = 0;
        for (int other = 0; other < count; other++) {
            int order = bytes_compare(keys[other], keys[key]);
            if (order == 0 && other != key) return INVALID("it has the key '%s' twice", keys[key].data);
            place += order < 0;
        }
        TRY(pack_feature(&counts, key, outputs.items, &element->components[place]));
    }
    *out = STEAL(element);
    return NULL;
}

static gdbg_status *parse_next(struct pull *pull, struct cursor *cursor, struct data_element **out) {
    AUTO(data_element) input = NULL;
    TRY(pull_must_be_real(pull));
    TRY(pull_input(pull, cursor, 0, &input));
    if (!input) return NULL;
    gdbg_status *error = stage_error(cursor, parse(pull, cursor->dataset, input, out));
    arena_reset(pull->call->scratch);
    return lineage_explain(input->lineage, error);
}

static gdbg_status *parse_set_up(struct dataset *dataset) {
    dataset->cardinality = input_cardinality(dataset);
    return NULL;
}

static const struct data_stage parse_stage = {"parse_example_dataset", parse_set_up, parse_next};

const struct kernel_def data_parsing_kernels[] = {
    {DATASET_ROW("ParseExampleDataset", &parse_stage)},
    {DATASET_ROW("ParseExampleDatasetV2", &parse_stage)},
    {DATASET_ROW("ExperimentalParseExampleDataset", &parse_stage)},
    {0},
};
