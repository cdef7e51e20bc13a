#include "src/diagnosis/trace/pipelines.h"

#include "runtime/kernels/data/iterator.h"

// The results of a call, or the inputs of a stage.
struct pipeline_part {
    struct part_key {
        uint64_t node, serial, is_call;
    } key;
    struct trace_value **values;
    size_t count;
};

static struct part_key key_of(const struct data_lineage *lineage) {
    return (struct part_key){(uint64_t)lineage->stage->id, lineage->serial, lineage->kind == LINEAGE_CALL};
}

static struct pipeline_part *find_part(const struct trace *trace, const struct data_lineage *lineage) {
    struct part_key key = key_of(lineage);
    if (lineage->kind != LINEAGE_CALL && lineage->kind != LINEAGE_INPUT) return NULL;
    return strmap_get(&trace->pipeline_parts, (struct bytes){(const char *)&key, sizeof key});
}

// With NULL for `values` it makes room for them.
static gdbg_status *add_part(struct trace *trace, const struct data_lineage *lineage, struct trace_value **values,
                             size_t count) {
    if (find_part(trace, lineage)) return NULL;
    struct pipeline_part *part = NULL;
    TRY(ARENA_NEW(&trace->arena, part, 1));
    *part = (struct pipeline_part){key_of(lineage), values, count};
    if (!values) TRY(ARENA_NEW(&trace->arena, part->values, count));
    return strmap_put(&trace->pipeline_parts, (struct bytes){(const char *)&part->key, sizeof part->key}, part);
}

static gdbg_status *keep(struct trace *trace, const struct data_lineage *lineage) {
    size_t count = trace->lineages.count;
    if (count && trace->lineages.items[count - 1] == &lineage->object) return NULL;
    TRY(VEC_PUSH(&trace->lineages, (struct object *)&lineage->object));
    object_retain(trace->lineages.items[count]);
    return NULL;
}

static const struct data_lineage *subject_at(const struct run *run, size_t depth) {
    const struct object *subject = run_frame_at(run, depth).subject;
    return subject && subject->type == &lineage_type ? (const struct data_lineage *)subject : NULL;
}

// The call that the run's next node is directly in, if a pipeline has asked for that.
static const struct data_lineage *own_call(const struct run *run) {
    size_t depth = run_depth(run);
    while (depth && !run_frame_at(run, depth - 1).function) depth--;
    return depth ? subject_at(run, depth - 1) : NULL;
}

gdbg_status *pipeline_begin_step(struct trace *trace, struct trace_step *step, const struct run *run,
                                 const struct trace_step *reader) {
    step->subject = (const struct data_lineage *)run_subject(run);
    if (!step->subject) return NULL;
    TRY(keep(trace, step->subject));
    if (!reader || reader->node != step->subject->stage) return NULL;
    return add_part(trace, step->subject->inputs, reader->inputs, (size_t)reader->input_count);
}

gdbg_status *pipeline_end_step(struct trace *trace, struct trace_step *step, const struct execution *execution) {
    struct dataset *dataset = NULL;
    if (node_purpose(step->node) == PURPOSE_DATASET && !step->fed && execution->outputs[0] &&
        status_ok(dataset_in(execution->outputs[0], &dataset)) && dataset->node == step->node && dataset->origin) {
        TRY(add_part(trace, dataset->origin, step->inputs, (size_t)step->input_count));
    }
    const struct data_lineage *call = step->subject ? own_call(execution->run) : NULL;
    const edge_list *results = &step->node->graph->results;
    for (size_t i = 0; call && i < results->count; i++) {
        if (results->items[i].node != step->node) continue;
        TRY(add_part(trace, call, NULL, results->count));
        find_part(trace, call)->values[i] = step->outputs[results->items[i].slot];
    }
    return NULL;
}

// Deliveries

static struct delivery delivery_of_argument(const struct data_lineage *call, int index) {
    int state = (int)call->number, width = call->part_count ? call->parts[0]->width : 0;
    if (index >= state + width) return (struct delivery){call->inputs, call->first_capture + index - state - width};
    if (index >= state) return (struct delivery){call->parts[0], index - state};
    if (call->state) return (struct delivery){call->state, index};
    bool starts_from_inputs =
        node_purpose(call->stage) == PURPOSE_READ_DATASET || node_has(call->stage, OP_MAY_BE_LOOP);
    return (struct delivery){starts_from_inputs ? call->inputs : NULL, 1 + index};
}

static gdbg_status *find_last_element(const struct run *run, const struct node *reader,
                                      const struct data_lineage **out) {
    resource_id id = -1;
    if (node_purpose(reader) == PURPOSE_READ_ITERATOR)
        id = *(const resource_id *)run_input(run, 0)->data;
    else // its slot is there already
        TRY(iterator_slot((struct store *)run_store_of(run, id), reader, &id));
    const struct iterator *iterator = iterator_peek(run_store_of(run, id), id);
    *out = iterator ? iterator->last : NULL;
    return NULL;
}

gdbg_status *pipeline_delivery(struct trace *trace, const struct trace_step *step, const struct run *run, int slot,
                               struct delivery *out) {
    const struct node *node = step->node;
    *out = (struct delivery){NULL, slot};
    if (step->fed) return NULL;
    const struct data_lineage *call = node_flow(node) == FLOW_ARGUMENT && step->subject ? own_call(run) : NULL;
    if (call) *out = delivery_of_argument(call, (int)argument_index(node));
    if (node_family(node) == FAMILY_TAKE && step->input_count && step->inputs[0]) {
        const struct trace_value *optional = value_source(step->inputs[0]);
        if (optional->step && node_purpose(optional->step->node) == PURPOSE_READ_ITERATOR && step->input_count == 1 &&
            optional->delivery.lineage && slot < optional->delivery.lineage->width) {
            out->lineage = optional->delivery.lineage;
        }
    }
    if (node_purpose(node) != PURPOSE_READ_ITERATOR && node_purpose(node) != PURPOSE_READ_DATASET) return NULL;
    TRY(find_last_element(run, node, &out->lineage));
    return out->lineage ? keep(trace, out->lineage) : NULL;
}

static struct trace_value *value_at(const struct trace *trace, const struct lineage_place *place) {
    const struct pipeline_part *part = find_part(trace, place->lineage);
    size_t index =
        (size_t)place->component + (size_t)(place->lineage->kind == LINEAGE_CALL ? place->lineage->number : 0);
    return part && index < part->count ? part->values[index] : NULL;
}

struct trace_value *delivery_source(const struct trace *trace, struct delivery delivery) {
    struct lineage_place place = lineage_follow((struct lineage_place){delivery.lineage, delivery.component});
    return place.coordinates.rank ? NULL : value_at(trace, &place);
}

// Elements

struct lineage_place pipeline_place(struct element element) {
    const struct delivery *delivery = &element.value->delivery;
    return lineage_follow((struct lineage_place){delivery->lineage, delivery->component,
                                                 shape_coordinates(&element.value->tensor->shape, element.index)});
}

struct element pipeline_source(const struct trace *trace, struct element element) {
    const struct element none = {NULL, NO_INDEX};
    struct lineage_place place = pipeline_place(element);
    struct element source = {value_at(trace, &place), 0};
    const gdbg_tensor *tensor = value_tensor(source.value);
    if (!tensor || tensor->dtype != element.value->tensor->dtype || tensor->shape.rank != place.coordinates.rank)
        return none;
    for (int axis = 0; axis < tensor->shape.rank; axis++) {
        if (place.coordinates.dims[axis] >= tensor->shape.dims[axis]) return none;
        source.index = source.index * (size_t)tensor->shape.dims[axis] + (size_t)place.coordinates.dims[axis];
    }
    return source;
}

struct trace_value *pipeline_bad_source(struct trace_value *value) {
    const gdbg_tensor *tensor = value->delivery.lineage && value->bad ? value_tensor(value) : NULL;
    for (size_t i = 0; tensor && i < tensor->count; i++) {
        if (badness_at(tensor, i)) return pipeline_source(value->trace, (struct element){value, i}).value;
    }
    return NULL;
}
