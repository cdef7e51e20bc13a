// The stages that take turns among several datasets.
#include "runtime/kernels/data/cursor.h"

#include "base/capacity.h"

#include <inttypes.h>

enum { AUTOTUNE = -1, LONGEST_CYCLE = 1 << 20 };

// As in TensorFlow, a cycle that is left to the machine follows from its CPUs.
static gdbg_status *interleave_set_up(struct dataset *dataset) {
    struct stage_settings *settings = &dataset->settings;
    int64_t cpus = capacity_cpus(), calls = cpus;
    settings->count = settings->step = 1;
    TRY(dataset_int(dataset, "cycle_length", AUTOTUNE, &settings->count));
    TRY(dataset_int(dataset, "block_length", 1, &settings->step));
    TRY(dataset_int(dataset, "num_parallel_calls", AUTOTUNE, &calls));
    if (settings->count == AUTOTUNE) settings->count = calls == AUTOTUNE ? CEIL_DIV(cpus, 2) : MIN(calls, cpus);
    if (settings->count > 0 && settings->count <= LONGEST_CYCLE) return NULL;
    return INVALID("cycle_length is %" PRId64 ", but must be from 1 to %d", settings->count, LONGEST_CYCLE);
}

// Rows and numbers that the function made mean nothing without the element that it was given.
static gdbg_status *place_within(const struct cursor *cursor, struct data_lineage *call,
                                 struct data_element **element) {
    const struct data_lineage *source = (*element)->lineage;
    while (source->part_count) source = source->parts[source->kind == LINEAGE_WITHIN];
    if (source->file || source->stage->graph != call->function) return NULL;
    struct data_lineage *lineage = lineage_new(LINEAGE_WITHIN, cursor->dataset->node, 0, 2);
    TRY(ALLOCATED(lineage));
    lineage->parts[0] = lineage_retain((*element)->lineage);
    lineage->parts[1] = lineage_retain(call);
    AUTO(data_element) inner = STEAL(*element);
    return data_element_of(inner->components, inner->count, lineage, element);
}

// The cursor's `index` is the slot whose turn it is, `taken` counts its block, and `count` the slots in use. Slot i has
// input i + 1, and place i of the shelf has the call that made it.

static void pass_turn(struct cursor *cursor) {
    cursor->at.index = (cursor->at.index + 1) % cursor->dataset->settings.count;
    cursor->at.taken = 0;
}

static gdbg_status *open_slot(struct pull *pull, struct cursor *cursor, size_t slot) {
    TRY(pull_hold_input(pull, cursor));
    if (!pull->level->element) {
        pass_turn(cursor);
        return NULL;
    }
    AUTO(data_element) results = NULL;
    TRY(pull_call(pull, cursor, (struct stage_call){.element = pull->level->element}, &results));
    level_clear(pull->level);
    TRY(shelf_put(&cursor->at.held, slot, results->lineage));
    TRY(pull_open_inner(pull, cursor, slot + 1, results, cursor->inputs.items[0]->gave_news));
    cursor->at.count++;
    return NULL;
}

static gdbg_status *interleave_next(struct pull *pull, struct cursor *cursor, struct data_element **out) {
    while (cursor->at.count || !cursor->inputs.items[0]->at.ended) {
        size_t slot = (size_t)cursor->at.index;
        if (slot + 1 >= cursor->inputs.count || !cursor->inputs.items[slot + 1]) {
            TRY(open_slot(pull, cursor, slot));
            continue;
        }
        AUTO(data_element) element = NULL;
        TRY(pull_input(pull, cursor, slot + 1, &element));
        if (!element || ++cursor->at.taken == cursor->dataset->settings.step) pass_turn(cursor);
        if (element) {
            TRY(place_within(cursor, shelf_at(&cursor->at.held, slot), &element));
            *out = STEAL(element);
            return NULL;
        }
        TRY(pull_open_inner(pull, cursor, slot + 1, NULL, false));
        cursor->at.count--;
    }
    return NULL;
}

static void interleave_describe(const struct cursor *cursor, struct text *out) {
    const struct stage_settings *settings = &cursor->dataset->settings;
    text_printf(out, "cycle of %" PRId64 ", blocks of %" PRId64, settings->count, settings->step);
}

// Input 0 says which of the others each element is to come from.

static gdbg_status *directed_set_up(struct dataset *dataset) {
    dataset->settings.may_end = attr_bool(dataset->node, "stop_on_empty_dataset");
    for (size_t i = 1; i < dataset->inputs.count; i++) {
        if (dataset->inputs.items[i]->cardinality == CARDINALITY_INFINITE) dataset->cardinality = CARDINALITY_INFINITE;
    }
    return NULL;
}

static gdbg_status *read_choice(const struct cursor *cursor, const struct data_element *choice, size_t *out) {
    if (choice->count != 1 || choice->components[0]->dtype != DT_INT64 || choice->components[0]->shape.rank)
        return INVALID("each choice must be one int64 scalar");
    int64_t index = *(const int64_t *)choice->components[0]->data;
    *out = (size_t)index + 1;
    if (index >= 0 && *out < cursor->inputs.count) return NULL;
    return INVALID("the choice is %" PRId64 ", but there are %zu datasets", index, cursor->inputs.count - 1);
}

// The cursor's `count` is of the inputs that have ended.
static gdbg_status *directed_next(struct pull *pull, struct cursor *cursor, struct data_element **out) {
    while (!*out && (size_t)cursor->at.count + 1 < cursor->inputs.count) {
        TRY(pull_hold_input(pull, cursor));
        if (!pull->level->element) return NULL;
        size_t input = 0;
        TRY(stage_error(cursor, read_choice(cursor, pull->level->element, &input)));
        bool had_ended = cursor->inputs.items[input]->at.ended;
        TRY(pull_input(pull, cursor, input, out));
        level_clear(pull->level);
        if (!*out && cursor->dataset->settings.may_end) return NULL;
        cursor->at.count += !*out && !had_ended;
    }
    return NULL;
}

static const struct data_stage flat_map_stage = {"flat_map", interleave_set_up, interleave_next};
static const struct data_stage interleave_stage = {"interleave", interleave_set_up, interleave_next,
                                                   .describe = interleave_describe};
static const struct data_stage directed_stage = {"choose_from_datasets", directed_set_up, directed_next};

const struct kernel_def data_interleave_kernels[] = {
    {DATASET_ROW("FlatMapDataset", &flat_map_stage)},
    {DATASET_ROW("InterleaveDataset", &interleave_stage)},
    {DATASET_ROW("ParallelInterleaveDataset", &interleave_stage)},
    {DATASET_ROW("ParallelInterleaveDatasetV2", &interleave_stage)},
    {DATASET_ROW("ParallelInterleaveDatasetV3", &interleave_stage)},
    {DATASET_ROW("ParallelInterleaveDatasetV4", &interleave_stage)},
    {DATASET_ROW("LegacyParallelInterleaveDatasetV2", &interleave_stage)},
    {DATASET_ROW("ExperimentalParallelInterleaveDataset", &interleave_stage)},
    {DATASET_ROW("DirectedInterleaveDataset", &directed_stage)},
    {DATASET_ROW("ExperimentalDirectedInterleaveDataset", &directed_stage)},
    {0},
};
