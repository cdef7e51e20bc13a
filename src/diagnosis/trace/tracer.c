#include "src/diagnosis/trace/tracer_state.h"

#include "runtime/state/variable.h"
#include "src/diagnosis/trace/handover.h"
#include "src/diagnosis/trace/pipelines.h"

enum {
    HELD_BYTES = 256 << 20,
    KEPT_ANCESTORS = 64, // of a step that makes something bad: they tell where its operands came from
};

gdbg_status *tracer_new(struct trace *trace, struct session *session, struct tracer **out) {
    AUTO(tracer) tracer = NULL;
    TRY(NEW(tracer, 1));
    *tracer = (struct tracer){trace, session};
    TRY(NEW(tracer->threads, session_thread_count(session) + 1));
    tracer->thread_count = session_thread_count(session) + 1;
    *out = STEAL(tracer);
    return NULL;
}

void tracer_free(struct tracer *tracer) {
    if (!tracer) return;
    for (size_t i = 0; i < tracer->thread_count; i++) {
        free(tracer->threads[i].nodes);
        free(tracer->threads[i].calls.items);
    }
    free(tracer->threads);
    free(tracer->versions[0].items);
    free(tracer->versions[1].items);
    free(tracer->held.items);
    strmap_free(&tracer->items);
    free(tracer);
}

static gdbg_status *find_thread(struct tracer *tracer, size_t thread, struct traced_thread **out) {
    *out = &tracer->threads[thread == MAIN_THREAD ? 0 : thread + 1];
    return (*out)->nodes ? NULL : NEW((*out)->nodes, tracer->trace->model->nodes.count);
}

// Holding tensors

// Copies, constants and the variables' first values cost nothing to hold.
static size_t weight_of(const struct trace_value *value) {
    bool shared = value->copy_of || !value->step || value->step->input_count == 0;
    return shared ? 0 : sizeof *value->tensor + tensor_size(value->tensor);
}

// A list that is held would be copied by each op that changes it.
static gdbg_status *hold(struct tracer *tracer, struct trace_value *value, gdbg_tensor *tensor) {
    value->identity = tensor;
    if (value->tensor || !tensor || dtype_kind(tensor->dtype) == KIND_OPAQUE) return NULL;
    TRY(VEC_PUSH(&tracer->held, value));
    value->tensor = tensor_retain(tensor);
    tracer->held_bytes += weight_of(value);
    return NULL;
}

static void let_go_of_oldest(struct tracer *tracer) {
    while (tracer->held_bytes > HELD_BYTES) {
        struct trace_value *value = tracer->held.items[tracer->first_held++];
        tracer->held_bytes -= weight_of(value);
        bool is_shape = dtype_is_integer(value->tensor->dtype) && value->tensor->count <= MAX_RANK;
        if (!value->kept && !value->bad && !is_shape) tensor_release(STEAL(value->tensor));
    }
}

static bool any_is_bad(struct trace_value *const *values, int count) {
    for (int i = 0; i < count; i++) {
        if (values[i] && values[i]->bad) return true;
    }
    return false;
}

static void keep_inputs(const struct trace_step *step, size_t most_ancestors) {
    const struct trace_step *queue[KEPT_ANCESTORS + 1] = {step};
    for (size_t next = 0, count = 1; next < count; next++) {
        for (int i = 0; i < queue[next]->input_count; i++) {
            struct trace_value *input = queue[next]->inputs[i];
            if (!input) continue;
            input->kept = true;
            if (input->step && count <= most_ancestors) queue[count++] = input->step;
        }
    }
}

// Most values have the shape of an input.
static gdbg_status *note_shape(struct tracer *tracer, struct trace_value *value, const gdbg_tensor *tensor) {
    static const struct shape scalar_shape = {0};
    const struct trace_step *step = value->step;
    if (!tensor) return NULL;
    value->shape = value->copy_of ? value->copy_of->shape : tensor->shape.rank ? NULL : &scalar_shape;
    for (int i = 0; !value->shape && step && i < step->input_count; i++) {
        const struct shape *shape = step->inputs[i] ? step->inputs[i]->shape : NULL;
        if (shape && shape_equal(shape, &tensor->shape)) value->shape = shape;
    }
    if (!value->shape) value->shape = arena_copy(&tracer->trace->arena, &tensor->shape, 1, sizeof tensor->shape);
    return ALLOCATED(value->shape);
}

gdbg_status *tracer_value(struct tracer *tracer, struct trace_step *step, struct edge name, gdbg_tensor *tensor,
                          struct trace_value *copy_of, struct trace_value **out) {
    struct trace_value *value = NULL;
    TRY(trace_new_value(tracer->trace, step, name, &value));
    if (copy_of && copy_of->identity == tensor) {
        value->copy_of = copy_of;
        value->version = copy_of->version;
    }
    value->bad = value->copy_of ? value->copy_of->bad : badness_of_tensor(tracer->trace->pool, tensor);
    if (!tensor || dtype_kind(tensor->dtype) == KIND_OPAQUE) value_find_container(value);
    TRY(note_shape(tracer, value, tensor));
    *out = value;
    return hold(tracer, value, tensor);
}

// Variables

static bool is_variable_handle(const struct run *run, const gdbg_tensor *raw, resource_id *id) {
    if ((raw->dtype != DT_REF && raw->dtype != DT_RESOURCE) || raw->count != 1) return false;
    *id = *(const resource_id *)raw->data;
    const struct store *store = run_store_of(run, *id);
    const struct node *owner = store_owner(store, *id);
    return owner && (node_is_variable(owner) || variable_peek(store, *id));
}

static gdbg_status *version_slot(struct tracer *tracer, resource_id id, struct trace_value ***out) {
    value_list *versions = &tracer->versions[id < 0];
    size_t index = (size_t)(id < 0 ? -id : id);
    while (versions->count <= index) TRY(VEC_PUSH(versions, NULL));
    *out = &versions->items[index];
    return NULL;
}

// The variable's present value. If that is news, `writer` made it, or with no writer it was there before or injected.
static gdbg_status *find_version(struct tracer *tracer, const struct store *store, resource_id id,
                                 struct trace_step *writer, struct trace_value *copy_of, struct trace_value **out) {
    struct trace_value **slot = NULL;
    TRY(version_slot(tracer, id, &slot));
    gdbg_tensor *tensor = variable_peek(store, id);
    // A snapshot that is restored on the way brings the same values in other tensors.
    if (*slot && !writer && (*slot)->identity != tensor && (*slot)->tensor && tensor_identical((*slot)->tensor, tensor))
        (*slot)->identity = tensor;
    if (!*slot || (*slot)->identity != tensor) {
        bool injected = *slot && !writer && id >= 0;
        TRY(tracer_value(tracer, writer, (struct edge){store_owner(store, id), 0}, tensor, copy_of, slot));
        (*slot)->version = *slot;
        (*slot)->variable = id;
        (*slot)->injected = injected;
    }
    *out = *slot;
    return hold(tracer, *slot, tensor);
}

// Linking

// The nodes of a pipeline name functions too, but their inputs are not the arguments, nor their outputs the results.
static bool is_call(const struct node *node) { return node_callee(node, 0) && node_purpose(node) == PURPOSE_NONE; }

// The latest value of an edge that is this very tensor, or with NULL, any. A recursive call leaves later ones.
static struct trace_value *find_value(const struct traced_thread *thread, struct edge edge, const void *identity,
                                      int most_steps) {
    for (const struct trace_step *step = thread->nodes[edge.node->id].latest; step && most_steps--;
         step = step->previous) {
        struct trace_value *value = step->outputs[edge.slot];
        if (value && (!identity || value->identity == identity)) return value;
    }
    return NULL;
}

// `reads` is false for an op that passes a resource handle on without looking behind it.
static gdbg_status *link_value(struct tracer *tracer, const struct traced_thread *thread, const struct run *run,
                               struct edge edge, gdbg_tensor *raw, bool reads, struct trace_value **out) {
    resource_id id = 0;
    if ((reads || raw->dtype == DT_REF) && is_variable_handle(run, raw, &id)) {
        TRY(find_version(tracer, run_store_of(run, id), id, NULL, NULL, out));
        struct trace_value *alias = find_value(thread, edge, NULL, 1);
        if (alias && alias->version == *out) *out = alias;
        return hold(tracer, *out, variable_peek(run_store_of(run, id), id));
    }
    *out = find_value(thread, edge, raw, INT32_MAX);
    return *out ? hold(tracer, *out, raw) : tracer_value(tracer, NULL, edge, raw, NULL, out);
}

static gdbg_status *begin_step(struct tracer *tracer, struct traced_thread *thread, const struct execution *execution,
                               struct trace_step **out) {
    const struct node *node = execution->node;
    struct trace_step *step = NULL;
    TRY(trace_new_step(tracer->trace, node, &step));
    step->fed = execution->fed;
    step->iteration = run_iteration(execution->run);
    step->order = tracer->trace->steps.count; // until it ends, that of the first step inside it
    bool copies = node_family(node) == FAMILY_COPY && node_purpose(node) != PURPOSE_READ_VARIABLE &&
                  node_purpose(node) != PURPOSE_ASSIGN;
    bool reads = !copies && node_flow(node) != FLOW_MERGE && !node_callee(node, 0);
    for (int i = 0; i < node->input_count && !step->fed; i++) {
        gdbg_tensor *raw = run_input(execution->run, i);
        if (raw) TRY(link_value(tracer, thread, execution->run, node->inputs[i], raw, reads, &step->inputs[i]));
    }
    if (first_bad_input(step)) keep_inputs(step, 0);
    size_t depth = run_depth(execution->run);
    const struct node *caller = depth ? run_frame_at(execution->run, depth - 1).node : NULL;
    TRY(pipeline_begin_step(tracer->trace, step, execution->run, caller ? thread->nodes[caller->id].begun : NULL));
    *out = step;
    return trace_note_inputs(tracer->trace, step);
}

gdbg_status *tracer_before(struct tracer *tracer, size_t thread_index, const struct execution *execution) {
    struct traced_thread *thread = NULL;
    TRY(find_thread(tracer, thread_index, &thread));
    struct trace_step **step = &thread->nodes[execution->node->id].begun;
    if (is_call(execution->node)) {
        size_t depth = run_depth(execution->run);
        while (thread->calls.count <= depth) TRY(VEC_PUSH(&thread->calls, NULL));
        step = &thread->calls.items[depth];
    }
    return begin_step(tracer, thread, execution, step);
}

static struct trace_value *source_of_argument(const struct traced_thread *thread, const struct run *run,
                                              const struct node *argument, const gdbg_tensor *tensor) {
    size_t depth = run_depth(run), index = argument_index(argument);
    if (depth == 0 || node_hands_over(run_frame_at(run, depth - 1).node)) return NULL;
    struct run_frame frame = run_frame_at(run, depth - 1);
    const struct graph *body = loop_body(frame.node);
    if (body && frame.iteration > 0) return find_value(thread, body->results.items[index], tensor, 2);
    const struct trace_step *call = depth <= thread->calls.count ? thread->calls.items[depth - 1] : NULL;
    return call && call->node == frame.node ? call->inputs[index + (size_t)call_first_argument(call->node)] : NULL;
}

// A loop that makes no pass returns its inputs.
static struct trace_value *source_of_result(const struct traced_thread *thread, const struct trace_step *call, int slot,
                                            const gdbg_tensor *tensor) {
    struct trace_value *best = NULL;
    const struct graph *body = loop_body(call->node), *callee = NULL;
    for (int i = 0; (callee = node_callee(call->node, i)); i++) {
        if ((body && callee != body) || (size_t)slot >= callee->results.count) continue;
        struct trace_value *value = find_value(thread, callee->results.items[slot], tensor, INT16_MAX);
        if (value && (!best || value->step->order > best->step->order)) best = value;
    }
    return best || !body ? best : call->inputs[slot];
}

// The value that an output would be a copy of.
static struct trace_value *find_source(const struct traced_thread *thread, const struct trace_step *step,
                                       const struct execution *execution, int slot) {
    const struct node *node = step->node;
    const gdbg_tensor *tensor = execution->outputs[slot];
    if (step->fed) return NULL;
    if (node_flow(node) == FLOW_ARGUMENT) return source_of_argument(thread, execution->run, node, tensor);
    if (is_call(node) && !node_hands_over(node)) return source_of_result(thread, step, slot, tensor);
    for (int i = 0; node_flow(node) == FLOW_MERGE && i < step->input_count; i++) {
        if (step->inputs[i]) return step->inputs[i];
    }
    int input = copied_input(node, slot);
    return input < 0 ? NULL : step->inputs[node_has(node, OP_COPIES_EACH) ? input : 0];
}

static gdbg_status *add_updates(struct tracer *tracer, struct trace_step *step, const struct run *run) {
    for (int i = 0; i < step->input_count && !is_call(step->node); i++) {
        struct port port = step->node->input_ports[i];
        const struct trace_value *old = step->inputs[i] ? step->inputs[i]->version : NULL;
        if (!old || (!port.is_ref && port.dtype != DT_RESOURCE)) continue;
        struct trace_value *version = NULL, *assigned = assigned_value(step);
        TRY(find_version(tracer, run_store_of(run, old->variable), old->variable, step, assigned, &version));
        if (version->step != step || version->updated_input >= 0) continue;
        version->updated_input = i;
        step->outputs[step->output_count++] = version;
    }
    return NULL;
}

static gdbg_status *add_output(struct tracer *tracer, const struct traced_thread *thread, struct trace_step *step,
                               const struct execution *execution, int slot) {
    gdbg_tensor *tensor = execution->outputs[slot];
    struct trace_value *source = find_source(thread, step, execution, slot);
    struct delivery delivery;
    TRY(pipeline_delivery(tracer->trace, step, execution->run, slot, &delivery));
    if (delivery.lineage) source = delivery_source(tracer->trace, delivery);
    TRY(tracer_handover(tracer, thread, step, execution, slot, &source));
    resource_id id = 0;
    if (tensor->dtype == DT_REF && is_variable_handle(execution->run, tensor, &id)) {
        struct trace_value *version = NULL;
        TRY(find_version(tracer, run_store_of(execution->run, id), id, NULL, NULL, &version));
        if (!source || source->version != version) source = version;
        tensor = run_dereference(execution->run, tensor);
    }
    TRY(tracer_value(tracer, step, (struct edge){step->node, slot}, tensor, source, &step->outputs[slot]));
    step->outputs[slot]->delivery = delivery;
    return NULL;
}

gdbg_status *tracer_step(struct tracer *tracer, struct trace_step *step) {
    if (any_is_bad(step->outputs, step->output_count)) keep_inputs(step, first_bad_input(step) ? 0 : KEPT_ANCESTORS);
    for (int slot = 0; first_bad_input(step) && slot < step->output_count; slot++) {
        if (step->outputs[slot]) step->outputs[slot]->kept = true;
    }
    let_go_of_oldest(tracer);
    return trace_add_step(tracer->trace, step);
}

gdbg_status *tracer_after(struct tracer *tracer, size_t thread_index, const struct execution *execution) {
    struct traced_thread *thread = NULL;
    TRY(find_thread(tracer, thread_index, &thread));
    const struct node *node = execution->node;
    struct node_record *record = &thread->nodes[node->id];
    size_t depth = run_depth(execution->run);
    bool has_called = is_call(node) && depth < thread->calls.count;
    struct trace_step *step = has_called ? STEAL(thread->calls.items[depth]) : STEAL(record->begun);
    if (!step || step->node != node) TRY(begin_step(tracer, thread, execution, &step)); // it began before the trace
    step->run = tracer->trace->last_run;
    step->runner = thread_index == MAIN_THREAD ? 0 : (uint32_t)thread_index + 1;
    TRY(add_updates(tracer, step, execution->run));
    for (int slot = 0; slot < node->output_count; slot++) {
        if (execution->outputs[slot]) TRY(add_output(tracer, thread, step, execution, slot));
    }
    TRY(pipeline_end_step(tracer->trace, step, execution));
    step->previous = record->latest;
    record->latest = step;
    return tracer_step(tracer, step);
}

void tracer_note_injection(struct tracer *tracer, size_t thread, const struct node *node, int slot) {
    struct trace_value *value =
        tracer->threads[thread == MAIN_THREAD ? 0 : thread + 1].nodes[node->id].latest->outputs[slot];
    if (value && !value->copy_of) value->injected = true;
}

// Ending

// A fetched reference is read when the run ends.
static gdbg_status *add_fetch(struct tracer *tracer, const struct traced_thread *thread, const struct run *run,
                              struct edge edge, gdbg_tensor *result) {
    struct trace_value *value = find_value(thread, edge, NULL, INT32_MAX);
    if (value && value->version && value->identity != result) {
        resource_id id = value->version->variable;
        TRY(find_version(tracer, run_store_of(run, id), id, NULL, NULL, &value));
    }
    return value ? VEC_PUSH(&tracer->trace->fetches, value) : NULL;
}

gdbg_status *tracer_variables(struct tracer *tracer) {
    const struct store *store = session_env(tracer->session)->store;
    tracer->trace->variables.count = 0;
    for (size_t i = 0; i < store_slot_count(store); i++) {
        resource_id id = store_id_at(store, i);
        struct trace_value *version = NULL;
        if (!variable_peek(store, id) || !store_owner(store, id)) continue;
        TRY(find_version(tracer, store, id, NULL, NULL, &version));
        TRY(VEC_PUSH(&tracer->trace->variables, version));
    }
    return NULL;
}

gdbg_status *tracer_end(struct tracer *tracer, size_t thread_index, const struct run *run, const edge_list *fetches) {
    struct traced_thread *thread = NULL;
    TRY(find_thread(tracer, thread_index, &thread));
    for (size_t i = 0; fetches && i < fetches->count; i++)
        TRY(add_fetch(tracer, thread, run, fetches->items[i], run_results(run)[i]));
    const struct node *next = !fetches && run ? run_next_node(run) : NULL;
    if (next) tracer->trace->next = thread->nodes[next->id].begun;
    return tracer_variables(tracer);
}
