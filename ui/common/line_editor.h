// GNU readline, set up with gdbg's completion and history. readline has one state for the process, and so has this.
#pragma once

#include "src/commands/shell.h"

// Loads the history. It installs no signal handler and leaves the environment alone.
void line_editor_open(struct shell *shell);
// Adds a line to the history, and to its file, unless it is blank or repeats the last.
void line_editor_remember(const char *line);
void line_editor_close(void);
