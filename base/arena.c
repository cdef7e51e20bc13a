#include "base/arena.h"

#include "base/text.h"

#include <sanitizer/asan_interface.h>
#include <stdalign.h>

enum { CACHE_LINE = 64, FIRST_BLOCK = 4096, LARGEST_STEP = 1 << 20 };

#ifdef __SANITIZE_ADDRESS__
enum { RED_ZONE = 16 };
#else
enum { RED_ZONE = 0 };
#endif

struct arena_block {
    struct arena_block *next;
    size_t capacity;
    alignas(CACHE_LINE) char data[];
};

// Each block is larger than the last, and an oversized one has room to spare, so that a reset arena soon fits its whole
// load.
static bool grow(struct arena *arena, size_t size) {
    size_t previous = arena->blocks ? arena->blocks->capacity : 0;
    size_t capacity = MAX(previous + MIN(previous, LARGEST_STEP), FIRST_BLOCK);
    if (size > capacity / 2) capacity = size + MAX(capacity, MIN(size, previous));
    struct arena_block *block = memory_aligned(CACHE_LINE, sizeof *block + capacity);
    if (!block) return false;
    block->next = arena->blocks;
    block->capacity = capacity;
    ASAN_POISON_MEMORY_REGION(block->data, capacity);
    arena->blocks = block;
    arena->used = 0;
    return true;
}

void *arena_alloc(struct arena *arena, size_t count, size_t size) {
    size_t total = 0;
    if (__builtin_mul_overflow(count, size, &total) || total > SIZE_MAX / 4) return NULL;
    size_t alignment = total >= 256 ? CACHE_LINE : alignof(max_align_t);
    size_t start = (arena->used + alignment - 1) & ~(alignment - 1);
    if (!arena->blocks || start + total > arena->blocks->capacity) {
        if (!grow(arena, total)) return NULL;
        start = 0;
    }
    arena->used = start + MAX(total, 1) + RED_ZONE;
    ASAN_UNPOISON_MEMORY_REGION(arena->blocks->data + start, total);
    return arena->blocks->data + start;
}

void *arena_zeroed(struct arena *arena, size_t count, size_t size) {
    void *items = arena_alloc(arena, count, size);
    if (items) memory_clear(items, count * size);
    return items;
}

void *arena_copy(struct arena *arena, const void *items, size_t count, size_t size) {
    void *copy = arena_alloc(arena, count, size);
    if (copy) memory_copy(copy, items, count * size);
    return copy;
}

char *arena_string(struct arena *arena, struct bytes bytes) {
    char *copy = arena_alloc(arena, bytes.size + 1, 1);
    if (!copy) return NULL;
    memory_copy(copy, bytes.data, bytes.size);
    copy[bytes.size] = '\0';
    return copy;
}

char *arena_vprintf(struct arena *arena, const char *format, va_list arguments) {
    SCOPED(text) text = {0};
    text_vprintf(&text, format, arguments);
    return text.failed ? NULL : arena_string(arena, text_bytes(&text));
}

char *arena_printf(struct arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *string = arena_vprintf(arena, format, arguments);
    va_end(arguments);
    return string;
}

void arena_reset(struct arena *arena) {
    struct arena_block *kept = arena->blocks;
    if (!kept) return;
    for (struct arena_block *block = STEAL(kept->next); block;) {
        struct arena_block *next = STEAL(block->next);
        bool larger = block->capacity > kept->capacity;
        free(larger ? kept : block);
        if (larger) kept = block;
        block = next;
    }
    ASAN_POISON_MEMORY_REGION(kept->data, kept->capacity);
    *arena = (struct arena){.blocks = kept};
}

void arena_free(struct arena *arena) {
    arena_reset(arena);
    free(arena->blocks);
    *arena = (struct arena){0};
}
