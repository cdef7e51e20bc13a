#include "src/watch/progress.h"

#include "base/clock.h"
#include "base/number.h"
#include "runtime/graph/names.h"
#include "runtime/graph/titles.h"
#include "runtime/tensor/stats.h"

#include <inttypes.h>

#define QUIET_SECONDS 0.5
#define SECONDS_BETWEEN 0.2

struct progress progress_start(const struct notifier *notifier, uint64_t total) {
    double now = clock_seconds();
    return (struct progress){notifier, total, now, now + QUIET_SECONDS};
}

static void write_latest_fetch(const struct driver *driver, struct text *line) {
    const struct job *job = driver_job(driver);
    if (driver->phase != PHASE_FINISHED || job->fetches.count == 0) return;
    const gdbg_tensor *value = run_results(driver->run)[0];
    if (!dtype_is_numeric(value->dtype) || value->count == 0) return;
    struct tensor_stats stats;
    tensor_measure(NULL, value, &stats);
    const char *shown = stats.nan ? "nan" : !stats_are_finite(&stats) ? "inf" : NUMBER_BRIEF(stats.mean);
    const char *title = edge_title(job->fetches.items[0]);
    text_printf(line, ", %s%s = %s", value->count > 1 ? "mean " : "",
                title ? title : edge_name(job->fetches.items[0]).stem, shown);
}

void progress_update(struct progress *progress, uint64_t done, const struct driver *driver) {
    double now = clock_seconds();
    if (now < progress->due) return;
    progress->due = now + SECONDS_BETWEEN;
    SCOPED(text) line = {0};
    text_printf(&line, "run %" PRIu64, driver->at.run);
    if (progress->total) text_printf(&line, " (%.0f%%)", 100.0 * (double)done / (double)progress->total);
    text_printf(&line, ", %s runs/s", NUMBER_BRIEF((double)done / (now - progress->started)));
    if (progress->purpose)
        text_printf(&line, ", %s", progress->purpose);
    else
        write_latest_fetch(driver, &line);
    progress->shown = true;
    progress->notifier->progress(progress->notifier->context, text_string(&line));
}

void progress_free(struct progress *progress) {
    if (progress->shown) progress->notifier->progress(progress->notifier->context, NULL);
    progress->shown = false;
}
