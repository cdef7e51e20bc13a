// The stages that choose among elements, or combine datasets, without a function.
#include "runtime/kernels/data/cursor.h"

#include <inttypes.h>
#include <xxhash.h>

static gdbg_status *take_set_up(struct dataset *dataset) {
    int64_t *count = &dataset->settings.count, there = input_cardinality(dataset);
    TRY(dataset_int(dataset, "count", INT64_MIN, count));
    if (*count < 0 || there == CARDINALITY_UNKNOWN)
        dataset->cardinality = there;
    else
        dataset->cardinality = there == CARDINALITY_INFINITE ? *count : MIN(*count, there);
    return NULL;
}

static gdbg_status *take_begin(struct pull *pull, struct cursor *cursor) {
    return cursor->dataset->settings.count ? pull_begin_input(pull, cursor, 0) : NULL;
}

static gdbg_status *take_next(struct pull *pull, struct cursor *cursor, struct data_element **out) {
    return cursor->at.given == cursor->dataset->settings.count ? NULL : pull_input(pull, cursor, 0, out);
}

static void describe_count(const struct cursor *cursor, struct text *out) {
    text_printf(out, "%" PRId64, cursor->dataset->settings.count);
}

// Passes over elements until the input has given `count` of them, and gives the next.
static gdbg_status *next_after(struct pull *pull, struct cursor *cursor, int64_t count, struct data_element **out) {
    while (cursor->inputs.items[0]->at.given < count) {
        AUTO(data_element) skipped = NULL;
        TRY(pull_input(pull, cursor, 0, &skipped));
        if (!skipped) return NULL;
    }
    return pull_input(pull, cursor, 0, out);
}

static gdbg_status *skip_set_up(struct dataset *dataset) {
    int64_t *count = &dataset->settings.count, there = input_cardinality(dataset);
    TRY(dataset_int(dataset, "count", INT64_MIN, count));
    dataset->cardinality = there < 0 ? there : *count < 0 ? 0 : MAX(there - *count, 0);
    return NULL;
}

static gdbg_status *skip_next(struct pull *pull, struct cursor *cursor, struct data_element **out) {
    int64_t count = cursor->dataset->settings.count;
    return count < 0 ? NULL : next_after(pull, cursor, count, out);
}

static gdbg_status *shard_set_up(struct dataset *dataset) {
    struct stage_settings *settings = &dataset->settings;
    TRY(dataset_int(dataset, "num_shards", 1, &settings->count));
    TRY(dataset_int(dataset, "index", 0, &settings->start));
    if (settings->start >= settings->count)
        return INVALID("index is %" PRId64 ", but there are %" PRId64 " shards", settings->start, settings->count);
    int64_t there = input_cardinality(dataset);
    dataset->cardinality = there < 0 ? there : there / settings->count + (settings->start < there % settings->count);
    return NULL;
}

static gdbg_status *shard_next(struct pull *pull, struct cursor *cursor, struct data_element **out) {
    const struct stage_settings *settings = &cursor->dataset->settings;
    int64_t position = 0;
    if (__builtin_mul_overflow(cursor->at.given, settings->count, &position) ||
        __builtin_add_overflow(position, settings->start, &position)) {
        position = INT64_MAX;
    }
    return next_after(pull, cursor, position, out);
}

static void shard_describe(const struct cursor *cursor, struct text *out) {
    text_printf(out, "%" PRId64 " of %" PRId64, cursor->dataset->settings.start, cursor->dataset->settings.count);
}

static gdbg_status *zip_set_up(struct dataset *dataset) {
    int64_t least = CARDINALITY_INFINITE;
    for (size_t i = 0; i < dataset->inputs.count && least != CARDINALITY_UNKNOWN; i++) {
        int64_t count = dataset->inputs.items[i]->cardinality;
        if (count != CARDINALITY_INFINITE && (least == CARDINALITY_INFINITE || count < least)) least = count;
    }
    dataset->cardinality = least;
    return NULL;
}

static gdbg_status *join_components(const struct cursor *cursor, const struct level *level, struct data_element **out) {
    struct data_element *const *parts = level->gathered.items;
    int count = 0;
    for (size_t i = 0; i < level->gathered.count; i++) count += parts[i]->count;
    TRY(data_element_new(count, lineage_new(LINEAGE_ZIP, cursor->dataset->node, 0, level->gathered.count), out));
    gdbg_tensor **component = (*out)->components;
    for (size_t i = 0; i < level->gathered.count; i++) {
        (*out)->lineage->parts[i] = lineage_retain(parts[i]->lineage);
        for (int c = 0; c < parts[i]->count; c++) *component++ = tensor_retain(parts[i]->components[c]);
    }
    return NULL;
}

// The cursor's `index` counts the inputs that have been asked in this round. A round that an error has cut short is
// completed and thrown away, so that the inputs stay in step. As in TensorFlow, all are asked even if one has ended.
static gdbg_status *zip_next(struct pull *pull, struct cursor *cursor, struct data_element **out) {
    struct level *level = pull->level;
    for (;; level_clear(level)) {
        while (level->phase || (size_t)cursor->at.index < cursor->inputs.count) {
            bool ended = false;
            cursor->at.index += !level->phase;
            level->phase = true;
            TRY(pull_gather(pull, cursor, (size_t)cursor->at.index - 1, &ended));
            level->phase = false;
            level->number += ended;
        }
        cursor->at.index = 0;
        if (level->number) return NULL;
        if (level->gathered.count == cursor->inputs.count) return join_components(cursor, level, out);
    }
}

static gdbg_status *concatenate_set_up(struct dataset *dataset) {
    int64_t first = input_cardinality(dataset), second = dataset->inputs.items[1]->cardinality;
    if (first == CARDINALITY_INFINITE || second == CARDINALITY_INFINITE)
        dataset->cardinality = CARDINALITY_INFINITE;
    else if (first < 0 || second < 0 || __builtin_add_overflow(first, second, &dataset->cardinality))
        dataset->cardinality = CARDINALITY_UNKNOWN;
    return NULL;
}

static gdbg_status *concatenate_next(struct pull *pull, struct cursor *cursor, struct data_element **out) {
    TRY(pull_input(pull, cursor, 0, out));
    cursor->spent |= input_cardinality(cursor->dataset) == CARDINALITY_INFINITE && cursor->inputs.items[0]->spent;
    return *out ? NULL : pull_input(pull, cursor, 1, out);
}

// The shelf is a hash table of the elements that have been given.
static gdbg_status *unique_next(struct pull *pull, struct cursor *cursor, struct data_element **out) {
    for (;;) {
        AUTO(data_element) element = NULL;
        TRY(pull_input(pull, cursor, 0, &element));
        if (!element) return NULL;
        const gdbg_tensor *value = element->count == 1 ? element->components[0] : NULL;
        if (!value || value->count != 1 || (value->dtype != DT_STRING && !dtype_is_integer(value->dtype)))
            return stage_error(cursor, INVALID("each element must be one integer or one string"));
        struct bytes key = {value->data, tensor_size(value)};
        if (value->dtype == DT_STRING) key = *(const struct bytes *)value->data;
        uint64_t place = XXH3_64bits(key.data, key.size) % (1U << 23);
        const struct data_element *known = NULL;
        while ((known = shelf_at(&cursor->at.held, place)) && !tensor_identical(known->components[0], value)) place++;
        if (known) continue;
        TRY(shelf_put(&cursor->at.held, place, element));
        pull_count_bytes(pull, cursor, data_element_weight(element));
        *out = STEAL(element);
        return NULL;
    }
}

// The cursor's `count` is of the errors.
static gdbg_status *ignore_errors_next(struct pull *pull, struct cursor *cursor, struct data_element **out) {
    for (;; cursor->at.count++) {
        pull->ignoring++;
        gdbg_status *status = pull_input(pull, cursor, 0, out);
        pull->ignoring--;
        if (!status || pull_is_suspended(status) || !error_can_be_caught(status)) return status;
        status_free(status);
    }
}

static void ignore_errors_describe(const struct cursor *cursor, struct text *out) {
    text_printf(out, "%" PRId64 " ignored", cursor->at.count);
}

static gdbg_status *assert_set_up(struct dataset *dataset) {
    return dataset_int(dataset, "cardinality", CARDINALITY_UNKNOWN, &dataset->cardinality);
}

static gdbg_status *assert_next(struct pull *pull, struct cursor *cursor, struct data_element **out) {
    AUTO(data_element) element = NULL;
    TRY(pull_input(pull, cursor, 0, &element));
    int64_t wanted = cursor->dataset->cardinality, given = cursor->inputs.items[0]->at.given;
    if (element ? wanted == CARDINALITY_INFINITE || given <= wanted : given == wanted) {
        *out = STEAL(element);
        return NULL;
    }
    gdbg_status *error = status_new(GDBG_FAILED_PRECONDITION, "the dataset has %s%" PRId64 " elements, but should ",
                                    element ? "at least " : "", given);
    return stage_error(cursor, wanted < 0 ? status_append(error, "have no end")
                                          : status_append(error, "have %" PRId64, wanted));
}

static const struct data_stage take_stage = {"take", take_set_up, take_next, take_begin, describe_count};
static const struct data_stage skip_stage = {"skip", skip_set_up, skip_next, .describe = describe_count};
static const struct data_stage shard_stage = {"shard", shard_set_up, shard_next, .describe = shard_describe};
static const struct data_stage zip_stage = {"zip", zip_set_up, zip_next};
static const struct data_stage concatenate_stage = {"concatenate", concatenate_set_up, concatenate_next};
static const struct data_stage unique_stage = {"unique", NULL, unique_next};
static const struct data_stage ignore_errors_stage = {"ignore_errors", NULL, ignore_errors_next,
                                                      .describe = ignore_errors_describe};
static const struct data_stage assert_stage = {"assert_cardinality", assert_set_up, assert_next};

const struct kernel_def data_selecting_kernels[] = {
    {DATASET_ROW("TakeDataset", &take_stage)},
    {DATASET_ROW("SkipDataset", &skip_stage)},
    {DATASET_ROW("ShardDataset", &shard_stage)},
    {DATASET_ROW("ZipDataset", &zip_stage)},
    {DATASET_ROW("ConcatenateDataset", &concatenate_stage)},
    {DATASET_ROW("UniqueDataset", &unique_stage)},
    {DATASET_ROW("ExperimentalUniqueDataset", &unique_stage)},
    {DATASET_ROW("IgnoreErrorsDataset", &ignore_errors_stage)},
    {DATASET_ROW("ExperimentalIgnoreErrorsDataset", &ignore_errors_stage)},
    {DATASET_ROW("AssertCardinalityDataset", &assert_stage)},
    {0},
};
