// The line that shows how a long command is getting on.
#pragma once

#include "src/replay/driver.h"

struct progress {
    const struct notifier *notifier;
    uint64_t total; // 0 if unknown
    double started, due;
    bool shown;
    const char *purpose; // of runs that are done again; may be NULL
};

struct progress progress_start(const struct notifier *notifier, uint64_t total);
// Called after each run, `done` counting from 1. Redraws a few times a second, and not at all for quick work.
void progress_update(struct progress *progress, uint64_t done, const struct driver *driver);
// Takes the line away.
void progress_free(struct progress *progress);
