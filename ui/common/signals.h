// The program's signals. A handler only sets flags; the work at hand notices them and ends in good order.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

// Set by Ctrl-C, and also by the signals that end the program.
extern atomic_bool signals_interrupt;
// The number of a SIGTERM or SIGHUP that has come, or 0.
extern atomic_int signals_termination;

// Also makes a closed pipe, or a file over its size limit, an error from write and not the end of the process.
void signals_install(void);
// Puts back what was there before. If Ctrl-C is left out, the second that nobody has acted on goes to the old handler.
void signals_restore(bool but_interrupt);

// Ends the process as the terminating signal would have, if one has come.
void signals_pass_on(void);
