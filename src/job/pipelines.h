// Gets the tf.data pipelines of an automatic job going, or does without those that cannot run here.
#pragma once

#include "src/job/init_log.h"

// Initialises each iterator that the job reads, and tries to take an element, which leaves no trace. Where files or ops
// are missing it says so, and makes up what the iterator would have given.
MUST_USE gdbg_status *start_pipelines(struct init_log *init_log, struct job *job, const struct notifier *notifier);
