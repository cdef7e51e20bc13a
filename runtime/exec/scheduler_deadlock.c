// Explains a deadlock by following the chain of waits from the main run to the queue where it ends.
#include "runtime/exec/scheduler.h"

#include "runtime/kernels/queues/queue.h"

static const char *queue_name(const struct scheduler *scheduler, struct run_wait wait) {
    return store_owner(scheduler->env->store, wait.queue)->name;
}

static void describe_wait(const struct scheduler *scheduler, struct run_wait wait, struct text *out) {
    const struct queue *queue = queue_peek(scheduler->env->store, wait.queue);
    text_printf(out, "'%s' (%s) waits for %s the queue '%s', which holds ", wait.node->name, wait.node->op->name,
                is_wait_for_room(wait) ? "room in" : "elements from", queue_name(scheduler, wait));
    queue_type.describe(&queue->object, out);
    if (!is_wait_for_room(wait) && queue->spec.min_after_dequeue && queue_size(queue)) {
        text_printf(out, " and must keep %zu back (min_after_dequeue) until it is closed",
                    queue->spec.min_after_dequeue);
    }
    text_add(out, ".\n");
}

// A runner in `state` that could end the wait, or NULL.
static const struct runner *find_helper(const struct scheduler *scheduler, struct run_wait wait,
                                        enum thread_state state) {
    for (const struct runner *runner = scheduler->runners; runner < scheduler->runners + scheduler->count; runner++) {
        if (runner->progress.state == state && runner_can_end_wait(scheduler, runner, wait)) return runner;
    }
    return NULL;
}

// A node of the model that would end the wait if it ran, or NULL.
static const struct node *find_idle_node(const struct scheduler *scheduler, struct run_wait wait) {
    for (size_t i = 0; i < scheduler->model->nodes.count; i++) {
        const struct node *node = scheduler->model->nodes.items[i];
        if (queue_role_of(node) != (is_wait_for_room(wait) ? QUEUE_DRAINS : QUEUE_FILLS)) continue;
        const struct node *queue = queue_used_by(node);
        resource_id id = 0;
        if (queue && status_ok(queue_slot(scheduler->env, queue, &id)) && id == wait.queue) return node;
    }
    return NULL;
}

static void describe_cause(const struct scheduler *scheduler, struct run_wait wait, struct text *out) {
    const char *verb = is_wait_for_room(wait) ? "dequeues from" : "enqueues to";
    const struct runner *unstarted = find_helper(scheduler, wait, THREAD_NOT_STARTED);
    const struct runner *ready = find_helper(scheduler, wait, THREAD_READY);
    const struct runner *finished = find_helper(scheduler, wait, THREAD_FINISHED);
    const struct node *node = find_idle_node(scheduler, wait);
    if (unstarted)
        text_printf(out, "%s would fill it, but the queue runners have not been started", unstarted->name);
    else if (ready)
        text_printf(out, "%s keeps running, but never %s it", ready->name, verb);
    else if (finished)
        text_printf(out, "%s has finished without closing it", finished->name);
    else if (node)
        text_printf(out, "Nothing that is running %s it or closes it; '%s' %s it only when it is run", verb, node->name,
                    verb);
    else
        text_printf(out, "Nothing %s it", verb);
}

gdbg_status *scheduler_explain_deadlock(const struct scheduler *scheduler, const struct run *run) {
    AUTO_FREE bool *seen = NULL;
    TRY(NEW(seen, scheduler->count));
    SCOPED(text) message = {0};
    struct run_wait first = run_wait_at(run, 0), wait = first;
    for (;;) {
        describe_wait(scheduler, wait, &message);
        const struct runner *runner = find_helper(scheduler, wait, THREAD_BLOCKED);
        if (!runner) {
            describe_cause(scheduler, wait, &message);
            break;
        }
        text_printf(&message, "%s could %s it, but ", runner->name, is_wait_for_room(wait) ? "drain" : "fill");
        if (seen[runner - scheduler->runners]) {
            text_add(&message, "the waits go round in a circle");
            break;
        }
        seen[runner - scheduler->runners] = true;
        wait = run_wait_at(runner->progress.run, 0);
    }
    TRY(text_status(&message));
    gdbg_status *status = status_new(GDBG_DEADLOCK, "%s", text_string(&message));
    status_detail(status, STATUS_NODE, first.node->name);
    status_detail(status, STATUS_FUNCTION, first.node->graph->name);
    status_detail(status, STATUS_QUEUE, queue_name(scheduler, first));
    return status_detail(status, STATUS_ORIGIN, queue_name(scheduler, wait));
}
