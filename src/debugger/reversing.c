// Stepping backwards: one replay finds the place, and a second goes there.
#include "src/debugger/reversing.h"

#include "src/debugger/moving.h"

#include <inttypes.h>

// Replays a run up to `goal`. A run that failed is scanned as far as it went.
static gdbg_status *scan(struct driver *driver, struct mark goal, const struct listeners *listeners) {
    AUTO(gdbg_status) error = driver_travel(driver, goal, listeners);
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
    TRY(scan(driver, *mark, &listeners));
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

// Goes back a snapshot at a time, so that no run is replayed twice.
static gdbg_status *search_back(struct debugger *debugger, struct mark goal) {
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
