// The full-screen front end.
#pragma once

#include "ui/common/console.h"

// Takes the terminal until the shell is done, and leaves it, readline and the signal handlers as they were; so it may
// be called again. It starts on the shell's latest page. False, at once, if the terminal will not do.
bool curses_interact(struct shell *shell, struct console *console);
