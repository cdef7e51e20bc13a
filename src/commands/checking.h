// What `check` shares with `gdbg check`.
#pragma once

#include "src/commands/shell_state.h"

// The page of `gdbg check`, which also sets the exit status.
MUST_USE gdbg_status *check_program(struct shell *shell, struct page *page);
// The same, after which the debugger is at the end of the last run that was checked.
MUST_USE gdbg_status *check_program_and_stay(struct shell *shell, struct page *page);
