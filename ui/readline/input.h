// Waiting for standard input, without missing a signal.
#pragma once

#include "ui/common/console.h"

// Returns true when there is something to read (or an end), and false when any signal has come, or one that sets the
// console's interrupt flag had come before.
bool input_wait(const struct console *console);
