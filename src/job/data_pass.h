// Tells when a program has been given all of its data once, though its pipeline goes round for ever and may shuffle.
// Through queues it follows the first epoch from those at the start to those at the end; an iterator knows for itself.
#pragma once

#include "src/job/job.h"

// A zeroed one is finished, and has followed nothing.
struct data_pass {
    struct session *session;
    VEC(struct pass_stage) stages; // each after those that fill it
    size_t finished;               // stages
    uint64_t taken, idle_runs;     // elements that have left the queues; runs since that last changed
    bool reads_records;            // the runs themselves do, so one file name lasts for any number of them

    VEC(struct pass_iterator) iterators; // by slot
    size_t iterators_read, iterators_unfinished;
};

// For a job that has its plan, before its first run.
MUST_USE gdbg_status *data_pass_init(struct data_pass *pass, struct session *session, const struct job *job);
void data_pass_free(struct data_pass *pass);

// Called after each run. Returns whether more runs will bring the pass nearer to its end.
bool data_pass_advance(struct data_pass *pass);

static inline bool data_pass_is_finished(const struct data_pass *pass) {
    return pass->finished == pass->stages.count && pass->iterators_unfinished == 0;
}
