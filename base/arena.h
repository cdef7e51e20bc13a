// Many allocations with one lifetime. A zeroed arena is ready to use.
#pragma once

#include "base/memory.h"

#include <stdarg.h>

struct arena {
    struct arena_block *blocks; // the newest first
    size_t used;                // of the newest
};

// Each returns NULL on failure. Blocks are aligned for any type, and to a cache line from 256 bytes up.
MUST_USE void *arena_alloc(struct arena *arena, size_t count, size_t size);
MUST_USE void *arena_zeroed(struct arena *arena, size_t count, size_t size);
MUST_USE void *arena_copy(struct arena *arena, const void *items, size_t count, size_t size);
MUST_USE char *arena_string(struct arena *arena, struct bytes bytes); // a copy that ends in NUL
MUST_USE PRINTF_LIKE(2) char *arena_printf(struct arena *arena, const char *format, ...);
MUST_USE __attribute__((format(printf, 2, 0))) char *arena_vprintf(struct arena *arena, const char *format,
                                                                   va_list arguments);

// `TRY(ARENA_NEW(arena, items, n))` points `items` at n zeroed elements.
#define ARENA_NEW(arena, pointer, count) ALLOCATED((pointer) = arena_zeroed(arena, (size_t)(count), sizeof *(pointer)))

// Ends every allocation but keeps the largest block, so that an arena used over and over stops allocating.
void arena_reset(struct arena *arena);
void arena_free(struct arena *arena);
