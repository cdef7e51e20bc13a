#include "base/interrupt.h"
#include "src/expr/subscript.h"
#include "src/expr/tree.h"

struct evaluation {
    const struct expr *expr;
    const struct expr_scope *scope;
};

// An error of the term's own, rather than of one below it.
#define BLAME(evaluation, term, status) expr_blame((evaluation)->expr, (term)->source, status)

// `*out` may hold a reference even after a failure.
static gdbg_status *evaluate(const struct evaluation *evaluation, const struct term *term, struct operand *out);

static gdbg_status *evaluate_optional(const struct evaluation *evaluation, const struct term *term,
                                      struct operand *out) {
    return term && !term_is_none(term) ? evaluate(evaluation, term, out) : NULL;
}

static gdbg_status *evaluate_items(const struct evaluation *evaluation, const struct term *sequence,
                                   struct call *call) {
    TRY(NEW(call->items, sequence->child_count));
    call->item_count = sequence->child_count;
    for (size_t i = 0; i < call->item_count; i++) TRY(evaluate(evaluation, sequence->children[i], &call->items[i]));
    return NULL;
}

static gdbg_status *evaluate_sequence(const struct evaluation *evaluation, const struct term *term,
                                      struct operand *out) {
    SCOPED(call) call = {0};
    TRY(evaluate_items(evaluation, term, &call));
    out->form = term->form;
    return BLAME(evaluation, term, operands_stack(call.items, call.item_count, 0, &out->tensor));
}

static gdbg_status *run_call(const struct term *term, struct call *call) {
    bool equality = term->kind == TERM_EQUAL || term->kind == TERM_NOT_EQUAL;
    if (equality && operand_is_sequence(call->in[0]) && operand_is_sequence(call->in[1])) {
        bool equal = false;
        TRY(operands_equal(call->pool, call->in[0], call->in[1], &equal));
        return operand_from_bool(equal == (term->kind == TERM_EQUAL), &call->out);
    }
    bool plain = term->kind == TERM_OPERATOR;
    for (size_t i = 0; i < term->child_count; i++) plain &= call->in[i].form == FORM_NUMBER;
    TRY(call->function->run(call));
    if (plain && call->out.tensor->dtype != DT_BOOL) call->out.form = FORM_NUMBER;
    return NULL;
}

static gdbg_status *evaluate_call(const struct evaluation *evaluation, const struct term *term, struct operand *out) {
    SCOPED(call) call = {term->function, evaluation->scope->pool};
    if (term->kind == TERM_JOIN) {
        TRY(evaluate_items(evaluation, term->children[0], &call));
    } else {
        TRY(evaluate(evaluation, term->children[0], &call.in[0]));
    }
    for (size_t i = 1; i < term->child_count; i++) {
        if (term->children[i]) TRY(evaluate(evaluation, term->children[i], &call.in[i]));
    }
    AUTO(gdbg_status) failure = run_call(term, &call);
    TRY(interrupt_check()); // a function stops short for Ctrl-C, so neither its result nor its error means anything
    TRY(BLAME(evaluation, term, STEAL(failure)));
    *out = operand_share(call.out);
    return NULL;
}

static gdbg_status *evaluate_truth(const struct evaluation *evaluation, const struct term *term, struct operand *out) {
    TRY(evaluate(evaluation, term, out));
    return BLAME(evaluation, term, operand_to_truth(out));
}

static gdbg_status *evaluate_logic(const struct evaluation *evaluation, const struct term *term, struct operand *out) {
    TRY(evaluate_truth(evaluation, term->children[0], out));
    if (out->tensor->shape.rank == 0) {
        if (*(const bool *)out->tensor->data == (term->kind == TERM_OR)) return NULL;
        operand_free(out);
        return evaluate_truth(evaluation, term->children[1], out);
    }
    SCOPED(operand) right = {0};
    TRY(evaluate(evaluation, term->children[1], &right));
    return BLAME(evaluation, term, APPLY(evaluation->scope->pool, term->function->name, out, right));
}

static gdbg_status *find_in_array(struct thread_pool *pool, struct operand wanted, struct operand *array, bool *found) {
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): this deep, it takes a new status for a success
    if (array->tensor->dtype == DT_STRING && array->tensor->shape.rank == 0) {
        struct bytes part = {0}, whole = *(const struct bytes *)array->tensor->data;
        TRY(operand_string(wanted, "what is looked for in a string", &part));
        *found = memmem(whole.data, whole.size, part.data, part.size) != NULL;
        return NULL;
    }
    TRY(APPLY(pool, "equal", array, wanted));
    return operand_any(*array, found);
}

// The elements of a list that is written out are compared one by one, so they may differ in shape.
static gdbg_status *evaluate_in(const struct evaluation *evaluation, const struct term *term, struct operand *out) {
    struct thread_pool *pool = evaluation->scope->pool;
    const struct term *container = term->children[1];
    bool written_out = container->kind == TERM_SEQUENCE, found = false;
    SCOPED(operand) wanted = {0};
    TRY(evaluate(evaluation, term->children[0], &wanted));
    for (size_t i = 0; !found && i < (written_out ? container->child_count : 1); i++) {
        SCOPED(operand) item = {0};
        TRY(evaluate(evaluation, written_out ? container->children[i] : container, &item));
        TRY(BLAME(evaluation, term,
                  written_out ? operands_equal(pool, wanted, item, &found)
                              : find_in_array(pool, wanted, &item, &found)));
    }
    return operand_from_bool(found, out);
}

static gdbg_status *match_strings(const struct regex *regex, const gdbg_tensor *subjects, gdbg_tensor **out) {
    if (subjects->dtype != DT_STRING) return INVALID("a regex needs a string, not %s", dtype_name(subjects->dtype));
    TRY(tensor_new(DT_BOOL, &subjects->shape, out));
    for (size_t i = 0; i < subjects->count; i++) {
        TRY(regex_test(regex, ((const struct bytes *)subjects->data)[i], tensor_element(*out, i)));
    }
    return NULL;
}

static gdbg_status *evaluate_match(const struct evaluation *evaluation, const struct term *term, struct operand *out) {
    SCOPED(operand) subjects = {0};
    TRY(evaluate(evaluation, term->children[0], &subjects));
    return BLAME(evaluation, term, match_strings(term->regex, subjects.tensor, &out->tensor));
}

static gdbg_status *evaluate_subscript(const struct evaluation *evaluation, const struct term *term,
                                       struct subscript *out) {
    if (term->kind == TERM_ELLIPSIS) {
        out->kind = SUBSCRIPT_ELLIPSIS;
        return NULL;
    }
    if (term->kind != TERM_SLICE) return evaluate_optional(evaluation, term, &out->parts[0]);
    out->kind = SUBSCRIPT_SLICE;
    for (size_t i = 0; i < term->child_count; i++)
        TRY(evaluate_optional(evaluation, term->children[i], &out->parts[i]));
    return NULL;
}

// Not inlined, or its large locals would be in every frame of the recursion.
static __attribute__((noinline)) gdbg_status *evaluate_subscripted(const struct evaluation *evaluation,
                                                                   const struct term *term, struct operand *out) {
    SCOPED(operand) array = {0};
    TRY(evaluate(evaluation, term->children[0], &array));
    SCOPED(subscripts) subscripts = {.count = term->child_count - 1};
    for (size_t i = 0; i < subscripts.count; i++) {
        TRY(evaluate_subscript(evaluation, term->children[i + 1], &subscripts.items[i]));
    }
    return BLAME(evaluation, term, subscripts_apply(evaluation->scope->pool, array, &subscripts, out));
}

static gdbg_status *evaluate(const struct evaluation *evaluation, const struct term *term, struct operand *out) {
    const struct expr_scope *scope = evaluation->scope;
    *out = (struct operand){0};
    switch (term->kind) {
    case TERM_CONSTANT:
        *out = operand_share(term->constant);
        return out->tensor ? NULL : BLAME(evaluation, term, INVALID("None is only for subscripts and arguments"));
    case TERM_TENSOR:
        if (!scope->tensor) return BLAME(evaluation, term, INVALID("tensors cannot be named here"));
        return scope->tensor(scope->context, term->reference, &out->tensor);
    case TERM_VARIABLE:
        TRY(scope->variable(scope->context, term->variable, &out->tensor));
        if (out->tensor->shape.rank) out->form = term->form;
        return NULL;
    case TERM_SEQUENCE: return evaluate_sequence(evaluation, term, out);
    case TERM_AND:
    case TERM_OR: return evaluate_logic(evaluation, term, out);
    case TERM_IN: return evaluate_in(evaluation, term, out);
    case TERM_MATCH: return evaluate_match(evaluation, term, out);
    case TERM_SUBSCRIPT: return evaluate_subscripted(evaluation, term, out);
    default: return evaluate_call(evaluation, term, out);
    }
}

gdbg_status *expr_evaluate(const struct expr *expr, const struct expr_scope *scope, gdbg_tensor **out) {
    SCOPED(operand) result = {0};
    TRY(evaluate(&(struct evaluation){expr, scope}, expr->root, &result));
    *out = STEAL(result.tensor);
    return NULL;
}

gdbg_status *expr_test(const struct expr *expr, const struct expr_scope *scope, bool *holds) {
    SCOPED(operand) result = {0};
    TRY(evaluate_truth(&(struct evaluation){expr, scope}, expr->root, &result));
    return operand_any(result, holds);
}

static gdbg_status *give_tensor(void *tensor, size_t index, gdbg_tensor **out) {
    (void)index;
    *out = tensor_retain(tensor);
    return NULL;
}

gdbg_status *expr_slice(gdbg_tensor *tensor, const char *subscripts, gdbg_tensor **out) {
    if (!*subscripts) return give_tensor(tensor, 0, out);
    AUTO(expr) expr = NULL;
    TRY(expr_parse_subscripts(subscripts, &expr));
    return expr_evaluate(expr, &(struct expr_scope){.variable = give_tensor, .context = tensor}, out);
}
