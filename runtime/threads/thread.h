// Starting our own threads.
#pragma once

#include "base/status.h"

#include <pthread.h>

// The thread blocks every signal, so that the program's handlers run on the program's threads.
MUST_USE gdbg_status *thread_start(pthread_t *thread, const char *name, void *(*main)(void *), void *argument);
