// The tensors that an expression names, for whoever must gather their values before it is evaluated.
#pragma once

#include "base/bytes.h"

// Gives the text between the next two backquotes, and moves `*rest` past them. False if there are none.
static inline bool expr_next_reference(const char **rest, struct bytes *out) {
    const char *open = strchr(*rest, '`'), *close = open ? strchr(open + 1, '`') : NULL;
    if (!close) return false;
    *out = (struct bytes){open + 1, (size_t)(close - open - 1)};
    *rest = close + 1;
    return true;
}
