// Writes dumps under a root, behind the run, on threads of its own.
#pragma once

#include "dumps/format/dump.h"

struct dump_writer;

struct dump_writer_options {
    const char *root;         // must not exist, or be an empty folder; NULL: a new private one in the temporary folder
    uint64_t limit;           // bytes on disk
    struct thread_pool *pool; // for statistics and removal; it must outlive the writer
    void (*notice)(void *context, const char *text); // told, on the caller's thread, when the limit costs something
    void *notice_context;
};

// Checks the root at once, but creates nothing until the first dump.
MUST_USE gdbg_status *dump_writer_new(const struct dump_writer_options *options, struct dump_writer **out);

// Unless the dumps are kept, removes the files and folders that the writer created, and nothing else. Its dumps must
// have been freed.
void dump_writer_free(struct dump_writer *writer);
DEFINE_AUTO(dump_writer, dump_writer_free)

// Runs that it has already stay packed (packing.h) unless they are laid out.
void dump_writer_keep(struct dump_writer *writer);
// NULL while a default root has not been created.
const char *dump_writer_root(const struct dump_writer *writer);

// Starts a run's folder. `about` gives the model, run, thread, feeds, fetches and targets, which are copied. The caller
// owns the dump, and may browse it while it grows. Freeing it leaves its files. The writer knows a model by its
// address, so a model must outlive the writer's last dump. When the limit takes a run's files, its entries become
// DUMP_OVER_LIMIT.
MUST_USE gdbg_status *dump_begin(struct dump_writer *writer, const struct dump *about, struct dump **out);

// A frame that lasts as long as the dump.
MUST_USE gdbg_status *dump_add_frame(struct dump *dump, const struct dump_frame *frame, const struct dump_frame **out);

// Measures `value` now and writes it later, holding a reference meanwhile; waits if too much is pending. `entry` gives
// the tensor, frame, device (which must outlive the dump), description and `fed`. `value` is NULL for a variable that
// is not initialised.
MUST_USE gdbg_status *dump_add(struct dump *dump, const struct dump_entry *entry, gdbg_tensor *value);

// Waits for the files and completes the index. `error` is the message that ended the run, or NULL. Reports a write
// that failed.
MUST_USE gdbg_status *dump_finish(struct dump *dump, const char *error);

// Removes the dump's files and frees it.
void dump_discard(struct dump *dump);
