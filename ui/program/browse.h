// `--ui curses` with an action that answers and exits: its answer opens on the full screen, where links can be
// followed.
#pragma once

#include "ui/common/console.h"
#include "ui/program/arguments.h"

// Whether that was asked for, and the terminal will do.
bool browses_answer(const struct arguments *arguments);
// Starts on `page`, or if that is NULL on the shell's latest.
void browse_answer(struct shell *shell, struct page *page, struct console *console);
