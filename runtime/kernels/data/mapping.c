// The stages that call a function for each element.
#include "runtime/kernels/data/stages.h"

// Unless a stage promises as many elements as it gets, its function may end the data early.
static bool may_end(const struct dataset *dataset) { return !attr_bool(dataset->node, "preserve_cardinality"); }

static gdbg_status *map_set_up(struct dataset *dataset) {
    dataset->settings.may_end = may_end(dataset);
    if (!may_end(dataset)) dataset->cardinality = input_cardinality(dataset);
    return NULL;
}

static gdbg_status *map_next(struct pull *pull, struct cursor *cursor, struct data_element **out) {
    TRY(pull_hold_input(pull, cursor));
    struct stage_call call = {
        .element = pull->level->element, .may_end = cursor->dataset->settings.may_end, .is_parallel = true};
    return call.element ? pull_call(pull, cursor, call, out) : NULL;
}

// Gives the input's next element if the predicate holds for it. Sets `*ended` if there is none.
static gdbg_status *test_next(struct pull *pull, struct cursor *cursor, bool *ended, struct data_element **out) {
    struct level *level = pull->level;
    TRY(pull_hold_input(pull, cursor));
    *ended = !level->element;
    if (*ended) return NULL;
    AUTO(data_element) verdict = NULL;
    TRY(pull_call(pull, cursor, (struct stage_call){.element = level->element}, &verdict));
    TRY(stage_error(cursor, expect_scalar_result(verdict, DT_BOOL)));
    if (*(const uint8_t *)verdict->components[0]->data) *out = STEAL(level->element);
    level_clear(level);
    return NULL;
}

static gdbg_status *filter_next(struct pull *pull, struct cursor *cursor, struct data_element **out) {
    for (bool ended = false; !ended && !*out;) TRY(test_next(pull, cursor, &ended, out));
    return NULL;
}

static gdbg_status *take_while_next(struct pull *pull, struct cursor *cursor, struct data_element **out) {
    return test_next(pull, cursor, &(bool){false}, out);
}

// Calls the function with the state and the input's next element, and keeps its results, which begin with the new
// state, as the cursor's element. Sets `*ended` if there is none.
static gdbg_status *fold_next(struct pull *pull, struct cursor *cursor, bool *ended) {
    struct stage_call call = {.state = dataset_values(cursor->dataset, "initial_state"),
                              .may_end = cursor->dataset->settings.may_end};
    if (cursor->at.element) call.state.items = cursor->at.element->components;
    if (cursor->at.element) call.earlier = cursor->at.element->lineage;
    TRY(pull_hold_input(pull, cursor));
    call.element = pull->level->element;
    AUTO(data_element) results = NULL;
    if (call.element) TRY(pull_call(pull, cursor, call, &results));
    level_clear(pull->level);
    *ended = !results;
    if (*ended) return NULL;
    if (results->count < call.state.count) {
        return stage_error(cursor, INVALID("its function has %d results, but the state alone has %d", results->count,
                                           call.state.count));
    }
    data_element_release(cursor->at.element);
    cursor->at.element = STEAL(results);
    return NULL;
}

static gdbg_status *scan_next(struct pull *pull, struct cursor *cursor, struct data_element **out) {
    bool ended = false;
    TRY(fold_next(pull, cursor, &ended));
    if (ended) return NULL;
    const struct data_element *results = cursor->at.element;
    int state = (int)results->lineage->number;
    return data_element_of(results->components + state, results->count - state, lineage_retain(results->lineage), out);
}

static gdbg_status *reduce_next(struct pull *pull, struct cursor *cursor, struct data_element **out) {
    for (bool ended = false; !ended;) TRY(fold_next(pull, cursor, &ended));
    const struct data_element *results = cursor->at.element;
    if (results) return data_element_of(results->components, results->count, state_lineage(results->lineage), out);
    struct tensor_span state = dataset_values(cursor->dataset, "initial_state");
    return data_element_of(state.items, state.count,
                           lineage_from(LINEAGE_COMPONENT, cursor->dataset->node, 1, cursor->dataset->origin), out);
}

const struct data_stage map_stage = {"map", map_set_up, map_next};
const struct data_stage reduce_stage = {"reduce", NULL, reduce_next};
static const struct data_stage filter_stage = {"filter", NULL, filter_next};
static const struct data_stage take_while_stage = {"take_while", NULL, take_while_next};
static const struct data_stage scan_stage = {"scan", map_set_up, scan_next};

const struct kernel_def data_mapping_kernels[] = {
    {DATASET_ROW("MapDataset", &map_stage)},
    {DATASET_ROW("ParallelMapDataset", &map_stage)},
    {DATASET_ROW("ParallelMapDatasetV2", &map_stage)},
    {DATASET_ROW("MapAndBatchDataset", &map_stage, &batch_stage)},
    {DATASET_ROW("ExperimentalMapAndBatchDataset", &map_stage, &batch_stage)},
    {DATASET_ROW("FilterDataset", &filter_stage)},
    {DATASET_ROW("ParallelFilterDataset", &filter_stage)},
    {DATASET_ROW("TakeWhileDataset", &take_while_stage)},
    {DATASET_ROW("ScanDataset", &scan_stage)},
    {DATASET_ROW("ExperimentalScanDataset", &scan_stage)},
    {0},
};
