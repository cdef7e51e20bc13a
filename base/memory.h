// The heap. Every allocation of ours comes through here, can fail, and is released with free().
#pragma once

#include "base/bytes.h"
#include "base/status.h"

#include <stdlib.h>

// Each returns NULL only on failure (overflow included), never for a count of 0.
MUST_USE void *memory_alloc(size_t count, size_t size);
MUST_USE void *memory_zeroed(size_t count, size_t size);
MUST_USE void *memory_aligned(size_t alignment, size_t size);
MUST_USE void *memory_resize(void *block, size_t count, size_t size);
MUST_USE char *memory_string(struct bytes bytes); // a copy that ends in NUL

// Whether any of them has failed since this was last asked. Much work carries on without a detail that it had no memory
// for, and this is how the user comes to hear of it.
bool memory_take_failure(void);

// Turns an allocator's result into a status.
#define ALLOCATED(pointer) ((pointer) ? NULL : status_no_memory())

// `TRY(NEW(items, n))` points `items` at n zeroed elements.
#define NEW(pointer, count) ALLOCATED((pointer) = memory_zeroed((size_t)(count), sizeof *(pointer)))

// `AUTO_FREE char *p = ...` is freed when it leaves scope.
#define AUTO_FREE __attribute__((cleanup(memory_cleanup)))
void memory_cleanup(void *address_of_pointer);

// memcpy and memset that accept NULL with a size of 0.
static inline void memory_copy(void *to, const void *from, size_t size) {
    if (size) memcpy(to, from, size);
}
static inline void memory_clear(void *block, size_t size) {
    if (size) memset(block, 0, size);
}
