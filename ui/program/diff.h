// `gdbg diff`.
#pragma once

#include "src/compare/diff.h"
#include "ui/common/console.h"
#include "ui/program/arguments.h"

// Fills a diff of which only the notifier is set, and shows its page. Under --json, commands take the page's place.
MUST_USE gdbg_status *show_diff(const struct arguments *arguments, struct console *console, struct diff *diff);
// Lets the commands of a shell on side A use the comparison, and gives it a page to start browsing from.
MUST_USE gdbg_status *hand_diff_over(const struct arguments *arguments, const struct diff *diff, struct shell *shell);
