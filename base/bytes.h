// A borrowed run of bytes, which may hold NULs and need not end in one.
#pragma once

#include "base/compiler.h"

#include <string.h>

struct bytes {
    const char *data; // may be NULL when `size` is 0
    size_t size;
};

// The two arguments of "%.*s", cut to a length that suits a message.
#define BYTES_ARGS(bytes) (int)MIN((bytes).size, 200), ((bytes).data ? (bytes).data : "")

static inline struct bytes bytes_of(const char *string) { return (struct bytes){string, strlen(string)}; }

static inline bool bytes_equal(struct bytes a, struct bytes b) {
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool bytes_is(struct bytes bytes, const char *string) { return bytes_equal(bytes, bytes_of(string)); }

static inline bool bytes_start_with(struct bytes bytes, struct bytes prefix) {
    return bytes.size >= prefix.size && bytes_equal((struct bytes){bytes.data, prefix.size}, prefix);
}

// Bytewise order, as strcmp gives it.
static inline int bytes_compare(struct bytes a, struct bytes b) {
    size_t common = MIN(a.size, b.size);
    int order = common ? memcmp(a.data, b.data, common) : 0;
    return order ? order : (a.size > b.size) - (a.size < b.size);
}
