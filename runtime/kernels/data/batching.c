// The stages that join elements into batches, and cut them apart.
#include "runtime/kernels/data/stages.h"

#include "runtime/kernels/move.h"

#include <inttypes.h>

static gdbg_status *batch_set_up(struct dataset *dataset) {
    struct stage_settings *settings = &dataset->settings;
    TRY(dataset_int(dataset, "batch_size", 1, &settings->count));
    TRY(dataset_bool(dataset, "drop_remainder", &settings->drops_remainder));
    int64_t count = dataset->cardinality = input_cardinality(dataset);
    if (count > 0)
        dataset->cardinality = count / settings->count + (count % settings->count && !settings->drops_remainder);
    return NULL;
}

static gdbg_status *padded_set_up(struct dataset *dataset) {
    struct tensor_span shapes = dataset_values(dataset, "padded_shapes");
    struct tensor_span fillers = dataset_values(dataset, "padding_values");
    if (shapes.count != fillers.count)
        return INVALID("it has %d padded shapes, but %d padding values", shapes.count, fillers.count);
    for (int i = 0; i < shapes.count; i++) {
        if (shapes.items[i]->shape.rank != 1 || shapes.items[i]->count >= MAX_RANK)
            return INVALID("padded shape %d must be a short vector, not %s", i, SHAPE_TEXT(&shapes.items[i]->shape));
        if (fillers.items[i]->shape.rank != 0)
            return INVALID("padding value %d must be a scalar, not %s", i, SHAPE_TEXT(&fillers.items[i]->shape));
    }
    return batch_set_up(dataset);
}

// One component of the elements of a batch.
struct column {
    struct data_element *const *rows;
    size_t count;
    int component;
};

static const gdbg_tensor *cell(struct column column, size_t row) {
    return column.rows[row]->components[column.component];
}

static gdbg_status *misfit(struct column column, size_t row, gdbg_code code, const char *other,
                           const struct shape *shape) {
    SCOPED(text) text = {0};
    lineage_describe(column.rows[row]->lineage, &text);
    return status_new(code, "component %d of %s has shape %s, but %s %s", column.component, text_string(&text),
                      SHAPE_TEXT(&cell(column, row)->shape), other, SHAPE_TEXT(shape));
}

static gdbg_status *new_batch(struct column column, const struct shape *row_shape, gdbg_tensor **out) {
    struct shape shape = *SHAPE((int64_t)column.count);
    TRY(shape_append_span(&shape, row_shape, 0, row_shape->rank));
    return tensor_new(cell(column, 0)->dtype, &shape, out);
}

static gdbg_status *stack(struct column column, gdbg_tensor **out) {
    const gdbg_tensor *first = cell(column, 0);
    for (size_t row = 1; row < column.count; row++) {
        if (shape_equal(&cell(column, row)->shape, &first->shape)) continue;
        SCOPED(text) other = {0};
        text_add(&other, "that of ");
        lineage_describe(column.rows[0]->lineage, &other);
        text_add(&other, ", in the same batch, has");
        return misfit(column, row, GDBG_INVALID_ARGUMENT, text_string(&other), &first->shape);
    }
    TRY(new_batch(column, &first->shape, out));
    for (size_t row = 0; row < column.count; row++)
        memory_copy(tensor_element(*out, row * first->count), cell(column, row)->data, tensor_size(first));
    return NULL;
}

static gdbg_status *find_padded_shape(struct column column, const gdbg_tensor *sizes, struct shape *out) {
    struct shape asked = {(int)sizes->count};
    memory_copy(asked.dims, sizes->data, tensor_size(sizes));
    *out = asked;
    for (size_t row = 0; row < column.count; row++) {
        const struct shape *shape = &cell(column, row)->shape;
        if (shape->rank != asked.rank) return misfit(column, row, GDBG_INVALID_ARGUMENT, "is to be padded to", &asked);
        for (int axis = 0; axis < asked.rank; axis++) {
            if (asked.dims[axis] != SHAPE_UNKNOWN && shape->dims[axis] > asked.dims[axis])
                return misfit(column, row, GDBG_DATA_LOSS, "is to be padded to", &asked);
            out->dims[axis] = MAX(out->dims[axis], shape->dims[axis]);
        }
    }
    return NULL;
}

static gdbg_status *stack_padded(struct column column, const gdbg_tensor *sizes, const gdbg_tensor *filler,
                                 gdbg_tensor **out) {
    if (filler->dtype != cell(column, 0)->dtype) {
        return INVALID("component %d is %s, but its padding is %s", column.component,
                       dtype_name(cell(column, 0)->dtype), dtype_name(filler->dtype));
    }
    struct shape shape;
    TRY(find_padded_shape(column, sizes, &shape));
    TRY(new_batch(column, &shape, out));
    size_t size = dtype_size(filler->dtype), row_count = shape_span(&shape, 0, shape.rank);
    move_repeat(NULL, (*out)->data, filler->data, size, (*out)->count);
    for (size_t row = 0; row < column.count; row++) {
        const gdbg_tensor *tensor = cell(column, row);
        struct strided_box box = {shape.rank};
        for (int axis = 0; axis < shape.rank; axis++) {
            box.axes[axis] =
                (struct strided_axis){tensor->shape.dims[axis], (int64_t)shape_span(&shape, axis + 1, shape.rank),
                                      (int64_t)shape_span(&tensor->shape, axis + 1, shape.rank)};
        }
        if (tensor->count) strided_copy(NULL, tensor_element(*out, row * row_count), tensor->data, size, &box);
    }
    return NULL;
}

static gdbg_status *check_alike(struct data_element *const *rows, size_t count) {
    for (size_t row = 1; row < count; row++) {
        bool alike = rows[row]->count == rows[0]->count;
        for (int i = 0; alike && i < rows[0]->count; i++)
            alike = rows[row]->components[i]->dtype == rows[0]->components[i]->dtype;
        if (!alike) return INVALID("the elements of a batch differ in their dtypes");
    }
    return NULL;
}

static gdbg_status *join(const struct dataset *dataset, struct data_element *const *rows, size_t count,
                         struct data_element **out) {
    struct tensor_span shapes = dataset_values(dataset, "padded_shapes");
    struct tensor_span fillers = dataset_values(dataset, "padding_values");
    TRY(check_alike(rows, count));
    if (shapes.count && shapes.count != rows[0]->count)
        return INVALID("it has %d padded shapes for %d components", shapes.count, rows[0]->count);
    AUTO(data_element) batch = NULL;
    TRY(data_element_new(rows[0]->count, lineage_new(LINEAGE_BATCH, dataset->node, 0, count), &batch));
    for (size_t row = 0; row < count; row++) batch->lineage->parts[row] = lineage_retain(rows[row]->lineage);
    for (struct column column = {rows, count}; column.component < batch->count; column.component++) {
        int i = column.component;
        TRY(shapes.count ? stack_padded(column, shapes.items[i], fillers.items[i], &batch->components[i])
                         : stack(column, &batch->components[i]));
        TRY(tensor_seal(batch->components[i]));
    }
    *out = STEAL(batch);
    return NULL;
}

static gdbg_status *batch_next(struct pull *pull, struct cursor *cursor, struct data_element **out) {
    const struct stage_settings *settings = &cursor->dataset->settings;
    const struct level *level = pull->level;
    bool ended = false;
    while (!ended && level->gathered.count < (size_t)settings->count) TRY(pull_gather(pull, cursor, 0, &ended));
    if (level->gathered.count == 0 || (ended && settings->drops_remainder)) return NULL;
    return stage_error(cursor, join(cursor->dataset, level->gathered.items, level->gathered.count, out));
}

static void batch_describe(const struct cursor *cursor, struct text *out) {
    const struct stage_settings *settings = &cursor->dataset->settings;
    text_printf(out, "of %" PRId64 "%s", settings->count, settings->drops_remainder ? ", whole ones only" : "");
}

static gdbg_status *unbatch_set_up(struct dataset *dataset) {
    const struct attr *shapes = attr_list(dataset->inputs.items[0]->node, "output_shapes", ATTR_SHAPE);
    int64_t batches = input_cardinality(dataset), rows = SHAPE_UNKNOWN, total = 0;
    for (int i = 0; i < shapes->count && rows < 0; i++)
        rows = shapes->shapes[i].rank > 0 ? shapes->shapes[i].dims[0] : rows;
    if (batches == CARDINALITY_INFINITE) dataset->cardinality = batches;
    if (batches >= 0 && rows > 0 && !__builtin_mul_overflow(batches, rows, &total)) dataset->cardinality = total;
    return NULL;
}

// The cursor has the batch, its `count` of rows and the `index` of the next.
static gdbg_status *unbatch_next(struct pull *pull, struct cursor *cursor, struct data_element **out) {
    struct cursor_place *at = &cursor->at;
    while (at->index == at->count) {
        AUTO(data_element) batch = NULL;
        int64_t rows = 0;
        TRY(pull_input(pull, cursor, 0, &batch));
        if (!batch) return NULL;
        TRY(lineage_explain(batch->lineage,
                            stage_error(cursor, count_shared_rows(batch->components, batch->count, &rows))));
        data_element_release(at->element);
        at->element = STEAL(batch);
        at->index = 0;
        at->count = rows;
        at->held_news = cursor->inputs.items[0]->gave_news ? rows : 0;
    }
    struct data_lineage *whole = at->element->lineage;
    int64_t row = at->index++;
    at->held_news -= at->held_news > 0;
    struct data_lineage *lineage = whole->kind == LINEAGE_BATCH
                                       ? lineage_retain(whole->parts[row])
                                       : lineage_from(LINEAGE_ROW, cursor->dataset->node, row, whole);
    return data_element_of_rows(at->element->components, at->element->count, row, lineage, out);
}

const struct data_stage batch_stage = {"batch", batch_set_up, batch_next, .describe = batch_describe};
static const struct data_stage padded_stage = {"padded_batch", padded_set_up, batch_next, .describe = batch_describe};
static const struct data_stage unbatch_stage = {"unbatch", unbatch_set_up, unbatch_next};

const struct kernel_def data_batching_kernels[] = {
    {DATASET_ROW("BatchDataset", &batch_stage)},
    {DATASET_ROW("BatchDatasetV2", &batch_stage)},
    {DATASET_ROW("ParallelBatchDataset", &batch_stage)},
    {DATASET_ROW("PaddedBatchDataset", &padded_stage)},
    {DATASET_ROW("PaddedBatchDatasetV2", &padded_stage)},
    {DATASET_ROW("UnbatchDataset", &unbatch_stage)},
    {DATASET_ROW("ExperimentalUnbatchDataset", &unbatch_stage)},
    {0},
};
