// Which version of which file each run has read. Files are outside the store, so no snapshot holds them; this is how a
// replay knows that it would not give what happened.
#pragma once

#include "base/arena.h"
#include "base/file.h"
#include "base/strmap.h"
#include "base/vec.h"

struct file_version {
    gdbg_code failure; // why it could not be read, or GDBG_OK
    struct file_stamp stamp;
    bool summed; // small files are told apart by their contents, so that touching one does not change it
    uint32_t sum;
};

// What is looked up by a name: a file by its path, or the list of the files that match a pattern.
struct logged_file_kind {
    const char *subject; // the words before the name in "... has changed"
    // Gives the present version, given the one that was read.
    struct file_version (*look)(const char *name, const struct file_version *known);
};

// A zeroed log is empty, and at run 0: the initialisers.
struct file_log {
    // Whoever drives the runs takes these after each. Both name the file.
    gdbg_status *refusal;    // a replay has met a file that has changed, so the session's state is of no use
    gdbg_status *divergence; // a run that was done before, and is no replay, has read another version this time

    // Private.
    uint64_t run, attempt;
    VEC(struct file_reading *) readings;
    struct strmap newest; // by name
    struct arena arena;
};
void file_log_free(struct file_log *log);

static inline bool file_log_is_empty(const struct file_log *log) { return log->readings.count == 0; }

// Each time that a run begins.
void file_log_begin(struct file_log *log, uint64_t run);

// Fails, naming the file, unless all that those runs read is still as it was.
MUST_USE gdbg_status *file_log_check(const struct file_log *log, uint64_t first_run, uint64_t last_run);

// For kernels. `log` is NULL where no history is kept. In a replay they fail if the version is another.
MUST_USE gdbg_status *file_log_note(struct file_log *log, bool replaying, const struct logged_file_kind *kind,
                                    const char *name, struct file_version version);
MUST_USE gdbg_status *file_log_open(struct file_log *log, bool replaying, const char *path, struct mapped_file **out);
// Before each further read of a file that stays open, and after it. Also fails if the file has been written to.
MUST_USE gdbg_status *file_log_continue(struct file_log *log, bool replaying, const struct mapped_file *file);
