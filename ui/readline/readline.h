// The line-by-line front end.
#pragma once

#include "ui/common/console.h"

// Executes commands from standard input until `quit` or its end: with a prompt, editing and a pager on a terminal, and
// plainly from a pipe.
void readline_interact(struct shell *shell, struct console *console);
