#include "base/vec.h"

void *vec_grow(void *items, size_t *capacity, size_t needed, size_t item_size) {
    size_t wanted = MAX(MAX(needed, 8), 2 * *capacity);
    void *grown = memory_resize(items, wanted, item_size);
    if (grown) *capacity = wanted;
    return grown;
}
