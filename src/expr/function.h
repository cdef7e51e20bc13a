// The functions of the language. Operators and methods are functions too: `a + b` is add(a, b), `a.sum()` is sum(a).
#pragma once

#include "runtime/threads/pool.h"
#include "src/expr/operand.h"

enum { MOST_PARAMETERS = 5 };

// Owns its operands, so a function may change or replace them.
struct call {
    const struct function *function;
    struct thread_pool *pool;
    struct operand in[MOST_PARAMETERS]; // in the order of the parameters; only optional ones can be None
    struct operand *items;              // the elements of a `[]` parameter
    size_t item_count;
    struct operand out;
};

void call_free(struct call *call);

// An elementwise function's inner loop. Operands are in the lane's type, and so is the result unless it is a bool.
typedef void loop_fn(void *restrict out, const union value_block *restrict in, size_t count);

struct function {
    const char *name; // NULL ends a table
    // Names, with spaces between. `axis?` is optional: it may be None, as it is when left out. `axis=0` is 0 when left
    // out, and `axis=0?` may still be given as None. `shape...` makes a tuple of any further arguments. `arrays[]`
    // comes first, and takes a list whose elements may differ in shape.
    const char *parameters;
    gdbg_status *(*run)(struct call *call);
    int variant; // tells apart the rows that share a `run`
    loop_fn *loops[LANE_COUNT];
};

extern const struct function comparison_functions[], arithmetic_functions[], maths_functions[], reduce_functions[],
    order_functions[], create_functions[], shaping_functions[], matmul_functions[];

// NULL past the last, or if there is no such name.
const struct function *function_at(size_t index);
const struct function *function_find(struct bytes name);

// For functions that are made of others: `APPLY(pool, "add", &x, y)` replaces x with add(x, y), and borrows y.
#define APPLY(pool, name, first, ...) \
    function_apply(pool, name, first, (const struct operand[MOST_PARAMETERS]){{0}, __VA_ARGS__})
MUST_USE gdbg_status *function_apply(struct thread_pool *pool, const char *name, struct operand *first,
                                     const struct operand arguments[MOST_PARAMETERS]);

// Makes the first argument, as it is now, the result.
static inline MUST_USE gdbg_status *call_return_first(struct call *call) {
    call->out.tensor = STEAL(call->in[0].tensor);
    return NULL;
}

static inline MUST_USE gdbg_status *call_refuse(const struct call *call, enum dtype dtype) {
    return INVALID("%s does not take %s values", call->function->name, dtype_name(dtype));
}

// Whether the two have the same shape and equal elements.
MUST_USE gdbg_status *operands_equal(struct thread_pool *pool, struct operand a, struct operand b, bool *equal);
// Whether any element is true.
MUST_USE gdbg_status *operand_any(struct operand operand, bool *any);
// Joins operands of one shape along a new axis.
MUST_USE gdbg_status *operands_stack(const struct operand *items, size_t count, int64_t axis, gdbg_tensor **out);
// The row-major positions of a bool tensor's true elements, as a vector of int64.
MUST_USE gdbg_status *mask_positions(const gdbg_tensor *mask, gdbg_tensor **out);
