// Between the executor's observers and the driver's listeners.
#pragma once

#include "src/replay/driver.h"

// The observer of one thread.
struct thread_observer {
    struct driver *driver;
    size_t thread;
    bool debugged;
    struct observer observer;
};

MUST_USE gdbg_status *thread_observers_init(struct driver *driver, const struct regex *thread_filter);
// Makes room for nodes that have been added to the model.
MUST_USE gdbg_status *thread_observers_fit_model(struct driver *driver);

// Makes the observers watch for `listeners`, the driver's goal and the current run's edits. Returns the main thread's,
// which is NULL if it has nothing to watch.
const struct observer *thread_observers_prepare(struct driver *driver, const struct listeners *listeners);

static inline struct thread_observer *thread_observer_of(const struct driver *driver, size_t thread) {
    return &driver->thread_observers[thread == MAIN_THREAD ? driver->thread_observer_count - 1 : thread];
}

struct mark mark_of(const struct driver *driver, size_t thread, const struct run *run, const struct node *node);

// Applies the edits of variables that belong at `mark`. Sets `*cut` if the run was abandoned there.
MUST_USE gdbg_status *apply_edits_at(struct driver *driver, struct mark mark, bool *cut);
// The position at which a node began, given that after it; 0 if there is no telling.
uint64_t position_before(const struct node *node, uint64_t after);
