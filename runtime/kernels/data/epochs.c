// The stages for which one pass differs from the next: repeat and shuffle.
#include "runtime/kernels/data/cursor.h"

#include <inttypes.h>

// Repeat. The cursor's `index` is the epoch, and `taken` says whether that has begun.

static gdbg_status *repeat_set_up(struct dataset *dataset) {
    int64_t *times = &dataset->settings.count, each = input_cardinality(dataset);
    TRY(dataset_int(dataset, "count", INT64_MIN, times));
    if (*times == 0 || each == 0)
        dataset->cardinality = 0;
    else if (*times < 0 || each == CARDINALITY_INFINITE)
        dataset->cardinality = CARDINALITY_INFINITE;
    else if (each < 0 || __builtin_mul_overflow(*times, each, &dataset->cardinality))
        dataset->cardinality = CARDINALITY_UNKNOWN;
    return NULL;
}

// A pass that begins uses up seeds, whether or not it is read. TensorFlow begins each pass of a finite repeat as early
// as it can, and so begins one more than it reads, unless the repeat is part of the op before it.
static gdbg_status *repeat_begin(struct pull *pull, struct cursor *cursor) {
    const struct dataset *dataset = cursor->dataset;
    bool is_fused = dataset->inputs.items[0]->node == dataset->node;
    cursor->at.taken = dataset->settings.count > (is_fused ? cursor->at.index : 0);
    return cursor->at.taken ? pull_begin_input(pull, cursor, 0) : NULL;
}

static gdbg_status *repeat_next(struct pull *pull, struct cursor *cursor, struct data_element **out) {
    int64_t times = cursor->dataset->settings.count;
    while (times < 0 || cursor->at.index < times) {
        if (!cursor->at.taken) TRY(pull_begin_input(pull, cursor, 0));
        cursor->at.taken = true;
        TRY(pull_input(pull, cursor, 0, out));
        if (*out || (times < 0 && cursor->inputs.items[0]->at.given == 0)) break;
        cursor->at.index++;
        TRY(repeat_begin(pull, cursor));
    }
    return NULL;
}

static void repeat_describe(const struct cursor *cursor, struct text *out) {
    int64_t times = cursor->dataset->settings.count;
    if (times < 0)
        text_printf(out, "epoch %" PRId64 ", for ever", cursor->at.index + 1);
    else
        text_printf(out, "epoch %" PRId64 " of %" PRId64, MIN(cursor->at.index + 1, times), times);
}

// Shuffle. The shelf is a ring, in which `count` elements start at `index`. `taken` says whether the input has begun.

static gdbg_status *shuffle_set_up(struct dataset *dataset) {
    struct stage_settings *settings = &dataset->settings;
    TRY(dataset_int(dataset, "buffer_size", INT64_MIN, &settings->count));
    if (settings->count == CARDINALITY_UNKNOWN) settings->count = INT64_MAX;
    if (settings->count <= 0) return INVALID("buffer_size is %" PRId64 ", but must be 1 or more", settings->count);
    settings->reshuffles = attr_bool(dataset->node, "reshuffle_each_iteration");
    dataset->cardinality = input_cardinality(dataset);
    return dataset_read_seeds(dataset);
}

static gdbg_status *buffer_place(struct cursor *cursor, int64_t offset, struct object ***out) {
    return shelf_place(&cursor->at.held, cursor_ring_place(cursor, offset), out);
}

static gdbg_status *fill_buffer(struct pull *pull, struct cursor *cursor) {
    if (!cursor->at.taken) TRY(pull_begin_input(pull, cursor, 0));
    cursor->at.taken = true;
    for (; cursor->at.count < cursor->dataset->settings.count; cursor->at.count++) {
        AUTO(data_element) element = NULL;
        struct object **place = NULL;
        TRY(pull_input(pull, cursor, 0, &element));
        if (!element) break;
        TRY(buffer_place(cursor, cursor->at.count, &place));
        TRY(pull_count_in(pull, cursor, &element));
        *place = (struct object *)STEAL(element);
    }
    return NULL;
}

static gdbg_status *shuffle_next(struct pull *pull, struct cursor *cursor, struct data_element **out) {
    struct cursor_place *at = &cursor->at;
    TRY(fill_buffer(pull, cursor));
    if (at->count == 0) return NULL;
    struct object **front = NULL, **chosen = NULL;
    TRY(buffer_place(cursor, 0, &front));
    TRY(buffer_place(cursor, philox_read(&at->random) % at->count, &chosen));
    *out = (struct data_element *)*chosen;
    *chosen = *front;
    *front = NULL;
    at->index++;
    at->count--;
    cursor_count_out(cursor, *out);
    return NULL;
}

static void shuffle_describe(const struct cursor *cursor, struct text *out) {
    text_printf(out, "%" PRId64 " in a buffer", cursor->at.count);
    if (cursor->dataset->settings.count < INT64_MAX) text_printf(out, " of %" PRId64, cursor->dataset->settings.count);
}

static const struct data_stage repeat_stage = {"repeat", repeat_set_up, repeat_next, repeat_begin, repeat_describe};
static const struct data_stage shuffle_stage = {"shuffle",      shuffle_set_up,   shuffle_next,
                                                pull_seed_pass, shuffle_describe, cursor_visit_ring};

const struct kernel_def data_epoch_kernels[] = {
    {DATASET_ROW("RepeatDataset", &repeat_stage)},
    {DATASET_ROW("ShuffleDataset", &shuffle_stage)},
    {DATASET_ROW("ShuffleDatasetV3", &shuffle_stage)},
    {DATASET_ROW("ShuffleAndRepeatDataset", &shuffle_stage, &repeat_stage)},
    {DATASET_ROW("ShuffleAndRepeatDatasetV2", &shuffle_stage, &repeat_stage)},
    {0},
};
