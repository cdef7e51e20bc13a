// For the kernels that read checkpoints.
#pragma once

#include "runtime/kernels/kernel.h"

// Notes the files of a checkpoint in the file log. What is wrong with one, or its absence, is for the reader to say.
MUST_USE gdbg_status *checkpoint_log_parts(const struct kernel_call *call, const char *prefix);
