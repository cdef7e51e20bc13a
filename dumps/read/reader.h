// Finds the runs under a dump root, opens them, and reads their values.
#pragma once

#include "dumps/format/dump.h"

// NotFound if there are none.
MUST_USE gdbg_status *dump_runs_find(const char *root, struct dump_runs *out);
// The same for the roots of one job's processes, whose runs are paired.
MUST_USE gdbg_status *dump_runs_merge(const char *const *roots, size_t count, struct dump_runs *out);
void dump_runs_free(struct dump_runs *runs);

// Opening writes nothing. The dump owns its model, which for TensorFlow's dumps is as much of the graph as they tell.
MUST_USE gdbg_status *dump_open_run(const struct dump_run *run, struct dump **out);
// Opens the latest run under a root.
MUST_USE gdbg_status *dump_open(const char *root, struct dump **out);

// Reads a value back, waiting for it if it is still being written. Says why if the entry has none.
MUST_USE gdbg_status *dump_read_tensor(const struct dump *dump, const struct dump_entry *entry, gdbg_tensor **out);
