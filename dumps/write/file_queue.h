// The threads that write the files of runs. The index gets its items in the order in which they were put, each before
// its file exists. Files are written in any order: creating them is the dearest part of a dump, and scales with cores.
#pragma once

#include "dumps/write/folder_cursor.h"

enum { MOST_FILE_THREADS = 4 };

// Where a run's files go. The threads use it from the first job until file_queue_wait.
struct run_output {
    const char *path;        // for messages
    int folder, index, pack; // the last two are -1 where nothing is written to them
    struct folder_cursor cursors[MOST_FILE_THREADS];
    _Atomic(gdbg_status *) failure; // after which the run's jobs are dropped
};

// The jobs that are still queued for it write nothing.
void run_output_give_up(struct run_output *output);
// Closes what is open, and frees the failure.
void run_output_close(struct run_output *output);

// Something for the index and for the pack, and then perhaps a file that holds `head` and `tail`.
struct file_job {
    struct run_output *output;
    struct bytes index_items, packed;
    struct bytes path; // in the run's folder; empty if there is no file
    struct bytes twin; // the path, from the run's folder, of a file that a hard link can stand for; may be empty
    struct bytes head, tail;
    gdbg_tensor *holder; // of `tail`, which alone is not copied
    bool held_anyway;    // so waiting for it would save no memory
    bool replaces;       // a file of an earlier job, which must have been waited for
};

struct file_queue;

MUST_USE gdbg_status *file_queue_new(int threads, struct file_queue **out);
// Finishes the jobs first.
void file_queue_free(struct file_queue *queue);
DEFINE_AUTO(file_queue, file_queue_free)

// Waits while the pending jobs hold too much memory.
MUST_USE gdbg_status *file_queue_put(struct file_queue *queue, const struct file_job *job);
// Waits until no job is pending.
void file_queue_wait(struct file_queue *queue);

// A copy of the output's failure, or NULL.
MUST_USE gdbg_status *run_output_status(const struct run_output *output);
