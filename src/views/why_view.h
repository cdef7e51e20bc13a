// The page of `why`.
#pragma once

#include "src/diagnosis/errors/error_place.h"
#include "src/diagnosis/nan/why.h"
#include "src/page/page.h"

struct why_answer {
    const struct question *question;
    const struct verdict *verdict;
    bool in_full;

    // What an all-clear covers.
    const struct job *job; // of the runs that were searched; NULL for a dump
    enum { PIPELINE_UNKNOWN, PIPELINE_FINISHED, PIPELINE_UNFINISHED } pipeline; // its first pass over the data
    bool has_queues;         // that pipeline does, rather than iterators alone
    bool is_of_replay_alone; // and not of the captured program, which went another way
};

MUST_USE gdbg_status *why_view(const struct why_answer *answer, struct page *page);

void run_error_view(const gdbg_status *error, const struct error_place *place, struct page *page);
