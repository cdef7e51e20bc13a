// `gdbg diff`.
#pragma once

#include "src/compare/diff.h"
#include "ui/common/console.h"
#include "ui/program/arguments.h"

// Fills a diff of which only the notifier is set, and shows its page. Under --json, commands take the page's place.
MUST_USE gdbg_status *show_diff(const struct arguments *arguments, struct console *console, struct diff *diff);
