// Plans a case's runs for tests that watch them, and need no results.
#pragma once

#include "runtime/exec/session.h"
#include "tests/kernels/case_file.h"

// The nodes of what the step wants are the plan's targets.
MUST_USE gdbg_status *step_plan_as_targets(struct session *session, const struct case_step *step, struct plan **out);
