// Finds the record of a tf.data pipeline that lies behind an answer.
#include "src/diagnosis/nan/why_context.h"

#include "src/diagnosis/trace/pipelines.h"

static bool is_loop_body(const struct data_lineage *call) {
    return node_has(call->stage, OP_MAY_BE_LOOP) || node_purpose(call->stage) == PURPOSE_READ_DATASET;
}

// A function of a batch nearly always keeps its rows, but need not, so the answer says that it is by the row.
static struct source_record narrow_to_row(const struct data_lineage *lineage, const struct shape *at, int64_t rows) {
    const struct data_lineage *batch = lineage_batch(lineage);
    bool fits = batch && at->rank && (size_t)at->dims[0] < batch->part_count &&
                (lineage->kind == LINEAGE_PARSED || (size_t)rows == batch->part_count);
    return fits ? (struct source_record){batch->parts[at->dims[0]], at->dims[0]} : (struct source_record){lineage, -1};
}

static struct source_record record_of(struct element element) {
    const struct trace_value *value = element.value;
    if (!value->tensor || element.index == NO_INDEX || !value->step) return (struct source_record){0};
    const struct shape *shape = &value->tensor->shape;
    struct lineage_place place = {value->step->subject, .coordinates = shape_coordinates(shape, element.index)};
    if (value->delivery.lineage) place = pipeline_place(element);
    if (!place.lineage || (!value->delivery.lineage && is_loop_body(place.lineage))) return (struct source_record){0};
    bool is_no_record = place.lineage->kind == LINEAGE_INPUT
                            ? place.lineage->number < 0
                            : place.lineage->kind == LINEAGE_CALL && !place.lineage->part_count;
    if (is_no_record) return (struct source_record){0};
    return narrow_to_row(place.lineage, &place.coordinates,
                         place.coordinates.rank == shape->rank ? shape->dims[0] : -1);
}

static struct element first_blamed(struct trace_value *value) {
    for (size_t i = 0; value->elements && i < value->tensor->count; i++) {
        if (value->elements[i] & BLAMED) return (struct element){value, i};
    }
    return (struct element){value, NO_INDEX};
}

// The element that went bad, else the one that made it so, else the row that carried it out of the pipeline.
struct source_record find_source_record(const struct verdict *verdict) {
    const struct cause *cause = &verdict->cause;
    struct source_record record = record_of(cause->element);
    for (size_t i = cause->trail.clues.count; !record.lineage && i-- > 0;)
        record = record_of(cause->trail.clues.items[i].element);
    for (size_t i = 0; !record.lineage && i < verdict->path.count; i++) {
        if (!verdict->path.items[i]->delivery.lineage) continue;
        struct source_record carrier = record_of(first_blamed(verdict->path.items[i]));
        if (carrier.lineage && carrier.lineage->kind == LINEAGE_INPUT) record = carrier;
    }
    const struct trace_step *step = cause->element.value->step;
    if (!record.lineage && step && step->subject && step->subject->part_count)
        record = (struct source_record){step->subject, -1};
    return record;
}
