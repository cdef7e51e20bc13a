// Making the runners, and what each can do for the queues.
#include "runtime/exec/scheduler.h"

#include "runtime/kernels/queues/queue.h"

enum { PLENTY_OF_ELEMENTS = 128 };

static gdbg_status *name_runner(const struct scheduler *scheduler, struct runner *runner) {
    size_t repeat = 1;
    for (const struct runner *other = scheduler->runners; other < runner; other++) {
        repeat += other->def->queue == runner->def->queue && other->enqueue == runner->enqueue;
    }
    SCOPED(text) name = {0};
    text_printf(&name, "QueueRunnerThread-%s-%s", runner->def->queue->name, runner->enqueue->name);
    if (repeat > 1) text_printf(&name, "-%zu", repeat);
    TRY(text_status(&name));
    return ALLOCATED(runner->name = memory_string(text_bytes(&name)));
}

gdbg_status *scheduler_init(struct scheduler *scheduler) {
    const struct queue_runner_def *defs = scheduler->model->queue_runners.items;
    size_t def_count = scheduler->model->queue_runners.count, count = 0;
    for (size_t i = 0; i < def_count; i++) count += defs[i].enqueue_count;
    scheduler->turns.current = scheduler->stopped = MAIN_THREAD;
    TRY(NEW(scheduler->runners, count));
    for (size_t i = 0; i < def_count; i++) {
        for (size_t j = 0; j < defs[i].enqueue_count; j++) {
            struct runner *runner = &scheduler->runners[scheduler->count++];
            *runner = (struct runner){.def = &defs[i], .enqueue = defs[i].enqueues[j]};
            TRY(name_runner(scheduler, runner));
            TRY(queue_slot(scheduler->env, defs[i].queue, &runner->queue));
        }
    }
    return NULL;
}

void scheduler_free(struct scheduler *scheduler) {
    for (size_t i = 0; i < scheduler->count; i++) {
        struct runner *runner = &scheduler->runners[i];
        runner_progress_free(&runner->progress);
        plan_free(runner->plan);
        plan_free(runner->close_plan);
        free(runner->uses.items);
        free(runner->name);
    }
    free(scheduler->runners);
}

gdbg_status *scheduler_start(struct scheduler *scheduler) {
    if (scheduler->turns.started) return NULL;
    for (size_t i = 0; i < scheduler->count; i++) {
        scheduler->runners[i].progress = (struct runner_progress){.state = THREAD_READY, .stalled_at = NEVER};
    }
    scheduler->turns = (struct turns){.started = true, .opening = scheduler->count, .current = MAIN_THREAD};
    return NULL;
}

gdbg_status *scheduler_stop(struct scheduler *scheduler) {
    gdbg_status *failure = NULL;
    for (size_t i = 0; i < scheduler->count; i++) {
        struct runner_progress *progress = &scheduler->runners[i].progress;
        if (!failure) failure = STEAL(progress->error);
        runner_progress_free(progress);
        *progress = (struct runner_progress){THREAD_FINISHED, .completed = progress->completed, .stalled_at = NEVER};
    }
    scheduler->turns.current = scheduler->stopped = MAIN_THREAD;
    return failure;
}

static gdbg_status *add_use(const struct scheduler *scheduler, struct runner *runner, const struct node *queue,
                            unsigned roles) {
    resource_id id = 0;
    TRY(queue_slot(scheduler->env, queue, &id));
    return VEC_PUSH(&runner->uses, (struct queue_use){id, roles});
}

// An op whose queue is not known beforehand may work on any that the plan has.
static gdbg_status *find_uses(const struct scheduler *scheduler, struct runner *runner, const struct plan *plan) {
    const struct model *model = scheduler->model;
    unsigned roles_anywhere = 0;
    runner->uses.count = 0;
    for (size_t i = 0; i < model->nodes.count; i++) {
        const struct node *node = model->nodes.items[i];
        unsigned role = plan_includes(plan, node) ? queue_role_of(node) : 0;
        const struct node *queue = role ? queue_used_by(node) : NULL;
        if (queue)
            TRY(add_use(scheduler, runner, queue, role));
        else
            roles_anywhere |= role;
    }
    for (size_t i = 0; roles_anywhere && i < model->nodes.count; i++) {
        const struct node *node = model->nodes.items[i];
        if (plan_includes(plan, node) && node_is_queue(node)) TRY(add_use(scheduler, runner, node, roles_anywhere));
    }
    return NULL;
}

gdbg_status *runner_plan(const struct scheduler *scheduler, struct runner *runner, const struct plan **out) {
    bool closing = runner->progress.closing;
    struct plan **kept = closing ? &runner->close_plan : &runner->plan;
    if (!*kept) {
        struct run_request request = {.targets = closing ? &runner->def->close : &runner->enqueue, .target_count = 1};
        AUTO(plan) plan = NULL;
        TRY(plan_new(scheduler->model, scheduler->registry, scheduler->env, &request, &plan));
        if (!closing) TRY(find_uses(scheduler, runner, plan));
        *kept = STEAL(plan);
    }
    *out = *kept;
    return NULL;
}

bool runner_is_far_ahead(const struct scheduler *scheduler, const struct runner *runner) {
    if (runner->progress.completed == 0) return false;
    for (size_t i = 0; i < runner->uses.count; i++) {
        const struct queue *queue = queue_peek(scheduler->env->store, runner->uses.items[i].queue);
        if (!queue || !(runner->uses.items[i].roles & QUEUE_FILLS)) continue;
        if (queue->spec.capacity == QUEUE_UNBOUNDED && queue_size(queue) >= PLENTY_OF_ELEMENTS) return true;
    }
    return false;
}

bool runner_can_end_wait(const struct scheduler *scheduler, const struct runner *runner, struct run_wait wait) {
    unsigned roles = QUEUE_CLOSES | (is_wait_for_room(wait) ? QUEUE_DRAINS : QUEUE_FILLS);
    for (size_t i = 0; i < runner->uses.count; i++) {
        if (runner->uses.items[i].queue == wait.queue && runner->uses.items[i].roles & roles) return true;
    }
    // Whatever its op does, it closes its queue when it ends. That is not worth unbounded memory.
    return !is_wait_for_room(wait) && runner->queue == wait.queue && !runner_is_far_ahead(scheduler, runner);
}

gdbg_status *runner_progress_copy(struct runner_progress *to, const struct runner_progress *from) {
    *to = *from;
    to->run = NULL;
    to->error = from->error ? status_copy(from->error) : NULL;
    return from->run ? run_copy(from->run, &to->run) : NULL;
}

void runner_progress_free(struct runner_progress *progress) {
    run_free(progress->run);
    status_free(progress->error);
}
