// Links values across ONNX's subgraphs and through its containers, in a run that is being replayed.
#include "runtime/kernels/onnx/control/sequence.h"
#include "src/diagnosis/trace/handover.h"
#include "src/diagnosis/trace/tracer_state.h"

// An output that is being linked.
struct arrival {
    struct tracer *tracer;
    const struct traced_thread *thread;
    const struct trace_step *step;
    struct edge name;
    gdbg_tensor *tensor;
};

static gdbg_status *add_proxy(const struct arrival *arrival, const struct node *node, const struct handover *handover,
                              const value_list *sources, struct trace_value **out) {
    struct trace_step *step = NULL;
    TRY(proxy_new(arrival->tracer->trace, node, handover, arrival->name, sources, &step));
    step->iteration = arrival->step->iteration;
    TRY(tracer_value(arrival->tracer, step, arrival->name, arrival->tensor, NULL, out));
    step->outputs[arrival->name.slot] = *out;
    return tracer_step(arrival->tracer, step);
}

// Items. A container holds the very tensors that were put into it.

static gdbg_status *note_items(struct tracer *tracer, struct trace_value *const *values, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (!values[i] || !values[i]->tensor) continue;
        struct bytes address = {(const char *)&values[i]->identity, sizeof values[i]->identity};
        TRY(strmap_put(&tracer->items, address, values[i]));
    }
    return NULL;
}

// An address tells nothing once the tensor has been let go of.
static struct trace_value *find_item(const struct tracer *tracer, const gdbg_tensor *tensor) {
    struct trace_value *value = strmap_get(&tracer->items, (struct bytes){(const char *)&tensor, sizeof(void *)});
    return value && value->tensor == tensor ? value : NULL;
}

static gdbg_status *note_split(const struct arrival *arrival, const struct tensor_vector *items) {
    const struct node *node = arrival->step->node;
    const gdbg_tensor *whole = value_tensor(arrival->step->inputs[0]);
    struct handover handover = {HANDOVER_CUT};
    struct tensor_piece *piece = &handover.piece;
    if (!whole) return NULL;
    TRY(shape_axis(attr_int(node, "axis"), whole->shape.rank, &piece->axis));
    for (size_t i = 0; i < items->count; i++, piece->begin += piece->length) {
        struct arrival part = *arrival;
        struct trace_value *value = NULL;
        part.tensor = items->items[i];
        piece->drops_axis = part.tensor->shape.rank < whole->shape.rank;
        piece->length = piece->drops_axis ? 1 : part.tensor->shape.dims[piece->axis];
        TRY(add_proxy(&part, node, &handover, &(value_list){arrival->step->inputs, 1}, &value));
        TRY(note_items(arrival->tracer, &value, 1));
    }
    return NULL;
}

static gdbg_status *link_joined(const struct arrival *arrival, const struct tensor_vector *items,
                                struct trace_value **source) {
    const struct node *node = arrival->step->node;
    AUTO_FREE value_list sources = {0};
    for (size_t i = 0; i < items->count; i++) {
        struct trace_value *value = find_item(arrival->tracer, items->items[i]);
        if (!value && badness_of_tensor(arrival->tracer->trace->pool, items->items[i])) return NULL;
        if (!value) TRY(tracer_value(arrival->tracer, NULL, node->inputs[0], items->items[i], NULL, &value));
        TRY(VEC_PUSH(&sources, value));
    }
    struct handover handover = {
        HANDOVER_JOIN, .joining = {.axis = attr_int(node, "axis"), .is_new_axis = attr_int(node, "new_axis") != 0}};
    return add_proxy(arrival, node, &handover, &sources, source);
}

// An op on containers that has an axis splits a tensor into items, or joins them.
static gdbg_status *link_container_op(const struct arrival *arrival, const struct run *run,
                                      struct trace_value **source) {
    const struct trace_step *step = arrival->step;
    bool puts = node_family(step->node) == FAMILY_PUT;
    if (node_attr(step->node, "axis")) {
        const gdbg_tensor *sequence = puts ? arrival->tensor : run_input(run, 0);
        const struct tensor_vector *items = sequence ? sequence_items(sequence) : NULL;
        return !items ? NULL : puts ? note_split(arrival, items) : link_joined(arrival, items, source);
    }
    if (puts) return note_items(arrival->tracer, step->inputs, (size_t)step->input_count);
    if (!*source) *source = find_item(arrival->tracer, arrival->tensor);
    return NULL;
}

// Subgraphs

static const struct trace_step *latest_within(const struct arrival *arrival, const struct trace_step *call,
                                              struct edge result) {
    const struct trace_step *step = arrival->thread->nodes[result.node->id].latest;
    return step && step->order >= call->order ? step : NULL;
}

static gdbg_status *find_results(const struct arrival *arrival, const struct trace_step *call,
                                 const struct handover *handover, value_list *out) {
    const struct trace_step *step = latest_within(arrival, call, handover->result);
    if (step && handover->passes == PASS_BEFORE && step->iteration == arrival->step->iteration) step = step->previous;
    if (handover->passes != EVERY_PASS) return VEC_PUSH(out, step ? step->outputs[handover->result.slot] : NULL);
    for (; step && step->order >= call->order; step = step->previous)
        TRY(VEC_PUSH(out, step->outputs[handover->result.slot]));
    values_reverse(out);
    return NULL;
}

static gdbg_status *link_handover(const struct arrival *arrival, const struct trace_step *call,
                                  const struct handover *handover, struct trace_value **source) {
    *source = handover->kind == HANDOVER_TAKE ? find_item(arrival->tracer, arrival->tensor) : NULL;
    if (*source || handover->kind == HANDOVER_NONE) return NULL;
    AUTO_FREE value_list sources = {0};
    if (handover->result.node) TRY(find_results(arrival, call, handover, &sources));
    for (int i = 0; i < handover->input_count; i++) TRY(VEC_PUSH(&sources, call->inputs[handover->first_input + i]));
    if (handover->kind == HANDOVER_PUT) TRY(note_items(arrival->tracer, sources.items, sources.count));
    if (handover->kind != HANDOVER_COPY) return add_proxy(arrival, call->node, handover, &sources, source);
    if (sources.count) *source = sources.items[0];
    return NULL;
}

static gdbg_status *link_argument(const struct arrival *arrival, const struct run *run, struct trace_value **source) {
    size_t depth = run_depth(run);
    const struct trace_step *call =
        depth && depth <= arrival->thread->calls.count ? arrival->thread->calls.items[depth - 1] : NULL;
    if (!call || !node_hands_over(call->node)) return NULL;
    struct handover handover =
        handover_of_argument(call->node, arrival->step->node, run_frame_at(run, depth - 1).iteration);
    return link_handover(arrival, call, &handover, source);
}

gdbg_status *tracer_handover(struct tracer *tracer, const struct traced_thread *thread, const struct trace_step *step,
                             const struct execution *execution, int slot, struct trace_value **source) {
    const struct node *node = step->node;
    const struct arrival arrival = {tracer, thread, step, {node, slot}, execution->outputs[slot]};
    if (step->fed || tracer->trace->model->dialect != DIALECT_ONNX) return NULL;
    if (node_flow(node) == FLOW_ARGUMENT) return link_argument(&arrival, execution->run, source);
    if (node_family(node) == FAMILY_PUT || node_family(node) == FAMILY_TAKE)
        return link_container_op(&arrival, execution->run, source);
    if (!node_hands_over(node)) return NULL;
    bool made_passes = latest_within(&arrival, step, node_callee(node, 0)->results.items[0]) != NULL;
    struct handover handover = handover_of_output(node, slot, made_passes);
    return link_handover(&arrival, step, &handover, source);
}
