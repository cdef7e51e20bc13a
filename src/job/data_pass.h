// Tells when a program that reads through queues has been given all of its data once, though the queues go round for
// ever and may shuffle. It follows the first epoch from the queues at the start of the pipeline to those at its end.
#pragma once

#include "src/job/job.h"

// A zeroed one is finished, and has followed no queue.
struct data_pass {
    struct session *session;
    VEC(struct pass_stage) stages; // each after those that fill it
    size_t finished;               // stages
    uint64_t taken, idle_runs;     // elements that have left the queues; runs since that last changed
    bool reads_records;            // the runs themselves do, so one file name lasts for any number of them
};

// For a job that has its plan, before its first run.
MUST_USE gdbg_status *data_pass_init(struct data_pass *pass, struct session *session, const struct job *job);
void data_pass_free(struct data_pass *pass);

// Called after each run. Returns whether more runs will bring the pass nearer to its end.
bool data_pass_advance(struct data_pass *pass);

static inline bool data_pass_is_finished(const struct data_pass *pass) { return pass->finished == pass->stages.count; }
