// Makes one allocation or one write of the program fail. The linker sends those calls here (see meson.build).
#pragma once

#include "base/compiler.h"

enum injected_fault { FAULT_NONE, FAULT_ALLOCATION, FAULT_WRITE };

// From now on, counts the calls of one kind on all threads, and fails the one numbered `victim`, from 1.
void injection_start(enum injected_fault kind, size_t victim);
// Returns how many calls there were.
size_t injection_stop(void);
