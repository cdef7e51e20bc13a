// Large buffers for tensors. A released buffer is kept for the next request of its size class, because fresh memory
// costs a page fault for every 4 KiB. Safe to use from any thread.
#pragma once

#include "base/compiler.h"

// A cache-aligned buffer of at least `size` bytes, or NULL.
MUST_USE void *buffer_acquire(size_t size);
// `size` is the one that the buffer was acquired with.
void buffer_release(void *buffer, size_t size);

// Frees the buffers that are not in use.
void buffer_pool_trim(void);

// Keep other threads out, over a fork.
void buffer_pool_lock(void);
void buffer_pool_unlock(void);
