// Splitting strings into tokens, which point into them.
#pragma once

#include "base/bytes.h"
#include "base/vec.h"

struct string_splitter {
    struct bytes separator;
    bool separates[256]; // by byte
    bool skip_empty;
    int64_t most_splits; // negative for no limit
    VEC(struct bytes) tokens;
};

static inline void string_splitter_free(struct string_splitter *splitter) { free(splitter->tokens.items); }

// Adds the tokens between the separator's occurrences, or between runs of white space if it is empty.
MUST_USE gdbg_status *split_string(struct string_splitter *splitter, struct bytes string);
