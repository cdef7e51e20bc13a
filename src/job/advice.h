// What the user can do, on the command line, about the error of a run.
#pragma once

#include "src/job/job.h"

// Takes over `error`, which may be NULL, and returns it with any advice added. `job` is that of the run.
MUST_USE gdbg_status *advise(struct session *session, const struct job *job, gdbg_status *error);
