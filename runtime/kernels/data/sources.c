// The datasets that are made from tensors and numbers.
#include "runtime/kernels/data/cursor.h"

#include "runtime/tensor/convert.h"

static gdbg_status *tensors_set_up(struct dataset *dataset) {
    dataset->cardinality = 1;
    return NULL;
}

static gdbg_status *tensors_next(struct pull *pull, struct cursor *cursor, struct data_element **out) {
    (void)pull;
    const struct dataset *dataset = cursor->dataset;
    if (cursor->at.given) return NULL;
    return data_element_of(dataset->values.items, (int)dataset->values.count, dataset_lineage(dataset, -1), out);
}

static gdbg_status *slices_set_up(struct dataset *dataset) {
    return count_shared_rows(dataset->values.items, (int)dataset->values.count, &dataset->cardinality);
}

static gdbg_status *slices_next(struct pull *pull, struct cursor *cursor, struct data_element **out) {
    (void)pull;
    const struct dataset *dataset = cursor->dataset;
    int64_t row = cursor->at.given;
    if (row == dataset->cardinality) return NULL;
    return data_element_of_rows(dataset->values.items, (int)dataset->values.count, row, dataset_lineage(dataset, row),
                                out);
}

// As the dtype that the node declares.
static gdbg_status *give_number(const struct cursor *cursor, int64_t number, struct data_element **out) {
    const struct node *node = cursor->dataset->node;
    enum dtype dtype = (enum dtype)attr_list(node, "output_types", ATTR_TYPE)->ints[0];
    if (!dtype_is_numeric(dtype)) return stage_error(cursor, INVALID("it cannot give %s", dtype_name(dtype)));
    AUTO(gdbg_tensor) wide = NULL;
    AUTO(gdbg_tensor) value = NULL;
    TRY(tensor_from(DT_INT64, SCALAR_SHAPE, &number, &wide));
    TRY(tensor_convert(wide, dtype, &value));
    return data_element_of(&value, 1, lineage_new(LINEAGE_GENERATED, node, cursor->at.given, 0), out);
}

static gdbg_status *range_set_up(struct dataset *dataset) {
    struct stage_settings *settings = &dataset->settings;
    int64_t stop = 0;
    TRY(dataset_int(dataset, "start", INT64_MIN, &settings->start));
    TRY(dataset_int(dataset, "stop", INT64_MIN, &stop));
    TRY(dataset_int(dataset, "step", INT64_MIN, &settings->step));
    if (settings->step == 0) return INVALID("step must not be 0");
    bool rises = settings->step > 0;
    uint64_t span = rises ? (uint64_t)stop - (uint64_t)settings->start : (uint64_t)settings->start - (uint64_t)stop;
    uint64_t stride = rises ? (uint64_t)settings->step : -(uint64_t)settings->step;
    bool is_empty = rises ? stop <= settings->start : stop >= settings->start;
    settings->count = is_empty ? 0 : (int64_t)MIN((span - 1) / stride + 1, INT64_MAX);
    dataset->cardinality = stop == INT64_MAX ? CARDINALITY_INFINITE : settings->count; // as `enumerate` makes it
    return NULL;
}

static gdbg_status *range_next(struct pull *pull, struct cursor *cursor, struct data_element **out) {
    (void)pull;
    const struct stage_settings *settings = &cursor->dataset->settings;
    if (cursor->at.given == settings->count) return NULL;
    return give_number(
        cursor, (int64_t)((uint64_t)settings->start + (uint64_t)cursor->at.given * (uint64_t)settings->step), out);
}

static gdbg_status *random_set_up(struct dataset *dataset) {
    dataset->cardinality = CARDINALITY_INFINITE;
    dataset->settings.reshuffles = attr_bool(dataset->node, "rerandomize_each_iteration");
    return dataset_read_seeds(dataset);
}

static gdbg_status *random_next(struct pull *pull, struct cursor *cursor, struct data_element **out) {
    (void)pull;
    return give_number(cursor, philox_read(&cursor->at.random), out);
}

enum { GENERATOR_INIT, GENERATOR_NEXT, GENERATOR_FINALIZE };

static gdbg_status *generator_next(struct pull *pull, struct cursor *cursor, struct data_element **out) {
    if (!cursor->at.element) TRY(pull_call(pull, cursor, (struct stage_call){GENERATOR_INIT}, &cursor->at.element));
    struct tensor_span state = {cursor->at.element->components, cursor->at.element->count};
    if (pull->level->phase != GENERATOR_FINALIZE) {
        TRY(pull_call(pull, cursor, (struct stage_call){GENERATOR_NEXT, state, .may_end = true}, out));
        if (*out) (*out)->lineage->number = 0; // the state is not among its results
        if (*out) return NULL;
        pull->level->phase = GENERATOR_FINALIZE;
    }
    AUTO(data_element) ignored = NULL;
    return pull_call(pull, cursor, (struct stage_call){GENERATOR_FINALIZE, state}, &ignored);
}

static const struct data_stage tensors_stage = {"from_tensors", tensors_set_up, tensors_next};
static const struct data_stage slices_stage = {"from_tensor_slices", slices_set_up, slices_next};
static const struct data_stage range_stage = {"range", range_set_up, range_next};
static const struct data_stage random_stage = {"random", random_set_up, random_next, pull_seed_pass};
static const struct data_stage generator_stage = {"from_generator", NULL, generator_next};

const struct kernel_def data_source_kernels[] = {
    {DATASET_ROW("TensorDataset", &tensors_stage)},
    {DATASET_ROW("TensorSliceDataset", &slices_stage)},
    {DATASET_ROW("RangeDataset", &range_stage)},
    {DATASET_ROW("RandomDataset", &random_stage)},
    {DATASET_ROW("RandomDatasetV2", &random_stage)},
    {DATASET_ROW("GeneratorDataset", &generator_stage)},
    {0},
};
