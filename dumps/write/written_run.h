// What writer.c, which keeps the runs within the budget, shares with recording.c, which writes one of them.
#pragma once

#include "dumps/format/storage.h"
#include "dumps/write/file_queue.h"
#include "dumps/write/root.h"
#include "dumps/write/writer.h"

// A file with contents that later ones may share, through hard links.
struct reusable_file {
    gdbg_tensor *contents; // NULL until the first use
    struct text path;      // of the latest copy, from any run's folder
};

struct known_constant {
    struct reusable_file file;
    struct tensor_stats stats;
};

// What the runs of one model have in common.
struct written_model_files {
    const struct model *model;
    struct reusable_file model_file, graph_file;
    edge_list graph_feeds;             // those that `graph_file` was made for
    struct known_constant **constants; // by node id; NULL where there is none
    size_t constant_count;
};

struct dump_writer {
    struct dump_writer_options options;
    struct dump_root root;
    struct file_queue *queue; // NULL until the first dump
    struct written_model_files files;
    struct written_run *oldest, *newest; // of the runs on disk
    uint64_t cost;                       // of them all
    uint64_t last_time;
    bool keep, told_of_removal;
    bool packs; // its new runs (packing.h)
};

// The file of a large constant, which a packed run has not written.
struct deferred_file {
    const struct node *node;
    gdbg_tensor *value;
    struct bytes path, head, tail; // in the run's arena, but for the last
};

// A run lasts while it is on disk or its dump is in use.
struct written_run {
    struct dump_writer *writer;
    struct written_run *older, *newer;
    struct dump *dump;           // NULL once that is freed
    struct recording *recording; // NULL once the run is finished
    uint64_t cost;               // on disk, in bytes
    bool on_disk;
    char name[RUN_NAME_SIZE];

    bool is_packed;
    bool is_half_unpacked; // laying it out has failed, so some of the small files may exist
    VEC(struct deferred_file) deferred;
    struct arena arena;
};

// Microseconds since 1970, and later than the last answer.
uint64_t writer_next_time(struct dump_writer *writer);
void writer_notify(const struct dump_writer *writer, const char *text);

// Adds to the run's cost, removing finished runs as far as the limit asks.
void run_charge(struct written_run *run, uint64_t cost);
// Whether that would be enough.
bool run_can_afford(const struct written_run *run, uint64_t cost);

// Creates the run's folder and sets dump->folder. recording_close must follow, even on failure.
MUST_USE gdbg_status *recording_start(struct written_run *run, uint64_t start);
// Waits until all that has been recorded is on disk, or has failed to get there.
MUST_USE gdbg_status *recording_await(struct written_run *run);
// For a run that has been laid out meanwhile.
void recording_close_pack(struct written_run *run);
// For a run that is to be removed: its files need not be completed.
void recording_give_up(struct written_run *run);
// Waits for the files, and frees the recording if there is one.
void recording_close(struct written_run *run);

// Creates the pack of a new run.
MUST_USE gdbg_status *run_start_pack(struct written_run *run, struct run_output *output);
// Takes the place of a job for a large constant's file.
MUST_USE gdbg_status *run_defer_file(struct written_run *run, const struct node *node, struct bytes path,
                                     const struct file_job *job);
// For a run that is leaving the disk, or the writer.
void run_forget_pack(struct written_run *run);

// Has the job link to the latest copy of the file, and makes its own the latest. The job borrows from `twin`.
void reusable_file_share(struct reusable_file *file, const struct written_run *run, struct text *twin,
                         struct file_job *job);

// Makes `files` those of the dump's model and feeds.
MUST_USE gdbg_status *model_files_prepare(struct written_model_files *files, const struct dump *dump);
// The record, new or old, of the constant or feed that the entry has; NULL if the value is no such thing.
MUST_USE gdbg_status *model_files_find_constant(struct written_model_files *files, struct thread_pool *pool,
                                                const struct dump_entry *entry, gdbg_tensor *value,
                                                struct known_constant **out);
void model_files_free(struct written_model_files *files);
