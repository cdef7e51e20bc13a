// `gdbg reduce`.
#pragma once

#include "ui/common/console.h"
#include "ui/program/arguments.h"

// Sets `*exit_status` if Ctrl-C has left it with a result all the same.
MUST_USE gdbg_status *reduce_model(const struct arguments *arguments, struct console *console, int *exit_status);
