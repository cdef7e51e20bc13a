// The job of a capture, whose runs each have feeds of their own, and may differ in what they fetch.
#pragma once

#include "src/job/job.h"

// Adds what the capture's runs of one kind feed, fetch and target. What they recorded is fetched too.
MUST_USE gdbg_status *job_follow_capture(struct job *job, const struct model *model, size_t kind);

// Sets the variables that the captured program set just before that run. Does nothing for any other job.
MUST_USE gdbg_status *job_set_variables(const struct job *job, struct session *session, uint64_t run);
// Whether there are any.
bool job_sets_variables(const struct job *job, uint64_t run);
// Whether it set that one, before any run.
bool job_ever_sets(const struct job *job, const struct node *variable);
