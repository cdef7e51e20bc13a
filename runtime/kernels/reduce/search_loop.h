// For `*_typed.c` files: the body of a search_loop.
#pragma once

#include "runtime/elements/elem.h"
#include "runtime/kernels/reduce/kernels.h"

// The first of equals wins, and so does position 0 if nothing beats `limit`.
static ALWAYS_INLINE void search(int64_t *restrict out, const struct strip *strip, elem limit,
                                 bool (*beats)(elem, elem)) {
    const elem *in = strip->in;
    const size_t columns = strip->columns, length = strip->length;
    const ptrdiff_t step = strip->step;
    memset(out, 0, columns * sizeof *out);
    if (columns == 1) {
        for (size_t row = 0; row < length; row++) {
            if (UNLIKELY(beats(in[(ptrdiff_t)row * step], limit))) {
                limit = in[(ptrdiff_t)row * step];
                *out = (int64_t)row;
            }
        }
        return;
    }
    elem best[MOST_STRIP_COLUMNS];
    for (size_t i = 0; i < columns; i++) best[i] = limit;
    for (size_t row = 0; row < length; row++) {
        const elem *line = in + (ptrdiff_t)row * step;
        for (size_t i = 0; i < columns; i++) {
            bool better = beats(line[i], best[i]);
            out[i] = better ? (int64_t)row : out[i];
            best[i] = better ? line[i] : best[i];
        }
    }
}
