#include "base/memory.h"

void *memory_alloc(size_t count, size_t size) { return memory_resize(NULL, count, size); }

void *memory_zeroed(size_t count, size_t size) { return calloc(MAX(count, 1), MAX(size, 1)); }

void *memory_aligned(size_t alignment, size_t size) {
    void *block = NULL;
    return posix_memalign(&block, alignment, MAX(size, 1)) == 0 ? block : NULL;
}

void *memory_resize(void *block, size_t count, size_t size) {
    size_t total = 0;
    if (__builtin_mul_overflow(count, size, &total)) return NULL;
    return block ? realloc(block, MAX(total, 1)) : malloc(MAX(total, 1));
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
