// Stepping backwards: one replay finds the place, and a second goes there.
#include "src/debugger/reversing.h"

#include "src/debugger/moving.h"

#include <inttypes.h>

// Replays a run up to `goal`. A run that failed is scanned as far as it went.
static gdbg_status *scan(struct driver *driver, struct mark goal, const struct listeners *listeners) {
    AUTO(gdbg_status) error = driver_travel(driver, goal, listeners);
    return driver->phase == PHASE_FAILED && driver->at.run == goal.run ? NULL : STEAL(error);
}

// The same from where driver_approach has gone.
static gdbg_status *scan_rest(struct driver *driver, struct mark goal, const struct listeners *listeners) {
    AUTO(gdbg_status) error = driver_replay_to(driver, goal, listeners);
    return driver->phase == PHASE_FAILED && driver->at.run == goal.run ? NULL : STEAL(error);
}

// The last `wanted` marks passed.
struct recent_marks {
    VEC(struct mark) ring;
    uint64_t wanted, passed;
};

static void recent_marks_free(struct recent_marks *recent) { free(recent->ring.items); }

static gdbg_status *note_mark(void *context, const struct event *event) {
    struct recent_marks *recent = context;
    struct mark mark = event_mark(event);
    if (mark_equal(mark, event->driver->goal)) return NULL;
    if (recent->passed < recent->wanted) TRY(VEC_PUSH(&recent->ring, mark));
    recent->ring.items[recent->passed++ % recent->wanted] = mark;
    return NULL;
}

// Finds the mark `*steps` before `*mark` in its run, or else the run's first, and takes what it went from `*steps`.
static gdbg_status *look_back(struct driver *driver, struct mark *mark, uint64_t *steps) {
    SCOPED(recent_marks) recent = {.wanted = *steps};
    struct listeners listeners = {0};
    listeners_add(&listeners, (struct listener){WATCH_BEFORE, NULL, note_mark, NULL, &recent});
    for (uint64_t limit = *steps == UINT64_MAX ? 1 : UINT64_MAX; limit && recent.passed < recent.wanted;) {
        recent.passed = recent.ring.count = 0;
        TRY(driver_approach(driver, *mark, &limit));
        TRY(scan_rest(driver, *mark, &listeners));
    }
    if (recent.passed) *mark = recent.ring.items[recent.passed < recent.wanted ? 0 : recent.passed % recent.wanted];
    *steps -= MIN(recent.passed, *steps);
    return NULL;
}

static gdbg_status *start_reversing(struct debugger *debugger) {
    if (debugger->driver.at.run == 0)
        return status_new(GDBG_FAILED_PRECONDITION, "nothing has run yet, so there is nothing to go back to");
    debugger_open_stepper(debugger);
    return NULL;
}

// Ctrl-C during the search comes back to where it began.
static gdbg_status *arrive(struct debugger *debugger, gdbg_status *error, struct mark origin, struct mark goal,
                           enum stop_reason reason) {
    AUTO(gdbg_status) owned = error;
    TRY(debugger_travel(debugger, owned ? origin : goal, NULL, owned ? STOP_STEP : reason));
    return STEAL(owned);
}

gdbg_status *debugger_step_back(struct debugger *debugger, int64_t times) {
    TRY(start_reversing(debugger));
    struct mark origin = debugger->driver.at, mark = origin;
    uint64_t steps = (uint64_t)times;
    gdbg_status *error = look_back(&debugger->driver, &mark, &steps);
    while (!error && steps && mark.run > 1) {
        mark = (struct mark){mark.run - 1};
        error = look_back(&debugger->driver, &mark, &steps);
    }
    if (!error && steps) notify(debugger->notifier, "This is the start of the first run.");
    return arrive(debugger, error, origin, mark, STOP_STEP);
}

// Scans the runs from `first` up to `goal`, leaving the last hit in the breakpoints.
static gdbg_status *find_last_hit(struct debugger *debugger, uint64_t first, struct mark goal) {
    struct driver *driver = &debugger->driver;
    TRY(driver_rewind(driver, first));
    breakpoints_forget_values(&debugger->breakpoints);
    struct listeners listeners = {0};
    TRY(breakpoints_listen(&debugger->breakpoints, debugger->session, &listeners));
    for (uint64_t run = first; run < goal.run; run++) {
        TRY(scan(driver, (struct mark){run}, &listeners));
        driver_drop_run(driver);
        breakpoints_forget_values(&debugger->breakpoints);
    }
    return scan(driver, goal, &listeners);
}

// Tries the last part of a long run first, and then ever more of it. A condition may need what came before.
static gdbg_status *find_recent_hit(struct debugger *debugger, struct mark goal) {
    struct driver *driver = &debugger->driver;
    struct breakpoints *breakpoints = &debugger->breakpoints;
    breakpoints_forget_values(breakpoints);
    struct listeners listeners = {0};
    TRY(breakpoints_listen(breakpoints, debugger->session, &listeners));
    if (breakpoints->captures.count || breakpoints->items.count == 0) return NULL;
    uint64_t limit = goal.node ? goal.position : UINT64_MAX;
    while (!breakpoints->hit.number && limit > 1 && moments_find(&driver->timeline.moments, goal.run, limit)) {
        listeners.count = 0;
        TRY(driver_approach(driver, goal, &limit));
        TRY(breakpoints_listen(breakpoints, debugger->session, &listeners));
        TRY(scan_rest(driver, goal, &listeners));
    }
    return NULL;
}

// Goes back a snapshot at a time, so that no run is replayed twice.
static gdbg_status *search_back(struct debugger *debugger, struct mark goal) {
    TRY(find_recent_hit(debugger, goal));
    if (debugger->breakpoints.hit.number) return NULL;
    for (;;) {
        const struct timeline_snapshot *checkpoint = timeline_checkpoint_for(&debugger->driver.timeline, goal.run);
        uint64_t first = checkpoint ? checkpoint->run : 1;
        TRY(find_last_hit(debugger, first, goal));
        if (debugger->breakpoints.hit.number || first == 1 || debugger->breakpoints.items.count == 0) return NULL;
        goal = (struct mark){first - 1};
    }
}

gdbg_status *debugger_continue_back(struct debugger *debugger) {
    TRY(start_reversing(debugger));
    struct breakpoints *breakpoints = &debugger->breakpoints;
    struct mark origin = debugger->driver.at, start = origin;
    breakpoints->scanning = true;
    gdbg_status *error = search_back(debugger, origin);
    breakpoints->scanning = false;
    const struct hit *hit = &breakpoints->hit;
    if (error || hit->number)
        return arrive(debugger, error, origin, hit->mark, hit->watchpoint ? STOP_WATCHPOINT : STOP_BREAKPOINT);
    notify(debugger->notifier, "No breakpoint lies behind, so this is the start of run %" PRIu64 ".", origin.run);
    error = look_back(&debugger->driver, &start, &(uint64_t){UINT64_MAX});
    return arrive(debugger, error, origin, start, STOP_STEP);
}

// Going to a pass of a loop

struct pass_search {
    int64_t pass;
    size_t depth;  // of the frames round the loop, if only that one is meant
    uint64_t path; // their hash
    struct mark found;
};

static gdbg_status *look_for_pass(void *context, const struct event *event) {
    struct pass_search *search = context;
    if (search->found.node || event->thread != MAIN_THREAD || run_iteration(event->run) != search->pass) return NULL;
    if (run_depth(event->run) <= search->depth || path_hash(event->run, search->depth) != search->path) return NULL;
    search->found = event_mark(event);
    driver_stop(event->driver);
    return NULL;
}

// The position of the last snapshot before which the nodes' graphs have not been in that pass.
static uint64_t position_before_pass(const struct moments *moments, uint64_t run, const node_list *nodes,
                                     int64_t pass) {
    size_t count = moments->run == run ? moments->items.count : 0;
    for (size_t i = 0; i < nodes->count; i++) {
        while (count && run_furthest_iteration(moments->items.items[count - 1].run, nodes->items[i]->graph) >= pass)
            count--;
    }
    return count ? run_position(moments->items.items[count - 1].run) : 1;
}

static gdbg_status *find_pass(struct debugger *debugger, uint64_t run, const node_list *nodes,
                              struct pass_search *search) {
    struct driver *driver = &debugger->driver;
    AUTO_FREE uint8_t *watches = NULL;
    TRY(NEW(watches, debugger->model->nodes.count));
    for (size_t i = 0; i < nodes->count; i++) watches[nodes->items[i]->id] = WATCH_BEFORE;
    struct listeners listeners = {0};
    listeners_add(&listeners, (struct listener){0, watches, look_for_pass, NULL, search});
    uint64_t limit = position_before_pass(&driver->timeline.moments, run, nodes, search->pass);
    TRY(driver_approach(driver, (struct mark){run}, &limit));
    TRY(scan_rest(driver, (struct mark){run}, &listeners));
    if (search->found.node) return NULL;
    return status_new(GDBG_OUT_OF_RANGE, "run %" PRIu64 " does not come to %s in iteration %" PRId64 " of %s loop", run,
                      nodes->items[0]->name, search->pass, search->depth ? "this" : "its");
}

gdbg_status *debugger_goto_iteration(struct debugger *debugger, uint64_t run, const node_list *nodes, int64_t pass) {
    struct driver *driver = &debugger->driver;
    struct pass_search search = {pass};
    bool is_in_loop = driver_in_run(driver) && driver->at.thread == MAIN_THREAD && run_iteration(driver->run) >= 0;
    if (!nodes->count && !is_in_loop)
        return status_new(GDBG_FAILED_PRECONDITION, "no run is paused in a loop, so name a node of one: `--node NODE`");
    if (!nodes->count && run == driver->at.run) {
        for (search.depth = run_depth(driver->run) - 1; run_frame_at(driver->run, search.depth).iteration < 0;)
            search.depth--;
        search.path = path_hash(driver->run, search.depth);
    }
    TRY(start_reversing(debugger));
    if (run == 0 || run > driver->furthest)
        return status_new(GDBG_OUT_OF_RANGE, "run %" PRIu64 " has not begun; the latest is %" PRIu64, run,
                          driver->furthest);
    TRY(driver_check_files(driver, run));
    struct mark origin = driver->at;
    gdbg_status *error = find_pass(debugger, run, nodes->count ? nodes : &(node_list){&origin.node, 1}, &search);
    return arrive(debugger, error, origin, search.found, STOP_STEP);
}
