#include "src/watch/breakpoints.h"

#include "runtime/graph/node_traits.h"
#include "runtime/state/variable.h"
#include "src/expr/references.h"
#include "src/job/find.h"
#include "src/watch/native.h"

// The set

static const char *const condition_variables[] = {"run", "iteration", NULL};

// Starts capturing each tensor that stands between backquotes, since the run may release it before the test.
static gdbg_status *add_captures(struct breakpoints *breakpoints, const struct model *model, const char *condition) {
    for (struct bytes reference; expr_next_reference(&condition, &reference);) {
        const char *name = arena_string(&breakpoints->strings, reference);
        TRY(ALLOCATED(name));
        if (find_variable(model, name)) continue;
        AUTO_FREE node_list nodes = {0};
        int slot = 0;
        TRY(find_nodes(model, name, &nodes, &slot));
        for (size_t i = 0; i < nodes.count; i++) {
            if (i) slot = find_in_graph(nodes.items[i]->graph, name, false).slot;
            if (MAX(slot, 0) >= nodes.items[i]->output_count) return INVALID("there is no tensor '%s'", name);
            TRY(VEC_PUSH(&breakpoints->captures, (struct condition_input){nodes.items[i], MAX(slot, 0)}));
            breakpoints->captured = false;
        }
    }
    return NULL;
}

gdbg_status *breakpoints_set_condition(struct breakpoints *breakpoints, const struct model *model,
                                       struct breakpoint *breakpoint, const char *condition) {
    AUTO(expr) test = NULL;
    if (condition) {
        TRY(expr_parse(condition, condition_variables, &test));
        TRY(add_captures(breakpoints, model, condition));
        TRY(ALLOCATED(condition = arena_string(&breakpoints->strings, bytes_of(condition))));
    }
    expr_free(breakpoint->test);
    breakpoint->test = STEAL(test);
    breakpoint->condition = condition;
    breakpoints->stale = true;
    return NULL;
}

gdbg_status *breakpoints_add(struct breakpoints *breakpoints, const struct model *model,
                             struct breakpoint *breakpoint) {
    TRY(VEC_RESERVE(&breakpoints->items, 1));
    TRY(ALLOCATED(breakpoint->place = arena_string(&breakpoints->strings, bytes_of(breakpoint->place))));
    TRY(breakpoints_set_condition(breakpoints, model, breakpoint, breakpoint->condition));
    breakpoint->number = ++breakpoints->made;
    breakpoint->enabled = true;
    breakpoints->items.items[breakpoints->items.count++] = *breakpoint;
    breakpoint->nodes.items = NULL;
    return NULL;
}

void breakpoints_enable(struct breakpoints *breakpoints, struct breakpoint *breakpoint, bool enabled) {
    breakpoint->enabled = enabled;
    breakpoints->stale = true;
    tensor_release(STEAL(breakpoint->seen));
}

void breakpoints_remove(struct breakpoints *breakpoints, struct breakpoint *breakpoint) {
    free(breakpoint->nodes.items);
    expr_free(breakpoint->test);
    tensor_release(breakpoint->seen);
    size_t after = --breakpoints->items.count - (size_t)(breakpoint - breakpoints->items.items);
    memmove(breakpoint, breakpoint + 1, after * sizeof *breakpoint);
    breakpoints->stale = true;
    if (breakpoints->items.count) return;
    breakpoints_forget_values(breakpoints);
    breakpoints->captures.count = 0;
}

struct breakpoint *breakpoints_find(const struct breakpoints *breakpoints, int64_t number) {
    for (size_t i = 0; i < breakpoints->items.count; i++) {
        if (breakpoints->items.items[i].number == number) return &breakpoints->items.items[i];
    }
    return NULL;
}

static int compare_ids(const void *a, const void *b) {
    return (*(const struct node *const *)a)->id - (*(const struct node *const *)b)->id;
}

// The nodes are in the order of their ids.
static bool stops_at(const struct breakpoint *breakpoint, const struct node *node) {
    return breakpoint->enabled && breakpoint->nodes.count &&
           bsearch(&node, breakpoint->nodes.items, breakpoint->nodes.count, sizeof node, compare_ids);
}

const struct breakpoint *breakpoints_at(const struct breakpoints *breakpoints, const struct node *node) {
    for (size_t i = 0; i < breakpoints->items.count; i++) {
        if (stops_at(&breakpoints->items.items[i], node)) return &breakpoints->items.items[i];
    }
    return NULL;
}

void breakpoints_forget_values(struct breakpoints *breakpoints) {
    breakpoints->captured = false;
    for (size_t i = 0; i < breakpoints->captures.count; i++)
        tensor_release(STEAL(breakpoints->captures.items[i].value));
}

static void forget_hit(struct breakpoints *breakpoints) {
    tensor_release(breakpoints->hit.old_value);
    tensor_release(breakpoints->hit.new_value);
    breakpoints->hit = (struct hit){0};
}

void breakpoints_free(struct breakpoints *breakpoints) {
    while (breakpoints->items.count)
        breakpoints_remove(breakpoints, &breakpoints->items.items[breakpoints->items.count - 1]);
    forget_hit(breakpoints);
    free(breakpoints->items.items);
    free(breakpoints->captures.items);
    free(breakpoints->watches);
    arena_free(&breakpoints->strings);
    *breakpoints = (struct breakpoints){0};
}

// Conditions

struct condition_evaluation {
    const struct breakpoints *breakpoints;
    const struct event *event;
    bool too_early; // it named a tensor that has not been computed
};

static gdbg_status *read_counter(void *context, size_t index, gdbg_tensor **out) {
    const struct event *event = ((const struct condition_evaluation *)context)->event;
    int64_t value = index == 0 ? (int64_t)event->driver->at.run : run_iteration(event->run);
    return tensor_from(DT_INT64, SCALAR_SHAPE, &value, out);
}

static gdbg_status *read_tensor(void *context, const char *reference, gdbg_tensor **out) {
    struct condition_evaluation *evaluation = context;
    const struct event *event = evaluation->event;
    const struct model *model = session_model(event->driver->session);
    const struct node *variable = find_variable(model, reference);
    gdbg_tensor *value = NULL;
    if (variable) TRY(variable_value(event->driver->session, variable, &value));
    for (size_t i = 0; !variable && i < evaluation->breakpoints->captures.count; i++) {
        const struct condition_input *capture = &evaluation->breakpoints->captures.items[i];
        if (!tensor_answers_to((struct edge){capture->node, capture->slot}, reference)) continue;
        gdbg_tensor *candidate =
            capture->value ? capture->value : run_value(event->run, (struct edge){capture->node, capture->slot});
        if (candidate && (!value || capture->node->graph == event->node->graph))
            value = run_dereference(event->run, candidate);
    }
    evaluation->too_early = !value;
    if (!value) return status_new(GDBG_NOT_FOUND, "`%s` has no value yet", reference);
    *out = tensor_retain(value);
    return NULL;
}

// As in gdb, a condition that cannot be evaluated stops the run.
static bool condition_holds(const struct breakpoints *breakpoints, const struct breakpoint *breakpoint,
                            const struct event *event) {
    if (!breakpoint->test) return true;
    struct condition_evaluation evaluation = {breakpoints, event};
    struct expr_scope scope = {read_tensor, read_counter, &evaluation, session_env(event->driver->session)->pool};
    bool holds = false;
    AUTO(gdbg_status) status = expr_test(breakpoint->test, &scope, &holds);
    if (!status || evaluation.too_early) return !status && holds;
    if (!breakpoints->scanning)
        notify(event->driver->notifier, "The condition of breakpoint %d failed: %s", breakpoint->number,
               status->message);
    return true;
}

// Listening

static void note_hit(struct breakpoints *breakpoints, struct breakpoint *breakpoint, const struct event *event,
                     gdbg_tensor *old_value) {
    if (!condition_holds(breakpoints, breakpoint, event)) return;
    if (!breakpoints->scanning) {
        breakpoint->hits++;
        if (breakpoint->ignores > 0 && breakpoint->ignores--) return;
        if (breakpoint->native && native_trap(event->driver->session, event->node, event->driver->notifier)) return;
        driver_stop(event->driver);
        if (breakpoints->hit.number) return;
    }
    forget_hit(breakpoints);
    breakpoints->hit = (struct hit){breakpoint->number,       breakpoint->variable != NULL,   breakpoint->native,
                                    event_mark(event),        run_iteration(event->run),      breakpoint->variable,
                                    tensor_retain(old_value), tensor_retain(breakpoint->seen)};
}

// In `watches`, beside the WATCH_* bits.
enum { WRITES_VARIABLE = 4 };

static gdbg_tensor *watched_value(const struct breakpoint *breakpoint, struct session *session) {
    return breakpoint->variable && breakpoint->enabled ? variable_peek(session_env(session)->store, breakpoint->slot)
                                                       : NULL;
}

// So that no node is blamed for what an injection or an unwatched thread has done.
static void look_at_variables(struct breakpoints *breakpoints, struct session *session) {
    for (size_t i = 0; i < breakpoints->items.count; i++) {
        struct breakpoint *one = &breakpoints->items.items[i];
        tensor_replace(&one->seen, tensor_retain(watched_value(one, session)));
    }
}

static gdbg_status *check_breakpoints(void *context, const struct event *event) {
    struct breakpoints *breakpoints = context;
    if (breakpoints->watches[event->node->id] & WRITES_VARIABLE) look_at_variables(breakpoints, event->driver->session);
    if (mark_equal(event_mark(event), event->driver->goal)) return NULL;
    for (size_t i = 0; i < breakpoints->items.count; i++) {
        if (stops_at(&breakpoints->items.items[i], event->node))
            note_hit(breakpoints, &breakpoints->items.items[i], event, NULL);
    }
    return NULL;
}

static gdbg_status *capture_outputs(void *context, const struct event *event) {
    struct breakpoints *breakpoints = context;
    for (size_t i = 0; i < breakpoints->captures.count; i++) {
        struct condition_input *capture = &breakpoints->captures.items[i];
        if (capture->node == event->node) tensor_replace(&capture->value, tensor_retain(event->outputs[capture->slot]));
    }
    return NULL;
}

static gdbg_status *check_watchpoints(void *context, const struct event *event) {
    struct breakpoints *breakpoints = context;
    TRY(capture_outputs(breakpoints, event));
    if (!(breakpoints->watches[event->node->id] & WRITES_VARIABLE)) return NULL;
    for (size_t i = 0; i < breakpoints->items.count; i++) {
        struct breakpoint *one = &breakpoints->items.items[i];
        AUTO(gdbg_tensor) old_value = one->seen;
        one->seen = tensor_retain(watched_value(one, event->driver->session));
        if (!tensor_identical(old_value, one->seen)) note_hit(breakpoints, one, event, old_value);
    }
    return NULL;
}

static void watch_writers(uint8_t *watches, const struct model *model) {
    for (size_t id = 0; id < model->nodes.count; id++) {
        if (node_effects(model->nodes.items[id]) & EFFECT_WRITES_VARIABLE)
            watches[id] |= WRITES_VARIABLE | WATCH_BEFORE | WATCH_AFTER;
    }
}

static gdbg_status *update_watches(struct breakpoints *breakpoints, struct session *session) {
    const struct model *model = session_model(session);
    free(STEAL(breakpoints->watches));
    TRY(NEW(breakpoints->watches, model->nodes.count));
    bool watches_variables = false;
    for (size_t index = 0; index < breakpoints->items.count; index++) {
        struct breakpoint *one = &breakpoints->items.items[index];
        if (!one->enabled) continue;
        for (size_t i = 0; i < one->nodes.count; i++) breakpoints->watches[one->nodes.items[i]->id] |= WATCH_BEFORE;
        if (one->variable) TRY(variable_slot(session_env(session)->store, one->variable, &one->slot));
        watches_variables |= one->variable != NULL;
    }
    if (watches_variables) watch_writers(breakpoints->watches, model);
    for (size_t i = 0; i < breakpoints->captures.count; i++)
        breakpoints->watches[breakpoints->captures.items[i].node->id] |= WATCH_AFTER;
    breakpoints->stale = false;
    return NULL;
}

gdbg_status *breakpoints_listen(struct breakpoints *breakpoints, struct session *session, struct listeners *listeners) {
    forget_hit(breakpoints);
    if (breakpoints->items.count == 0 || breakpoints->suspended) return NULL;
    if (breakpoints->stale) TRY(update_watches(breakpoints, session));
    look_at_variables(breakpoints, session);
    breakpoints->captured = true;
    listeners_add(listeners,
                  (struct listener){0, breakpoints->watches, check_breakpoints, check_watchpoints, breakpoints});
    return NULL;
}

bool breakpoints_catch_up(struct breakpoints *breakpoints, struct listeners *listeners) {
    if (breakpoints->captured || breakpoints->captures.count == 0 || breakpoints->suspended) return false;
    listeners_add(listeners, (struct listener){WATCH_AFTER, .after = capture_outputs, .context = breakpoints});
    return true;
}
