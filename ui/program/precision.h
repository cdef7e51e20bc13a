// `gdbg precision`, from the command line to the page.
#pragma once

#include "ui/common/console.h"
#include "ui/program/arguments.h"

// Shows the error of a run that fails, and returns any other.
MUST_USE gdbg_status *show_precision(const struct arguments *arguments, struct console *console, int *exit_status);
