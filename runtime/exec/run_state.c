// Making, copying and looking into runs.
#include "runtime/exec/machine.h"

#include "runtime/state/variable.h"

// Takes over `locals`.
static gdbg_status *make_run(const struct plan *plan, struct store *locals, struct run **out) {
    AUTO(store) store = locals;
    AUTO(run) run = NULL;
    TRY(NEW(run, 1));
    run->plan = plan;
    run->locals = STEAL(store);
    TRY(NEW(run->results, plan->request.fetch_count));
    TRY(NEW(run->inputs, plan->most_inputs));
    TRY(NEW(run->furthest_iterations, plan->programs.count));
    for (size_t i = 0; i < plan->programs.count; i++) run->furthest_iterations[i] = -1;
    run->call = (struct kernel_call){
        .env = plan->env, .pool = plan->env->pool, .locals = run->locals, .scratch = &run->scratch, .in = run->inputs};
    *out = STEAL(run);
    return NULL;
}

static gdbg_status *hold_inner_feeds(struct run *run, gdbg_tensor *const *feeds) {
    const struct run_request *request = &run->plan->request;
    for (size_t i = 0; feeds && i < request->feed_count; i++) {
        if (!request->feeds[i].node->graph->name) continue;
        if (!run->inner_feeds) TRY(NEW(run->inner_feeds, request->feed_count));
        run->inner_feeds[i] = tensor_retain(feeds[i]);
    }
    return NULL;
}

gdbg_status *run_new(const struct plan *plan, gdbg_tensor *const *feeds, struct run **out) {
    struct store *locals = NULL;
    TRY(store_new(STORE_RUN, &locals));
    AUTO(run) run = NULL;
    TRY(make_run(plan, locals, &run));
    const struct program *program = plan->programs.items[0];
    TRY(frame_push(run, program, NULL));
    TRY(hold_inner_feeds(run, feeds));
    for (size_t i = 0; i < program->given_count; i++) {
        struct edge feed = plan->request.feeds[i];
        if (edge_dtype(feed) != DT_INVALID && edge_dtype(feed) != feeds[i]->dtype) {
            return status_at(
                INVALID("it is %s, but was fed %s", dtype_name(edge_dtype(feed)), dtype_name(feeds[i]->dtype)),
                feed.node);
        }
        if (program->given_slots[i] >= 0) run->slots.items[program->given_slots[i]] = tensor_retain(feeds[i]);
    }
    *out = STEAL(run);
    return NULL;
}

gdbg_status *run_new_apart(const struct plan *plan, const struct program *program, const struct kernel_env *env,
                           gdbg_tensor *const *arguments, struct run **out) {
    struct store *locals = NULL;
    TRY(store_new(STORE_RUN, &locals));
    AUTO(run) run = NULL;
    TRY(make_run(plan, locals, &run));
    run->call.env = env;
    run->call.pool = env->pool;
    TRY(frame_push(run, program, NULL));
    frame_give_arguments(run, top_frame(run), arguments);
    set_iteration(run, top_frame(run), 0); // so that it records which functions it has called
    *out = STEAL(run);
    return NULL;
}

gdbg_status *run_copy(const struct run *run, struct run **out) {
    struct store *locals = NULL;
    TRY(store_copy(run->locals, &locals));
    AUTO(run) copy = NULL;
    TRY(make_run(run->plan, locals, &copy));
    TRY(hold_inner_feeds(copy, run->inner_feeds));
    TRY(VEC_RESERVE(&copy->frames, run->frames.count));
    TRY(VEC_RESERVE(&copy->slots, run->slots.count));
    TRY(VEC_RESERVE(&copy->marks, run->marks.count));
    memory_copy(copy->frames.items, run->frames.items, run->frames.count * sizeof *run->frames.items);
    memory_copy(copy->marks.items, run->marks.items, run->marks.count);
    for (size_t i = 0; i < run->slots.count; i++) copy->slots.items[i] = tensor_retain(run->slots.items[i]);
    for (size_t i = 0; i < run->plan->request.fetch_count; i++) copy->results[i] = tensor_retain(run->results[i]);
    for (size_t i = 0; i < run->frames.count; i++) {
        object_retain(run->frames.items[i].subject);
        object_retain(run->frames.items[i].progress);
    }
    copy->frames.count = run->frames.count;
    copy->slots.count = run->slots.count;
    copy->marks.count = run->marks.count;
    memory_copy(copy->furthest_iterations, run->furthest_iterations, run->plan->programs.count * sizeof(int64_t));
    copy->position = run->position;
    copy->announced = run->announced;
    copy->finished = run->finished;
    for (size_t i = 0; i < run->waits.count; i++) TRY(VEC_PUSH(&copy->waits, run->waits.items[i]));
    copy->version_when_blocked = run->version_when_blocked;
    *out = STEAL(copy);
    return NULL;
}

void run_free(struct run *run) {
    if (!run) return;
    for (size_t i = 0; i < run->slots.count; i++) {
        if (run->slots.items[i]) tensor_release(run->slots.items[i]);
    }
    for (size_t i = 0; run->results && i < run->plan->request.fetch_count; i++) tensor_release(run->results[i]);
    for (size_t i = 0; i < run->frames.count; i++) {
        object_release(run->frames.items[i].subject);
        object_release(run->frames.items[i].progress);
    }
    free(run->frames.items);
    free(run->slots.items);
    free(run->marks.items);
    free(run->waits.items);
    for (size_t i = 0; run->inner_feeds && i < run->plan->request.feed_count; i++) tensor_release(run->inner_feeds[i]);
    free(run->inner_feeds);
    free(run->results);
    free(run->inputs);
    free(run->furthest_iterations);
    store_free(run->locals);
    arena_free(&run->scratch);
    free(run);
}

void run_set_milestone(struct run *run, struct run_milestone milestone) { run->milestone = milestone; }

// A loop keeps each of its variables in the same slot from pass to pass.
uint64_t run_weight(const struct run *run, const struct run *earlier) {
    uint64_t bytes = sizeof *run + run->slots.count * sizeof(gdbg_tensor *) + run->marks.count;
    for (const struct frame *frame = run->frames.items; frame <= top_frame(run); frame++)
        bytes += sizeof *frame + object_weight(frame->progress, NULL);
    for (size_t i = 0; i < run->slots.count; i++)
        bytes +=
            tensor_weight(run->slots.items[i], earlier && i < earlier->slots.count ? earlier->slots.items[i] : NULL);
    for (size_t i = 0; i < store_slot_count(run->locals); i++) {
        resource_id id = store_id_at(run->locals, i);
        bytes += 3 * sizeof(void *);
        bytes += object_weight(store_peek(run->locals, id), earlier ? store_peek(earlier->locals, id) : NULL);
    }
    return bytes;
}

gdbg_tensor *const *run_results(const struct run *run) { return run->results; }

const struct node *run_next_node(const struct run *run) {
    const struct frame *frame = top_frame(run);
    const struct step *step = &frame->program->steps[frame->cursor];
    return step->kind == STEP_RETURN && frame->opener ? frame->opener->node : step->node;
}

size_t run_wait_count(const struct run *run) { return run->waits.count; }

struct run_wait run_wait_at(const struct run *run, size_t index) {
    return run->waits.items[index];
}

bool run_take_final_pause(struct run *run) {
    if (!run->finished || !run->pausing) return false;
    run->pausing = false;
    return true;
}

struct device *run_device(const struct run *run) {
    return run->plan->env->device;
}

uint64_t run_position(const struct run *run) { return run->position; }

gdbg_tensor *run_input(const struct run *run, int input) {
    const struct frame *frame = top_frame(run);
    const struct step *step = &frame->program->steps[frame->cursor];
    bool exists = step->kind < STEP_LOOP_BEGIN && input < step->input_count;
    return exists ? tensor_fetched(frame_slots(run, frame)[step->inputs[input].slot]) : NULL;
}

gdbg_tensor *run_value(const struct run *run, struct edge tensor) {
    const struct frame *frame = top_frame(run);
    while (frame->opener && frame->program->graph != tensor.node->graph) frame--;
    for (const struct step *step = frame->program->steps; step->kind != STEP_RETURN; step++) {
        if (step->node != tensor.node || tensor.slot >= step->output_count) continue;
        gdbg_tensor *value = frame_slots(run, frame)[step->first_output + tensor.slot];
        if (value) return tensor_fetched(value);
    }
    return NULL;
}

size_t run_step_count(const struct run *run) { return (size_t)top_frame(run)->program->step_count - 1; }

size_t run_next_step(const struct run *run) { return (size_t)top_frame(run)->cursor; }

struct run_step run_step_at(const struct run *run, size_t index) {
    const struct frame *frame = top_frame(run);
    const struct step *step = &frame->program->steps[index];
    uint8_t mark = frame_marks(run, frame)[index];
    struct run_step described = {step->kind < STEP_LOOP_BEGIN ? step->node : NULL, STEP_IS_AHEAD, step->fed};
    if ((int)index < frame->turn || (mark & MARK_DONE))
        described.state = mark & MARK_DEAD ? STEP_IS_DEAD : STEP_IS_DONE;
    if ((int)index == frame->cursor) described.state = STEP_IS_NEXT;
    return described;
}

size_t run_depth(const struct run *run) { return run->frames.count - 1; }

struct run_frame run_frame_at(const struct run *run, size_t depth) {
    const struct frame *frame = &run->frames.items[depth + 1];
    return (struct run_frame){frame->opener->node,
                              frame->opener->kind == STEP_LOOP_BEGIN ? NULL : frame->program->graph, frame->iteration,
                              frame[-1].requests, frame->subject};
}

const struct object *run_subject(const struct run *run) {
    const struct frame *frame = top_frame(run);
    while (frame->opener && !frame->subject) frame--;
    return frame->subject;
}

int64_t run_iteration(const struct run *run) { return top_frame(run)->inner_iteration; }

int64_t run_furthest_iteration(const struct run *run, const struct graph *graph) {
    int64_t furthest = -1;
    for (size_t i = 0; i < run->plan->programs.count; i++) {
        if (run->plan->programs.items[i]->graph == graph) furthest = MAX(furthest, run->furthest_iterations[i]);
    }
    return furthest;
}

const struct store *run_store_of(const struct run *run, resource_id id) {
    return id < 0 ? run->locals : run->plan->env->store;
}

gdbg_tensor *run_dereference_in_place(const struct run *run, gdbg_tensor *tensor) {
    if (tensor->dtype != DT_REF) return tensor;
    resource_id id = *(const resource_id *)tensor->data;
    return variable_peek_in_place(run_store_of(run, id), id);
}

gdbg_tensor *run_dereference(const struct run *run, gdbg_tensor *tensor) {
    return tensor_fetched(run_dereference_in_place(run, tensor));
}

gdbg_status *execution_fetch_outputs(const struct execution *execution) {
    for (int i = 0; i < execution->node->output_count; i++) {
        if (execution->outputs[i]) TRY(status_at(tensor_fetch(execution->outputs[i]), execution->node));
    }
    return NULL;
}
