#include "src/debugger/queries.h"

#include "src/debugger/debugger.h"
#include "src/job/find.h"

struct debugger_state debugger_state(const struct debugger *debugger) {
    const struct driver *driver = &debugger->driver;
    return (struct debugger_state){.path = debugger->options->path,
                                   .thread = debugger->thread,
                                   .recorder = debugger->recorder,
                                   .filters = &debugger->filters,
                                   .stored_runs = &debugger->stored_runs,
                                   .session = debugger->session,
                                   .phase = driver->phase,
                                   .at = driver->at,
                                   .in_run = driver_in_run(driver),
                                   .run = driver_current_run(driver),
                                   .stop = debugger->stop,
                                   .failure = debugger->failure,
                                   .hit = debugger->session ? &debugger->breakpoints.hit : NULL,
                                   .stepping = debugger->stepper.open,
                                   .first_stepped_run = debugger->stepper.first_run,
                                   .last_run = debugger->last_run,
                                   .edit_count = driver->timeline.edits_made,
                                   .profile = debugger->profile};
}

bool debugger_is_live(const struct debugger *debugger) { return debugger->session != NULL; }

const struct notifier *debugger_notifier(const struct debugger *debugger) { return debugger->notifier; }

int64_t debugger_setting(const struct debugger *debugger, enum setting setting) {
    return debugger->config.values[setting];
}

const char *debugger_thread_name(const struct debugger *debugger, size_t thread) {
    return driver_thread_name(&debugger->driver, thread);
}

const struct breakpoint *debugger_breakpoint_at(const struct debugger *debugger, const struct node *node) {
    return breakpoints_at(&debugger->breakpoints, node);
}

const struct model *debugger_model(const struct debugger *debugger) {
    return debugger->session ? debugger->model : recorder_dump(debugger->recorder, MAIN_THREAD)->model;
}

struct thread_pool *debugger_pool(const struct debugger *debugger) {
    return debugger->session ? session_env(debugger->session)->pool : NULL;
}

gdbg_status *debugger_registry(struct debugger *debugger, const struct kernel_registry **out) {
    if (!debugger->session && !debugger->kernels.rows.count) {
        SCOPED(kernel_registry) usual = {0};
        TRY(kernel_registry_init(&usual));
        debugger->kernels = usual;
        usual = (struct kernel_registry){0};
    }
    *out = debugger->session ? session_registry(debugger->session) : &debugger->kernels;
    return NULL;
}

uint64_t debugger_run_number(const struct debugger *debugger) {
    return debugger->session ? debugger->driver.at.run : recorder_dump(debugger->recorder, MAIN_THREAD)->run;
}

const struct job *debugger_job_in_view(const struct debugger *debugger) {
    const struct driver *driver = &debugger->driver;
    return driver_in_run(driver) || driver->at.run < driver->furthest ? driver_job(driver) : driver_next_job(driver);
}

const struct run *debugger_run_in_view(const struct debugger *debugger, size_t *thread) {
    const struct driver *driver = &debugger->driver;
    bool stopped_unwatched = debugger->thread == MAIN_THREAD && !driver_debugs_thread(driver, driver->at.thread);
    *thread = stopped_unwatched ? driver->at.thread : debugger->thread;
    return *thread == MAIN_THREAD ? driver->run : session_thread(debugger->session, *thread).run;
}

size_t debugger_result_count(const struct debugger *debugger) {
    return debugger->driver.phase == PHASE_FINISHED ? driver_job(&debugger->driver)->fetches.count : 0;
}

gdbg_tensor *debugger_result(const struct debugger *debugger, size_t index, struct edge *name) {
    *name = driver_job(&debugger->driver)->fetches.items[index];
    return run_results(debugger->driver.run)[index];
}

gdbg_status *debugger_variable_value(const struct debugger *debugger, const struct node *variable, gdbg_tensor **out) {
    return variable_value(debugger->session, variable, out);
}

struct recorder *debugger_hold_dump(const struct debugger *debugger) {
    return debugger->recorder ? recorder_retain(debugger->recorder) : NULL;
}
