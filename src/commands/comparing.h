// What `diff` shares with `gdbg diff`.
#pragma once

#include "src/compare/comparison.h"

int exit_status_of_verdict(enum diff_verdict verdict);
