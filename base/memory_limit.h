// A ceiling on the whole process's heap. Linux grants more memory than exists and kills the process that touches it;
// a refused allocation is an error that can be shown. Only a program sets it: a library's heap is not its own.
#pragma once

#include "base/compiler.h"

// Call it before any thread starts. `reclaim` frees what can be done without, and may be NULL.
void memory_limit_set(uint64_t bytes, void (*reclaim)(void));

// Nine tenths of the memory that the process may use.
uint64_t memory_limit_default(void);

// By how much the heap may still grow. Without a limit, it goes by the default.
uint64_t memory_limit_room(void);

// Whether the heap may grow by `size` bytes.
bool memory_limit_admits(size_t size);

// The limit, if it has refused something since this was last asked; else 0.
uint64_t memory_limit_take_refusal(void);
