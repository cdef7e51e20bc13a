// NumPy's indexing.
#pragma once

#include "runtime/threads/pool.h"
#include "src/expr/operand.h"

enum { MOST_SUBSCRIPTS = 2 * MAX_RANK + 1 };

// What stands between a pair of brackets. Owns its operands.
struct subscripts {
    size_t count;
    struct subscript {
        enum { SUBSCRIPT_INDEX, SUBSCRIPT_SLICE, SUBSCRIPT_ELLIPSIS } kind;
        struct operand parts[3]; // an integer, an array of them, a mask or None; or a slice's start, stop and step
    } items[MOST_SUBSCRIPTS];
};

void subscripts_free(struct subscripts *subscripts);

MUST_USE gdbg_status *subscripts_apply(struct thread_pool *pool, struct operand array,
                                       const struct subscripts *subscripts, struct operand *out);
