// Gives the terminal back when a signal stops or ends the process. The handlers never call curses, so they work in the
// middle of anything.
#pragma once

#include <stdbool.h>

// Before curses starts, which then installs no handlers of its own. Notes the terminal's modes.
void terminal_signals_install(void);
// Once it has started. Notes the modes again, and the escape sequences that leave and enter the full screen.
void terminal_signals_arm(const char *leave, const char *enter);
// Puts the earlier handlers back.
void terminal_signals_remove(void);

// Whether the process has been continued since the last call, so that the screen must be drawn afresh.
bool terminal_signals_was_continued(void);
