// What `diff` shares with `gdbg diff`.
#pragma once

#include "src/compare/comparison.h"

int exit_status_of_verdict(enum diff_verdict verdict);

// A comparison that the shell and its pages share.
struct kept_comparison;
void kept_comparison_release(struct kept_comparison *kept);

// Makes it the one that `diff` means without runs. It must outlive the shell.
struct shell;
MUST_USE gdbg_status *shell_take_comparison(struct shell *shell, const struct comparison *comparison);
