#include "base/memory.h"

#include "base/memory_limit.h"

#include <stdatomic.h>

static atomic_bool has_failed;

static void *noted(void *block) {
    if (!block) has_failed = true;
    return block;
}

bool memory_take_failure(void) { return atomic_exchange(&has_failed, false); }

// Gives the size in bytes, which is never 0, if so much may be allocated.
static bool is_admitted(size_t count, size_t size, size_t *total) {
    if (__builtin_mul_overflow(count, size, total)) return false;
    *total = MAX(*total, 1);
    return memory_limit_admits(*total);
}

void *memory_alloc(size_t count, size_t size) { return memory_resize(NULL, count, size); }

void *memory_zeroed(size_t count, size_t size) {
    return noted(is_admitted(count, size, &size) ? calloc(1, size) : NULL);
}

void *memory_aligned(size_t alignment, size_t size) {
    void *block = NULL;
    return noted(is_admitted(1, size, &size) && posix_memalign(&block, alignment, size) == 0 ? block : NULL);
}

void *memory_resize(void *block, size_t count, size_t size) {
    if (!is_admitted(count, size, &size)) return noted(NULL);
    return noted(block ? realloc(block, size) : malloc(size));
}

char *memory_string(struct bytes bytes) {
    char *copy = memory_alloc(bytes.size + 1, 1);
    if (!copy) return NULL;
    memory_copy(copy, bytes.data, bytes.size);
    copy[bytes.size] = '\0';
    return copy;
}

void memory_cleanup(void *address_of_pointer) {
    void *pointer = NULL;
    memcpy(&pointer, address_of_pointer, sizeof pointer);
    free(pointer);
}
