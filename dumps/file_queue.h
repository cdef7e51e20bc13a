// The thread that writes the files of runs, in the order in which they were put.
#pragma once

#include "dumps/folder_cursor.h"

// Where a run's files go. The thread uses it from the first job until file_queue_wait.
struct run_output {
    const char *path; // for messages
    int index;
    struct folder_cursor cursor;    // based at the run's folder
    _Atomic(gdbg_status *) failure; // after which the run's jobs are dropped
};

// Something for the index, and then perhaps a file that holds `head` and `tail`.
struct file_job {
    struct run_output *output;
    struct bytes index_items;
    struct bytes path; // in the run's folder; empty if there is no file
    struct bytes twin; // the path, from the run's folder, of a file that a hard link can stand for; may be empty
    struct bytes head, tail;
    gdbg_tensor *holder; // of `tail`, which alone is not copied
    bool held_anyway;    // so waiting for it would save no memory
    bool replaces;       // a file of an earlier job
};

struct file_queue;

MUST_USE gdbg_status *file_queue_new(struct file_queue **out);
// Finishes the jobs first.
void file_queue_free(struct file_queue *queue);

// Waits while the pending jobs hold too much memory.
MUST_USE gdbg_status *file_queue_put(struct file_queue *queue, const struct file_job *job);
// Waits until no job is pending.
void file_queue_wait(struct file_queue *queue);

// A copy of the output's failure, or NULL.
MUST_USE gdbg_status *run_output_status(const struct run_output *output);
