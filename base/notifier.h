// Where notices, progress and the output of Print ops go, and how Ctrl-C comes back. The front end fills this in.
#pragma once

#include "base/bytes.h"

#include <stdatomic.h>

struct notifier {
    void (*notice)(void *context, const char *prose);  // one or more lines, with commands in backquotes
    void (*output)(void *context, struct bytes text);  // what the model's Print ops say
    void (*progress)(void *context, const char *line); // replaces the last one; NULL takes it away
    void *context;
    atomic_bool *interrupt;        // set by Ctrl-C; whoever acts on it clears it
    const atomic_int *termination; // set for good by a signal that ends the program; may be NULL
};

PRINTF_LIKE(2) void notify(const struct notifier *notifier, const char *format, ...);
// For after work that has succeeded, or failed for another reason.
void notify_if_memory_ran_short(const struct notifier *notifier);
