// Tells an endless loop in a model, which Ctrl-C ends, from one in gdbg. It counts CPU time, so load does not matter.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

// Stands for Ctrl-C.
extern atomic_bool watchdog_interrupt;

// After `patience` seconds it interrupts, over and over. If that has not ended the work 5 seconds later, it aborts.
void watchdog_start(double patience);
void watchdog_stop(void);

bool watchdog_has_interrupted(void);
