#include "src/expr/function.h"

#include "base/interrupt.h"
#include "src/expr/expr.h"

#include <assert.h>
#include <stdlib.h>

static const struct function *const tables[] = {
    comparison_functions, arithmetic_functions, maths_functions,   reduce_functions,
    order_functions,      create_functions,     shaping_functions, matmul_functions,
};

// The first function that has `name` or that is at `index`.
static const struct function *search(struct bytes name, size_t index) {
    for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
        for (const struct function *function = tables[i]; function->name; function++) {
            if (index-- == 0 || bytes_is(name, function->name)) return function;
        }
    }
    return NULL;
}

const struct function *function_at(size_t index) { return search((struct bytes){0}, index); }

const struct function *function_find(struct bytes name) { return search(name, SIZE_MAX); }

const char *expr_function_name(size_t index) {
    const struct function *function = function_at(index);
    return function ? function->name : NULL;
}

void call_free(struct call *call) {
    for (size_t i = 0; i < MOST_PARAMETERS; i++) operand_free(&call->in[i]);
    for (size_t i = 0; i < call->item_count; i++) operand_free(&call->items[i]);
    free(call->items);
    operand_free(&call->out);
}

gdbg_status *function_apply(struct thread_pool *pool, const char *name, struct operand *first,
                            const struct operand arguments[MOST_PARAMETERS]) {
    SCOPED(call) call = {function_find(bytes_of(name)), pool};
    assert(call.function);
    for (size_t i = 1; i < MOST_PARAMETERS; i++) call.in[i] = operand_share(arguments[i]);
    call.in[0] = (struct operand){STEAL(first->tensor), first->form};
    TRY(call.function->run(&call));
    TRY(interrupt_check());
    *first = (struct operand){STEAL(call.out.tensor), call.out.form};
    return NULL;
}
