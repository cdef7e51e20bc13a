// The user's own test of a candidate.
#pragma once

#include "base/status.h"

#define FOLDER_MARK "{}"

// Has the shell run `command` with `folder` for each FOLDER_MARK, and with its output going to the file `log`. The exit
// status is 128 plus the signal if it was killed. Ctrl-C ends it, with all that it has started, and gives Cancelled.
MUST_USE gdbg_status *check_command_run(const char *command, const char *folder, const char *log, int *exit_status);
