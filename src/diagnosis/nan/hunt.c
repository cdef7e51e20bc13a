#include "src/diagnosis/nan/hunt.h"

#include "src/debugger/running.h"

gdbg_status *debugger_hunt(struct debugger *debugger, struct data_pass *pass, gdbg_status **failure) {
    enum { LEAST_RUNS = 1000 };
    struct run_order order = {.times = (int64_t)debugger_planned_runs(debugger), .unwatched = true, .pass = pass};
    TRY(filters_find(&debugger->filters, "bad_fetch", &order.filter));
    struct job *job = driver_next_job(&debugger->driver);
    bool varies = status_ok(job_plan(job, debugger->session, debugger_notifier(debugger))) && job_varies(job);
    if (varies && !job->capture) TRY(data_pass_init(pass, debugger->session, job));
    if (!order.times) order.times = varies ? (int64_t)MAX(job_epoch_size(job).runs, LEAST_RUNS) : 1;
    gdbg_status *error = debugger_run(debugger, &order);
    if (error && debugger->stop != STOP_FAILED) return error;
    *failure = error;
    return debugger->stop == STOP_INTERRUPTED ? status_new(GDBG_CANCELLED, "interrupted") : NULL;
}
