#include "src/replay/thread_observer.h"

#include "runtime/graph/node_traits.h"
#include "runtime/graph/pipeline.h"
#include "runtime/state/variable.h"

void listeners_add(struct listeners *listeners, struct listener listener) {
    if (listener.everywhere || listener.watches) listeners->items[listeners->count++] = listener;
}

uint64_t path_hash(const struct run *run, size_t depth) {
    uint64_t hash = 0;
    for (size_t i = 0; i < depth; i++) {
        struct run_frame frame = run_frame_at(run, i);
        const uint64_t parts[] = {(uint64_t)frame.node->id + 1, (uint64_t)frame.iteration, frame.request};
        for (size_t p = 0; p < ARRAY_SIZE(parts); p++) {
            hash = (hash ^ parts[p]) * 0x9e3779b97f4a7c15U;
            hash ^= hash >> 29;
        }
    }
    return hash;
}

struct mark mark_of(const struct driver *driver, size_t thread, const struct run *run, const struct node *node) {
    uint64_t thread_run = thread == MAIN_THREAD ? 0 : session_thread(driver->session, thread).completed_runs;
    uint64_t position = thread == MAIN_THREAD ? run_position(run) : 0;
    return (struct mark){driver->at.run, node, thread, thread_run, path_hash(run, run_depth(run)), position};
}

uint64_t position_before(const struct node *node, uint64_t after) {
    return after == 0 || node_has(node, OP_REQUESTS_CALLS) || node_callee(node, 0) ? 0 : after - 1;
}

struct mark event_mark(const struct event *event) {
    struct mark mark = mark_of(event->driver, event->thread, event->run, event->node);
    if (event->outputs) mark.position = position_before(event->node, mark.position);
    return mark;
}

// Edits

gdbg_status *apply_edits_at(struct driver *driver, struct mark mark, bool *cut) {
    for (size_t i = 0; i < driver->timeline.edits.count; i++) {
        const struct edit *edit = &driver->timeline.edits.items[i];
        if (!mark_equal(edit->at, mark)) continue;
        if (edit->kind == EDIT_VARIABLE)
            TRY(variable_assign(session_env(driver->session)->store, edit->variable, edit->value));
        *cut |= edit->kind == EDIT_CUT;
    }
    return NULL;
}

static void override_outputs(const struct event *event) {
    const struct timeline *timeline = &event->driver->timeline;
    struct mark mark = event_mark(event);
    for (size_t i = 0; i < timeline->edits.count; i++) {
        const struct edit *edit = &timeline->edits.items[i];
        bool here =
            edit->any_path ? edit->at.run == mark.run && edit->at.node == mark.node : mark_equal(edit->at, mark);
        if (edit->kind == EDIT_OUTPUT && here && event->outputs[edit->slot])
            tensor_replace(&event->outputs[edit->slot], tensor_retain(edit->value));
    }
}

// Observers

static gdbg_status *tell_listeners(const struct event *event, uint8_t when) {
    const struct listeners *active = &event->driver->active;
    bool debugged = driver_debugs_thread(event->driver, event->thread);
    for (const struct listener *listener = active->items; listener < active->items + active->count; listener++) {
        if (!debugged && !listener->hears_all_threads) continue;
        if (!((listener->everywhere | (listener->watches ? listener->watches[event->node->id] : 0)) & when)) continue;
        if (when != WATCH_BEFORE && !listener->in_place)
            TRY(execution_fetch_outputs(&(struct execution){event->run, event->node, event->outputs}));
        TRY(when == WATCH_BEFORE ? listener->before(listener->context, event)
                                 : listener->after(listener->context, event));
    }
    return NULL;
}

static gdbg_status *observe_before(void *context, const struct execution *execution, bool *pause) {
    const struct thread_observer *observed = context;
    struct driver *driver = observed->driver;
    struct event event = {driver, execution->run, execution->node, NULL, execution->fed, observed->thread};
    // Ctrl-C stops a run before its node is announced, but the user has been there now.
    if (driver->resumed_at.node == event.node && mark_equal(driver->resumed_at, event_mark(&event))) return NULL;
    if (driver->own_watches[event.node->id] & WATCH_BEFORE) {
        struct mark mark = event_mark(&event);
        TRY(apply_edits_at(driver, mark, pause));
        *pause |= mark_equal(mark, driver->goal);
    }
    TRY(tell_listeners(&event, WATCH_BEFORE));
    *pause |= observed->debugged && driver->stopping;
    return NULL;
}

// NOLINTNEXTLINE(readability-non-const-parameter): the observer's signature
static gdbg_status *observe_after(void *context, const struct execution *execution, bool *pause) {
    (void)pause;
    const struct thread_observer *observed = context;
    struct event event = {observed->driver,   execution->run, execution->node,
                          execution->outputs, execution->fed, observed->thread};
    if (observed->driver->own_watches[event.node->id] & WATCH_AFTER) override_outputs(&event);
    return tell_listeners(&event, WATCH_ANY_AFTER);
}

void driver_stop(struct driver *driver) {
    driver->stopping = true;
    for (size_t i = 0; i < driver->thread_observer_count; i++)
        driver->thread_observers[i].observer.watches = driver->all_watches;
}

gdbg_status *thread_observers_fit_model(struct driver *driver) {
    size_t node_count = session_model(driver->session)->nodes.count;
    driver->node_count = 0;
    free(STEAL(driver->watches));
    free(STEAL(driver->own_watches));
    free(STEAL(driver->all_watches));
    TRY(NEW(driver->watches, node_count));
    TRY(NEW(driver->own_watches, node_count));
    TRY(NEW(driver->all_watches, node_count));
    memset(driver->all_watches, WATCH_BEFORE | WATCH_AFTER, node_count);
    driver->node_count = node_count;
    return NULL;
}

gdbg_status *thread_observers_init(struct driver *driver, const struct regex *thread_filter) {
    TRY(thread_observers_fit_model(driver));
    size_t runners = session_thread_count(driver->session);
    TRY(NEW(driver->thread_observers, runners + 1));
    driver->thread_observer_count = runners + 1;
    for (size_t i = 0; i <= runners; i++) {
        struct thread_observer *observed = &driver->thread_observers[i];
        *observed =
            (struct thread_observer){driver, i < runners ? i : MAIN_THREAD,
                                     .observer = {NULL, observe_before, observe_after, observed, .in_place = true}};
        TRY(regex_test(thread_filter, bytes_of(driver_thread_name(driver, observed->thread)), &observed->debugged));
        observed->debugged |=
            driver->host && observed->thread == MAIN_THREAD; // the host offers only the runs that match
    }
    return NULL;
}

// Returns whether the driver itself watches anything.
static bool watch_own_marks(struct driver *driver, size_t node_count) {
    if (driver->watches_own) memset(driver->own_watches, 0, node_count);
    driver->watches_own = driver->goal.node != NULL;
    if (driver->goal.node) driver->own_watches[driver->goal.node->id] = WATCH_BEFORE;
    for (size_t i = 0; i < driver->timeline.edits.count; i++) {
        const struct edit *edit = &driver->timeline.edits.items[i];
        if (edit->at.run != driver->at.run || !edit->at.node || (size_t)edit->at.node->id >= node_count) continue;
        driver->own_watches[edit->at.node->id] |= edit->kind == EDIT_OUTPUT ? WATCH_AFTER : WATCH_BEFORE;
        driver->watches_own = true;
    }
    return driver->watches_own;
}

// The union of all watches. Someone who hears of every node before it runs is stepping, and must not pay for the size
// of the graph at each step.
static const uint8_t *combine_watches(struct driver *driver, size_t node_count) {
    const struct listeners *active = &driver->active;
    uint8_t everywhere = 0;
    for (size_t i = 0; i < active->count; i++) everywhere |= active->items[i].everywhere;
    if (everywhere & WATCH_BEFORE) return driver->all_watches;
    uint8_t *restrict combined = driver->watches;
    for (size_t id = 0; id < node_count; id++) combined[id] = everywhere | driver->own_watches[id];
    for (size_t i = 0; i < active->count; i++) {
        const uint8_t *watches = active->items[i].watches;
        for (size_t id = 0; watches && id < node_count; id++) combined[id] |= watches[id];
    }
    return combined;
}

const struct observer *thread_observers_prepare(struct driver *driver, const struct listeners *listeners) {
    size_t node_count = driver->node_count;
    driver->active.count = 0;
    if (listeners) driver->active = *listeners;
    driver->stopping = false;
    bool own = watch_own_marks(driver, node_count);
    const uint8_t *combined = driver->active.count ? combine_watches(driver, node_count) : driver->own_watches;
    bool all_are_heard = false;
    for (size_t i = 0; i < driver->active.count; i++) all_are_heard |= driver->active.items[i].hears_all_threads;
    const struct observer *observer = NULL;
    for (struct thread_observer *observed = driver->thread_observers;
         observed < driver->thread_observers + driver->thread_observer_count; observed++) {
        bool heard = observed->debugged || all_are_heard;
        observed->observer.watches = heard ? combined : driver->own_watches;
        observer = own || (heard && driver->active.count) ? &observed->observer : NULL;
        if (observed->thread != MAIN_THREAD) session_observe_thread(driver->session, observed->thread, observer);
    }
    return observer;
}
